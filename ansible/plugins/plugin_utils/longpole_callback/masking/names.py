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
    DOUBTFUL = 1  # its value is a secret if it looks random
    KEY = 2  # or a token, or else the path of a file that holds one
    PASSWORD = 3


def _is_secret_word(word: str, before: str, is_last: bool) -> bool:
    if any(stem in word for stem in LISTS["stems"]) or (before and word in LISTS["later_words"]):
        return True
    if not word.endswith("key"):
        return is_last and (word.endswith(LISTS["endings"]) or word in LISTS["last_words"])
    if is_last:
        return before not in LISTS["plain_keys"]
    return before in LISTS["secret_keys"] or word.removesuffix("key") in LISTS["secret_keys"]


def _kind_of_word(word: str, before: str, is_last: bool) -> Kind:
    if not _is_secret_word(word, before, is_last) or word in LISTS["ordinary_words"]:
        is_doubtful = word in LISTS["doubtful_words"] and before not in LISTS["plain_keys"]
        return Kind.DOUBTFUL if is_doubtful else Kind.PLAIN
    if word.endswith("key") and before in LISTS["doubtful_keys"]:
        return Kind.DOUBTFUL
    return Kind.PASSWORD if any(stem in word for stem in LISTS["password_stems"]) else Kind.KEY


@functools.lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind:
    words = [word.lower() for word in WORD.findall(name)][-MOST_WORDS:]
    if (not words or name == "PWD" or words[-1] in LISTS["properties"]
            or (name.startswith("-") and words[0] in LISTS["switches"])):
        return Kind.PLAIN
    is_of_owner = words[-1] in LISTS["owners"]
    while len(words) > 1 and words[-1] in LISTS["qualifiers"]:
        words.pop()
    kind = max(_kind_of_word(word, before, index == len(words) - 1)
               for index, (before, word) in enumerate(zip(["", *words], words)))
    if is_of_owner or (kind == Kind.KEY and name[0] == "-" and words[0] in LISTS["enablers"]):
        return min(kind, Kind.DOUBTFUL)
    return kind
