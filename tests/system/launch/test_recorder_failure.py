"""No failure of ours takes the job, its exit status or an earlier recording with it."""

import errno
import itertools
import os
import platform
import signal
import subprocess

import pytest
from harness import (
    IS_SANITIZED,
    PYTHON,
    TIMEOUT,
    children_of,
    name_of,
    recorder_of,
    state_of,
    wait_until,
)

WAITING_JOB = ["sh", "-c", "echo $$ >pid; read go; /bin/echo $go; exit 7"]
# `make test-faults` fails every call and allocation, which takes minutes.
STRIDE = int(os.environ.get("LONGPOLE_FAULT_STRIDE", "7"))
IN_PLACE = ["-o", "longpole.data"]
unsanitized = pytest.mark.skipif(IS_SANITIZED, reason="the sanitizers cannot bear such failures")


def start_waiting(shell, *verb):
    run = shell.start("sh", "-c", 'ulimit -c $(ulimit -Hc); exec "$@"', "-", "longpole", *verb,
                      "--", *WAITING_JOB, stdin=subprocess.PIPE)
    return run, int(shell.wait_for_file("pid"))


@pytest.mark.parametrize("verb", [["run"], ["stat"], ["agent", "--dir", "windows"]])
def test_the_job_outlives_a_recorder_that_is_killed(sampler, verb):
    run, _ = start_waiting(sampler, *verb)
    os.kill(recorder_of(run), signal.SIGKILL)
    out, err = run.communicate("done\n", timeout=TIMEOUT)
    assert (run.returncode, out) == (7, "done\n")
    assert "the recorder was killed by SIGKILL" in err and "Saved" not in err


def test_what_a_dead_recorder_had_written_is_put_in_place(shell):
    run, _ = start_waiting(shell, "run")
    os.kill(recorder_of(run), signal.SIGKILL)
    run.communicate("\n", timeout=TIMEOUT)
    assert sorted(os.listdir(shell.directory)) == ["longpole.data", "pid"]
    assert shell.report()["job"]["argv"] == WAITING_JOB


def test_signals_and_stops_are_passed_on_without_a_recorder(shell):
    run, job = start_waiting(shell, "run")
    recorder = recorder_of(run)
    os.kill(recorder, signal.SIGKILL)
    wait_until(lambda: state_of(recorder) is None)
    os.kill(job, signal.SIGSTOP)
    wait_until(lambda: state_of(run.pid) == "T")
    os.kill(job, signal.SIGCONT)
    run.terminate()
    assert run.wait(TIMEOUT) == -signal.SIGTERM


@pytest.mark.parametrize("name", ["lp-watcher", "lp-relay"])
def test_the_job_outlives_each_helper(anywhere, name):
    run, job = start_waiting(anywhere, "run", "-q")
    (watcher,) = set(children_of(run.pid)) - {recorder_of(run)}
    (helper,) = wait_until(lambda: [pid for pid in [watcher, *children_of(watcher)]
                                    if name_of(pid) == name])
    os.kill(helper, signal.SIGKILL)
    wait_until(lambda: state_of(watcher) is None)
    wait_until(lambda: state_of(job) == "S")
    run.terminate()
    assert run.wait(TIMEOUT) == -signal.SIGTERM


def test_the_kernel_is_told_to_kill_the_recorder_before_the_job(anywhere):
    script = "cat /proc/$$/oom_score_adj /proc/$PPID/oom_score_adj"
    bare = anywhere.call("sh", "-c", script).stdout.split()
    assert anywhere.run("sh", "-c", script).stdout.split() == [bare[0], "1000"]


@unsanitized
def test_a_recorder_that_runs_out_of_memory(shell):
    script = ("prlimit --pid $PPID --as=1:1; big=$(seq -s. 20000); "
              "for i in $(seq 100); do /bin/true $big; done; echo done; exit 7")
    result = shell.call("sh", "-c", 'ulimit -c $(ulimit -Hc); exec longpole run -- sh -c "$0"',
                        script, status=7, may_crash=True)
    assert result.stdout == "done\n" and "the recorder was killed" in result.stderr
    assert os.listdir(shell.directory) == ["longpole.data"]


BUSY_PYTHON = [PYTHON, "-c", "import time\nwhile time.process_time() < 0.3: pass\nexit(7)"]


@pytest.mark.parametrize("calls, gaps", [
    ("perf_event_open,bpf,process_vm_readv,ptrace", {"perf_unavailable", "python_denied"}),
    ("process_vm_readv", {"python_denied"}),
    ("shmget,shmat,shmctl,memfd_create,sched_setattr,pidfd_open", set()),
    ("socket", {"probe_unavailable", "spans_unavailable"})])
def test_a_call_that_a_filter_kills_for_is_a_gap(anywhere, calls, gaps):
    anywhere.environment["ASAN_OPTIONS"] = "detect_leaks=0"  # which needs ptrace
    anywhere.call("kill_for", calls, "longpole", "run", "--", *BUSY_PYTHON, status=7)
    report = anywhere.report()
    assert report["job"]["complete"] and gaps <= set(report.kinds("gaps"))
    assert report["processes"][0]["argv"] == BUSY_PYTHON


def test_so_it_is_for_root_and_for_other_verbs(root):
    prefix = ["kill_for", "perf_event_open,bpf,process_vm_readv", "longpole"]
    root.call(*prefix, "run", "--", "sh", "-c", "exit 7", status=7)
    assert {"perf_unavailable", "bpf_unavailable"} <= set(root.report().kinds("gaps"))
    assert "task-clock" in root.call(*prefix, "stat", "--", "sh", "-c", "exit 7", status=7).stdout
    assert "seccomp" in root.call(*prefix, "doctor").stdout


