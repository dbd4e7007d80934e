"""Compares what a finding says its remedy would save with what the mended twin did save."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median

from tests.truth.job import MODES
from tests.truth.score import Verdict, share

TOLERANCE = 0.25


@dataclass(frozen=True)
class Saving:
    verdict: Verdict
    real_seconds: float

    @property
    def is_stated(self) -> bool:
        return self.verdict.saving_ns is not None

    @property
    def error(self) -> float:
        assert self.verdict.saving_ns is not None
        return self.verdict.saving_ns / 1e9 / self.real_seconds - 1

    @property
    def is_close(self) -> bool:
        return self.is_stated and abs(self.error) <= TOLERANCE

    def __str__(self) -> str:
        said = f"{self.error:+.0%} off" if self.is_stated else "nothing said of"
        return f"{self.verdict.job.name}, {self.verdict.mode}: {said} {self.real_seconds:.2f} s"


def of(verdicts: list[Verdict], twin_seconds: Mapping[str, float]) -> list[Saving]:
    """A finding that misses the cause has another remedy than the twin's, so it is left out."""
    return [Saving(verdict, verdict.seconds - twin_seconds[verdict.job.name])
            for verdict in verdicts if verdict.is_right and verdict.job.name in twin_seconds]


def summary(savings: list[Saving]) -> str:
    errors = [abs(saving.error) for saving in savings if saving.is_stated]
    middle = f"{median(errors):.0%}" if errors else "-"
    close = share(sum(saving.is_close for saving in savings), len(savings))
    return f"{close:20}{len(savings) - len(errors):<10}{middle:14}"


def print_score(savings: list[Saving], is_verbose: bool) -> None:
    heading = f"{f'within {TOLERANCE:.0%}':20}{'unstated':10}{'median error':14}"
    kinds = defaultdict(list)
    for saving in savings:
        kinds[saving.verdict.kind or ""].append(saving)
    print(f"\n{'savings by kind':24}{heading}worst")
    for kind, group in sorted(kinds.items()):
        worst = max((saving for saving in group if saving.is_stated), default="-",
                    key=lambda saving: abs(saving.error))
        print(f"{kind:24}{summary(group)}{worst}")
        for saving in group if is_verbose else ():
            print(f"    {saving}")
    print(f"\n{'savings by mode':24}{heading}".rstrip())
    for mode in MODES:
        if group := [saving for saving in savings if saving.verdict.mode == mode]:
            print(f"{mode:24}{summary(group)}".rstrip())
