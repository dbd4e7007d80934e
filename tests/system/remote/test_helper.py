"""longpole-remote by itself: a command must not notice it, and its recording must be safe."""

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import (
    IS_SANITIZED,
    MIB,
    PYTHON,
    TIMEOUT,
    need,
    needs_root,
    processes_in,
    state_of,
    wait_until,
)
from recording_format import ARGV, FILE, FILE_USE, FRAME, OBJECT, PEER, SAMPLE, WAIT_STACK
from remote_helper import TOKEN, Helper
from terminal import Terminal

ONCE = "sh", "-c", "echo once; exit 4"

unsanitized = pytest.mark.skipif(IS_SANITIZED, reason="a sanitized helper is not static")


@pytest.fixture
def helper(anywhere):
    return Helper(anywhere).install()


def need_mount_namespace():
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("cannot make a mount namespace")


def processes_running(program):
    found = []
    for link in Path("/proc").glob("[0-9]*/exe"):
        with contextlib.suppress(OSError):
            if link.readlink() == program:
                found.append(link.parent.name)
    return found


def let_recorder_look(shell, turns):
    """Counts its wakes, since on a busy machine no length of time would be enough."""
    (pid,) = [pid for pid, name in processes_in(shell.directory).items() if name == "lp-recorder\n"]

    def wakes():
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.partition("\nvoluntary_ctxt_switches:")[2].split()[0])
    enough = wakes() + turns
    wait_until(lambda: wakes() >= enough)


def read_to_end(terminal):
    """All that is shown until the session ends, and then its status."""
    while True:
        try:
            terminal.unread += os.read(terminal.fd, 65536)
        except OSError:
            break
    status = os.waitpid(terminal.pid, 0)[1]
    os.close(terminal.fd)
    return terminal.unread.decode(), os.waitstatus_to_exitcode(status)


def test_install_adds_only_the_probe_and_run_writes_nothing(helper, anywhere):
    helper.install()  # as two controllers might
    helper.folder.chmod(0o555)
    assert helper.outcome(helper.path, "check") == (0, "", "")
    del anywhere.environment["XDG_CACHE_HOME"]
    assert helper.outcome(*helper.argv("sh", "-c", "echo >x; cat x; rm x")) == (0, "\n", "")
    helper.folder.chmod(0o755)
    assert sorted(os.listdir(helper.folder)) == ["liblongpole-probe.so", "longpole-remote"]
    assert not os.listdir(anywhere.directory)
    assert helper.report()["job"]["capture"] == ["probe", "proc"]
    assert not helper.records(FILE) and not helper.records(FILE_USE)


def test_install_refuses_a_damaged_file_and_a_folder_that_it_cannot_write(anywhere):
    helper = Helper(anywhere)
    helper.folder.chmod(0o555)
    assert helper.outcome(helper.path, "install") == (
        1, "longpole-remote failed: cannot write the probe: Permission denied\n", "")
    helper.folder.chmod(0o755)
    helper.path.write_bytes(helper.path.read_bytes().replace(b"Usage: ", b"Usoge: "))
    assert helper.outcome(helper.path, "install") == (
        1, "longpole-remote failed: its file does not match its checksum\n", "")
    assert os.listdir(helper.folder) == ["longpole-remote"]


def test_the_checksum_survives_a_packagers_strip(anywhere):
    helper = Helper(anywhere)
    subprocess.run(["strip", "--remove-section=.comment", helper.path], check=True)
    helper.install()


def test_scans_do_the_work_where_the_probe_cannot_be_loaded(anywhere):
    helper = Helper(anywhere, "my helper").install()
    assert os.listdir(helper.folder) == ["longpole-remote"]
    report = helper.record("true")
    assert report["job"]["capture"] == ["proc"]
    assert "my helper" not in report.row("gaps", "probe_unavailable")["message"]


SELF_PORTRAIT = r"""
    cat; echo error >&2; env; umask; ulimit -a | grep -v core; ls /proc/self/fd
    grep -E '^(SigBlk|SigIgn|NoNewPrivs|Seccomp):' /proc/self/status
    read pid name state parent group rest </proc/$$/stat; [ $group = $$ ] && echo leader
    exit 3
"""
SURROUNDINGS = """
import os, resource, signal, sys
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
signal.signal(signal.SIGHUP, signal.SIG_IGN)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 200))
os.umask(0o27)
os.dup2(1, 7)
os.environ["LD_PRELOAD"] = "libm.so.6"
os.execvp(sys.argv[1], sys.argv[1:])
"""


