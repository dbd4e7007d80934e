"""The critical path at waits whose call and object are known, on built recordings."""

import signal

import pytest
import recording_format as kinds
from built_jobs import Job, in_ms, path, without_wakers

probed_or_not = pytest.mark.parametrize("probed", [True, False], ids=["probe", "scans"])


def ms_of(report, **match):
    return sum(segment["end_ns"] - segment["start_ns"] for segment in report["critical_path"]
               if all(segment[key] == value for key, value in match.items())) / 1e6


@without_wakers
def test_a_wait_for_an_outsider_has_its_object_and_peer(anywhere, seen):
    job = Job("psql", seen)
    job.root.fork("helper").run(900).exit()
    job.root.run(10).wait_in("read", 905, job.object("tcp", "127.0.0.1:5432"), "postgres").run(10)
    report = job.report(anywhere)
    assert path(report) == [("psql", "running", 10), ("psql", "network", 905),
                            ("psql", "running", 10)]
    assert in_ms(report["calls"], "count", "total_ns", "inferred") == [(1, 905, False)]
    assert in_ms(report["waits"], "object", "peer", "call", "count", "total_ns", "timed_out") == [
        ("127.0.0.1:5432", "postgres", "read", 1, 905, False)]


@without_wakers
@probed_or_not
def test_the_path_crosses_to_the_holder_of_a_lock(anywhere, seen, probed):
    job = Job("sh", seen, cores=4)
    decoy, holder, waiter = (job.root.fork(name) for name in ("decoy", "holder", "waiter"))
    decoy.run(1050).exit()
    holder.run(1000)
    waiter.run(5).wait_in("flock", holder, job.object("file", "/w/lock"), holder, probed=probed)
    holder.run(20).exit()
    job.root.wait(decoy, holder, waiter.run(100).exit())
    report = job.report(anywhere)
    assert ms_of(report, label="holder", state="running") == pytest.approx(1000, abs=50)
    assert not ms_of(report, label="decoy")


@without_wakers
def test_the_path_crosses_to_a_server_in_the_job_and_to_its_child(anywhere, seen):
    job = Job("sh", seen)
    server, client = job.root.fork("server"), job.root.fork("client")
    server.wait_in("read", 10, job.object("tcp"), client).run(1).call("cc1", 800).run(1)
    client.run(10).wait_in("read", server, job.object("tcp", "127.0.0.1:4226"), server)
    server.block(100, "poll")
    job.root.wait(client.run(1).exit())
    assert ms_of(job.report(anywhere), label="cc1", state="running") == 800


@without_wakers
def test_round_trips_are_counted(anywhere, seen):
    job = Job("client", seen)
    job.root.repeat("read", 2000, 0.4, 0.1, job.object("tcp", "127.0.0.1:6379"), "redis-server")
    report = job.report(anywhere)
    wait = report["waits"][0]
    assert (wait["object"], wait["peer"], wait["count"]) == ("127.0.0.1:6379", "redis-server", 2000)
    assert wait["total_ns"] / 1e6 == pytest.approx(800, rel=0.02)
    assert in_ms(report["calls"], "call", "count", "total_ns") == [("read", 2000, 800)]


@without_wakers
@probed_or_not
def test_a_timeout_is_the_waiters_own(anywhere, seen, probed):
    job = Job("node app.js", seen)
    job.root.fork("watcher").block(1100, "poll")
    job.root.run(20).wait_in("epoll_wait", 1000, outcome="timed_out", probed=probed).run(30)
    wait = job.report(anywhere)["waits"][0]
    assert (wait["reason"], wait["timed_out"], wait["inferred"]) == ("timer", True, not probed)
    assert wait["total_ns"] / 1e6 == pytest.approx(1000, abs=25)


@without_wakers
def test_the_probe_names_the_thread_that_ended_a_wait(anywhere, seen):
    job = Job("app", seen, cores=4)
    busy, worker = job.root.thread(), job.root.thread()
    busy.run(620)
    worker.sleep(600).run(5)
    job.root.wait_in("pthread_cond_wait", worker, job.object("futex"), waker=worker).run(15)
    report = job.report(anywhere)
    assert ms_of(report, tid=worker.tid, reason="timer") == 600
    assert not ms_of(report, tid=busy.tid)


@without_wakers
@probed_or_not
def test_an_idle_thread_does_not_take_the_path(anywhere, seen, probed):
    job = Job("java", seen)
    worker, reader = job.root.thread(), job.root.thread()
    worker.run(990)
    reader.wait_in("read", 991, job.object("tcp"), probed=False).run(0.1).exit()
    worker.run(1.1).exit()
    job.root.wait_in("pthread_join", 992, job.object("futex"), probed=probed).run(1)
    assert ms_of(job.report(anywhere), tid=worker.tid, state="running") > 940


