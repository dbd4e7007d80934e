"""The findings for waits, on built recordings."""

import signal

import pytest
from built_jobs import Job, in_ms, without_wakers
from recording_format import Frame

SH = "sh job.sh"
OF_WAITS = {"ignored_signal", "held_pipe", "name_lookup", "timeout", "file_lock", "lock_contention",
            "job_slots", "delayed_ack", "connections", "round_trips", "slow_reply", "backoff",
            "polling", "sleep", "slow_pipe", "fsync", "disk", "terminal", "stopped", "blocked"}

pytestmark = without_wakers


def findings(report):
    return [finding for finding in report["findings"] if finding["kind"] in OF_WAITS]


def only(job, shell, kind, ms, *parts):
    """Checks that the job has one finding for its waits, which says `parts`."""
    found = findings(job.report(shell))
    assert in_ms(found, "kind", "wall_ns") == [(kind, pytest.approx(ms, rel=0.03))], found
    finding = found[0]
    for part in parts:
        assert part in finding["message"]
    return finding


def nap(shell, ms):
    return shell.wait(shell.fork(f"sleep {ms / 1000}").sleep(ms).exit())


def attempt(shell, command, code):
    return shell.wait(shell.fork(command).run(2).exit(code))


def test_a_sleep_names_its_argument_and_its_caller(anywhere, seen):
    job = Job(SH, seen)
    nap(job.root, 600)
    finding = only(job, anywhere, "sleep", 600)
    assert finding["message"] == ("`sleep 0.6`, run by `sh job.sh`, slept for 600 ms (100% of the "
                                  "job). Wait for the event itself, or shorten the delay.")
    assert in_ms([finding], "subject", "saving_ns") == [("sleep 0.6", 600)]


def test_short_sleeps_of_many_commands_are_one_finding(anywhere, seen):
    job = Job(SH, seen)
    for number in range(20):
        job.root.wait(job.root.fork(f"test{number}").sleep(30).exit())
    only(job, anywhere, "sleep", 600, "and 19 other commands")


def test_a_timer_that_only_keeps_a_process_alive(anywhere, seen):
    job = Job("node app.js", seen)
    job.root.run(50).wait_in("epoll_wait", 900, outcome="timed_out").run(3)
    only(job, anywhere, "sleep", 900, "timeout of `epoll_wait`", "only kept it alive")


def test_a_timed_wait_while_sibling_threads_work_is_no_sleep(anywhere, seen):
    job = Job("java", seen)
    job.root.thread().run(1001)
    job.root.wait_in("pthread_cond_wait", 1000, job.object("futex"), outcome="timed_out").run(1)
    assert not findings(job.report(anywhere))


def test_a_sleep_in_a_server_names_the_client(anywhere, seen):
    job = Job(SH, seen)
    server, client = job.root.fork("server"), job.root.fork("client")
    server.wait_in("read", 10, job.object("tcp"), client).run(1).sleep(800).run(1)
    client.run(10).wait_in("read", server, job.object("tcp", "127.0.0.1:80"), server)
    server.block(100, "poll")
    job.root.wait(client.run(1).exit())
    only(job, anywhere, "sleep", 800, "`server`", "`client` waited for its reply from 127.0.0.1:80")


def test_growing_delays_are_back_off(anywhere, seen):
    job = Job(SH, seen)
    for ms in 100, 200, 400:
        nap(attempt(job.root, "curl", 7), ms)
    attempt(job.root, "curl", 0)
    only(job, anywhere, "backoff", 700, "3 delays that grew from 100 ms to 400 ms", "`curl` failed")


def test_coarse_polling_loses_half_an_interval(anywhere, seen):
    job = Job(SH, seen)
    for _ in range(2):
        nap(attempt(job.root, "pg_isready", 2), 500)
    attempt(job.root, "pg_isready", 0)
    finding = only(job, anywhere, "polling", 1000, "`pg_isready` failed", "up to 500 ms late")
    assert in_ms([finding], "saving_ns") == [(250,)]


