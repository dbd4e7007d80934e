"""Tables use the width of the terminal that they are written to, and 80 columns anywhere else."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import termios

import pytest
from built_jobs import Job
from built_playbooks import Playbook, Task, works
from harness import TIMEOUT

NAME = "a-program-whose-name-is-too-long-for-a-narrow-table"
LONGER = "cc1 " + "a_long_source_file_" * 4 + ".c"
SPAN = "a span that is named by a whole sentence, " * 4 + "to the end"
EVENT = "software/config=0x0001,config1=0,config2=0/"

each_width = pytest.mark.parametrize("columns", [0, 40, 80, 132, 250])


def open_terminal(columns):
    screen, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    return screen, device


def on_terminal(shell, columns, *arguments, stream="stdout"):
    """What the terminal shows, when only `stream` is on it."""
    screen, device = open_terminal(columns)
    process = shell.start("longpole", *arguments, **{stream: device})
    os.close(device)
    shown = b""
    with open(screen, "rb", buffering=0) as reader, contextlib.suppress(OSError):  # EIO at the end
        while select.select([reader], [], [], TIMEOUT)[0]:
            shown += reader.read(65536)
    piped = process.communicate(timeout=TIMEOUT)
    assert process.returncode == 0, piped
    return shown.decode().replace("\r\n", "\n")


def widest(text):
    return max(map(len, text.splitlines()))


def has_row(text, name):
    """Whether the name is whole, with figures after it."""
    return any(line.startswith(f"  {name} ") for line in text.splitlines())


@pytest.fixture
def user(anywhere):
    anywhere.environment["NO_COLOR"] = "1"
    for name, ms in ("old.data", 100), ("longpole.data", 300):
        job = Job("make")
        with job.root.span(SPAN):
            job.root.wait(job.root.fork(NAME).run(ms).exit())
        job.root.wait(job.root.fork(LONGER).run(ms).exit())
        job.save(anywhere, name)
    return anywhere


@pytest.mark.parametrize("columns", [0, 40, 80])
@pytest.mark.parametrize("command", ["report", "diff old.data longpole.data"])
def test_up_to_80_columns_a_terminal_gets_what_a_pipe_does(user, command, columns):
    piped = user.call("longpole", *command.split()).stdout
    assert on_terminal(user, columns, *command.split()) == piped
    assert widest(piped) == 80 and "…" in piped and not has_row(piped, LONGER)


def test_a_report_shows_names_as_far_as_they_fit(user):
    text = on_terminal(user, 132, "report")
    assert widest(text) == 132 and has_row(text, LONGER) and has_row(text, NAME)
    assert SPAN not in text
    text = on_terminal(user, 250, "report")
    assert has_row(text, SPAN)
    tables = {block.split()[0]: widest(block) for block in text.split("\n\n")}
    assert tables["Where"] == len(f"  {LONGER}") + 44 and tables["Spans"] == len(f"  {SPAN}") + 51
    assert tables["To"] <= 80


def test_parts_of_a_name_that_have_their_own_limit_grow_too(user):
    host = "database-primary.eu-west.example.org"
    Playbook().play(host, Task("Migrate", works(100))).save(user, "playbook.data")
    job = Job("make")
    with job.root.span("Integration tests"), job.root.span("login"):
        job.root.run(100)
    job.save(user, "nested.data")
    for recording, cut, whole in [
        ("playbook.data", "(database-prima…)", f"({host})"),
        ("nested.data", "Integrat… > login", "Integration tests > login"),
    ]:
        assert cut in on_terminal(user, 80, "report", recording)
        assert whole in on_terminal(user, 132, "report", recording)


@pytest.mark.parametrize("columns", [132, 250])
def test_a_diff_shows_names_as_far_as_they_fit(user, columns):
    text = on_terminal(user, columns, "diff", "old.data", "longpole.data")
    assert widest(text) <= columns and has_row(text, LONGER)
    assert has_row(text, SPAN) == (columns == 250)


@each_width
def test_stat_keeps_a_long_event_on_its_row_if_it_can(user, columns):
    text = on_terminal(user, columns, "stat", "-e", EVENT, "--", "true")
    row, = (line.split() for line in text.splitlines() if line.startswith(f"  {EVENT}"))
    assert (len(row) > 1) == (columns > 80) and widest(text) <= max(columns, 80)


@each_width
def test_the_summary_of_a_run_has_the_width_of_standard_error(user, columns):
    (user.directory / NAME).symlink_to("/bin/sleep")
    text = on_terminal(user, columns, "run", "--", "sh", "-c", f"./{NAME} 0.1; :", stream="stderr")
    assert has_row(text, NAME) == (columns > 80) and widest(text) <= max(columns, 80)


@pytest.mark.parametrize("command", ["report --json", "report --csv commands",
                                     "diff --markdown old.data longpole.data"])
def test_other_formats_ignore_the_terminal(user, command):
    piped = user.call("longpole", *command.split()).stdout
    assert on_terminal(user, 250, *command.split()) == piped.replace("\r\n", "\n")


def test_a_pipe_ignores_a_terminal_on_another_stream(user):
    user.environment["COLUMNS"] = "250"
    screen, device = open_terminal(250)
    with open(screen, "rb"), open(device, "wb") as terminal:
        assert widest(user.call("longpole", "report", stderr=terminal).stdout) == 80