@without_wakers
def test_a_parked_thread_leads_to_the_sibling_that_waited_for_something(anywhere, seen):
    job = Job("gotool", seen)
    poller, monitor = job.root.thread(), job.root.thread()
    poller.run(1).wait_in("epoll_wait", 800, job.object("tcp", "10.0.0.1:80"), "", probed=False)
    poller.run(1).block(60, "lock")
    monitor.wait_in("futex", 862, job.object("futex"), probed=False)
    job.root.run(1).wait_in("futex", 802, job.object("futex"), probed=False).run(60)
    wait = job.report(anywhere)["waits"][0]
    assert wait["object"] == "10.0.0.1:80" and wait["total_ns"] > 740e6


@without_wakers
def test_an_idle_server_and_its_children_leave_the_path_to_whoever_stopped_them(anywhere, seen):
    job = Job("sh", seen)
    server = job.root.fork("postgres")
    child = server.fork()
    job.root.wait(job.root.fork("sleep 4").sleep(4000).exit()).kill(server)
    server.wait_in("select", 4000, outcome="interrupted").run(1)
    child.wait_in("epoll_wait", 4001).run(30).exit()
    job.root.wait(server.wait(child).exit())
    assert ms_of(job.report(anywhere), label="sleep 4", reason="timer") == 4000


@without_wakers
def test_any_signal_explains_the_wait_that_it_cut_short(anywhere, seen):
    job = Job("sh", seen)
    waiter, sender = job.root.fork("waiter"), job.root.fork("sender")
    sender.run(700).take_reading()
    sender.add(kinds.KILL, waiter.track, int(signal.SIGUSR1)).block(100, "poll")
    job.root.wait(waiter.wait_in("sigwait", 700.1, outcome="interrupted").run(5).exit())
    assert ms_of(job.report(anywhere), label="sender", state="running") == 700


def test_a_withheld_object_has_only_a_number(anywhere):
    job = Job("flock", "readings")
    job.root.wait_in("flock", 300, job.object("file", withheld=True), "")
    assert job.report(anywhere)["waits"][0]["object"] == "#1"


def test_the_waits_that_scans_fell_in_stand_for_the_rest(anywhere):
    job = Job("seq")
    pipe = job.object("pipe", writes=True)
    for _ in range(100):
        job.root.run(1).wait_in("write", 9, pipe, "less", probed=False)
    wait, = job.report(anywhere)["waits"]
    assert (wait["call"], wait["peer"], wait["count"], wait["inferred"]) == (
        "write", "less", 100, True)


def test_a_long_timer_that_a_guess_led_to_yields_to_the_work_beside_it(anywhere):
    job = Job("gotool")
    worker, scavenger = job.root.thread(), job.root.thread()
    worker.run(985).block(45, "lock")
    scavenger.wait_in("epoll_wait", 1000, outcome="timed_out", probed=False).run(20)
    job.root.wait_for(scavenger, "lock").run(10)
    scavenger.block(10, "lock")
    assert ms_of(job.report(anywhere), tid=worker.tid, state="running") > 975


def test_a_wait_outlasts_the_exec_that_the_same_scan_found(anywhere):
    job = Job("sh", "readings")
    fifo = job.object("fifo", "/w/queue")
    job.root.run(10).add(kinds.SEEN_WAITING, 4, -1, kinds.CALL_NAMES.index("read"), fifo.number, 0)
    job.root.exec("cat").spend(500 * kinds.MS, None)
    assert in_ms(job.report(anywhere)["calls"], "object", "total_ns") == [("/w/queue", 500)]


def test_a_check_on_a_running_child_is_no_wait_for_it(anywhere):
    job = Job("make", "readings")
    long, short = job.root.fork("cc long.c").run(420), job.root.fork("cc short.c").run(400).exit()
    job.root.wait_in("select", short, outcome="interrupted").reap(short).run(1)
    job.root.report_calls("wait", None, 4, 4000, 300 * kinds.MS, "failed", -1)
    last = job.root.fork("cc last.c").run(300).exit()
    job.root.wait(long.exit(), last)
    assert ms_of(job.report(anywhere), label="cc short.c") == 400


@pytest.mark.parametrize("work, longest", [(500, "running"), (100, "pipe")])
def test_a_listener_whose_pipe_a_sibling_closes_is_not_blamed(anywhere, work, longest):
    job = Job("java Suite")
    listener = job.root.thread().wait_in("read", 501, on=job.object("pipe"), outcome="end_of_file")
    job.root.run(work).wait_in("pthread_join", listener.run(1).exit(), on=job.object("futex"),
                               waker=listener)
    assert max(path(job.report(anywhere)), key=lambda row: row[2])[1] == longest