def test_polling_for_a_lock_names_its_holder(anywhere, seen):
    job = Job("apt", seen)
    lock = job.object("file", "/w/lock")
    for _ in range(20):
        job.root.repeat("flock", 1, 0.01, on=lock, peer="dpkg", outcome="failed", blocks=False)
        job.root.sleep(50)
    finding = only(job, anywhere, "polling", 1000, "20 sleeps of 50.0 ms each",
                   "`flock` failed on /w/lock, whose lock `dpkg` held", "would gain little")
    assert in_ms([finding], "saving_ns") == [(1000,)]


def test_the_sleep_that_another_process_polls_for_is_no_polling(anywhere, seen):
    job = Job("waiter", seen)
    lock = job.object("file", "/w/lock")
    job.root.wait(job.root.fork("holder").sleep(800).exit())
    for _ in range(3):
        job.root.repeat("fcntl", 1, 0.01, on=lock, outcome="failed", blocks=False).sleep(10)
    only(job, anywhere, "sleep", 800, "`holder`")


def test_fine_polling_for_the_jobs_own_work_is_no_finding(anywhere, seen):
    job = Job(SH, seen)
    job.root.fork("crunch").run(1100)
    for _ in range(20):
        nap(attempt(job.root, "grep", 1), 50)
    assert not findings(job.report(anywhere))


def test_a_timeout_on_a_socket(anywhere, seen):
    job = Job("client", seen)
    job.root.wait_in("poll", 700, job.object("tcp", "127.0.0.1:81"), "api", outcome="timed_out")
    only(job, anywhere, "timeout", 700, "`api` (127.0.0.1:81)", "Nothing came")


def test_waking_now_and_then_before_a_reply_is_no_timeout(anywhere, seen):
    job = Job("curl", seen)
    server = job.object("tcp", "127.0.0.1:80")
    job.root.wait_in("poll", 200, server, "api", outcome="timed_out").run(0.1)
    job.root.wait_in("poll", 1, outcome="timed_out").run(0.1)
    job.root.wait_in("poll", 500, server, "api")
    only(job, anywhere, "slow_reply", 700, "for a reply from `api`")


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_command_that_timeout_ended(anywhere, seen, is_busy):
    job = Job("timeout", seen)
    child = job.root.fork("stuck")
    child.run(700) if is_busy else child.block(700, "poll")
    job.root.wait_in("sigwait", 700, outcome="interrupted").kill(child).reap(child.die())
    only(job, anywhere, "timeout", 700, "`stuck` did not finish")


def test_many_timeouts_within_a_long_one_beside_the_path(anywhere, seen):
    job = Job(SH, seen)

    def start_timeout(ms):
        timeout = job.root.fork("timeout")
        child = timeout.fork("stuck").block(ms, "poll")
        timeout.wait_in("sigwait", ms, outcome="interrupted").kill(child).reap(child.die())
        return timeout.exit()

    start_timeout(9950)
    for _ in range(100):
        job.root.wait(start_timeout(100))
    only(job, anywhere, "timeout", 10000, "`stuck` did not finish")


def test_a_child_that_was_polled_for_until_a_timeout(anywhere, seen):
    job = Job("python3 a.py", seen)
    child = job.root.fork("stuck").block(713.19, "poll")
    for ms in [1, 2, 4, 8, 16, 32] + [50] * 13:
        job.root.sleep(ms).run(0.01)
    job.root.kill(child).reap(child.die(signal.SIGKILL))
    only(job, anywhere, "timeout", 713, "for `stuck`, and ended it when a timeout expired")


@pytest.mark.parametrize("status, kind", [(signal.SIGKILL, "ignored_signal"), (None, "blocked")])
def test_a_signal_that_was_ignored(anywhere, seen, status, kind):
    job = Job(SH, seen)
    server = job.root.fork("server").block(810, "poll")
    nap(job.root.run(10).kill(server), 800).kill(server)
    job.root.reap(server.die(status) if status else server.exit())
    only(job, anywhere, kind, 800, "`server` ignored the signal with which `sh job.sh`" if status
         else "`sh job.sh` had already told it to end")


