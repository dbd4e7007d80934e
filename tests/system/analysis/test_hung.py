"""Jobs that were stuck when their recording stopped or they were killed, on built recordings."""

import signal

import pytest
import recording_format as kinds
from built_jobs import REASONS, Job, in_ms, without_wakers
from recording_format import MS

FOREVER = 3000


def stick(thread, call, on=None, peer=None, until=FOREVER):
    """Only scans see a call that never returns. They find its peer early on."""
    thread.find_peer(on, peer, after_ns=60 * MS)
    return thread.wait_in(call, until - thread.now_ns / MS, on, probed=False)


def hang_of(report):
    return next((row["message"] for row in report["findings"] if row["kind"] == "hung"), None)


def holders_of(report):
    labels = {process["id"]: process["label"] for process in report["processes"]}
    return {row["label"]: (labels.get(row["holder"], row["peer"]), row["in_cycle"])
            for row in report["pending_waits"]}


def opposite_locks(seen):
    job = Job("sh", seen)
    one, two = job.root.fork("one"), job.root.fork("two")
    stick(one.run(100), "flock", job.object("file", "/w/b"), two)
    stick(two.run(200), "flock", job.object("file", "/w/a"), one)
    stick(job.root, "wait")
    return job


@without_wakers
def test_two_locks_in_opposite_order(anywhere, seen):
    report = opposite_locks(seen).cut_at(2000).report(anywhere)
    assert holders_of(report) == {"sh": ("two", False), "one": ("two", True), "two": ("one", True)}
    assert in_ms(report["pending_waits"], "call", "object", "start_ns", "waited_ns") == [
        ("wait", None, 0, 2000), ("flock", "/w/b", 100, 1900), ("flock", "/w/a", 200, 1800)]
    assert report["findings"][0]["message"] == (
        "The job has been in a deadlock for 1.80 s: `one` (pid 2) waits for the lock on /w/b, held "
        "by `two` (pid 3), which waits for the lock on /w/a, held by `one` (pid 2). Take the locks "
        "in the same order everywhere.")
    assert "held up by two (pid 3), in a cycle" in anywhere.text()


def full_pipe(seen):
    job = Job("parent", seen)
    child = job.root.fork("child")
    stick(child.run(100), "write", job.object("pipe", writes=True), job.root).die()
    stick(job.root, "wait")
    return job


@without_wakers
@pytest.mark.parametrize("end", [lambda root: root.die(signal.SIGINT), lambda root: root.exit(124),
                                 lambda root: root.run(150).exit(143)])
def test_a_job_that_was_killed_in_a_deadlock(anywhere, seen, end):
    job = full_pipe(seen)
    end(job.root)
    assert hang_of(job.report(anywhere)) == (
        "The job was in a deadlock for 2.90 s, until it was killed: `child` (pid 2) waits for room "
        "in a full pipe, whose far end is `parent` (pid 1), which waits for its child `child` (pid "
        "2). Read the pipe to its end before waiting for the child.")


@without_wakers
@pytest.mark.parametrize("end", [lambda root: root.exit(), lambda root: root.exit(1),
                                 lambda root: root.die(signal.SIGSEGV)])
def test_a_job_that_ended_by_itself_was_not_stuck(anywhere, seen, end):
    job = full_pipe(seen)
    end(job.root)
    report = job.report(anywhere)
    assert (report["pending_waits"], hang_of(report)) == ([], None)


@without_wakers
def test_a_chain_that_ends_outside_the_job(anywhere, seen):
    job = Job("make", seen)
    client = job.root.fork("psql").run(500).will_stand_in(["main", "migrate"], after=80)
    stick(client, "read", job.object("tcp", "127.0.0.1:5432"), "postgres")
    stick(job.root, "wait")
    report = job.cut_at(2000).report(anywhere)
    assert holders_of(report) == {"make": ("psql", False), "psql": ("postgres", False)}
    assert report["pending_waits"][1]["stack"] == ["migrate", "main"]
    assert "stuck for 1.50 s: `psql` (pid 2) waits" in hang_of(report)
    assert "data from 127.0.0.1:5432, whose far end is `postgres` outside" in hang_of(report)