@pytest.mark.parametrize("before", [(), (PYTHON, "-c", SURROUNDINGS)], ids=["plain", "unusual"])
def test_the_command_finds_what_it_would_bare(helper, before):
    command = "bash", "--norc", "-c", SELF_PORTRAIT
    bare = helper.outcome(*before, *command, stdin="input\n")
    assert bare[0] == 3 and bare[1].startswith("input\n") and bare[1].endswith("leader\n")
    assert helper.outcome(*before, *helper.argv(*command), stdin="input\n") == bare
    assert helper.report()["job"]["exit_code"] == 3


def test_it_ends_as_the_command_did(helper, anywhere):
    assert helper.outcome(*helper.argv("sh", "-c", "kill -KILL 0")) == (-signal.SIGKILL, "", "")
    assert helper.report()["job"]["signal"] == signal.SIGKILL
    assert helper.outcome(*helper.argv("./absent")) == (127, "", "")
    assert helper.outcome(*helper.argv(str(anywhere.write("plain", "")))) == (126, "", "")
    assert not helper.recording.read_bytes()


@pytest.mark.parametrize("words", [["short"], [], [TOKEN, "--new"], [TOKEN, "--argv", "some"]])
def test_with_wrong_options_the_command_runs_unrecorded(helper, anywhere, words):
    done = anywhere.call(helper.path, "run", *words, "--", *ONCE, status=4)
    assert (done.stdout, done.stderr) == ("once\n", "")


@unsanitized
@pytest.mark.parametrize("limit", ["-n 4", "-n 8", "-n 11", "-n 13", "-f 0", "-v 12000"])
def test_the_command_runs_once_whatever_is_short(helper, limit):
    limited = "sh", "-c", f'ulimit {limit} && exec "$@"', "-"
    assert helper.outcome(*limited, *helper.argv(*ONCE)) == (4, "once\n", "")


def test_a_recorder_that_dies_leaves_the_start_of_a_recording(helper):
    script = "kill -KILL $PPID; echo on; exit 5"
    assert helper.outcome(*helper.argv("sh", "-c", script)) == (5, "on\n", "")
    assert "incomplete" in helper.report(is_complete=False).kinds("gaps")


@pytest.mark.parametrize("start", ["sleep 100", "setsid sleep 100"])
def test_a_daemon_lives_on_alone(helper, anywhere, start):
    status, out, err = helper.outcome(*helper.argv("sh", "-c", f"{start} >&- 2>&- <&- & echo $!"))
    daemon = int(out)
    try:
        assert (status, err) == (0, "")
        assert list(processes_in(anywhere.directory)) == [daemon]
        assert not processes_running(helper.path)
        wait_until(lambda: state_of(daemon) == "S")
    finally:
        os.kill(daemon, signal.SIGKILL)


def test_setsid_returns_at_once_as_the_leader_of_a_group(helper, anywhere):
    argv = helper.argv("setsid", "sh", "-c", "echo $$ >pid; exec sleep 1000 >&- 2>&-")
    assert helper.outcome(*argv) == (0, "", "")
    os.kill(int(anywhere.wait_for_file("pid")), signal.SIGKILL)


def test_errors_that_are_closed_unread_or_full_change_nothing(helper, anywhere):
    argv = helper.argv("sh", "-c", "exit 6")
    assert helper.outcome("sh", "-c", 'exec "$@" <&- >&- 2>&-', "-", *argv) == (6, "", "")
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    assert anywhere.start(*argv, stderr=writer).wait(TIMEOUT) == 6
    os.close(reader)
    assert anywhere.start(*argv, stderr=writer).wait(TIMEOUT) == 6
    os.close(writer)