def take_turns(job, first_ms, second_ms):
    holder, waiter = job.root.fork("holder").run(first_ms), job.root.fork("waiter")
    waiter.wait_in("flock", holder, job.object("file", "/w/lock"), holder)
    job.root.wait(holder.exit(), waiter.run(second_ms).exit())
    return job


def test_a_file_lock_serialises_work(anywhere, seen):
    job = take_turns(Job(SH, seen), 600, 400)
    finding = only(job, anywhere, "file_lock", 600, "lock on /w/lock", "`holder` held it")
    assert in_ms([finding], "saving_ns") == [(400,)]


@pytest.mark.parametrize("cores, second_ms", [(1, 400), (2, 50)])
def test_a_lock_whose_removal_would_not_help_is_no_finding(anywhere, seen, cores, second_ms):
    assert not findings(take_turns(Job(SH, seen, cores=cores), 600, second_ms).report(anywhere))


def test_a_file_lock_that_an_outsider_holds(anywhere, seen):
    job = Job("cargo build", seen)
    job.root.wait_in("flock", 900, job.object("file", "/w/.cargo-lock"), "rust-analyzer")
    only(job, anywhere, "file_lock", 900, "/w/.cargo-lock", "`rust-analyzer` held it, outside")


@pytest.mark.parametrize("call, is_contended", [
    ("pthread_mutex_lock", True), ("sem_wait", True), ("pthread_cond_wait", False)])
def test_threads_take_turns_at_a_mutex(anywhere, seen, call, is_contended):
    job = Job("app", seen, cores=4)
    mutex, threads = job.object("futex"), [job.root.thread() for _ in range(4)]
    threads[0].run(200)
    for holder, waiter in zip(threads, threads[1:]):
        waiter.wait_in(call, holder, mutex, waker=holder).run(200)
    job.root.wait_in("pthread_join", threads[-1], job.object("futex"), waker=threads[-1])
    if is_contended:
        only(job, anywhere, "lock_contention", 600, "Threads of `app` contended")
    else:
        assert not findings(job.report(anywhere))


@pytest.mark.parametrize("cores", [1, 4])
def test_job_slots_matter_only_with_idle_cores(anywhere, seen, cores):
    job = Job("make", seen, cores=cores)
    first = job.root.fork("cc a.c").run(600).exit()
    job.root.wait_in("read", first, job.object("job_slots"), first).reap(first).call("cc b.c", 300)
    if cores == 1:
        assert not findings(job.report(anywhere))
    else:
        assert in_ms(findings(job.report(anywhere)), "kind", "saving_ns") == [("job_slots", 300)]


@pytest.mark.parametrize("times, each, size, kind, words", [
    (1, 900, 10, "slow_reply", "a reply from `postgres` (127.0.0.1:5432), outside the job"),
    (2000, 0.45, 10, "round_trips", "2,000 round trips"),
    (20, 45, 10, "delayed_ack", "TCP_NODELAY"),
    (180, 5, 10, "round_trips", "in one transaction"),
    (18, 50, 10, "slow_reply", "18 waits of 50.0 ms each. The time went in that server. Find the"),
    (90, 10, 65536, "slow_reply", "of which it read 5.62 MiB"),
])
def test_replies_from_a_server_outside(anywhere, seen, times, each, size, kind, words):
    job = Job("client", seen)
    job.root.repeat("read", times, each, 0.01, job.object("tcp", "127.0.0.1:5432"), "postgres",
                    size=size)
    only(job, anywhere, kind, 900, words)


def test_quick_round_trips_count_though_they_hardly_block(anywhere, seen):
    job = Job("client", seen)
    server = job.object("tcp", "127.0.0.1:6379")
    for _ in range(40):
        for call in "write", "read":
            job.root.repeat(call, 100, 0.1, on=server, peer="redis-server", blocks=False, size=20)
    only(job, anywhere, "round_trips", 800, "`redis-server`", "4,000 round trips of 200 µs")


