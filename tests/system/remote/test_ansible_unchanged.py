"""A playbook does and prints the same under --remote."""

import re

from remote_runs import REMOTE, leftovers, recorded_hosts, results, write_program

TASKS = """
- raw: 'echo $0 $SHLVL; test -t 0 && echo terminal; greet; echo raw >>runs; exit 3'
  ignore_errors: true
- setup: {gather_subset: "!all,!min,env", filter: ansible_env}
- set_fact: {seen: "{{ ansible_env }}"}
- command: {cmd: tee -a runs, stdin: module}
- script: script.sh
"""
CHANGING = re.compile(r"'(SSH_\w+|start|end|delta)': '[^']*'")


def test_bare_against_remote(ansible, hosts):
    hosts.add("dash", variables="ansible_pipelining=false ansible_ssh_extra_args=-tt")
    hosts.add("bash", shell="/bin/bash", round_trip_ms=2)
    (hosts["bash"].home / ".bashrc").write_text("echo welcome >&2; greet() { echo hello; }")
    write_program(ansible.shell, "script.sh", "echo script | tee -a runs; echo noise >&2")
    ansible.write(TASKS)
    bare = results(ansible.shell.call(*ansible.command(hosts, "-v")))
    done = ansible.shell.run(*ansible.command(hosts, "-v"), flags=REMOTE)
    assert "longpole:" not in done.stdout + done.stderr
    for name, host in hosts.by_name.items():
        assert len(bare[name]) == 4 and "terminal" in bare[name][0]["stdout"]
        assert CHANGING.sub("", str(results(done)[name])) == CHANGING.sub("", str(bare[name]))
        assert (host.home / "runs").read_text().split() == ["raw", "module", "script"] * 2
    report = ansible.shell.report()
    assert recorded_hosts(report) == {"dash", "bash"}
    assert not {"remote_unrecorded", "remote_left", "remote_unused"} & set(report.kinds("gaps"))
    assert leftovers(hosts) == []


def test_secrets_errors_and_other_uses_of_ssh(ansible, hosts):
    """The host's shell logs each command that it is given."""
    log = write_program(ansible.shell, "sh", 'echo "$2" >>~/commands; exec /bin/sh "$@"')
    host = hosts.add("web", shell=log)
    shell = ansible.shell
    shell.write("open", "sesame")
    shell.environment["ANSIBLE_VAULT_PASSWORD_FILE"] = "open"
    vault = shell.call("ansible-vault", "encrypt", "--output", "-",
                       stdin="word: Opaque1Value\nunused: Never2Sent")
    shell.write("group_vars/all/vault.yml", vault.stdout)
    write_program(shell, "failing-python", "cat >/dev/null; echo last words >&2; exit 255")
    ansible.write(f"""
        - command: /bin/true visible {{{{ word }}}}
        - {{command: /bin/true hunter2, no_log: true}}
        - local_action: raw ssh -F {hosts.ssh_config} web echo plain
        - ping:
          vars: {{ansible_python_interpreter: {shell.directory}/failing-python}}
          ignore_unreachable: true
        """)
    done = shell.run(*ansible.command(hosts, "-v"), flags=(*REMOTE, "--no-stacks"))
    assert results(done)["web"][-1]["msg"].strip().endswith("ssh: last words")
    assert ["/bin/true", "visible", "***"] in [row["argv"] for row in shell.report()["processes"]]
    assert not re.search("Opaque1Value|hunter2", shell.all_that_is_kept())
    commands = (host.home / "commands").read_text()
    assert "\necho plain\n" in commands and not re.search("Opaque1Value|Never2Sent", commands)
    assert re.findall(r"longpole-remote run \w+ (.*?) -- ", commands) == [
        "--argv masked --no-stacks" + flag for flag in ("", " --private", "")]
