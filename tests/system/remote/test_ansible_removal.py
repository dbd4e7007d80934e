"""The helper is sent once, and nothing of it is left."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import TIMEOUT, need, wait_until
from playbooks import Ansible
from remote_runs import REMOTE, leftovers, recorded_hosts, results, write_program

PASSWORD = "pass word"


def start_waiting(ansible, hosts):
    """An ad-hoc command, which is under way on each host when this returns."""
    run = ansible.shell.start(
        "longpole", "run", *REMOTE, "--", "ansible", "all", "-i", hosts.inventory, "-m", "raw",
        "-a", "executable=/bin/sh touch started; exec cat")
    wait_until(lambda: all((host.home / "started").exists() for host in hosts.by_name.values()))
    assert leftovers(hosts) == sorted(hosts.by_name)
    return run


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_after_a_signal_to_the_whole_group(anywhere, hosts, number):
    anywhere.environment["TMPDIR"] = str(anywhere.directory)
    hosts.add("web")
    run = start_waiting(Ansible(anywhere, "debian"), hosts)
    (folder,) = hosts["web"].home.glob(".longpole*")
    assert folder.stat().st_mode & 0o777 == 0o700
    os.killpg(run.pid, number)
    run.wait(TIMEOUT)
    if number == signal.SIGKILL:
        wait_until(lambda: not any(anywhere.directory.glob("longpole-remote-*")))
    assert leftovers(hosts) == [] and not any(anywhere.directory.glob("longpole-remote-*"))


def test_a_hung_host_is_named_and_swept_later(anywhere, hosts):
    ansible = Ansible(anywhere, "debian")
    hosts.add("web")
    # Not even its sshd stops, or it would carry out the removal when it went on.
    hung = hosts.add("hung", shell=write_program(anywhere, "sh", """
        case $2 in *" sh remove "*) mkdir ~/once 2>/dev/null && exec sleep 9; esac
        exec /bin/sh "$@" """))
    ansible.write("- {raw: ls -A, args: {executable: /bin/sh}}")
    done = anywhere.run(*ansible.command(hosts), flags=REMOTE)
    (left,) = hung.home.glob(".longpole*")
    assert f"could not remove ~/{left.name} from hung" in " ".join(done.stderr.split())
    assert f"~/{left.name} on hung" in anywhere.report().row("gaps", "remote_left")["message"]
    assert leftovers(hosts) == ["hung"]

    # Another controller made these. One may be in use, and one holds a file that is not ours.
    fresh, old, used = (f".longpole-00000000-1-0000000{digit}" for digit in range(3))
    anywhere.call("sh", "-c", f"""cd {hung.home} && mkdir {fresh} {old} {used} &&
        touch {old}/longpole-remote {used}/notes && touch -d '3 days ago' {old} {used}""")
    assert anywhere.run(*ansible.command(hosts, "-l", "hung"), flags=REMOTE).stderr == ""
    assert sorted(path.name for path in hung.home.glob(".longpole*")) == [fresh, used]


def test_aliases_and_delegates_share_a_copy(anywhere, hosts):
    ansible = Ansible(anywhere, "debian")
    hosts.add("web")
    with hosts.inventory.open("a") as inventory:
        inventory.write("alias ansible_host=web ansible_connection=ssh "
                        f"ansible_ssh_common_args='-F {hosts.ssh_config}'\nhere\n")
    ansible.write("""
        - raw: ls -d .longpole*
          args: {executable: /bin/sh}
          delegate_to: "{{ 'web' if inventory_hostname == 'here' else inventory_hostname }}"
        """)
    done = anywhere.run(*ansible.command(hosts, "-v"), flags=REMOTE)
    (listing,) = {each["stdout"] for (each,) in results(done).values()}
    assert len(results(done)) == 3 and len(listing.split()) == 1
    assert recorded_hosts(anywhere.report()) == {"web", "alias"} and leftovers(hosts) == []


def test_passwords_with_no_master(ansible, hosts):
    need("sshpass")
    need("openssl")
    hashed = subprocess.check_output(["openssl", "passwd", "-5", PASSWORD], text=True).strip()
    for name, password in ("right", PASSWORD), ("wrong", "another"):
        host = hosts.add(name, sshd_config="PasswordAuthentication yes\nPubkeyAuthentication no",
                         variables=f"ansible_password='{password}' ansible_ssh_args=-C")
        passwd = Path(host.folder, "passwd")
        passwd.write_text(passwd.read_text().replace(":x:", f":{hashed}:"))
    ansible.write("""
        - {raw: id, args: {executable: /bin/sh}}
        - local_action: raw grep -r "pass.word" $LONGPOLE_REMOTE; echo $?
        """)
    done = ansible.shell.run(*ansible.command(hosts, "-v"), flags=REMOTE, status=4)
    assert results(done)["right"][1]["stdout"] == "1\n", "the password is in no file"
    assert results(done)["wrong"][0]["unreachable"] and hosts["wrong"].logins == 1
    assert recorded_hosts(ansible.shell.report()) == {"right"} and leftovers(hosts) == []
