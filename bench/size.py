"""Ten times the usual size, beside a tenth of that: time and memory should grow in proportion."""

import shutil
import subprocess
from functools import partial
from typing import Callable

from bench.pairs import Cost, fastest, interleave, memory_ratio, reading, wall_ratio
from bench.shell import Shell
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


def read(shell: Shell, command: str, size: int) -> Cost:
    return shell.time_and_peak(["longpole", *command.format(f"{size}.data").split()])


def write_recordings(shell: Shell, shape: str, size: int) -> None:
    for count in size // 10, size:
        with open(shell.home / f"{count}.data", "wb") as recording:
            subprocess.run([shell.build / "tests/write_recording", shape, str(count)],
                           stdout=recording, check=True)


def size_usual(shell: Shell, rounds: int) -> Rows:
    write_recordings(shell, "build", 200_000)
    for name, command in ("summary", "report {}"), ("JSON", REPORTS["JSON"]):
        yield from compare(name, partial(read, shell, command), 200_000, rounds)


def made_up(shell: Shell, shape: str, size: int, others: dict[str, str], rounds: int) -> Rows:
    """Every output starts with the summary's analysis, so only that gets all the rounds."""
    write_recordings(shell, shape, size)
    yield from compare("summary", partial(read, shell, "report {}"), size, rounds)
    for name, command in others.items():
        yield from compare(name, partial(read, shell, command), size, 1)


def size_processes(shell: Shell, rounds: int) -> Rows:
    yield from made_up(shell, "build", 1_000_000,
                       REPORTS | exports("trace-json", "perfetto", "otlp"), rounds)


def size_steps(shell: Shell, rounds: int) -> Rows:
    command = "whatif --jobs 2 --faster cc1=2 {}"
    write_recordings(shell, "steps", 1_000_000)
    seconds = min(read(shell, command, 100_000).wall for _ in range(rounds))
    yield Row("whatif on 100,000 steps: seconds", reading(seconds), 1, "the fastest run")
    yield from compare("whatif", partial(read, shell, command), 1_000_000, rounds)


def size_playbook(shell: Shell, rounds: int) -> Rows:
    """What `run --remote` records of 20 tasks that are not pipelined, by the count of hosts."""
    for shape in "playbook", "serial":
        write_recordings(shell, shape, 500)
        yield from compare(shape, partial(read, shell, "report {}"), 500, rounds)
        yield Row(f"{shape}: peak MB", reading(read(shell, "report {}", 500).peak_kib * 1024 / 1e6),
                  200, note="500 hosts")


def size_samples(shell: Shell, rounds: int) -> Rows:
    yield from made_up(shell, "samples", 5_000_000,
                       {"HTML": REPORTS["HTML"]} | exports("pprof", "folded"), rounds)


def record(shell: Shell, job: Callable[[int], list[str]], size: int) -> Cost:
    """The time is that of the job and its summary too; the memory is the recorder's alone."""
    name = f"{size}.data"
    cost = shell.time(["longpole", "run", "-o", name, "--", *job(size)])
    cost.peak_kib = shell.report(name)["job"]["recorder_peak_rss_bytes"] // 1024
    return cost


def live(shell: Shell, job: Callable[[int], list[str]], size: int, rounds: int) -> Rows:
    shutil.copy(shell.build / "tests/workload", shell.bin)
    yield from compare("run", partial(record, shell, job), size, rounds)


def size_chain(shell: Shell, rounds: int) -> Rows:
    """The kernel's own work grows faster than the depth, so the bare job is shown too."""
    def job(depth: int) -> list[str]:
        return ["workload", "chain", str(depth)]

    yield from live(shell, job, 10_000, rounds)
    tenth, whole = [shell.time(job(1000))], [shell.time(job(10_000))]
    yield Row("the bare job: wall", wall_ratio(whole, tenth), None, f"a tenth, {fastest(tenth)}",
              note=fastest(whole))


def size_threads(shell: Shell, rounds: int) -> Rows:
    yield from live(shell, lambda count: ["workload", "turns", str(count)], 1000, rounds)


def size_argv(shell: Shell, rounds: int) -> Rows:
    """With its pointers, this is close to the 2 MiB that Linux allows by default."""
    yield from live(shell, lambda size: ["sh", "-c", f"/bin/true $(seq -f %099g {size // 100})"],
                    1_900_000, rounds)
