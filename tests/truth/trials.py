"""The jobs in trials.toml, each with the configurations in which it really runs."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Optional

import tomllib

from tests.truth import children
from tests.truth.archive import SOURCE
from tests.truth.graphs import Graph
from tests.truth.job import Job
from tests.truth.runner import Runner, Skip, prepare_to_run, public_folder
from tests.truth.score import Failure

LIMIT_SECONDS = 300
MODE = "no-perf"


@dataclass(frozen=True)
class Configuration:
    jobs: Optional[int] = None
    forks: Optional[int] = None
    cores: int = 2
    faster: dict[str, float] = field(default_factory=dict)
    without: str = ""
    made_by: str = ""

    @property
    def sizes(self) -> dict[str, int]:
        sizes = {"jobs": self.jobs, "forks": self.forks, "cores": self.cores}
        return {name: size for name, size in sizes.items() if size}

    def options_to(self, other: "Configuration") -> list[str]:
        """What asks `whatif` about the other. None can bring back a step that was left out."""
        if (self.faster, self.without) == (other.faster, other.without):
            return [word for name, size in other.sizes.items() if size != self.sizes[name]
                    for word in (f"--{name}", str(size))]
        if self.sizes != other.sizes or self.without or (self.faster and other.without):
            return []
        factors = {name: other.faster.get(name, 1) / self.faster.get(name, 1)
                   for name in self.faster | other.faster}
        return [*(word for name, factor in factors.items()
                  for word in ("--faster", f"{name}={factor:g}")),
                *(["--without", other.without] if other.without else [])]

    def __str__(self) -> str:
        return ", ".join([
            *(f"{size} {name[:-1] if size == 1 else name}" for name, size in self.sizes.items()),
            *(f"`{name}` at {factor:g}x" for name, factor in self.faster.items()),
            *([f"no `{self.without}`"] if self.without else [])])


@dataclass(frozen=True)
class Trial:
    job: Job
    configurations: list[Configuration]
    fetch: str
    is_generated: bool

    def job_in(self, configuration: Configuration) -> Job:
        return replace(self.job, command=self.job.command.format(**configuration.sizes),
                       reset=f"set -e\n{self.job.reset}\n{configuration.made_by}",
                       affinity=configuration.cores)


def trial_of(table: dict[str, Any]) -> Trial:
    configurations = [Configuration(**row) for row in table.pop("configurations")]
    fetch = table.pop("fetch", "")
    if graph := table.pop("graph", None):
        table["files"] = Graph(**graph).files()
    return Trial(Job("trials", **table), configurations, fetch, bool(graph))


def load_trials() -> list[Trial]:
    tables: dict[str, dict[str, Any]] = {}
    for table in tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["job"]:
        like = table.pop("like", None)
        tables[table["name"]] = (tables[like] if like else {}) | table
    return [trial_of(table) for table in tables.values()]


class Bench:
    """Takes the options that the tables of predictions and of edges share, and runs their jobs."""

    def __init__(self, module: str, description: Optional[str], trials: list[Trial]) -> None:
        parser = argparse.ArgumentParser(prog=f"python3 -m tests.truth.{module}",
                                         description=description)
        parser.add_argument("build", type=Path, help="made with -DLONGPOLE_TESTS=ON")
        parser.add_argument("patterns", nargs="*", metavar="JOB",
                            help="a glob for the name of a job (default: all)")
        kept = parser.add_mutually_exclusive_group()
        kept.add_argument("--keep", type=Path, metavar="DIR",
                          help=f"keep the recordings in DIR/{module}")
        kept.add_argument("--rescore", type=Path, metavar="DIR",
                          help="score the recordings kept there, and run nothing")
        arguments = parser.parse_intermixed_args()
        for pattern in arguments.patterns:
            if not any(fnmatch(trial.job.name, pattern) for trial in trials):
                parser.error(f"no job is named {pattern}")
        self.trials = [trial for trial in trials if any(
            fnmatch(trial.job.name, pattern) for pattern in arguments.patterns or ["*"])]
        self.build: Path = arguments.build.absolute()
        self.longpole = self.build / "bin/longpole"
        self.is_rescoring = bool(arguments.rescore)
        folder = arguments.keep or arguments.rescore
        self.kept: Optional[Path] = folder and folder / module
        self.left_out: list[str] = []
        self.status = 0

    @contextmanager
    def runner(self, trial: Trial, prefix: Path) -> Iterator[Runner]:
        if len(os.sched_getaffinity(0)) < max(each.cores for each in trial.configurations):
            raise Skip("this machine has too few cores")
        with public_folder() as scratch:
            runner = Runner(trial.job, prefix, scratch, LIMIT_SECONDS)
            places = {"BUILD": str(self.build), "FOLDER": str(runner.folder)}
            fetched = subprocess.run(["sh", "-ec", trial.fetch], cwd=SOURCE, check=False,
                                     env=os.environ | places, capture_output=True, text=True)
            if fetched.returncode:
                raise Skip(f"its sources could not be fetched: {fetched.stderr.strip()}")
            try:
                runner.set_up()
                yield runner
            finally:
                children.end_all()

    def run(self, record: Callable[[Trial, Runner, Path], None],
            score: Callable[[Trial, Path], None]) -> None:
        """`record` leaves in a folder all that `score` needs. Progress goes to stderr."""
        with public_folder() as prefix:
            folder = self.kept or prefix / "recordings"
            if not self.is_rescoring:
                prepare_to_run(self.build, prefix, folder)
            for trial in self.trials:
                try:
                    if not self.is_rescoring:
                        print(trial.job.name, file=sys.stderr)
                        with self.runner(trial, prefix) as runner:
                            record(trial, runner, folder)
                    score(trial, folder)
                except Skip as skip:
                    self.left_out.append(f"Skipped {trial.job.name}: {skip}")
                except Failure as failure:
                    self.left_out.append(f"FAILED {trial.job.name}: {failure}")
                    self.status = 1

    def finish(self) -> int:
        for line in self.left_out:
            print(f"\n{line}")
        return self.status


def check_kept(*paths: Path) -> None:
    if not all(path.exists() for path in paths):
        raise Skip("its recordings were not kept")


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    """As Markdown."""
    print(f"\n| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |")
