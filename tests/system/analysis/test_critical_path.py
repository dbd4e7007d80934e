"""The rules of the critical path, in the order of docs/reference/metrics.md."""

import collections
import signal

import pytest
from built_jobs import Job, each_way, in_ms, path, with_threads, without_wakers
from harness import MS

SH = "sh job.sh"


def guessed(report):
    """The labels that have an inferred segment."""
    return {segment["label"] for segment in report["critical_path"] if segment["inferred"]}


# Running and queueing.


@each_way
def test_time_running_and_queued_is_the_threads_own(anywhere, seen):
    job = Job("gzip", seen)
    job.root.run(100).queue(200).run(300)
    assert path(job.report(anywhere)) == [
        ("gzip", "running", 100), ("gzip", "runnable", 200), ("gzip", "running", 300)]


@each_way
def test_queueing_after_a_sleep_is_not_called_sleep(anywhere, seen):
    job = Job("cron", seen)
    job.root.sleep(100, queued=50).run(200)
    assert path(job.report(anywhere)) == [
        ("cron", "timer", 100), ("cron", "runnable", 50), ("cron", "running", 200)]


@pytest.mark.parametrize("seen, first, second", [("wakers", 20, 80), ("switches", 50, 50)])
def test_without_wakers_the_queueing_after_waits_is_shared_out(anywhere, seen, first, second):
    job = Job("dd", seen)
    job.root.block(180, "disk", queued=20).run(100).block(120, "disk", queued=80).run(100)
    assert path(job.report(anywhere)) == [
        ("dd", "disk", 200 - first), ("dd", "runnable", first), ("dd", "running", 100),
        ("dd", "disk", 200 - second), ("dd", "runnable", second), ("dd", "running", 100)]


@each_way
def test_time_goes_to_the_program_that_was_running(anywhere, seen):
    job = Job("python3 late.py", seen)
    job.root.wait(job.root.fork().run(400).exec("true").run(10).exit())
    report = job.report(anywhere)
    assert path(report) == [("python3 late.py", "running", 400), ("true", "running", 10)]
    assert in_ms(report["commands"], "name", "count", "cpu_ns", "critical_ns") == [
        ("python3 late.py", 1, 400, 400), ("true", 1, 10, 10)]


@each_way
@pytest.mark.parametrize("queued, is_said", [(15, True), (14.9, False)])
def test_queueing_beside_an_unused_core_means_a_busy_machine(anywhere, seen, queued, is_said):
    job = Job("gzip", seen)
    job.root.share(96, running=50 - queued, queued=queued)
    job.save(anywhere)
    assert ("of this was queueing" in " ".join(anywhere.text().split())) == is_said


# Children.


@each_way
def test_a_wait_for_a_child_leads_to_it_and_its_birth_leads_back(anywhere, seen):
    job = Job(SH, seen)
    cc = job.root.run(10).fork("cc a.c").run(20).call("cc1 a.c", 300).run(30).exit()
    job.root.run(5).wait(cc).run(40)
    report = job.report(anywhere)
    assert path(report) == [(SH, "running", 10), ("cc a.c", "running", 20),
                            ("cc1 a.c", "running", 300), ("cc a.c", "running", 30),
                            (SH, "running", 40)]
    assert guessed(report) == ({SH, "cc a.c", "cc1 a.c"} if seen == "readings" else set())


@each_way
def test_the_long_chain_of_a_parallel_make_is_blamed(anywhere, seen):
    job = Job("make", seen, cores=4)
    make = job.root
    first, side = make.fork("cc a.c").run(200).exit(), make.fork("cc side.c").run(60).exit()
    make.wait(first, side)
    second, nap = make.fork("cc b.c").run(200).exit(), make.fork("sleep 0.1").sleep(100).exit()
    make.wait(second, nap).call("ld a.o", 200)
    assert path(job.report(anywhere)) == [
        ("cc a.c", "running", 200), ("cc b.c", "running", 200), ("ld a.o", "running", 200)]


@each_way
def test_a_child_that_had_ended_or_that_outlives_the_job_is_not_blamed(anywhere, seen):
    job = Job(SH, seen, cores=4)
    job.root.fork("daemon").run(5000).exit()
    early = job.root.fork("early").run(290).exit()
    job.root.run(300).wait(early).run(100)
    assert path(job.report(anywhere)) == [(SH, "running", 400)]


