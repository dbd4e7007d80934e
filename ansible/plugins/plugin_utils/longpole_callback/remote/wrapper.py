"""Puts the helper around the commands that Ansible's ssh connection runs for a task."""

from __future__ import annotations

import contextlib
import shlex
from pathlib import Path
from typing import Any

import ansible.plugins.connection

from .. import clocks
from ..channel import Channel
from ..tasks import is_private, module_of
from ..worker import Ready
from . import commands, installer
from .frames import Frames
from .ssh_call import SSH_FAILED, TASK_WORK, ConnectionFailed, Result, SshCall
from .state import State, Unrecorded

SSH_PLUGIN = Path(ansible.plugins.connection.__file__).with_name("ssh.py")
# These get a connection like any task, and never use it.
CONTROLLER_ACTIONS = {
    "add_host", "assert", "debug", "fail", "group_by", "include_vars", "pause", "set_fact",
    "set_stats", "validate_argument_spec"}


def _doubt_about(connection: Any) -> str | None:
    if not SSH_PLUGIN.samefile(connection._original_path):
        return f"the connection is {connection._load_name}, not Ansible's ssh"
    return "it is a Windows host" if getattr(connection._shell, "_IS_WINDOWS", False) else None


class Wrapper:
    """Created in the controller, and used in each worker."""

    ready: Ready

    def __init__(self, channel: Channel, state_folder: str) -> None:
        self.channel = channel
        self.state = State(state_folder)

    def connection_ready(self, ready: Ready) -> None:
        self.ready = ready
        if ready.connection.transport == "local":
            return
        if doubt := _doubt_about(ready.connection):
            if module_of(ready.executor._task) not in CONTROLLER_ACTIONS:
                self.report_gap(doubt)
                self.state.note_use()
        elif ready.is_new:
            self.wrap(ready.connection)

    def report_gap(self, reason: str) -> None:
        with contextlib.suppress(Exception):
            self.channel.send_remote_gap(self.ready.span, self.ready.host, reason)

    def report_fault(self, error: Exception) -> None:
        self.report_gap(f"the callback failed with {type(error).__name__}")

    def wrap(self, connection: Any) -> None:
        """`_bare_run` is one attempt, below the code that retries and that reports errors."""
        original = connection._bare_run

        def bare_run(cmd: list[bytes], in_data: bytes | None, *more: Any, **options: Any) -> Result:
            if options == TASK_WORK:
                return self.run(SshCall(connection, original, cmd, in_data))
            result: Result = original(cmd, in_data, *more, **options)
            return result

        connection._bare_run = bare_run

    def run(self, call: SshCall) -> Result:
        """Makes Ansible's attempt exactly once, with the helper if nothing is in doubt."""
        try:
            frames = Frames()
            command = self.wrapped_command(call, frames.token)
        except ConnectionFailed as failure:
            self.report_gap("ssh could not connect or log in")
            return failure.as_attempt()
        except Unrecorded as doubt:
            self.report_gap(str(doubt))
        except Exception as error:
            self.report_fault(error)
        else:
            return self.run_recorded(call, command, frames)
        return call.attempt()

    def wrapped_command(self, call: SshCall, token: str) -> str:
        self.state.note_use()
        installation = installer.find_or_install(self.state, call, self.ready.host)
        task = self.ready.executor._task
        if commands.may_change_login_shell(module_of(task), task.args):
            with self.state.lock(call.key):
                self.state.write(call.key, installation._replace(
                    raw_doubt="a raw command came after a task that may change the login shell"))
        options = [token, *self.state.helper_options()]
        if is_private(task) or self.ready.connection._play_context.no_log:
            options.append("--private")
        return commands.wrap(call.command, installation, shlex.join(options))

    def run_recorded(self, call: SshCall, command: str, frames: Frames) -> Result:
        with contextlib.suppress(Exception):
            self.channel.begin_remote(self.ready.span, self.ready.host)
        start_ns = clocks.monotonic_ns()
        status = None
        try:
            status, stdout, stderr = call.attempt(command)
            is_cut = status == SSH_FAILED
            return status, frames.take(stdout, is_cut), frames.take(stderr, is_cut)
        except Exception as error:
            frames.take_from_error(error)
            raise
        finally:
            try:
                self.hand_over(frames, start_ns, status)
            except Exception as fault:
                self.report_fault(fault)

    def hand_over(self, frames: Frames, start_ns: int, status: int | None) -> None:
        if frames.data:
            self.channel.send_remote(self.ready.span, self.ready.host, start_ns,
                                     clocks.monotonic_ns(), bytes(frames.data))
        elif status in (None, SSH_FAILED):
            self.report_gap("ssh ended before the recording came back")
        else:
            self.report_gap("the helper was gone, could not run, or sent nothing back")
