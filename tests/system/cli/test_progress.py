"""The progress bar. Each reader is held up on a pipe until the test has seen what it waits for."""

import fcntl
import gzip
import os
import pty
import select
import struct
import subprocess
import termios

import pytest
from harness import SOURCE, TIMEOUT, wait_until

RECORDING = (SOURCE / "tests/data/format-1.data").read_bytes()
ERASE = "\r\x1b[K"


class Terminal:
    def __init__(self, shell, *command, columns=80, stderr=None):
        self.screen, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.process = shell.start(*command, stdin=subprocess.PIPE, stdout=device,
                                   stderr=stderr or device)
        os.close(device)
        self.shown = b""

    def send(self, data):
        self.process.stdin.buffer.write(data)
        self.process.stdin.flush()

    def read(self):
        assert select.select([self.screen], [], [], TIMEOUT / 4)[0], self.shown
        try:
            self.shown += os.read(self.screen, 65536)
        except OSError:  # the other end has closed
            return False
        return True

    def wait_for(self, text):
        wait_until(lambda: text.encode() in self.shown or not self.read())
        assert text.encode() in self.shown

    def finish(self, status=0):
        """What was drawn before the bar was erased, and what was printed after."""
        self.process.stdin.close()
        while self.read():
            pass
        os.close(self.screen)
        assert self.process.wait(TIMEOUT) == status
        drawn, _, printed = self.shown.decode().rpartition(ERASE)
        assert "\n" not in drawn and "Reading" not in printed
        return drawn, printed


@pytest.fixture
def user(anywhere):
    anywhere.environment["NO_COLOR"] = "1"
    (anywhere.directory / "run.data").write_bytes(RECORDING)
    return anywhere


def test_it_is_drawn_only_on_a_terminal_and_erased_before_the_result(user):
    packed = gzip.compress(RECORDING)
    piped = Terminal(user, "longpole", "report", "-", stderr=subprocess.PIPE)
    dumb = Terminal(user, "env", "TERM=dumb", "longpole", "report", "-")
    report = Terminal(user, "longpole", "report", "-")
    export = Terminal(user, "longpole", "export", "--format", "hgrm", "-")
    diff = Terminal(user, "longpole", "diff", "run.data", "-")
    terminals = piped, dumb, report, export, diff
    for terminal in terminals:
        terminal.send(packed[:500])
    report.wait_for("Reading standard input")
    report.wait_for("500 B" if os.path.exists("/proc/self/io") else "█")
    export.wait_for("█")
    diff.wait_for("2 of 2")
    for terminal in terminals:
        terminal.send(packed[500:])
    assert report.finish()[1].startswith("longpole: ")
    assert "Percentile" in export.finish()[1]
    assert diff.finish()[1].startswith("longpole: wall time is unchanged")
    assert piped.finish()[0] == dumb.finish()[0] == piped.process.stderr.read() == ""


def test_it_fits_a_narrow_terminal_and_is_erased_before_an_error(user):
    terminal = Terminal(user, "longpole", "report", "-", columns=30)
    terminal.wait_for("Reading")
    drawn, printed = terminal.finish(status=1)
    assert max(len(frame) for frame in drawn.replace("\x1b[K", "").split("\r")) < 30
    assert printed.startswith("longpole: standard input is empty")
