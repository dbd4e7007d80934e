"""Compares each runtime's frames with a planted split, and with the runtime's own profiler.

The cases are in the TOML files of this folder. See docs/internals/truth.md.
"""

import argparse
import importlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Optional

import tomllib

from tests.truth.job import Job
from tests.truth.runner import PATH, Runner, Skip, prepare_to_run, public_folder
from tests.truth.score import Failure

FOLDER = Path(__file__).parent
MOST_POINTS_OFF = 5
LEAST_COMPLETE = 95
MOST_CPU_ADDED = 2
LIMIT_SECONDS = 300

# The functions of a stack, and its weight.
Stack = tuple[Sequence[str], float]


@dataclass(frozen=True)
class Case:
    name: str
    command: str
    heavy: str  # a glob for a function's name
    light: str
    planted: Optional[float] = None  # the percentage of the two that `heavy` takes
    tools: str = ""  # a folder in $LONGPOLE_TOOLS, whose programs come before Debian's
    needs: Sequence[str] = ()
    files: Sequence[str] = ()  # of this folder
    setup: str = ""
    own_profiler: str = ""  # a script that runs the job, and leaves the file `profile`
    own_reader: str = ""  # the module of this folder whose stacks(text) reads that file

    def path(self) -> str:
        tools = Path(os.getenv("LONGPOLE_TOOLS", ""), self.tools, "bin").absolute()
        if self.tools and not tools.is_dir():
            raise Skip(f"$LONGPOLE_TOOLS has no {self.tools}")
        path = f"{tools}:{PATH}" if self.tools else PATH
        if missing := [name for name in self.needs if not shutil.which(name, path=path)]:
            raise Skip(f"it needs {', '.join(missing)}")
        return path

    def share(self, stacks: Iterable[Stack]) -> float:
        heavy = light = 0.0
        for functions, weight in stacks:
            heavy += weight * any(fnmatch(name, self.heavy) for name in functions)
            light += weight * any(fnmatch(name, self.light) for name in functions)
        if not heavy + light:
            raise Failure(f"no stack has {self.heavy} or {self.light}")
        return 100 * heavy / (heavy + light)


def load_cases() -> list[Case]:
    """A case that is `like` an earlier one starts with that one's values."""
    cases: dict[str, Case] = {}
    for path in sorted(FOLDER.glob("*.toml")):
        for table in tomllib.loads(path.read_text())["case"]:
            like = table.pop("like", None)
            cases[table["name"]] = replace(cases[like], **table) if like else Case(**table)
    return list(cases.values())


class Trial:
    def __init__(self, case: Case, prefix: Path, scratch: Path) -> None:
        self.case = case
        self.longpole = str(prefix / "bin/longpole")
        self.recording = str(scratch / "made.data")
        self.with_path = ["env", f"PATH={case.path()}"]
        files = {name: (FOLDER / name).read_text() for name in case.files}
        self.runner = Runner(Job("runtimes", case.name, case.command, files=files), prefix,
                             scratch, LIMIT_SECONDS)
        self.runner.set_up()
        self.runner.run("setup", [*self.with_path, "sh", "-ec", case.setup])

    def read(self, *arguments: str) -> str:
        return subprocess.check_output([self.longpole, *arguments, self.recording], text=True)

    def record(self, *flags: str) -> Any:
        self.runner.run("the job", [*self.with_path, self.longpole, "run", "-q", *flags, "-o",
                                    self.recording, "--", *shlex.split(self.case.command)])
        return json.loads(self.read("report", "--json"))

    def stacks(self) -> Iterator[Stack]:
        for line in self.read("export", "--format", "folded").splitlines():
            stack, _, count = line.rpartition(" ")
            yield stack.split(";"), int(count)

    def own_share(self) -> Optional[float]:
        if not self.case.own_profiler:
            return None
        self.runner.run("its profiler", [*self.with_path, "sh", "-ec", self.case.own_profiler])
        reader = importlib.import_module(f"{__package__}.{self.case.own_reader}")
        return self.case.share(reader.stacks((self.runner.folder / "profile").read_text()))


def measure(trial: Trial) -> bool:
    """Prints the rest of its row, and returns whether it met the targets."""
    without_stacks_ns = trial.record("--no-stacks")["job"]["recorder_cpu_ns"]
    report = trial.record()
    job, profile = report["job"], report["profile"]
    share, own = trial.case.share(trial.stacks()), trial.own_share()
    complete = 100 * profile["complete_stacks"] / profile["samples"]
    added = 100 * (job["recorder_cpu_ns"] - without_stacks_ns) / job["cpu_ns"]
    expected = trial.case.planted
    misses = [what for what, is_missed in {
        "share": expected is not None and abs(share - expected) > MOST_POINTS_OFF,
        "complete": complete < LEAST_COMPLETE,
        "CPU": added > MOST_CPU_ADDED}.items() if is_missed]
    cells = ["-" if value is None else f"{value:.1f}%"
             for value in (expected, share, own, complete, added)]
    print(row([profile["samples"], *cells]), f"MISS: {', '.join(misses)}" if misses else "")
    return not misses


def row(cells: Iterable[object]) -> str:
    return "".join(f"{cell:>10}" for cell in cells)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.truth.runtimes", description=__doc__)
    parser.add_argument("build", type=Path, help="made with -DLONGPOLE_TESTS=ON")
    parser.add_argument("patterns", nargs="*", metavar="CASE", default=["*"],
                        help="a glob for the name of a case (default: all)")
    arguments = parser.parse_args()
    cases = [case for case in load_cases()
             if any(fnmatch(case.name, pattern) for pattern in arguments.patterns)]
    if not cases:
        parser.error("no case has such a name")
    is_met = True
    print(f"{'case':24}{row(['samples', 'planted', 'share', 'its own', 'complete', 'CPU added'])}")
    with public_folder() as prefix:
        prepare_to_run(arguments.build, prefix, None)
        for case in cases:
            print(f"{case.name:24}", end="", flush=True)
            try:
                with public_folder() as scratch:
                    is_met &= measure(Trial(case, prefix, scratch))
            except Skip as skip:
                print(f"  skipped: {skip}")
            except Failure as failure:
                is_met = False
                print(f"  FAILED: {failure}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
