"""Builds the recording of a job from its story, so that every figure is known beforehand.

    job = Job("make", seen="readings")
    cc = job.root.fork("cc a.c").run(300).exit()
    job.root.wait(cc).run(50)
    assert path(job.report(shell)) == [("cc a.c", "running", 300), ("make", "running", 50)]

Times are in milliseconds. Each thread has its own clock, which only its own verbs move, so tell
what a thread did before telling who waited for it. Nothing takes any time unless the story says
so, and nobody queues for a core unless it says so. `seen` chooses what capture would have written:

    readings   The probe and /proc: accounts at each fork, wait and sleep, and a scan every 50 ms.
    switches   With perf too: each thread's times on and off the CPU.
    wakers     With BPF: also the reason of each wait, and who ended it and when.
"""

import bisect
import collections
import contextlib
import itertools
import os
import shlex
import signal

import pytest
import recording_format as kinds
from figures import check_figures
from recording_format import MS, UNKNOWN, Frame, Recording

SOURCES = {"readings": "probe,proc", "switches": "probe,proc,perf", "wakers": "probe,bpf"}
SCAN_NS = 50 * MS
RUNNING, RUNNABLE, BLOCKED, UNTRACKED, ENDED = range(5)
CALLS = ["fork", "vfork", "posix_spawn"]
REASONS = [None, "child", "spawn", "timer", "pipe read", "pipe write", "poll", "lock", "signal",
           "disk", "network", "terminal", "stopped", "outside", "kernel"]
PROBED_REASONS = "child", "spawn", "timer"
Object = collections.namedtuple("Object", "number kind writes")

each_way = pytest.mark.parametrize("seen", SOURCES)
with_threads = pytest.mark.parametrize("seen", ["switches", "wakers"])
without_wakers = pytest.mark.parametrize("seen", ["readings", "switches"])


def ns(ms):
    return round(ms * MS)


def argv_of(command):
    return tuple(shlex.split(command) if isinstance(command, str) else command)


def reason_of(call, on, has_timed_out):
    """Roughly as a scan or BPF would give it."""
    kind = on and on.kind
    if has_timed_out and kind in (None, "futex"):
        return "poll" if call in ("poll", "select", "epoll_wait") else "lock"
    if call in ("flock", "fcntl") or kind in ("futex", "gil") or call.startswith("pthread"):
        return "lock"
    if kind in ("pipe", "fifo", "job_slots"):
        return "pipe write" if on.writes else "pipe read"
    return {"file": "disk", "folder": "disk", "terminal": "terminal", None: "poll"}.get(
        kind, "network")