def test_a_terminal_is_the_commands_and_frames_pass_tostop(helper, anywhere):
    script = 'stty tostop; printf ready; read line </dev/tty; echo "got $line"; stty olcuc; exit 7'
    terminal = Terminal(anywhere, *helper.argv("sh", "-c", script))
    terminal.expect("ready")
    terminal.type("it\n")
    shown, status = read_to_end(terminal)
    assert (helper.keep(shown), status) == ("it\r\ngot it\r\n", 7)
    assert helper.report()["job"]["exit_code"] == 7


@pytest.mark.parametrize("is_dropped", [True, False], ids=["dropped", "ended"])
def test_the_end_of_a_session_hangs_up_on_all_that_is_in_it(helper, anywhere, is_dropped):
    anywhere.write("child", "trap ': >child-hup; exit' HUP; echo ready; while sleep .1; do :; done")
    script = "trap 'echo >>hup; exit 8' HUP; sh child & read line; " + "wait" * is_dropped
    terminal = Terminal(anywhere, *helper.argv("sh", "-c", script))
    terminal.expect("ready")
    if is_dropped:
        assert terminal.hang_up() == 8
        assert (anywhere.directory / "hup").read_text() == "\n"
    else:
        terminal.type("\n")
        assert read_to_end(terminal)[1] == 0
    wait_until((anywhere.directory / "child-hup").exists)


MODULE = """
import fcntl, os, time
def compute():
    while time.process_time() < 0.6: pass
def migrate():
    with open("table.lock") as lock:
        print(os.getpid(), flush=True)
        fcntl.flock(lock, fcntl.LOCK_EX)
compute()
migrate()
"""


def record_blocked_module(helper, anywhere, turns, flags=()):
    anywhere.write("module.py", MODULE)
    holder = anywhere.start("flock", "table.lock", "sh", "-c", "echo held; read line",
                            stdin=subprocess.PIPE)
    holder.stdout.readline()
    run = anywhere.start(*helper.argv(PYTHON, anywhere.directory / "module.py", flags=flags))
    module = int(run.stdout.readline())
    wait_until(lambda: state_of(module) == "S")
    let_recorder_look(anywhere, turns)
    holder.communicate("\n", timeout=TIMEOUT)
    assert helper.keep(run.communicate(timeout=TIMEOUT)[1]) == ""
    return helper.report()


def test_a_module_has_its_cpu_its_stacks_and_the_holder_of_its_lock(helper, anywhere):
    report = record_blocked_module(helper, anywhere, 50)
    assert report.one("python3 module.py")["cpu_ns"] >= 0.6e9
    wait = next(wait for wait in report["waits"] if wait["call"] == "flock")
    assert wait["object"] == str(anywhere.directory / "table.lock")
    assert "flock" in [peer.text for peer in helper.records(PEER)]
    assert "migrate" in str(wait["stack"])
    assert "compute" in [function["name"] for function in report["functions"]]


def test_a_private_command_keeps_only_the_names_of_programs(helper, anywhere):
    report = record_blocked_module(helper, anywhere, 8, ["--private", "--argv", "full"])
    assert "argv_private" in report.kinds("gaps")
    assert "flock" in [wait["call"] for wait in report["waits"]]
    assert {record.text for record in helper.records(ARGV)} == {"python3\0"}
    assert not any(record.text for kind in (OBJECT, PEER) for record in helper.records(kind))
    assert not any(map(helper.records, (FRAME, SAMPLE, WAIT_STACK)))
    for word in "/usr", "/home", "module", "table":
        assert word.encode() not in helper.recording.read_bytes()


SECRETIVE = ["/bin/true", "by-its-value", "--password=by-name", "https://ann:by-shape@db", "plain"]


@pytest.mark.parametrize("flags, kept", [
    ((), ["/bin/true", "***", "--password=***", "https://ann:***@db", "plain"]),
    (("--no-stacks", "--argv", "none"), ["/bin/true"]),
    (("--argv", "full"), SECRETIVE),
])
def test_arguments_are_masked_on_the_host(helper, anywhere, flags, kept):
    anywhere.environment["DB_PASSWORD"] = "by-its-value"
    report = helper.record(*SECRETIVE, flags=flags)
    assert report["job"]["argv"] == report["processes"][0]["argv"] == kept
    assert (b"by-" in helper.recording.read_bytes()) == ("full" in flags)


