"""What the findings about loops and polling need to know of a task that has ended."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from .tasks import is_vaulted, module_of

# With any of these, an item is more than an argument.
PER_ITEM_KEYWORDS = ("when", "changed_when", "failed_when", "delegate_to", "become_user", "vars",
                     "environment", "notify", "args")


def _mentions(value: Any, name: str) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return any(_mentions(each, name) for each in value)
    if is_vaulted(value):
        return True
    return isinstance(value, str) and bool(re.search(rf"\b{re.escape(name)}\b", value))


def _item_option(task: Any) -> str:
    """The one option that differs between the items of a loop, or "0" if they differ in more."""
    written = task._ds
    control = written.get("loop_control") or {}
    item = str(control.get("loop_var", "item"))
    options = written.get(str(task.action))
    if isinstance(options, str):
        options = dict(re.findall(r"(\w+)=(.*?)(?=\s+\w+=|$)", options))
    if (not isinstance(options, dict) or (task.register and not task.until)
            or set(control) - {"loop_var", "label"}
            or any(_mentions(written.get(keyword), item) for keyword in PER_ITEM_KEYWORDS)):
        return "0"
    varying = [str(option) for option, value in options.items() if _mentions(value, item)]
    return varying[0] if len(varying) == 1 and varying[0].isidentifier() else "0"


def _work_ns(result: dict[str, Any]) -> int | None:
    """`command` and `shell` say how long their command ran, as H:MM:SS.UUUUUU."""
    seconds = 0.0
    for each in result.get("results") or [result]:
        if delta := re.fullmatch(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)", str(each.get("delta"))):
            seconds += 3600 * int(delta[1]) + 60 * int(delta[2]) + float(delta[3])
        elif not each.get("skipped"):
            return None
    return round(seconds * 1e9)


def _whole(value: Any) -> int | None:
    is_whole = not is_vaulted(value) and re.fullmatch(r"\d{1,9}(\.0)?", str(value))
    return int(float(value)) if is_whole else None


def _sleeps(module: str, options: dict[str, Any]) -> dict[str, object]:
    """With nothing to check, `wait_for` sleeps until its timeout."""
    if module == "wait_for" and not options.keys() & {"port", "path"}:
        return {"sleep": 0}
    return {"sleep": _whole(options.get("sleep", 1)) or None,
            "first_sleep": _whole(options.get("delay", 0))}


def describe(task: Any, result: Callable[[], dict[str, Any]]) -> dict[str, object]:
    """The task is the worker's copy, so a keyword that is written as a template has its value."""
    module, is_loop = module_of(task), task.loop is not None
    found: dict[str, object] = {}
    if is_loop and isinstance(getattr(task, "_ds", None), dict):
        found["item_option"] = _item_option(task)
        found["loop_pause"] = 1 if (task._ds.get("loop_control") or {}).get("pause") else None
    if module in ("command", "shell") and (is_loop or task.async_val):
        found["work_ns"] = _work_ns(result())
    if module in ("wait_for", "wait_for_connection") and isinstance(task.args, dict):
        found.update(_sleeps(module, task.args))
    if task.until:
        found.update(retries=_whole(task.retries), delay=_whole(task.delay))
    if task.async_val:
        found["poll"] = _whole(task.poll)
    return found