def test_runs_of_one_command_that_wait_alike_are_one_finding(anywhere, seen):
    job = Job(SH, seen)
    for number in range(20):
        curl = job.root.fork(f"curl {number}.json").run(1)
        job.root.wait(curl.wait_in("poll", 30, job.object("tcp", "127.0.0.1:80"), "nginx").exit())
    finding = only(job, anywhere, "round_trips", 600, "`curl`, run 20 times by `sh job.sh`,")
    assert finding["subject"] == "curl" and "`xargs -P$(nproc)`" in finding["message"]


@pytest.mark.parametrize("peer, kind, words", [
    ("", "connections", "It made 30 connections"),
    ("nginx", "round_trips", "make that server answer each sooner")])
def test_a_connection_for_each_request_matters_only_far_away(anywhere, seen, peer, kind, words):
    job = Job("client", seen)
    for _ in range(30):
        server = job.object("tcp", "127.0.0.1:80")
        job.root.repeat("connect", 1, 0.1, on=server, blocks=False)
        job.root.wait_in("read", 20, server, peer)
    only(job, anywhere, kind, 600, words)


@pytest.mark.parametrize("address, peer, each, kind, words", [
    ("127.0.0.1:7000", "redis-server", 20, "slow_reply", "`SLOWLOG GET`"),
    ("192.0.2.1:3306", "", 20, "round_trips", "Batch the requests"),
    ("192.0.2.1:3306", "", 200, "slow_reply", "or on the way to it. Find the slow queries")])
def test_what_is_slow_depends_on_the_server(anywhere, seen, address, peer, each, kind, words):
    job = Job("client", seen)
    job.root.repeat("read", 20, each, 0.01, job.object("tcp", address), peer, size=10)
    only(job, anywhere, kind, 20 * each, words)


def test_one_slow_reply_among_many_quick_ones(anywhere, seen):
    job = Job("client", seen)
    server = job.object("tcp", "127.0.0.1:80")
    job.root.repeat("read", 30, 3, 0.01, server, "api").run(1)
    job.root.wait_in("read", 810, server, "api")
    only(job, anywhere, "slow_reply", 900, "31 waits, one of which took 810 ms", "Profile it")


def test_requests_of_a_pool_are_not_one_after_another(anywhere, seen):
    job = Job("client", seen)
    for thread in job.root.thread(), job.root:
        thread.repeat("read", 12, 60, 0.01, job.object("tcp", "127.0.0.1:80"), "api")
    only(job, anywhere, "round_trips", 720, "About 2 were under way at a time")


@pytest.mark.parametrize("runner, words", [
    ("make", "run `make -j$(nproc)`"), ("xargs sh", "give xargs `-P$(nproc)`"),
    ("make -j4", "each time. Wait for the event itself")])
def test_steps_that_sleep_in_turn_get_their_runners_switch(anywhere, seen, runner, words):
    job = Job(runner, seen)
    for step in range(4):
        job.root.wait(nap(job.root.fork(f"sh step{step}.sh"), 200).exit())
    only(job, anywhere, "sleep", 800, f"run 4 times by `{runner.removesuffix(' -j4')}`", words)


@pytest.mark.parametrize("second_ms, code, kind, words", [
    (0, 0, "slow_reply", "for a reply from `api`"),
    (500, 28, "timeout", "(127.0.0.1:80). Nothing came, and the timeout"),
    (800, 0, "timeout", "`-H Expect:`")])
def test_curl_times_out_as_it_waits(anywhere, seen, second_ms, code, kind, words):
    job = Job("curl", seen)
    server = job.object("tcp", "127.0.0.1:80")
    for ms in filter(None, (200, second_ms)):
        job.root.wait_in("poll", ms, server, "api", outcome="timed_out").run(0.1)
    job.root.exit(code)
    only(job, anywhere, kind, 200 + second_ms, words)


