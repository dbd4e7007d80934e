"""Tells the recorder, from a task's worker, of each call to an SSH host and what it is for.

Only the calls themselves are wrapped. What one is for shows in the functions that it is made from.
"""

from __future__ import annotations

import functools
import os
import sys
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from .channel import Channel
from .patching import Call, intercept
from .worker import Ready

# The innermost of these among a call's callers gives its phase. Any other call executes.
PHASES = {
    "discover_interpreter": "prepare",
    "_remote_expand_user": "prepare",
    "_make_tmp_path": "prepare",
    "_fixup_perms2": "prepare",
    "find_or_install": "transfer",  # the helper of `run --remote`
    "put_file": "transfer",
    "fetch_file": "transfer",
    "_remove_tmp_path": "clean_up",
}
ONCE_FOR_EACH_HOST = frozenset(["discover_interpreter", "find_or_install"])
# What a sleep is for, by the function of Ansible that makes it.
SLEEPS = {
    "_execute": ("execute", "retry_delay"),
    "_execute_internal": ("execute", "retry_delay"),
    "do_until_success_or_timeout": ("execute", "retry_delay"),
    "_poll_async_result": ("execute", "poll_delay"),
    "_run_loop": ("execute", "loop_pause"),
    "wrapped": ("connect", "retry_delay"),  # ssh's `reconnection_retries`
}
SSH_FAILURE = 255
SSHPASS_FAILURES = 5, 6  # a wrong password, and an unknown host key


def _callers() -> dict[str, FrameType]:
    """By name, innermost first. They are Ansible's, and those of its plugins and of ours."""
    callers: dict[str, FrameType] = {}
    frame: FrameType | None = sys._getframe(1)
    while frame:
        callers.setdefault(frame.f_code.co_name, frame)
        frame = frame.f_back
    return callers


def _moves_module(callers: dict[str, FrameType]) -> bool:
    """Whether a call that does not execute would be needless with pipelining."""
    if "_execute_module" not in callers or not ONCE_FOR_EACH_HOST.isdisjoint(callers):
        return False
    variables = callers["_execute_module"].f_locals
    return not variables.get("wrap_async") and variables.get("module_style", "new") == "new"


def _has_master(command: list[bytes]) -> bool:
    paths = (word.partition(b"=")[2].strip(b'"') for word in map(os.fsencode, command)
             if word.lower().startswith(b"controlpath="))
    return os.path.exists(os.path.expanduser(next(paths, b"")))


class Phases:
    """Each worker has a copy, which only that worker uses."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.span = ""
        self.delegate: str | None = None
        self.connection: Any = None  # of the present item, if that is over SSH
        self.is_in_call = False
        self.has_module_folder = False
        self.watched: set[Callable[[], None]] = set()

    def watch(self, ready: Ready) -> None:
        connection = ready.connection
        self.span = ready.span
        self.delegate = ready.host if ready.executor._task.delegate_to else None
        self.connection = None
        if hasattr(connection, "_bare_run"):
            if ready.is_new:
                intercept(connection, "_bare_run", self.run_ssh)
        elif type(connection).__module__.endswith("mitogen_ssh"):
            self.once(self.watch_mitogen)
        else:
            return
        self.connection = connection
        self.once(self.watch_sleeps)

    def once(self, watch: Callable[[], None]) -> None:
        if watch not in self.watched:
            self.watched.add(watch)
            watch()

    def watch_sleeps(self) -> None:
        intercept(time, "sleep", self.sleep)

    def watch_mitogen(self) -> None:
        mitogen = sys.modules["ansible_mitogen"]
        intercept(mitogen.connection.Connection, "_connect_stack", self.ask_for_connection)
        for owner, method in [(mitogen.connection.CallChain, "call"),
                              (sys.modules["mitogen.parent"].CallChain, "call"),
                              (mitogen.connection.Connection, "fetch_file"),
                              (mitogen.mixins.ActionModuleMixin, "_remote_chmod"),
                              (mitogen.planner, "invoke")]:
            intercept(owner, method, functools.partial(self.call_mitogen, method))

    def enter(self, phase: str, activity: str | None = None, **facts: int | None) -> None:
        self.is_in_call = bool(activity)
        self.channel.send("phase", self.span, phase=phase, activity=activity, host=self.delegate,
                          **{name: int(value) for name, value in facts.items() if value})

    def leave(self, has_failed: bool = False, link: int | None = None) -> None:
        self.enter("prepare", after_failure=has_failed, link=link)

    def begin_round_trip(self, has_master: bool, method: str = "") -> None:
        callers = _callers()
        phase = next((PHASES[name] for name in (method, *callers) if name in PHASES), "execute")
        is_for_module = phase != "execute" and _moves_module(callers)
        if "_make_tmp_path" in callers:
            self.has_module_folder = is_for_module
        elif phase == "clean_up":
            is_for_module = self.has_module_folder
        self.enter(phase, "round_trip", for_module=is_for_module, has_master=has_master,
                   poll="_poll_async_result" in callers)

    def run_ssh(self, call: Call) -> Iterator[None]:
        command = call.arguments[0]
        self.begin_round_trip(_has_master(command))
        yield
        status = SSH_FAILURE if call.error else call.result[0]
        self.leave(status == SSH_FAILURE or command[0] == b"sshpass" and status in SSHPASS_FAILURES)

    def call_mitogen(self, method: str, call: Call) -> Iterator[None]:
        if self.connection and self.connection.connected and not self.is_in_call:
            self.begin_round_trip(has_master=True, method=method)
            yield
            self.leave()

    def ask_for_connection(self, call: Call) -> Iterator[None]:
        """Mitogen's multiplexer logs in, unless it has done so for another task."""
        if not self.connection or self.is_in_call:
            return
        self.enter("connect", "login")
        yield
        context = None if call.error else self.connection.login_context
        # Each multiplexer numbers its own contexts, and each host is served by one of them.
        link = context and hash((os.getppid(), context.name, context.context_id)) % 2**62 + 1
        self.leave(bool(call.error), link)

    def sleep(self, call: Call) -> Iterator[None]:
        caller = sys._getframe(2)  # beyond the interceptor
        purpose = SLEEPS.get(caller.f_code.co_name)
        if purpose and self.connection and not self.is_in_call:
            self.enter(*purpose)
            yield
            self.leave()
