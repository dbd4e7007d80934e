"""Makes a task's name and arguments fit for a trace file: plain JSON, with no secret in it."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from datetime import date
from typing import Any

from ..tasks import is_vaulted, shorten
from .by_value import Values
from .marked_text import MASK
from .mask import mask_words
from .names import Kind, kind_of
from .words import is_plain

LONGEST_TEXT = 4096
DEEPEST = 20
# Arguments of modules whose names mislead.
PLAIN_KEYS = frozenset(["update_password", "password_lock", "password_expire_max",
                        "password_expire_min", "generate_ssh_key", "accept_hostkey"])
COMMAND_KEYS = ("_raw_params", "cmd")
SECRET_KEYS = frozenset(["stdin", "responses"])


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and not is_vaulted(value)


def _is_command(key: Any, value: Any) -> bool:
    return _is_text(value) and (key in COMMAND_KEYS or bool(re.match(r"""\w+=['"]""", value)))


def _holds_secret(key: str, value: Any) -> bool:
    kind = Kind.PASSWORD if key in SECRET_KEYS else kind_of(key)
    return (kind != Kind.PLAIN and key not in PLAIN_KEYS and value is not None
            and (isinstance(value, (dict, list)) or not is_plain(str(value), kind)))


class Masker:
    def __init__(self) -> None:
        self.values = Values()
        # Each host brings the same arguments again.
        self.done: dict[tuple[bool, tuple[str, ...]], list[str]] = {}

    def learn(self, values: list[str]) -> None:
        for value in values:
            self.values.add(value)
        self.done.clear()

    def mask_words(self, words: list[str], is_prose: bool = False) -> list[str]:
        key = is_prose, tuple(shorten(str(word), LONGEST_TEXT) for word in words)
        if key not in self.done:
            self.done[key] = mask_words(list(key[1]), self.values, is_prose)
        return self.done[key]

    def mask_prose(self, text: str) -> str:
        return self.mask_words([text], is_prose=True)[0]

    def mask_command(self, text: str) -> str:
        """The blank keeps a first NAME=VALUE from being taken for all of the text."""
        return self.mask_words([f" {text}"])[0].removeprefix(" ")

    def mask_list(self, items: list[Any], depth: int) -> list[Any]:
        """A list may be an argv, in which a secret is known only by the words before it."""
        plain = [item if _is_text(item) else self.mask(item, depth) for item in items]
        words = ["" if isinstance(item, (dict, list)) else str(item) for item in plain]
        return [item if masked == word and not isinstance(item, str) else masked
                for item, word, masked in zip(plain, words, self.mask_words(words))]

    def mask_mapping(self, mapping: Mapping[Any, Any], depth: int) -> dict[str, Any]:
        masked = {str(self.mask(key)): self.mask_command(value) if _is_command(key, value)
                  else self.mask(value, depth) for key, value in mapping.items()}
        secrets = [key for key, value in masked.items() if _holds_secret(key, value)]
        # As in a list of environment variables.
        names = (mapping.get(key) for key in ("name", "key", "option"))
        if "value" in masked and any(_is_text(name) and kind_of(str(name)) for name in names):
            secrets.append("value")
        return masked | dict.fromkeys(secrets, MASK)

    def mask(self, value: Any, depth: int = 0) -> Any:
        if is_vaulted(value) or depth > DEEPEST:
            return MASK
        if isinstance(value, Mapping):
            return self.mask_mapping(value, depth + 1)
        if isinstance(value, (list, tuple, set)):
            return self.mask_list(list(value), depth + 1)
        if isinstance(value, str):
            return self.mask_words([value])[0]
        if isinstance(value, float) and not math.isfinite(value):
            return str(value)
        if value is None or isinstance(value, (int, float)):
            return value
        return value.isoformat() if isinstance(value, date) else f"<{type(value).__name__}>"