@pytest.mark.parametrize("call", ["signalfd4", "epoll_create1"])
def test_a_filter_that_leaves_no_way_to_record(anywhere, call):
    result = anywhere.call("kill_for", call, "longpole", "run", "--", "sh", "-c",
                           "echo $LD_PRELOAD; exit 7", status=7, may_crash=True)
    assert result.stdout == "\n" and "The job runs unrecorded" in result.stderr


class Trial:
    """One job, run again and again in a folder that has two earlier recordings."""

    JOB = ["sh", "-c", "/bin/echo ran; exit 7"]

    def __init__(self, shell, flags, may_refuse=False):
        self.shell = shell
        self.may_refuse = may_refuse
        self.command = ["longpole", "run", *flags, "--", *self.JOB]
        self.may_have_left_pending = False
        shell.run("true")  # fills the cache, so that every run makes the same calls

    def check(self, *prefix):
        folder = self.shell.directory
        if self.may_have_left_pending:
            self.shell.run("true")
        for path in folder.iterdir():
            path.unlink()
        self.shell.write("longpole.data", "newer")
        self.shell.write("longpole.data.old", "older")
        run = self.shell.start(*prefix, *self.command)
        out, err = run.communicate(timeout=TIMEOUT)
        self.may_have_left_pending = "cannot save" in err or "the recorder" in err
        kept = {path.name: path.read_bytes() for path in folder.iterdir()}
        if run.returncode == 125 and self.may_refuse:
            assert out == "" and "longpole: " in err
            assert kept == {"longpole.data": b"newer", "longpole.data.old": b"older"}, err
        else:
            assert (run.returncode, out) == (7, "ran\n"), err
            assert b"newer" in kept.values(), err
            assert "Saved" not in err or b"LONGPOLE" in kept["longpole.data"]


@unsanitized
@pytest.mark.skipif(platform.machine() != "x86_64", reason="fail_call knows only x86-64")
@pytest.mark.parametrize("errnum, flags", [(errno.ENOMEM, []), (errno.EIO, IN_PLACE), (0, [])],
                         ids=["ENOMEM", "EIO", "crash"])
def test_a_failure_at_each_system_call(anywhere, errnum, flags):
    trial = Trial(anywhere, flags, may_refuse=errnum == errno.EIO)
    proof = anywhere.tools / "cache" / f"call-{os.getpid()}"
    for number in itertools.count(1, STRIDE):
        trial.check("sh", "-c", f'exec fail_call {number} {errnum} "$@" 3>{proof}', "-")
        if not proof.read_text():
            break
    assert number > 100


@unsanitized
@pytest.mark.parametrize("more, flags", [(0, []), (10**9, IN_PLACE)], ids=["once", "from-then-on"])
def test_a_failure_at_each_allocation(anywhere, more, flags):
    trial = Trial(anywhere, flags)
    proof = anywhere.tools / "cache" / f"allocation-{os.getpid()}"
    for number in itertools.count(1, STRIDE):
        trial.check("env", f"LD_PRELOAD={anywhere.tools}/bin/libfail_allocation.so",
                    f"FAIL_FROM={number}", f"FAIL_UNTIL={number + more}", f"FAIL_PROOF={proof}")
        if not proof.exists():
            break
        proof.unlink()
    assert number > 100


def test_a_recorder_that_is_stuck_in_the_jobs_memory_does_not_hide_its_end(anywhere):
    """A thread polls with a page that is then taken away, and whose faults nobody answers."""
    anywhere.uid = os.getuid()  # only root's userfaultfd holds up the kernel's own reads
    job = anywhere.compile("job", r"""
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
static void *wait_on(void *page) { poll(page, 1, -1); }
int main(void) {
    int faults = syscall(SYS_userfaultfd, O_NONBLOCK), recorder = getppid(), idle[2];
    int recorder_fd = syscall(SYS_pidfd_open, recorder, 0);
    if (recorder_fd < 0 ||
        ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API, UFFD_FEATURE_THREAD_ID }))
        return write(1, "refused", 7);
    if (!fork()) /* It stands for the dead server. */
        close(1), close(2), _exit(poll(&(struct pollfd){ recorder_fd, POLLIN }, 1, 100000));
    pipe(idle);
    for (struct uffd_msg fault = { 0 }; fault.arg.pagefault.feat.ptid != recorder;) {
        long size = getpagesize();
        struct pollfd *page = mmap(0, size, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *page = (struct pollfd){ idle[0], POLLIN };
        ioctl(faults, UFFDIO_REGISTER,
              &(struct uffdio_register){ { (long)page, size }, UFFDIO_REGISTER_MODE_MISSING });
        pthread_create(&(pthread_t){ 0 }, 0, wait_on, page);
        usleep(5000);
        madvise(page, size, MADV_DONTNEED);
        poll(&(struct pollfd){ faults, POLLIN }, 1, 200);
        read(faults, &fault, sizeof(fault));
    }
    return 7;
}""", "-pthread")
    result = anywhere.run(job, flags=("-q", "--capture", "proc"), status=7, may_crash=True)
    if result.stdout == "refused":
        pytest.skip("userfaultfd is refused")
    assert "It was stuck reading the job's memory" in result.stderr
