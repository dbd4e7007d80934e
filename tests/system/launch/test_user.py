"""`sudo longpole run --user NAME`: root records, and the job and its files are the user's."""

import os
import shutil
import subprocess

import pytest
from harness import USER

GROUP, OTHER_GROUP = 61001, 61002


@pytest.fixture
def sudo(root):
    """Root, in the folder of `builder`, who exists only for the commands of this shell."""
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("cannot make a mount namespace")
    etc = root.directory.parent
    (etc / "passwd").write_text("root:x:0:0::/root:/bin/sh\n"
                                f"builder:x:{USER}:{GROUP}::{root.directory}:/bin/bash\n")
    (etc / "group").write_text(f"root:x:0:\nbuilder:x:{GROUP}:\nextra:x:{OTHER_GROUP}:builder\n")
    root.private = etc / "private"
    root.private.mkdir(mode=0o700)
    root.environment |= {"HOME": str(root.private), "USER": "root", "LOGNAME": "root",
                         "XDG_CACHE_HOME": str(root.private)}
    as_root = root.argv
    mounts = f'mount --bind {etc}/passwd /etc/passwd && mount --bind {etc}/group /etc/group'
    root.argv = lambda *command: ["unshare", "--mount", "sh", "-c", mounts + ' && exec "$@"', "-",
                                  *as_root(*command)]
    return root


def as_builder(*flags):
    return ["-q", "--user", "builder", *flags]


def plant_link(shell, name, target):
    (shell.directory / name).symlink_to(target)
    os.lchown(shell.directory / name, USER, GROUP)


@pytest.mark.parametrize("name", ["builder", str(USER)])
def test_the_job_is_wholly_the_users(sudo, name):
    status, variables = sudo.run(
        "sh", "-c", "cat /proc/self/status; echo @$HOME $USER $LOGNAME $SHELL $XDG_CACHE_HOME",
        flags=["-q", "--user", name]).stdout.split("@")
    fields = {key: value.split() for key, value in
              (line.split(":", 1) for line in status.splitlines())}
    assert fields["Uid"] == [str(USER)] * 4 and fields["Gid"] == [str(GROUP)] * 4
    assert fields["Groups"] == [str(GROUP), str(OTHER_GROUP)]
    assert int(fields["CapPrm"][0], 16) == 0
    assert variables.split() == [str(sudo.directory), "builder", "builder", "/bin/bash"]


def test_the_user_owns_the_files_and_nothing_of_roots_is_left_there(sudo):
    for _ in range(2):
        sudo.run("true", flags=as_builder("--html", "page.html"))
    assert {path.name: (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777)
            for path in sudo.directory.iterdir()} == dict.fromkeys(
        ["longpole.data", "longpole.data.old", "page.html"], (USER, GROUP, 0o600))


def test_a_home_that_root_owns_is_left_alone(sudo):
    """Such are those of system users: daemon's is /usr/sbin."""
    os.chown(sudo.directory, 0, 0)
    sudo.run("true", flags=as_builder("-o", "/dev/null"))
    assert not list(sudo.directory.iterdir())


@pytest.mark.parametrize("mode", [0o700, 0o1777])
def test_tmpdir_is_kept_only_if_the_user_can_write_there(sudo, mode):
    sudo.private.chmod(mode)
    sudo.environment["TMPDIR"] = str(sudo.private)
    folder = sudo.run("sh", "-c", "echo ${TMPDIR-unset}", flags=as_builder()).stdout.strip()
    assert folder == ("unset" if mode == 0o700 else str(sudo.private))


def test_the_probe_and_spans_work(sudo):
    # Only the ring carries an argument list this long.
    sudo.write("job", "longpole span step -- /bin/true $(seq 40000); :")
    report = sudo.record("sh", "job", flags=as_builder("--capture", "probe"))
    assert len(report["processes"][-1]["argv"]) == 40001
    assert report["processes"][-1]["span"] == report.span("step")["id"]
    assert report["forks"]["timed"] == report["forks"]["count"] > 0


def test_root_still_records_with_its_own_rights(sudo):
    if "perf works" not in " ".join(sudo.call("longpole", "doctor").stdout.split()):
        pytest.skip("this machine refuses perf even to root")
    report = sudo.record("workload", "burn", "150", flags=as_builder())
    assert report["profile"]["samples"] > 0 and not report["profile"]["events"][0]["user_only"]


