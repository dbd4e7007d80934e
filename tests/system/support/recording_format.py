"""Writes records as docs/internals/recording-format.md describes them.

Most tests tell a story with built_jobs.py instead. This is for what no job would leave behind.
"""

import functools
import re
import struct
import subprocess
import zlib
from collections import namedtuple
from pathlib import Path

MS, SECOND = 10**6, 10**9
UNKNOWN = -1
FILE_HEADER = struct.pack("<2I8sI", 0x184d2a5c, 12, b"LONGPOLE", 1)

JOB_START, JOB_END, GAP, PROCESS_START, EXEC, ARGV, DIRECTORY, PIPE = 1, 2, 4, 5, 6, 7, 8, 9
USAGE, EXIT, THREAD_START, THREAD_END, SWITCH, WAIT, SEEN_WAITING = 10, 13, 15, 16, 17, 18, 19
FORK, REAP, KILL, SPAN_BEGIN, SPAN_END, SPAN_JOIN, SPAN_LEAVE = 20, 21, 22, 23, 25, 26, 27
COUNT, SAMPLED, FRAME, STACK, SAMPLE, VMS_START, WAIT_STACK, CGROUP = 28, 29, 31, 32, 33, 36, 45, 46
TICK, MODULE, OBJECT, PEER, CALLS, THREAD_USAGE = 3, 30, 49, 50, 51, 52
RESOURCES, IO, MACHINE, CPU_QUOTA, MEMORY_LIMIT = 53, 54, 55, 56, 57
FILE, FILE_USE, RECIPE_LINE = 58, 59, 60
SSH_PHASE = 61
TEST_REPORT, TEST_RESULT = 63, 64
SILENCED, MODULE, REMOTE_COMMAND = 12, 30, 62

SOURCES = {"probe": 1, "proc": 2, "perf": 4, "bpf": 8, "ptrace": 16}
SSH_PHASES = [None, "connect", "prepare", "transfer", "execute", "clean_up"]
SSH_ACTIVITIES = [None, "round_trip", "login", "retry_delay", "poll_delay", "loop_pause"]
SSH_FLAGS = {"for_module": 1, "poll": 2, "has_master": 4, "after_failure": 8}
FRAME_KINDS = ["thread", "native", "kernel", "jit", "python", "go", "jvm", "node"]
CALL_NAMES = [None, *re.findall(r'^CALL\(\w+, "(\w+)"', (
    Path(__file__).parents[3] / "src/model/calls.def").read_text(), re.MULTILINE)]
OUTCOMES = ["done", "timed_out", "interrupted", "failed", "end_of_file", "pending"]
OBJECT_KINDS = [None, "file", "folder", "device", "terminal", "pipe", "fifo", "job_slots", "unix",
                "tcp", "udp", "host", "futex", "gil", "eventfd", "timerfd", "pidfd"]
FILE_USES = ["read", "replace", "modify", "move", "remove", "look_up", "list", "change_entries",
             "changed_input", "socket", "lock", "unseen"]

Record = namedtuple("Record", "time_ns kind track values text")
Frame = namedtuple("Frame", "name file kind line binary is_inlined",
                   defaults=["", "native", -1, "", False])


def varint(number):
    out = bytearray()
    while number > 0x7f:
        out.append(number & 0x7f | 0x80)
        number >>= 7
    return bytes([*out, number])


def as_bytes(text):
    """Of a string, of bytes, or of a tuple of them, which becomes a list."""
    if isinstance(text, tuple):
        return b"".join(as_bytes(item) + b"\0" for item in text)
    return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")


def record(kind, track=0, values=(), text=b"", delay=0):
    text = as_bytes(text)
    numbers = [kind, delay, track, len(values), *(v << 1 ^ v >> 63 for v in values), len(text)]
    return b"".join(map(varint, numbers)) + text


def zstd(data, *flags):
    return subprocess.run(["zstd", "-c", *flags], input=data, capture_output=True,
                          check=True).stdout


def chunk(sequence, packed, plain_size, last_ns=0):
    header = struct.pack("<5I2q", 0x184d2a5d, 32, sequence, len(packed), plain_size, 0, last_ns)
    return header + struct.pack("<I", zlib.crc32(header)) + packed


def read_records(path):
    """Those of a real recording, each with at least ten values."""
    plain, at, time_ns = zstd(Path(path).read_bytes(), "-d"), 0, 0

    def take():
        nonlocal at
        number = shift = 0
        while plain[at] & 0x80:
            number, shift, at = number | (plain[at] & 0x7f) << shift, shift + 7, at + 1
        at += 1
        return number | plain[at - 1] << shift

    while at < len(plain):
        kind, delay, track, count = take(), take(), take(), take()
        values = [value >> 1 ^ -(value & 1) for value in (take() for _ in range(count))]
        size, time_ns = take(), time_ns + delay
        at += size
        yield Record(time_ns, kind, track, values + [UNKNOWN] * (10 - count),
                     plain[at - size:at].decode(errors="surrogateescape"))


class Recording:
    """Records may be added in any order. Those of the same time keep theirs."""

    def __init__(self):
        self.records = []
        self.stacks = {}
        self.modules = {}

    def add(self, time_ns, kind, track, *values, text=b""):
        self.records.append((time_ns, kind, track, values, text))

    def start(self, argv=(), sources="probe", cores=2, unix_ns=0, only_samples=False,
              files=False):
        mask = sum(SOURCES[name] for name in sources.split(","))
        self.add(0, JOB_START, 0, unix_ns, 0, cores, mask, UNKNOWN, UNKNOWN, only_samples, UNKNOWN,
                 UNKNOWN, SOURCES["probe"] if files else UNKNOWN, text=argv)

    def sample_every(self, period_ns, event="cpu-clock"):
        """Declares the sampled event whose number is 1."""
        self.add(0, SAMPLED, 0, 1, period_ns, True, False, text=event)

    def stack(self, *frames):
        """The number of a stack. Each frame, from the outermost, is a Frame or only a name."""
        caller = 0
        for frame in frames:
            if (caller, frame) not in self.stacks:
                number = self.stacks[caller, frame] = len(self.stacks) + 1
                name, file, kind, line, binary, is_inlined = (
                    frame if isinstance(frame, Frame) else Frame(frame))
                if binary and self.modules.setdefault(binary, number) == number:
                    self.add(0, MODULE, 0, number, text=(binary, ""))
                self.add(0, FRAME, 0, number, FRAME_KINDS.index(kind),
                         self.modules.get(binary, UNKNOWN), line,
                         *[UNKNOWN, UNKNOWN, UNKNOWN, True] * is_inlined, text=(name, file))
                self.add(0, STACK, 0, number, caller, number)
            caller = self.stacks[caller, frame]
        return caller

    def count(self, end_ns, length_ns, event, value, cgroup=""):
        self.add(end_ns, COUNT, 0, 0, 0, value, 0, end_ns, length_ns, length_ns,
                 text=(event, event.replace("-", "_"), cgroup, "", ""))

    def encode(self):
        plain, reached_ns, cached = bytearray(), 0, functools.cache(record)
        for time_ns, *fields in sorted(self.records, key=lambda fields: fields[0]):
            plain += cached(*fields, time_ns - reached_ns)
            reached_ns = time_ns
        return FILE_HEADER + chunk(0, zstd(plain, "-1"), len(plain), reached_ns)
