"""What a no_log task was given is nowhere, nor is a vault value or a secret variable."""

import base64
import re
from pathlib import Path

import pytest
from harness import PYTHON
from playbooks import Ansible

SECRET = "hunter2"
TASKS = """
- {name: Open, command: /bin/true visible}
- name: Closed {{ word }}
  shell: sleep 0.2; /bin/true {{ word }}; ./{{ word }}/program
  args: {chdir: "{{ playbook_dir }}"}
  no_log: true
- block:
    - {name: Inherited, command: "/bin/true {{ item }}", args: {chdir: "{{ word }}"},
       loop: ["{{ word }}"], loop_control: {label: "{{ item }}"}}
  no_log: "{{ 1 > 0 }}"
- {name: Detached, shell: "sleep 0.3; /bin/true {{ word }}", async: 30, poll: 1, no_log: true}
- name: "Lookups {{ lookup('pipe', '/bin/echo ' ~ word) }}"
  debug:
  loop: "{{ query('pipe', '/bin/echo ' ~ word) }}"
  delegate_to: localhost
  no_log: true
- {name: Open again, command: /bin/true shown}
- {name: Arguments, debug: {msg: "{{ item }}"}, loop: ["{{ word }}"]}
"""
UNHEARD = """
- {shell: "sleep 0.5; : {{ word }}", no_log: true}
- {shell: "sleep 0.5; : {{ word }}", no_log: true, async: 30, poll: 1}
"""


def prepare(ansible, tasks=TASKS):
    ansible.shell.write("group_vars/all/word.yml", f"word: {SECRET}")
    ansible.shell.write(f"{SECRET}/program", "#!/bin/sh\n").chmod(0o755)
    ansible.write(tasks)


@pytest.mark.parametrize("strategy", ["linear", "free", "mitogen_linear"])
def test_it_is_in_no_recording_or_output(ansible, strategy):
    prepare(ansible)
    ansible.use_strategy(strategy)
    report = ansible.record_command(*ansible.command("a,b"), flags=["-q", "--argv", "full"])
    assert SECRET not in ansible.shell.all_that_is_kept()
    assert len(report.named("true visible")) == 2
    assert len(report.named("true shown")) == 2
    private = [
        process["argv"]
        for process in report["processes"]
        if process["span"] is not None and report["spans"][process["span"]]["private"]
    ]
    known = [argv for argv in private if argv is not None]  # a scan may find one as it ends
    assert len(known) >= 6 and all(len(argv) == 1 for argv in known)
    assert [process["argv"] for process in report.named("true")] == [["true"]] * 6


def test_nor_is_a_path_that_the_worker_itself_reads(debian_ansible):
    prepare(debian_ansible, """
- {debug: {msg: "{{ lookup('file', word ~ '/large') | length }}"}, no_log: true}
""")
    debian_ansible.shell.write(f"{SECRET}/large", "x" * (5 << 20))
    debian_ansible.record_command(*debian_ansible.command(), flags=["-q"])
    assert SECRET not in debian_ansible.shell.all_that_is_kept()


def test_nor_without_the_probe(debian_ansible):
    capture = "proc,perf" if debian_ansible.shell.has_perf else "proc"
    prepare(debian_ansible)
    report = debian_ansible.record_command(
        *debian_ansible.command(), flags=["-q", "--capture", capture]
    )
    assert SECRET not in debian_ansible.shell.all_that_is_kept()
    assert len(report.spans("task")) == 7 and "argv_private" in report.kinds("gaps")


@pytest.mark.parametrize("capture, source", [("auto", "bpf"), ("ptrace", "ptrace")])
def test_nor_where_the_kernel_gives_every_argv(root, capture, source):
    if f"{source} works" not in " ".join(root.call("longpole", "doctor").stdout.split()):
        pytest.skip(f"{source} does not work here")
    ansible = Ansible(root, "debian")
    prepare(ansible)
    report = ansible.record_command(*ansible.command(),
                                    flags=["-q", "--argv", "full", "--capture", capture])
    assert source in report["job"]["capture"] and SECRET not in root.all_that_is_kept()
    assert report.one("true shown")
    assert [process["argv"] for process in report.named("true")] == [["true"]] * 3


