"""What is made of the waits that only scans saw, on built recordings."""

import pytest
from built_jobs import Job, in_ms, ns, without_wakers


def test_waits_between_two_scans_are_like_those_that_they_found(anywhere):
    job = Job("client", "switches")
    server = job.object("tcp", "127.0.0.1:6379")
    for _ in range(100):
        job.root.run(0.5).wait_in("epoll_wait", 4.5, server, "redis-server", probed=False)
    (total,) = job.report(anywhere)["calls"]
    # Those before the first scan stay unnamed.
    assert in_ms([total], "object", "count", "total_ns", "inferred") == [
        ("127.0.0.1:6379", 91, pytest.approx(91 * 4.5), True)]


def test_but_not_if_the_scans_found_different_objects(anywhere):
    job = Job("client", "switches")
    servers = [job.object("tcp", f"127.0.0.1:{port}") for port in (1, 2)]
    for turn in range(100):
        job.root.run(0.5).wait_in("read", 4.5, servers[turn // 10 % 2], probed=False)
    assert [total["count"] for total in job.report(anywhere)["calls"]] == [5, 5]


@without_wakers
def test_an_event_loop_that_times_out_was_not_waiting_for_its_socket(anywhere, seen):
    job = Job("client", seen)
    job.root.run(10).wait_in("epoll_wait", 940, job.object("tcp", "127.0.0.1:6379"),
                             outcome="timed_out", probed=False).run(10)
    wait = job.report(anywhere)["waits"][0]
    assert (wait["reason"], wait["object"], wait["timed_out"]) == ("timer", None, True)


@pytest.mark.parametrize("busy_ms, count", [(5, 9 * 10 + 1), (40, 10)])
def test_without_switches_arrivals_on_a_core_count_the_waits(anywhere, busy_ms, count):
    """Unless the thread was mostly busy, and may have arrived after being preempted."""
    job = Job("client", "readings")
    server = job.object("tcp", "127.0.0.1:6379")
    for _ in range(10):
        job.root.run(busy_ms).wait_in("read", 50 - busy_ms, server, probed=False)
    for index, details in job.root.scanned_calls.items():
        job.root.scanned_calls[index] = (*details, 0, 10, ns(busy_ms))
    assert [total["count"] for total in job.report(anywhere)["calls"]] == [count]