def test_a_lock_outranks_what_its_holder_waited_for(anywhere, seen):
    job = Job(SH, seen)
    server = job.object("tcp", "127.0.0.1:80")
    holder, waiter = job.root.fork("holder"), job.root.fork("waiter")
    holder.wait_in("poll", 600, server, "api", outcome="timed_out").run(1)
    waiter.wait_in("flock", holder, job.object("file", "/w/lock"), holder)
    job.root.wait(holder.exit(), waiter.run(400).exit())
    only(job, anywhere, "file_lock", 600, "`holder` held it, itself blocked")


def test_a_listener_whose_interval_another_thread_waits_out(anywhere, seen):
    def library(function, file):
        return Frame(function, f"/usr/lib/python3.11/{file}", "python")

    job = Job("python3 a.py", seen)
    listener = job.root.thread()
    listener.will_stand_in([library("serve_forever", "socketserver.py"),
                            library("select", "selectors.py")], 100)
    listener.wait_in("poll", 500, job.object("tcp", "127.0.0.1:80"), outcome="timed_out").run(1)
    job.root.run(5).will_stand_in([Frame("stop", "/w/a.py", "python"),
                                   library("shutdown", "socketserver.py"),
                                   library("wait", "threading.py")], 100)
    job.root.wait_in("sem_wait", listener, job.object("futex"), waker=listener).run(1)
    only(job, anywhere, "timeout", 500, "in `serve_forever` (socketserver.py), waited",
         "waited for it in `shutdown` (socketserver.py), called from `stop` (a.py).",
         "polling interval")


def test_threads_that_one_wake_up_passes_along_do_not_contend(anywhere, seen):
    job = Job("node", seen, cores=4)
    idle, workers = job.object("futex"), [job.root.thread() for _ in range(4)]
    waker = job.root.wait_in("read", 600, job.object("tcp", "127.0.0.1:80"), "api")
    for worker in workers:
        waker = worker.wait_in("futex", waker, idle, waker=waker).run(0.1)
    job.root.wait_in("pthread_join", waker, job.object("futex"), waker=waker)
    only(job, anywhere, "slow_reply", 600)


def test_a_plain_sleep_in_a_futex_is_no_forgotten_timer(anywhere, seen):
    job = Job("app", seen)
    job.root.run(5).wait_in("futex", 900, job.object("futex"), outcome="timed_out").run(1)
    only(job, anywhere, "sleep", 900, "`futex`. Wait for the event itself")
    assert "on futex" not in anywhere.text()


@pytest.mark.parametrize("kind, finding", [("file", "polling"), ("folder", "sleep")])
def test_a_search_of_a_folder_is_no_check(anywhere, seen, kind, finding):
    job = Job("app", seen)
    missing = job.object(kind, "/w/ready")
    for _ in range(6):
        job.root.repeat("stat", 1, 0.01, on=missing, outcome="failed", blocks=False).sleep(150)
    only(job, anywhere, finding, 900)


@pytest.mark.parametrize("call, on, peer, kind, words", [
    ("connect", ("tcp", "127.0.0.1:80"), None, "connections", "to connect to 127.0.0.1:80"),
    ("getaddrinfo", ("host", "db.test"), None, "name_lookup", "(DNS) of db.test, in 3 lookups"),
    ("write", ("pipe", "", True), "less", "slow_pipe", "The reader, `less`, is slow, and outside"),
    ("read", ("pipe",), "", "slow_pipe", "The writer is slow, and outside the job"),
    ("read", ("fifo", "/w/fifo"), None, "slow_pipe", "The writer of /w/fifo"),
    ("read", ("file", "/w/big"), None, "disk", "for the disk, to read /w/big"),
    ("read", ("terminal",), None, "terminal", "likely a prompt"),
    ("accept", ("tcp", "127.0.0.1:80"), None, "blocked", "in `accept` on 127.0.0.1:80, in 3 waits"),
])
def test_a_kind_for_each_object(anywhere, seen, call, on, peer, kind, words):
    job = Job("app", seen)
    on = job.object(*on)
    for _ in range(3):
        job.root.wait_in(call, 300, on, peer).run(1)
    only(job, anywhere, kind, 900, words)


