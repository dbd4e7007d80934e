"""Finds whether a playbook reads any of the facts that it gathers. In doubt, it does."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterable
from typing import Any

import jinja2

from .patching import observe
from .tasks import is_vault_file

PREFIXES = ("ansible_", "facter_", "ohai_")
CONTAINERS = {"ansible_facts", "hostvars"}
# Through these, a template can read a fact whose name it computes.
DETOURS = {"vars", "lookup", "query", "q"}


class FactUse:
    def __init__(self, flag: Callable[[str], None]) -> None:
        """`flag` sets an attribute of the playbook, from a worker too."""
        self.flag = flag
        self.names: set[str] = set()
        self.is_settled = False

    def gathered(self, names: Iterable[str]) -> None:
        if not (facts := {name for name in names if name.startswith(PREFIXES)}):
            return
        if not self.names:
            observe(jinja2.runtime.Context, "resolve_or_missing", self.see_variable)
        self.names |= facts | CONTAINERS

    def see_variable(self, arguments: tuple[Any, ...], value: Any) -> None:
        with contextlib.suppress(Exception):
            if not self.is_settled and (arguments[-1] in self.names or arguments[-1] in DETOURS):
                self.is_settled = True
                self.flag("facts_read")

    def is_named_in(self, path: str) -> bool:
        if not os.path.isfile(path):  # a pipe cannot be read again
            return True
        try:
            with open(path, errors="replace") as file:
                return is_vault_file(path) or not self.names.isdisjoint(
                    re.findall(rf"\b(?:{'|'.join(PREFIXES)}|hostvars)\w*", file.read()))
        except OSError:
            return True

    def finish(self, paths: Iterable[str]) -> None:
        """The files show the tasks that did not run, and what Ansible resolves without Jinja."""
        if self.names and not self.is_settled and not any(map(self.is_named_in, paths)):
            self.flag("facts_unnamed")
        self.is_settled = False
