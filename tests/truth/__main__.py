"""Runs jobs whose cause of slowness is known, and scores longpole's first finding on each."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from tests.truth import archive, children, savings
from tests.truth.job import MODES, Job, load_jobs
from tests.truth.runner import Runner, Skip, prepare_to_run, public_folder
from tests.truth.score import Failure, Verdict, judge, print_score

# What a remedy must save for a finding to be worthwhile.
LEAST_SHARE_SAVED = 0.1
LEAST_SECONDS_SAVED = 0.1


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tests.truth", description=__doc__)
    parser.add_argument("build", type=Path, help="made with -DLONGPOLE_TESTS=ON")
    parser.add_argument("patterns", nargs="*", metavar="JOB",
                        help="a glob for the name of a job or of its file (default: all)")
    parser.add_argument("--mode", choices=[*MODES, "bare"],
                        help="only this one; bare records and scores nothing")
    parser.add_argument("--no-twins", action="store_true", help="do not run the mended twins")
    parser.add_argument("--limit", type=float, default=30, metavar="SECONDS",
                        help="end a job that takes longer (default: %(default)s)")
    parser.add_argument("-v", "--verbose", action="store_true",
                        help="also print right findings, and each saving")
    kept = parser.add_mutually_exclusive_group()
    kept.add_argument("--keep", type=Path, metavar="DIR",
                      help="keep each as DIR/NAME.MODE.data, and each twin's time")
    kept.add_argument("--rescore", type=Path, metavar="DIR",
                      help="score the recordings kept there, and run nothing")
    parser.add_argument("--store", action="store_true",
                        help=f"replace {archive.ARCHIVE.name} with the small recordings that score")
    arguments = parser.parse_intermixed_args()
    if arguments.store and not (arguments.keep or arguments.rescore):
        parser.error("--store needs --keep or --rescore")
    jobs = load_jobs()
    for pattern in arguments.patterns:
        if not any(job.is_named_by(pattern) for job in jobs):
            parser.error(f"no job or file of jobs is named {pattern}")
    arguments.jobs = [job for job in jobs if any(map(job.is_named_by, arguments.patterns or ["*"]))]
    arguments.modes = [mode for mode in MODES if arguments.mode in (None, mode)]
    return arguments


class Suite:
    def __init__(self, arguments: argparse.Namespace, prefix: Path) -> None:
        self.arguments = arguments
        self.prefix = prefix
        self.verdicts: list[Verdict] = []
        self.twin_seconds: dict[str, float] = {}

    def score(self, job: Job, mode: str, recording: Path) -> float:
        verdict = judge(self.arguments.build / "bin/longpole", job, mode, recording)
        self.verdicts.append(verdict)
        outcome = "right" if verdict.is_right else "MISS"
        print(f"  {mode} {verdict.seconds:.2f} s {outcome:5}", end="", flush=True)
        return verdict.seconds

    def rescore(self, job: Job) -> None:
        kept = {mode: path for mode in self.arguments.modes
                if (path := self.arguments.rescore / job.recording_name(mode)).exists()}
        if not kept:
            raise Skip("no recording of it was kept")
        for mode, recording in kept.items():
            self.score(job, mode, recording)
        if (twin := self.arguments.rescore / job.twin_name).exists():
            self.twin_seconds[job.name] = float(twin.read_text())

    def record(self, runner: Runner, mode: str) -> float:
        recording = runner.record(mode)
        if keep := self.arguments.keep:
            recording = shutil.copyfile(recording, keep / runner.job.recording_name(mode))
        return self.score(runner.job, mode, recording)

    def run(self, job: Job) -> None:
        with public_folder() as scratch:
            runner = Runner(job, self.prefix, scratch, self.arguments.limit)
            try:
                runner.set_up()
                if self.arguments.modes:
                    seconds = min(self.record(runner, mode) for mode in self.arguments.modes)
                else:
                    seconds = runner.run_bare()
                    print(f"  bare {seconds:.2f} s", end="", flush=True)
                if job.is_slow and not self.arguments.no_twins:
                    self.twin_seconds[job.name] = time_twin(runner, seconds)
                    if keep := self.arguments.keep:
                        (keep / job.twin_name).write_text(f"{self.twin_seconds[job.name]}\n")
            finally:
                children.end_all()


def time_twin(runner: Runner, slow_seconds: float) -> float:
    """It has a second try, since one stall of the machine can undo the saving."""
    for _ in range(2):
        seconds = runner.run_twin()
        print(f"  twin {seconds:.2f} s", end="", flush=True)
        if slow_seconds - seconds >= max(LEAST_SHARE_SAVED * slow_seconds, LEAST_SECONDS_SAVED):
            return seconds
    raise Failure("the twin is not clearly faster")


def main() -> int:
    arguments = parse_arguments()
    skipped, failed = [], []
    with public_folder() as prefix:
        suite = Suite(arguments, prefix)
        if not arguments.rescore:
            prepare_to_run(arguments.build, prefix, arguments.keep)
            if (cores := len(os.sched_getaffinity(0))) != 2:
                print(f"The jobs are labelled for 2 cores, and this machine has {cores}.")
        for job in arguments.jobs:
            print(f"{job.name:34}", end="", flush=True)
            try:
                (suite.rescore if arguments.rescore else suite.run)(job)
                print()
            except Skip as skip:
                skipped.append(job.name)
                print(f"  skipped: {skip}")
            except Failure as failure:
                failed.append(job.name)
                print(f"  FAILED: {failure}")
    for verdict in suite.verdicts:
        if arguments.verbose and verdict.is_right and verdict.job.is_slow:
            print(f"\nRIGHT {verdict}")
    if suite.verdicts:
        print_score(suite.verdicts)
    if priced := savings.of(suite.verdicts, suite.twin_seconds):
        savings.print_score(priced, arguments.verbose)
    for label, names in ("Skipped", skipped), ("Failed", failed):
        if names:
            print(f"{label}: {', '.join(names)}")
    if arguments.store:
        archive.store(suite.verdicts)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
