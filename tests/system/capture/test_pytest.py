"""The probe sees which test pytest is in."""

import importlib.util
import json
import os
import re

import pytest
from harness import PYTHON
from recording_format import MS

PYTEST = PYTHON, "-m", "pytest", "-q", "--assert=plain", "--tb=no"

SUITE = r"""
import os, subprocess, sys, threading, time
from unittest import mock
import pytest

VARIABLE = "PYTEST_CURRENT_TEST"

def pretend(name):
    for phase in "setup", "call", "teardown":
        os.environ[VARIABLE] = f"{name} ({phase})"
    del os.environ[VARIABLE]

@pytest.fixture(scope="session", autouse=True)
def restored_at_the_very_end():
    with mock.patch.dict(os.environ):
        yield

@pytest.fixture
def cleared():
    with mock.patch.dict(os.environ, clear=True):
        yield
    time.sleep(0.02)

@pytest.fixture
def breaks():
    yield
    raise OSError

def test_first(): pass
def test_fails(): assert False
def test_sleeps(): time.sleep(0.1)
def test_child(): subprocess.run(["sleep", "0.1"])

def test_spins():
    end = time.process_time() + 0.05
    while time.process_time() < end:
        pass

def test_cleared(cleared): pass

@mock.patch.dict(os.environ, clear=True)
def test_cleared_inside(): pass

def test_deleted(monkeypatch): monkeypatch.delenv(VARIABLE)
def test_replaced(monkeypatch): monkeypatch.setattr(os, "environ", {VARIABLE: ""})
def test_inner_session(): pretend("a"), pretend("b"), os.environ.update({VARIABLE: "x"})
def test_teardown_fails(breaks): pass

@pytest.mark.skip
def test_skipped(): pass

def test_fork_and_thread():
    if not os.fork():
        os.environ.clear()
        os._exit(0)
    os.wait()
    threading.Thread(target=int).start()

def test_outer():
    subprocess.run([sys.executable, "-Sc", "import os\nfor phase in 'setup', 'call', 'teardown':"
                    f" os.putenv('{VARIABLE}', f'inner ({{phase}})')\nos.unsetenv('{VARIABLE}')"])

class TestToken:
    @pytest.mark.parametrize("text", ["a (call) b", "https://ann:hunter" "2abc@host/"])
    def test_password(self, text): pass
"""

# What pytest does, through each of libc's calls.
PRETENDER = r"""
import ctypes, errno, os, sys, time
libc, NAME, kept = ctypes.CDLL(None, use_errno=True), b"PYTEST_CURRENT_TEST", []

def put(value):
    kept.append(ctypes.create_string_buffer(NAME + b"=" + value))
    assert libc.putenv(kept[-1]) == 0

def run(name, seconds=0, put=lambda value: os.putenv(NAME, value)):
    put(name + b" (setup)")
    put(name + b" (call)")
    seconds and time.sleep(seconds)
    put(name + b" (teardown)")
    os.unsetenv(NAME)
"""


def names(report):
    return [span["name"] for span in report.spans("test")]


