"""Tells from a name whether its value is a secret."""

from __future__ import annotations

import enum
import functools
import re

from . import tables

MOST_WORDS = 8
WORD = re.compile(r"[A-Z]+[a-z]*|[a-z]+")
LISTS = {name: tuple(words) for _, name, *words in tables.read("names")}


class Kind(enum.IntEnum):
    PLAIN = 0
    KEY = 1  # or a token, or else the path of a file that holds one
    PASSWORD = 2


def _is_secret_word(word: str, before: str, is_last: bool) -> bool:
    if any(stem in word for stem in LISTS["stems"]) or (before and word in LISTS["later_words"]):
        return True
    if not word.endswith("key"):
        return is_last and (word.endswith(LISTS["endings"]) or word in LISTS["last_words"])
    if is_last:
        return before not in LISTS["plain_keys"]
    return before in LISTS["secret_keys"] or word.removesuffix("key") in LISTS["secret_keys"]


@functools.lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind:
    words = [word.lower() for word in WORD.findall(name)][-MOST_WORDS:]
    if (not words or name == "PWD" or words[-1] in LISTS["properties"]
            or (name.startswith("-") and words[0] in LISTS["switches"])):
        return Kind.PLAIN
    while len(words) > 1 and words[-1] in LISTS["qualifiers"]:
        words.pop()
    return max((Kind.PASSWORD if any(stem in word for stem in LISTS["password_stems"]) else Kind.KEY
                for index, (before, word) in enumerate(zip(["", *words], words))
                if _is_secret_word(word, before, index == len(words) - 1)
                and word not in LISTS["ordinary_words"]), default=Kind.PLAIN)
