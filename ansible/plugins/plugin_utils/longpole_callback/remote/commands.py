"""The text that runs a command under the helper, or as it was if the helper cannot run.

sshd gives the text to the login shell. Each shell on the way execs the next, so the command finds
the environment, the descriptors and the terminal that it would have.
"""

from __future__ import annotations

import re
import shlex

from .state import Installation, Unrecorded

# Linux takes no longer argument, and the text is one for ssh and for the login shell.
LONGEST_TEXT = 128 * 1024 - 1
# One word, as Ansible quotes it.
SH_COMMAND = re.compile(r"""/bin/sh -c (?:'[^']*'|"'")+""")
ANY_SH_COMMAND = re.compile(r"(/usr(/local)?)?/bin/(ba|da|a|k|z)?sh -c ")
# These read no startup file for a command, so a second one is like the first.
PLAIN_SHELLS = ("sh", "dash", "ash")
# These cannot parse what is put around a raw command.
FOREIGN_SHELL = re.compile(r"\b(t?csh|fish|nu|xonsh|elvish|pwsh)\b")
SHELL_CHANGER = re.compile(r"\b(l?chsh|l?usermod)\b|/etc/passwd")

# Under sshd, bash reads ~/.bashrc first. The bash below the helper must not run that again, yet it
# must have what that defined. So it reads a description of the first one, from a pipe.
BASH_OWN_VARIABLES = ("BASH*|COMP_WORDBREAKS|DIRSTACK|EPOCH*|EUID|FUNCNAME|GROUPS|HISTCMD|LINENO|"
                      "PIPESTATUS|PPID|RANDOM|SECONDS|SHELLOPTS|SRANDOM|UID|_|_longpole_*")
# What the subshell that writes it cannot see is passed as its parameters.
BASH_STATE_PARAMETERS = '"$_" "$(trap -p)"'
BASH_STATE = "; ".join([
    'echo "exec 97<&-; unset BASH_ENV"',
    '_longpole_exported=$(IFS=$\'\\n\'; printf " %s " $(compgen -e))',
    'compgen -v | while IFS= read -r _longpole_name; do case $_longpole_name in '
    f'BASH_ENV) declare -p BASH_ENV ;; {BASH_OWN_VARIABLES}) ;; '
    '*) [[ $_longpole_exported = *" $_longpole_name "* ]] || declare -p "$_longpole_name" ;; '
    'esac; done',
    'shopt -p', 'declare -f', 'alias -p', 'set +o', 'printf "%s\\n: %q\\n" "$2" "$1"'])


def is_for_a_shell(command: str) -> bool:
    """As any module's is. Ansible itself then takes the host to have one."""
    return bool(ANY_SH_COMMAND.match(command))


def may_change_login_shell(module: str, arguments: dict[str, object]) -> bool:
    """To one in which a wrapped raw command would fail."""
    if module == "user":
        return bool(FOREIGN_SHELL.search(str(arguments.get("shell"))))
    text = " ".join(str(each) for each in arguments.values() if isinstance(each, (str, list)))
    return bool(SHELL_CHANGER.search(text) and FOREIGN_SHELL.search(text))


def _wrap_sh(command: str, check: str, run: str, restore_level: str) -> str:
    """It stays one simple command, so any login shell treats it as it would have."""
    script = f'{restore_level}{check} && exec {run} "$@"; exec "$@"'
    return f"/bin/sh -c {shlex.quote(script)} sh {command}"


def _wrap_text(text: str, shell: str, check: str, run: str, restore_level: str) -> str:
    """The text also follows on a line of its own, which is parsed only if the exec is not made."""
    arguments = f'-c {shlex.quote(text)} "$0"'
    conditions = f'[ "${{0##*/}}" = {shell} ] && {check}'
    if shell in ("sh", "ash") and restore_level:
        # BusyBox words its messages otherwise if it is given $0 as an argument.
        conditions += ' && command -v "$0" >/dev/null'
        action = f'{restore_level}exec {run} "$0" -c {shlex.quote(text)}'
    elif shell in PLAIN_SHELLS:
        conditions += f' && [ "${{SHELL##*/}}" = {shell} ]'
        action = f'exec {run} "$SHELL" {arguments}'
    elif shell == "bash":
        # In POSIX mode, bash reads no BASH_ENV. The `eval` hides syntax that it may lack there.
        conditions += ' && case :$SHELLOPTS: in *:posix:*) false ;; esac'
        action = "eval " + shlex.quote(
            f"set -- {BASH_STATE_PARAMETERS}; exec 97< <({BASH_STATE}) && "
            f'BASH_ENV=/dev/fd/97 exec {run} "$BASH" --norc {arguments}; set --')
    else:
        raise Unrecorded(f"its login shell, {shell[:20]}, is not one whose raw commands can be "
                         "kept as they are")
    return f"if ({conditions}); then {action}; fi\n{text}"


def wrap(command: str, installation: Installation, options: str) -> str:
    helper = f'"$HOME"/{installation.folder}/longpole-remote'
    # A crash may leave an empty file, which a shell would run as a script that succeeds.
    check = f"{{ [ -s {helper} ] && {helper} check; }} </dev/null >/dev/null 2>&1"
    run = f"{helper} run {options} --"
    restore_level = "SHLVL=$((SHLVL - 1)); " if installation.sh_counts_exec else ""
    if SH_COMMAND.fullmatch(command):
        wrapped = _wrap_sh(command, check, run, restore_level)
    elif installation.raw_doubt:
        raise Unrecorded(installation.raw_doubt)
    else:
        wrapped = _wrap_text(command, installation.shell, check, run, restore_level)
    if len(wrapped.encode(errors="surrogateescape")) > LONGEST_TEXT:
        raise Unrecorded("a command is too long to be wrapped")
    return wrapped
