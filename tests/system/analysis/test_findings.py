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


# A stretch is made of whole intervals, each a 192nd of the wall time.
@each_way
@pytest.mark.parametrize("wall, alone, cores, cost", [
    (960, 300, 2, 300), (960, 295, 2, None),
    (1920, 390, 2, 390), (1920, 380, 2, None),
    (960, 960, 1, None),
])
def test_serial(anywhere, seen, wall, alone, cores, cost):
    job = Job(SH, seen, cores=cores)
    side_by_side(job.root, wall - alone).call("ld a.o", alone)
    report = job.report(anywhere)
    assert costs(report) == ({"serial": cost} if cost else {})
    assert not cost or "only one of its 2 cores, mostly for `ld a.o`." in message(report, "serial")


@each_way
def test_serial_is_the_longest_stretch_and_names_a_command_of_many_labels(anywhere, seen):
    job = Job(SH, seen)
    side_by_side(job.root.call("ld a.o", 500), 520)
    job.root.call("cc1 a.c", 300).call("cc1 b.c", 300).call("cc1 c.c", 300)
    report = job.report(anywhere)
    assert costs(report) == {"serial": 900}
    assert "mostly for `cc1`." in message(report, "serial")


@each_way
def test_work_beside_a_sleeping_path_is_not_serial(anywhere, seen):
    job = Job(SH, seen)
    job.root.fork("crunch").run(5000)
    job.root.sleep(600)
    assert costs(job.report(anywhere)) == {"sleep": 600}


@each_way
@pytest.mark.parametrize("runs, other_work, cost", [
    ([2] * 100, 0, 200), ([2] * 99, 0, None),
    ([1] * 100, 0, 100), ([0.99] * 100, 0, None),
    ([250] * 100, 0, 25_000), ([251] * 100, 0, None),
    ([3] * 100, 1700, 300), ([3] * 100, 1701, None),
    ([10, 30] * 50, 0, 2000), ([9, 31] * 50, 0, None), ([1, 19] * 50, 0, 1000),
], ids=lambda value: f"{len(value)}x{value[0]}" if isinstance(value, list) else None)
def test_many_starts(anywhere, seen, runs, other_work, cost):
    job = Job("xargs", seen, cores=1)
    for ms in runs:
        job.root.call("grep", ms)
    job.root.run(other_work)
    report = job.report(anywhere)
    assert costs(report) == ({"many_starts": cost} if cost else {})
    assert not cost or message(report, "many_starts").startswith("100 starts of `grep` took")


@each_way
@pytest.mark.parametrize("idle, cost", [(1700, 300), (1701, None)])
def test_many_forks_with_no_exec_count_only_if_they_matter_to_the_wall_time(anywhere, seen, idle,
                                                                            cost):
    job = Job(SH, seen, cores=1)
    for _ in range(100):
        job.root.call(None, 3)
    job.root.block(idle, "child")
    report = job.report(anywhere)
    assert costs(report) == ({"many_starts": cost} if cost else {})
    assert not cost or message(report, "many_starts").startswith("100 forked copies of `sh job")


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
@pytest.mark.parametrize("idle, cost", [(200, 400), (201, None)])
def test_oversubscribed_takes_1_6_runnable_threads_a_core(anywhere, seen, idle, cost):
    job = Job(SH, seen)
    job.root.wait(*[job.root.fork("crunch").share(16, running=25, queued=25).exit()
                    for _ in range(4)])
    job.root.block(idle, "child")
    report = job.report(anywhere)
    assert costs(report) == ({"oversubscribed": cost} if cost else {})
    assert not cost or "3.2 threads were runnable on 2 cores" in message(report, "oversubscribed")


@each_way
@pytest.mark.parametrize("queued, cost", [(15, 300), (14.9, None)])
def test_and_a_path_that_queued_for_30_percent(anywhere, seen, queued, cost):
    job = Job(SH, seen)
    others = [job.root.fork("crunch").share(19, running=20, queued=30).exit() for _ in range(3)]
    job.root.wait(job.root.fork("longest").share(20, 50 - queued, queued).exit(), *others)
    assert costs(job.report(anywhere)) == ({"oversubscribed": cost} if cost else {})


@each_way
@pytest.mark.parametrize("call, each, wall, cost", [
    ("fork", 1, 2400, 120), ("fork", 1, 2401, None), ("fork", 0.99, 1000, None),
    ("vfork", 1, 1000, None), ("posix_spawn", 1, 1000, None),
])
def test_costly_forks(anywhere, seen, call, each, wall, cost):
    job = Job("java", seen, cores=1)
    for _ in range(120):
        job.root.wait(job.root.run(each).fork("true", call, took=each).exit())
    job.root.run(wall - 120 * each)
    report = job.report(anywhere)
    assert costs(report) == ({"costly_forks": cost} if cost else {})
    assert not cost or "in 120 forks, 1.00 ms each" in message(report, "costly_forks")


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
def test_findings_are_ranked_by_what_they_took_of_the_wall_time(anywhere, seen):
    job = Job(SH, seen)
    for _ in range(100):
        side_by_side(job.root, 5)
    job.root.sleep(520).call("ld a.o", 900)
    assert in_ms(job.report(anywhere)["findings"], "kind", "cost_ns", "wall_ns") == [
        ("serial", 900, 900), ("sleep", 520, 520), ("many_starts", 1000, 500)]
