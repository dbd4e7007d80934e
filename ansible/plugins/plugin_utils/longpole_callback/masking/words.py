"""What a word looks like."""

from __future__ import annotations

import re
import string

from . import tables
from .names import Kind, kind_of

NAME_CHARACTERS = string.ascii_letters + string.digits + "_-."
_ROWS = tables.read("words")
LISTS = tables.lists_in(_ROWS)
PHRASES = [row[1].split() for row in _ROWS if row[0] == "PHRASE"]


def looks_random(word: str) -> bool:
    return any(len(run) >= 20 or sum(bool(re.search(kind, run))
                                     for kind in ("[a-z]", ".[A-Z]", "[0-9]")) > 1
               for run in re.findall("[A-Za-z0-9]{8,}", word))


def has_known_extension(word: str) -> bool:
    return "." in word and word.rpartition(".")[2] in LISTS["extensions"]


def last_name_in(word: str) -> str:
    return word[len(word.rstrip(NAME_CHARACTERS)):]


def basename(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def is_path(word: str) -> bool:
    if not re.fullmatch(r"[\w\-./~@${}+]{1,512}", word, re.ASCII):
        return False
    if has_known_extension(word) or basename(word).startswith("id_"):
        return True
    first, slash, rest = word.partition("/")
    if not slash:
        return False
    if first:
        return (first in (".", "..", "~", "$HOME", "${HOME}", "$PWD")
                or not (looks_random(word) or re.search("[0-9]", word)))
    return rest.partition("/")[0] in LISTS["root_folders"] or not looks_random(word)


def is_plain(value: str, kind: Kind) -> bool:
    """Whether it is a switch, a reference or a path, though its name is that of a secret."""
    if (not value or value.lower() in LISTS["plain_values"]
            or (re.fullmatch(r"\$[A-Z_{}]{0,511}", value) and kind_of(value))
            or any(value.startswith(start) and value != start for start in LISTS["references"])):
        return True
    if kind == Kind.DOUBTFUL and not looks_random(value):
        return True
    if re.fullmatch("[0-9]+", value):  # as in --pass 2 and TOKEN_BUFFER=4096
        return len(value) <= (1 if kind == Kind.PASSWORD else 5)
    return kind != Kind.PASSWORD and is_path(value)
