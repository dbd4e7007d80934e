"""Runs each fuzzer for a time. Corpora grow from run to run, in BUILD/corpora."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fuzz.seeds import TARGETS, Folder, write_seeds

LARGEST_INPUT = 16384


def fuzz(folder: Folder, target: str, seconds: int) -> bool:
    program = folder.build / "tests/fuzz/fuzz"
    done = subprocess.run(
        [program, f"--{target}", f"-max_total_time={seconds}", f"-max_len={LARGEST_INPUT}",
         "-timeout=0", "-malloc_limit_mb=256", "-entropic_scale_per_exec_time=1",
         "-purge_allocator_interval=-1", f"-artifact_prefix={target}-", target],
        env={"ASAN_OPTIONS": "quarantine_size_mb=32", "UBSAN_OPTIONS": "print_stacktrace=1",
             **os.environ},
        cwd=folder.path, capture_output=True, text=True, errors="replace", check=False)
    totals = re.search(r"#(\d+)\s+DONE +cov: (\d+)", done.stderr)
    if done.returncode or not totals:
        print(f"{done.stderr[-8000:]}\n{target} FAILED. To see it again:\n"
              f"  cd {folder.path} && {program} --{target} FILE", flush=True)
        return False
    print(f"{target:10} {int(totals[1]):11,} inputs {int(totals[2]):7,} edges", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.fuzz", description=__doc__)
    parser.add_argument("build", type=Path, help="made by clang, with -DLONGPOLE_SANITIZE=ON")
    parser.add_argument("seconds", type=int, help="for each target")
    parser.add_argument("targets", nargs="*", help=f"default: {' '.join(TARGETS)}")
    arguments = parser.parse_args()
    targets = arguments.targets or list(TARGETS)
    if arguments.seconds < 1 or not set(targets) <= set(TARGETS):
        parser.error(f"give a second or more, and any of: {' '.join(TARGETS)}")
    folder = Folder(arguments.build.resolve() / "corpora", arguments.build.resolve())
    for target in targets:
        write_seeds(folder, target)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passes = list(pool.map(lambda target: fuzz(folder, target, arguments.seconds), targets))
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
