"""Times Ansible's templates, with the lookups that they make."""

from __future__ import annotations

import contextlib
import importlib
import time
from collections.abc import Iterator

from .channel import Channel
from .patching import Call, intercept
from .worker import Worker

# The second is from ansible-core 2.19.
ENGINES = (
    ("ansible.template", "Templar", ("do_template",)),
    ("ansible._internal._templating._engine", "TemplateEngine",
     ("template", "evaluate_expression")),
)
# Less is not worth a message. A worker's first template takes some of it to load the filters.
LEAST_NS = 50_000_000
LEAST_IN_CONTROLLER_NS = 5_000_000


class Templating:
    def __init__(self, channel: Channel, worker: Worker) -> None:
        self.channel = channel
        self.worker = worker
        self.is_rendering = False
        self.total_ns = self.sent_ns = 0
        for module, engine, methods in ENGINES:
            with contextlib.suppress(ImportError, AttributeError):
                for method in methods:
                    intercept(getattr(importlib.import_module(module), engine), method, self.time)

    def time(self, call: Call) -> Iterator[None]:
        if self.is_rendering:
            return
        self.is_rendering, start_ns = True, time.monotonic_ns()
        yield
        self.is_rendering = False
        self.total_ns += time.monotonic_ns() - start_ns
        if self.worker.span and self.total_ns - self.sent_ns >= LEAST_NS:
            self.sent_ns = self.total_ns
            self.channel.send("set", self.worker.span, templating_ns=self.total_ns)

    def take_controller_ns(self) -> int | None:
        """Since the last task started. The next worker then counts from nothing."""
        total_ns, self.total_ns = self.total_ns, 0
        return total_ns if total_ns >= LEAST_IN_CONTROLLER_NS else None
