"""Sends the helper to a host, once, and arranges for its removal."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
from pathlib import Path

from .. import clocks
from . import commands, evidence
from .ssh_call import ConnectionFailed, Dialogue, Hung, SshCall
from .state import Installation, State, Unrecorded

HERE = Path(__file__).resolve().parent
SCRIPT = "; ".join(line for line in (HERE / "folder.sh").read_text().splitlines()
                   if line and not line.startswith("#"))
FOLDER = re.compile(r"\.longpole-(?P<controller>[0-9a-f]{8})-(?P<pid>[0-9]{1,9})-[0-9a-f]{8}")
MOST_SWEPT = 100
HUNG = "it did not answer in time when the helper was to be sent"
REFUSALS = {
    "unwritable": "its home is read-only, full or missing",
    "full": "its home is full",
    "noexec": "its home is mounted noexec, or may hold no program",
    "unrunnable": "the helper cannot run there",
}


def _script(*arguments: str) -> bytes:
    return shlex.join(["/bin/sh", "-c", SCRIPT, "sh", *arguments]).encode()


def _controller_id() -> str:
    """The same for all runs that mean the same process by a pid."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    identity = f"{boot} {os.stat('/proc/self/ns/pid').st_ino} {os.geteuid()}"
    return hashlib.sha256(identity.encode()).hexdigest()[:8]


def _is_stale(folder: str, is_old: bool) -> bool:
    """Only age tells that of a folder which another controller made."""
    name = FOLDER.fullmatch(folder)
    if name and name["controller"] == _controller_id():
        return not os.path.exists(f"/proc/{name['pid']}")
    return bool(name) and is_old


def _doubt_about(facts: dict[str, str]) -> str:
    system, ours = facts.get("system", ""), f"Linux {os.uname().machine}"
    if "forced" in facts:
        return evidence.FORCED
    if "terminal" in facts:
        return "ssh forces a terminal, through which the helper cannot be sent"
    return "" if system == ours else f"it is {system[:40] or 'of an unknown kind'}, not {ours}"


def _removal_environment(call: SshCall) -> dict[str, str]:
    """The job's, without the probe. The password stays in memory, as it does in Ansible."""
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith("LONGPOLE_")}
    preloads = re.split("[ :]", environment.pop("LD_PRELOAD", ""))
    if theirs := ":".join(each for each in preloads if "longpole" not in Path(each).name):
        environment["LD_PRELOAD"] = theirs
    connection = call.connection
    if password := connection.get_option("password") or connection._play_context.password:
        environment.update(
            SSH_ASKPASS=str(HERE / "askpass"), SSH_ASKPASS_REQUIRE="force",
            DISPLAY=environment.get("DISPLAY") or "-", LONGPOLE_PASSWORD=str(password),
            LONGPOLE_PROMPT=str(connection.get_option("sshpass_prompt") or "assword"))
    return environment


class Installer:
    """Workers that come to one host together each log in, so that they would fail side by side.

    The first to get in sends the helper, and the others take its result.
    """

    def __init__(self, state: State, call: SshCall, host: str) -> None:
        self.state, self.call, self.host = state, call, host
        self.folder = f".longpole-{_controller_id()}-{state.run_pid}-{os.urandom(4).hex()}"
        self.start_ns = clocks.monotonic_ns()
        self.facts: dict[str, str] = {}
        self.stale: list[str] = []

    def listen(self, dialogue: Dialogue, last_word: str) -> None:
        for line in dialogue.lines():
            word, _, rest = line.removeprefix("longpole: ").partition(" ")
            if not line.startswith("longpole: "):
                continue
            self.facts[word] = rest
            if word in ("folder", "old") and _is_stale(rest, word == "old"):
                self.stale.append(rest)
            if word == last_word:
                return

    def order_removal(self) -> None:
        environment = _removal_environment(self.call)
        prompts = b"NumberOfPasswordPrompts=1" if "LONGPOLE_PASSWORD" in environment \
            else b"BatchMode=yes"
        program, *options, host = (each for each in self.call.ssh_argv if each != b"-tt")
        # Of two values for an option, ssh takes the first.
        argv = [program, b"-o", prompts, b"-o", b"ControlMaster=no", b"-o",
                b"ClearAllForwardings=yes", *options, *self.call.no_terminal, host,
                _script("remove", self.folder)]
        login_ns = clocks.monotonic_ns() - self.start_ns
        self.state.tell_remover([self.folder, self.host, str(login_ns), os.getcwd(), str(len(argv)),
                                 *argv, *map("=".join, environment.items())])

    def send(self, dialogue: Dialogue) -> Installation:
        if doubt := _doubt_about(self.facts):
            return Installation(refusal=doubt)
        helper = self.state.helper.read_bytes()
        self.order_removal()
        names = " ".join([self.folder, *self.stale[:MOST_SWEPT]])
        # Those who wait for the lock must not try again if this hangs.
        try:
            dialogue.finish_input(names.encode() + b"\n" + helper)
            self.listen(dialogue, "")
        except Hung:
            self.state.write(self.call.key, Installation(refusal=HUNG))
            raise
        if "installed" in self.facts:
            return Installation(self.folder, self.facts.get("shell", ""),
                                "sh_counts_exec" in self.facts)
        if "refused" not in self.facts:
            return Installation(refusal="the connection ended while the helper was being sent")
        self.state.tell_remover([self.folder])
        why = self.facts["refused"].removeprefix("longpole-remote failed: ")
        return Installation(refusal=REFUSALS.get(why, f"the helper's check failed: {why[:100]}"))

    def talk(self, dialogue: Dialogue) -> None:
        self.listen(dialogue, "ready")
        if "ready" in self.facts:
            with self.state.lock(self.call.key):
                if not self.state.read(self.call.key).is_settled:
                    self.state.write(self.call.key, self.send(dialogue))
        dialogue.stdin.close()
        self.listen(dialogue, "")

    def install(self, has_logged_in: bool) -> Installation:
        """Gives what is to be noted of the host, unless it has been settled meanwhile."""
        try:
            outcome = self.call.converse([], [_script("install")], self.talk)
        except Hung:
            return Installation(refusal=HUNG)
        except OSError as error:
            return Installation(refusal=f"the helper could not be sent: {error.strerror}")
        if not (self.facts or has_logged_in) and self.call.has_failed_to_log_in(outcome):
            raise ConnectionFailed(outcome)
        return Installation(refusal="it ran no /bin/sh in a home for us: it may have a restricted "
                                    "shell or a forced command, or be a network device")


def send_helper(state: State, call: SshCall, host: str, known: Installation) -> Installation:
    is_raw = not commands.is_for_a_shell(call.command)
    if is_raw:
        if doubt := known.raw_doubt or evidence.doubt_about_text(call.command):
            raise Unrecorded(doubt)
        if doubts := evidence.doubts_about_server(call):
            return doubts
    return Installer(state, call, host).install(has_logged_in=is_raw)


def find_or_install(state: State, call: SshCall, host: str) -> Installation:
    """Raises Unrecorded or ConnectionFailed if the helper is not there.

    phases.py knows this by its name, and counts its calls as transfer.
    """
    known = state.read(call.key)
    if not known.is_settled:
        learnt = send_helper(state, call, host, known)
        with state.lock(call.key):
            known = state.read(call.key)
            if not known.is_settled:
                state.write(call.key, known := learnt)
    if not known.folder:
        raise Unrecorded(known.refusal or known.raw_doubt)
    return known