@pytest.mark.parametrize("wrapper", ["env -u LONGPOLE_ANSIBLE", "env -u LD_PRELOAD"])
def test_nor_if_the_callback_is_never_loaded(debian_ansible, wrapper):
    prepare(debian_ansible, UNHEARD)
    report = debian_ansible.record_command(*wrapper.split(), *debian_ansible.command())
    assert SECRET not in debian_ansible.shell.all_that_is_kept()
    assert not report["spans"] and report.row("gaps", "ansible_unheard")["count"] == 1


def test_nor_if_it_is_not_loaded_in_a_playbook_that_a_task_runs(debian_ansible):
    ansible = debian_ansible
    prepare(ansible, f"- command: env -u LONGPOLE_ANSIBLE {ansible.program} -i b, inner.yml")
    ansible.write(UNHEARD, "inner.yml")
    report = ansible.record_command(*ansible.command())
    assert SECRET not in ansible.shell.all_that_is_kept()
    assert report.row("gaps", "ansible_unheard")["count"] == 1


def test_a_playbook_beside_a_no_log_task_keeps_its_own_arguments(debian_ansible):
    ansible = debian_ansible
    prepare(
        ansible, "- {raw: 'echo >go; cat done; longpole span {{ word }} -- true', no_log: true}"
    )
    ansible.write("- {name: Beside, command: /bin/true visible}", "other.yml")
    report = ansible.record_command(
        "sh",
        "-c",
        'mkfifo go done; "$@" & cat go; "$1" -i b, other.yml; echo >done; wait',
        "-",
        *ansible.command(),
    )
    assert report.one("true visible")["span"] == report.span("Beside")["id"]
    assert SECRET not in ansible.shell.all_that_is_kept()


@pytest.mark.parametrize("fault", ["OSError", "ValueError"])
def test_nor_if_the_message_that_announces_it_is_lost(debian_ansible, fault):
    """An OSError is a message that found no room; anything else is a fault in the callback."""
    ansible = debian_ansible
    prepare(
        ansible,
        "- command: /bin/true visible\n- command: sleep 0.5\n"
        "- {command: '/bin/true {{ word }}', no_log: true}",
    )
    ansible.use_strategy("mitogen_linear")
    ansible.shell.write(
        "ansible-playbook",
        f"""
import socket
from ansible.cli.playbook import main
sendall, is_broken = socket.socket.sendall, []
def failing(self, data, *flags):
    if b"private=1" in data or (is_broken and b"\\ttime=" in data):
        is_broken.append(True)
        raise {fault}("planted")
    return sendall(self, data, *flags)
socket.socket.sendall = failing
main()""",
    )
    done = ansible.shell.run(PYTHON, "ansible-playbook", *ansible.command()[1:])
    assert done.stderr.count("longpole: no more spans: ValueError: planted") == (fault != "OSError")
    assert SECRET not in ansible.shell.all_that_is_kept()
    report = ansible.shell.report()
    assert (
        report.one("true visible") and report.one("true") and "spans_lost" in report.kinds("gaps")
    )


USES = """
- name: Use {{ V }} here
  command: /bin/true visible {{ V }}
- raw: /bin/true {{ V | string | urlencode }} {{ V | b64encode }}
- shell: /bin/true 'x{{ V }}x' {{ (V ~ "'") | quote }}; true
- script: program {{ V }}
- {command: /bin/true, environment: {ANYTHING: "{{ V }}"}}
- debug: {msg: "{{ lookup('pipe', '/bin/true ' ~ V) | length }}"}
- {command: /bin/true, loop: ["{{ V }}"], loop_control: {label: "{{ item }}"}}
"""
VALUE = "made-up/Value1"
ENCRYPTED = {}  # since ansible-vault is slow to start


