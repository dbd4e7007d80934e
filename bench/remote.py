"""What `run --remote` adds to a playbook over real SSH, and its memory with many hosts."""

import os
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

from bench.pairs import interleave, reading, wall_ratio
from bench.shell import USER, Shell
from bench.table import Row, Rows, Skip
from tests.system.support.ssh_hosts import Hosts

RUN = ["longpole", "run", "--"]
RUN_REMOTE = ["longpole", "run", "--remote", "--"]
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


def remote(shell: Shell, rounds: int) -> Rows:
    """The hosts share this machine's cores, so all that the helper uses is counted as delay."""
    if not (shell.build / "sshd").exists():
        raise Skip("there is no sshd: `make bench` unpacks one")
    folder = shell.home / "hosts"
    folder.mkdir()
    os.chown(folder, USER, USER)
    as_user = [shell.bin / "refuse_perf", "0", str(USER)]
    with Hosts(folder, shutil.copy(shell.build / "sshd", folder), as_user) as hosts:
        for number in range(HOST_COUNT):
            hosts.add(f"host{number}")
        write_playbook(shell, TASK_COUNT)
        play = ["ansible-playbook", "-i", str(hosts.inventory), "site.yml"]
        costs = interleave({"bare": partial(shell.time, play),
                            "control": partial(shell.time, play),
                            "run": partial(shell.time, [*RUN, *play]),
                            "remote": partial(shell.time, [*RUN_REMOTE, *play])}, rounds)
        shell.time([*RUN_REMOTE, *play])
    check_recorded(shell, HOST_COUNT)
    control = wall_ratio(costs["control"], costs["bare"])
    yield Row("--remote: wall", wall_ratio(costs["remote"], costs["bare"]), 1.05, "bare", control,
              note=f"{TASK_COUNT} tasks on {HOST_COUNT} hosts")
    yield Row("--remote: wall", wall_ratio(costs["remote"], costs["run"]), 1.05, "run", control)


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
