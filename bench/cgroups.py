"""What it costs to count many cgroups, beside `perf stat --for-each-cgroup`."""

import resource
from functools import partial

from bench.cgroup_tree import own_cgroup, perf_hierarchy
from bench.pairs import cpu_ratio, interleave
from bench.shell import Shell
from bench.table import Row, Rows, Skip

EVENTS = "task-clock,page-faults,context-switches,cpu-migrations"


def cgroups(shell: Shell, rounds: int) -> Rows:
    hierarchy = perf_hierarchy()
    if not hierarchy:
        raise Skip("making and counting cgroups needs root")
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    shell.uid = 0
    with own_cgroup(hierarchy) as top:
        def ours(pattern: str) -> list[str]:
            return ["longpole", "stat", "-x,", "-e", EVENTS, "-G", f"{top.name}/{pattern}",
                    "-d", "100ms"]

        # perf gets its names in full, which costs it less than a pattern.
        names = [f"{top.name}/{number:03}" for number in range(1000)]
        perf = ["perf", "stat", "-x,", "-a", "-e", EVENTS, "--for-each-cgroup",
                ",".join(names[:100]), "--timeout", "100"]
        for name in names[:100]:
            (hierarchy / name).mkdir()
        few = partial(shell.time, ours("0*"))
        costs = interleave({"perf": partial(shell.time, perf), "control": partial(shell.time, perf),
                            "ours": few}, rounds)
        yield Row("100 cgroups: CPU", cpu_ratio(costs["ours"], costs["perf"]), 1 / 3,
                  f"perf stat, {min(run.cpu for run in costs['perf']) * 1000:.0f} ms",
                  cpu_ratio(costs["control"], costs["perf"]))
        for name in names[100:]:
            (hierarchy / name).mkdir()
        costs = interleave({"few": few, "many": partial(shell.time, ours("*"))}, rounds)
        yield Row("1,000 cgroups: CPU", cpu_ratio(costs["many"], costs["few"]), 12,
                  f"100 cgroups, {min(run.cpu for run in costs['few']) * 1000:.0f} ms")