def encrypt(ansible, text, verb="encrypt"):
    ansible.shell.write("open", "sesame")
    ansible.shell.environment["ANSIBLE_VAULT_PASSWORD_FILE"] = "open"
    if (verb, text) not in ENCRYPTED:
        vault = Path(ansible.program).with_name("ansible-vault")
        flags = ["--stdin-name", "word"] if verb == "encrypt_string" else ["--output", "-"]
        ENCRYPTED[verb, text] = ansible.shell.call(vault, verb, *flags, stdin=text).stdout
    return ENCRYPTED[verb, text]


def check_value_is_nowhere(ansible, report, count=1):
    kept = ansible.shell.all_that_is_kept()
    for form in "Value1", base64.b64encode(VALUE.encode()).decode()[4:16]:
        assert re.findall(f"[ -~]{{0,60}}{form}", kept) == []
    masked = ["/bin/true", "visible", *["***"] * count]
    assert masked in [process["argv"] for process in report["processes"]]
    assert "spans_lost" not in report.kinds("gaps")


def test_a_vault_value_or_a_secret_variable_is_masked_without_no_log(ansible):
    """Each source has a value of its own, so a leak shows which was missed."""
    values = [f"made-up/Value1{letter * 6}" for letter in "abcdefghi"]
    files = {
        "program": "#!/bin/sh\n",
        "group_vars/all/vault.yml": encrypt(ansible, f"in_file: {values[0]}"),
        "group_vars/all/inline.yml": encrypt(ansible, values[1], "encrypt_string"),
        "extra.yml": encrypt(ansible, f"deep: {{down: [{values[2]}]}}"),
        "included.yml": encrypt(ansible, f"included: {values[3]}"),
        "vault.txt": encrypt(ansible, values[4] + "\n"),
        "host_vars/a.yml": f"service: {{api_token: {values[5]}}}",
        "looked_up.txt": values[6],
        "group_vars/all/alias.yml":
            "alias: '{{ db.password }}'\ndb: {password: \"{{ lookup('file', 'looked_up.txt') }}\"}",
        "result.txt": values[7],
    }
    expressions = ["in_file", "word", "deep.down[0]", "included", "lookup('file', 'vault.txt')",
                   "hostvars.a.service.api_token", "alias", "api_token.stdout", "db_password"]
    for name, text in files.items():
        ansible.shell.write(name, text)
    tasks = "- include_vars: included.yml\n- {command: cat result.txt, register: api_token}"
    for_all = re.sub(r"x?\{\{ [^{}]*\bV\b[^{}]*\}\}x?",
                     lambda use: " ".join(use[0].replace("V", each) for each in expressions), USES)
    report = ansible.record(tasks + for_all, "a", "-e", "@extra.yml",
                            "-e", f"db_password={values[8]}")
    check_value_is_nowhere(ansible, report, len(values))


@pytest.mark.parametrize("strategy", ["free", "mitogen_linear"])
def test_a_vault_value_is_masked_under_other_strategies(debian_ansible, strategy):
    ansible = debian_ansible
    ansible.use_strategy(strategy)
    ansible.shell.write("group_vars/all/a.yml", encrypt(ansible, VALUE, "encrypt_string"))
    tasks = "- command: /bin/true visible {{ word }}"
    check_value_is_nowhere(ansible, ansible.record(tasks, "a,b"))


