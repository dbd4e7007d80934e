"""Every task on every host, with the processes behind it."""

import json
import os
import shutil
import signal
from collections import Counter

import pytest
from harness import MS, PYTHON, TIMEOUT, wait_until
from playbooks import DATA, Ansible, check_cpu_adds_up, length

HOSTS = ["db1", "web1", "web2"]


@pytest.mark.parametrize("strategy", ["linear", "free", "host_pinned", "mitogen_linear"])
def test_every_host_and_task_appears_exactly_once(ansible, strategy):
    shutil.copytree(DATA / "site", ansible.shell.directory, dirs_exist_ok=True)
    ansible.add_task_log("callback_plugins")
    ansible.shell.environment["ANSIBLE_CALLBACKS_ENABLED"] = "task_log"
    ansible.use_strategy(strategy)
    report = ansible.record_command(ansible.program, "-i", "hosts", "-f", "2", "site.yml", status=4)
    tasks = report.spans("task")

    assert sorted((task["host"], task["path"]) for task in tasks) == ansible.logged_tasks()
    once = 1 if "linear" in strategy else 3  # the free strategies ignore run_once
    assert len(tasks) == 20 * 3 + once + 2 + 1  # web2 misses the last, and gone has only the first
    assert not {"spans_lost", "spans_unfinished", "task_untied"} & set(report.kinds("gaps"))

    def statuses(name):
        return Counter(span["status"] for span in report.spans(name=name))

    assert statuses("Reach") == {"ok": 3, "unreachable": 1}
    assert statuses("Configure") == {"changed": 3}
    assert statuses("Background") == {"changed": 1, "skipped": 2}
    assert statuses("Break") == {"failed": 1, "skipped": 2}
    assert (statuses("Shrug"), statuses("item 2")) == ({"ignored": 3}, {"skipped": 3})
    assert {task["name"] for task in tasks if task["handler"]} == {"Restart"}
    assert Counter(
        " > ".join(report.lineage(task["id"])) for task in report.spans(name="Base task")
    ) == {"site.yml > Site > web > base > Base task": 3, "site.yml > Site > base > Base task": 3}
    assert sorted(role["name"] for role in report.spans("role")) == ["base", "base", "web"]
    for span in report["spans"][1:]:
        parent = report["spans"][span["parent"]]
        assert parent["start_ns"] <= span["start_ns"] <= span["end_ns"] <= parent["end_ns"]
    for task in tasks:
        if task["name"].startswith("Greet"):
            assert task["name"] in (f"Greet {task['host']}", "Greet {{ inventory_hostname }}")

    check_cpu_adds_up(report)
    for host in HOSTS:
        span = report["spans"][report.one(f"true {host}")["span"]]
        expected = ("playbook", None) if "mitogen" in strategy else ("task", host)
        assert (span["kind"], span["host"]) == expected
    is_mostly_shared = report["playbook"]["shared_cpu_ns"] > report["playbook"]["command_cpu_ns"]
    assert is_mostly_shared == ("mitogen" in strategy)


def test_an_async_job_belongs_to_its_task_and_an_inventory_script_to_start_up(ansible):
    ansible.shell.write(
        "inventory.sh", '#!/bin/sh\nsleep 4\necho \'{"all": ["a"], "_meta": {"hostvars": {}}}\''
    ).chmod(0o755)
    ansible.write("- {name: Detached, command: workload burn 300, async: 30, poll: 1}")
    report = ansible.record_command(ansible.program, "-i", "inventory.sh", "site.yml")
    assert report.one("workload burn")["span"] == report.span("Detached")["id"]
    assert report.span("Detached")["cpu_ns"] > 300 * MS
    assert report["playbook"]["startup_ns"] > report.path_ns_of("sleep 4") > 3900 * MS
    assert report["forks"]["parent"] == 0
    assert "start-up > sleep 4" in ansible.shell.text()


@pytest.mark.parametrize("strategy", ["host_pinned", "linear"])
def test_waiting_for_a_fork_is_not_running(debian_ansible, strategy):
    debian_ansible.use_strategy(strategy)
    report = debian_ansible.record("- {name: Nap, raw: sleep 1}", "a,b,c", "-f", "1")
    first, second, third = naps = report.spans(name="Nap")
    assert first["end_ns"] <= second["start_ns"] and second["end_ns"] <= third["start_ns"]
    for nap, sleep in zip(naps, report.named("sleep 1"), strict=True):
        assert nap["start_ns"] < sleep["start_ns"] < sleep["end_ns"] < nap["end_ns"]
    # The one fork is taken for at least as long as the command runs, and at most until the next.
    assert first["slot_wait_ns"] == 0
    for place, nap in (1, second), (2, third):
        assert place * 1000 * MS < nap["slot_wait_ns"] <= nap["start_ns"] - first["start_ns"]
    assert all(nap["critical_ns"] > 950 * MS for nap in naps)
    assert "too_few_forks" in report.kinds("findings") and "straggler" not in report.kinds(
        "findings"
    )


