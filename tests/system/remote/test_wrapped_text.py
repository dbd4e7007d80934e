"""A wrapped command means to a login shell what it meant bare. These need no Ansible or sshd."""

import base64
import random
import shlex
import shutil
import subprocess

import pytest
from harness import TIMEOUT, need
from longpole_callback.remote import commands
from longpole_callback.remote.frames import MOST_BYTES, Frames
from longpole_callback.remote.state import Installation, Unrecorded

BASHRC = """
echo from the startup file; echo ran >>~/startups
PATH=$PATH:/added; plain='two  words'; list=(a 'b c'); readonly fixed=1
greet() { case $1 in +(a)) echo "hello $1" ;; esac; }
alias shout='echo LOUD'; shopt -s expand_aliases nullglob; set -o pipefail
trap 'echo farewell' EXIT; umask 027; : last word
"""
MODULE = "/bin/sh -c " + shlex.quote("echo 'a module' \"$SHLVL\"; env | sort; cat; exit 4")
TEXTS = [
    'echo "$0 $SHLVL $_ $? $# $-"; env | sort; umask',
    "cat; echo to errors >&2; exit 3",
    "# a comment\necho 'it'\\''s' \"a\nb\" # and a last one",
    "exec ls /proc/self/fd",
    "no_such_program",
    "echo one\nif then",
    "greet aa; shout; echo $plain $fixed nothing*; false | true; echo $?; echo ${list[1]}",
    MODULE,
]


class Login:
    """Runs text as sshd does."""

    def __init__(self, shell, program):
        need(program)
        self.shell, self.name = shell, program.replace("busybox", "ash")
        self.program = shell.directory / self.name
        self.program.symlink_to(shutil.which(program))
        self.helper = shell.directory / "folder/longpole-remote"
        self.helper.parent.mkdir()
        shutil.copy(shell.tools / "lib/longpole/longpole-remote", self.helper)
        shell.write(".bashrc", f"shopt -s extglob\n{BASHRC}")

    def run(self, text):
        startups = self.shell.directory / "startups"
        startups.unlink(missing_ok=True)
        # Python starts the shell, since another shell would add to the environment.
        start = ("import os, sys; os.execve(sys.argv[1], sys.argv[2:], {'SHELL': sys.argv[1], "
                 "'HOME': os.getcwd(), 'PATH': '/usr/bin:/bin:.', 'SSH_CLIENT': 'x'})")
        done = subprocess.run(
            self.shell.argv("/usr/bin/python3", "-ISc", start, self.program, self.name, "-c", text),
            input=b"input\n", capture_output=True, cwd=self.shell.directory, timeout=TIMEOUT)
        return done.returncode, done.stdout, done.stderr, startups.exists() and startups.read_text()

    def run_wrapped(self, text):
        frames = Frames()
        # Where the login shell is BusyBox's, /bin/sh would be too.
        counts_exec = self.name == "ash" and text != MODULE
        status, stdout, stderr, startups = self.run(
            commands.wrap(text, Installation("folder", self.name, counts_exec), frames.token))
        return (status, stdout, frames.take(stderr), startups), bool(frames.data)


@pytest.mark.parametrize("program", ["dash", "bash", "busybox"])
def test_text_keeps_its_meaning(anywhere, program):
    login = Login(anywhere, program)
    for text in TEXTS:
        assert login.run_wrapped(text) == (login.run(text), True), text


@pytest.mark.parametrize("program", ["zsh", "tcsh"])
def test_other_shells_get_only_modules(anywhere, program):
    login = Login(anywhere, program)
    assert login.run_wrapped(MODULE) == (login.run(MODULE), True)
    with pytest.raises(Unrecorded, match=f"login shell, {program},"):
        login.run_wrapped("true")


@pytest.mark.parametrize("program", ["dash", "bash"])
@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.chmod(0o644),
                                    lambda path: path.write_bytes(b""),
                                    lambda path: path.write_bytes(path.read_bytes()[:5000])],
                         ids=["gone", "noexec", "empty", "cut"])
def test_a_command_runs_once_without_the_helper(anywhere, program, damage):
    login = Login(anywhere, program)
    damage(login.helper)
    for text in *TEXTS[:3], MODULE:
        assert login.run_wrapped(text) == (login.run(text), False), text


def test_text_that_would_not_fit_is_left_alone():
    with pytest.raises(Unrecorded, match="too long"):
        commands.wrap("echo " + "x" * 70_000, Installation("folder", "sh"), "token")


@pytest.mark.parametrize("output, rest, data", [
    ("out\r\nT:YQ==;T:Yg==;", "out\r\n", b"ab"),
    ("T:YQ==;a daemon's words T:Yg==;more", "a daemon's words more", b"ab"),
    ("ps shows T --argv masked", "ps shows T --argv masked", b""),
    ("outT:YQ==;T:YmN", "out", b"a"),
    ("T:YmNConnection to h closed by remote host.", "Connection to h closed by remote host.", b""),
    ("outT:YQ==;HALF", "out", b"a"),
    ("T:Y;T:;T:Yg==;", "", b"b"),
])
def test_frames_are_taken_out(output, rest, data):
    frames = Frames()

    def filled(text):
        return text.replace("T", frames.token).replace("HALF", frames.token[:9]).encode()

    assert (frames.take(filled(output), is_cut=True), frames.data) == (filled(rest), data)


def test_no_mixture_of_pieces_leaves_a_frame():
    chance = random.Random(1)
    for _ in range(2000):
        frames = Frames()
        start = frames.token.encode() + b":"
        pieces = [start, b"YQ", b"=", b";", b":", b"\r\n", b"\xff", b"Connection "]
        assert start not in frames.take(b"".join(chance.choices(pieces, k=12)))


def test_what_is_kept_is_bounded():
    frames = Frames()
    frame = b"%b:%b;" % (frames.token.encode(), base64.b64encode(bytes(2900)))
    assert frames.take(frame * 2000) == b"" and len(frames.data) == MOST_BYTES