def test_watching_for_secrets_runs_no_lookup_and_hides_no_host_or_key(ansible):
    ansible.shell.write("group_vars/all/a.yml", encrypt(ansible, "peer: b"))
    ansible.shell.write("group_vars/all/b.yml", """
        secrets: {one: "{{ lookup('pipe', 'echo >>ran; echo made-up') }}"}
        packages: {shown: 1}""")
    tasks = """
        - command: /bin/true {{ secrets.one }} {{ peer }}
        - {command: "/bin/true {{ item.key }}", loop: "{{ packages | dict2items }}"}"""
    ansible.write(tasks)
    ansible.shell.call(*ansible.command("a,b"))
    ran = ansible.shell.directory / "ran"
    bare = ran.read_text()
    report = ansible.record(tasks, "a,b")
    assert ran.read_text() == bare * 2 and len(report.named("true shown")) == 2
    assert sorted(row["name"] for row in report["hosts"]) == ["a", "b"]
    assert "made-up" not in ansible.shell.all_that_is_kept()


def test_the_tasks_of_an_encrypted_file_are_private(ansible):
    tasks = f"- {{name: Named, command: /bin/true {SECRET}}}"
    ansible.shell.write("a.yml", encrypt(ansible, tasks))
    assert ansible.record("- import_tasks: a.yml").span("Named")["private"]
    assert SECRET not in ansible.shell.all_that_is_kept()


def adhoc(ansible, *arguments):
    program = Path(ansible.program).with_name("ansible")
    return [program, "-i", "a,", "all", "-m", "shell", *arguments]


@pytest.mark.parametrize("setting", ["variable", "file"])
def test_the_adhoc_command_honours_no_log(ansible, setting):
    if setting == "file":
        ansible.shell.write("ansible.cfg", "[defaults]\nno_log = true\n")
    else:
        ansible.shell.environment["ANSIBLE_NO_LOG"] = "1"
    report = ansible.record_command(*adhoc(ansible, "-a", f"/bin/true {SECRET}; :"))
    assert report.one("true") and SECRET not in ansible.shell.all_that_is_kept()


@pytest.mark.parametrize("path", [None, "", "mine"])
def test_the_adhoc_command_runs_as_it_does_bare_and_masks_vault_values(ansible, path):
    ansible.shell.write("a.yml", encrypt(ansible, f"word: {VALUE}"))
    ansible.shell.write("mine/sitecustomize.py", "import os; os.environ['MINE'] = 'imported'")
    if path is not None:
        ansible.shell.environment["PYTHONPATH"] = path
    command = adhoc(ansible, "-e", "@a.yml", "-a", "/bin/true visible {{ word }}; "
                    "echo ${PYTHONPATH-unset} {{ lookup('env', 'MINE') }}")
    report = ansible.record_command(*command)
    bare = ansible.shell.call(*command)
    assert (ansible.done.stdout, ansible.done.stderr) == (bare.stdout, bare.stderr)
    check_value_is_nowhere(ansible, report)


def test_an_adhoc_command_that_cannot_load_the_callback_keeps_no_arguments(debian_ansible):
    command = adhoc(debian_ansible, "-a", f"/bin/true {SECRET}; :")
    report = debian_ansible.record_command(*command, flags=("-q", "--capture", "proc"))
    assert SECRET not in debian_ansible.shell.all_that_is_kept()
    assert "ansible_unheard" in report.kinds("gaps")


def test_a_name_that_is_a_vault_value_is_in_no_trace_or_recording(ansible):
    ansible.enable("trace")
    name = encrypt(ansible, VALUE, "encrypt_string").replace("word:", "name:")
    ansible.record(f"- debug:\n  {name}")
    assert (VALUE in ansible.trace_text() + ansible.shell.all_that_is_kept()) is False


def test_the_trace_file_masks_by_value_and_in_names(ansible):
    ansible.enable("trace")
    ansible.shell.environment["DB_PASSWORD"] = "made-up-first"
    ansible.shell.write("group_vars/all/a.yml", encrypt(ansible, "word: made-up-second"))
    ansible.write("""
        - name: Use made-up-first with token=made-up-other
          debug: {msg: a made-up-second made-up-third b}""")
    ansible.shell.call(*ansible.command("a", "-e", "api_key=made-up-third"))
    assert "made-up" not in ansible.trace_text() and "a *** *** b" in ansible.trace_text()