def test_loop_items(ansible):
    report = ansible.record("""
        - {name: Timed, command: "sleep {{ item }}", loop: [0.2, 1, 0.2]}
        - name: Untimed
          file: {path: "{{ item.name }}", state: directory}
          loop: [{name: x}, {name: y}]
          loop_control: {label: "folder {{ item.name }}"}
        """)
    items = report.spans("item")
    assert [report.lineage(item["id"])[2:] for item in items] == [
        ["Timed", "item 1"],
        ["Timed", "item 2"],
        ["Timed", "item 3"],
        ["Untimed", "folder x"],
        ["Untimed", "folder y"],
    ]
    assert all(length(item) > ms * MS for item, ms in zip(items, [200, 1000, 200]))
    assert all(item["end_ns"] <= later["start_ns"] for item, later in zip(items, items[1:]))
    assert all(item["inferred"] and item["host"] == "a" and length(item) > 0 for item in items)
    assert [
        process["span"]
        for process in report["processes"]
        if process["argv"][:1] == ["sleep"] and process["argv"] != ["sleep", "0"]
    ] == [item["id"] for item in items[:3]]


@pytest.mark.parametrize(
    "uses",
    [
        "roles: [twice, twice]",
        "tasks: [include_role: {name: twice}, include_role: {name: twice}]",
        "tasks: [import_role: {name: twice}, import_role: {name: twice}]",
        "tasks: [{include_role: {name: twice}, loop: [1, 2]}]",
    ],
    ids=["listed", "included", "imported", "looped"],
)
def test_a_role_used_twice_is_two_spans(ansible, uses):
    ansible.shell.write(
        "roles/twice/tasks/main.yml", "[{name: One, debug: }, {name: Two, debug: }]"
    )
    ansible.shell.write("roles/twice/meta/main.yml", "allow_duplicates: true")
    ansible.shell.write("site.yml", f"- hosts: all\n  gather_facts: false\n  {uses}")
    report = ansible.record_command(*ansible.command("a,b"))
    first, second = roles = report.spans("role")
    assert first["end_ns"] <= second["start_ns"]
    for role in roles:
        assert report["spans"][role["parent"]]["kind"] == "play"
        assert [task["name"] for task in report["spans"] if task["parent"] == role["id"]] == [
            "One",
            "One",
            "Two",
            "Two",
        ]
    assert [(row["count"], row["total_ns"]) for row in report["roles"]] == [
        (2, length(first) + length(second))
    ]


def test_a_name_is_rendered_for_each_host_where_ansible_does_that(debian_ansible):
    report = debian_ansible.record("- {name: 'Greet {{ inventory_hostname }}', debug: }", "a,b")
    assert [task["name"] for task in report.spans("task")] == ["Greet a", "Greet b"]
    assert [task["name"] for task in report["tasks"]] == ["Greet {{ inventory_hostname }}"]


def test_an_include_that_cannot_be_read_has_failed(ansible):
    ansible.enable("trace")
    report = ansible.record("- include_tasks: absent.yml", "a,b", status=2)
    assert [task["status"] for task in report.spans("task")] == ["failed"] * 2
    ends = [event["args"] for event in json.loads(ansible.trace_text()) if event["ph"] == "E"]
    assert ends == [{"status": "failed"}] * 2
    assert "include_tasks (2 failed)" in ansible.shell.text()


def test_several_playbooks_batches_and_a_playbook_inside_a_task(debian_ansible):
    ansible = debian_ansible
    ansible.write("- {name: Inner, debug: }", "inner.yml")
    ansible.shell.write(
        "batches.yml", "- {hosts: all, serial: 1, gather_facts: false, tasks: [debug: ]}"
    )
    report = ansible.record(
        f"- {{name: Outer, command: '{ansible.program} -i c, inner.yml', run_once: true}}",
        "a,b",
        "batches.yml",
    )
    assert [span["name"] for span in report.spans("playbook")] == [
        "batches.yml",
        "site.yml",
        "inner.yml",
    ]
    assert len(report.spans("play")) == 4
    assert report.lineage(report.span("Inner")["id"]) == [
        "site.yml",
        "all",
        "Outer",
        "inner.yml",
        "all",
        "Inner",
    ]
    assert report.span("Inner")["critical_ns"] > 0


