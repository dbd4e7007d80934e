"""Reads what `go tool pprof -traces -sample_index=samples` prints."""

import re
from collections.abc import Iterator


def stacks(text: str) -> Iterator[tuple[list[str], float]]:
    for trace in re.split(r"^-+\+-+\n", text, flags=re.MULTILINE)[1:]:
        if words := trace.split():
            yield words[1:], int(words[0])
