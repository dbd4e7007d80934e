"""What `run --remote` adds to a playbook over real SSH, and its memory with many hosts."""

import contextlib
import ctypes
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.pairs import Cost, cpu_ratio, interleave, reading, wall_ratio
from bench.shell import USER, Shell
from bench.table import Row, Rows, Skip
from tests.system.support.ssh_hosts import Hosts

RUN = ["longpole", "run", "--"]
RUN_REMOTE = ["longpole", "run", "--remote", "--"]
PR_SET_CHILD_SUBREAPER = 36
HOST_COUNT = 8
TASK_COUNT = 20
TASKS = ["command: /bin/true",
         "file: {path: ~/folder, state: directory}",
         "copy: {content: text, dest: ~/folder/file}",
         "lineinfile: {path: ~/folder/lines, line: text, create: true}",
         "shell: ls /usr/bin | wc -l"]
# Runs the command here, in a home for each host and with no probe, as sshd would on that host.
STAND_IN = """#!/bin/sh
while [ $# -gt 2 ]; do shift; done
mkdir -p "$HOME/hosts/$1" && cd "$HOME/hosts/$1" || exit 255
exec env -i HOME="$PWD" SHELL=/bin/sh PATH=/usr/bin:/bin sh -c "$2"
"""


def write_playbook(shell: Shell, count: int) -> None:
    tasks = "".join(f"    - {TASKS[number % len(TASKS)]}\n" for number in range(count))
    (shell.home / "site.yml").write_text(f"- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}")
    shell.environment.update(ANSIBLE_PYTHON_INTERPRETER="/usr/bin/python3", ANSIBLE_PIPELINING="1",
                             ANSIBLE_REMOTE_TEMP="~/.ansible/tmp")


def check_recorded(shell: Shell, count: int) -> None:
    """Or the figure would be that of doing nothing."""
    seen = {process["host"] for process in shell.report()["processes"]} - {None}
    if len(seen) != count:
        raise Skip(f"only {len(seen)} of {count} hosts were recorded")


@contextlib.contextmanager
def reaping_orphans() -> Iterator[None]:
    """An ssh master leaves its parent, so only thus is its CPU time added to our children's."""
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield
    finally:
        prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def children_cpu_s() -> float:
    times = os.times()
    return times.children_user + times.children_system


def play_on_new_hosts(shell: Shell, prefix: list[str]) -> Cost:
    """Its CPU time is that of the controller and the hosts together."""
    as_user = [shell.bin / "refuse_perf", "0", str(USER)]
    before_s = children_cpu_s()
    with tempfile.TemporaryDirectory(dir=shell.home) as folder, reaping_orphans():
        os.chown(folder, USER, -1)
        with Hosts(folder, shell.bin / "sshd", as_user) as hosts:
            for number in range(HOST_COUNT):
                hosts.add(f"host{number}")
            cost = shell.time([*prefix, "ansible-playbook", "-i", str(hosts.inventory), "site.yml"])
    return Cost(cost.wall, children_cpu_s() - before_s)


def remote(shell: Shell, rounds: int) -> Rows:
    """The hosts share this machine's cores, so all that the helper uses is counted as delay."""
    if not (shell.build / "sshd").exists():
        raise Skip("there is no sshd: `make bench` unpacks one")
    shutil.copy(shell.build / "sshd", shell.bin)
    write_playbook(shell, TASK_COUNT)
    play_on_new_hosts(shell, RUN_REMOTE)  # which warms up all that any variant uses
    check_recorded(shell, HOST_COUNT)
    prefixes = {"bare": [], "control": [], "run": RUN, "remote": RUN_REMOTE}
    costs = interleave({name: partial(play_on_new_hosts, shell, prefix)
                        for name, prefix in prefixes.items()}, rounds, warm_up_rounds=0)
    for measure, ratio, limit in ("wall", wall_ratio, 1.05), ("CPU, with hosts", cpu_ratio, None):
        control = ratio(costs["control"], costs["bare"])
        for baseline in "bare", "run":
            yield Row(f"--remote: {measure}", ratio(costs["remote"], costs[baseline]), limit,
                      baseline, control, note=f"{TASK_COUNT} tasks on {HOST_COUNT} hosts")


def own_memory_kib(pid: int, is_remover: bool = False) -> int:
    """The peaks of longpole's processes from this one down, and of what the remover runs."""
    try:
        name = Path(f"/proc/{pid}/comm").read_text().strip()
        if not (is_remover or name == "longpole" or name.startswith("lp-")):
            return 0
        peak_kib = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (OSError, IndexError):  # it has ended
        return 0
    return peak_kib + sum(own_memory_kib(int(child), name == "lp-remover") for child in children)


def remote_hosts(shell: Shell, count: int) -> Rows:
    """Its rounds are hosts. The peak includes the summary, which reads all that they sent."""
    stand_in = shell.home / "stand-in"
    stand_in.write_text(STAND_IN)
    stand_in.chmod(0o755)
    write_playbook(shell, 2)
    shell.environment["ANSIBLE_SSH_EXECUTABLE"] = str(stand_in)
    inventory = "".join(f"host{number}," for number in range(count))
    run = shell.start([*RUN_REMOTE, "ansible-playbook", "-i", inventory, "-c", "ssh", "-f", "10",
                       "site.yml"], False, subprocess.DEVNULL)
    peak_kib = 0
    while run.poll() is None:
        peak_kib = max(peak_kib, own_memory_kib(run.pid))
        time.sleep(0.02)
    check_recorded(shell, count)
    yield Row("longpole's processes: peak MB", reading(peak_kib * 1024 / 1e6), 200,
              note=f"{count} hosts")
