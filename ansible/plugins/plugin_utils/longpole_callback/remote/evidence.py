"""Whether a host that has had only `raw` commands has a plain shell, found without running any.

A forced command would run for a call of ours too, and a network device would be sent nonsense.
"""

from __future__ import annotations

import re
import shutil

from .ssh_call import ConnectionFailed, Dialogue, Hung, SshCall
from .state import Installation

FORCED = "it has a forced command"
# What the commands of switches, routers and appliances start with. Some are programs here too.
DEVICE_WORDS = {
    "admin", "bash", "clear", "cli", "commit", "conf", "config", "configure", "copy", "debug",
    "delete", "diagnose", "dir", "display", "do", "edit", "enable", "end", "execute", "exit",
    "file", "get", "help", "interface", "ip", "ipv6", "list", "load", "logout", "monitor", "more",
    "no", "ping", "quit", "reboot", "reload", "request", "reset", "restart", "run", "save", "scp",
    "set", "sh", "show", "ssh", "start", "sys", "system", "system-view", "telnet", "term",
    "terminal", "tmsh", "traceroute", "undo", "write"}
# What a shell knows, or a host may have, without its being a program here.
SHELL_WORDS = {
    ".", ":", "[", "[[", "apk", "apt", "apt-get", "case", "cd", "command", "dnf", "eval", "exec",
    "export", "for", "if", "opkg", "pacman", "python", "python2", "python3", "source", "sudo",
    "trap", "type", "ulimit", "umask", "until", "while", "yum", "zypper"}
SHELL_START = re.compile(r"\w+=|[({#]|(\.{1,2}|~|\$\w+|/(s?bin|usr|opt|home|srv|tmp|var|etc))/")
SHELL_SYNTAX = re.compile(r"&&|\|\||\$[({A-Z]|\d>|>\s*/|\s--?[a-zA-Z]")
PLAIN_SERVER = re.compile(r"remote software version (OpenSSH_\d|dropbear)")
LOGIN = re.compile(r"Authenticated to |debug1: Authentication succeeded")
LOG_ONLY = re.compile(r"debug\d: |OpenSSH_\d|Authenticated to |Transferred: |Bytes per second")
FORCED_BY_KEY = re.compile(r"debug1: Remote: (.* key options:.* command( |$)|Forced command)")
# After a login, OpenSSH tells the key's options in one burst. From 7.7 it does so for every key.
# Otherwise, nothing says that there are none to come.
TELLS_KEY_OPTIONS = re.compile(r"remote software version OpenSSH_(7\.[7-9]|[89]\.|\d\d)")
UNCERTAIN_WAIT_S = 1
BURST_S = 0.02


def doubt_about_text(text: str) -> str:
    first = re.split(r"[\s;|&<>]", text.lstrip(), maxsplit=1)[0]
    is_known = first in SHELL_WORDS or (first not in DEVICE_WORDS and shutil.which(first))
    has_syntax = first != "show" and SHELL_SYNTAX.search(text)
    if is_known or has_syntax or SHELL_START.match(text.lstrip()):
        return ""
    return "a raw command came before any module, and may be meant for a network device"


def _read_log(dialogue: Dialogue, log: list[str]) -> None:
    has_logged_in = may_be_whole = False
    try:
        for line in dialogue.lines():
            log.append(line)
            if not has_logged_in and LOGIN.match(line):
                has_logged_in = True
                if "publickey" not in line or not any(map(TELLS_KEY_OPTIONS.search, log)):
                    may_be_whole, dialogue.patience_s = True, UNCERTAIN_WAIT_S
            elif has_logged_in and "key options:" in line:
                may_be_whole, dialogue.patience_s = True, BURST_S
    except Hung:
        if not may_be_whole:
            raise
        dialogue.hang_up()


def _has_master(call: SshCall) -> bool:
    outcome = call.converse([b"-O", b"check"], [], lambda dialogue: dialogue.stdin.close())
    return not isinstance(outcome, Exception) and outcome[0] == 0


def doubts_about_server(call: SshCall) -> Installation | None:
    """Logs in with no session, and reads what ssh logs. A jump host's log goes elsewhere."""
    log: list[str] = []
    options = b"-N -v -E /dev/stdout -S none -o ClearAllForwardings=yes".split()
    try:
        outcome = call.converse(options, [], lambda dialogue: _read_log(dialogue, log))
    except Hung:
        return Installation(refusal="it did not answer a login in time")
    if any(map(LOGIN.match, log)):
        if any(map(FORCED_BY_KEY.match, log)):
            return Installation(refusal=FORCED)
        if any(map(PLAIN_SERVER.search, log)):
            return None
    elif any(line.startswith("debug1: ") for line in log):
        if not isinstance(outcome, Exception):
            lines = [*outcome[2].decode(errors="replace").splitlines(), *log]
            errors = "".join(f"{line}\r\n" for line in lines if not LOG_ONLY.match(line))
            outcome = outcome[0], b"", errors.encode()
        # Ansible's own attempt would go through a master, which may have taken a second factor.
        if call.has_failed_to_log_in(outcome) and not _has_master(call):
            raise ConnectionFailed(outcome)
    return Installation(raw_doubt="a raw command came before any module, and its SSH server is not "
                                  "known to have a shell")