def test_setuid_programs_work_under_roots_ptrace(sudo, setuid_workload):
    copy = shutil.copy(setuid_workload, sudo.directory)
    os.chown(copy, 1, GROUP)
    os.chmod(copy, 0o4750)
    assert sudo.run(copy, "euid", flags=as_builder("--capture", "ptrace")).stdout == "1\n"
    assert "setuid_disabled" not in sudo.report().kinds("gaps")


def test_a_probe_that_only_root_can_read_is_copied(sudo):
    for folder in "bin", "lib":
        shutil.copytree(sudo.tools / folder, sudo.private / folder,
                        ignore=shutil.ignore_patterns("*workload*"))
    sudo.longpole = str(sudo.private / "bin/longpole")
    assert sudo.record_script("/bin/true; :", flags=as_builder())["forks"]["timed"] == 1


def test_a_playbook_has_its_tasks(sudo):
    if not shutil.which("ansible-playbook", path=sudo.environment["PATH"]):
        pytest.skip("ansible-core is not installed")
    sudo.write("site.yml", "- {hosts: all, gather_facts: false, tasks: [{name: Ask, raw: id -u}]}")
    result = sudo.run("ansible-playbook", "-v", "-i", "a,", "-c", "local", "site.yml",
                      flags=as_builder())
    assert f'"stdout": "{USER}' in result.stdout
    assert sudo.report().span("Ask")["process_count"] > 1
    assert (sudo.directory / ".ansible").stat().st_uid == USER


@pytest.mark.parametrize("flags, link, target, status", [
    ([], "longpole.data", "precious", 0),
    ([], "longpole.data", "absent", 0),
    ([], "longpole.data.old", "precious", 0),
    ([], "longpole.data", "fifo", 0),
    (["-o", "out/precious"], "out", ".", 125),
    (["--html", "page.html"], "page.html", "precious", 125),
    (["--html", "out/absent"], "out", ".", 125),
])
def test_a_planted_link_gains_nothing(sudo, flags, link, target, status):
    (sudo.private / "precious").write_text("root's")
    os.mkfifo(sudo.private / "fifo")
    reader = os.open(sudo.private / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    plant_link(sudo, link, sudo.private / target)
    sudo.run("true", flags=as_builder(*flags), status=status)
    assert os.read(reader, 1) == b""
    os.close(reader)
    assert sorted(os.listdir(sudo.private)) == ["fifo", "precious"]
    assert (sudo.private / "precious").read_text() == "root's"


def test_a_link_that_the_job_plants_gains_nothing(sudo):
    (sudo.private / "precious").write_text("root's")
    result = sudo.run("ln", "-s", sudo.private / "precious", "page.html",
                      flags=as_builder("--html", "page.html"))
    assert "cannot write page.html: Permission denied" in result.stderr
    assert (sudo.private / "precious").read_text() == "root's"


def test_a_command_that_only_root_may_run(sudo):
    program = shutil.copy("/bin/true", sudo.private)
    assert "Permission denied" in sudo.run(program, flags=as_builder(), status=126).stderr
    assert not list(sudo.directory.iterdir())


@pytest.mark.parametrize("name, message", [
    ("no-such-user", 'no user "no-such-user"'), ("", 'no user ""'), ("4294967296", "no user"),
    ("root", "sudo longpole run --user")])
def test_mistakes(anywhere, name, message):
    assert message in anywhere.run("touch", "ran", flags=["--user", name], status=125).stderr
    assert not list(anywhere.directory.iterdir())


def test_naming_oneself_needs_no_privilege(anywhere):
    result = anywhere.run("id", "-u", flags=["-q", "--user", str(anywhere.uid)])
    assert result.stdout == f"{anywhere.uid}\n"


def test_through_sudo_itself(anywhere):
    result = anywhere.call_with_sudo("sudo", anywhere.longpole, "run", "--user", str(USER), "--",
                                     "id", "-u")
    assert result.stdout == f"{USER}\n" and "Saved longpole.data" in result.stderr
    assert anywhere.report()["job"]["argv"] == ["id", "-u"]
