"""Reads what `jfr print --events jdk.ExecutionSample` prints."""

import re
from collections.abc import Iterator


def stacks(text: str) -> Iterator[tuple[list[str], float]]:
    for trace in re.findall(r"stackTrace = \[\n(.*?)\n\s*\]", text, re.DOTALL):
        yield re.findall(r"^\s*(\S+?)\(", trace, re.MULTILINE), 1
