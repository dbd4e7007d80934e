"""The probe times the calls that may wait, and changes nothing about them."""

import platform
import signal
import subprocess
from collections import Counter, namedtuple

import pytest
from harness import MS, PYTHON, SOURCE, need
from recording_format import (
    CALL_NAMES,
    CALLS,
    KILL,
    OBJECT,
    OBJECT_KINDS,
    OUTCOMES,
    THREAD_END,
    THREAD_START,
    UNKNOWN,
    read_records,
)

MAIN = 1
Calls = namedtuple("Calls", "track call outcome kind name count total_ns bytes cpu_ns waker")


class Seen:
    """What the probe said of a job."""

    def __init__(self, shell, *command):
        self.output = shell.run(*command)
        self.records = list(read_records(shell.directory / "longpole.data"))
        kinds, names = {}, {}
        for record in self.of_kind(OBJECT):
            kinds[record.values[0]] = OBJECT_KINDS[record.values[1]]
            if record.text:
                names[record.values[0]] = record.text.replace(str(shell.directory), "~")
        self.calls = []
        for record in self.of_kind(CALLS):
            call, outcome, number, count, total_ns, _, size, cpu_ns, waker = record.values[:9]
            self.calls.append(Calls(record.track, CALL_NAMES[call], OUTCOMES[outcome],
                                    kinds.get(number), names.get(number), count, total_ns, size,
                                    cpu_ns, waker))

    def of_kind(self, kind):
        return [record for record in self.records if record.kind == kind]

    def waits(self):
        """The planted ones. Load can make a join or a call on a file long too."""
        return [calls for calls in self.calls if calls.track == MAIN and calls.count == 1
                and calls.total_ns > 20 * MS and calls.call != "pthread_join"
                and (calls.call, calls.kind) != ("open", "file")]

    def counts(self, track=MAIN):
        counts = Counter()
        for calls in self.calls:
            counts[calls.call, calls.outcome, calls.kind, calls.name] += (
                calls.count * (calls.track == track))
        return counts


def check_threads(seen):
    started = seen.of_kind(THREAD_START)
    first, second, third, fourth, last = (record.track for record in started)
    assert {record.values[0] for record in started} == {MAIN}
    assert len(seen.of_kind(THREAD_END)) == 5
    assert [(wait.call, wait.outcome, wait.kind, wait.waker) for wait in seen.waits()] == [
        ("sem_wait", "done", "futex", first), ("sem_wait", "timed_out", "futex", UNKNOWN),
        ("pthread_cond_wait", "done", "futex", second),
        ("pthread_cond_wait", "timed_out", "futex", UNKNOWN),
        ("futex", "done", "futex", third), ("pthread_mutex_lock", "done", "futex", fourth)]
    assert last in [calls.waker for calls in seen.calls if calls.call == "pthread_join"]
    assert all(calls.cpu_ns > 0 for calls in seen.calls)


def test_waits_between_threads(shell):
    check_threads(Seen(shell, "timed_calls", "threads"))


def test_under_musl(anywhere):
    need("musl-gcc")
    subprocess.run(["musl-gcc", "-D_GNU_SOURCE", "-w", "-o", anywhere.directory / "musl",
                    SOURCE / "tests/programs/timed_calls.c"], check=True)
    scenes = "errors", "cancellation"
    assert anywhere.run("./musl", *scenes).stdout == anywhere.call("./musl", *scenes).stdout
    check_threads(Seen(anywhere, "./musl", "threads"))


def test_waits_on_descriptors(shell):
    seen = Seen(shell, "timed_calls", "descriptors")
    waits = seen.waits()
    # An epoll has no object if the thread was kept off the CPU before its read.
    assert [(wait.call, wait.outcome, wait.kind, wait.waker > 0) for wait in waits] in [[
        ("read", "done", "pipe", True), ("poll", "timed_out", "pipe", False),
        ("select", "timed_out", "pipe", False), ("poll", "end_of_file", "pipe", False),
        ("epoll_wait", "timed_out", None, False), ("epoll_wait", "done", kind, bool(kind)),
        ("open", "done", "fifo", False)] for kind in ("eventfd", None)]
    assert (waits[0].bytes, waits[-1].name) == (1, "~/fifo")


