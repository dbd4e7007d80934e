"""To whoever started it, `longpole run` behaves as the job would have."""

import os
import signal

import pytest
from harness import PYTHON, TIMEOUT, state_of, wait_until

pytestmark = [pytest.mark.parametrize("shell", ["perf", "no-perf", "ptrace"], indirect=True),
              pytest.mark.usefixtures("no_leak_check")]

# Counts one signal until it is told to stop by another, which is sent later. SystemExit would be
# swallowed if that came while a file was being finalised.
COUNTER = """
import os, signal, sys, time
count = 0
def counted(*_):
    global count
    count += 1
    open("counted", "w").write("yes")
signal.signal(int(sys.argv[1]), counted)
signal.signal(signal.SIGRTMIN, lambda *_: os._exit(count))
open("pid", "w").write(str(os.getpid()))
while True:
    time.sleep(0.01)
"""


@pytest.mark.parametrize("code", [0, 1, 42, 125, 255])
def test_exit_status(shell, code):
    assert shell.record_script(f"exit {code}", status=code)["job"]["exit_code"] == code


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV, signal.SIGPIPE])
def test_death_by_signal(shell, number):
    job = shell.record_script(f"kill -{int(number)} $$", status=-number)["job"]
    assert (job["exit_code"], job["signal"], job["complete"]) == (None, number, True)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_to_us_or_to_the_group_reaches_the_job_once(shell, send, number):
    run = shell.start_run(PYTHON, "-c", COUNTER, str(int(number)))
    shell.wait_for_file("pid")
    if send is os.killpg:  # hold the recorder back, so that a second copy could not merge
        run.send_signal(signal.SIGSTOP)
    send(run.pid, number)
    shell.wait_for_file("counted")
    run.send_signal(signal.SIGCONT)
    run.send_signal(signal.SIGRTMIN)
    assert run.wait(TIMEOUT) == 1


def test_a_job_that_is_stopped_and_continued_from_outside_takes_us_along(shell):
    run = shell.start_run("sh", "-c", "echo $$ >pid; kill -STOP $$; exit 7")
    job = int(shell.wait_for_file("pid"))
    wait_until(lambda: state_of(run.pid) == "T")
    os.kill(job, signal.SIGCONT)
    assert run.wait(TIMEOUT) == 7


def test_ctrl_c_ends_the_job_and_still_gives_a_summary(shell, terminal):
    terminal.type("longpole run -- sh -c 'echo $((6 * 7)); exec sleep 100'\n")
    terminal.expect("42")
    terminal.type("\x03")
    assert "SIGINT" in terminal.expect("ready>")
    terminal.type("echo status $?\n")
    terminal.expect("status 130")


def test_ctrl_z_and_fg_and_reading_from_the_terminal(shell, terminal):
    shell.write("job", "test -t 0 -a -t 1 -a -t 2 && echo waiting; read line; echo got $line")
    terminal.type("longpole run -q -- sh job\n")
    terminal.expect("waiting")
    terminal.type("\x1a")
    assert "Stopped" in terminal.expect("ready>")
    terminal.type("fg\n")
    terminal.expect("sh job")
    terminal.type("typed\n")
    terminal.expect("got typed")
    terminal.expect("ready>")
    assert shell.report()["job"]["exit_code"] == 0


def test_a_job_with_job_control_of_its_own(shell, terminal):
    terminal.type("PS1='inner>' longpole run -- bash --norc --noediting -i\n")
    terminal.expect("\ninner>")
    terminal.type("exit 5\n")
    assert "exit 5" in terminal.expect("Saved").partition("wall")[2]


def test_colour_only_on_a_terminal_and_not_with_no_color(shell, terminal):
    terminal.type("longpole run -- true\n")
    assert "\033[1m" in terminal.expect("ready>")
    for command in "NO_COLOR=1 longpole report\n", "longpole report | cat\n":
        terminal.type(command)
        output = terminal.expect("ready>")
        assert "wall" in output and "\033" not in output


def test_a_job_that_makes_itself_a_group_leader_keeps_the_terminal(shell, terminal):
    shell.write("job", "echo $$ >pid; read line; echo got $line; read line; echo got $line")
    terminal.type("sh -c 'echo $$ >recorder; exec longpole run -q -- timeout 100 sh job'\nfirst\n")
    terminal.expect("got first")
    # As with fg, a SIGCONT follows the terminal, and would undo a Ctrl-Z that came before it.
    recorder = int(shell.wait_for_file("recorder"))
    wait_until(lambda: state_of(recorder) == "S")
    terminal.type("\x1a")
    assert "Stopped" in terminal.expect("ready>")
    # bash waits only for timeout. Until sh stops too, its read can take what is typed for bash.
    reader = int(shell.wait_for_file("pid"))
    wait_until(lambda: state_of(reader) in ("T", "t"))
    terminal.type("fg\nsecond\n")
    terminal.expect("got second")
    terminal.expect("ready>")


def test_a_job_can_tell_whoever_started_it_that_it_is_ready(shell):
    result = shell.call("sh", "-c", "trap 'echo ready' USR1;"
                        "longpole run -q -- sh -c 'kill -USR1 $PPID; sleep 0.3; echo alive'; :")
    assert result.stdout == "alive\nready\n"
