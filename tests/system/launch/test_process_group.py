"""`kill -- -$$` works where it would bare, and signals to our group still reach the job."""

import os
import signal
import subprocess
import time

import pytest
from harness import PYTHON, TIMEOUT, children_of, name_of, need, state_of, wait_until
from terminal import Terminal

pytestmark = pytest.mark.usefixtures("no_leak_check")

# Neither `sh` nor its server holds our pipes, so only a signal can end the server.
CLEANS_UP = "trap 'kill -- -$$' EXIT; sleep 100 >/dev/null 2>&1 & echo $! >server"
FAMILY = "sleep 100 & echo $$ $! >pids; wait"


@pytest.fixture(params=["shared-group", "own-group"])
def run_words(request):
    """With no probe to serve `kill -- -$$`, the job gets a group of its own."""
    return ["longpole", "run", "-q", *(["--capture=proc"] if request.param == "own-group" else []),
            "--"]


def is_gone(pid):
    return state_of(pid) in (None, "Z")


def start_family(shell, run_words):
    run = shell.start(*run_words, "sh", "-c", FAMILY)
    return run, [int(pid) for pid in shell.wait_for_file("pids").split()]


@pytest.mark.parametrize("verb", [["run", "-q"], ["run", "-q", "--capture", "proc"], ["stat"]])
@pytest.mark.parametrize("sh", [["bash"], ["busybox", "sh"]], ids=["dynamic", "static"])
def test_a_job_can_kill_its_own_group(anywhere, verb, sh):
    need(sh[0])
    job = [*sh, "-c", CLEANS_UP.replace("kill --", "kill -TERM")]
    bare = anywhere.start(*job).wait(TIMEOUT)
    anywhere.call("longpole", *verb, "--", *job, status=bare)
    server = int(anywhere.wait_for_file("server"))
    wait_until(lambda: is_gone(server))


@pytest.mark.parametrize("wrapper", ["exec", "", "exec setsid -w"])
def test_with_no_probe_it_leads_a_group_just_where_it_would_bare(anywhere, wrapper):
    job = f"{PYTHON} -c 'import os; print(os.getpid() == os.getpgrp())'; :"
    bare = anywhere.call("sh", "-c", f"{wrapper} {job}").stdout
    run = "longpole run -q --capture proc --"
    assert anywhere.call("sh", "-c", f"{wrapper} {run} {job}").stdout == bare
    assert bare == ("True\n" if wrapper else "False\n")


@pytest.mark.parametrize("sender", [f'{PYTHON} -c "import os; os.killpg($$, 15)"',
                                    "/bin/kill -TERM -- -$$", "(kill -TERM -$$)"])
def test_so_can_its_children(anywhere, sender):
    anywhere.run("sh", "-c", f"sleep 100 >/dev/null 2>&1 & echo $! >server; {sender}; wait",
                 status=-signal.SIGTERM)
    server = int(anywhere.wait_for_file("server"))
    wait_until(lambda: is_gone(server))


def test_what_is_done_to_our_group_is_done_to_a_job_with_a_probe(anywhere):
    run = anywhere.start_run("sh", "-c", "echo $$ >pid; read go; nice", stdin=subprocess.PIPE)
    assert os.getpgid(int(anywhere.wait_for_file("pid"))) == run.pid
    os.setpriority(os.PRIO_PGRP, run.pid, 19)
    assert run.communicate("\n", timeout=TIMEOUT)[0] == "19\n"


def test_sigkill_to_our_group_at_any_moment_of_the_start(anywhere, run_words):
    for step in range(60):
        run = anywhere.start(*run_words, "sh", "-c", "sleep 100; echo survived")
        time.sleep(step / 4000)
        os.killpg(run.pid, signal.SIGKILL)
        assert run.communicate(timeout=TIMEOUT / 4)[0] == ""


