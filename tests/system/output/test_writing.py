"""Every output is whole or absent, spares recordings, and ends quietly at a closed pipe."""

import errno
import json
import os
import signal
import socket
import subprocess

import pytest
from acrn_traces import save, turns
from harness import TIMEOUT, needs_root, wait_until

EXPORT = "longpole export --format trace-json -o"
WRITERS = {"export": f"{EXPORT} out.csv", "page": "longpole report --html out.csv",
           "acrnalyze": "longpole acrnalyze -i trace --cpu_usage -o out"}


@pytest.fixture
def recorded(anywhere):
    anywhere.run("true", "x" * 20000)
    save(anywhere, turns(("vm0", 100), ("vm1", 200)))
    return anywhere


def files_of(shell):
    return sorted(os.listdir(shell.directory))


def traced(shell, *injections):
    """A prefix under which strace tampers with our calls."""
    if subprocess.run("strace -o /dev/null true", shell=True).returncode:
        pytest.skip("this needs strace")
    # LeakSanitizer cannot work under ptrace.
    shell.environment["ASAN_OPTIONS"] = "detect_leaks=0"
    return ["strace", "-o", "/dev/null", *(f"--inject={each}" for each in injections)]


@pytest.mark.parametrize("writer", WRITERS)
def test_no_writer_overwrites_a_recording(recorded, writer):
    for copy in "cat longpole.data", "gzip <longpole.data", "cat trace":
        recorded.call("sh", "-c", f"{copy} >out.csv")
        before = (recorded.directory / "out.csv").read_bytes()
        assert "over the recording" in recorded.call(*WRITERS[writer].split(), status=2).stderr
        assert (recorded.directory / "out.csv").read_bytes() == before


def test_an_earlier_export_is_replaced_unless_it_is_the_input(recorded):
    recorded.call("sh", "-ec", f"{EXPORT} out; {EXPORT} out")
    for source in "out", "- <out":
        recorded.call("sh", "-c", f"{EXPORT} out {source}", status=2)


def test_the_agent_spares_a_recording(recorded):
    recorded.call("longpole", "agent", "--dir", "w", "-p", str(os.getpid()),
                  "--textfile", "longpole.data", status=2)


@pytest.mark.parametrize("writer", ["export", "page"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_in_mid_write_leaves_nothing(recorded, writer, number):
    recorded.call("sh", "-c", "echo old >out.csv")
    before = files_of(recorded)
    recorded.call(*traced(recorded, f"write:signal={number}"), *WRITERS[writer].split(),
                  status=-number)
    assert files_of(recorded) == before
    assert (recorded.directory / "out.csv").read_text() == "old\n"


def test_a_file_that_cannot_be_linked_is_copied_before_a_signal_is_heard(recorded):
    recorded.call(*traced(recorded, f"linkat:error={errno.EXDEV}", "fchmod:signal=TERM:when=2"),
                  *EXPORT.split(), "out", status=-signal.SIGTERM)
    assert files_of(recorded) == ["longpole.data", "out", "trace"]
    assert (recorded.directory / "out").read_text() == recorded.call(*EXPORT.split(), "-").stdout


@needs_root
@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk_leaves_nothing(recorded, writer):
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("cannot make a mount namespace")
    recorded.uid = 0
    result = recorded.call("unshare", "--mount", "sh", "-c", f"""
        mkdir disk; mount -t tmpfs -o size=4k none disk; cat /dev/zero >disk/filler 2>/dev/null
        {WRITERS[writer].replace(" out", " disk/out")} >/dev/null; echo $? $(ls -A disk)""")
    assert result.stdout == "1 filler\n" and "No space left" in result.stderr


def test_a_descriptor_is_written_where_it_stands(recorded):
    recorded.call("sh", "-ec", f"echo first >log; {EXPORT} /dev/stdout >>log")
    first, rest = (recorded.directory / "log").read_text().split("\n", 1)
    assert first == "first" and json.loads(rest)
    ours, theirs = socket.socketpair()
    with ours, ours.makefile() as received:
        with theirs:
            recorded.start(*EXPORT.split(), "/dev/stdout", stdout=theirs)
        assert received.read() == rest
    assert "cannot write" in recorded.call(*EXPORT.split(), "/dev/fd/7", status=1).stderr


def test_a_numbered_descriptor_is_not_taken_for_a_cpus_trace(recorded):
    recorded.call("sh", "-c", "longpole report --html /dev/fd/1 >page")
    assert (recorded.directory / "page").read_text().startswith("<!")


def test_a_name_may_be_as_long_as_the_file_system_allows(recorded):
    for _ in range(2):
        recorded.call(*EXPORT.split(), "n" * 255)
    recorded.call("ln", "-s", "loop", "loop")
    assert "Too many levels" in recorded.call(*EXPORT.split(), "loop", status=1).stderr


@pytest.mark.parametrize("trap", ["", "trap '' PIPE;"], ids=["default", "ignored"])
def test_a_closed_pipe_ends_every_verb_quietly(recorded, trap):
    target = recorded.start("sleep", "100").pid
    wait_until(lambda: os.stat(f"/proc/{target}").st_uid == recorded.uid)
    reader, writer = os.pipe()
    os.close(reader)
    for words in ("--help", "--version", "run --help", "report", "report --json", "report --html -",
                  "report --csv processes", "export --format perfetto", "forks", "doctor",
                  "export --format otlp -o /dev/stdout", "diff longpole.data longpole.data",
                  "stat --list", f"stat -e task-clock -p {target} -d 1ms -x,",
                  f"vms -p {target} -d 1ms", f"vms -p {target} -d 1ms -o -",
                  f"stat -e task-clock -p {target} -d 1ms -o -",
                  "acrnalyze -i trace -o out --cpu_usage"):
        process = recorded.start("sh", "-c", f"{trap} exec longpole {words}", stdout=writer)
        said = process.communicate(timeout=TIMEOUT)[1]
        assert "longpole: cannot" not in said and "pipe" not in said, words
        assert process.returncode in (-signal.SIGPIPE, 128 + signal.SIGPIPE), words
    for words in "run", "run -o -", "stat -e task-clock":
        recorded.call("sh", "-c", f"{trap} exec longpole {words} -- sh -c 'exit 5'", status=5,
                      stdout=writer, stderr=writer)
    os.close(writer)
