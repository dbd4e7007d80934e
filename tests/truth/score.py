"""Judges what longpole said of each job, and adds up the score."""

import json
import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional

from tests.truth.job import MODES, Job


class Failure(Exception):
    """A job could not be run or reported, or its twin was no faster."""


@dataclass(frozen=True)
class Verdict:
    job: Job
    mode: str
    recording: Path
    seconds: float
    first_finding: Optional[str]
    kind: Optional[str] = None
    saving_ns: Optional[int] = None

    @property
    def unmatched(self) -> list[str]:
        return [pattern for pattern in self.job.patterns(self.mode)
                if not re.search(pattern, self.first_finding or "")]

    @property
    def is_right(self) -> bool:
        if self.first_finding is None:
            return not self.job.is_slow
        return self.job.is_slow and not self.unmatched

    def __str__(self) -> str:
        rows = [("cause", self.job.cause or "None: the job is healthy."),
                ("said", self.first_finding or "Nothing.")]
        if self.first_finding:
            rows += [("lacks", pattern) for pattern in self.unmatched]
        return "\n".join([f"{self.job.name}, {self.mode}", *(
            textwrap.fill(text, 100, initial_indent=f"  {label:7}", subsequent_indent=" " * 9)
            for label, text in rows)])


def ask(longpole: Path, verb: str, recording: Path, *options: str) -> Any:
    done = subprocess.run([longpole, verb, "--json", *options, recording], capture_output=True,
                          text=True, errors="replace", timeout=120, check=False)
    if done.returncode:
        raise Failure(f"`longpole {verb}` ended with {done.returncode}: {done.stderr}")
    return json.loads(done.stdout)


def judge(longpole: Path, job: Job, mode: str, recording: Path) -> Verdict:
    report = ask(longpole, "report", recording)
    first = report["findings"][0] if report["findings"] else {}
    return Verdict(job, mode, recording, report["job"]["wall_ns"] / 1e9, first.get("message"),
                   first.get("kind"), first.get("saving_ns"))


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "-"


def tally(verdicts: list[Verdict]) -> str:
    return share(sum(verdict.is_right for verdict in verdicts), len(verdicts))


def print_score(verdicts: list[Verdict]) -> None:
    for verdict in verdicts:
        if not verdict.is_right:
            print(f"\nMISS {verdict}")
    groups = {"all": verdicts, "blind": [v for v in verdicts if v.job.is_blind],
              "others": [v for v in verdicts if not v.job.is_blind]}
    print(f"\n{'jobs':8}{'mode':9}{'slow: cause named first':26}healthy: no finding")
    for name, group in groups.items():
        for mode in MODES:
            if chosen := [v for v in group if v.mode == mode]:
                print(f"{name:8}{mode:9}{tally([v for v in chosen if v.job.is_slow]):26}"
                      f"{tally([v for v in chosen if not v.job.is_slow])}")
