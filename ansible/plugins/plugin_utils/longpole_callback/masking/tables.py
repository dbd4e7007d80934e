"""Reads rules/*.def, whose macro calls are also Python's."""

from __future__ import annotations

import ast
import re
from pathlib import Path
from typing import Any

COMMENT = re.compile(r"^/\*.*?\*/$", re.MULTILINE | re.DOTALL)


def read(name: str) -> list[tuple[Any, ...]]:
    """Each row is the macro's name and then its arguments."""
    text = (Path(__file__).with_name("rules") / f"{name}.def").read_text(encoding="utf-8")
    return [(call.func.id, *(getattr(argument, "id", None) or ast.literal_eval(argument)
                             for argument in call.args))
            for call in ast.walk(ast.parse(COMMENT.sub("", text)))
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name)]


def lists_in(rows: list[tuple[Any, ...]]) -> dict[str, frozenset[str]]:
    return {row[1]: frozenset(row[2].split()) for row in rows if row[0] == "LIST"}
