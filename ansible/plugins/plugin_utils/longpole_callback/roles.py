"""Works out when each use of a role begins and ends, for which Ansible has no callback.

One span covers all hosts. A host's n-th entry into a role from one place is the n-th use of it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

from . import clocks
from .channel import Channel
from .tasks import is_handler, roles_of


class Use:
    def __init__(self, span: str) -> None:
        self.span = span
        self.hosts_inside = 0
        self.last_end_ns = 0


class Visit:
    """A host's stay in a role."""

    def __init__(self, use: Use, identity: tuple[int, str]) -> None:
        self.use = use
        self.identity = identity
        self.tasks: set[str] = set()


class Roles:
    """The roles of one play."""

    def __init__(self, channel: Channel, play: str, new_id: Callable[[], str]) -> None:
        self.channel = channel
        self.play = play
        self.new_id = new_id
        self.uses: dict[tuple[str, str, str, int], Use] = {}
        self.entries: Counter[tuple[str, str, str, str]] = Counter()
        self.visits: dict[str, list[Visit]] = {}

    def parent_for(self, host: str, task: Any) -> str:
        """Moves the host into a task's roles, and returns the span that the task belongs under."""
        if is_handler(task):  # it may interrupt a role, and is no part of any one use of its own
            return self.play
        roles, visits = roles_of(task), self.visits.setdefault(host, [])
        kept = 0
        while (kept < min(len(roles), len(visits))
               and visits[kept].identity == (id(roles[kept][0]), roles[kept][1])):
            kept += 1
        # A role that is listed twice in a row shows only by its tasks coming round again.
        if kept == len(roles) > 0 and task._uuid in visits[kept - 1].tasks:
            kept -= 1
        self.leave(visits, kept)
        for role, origin in roles[kept:]:
            visits.append(self.enter(host, role, origin, self.innermost(visits)))
        if visits:
            visits[-1].tasks.add(task._uuid)
        return self.innermost(visits)

    def innermost(self, visits: list[Visit]) -> str:
        return visits[-1].use.span if visits else self.play

    def enter(self, host: str, role: Any, origin: str, parent: str) -> Visit:
        place = parent, role.get_name(), origin
        self.entries[(host, *place)] += 1
        use = self.uses.setdefault((*place, self.entries[(host, *place)]), Use(self.new_id()))
        if not use.hosts_inside:  # under a free strategy, this may open it again
            self.channel.send("begin", use.span, parent=parent, kind="role", name=role.get_name(),
                              path=origin or role._role_path)
        use.hosts_inside += 1
        return Visit(use, (id(role), origin))

    def leave(self, visits: list[Visit], kept: int) -> None:
        while len(visits) > kept:
            use = visits.pop().use
            use.hosts_inside -= 1
            if not use.hosts_inside:
                idle_ns = clocks.monotonic_ns() - use.last_end_ns if use.last_end_ns else None
                self.channel.send("end", use.span, ago=idle_ns)

    def task_ended(self, host: str, task: Any) -> None:
        if not is_handler(task):
            for visit in self.visits.get(host, ()):
                visit.use.last_end_ns = clocks.monotonic_ns()

    def close(self) -> None:
        for visits in self.visits.values():
            self.leave(visits, 0)
