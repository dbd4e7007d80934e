"""Runs an installed longpole as an ordinary user, whoever runs the tests."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[3]
BUILD = SOURCE / os.environ.get("LONGPOLE_BUILD", "build")
IS_ROOT = os.geteuid() == 0
IN_GUEST = os.environ.get("LONGPOLE_IN_GUEST") == "1"
IS_SANITIZED = "LONGPOLE_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
USER = 65534 if IS_ROOT else os.geteuid()
STRANGER = 100_000 + os.getpid()
PYTHON = "/usr/bin/python3"
# Above 2, Debian's kernel refuses perf even to CAP_PERFMON.
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
PERFMON_HELPS = not PARANOID.exists() or int(PARANOID.read_text()) <= 2
# LeakSanitizer stops an exiting process with ptrace. It fails where ptrace is taken or refused, and
# hangs if a SIGCONT cancels that stop.
NO_LEAK_CHECK = {"ASAN_OPTIONS": "detect_leaks=0"}
MS = 1_000_000
MIB = 1 << 20
# Only so that a hang fails: no test measures speed.
TIMEOUT = 120

needs_root = pytest.mark.skipif(not IS_ROOT, reason="setting this up needs root")
only_in_guest = pytest.mark.skipif(not IN_GUEST, reason="only `make test-kernel` may do this")


def shared(path):
    found = SOURCE.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"../shared/{path} is absent")
    return found


def make_user_directory(path):
    path.mkdir()
    if IS_ROOT:
        os.chown(path, USER, USER)
    return path


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT / 4
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def name_of(pid):
    return Path(f"/proc/{pid}/comm").read_text().strip()


def processes_in(folder):
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if (entry / "cwd").readlink().is_relative_to(folder):
                found[int(entry.name)] = (entry / "comm").read_text()
        except OSError:
            pass
    return found


def recorder_of(run):
    """The process that records for a `longpole run` whose job has started."""
    (recorder,) = [child for child in children_of(run.pid) if name_of(child) == "lp-recorder"]
    return recorder


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def need_version(version, program):
    """Its path: Debian's for "debian", or else that in a folder of $LONGPOLE_TOOLS."""
    prefix = Path("/usr") if version == "debian" else Path(os.getenv("LONGPOLE_TOOLS", ""), version)
    path = (prefix / "bin" / program).absolute()
    if not path.exists():
        pytest.skip(f"{path} is not installed")
    return path


class Report(dict):
    def named(self, label):
        return [process for process in self["processes"] if process["label"] == label]

    def one(self, label):
        (process,) = self.named(label)
        return process

    def command(self, name):
        (command,) = [command for command in self["commands"] if command["name"] == name]
        return command

    def kinds(self, table):
        return [row["kind"] for row in self[table]]

    def row(self, table, kind):
        return next(row for row in self[table] if row["kind"] == kind)

    def spans(self, kind=None, name=None):
        return [span for span in self["spans"]
                if kind in (None, span["kind"]) and name in (None, span["name"])]

    def span(self, name):
        (span,) = self.spans(name=name)
        return span

    def lineage(self, span_id):
        """The names of a span and of those above it, outermost first."""
        names = []
        while span_id is not None:
            names.insert(0, self["spans"][span_id]["name"])
            span_id = self["spans"][span_id]["parent"]
        return names

    def path_ns(self, **fields):
        """The time in those segments of the critical path that have these fields."""
        return sum(segment["end_ns"] - segment["start_ns"] for segment in self["critical_path"]
                   if all(segment[name] == value for name, value in fields.items()))

    def path_ns_of(self, label, **fields):
        return self.path_ns(process=self.one(label)["id"], **fields)

    def path_share(self, *labels):
        ids = {process["id"] for label in labels for process in self.named(label)}
        return sum(segment["end_ns"] - segment["start_ns"] for segment in self["critical_path"]
                   if segment["process"] in ids) / self["job"]["wall_ns"]

    def __repr__(self):
        """What a failed assertion shows: the longest segments of the path."""
        longest = sorted(self["critical_path"], key=lambda s: s["start_ns"] - s["end_ns"])[:5]
        return "; ".join(f"{(s['end_ns'] - s['start_ns']) / MS:.0f} ms {s['state']}/{s['reason']}"
                         f" in process {s['process']}" for s in longest)

    def process_cpu(self):
        return sum(process["cpu_ns"] or 0 for process in self["processes"])

    def check_path_tiles(self):
        reached = 0
        for segment in self["critical_path"]:
            assert segment["start_ns"] == reached < segment["end_ns"]
            reached = segment["end_ns"]
        assert reached == self["job"]["wall_ns"]