@each_way
def test_vfork_leads_to_the_child_until_its_exec(anywhere, seen):
    job = Job(SH, seen)
    child = job.root.run(10).fork(call="vfork").run(90)
    job.root.wait_for(child, "spawn").run(200)
    child.exec("daemon").run(5000)
    assert path(job.report(anywhere), by="tid") == [
        (job.root.tid, "running", 10), (child.tid, "running", 90), (job.root.tid, "running", 200)]


# A thread's own waits, and polling.


@each_way
@pytest.mark.parametrize("reason", ["timer", "disk", "terminal", "stopped"])
def test_a_busy_child_is_not_blamed_for_a_wait_that_it_cannot_end(anywhere, seen, reason):
    job = Job(SH, seen)
    child = job.root.fork("crunch").run(600).exit()
    job.root.block(500, reason).run(200).wait(child)
    assert path(job.report(anywhere)) == [(SH, reason, 500), (SH, "running", 200)]


@each_way
def test_a_child_that_ended_early_in_a_long_sleep_is_not_blamed(anywhere, seen):
    job = Job(SH, seen)
    child = job.root.fork("crunch").run(200).exit()
    job.root.sleep(1000).wait(child)
    assert path(job.report(anywhere)) == [(SH, "timer", 1000)]


def poll_then_work(seen, nap, is_reaped=True):
    job = Job(SH, seen)
    server = job.root.fork("server").run(600).exit()
    for _ in range(20):
        job.root.sleep(nap)
    job.root.run(300)
    if is_reaped:
        job.root.wait(server)
    return job


@each_way
def test_sleeps_of_up_to_20_ms_in_a_row_are_polling(anywhere, seen):
    report = poll_then_work(seen, nap=20).report(anywhere)
    assert path(report) == [("server", "running", 400), (SH, "running", 300)]
    assert "server" in guessed(report)
    assert path(poll_then_work(seen, nap=21).report(anywhere)) == [
        (SH, "timer", 420), (SH, "running", 300)]


@each_way
def test_nobody_polls_for_a_child_that_is_never_reaped(anywhere, seen):
    assert path(poll_then_work(seen, nap=20, is_reaped=False).report(anywhere)) == [
        (SH, "timer", 400), (SH, "running", 300)]


def sleep_then_reap(seen, nap):
    job = Job(SH, seen)
    child = job.root.fork("crunch").run(260).exit()
    job.root.sleep(nap).sleep(nap).sleep(nap).wait(child)
    return job


@each_way
def test_a_sleep_of_up_to_100_ms_just_before_a_reap_is_polling(anywhere, seen):
    assert path(sleep_then_reap(seen, 100).report(anywhere)) == [
        ("crunch", "running", 260), (SH, "timer", 40)]


@with_threads
def test_a_longer_one_is_not(anywhere, seen):
    assert path(sleep_then_reap(seen, 101).report(anywhere)) == [(SH, "timer", 303)]


# Pipes and threads.


@each_way
@pytest.mark.parametrize("waits_for_both", [True, False])
def test_a_writer_is_blamed_and_not_the_reader_that_ends_after_it(anywhere, seen, waits_for_both):
    job = Job(SH, seen)
    sleep, cat = job.root.fork("sleep 0.5"), job.root.fork("cat")
    sleep.pipe_to(cat).sleep(495).run(5).exit()
    cat.wait_for(sleep, "pipe read").run(10).exit()
    job.root.wait(cat, *[sleep] * waits_for_both)
    report = job.report(anywhere)
    assert path(report) == [
        ("sleep 0.5", "timer", 495), ("sleep 0.5", "running", 5), ("cat", "running", 10)]
    assert ("sleep 0.5" in guessed(report)) == (seen != "wakers")


@each_way
def test_a_full_pipe_leads_to_its_reader(anywhere, seen):
    job = Job(SH, seen)
    cat, gzip = job.root.fork("cat"), job.root.fork("gzip")
    cat.pipe_to(gzip).run(50).wait_for(gzip.run(400), "pipe write").run(50).exit()
    gzip.run(5000)
    job.root.wait(cat)
    assert path(job.report(anywhere)) == [("gzip", "running", 400), ("cat", "running", 50)]


@each_way
def test_the_slow_stage_is_found_through_those_after_it(anywhere, seen):
    job = Job(SH, seen)
    gzip, tee, wc = map(job.root.fork, ["gzip", "tee", "wc"])
    gzip.pipe_to(tee.pipe_to(wc)).run(800).exit()
    tee.wait_for(gzip, "pipe read").run(50).exit()
    wc.wait_for(tee, "pipe read").run(10).exit()
    job.root.wait(gzip, tee, wc)
    assert path(job.report(anywhere)) == [
        ("gzip", "running", 800), ("tee", "running", 50), ("wc", "running", 10)]


