"""What is planted in a playbook is what the report names."""

import re

import pytest
from harness import MS, stall_prone

pytestmark = stall_prone


def first_row(text, heading):
    return re.search(rf"^{heading}.*\n  (.*)", text, re.MULTILINE)[1]


@pytest.mark.parametrize("strategy", ["linear", "free"])
def test_a_straggler_and_a_heavy_task(ansible, strategy):
    ansible.use_strategy(strategy)
    report = ansible.record(
        """
        - {name: Light, raw: "true"}
        - {name: Migrate, raw: "sleep {{ 3 if inventory_hostname == 'db1' else 0 }}"}
        - {name: Crunch, raw: workload burn 250}
        """,
        "web1,db1,web2,web3",
    )
    assert report["findings"][0]["kind"] == "straggler" and "sleep" not in report.kinds("findings")
    assert re.match("`db1` held up 3 other hosts .* `Migrate`", report["findings"][0]["message"])
    assert report["hosts"][0]["name"] == "db1" and report["hosts"][1]["host_wait_ns"] > 2000 * MS
    assert report["tasks"][0]["name"] == "Crunch" and report["tasks"][0]["cpu_ns"] > 1000 * MS
    assert (report["task_commands"][0]["task"], report["task_commands"][0]["command"]) == (
        0,
        "workload",
    )
    longest = max(
        report["critical_path"], key=lambda segment: segment["end_ns"] - segment["start_ns"]
    )
    assert (report["spans"][longest["span"]]["name"], report["spans"][longest["span"]]["host"]) == (
        "Migrate",
        "db1",
    )

    text = ansible.shell.text()
    assert first_row(text, "Where the").startswith("Migrate (db1) > sleep 3 ")
    assert first_row(text, "Tasks").startswith("Crunch ") and first_row(text, "Hosts").startswith(
        "db1 "
    )
    assert max(map(len, text.splitlines())) <= 80


def test_fifty_hosts_on_two_cores(debian_ansible, two_cores):
    ansible = debian_ansible
    ansible.write("- ping:")
    ansible.shell.call(
        *two_cores,
        "longpole",
        "run",
        "-q",
        "--",
        *ansible.command(",".join(f"h{i}" for i in range(50)), "-f", "25"),
    )
    report = ansible.shell.report()
    parts = report["playbook"]
    assert (
        parts["runqueue_ns"]
        > parts["command_cpu_ns"]
        > parts["worker_cpu_ns"]
        > parts["fork_ns"]
        > 0
    )
    assert parts["controller_cpu_ns"] > parts["fork_ns"]
    assert "The largest of these is waiting for a core." in " ".join(ansible.shell.text().split())
    assert "25 forks shared 2 cores" in report.row("findings", "too_many_forks")["message"]
    assert not {"oversubscribed", "too_few_forks", "many_starts"} & set(report.kinds("findings"))


@pytest.mark.parametrize("pipelining", ["0", "1"])
def test_a_slow_loop_of_cheap_modules(debian_ansible, pipelining):
    debian_ansible.shell.environment["ANSIBLE_PIPELINING"] = pipelining
    report = debian_ansible.record("- {name: Many, ping: , loop: '{{ range(12) | list }}'}")
    assert re.match(
        "`Many` took .* 12 items a host", report.row("findings", "slow_loop")["message"]
    )
    message = report.row("findings", "module_startup")["message"]
    assert "Python started 12 times" in message and ("pipelining" in message) == (pipelining == "0")


def test_fact_gathering(ansible):
    ansible.shell.write("facts/slow.fact", "#!/bin/sh\nsleep 0.5; echo {}").chmod(0o755)
    ansible.shell.write(
        "site.yml", "- {hosts: all, gather_subset: ['!all', '!min', local], fact_path: facts}"
    )
    report = ansible.record_command(*ansible.command())
    assert report.span("Gathering Facts")["module"] == "gather_facts"
    assert report.row("findings", "fact_gathering")["cost_ns"] > 500 * MS


def test_a_busy_controller(ansible):
    report = ansible.record("""
        - {name: Quick, debug: }
        - {name: "Slow {{ lookup('pipe', 'sleep 1') }}", debug: , when: false, no_log: true}
        """)
    assert "for `Slow {{" in report.row("findings", "busy_controller")["message"]


def test_a_healthy_playbook_gets_none_of_these(debian_ansible):
    report = debian_ansible.record("- raw: sleep 0.5", "a,b")
    assert set(report.kinds("findings")) <= {"sleep", "serial"}