@pytest.mark.parametrize("scene, kind", [("tcp", "tcp"), ("local", "unix")])
def test_round_trips_are_counted_exactly(shell, scene, kind):
    seen = Seen(shell, "timed_calls", scene)
    name = seen.output.stderr
    assert seen.counts()["read", "done", kind, name] == 2900
    assert seen.counts()["read", "timed_out", kind, name] == 1
    # The server knows the connection by the same name.
    assert seen.counts(MAIN + 1)["read", "done", kind, name] == 2900
    elapsed_ns = seen.records[-1].time_ns
    assert len([calls for calls in seen.calls if calls.track == MAIN]) < 80 + elapsed_ns / (3 * MS)


@pytest.mark.parametrize("selector", ["PollSelector", "EpollSelector"])
def test_a_connect_that_does_not_block_is_one_call(anywhere, selector):
    seen = Seen(anywhere, PYTHON, "-Sc", f"""if True:
        import selectors, socket
        def connect(server):
            with socket.socket() as client, selectors.{selector}() as selector:
                client.setblocking(False)
                client.connect_ex(server.getsockname())
                selector.register(client, selectors.EVENT_WRITE)
                selector.select()
                client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        listening, deaf = socket.create_server(("127.0.0.1", 0)), socket.socket()
        deaf.bind(("127.0.0.1", 0))
        for _ in range(300):
            connect(listening)
            listening.accept()[0].close()
        for _ in range(10):
            connect(deaf)""")
    counts = Counter()
    for calls in seen.calls:
        counts[calls.outcome] += calls.count * (calls.call == "connect")
    # One that is kept off the CPU may be sent before its wait, or lose the link to its epoll.
    assert 290 <= counts["done"] < 350 and 5 <= counts["failed"] <= 10


def test_a_connect_can_time_out(anywhere):
    """The first connection fills the queue, so the server drops the second's SYN."""
    seen = Seen(anywhere, PYTHON, "-Sc", """if True:
        import select, socket
        server, late = socket.create_server(("127.0.0.1", 0), backlog=0), socket.socket()
        first = socket.create_connection(server.getsockname())
        select.select([server], [], [])
        late.settimeout(0.05)
        late.connect_ex(server.getsockname())
        print("%s:%d" % server.getsockname(), end="")""")
    assert seen.counts()["connect", "timed_out", "tcp", seen.output.stdout] == 1


def test_closes_of_what_is_not_open_are_counted_up_to_an_exec(anywhere):
    seen = Seen(anywhere, anywhere.compile("job", """int main() {
        for (int fd = 100; fd < 5100; fd++)
            close(fd), close(fd % 10 ? -1 : dup(0));
        execl("/bin/true", "true", 0); }"""))
    assert {key: count for key, count in seen.counts().items() if key[0] == "close"} == {
        ("close", "failed", None, None): 9500}


def test_file_locks(shell):
    counts = Seen(shell, "timed_calls", "locks").counts()
    assert [counts[call, outcome, "file", "~/lock"] for call, outcome in [
        ("fcntl", "failed"), ("flock", "done"), ("fcntl", "done")]] == [5, 1, 1]


def test_paths(shell):
    seen = Seen(shell, "timed_calls", "paths")
    assert seen.counts()["stat", "failed", "file", "~/awaited"] == 1000
    # One that is kept off the CPU is sent alone, with its own file.
    misses = Counter()
    for calls in seen.calls:
        misses[calls.kind] += calls.count * ((calls.call, calls.outcome) == ("open", "failed"))
    assert misses["folder"] >= 256 > misses["file"]
    assert seen.counts()["sched_yield", "done", None, None] == 1000
    assert [calls.bytes for calls in seen.calls if calls.name == "~/large"].count(5 << 20) == 1


