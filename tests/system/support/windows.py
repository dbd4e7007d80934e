"""Builds an agent's windows, so that what they hold is known exactly."""

import time
import zlib

from recording_format import (
    CGROUP,
    EXEC,
    JOB_END,
    PROCESS_START,
    SAMPLE,
    SECOND,
    UNKNOWN,
    Recording,
)

PERIOD = SECOND // 100


def write_window(folder, start, seconds, samples, is_sampled=True, event=b"cpu-clock"):
    """`samples` are of cgroup, command and function. They are spread evenly, and each is 10 ms."""
    window, length, tracks = Recording(), seconds * SECOND, {}
    window.start(sources="perf", unix_ns=start * SECOND, only_samples=True)
    if is_sampled:
        window.sample_every(PERIOD, event)
    for index, (cgroup, command, function) in enumerate(samples):
        when = length * index // len(samples)
        if (cgroup, command) not in tracks:
            track = tracks[cgroup, command] = len(tracks) + 1
            window.add(when, PROCESS_START, track, UNKNOWN, zlib.crc32(command) % 30000)
            window.add(when, EXEC, track, text=command)
            window.add(when, CGROUP, track, text=cgroup)
        window.add(when, SAMPLE, tracks[cgroup, command], 1, window.stack(function), PERIOD, True)
    window.count(length, length, "page-faults", len(samples), cgroup="web")
    window.add(length, JOB_END, 0)
    folder.mkdir(exist_ok=True)
    path = folder / time.strftime("longpole-%Y%m%dT%H%M%S.000Z.data", time.gmtime(start))
    path.write_bytes(window.encode())
    return path
