"""Root, in folders that another user can write, follows nothing that was planted there."""

import json
import os
import shutil

import pytest
from acrn_traces import save, turns
from harness import USER

AGENT = "agent --mode stat -e task-clock"
# Each writes the file that stands for {}, which ends in .csv for acrnalyze's sake.
WRITERS = {
    "run": "run -q -o {}.csv -- true",
    "stat": "stat -e task-clock -o {}.csv -- true",
    "run-page": "run -q --html {}.csv -- true",
    "page": "report --html {}.csv",
    "export": "export --format otlp -o {}.csv",
    "acrnalyze": "acrnalyze -i trace --cpu_usage -o {}",
    "textfile": AGENT + " --dir w -p SLEEPER --textfile {}.csv -- true",
}
REPLACE_A_LINK = "run", "stat", "textfile"


@pytest.fixture
def victim(root):
    """Root, with a recording, a trace, and a private folder that must stay as it is."""
    root.private = root.directory.parent / "private"
    root.private.mkdir(mode=0o700)
    precious = root.private / "precious.csv"
    precious.write_text("root's")
    root.run("true")
    save(root, turns(("vm0", 100), ("vm1", 200)))
    root.sleeper = root.start("sleep", "100").pid
    yield root
    assert os.listdir(root.private) == ["precious.csv"] and precious.read_text() == "root's"


def plant(shell, name, target, owner=USER):
    link = shell.directory / name
    link.unlink(missing_ok=True)
    link.symlink_to(target)
    os.lchown(link, owner, owner)
    return link


def attempt(shell, words):
    process = shell.start("longpole", *words.replace("SLEEPER", str(shell.sleeper)).split())
    said = process.communicate()[1]
    return process.returncode, said


@pytest.mark.parametrize("writer", WRITERS)
def test_a_link_is_refused_or_replaced(victim, writer):
    for target, owner in ("precious.csv", USER), ("absent", USER), ("precious.csv", 0):
        link = plant(victim, "out.csv", victim.private / target, owner)
        plant(victim, "out.csv.old", victim.private / target, owner)
        status, said = attempt(victim, WRITERS[writer].format("out"))
        if writer in REPLACE_A_LINK:
            assert status == 0 and not link.is_symlink() and link.stat().st_size, said
        else:
            assert status and "out.csv is a symbolic link" in said
    plant(victim, "folder", victim.private)
    status, said = attempt(victim, WRITERS[writer].format("folder/precious"))
    assert status and "folder is a symbolic link" in said


def test_a_link_to_a_folder_is_not_taken_for_an_old_recording(victim):
    link = plant(victim, "out.csv", victim.private, owner=0)
    status, said = attempt(victim, WRITERS["run"].format("out"))
    assert status == 125 and "Is a directory" in said and link.is_symlink()


def test_a_text_file_that_root_left_is_replaced_by_the_folders_owner(victim):
    left = victim.directory / "out.csv"
    left.write_text("stale")
    left.chmod(0o644)
    victim.uid = USER
    victim.call("sh", "-c", f"longpole {AGENT} --dir w -p $$ --textfile out.csv -- true; exit")
    assert "longpole_agent_cycles_total" in left.read_text()


@pytest.mark.parametrize("path", ["w", "w/", "w/below"])
def test_the_agents_folder(victim, path):
    plant(victim, "w", victim.private)
    status, said = attempt(victim, f"{AGENT} --dir {path} -p SLEEPER -- true")
    assert status == 125 and "w is a symbolic link" in said


def test_a_link_that_the_job_plants(victim):
    said = victim.run("ln", "-s", victim.private / "precious.csv", "page",
                      flags=["-q", "--html", "page"]).stderr
    assert "page is a symbolic link" in said


def test_a_hard_link_is_not_written_through(victim):
    os.link(victim.private / "precious.csv", victim.directory / "out.csv")
    assert "Permission denied" in attempt(victim, WRITERS["acrnalyze"].format("out"))[1]
    assert attempt(victim, WRITERS["export"].format("out")) == (0, "")


@pytest.mark.parametrize("writer", ["run", "export"])
def test_no_fifo_of_anothers_is_fed(victim, writer):
    os.chown(victim.directory, 0, 0)
    victim.directory.chmod(0o1777)
    os.mkfifo(victim.directory / "fifo.csv")
    os.chown(victim.directory / "fifo.csv", USER, USER)
    plant(victim, "link.csv", "fifo.csv")
    reader = os.open(victim.directory / "fifo.csv", os.O_RDONLY | os.O_NONBLOCK)
    assert "Permission denied" in attempt(victim, WRITERS[writer].format("fifo"))[1]
    attempt(victim, WRITERS[writer].format("link"))
    assert os.read(reader, 1) == b""
    os.close(reader)


def test_an_ordinary_user_follows_no_strangers_link_in_a_shared_folder(victim):
    victim.uid = USER
    victim.call("sh", "-ec", "longpole run -q -- true; echo mine >notes")
    (victim.directory / "shared").mkdir()
    (victim.directory / "shared").chmod(0o1777)
    plant(victim, "shared/out.csv", "../notes", owner=1)
    assert "symbolic link" in attempt(victim, WRITERS["export"].format("shared/out"))[1]
    assert (victim.directory / "notes").read_text() == "mine\n"


def test_the_systems_own_links_work(victim):
    (victim.directory.parent / "alias").symlink_to(victim.directory)
    for redirection in ("../alias/out; cat out", "/dev/stdout", "/dev/stderr 2>&1",
                        "/dev/fd/5 5>&1", "/proc/self/fd/1", "/proc/self/cwd/out; cat out"):
        out = victim.call("sh", "-ec", f"longpole export --format otlp -o {redirection}").stdout
        assert json.loads(out)
    victim.call("sh", "-ec", "longpole run -q -o /dev/null -- true; "
                "longpole run -q -o /dev/stderr -- true 2>kept; longpole report kept")


@pytest.mark.parametrize("owner, is_used", [(0, True), (USER, False)])
def test_the_cache_is_used_only_where_nobody_can_swap_it(victim, owner, is_used):
    cache = victim.directory / "cache"
    cache.mkdir()
    os.chown(victim.directory, owner, owner)
    victim.environment["XDG_CACHE_HOME"] = str(cache)
    victim.run("true")
    assert bool(os.listdir(cache)) == is_used


def test_a_copy_of_the_probe_is_checked_before_it_is_loaded(victim):
    os.chown(victim.directory, 0, 0)
    victim.environment["XDG_CACHE_HOME"] = str(victim.directory)
    for part in "bin/longpole", "lib/longpole/liblongpole-probe.so":
        (victim.directory / "a b" / part).parent.mkdir(parents=True)
        shutil.copy(victim.tools / part, victim.directory / "a b" / part)
    victim.longpole = "a b/bin/longpole"
    victim.run("true")
    (copy,) = victim.directory.glob("longpole/*.so")
    plant(victim, copy, victim.private / "precious.csv")
    assert "probe" in victim.record("true")["job"]["capture"] and not copy.is_symlink()


def test_scratch_files_avoid_a_planted_tmpdir(victim):
    victim.environment["TMPDIR"] = str(plant(victim, "tmp", victim.private))
    held = victim.run("sh", "-c", "readlink /proc/$PPID/fd/*",
                      flags=["-q", "-o", "/dev/null"]).stdout
    assert "(deleted)" in held and "private" not in held
