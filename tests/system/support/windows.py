"""Writes an agent's windows by hand, so that what they hold is known exactly."""

import struct
import subprocess
import time
import zlib

SECOND = 10**9
PERIOD = SECOND // 100
JOB_START, JOB_END, PROCESS_START, EXEC, ARGV, COUNT = 1, 2, 5, 6, 7, 28
SAMPLED, FRAME, STACK, SAMPLE, CGROUP = 29, 31, 32, 33, 46


def varint(number):
    out = bytearray()
    while number > 0x7f:
        out.append(number & 0x7f | 0x80)
        number >>= 7
    return bytes([*out, number])


def encode(events):
    plain, reached = bytearray(), 0
    for when, kind, track, values, text in events:
        numbers = [kind, when - reached, track, len(values), *(v << 1 ^ v >> 63 for v in values)]
        plain += b"".join(map(varint, [*numbers, len(text)])) + text
        reached = when
    packed = subprocess.run(["zstd", "-c"], input=plain, capture_output=True, check=True).stdout
    header = struct.pack("<5I2q", 0x184d2a5d, 32, 0, len(packed), len(plain), 0, reached)
    return (struct.pack("<2I8sI", 0x184d2a5c, 12, b"LONGPOLE", 1) + header
            + struct.pack("<I", zlib.crc32(header)) + packed)


def write_window(folder, start, seconds, samples, is_sampled=True, event=b"cpu-clock"):
    """`samples` are of cgroup, command and function. They are spread evenly, and each is 10 ms."""
    length = seconds * SECOND
    events = [(0, JOB_START, 0, [start * SECOND, 0, 2, 4, -1, -1, 1], b"")]
    if is_sampled:
        events.append((0, SAMPLED, 0, [1, PERIOD, 1, 0], event))
    tracks, stacks = {}, {}
    for index, (cgroup, command, function) in enumerate(samples):
        when = length * index // len(samples)
        if (cgroup, command) not in tracks:
            track = tracks[cgroup, command] = len(tracks) + 1
            events += [(when, PROCESS_START, track, [-1, zlib.crc32(command) % 30000], b""),
                       (when, EXEC, track, [], command), (when, CGROUP, track, [], cgroup)]
        if function not in stacks:
            number = stacks[function] = len(stacks) + 1
            events += [(when, FRAME, 0, [number, 1], function + b"\0\0"),
                       (when, STACK, 0, [number, 0, number], b"")]
        values = [1, stacks[function], PERIOD, 1]
        events.append((when, SAMPLE, tracks[cgroup, command], values, b""))
    events += [(length, COUNT, 0, [0, 0, len(samples), 0, length, length, length],
                b"page-faults\0page_faults\0web\0\0\0"), (length, JOB_END, 0, [], b"")]
    folder.mkdir(exist_ok=True)
    path = folder / time.strftime("longpole-%Y%m%dT%H%M%S.000Z.data", time.gmtime(start))
    path.write_bytes(encode(events))
    return path
