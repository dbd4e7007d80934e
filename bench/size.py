"""Ten times the usual size, beside a tenth of that: time and memory should grow in proportion."""

import shutil
import subprocess
from functools import partial
from typing import Callable

from bench.pairs import Cost, fastest, interleave, memory_ratio, reading, wall_ratio
from bench.rig import Rig
from bench.table import Row, Rows

# Sorting, and caches that no longer hold everything, each add a little.
LIMIT = 12

REPORTS = {"JSON": "report --json {}", "HTML": "report --html - {}",
           "CSV": "report --csv processes {}", "diff": "diff {0} {0}"}


def exports(*formats: str) -> dict[str, str]:
    return {name: f"export --format {name} {{}}" for name in formats}


def compare(name: str, run: Callable[[int], Cost], size: int, rounds: int) -> Rows:
    """A single round has no warm-up, and gives no interval."""
    if rounds > 1:
        costs = interleave({"tenth": partial(run, size // 10), "whole": partial(run, size)}, rounds)
    else:
        costs = {"tenth": [run(size // 10)], "whole": [run(size)]}
    whole, tenth = costs["whole"], costs["tenth"]
    yield Row(f"{name}: wall", wall_ratio(whole, tenth), LIMIT, f"a tenth, {fastest(tenth)}",
              note=fastest(whole))
    yield Row(f"{name}: memory", reading(memory_ratio(whole, tenth).median), LIMIT,
              f"a tenth, {tenth[0].peak_kib / 1024:,.0f} MiB",
              note=f"{whole[0].peak_kib / 1024:,.0f} MiB")


def read(rig: Rig, command: str, size: int) -> Cost:
    return rig.weigh(["longpole", *command.format(f"{size}.data").split()])


def write_recordings(rig: Rig, shape: str, size: int) -> None:
    for count in size // 10, size:
        with open(rig.home / f"{count}.data", "wb") as recording:
            subprocess.run([rig.build / "tests/write_recording", shape, str(count)],
                           stdout=recording, check=True)


def size_usual(rig: Rig, rounds: int) -> Rows:
    write_recordings(rig, "build", 200_000)
    for name, command in ("summary", "report {}"), ("JSON", REPORTS["JSON"]):
        yield from compare(name, partial(read, rig, command), 200_000, rounds)


def made_up(rig: Rig, shape: str, size: int, others: dict[str, str], rounds: int) -> Rows:
    """Every output starts with the summary's analysis, so only that gets all the rounds."""
    write_recordings(rig, shape, size)
    yield from compare("summary", partial(read, rig, "report {}"), size, rounds)
    for name, command in others.items():
        yield from compare(name, partial(read, rig, command), size, 1)


def size_processes(rig: Rig, rounds: int) -> Rows:
    yield from made_up(rig, "build", 1_000_000,
                       REPORTS | exports("trace-json", "perfetto", "otlp"), rounds)


def size_samples(rig: Rig, rounds: int) -> Rows:
    yield from made_up(rig, "samples", 5_000_000,
                       {"HTML": REPORTS["HTML"]} | exports("pprof", "folded"), rounds)


def record(rig: Rig, job: Callable[[int], list[str]], size: int) -> Cost:
    """The time is that of the job and its summary too; the memory is the recorder's alone."""
    name = f"{size}.data"
    cost = rig.time(["longpole", "run", "-o", name, "--", *job(size)])
    cost.peak_kib = rig.report(name)["job"]["recorder_peak_rss_bytes"] // 1024
    return cost


def live(rig: Rig, job: Callable[[int], list[str]], size: int, rounds: int) -> Rows:
    shutil.copy(rig.build / "tests/workload", rig.bin)
    yield from compare("run", partial(record, rig, job), size, rounds)


def size_chain(rig: Rig, rounds: int) -> Rows:
    """The kernel's own work grows faster than the depth, so the bare job is shown too."""
    def job(depth: int) -> list[str]:
        return ["workload", "chain", str(depth)]

    yield from live(rig, job, 10_000, rounds)
    tenth, whole = [rig.time(job(1000))], [rig.time(job(10_000))]
    yield Row("the bare job: wall", wall_ratio(whole, tenth), None, f"a tenth, {fastest(tenth)}",
              note=fastest(whole))


def size_threads(rig: Rig, rounds: int) -> Rows:
    yield from live(rig, lambda count: ["workload", "relay", str(count)], 1000, rounds)


def size_argv(rig: Rig, rounds: int) -> Rows:
    """With its pointers, this is close to the 2 MiB that Linux allows by default."""
    yield from live(rig, lambda size: ["sh", "-c", f"/bin/true $(seq -f %099g {size // 100})"],
                    1_900_000, rounds)
