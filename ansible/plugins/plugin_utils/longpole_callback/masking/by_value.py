"""Values that are known to be secret, and the search for them however they are escaped."""

from __future__ import annotations

import base64
import html
import re

from .marked_text import BLANKS, Decoded, Piece

LONG_VALUE = 8
SHORTEST_PATTERN = 6
SHORTEST_LINE = 16
ESCAPE = (r"\\x(?P<byte>[0-9A-Fa-f]{2})|\\(?P<octal>[0-3][0-7]{2})|\\u(?P<unicode>[0-9A-Fa-f]{4})"
          r"|\\(?P<escaped>.)|%(?P<percent>(?!00)[0-9A-Fa-f]{2})"
          r"|(?P<entity>&(?:amp|lt|gt|quot|apos|#39);)")
ESCAPE_SIGNS = "\\%&"


def _as_bytes(text: str) -> str:
    """One character for each byte of UTF-8."""
    return text.encode(errors="surrogatepass").decode("latin-1")


def _unescape(found: re.Match[str]) -> str:
    kind = found.lastgroup
    if kind in ("byte", "percent", "octal"):
        return chr(int(found[kind], 8 if kind == "octal" else 16))
    if kind == "unicode":
        return _as_bytes(chr(int(found[kind], 16)))
    if kind == "escaped":
        return " " if found[kind] in "nrt" else _as_bytes(found[kind])
    return _as_bytes(html.unescape(found[0]) if kind else found[0])


def _normalize(text: str, signs: str) -> Decoded:
    """Undoes the escapes with those signs, drops quotes and backslashes, and makes blanks alike."""
    normal = Decoded()
    for found in re.finditer(f"(?=[\\0{re.escape(signs)}])(?:{ESCAPE})|.", text, re.DOTALL):
        for character in _unescape(found):
            if character in BLANKS + "+\0":
                if normal.characters[-1:] not in ([], [" "]):
                    normal.put(" ", found.start(), len(found[0]))
            elif character not in "'\"\\":
                normal.put(character, found.start(), len(found[0]))
    return normal


def _base64_forms(value: str) -> list[str]:
    """The digits that depend on the value alone, for each place where it may start."""
    data = value.encode(errors="surrogatepass")
    return [base64.b64encode(bytes(shift) + data).decode()[
        (8 * shift + 5) // 6:8 * (shift + len(data)) // 6] for shift in range(3)]


class Values:
    def __init__(self) -> None:
        self.values: set[str] = set()
        self.patterns: set[str] = set()

    def add(self, value: str) -> None:
        value = value.strip(BLANKS)
        if not value or value in self.values:
            return
        self.values.add(value)
        if len(value) < LONG_VALUE:
            return
        lines = (line.strip(BLANKS) for line in value.split("\n"))
        forms = [value, *_base64_forms(value),
                 *("".join(_normalize(value, signs).characters).removesuffix(" ")
                   for signs in ("", "\\", "%&", ESCAPE_SIGNS)),
                 *(line for line in lines if len(line) >= SHORTEST_LINE and line[:5] != "-----")]
        self.patterns.update(form for form in forms if len(form) >= SHORTEST_PATTERN)

    def _mark_patterns(self, text: Piece) -> None:
        for pattern in self.patterns:
            start = -1
            while (start := text.text.find(pattern, start + 1)) >= 0:
                text.part(start, start + len(pattern)).mark()

    def mark_long(self, text: Piece) -> None:
        if not self.patterns:
            return
        self._mark_patterns(text)
        normal = _normalize(text.text, ESCAPE_SIGNS)
        finished = normal.finish()
        self._mark_patterns(finished)
        normal.mark_source(finished, text)

    def mark_whole(self, word: Piece) -> None:
        """Marks a short value that is all of `word`, or all of its option's value."""
        text = word.text
        for start in range(max(len(text) - LONG_VALUE + 1, 0), len(text)):
            if text[start:] in self.values and re.fullmatch("|-[^-]|.*=", text[:start], re.DOTALL):
                word.part(start).mark()
