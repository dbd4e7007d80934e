"""Runs our code in a task's worker, where Ansible makes no callbacks."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from ansible.executor.task_executor import TaskExecutor

from .patching import observe


class Ready(NamedTuple):
    """A connection whose options are set, and which the task's action has yet to use."""

    span: str
    host: str  # the inventory's name for the machine that it reaches: the delegate, if there is one
    connection: Any
    is_new: bool  # else an earlier item of the loop had the same object
    executor: Any
    variables: Any  # of that machine


class Worker:
    """Created in the controller, so that each worker inherits it."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[Ready], None]] = []
        self.span = ""
        self.pid = 0
        self.connection: Any = None
        observe(TaskExecutor, "_set_connection_options", self.tell_listeners)

    def on_connection(self, listener: Callable[[Ready], None]) -> None:
        """It is called in each worker, once for each item. What it raises is dropped."""
        self.listeners.append(listener)

    def start(self, span: str) -> None:
        """This process has just been forked to run that task."""
        self.span, self.pid = span, os.getpid()

    def tell_listeners(self, arguments: tuple[Any, ...], result: Any) -> None:
        if self.pid != os.getpid():
            return
        with contextlib.suppress(Exception):
            executor, variables = arguments[:2]
            connection = executor._connection
            ready = Ready(self.span, str(executor._task.delegate_to or executor._host.name),
                          connection, connection is not self.connection, executor, variables)
            self.connection = connection
            for listener in self.listeners:
                with contextlib.suppress(Exception):
                    listener(ready)
