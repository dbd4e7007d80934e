"""Runs real playbooks, with Debian's Ansible and with the newest."""

import json
import os
import shutil
import textwrap
from pathlib import Path

import pytest
from harness import PYTHON, SOURCE

DATA = SOURCE / "tests/data"


class Ansible:
    def __init__(self, shell, version):
        directory = {"debian": "/usr/bin", "newest": os.environ.get("LONGPOLE_NEWEST_ANSIBLE")}
        if not directory[version]:
            pytest.skip("LONGPOLE_NEWEST_ANSIBLE does not name the bin folder of another Ansible")
        self.program = str(Path(directory[version], "ansible-playbook"))
        if not os.path.exists(self.program):
            pytest.skip(f"{self.program} is not installed")
        self.shell = shell
        self.collection = shell.tools / "share/longpole/ansible"
        shell.environment.update(
            ANSIBLE_TRANSPORT="local",
            ANSIBLE_PYTHON_INTERPRETER=PYTHON,
            ANSIBLE_PIPELINING="1",
            ANSIBLE_REMOTE_TEMP=str(shell.directory / "remote"),
            ANSIBLE_ASYNC_DIR=str(shell.directory / "async"),
        )

    def write(self, tasks, name="site.yml", gather_facts=False):
        self.shell.write(
            name,
            f"- hosts: all\n  gather_facts: {gather_facts}\n  tasks:\n"
            + textwrap.indent(textwrap.dedent(tasks), "    "),
        )

    def command(self, hosts="a", *flags):
        """`hosts` are names of local ones with commas between, or the fixture `hosts`."""
        inventory = f"{hosts}," if isinstance(hosts, str) else hosts.inventory
        return [self.program, "-i", inventory, *flags, "site.yml"]

    def record(self, tasks, hosts="a", *flags, prefix=(), **options):
        self.write(tasks)
        return self.record_command(*prefix, *self.command(hosts, *flags), **options)

    def record_command(self, *command, **options):
        self.done = self.shell.run(*command, **options)
        assert "longpole:" not in self.done.stderr
        return self.shell.report()

    def use_strategy(self, name):
        if "mitogen" in name and not self.program.startswith("/usr/bin/"):
            pytest.skip("Mitogen is installed only for Debian's Ansible")
        self.shell.environment["ANSIBLE_STRATEGY"] = name
        # Mitogen looks only at the variable.
        self.shell.write("group_vars/all/python.yml", f"ansible_python_interpreter: {PYTHON}")

    def enable(self, *names):
        self.shell.environment.update(
            ANSIBLE_CALLBACK_PLUGINS=str(self.collection / "plugins/callback"),
            ANSIBLE_CALLBACKS_ENABLED=",".join(names),
        )

    def add_task_log(self, folder):
        (self.shell.directory / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(DATA / "task_log.py", self.shell.directory / folder)

    def logged_tasks(self):
        lines = (self.shell.directory / "tasks.log").read_text().splitlines()
        return sorted(tuple(json.loads(line)) for line in lines)

    def trace_text(self, folder="trace"):
        (path,) = (self.shell.directory / folder).glob("trace-*.json")
        return path.read_text()


def length(span):
    return span["end_ns"] - span["start_ns"]


def check_cpu_adds_up(report):
    parts = report["playbook"]
    in_tasks = sum(span["cpu_ns"] for span in report.spans("task"))
    assert in_tasks == parts["worker_cpu_ns"] + parts["command_cpu_ns"]
    assert in_tasks + parts["controller_cpu_ns"] + parts["shared_cpu_ns"] == report["job"]["cpu_ns"]
    for table in "tasks", "hosts", "modules":
        assert sum(row["cpu_ns"] for row in report[table]) == in_tasks
