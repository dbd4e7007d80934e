"""The default recording is out of the job's sight while it runs, and is never lost for that."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import TIMEOUT, USER, needs_root, recorder_of, state_of, wait_until


def names_in(shell):
    return sorted(os.listdir(shell.directory))


def argv_in(shell, *name):
    return shell.report(*name)["job"]["argv"][-1]


def start_named(shell, name):
    run = shell.start_run("sh", "-c", "echo ready; read go", name, stdin=subprocess.PIPE)
    assert run.stdout.readline() == "ready\n"
    return run


def kill_named(shell, name, send=os.killpg):
    run = start_named(shell, name)
    recorder = recorder_of(run)
    send(run.pid, signal.SIGKILL)
    wait_until(lambda: state_of(recorder) in (None, "Z"))
    run.communicate(timeout=TIMEOUT)  # only now, since it lets the job end


def in_mount_namespace(shell, setup, *command):
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("cannot make a mount namespace")
    return subprocess.run(["unshare", "--mount", "sh", "-ec", f'{setup}; exec "$@"', "-",
                           *shell.argv(*command)], text=True, cwd=shell.directory,
                          env=shell.environment, capture_output=True, timeout=TIMEOUT)


def test_the_job_sees_the_folder_as_it_was(anywhere):
    del anywhere.environment["XDG_CACHE_HOME"]  # and HOME is this folder
    listing = ["find", ".", "-mindepth", "1", "-printf", "%p %s %T@\n"]
    for _ in range(3):
        assert anywhere.call(*listing).stdout == anywhere.run(*listing).stdout
    assert names_in(anywhere) == [".cache", "longpole.data", "longpole.data.old"]


@pytest.mark.parametrize("flags", [[], ["-o", "longpole.data"]])
@pytest.mark.parametrize("script", ["find . -mindepth 1 -delete",
                                    "cd ..; rm -r build; mkdir build"])
def test_the_job_cannot_clean_it_away(anywhere, flags, script):
    result = anywhere.call("sh", "-c", 'mkdir build; cd build; exec longpole run "$@"', "-", *flags,
                           "--", "sh", "-c", script)
    assert "Saved longpole.data" in result.stderr
    assert anywhere.report("build/longpole.data")["job"]["complete"]


def test_nor_by_cleaning_the_cache(anywhere):
    anywhere.run("sh", "-c", "rm $(readlink /proc/$PPID/fd/* | grep longpole.data)")
    assert anywhere.report()["job"]["exit_code"] == 0


@pytest.mark.parametrize("flags, script", [([], "cd ..; rmdir build"),
                                           (["-o", "x"], "mv x ../elsewhere"),
                                           (["-o", "x"], "echo mine >y; mv y x")])
def test_saved_is_said_only_of_a_file_that_is_there(anywhere, flags, script):
    result = anywhere.call("sh", "-c", 'mkdir build; cd build; exec longpole run "$@"', "-", *flags,
                           "--", "sh", "-c", script)
    assert "wall" in result.stderr and "Saved" not in result.stderr
    if not flags:
        kept = result.stderr.partition("The recording is in ")[2].split(".\n")[0]
        assert anywhere.report(kept)["job"]["complete"]
        os.unlink(kept)


def test_it_is_found_during_the_run(anywhere):
    anywhere.run("true", "earlier")
    run = start_named(anywhere, "live")
    del anywhere.environment["HOME"], anywhere.environment["XDG_CACHE_HOME"]
    assert argv_in(anywhere) == argv_in(anywhere, anywhere.directory / "longpole.data") == "live"
    assert argv_in(anywhere, "longpole.data.old") == "earlier"
    run.communicate("\n", timeout=TIMEOUT)
    assert (argv_in(anywhere), argv_in(anywhere, "longpole.data.old")) == ("live", "earlier")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_it_is_found_after_a_kill_and_the_next_run_takes_it_in(anywhere, send):
    anywhere.run("true", "earlier")
    kill_named(anywhere, "killed", send)
    assert (argv_in(anywhere), argv_in(anywhere, "longpole.data.old")) == ("killed", "earlier")
    assert anywhere.run("ls").stdout == "longpole.data\n"
    assert names_in(anywhere) == ["longpole.data", "longpole.data.old"]
    assert (argv_in(anywhere), argv_in(anywhere, "longpole.data.old")) == ("ls", "killed")


def test_killed_runs_do_not_pile_up(anywhere):
    for number in range(5):
        kill_named(anywhere, str(number))
    assert (argv_in(anywhere), argv_in(anywhere, "longpole.data.old")) == ("4", "3")
    pending = anywhere.run("sh", "-c", "ls $(readlink /proc/$PPID/fd/* | grep longpole.data |"
                           "sed 's/-[0-9a-f]*-longpole.data//')*").stdout.split()
    assert len(pending) == 3 and not any(map(os.path.exists, pending))


def test_a_newer_file_is_not_hidden_or_replaced_by_a_killed_run(anywhere):
    kill_named(anywhere, "killed")
    anywhere.run("true", "newer", flags=["-q", "-o", "longpole.data"])
    assert argv_in(anywhere) == "newer"
    anywhere.run("true", "newest")
    assert [argv_in(anywhere, name) for name in names_in(anywhere)] == ["killed", "newest", "newer"]


def test_runs_side_by_side_keep_the_names_that_they_began_with(anywhere):
    runs = [start_named(anywhere, name) for name in "abc"]
    names = ["longpole.data", "longpole-2.data", "longpole-3.data"]
    assert [argv_in(anywhere, name) for name in names] == ["a", "b", "c"] and not names_in(anywhere)
    for run in reversed(runs):
        run.communicate("\n", timeout=TIMEOUT)
    assert [argv_in(anywhere, name) for name in names] == ["a", "b", "c"]
    assert names_in(anywhere) == sorted(names)


@pytest.mark.parametrize("verb", [["run"], ["run", "-o", "longpole.data"],
                                  ["stat", "-o", "longpole.data"]])
@pytest.mark.parametrize("earlier", [0, 1, 2])
def test_a_run_that_never_started_replaces_nothing(anywhere, verb, earlier):
    anywhere.write("crlf", "#!/bin/sh\r\necho hello\r\n").chmod(0o755)
    for number in range(earlier):
        anywhere.run("true", str(number))
    before = {name: (anywhere.directory / name).read_bytes() for name in names_in(anywhere)}
    for _ in range(2):
        result = anywhere.call("longpole", *verb, "--", "./crlf", status=127)
        assert "cannot run ./crlf" in result.stderr and "Saved" not in result.stderr
    assert before == {name: (anywhere.directory / name).read_bytes() for name in names_in(anywhere)}
    assert not earlier or argv_in(anywhere) == str(earlier - 1)


@needs_root
@pytest.mark.parametrize("flags", ["", "-o longpole.data"])
def test_a_full_disk_replaces_nothing(anywhere, flags):
    result = in_mount_namespace(
        anywhere, f"mkdir small; mount -t tmpfs -o size=32k,uid={USER} none small; cd small",
        "sh", "-c", "echo newer >longpole.data; echo older >longpole.data.old;"
        f"cat /dev/zero >filler; for i in 1 2; do longpole run {flags} -- echo ran; done;"
        "cat longpole.data longpole.data.old; rm filler; longpole run -q -- true")
    assert (result.returncode, result.stdout) == (0, "ran\nran\nnewer\nolder\n")
    assert "No space left" in result.stderr and "Saved" not in result.stderr


@needs_root
@pytest.mark.parametrize("parent_mode", [0o755, 0o555])
def test_where_var_tmp_is_in_memory_it_goes_to_a_disk(anywhere, parent_mode):
    anywhere.environment["XDG_CACHE_HOME"] = "/var/tmp/cache"
    anywhere.call("mkdir", "job")
    anywhere.directory.chmod(parent_mode)
    result = in_mount_namespace(
        anywhere, f"mount -t tmpfs none /var/tmp; mkdir -p /tmp/longpole-{USER};"
        f"mount -t tmpfs -o uid={USER},mode=755 none /tmp/longpole-{USER}; cd job",
        "longpole", "run", "-q", "--", "sh", "-c",
        "ls -A; stat -fc %T . $(readlink /proc/$PPID/fd/* | grep longpole.data)")
    here, there = result.stdout.split()
    assert there == (here if parent_mode == 0o755 else "tmpfs")
    assert names_in(anywhere) == ["job"] and anywhere.report("job/longpole.data")["job"]["complete"]


def test_it_follows_a_renamed_folder_and_not_a_new_one_at_the_same_path(anywhere):
    if anywhere.call("stat", "-c", "%W", ".").stdout.strip() in "0-":
        pytest.skip("this file system keeps no times of birth")
    home = anywhere.directory
    anywhere.call("mkdir", "work")
    anywhere.directory = home / "work"
    kill_named(anywhere, "killed")
    anywhere.directory = home
    anywhere.call("sh", "-c", "mv work moved; mkdir work")
    assert argv_in(anywhere, "moved/longpole.data") == "killed"
    assert "No such file" in anywhere.call("longpole", "report", "work/longpole.data",
                                           status=1).stderr


@needs_root
def test_root_reads_the_pending_recording_of_the_folders_owner(anywhere):
    kill_named(anywhere, "theirs")
    anywhere.uid = 0
    assert argv_in(anywhere) == "theirs"


@needs_root
def test_runs_that_cannot_see_each_other_lose_nothing(anywhere):
    anywhere.directory.chmod(0o777)
    runs = []
    for anywhere.uid in USER, 0:
        runs.append(start_named(anywhere, str(anywhere.uid)))
    warnings = [run.communicate("\n", timeout=TIMEOUT)[1] for run in runs]
    assert names_in(anywhere) == ["longpole-2.data", "longpole.data"]
    assert warnings[0] == "" and "goes to longpole-2.data" in warnings[1]


def test_one_that_is_never_taken_in_expires(anywhere):
    run = start_named(anywhere, "killed")
    links = Path(f"/proc/{recorder_of(run)}/fd").iterdir()
    (pending,) = [path for path in map(os.readlink, links) if path.endswith("-longpole.data")]
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate(timeout=TIMEOUT)
    for days, is_kept in (29, True), (31, False):
        os.utime(pending, (0, time.time() - days * 86400))
        anywhere.call("sh", "-c", "mkdir -p other; cd other; longpole run -- true")
        assert os.path.exists(pending) == is_kept
