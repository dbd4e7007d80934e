"""What a job pays for being run under longpole, with each set of sources."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import partial
from typing import Optional

from bench.pairs import added_cpu_us, estimate, fastest, interleave, reading, wall_ratio
from bench.shell import Shell
from bench.stacks import MAKE, lay_out_build
from bench.table import Row, Rows, Skip

RUN = ["longpole", "run", "--"]
RUN_NO_STACKS = ["longpole", "run", "--no-stacks", "--"]
RUN_BPF_ALONE = ["longpole", "run", "--capture", "bpf", "--no-stacks", "--"]
RUN_PTRACE = ["longpole", "run", "--capture", "ptrace", "--"]
STRACE = ["strace", "-f", "--seccomp-bpf", "-e", "trace=process", "-o", "/dev/null"]
# Each round trip is two switches.
PING_PONG = ["perf", "bench", "sched", "pipe", "-l", "100000"]
CALLS = ["read", "poll", "access", "open", "close", "pthread_mutex_lock", "pthread_cond_signal"]

STORM = """for shell in 1 2 3 4; do
    sh -c 'i=0; while [ $i -lt 750 ]; do /bin/true $i; i=$((i + 1)); done' &
done; wait"""

PLAYBOOK = """- hosts: all
  gather_facts: false
  vars: {ansible_python_interpreter: /usr/bin/python3}
  tasks:
    - command: /bin/true
    - file: {path: "{{ inventory_hostname }}", state: directory}
    - debug: {msg: hello}
"""

CHEAP_PLAYBOOK = """- hosts: all
  gather_facts: false
  tasks:
    - {debug: {var: item}, loop: [1, 2, 3]}
""" + "    - debug: {msg: hello}\n" * 9


@dataclass
class Way:
    """Of running a job."""
    name: str
    prefix: list[str]
    limit: Optional[float] = None
    refuses_perf: bool = False


def compare(shell: Shell, job: list[str], ways: list[Way], rounds: int) -> Rows:
    every = [Way("bare", []), Way("control", []), *ways]
    runs = {way.name: partial(shell.time, way.prefix + job, way.refuses_perf) for way in every}
    costs = interleave(dict(runs), rounds)
    bare = costs["bare"]
    control = wall_ratio(costs["control"], bare)
    runs[ways[0].name]()
    report = shell.report()
    processes = len(report["processes"])
    for way in ways:
        added = added_cpu_us(costs[way.name], bare, processes).median
        yield Row(f"{way.name}: wall", wall_ratio(costs[way.name], bare), way.limit,
                  f"bare, {fastest(bare)}", control if way is ways[0] else None,
                  f"CPU {added:+,.0f} µs a process" if processes >= 1000 else "")
    yield Row("recorder's memory, MB", reading(shell.recorder_mb()), 32)
    if "bpf" in report["job"]["capture"]:
        yield Row("records lost", reading(sum(gap["count"] for gap in report["gaps"]
                                              if gap["kind"] == "bpf_lost")), 0)


def as_user(limit: float, sampled_limit: float) -> list[Way]:
    return [Way("default", RUN, sampled_limit), Way("--no-stacks", RUN_NO_STACKS, limit),
            Way("perf refused", RUN, limit, refuses_perf=True)]


def storm(shell: Shell, rounds: int) -> Rows:
    ways = [*as_user(1.15, 1.15), Way("ptrace", RUN_PTRACE, 1.25), Way("strace", STRACE)]
    yield from compare(shell, ["sh", "-c", STORM], ways, rounds)


def build(shell: Shell, rounds: int) -> Rows:
    lay_out_build(shell)
    yield from compare(shell, MAKE, as_user(1.03, 1.05), rounds)


def play(shell: Shell, text: str, hosts: str, rounds: int) -> Rows:
    (shell.home / "site.yml").write_text(text)
    yield from compare(shell, ["ansible-playbook", "-i", hosts, "-c", "local", "site.yml"],
                       as_user(1.03, 1.03), rounds)


def playbook(shell: Shell, rounds: int) -> Rows:
    yield from play(shell, PLAYBOOK, "a,b,c,d", rounds)


def cheap_tasks(shell: Shell, rounds: int) -> Rows:
    """The worst case for the callback: no task runs a module, and hosts wait for forks."""
    yield from play(shell, CHEAP_PLAYBOOK, "a,b,c,d,e,f,g,h", rounds)


def switches(shell: Shell, rounds: int) -> Rows:
    """The worst case for the perf source. Only its memory has a target."""
    yield from compare(shell, ["taskset", "-c", "0", *PING_PONG], [Way("default", RUN)], rounds)


def calls(shell: Shell, rounds: int) -> Rows:
    """What the probe adds to a call that does not wait, by the caller's own CPU clock."""
    shutil.copy(shell.build / "tests/call_cost", shell.bin)
    for call in CALLS:
        outputs = [shell.start([*RUN, "call_cost", call], True, subprocess.PIPE).communicate()[0]
                   for _ in range(rounds)]
        costs = [tuple(map(float, output.split())) for output in outputs]
        yield Row(f"{call}: added ns", estimate([ours - bare for bare, ours in costs]), 100,
                  f"bare, {min(costs)[0]:.0f} ns")


def beside_perf(shell: Shell, peer: list[str], limit: float, rounds: int) -> Rows:
    theirs = partial(shell.time, [*peer, "true"])
    costs = interleave({"perf": theirs, "control": theirs,
                        "ours": partial(shell.time, [*RUN, "true"])}, rounds)
    yield Row("run -- true: wall", wall_ratio(costs["ours"], costs["perf"]), limit,
              f"{' '.join(peer)}, {fastest(costs['perf'])}",
              wall_ratio(costs["control"], costs["perf"]))


def start(shell: Shell, rounds: int) -> Rows:
    yield from beside_perf(shell, ["perf", "stat"], 2, rounds)


def become_root(shell: Shell) -> None:
    if os.geteuid() != 0:
        raise Skip("this needs root")
    shell.uid = 0
    shell.time([*RUN, "true"])
    if "bpf" not in shell.report()["job"]["capture"]:
        raise Skip("the bpf source does not work here")


def with_bpf(shell: Shell, job: list[str], limit: float, rounds: int) -> Rows:
    become_root(shell)
    yield from compare(shell, job, [Way("every source", RUN, limit),
                                    Way("bpf alone", RUN_BPF_ALONE, limit)], rounds)


def bpf_storm(shell: Shell, rounds: int) -> Rows:
    yield from with_bpf(shell, ["sh", "-c", STORM], 1.10, rounds)


def bpf_build(shell: Shell, rounds: int) -> Rows:
    lay_out_build(shell)
    yield from with_bpf(shell, MAKE, 1.03, rounds)


def bpf_switches(shell: Shell, rounds: int) -> Rows:
    yield from with_bpf(shell, PING_PONG, 1.3, rounds)


def bpf_pinned(shell: Shell, rounds: int) -> Rows:
    """The same on one CPU, where a switch is cheapest, as it wakes no other."""
    yield from with_bpf(shell, ["taskset", "-c", "0", *PING_PONG], 1.3, rounds)


def bpf_start(shell: Shell, rounds: int) -> Rows:
    become_root(shell)
    yield from beside_perf(shell, ["perf", "record", "-g"], 1 / 10, rounds)
