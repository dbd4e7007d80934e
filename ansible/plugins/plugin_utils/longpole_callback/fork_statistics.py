"""Times the controller's forks, and has the longpole program print what they cost."""

from __future__ import annotations

import array
import os
import resource
import shutil
import subprocess
from typing import NamedTuple

from ansible.utils.display import Display

from . import clocks
from .observer import Observer

TIMEOUT_SECONDS = 30


class Reading(NamedTuple):
    time_ns: int
    cpu_ns: int
    own_faults: int
    child_faults: int


def _read() -> Reading:
    own, children = (resource.getrusage(who)
                     for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    seconds = own.ru_utime + own.ru_stime + children.ru_utime + children.ru_stime
    return Reading(clocks.monotonic_ns(), round(seconds * 1e9), own.ru_minflt + own.ru_majflt,
                   children.ru_minflt + children.ru_majflt)


def _fake_heap() -> bytes:
    text = os.environ.get("FORK_STATS_FAKE_HEAP_MB", "").strip() or "0"
    if not text.isdecimal():
        Display().warning(f"longpole: FORK_STATS_FAKE_HEAP_MB is ignored: {text!r} is not a whole "
                          "number")
        return b""
    return b"x" * (int(text) << 20)  # written to, so that its pages are really mapped


class ForkStatistics(Observer):
    def __init__(self) -> None:
        self.heap = _fake_heap()
        self.at_boot = _read()
        self.latencies_ns = array.array("q")
        self.fork_start_ns = 0
        self.has_warned = False

    def before_fork(self) -> None:
        self.fork_start_ns = clocks.monotonic_ns()

    def after_fork_in_parent(self) -> None:
        self.latencies_ns.append(clocks.monotonic_ns() - self.fork_start_ns)

    def figures(self) -> str:
        now, boot = _read(), self.at_boot
        return (f"wall_ns {now.time_ns - boot.time_ns}\n"
                f"cpu_ns {now.cpu_ns - boot.cpu_ns}\n"
                f"parent_boot_faults {boot.own_faults}\n"
                f"parent_faults {now.own_faults - boot.own_faults}\n"
                f"child_faults {now.child_faults - boot.child_faults}\n"
                + "".join(f"fork_ns {latency}\n" for latency in self.latencies_ns))

    def playbook_ended(self) -> None:
        program = shutil.which("longpole")
        if not program:
            if not self.has_warned:
                Display().warning("longpole: no fork statistics: `longpole` is not on PATH")
            self.has_warned = True
            return
        done = subprocess.run([program, "forks"], input=self.figures(), capture_output=True,
                              encoding="utf-8", timeout=TIMEOUT_SECONDS, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr.strip())
        Display().display(
            f"--- Fork statistics ---\n{done.stdout}"
            "These are the controller's forks. `longpole run` also times those of its workers.\n"
            "--- End fork statistics ---\n")
