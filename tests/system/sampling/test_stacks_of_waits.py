"""The stacks of blocked threads, for an ordinary user."""

from harness import PYTHON

WAITS = """
import os, select
def linger():
    select.select([], [], [], 0.6)
def poll_often():
    poller = select.poll()
    poller.register(os.pipe()[0])
    for _ in range(120):
        poller.poll(5)
linger()
poll_often()
"""
STATIC_SLEEPER = """
#include <unistd.h>
__attribute__((noinline)) int linger(void) { return usleep(600000) + 1; }
int main(void) { return linger() - 1; }
"""


def stacks_of(report):
    return [wait["stack"] for wait in report["waits"] if wait["stack"]]


def test_a_long_wait_and_many_short_ones_have_their_python_stacks(shell, timing):
    stacks = stacks_of(shell.record(PYTHON, "-c", WAITS))
    assert {stack[-2] for stack in stacks} <= {"linger", "poll_often"}
    with timing:
        assert {stack[-2] for stack in stacks} == {"linger", "poll_often"}


def test_a_static_program_has_its_native_stack(shell, timing):
    report = shell.record(shell.compile("sleeper", STATIC_SLEEPER, "-static", "-O2"))
    assert shell.has_perf or report["profile"] is None
    with timing:
        (stack,) = stacks_of(report)
        assert stack[stack.index("linger") + 1] == "main"


def test_the_brief_waits_of_system_programs_cost_no_stack(shell, timing):
    report = shell.record_script("sleep 0.2; sleep 0.2")
    with timing:
        assert not stacks_of(report)
