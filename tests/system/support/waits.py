"""Parts of jobs in which it is known who waits for whom."""

import socket

import pytest
from harness import MS

WORK_MS = 300
MOST_OF_THE_WORK = 0.8 * WORK_MS * MS
# It would mislead a guess, as it is the last to have run before any wake-up.
DECOY = "decoy burn 60000 >/dev/null 2>&1 & trap \"kill $!\" EXIT;"


def tcp_pair():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        near = socket.create_connection(listener.getsockname())
        return near, listener.accept()[0]


each_socket = pytest.mark.parametrize("make_pair", [socket.socketpair, tcp_pair],
                                      ids=["unix", "tcp"])
