"""One attempt of Ansible's to run a command, and calls of our own to the same host."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import re
import select
import signal
import subprocess
from collections.abc import Callable, Iterator
from typing import IO, Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

Result = tuple[int, bytes, bytes]  # the status, standard output and standard error

# The options of `_bare_run` for a module, a script or a raw command. Ansible's own mkdir, chmod and
# rm are not for sudo, and a transfer has no `checkrc`.
TASK_WORK = {"sudoable": True, "checkrc": True}
SSH_FAILED = 255
SSHPASS_FAILED = (5, 6)  # a wrong password, and an unknown host key
MOST_OUTPUT_BYTES = 1 << 20
# A host may be silent for this many times Ansible's `timeout`, which bounds only the connecting.
PATIENCE = 3
# These may differ from task to task, and still lead to the same account.
INCIDENTAL_ARGUMENT = re.compile(rb"-tt|-v+|ConnectTimeout=.*")
QUIET_ARGUMENT = re.compile(rb"-q|(-o)?loglevel[= ]quiet", re.IGNORECASE)
LOGIN_FAILURE = re.compile(
    r"ssh: (connect to|Could not)|Connection (closed|refused|reset|timed out)|Permission denied \(|"
    r"authentication failures|Received disconnect|exchange_identification|banner exchange|"
    r"Host key verification|Unable to negotiate|ssh_dispatch_run_fatal|mux_client_|client_loop")


class Hung(Exception):
    """The host has stopped answering, or will not stop."""


class ConnectionFailed(Exception):
    """Our call could not log in. It counts as Ansible's attempt, so that no host gets an extra."""

    def __init__(self, outcome: Result | Exception) -> None:
        super().__init__()
        self.outcome = outcome

    def as_attempt(self) -> Result:
        if isinstance(self.outcome, Exception):
            raise self.outcome from None
        return self.outcome


class Dialogue:
    """The standard input and output of a running ssh. No wait lasts longer than `patience_s`."""

    def __init__(self, ssh: subprocess.Popen[bytes], stdin: IO[bytes], patience_s: float) -> None:
        assert ssh.stdout and ssh.stderr
        self.ssh, self.stdin, self.stdout = ssh, stdin, ssh.stdout
        self.patience_s = patience_s
        self.unread = b""
        self.read_size = 0
        os.set_blocking(stdin.fileno(), False)
        # Ansible reads this one, but only after we are done.
        with contextlib.suppress(OSError):
            fcntl.fcntl(ssh.stderr, getattr(fcntl, "F_SETPIPE_SZ", 1031), 1 << 18)

    def wait(self, file: IO[bytes], event: int) -> None:
        poll = select.poll()
        poll.register(file, event)
        if not poll.poll(self.patience_s * 1000):
            raise Hung

    def lines(self) -> Iterator[str]:
        while True:
            while b"\n" not in self.unread:
                self.wait(self.stdout, select.POLLIN)
                chunk = os.read(self.stdout.fileno(), 4096)
                if not chunk:
                    return
                self.unread += chunk
                self.read_size += len(chunk)
                if self.read_size > MOST_OUTPUT_BYTES:
                    raise Hung
            line, _, self.unread = self.unread.partition(b"\n")
            yield line.decode(errors="replace").rstrip("\r")

    def finish_input(self, data: bytes) -> None:
        rest = memoryview(data)
        with self.stdin, contextlib.suppress(BrokenPipeError):
            while rest:
                self.wait(self.stdin, select.POLLOUT)
                rest = rest[os.write(self.stdin.fileno(), rest):]

    def hang_up(self) -> None:
        """SIGTERM lets ssh put back a terminal at which it was asking something."""
        self.ssh.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.ssh.wait(1)
        self.ssh.kill()


@contextlib.contextmanager
def _task_timeout_paused() -> Iterator[None]:
    """The time that we take must not fail a task that has a `timeout`."""
    timer = signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)


