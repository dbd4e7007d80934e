"""Facts about Ansible's task objects, found without rendering any template."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

from ansible import constants


def is_vaulted(value: Any) -> bool:
    """Judged by type, since any use of such a value decrypts it."""
    if type(value).__name__ in ("AnsibleVaultEncryptedUnicode", "EncryptedString"):
        return True
    # From ansible-core 2.19, what has been decrypted is a string with a tag.
    tags = getattr(value, "_ansible_tags_mapping", ()) if isinstance(value, str) else ()
    return any(tag.__name__ == "VaultedValue" for tag in tags)


def is_private(task: Any) -> bool:
    """A no_log that is a template counts, since only the worker learns its value."""
    no_log = constants.DEFAULT_NO_LOG if task.no_log is None else task.no_log
    return str(no_log).lower() not in ("none", "false", "no", "off", "0") or _is_from_vault(task)


@functools.cache
def is_vault_file(path: str) -> bool:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(14) == b"$ANSIBLE_VAULT"
    return False


def _is_from_vault(task: Any) -> bool:
    return is_vault_file(task.get_path().rpartition(":")[0])


def written_name(task: Any) -> str:
    """The name as it stands in the playbook.

    The free strategies overwrite `task.name` with what it is for the first host to get there.
    """
    source = getattr(task, "_ds", None)
    name = source.get("name") if isinstance(source, dict) else task.name
    if is_vaulted(name):
        return "***"
    return str(name) if name else str(task.action)


def column_of(task: Any) -> int | None:
    """Where in its line a task starts. In flow style, one line can hold several."""
    origin = getattr(task, "_origin", None)  # from ansible-core 2.19
    source = getattr(task, "_ds", None)
    column = origin.col_num if origin else getattr(source, "_column_number", None)
    return column if isinstance(column, int) else None


def shorten(text: str, longest: int) -> str:
    """Cuts at a blank, so that no secret loses the end by which it is known."""
    return text if len(text) <= longest else text[:longest - 1].rpartition(" ")[0] + "…"


def is_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def module_of(task: Any) -> str:
    return str(task.action).removeprefix("ansible.builtin.").removeprefix("ansible.legacy.")


def is_handler(task: Any) -> bool:
    return type(task).__name__.startswith("Handler")


def roles_of(task: Any) -> list[tuple[Any, str]]:
    """The roles that a task is in, outermost first, each with where it was included from."""
    roles: list[tuple[Any, str]] = []
    node = task
    while node is not None:
        role, parent = getattr(node, "_role", None), getattr(node, "_parent", None)
        is_outermost_node = parent is None or type(parent).__name__ == "IncludeRole"
        if role is not None and is_outermost_node:
            roles.append((role, parent.get_path() if parent is not None else ""))
        node = parent
    return roles[::-1]
