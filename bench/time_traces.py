"""What it costs to report on the time traces of a large C++ build."""

import json
import os
import random
from collections.abc import Iterator
from pathlib import Path

from bench.pairs import estimate, reading
from bench.shell import Shell
from bench.table import Row, Rows

UNITS = int(os.environ.get("LONGPOLE_BENCH_UNITS", "1000"))
SHAPES = 16
OWN = "@"  # stands for the unit's number, in the names that no other unit has


class Shape:
    """A trace of 1 to 5 MB. Its chains of includes, and half its instances, are its own."""

    def __init__(self, number: int) -> None:
        self.chance = random.Random(number)
        self.now = 0
        instances = 3500 + 14000 * number // (SHAPES - 1)
        events = list(self.nest("Source", f"../src/unit{OWN}.h", 900))
        for _ in range(instances // 10):
            events += self.nest("InstantiateFunction", self.instance(), 10)
        events.append(self.slice("Frontend", 0, ""))
        middle = self.now
        for index in range(instances // 20):
            events += self.nest("OptFunction", f"_ZN3app6Widget14method{index:05}{OWN}Ev", 1)
        events += [self.slice("Backend", middle, ""), self.slice("ExecuteCompiler", 0, "")]
        self.text = json.dumps({"traceEvents": events}, separators=(",", ":"))

    def instance(self) -> str:
        family, kind = self.chance.randrange(3000), self.chance.randrange(40)
        argument = f"app::module{kind}::Type{OWN if self.chance.random() < 0.5 else ''}"
        return (f"lib::detail::algorithm{family}<std::vector<{argument}, "
                f"std::allocator<{argument}>>, "
                f"std::pair<const std::basic_string<char>, {argument}>>::apply")

    def slice(self, name: str, start: int, detail: str) -> dict[str, object]:
        return {"pid": 7, "tid": 7, "ph": "X", "ts": start, "dur": self.now - start, "name": name,
                "args": {"detail": detail}}

    def nest(self, name: str, detail: str, count: int) -> Iterator[dict[str, object]]:
        """A tree of `count` slices, each after those inside it."""
        start = self.now
        self.now += 500 + int(self.chance.expovariate(1 / 700))
        while count > 1:
            size = self.chance.randint(1, max(1, count // 2))
            inner = (f"/usr/include/lib/header{self.chance.randrange(5000)}.h" if name == "Source"
                     else self.instance())
            yield from self.nest(name, inner, size)
            count -= size
        yield self.slice(name, start, detail)


def write_build(folder: Path) -> int:
    """Returns its size."""
    shapes = [Shape(number).text for number in range(SHAPES)]
    size = 0
    for unit in range(UNITS):
        path = folder / f"lib{unit // 50}" / f"unit{unit}.cpp.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        size += path.write_text(shapes[unit % SHAPES].replace(OWN, f"{unit % 1000:03}"))
    return size


def time_traces(shell: Shell, rounds: int) -> Rows:
    size = write_build(shell.home / "build")
    costs = [shell.time_and_peak(["longpole", "report", "build"]) for _ in range(rounds)]
    yield Row(f"{UNITS:,} files, {size / 1e6:,.0f} MB: peak MB",
              reading(max(cost.peak_kib for cost in costs) * 1024 / 1e6), 256)
    yield Row("seconds", estimate([cost.wall for cost in costs]))
