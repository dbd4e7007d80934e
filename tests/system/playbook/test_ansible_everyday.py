"""The ad-hoc command as pipx runs it, and tasks that only their columns tell apart."""

import shutil
from pathlib import Path


def test_the_adhoc_command_gets_spans_when_python_ignores_its_environment(ansible):
    program = Path(ansible.program).with_name("ansible")
    python = program.read_text().splitlines()[0].removeprefix("#!").split()[-1]
    ansible.shell.write("ansible.cfg", "[inventory]\nenable_plugins = mine\n")
    ansible.shell.write("plugins/mine.py", """
from ansible.plugins.inventory import BaseInventoryPlugin
class InventoryModule(BaseInventoryPlugin):
    def parse(self, inventory, *_, **__):
        inventory.add_host("listed")
""")
    ansible.shell.environment["ANSIBLE_INVENTORY_PLUGINS"] = "plugins"
    report = ansible.record_command(
        shutil.which(python), "-E", program, "-i", "ansible.cfg", "all", "-o", "-m", "shell", "-a",
        "echo $ANSIBLE_INVENTORY_PLUGINS ${ANSIBLE_INVENTORY_ENABLED-unset}")
    assert ansible.done.stdout == "listed | CHANGED | rc=0 | (stdout) plugins unset\n"
    assert [(span["name"], span["host"], span["status"]) for span in report.spans("task")] == [
        ("shell", "listed", "changed")]
    assert "ansible_unheard" not in report.kinds("gaps")


def test_namesakes_on_one_line_and_in_roles(ansible):
    for role in "web", "db":
        ansible.shell.write(f"roles/{role}/tasks/main.yml", "- {name: Install, debug: {}}\n")
    ansible.shell.write("site.yml", "- hosts: all\n  gather_facts: false\n  roles: [web, db]\n"
                        "  tasks: [{debug: {}}, {debug: {}}]\n")
    report = ansible.record_command(*ansible.command())
    assert [span["label"] for span in report.spans("task")] == [
        "Install (web/tasks/main.yml:1)", "Install (db/tasks/main.yml:1)",
        "debug (site.yml:4:11)", "debug (site.yml:4:24)"]
    for name, label in [("db : Install", "Install (db/tasks/main.yml:1)"),
                        ("site.yml:4:24", "debug (site.yml:4:24)")]:
        narrowed = ansible.shell.report("--task", name)
        (task,) = (task for task in report["tasks"] if task["label"] == label)
        assert [row["label"] for row in narrowed["tasks"]] == [label]
        assert narrowed["job"]["cpu_ns"] == task["cpu_ns"]
