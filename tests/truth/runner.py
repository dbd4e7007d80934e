"""Runs a job as an ordinary user in a folder of its own, with whatever must run beside it."""

import errno
import fcntl
import os
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Optional

from tests.truth import children
from tests.truth.job import Job
from tests.truth.quota import cgroup_with_quota, cpu_hierarchy
from tests.truth.score import Failure

IS_ROOT = os.geteuid() == 0
USER = 65534 if IS_ROOT else os.geteuid()
POSTGRES = sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1:]
PATH = ":".join(["/usr/bin", "/bin", "/usr/local/bin", *map(str, POSTGRES)])


class Skip(Exception):
    """This machine lacks something that the job needs."""


def install(build: Path, prefix: Path) -> None:
    subprocess.run(["cmake", "--install", build, "--prefix", prefix], check=True,
                   stdout=subprocess.DEVNULL)
    shutil.copy(build / "tests/refuse_perf", prefix / "bin")


@contextmanager
def public_folder() -> Iterator[Path]:
    """Some jobs need a real disk, and /tmp is often in memory."""
    with tempfile.TemporaryDirectory(prefix="truth-", dir=os.getenv("TMPDIR", "/var/tmp")) as name:
        os.chmod(name, 0o755)
        yield Path(name)


def prepare_to_run(build: Path, prefix: Path, keep: Optional[Path]) -> None:
    # A shell's `&` and nohup leave signals ignored, which the jobs would inherit.
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM:
        signal.signal(number, signal.default_int_handler)
    os.umask(0o022)
    children.adopt_orphans()
    install(build, prefix)
    if keep:
        keep.mkdir(parents=True, exist_ok=True)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def hand_over(*paths: Path) -> None:
    if IS_ROOT:
        for path in paths:
            os.chown(path, USER, USER, follow_symlinks=False)


class Runner:
    def __init__(self, job: Job, prefix: Path, scratch: Path, limit_seconds: float) -> None:
        self.job = job
        self.programs = prefix / "bin"
        self.scratch = scratch
        self.limit_seconds = limit_seconds
        # Not named after the job, or a path in a finding could match what is expected.
        self.folder = scratch / "project"
        self.log = scratch / "log"
        self.port = free_port()
        self.started: list[subprocess.Popen[bytes]] = []

    def start(self, argv: Sequence[str], perf_errno: int = 0, **options: Any) -> int:
        environment = {"PATH": PATH, "HOME": str(self.folder), "PORT": str(self.port),
                       "LC_ALL": "C.UTF-8"}
        with self.log.open("a") as log:
            defaults: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = subprocess.Popen(
                [self.programs / "refuse_perf", str(perf_errno), str(USER), *argv],
                cwd=self.folder, env=environment, start_new_session=True, **defaults | options)
        # `children` reaps it. A Popen that is dropped would try to as well.
        self.started.append(process)
        return process.pid

    def start_script(self, script: str, **options: Any) -> int:
        return self.start(["sh", "-c", script], **options)

    def failure(self, what: str) -> Failure:
        return Failure(f"{what}\n{self.log.read_text(errors='replace')[-1500:]}".strip())

    def finish(self, what: str, pid: int) -> None:
        status = children.wait_for(pid, self.limit_seconds)
        if status is None:
            os.killpg(pid, signal.SIGKILL)
            raise self.failure(f"{what} was ended after {self.limit_seconds:g} s")
        if status:
            raise self.failure(f"{what} ended with {status}")

    def succeeds(self, script: str) -> bool:
        pid = self.start_script(script, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return children.wait_for(pid, self.limit_seconds) == 0

    def set_up(self) -> None:
        job = self.job
        if missing := [name for name in job.needs if not shutil.which(name, path=PATH)]:
            raise Skip(f"it needs {', '.join(missing)}")
        if job.cpu_quota and not cpu_hierarchy():
            raise Skip("it needs root, and cgroups with the cpu controller")
        self.folder.mkdir(exist_ok=True)
        for name, text in job.files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)
        hand_over(self.scratch, self.folder, *self.folder.rglob("*"))
        if job.only_if and not self.succeeds(job.only_if):
            raise Skip(f"`{job.only_if}` fails")
        if job.setup:
            self.finish("setup", self.start_script(job.setup))

    def start_surroundings(self) -> None:
        job = self.job
        self.log.write_text("")
        # The last run's server may have left its socket, and its port in TIME_WAIT.
        for path in filter(Path.is_socket, self.folder.iterdir()):
            path.unlink()
        if "PORT" not in job.setup:
            self.port = free_port()
        if job.reset:
            self.finish("reset", self.start_script(job.reset))
        if job.beside:
            self.start_script(job.beside)
        deadline = time.monotonic() + self.limit_seconds
        while job.ready and not self.succeeds(job.ready):
            if time.monotonic() > deadline:
                raise self.failure(f"`{job.ready}` never succeeded")
            time.sleep(0.01)

    @contextmanager
    def streams(self) -> Iterator[dict[str, int]]:
        """The job's standard streams, with its person or its reader at the other end."""
        if self.job.person:
            theirs, ours = os.openpty()
            hand_over(Path(os.ttyname(ours)))
            self.start_script(self.job.person, stdin=theirs, stdout=theirs)
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), ours)
        elif self.job.reader:
            theirs, ours = os.pipe()
            os.fchown(ours, USER, -1)  # or the job could not open /dev/stdout
            self.start_script(self.job.reader, stdin=theirs, stdout=subprocess.DEVNULL)
            streams = {"stdout": ours}
        else:
            yield {"stdout": subprocess.DEVNULL}
            return
        os.close(theirs)
        try:
            yield streams
        finally:
            os.close(ours)

    def run(self, what: str, argv: Sequence[str], perf_errno: int = 0,
            is_confined: bool = True) -> float:
        """Returns its wall time in seconds."""
        job = self.job
        cgroup: Optional[Path] = None

        def enter() -> None:
            if job.person:
                fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            if cgroup:
                (cgroup / "cgroup.procs").write_text(str(os.getpid()))
            if job.affinity and is_confined:
                os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:job.affinity])

        with ExitStack() as stack:
            if job.cpu_quota and is_confined:
                cgroup = stack.enter_context(cgroup_with_quota(job.cpu_quota))
            stack.callback(children.end_all)
            self.start_surroundings()
            with self.streams() as streams:
                pid = self.start(argv, perf_errno, preexec_fn=enter, **streams)
            began = time.monotonic()
            self.finish(what, pid)
            seconds = time.monotonic() - began
        return seconds

    def run_bare(self) -> float:
        return self.run("the job", shlex.split(self.job.command))

    def run_twin(self) -> float:
        return self.run("the twin", shlex.split(self.job.mended), is_confined=False)

    def record(self, mode: str, under: Sequence[str] = ()) -> Path:
        recording = self.scratch / f"{mode}.data"
        longpole = [str(self.programs / "longpole"), "run", "-q", "-o", str(recording), "--"]
        self.run(f"the job ({mode})", [*under, *longpole, *shlex.split(self.job.command)],
                 0 if mode == "perf" else errno.EPERM)
        return recording
