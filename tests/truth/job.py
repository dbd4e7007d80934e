"""The jobs in tests/truth/jobs, and what must be said of each. See docs/internals/truth.md."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Optional

import tomllib

FOLDER = Path(__file__).parent / "jobs"
MODES = ("perf", "no-perf")


@dataclass(frozen=True)
class Job:
    file: str
    name: str
    command: str
    cause: str = ""
    report: str = ""
    mended: str = ""
    expect: Sequence[str] = ()
    expect_with_perf: Sequence[str] = ()
    files: dict[str, str] = field(default_factory=dict)
    needs: Sequence[str] = ()
    only_if: str = ""
    setup: str = ""
    reset: str = ""
    beside: str = ""
    ready: str = ""
    reader: str = ""
    person: str = ""
    cpu_quota: Optional[float] = None
    affinity: Optional[int] = None

    def __post_init__(self) -> None:
        if not self.is_slow == bool(self.mended) == bool(self.expect):
            raise ValueError(f"{self.name} must have all of cause, mended and expect, or none")
        for pattern in self.patterns("perf"):
            re.compile(pattern)

    @property
    def is_slow(self) -> bool:
        return bool(self.cause)

    @property
    def is_blind(self) -> bool:
        return self.file.startswith("blind")

    @property
    def twin_name(self) -> str:
        """The file that keeps its twin's time."""
        return f"{self.name}.twin"

    def patterns(self, mode: str) -> list[str]:
        return [*self.expect, *(self.expect_with_perf if mode == "perf" else ())]

    def is_named_by(self, pattern: str) -> bool:
        return any(fnmatch(name, pattern) for name in (self.name, self.file, f"{self.file}.toml"))

    def recording_name(self, mode: str) -> str:
        return f"{self.name}.{mode}.data"


def jobs_in(path: Path) -> list[Job]:
    jobs: list[Job] = []
    for table in tomllib.loads(path.read_text())["job"]:
        if like := table.pop("like", None):
            jobs.append(replace({job.name: job for job in jobs}[like], **table))
        else:
            jobs.append(Job(path.stem, **table))
    return jobs


def load_jobs() -> list[Job]:
    jobs = [job for path in sorted(FOLDER.glob("*.toml")) for job in jobs_in(path)]
    if repeated := [name for name, count in Counter(job.name for job in jobs).items() if count > 1]:
        raise ValueError(f"several jobs are named {', '.join(repeated)}")
    return jobs