def test_a_suite_that_meddles_with_its_environment(shell):
    shell.write("test_a.py", SUITE)
    # What an earlier run left. pytest will find nothing to change in it.
    cache = shell.directory / ".pytest_cache/v/cache"
    shell.call("mkdir", "-p", cache)
    shell.write(cache / "lastfailed", json.dumps(dict.fromkeys(
        ["test_a.py::test_fails", "sub/test_a.py::test_first", "test_a.py::test_teardown_fails"],
        True)))
    os.chown(cache / "lastfailed", cache.stat().st_uid, cache.stat().st_gid)
    os.utime(cache / "lastfailed", (0, 0))
    shell.environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    shell.run(*PYTEST, status=1)
    report = shell.report()
    tests = {span["name"].removeprefix("test_a.py::"): span for span in report.spans("test")}
    assert [name.removeprefix("test_a.py::") for name in names(report)] == [
        *re.findall(r"^def (test_\w+)", SUITE, re.M), "inner",
        "TestToken::test_password[a (call) b]",
        "TestToken::test_password[https://ann:***@host/]"]
    assert "hunter2abc" not in shell.all_that_is_kept()
    assert not any(span["unfinished"] for span in report["spans"])
    assert {name: span["status"] for name, span in tests.items() if span["status"]} == {
        "test_fails": "failed", "test_teardown_fails": "failed"}

    def phases(name):
        return {span["name"]: span["end_ns"] - span["start_ns"] for span in report.spans("phase")
                if span["parent"] == tests[name]["id"]}

    assert list(phases("test_first")) == ["setup", "teardown"]
    assert phases("test_cleared")["teardown"] >= 20 * MS
    assert tests["test_first"]["path"] == "test_a.py"
    assert tests["inner"]["parent"] == tests["test_outer"]["id"]
    assert report.one("sleep 0.1")["span"] == tests["test_child"]["id"]
    assert [tests[name]["process_count"] for name in ("test_child", "test_sleeps")] == [1, 0]
    assert tests["test_spins"]["cpu_ns"] >= 50 * MS > tests["test_sleeps"]["cpu_ns"]
    assert {step["label"] for step in report["steps"]} == set(names(report))


@pytest.mark.skipif(not importlib.util.find_spec("xdist"), reason="needs pytest-xdist")
def test_workers_of_which_one_crashes(anywhere):
    anywhere.write("test_a.py", """
import ctypes, resource
def test_a(): pass
def test_b(): pass
def test_crash():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)
""")
    anywhere.run(*PYTEST, "-n2", "--max-worker-restart=0", status=1)
    report = anywhere.report()
    crash = report.span("test_a.py::test_crash")
    assert crash["unfinished"] and report["slowest_tests"][0]["span"] == crash["id"]
    # The controller may end before it has reaped the worker.
    signal = report["processes"][crash["process"]]["signal"]
    assert crash["status"] == ("failed" if signal else None)
    assert report.span("test_a.py::test_a")["process"] == crash["process"] != 0


def test_odd_ids_reruns_and_libcs_own_answers(anywhere):
    anywhere.write("odd.py", PRETENDER + r"""
run("a\nb é (setup)".encode(), put=put)
run(b"again"), run(b"again"), run(b"x" * 100000)
os.putenv(NAME, b"no phase"), os.putenv(NAME + b"S", b"other (setup)")
assert libc.setenv(NAME, b"kept out (setup)", 0) == 0
for call in (lambda: libc.setenv(None, b"", 1), lambda: libc.setenv(b"a=b", b"", 1),
             lambda: libc.unsetenv(None), lambda: libc.unsetenv(b"")):
    assert call() == -1 and ctypes.set_errno(0) == errno.EINVAL
ctypes.set_errno(errno.EDOM), put(b"hangs (setup)")
assert ctypes.get_errno() == errno.EDOM
os.kill(os.getpid(), 9)
""")
    anywhere.run("sh", "-c", f"{PYTHON} -S odd.py; test $? = 137")
    report = anywhere.report()
    assert names(report) == ["a\nb é (setup)", "again", "again", "x" * 1024 + "…", "hangs"]
    assert "hangs (unfinished)" in anywhere.text()

    anywhere.run(PYTHON, "-S", "odd.py", flags=("-q", "--argv", "none"), status=-9)
    assert names(anywhere.report()) == [None] * 5


def test_brief_tests_are_only_counted_once_there_are_very_many(anywhere):
    anywhere.write("many.py", PRETENDER + """
for number in range(52000):
    run(b"brief")
os.putenv(NAME, b"last (setup)")
""")
    anywhere.run(PYTHON, "-S", "many.py")
    text = " ".join(anywhere.call(anywhere.longpole, "report").stdout.split())
    if "probe messages that found no room" in text:
        pytest.skip("the recorder was held up")
    assert "Slowest tests, of 52,001" in text and "last (unfinished)" in text
    assert "tests that took under 10 ms" in text