def test_a_signal_to_our_children_and_then_to_us_is_not_lost(anywhere, run_words):
    """Scripts clean up with `pkill -P $pid; kill $pid`."""
    result = anywhere.call("bash", "-c", '"$@" sh -c "echo >up; exec sleep 100" & '
                           "until [ -e up ]; do sleep 0.01; done;"
                           "kill $(pgrep -P $!) $!; wait $!; echo $?", "-", *run_words)
    assert result.stdout == "143\n"


@pytest.mark.parametrize("start", ["{} & echo $! >server", "({} & echo $! >server)"])
def test_processes_from_before_the_run_stay_in_the_jobs_group(anywhere, run_words, start):
    anywhere.call("bash", "-c", start.format("sleep 100 >/dev/null 2>&1") + '; exec "$@"', "-",
                  *run_words, "bash", "-c", "kill 0", status=-signal.SIGTERM)
    server = int(anywhere.wait_for_file("server"))
    wait_until(lambda: is_gone(server))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_signal_to_our_group_ends_all_of_the_job(anywhere, run_words, number):
    run, pids = start_family(anywhere, run_words)
    os.killpg(run.pid, number)
    assert run.wait(TIMEOUT) == -number
    wait_until(lambda: all(map(is_gone, pids)))


@pytest.mark.parametrize("resume", [os.killpg, os.kill])
def test_sigstop_to_our_group_stops_all_of_the_job(anywhere, run_words, resume):
    run, pids = start_family(anywhere, run_words)
    for _ in range(3):
        os.killpg(run.pid, signal.SIGSTOP)
        wait_until(lambda: all(state_of(pid) == "T" for pid in pids))
        resume(run.pid, signal.SIGCONT)
        wait_until(lambda: state_of(pids[0]) == state_of(run.pid) == "S")
        assert state_of(pids[1]) in ("RS" if resume is os.killpg else "T")
    os.killpg(run.pid, signal.SIGCONT)
    os.killpg(run.pid, signal.SIGTERM)
    assert run.wait(TIMEOUT) == -signal.SIGTERM


def test_quick_stops_and_continues_leave_nothing_stopped(anywhere, run_words):
    run = anywhere.start(*run_words, "sh", "-c", "echo $$ >pid; read go; exit 7",
                         stdin=subprocess.PIPE)
    anywhere.wait_for_file("pid")
    for delay in range(300):
        os.killpg(run.pid, signal.SIGSTOP)
        sum(range(delay * 40))
        os.killpg(run.pid, signal.SIGCONT)
    run.communicate("\n", timeout=TIMEOUT)
    assert run.returncode == 7


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_what_the_job_left_behind_can_be_ended_through_our_group(anywhere, run_words, number):
    run = anywhere.start(*run_words, "sh", "-c",
                         "sleep 100 >/dev/null 2>&1 & echo $! >server; read go",
                         stdin=subprocess.PIPE)
    server = int(anywhere.wait_for_file("server"))
    helpers = children_of(run.pid)
    run.communicate("\n", timeout=TIMEOUT)
    assert not is_gone(server)
    os.killpg(run.pid, number)
    wait_until(lambda: all(map(is_gone, [server, *helpers])))


def test_pkill_reaches_the_job_once(anywhere):
    run = anywhere.start_run(PYTHON, "-c", """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN, signal.SIGRTMAX])
open("ready", "w").write("yes")
count = 0
while signal.sigwait([signal.SIGRTMIN, signal.SIGRTMAX]) == signal.SIGRTMIN:
    count += 1
sys.exit(count)""")
    anywhere.wait_for_file("ready")
    (recorder,) = [pid for pid in children_of(run.pid) if name_of(pid) == "lp-recorder"]
    for pid in run.pid, recorder:  # as `pkill -f longpole` would
        os.kill(pid, signal.SIGRTMIN)
    os.kill(recorder, signal.SIGRTMAX)
    assert run.wait(TIMEOUT) == 1


