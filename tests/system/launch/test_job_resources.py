"""Locks, disk space and limits are the job's, as they are bare."""

import subprocess

import pytest
from harness import IS_SANITIZED, MS, PYTHON, TIMEOUT, USER, need, needs_root
from profiles import build_split, share

# The wrapper of a cron job: it takes a lock on descriptor 9, and becomes the command.
LOCKER = """
import fcntl, os, sys
os.dup2(os.open("lock", os.O_RDWR | os.O_CREAT), 9)
os.closerange(3, 9)
getattr(fcntl, sys.argv[1])(9, fcntl.LOCK_EX)
os.execvp(sys.argv[2], sys.argv[2:])
"""
RIVAL = """
import fcntl, sys
try:
    getattr(fcntl, sys.argv[1])(open(sys.argv[2], "r+"), fcntl.LOCK_EX | fcntl.LOCK_NB)
    print("free")
except OSError:
    print("held")
"""
ASK = """
import fcntl, struct
question = struct.pack("hhqqi", fcntl.F_WRLCK, 0, 0, 0, 0)
answer = fcntl.fcntl(open("program"), fcntl.F_GETLK, question)
print("free" if struct.unpack_from("h", answer)[0] == fcntl.F_UNLCK else "held")
"""
HOLDER = """
import fcntl, os, subprocess, sys
def ask():
    subprocess.run([sys.executable, "rival.py", sys.argv[1], "lock"])
ask()
getattr(fcntl, sys.argv[1])(9, fcntl.LOCK_EX | fcntl.LOCK_NB)  # it is ours, so we can take it again
os.close(9)
ask()
"""


@pytest.mark.parametrize("kind", ["lockf", "flock"])
@pytest.mark.parametrize("verb", ["run -q", "stat -o counts", "run -q -- longpole span step"])
def test_an_inherited_lock_is_the_jobs_to_hold_and_to_release(shell, kind, verb):
    shell.write("rival.py", RIVAL)
    outer, _, inner = verb.rpartition(" -- ")
    wrapper = [PYTHON, "-c", LOCKER, kind]
    job = [PYTHON, "-c", HOLDER, kind]
    assert shell.call(*wrapper, *job).stdout == "held\nfree\n"
    if outer:
        result = shell.call("longpole", *outer.split(), "--", *wrapper, *inner.split(), "--", *job)
    else:
        result = shell.call(*wrapper, "longpole", *inner.split(), "--", *job)
    assert result.stdout == "held\nfree\n"


@pytest.mark.parametrize("start", ["os.waitpid(os.posix_spawn(*call, os.environ), 0)",
                                   "os.execv(*call)"])
def test_a_lock_on_a_program_survives_running_it(anywhere, start):
    anywhere.call("cp", "/usr/bin/timeout", "program")
    job = [PYTHON, "-c", f"""
import fcntl, os, sys
call = "./program", ["timeout", "100", sys.executable, "-c", {ASK!r}]
os.dup2(fd := os.open("program", os.O_RDONLY), 9)
os.close(fd)
fcntl.lockf(9, fcntl.LOCK_SH)
{start}"""]
    assert anywhere.run(*job).stdout == anywhere.call(*job).stdout == "held\n"


@needs_root
def test_the_space_of_a_deleted_program_comes_back_at_once(sampler):
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("cannot make a mount namespace")
    build_split(sampler)
    with open(sampler.directory / "split", "ab") as program:
        program.write(bytes(8 << 20))
    loop = "for i in $(seq 15); do cp ../split $i; ./$i 40; rm $i; done"
    subprocess.run(
        ["unshare", "--mount", "sh", "-ec",
         f'mkdir small; mount -t tmpfs -o size=20m,uid={USER} none small; cd small; exec "$@"', "-",
         *sampler.argv("env", "TMPDIR=.", "longpole", "run", "-qF1000", "-o", "../longpole.data",
                       "--", "sh", "-ec", loop)],
        cwd=sampler.directory, env=sampler.environment, check=True, timeout=TIMEOUT)
    assert share(sampler.report(), "heavy") > 0


def least_that_passes(shell, option, command, low, high, step):
    while high - low > step:
        middle = (low + high) // 2
        status = shell.start("sh", "-c", f"ulimit {option} {middle}; {command}").wait(TIMEOUT)
        low, high = (middle, high) if status else (low, middle)
    return high


@pytest.mark.parametrize("command", ["gcc -c small.c", f"{PYTHON} -c 'bytearray(30 << 20)'"])
def test_a_limit_on_address_space_needs_2_mb_of_slack_at_most(shell, command):
    shell.write("small.c", "int main(void) { return 0; }")
    least = least_that_passes(shell, "-v", command, 0, 1 << 18, 256)
    for limit in least + 2000, least + 8000, least + 17000:
        shell.run("sh", "-c", f"ulimit -v {limit}; {command}")
    assert "probe_lost" not in shell.report().kinds("gaps")


@pytest.mark.skipif(IS_SANITIZED, reason="memory cannot be capped under ASan")
@pytest.mark.parametrize("option, limits", [("-v", range(12000, 60000, 3000)),
                                            ("-n", range(4, 40)), ("-f", [0, 1])])
def test_limits_that_are_too_low_for_the_recorder_do_not_stop_the_job(anywhere, option, limits):
    for limit in limits:
        result = anywhere.call("sh", "-c", f"ulimit {option} {limit}; exec longpole run -- "
                               "sh -c '/bin/echo ran; exit 7'", status=7, may_crash=True)
        assert result.stdout == "ran\n"


def test_a_process_with_threads_can_lock_its_memory(anywhere):
    program = anywhere.compile("locker", """
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
int main(void) {
    pthread_attr_t small; pthread_t thread;
    pthread_attr_init(&small); pthread_attr_setstacksize(&small, 65536);
    pthread_create(&thread, &small, (void *(*)(void *))pause, 0);
    return mlockall(MCL_CURRENT) != 0;
}""", "-pthread")
    least = least_that_passes(anywhere, "-l", program, 0, 6000, 64)
    if least == 6000:
        pytest.skip("the limit on locked memory is too low even without us")
    anywhere.run("sh", "-c", f"ulimit -l {least + 2000}; {program}")


PERF_RECORD = "perf record -q -e cpu-clock:u -o perf.data workload burn 100"


@needs_root
@pytest.mark.parametrize("ours, must_yield", [("$(ulimit -l)", False), ("64", True), ("0", True)])
def test_the_job_can_run_perf_with_no_locked_memory_of_its_own(sampler, ours, must_yield):
    need("perf")
    sampler.become_stranger()
    job = f"workload burn 50; ulimit -l 0; {PERF_RECORD}; workload burn 150; exit 7"
    sampler.call("sh", "-ec", job, status=7)
    sampler.call("sh", "-c", f'ulimit -l {ours}; longpole run -q -- sh -ec "$0"', job, status=7)
    report = sampler.report()
    assert report["profile"]["samples"] > 0
    assert must_yield == ("perf_yielded" in report.kinds("gaps"))
    assert [p["cpu_ns"] // (50 * MS) for p in report.named("workload burn")] == [1, 2, 3]
    assert report.process_cpu() == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.03)