def test_polling_for_a_file_is_told_from_a_search(anywhere):
    seen = Seen(anywhere, anywhere.compile("job", """int main() {
        for (char path[] = "a"; *path < 'i'; ++*path, usleep(20000))
            access("awaited", 0), unlink(path); }"""))
    assert seen.counts()["stat", "failed", "file", "~/awaited"] == 8
    assert not [calls for calls in seen.calls if calls.call == "unlink" and calls.total_ns < MS]


def test_signals(shell):
    seen = Seen(shell, "timed_calls", "signals")
    assert [(wait.call, wait.outcome) for wait in seen.waits()] == [
        ("sigwait", "timed_out"), ("read", "interrupted")]
    assert [record.values[:2] for record in seen.of_kind(KILL)] == [[MAIN, signal.SIGUSR2]]


def test_the_gil_is_one_object(anywhere):
    seen = Seen(anywhere, PYTHON, "-Sc", """if True:
        import _thread, time
        def spin(until=time.process_time() + 0.1):
            while time.process_time() < until: pass
        _thread.start_new_thread(spin, ())
        spin()""")
    assert len([record for record in seen.of_kind(OBJECT)
                if OBJECT_KINDS[record.values[1]] == "gil"]) == 1
    assert {(calls.call, calls.outcome) for calls in seen.calls if calls.kind == "gil"} == {
        ("pthread_cond_wait", "done")}


def test_a_host_is_named_but_a_url_is_not(anywhere):
    """A library of the job's own stands for a slow resolver."""
    resolver = anywhere.interpose("int getaddrinfo() { usleep(25000); return -2; }")
    job = anywhere.compile("job", """int main() {
        getaddrinfo("db.example", 0, 0, 0); getaddrinfo("me:word@db.example", 0, 0, 0); }""")
    assert [(wait.call, wait.outcome, wait.kind, wait.name)
            for wait in Seen(anywhere, *resolver, job).waits()] == [
        ("getaddrinfo", "failed", "host", "db.example"), ("getaddrinfo", "failed", "host", None)]


def test_results_errno_and_cancellation_are_unchanged(anywhere):
    command = "timed_calls", "errors", "locks", "signals", "descriptors", "cancellation"
    bare = anywhere.call(*command).stdout
    assert bare.count("was cancelled") == 4
    assert anywhere.run(*command).stdout == bare


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has the old version")
def test_the_old_conditions_still_work(anywhere):
    """An old condition is only a pointer, so the new functions would write past it."""
    assert anywhere.run(anywhere.compile("old", r"""
#include <pthread.h>
#include <stdio.h>
__asm__(".symver pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_destroy, pthread_cond_destroy@GLIBC_2.2.5");
int main(void) {
    static long condition[6];
    static pthread_mutex_t mutex;
    pthread_mutex_lock(&mutex);
    int error = pthread_cond_timedwait((void *)condition, &mutex, &(struct timespec){ 1 });
    printf("%d %d %ld", error, condition[0] > 4096, condition[1] | condition[2] | condition[3]);
    return pthread_cond_destroy((void *)condition);
}""")).stdout == "110 1 0"


def test_a_wrapper_is_left_out_of_stacks(sampler):
    sampler.run(sampler.compile("job", """#include <netdb.h>
        #include <time.h>
        int main() {
            for (struct addrinfo *list; clock() < CLOCKS_PER_SEC / 8;)
                for (int i = 0; i < 1000; i++)
                    getaddrinfo("x", 0, &(struct addrinfo){ AI_NUMERICHOST, AF_INET }, &list);
        }"""))
    stacks = sampler.call("longpole", "export", "--format", "folded").stdout
    assert "main;getaddrinfo" in stacks and "getaddrinfo;getaddrinfo" not in stacks


def test_a_thread_has_no_frame_of_the_probe(anywhere):
    job = anywhere.compile("job", r"""
#include <execinfo.h>
#include <pthread.h>
void *show(void *unused) {
    void *frames[16];
    backtrace_symbols_fd(frames, backtrace(frames, 16), 1);
}
int main(void) { pthread_t it; pthread_create(&it, 0, show, 0); return pthread_join(it, 0); }""")
    stack = anywhere.run(job).stdout
    assert "libc" in stack and "probe" not in stack
