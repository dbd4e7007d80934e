"""`longpole span`, and the protocol under it."""

import os
import signal
import subprocess

import pytest
from harness import MS, PYTHON, TIMEOUT, recorder_of, wait_until

# Written from docs/reference/spans.md alone.
SENDER = r"""
import os, socket, subprocess, time
def connect(recorder=os.getppid()):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(f"\0longpole/spans/1/{os.stat('/proc/self/ns/pid').st_ino}/{recorder}")
    return connection
def say(*fields):
    connection.sendall("\t".join([*fields, f"time={time.monotonic_ns()}"]).encode() + b"\n")
def burn(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass
"""


def record_sender(shell, script, **options):
    return shell.record(PYTHON, "-c", SENDER + "connection = connect()\n" + script, **options)


def test_spans_nest_and_add_up(shell):
    report = shell.record_script(
        "longpole span outer -- sh -c 'workload burn 100; longpole span inner --host db1 -- "
        "workload burn 200'; longpole span bad -- false; /bin/true after"
    )
    outer, inner = report.span("outer"), report.span("inner")
    assert [
        (span["kind"], span["parent"], span["host"], span["status"], span["unfinished"])
        for span in report["spans"]
    ] == [
        ("user", None, None, "ok", False),
        ("user", 0, "db1", "ok", False),
        ("user", None, None, "failed", False),
    ]
    assert outer["start_ns"] < inner["start_ns"] < inner["end_ns"] < outer["end_ns"]
    assert [process["span"] for process in report.named("workload burn")] == [0, 1]
    assert report.one("true after")["span"] is None
    assert inner["process_count"] == 1
    assert 200 * MS <= inner["cpu_ns"] <= outer["cpu_ns"] - 100 * MS
    members = sum(process["cpu_ns"] for process in report["processes"] if process["span"] in (0, 1))
    # Without perf, the helper that LeakSanitizer starts at each exit is out of sight.
    assert -MS <= outer["cpu_ns"] - members <= (report["job"]["unattributed_cpu_ns"] or 0) + MS
    assert inner["critical_ns"] > 180 * MS and outer["critical_ns"] > 280 * MS
    assert "outer > inner" in shell.text()


def test_a_descendant_stays_in_its_span_after_a_double_fork_and_its_end(shell):
    report = shell.record_script(
        "mkfifo go done; longpole span daemon -- "
        "sh -c '(setsid sh -c \"read _ <go; /bin/true late; echo >done\" &)'; echo >go; cat done"
    )
    late, span = report.one("true late"), report.span("daemon")
    assert late["span"] == span["id"] and late["start_ns"] > span["end_ns"]


def test_so_does_one_that_calls_daemon(shell):
    shell.write(
        "job.py",
        "import ctypes, os; ctypes.CDLL(None).daemon(1, 1); os.execlp('true', 'true', 'orphan')",
    )
    report = shell.record_script(f"longpole span daemon -- {PYTHON} job.py | cat")
    assert report.one("true orphan")["span"] == report.span("daemon")["id"]


def test_daemon_does_what_it_does_without_the_probe(shell):
    shell.write("job.py", """import ctypes, os
out = open(os.dup(1), "w")
result = ctypes.CDLL(None).daemon(0, 0)
streams = {os.readlink(f"/proc/self/fd/{fd}") for fd in range(3)}
print(result, os.getsid(0) == os.getpid(), os.getcwd(), *streams, file=out, flush=True)
""")
    result = shell.call("longpole", "run", "-q", "--", "sh", "-c", f"{PYTHON} job.py | cat")
    assert result.stdout == "0 True / /dev/null\n"


@pytest.mark.parametrize("capture", ["proc", "probe", "perf"])
def test_spans_are_heard_by_any_source_and_with_no_environment(anywhere, perf_works, capture):
    if capture == "perf" and not perf_works:
        pytest.skip("this machine refuses perf to ordinary users")
    anywhere.run(
        "env",
        "-i",
        anywhere.longpole,
        "span",
        "bare",
        "--",
        "/bin/sleep",
        "0.2",
        flags=["-q", "--capture", capture],
    )
    span = anywhere.report().span("bare")
    assert (span["status"], span["process_count"]) == ("ok", 1)
    assert span["end_ns"] - span["start_ns"] > 200 * MS


