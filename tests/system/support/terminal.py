"""A program on a pseudo-terminal, whose session it leads."""

import os
import pty
import select

from harness import NO_LEAK_CHECK, TIMEOUT, processes_in, wait_until


class Terminal:
    def __init__(self, shell, *command):
        self.pid, self.fd = pty.fork()
        if not self.pid:
            os.chdir(shell.directory)
            argv = shell.argv(*command)
            # Hanging up sends SIGCONT.
            variables = NO_LEAK_CHECK | {"PS1": "ready>", "TERM": "xterm"}
            os.execve(argv[0], argv, shell.environment | variables)
        self.directory = shell.directory
        self.unread = b""

    def type(self, text):
        os.write(self.fd, text.encode())

    def expect(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.fd], [], [], TIMEOUT / 4)[0], self.unread
            self.unread += os.read(self.fd, 4096)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def hang_up(self):
        os.close(self.fd)
        status = os.waitpid(self.pid, 0)[1]
        wait_until(lambda: not processes_in(self.directory))  # a run may still be saving
        return os.waitstatus_to_exitcode(status)
