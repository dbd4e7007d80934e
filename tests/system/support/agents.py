"""Starting agents and watching them. Every one is given targets that its test made."""

import re
import signal
import urllib.request
from pathlib import Path

from harness import TIMEOUT, wait_until

FAST = "--interval", "200ms", "--duration", "100ms"
COUNTING = "--mode", "stat", "-e", "task-clock"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def parse_metrics(text):
    lines = (line.rpartition(" ") for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, _, value in lines}


class Agent:
    def __init__(self, shell, *words, folder="windows", prefix=()):
        self.shell = shell
        self.folder = shell.directory / folder
        self.log_path = shell.directory / f"agent-{len(shell.started)}.log"
        with self.log_path.open("w") as log:
            self.process = shell.start(*prefix, "longpole", "agent", "--dir", folder,
                                       "--listen", "0", *words, stderr=log)
        self.address = self.wait_for(
            lambda: re.search(r"serving http://(\S+)/metrics", self.log())).group(1)

    def log(self):
        return self.log_path.read_text(errors="replace")

    def wait_for(self, condition):
        def is_met():
            assert self.process.poll() is None, self.log()
            return condition()
        return wait_until(is_met)

    def get(self, path):
        return DIRECT.open(f"http://{self.address}{path}", timeout=TIMEOUT)

    def metrics(self):
        with self.get("/metrics") as reply:
            return parse_metrics(reply.read().decode())

    def total(self, name):
        return self.metrics()[f"longpole_agent_{name}_total"]

    def wait_for_more(self, name="cycles", count=1):
        wanted = self.total(name) + count
        self.wait_for(lambda: self.total(name) >= wanted)

    def windows(self, ending="Z.data"):
        return sorted(self.folder.glob(f"longpole-*{ending}"))

    def wait_for_windows(self, count):
        self.wait_for(lambda: len(self.windows()) >= count)

    def wait_for_a_chunk(self):
        """Until the first window has written a chunk."""
        self.wait_for(lambda: any(path.stat().st_size > 20 for path in self.windows(".part")))

    def children(self):
        pid = self.process.pid
        return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def descriptors(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        assert self.process.wait(TIMEOUT) == 0, self.log()


def start_in(shell, cgroup, *command):
    cgroup.mkdir(exist_ok=True)
    process = shell.start("sh", "-c", 'echo $$ >"$0/cgroup.procs"; exec "$@"', cgroup, *command)
    wait_until(lambda: str(process.pid) in (cgroup / "cgroup.procs").read_text().split())
    return process


def idle(shell):
    """The options that aim at a process which does nothing."""
    return "-p", str(shell.start("sleep", "1000").pid)


def busy(shell):
    return "-p", str(shell.start("workload", "burn", "200000").pid)
