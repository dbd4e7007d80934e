"""Reads the text of a summary or a report."""

import re
import unicodedata

HEADING = re.compile(r"^(?:To make it faster|What to change)(.*)\n((?: .*\n)+)", re.MULTILINE)


def width(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


def check_fits(text):
    lines = text.splitlines()
    assert len(lines) <= 24, text
    assert all(width(line) <= 80 and line == line.rstrip() for line in lines), text


def flat(text):
    return " ".join(text.split())


def advice_in(text):
    """Each finding as its message and its saving, which is empty if there is no such column."""
    match = HEADING.search(text)
    if not match:
        return []
    advice = []
    for item in re.split(r"^  \d+\. ?", match[2], flags=re.MULTILINE)[1:]:
        pattern = r"(.*?) (\?|0|[\d.]+ \S+|\d+\w \d+\w)" if match[1] else r"(.*)()"
        advice.append(re.fullmatch(pattern, flat(item)).groups())
    return advice


def findings_in(text):
    return [message for message, _ in advice_in(text)]


def rows_of(text, title):
    """The rows of a table, each with single spaces and no bar."""
    rows = text.partition(f"\n{title}")[2].partition("\n\n")[0].splitlines()[1:]
    return [flat(row.replace("█", "")) for row in rows]