def test_a_busy_command_is_cut_to_the_limit_and_keeps_its_end(helper):
    script = "long=$(printf %016000d 0); for i in $(seq 130); do /bin/true $long; done; exit 9"
    assert helper.outcome(*helper.argv("sh", "-c", script, flags=["--argv", "full"])) == (9, "", "")
    assert 3 * MIB < helper.recording.stat().st_size <= 4 * MIB
    report = helper.report()
    assert "detail_dropped" in report.kinds("gaps")
    assert report["job"]["exit_code"] == 9
    assert {process["exit_code"] for process in report["processes"]} == {0, 9}


def test_a_long_argv_is_cut_between_arguments(helper):
    report = helper.record("true", "kept", "x" * 16_370 + "half-of-a-secret")
    assert report["processes"][0]["argv"] == ["true", "kept"]
    assert "detail_dropped" in report.kinds("gaps")


def test_nothing_is_written_to_a_log(helper, anywhere):
    assert helper.outcome("sh", "-c", 'exec "$@" 2>log', "-", *helper.argv("true")) == (0, "", "")
    assert not (anywhere.directory / "log").read_bytes()


@needs_root
def test_sudo_asks_for_its_password_and_its_children_are_found(helper, anywhere):
    need("sudo")
    need_mount_namespace()
    digest = subprocess.check_output(["openssl", "passwd", "-6", "sesame"], text=True).strip()
    files = {"sudoers": "Defaults !fqdn, !pam_acct_mgmt, !pam_session, !lecture\n"
                        f"#{anywhere.uid} ALL=(ALL) ALL\n",
             "shadow": f"nobody:{digest}:19000::::::\n"}
    for name, text in files.items():
        anywhere.write(name, text).chmod(0o440)
    mounts = "".join(f"mount --bind {name} /etc/{name} && " for name in files)
    host = SimpleNamespace(**vars(anywhere), argv=lambda *command: [
        shutil.which("unshare"), "--mount", "sh", "-c",
        f'mount -t tmpfs none /run && {mounts} exec "$@"', "-", *anywhere.argv(*command)])
    child = "sh -c 'id -u; read line' --password=by-name"
    script = f'sudo -p "say it:" sh -c "{child}; exit 2"'
    terminal = Terminal(host, *helper.argv("sh", "-c", script))
    terminal.expect("say it:")
    terminal.type("sesame\n")
    assert terminal.expect("0\r\n") == "\r\n"
    let_recorder_look(anywhere, 20)
    terminal.type("\n")
    shown, status = read_to_end(terminal)
    assert (helper.keep(shown), status) == ("\r\n", 2)
    report = helper.report()
    assert "hidden_setuid" in report.kinds("gaps")
    assert ["sh", "-c", "id -u; read line", "--password=***"] in [
        process["argv"] for process in report["processes"]]
    assert b"by-name" not in helper.recording.read_bytes()


@needs_root
@unsanitized
@pytest.mark.parametrize("has_proc", [True, False], ids=["proc", "no-proc"])
def test_in_a_root_with_nothing_but_busybox(anywhere, has_proc):
    need("busybox")
    need_mount_namespace()
    helper = Helper(anywhere)
    for folder in "bin", "proc":
        (helper.folder / folder).mkdir()
    shutil.copy(shutil.which("busybox"), helper.folder / "bin/sh")
    mount = f"mount --rbind /proc {helper.folder}/proc &&" * has_proc
    inside = ("unshare", "--mount", "sh", "-c", f'{mount} exec "$@"', "-",
              "chroot", f"--userspec={anywhere.uid}", helper.folder, "/longpole-remote")
    anywhere.uid = 0
    verdict = "ok" if has_proc else "failed: /proc is not this pid namespace's"
    assert helper.outcome(*inside, "install") == (1 - has_proc, f"longpole-remote {verdict}\n", "")
    assert helper.outcome(*inside, "check") == (1 - has_proc, "", "")
    assert helper.outcome(*inside, "run", TOKEN, "--", "/bin/sh", "-c",
                          "echo $LD_PRELOAD once; exit 3") == (3, "once\n", "")
    if has_proc:
        assert helper.report()["job"]["exit_code"] == 3
    else:
        assert not helper.recording.read_bytes()
