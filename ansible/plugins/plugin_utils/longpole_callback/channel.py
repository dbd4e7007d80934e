"""Sends the span protocol (docs/reference/spans.md) to each recorder above this process."""

from __future__ import annotations

import contextlib
import ctypes
import os
import socket
import struct
from collections.abc import Iterator

from . import clocks
from .tasks import shorten

ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r", "\0": None})
# Few enough characters that any line is within the protocol's limit.
LONGEST_VALUE = 512
LONGEST_SECRET = 2048
LONGEST_LINE = 16000
MFD_CLOEXEC = 1
CREDENTIALS = struct.Struct("3i")


def _ancestors() -> Iterator[int]:
    pid = os.getppid()
    with contextlib.suppress(OSError):
        while pid:
            yield pid
            with open(f"/proc/{pid}/stat", "rb") as stat:
                pid = int(stat.read().rpartition(b")")[2].split()[1])


class Recorder:
    """Nothing here blocks. Creating one raises OSError if that process is no recorder."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.address = f"\0longpole/spans/1/{os.stat('/proc/self/ns/pid').st_ino}/{pid}"
        self.lost = 0
        # Between messages, this always stands in an unfinished comment. If it closes so, the
        # recorder knows that it may have missed a no_log task. That works when nothing can be
        # sent, and when we are killed.
        self.kept = self.connect(b"#")

    def connect(self, data: bytes, descriptor: int | None = None) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.setblocking(False)
            connection.connect(self.address)
            peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)
            if CREDENTIALS.unpack(peer)[0] != self.pid:
                raise PermissionError("the recorder's name is held by another process")
            if descriptor is None:
                connection.sendall(data, socket.MSG_NOSIGNAL)
            else:
                rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", descriptor)
                connection.sendmsg([data], [rights], socket.MSG_NOSIGNAL)
        except OSError:
            connection.close()
            raise
        return connection

    def send(self, line: bytes) -> None:
        """Linux queues so short a message whole or not at all."""
        try:
            self.kept.sendall(b"\n%b\tlost=%d\n#" % (line, self.lost), socket.MSG_NOSIGNAL)
            self.lost = 0
        except OSError:
            self.send_apart(line)

    def send_apart(self, line: bytes) -> None:
        """A new connection has room even if the recorder is stopped, and carries this pid."""
        try:
            self.connect(b"%b\tlost=%d\n" % (line, self.lost)).close()
            self.lost = 0
        except OSError:
            self.lost += 1
            with contextlib.suppress(OSError):
                self.kept.shutdown(socket.SHUT_WR)


def _encode(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace")


def _line(verb: str, span: str, fields: dict[str, object], time_ns: int | None = None) -> bytes:
    return _encode(f"{verb}\t{span}\ttime={time_ns or clocks.monotonic_ns()}" + "".join(
        f"\t{key}={shorten(str(value), LONGEST_VALUE).translate(ESCAPES)}"
        for key, value in fields.items() if value is not None))


def _secret_lines(values: list[str]) -> Iterator[bytes]:
    line = b"secret"
    for value in values:
        for start in range(0, len(value), LONGEST_SECRET):
            # The last piece overlaps the one before, so that it is not short.
            piece = value[:start + LONGEST_SECRET][-LONGEST_SECRET:]
            field = _encode(f"\tvalue={piece.translate(ESCAPES)}")
            if len(line) + len(field) > LONGEST_LINE:
                yield line
                line = b"secret"
            line += field
    yield line


def _create_memory_file() -> int:
    """A Python that was built for an old libc, as conda's are, has no os.memfd_create."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"longpole", MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


class Channel:
    def __init__(self) -> None:
        self.recorders: list[Recorder] = []
        for pid in _ancestors():
            with contextlib.suppress(OSError):
                self.recorders.append(Recorder(pid))

    def send(self, verb: str, span: str, **fields: object) -> None:
        """A field that is None is left out."""
        line = _line(verb, span, fields)
        for recorder in self.recorders:
            recorder.send(line)

    def send_secrets(self, values: list[str]) -> None:
        for line in _secret_lines(values):
            for recorder in self.recorders:
                recorder.send(line)

    def begin_remote(self, span: str, host: str) -> None:
        """If neither a recording nor a gap follows, the recorder knows that we were cut off."""
        self.send("remote", span, host=host, begins=1)

    def send_remote(self, span: str, host: str, start_ns: int, end_ns: int, data: bytes) -> None:
        """Hands over what was recorded of one command. The times are those of its ssh call."""
        line = _line("remote", span, {"host": host, "ago": end_ns - start_ns}, end_ns)
        try:
            # A file in memory takes any size at once, where a socket would make us wait.
            with open(_create_memory_file(), "wb") as file:
                file.write(data)
                file.flush()
                for recorder in self.recorders:
                    recorder.connect(line + b"\n", file.fileno()).close()
        except OSError as error:
            self.send_remote_gap(span, host, f"it could not be handed over: {error.strerror}")

    def send_remote_gap(self, span: str, host: str, reason: str) -> None:
        """Says that one command was not recorded. Hosts with the same reason are shown together."""
        self.send("remote", span, host=host, reason=reason)

    def report_loss(self) -> None:
        """The recorder then keeps no more arguments."""
        for recorder in self.recorders:
            recorder.lost += 1
        self.send_secrets([])

    def join_as_child(self, span: str) -> None:
        line = _line("join", span, {"cpu": 0})
        for recorder in self.recorders:
            recorder.lost = 0  # the parent will report those
            recorder.send_apart(line)

    def close(self, farewell: bytes = b"") -> None:
        """What is sent after this, as by a worker, goes by a connection of its own."""
        for recorder in self.recorders:
            with contextlib.suppress(OSError), recorder.kept:
                if farewell:
                    recorder.kept.send(farewell, socket.MSG_NOSIGNAL)