def test_a_pipe_that_a_background_process_keeps_open(anywhere, seen):
    job = Job("python3 ci.py", seen)
    script = job.root.fork("sh up.sh")
    daemon = script.fork("sleep 1").sleep(1000).run(1).exit()
    script.run(90).exit()
    job.root.wait_in("read", daemon, job.object("pipe"), daemon, outcome="end_of_file").reap(script)
    only(job, anywhere, "held_pipe", 910, "`sh up.sh` had exited, but left `sleep 1`")


def test_a_socket_pair_that_is_kept_open_though_its_peer_is_unknown(anywhere, seen):
    job = Job("node ci.js", seen)
    script = job.root.fork("sh up.sh")
    script.fork("sleep 1").sleep(1000).exit()
    job.root.wait(script.run(50).exit()).wait_in("epoll_wait", 952, job.object("unix")).run(1)
    only(job, anywhere, "held_pipe", 952, "left `sleep 1` in the background")


def test_waits_between_scans_are_like_those_that_scans_found(anywhere, seen):
    job = Job("seq", seen)
    pipe = job.object("pipe", writes=True)
    for _ in range(40):
        job.root.wait_in("write", 20, pipe, "less", probed=False).run(0.1)
    finding, = findings(job.report(anywhere))
    assert finding["kind"] == "slow_pipe" and finding["wall_ns"] > 700e6


def test_a_slow_stage_of_a_pipeline_is_that_stages_finding(anywhere, seen):
    job = Job(SH, seen)
    first, second = job.root.fork("sleep 1").sleep(1000).run(1).exit(), job.root.fork("cat")
    second.wait_in("read", first, job.object("pipe"), first, outcome="end_of_file").run(1)
    job.root.wait(first, second.exit())
    only(job, anywhere, "sleep", 1000)


@pytest.mark.parametrize("blocks", [True, False])
def test_a_sync_for_each_row(anywhere, seen, blocks):
    job = Job("sqlite3", seen)
    job.root.repeat("fsync", 400, 2, 0.1, job.object("file", "/w/app.db"), blocks=blocks)
    only(job, anywhere, "fsync", 800, "`fsync` of /w/app.db, in 400 calls", "one transaction")


def test_syncs_beside_the_path_are_no_finding(anywhere, seen):
    job = Job(SH, seen)
    logger = job.root.fork("logger").repeat("fsync", 200, 2, 0.1, job.object("file", "/w/log"))
    job.root.wait(logger.exit(), job.root.fork("crunch").run(900).exit())
    assert not findings(job.report(anywhere))


def test_a_wait_that_may_be_for_the_jobs_own_work_is_not_called_blocked(anywhere, seen):
    job = Job(SH, seen)
    starter = job.root.fork("starter").run(1)
    starter.fork("daemon").run(1000)
    job.root.wait(starter.exit()).block(900, "lock")
    assert not findings(job.report(anywhere))


def test_a_stopped_process(anywhere, seen):
    job = Job("app", seen)
    job.root.block(1000, "stopped")
    only(job, anywhere, "stopped", 1000, "SIGSTOP")


def test_a_wait_names_the_users_own_function(anywhere, seen):
    job = Job("python3 a.py", seen)
    job.root.will_stand_in([Frame("fetch", "/w/a.py", "python"),
                            Frame("readinto", "/usr/lib/python3.11/socket.py", "python")], 100)
    job.root.wait_in("read", 500, job.object("tcp", "127.0.0.1:80"), "api")
    only(job, anywhere, "slow_reply", 500, "`python3 a.py`, in `fetch` (a.py), waited")


def test_the_text_gives_each_wait_its_object(anywhere, seen):
    job = Job("client", seen)
    job.root.wait_in("poll", 700, job.object("unix", "/w/" + "long/" * 30), "api",
                     outcome="timed_out")
    job.save(anywhere)
    text = anywhere.text()
    rows = text[text.index("Why it was blocked"):].splitlines()[1:3]
    assert rows[0].split() == ["client", "700", "ms", "1", "network:", "api"]
    assert rows[1].startswith("    poll on unix /w/long/") and rows[1].endswith("…, timed out")
    assert len(rows[1]) == 80