@without_wakers
@pytest.mark.parametrize("holder_does", ["run", "sleep"])
def test_a_job_that_is_getting_on_has_not_hung(anywhere, seen, holder_does):
    job = Job("sh", seen)
    writer, reader = job.root.fork("writer"), job.root.fork("reader")
    getattr(writer, holder_does)(FOREVER)
    stick(reader, "read", job.object("pipe"), writer)
    stick(job.root, "wait")
    report = job.cut_at(2000).report(anywhere)
    assert holders_of(report)["reader"] == ("writer", False)
    assert hang_of(report) is None


@without_wakers
def test_another_writer_that_is_at_work_breaks_a_cycle(anywhere, seen):
    job = Job("pool", seen)
    idle, busy = job.root.fork("idle"), job.root.fork("busy").run(FOREVER)
    results = job.object("pipe")
    stick(idle, "read", job.object("pipe"), job.root)
    job.root.find_peer(results, busy, after_ns=60 * MS)
    stick(job.root, "read", results, idle)
    report = job.cut_at(2000).report(anywhere)
    assert holders_of(report) == {"pool": ("busy", False), "idle": ("pool", False)}
    assert hang_of(report) is None


@without_wakers
@pytest.mark.parametrize("ms, is_hung", [(250, True), (200, False)])
def test_a_short_wait_is_no_hang(anywhere, seen, ms, is_hung):
    job = Job("cat", seen)
    stick(job.root.run(1000), "read", job.object("terminal"))
    assert bool(hang_of(job.cut_at(1000 + ms).report(anywhere))) == is_hung


@without_wakers
def test_threads_are_grouped_by_stack(anywhere, seen):
    job = Job("server", seen)
    for function in ["take"] * 3 + ["give"] * 2:
        stick(job.root.thread().will_stand_in([function], after=80), "futex", job.object("futex"))
    stick(job.root, "futex", job.object("futex"))
    assert len(job.cut_at(2000).report(anywhere)["pending_waits"]) == 6
    rows = anywhere.text().partition("Still waiting")[2].partition("\n\n")[0].splitlines()[1:]
    assert [row.split()[:2] for row in rows] == [
        ["server", "1"], ["server", "×3"], ["in", "take"], ["server", "×2"], ["in", "give"]]


@pytest.mark.parametrize("ends_at, on_path", [(1000, True), (300, False)])
def test_the_path_leads_through_the_init_of_a_sandbox(anywhere, ends_at, on_path):
    """The init is never reaped. A child that ended long before the wait did was not its cause."""
    job = Job("bwrap", "readings")
    init = job.root.fork("init")
    init.wait(init.fork("program").run(ends_at - 100).sleep(100).exit()).block(900, "signal")
    job.root.wait_in("poll", 1001, probed=False)
    assert (job.report(anywhere).command("program")["critical_ns"] >= 900 * MS) == on_path


def test_usage_from_before_the_recording_is_left_out(anywhere):
    recording = kinds.Recording()
    recording.start(("server",), "proc")
    recording.add(0, kinds.PROCESS_START, 1, kinds.UNKNOWN, 100, 60_000 * MS, False)
    for time_ms, cpu_ms in (0, 5000), (500, 5100), (1000, 5300):
        recording.add(time_ms * MS, kinds.USAGE, 1, cpu_ms * MS, 900 + time_ms, 0, 0, 70 * MS, 0, 0)
    anywhere.write("longpole.data", "").write_bytes(recording.encode())
    report = anywhere.report()
    assert (report["job"]["cpu_ns"], report["processes"][0]["minor_faults"]) == (300 * MS, 1000)


def test_a_wait_keeps_its_reason_though_earlier_cpu_time_spills_into_it(anywhere):
    """A start is known only to a tick, so a process may seem to have used more CPU than it had."""
    recording = kinds.Recording()
    recording.start(("sh",), "proc")
    recording.add(10 * MS, kinds.PROCESS_START, 1, kinds.UNKNOWN, 100, 1 * MS, False)
    recording.add(10 * MS, kinds.SEEN_WAITING, 1, REASONS.index("terminal"))
    for time_ms in 10, 60, 110, 160:
        recording.add(time_ms * MS, kinds.USAGE, 1, 3 * MS, 90, 0, 0)
    anywhere.write("longpole.data", "").write_bytes(recording.encode())
    assert anywhere.report().path_ns(reason="terminal") == 148 * MS
