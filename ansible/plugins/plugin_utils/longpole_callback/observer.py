"""What happens in a run, as each of the callback's outputs is told of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple


class HostTask(NamedTuple):
    """One task on one host."""

    host: str
    task: Any

    @property
    def key(self) -> tuple[str, str]:
        return self.host, self.task._uuid


class Outcome(NamedTuple):
    """How a task or an item ended. It holds nothing of the result, which can be huge or secret."""

    status: str  # ok, changed, failed, ignored, skipped or unreachable
    name: str | None  # as it was rendered for this host, if that may be shown


class Observer:
    """Each method does nothing unless it is overridden. Ansible calls them one at a time."""

    def playbook_started(self, playbook: Any) -> None:
        pass

    def play_started(self, play: Any) -> None:
        pass

    def task_announced(self, task: Any) -> None:
        """Also called for a `meta` task, which starts on no host."""

    def task_started(self, run: HostTask) -> None:
        """The controller forks the task's worker next, on this thread."""

    def item_ended(self, run: HostTask, outcome: Outcome) -> None:
        pass

    def task_returned(self, run: HostTask, result: Callable[[], dict[str, Any]]) -> None:
        """Comes just before `task_ended`. Ansible may copy the whole result for each call."""

    def task_ended(self, run: HostTask, outcome: Outcome) -> None:
        """Also called for some that never started, and again for an include that fails to load."""

    def playbook_ended(self) -> None:
        pass

    def before_fork(self) -> None:
        pass

    def after_fork_in_parent(self) -> None:
        pass

    def after_fork_in_child(self) -> None:
        pass

    def close(self) -> None:
        """The controller is exiting."""

    def abandon(self) -> None:
        """This observer has failed, and will be told nothing more."""
