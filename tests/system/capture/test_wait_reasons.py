"""What the bpf source says of a wait that nothing in the job ended, on real devices."""

import ctypes
import errno
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import IN_GUEST, MS, PYTHON, TIMEOUT, state_of, wait_until
from waits import DECOY, MOST_OF_THE_WORK, WORK_MS, each_socket, tcp_pair

ALONE = ["-q", "--capture", "bpf"]
CLONE_NEWNET = 0x40000000


@each_socket
def test_a_daemon_outside_the_job_is_named_and_not_recorded(bpf, make_pair):
    near, far = make_pair()
    with near, far:
        daemon = bpf.start("outsider", "server", str(WORK_MS), stdin=far)
        job = bpf.start("longpole", "run", "--html", "page.html", "--", "waits", "client",
                        stdin=near)
        job.communicate()
    assert (job.returncode, daemon.wait()) == (0, 0)
    report = bpf.report()
    assert [process["label"] for process in report["processes"]] == ["waits client"]
    wait = report["waits"][0]
    assert (wait["label"], wait["reason"], wait["peer"]) == ("waits client", "outside", "outsider")
    assert wait["total_ns"] == report.path_ns(reason="outside") > MOST_OF_THE_WORK
    text = " ".join(bpf.text().split())
    assert "Why it was blocked" in text and " outside: outsider read on " in text, text
    assert wait["stack"].index("client") < wait["stack"].index("_start")


def test_a_timer_is_not_put_down_to_the_thread_that_it_interrupts(bpf, timing):
    core = str(min(os.sched_getaffinity(0)))
    report = bpf.record("taskset", "-c", core, "sh", "-c", f"{DECOY} sleep 0.3")
    with timing:
        assert report.path_share("decoy burn") == 0
        assert report.path_ns(reason="timer", inferred=False) > 250 * MS


def test_a_long_wait_in_python_has_its_python_stack(bpf, timing):
    report = bpf.record(PYTHON, "-S", "-c", "import select, os\n"
                        "def linger(): select.select([os.pipe()[0]], [], [], 0.4)\nlinger()",
                        flags=["-q", "-F", "1"])  # too seldom for any true sample
    with timing:  # the recorder reads it while the wait lasts
        assert [wait["stack"][-2:] for wait in report["waits"] if wait["reason"] == "timer"] == [
            ["linger", "<module>"]]
    assert not report["functions"]


def test_without_perf_a_wait_has_a_reason_and_a_stack_from_the_scans(bpf, timing):
    bpf.perf_errno = errno.EPERM
    report = bpf.record(PYTHON, "-c", "import time; time.sleep(0.4)")
    assert report["job"]["capture"] == ["probe", "proc", "bpf"]
    (stack,) = [wait["stack"] for wait in report["waits"] if wait["reason"] == "timer"]
    with timing:
        assert stack[-1] == "<module>"


def slow_tcp_pair(shell):
    """Moves its thread to a network of its own, where loopback carries 500 bytes a second."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNET):
        pytest.skip("cannot make a network namespace")
    if shell.start("sh", "-c", "ip link set lo up").wait():
        pytest.skip("iproute2 is not installed")
    near, far = tcp_pair()
    throttle = "tc qdisc add dev lo root tbf rate 500bps burst 100 limit 9k"
    if shell.start(*throttle.split()).wait():
        pytest.skip("this kernel cannot slow a link")
    return near, far


def test_a_slow_link_is_blamed(bpf, timing):
    """And not the server, or the thread that the packet interrupts."""
    with ThreadPoolExecutor() as thread:
        near, far = thread.submit(slow_tcp_pair, bpf).result()
    core = str(min(os.sched_getaffinity(0)))
    with near, far:
        bpf.start("taskset", "-c", core, "outsider", "server", stdin=far)
        report = bpf.record("taskset", "-c", core, "bash", "-c",
                            f"{DECOY} waits client <&{near.fileno()}", flags=ALONE,
                            pass_fds=[near.fileno()])
    with timing:  # a late reply finds the link free
        assert report.path_ns_of("waits client", reason="network", inferred=False) > 50 * MS, report
        assert report.path_ns(reason="outside") == 0


@pytest.mark.parametrize("command", ["read line", f"exec head -c {1 << 20} /dev/zero"],
                         ids=["read", "write"])
def test_a_wait_for_a_terminal(bpf, command):
    master, slave = os.openpty()
    run = bpf.start("longpole", "run", *ALONE, "--", "sh", "-c", f"echo $$ >pid; {command}",
                    stdin=slave, stdout=slave)
    os.close(slave)
    job = bpf.wait_for_file("pid")
    wait_until(lambda: state_of(job) == "S")
    time.sleep(0.2)
    with open(master, "r+b", buffering=0) as user:
        user.write(b"\n")
        bpf.start("cat", stdin=user, stdout=subprocess.DEVNULL)
        assert run.wait(TIMEOUT) == 0
    assert bpf.report().path_ns(reason="terminal", inferred=False) > 150 * MS


def test_the_reader_of_a_ptys_master_waits_for_the_program_on_it(bpf):
    report = bpf.record(PYTHON, "-ISc", f"""if True:
        import os
        child, master = os.forkpty()
        if not child:
            os.execlp("sh", "sh", "-c", "workload burn {WORK_MS}; echo done; read line")
        os.read(master, 1)
        os.write(master, b"\\n")
        os.wait()""", flags=ALONE)
    assert report.path_ns_of("workload burn") > MOST_OF_THE_WORK, report


@pytest.fixture
def disk(bpf):
    """A file on one, or the device itself, with nothing in the page cache."""
    if IN_GUEST:
        return "/dev/vda"
    if subprocess.check_output(["stat", "-fc", "%T", bpf.directory]).strip() == b"tmpfs":
        pytest.skip("the tests' folder is on no disk")
    with open(bpf.directory / "file", "wb", buffering=0) as file:
        file.write(os.urandom(2 << 20))
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return "file"


@pytest.mark.parametrize("operands", ["if=/dev/zero of={} oflag=dsync", "if={} of=/dev/null",
                                      "if={} of=/dev/null iflag=direct"],
                         ids=["write", "read", "direct"])
def test_a_wait_for_a_disk(bpf, disk, operands):
    dd = "dd", *operands.format(disk).split(), "bs=64k", "count=20", "status=none"
    # A virtual disk may answer while its guest is paused. The count includes dd's exit.
    if int(bpf.run("time", "--format=%w", *dd, flags=ALONE).stderr) <= 1:
        pytest.skip("by the kernel's own count, dd never had to wait")
    report = bpf.report()
    # A program can meet one of the kernel's locks at any time.
    assert {wait["reason"] for wait in report["waits"]} - {"kernel", "child"} == {"disk"}
    assert report.path_ns(reason="disk", inferred=False) > (20 * MS if IN_GUEST else 0)