@each_way
def test_a_reader_with_no_known_writer_falls_back_on_its_parent(anywhere, seen):
    job = Job("python3 pool.py", seen)
    worker, crunch = job.root.fork(), job.root.fork("crunch").run(900).exit()
    job.root.wait(crunch).run(50)
    job.root.wait(worker.wait_for(job.root, "pipe read").run(100).exit())
    assert [(tid, ms) for tid, _, ms in path(job.report(anywhere), by="tid")] == [
        (crunch.tid, 900), (job.root.tid, 50), (worker.tid, 100)]


@each_way
def test_a_child_that_had_just_ended_is_likelier_than_one_that_runs_on(anywhere, seen):
    job = Job("ninja", seen)
    job.root.fork("cc busy.c").run(5000)
    done = job.root.fork("cc done.c").run(295).exit()
    job.root.wait_for(done, "poll", queued=5).run(200).wait(done)
    assert path(job.report(anywhere)) == [
        ("cc done.c", "running", 295), ("ninja", "runnable", 5), ("ninja", "running", 200)]


@each_way
def test_failing_that_it_is_the_one_that_ran_last(anywhere, seen):
    job = Job("client", seen)
    job.root.fork("idle").run(100).sleep(5000)
    server = job.root.fork("server").run(300)
    job.root.wait_for(server, "network").run(200)
    server.sleep(5000)
    assert path(job.report(anywhere)) == [("server", "running", 300), ("client", "running", 200)]


@each_way
def test_with_no_candidate_a_wait_is_the_threads_own(anywhere, seen):
    job = Job("curl", seen)
    job.root.run(50).block(300, "network").run(50)
    assert path(job.report(anywhere)) == [
        ("curl", "running", 50), ("curl", "network", 300), ("curl", "running", 50)]


@each_way
def test_a_join_leads_to_the_thread(anywhere, seen):
    job = Job("xz", seen)
    main = job.root.run(50)
    worker = main.thread().run(300).exit()
    main.wait_for(worker, "lock").run(50)
    assert path(job.report(anywhere), by="tid") == [
        (main.tid, "running", 50), (worker.tid, "running", 300), (main.tid, "running", 50)]


# Signals.


@each_way
@pytest.mark.parametrize("is_busy", [True, False])
def test_a_helper_that_is_killed_and_waited_for_leads_to_the_sender(anywhere, seen, is_busy):
    job = Job(SH, seen)
    helper = job.root.fork("helper")
    job.root.call("crunch", 400).kill(helper)
    if is_busy:
        helper.run(400)
    else:
        helper.wait_for(job.root, "timer", asked=100_000)
    job.root.wait(helper.run(5).die())
    assert path(job.report(anywhere)) == [("crunch", "running", 400), ("helper", "running", 5)]


@with_threads
@pytest.mark.parametrize("lingers, dies, is_guess", [(100, True, False), (101, True, True),
                                                     (5, False, True)])
def test_that_is_a_guess_unless_the_signal_killed_it_at_once(anywhere, seen, lingers, dies,
                                                             is_guess):
    job = Job(SH, seen)
    helper = job.root.fork("helper").run(400 + lingers)
    job.root.run(400).kill(helper).wait(helper.die(signal.SIGTERM) if dies else helper.exit())
    report = job.report(anywhere)
    assert path(report) == [(SH, "running", 400), ("helper", "running", lingers)]
    assert guessed(report) == ({SH} if is_guess else set())


# Wakers on record.


def ask_a_sibling(seen):
    """The client's only child is busy throughout, but it is the server that replies."""
    job = Job(SH, seen, cores=4)
    server, client = job.root.fork("server"), job.root.fork("client")
    client.fork("decoy").run(5000)
    client.wait_for(server.run(300), "network").run(100).exit()
    server.sleep(5000)
    job.root.wait(client)
    return job


def test_a_waker_takes_the_place_of_a_guess(anywhere):
    report = ask_a_sibling("wakers").report(anywhere)
    assert path(report) == [("server", "running", 300), ("client", "running", 100)]
    assert not guessed(report)


@without_wakers
def test_a_guess_can_be_wrong_and_is_marked(anywhere, seen):
    report = ask_a_sibling(seen).report(anywhere)
    assert path(report) == [("decoy", "running", 300), ("client", "running", 100)]
    assert "decoy" in guessed(report)


