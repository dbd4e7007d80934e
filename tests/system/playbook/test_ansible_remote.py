"""Over real SSH, and with become."""

from harness import MS
from playbooks import check_cpu_adds_up

TASKS = """
- {name: Connect, ping: }
- {name: Nap, command: sleep 1}
- {name: Closed, raw: "true hunter{{ 1 + 1 }}", no_log: true}
"""


def test_over_ssh(ansible, hosts):
    ansible.shell.environment["ANSIBLE_PIPELINING"] = "0"
    host = hosts.add("web", round_trip_ms=4)
    report = ansible.record(TASKS, hosts)
    assert [server.poll() for server in host.servers] == [None], "the master did not hold `run` up"
    assert [task["status"] for task in report.spans("task")] == ["ok", "changed", "changed"]
    nap = report.span("Nap")
    assert {
        process["command"] for process in report["processes"] if process["span"] == nap["id"]
    } >= {"ssh", "sftp"}
    assert nap["critical_ns"] > max(1000 * MS, nap["cpu_ns"] + 500 * MS)
    (master,) = [process for process in report["processes"] if process["end_ns"] is None]
    assert report["spans"][master["span"]]["kind"] == "playbook"
    assert not report.named("sleep 1"), "the remote side is not part of the job"
    assert {"pipelining=0", "multiplexing=1"} <= set(report.span("Closed")["attributes"])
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
