"""The recording survives crashes, damage and full disks."""

import json
import signal
import stat
import subprocess
import time

import pytest
from harness import TIMEOUT, USER, needs_root, wait_until

CHUNK_MAGIC = bytes.fromhex("5d2a4d1820000000")
TICKER = "echo $$ >pid; i=0; until [ -e stop ]; do sleep 0.05; i=$((i + 1)); done; echo $i >done"


def test_after_kill_9_the_job_goes_on_and_at_most_a_second_is_lost(shell, timing):
    run = shell.start_run("sh", "-c", TICKER)
    shell.wait_for_file("pid")
    time.sleep(1.7)
    run.kill()
    killed_at = time.time_ns()
    run.wait()
    time.sleep(0.2)
    shell.write("stop", "")
    ticks = int(shell.wait_for_file("done"))
    assert run.communicate(timeout=TIMEOUT) == ("", "")

    assert "incomplete" in shell.call("longpole", "report").stderr
    report = shell.report()
    assert not report["job"]["complete"] and report["job"]["exit_code"] is None
    with timing:
        assert killed_at - report["source"]["start_unix_ns"] - report["job"]["wall_ns"] < 1e9
        assert 10 < len(report.named("sleep 0.05")) < ticks
        assert report.path_share("sleep 0.05") > 0.8
    wait_until(lambda: subprocess.run(["pgrep", "-s", str(run.pid), "-r", "R,S"]).returncode == 1)


def record_in_chunks(shell):
    """Returns a recording, and the offset of a chunk between those of two processes."""
    run = shell.start("longpole", "run", "-q", "-o", "longpole.data", "--", "sh", "-c",
                      "/bin/true early; echo up >ready; read go; /bin/true late",
                      stdin=subprocess.PIPE)
    shell.wait_for_file("ready")
    wait_until(lambda: shell.report().named("true early"))
    path = shell.directory / "longpole.data"
    size = path.stat().st_size
    offset = wait_until(lambda: max(path.read_bytes().find(CHUNK_MAGIC, size), 0))
    assert run.communicate("\n", timeout=TIMEOUT) == ("", "") and run.returncode == 0
    return path.read_bytes(), offset


def test_a_cut_recording_gives_what_is_whole_and_a_warning(shell):
    whole, _ = record_in_chunks(shell)
    counts = []
    for size in sorted({1, 19, 20, 21, len(whole) - 1, *range(60, len(whole), 37)}):
        (shell.directory / "cut").write_bytes(whole[:size])
        assert shell.call("longpole", "report", "cut").stderr.startswith("longpole: warning: cut")
        report = shell.report("cut")
        assert not report["job"]["complete"]
        counts.append(len(report["processes"]))
    assert counts == sorted(counts) and counts[0] == 0 and 2 in counts


def test_a_damaged_chunk_costs_only_itself(shell):
    whole, offset = record_in_chunks(shell)
    data = bytearray(whole)
    data[offset + 50] ^= 0xff
    (shell.directory / "damaged").write_bytes(data)
    assert f"damaged at byte {offset}" in shell.call("longpole", "report", "damaged").stderr
    report = shell.report("damaged")
    assert report.named("true early") and report.named("true late")
    assert "damaged" in report.kinds("gaps")


# Its 40 kB of random arguments are written out while it sleeps.
NOISY_JOB = ["sh", "-c", "for i in $(seq 20); do /bin/true $(od -An -N2000 -x /dev/urandom); done;"
             "sleep 1; /bin/echo finished; exit 4"]


def check_one_warning(result, cause):
    assert (result.returncode, result.stdout) == (4, "finished\n")
    assert result.stderr.count("longpole:") == 1 and cause in result.stderr


@needs_root
def test_a_disk_that_fills_up(shell):
    job = shell.argv("longpole", "run", "-o", "small/job.data", "--", *NOISY_JOB)
    script = (f"mkdir small && mount -t tmpfs -o size=16k,uid={USER} none small && "
              '"$@"; status=$?; install -m 644 small/job.data kept.data; exit $status')
    result = subprocess.run(["unshare", "--mount", "sh", "-c", script, "sh", *job], text=True,
                            cwd=shell.directory, env=shell.environment, capture_output=True)
    check_one_warning(result, "No space left on device")
    assert not shell.report("kept.data")["job"]["complete"]


def test_a_disk_that_is_full_from_the_start(shell):
    check_one_warning(shell.run(*NOISY_JOB, flags=["-o", "/dev/full"], status=4), "No space left")


def test_a_limit_on_file_size(shell):
    result = shell.call("sh", "-c", 'ulimit -f 8; exec longpole run -- "$@"', "sh", *NOISY_JOB,
                        status=4)
    check_one_warning(result, "File too large")


@pytest.mark.parametrize("path, cause", [("/usr/x.data", "Permission denied"),
                                         ("no/such/x.data", "No such file"), (".", "directory")])
def test_an_unwritable_path_is_refused_before_the_job_starts(shell, path, cause):
    result = shell.run("touch", "ran", flags=["-o", path], status=125)
    assert path in result.stderr and cause in result.stderr
    assert not (shell.directory / "ran").exists()


def test_the_previous_recording_is_kept_and_both_are_private(anywhere):
    anywhere.run("true", "first")
    anywhere.run("true", "second")
    anywhere.run("no-such-command", status=127)
    assert anywhere.report("longpole.data.old")["job"]["argv"] == ["true", "first"]
    assert anywhere.report()["job"]["argv"] == ["true", "second"]
    assert stat.S_IMODE((anywhere.directory / "longpole.data").stat().st_mode) == 0o600


def test_a_recording_that_is_being_written_is_left_alone(anywhere):
    first = anywhere.start_run("sh", "-c", "echo $$ >pid; exec sleep 100")
    anywhere.wait_for_file("pid")
    assert "longpole-2.data" in anywhere.run("true").stderr
    first.terminate()
    first.wait(TIMEOUT)
    assert anywhere.report()["job"]["signal"] == signal.SIGTERM
    assert anywhere.report("longpole-2.data")["job"]["argv"] == ["true"]


def test_through_a_pipe(anywhere):
    result = anywhere.call("sh", "-c", "longpole run -o - -- echo hi | longpole report --json -")
    assert json.loads(result.stdout)["job"]["argv"] == ["echo", "hi"]
    assert result.stderr.startswith("hi\n") and "1 process" in result.stderr


def test_a_descriptor_or_a_fifo_as_the_destination(anywhere):
    anywhere.call("sh", "-c", "longpole run -q -o /dev/fd/3 -- true 3>kept; mkfifo unread")
    assert anywhere.report("kept")["job"]["complete"]
    assert "nobody is reading" in anywhere.run("true", flags=["-o", "unread"], status=125).stderr