def test_spans_are_heard_through_sudo(shell):
    shell.call_with_sudo(
        "longpole",
        "run",
        "-q",
        "--",
        "longpole",
        "span",
        "mine",
        "--",
        "sudo",
        "-u",
        "daemon",
        shell.longpole,
        "span",
        "theirs",
        "--",
        "sleep",
        "0.2",
    )
    report = shell.report()
    assert report.lineage(report.span("theirs")["id"]) == ["mine", "theirs"]
    assert report.span("theirs")["status"] == "ok"


def test_every_enclosing_recording_hears_a_span(shell):
    shell.run("longpole", "run", "-q", "-o", "inner", "--", "longpole", "span", "x", "--", "true")
    assert [shell.report(path).span("x")["status"] for path in ("longpole.data", "inner")] == [
        "ok"
    ] * 2


@pytest.mark.parametrize("prefix", [(), ("longpole", "run", "-q", "--")], ids=["alone", "recorded"])
def test_it_ends_as_its_command_did(anywhere, prefix):
    span = [*prefix, "longpole", "span", "x", "--"]
    done = anywhere.call(*span, "sh", "-c", "cat; exit 7", stdin="typed", status=7)
    assert (done.stdout, done.stderr) == ("typed", "")
    anywhere.call(*span, "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    assert "cannot run absent" in anywhere.call(*span, "absent", status=127).stderr
    anywhere.call(*span, "/etc/passwd", status=126)
    status = ["grep", "^Sig[BI]", "/proc/self/status"]
    assert anywhere.call(*span, *status).stdout == anywhere.call(*status).stdout


def test_a_signal_reaches_the_command(anywhere):
    run = anywhere.start_run(
        "longpole",
        "span",
        "x",
        "--",
        "sh",
        "-c",
        "trap 'exit 9' TERM; echo up >ready; while :; do sleep 0.05; done",
    )
    anywhere.wait_for_file("ready")
    run.terminate()
    assert run.wait(TIMEOUT) == 9
    assert anywhere.report().span("x")["status"] == "failed"


@pytest.mark.parametrize("words", [[], ["x"], ["x", "--"], ["--", "true"], ["x", "true"], ["-z"]])
def test_usage_errors(anywhere, words):
    assert "longpole span --help" in anywhere.call("longpole", "span", *words, status=125).stderr


def test_any_name_is_carried_and_secrets_in_it_are_masked(anywhere):
    name = "tab\t line\n back\\n é \x1b[31m key: kept"
    anywhere.record(
        "longpole",
        "span",
        name,
        "--",
        "longpole",
        "span",
        "token=hunter2",
        "--",
        "longpole",
        "span",
        "x" * 100_000,
        "--",
        "true",
    )
    assert [span["name"] for span in anywhere.report()["spans"]] == [name, "token=***", "x" * 2048]
    assert "hunter2" not in anywhere.all_that_is_kept() and "\x1b" not in anywhere.text()


@pytest.mark.parametrize("victim", ["job", "recorder"])
def test_a_killed_run_leaves_its_open_spans_unfinished(shell, victim):
    run = shell.start_run(
        "sh",
        "-c",
        "longpole span done -- true; "
        "longpole span open -- sh -c 'echo $PPID $$ >pids; exec sleep 60'",
    )
    pids = [int(pid) for pid in shell.wait_for_file("pids").split()]
    wait_until(lambda: shell.report().spans(name="open"))
    if victim == "recorder":
        run.kill()
        run.wait(TIMEOUT)
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    run.wait(TIMEOUT)
    report = shell.report()
    assert [(span["unfinished"], span["status"]) for span in report["spans"]] == [
        (False, "ok"),
        (True, None),
    ]
    assert report.row("gaps", "spans_unfinished")["count"] == 1


def test_one_process_can_move_through_spans(shell):
    report = record_sender(
        shell,
        """
for name, seconds in ("load", 0.1), ("solve", 0.3):
    say("begin", name, f"name={name}", "size=3", "size=4", "db_password=hunter2")
    say("join", name, f"cpu={time.process_time_ns()}")
    burn(seconds)
    subprocess.run(["true", name])
    say("set", name, "rows=a\\\\tb")
    say("end", name, f"cpu={time.process_time_ns()}", "status=changed")
burn(0.1)
subprocess.run(["true", "outside"])
""",
    )
    load, solve = report["spans"]
    assert (load["cpu_ns"], solve["cpu_ns"]) == pytest.approx((100 * MS, 300 * MS), abs=40 * MS)
    assert (load["parent"], solve["parent"], solve["status"]) == (None, None, "changed")
    assert solve["attributes"] == ["size=4", "db_password=***", "rows=a\tb"]
    assert [report.one(f"true {name}")["span"] for name in ("load", "solve", "outside")] == [
        0,
        1,
        None,
    ]
    assert solve["critical_ns"] == pytest.approx(solve["end_ns"] - solve["start_ns"], rel=0.2)


def test_bad_lines_are_counted_and_the_rest_is_kept(shell):
    report = record_sender(
        shell,
        r"""
connection.sendall(b"nonsense\n# a comment\n\nend\tnever-begun\nbegin\t1\ttime=soon\n")
connection.sendall(b"begin\tbig\tname=" + b"x" * 1_000_000 + b"\n")
connection.sendall(b"begin\tgood\tname=kept\r\nend\tgood\tlost=2\nbegin\tcut")
""",
    )
    assert [span["name"] for span in report["spans"]] == ["kept"]
    assert report.row("gaps", "spans_lost")["count"] == 5 + 2


def test_a_process_outside_the_job_is_not_heard(shell):
    run = shell.start_run("sh", "-c", "echo up >ready; read go", stdin=subprocess.PIPE)
    shell.wait_for_file("ready")
    shell.call(
        PYTHON,
        "-c",
        SENDER
        + f"""
try:
    connection = connect({recorder_of(run)})
    say("begin", "1", "name=intruder")
    connection.recv(1)
except OSError:
    pass""",
    )
    run.communicate("\n", timeout=TIMEOUT)
    report = shell.report()
    assert not report["spans"] and report.row("gaps", "outsiders")["count"] == 1


def test_a_stopped_recorder_holds_no_span_up_and_misses_none(shell):
    report = shell.record_with_recorder_stopped(
        "for i in $(seq 50); do longpole span $i -- true; done")
    assert [
        (span["name"], span["status"], span["process_count"]) for span in report["spans"]
    ] == [(str(i), "ok", 1) for i in range(1, 51)]


@pytest.mark.parametrize("policy", ["masked", "full"])
def test_in_doubt_arguments_are_withheld(shell, policy):
    shell.write("hunter2/secret", "hunter2")
    shell.write(
        "job.py",
        SENDER
        + """
connection, secret = connect(), open("hunter2/secret").read()
def run_in(span, word):
    if not os.fork():
        connect().sendall(f"join\\t{span}\\ttime={time.monotonic_ns()}\\tcpu=0\\n".encode())
        subprocess.run(["longpole", "span", word, "--", "true", word],
                       cwd=word if word == secret else ".")
        os._exit(0)
    os.wait()
say("begin", "public", "kind=task")
subprocess.run(["true", "before"])
say("begin", "private", "kind=task", "private=1")
run_in("private", secret)
run_in("public", "beside")
subprocess.run(["true", secret])
say("end", "private")
run_in("private", secret)
subprocess.run(["true", "after"])
time.sleep(0.5)
connection.sendall(b"garbled\\n")
subprocess.run(["true", secret])
run_in("public", "tied")
""",
    )
    report = shell.record(PYTHON, "job.py", flags=["-q", "--argv", policy])
    assert [
        process["argv"][1:] for process in report["processes"] if process["command"] == "true"
    ] == [["before"], [], ["beside"], [], [], ["after"], [], ["tied"]]
    assert "hunter2" not in shell.all_that_is_kept()
    assert "argv_private" in report.kinds("gaps")
