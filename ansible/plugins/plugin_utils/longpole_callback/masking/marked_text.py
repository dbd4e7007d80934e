"""Text in which the rules mark secret characters, and copies of it with some encoding undone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

MASK = "***"
BLANKS = " \t\r\n"
PERCENT_ESCAPE = re.compile("%(?!00)[0-9A-Fa-f]{2}")


class Piece:
    """A part of a list of strings, each of which ends with a NUL. Parts share the list's marks."""

    def __init__(self, text: str, marks: bytearray | None = None, start: int = 0) -> None:
        self.text = text
        self.marks = bytearray(len(text)) if marks is None else marks
        self.start = start

    def part(self, start: int, end: int | None = None) -> Piece:
        return Piece(self.text[start:end], self.marks, self.start + start)

    def words(self) -> list[Piece]:
        return [self.part(found.start(), found.end() - 1)
                for found in re.finditer("[^\0]*\0", self.text)]

    def mark(self) -> None:
        self.marks[self.start:self.start + len(self.text)] = b"\1" * len(self.text)

    def is_marked(self, index: int) -> bool:
        return bool(self.marks[self.start + index])

    def marked_runs(self) -> Iterator[tuple[int, int]]:
        for word in self.words():
            for run in re.finditer(b"\1+", self.marks[word.start:word.start + len(word.text)]):
                yield word.start + run.start(), word.start + run.end()

    def masked(self) -> str:
        text = self.text
        for start, end in reversed(list(self.marked_runs())):
            text = text[:start] + MASK + text[end:]
        return text


class Decoded:
    """Each character remembers where in the source it came from."""

    def __init__(self) -> None:
        self.characters: list[str] = []
        self.origins: list[tuple[int, int]] = []

    def put(self, character: str, start: int, size: int) -> None:
        self.characters.append(character)
        self.origins.append((start, start + size))

    def finish(self) -> Piece:
        return Piece("".join(self.characters).removesuffix("\0") + "\0")

    def mark_source(self, finished: Piece, source: Piece) -> None:
        for start, end in finished.marked_runs():
            source.part(self.origins[start][0], self.origins[end - 1][1]).mark()


@dataclass
class Command:
    """One simple command, as the rules by name and by program see it."""

    words: list[Piece]
    is_prose: bool = False
    is_nested: bool = False
    scripts: set[Piece] = field(default_factory=set)
    plain_names: set[str] = field(default_factory=set)
    reads_secret: bool = False

    def word_at(self, index: int) -> Piece:
        return self.words[index] if index < len(self.words) else Piece("")
