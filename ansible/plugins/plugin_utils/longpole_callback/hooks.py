"""Turns Ansible's callbacks into calls on observers, and keeps their faults from the play."""

from __future__ import annotations

import atexit
import contextlib
import os
from collections.abc import Callable
from typing import Any

from ansible.plugins.callback import CallbackBase
from ansible.utils.display import Display

from .observer import HostTask, Observer, Outcome
from .tasks import is_private, is_template, written_name

# Several aliases may be enabled at once. Each output is made once, for the first that wants it.
_outputs: dict[str, tuple[type, Guarded]] = {}


def needs_enabling(alias: str) -> bool:
    return alias != "longpole_run" and not (alias == "fork_histogram" and _wants_histogram())


def _wants_histogram() -> bool:
    return "FORK_HISTOGRAM" in os.environ


class Guarded:
    """An observer that is given up, with one warning, at its first fault."""

    def __init__(self, purpose: str, create: Callable[[], Observer | None]) -> None:
        self.purpose = purpose
        self.pid = os.getpid()
        self.observer: Observer | None = None
        try:
            self.observer = create()
        except Exception as error:
            self.warn(error)
        if self.observer:
            atexit.register(self.tell, lambda observer: observer.close())
            os.register_at_fork(
                before=lambda: self.tell(lambda observer: observer.before_fork()),
                after_in_parent=lambda: self.tell(lambda observer: observer.after_fork_in_parent()),
                after_in_child=self.leave_child)

    def warn(self, error: Exception) -> None:
        if os.getpid() == self.pid:
            Display().warning(f"longpole: no more {self.purpose}: {type(error).__name__}: {error}")

    def tell(self, news: Callable[[Observer], None]) -> None:
        observer = self.observer
        if not observer:
            return
        try:
            news(observer)
        except Exception as error:
            self.observer = None
            self.warn(error)
            with contextlib.suppress(Exception):
                observer.abandon()

    def leave_child(self) -> None:
        self.tell(lambda observer: observer.after_fork_in_child())
        self.observer = None


def _field(result: Any, name: str) -> Any:
    """These have public names from ansible-core 2.19."""
    return getattr(result, name if hasattr(type(result), name) else f"_{name}")


def _host_task_of(result: Any) -> HostTask:
    return HostTask(_field(result, "host").get_name(), _field(result, "task"))


def _task_outcome(result: Any, status: str) -> Outcome:
    """The task in a result is a copy, with what the worker rendered."""
    task = _field(result, "task")
    is_shown = task.name and is_template(written_name(task)) and not is_private(task)
    return Outcome(status, str(task.name) if is_shown else None)


def _item_outcome(result: Any, status: str) -> Outcome:
    """An item is data. Only a label that the playbook gives it for display is kept."""
    task, label = _field(result, "task"), None
    written = (getattr(task, "_ds", None) or {}).get("loop_control") or {}
    if "label" in written and not is_private(task):
        label = _field(result, "result").get("_ansible_item_label")
    return Outcome(status, label if isinstance(label, str) else None)


class Hooks(CallbackBase):  # type: ignore[misc]
    ALIAS = ""

    def __init__(self) -> None:
        super().__init__()
        self.wants_implicit_tasks = True
        self.outputs: list[Guarded] = []

    def claim(self, purpose: str, create: Callable[[], Observer | None]) -> None:
        if purpose not in _outputs:
            _outputs[purpose] = type(self), Guarded(purpose, create)
        owner, output = _outputs[purpose]
        if owner is type(self) and output.observer and output not in self.outputs:
            self.outputs.append(output)

    def tell(self, news: Callable[[Observer], None]) -> None:
        for output in self.outputs:
            output.tell(news)

    def create_trace(self) -> Observer:
        from .trace_file import TraceFile

        also_hide = os.environ.get("HIDE_TASK_ARGUMENTS", "").lower()
        return TraceFile(self.get_option("output_dir"),
                         self.get_option("hide_task_arguments")
                         or also_hide not in ("", "0", "false", "no", "off"))

    def v2_playbook_on_start(self, playbook: Any) -> None:
        self.claim("spans", _create_spans)
        if self.ALIAS in ("longpole", "trace"):
            self.claim("trace", self.create_trace)
        if _wants_histogram():
            self.claim("fork statistics", _create_fork_statistics)
        # Ansible copies every result for each callback that is not disabled.
        self.disabled = not self.outputs
        self.tell(lambda observer: observer.playbook_started(playbook))

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self.tell(lambda observer: observer.play_started(play))

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self.tell(lambda observer: observer.task_announced(task))

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        self.tell(lambda observer: observer.task_started(HostTask(host.get_name(), task)))

    def end_task(self, result: Any, status: str) -> None:
        self.tell(lambda observer: observer.task_returned(
            _host_task_of(result), lambda: dict(_field(result, "result"))))
        self.tell(lambda observer: observer.task_ended(
            _host_task_of(result), _task_outcome(result, _refine(result, status))))

    def end_item(self, result: Any, status: str) -> None:
        self.tell(lambda observer: observer.item_ended(
            _host_task_of(result), _item_outcome(result, _refine(result, status))))

    def v2_runner_on_ok(self, result: Any) -> None:
        self.end_task(result, "ok")

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self.end_task(result, "ignored" if ignore_errors else "failed")

    def v2_runner_on_skipped(self, result: Any) -> None:
        self.end_task(result, "skipped")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self.end_task(result, "unreachable")

    def v2_runner_item_on_ok(self, result: Any) -> None:
        self.end_item(result, "ok")

    def v2_runner_item_on_failed(self, result: Any) -> None:
        self.end_item(result, "failed")

    def v2_runner_item_on_skipped(self, result: Any) -> None:
        self.end_item(result, "skipped")

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self.tell(lambda observer: observer.playbook_ended())


def _refine(result: Any, status: str) -> str:
    if status == "ok" and result.is_changed():
        return "changed"
    return "unreachable" if status == "failed" and result.is_unreachable() else status


# An output is imported only if it is wanted, since every worker is a copy of this process.
def _create_spans() -> Observer | None:
    from .channel import Channel
    from .spans import Spans

    channel = Channel()
    return Spans(channel) if channel.recorders else None


def _create_fork_statistics() -> Observer:
    from .fork_statistics import ForkStatistics

    return ForkStatistics()
