"""`run --also`, which joins a daemon to the recording of a job."""

import errno
import os
import secrets

import pytest
from figures import check_figures
from harness import IN_GUEST, MS, SOURCE, STRANGER, USER, Shell, name_of, needs_root, wait_until
from profiles import compile_to

SECRET = "Zq8vK2mXw9Tr"


@pytest.fixture(scope="module")
def program(tools):
    return compile_to(Shell(tools, tools / "cache", 0), "also-client", "gcc", "-O1",
                      SOURCE / "tests/programs/daemon.c")


def start_as_daemon(shell, program, *arguments):
    """Under a name that no other process has. Returns that, and the process."""
    name = f"served-{secrets.token_hex(4)}"
    (shell.directory / name).symlink_to(program)
    daemon = shell.start("env", f"API_TOKEN={SECRET}", f"./{name}", *arguments)
    wait_until(lambda: name_of(daemon.pid) == name)
    return name, daemon


def serve(shell, program):
    name, daemon = start_as_daemon(shell, program, "serve", SECRET)
    assert daemon.stdout.readline() == "ready\n"
    return name, daemon


@pytest.mark.parametrize("way", ["scans", "ptrace", "perf", "bpf"])
def test_a_daemon_and_its_child_take_the_path(request, anywhere, program, way, timing):
    name, daemon = serve(anywhere, program)
    flags = ["-q", "--also", name, "--also", str(daemon.pid)]
    if way == "bpf":
        request.getfixturevalue("bpf")
        flags += ["--user", str(USER)]
    elif way == "perf":
        if IN_GUEST:
            pytest.skip("the guest refuses perf to the daemon's user")
        request.getfixturevalue("sampler")
    else:
        anywhere.perf_errno = errno.EPERM
        flags += ["--capture", "probe,proc,ptrace"] * (way == "ptrace")
        anywhere.environment["ASAN_OPTIONS"] = "detect_leaks=0"
    report = check_figures(anywhere.record(program, "ask", flags=flags, status=3))
    assert daemon.poll() is None
    client, joined, *started = report["processes"]
    assert (client["daemon"], joined["daemon"], joined["pid"]) == (None, 1, daemon.pid)
    assert joined["argv"][:2] == [f"./{name}", "serve"] and joined["unfinished"]
    assert 90 * MS <= joined["cpu_ns"] < 240 * MS  # it had used 150 ms before
    assert all((row["parent"], row["daemon"]) == (1, 1) for row in started)
    assert SECRET not in anywhere.all_that_is_kept()
    with timing:
        assert [row["argv"][:2] for row in started] == [["worker", "work"]]
        assert report["job"]["daemon_cpu_ns"] >= 270 * MS
        assert report.path_ns(process=1) >= 60 * MS and report.path_ns(process=2) >= 150 * MS
        assert way in ("scans", "ptrace") or any(row["name"] == "serve" or row["name"] == "spin"
                                                 for row in report["functions"])


def test_a_finding_names_the_option(anywhere, program, timing):
    name, _ = serve(anywhere, program)
    report = anywhere.record(program, "ask", status=3)
    assert report["job"]["daemon_cpu_ns"] is None
    with timing:
        assert any(f"`--also {name}`" in row["message"] for row in report["findings"])


def refusal(shell, *flags):
    stderr = shell.run("touch", "ran", flags=flags, status=125).stderr
    assert not (shell.directory / "ran").exists()
    return " ".join(stderr.split())


def test_what_cannot_be_joined_is_refused_before_the_job(anywhere):
    assert "no process 4194304" in refusal(anywhere, "--also", "4194304")
    assert "ancestors" in refusal(anywhere, "--also", str(os.getpid()))
    assert "matches no running process" in refusal(anywhere, "--also", secrets.token_hex() + "x")
    assert "needs proc" in refusal(anywhere, "--also", "4194304", "--capture", "probe")


def test_a_command_that_is_not_running_yet_is_only_a_warning(anywhere):
    name = f"absent-{secrets.token_hex(4)}"
    anywhere.write(name, "").chmod(0o755)
    anywhere.environment["PATH"] += f":{anywhere.directory}"
    assert "If the job starts it" in anywhere.run("true", flags=["-q", "--also", name]).stderr


@needs_root
def test_another_users_process_is_refused_even_to_root(anywhere):
    name, daemon = start_as_daemon(anywhere, "/bin/sleep", "100")
    for anywhere.uid in 0, STRANGER:
        for wanted in name, str(daemon.pid):
            assert f"{daemon.pid} is another user's" in refusal(anywhere, "--also", wanted)
