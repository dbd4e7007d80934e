"""The one table that the benchmarks print. It is Markdown, so that the docs can quote it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Optional

from bench.pairs import Estimate

COLUMNS = {"Case": 13, "Measure": 34, "Against": 22, "Rounds": 6, "Figure": 25, "Control": 19,
           "Target": 6, "Verdict": 12, "Note": 4}


class Skip(Exception):
    """Says why a case cannot run here."""


@dataclass
class Row:
    measure: str
    figure: Estimate
    limit: Optional[float] = None
    against: str = ""  # the peer that the figure is a ratio to, if it is one
    control: Optional[Estimate] = None  # the peer against itself
    note: str = ""


Rows = Iterator[Row]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def spread(figure: Optional[Estimate]) -> str:
    if not figure:
        return ""
    if figure.rounds == 1 or math.isinf(figure.high):
        return number(figure.median)
    return f"{number(figure.median)} [{number(figure.low)}, {number(figure.high)}]"


def print_cells(*cells: str) -> None:
    print("|", " | ".join(map(str.ljust, cells, COLUMNS.values())), "|", flush=True)


def print_head() -> None:
    print_cells(*COLUMNS)
    print_cells(*("-" * width for width in COLUMNS.values()))


def print_case(name: str, rows: Rows) -> None:
    try:
        for row in rows:
            judgement = ("", "") if row.limit is None else (number(row.limit),
                                                            row.figure.verdict(row.limit))
            print_cells(name, row.measure, row.against, str(row.figure.rounds), spread(row.figure),
                        spread(row.control), *judgement, row.note)
            name = ""
    except Skip as reason:
        print_cells(name, *[""] * 6, "skipped", str(reason))
