"""Where anything is in doubt, a command runs untouched and once, and a gap says why."""

import socket

import pytest
from playbooks import Ansible
from remote_runs import REMOTE, leftovers, recorded_hosts, results, write_program

# With an executable, `raw` has the form of a module's command, and costs far less.
AS_MODULE = "- {raw: echo ran | tee -a ~/runs, args: {executable: /bin/sh}, ignore_errors: true}\n"
LOGGING_SHELL = 'echo "$2" >>~/commands; exec /bin/sh "$@"'


@pytest.fixture
def ansible(anywhere):
    return Ansible(anywhere, "debian")


def check_reasons(report, reasons):
    told = report.row("gaps", "remote_unrecorded")["message"]
    assert "the callback failed" not in told
    for host, reason in reasons.items():
        assert any(host in part and reason in part for part in told.split("; ")), (host, told)


def test_hosts_that_cannot_take_the_helper(ansible, hosts):
    def add(name, script, **options):
        hosts.add(name, shell=write_program(ansible.shell, f"{name}/sh", script), **options)

    write_program(ansible.shell, "arm/uname", "echo Linux armv7l")
    add("arm", f'PATH={ansible.shell.directory}/arm:$PATH exec /bin/sh "$@"')
    add("full", 'trap "" XFSZ; ulimit -f 100; exec /bin/sh "$@"')
    add("picky", """case $2 in *longpole*) echo ours | tee -a ~/calls >&2; exit 255; esac
                    exec /bin/sh "$@" """)
    add("silent", 'case $2 in *longpole*) exec cat; esac; exec /bin/sh "$@"',
        variables="ansible_ssh_timeout=1 ansible_ssh_args='-o ConnectTimeout=60'")
    hosts.add("forced", sshd_config='ForceCommand eval "$SSH_ORIGINAL_COMMAND"')
    hosts.add("readonly")
    (hosts["readonly"].home / "runs").touch()
    (hosts["readonly"].home / "runs").chmod(0o666)
    hosts["readonly"].home.chmod(0o500)
    ansible.write(AS_MODULE * 2)
    done = ansible.shell.run(*ansible.command(hosts, "-v", "-f", "9"), flags=REMOTE)
    hosts["readonly"].home.chmod(0o700)
    for name, host in hosts.by_name.items():
        assert [each["stdout"] for each in results(done)[name]] == ["ran\r\n"] * 2
        assert (host.home / "runs").read_text() == "ran\n" * 2
    assert (hosts["picky"].home / "calls").read_text() == "ours\n", "it is not tried again"
    assert leftovers(hosts) == []
    check_reasons(ansible.shell.report(), {
        "arm": "Linux armv7l", "full": "home is full", "picky": "restricted shell",
        "silent": "did not answer", "forced": "has a forced command", "readonly": "read-only"})


def test_raw_comes_first(ansible, hosts):
    logger = write_program(ansible.shell, "sh", LOGGING_SHELL)
    hosts.add("switch", shell=logger, variables="text='show version'")
    hosts.add("keyed", key_options='command="echo forced >>~/commands"', variables="text=id")
    hosts.add("jailed", shell="/bin/rbash", variables="text='echo jailed'")
    hosts.add("plain", variables="text='sleep 0'")
    # Only a connection that is open already can still reach this one.
    master = f"-o ControlPath={ansible.shell.directory}/master"
    shut = hosts.add("shut", variables=f"text=id ansible_ssh_args='{master}'")
    ansible.shell.call("sh", "-c", f"ssh -F {hosts.ssh_config} {master} -fNM shut >/dev/null 2>&1")
    (shut.folder / "authorized_keys").write_text("")
    ansible.write("""
        - {raw: "{{ text }}", ignore_errors: true}
        - {raw: id, args: {executable: /bin/sh}, when: inventory_hostname == "switch"}
        """)
    done = ansible.shell.run(*ansible.command(hosts, "-v"), flags=REMOTE)
    assert results(done)["jailed"][0]["stdout"] == "jailed\r\n"
    assert (hosts["switch"].home / "commands").read_text().startswith("show version\n")
    assert (hosts["keyed"].home / "commands").read_text() == "forced\n"
    report = ansible.shell.report()
    assert recorded_hosts(report) == {"plain", "switch"} and leftovers(hosts) == []
    check_reasons(report, {"switch": "network device", "keyed": "has a forced command",
                           "jailed": "restricted shell", "shut": "not known to have a shell"})


def test_a_failed_login_is_ansibles_own_attempt(ansible, hosts):
    hosts.add("denied", key_options='from="192.0.2.1"')
    late = hosts.add("late", key_options='from="192.0.2.1"')
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        hosts.register("down", unused.getsockname()[1])
        keys = ansible.shell.call("cat", hosts.key.with_suffix(".pub")).stdout
        (late.folder / "authorized_keys").chmod(0o666)
        ansible.write(f"""
            - {{raw: id, ignore_unreachable: true}}
            - local_action: raw echo {keys.strip()} >{late.folder}/authorized_keys
              run_once: true
            - {{ping: , ignore_unreachable: true}}
            """)
        done = ansible.shell.run(*ansible.command(hosts, "-v"), flags=REMOTE)
    assert hosts["denied"].logins == 2
    raw, module = [each["msg"].strip() for each in results(done)["down"]]
    assert raw.startswith("Failed to connect to the host via ssh: ssh: connect to host")
    assert module.startswith("Data could not be sent") and "debug" not in raw + module
    assert raw.endswith("Connection refused") and module.endswith("Connection refused")
    assert recorded_hosts(ansible.shell.report()) == {"late"}