class Thread:
    """A process is its first thread. Verbs that start nothing return the thread, to be chained."""

    def __init__(self, job, creator, is_process):
        self.job = job
        self.track = next(job.numbers["track"])
        self.tid = job.first_pid + self.track - 1
        self.process = self if is_process else creator.process
        self.name = creator and creator.name
        self.start_ns = self.now_ns = creator.now_ns if creator else 0
        # What it did until each time, with its CPU and run-queue time by then.
        self.ends, self.history = [self.now_ns], [(None, 0, 0)]
        self.is_finished, self.scanned_calls = False, {}
        self.span_number = creator.span_number if creator else UNKNOWN
        if is_process:
            self.threads, self.reaped, self.status = [], [], 0
            job.processes.append(self)
            self.add(kinds.PROCESS_START, creator.track if creator else UNKNOWN, self.tid, 0,
                     creator is not None)
        else:
            self.add(kinds.THREAD_START, creator.track, self.tid)
        self.process.threads.append(self)
        self.switch(RUNNING)

    # What is written down.

    def add(self, kind, *values, text=b""):
        self.job.add(self.now_ns, kind, self.track, *values, text=text)
        return self

    def add_later(self, kind, values):
        """`values` is called with the present time once every thread's story has been told."""
        self.job.unfinished.append((len(self.job.records), values))
        self.add(kind)

    def switch(self, state, *details, text=b""):
        if self.job.seen == "wakers":
            self.add(kinds.SWITCH, state, UNKNOWN, *details, text=text)
        elif self.job.seen == "switches":
            self.add(kinds.SWITCH, state)

    def take_reading(self):
        if self.job.seen == "readings":
            cpu_ns = self.process.cpu_at
            self.job.unfinished.append((len(self.job.records), lambda time_ns: [cpu_ns(time_ns)]))
            self.job.add(self.now_ns, kinds.USAGE, self.process.track)
            if len(self.process.threads) > 1:
                self.add(kinds.THREAD_USAGE, self.history[-1][1])

    def spend(self, length_ns, activity):
        assert length_ns >= 0, "the story goes back in time"
        _, cpu_ns, queued_ns = self.history[-1]
        self.now_ns += length_ns
        self.ends.append(self.now_ns)
        self.history.append((activity, cpu_ns + length_ns * (activity == "running"),
                             queued_ns + length_ns * (activity == "queued")))

    def at(self, time_ns):
        """What the thread did just before a time, and its CPU and run-queue time by then."""
        index = bisect.bisect_left(self.ends, time_ns)
        if index == len(self.ends):
            return None, *self.history[-1][1:]
        activity, cpu_ns, queued_ns = self.history[index]
        left_ns = self.ends[index] - time_ns
        return (activity, cpu_ns - left_ns * (activity == "running"),
                queued_ns - left_ns * (activity == "queued"))

    def cpu_at(self, time_ns):
        return sum(thread.at(time_ns)[1] for thread in self.threads)

    def children_cpu_at(self, time_ns):
        return sum(cpu_ns for reap_ns, cpu_ns in self.reaped if reap_ns <= time_ns)

    def accounts_at(self, time_ns):
        queued_ns = sum(thread.at(time_ns)[2] for thread in self.threads)
        return [self.cpu_at(time_ns), 0, 0, queued_ns, self.children_cpu_at(time_ns), 0, 0, UNKNOWN]

    def whole_cpu_ns(self):
        return self.cpu_at(self.now_ns) + self.children_cpu_at(self.now_ns)

    def sighting(self, time_ns, reason):
        index = bisect.bisect_left(self.ends, time_ns)
        details = self.scanned_calls.get(index, ())
        if not details or time_ns - self.ends[index - 1] <= SCAN_NS:
            yield time_ns, kinds.SEEN_WAITING, self.track, (REASONS.index(reason), *details), b""

    def scans(self):
        for time_ns in range(self.start_ns // SCAN_NS * SCAN_NS + SCAN_NS, self.now_ns + 1,
                             SCAN_NS):
            threads = [thread for thread in self.threads if thread.start_ns < time_ns]
            for thread in threads:
                activity, *accounts = thread.at(time_ns)
                if activity and activity in REASONS:
                    yield from thread.sighting(time_ns, activity)
                if activity and len(threads) > 1 and self.job.seen == "readings":
                    yield time_ns, kinds.THREAD_USAGE, thread.track, tuple(accounts), b""
            yield time_ns, kinds.USAGE, self.track, tuple(self.accounts_at(time_ns)), b""

    # Starting and ending.

    def fork(self, command=None, call="fork", took=0):
        """Returns the child. The call was the last `took` of what this thread did."""
        self.take_reading()
        self.add(kinds.FORK, CALLS.index(call), ns(took), ns(took))
        child = Thread(self.job, self, is_process=True)
        return child.exec(command) if command else child

    def thread(self):
        return Thread(self.job, self, is_process=False)

    def exec(self, command):
        """`command` is a shell's line, or a sequence of words. If empty, its argv went unseen."""
        argv = argv_of(command)
        self.add_later(kinds.USAGE, lambda time_ns: [self.process.cpu_at(time_ns), 0, 0])
        self.add(kinds.EXEC)
        if argv:
            self.add(kinds.ARGV, 0, text=argv)
            self.name = os.path.basename(argv[0])[:15]
        return self

    def chdir(self, folder):
        return self.add(kinds.DIRECTORY, text=folder)

    def exit(self, code=0, by=None):
        """`by` is another of its threads, whose call ended the whole process."""
        self.is_finished = True
        if self.process is not self:
            self.take_reading()
            return self.add(kinds.THREAD_END)
        for thread in self.threads:
            assert thread.now_ns <= self.now_ns, "a thread outlives its process"
            if not thread.is_finished:
                thread.exit()
        self.status = code << 8
        self.add_later(kinds.USAGE, lambda time_ns: [*self.accounts_at(time_ns), True])
        self.switch(ENDED if self.job.seen == "wakers" else UNTRACKED)
        cause = (by.track, self.now_ns - by.now_ns) if by else ()
        return self.add(kinds.EXIT, self.status, *cause)

    def kill(self, target):
        return self.add(kinds.KILL, target.track)

    def die(self, of=signal.SIGTERM):
        """The probe makes no final report, so without switches only its reaping tells of this."""
        self.is_finished, self.status = True, int(of)
        if self.job.seen != "readings":
            self.switch(ENDED if self.job.seen == "wakers" else UNTRACKED)
            self.add(kinds.EXIT)
        return self

    def reap(self, child):
        assert child.is_finished and child.now_ns <= self.now_ns, "the child is still running"
        self.process.reaped.append((self.now_ns, child.whole_cpu_ns()))
        return self.add(kinds.REAP, child.track, child.status, child.whole_cpu_ns(), 0, 0)

    def call(self, command, ms):
        """Runs a command that only works, and waits for it."""
        return self.wait(self.fork(command).run(ms).exit())

    def call_unseen(self, ms):
        """The same, for a child that no source saw."""
        self.block(ms, "child").process.reaped.append((self.now_ns, ns(ms)))
        return self

    # Passing time.

    def run(self, ms):
        self.spend(ns(ms), "running")
        return self

    def queue(self, ms):
        """It is preempted."""
        self.switch(RUNNABLE)
        self.spend(ns(ms), "queued")
        self.switch(RUNNING)
        return self

    def share(self, times, running, queued):
        """It takes turns on a core with others."""
        for _ in range(times):
            self.queue(queued).run(running)
        return self

    def block(self, ms, reason, waker=None, queued=0, asked=None):
        """Waits for `ms`, and then for a core. The waker is a thread, or an outsider's name."""
        number, is_probed = REASONS.index(reason), reason in PROBED_REASONS
        if is_probed:
            self.take_reading()
            self.add(kinds.WAIT, number, ns(asked or ms) if reason == "timer" else UNKNOWN)
        self.switch(BLOCKED, number)
        self.spend(ns(ms), reason)
        self.spend(ns(queued), "queued")
        self.switch(RUNNING, number, ns(queued), waker.track if isinstance(waker, Thread) else 0,
                    text=waker if isinstance(waker, str) else "")
        if is_probed:
            self.take_reading()
            self.add(kinds.WAIT, 0)
        return self

    def sleep(self, ms, queued=0):
        return self.block(ms, "timer", queued=queued)

    def wait_for(self, waker, reason, **options):
        """Blocks until the present of another thread, which wakes it."""
        return self.block((waker.now_ns - self.now_ns) / MS, reason, waker, **options)

    def wait(self, *children, queued=0):
        """Reaps each in the order of their ends, as soon as it can."""
        for child in sorted(children, key=lambda child: child.now_ns):
            if child.now_ns > self.now_ns:
                self.wait_for(child, "child", queued=queued)
            self.reap(child)
        return self

    def wait_in(self, call, ms, on=None, peer=None, waker=None, outcome="done", probed=True,
                size=UNKNOWN):
        """Blocks in one call. `on` is from Job.object(). `peer` is a process or an outsider's name.

        `ms` may be a thread, whose present ends the wait. Unless `probed`, only scans see the call.
        """
        ender = ms if isinstance(ms, Thread) else waker
        ms = (ms.now_ns - self.now_ns) / MS if isinstance(ms, Thread) else ms
        number, has_timed_out = kinds.CALL_NAMES.index(call), outcome == "timed_out"
        self.scanned_calls[len(self.ends)] = (
            ns(ms) if has_timed_out else UNKNOWN, number, on.number if on else UNKNOWN, SCAN_NS)
        self.find_peer(on, peer, after_ns=ns(ms) // 2)
        self.block(ms, reason_of(call, on, has_timed_out), ender or peer)
        if probed:
            self.report_calls(call, on, 1, ns(ms), ns(ms), outcome, size, waker)
        return self

    def repeat(self, call, times, each, between=0, on=None, peer=None, outcome="done", blocks=True,
               size=UNKNOWN):
        """Makes many short calls, which the probe adds up. `size` is the bytes of each."""
        self.find_peer(on, peer)
        batch = max(1, int(10 / each))
        for done in range(0, times, batch):
            count, began_ns = min(batch, times - done), self.now_ns + ns(between)
            for _ in range(count):
                self.run(between)
                if blocks:
                    self.block(each, reason_of(call, on, outcome == "timed_out"), peer)
                else:
                    self.run(each)
            self.report_calls(call, on, count, count * ns(each), self.now_ns - began_ns, outcome,
                              size if size == UNKNOWN else count * size)
        return self

    def report_calls(self, call, on, count, total_ns, age_ns, outcome, size, waker=None):
        self.add(kinds.CALLS, kinds.CALL_NAMES.index(call), kinds.OUTCOMES.index(outcome),
                 on.number if on else UNKNOWN, count, total_ns, age_ns, size, self.history[-1][1],
                 waker.track if waker else UNKNOWN, 0)

    def find_peer(self, on, peer, after_ns=0):
        if peer is not None:
            is_inside = isinstance(peer, Thread)
            self.job.add(self.now_ns + after_ns, kinds.PEER, self.process.track, on.number,
                         peer.process.track if is_inside else 0, text="" if is_inside else peer)

    def pipe_to(self, reader):
        inode = next(self.job.numbers["pipe"])
        reader.add(kinds.PIPE, inode, False)
        return self.add(kinds.PIPE, inode, True)

    # Files, for a Job(files=True). A relative path is in /src.

    def use(self, use, *paths):
        for path in paths or [None]:
            self.job.add(self.now_ns, kinds.FILE_USE, self.process.track,
                         kinds.FILE_USES.index(use), self.job.file(path) if path else UNKNOWN)
        return self

    def read(self, *paths):
        return self.use("read", *paths) if paths else self

    def write(self, *paths):
        return self.use("replace", *paths) if paths else self

    def rename(self, old, new):
        number = self.job.files[new] = self.job.files.pop(old)
        self.job.add(self.now_ns, kinds.FILE, 0, number, text=os.path.join("/src", new))
        return self.use("move", new)

    # Spans and samples.

    def begin(self, name, parent=None, **attributes):
        """Returns the number of a new span. It is below the one that the thread is in."""
        number = next(self.job.numbers["span"])
        items = (f"{key}={value}" for key, value in {"name": name, **attributes}.items())
        self.add(kinds.SPAN_BEGIN, number, 0, parent or self.span_number, text=tuple(items))
        return number

    def end(self, number, **attributes):
        return self.add(kinds.SPAN_END, number, 0,
                        text=tuple(f"{key}={value}" for key, value in attributes.items()))

    def join(self, number, kind=kinds.SPAN_JOIN):
        self.span_number = number
        self.add_later(kind, lambda time_ns: [number, self.process.cpu_at(time_ns)])
        return self

    @contextlib.contextmanager
    def span(self, name, **attributes):
        outer, number = self.span_number, self.begin(name, **attributes)
        yield self.join(number)
        self.end(number).join(outer, kinds.SPAN_LEAVE)

    def stack(self, *frames):
        if not self.job.stacks:
            self.job.sample_every(MS)
        return self.job.stack(Frame(self.name, kind="thread"), *frames)

    def will_stand_in(self, frames, after):
        """Its stack is read this long after the present, in the wait that is told next."""
        frames = [Frame(frame, kind="python") if isinstance(frame, str) else frame
                  for frame in frames]
        self.job.add(self.now_ns + ns(after), kinds.WAIT_STACK, self.track, UNKNOWN,
                     self.stack(*frames), UNKNOWN, True, 0)
        return self

    def run_in(self, frames, ms):
        """Runs with this stack, and is sampled in the middle of each millisecond."""
        values = 1, self.stack(*frames), MS, True, 0
        self.job.records += [(self.now_ns + ns(i + 0.5), kinds.SAMPLE, self.track, values, b"")
                             for i in range(ms)]
        return self.run(ms)


class Job(Recording):
    """The job ends when `root`, its first process, does. That exits by itself if it has not."""

    def __init__(self, command, seen="switches", sources=None, first_pid=1, **facts):
        super().__init__()
        self.seen, self.first_pid = seen, first_pid
        self.numbers = {name: itertools.count(1) for name in ("track", "pipe", "span", "object",
                                                              "file")}
        self.files = {}
        self.processes, self.unfinished, self.cut_ns = [], [], None
        self.start(argv_of(command), sources or SOURCES[seen], **facts)
        self.root = Thread(self, None, is_process=True).exec(command)
        if facts.get("files"):
            self.root.chdir("/src")

    def file(self, path):
        if path not in self.files:
            self.files[path] = next(self.numbers["file"])
            self.add(0, kinds.FILE, 0, self.files[path], text=os.path.join("/src", path))
        return self.files[path]

    def object(self, kind, name="", writes=False, size=UNKNOWN, withheld=False):
        """Something to wait on."""
        number = next(self.numbers["object"])
        self.add(0, kinds.OBJECT, 0, number, kinds.OBJECT_KINDS.index(kind), writes, UNKNOWN, size,
                 withheld, text=name)
        return Object(number, kind, writes)

    def daemon(self, command, used=0):
        """One that --also joined, and that had `used` so much CPU time before the job."""
        daemon = Thread(self, None, is_process=True)
        index = next(i for i, fields in enumerate(self.records)
                     if fields[1:3] == (kinds.PROCESS_START, daemon.track))
        self.records[index] = 0, kinds.PROCESS_START, daemon.track, (
            UNKNOWN, daemon.tid, kinds.SECOND, False, UNKNOWN, UNKNOWN, True), b""
        daemon.history = [(None, ns(used), 0)]
        daemon.add(kinds.USAGE, ns(used), 0, 0, 0, 0, 0, 0)
        return daemon.add(kinds.EXEC).add(kinds.ARGV, 2, text=argv_of(command))

    def gap(self, kind, message, count=1):
        self.add(0, kinds.GAP, 0, count, text=(kind, message))

    def cut_at(self, ms):
        """The recording stops then, as it does when it is read during the run."""
        self.cut_ns = ns(ms)
        return self

    def encode(self):
        root, told = self.root, Recording()
        if not root.is_finished:
            root.exit()
        for index, values in self.unfinished:
            time_ns, kind, track, _, text = self.records[index]
            self.records[index] = time_ns, kind, track, tuple(values(time_ns)), text
        # A scan comes before all else of its time, since it finds what was so until then.
        scans = [] if self.seen == "wakers" else [
            scan for process in self.processes for scan in process.scans()]
        told.records = [fields for fields in scans + self.records if fields[0] <= root.now_ns]
        if self.cut_ns:
            told.records = [fields for fields in told.records if fields[0] <= self.cut_ns]
            told.add(self.cut_ns, kinds.TICK, 0)
            return told.encode()
        told.add(root.now_ns, kinds.REAP, 0, root.track, root.status, root.whole_cpu_ns(), 0, 0)
        told.add(root.now_ns, kinds.JOB_END, 0, root.status)
        return told.encode()

    def save(self, shell, name="longpole.data"):
        shell.write(name, "").write_bytes(self.encode())

    def report(self, shell):
        self.save(shell)
        return check_figures(shell.report())


def path(report, by="label"):
    """The critical path as (who, what, ms). `what` is a state, or the reason of a wait."""
    def key(segment):
        return segment[by], segment["reason"] or segment["state"]
    return [(*pair, sum(segment["end_ns"] - segment["start_ns"] for segment in run) / MS)
            for pair, run in itertools.groupby(report["critical_path"], key)]


def in_ms(rows, *columns):
    """The cells of each row of a table, with times in milliseconds."""
    return [tuple(row[column] / MS if column.endswith("_ns") and row[column] else row[column]
                  for column in columns) for row in rows]


def costs(report):
    """The cost of each finding, in milliseconds."""
    return dict(in_ms(report["findings"], "kind", "cost_ns"))
