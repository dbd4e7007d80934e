"""Real jobs that are stuck, as an ordinary user sees them."""

import signal
import subprocess

import pytest
from harness import NO_LEAK_CHECK, PYTHON, children_of, needs_root, state_of, wait_until

THREADS = """
import os, pathlib, threading
lock = threading.Lock()
lock.acquire()
def want_lock():
    lock.acquire()
def want_input():
    os.read(os.pipe()[0], 1)
sum(range(3_000_000))
for target in [want_lock] * 3 + [want_input] * 2:
    threading.Thread(target=target).start()
pathlib.Path("ready").write_text("yes")
want_lock()
"""
FULL_PIPE = """
import subprocess
subprocess.Popen(["seq", "1000000"], stdout=subprocess.PIPE).wait()
"""
OPPOSITE_LOCKS = """
import fcntl, os, pathlib
(mine, theirs), child = os.pipe(), os.fork()
first, second = (open(name, "w") for name in ("ab" if child else "ba"))
fcntl.flock(first, fcntl.LOCK_EX)
if child:
    os.read(mine, 1)
    os.write(os.open("ready", os.O_CREAT | os.O_WRONLY), b"yes")
else:
    os.write(theirs, b"x")
    while not os.path.exists("ready"):
        pass
fcntl.flock(second, fcntl.LOCK_EX)
"""
# Refuses what Yama's ptrace_scope 1 does to all but an ancestor.
YAMA = """
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#define REFUSE(name) int name(int folder, const char *path, int flags, int mode) { \\
    if (strstr(path, "/syscall")) { errno = EPERM; return -1; } \\
    return ((int (*)())dlsym(RTLD_NEXT, #name))(folder, path, flags, mode); }
REFUSE(openat)
REFUSE(openat64)
int __openat_2(int folder, const char *path, int flags) { return openat(folder, path, flags, 0); }
int __openat64_2(int folder, const char *path, int flags) { return openat(folder, path, flags, 0); }
int process_vm_readv(void) { errno = EPERM; return -1; }
"""
# As bubblewrap does, it hears of the program's end from the sandbox's init, which it never reaps.
SANDBOX = """
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
int main(int argc, char **argv) {
    struct pollfd ended = { eventfd(0, EFD_CLOEXEC), POLLIN };
    long init = syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | SIGCHLD, 0);
    if (init)
        return init < 0 || poll(&ended, 1, -1) != 1;
    if (!fork())
        return execvp(argv[1], argv + 1);
    wait(0);
    return eventfd_write(ended.fd, 1);
}
"""


def follow(shell, job, *prefix):
    shell.call(*prefix, "longpole", "record", "-q", "--waits", "-p", str(job.pid), "-d", "500ms")
    return shell.report()


def start_and_let_settle(shell, script):
    job = shell.start(PYTHON, "-c", script)
    shell.wait_for_file("ready")
    wait_until(lambda: {state_of(pid) for pid in [job.pid, *children_of(job.pid)]} == {"S"})
    return job


def test_each_stuck_thread_is_shown_with_its_stack(shell, timing):
    job = start_and_let_settle(shell, THREADS)
    report = follow(shell, job)
    assert report["job"]["cpu_ns"] < 20_000_000 and job.poll() is None
    assert "joined_late" in report.kinds("gaps")
    with timing:
        assert sorted(next(name for name in wait["stack"] if name.startswith("want_"))
                      for wait in report["pending_waits"]) == ["want_input"] * 2 + ["want_lock"] * 4
        assert " ×3 " in shell.text() and " ×2 " in shell.text()


def test_a_deadlock_is_named_during_the_run_and_after_the_kill(shell):
    run = shell.start_run(PYTHON, "-c", FULL_PIPE)

    def hang():
        text = " ".join(shell.start("longpole", "report").communicate()[0].split())
        return "in a deadlock" in text and text
    assert "Read the pipe to its end" in wait_until(hang)
    run.send_signal(signal.SIGTERM)
    run.wait()
    assert "until it was killed: `seq 1000000`" in hang()


@pytest.mark.parametrize("has_yama", [False, True])
def test_locks_in_opposite_order(anywhere, has_yama, timing):
    job = start_and_let_settle(anywhere, OPPOSITE_LOCKS)
    if has_yama:
        anywhere.compile("yama.so", YAMA, "-shared", "-fPIC")
    report = follow(anywhere, job, *["env", "LD_PRELOAD=./yama.so",
                                     "ASAN_OPTIONS=verify_asan_link_order=0"] * has_yama)
    assert has_yama <= ("waits_restricted" in report.kinds("gaps"))
    with timing:
        assert [(wait["call"], wait["object"][-2:], wait["holder"], wait["in_cycle"])
                for wait in report["pending_waits"]] == [("flock", "/b", 1, True),
                                                         ("flock", "/a", 0, True)]
        assert report.kinds("findings")[0] == "hung"


@needs_root
def test_the_waits_of_another_user_are_a_gap(anywhere):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as job:
        wait_until(lambda: state_of(job.pid) == "S")
        report = follow(anywhere, job)
    assert "waits_denied" in report.kinds("gaps") and not report["pending_waits"]


def test_a_process_that_is_not_there(anywhere):
    assert "there is no process 4194305" in anywhere.call(
        "longpole", "record", "-w", "-d", "1s", "-p", "4194305", status=1).stderr


def test_the_program_inside_a_sandbox_is_on_the_path(shell, timing):
    shell.environment |= NO_LEAK_CHECK
    sandbox = shell.compile("sandbox", SANDBOX)
    if shell.start(sandbox, "true").wait():
        pytest.skip("cannot make a pid namespace")
    report = shell.record(sandbox, "sh", "-c", "sleep 0.6; :")
    with timing:
        assert report.path_share("sleep 0.6") > 0.6