class SshCall:
    """Ansible's argv is: perhaps sshpass and its options, ssh, options, the host, the command."""

    def __init__(self, connection: Any, bare_run: Callable[..., Result], argv: list[bytes],
                 in_data: bytes | None) -> None:
        self.connection, self.bare_run = connection, bare_run
        self.argv, self.in_data = argv, in_data
        self.uses_sshpass = argv[0] == b"sshpass"
        self.has_run = False

    @property
    def command(self) -> str:
        return self.argv[-1].decode(errors="surrogateescape")

    @property
    def ssh_argv(self) -> list[bytes]:
        """From ssh to the host."""
        program = os.fsencode(self.connection.get_option("ssh_executable"))
        return self.argv[self.argv.index(program):-1]

    @property
    def key(self) -> str:
        """The same for all calls that log in the same way, whatever the inventory's name."""
        lasting = [each for each in self.ssh_argv if not INCIDENTAL_ARGUMENT.fullmatch(each)]
        return hashlib.sha256(b"\0".join(lasting)).hexdigest()[:32]

    @property
    def no_terminal(self) -> list[bytes]:
        """Overrides a setting that forces one. A stand-in for ssh may not know the option."""
        return [b"-T"] if os.path.basename(self.ssh_argv[0]) == b"ssh" else []

    def has_failed_to_log_in(self, outcome: Result | Exception) -> bool:
        """A forced command that refuses us may end with ssh's status, but not with its words."""
        if isinstance(outcome, Exception):
            if not isinstance(outcome, AnsibleConnectionFailure):
                return True  # for a host key or for ControlPersist
            errors = str(outcome).partition("over ssh:")[2]
        elif outcome[0] == SSH_FAILED:
            errors = outcome[2].decode(errors="replace")
        else:
            return self.uses_sshpass and outcome[0] in SSHPASS_FAILED
        if not errors.strip():
            return any(map(QUIET_ARGUMENT.fullmatch, self.argv))
        return any(LOGIN_FAILURE.search(line) for line in errors.splitlines()
                   if not line.lstrip().startswith("debug"))

    def run(self, argv: list[bytes], in_data: bytes | None, **options: bool) -> Result:
        if self.uses_sshpass and self.has_run:  # each call uses up the password's pipe
            self.connection.sshpass_pipe = os.pipe()
            argv = [argv[0], b"-d%d" % self.connection.sshpass_pipe[0], *argv[2:]]
        self.has_run = True
        return self.bare_run(argv, in_data, **options)

    def attempt(self, command: str | None = None) -> Result:
        """Ansible's call, with its own command unless another is given."""
        last = command.encode(errors="surrogateescape") if command else self.argv[-1]
        return self.run([*self.argv[:-1], last], self.in_data, **TASK_WORK)

    def converse(self, options: list[bytes], command: list[bytes],
                 talk: Callable[[Dialogue], None]) -> Result | Exception:
        """Makes a call of our own. Gives Ansible's result or error, and raises what `talk` does.

        Ansible starts ssh, since it knows how to pass a password. We take over where it would send
        a module.
        """
        def take_over(stdin: IO[bytes], in_data: bytes, ssh: subprocess.Popen[bytes]) -> None:
            dialogue = Dialogue(ssh, stdin, PATIENCE * float(self.connection.get_option("timeout")))
            try:
                talk(dialogue)
            except Exception:
                dialogue.hang_up()
                raise

        argv = [*(each for each in self.argv[:-2] if each != b"-tt"), *options, *self.no_terminal,
                self.argv[-2], *command]
        outcome: Result | Exception
        self.connection._send_initial_data = take_over
        try:
            with _task_timeout_paused():
                # With `checkrc` so, a failure to connect is worded as that of the attempt would be.
                outcome = self.run(argv, b"-", sudoable=False, checkrc=bool(self.in_data))
        except AnsibleError as error:
            outcome = error
        finally:
            del self.connection._send_initial_data
        return outcome
