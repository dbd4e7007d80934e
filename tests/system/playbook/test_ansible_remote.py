"""Over real SSH, and with become."""

import shutil
import socket
import subprocess

import pytest
from harness import BUILD, MS, wait_until
from playbooks import check_cpu_adds_up

TASKS = """
- {name: Connect, ping: }
- {name: Nap, command: sleep 1}
- {name: Closed, raw: "true hunter{{ 1 + 1 }}", no_log: true}
"""


def is_listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


@pytest.fixture
def sshd(ansible):
    """Runs as the test's own user, to whom nss_wrapper gives a name and a shell."""
    shell, home = ansible.shell, ansible.shell.directory
    if not (BUILD / "sshd").exists() or not shutil.which("ssh-keygen"):
        pytest.skip("there is no sshd: `make test` unpacks one")
    shutil.copy(BUILD / "sshd", home)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    shell.call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
    gid = int(shell.call("id", "-g").stdout)
    shell.write("passwd", f"tester:x:{shell.uid}:{gid}::{home}:/bin/sh\n")
    shell.write("group", f"tester:x:{gid}:\n")
    shell.write(
        "sshd_config",
        f"ListenAddress 127.0.0.1:{port}\nHostKey {home}/key\nPidFile none\n"
        f"AuthorizedKeysFile {home}/key.pub\nStrictModes no\nPasswordAuthentication no\n"
        "Subsystem sftp /usr/lib/openssh/sftp-server\n",
    )
    shell.start(
        "env",
        "LD_PRELOAD=libnss_wrapper.so",
        f"NSS_WRAPPER_PASSWD={home}/passwd",
        f"NSS_WRAPPER_GROUP={home}/group",
        home / "sshd",
        "-D",
        "-e",
        "-f",
        home / "sshd_config",
        stderr=subprocess.DEVNULL,
    )
    wait_until(lambda: is_listening(port))
    shell.environment.update(
        ANSIBLE_TRANSPORT="ssh",
        ANSIBLE_REMOTE_USER="tester",
        ANSIBLE_REMOTE_PORT=str(port),
        ANSIBLE_PRIVATE_KEY_FILE=str(home / "key"),
        ANSIBLE_PIPELINING="0",
        ANSIBLE_SSH_CONTROL_PATH_DIR=str(home),
        ANSIBLE_SSH_CONTROL_PATH="%(directory)s/master",
        ANSIBLE_SSH_ARGS="-F /dev/null -o ControlMaster=auto -o ControlPersist=600s "
        "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null",
    )
    yield lambda verb: shell.start(
        "ssh", "-F", "/dev/null", "-S", home / "master", "-O", verb, "any"
    ).wait()
    shell.start("ssh", "-F", "/dev/null", "-S", home / "master", "-O", "exit", "any").wait()


def test_over_ssh(ansible, sshd):
    report = ansible.record(TASKS, "127.0.0.1")
    assert sshd("check") == 0, "the master is still there, and did not hold `run` up"
    assert [task["status"] for task in report.spans("task")] == ["ok", "changed", "changed"]
    nap = report.span("Nap")
    assert {
        process["command"] for process in report["processes"] if process["span"] == nap["id"]
    } >= {"ssh", "sftp"}
    assert nap["critical_ns"] > max(1000 * MS, nap["cpu_ns"] + 500 * MS)
    (master,) = [process for process in report["processes"] if process["end_ns"] is None]
    assert report["spans"][master["span"]]["kind"] == "playbook"
    assert not report.named("sleep 1"), "the remote side is not part of the job"
    assert "hunter2" not in ansible.shell.all_that_is_kept()
    check_cpu_adds_up(report)


def test_with_become(ansible):
    ansible.write(f"""
        - name: As another
          shell: {ansible.shell.tools}/bin/workload burn 500; test $(id -un) = daemon
          become: true
          become_user: daemon
        - shell: "sleep 0.5; : hunter2"
          become: true
          become_user: daemon
          no_log: true
        """)
    ansible.shell.call_with_sudo("longpole", "run", "-q", "--", *ansible.command())
    report = ansible.shell.report()
    task = report.span("As another")
    assert task["status"] == "changed" and task["cpu_ns"] > 500 * MS
    assert report.one("workload burn")["span"] == task["id"]
    assert "hunter2" not in ansible.shell.all_that_is_kept()
    check_cpu_adds_up(report)
