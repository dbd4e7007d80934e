"""The state folder and the remover, with a job that stands in for Ansible's workers."""

from harness import PYTHON
from remote_runs import REMOTE

ORDERS = """
import os, socket
remover = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
os.chdir(os.environ["LONGPOLE_REMOTE"])
remover.connect("remover")

def order(name, script, argc="3"):
    remover.send("\\0".join([f".{name}", name, "0", os.environ["HOME"], argc, "sh", "-c", script,
                            f"NAME={name}", "PATH=/usr/bin:/bin", ""]).encode())

for number in range(40):
    order(f"host{number}", "echo $NAME >>removed")
order("refusing", "exit 1")
remover.send(b".host7\\0")
for argc in "0", "6", "-1", "9" * 30, "":
    order("malformed", "echo $NAME >>removed", argc)
for junk in b"", b"\\0" * 9, b"no end":
    remover.send(junk)
"""


def test_orders_are_carried_out_after_the_job(anywhere):
    done = anywhere.run("sh", "-c", f'{PYTHON} -c "$0" && ! test -e removed', ORDERS, flags=REMOTE)
    assert sorted((anywhere.directory / "removed").read_text().split()) == sorted(
        f"host{number}" for number in range(40) if number != 7)
    assert done.stderr.count("warning") == 1 and "~/.refusing from refusing" in done.stderr
    report = anywhere.report()
    assert report.row("gaps", "remote_left")["count"] == 1
    assert len(report["processes"]) == 2, "the removal is no part of the job"


def test_a_job_with_no_ansible(anywhere):
    anywhere.environment["TMPDIR"] = str(anywhere.directory)
    done = anywhere.run("sh", "-c", "ls -ld $LONGPOLE_REMOTE", flags=REMOTE)
    assert done.stdout.startswith("drwx------") and done.stderr == ""
    assert "remote_unused" in anywhere.report().kinds("gaps")
    anywhere.run("no-such-program", flags=REMOTE, status=127)
    assert not list(anywhere.directory.glob("longpole-remote-*"))


def test_a_missing_helper_is_an_error(anywhere):
    anywhere.call("sh", "-c", f"mkdir bin && cp {anywhere.longpole} bin")
    done = anywhere.call("bin/longpole", "run", "--remote", "--", "touch", "ran", status=125)
    assert "cannot find" in done.stderr and "longpole-remote" in done.stderr
    assert not (anywhere.directory / "ran").exists()