class Shell:
    """A user in a directory of their own, with perf allowed or refused."""

    def __init__(self, tools, directory, perf_errno):
        self.tools = tools
        self.directory = directory
        self.perf_errno = perf_errno
        self.uid = USER
        self.longpole = str(tools / "bin/longpole")
        self.environment = {
            "PATH": f"{tools}/bin:/usr/bin:/bin:/usr/sbin",
            "HOME": str(directory),
            "XDG_CACHE_HOME": str(tools / "cache"),
            "LC_ALL": "C.UTF-8",
        }
        self.started = []

    @property
    def has_perf(self):
        return not self.perf_errno and not (IN_GUEST and self.uid)

    def become_stranger(self):
        """Some allowances are a user's, and other tests may be drawing on the usual one's."""
        self.uid = STRANGER
        os.chown(self.directory, self.uid, self.uid)

    def always_capture(self, sources):
        """Puts a `longpole` that adds --capture to each `run` before the real one."""
        wrapper = self.write("bin/longpole", f"""#!/bin/sh
            [ "$1" = run ] && shift && set -- run --capture {sources} "$@"
            exec {self.longpole} "$@"
        """)
        wrapper.chmod(0o755)
        self.longpole = str(wrapper)
        self.environment["PATH"] = f"{wrapper.parent}:{self.environment['PATH']}"

    def argv(self, *command):
        return [self.tools / "bin/refuse_perf", str(self.perf_errno), str(self.uid), *command]

    def start(self, *command, **options):
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                    "stderr": subprocess.PIPE, "errors": "surrogateescape", "encoding": "utf-8"}
        process = subprocess.Popen(self.argv(*command), cwd=self.directory, env=self.environment,
                                   start_new_session=True, **defaults | options)
        self.started.append(process)
        return process

    def end_all(self):
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        for folder in "/tmp", "/var/tmp":
            shutil.rmtree(f"{folder}/longpole-{STRANGER}", ignore_errors=True)

    def call(self, *command, status=0, stdin=None, may_crash=False, **options):
        process = self.start(*command, stdin=subprocess.PIPE, **options)
        out, err = process.communicate(stdin, timeout=TIMEOUT)
        assert process.returncode == status, err
        # The job's status hides a recorder's crash, and so a sanitizer's findings.
        assert may_crash or "warning: the recorder" not in (err or ""), err
        return subprocess.CompletedProcess(command, status, out, err)

    def run(self, *command, flags=("-q",), **options):
        return self.call(self.longpole, "run", *flags, "--", *command, **options)

    def start_run(self, *command, **options):
        return self.start(self.longpole, "run", "-q", "--", *command, **options)

    def report(self, *arguments):
        report = Report(json.loads(self.call(self.longpole, "report", "--json", *arguments).stdout))
        if report["forks"]:  # one that has only counts has no path
            report.check_path_tiles()
        return report

    def text(self):
        return self.call(self.longpole, "report").stdout

    def all_that_is_kept(self):
        """The decompressed recording, and every output made from it."""
        return "".join([self.call("zstd", "-dc", "longpole.data").stdout, self.text(),
                        self.call(self.longpole, "report", "--json").stdout])

    def record(self, *command, **options):
        assert self.run(*command, **options).stderr == ""
        return self.report()

    def record_script(self, script, **options):
        return self.record("sh", "-c", script, **options)

    def record_with_recorder_stopped(self, script):
        """The recorder goes on only when the whole script has run."""
        run = self.start_run("sh", "-c", f"echo $$ >pid; read go; {script}", stdin=subprocess.PIPE)
        job = int(self.wait_for_file("pid"))
        os.kill(recorder_of(run), signal.SIGSTOP)
        run.stdin.write("\n")
        run.stdin.close()
        wait_until(lambda: state_of(job) == "Z")
        os.kill(recorder_of(run), signal.SIGCONT)
        assert run.wait(TIMEOUT) == 0
        return self.report()

    def call_with_sudo(self, *command):
        """Lets the user become anyone, under a sudoers file that only this command sees."""
        if not IS_ROOT or not shutil.which("sudo"):
            pytest.skip("this needs sudo, and root to set it up")
        if subprocess.run(["unshare", "--mount", "true"]).returncode:
            pytest.skip("cannot make a mount namespace")
        sudoers = self.tools.parent / "sudoers"
        sudoers.write_text("Defaults !fqdn, !pam_acct_mgmt, !pam_session\n"
                           f"#{self.uid} ALL=(ALL) NOPASSWD: ALL\n")
        sudoers.chmod(0o440)
        return subprocess.run(
            ["unshare", "--mount", "sh", "-c", f'mount --bind {sudoers} /etc/sudoers && exec "$@"',
             "-", *self.argv(*command)], cwd=self.directory, env=self.environment, text=True,
            stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT, check=True)

    def write(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def compile(self, name, source, *flags):
        subprocess.run(["gcc", "-D_GNU_SOURCE", "-w", "-o", name, self.write(f"{name}.c", source),
                        *flags], cwd=self.directory, check=True)
        return f"./{name}"

    def interpose(self, source):
        """The start of a command that preloads `source` after the probe, as faketime would."""
        library = self.compile("interposer.so", source, "-shared", "-fPIC", "-Wl,-u,dlsym")
        return "sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {library}" exec "$@"', "sh"

    def wait_for_file(self, name):
        path = self.directory / name
        return wait_until(lambda: path.exists() and path.read_text()).strip()
