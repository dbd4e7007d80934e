"""What it costs to report on a large Trace Event file, beside `jq length`."""

import os
import random
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.pairs import fastest, interleave, memory_ratio, wall_ratio
from bench.shell import Shell
from bench.table import Row, Rows, Skip

# jq needs twelve times this in memory.
MEGABYTES = int(os.environ.get("LONGPOLE_BENCH_TRACE_MB", "500"))


def calls() -> Iterator[str]:
    """Three-deep calls on eight threads: half as X events, children first, and half as B and E."""
    chance = random.Random(1)
    clocks = [0] * 8
    while True:
        tid = chance.randrange(len(clocks))
        start, length = clocks[tid] + chance.randrange(20), chance.randrange(10, 500)
        clocks[tid] = start + length
        heads = [f'{{"pid":1,"tid":{tid},"cat":"work","name":"step{chance.randrange(500)}"'
                 for _ in range(3)]
        args = f'"args":{{"n":{start}}}}},\n'
        if tid % 2:
            for depth in 2, 1, 0:
                yield (f'{heads[depth]},"ph":"X","ts":{start + depth}.25,'
                       f'"dur":{length - 2 * depth},{args}')
        else:
            for depth in 0, 1, 2:
                yield f'{heads[depth]},"ph":"B","ts":{start + depth}.25,{args}'
            for depth in 2, 1, 0:
                yield f'{heads[depth]},"ph":"E","ts":{start + length - depth}.25}},\n'


def write_trace(path: Path) -> None:
    with path.open("w") as file:
        size = file.write('{"traceEvents":[\n')
        for line in calls():
            size += file.write(line)
            if size >= MEGABYTES * 10**6:
                break
        file.write("{}]}\n")


def traces(shell: Shell, rounds: int) -> Rows:
    if not shutil.which("jq"):
        raise Skip("jq is not installed")
    path = shell.home / "large.json"
    write_trace(path)
    # A round takes most of a minute, and six are the fewest that give an interval.
    costs = interleave({"jq": partial(shell.time_and_peak, ["jq", "length", path.name]),
                        "ours": partial(shell.time_and_peak, ["longpole", "report", path.name])},
                       min(rounds, 6))
    path.unlink()
    yield Row(f"{MEGABYTES} MB: wall", wall_ratio(costs["ours"], costs["jq"]), 1 / 3,
              f"jq length, {fastest(costs['jq'])}")
    yield Row("memory", memory_ratio(costs["ours"], costs["jq"]), 1 / 10,
              f"jq length, {costs['jq'][0].peak_kib / 1024:,.0f} MiB")
