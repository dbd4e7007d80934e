"""The tests that put each thread to work. `make test-threads` runs them under ThreadSanitizer."""

import shutil

import pytest
from agent.test_agent_metrics import (  # noqa: F401
    test_bad_clients_stop_neither_cycles_nor_scrapes,
)
from agent.test_push import (  # noqa: F401
    receiver,
    test_a_dead_and_then_hanging_server_delays_no_cycle,
    test_the_agent_retries_what_may_pass_and_drops_the_rest,
)
from agents import Agent, busy
from cli.test_progress import (  # noqa: F401
    test_it_is_drawn_only_on_a_terminal_and_erased_before_the_result,
    user,
)
from harness import BUILD


@pytest.fixture(autouse=True)
def no_races(anywhere):
    """Reports go to files, since nobody may see how a child of the agent ends."""
    assert b"__tsan_init" in (BUILD / "bin/longpole").read_bytes()
    # TSan cannot check the windows of an agent that pushes, which it forks with a thread running.
    anywhere.environment["TSAN_OPTIONS"] = (
        f"log_path={anywhere.directory}/race atexit_sleep_ms=0 die_after_fork=0")
    yield
    reports = [path.read_text(errors="replace") for path in anywhere.directory.glob("race.*")]
    assert not reports, reports[0]


def test_the_stack_worker_while_programs_come_and_go(sampler):
    report = sampler.record_script(
        "python3 -ISc 'sum(i * i for i in range(4_000_000))' &"
        "for i in 1 2 3 4 5 6; do workload burn 60; static-workload burn 60; done; wait",
        flags=("-q", "-F", "1999"))
    assert report["functions"]


def test_the_stack_worker_of_an_agents_windows(sampler):
    agent = Agent(sampler, *busy(sampler), "--interval", "700ms", "--duration", "forever")
    agent.wait_for_windows(2)
    agent.stop()
    assert sampler.report("windows")["functions"]


def test_the_library_from_several_threads(anywhere):
    anywhere.call(shutil.copy(BUILD / "tests/library_user", anywhere.directory))
