"""An installed longpole in a scratch directory, run as an ordinary user."""

import errno
import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from bench.pairs import Cost

USER = 65534 if os.geteuid() == 0 else os.geteuid()


class Shell:
    def __init__(self, build: Path, directory: Path) -> None:
        self.build = build
        self.uid = USER
        self.home = directory / "home"
        self.bin = directory / "bin"
        directory.chmod(0o755)
        subprocess.run(["cmake", "--install", build, "--prefix", directory], check=True,
                       stdout=subprocess.DEVNULL)
        shutil.copy(build / "tests/refuse_perf", self.bin)
        self.home.mkdir()
        os.chown(self.home, USER, -1)
        self.environment = {
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "HOME": str(self.home),
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_REMOTE_TEMP": str(self.home / "remote"),
        }

    def start(self, command: list[str], refuse_perf: bool, output: int) -> subprocess.Popen[bytes]:
        refusal = errno.EPERM if refuse_perf else 0
        return subprocess.Popen(
            [str(self.bin / "refuse_perf"), str(refusal), str(self.uid), *command], cwd=self.home,
            env=self.environment, stdin=subprocess.DEVNULL, stdout=output,
            stderr=subprocess.DEVNULL)

    def time(self, command: list[str], refuse_perf: bool = False) -> Cost:
        began = time.perf_counter()
        process = self.start(command, refuse_perf, subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return Cost(wall, usage.ru_utime + usage.ru_stime)

    def time_and_peak(self, command: list[str]) -> Cost:
        """With its peak memory. Our own child would inherit ours, so a small one stands between."""
        peak = self.home / "peak"
        cost = self.time(["/usr/bin/time", "-f", "%M", "-o", str(peak), *command])
        cost.peak_kib = int(peak.read_text())
        return cost

    def recorder_mb(self) -> float:
        """At its peak, in the last recording."""
        return float(self.report()["job"]["recorder_peak_rss_bytes"]) / 1e6

    def report(self, *words: str) -> Any:
        process = self.start(["longpole", "report", "--json", *words], False, subprocess.PIPE)
        return json.loads(process.communicate()[0])
