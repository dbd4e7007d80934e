"""Secrets that are known by how they look: rules/shapes.def, and the passwords in URLs."""

from __future__ import annotations

import re
import string
from collections import defaultdict

from . import tables
from .marked_text import Piece
from .words import has_known_extension, looks_random

SHORTEST_REST = 8
SHORTEST_LIKELY_REST = 16
SHORTEST_WITH_MIDDLE = 32
SHORTEST_URL_TOKEN = 20
LONGEST_JUDGED = 128
ALPHANUMERICS = string.ascii_letters + string.digits
NOTHING = 0, 0


def _index() -> dict[str, list[tuple[str, str, str]]]:
    """By the first character: the kind, a pattern for the sign, and what ends a block."""
    index = defaultdict(list)
    for kind, signs, *end in [*tables.read("shapes"), ("URL", "://"), ("ADDRESS", "@")]:
        for sign in [signs] if end else signs.split():
            pattern = re.escape(sign).replace(r"\*", "[A-Za-z0-9]*").replace(r"\ ", "[ \0]")
            start = "(?<![A-Za-z0-9])" if kind in ("TOKENS", "LIKELY_TOKENS") else ""
            index[sign[0]].append((kind, start + pattern, "".join(end)))
    return index


SHAPES = _index()
ANY_SIGN = re.compile("|".join(shape[1] for shapes in SHAPES.values() for shape in shapes))


def _run(pattern: str, text: str, start: int) -> str:
    found = re.compile(pattern, re.ASCII).match(text, start)
    return found[0] if found else ""


def _back_over(text: str, end: int, others: str) -> int:
    start = max(end - LONGEST_JUDGED, 0)
    return start + len(text[start:end].rstrip(ALPHANUMERICS + others))


def _find_token(text: str, kind: str, start: int, end: int) -> tuple[int, int]:
    whole = _run(r"[\w\-.+/=~]*", text, end)
    rest = whole[:LONGEST_JUDGED]
    name = rest.partition("/")[0]
    is_token = len(rest) >= SHORTEST_REST
    if kind == "LIKELY_TOKENS":
        is_token = len(rest) >= SHORTEST_LIKELY_REST and looks_random(name)
    if kind == "TOKEN_MIDDLES":
        start = _back_over(text, start, "_-.~")
        token = text[start:end] + rest
        is_token = len(token) >= SHORTEST_WITH_MIDDLE and looks_random(token)
    if not is_token or (has_known_extension(name) and not looks_random(name)):
        return NOTHING
    return start, end + len(whole)


def _find_in_url(text: str, start: int) -> tuple[int, int]:
    url = _run(r"(?:(?!://)[^ \t\r\n\0])*", text, start)
    host = url.partition("/")[0]
    colon, sign = host.find(":"), host.rfind("@")
    # A slash may be part of the password, unless the colon is that of a port or of IPv6.
    if sign < 0 <= colon and host[0] != "[" and host[colon + 1:].strip(string.digits):
        sign = url.find("@")
    if sign < 0:
        return NOTHING
    user = url[:colon if 0 <= colon < sign else sign]
    signs = len(user) == sign, looks_random(user)
    is_token = any(signs) if len(user) >= SHORTEST_URL_TOKEN else all(signs)
    return start + (0 if is_token else min(len(user) + 1, sign)), start + sign


def _find_in_address(text: str, sign: int) -> tuple[int, int]:
    colon = text.find(":", _back_over(text, sign, "_-.:!#$%^&*+~?"), sign)
    is_address = _run(r"@(?!sha)(?:[A-Za-z0-9.-]+[:/(]|\()", text, sign)
    return (colon + 1, sign) if colon >= 0 and is_address else NOTHING


def _find_secret(text: str, kind: str, start: int, end: int, closer: str) -> tuple[int, int]:
    if kind == "TAILS":
        tail = _run(r"""[^ \t\r\n\0'"]*""", text, end)
        return (end, end + len(tail)) if len(tail) >= SHORTEST_REST else NOTHING
    if kind == "BLOCK":
        end += len(_run("-*", text, end))
        return end, text.find(closer, end) if closer in text[end:] else len(text)
    if kind == "URL":
        return _find_in_url(text, end)
    if kind == "ADDRESS":
        return _find_in_address(text, start)
    return _find_token(text, kind, start, end)


def mark_shapes(piece: Piece) -> None:
    text, at = piece.text, 0
    while found := ANY_SIGN.search(text, at, len(text) - 1):
        at = found.start() + 1
        for kind, pattern, closer in SHAPES[found[0][0]]:
            sign = _run(pattern, text, found.start())
            start, end = (_find_secret(text, kind, found.start(), found.start() + len(sign), closer)
                          if sign else NOTHING)
            if start < end:
                piece.part(start, end).mark()
                at = max(at, end)
                break
