"""Tells longpole's recorder of each playbook, play, role, task and loop item."""

from __future__ import annotations

import contextlib
import itertools
import os
import resource
import threading
from collections.abc import Callable
from typing import Any

from ansible import context

from . import clocks, repeats
from .channel import Channel
from .facts import FactUse
from .observer import HostTask, Observer, Outcome
from .phases import Phases
from .roles import Roles
from .secrets import SecretFinder
from .settings import Settings
from .tasks import column_of, is_handler, is_private, is_template, module_of, written_name
from .templating import Templating
from .worker import Worker


class OpenTask:
    def __init__(self, span: str, may_be_renamed: bool) -> None:
        self.span = span
        self.may_be_renamed = may_be_renamed
        self.item_start_ns = clocks.monotonic_ns()
        self.item_count = 0
        self.details: dict[str, object] = {}


class Spans(Observer):
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        prefix = f"{os.getpid()}.{clocks.monotonic_ns():x}"
        self.ids = (f"{prefix}.{number}" for number in itertools.count())
        self.playbook = ""
        self.roles: Roles | None = None
        self.forks = int(context.CLIARGS.get("forks") or 5)
        self.open_tasks: dict[tuple[str, str], OpenTask] = {}
        self.last_ended: dict[str, tuple[tuple[str, str], str]] = {}
        # The thread that is about to fork a worker, and the span that the worker is for.
        self.next_worker: tuple[int, str] | None = None
        self.secrets = SecretFinder(channel.send_secrets)
        self.secrets.watch(on_fault=channel.report_loss)
        self.facts = FactUse(lambda key: channel.send("set", self.playbook, **{key: 1}))
        self.worker = Worker()
        self.settings = Settings(channel, self.worker)
        self.templating = Templating(channel, self.worker)
        self.worker.on_connection(Phases(channel).watch)
        if state_folder := os.environ.get("LONGPOLE_REMOTE"):
            from .remote.wrapper import Wrapper

            # As the last listener, it lets the others see each of its calls apart.
            self.worker.on_connection(Wrapper(channel, state_folder).connection_ready)

    def playbook_started(self, playbook: Any) -> None:
        self.secrets.read_playbook(playbook)
        usage = resource.getrusage(resource.RUSAGE_SELF)
        self.playbook = next(self.ids)
        self.channel.send("begin", self.playbook, kind="playbook", path=playbook._file_name,
                          name=os.path.basename(playbook._file_name),
                          boot_faults=usage.ru_minflt + usage.ru_majflt)
        self.channel.send("join", self.playbook, cpu=clocks.process_cpu_ns())

    def play_started(self, play: Any) -> None:
        self.end_play()
        span = next(self.ids)
        self.channel.send("begin", span, parent=self.playbook, kind="play", name=play.get_name(),
                          path=play.get_path() or None, strategy=play.strategy, forks=self.forks,
                          serial=1 if any(play.serial or ()) else None,
                          **self.settings.of_play(span, play))
        self.roles = Roles(self.channel, span, self.ids.__next__)

    def end_play(self) -> None:
        if self.roles:
            self.roles.close()
            self.channel.send("end", self.roles.play)
        self.roles = None

    def playbook_ended(self) -> None:
        self.end_play()
        self.facts.finish(self.secrets.loaded_files)
        self.channel.send("end", self.playbook, cpu=clocks.process_cpu_ns())

    def task_announced(self, task: Any) -> None:
        self.settings.task_announced(task)

    def task_started(self, run: HostTask) -> None:
        self.secrets.read_new_files()
        task, span, name = run.task, next(self.ids), written_name(run.task)
        throttle = int(task.throttle) if str(task.throttle).isdigit() else 0
        self.channel.send(
            "begin", span, kind="task", name=name, host=run.host,
            parent=self.roles.parent_for(run.host, task) if self.roles else None,
            template=name if is_template(name) else None,
            module=module_of(task), path=task.get_path() or None, column=column_of(task),
            forks=throttle if 0 < throttle < self.forks else None,
            handler=1 if is_handler(task) else None, private=1 if is_private(task) else None,
            controller_templating_ns=self.templating.take_controller_ns(),
            **self.settings.of_task(run.host, task))
        # If the name is no longer as written, the worker can only echo another host's.
        self.open_tasks[run.key] = OpenTask(span, task.name == name)
        self.next_worker = threading.get_ident(), span

    def item_ended(self, run: HostTask, outcome: Outcome) -> None:
        task = self.open_tasks.get(run.key)
        if not task:
            return
        span, now_ns = next(self.ids), clocks.monotonic_ns()
        task.item_count += 1
        # Ansible does not say when an item starts, so each is taken to follow the one before.
        self.channel.send("begin", span, parent=task.span, kind="item", inferred=1,
                          name=outcome.name or f"item {task.item_count}",
                          ago=now_ns - task.item_start_ns)
        self.channel.send("end", span, status=outcome.status)
        task.item_start_ns = clocks.monotonic_ns()

    def task_returned(self, run: HostTask, result: Callable[[], dict[str, Any]]) -> None:
        with contextlib.suppress(Exception):  # a result may have any shape
            self.open_tasks[run.key].details = repeats.describe(run.task, result)
            if module_of(run.task) in ("gather_facts", "setup"):
                self.facts.gathered(result().get("ansible_facts", ()))

    def task_ended(self, run: HostTask, outcome: Outcome) -> None:
        task = self.open_tasks.pop(run.key, None)
        if not task:
            key, span = self.last_ended.get(run.host, (None, ""))
            if key == run.key:
                self.channel.send("set", span, status=outcome.status)
            return
        self.last_ended[run.host] = run.key, task.span
        self.channel.send("end", task.span, status=outcome.status,
                          name=outcome.name if task.may_be_renamed else None, **task.details)
        if self.roles:
            self.roles.task_ended(run.host, run.task)

    def after_fork_in_parent(self) -> None:
        if self.next_worker and self.next_worker[0] == threading.get_ident():
            self.next_worker = None

    def after_fork_in_child(self) -> None:
        if self.next_worker and self.next_worker[0] == threading.get_ident():
            self.channel.join_as_child(self.next_worker[1])
            self.worker.start(self.next_worker[1])
        self.channel.close()

    def close(self) -> None:
        self.channel.close(farewell=b"\n")

    def abandon(self) -> None:
        self.channel.close()
