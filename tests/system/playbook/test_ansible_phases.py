"""The SSH phases of real playbooks, against real servers."""

from harness import MS
from playbooks import length
from recording_format import SSH_ACTIVITIES, SSH_FLAGS, SSH_PHASE, UNKNOWN, read_records

NO_MASTER = "ansible_ssh_args=-oControlMaster=no"
# The hosts go their own ways, so that the play lasts only as long as one of them.
TASKS = """
- {name: Nap, raw: sleep 0.2, when: "inventory_hostname != 'gate'"}
- {name: Module, ping: , when: "inventory_hostname == 'plain'", vars: {ansible_pipelining: false}}
- {name: Piped, ping: , become: true, become_user: root, when: "inventory_hostname == 'jumped'"}
- when: inventory_hostname == 'web'
  block:
    - {name: Here, raw: "true", delegate_to: localhost}
    - {name: Closed, raw: "true", no_log: true, loop: [1, 2]}
    - {name: Drain, raw: "true", delegate_to: slow_shell}
    - {name: Until, raw: "test -e f || ! touch f", register: it, until: it.rc == 0, delay: 1}
"""


def phases_of(report, name, host):
    return {row["phase"]: row for row in report["ssh_phases"]
            if (report["tasks"][row["task"]]["name"], row["host"]) == (name, host)}


def counts_of(report, name, host):
    return {phase: row["count"] for phase, row in phases_of(report, name, host).items()
            if row["count"]}


def check_phases_add_up(report):
    for task in report.spans("task"):
        if phases := phases_of(report, task["name"], task["host"]):
            assert sum(row["total_ns"] for row in phases.values()) == length(task)


def test_the_phases_of_each_kind_of_host_and_task(ansible, hosts):
    ansible.use_strategy("free")
    sudo = ansible.shell.write("sudo", '#!/bin/sh\nuntil [ "$1" = /bin/sh ]; do shift; done\n"$@"')
    sudo.chmod(0o755)
    hosts.add("web", login_ms=300)
    hosts.add("plain", login_ms=100, variables=NO_MASTER)
    hosts.add("gate", login_ms=100)
    hosts.add("jumped", login_ms=100, ssh_config="ProxyJump gate",
              variables=f"ansible_become_exe={sudo}")
    hosts.add("slow_shell", sshd_config='ForceCommand sleep 0.2; eval "$SSH_ORIGINAL_COMMAND"')
    hosts.add("dead", login_ms=100, sshd_config="DenyUsers *")
    report = ansible.record(TASKS, hosts, "--forks=6", status=4)
    check_phases_add_up(report)

    by_host = {row["host"]: row for row in report["ssh_hosts"]}
    for name in "web", "plain", "jumped":
        assert by_host[name]["connections"] == hosts[name].logins
        assert by_host[name]["inferred"] == (name == "plain")
    assert by_host["slow_shell"]["round_trips"] == 2
    assert by_host["slow_shell"]["quickest_round_trip_ns"] > 200 * MS
    assert (by_host["dead"]["connections"], by_host["dead"]["round_trips"]) == (0, 0)
    for host, login_ms in ("web", 300), ("plain", 100), ("jumped", 200), ("dead", 100):
        nap = phases_of(report, "Nap", host)
        assert nap["connect"]["total_ns"] > login_ms * MS
        assert "execute" not in nap if host == "dead" else nap["execute"]["total_ns"] > 200 * MS

    module = counts_of(report, "Module", "plain")
    assert module.pop("connect") == sum(module.values())
    assert module.pop("prepare") >= 2 and module == {"transfer": 1, "execute": 1, "clean_up": 1}
    assert counts_of(report, "Piped", "jumped") == {"execute": 1}
    assert counts_of(report, "Closed", "web") == counts_of(report, "Until", "web") == {"execute": 2}
    assert phases_of(report, "Until", "web")["execute"]["total_ns"] > 1000 * MS
    assert phases_of(report, "Here", "web") == phases_of(report, "Nap", "gate") == {}

    marks = [record.values for record in read_records(ansible.shell.directory / "longpole.data")
             if record.kind == SSH_PHASE and record.values[0] != UNKNOWN]
    assert sum(mark[3] == SSH_ACTIVITIES.index("retry_delay") for mark in marks) == 1
    assert sum(bool(mark[4] & SSH_FLAGS["for_module"]) for mark in marks) == (
        by_host["plain"]["round_trips"] - 2)


def test_under_mitogen_the_first_task_connects(ansible, hosts):
    ansible.use_strategy("mitogen_linear")
    ansible.shell.environment["ANSIBLE_HOST_KEY_CHECKING"] = "0"
    host = hosts.add("web", login_ms=200)
    report = ansible.record("[{name: First, ping: }, {name: Nap, command: sleep 0.2}]", hosts)
    check_phases_add_up(report)
    assert counts_of(report, "First", "web") == {"connect": host.logins, "execute": 1}
    assert phases_of(report, "First", "web")["connect"]["total_ns"] > 200 * MS
    nap = phases_of(report, "Nap", "web")
    assert list(nap) == ["prepare", "execute", "clean_up"] and nap["execute"]["total_ns"] > 200 * MS
