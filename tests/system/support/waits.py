"""Parts of jobs in which it is known who waits for whom."""

import socket

import pytest
from harness import MS
from recording_format import SWITCH, UNKNOWN, read_records

WORK_MS = 300
MOST_OF_THE_WORK = 0.8 * WORK_MS * MS
# It would mislead a guess, as it is the last to have run before any wake-up.
DECOY = "decoy burn 60000 >/dev/null 2>&1 & trap \"kill $!\" EXIT;"


def find_unreported_wake_up(path):
    """Some kernels run no BPF program in a few interrupts. Describes a wait that one ended."""
    running, blocked = 0, 2
    states = {}
    for record in read_records(path):
        if record.kind == SWITCH:
            state, cpu, _, queued_ns, *_ = record.values
            if (states.get(record.track), state) == (blocked, running) and (
                    cpu != UNKNOWN == queued_ns):
                return f"the kernel reported no wake-up at {record.time_ns / MS:.1f} ms"
            states[record.track] = state
    return None


def tcp_pair():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        near = socket.create_connection(listener.getsockname())
        return near, listener.accept()[0]


each_socket = pytest.mark.parametrize("make_pair", [socket.socketpair, tcp_pair],
                                      ids=["unix", "tcp"])
