"""Waits for and ends this process's descendants, even those that have become daemons."""

import ctypes
import os
import select
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Optional

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def children() -> list[int]:
    return [int(pid) for pid in Path("/proc/thread-self/children").read_text().split()]


def wait_for(pid: int, seconds: float) -> Optional[int]:
    """Its exit code, or None if it outlasts the limit. Meanwhile, this reaps as init would."""
    deadline = time.monotonic() + seconds
    pidfd = os.pidfd_open(pid)
    try:
        while time.monotonic() < deadline:
            select.select([pidfd], [], [], 0.05)
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == pid:
                    return os.waitstatus_to_exitcode(ended[1])
        return None
    finally:
        os.close(pidfd)


def end_all() -> None:
    """Asks first, so that a server can remove its shared memory and its pid file."""
    for request in signal.SIGTERM, signal.SIGKILL:
        deadline = time.monotonic() + 1
        signalled = set()
        # A child's id is ours until it is reaped. Its own children then become ours.
        while (pids := children()) and (request == signal.SIGKILL or time.monotonic() < deadline):
            for pid in pids:
                if pid not in signalled:
                    signalled.add(pid)
                    with suppress(ProcessLookupError):
                        os.kill(pid, request)
                os.waitpid(pid, os.WNOHANG)
            time.sleep(0.002)
