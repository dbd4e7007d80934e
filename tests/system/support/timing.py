"""A pytest plugin: the check of a planted timing, and the only way for a test to be retried.

    def test_a_sleep(shell, timing):
        report = shell.record("sleep", "0.3")
        assert report["job"]["wall_ns"] > 300 * MS
        with timing:
            assert report["job"]["wall_ns"] < 400 * MS

The block holds only assertions that a stall of the machine could make false. If one fails, the
test still runs to its end, so that no other fault is hidden. It is retried only if nothing else
failed and a stall is on record. What the block judges must not come from a shared fixture,
which a retry would not make again.
"""

import functools
import time

import pytest
from _pytest.runner import runtestprotocol
from stalls import StallWatch, await_calm

RETRIES = 2
PATIENCE_S = 150  # in all, for stalls to pass
WAITED_S = pytest.StashKey[float]()


class Stalled(Exception):
    """A planted timing was wrong, in a test during which the machine stalled."""


class TimingCheck:
    def __init__(self):
        self.failure = None
        self.find_stall = functools.cache(StallWatch().stop)
        self.witnesses = [self.find_stall]  # each describes how the machine spoilt a run, or not

    def __enter__(self):
        pass

    def __exit__(self, kind, error, traceback):
        # An assertion in a function that the block calls may be about anything, such as a crash.
        if kind is not AssertionError or traceback.tb_next:
            return False
        self.failure = self.failure or error
        return True

    def judge(self):
        if not self.failure:
            return
        for witness in self.witnesses:
            if stall := witness():
                raise Stalled(f"{stall}: {str(self.failure).splitlines()[0]}") from self.failure
        raise self.failure


@pytest.fixture
def timing():
    check = TimingCheck()
    yield check
    check.find_stall()


def pytest_itemcollected(item):
    if "timing" in item.fixturenames:
        item.add_marker("timed")
        # First, so that it also watches the set-up of the test's other fixtures.
        item.fixturenames.sort(key=lambda name: name != "timing")


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item):
    """This is reached only if the test raised nothing."""
    if "timing" in item.fixturenames:
        item.funcargs["timing"].judge()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    error = call.excinfo and call.excinfo.value
    report.stall = str(error) if isinstance(error, Stalled) else None


def let_stall_pass(stash):
    start, waited = time.monotonic(), stash.get(WAITED_S, 0)
    await_calm(start + PATIENCE_S - waited)
    stash[WAITED_S] = waited + time.monotonic() - start


def pytest_runtest_protocol(item, nextitem):
    if "timing" not in item.fixturenames:
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for retries_left in range(RETRIES, -1, -1):
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        failures = [report for report in reports if report.failed]
        if not (retries_left and len(failures) == 1 and failures[0].stall):
            break
        failures[0].outcome = "retried"
        item.ihook.pytest_runtest_logreport(report=failures[0])
        let_stall_pass(item.config.stash)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_report_teststatus(report):
    return ("retried", "R", "RETRIED") if report.outcome == "retried" else None


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.stats.get("retried", []):
        terminalreporter.line(f"RETRIED {report.nodeid} - {report.stall}", yellow=True)
