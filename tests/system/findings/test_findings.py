"""Each finding at its thresholds, just under them, and in a healthy job that looks like it.

A cost of None means that there is no such finding.
"""

import pytest
from built_jobs import Job, costs, each_way, in_ms

SH = "sh job.sh"


def side_by_side(parent, ms, count=2):
    return parent.wait(*[parent.fork("crunch").run(ms).exit() for _ in range(count)])


def message(report, kind):
    return report.row("findings", kind)["message"]


@each_way
@pytest.mark.parametrize("ms", [1, 960])
def test_a_job_that_fills_its_cores_has_none(anywhere, seen, ms):
    job = Job(SH, seen)
    side_by_side(job.root, ms)
    report = job.report(anywhere)
    assert costs(report) == {}
    if ms == 960:
        assert in_ms(report["utilisation"], "cpu_ns", "runnable_ns") == [(2 * 5, 0)] * 192


@each_way
def test_work_beside_a_sleeping_path_is_not_serial(anywhere, seen):
    job = Job(SH, seen)
    job.root.fork("crunch").run(5000)
    job.root.sleep(600)
    assert costs(job.report(anywhere)) == {"sleep": 600}


@each_way
@pytest.mark.parametrize("naps, wall, cost", [
    ([200], 2000, 200), ([199], 2000, None), ([100], 200, 100), ([99], 200, None),
    ([20] * 30, 1000, 600),
], ids=lambda value: f"{len(value)}x{value[0]}" if isinstance(value, list) else None)
def test_sleep(anywhere, seen, naps, wall, cost):
    job = Job(SH, seen)
    for ms in naps:
        job.root.wait(job.root.fork("sleep 0.1").sleep(ms).exit())
    side_by_side(job.root, wall - sum(naps))
    report = job.report(anywhere)
    assert costs(report) == ({"sleep": cost} if cost else {})
    assert not cost or message(report, "sleep").startswith("`sleep 0.1`, run ")


@each_way
def test_a_sleep_beside_the_path_is_no_finding(anywhere, seen):
    job = Job(SH, seen)
    sleeper = job.root.fork("sleep 0.3").sleep(300).exit()
    job.root.wait(sleeper, *[job.root.fork("crunch").run(600).exit() for _ in range(2)])
    assert costs(job.report(anywhere)) == {}


@each_way
@pytest.mark.parametrize("is_seen_without_argv", [True, False])
@pytest.mark.parametrize("unseen, cost", [(200, 200), (199, None)])
def test_out_of_sight(anywhere, seen, is_seen_without_argv, unseen, cost):
    job = Job(SH, seen, cores=1)
    if is_seen_without_argv:
        job.root.wait(job.root.fork().exec([]).run(unseen).exit())
    else:
        job.root.call_unseen(unseen)
    job.root.run(2000 - unseen)
    assert costs(job.report(anywhere)) == ({"out_of_sight": cost} if cost else {})


@pytest.mark.parametrize("sources", ["probe,proc", "probe,proc,ptrace"])
def test_its_remedy_is_ptrace_unless_that_was_on(anywhere, sources):
    job = Job(SH, "readings", sources, cores=1)
    job.root.call_unseen(500)
    assert ["`--capture probe,proc,ptrace`" in finding["message"]
            for finding in job.report(anywhere)["findings"]] == [True] * ("ptrace" not in sources)


@each_way
def test_findings_are_ranked_by_their_savings(anywhere, seen):
    job = Job(SH, seen)
    for _ in range(250):
        side_by_side(job.root, 2)
    job.root.sleep(520).call("ld a.o", 900)
    assert in_ms(job.report(anywhere)["findings"], "kind", "cost_ns", "wall_ns", "saving_ns") == [
        ("sleep", 520, 520, 520), ("many_starts", 1000, 500, 499), ("serial", 900, 900, 450)]
