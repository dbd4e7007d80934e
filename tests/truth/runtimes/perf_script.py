"""Reads what `perf script --inline -F ip,sym` prints."""

import re
from collections.abc import Iterator


def stacks(text: str) -> Iterator[tuple[list[str], float]]:
    for sample in text.split("\n\n"):
        yield re.findall(r"^\s*[0-9a-f]+ ([^\s(]+)", sample, re.MULTILINE), 1
