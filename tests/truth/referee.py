"""Measures how much of the critical path an ordinary user gets right, with BPF as the referee.

    python3 -m tests.truth.referee BUILD [--keep FOLDER] [JOB...]

Three recorders watch one run of a real job, each around the next: root's with BPF, then an ordinary
user's with perf, and then one without. So the three paths describe the very same events.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import tomllib

USER = 65534
PATH = "/usr/bin:/bin:" + ":".join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
SOURCES = {"bpf": "probe,proc,bpf", "perf": "probe,proc,perf", "no perf": "probe,proc"}
TARGETS = {"perf": 0.95, "no perf": 0.90}


class Segment(NamedTuple):
    start_ns: int
    end_ns: int
    pid: int | None
    tid: int | None


def path_of(longpole: Path, recording: Path) -> list[Segment]:
    """With times on the wall clock, which all three share."""
    report = json.loads(subprocess.check_output([longpole, "report", "--json", recording]))
    origin_ns = report["source"]["start_unix_ns"]
    pids = {process["id"]: process["pid"] for process in report["processes"]}
    return [Segment(origin_ns + row["start_ns"], origin_ns + row["end_ns"],
                    pids.get(row["process"]), row["tid"]) for row in report["critical_path"]]


def agreement(truth: list[Segment], path: list[Segment], by: str, job: Segment) -> float:
    """The share of the job's time for which both paths are in the same process, or thread."""
    agreed_ns, others = 0, iter(path)
    other = next(others, None)
    for segment in truth:
        while other and other.start_ns < segment.end_ns:
            if getattr(other, by) == getattr(segment, by):
                start_ns = max(segment.start_ns, other.start_ns, job.start_ns)
                agreed_ns += max(min(segment.end_ns, other.end_ns, job.end_ns) - start_ns, 0)
            if other.end_ns > segment.end_ns:
                break
            other = next(others, None)
    return agreed_ns / (job.end_ns - job.start_ns)


def record(job: dict[str, Any], longpole: Path, folder: Path) -> None:
    """Leaves a recording in `folder` for each of SOURCES."""
    work = folder / "work"
    work.mkdir(parents=True)
    for name, text in job["files"].items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text(text)
    for path in folder, *folder.rglob("*"):
        os.chown(path, USER, USER)
    options: dict[str, Any] = {"cwd": work, "check": True, "stdout": subprocess.DEVNULL,
                               "env": {"PATH": PATH, "HOME": str(work), "LANG": "C.UTF-8"}}
    subprocess.run(["sh", "-ec", job.get("setup", "")], user=USER, group=USER, **options)
    command: list[str | Path] = []
    for name, sources in SOURCES.items():
        command += [longpole, "run", "-q", "--capture", sources, "-o", folder / f"{name}.data",
                    *(["--user", str(USER)] if name == "bpf" else []), "--"]
    subprocess.run([*command, "sh", "-ec", job["command"]], **options)


def judge(longpole: Path, folder: Path) -> dict[str, tuple[float, float]]:
    paths = {name: path_of(longpole, folder / f"{name}.data") for name in SOURCES}
    job = Segment(paths["no perf"][0].start_ns, paths["no perf"][-1].end_ns, None, None)
    return {name: (agreement(paths["bpf"], paths[name], "pid", job),
                   agreement(paths["bpf"], paths[name], "tid", job)) for name in TARGETS}


def print_row(name: str, shares: dict[str, tuple[float, float]]) -> None:
    cells = (f"{share:9.1%}" for pair in shares.values() for share in pair)
    print(f"{name:14}", *cells, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path)
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--keep", type=Path, help="keep the recordings here, and reuse any found")
    arguments = parser.parse_args()
    if os.geteuid():
        print("The referee is skipped: BPF needs root.")
        return 0
    jobs = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["job"]
    rows = []
    with tempfile.TemporaryDirectory(prefix="longpole-referee-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        for part in "bin", "lib":
            shutil.copytree(arguments.build / part, scratch / part)
        longpole = scratch / "bin/longpole"
        print(f"{'':14} {'with perf':>19} {'without perf':>19}")
        print(f"{'':14}", *(f"{by:>9}" for by in ["process", "thread"] * 2))
        for job in jobs:
            folder = (arguments.keep or scratch).absolute() / job["name"]
            if arguments.jobs and job["name"] not in arguments.jobs:
                continue
            if missing := [need for need in job["needs"] if not shutil.which(need, path=PATH)]:
                print(f"{job['name']:14} skipped: there is no {missing[0]}")
                continue
            if not folder.exists():
                record(job, longpole, folder)
            rows.append(judge(longpole, folder))
            print_row(job["name"], rows[-1])
    if rows:
        print_row("mean", {name: (sum(row[name][0] for row in rows) / len(rows),
                                  sum(row[name][1] for row in rows) / len(rows))
                           for name in TARGETS})
        print(f"{'target':14}", *(f"{target:9.0%} {'':9}" for target in TARGETS.values()))
    return 0


if __name__ == "__main__":
    sys.exit(main())
