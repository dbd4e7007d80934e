"""The kernel's clocks, in nanoseconds. The `time` module gives what faketime makes of them."""

from __future__ import annotations

import ctypes
import time


class _Timespec(ctypes.Structure):
    _fields_ = [("seconds", ctypes.c_long), ("nanoseconds", ctypes.c_long)]


try:
    # A lookup in the library itself passes over what was preloaded. musl answers to this name too.
    _clock_gettime = ctypes.PyDLL("libc.so.6").clock_gettime
except OSError:
    _clock_gettime = None  # type: ignore[assignment]


def _read(clock: int) -> int:
    now = _Timespec()
    if _clock_gettime is None or _clock_gettime(clock, ctypes.byref(now)):
        return time.clock_gettime_ns(clock)
    return int(now.seconds * 1_000_000_000 + now.nanoseconds)


def monotonic_ns() -> int:
    return _read(time.CLOCK_MONOTONIC)


def epoch_ns() -> int:
    return _read(time.CLOCK_REALTIME)


def process_cpu_ns() -> int:
    return _read(time.CLOCK_PROCESS_CPUTIME_ID)
