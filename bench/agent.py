"""What the agent costs, beside the CPU that it observes, and whether it grows."""

import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.cgroup_tree import own_cgroup, perf_hierarchy
from bench.pairs import estimate, reading
from bench.shell import Shell
from bench.table import Row, Rows, Skip

NATIVE = "gzip -1 </dev/urandom >/dev/null"
# Its stacks cost more, since they are read from its memory.
PYTHON = "python3 -c 'import json\nwhile True: json.loads(json.dumps(list(range(999))))'"
PEER = "two busy cores"
CHURN = ["sh -c 'while :; do /bin/true; sleep 0.005; done'"]


def cpu_of(pid: int) -> float:
    """Of its first thread."""
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


@dataclass
class Load:
    cgroup: str
    pids: list[int]

    def cpu(self) -> float:
        return sum(map(cpu_of, self.pids))


@contextmanager
def running(shell: Shell, commands: list[str]) -> Iterator[Load]:
    hierarchy = perf_hierarchy()
    if not hierarchy:
        raise Skip("making and sampling cgroups needs root")
    shell.uid = 0
    with own_cgroup(hierarchy) as top:
        jobs = [shell.start(["sh", "-c", f"echo $$ >{top}/cgroup.procs; exec {command}"], False,
                            subprocess.DEVNULL) for command in commands]
        try:
            yield Load(top.name, [job.pid for job in jobs])
        finally:
            for job in jobs:
                job.kill()
                job.wait()


def start_agent(shell: Shell, load: Load, *words: str) -> subprocess.Popen[bytes]:
    return shell.start(["longpole", "agent", "--dir", "windows", "-G", load.cgroup, *words], False,
                       subprocess.DEVNULL)


def megabytes(pid: int, key: str) -> float:
    found = re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found.group(1)) * 1024 / 1e6 if found else 0


@dataclass
class Observation:
    """CPU is in percent of the load's."""
    running: float  # all of the window's process, and the main one after its first second
    with_start: float  # which reads the kernel's symbols
    peak_mb: float  # of the two processes added up


def observe(shell: Shell, load: Load, seconds: float, *words: str) -> Observation:
    before = load.cpu()
    agent = start_agent(shell, load, "--listen", "0", *words)
    time.sleep(1)
    start_cpu = cpu_of(agent.pid)
    time.sleep(seconds - 1)
    main_mb = megabytes(agent.pid, "VmHWM")
    agent.send_signal(signal.SIGTERM)
    _, status, usage = os.wait4(agent.pid, 0)
    agent.returncode = os.waitstatus_to_exitcode(status)
    cpu, observed = usage.ru_utime + usage.ru_stime, load.cpu() - before
    report = shell.report(str(max((shell.home / "windows").glob("*.data"))))
    if agent.returncode or not report["profile"]["samples"]:
        raise RuntimeError("the agent failed")
    return Observation(100 * (cpu - start_cpu) / observed, 100 * cpu / observed,
                       main_mb + report["job"]["recorder_peak_rss_bytes"] / 1e6)


def sample_two_cores(shell: Shell, rounds: int, commands: list[str]) -> Rows:
    """Each round is one window of 10 s, from a new agent."""
    with running(shell, commands) as load:
        runs = [observe(shell, load, 10, "--duration", "forever") for _ in range(rounds)]
    yield Row("while sampling: CPU, %", estimate([run.running for run in runs]), 1, PEER,
              note=f"{estimate([run.with_start for run in runs]).median:.2f} with start-up")
    yield Row("memory of both processes, MB", estimate([run.peak_mb for run in runs]), 64)


def agent(shell: Shell, rounds: int) -> Rows:
    yield from sample_two_cores(shell, rounds, [NATIVE, NATIVE])


def agent_python(shell: Shell, rounds: int) -> Rows:
    yield from sample_two_cores(shell, rounds, [NATIVE, PYTHON])


def agent_cycle(shell: Shell, _: int) -> Rows:
    """One default cycle, up to just before the next."""
    with running(shell, [NATIVE, PYTHON]) as load:
        run = observe(shell, load, 119)
    yield Row("the default cycle: CPU, %", reading(run.running), 0.1, PEER,
              note=f"{run.with_start:.3f} with start-up")


def footprint(pid: int) -> tuple[float, int]:
    """The least of some readings, since each window under way holds two descriptors."""
    counts = []
    for _ in range(50):
        counts.append(len(os.listdir(f"/proc/{pid}/fd")))
        time.sleep(0.003)
    return megabytes(pid, "VmRSS"), min(counts)


def wait_for_cycles(shell: Shell, process: subprocess.Popen[bytes], count: int) -> str:
    path = shell.home / "agent.prom"
    while process.poll() is None:
        text = path.read_text() if path.exists() else ""
        found = re.search(r"^longpole_agent_cycles_total (\d+)", text, re.MULTILINE)
        if found and int(found.group(1)) >= count:
            return text
        time.sleep(0.1)
    raise RuntimeError("the agent ended")


def agent_soak(shell: Shell, cycles: int) -> Rows:
    """Short cycles over processes that come and go, pushed to a port that refuses them."""
    with running(shell, CHURN) as load, socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        process = start_agent(shell, load, "--interval", "35ms", "--duration", "20ms", "-F", "999",
                              "--max-size", "200K", "--textfile", "agent.prom",
                              "--push", f"http://127.0.0.1:{dead.getsockname()[1]}")
        try:
            wait_for_cycles(shell, process, cycles // 10)
            early_mb, early_fds = footprint(process.pid)
            metrics = wait_for_cycles(shell, process, cycles)
            late_mb, late_fds = footprint(process.pid)
        finally:
            process.terminate()
            process.wait()
    size = sum(path.stat().st_size for path in (shell.home / "windows").iterdir())
    counts = re.findall(r"^longpole_agent_(cycle_failures|missed_cycles)_total (\d+)", metrics,
                        re.MULTILINE)
    yield Row(f"{cycles:,} cycles: memory grown, MB", reading(late_mb - early_mb), 1,
              note=", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts))
    yield Row("descriptors grown", reading(late_fds - early_fds), 0)
    yield Row("folder, KiB", reading(size / 1024), 200)
