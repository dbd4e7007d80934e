"""What support/timing.py retries, and what support/stalls.py takes for a stall."""

import os
import signal
import subprocess
import sys
import textwrap
import time

import pytest
from recording_format import MS, SWITCH, UNKNOWN, Recording
from stalls import StallWatch, cpu_of_tree
from waits import find_unreported_wake_up

STALL = "a CPU stopped for 99 ms"


@pytest.fixture
def run(pytester, monkeypatch):
    """Runs a test with this body, in which `is_first` is false in a retry."""
    def run(stall, body):
        class Watch:
            def stop(self):
                return stall

        monkeypatch.setattr("timing.StallWatch", Watch)
        monkeypatch.setattr("timing.await_calm", lambda deadline: print("awaiting calm"))
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        pytester.makeini("[pytest]\nmarkers = timed")
        pytester.makepyfile(textwrap.dedent("""
            import itertools
            attempts = itertools.count()
            def crash():
                assert False, "the recorder crashed"
            def test_it(timing, request):
                is_first = next(attempts) == 0
        """) + textwrap.indent(body, "    "))
        return pytester.runpytest_inprocess("-p", "timing", "-m", "timed")
    return run


LATE_ONCE = "with timing: assert not is_first\n"


def test_a_wrong_timing_in_a_stall_is_retried_and_that_is_said(run):
    result = run(STALL, LATE_ONCE)
    assert result.parseoutcomes() == {"retried": 1, "passed": 1} and result.ret == 0
    result.stdout.fnmatch_lines(["*awaiting calm",
                                 f"RETRIED *::test_it - {STALL}: assert not True"])


def test_a_timing_that_stays_wrong_fails(run):
    result = run(STALL, "with timing: assert False")
    assert result.parseoutcomes() == {"retried": 2, "failed": 1} and result.ret == 1


def test_a_wrong_timing_with_no_stall_is_not_retried(run):
    assert run(None, LATE_ONCE).parseoutcomes() == {"failed": 1}


@pytest.mark.parametrize("body", [
    pytest.param("assert not is_first", id="plain"),
    pytest.param(LATE_ONCE + "assert 'hunter2' not in 'hunter2' * is_first", id="leak"),
    pytest.param("with timing: assert not is_first or crash()", id="crash in the block"),
    pytest.param("with timing: assert not is_first or {}['wall_ns']", id="error in the block"),
])
def test_no_other_failure_is_retried_in_a_stall(run, body):
    assert run(STALL, body).parseoutcomes() == {"failed": 1}


def test_a_failed_teardown_is_not_retried_in_a_stall(run):
    result = run(STALL, LATE_ONCE + "if is_first: request.addfinalizer(crash)")
    assert result.parseoutcomes() == {"failed": 1, "errors": 1}


def test_another_witness_can_say_that_the_run_was_spoilt(run):
    result = run(None, "timing.witnesses.append(lambda: 'a wake-up was lost')\n" + LATE_ONCE)
    assert result.parseoutcomes() == {"retried": 1, "passed": 1}


@pytest.mark.parametrize("queued_ns, verdict", [
    (0, None), (UNKNOWN, "the kernel reported no wake-up at 3.0 ms")])
def test_a_wake_up_is_unreported_if_its_time_is_unknown(tmp_path, queued_ns, verdict):
    recording = Recording()
    recording.add(1 * MS, SWITCH, 1, 0, 0)
    recording.add(2 * MS, SWITCH, 1, 2)
    recording.add(3 * MS, SWITCH, 1, 0, 0, 3, queued_ns)
    (tmp_path / "data").write_bytes(recording.encode())
    assert find_unreported_wake_up(tmp_path / "data") == verdict


BURN = [sys.executable, "-ISc", "import time\nwhile time.process_time() < 0.3: pass"]


def test_a_heartbeat_that_stops_is_a_stall():
    watch = StallWatch()
    watch.heartbeats[0].send_signal(signal.SIGSTOP)
    os.waitpid(watch.heartbeats[0].pid, os.WUNTRACED)
    time.sleep(0.1)
    watch.heartbeats[0].send_signal(signal.SIGCONT)
    assert watch.stop().startswith("a CPU stopped for")


@pytest.mark.timed  # or the other tests' load would do
def test_the_load_of_a_process_that_is_no_descendant_is_a_stall(monkeypatch):
    monkeypatch.setattr("stalls.LEAST_TAKEN_SHARE", 0)  # however many CPUs there are
    watch = StallWatch()
    subprocess.run(["setsid", "--fork", *BURN], stdout=subprocess.PIPE, check=True)
    assert watch.taken() > 0.2 and watch.stop()


def test_the_tests_own_load_is_counted_as_its_own_before_and_after_it_is_reaped():
    before = cpu_of_tree(os.getpid())
    with subprocess.Popen(BURN) as child:
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert cpu_of_tree(os.getpid()) - before > 0.25
    assert cpu_of_tree(os.getpid()) - before > 0.25
