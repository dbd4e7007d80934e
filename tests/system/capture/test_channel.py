"""The channel hears the job's descendants, under any conditions, and nobody else."""

import subprocess

import pytest
from harness import MS, PYTHON, TIMEOUT, USER, needs_root

CONNECT = """
import os, socket, struct
_, _, pid, namespace, _ = os.environ["LONGPOLE_CHANNEL"].split(":")
def send(data):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(f"\\0longpole/1/{namespace}/{pid}")
        connection.sendall(data)
def header(version, size):
    return struct.pack("HHI", version, 1, size).ljust(128, b"\\0")
"""


def test_it_survives_closing_every_descriptor(shell):
    report = shell.record(PYTHON, "-c", "import os; os.closerange(0, 9999);"
                          "os.spawnv(os.P_WAIT, '/bin/true', ['true', 'heard'])")
    assert report.one("true heard")["exit_code"] == 0 and report["forks"]["timed"] == 1


def test_a_stopped_recorder_holds_nothing_up_and_misses_nothing(shell):
    report = shell.record_with_recorder_stopped("for i in $(seq 500); do /bin/true $i; done")
    assert [process["argv"][1] for process in report["processes"]
            if process["command"] == "true"] == [str(i) for i in range(1, 501)]
    assert "probe_lost" not in report.kinds("gaps")


def test_what_does_not_fit_is_counted_and_never_misattributed(shell):
    report = shell.record_with_recorder_stopped(
        "big=$(seq -s. 20000); for i in $(seq 250); do /bin/true $i $big; done")
    assert report.row("gaps", "probe_lost")["count"] > 0
    heard = [process for process in report["processes"][3:] if process["argv"]]
    assert 50 < len(heard) < 250
    assert [process["argv"][1] for process in heard] == [str(i + 1) for i in range(len(heard))]


def test_a_process_outside_the_job_is_not_heard_even_with_its_environment(shell):
    run = shell.start_run("sh", "-c", "echo $LD_PRELOAD $LONGPOLE_CHANNEL >env; read go",
                          stdin=subprocess.PIPE)
    preload, channel = shell.wait_for_file("env").split()
    for address in channel, channel.rpartition(":")[0] + ":2147483647":  # the ring, the socket
        shell.call("env", f"LD_PRELOAD={preload}", f"LONGPOLE_CHANNEL={address}", "sleep", "0.2")
    run.communicate("\n", timeout=TIMEOUT)
    report = shell.report()
    assert len(report["processes"]) == 1 and "outsiders" in report.kinds("gaps")


@needs_root
def test_descendants_under_another_user_are_heard(shell):
    shell.uid = 0
    report = shell.record("setpriv", f"--reuid={USER}", "sh", "-c",
                          "for i in $(seq 100); do /bin/true $i; done")
    assert [process["argv"] for process in report["processes"][2:]] == [
        ["/bin/true", str(i)] for i in range(1, 101)]
    assert report["forks"]["timed"] == 101


def test_descendants_in_another_pid_namespace_are_heard_under_their_real_pids(shell):
    unshare = ["unshare", "--map-root-user", "--pid", "--fork"]
    if shell.start(*unshare, "true").wait() != 0:
        pytest.skip("ordinary users cannot make namespaces here")
    script = "(read pid _ </proc/self/stat; echo $pid; exec workload burn 200); :"
    real_pid = int(shell.run(*unshare, "sh", "-c", script).stdout)
    report = shell.report()
    assert len(report["processes"]) == 3 and report.one("workload burn")["pid"] == real_pid
    assert report.path_ns_of("workload burn") > 180 * MS


def test_malformed_messages_are_counted(shell):
    report = shell.record(PYTHON, "-c", CONNECT + "send(b'short'); send(header(1, 1 << 30));"
                          "send(header(1, 200)); send(header(9, 128))")
    assert report.row("gaps", "malformed_messages")["count"] == 4
