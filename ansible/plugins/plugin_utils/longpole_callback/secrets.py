"""Finds the values that must be masked: those from a vault, and those with secret names.

Nothing here renders a template or decrypts a value, since a lookup would then run once more.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import jinja2
import yaml  # type: ignore[import]
from ansible.parsing.vault import VaultLib

from .masking.names import LISTS as NAME_LISTS
from .masking.names import Kind, kind_of
from .masking.words import is_plain
from .patching import observe
from .tasks import is_vault_file, is_vaulted

DEEPEST = 20
# Of a file from a vault. A longer one is data to be copied, and no argument.
LONGEST_PLAINTEXT = 1 << 16
TEMPLATE = re.compile(r"\{[{%].*[%}]\}", re.DOTALL)
# What a registered result says, as against how it was got.
RESULT_KEYS = ("stdout", "content", "json", "results", "msg", "user_input", "value", "data")


def _kind_of(name: Any) -> Kind:
    """Here a bare `key` is that of a dictionary, as in `item.key`."""
    return kind_of(name) if isinstance(name, str) and name != "key" else Kind.PLAIN


def _kind_of_entry(container: Any, kind: Kind, key: Any) -> Kind:
    """What is inside a secret is secret too, unless it only describes it, as a user's name does."""
    if kind and isinstance(container, dict):
        is_result = all(dict.__contains__(container, name) for name in ("changed", "failed"))
        if key not in RESULT_KEYS if is_result else key in NAME_LISTS["properties"]:
            kind = Kind.PLAIN
    return max(kind, _kind_of(key))


def _secrets_in(value: Any, kind: Kind, is_vault: bool = False, depth: int = 0) -> Iterator[str]:
    """`kind` is that of the name above. Containers are read so that a lazy one renders nothing."""
    if depth > DEEPEST:
        return
    if type(value).__name__ == "_LazyValue":  # what a lazy container has yet to render
        value = value.value
    if isinstance(value, dict):
        for key, item in list(dict.items(value)):
            yield from _secrets_in(item, _kind_of_entry(value, kind, key), is_vault, depth + 1)
    elif isinstance(value, list):
        for item in list.copy(value):
            yield from _secrets_in(item, kind, is_vault, depth + 1)
    elif isinstance(value, str):
        kind = Kind.PASSWORD if is_vault or is_vaulted(value) else kind
        if kind and not is_plain(text := str.__str__(value), kind) and not TEMPLATE.fullmatch(text):
            yield text
    elif isinstance(value, (int, float)) and (kind or is_vault):
        yield from _secrets_in(str(value), max(kind, Kind.KEY) if is_vault else kind)
    elif is_vaulted(value):  # it may have been decrypted before we came
        yield from _secrets_in(getattr(value, "_plaintext", None), Kind.PASSWORD)


def _secrets_in_vault(data: Any, depth: int = 0) -> Iterator[str]:
    """All of its values, bar what the plays and tasks of an encrypted playbook are called."""
    if not isinstance(data, list) or depth > DEEPEST:
        yield from _secrets_in(data, Kind.PLAIN, is_vault=True)
        return
    for item in data:
        for key, value in item.items() if isinstance(item, dict) else [("", item)]:
            if key not in ("name", "hosts"):
                yield from _secrets_in_vault(value, depth + 1)


def _secrets_in_plaintext(text: str) -> Iterator[str]:
    """It may be one value, a file of variables, or any other file."""
    if len(text) <= LONGEST_PLAINTEXT:
        yield text
    with contextlib.suppress(yaml.YAMLError, ValueError):
        data = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        if isinstance(data, (dict, list)):
            yield from _secrets_in_vault(data)
            return
    if len(text) > LONGEST_PLAINTEXT:
        return
    for line in text.splitlines():
        name, _, value = line.partition("=")
        if name.removeprefix("export ").strip().isidentifier():
            yield from _secrets_in(value.strip(" '\""), Kind.PASSWORD)


class SecretFinder:
    """Reports each value once in a process. Its `report` must work in a worker too."""

    def __init__(self, report: Callable[[list[str]], None]) -> None:
        self.report = report
        self.seen: set[str] = set()
        self.loaded_files: dict[str, Any] = {}
        self.read_files: set[str] = set()

    def add(self, values: Iterator[str]) -> None:
        if news := set(values) - self.seen:
            self.seen |= news
            self.report(sorted(news))

    def read_environment(self) -> None:
        self.add(_secrets_in(dict(os.environ), Kind.PLAIN))

    def read_playbook(self, playbook: Any) -> None:
        """What Ansible has loaded so far, some of it before any callback."""
        for play in playbook.get_plays():
            manager = play.get_variable_manager()
            inventory = manager._inventory
            # Masked, several hosts would be one.
            self.seen.update(inventory.hosts)
            owners = [play, *inventory.hosts.values(), *inventory.groups.values()]
            for variables in manager.extra_vars, *(owner.vars for owner in owners):
                self.add(_secrets_in(variables, Kind.PLAIN))
        self.loaded_files = playbook.get_loader()._FILE_CACHE
        self.read_new_files()

    def read_new_files(self) -> None:
        if self.read_files.issuperset(self.loaded_files):
            return
        for path, data in list(self.loaded_files.items()):
            if path in self.read_files:
                continue
            self.read_files.add(path)
            if is_vault_file(path):
                self.add(_secrets_in_vault(data))
            elif isinstance(data, dict):  # in a list of tasks, the names are those of modules
                self.add(_secrets_in(data, Kind.PLAIN))

    def watch(self, on_fault: Callable[[], None]) -> None:
        """From now on, sees each value as it is decrypted or as a template takes it.

        No callback tells of these, and only the worker learns what a lookup gives.
        """
        # The last few with secret names, whose entries may be rendered only when they are taken.
        containers: deque[tuple[Any, Kind]] = deque(maxlen=16)

        def see_variable(arguments: tuple[Any, ...], value: Any) -> None:
            try:
                container, key = arguments[-2:]
                outer = next((kind for known, kind in tuple(containers) if known is container),
                             Kind.PLAIN)
                if (kind := _kind_of_entry(container, outer, key)) or is_vaulted(value):
                    self.add(_secrets_in(value, kind))
                if kind and isinstance(value, (dict, list)):
                    containers.append((value, kind))
            except Exception:
                on_fault()

        def see_plaintext(arguments: tuple[Any, ...], result: Any) -> None:
            try:
                self.add(_secrets_in_plaintext(result[0].decode(errors="surrogateescape")))
            except Exception:
                on_fault()

        observe(VaultLib, "decrypt_and_get_vault_id", see_plaintext)
        observe(jinja2.runtime.Context, "resolve_or_missing", see_variable)
        observe(jinja2.Environment, "getattr", see_variable)
        observe(jinja2.Environment, "getitem", see_variable)