def test_a_killed_playbook_leaves_its_open_spans_unfinished(ansible):
    ansible.write("- {name: Done, debug: }\n- {name: Stuck, raw: echo $$ >pid; exec sleep 60}")
    run = ansible.shell.start_run(*ansible.command())
    sleeper = int(ansible.shell.wait_for_file("pid"))
    report = wait_until(lambda: (seen := ansible.shell.report()).spans(name="Stuck") and seen)
    os.kill(report["processes"][0]["pid"], signal.SIGKILL)
    assert run.wait(TIMEOUT) == -signal.SIGKILL
    os.kill(sleeper, signal.SIGKILL)
    report = ansible.shell.report()
    assert [(span["name"], span["unfinished"]) for span in report["spans"]] == [
        ("site.yml", True),
        ("all", True),
        ("Done", False),
        ("Stuck", True),
    ]
    assert report.span("Stuck")["end_ns"] == report["job"]["wall_ns"]


def test_memory_and_cpu_per_task_need_no_set_up(debian_ansible):
    report = debian_ansible.record(
        "- {name: Big, raw: workload touch 200}\n- {name: Small, debug: }"
    )
    big, small = (
        next(row for row in report["tasks"] if row["name"] == name) for name in ("Big", "Small")
    )
    assert big["peak_rss_bytes"] > 200 << 20 > 2 * small["peak_rss_bytes"] and small["cpu_ns"] > 0


def test_results_are_neither_stored_nor_held(anywhere):
    ansible, sizes, peaks = Ansible(anywhere, "debian"), [], []
    ansible.enable("trace")
    for count in 5, 25:  # of 5 MB each
        report = ansible.record("- raw: head -c 3750000 /dev/urandom | base64 -w0\n" * count,
                                flags=["-q", "--no-stacks"])  # a slow machine gives more samples
        sizes.append((ansible.shell.directory / "longpole.data").stat().st_size / count)
        peaks.append(report["processes"][0]["peak_rss_bytes"])
    assert max(sizes) < 20_000 and peaks[1] < peaks[0] + (50 << 20)


@pytest.mark.parametrize("shift", ["@2020-01-01 00:00:00", "2020-01-01 00:00:00", "+0 x0.01"])
def test_the_callbacks_times_are_right_under_faketime(debian_ansible, shift):
    """Python's clocks are then shifted, stopped or slowed."""
    if not shutil.which("faketime"):
        pytest.skip("faketime is not installed")
    debian_ansible.shell.write("job.py", f"""
import os, sys
sys.path.insert(0, "{debian_ansible.collection}/plugins/plugin_utils")
from longpole_callback.channel import Channel
channel = Channel()
channel.send("begin", "1", name="step")
os.system("env -u LD_PRELOAD sleep 0.3")
channel.send("end", "1")
channel.close(b"\\\\n")""")
    report = debian_ansible.record_command("faketime", "-f", shift, PYTHON, "job.py")
    assert report.span("step")["start_ns"] > 0 and length(report.span("step")) >= 300 * MS


def test_a_playbook_under_faketime_has_its_processes_inside_their_tasks(debian_ansible):
    if not shutil.which("faketime"):
        pytest.skip("faketime is not installed")
    report = debian_ansible.record("- {name: Nap, raw: sleep 0.3}",
                                   prefix=["faketime", "2020-01-01"])
    task, process = report.span("Nap"), report.one("sleep 0.3")
    assert task["start_ns"] < process["start_ns"] and length(task) >= 300 * MS
    assert "spans_lost" not in report.kinds("gaps")


def test_the_callback_reads_no_field_that_ansible_deprecates(ansible):
    """From ansible-core 2.21, reading `task_fields` warns. Here it fails the callback."""
    ansible.shell.write("callback_plugins/strict.py", """
import sys
from ansible.executor.task_result import TaskResult
from ansible.plugins.callback import CallbackBase
def get(result, name):
    assert "task_fields" not in name or "hooks.py" not in sys._getframe(1).f_code.co_filename
    return object.__getattribute__(result, name)
TaskResult.__getattribute__ = get
class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0""")
    report = ansible.record("- {name: 'On {{ inventory_hostname }}', debug: }")
    assert [span["status"] for span in report.spans("task")] == ["ok"]
    assert "DEPRECATION" not in ansible.done.stderr
