"""Ratios from interleaved runs, with an interval that says how far to trust them."""

import math
import random
import statistics
from dataclasses import dataclass
from typing import Callable


@dataclass
class Cost:
    wall: float
    cpu: float
    peak_kib: int = 0  # from Shell.time_and_peak


@dataclass
class Estimate:
    median: float
    low: float
    high: float
    rounds: int

    def verdict(self, limit: float) -> str:
        if self.high <= limit:
            return "met"
        return "missed" if self.low > limit else "inconclusive"


def estimate(values: list[float]) -> Estimate:
    """The median, and its 95% interval from the sign test, which assumes no distribution."""
    ordered, count = sorted(values), len(values)
    outside = 0
    while sum(math.comb(count, i) for i in range(outside + 1)) / 2**count <= 0.025:
        outside += 1
    if not outside:
        return Estimate(statistics.median(ordered), -math.inf, math.inf, count)
    return Estimate(statistics.median(ordered), ordered[outside - 1], ordered[-outside], count)


def reading(value: float) -> Estimate:
    """For a size or a count, which hardly varies from run to run."""
    return Estimate(value, value, value, 1)


def interleave(variants: dict[str, Callable[[], Cost]], rounds: int,
               warm_up_rounds: int = 1) -> dict[str, list[Cost]]:
    """Runs every variant once a round, in a new order each time."""
    order = list(variants)
    shuffler = random.Random(1)
    costs: dict[str, list[Cost]] = {name: [] for name in order}
    for _ in range(warm_up_rounds + rounds):
        shuffler.shuffle(order)
        for name in order:
            costs[name].append(variants[name]())
    return {name: runs[warm_up_rounds:] for name, runs in costs.items()}


def wall_ratio(runs: list[Cost], baseline: list[Cost]) -> Estimate:
    return estimate([run.wall / base.wall for run, base in zip(runs, baseline)])


def cpu_ratio(runs: list[Cost], baseline: list[Cost]) -> Estimate:
    return estimate([run.cpu / base.cpu for run, base in zip(runs, baseline)])


def memory_ratio(runs: list[Cost], baseline: list[Cost]) -> Estimate:
    return estimate([run.peak_kib / base.peak_kib for run, base in zip(runs, baseline)])


def added_cpu_us(runs: list[Cost], baseline: list[Cost], processes: int) -> Estimate:
    return estimate([(run.cpu - base.cpu) * 1e6 / processes for run, base in zip(runs, baseline)])


def fastest(runs: list[Cost]) -> str:
    seconds = min(run.wall for run in runs)
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
