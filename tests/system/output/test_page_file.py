"""Where the HTML page is written, and what it may hold."""

import os
import signal
import stat

import pytest
from harness import PYTHON


def write_page(shell, *arguments, **options):
    return shell.call("longpole", "report", "--html", *arguments, **options)


def files_of(shell):
    return sorted(path.name for path in shell.directory.iterdir())


def test_run_and_report_write_the_same_private_page(anywhere):
    done = anywhere.run("sh", "-c", "exit 3", flags=["--html", "run.html"], status=3)
    assert "Wrote run.html" in done.stderr
    anywhere.call("sh", "-c", "echo old > report.html; ln -s report.html link.html")
    assert write_page(anywhere, "link.html").stdout == ""
    assert (anywhere.directory / "link.html").is_symlink()
    for name in "run.html", "report.html":
        assert stat.S_IMODE((anywhere.directory / name).stat().st_mode) == 0o600
        assert (anywhere.directory / name).read_text() == write_page(anywhere, "-").stdout
    assert files_of(anywhere) == ["link.html", "longpole.data", "report.html", "run.html"]


@pytest.mark.parametrize("path", ["absent/page.html", "absent/", "locked/page.html", "locked",
                                  "kept.html", "fifo", "dangling", "", "-", "x" * 300,
                                  "./longpole.data", "longpole.data.old"], ids=lambda p: p[:20])
def test_a_bad_path_is_refused_before_the_job_starts(anywhere, path):
    anywhere.call("sh", "-ec", "mkdir -m 555 locked; echo mine > kept.html; chmod 444 kept.html; "
                  "mkfifo fifo; ln -s absent/page.html dangling")
    before = files_of(anywhere)
    done = anywhere.run("touch", "ran", flags=["--html", path], status=125)
    assert done.stderr.startswith("longpole: ")
    assert files_of(anywhere) == before


@pytest.mark.parametrize("name", ["longpole.data", "link", "hard", "other.data"])
def test_it_is_never_written_over_a_recording(anywhere, name):
    anywhere.run("true")
    anywhere.call("sh", "-ec", "ln -s longpole.data link; ln longpole.data hard; "
                  "cp longpole.data other.data")
    before = (anywhere.directory / name).read_bytes()
    assert "over the recording" in write_page(anywhere, name, status=2).stderr
    assert (anywhere.directory / name).read_bytes() == before


@pytest.mark.parametrize("ending, status", [("exit 0", 0), ("exit 7", 7),
                                            ("kill $$", -signal.SIGTERM)])
def test_a_failure_to_write_does_not_change_how_run_ends(anywhere, ending, status):
    anywhere.call("mkdir", "out")
    done = anywhere.run("sh", "-c", f"rmdir out; {ending}",
                        flags=["-q", "--html", "out/page.html"], status=status)
    assert "cannot write out/page.html" in done.stderr


def test_a_recording_that_failed_gives_no_page(anywhere):
    done = anywhere.run("true", flags=["-o", "/dev/full", "--html", "page.html"])
    assert "did not write page.html" in done.stderr
    assert files_of(anywhere) == []


def test_it_is_written_whole_or_not_at_all(anywhere):
    anywhere.run("true")
    anywhere.call("sh", "-c", "echo old > page.html")
    done = anywhere.call("prlimit", "--fsize=4096", "longpole", "report", "--html", "page.html",
                         status=1)
    assert "cannot write page.html: File too large" in done.stderr
    assert (anywhere.directory / "page.html").read_text() == "old\n"
    assert files_of(anywhere) == ["longpole.data", "page.html"]


def test_a_device_is_written_to_and_not_replaced(anywhere):
    anywhere.run("true")
    write_page(anywhere, os.devnull)
    assert "No space left" in write_page(anywhere, "/dev/full", status=1).stderr


def test_it_excludes_the_other_formats(anywhere):
    assert "--html cannot" in write_page(anywhere, "page.html", "--json", status=2).stderr


def test_a_fork_in_a_private_span_has_no_arguments(anywhere):
    anywhere.write("job.py", """
import os, socket, time
namespace = os.stat("/proc/self/ns/pid").st_ino
spans = socket.socket(socket.AF_UNIX)
spans.connect(f"\\0longpole/spans/1/{namespace}/{os.getppid()}")
now = time.monotonic_ns()
spans.sendall(b"begin\\ts\\tprivate=1\\ttime=%d\\njoin\\ts\\ttime=%d\\n" % (now, now))
if os.fork():
    os.wait()
""")
    report = anywhere.record("sh", "-c", f"exec {PYTHON} job.py tell''tale")
    assert [len(process["argv"]) for process in report["processes"]] == [3, 1]
    assert write_page(anywhere, "-").stdout.count('"telltale"]') == 1
