"""`run` gets its callback in, and leaves the user's settings alone."""

import shutil
from pathlib import Path

import pytest
from harness import PYTHON

STDOUT_CALLBACK = """
from ansible.plugins.callback import CallbackBase
class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE = 2.0, "stdout"
    def v2_runner_on_ok(self, result):
        print("mine says", result._result.get("stdout"))
"""
BECOME_PLUGIN = '''
DOCUMENTATION = """
name: pretend
options: {become_user: {default: x}, become_pass: {}, become_exe: {}, become_flags: {}}
"""
from ansible.plugins.become import BecomeBase
class BecomeModule(BecomeBase):
    name = "pretend"
    def build_become_command(self, command, shell):
        super().build_become_command(command, shell)
        return "PRETEND=yes " + self._build_success_command(command, shell)
'''
SETTINGS = {
    "callback_plugins": ("ANSIBLE_CALLBACK_PLUGINS", "mine"),
    "callbacks_enabled": ("ANSIBLE_CALLBACKS_ENABLED", "task_log"),
    "stdout_callback": ("ANSIBLE_STDOUT_CALLBACK", "terse"),
    "become_plugins": ("ANSIBLE_BECOME_PLUGINS", "become"),
}


@pytest.mark.parametrize("source", ["cfg", "environment", "wrapper's cfg", "wrapper's environment"])
def test_the_users_own_plugins_still_work(ansible, source):
    shell, folder = ansible.shell, "project" if "wrapper" in source else "."
    ansible.add_task_log(f"{folder}/mine")
    shell.write(f"{folder}/mine/terse.py", STDOUT_CALLBACK)
    shell.write(f"{folder}/become/pretend.py", BECOME_PLUGIN)
    ansible.write(
        "- name: Mine\n  shell: echo $PRETEND ${ANSIBLE_BECOME_PLUGINS-unset}\n"
        "  become: true\n  become_method: pretend\n  become_user: other",
        f"{folder}/site.yml",
    )
    (shell.directory / folder).chmod(0o755)
    shutil.chown(shell.directory / folder, shell.uid)
    command = ansible.command()
    if "cfg" in source:
        shell.write(
            f"{folder}/ansible.cfg",
            "[defaults]\n" + "".join(f"{key} = {value}\n" for key, (_, value) in SETTINGS.items()),
        )
    elif "wrapper" in source:
        command = ["env", "PYTHONPATH=", *("=".join(pair) for pair in SETTINGS.values()), *command]
    else:
        shell.environment.update(SETTINGS.values())
    if "wrapper" in source:
        command = ["sh", "-c", 'cd project && "$@"', "-", *command]

    report = ansible.record_command(*command)
    assert ansible.done.stdout == f"mine says yes {'unset' if 'cfg' in source else 'become'}\n"
    assert (shell.directory / folder / "tasks.log").exists() and report.span("Mine")[
        "status"
    ] == "changed"
    assert not list(shell.directory.glob("**/trace"))


def test_the_default_plugin_folders_still_count(ansible):
    ansible.add_task_log(".ansible/plugins/callback")
    ansible.shell.write(".ansible/plugins/become/pretend.py", BECOME_PLUGIN)
    shutil.chown(ansible.shell.directory / ".ansible", ansible.shell.uid)
    ansible.shell.environment["ANSIBLE_CALLBACKS_ENABLED"] = "task_log"
    report = ansible.record(
        "- {raw: test $PRETEND, become: true, become_method: pretend, become_user: other}"
    )
    assert len(ansible.logged_tasks()) == len(report.spans("task")) == 1


def test_ansible_prints_what_it_would_have(ansible):
    ansible.record("- debug:")
    bare = ansible.shell.call(*ansible.command())
    assert (ansible.done.stdout, ansible.done.stderr) == (bare.stdout, bare.stderr)


@pytest.mark.parametrize(
    "start", ["-E -X utf8 {program}", "-m ansible playbook", "-I -m ansible.cli.playbook"]
)
def test_however_python_is_told_to_start_it(ansible, start):
    python = Path(ansible.program).with_name(Path(PYTHON).name)
    ansible.write("- debug:")
    report = ansible.record_command(
        python, *start.format(program=ansible.program).split(), *ansible.command()[1:]
    )
    assert len(report.spans("task")) == 1


def test_an_install_path_with_a_space(debian_ansible):
    ansible = debian_ansible
    spaced = ansible.shell.directory / "my tools"
    for folder in "bin", "lib", "share":
        shutil.copytree(ansible.shell.tools / folder, spaced / folder, symlinks=True)
    ansible.shell.longpole = str(spaced / "bin/longpole")
    assert len(ansible.record("- debug:").spans("task")) == 1


def test_enabled_by_the_user_as_well_it_speaks_once(ansible):
    ansible.enable("longpole", "trace")
    assert len(ansible.record("- debug:").spans("task")) == 1
    assert ansible.trace_text().count('"ph": "B"') == 1


def test_enabled_by_the_user_it_needs_nothing_from_the_environment(debian_ansible):
    debian_ansible.enable("longpole")
    report = debian_ansible.record(
        "- raw: sleep 0.2", prefix=["env", "-u", "LD_PRELOAD", "-u", "LONGPOLE_CHANNEL"]
    )
    assert report.span("raw")["process_count"] > 1 and "ansible_unheard" not in report.kinds("gaps")
