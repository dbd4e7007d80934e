"""Writes each host's tasks as Trace Event JSON, for Perfetto and the like."""

from __future__ import annotations

import itertools
import json
import os
from datetime import datetime
from typing import Any

from . import clocks
from .masking.arguments import Masker
from .observer import HostTask, Observer, Outcome
from .secrets import SecretFinder
from .tasks import is_private, written_name

STATUSES = {"changed": "ok", "ignored": "failed"}
CLOSER = b"\n]\n"
# How an E event ends. An include is "ok" before its file is read, so room is left to change that.
OK, FAILED = b'"ok"}}', b'"failed"}}'


class TraceFile(Observer):
    """The file is a whole JSON array after every event: each overwrites the closing bracket."""

    def __init__(self, directory: str, hides_arguments: bool) -> None:
        directory = os.path.expanduser(directory)
        os.makedirs(directory, exist_ok=True)
        path = f"{directory}/trace-{datetime.now().isoformat(timespec='microseconds')}.json"
        self.fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        self.size = 0
        self.append(b"[")
        self.hides_arguments = hides_arguments
        # Steps of the wall clock must not reorder events.
        self.epoch_offset_ns = clocks.epoch_ns() - clocks.monotonic_ns()
        self.pids: dict[str, int] = {}
        self.ids = itertools.count(1)
        self.open_tasks: dict[tuple[str, str], dict[str, Any]] = {}
        self.includes: dict[str, tuple[tuple[str, str], int]] = {}  # each host's last, and where
        self.masker = Masker()
        self.secrets = SecretFinder(self.masker.learn)

    def playbook_started(self, playbook: Any) -> None:
        self.secrets.read_environment()
        self.secrets.read_playbook(playbook)

    def append(self, data: bytes) -> None:
        whole = data + CLOSER
        if os.pwrite(self.fd, whole, self.size) < len(whole):
            raise OSError("there is no room for the trace")
        self.size += len(data)

    def write(self, event: dict[str, Any]) -> None:
        self.append((b",\n" if self.size > 1 else b"\n") + json.dumps(event).encode())

    def now_us(self) -> float:
        return (clocks.monotonic_ns() + self.epoch_offset_ns) / 1000

    def pid_of(self, host: str) -> int:
        if host not in self.pids:
            self.pids[host] = len(self.pids) + 1
            self.write({"name": "process_name", "cat": "process", "ph": "M",
                        "pid": self.pids[host], "args": {"name": host}})
        return self.pids[host]

    def task_started(self, run: HostTask) -> None:
        task = run.task
        self.secrets.read_new_files()
        name = self.masker.mask_prose(written_name(task))
        is_hidden = self.hides_arguments or is_private(task)
        pid = self.pid_of(run.host)
        common = {"name": name, "cat": "runner", "pid": pid, "id": next(self.ids)}
        self.open_tasks[run.key] = common
        self.write({**common, "ph": "B", "ts": self.now_us(), "args": {
            "args": None if is_hidden else self.masker.mask(task.args),
            "task": name, "path": task.get_path(), "host": run.host}})

    def task_ended(self, run: HostTask, outcome: Outcome) -> None:
        status = STATUSES.get(outcome.status, outcome.status)
        if common := self.open_tasks.pop(run.key, None):
            self.write({**common, "ph": "E", "ts": self.now_us(), "args": {"status": status}})
            if status == "ok" and "include" in run.task.action:
                self.includes[run.host] = run.key, self.size - len(OK)
                self.append(b" " * (len(FAILED) - len(OK)))
        elif status == "failed" and self.includes.get(run.host, (None, 0))[0] == run.key:
            os.pwrite(self.fd, FAILED, self.includes.pop(run.host)[1])

    def after_fork_in_child(self) -> None:
        os.close(self.fd)

    def abandon(self) -> None:
        os.ftruncate(self.fd, self.size)
        self.append(b"")