def test_at_a_terminal_its_own_group_is_in_the_foreground(shell, terminal):
    terminal.type(f"longpole run -q --capture proc -- {PYTHON} -c "
                  "'import os; print(\"leads:\" * 2, os.getpid() == os.tcgetpgrp(0))'\n")
    assert "leads:leads: True" in terminal.expect("ready>")


def test_a_pager_keeps_the_terminal_and_the_job_can_still_kill_its_group(shell, terminal):
    need("less")
    shell.write("job", f"{CLEANS_UP}; seq 1000; until [ -e go ]; do sleep 0.02; done")
    terminal.type("longpole run -q -- bash job | less\n")
    terminal.expect("\n20\r")
    terminal.type(" ")
    terminal.expect("40\r")
    shell.write("go", "")
    server = int(shell.wait_for_file("server"))
    wait_until(lambda: is_gone(server))
    terminal.expect("ready>")


def test_a_job_brought_to_the_foreground_can_read(shell, terminal, run_words):
    shell.write("job", "echo $$ >pid; until [ -e go ]; do sleep 0.02; done; read x; echo got $x")
    terminal.type(f"{' '.join(run_words)} sh job &\n")
    job = int(shell.wait_for_file("pid"))
    terminal.type("fg\n")
    wait_until(lambda: os.tcgetpgrp(terminal.fd) == os.getpgid(job))
    shell.write("go", "")
    terminal.type("typed\n")
    terminal.expect("got typed")


def test_a_background_job_that_reads_stops_as_it_would_bare(shell, terminal, run_words):
    terminal.type(f"set -b; {' '.join(run_words)} sh -c 'read x; echo got $x' &\n")
    terminal.expect("Stopped")
    terminal.type("jobs -l\n")
    terminal.expect("tty input")
    terminal.type("fg\n")
    terminal.expect("got $x'\r\n")
    terminal.type("typed\n")
    terminal.expect("got typed")


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@"; exit $?', "-"]], ids=["alone", "sh"])
def test_with_no_shell_above_us_ctrl_z_does_nothing(shell, run_words, wrapper):
    """That is how `docker run -it` and `ssh -t` start a command."""
    terminal = Terminal(shell, *wrapper, *(word for word in run_words if word != "-q"), "sh", "-c",
                        "echo waiting; read x; echo got $x; exec sleep 100")
    terminal.expect("waiting")
    terminal.type("\x1a")
    terminal.expect("^Z")
    terminal.type("typed\n")
    terminal.expect("got typed")
    if not wrapper:
        terminal.type("\x03")
        assert "SIGINT" in terminal.expect("Saved")
    assert terminal.hang_up() in (-signal.SIGINT, -signal.SIGHUP)


def test_as_the_first_process_of_a_container(root):
    if subprocess.run(["unshare", "--pid", "--fork", "true"]).returncode:
        pytest.skip("cannot make a pid namespace")
    job = ["bash", "-c", "sleep 100 & until grep -q sleep /proc/$!/comm; do :; done;"
           "kill -- -$$; wait $!"]
    for prefix in [], ["longpole", "run", "--"]:
        root.call("unshare", "--pid", "--fork", "--mount-proc", "setsid", *prefix, *job,
                  status=128 + signal.SIGTERM)
    assert root.report().one("sleep 100")["signal"] == signal.SIGTERM


def test_ctrl_z_works_without_the_relay(shell, terminal, run_words):
    terminal.type(f"{' '.join(run_words)} sh -c 'echo $PPID >pid; read x; echo got $x'\n")
    recorder = int(shell.wait_for_file("pid"))
    (watcher,) = set(children_of(os.getpgid(recorder))) - {recorder}
    os.kill(children_of(watcher)[0], signal.SIGKILL)
    wait_until(lambda: is_gone(watcher))
    terminal.type("\x1a")
    assert "Stopped" in terminal.expect("ready>")
    terminal.type("fg\n")
    terminal.expect("got $x'\r\n")
    terminal.type("typed\n")
    terminal.expect("got typed")