def test_from_its_wake_up_until_it_ran_the_waiter_was_queued(anywhere):
    job = Job(SH, "wakers")
    job.root.wait(job.root.fork("crunch").run(300).exit(), queued=70).run(30)
    assert path(job.report(anywhere)) == [
        ("crunch", "running", 300), (SH, "runnable", 70), (SH, "running", 30)]


@pytest.mark.parametrize("reason", ["network", "poll", "kernel", "outside"])
def test_a_wait_that_nothing_in_the_job_ended_is_the_threads_own(anywhere, reason):
    job = Job(SH, "wakers")
    decoy = job.root.fork("decoy").run(295).exit()
    job.root.block(300, reason).wait(decoy).run(100)
    assert path(job.report(anywhere)) == [(SH, reason, 300), (SH, "running", 100)]


def test_a_thread_that_ended_its_process_is_blamed_and_not_the_others(anywhere):
    job = Job("server", "wakers")
    main, worker = job.root, job.root.thread().sleep(300).run(100).exit()
    main.run(410).exit(by=worker)
    assert path(job.report(anywhere), by="tid") == [
        (worker.tid, "timer", 300), (worker.tid, "running", 100), (main.tid, "running", 10)]


@pytest.mark.parametrize("held, is_blamed", [(100, False), (101, True)])
def test_a_sleeper_is_blamed_if_it_cost_a_waiter_over_a_tenth_of_its_sleep(anywhere, held,
                                                                           is_blamed):
    job = Job("server", "wakers")
    main, sleeper = job.root, job.root.thread().sleep(1000).run(1 + held)
    main.run(1001).wait_for(sleeper, "lock").run(100)
    assert path(job.report(anywhere), by="tid") == [
        (sleeper.tid, "timer", 1000) if is_blamed else (main.tid, "running", 1000),
        (sleeper.tid, "running", 1 + held), (main.tid, "running", 100)]


@pytest.mark.parametrize("tick, is_blamed", [(20, False), (21, True)])
def test_a_monitor_is_not_blamed_for_a_short_sleep_beside_a_busy_thread(anywhere, tick, is_blamed):
    job = Job("go", "wakers")
    main, busy, monitor = job.root, job.root.thread().run(100), job.root.thread().sleep(tick)
    main.wait_for(monitor.run(1), "lock").run(100)
    assert path(job.report(anywhere), by="tid") == [
        (monitor.tid, "timer", tick) if is_blamed else (busy.tid, "running", tick),
        (monitor.tid, "running", 1), (main.tid, "running", 100)]


# The table of waits.


def test_waits_on_the_path_are_grouped_by_label_reason_and_peer(anywhere):
    job = Job(SH, "wakers")
    job.root.fork("aside").block(5000, "disk")
    for ms, daemon in (300, "dockerd"), (500, "dockerd"), (200, "containerd"):
        job.root.wait(job.root.fork("docker").block(ms, "outside", daemon).run(10).exit())
    job.root.block(100, "disk", queued=50).run(10).sleep(40)
    assert in_ms(job.report(anywhere)["waits"],
                 "label", "reason", "peer", "count", "total_ns", "longest_ns") == [
        ("docker", "outside", "dockerd", 2, 800, 500),
        ("docker", "outside", "containerd", 1, 200, 200),
        (SH, "disk", None, 1, 100, 100), (SH, "timer", None, 1, 40, 40)]
    assert "outside: dockerd" in anywhere.text()


@pytest.mark.parametrize("lag", [10, 40])
@pytest.mark.parametrize("blocked", [0, 30])
def test_readings_that_lag_do_not_make_a_busy_process_blocked(anywhere, blocked, lag):
    """The kernel counts a stay in the queue only when it ends, and scans come during one."""
    job = Job("cc a.c", "readings")
    root = job.root
    root.run(60).spend(blocked * MS, None)
    root.run(100 - blocked).share(6, running=5, queued=45).run(100)
    exact = root.accounts_at

    def lagging(time_ns):
        accounts = exact(time_ns)
        accounts[3] -= lag * MS * (root.at(time_ns)[0] == "queued")
        return accounts

    root.accounts_at = lagging
    totals = collections.Counter()
    for segment in job.report(anywhere)["critical_path"]:
        totals[segment["state"]] += segment["end_ns"] - segment["start_ns"]
    assert [round(totals[state] / MS) for state in ("running", "runnable", "blocked")] == [
        290 - blocked, 270, blocked]
