"""`longpole stat` and `run -e`, for commands and processes."""

import errno
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    MS,
    PYTHON,
    TIMEOUT,
    Report,
    children_of,
    recorder_of,
    state_of,
    wait_until,
)

PAGES_IN_A_MIB = (1 << 20) // os.sysconf("SC_PAGESIZE")
THREADED = """
import mmap, subprocess, sys, threading
def work():
    sys.stdin.readline()
    with mmap.mmap(-1, 40 << 20) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        for at in range(0, len(memory), mmap.PAGESIZE):
            memory[at] = 1
    subprocess.run(["workload", "touch", "60"])
    print("done", flush=True)
threading.Thread(target=work).start()
print("ready", flush=True)
threading.Event().wait()
"""
NAPS = "import time\nfor _ in range(300): time.sleep(1e-5)\n"


def stat(shell, *words, **options):
    return Report(json.loads(shell.call("longpole", "stat", "--json", *words, **options).stdout))


def test_a_command_with_its_children(shell, timing):
    before_ns = time.time_ns()
    report = stat(
        shell,
        "-e",
        "Task_Clock,faults",
        "-e",
        "cs",
        "--",
        "sh",
        "-c",
        "workload touch 100; workload burn 100 2; sleep 0.01; sleep 0.01",
    )
    clock, faults, switches = report["counters"]
    assert [(row["event"], row["name"]) for row in report["counters"]] == [
        ("Task_Clock", "task_clock"),
        ("faults", "page_faults"),
        ("cs", "context_switches"),
    ]
    assert 100 * PAGES_IN_A_MIB < faults["value"] < 100 * PAGES_IN_A_MIB + 1000
    assert clock["value"] > 200 * MS and switches["value"] >= 4
    with timing:
        assert clock["value"] < 600 * MS
    assert clock["metric_value"] == pytest.approx(clock["value"] / clock["duration_ns"], abs=1e-5)
    assert (clock["metric"], clock["running_fraction"], clock["partial"]) == ("cpus_used", 1, False)
    assert clock["from_accounts"] == (not shell.has_perf)
    assert shell.has_perf or "--cap-add PERFMON" in report.row("gaps", "from_accounts")["message"]
    assert before_ns < report["source"]["start_unix_ns"] < time.time_ns() - clock["duration_ns"]
    assert (report["job"]["exit_code"], report["job"]["cpu_ns"], report["forks"]) == (0, None, None)


@pytest.mark.parametrize(
    "errnum, state, remedy",
    [
        (13, "not_permitted", "perf_event"),
        (1, "not_permitted", "seccomp"),
        (2, "not_supported", "no counter"),
    ],
)
def test_what_cannot_be_counted_is_never_zero(anywhere, errnum, state, remedy):
    anywhere.perf_errno = errnum
    report = stat(anywhere, "-e", "cycles,migrations,task-clock:u", "--", "true")
    assert [(row["state"], row["value"]) for row in report["counters"]] == [(state, None)] * 3
    assert remedy in report["gaps"][0]["message"]
    words = state.replace("_", " ")
    assert words in anywhere.call("longpole", "stat", "-e", "cycles", "--", "true").stdout
    assert anywhere.call("longpole", "stat", "-x;", "-e", "cycles", "--", "true").stdout.startswith(
        f"<{words}>;;cycles;"
    )


def test_hardware_counters(anywhere):
    report = stat(
        anywhere,
        "-e",
        "{cycles,instructions},branches,branch-misses",
        "--",
        "workload",
        "burn",
        "100",
    )
    if any(row["state"] in ("not_supported", "not_permitted") for row in report["counters"]):
        pytest.skip("this machine has no PMU that an ordinary user may count with")
    cycles, instructions, _, misses = report["counters"]
    assert cycles["value"] > 10_000_000 and 0 <= misses["metric_value"] < 50
    assert instructions["metric_value"] == pytest.approx(
        instructions["value"] / cycles["value"], abs=1e-5
    )


def test_an_event_of_another_pmu(root):
    if not Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("this machine has no msr PMU")
    ticks, clock = stat(root, "-e", "msr/tsc/,task-clock", "--", "workload", "burn", "50")[
        "counters"
    ]
    assert 0.5 < ticks["value"] / clock["value"] < 6


def start_stat(shell, *words):
    """Returns once it is counting, with its later lines of output."""
    process = shell.start("longpole", "stat", "-x,", "-I", "20ms", "-o", "longpole.data", *words)
    assert process.stdout.readline()
    return process


def total(report, scope, name):
    return sum(
        row["value"] or 0
        for row in report["counters"]
        if (row["scope"], row["name"]) == (scope, name)
    )


def test_processes_with_their_threads_and_later_children(shell):
    busy = shell.start(PYTHON, "-c", THREADED, stdin=subprocess.PIPE)
    idle = shell.start("sh", "-c", "echo ready; read _", stdin=subprocess.PIPE)
    assert busy.stdout.readline() and idle.stdout.readline()
    wait_until(lambda: state_of(idle.pid) == "S")
    counter = start_stat(shell, "-e", "faults", "-p", f"{busy.pid},{idle.pid}", "-p", str(busy.pid))
    busy.stdin.write("\n")
    busy.stdin.flush()
    assert busy.stdout.readline() == "done\n"
    counter.send_signal(signal.SIGINT)
    assert (
        f",pid-{idle.pid}," in counter.communicate(timeout=TIMEOUT)[0] and counter.returncode == 0
    )
    report = shell.report()
    assert total(report, f"pid-{busy.pid}", "page_faults") == pytest.approx(
        100 * PAGES_IN_A_MIB, rel=0.02
    )
    assert {
        (row["state"], row["value"])
        for row in report["counters"]
        if row["scope"] == f"pid-{idle.pid}"
    } == {("not_counted", None) if shell.has_perf else ("counted", 0)}


def test_one_that_exits_keeps_its_count_and_the_others_go_on(shell):
    brief, lasting = (
        shell.start("sh", "-c", "echo; read _; exec workload touch 50", stdin=subprocess.PIPE)
        for _ in range(2)
    )
    assert brief.stdout.readline() and lasting.stdout.readline()
    counter = start_stat(shell, "-e", "faults", "-p", f"{brief.pid} {lasting.pid}")
    brief.stdin.close()
    wait_until(lambda: any(row["partial"] for row in shell.report()["counters"]))
    lasting.stdin.close()
    errors = counter.communicate(timeout=TIMEOUT)[1]
    report = shell.report()
    for process in brief, lasting:
        rows = [row for row in report["counters"] if row["scope"] == f"pid-{process.pid}"]
        assert [row["partial"] for row in rows] == [False] * (len(rows) - 1) + [True]
        assert total(report, f"pid-{process.pid}", "page_faults") == pytest.approx(
            50 * PAGES_IN_A_MIB, rel=0.02
        )
    assert report.row("gaps", "target_ended")["count"] == 2 and "exited part-way" in " ".join(
        errors.split()
    )


def start_script(shell, script):
    """Returns once it has printed a line."""
    process = shell.start("sh", "-c", script, stdin=subprocess.PIPE)
    assert process.stdout.readline()
    return process


def go_on(process):
    process.stdin.write("\n")
    process.stdin.flush()
    return process.stdout.readline()


def next_row(shell):
    """The first interval that begins after now."""
    count = len(shell.report()["counters"])
    return wait_until(lambda: shell.report()["counters"][count + 2:])[0]


def stop(shell, counter):
    counter.send_signal(signal.SIGINT)
    counter.communicate(timeout=TIMEOUT)
    return shell.report()


def test_an_exit_does_not_hide_the_switches_that_follow(anywhere):
    anywhere.perf_errno = errno.EPERM
    anywhere.write("naps.py", NAPS + "print(flush=True)\ninput()\n")
    target = start_script(anywhere, f"echo; read _; {PYTHON} naps.py; {PYTHON} naps.py; read _")
    counter = start_stat(anywhere, "-e", "cs", "-p", str(target.pid))
    seen = 0
    for _ in range(2):
        go_on(target)
        next_row(anywhere)
        (child,) = Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text().split()
        text = Path(f"/proc/{child}/status").read_text()
        seen += sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", text)))
    assert total(stop(anywhere, counter), f"pid-{target.pid}", "context_switches") >= seen > 20


def test_children_from_before_attaching_are_left_out(shell):
    elder = "sh -c 'echo; read _; workload touch 50; echo; read _'"
    target = start_script(shell, f"{elder}; workload touch 10; echo; read _")
    counter = start_stat(shell, "-e", "faults", "-p", str(target.pid))
    for _ in range(2):  # the second time, it is reaped
        go_on(target)
        next_row(shell)
    assert total(stop(shell, counter), f"pid-{target.pid}", "page_faults") == pytest.approx(
        10 * PAGES_IN_A_MIB, abs=500
    )


def test_accounts_that_have_gone_with_their_process_are_not_counted(anywhere, perf_works):
    if not perf_works:
        pytest.skip("this machine refuses perf to ordinary users")
    target = start_script(anywhere, "echo; read _; workload burn 60000 & exit")
    counter = start_stat(anywhere, "-e", "task-clock,cs", "-p", str(target.pid), "-d", "60")
    target.stdin.close()
    target.wait(TIMEOUT)
    try:
        wait_until(lambda: sum(row["partial"] for row in anywhere.report()["counters"]) > 4)
    finally:
        os.killpg(target.pid, signal.SIGKILL)
    rows = [row for row in stop(anywhere, counter)["counters"] if row["partial"]][2:]
    if not rows[1]["from_accounts"]:
        pytest.skip("perf counts context switches for ordinary users here")
    assert {row["state"] for row in rows if row["from_accounts"]} == {"not_counted"}


def test_a_command_outlasts_the_process_that_is_counted(shell):
    if not shell.has_perf:
        pytest.skip("accounts go with their process")
    later = "until [ -e go ]; do sleep 0.01; done; workload touch 20; echo done >done"
    target = start_script(shell, f"echo; read _; ({later}) & exit")
    command = "until [ -e done ]; do sleep 0.01; done"
    counter = start_stat(shell, "-e", "faults", "-p", str(target.pid), "--", "sh", "-c", command)
    target.stdin.close()
    try:
        wait_until(lambda: "target_ended" in shell.report().kinds("gaps"))
    finally:
        shell.write("go", "")
    counter.communicate(timeout=TIMEOUT)
    assert total(shell.report(), f"pid-{target.pid}", "page_faults") > 20 * PAGES_IN_A_MIB


def test_intervals_tile_the_duration_without_drift(shell, timing):
    burner = shell.start("workload", "burn", "60000")
    wait_until(lambda: Path(f"/proc/{burner.pid}/comm").read_text() == "workload\n")
    rows = stat(shell, "-e", "task-clock", "-p", str(burner.pid), "-d", "0.5", "-I", "200ms")[
        "counters"
    ]
    assert [row["time_ns"] - row["duration_ns"] for row in rows[1:]] == [
        row["time_ns"] for row in rows[:-1]
    ]
    with timing:
        assert [row["time_ns"] / MS for row in rows] == pytest.approx([200, 400, 500], abs=20)
        assert all(0.3 < row["metric_value"] < 1.1 for row in rows)


@pytest.mark.parametrize("flags", [["-x,"], ["-x", "\\t", "-I", "30ms"]])
def test_separated_output_reads_back_as_perfs_does(shell, flags):
    done = shell.call(
        "longpole", "stat", *flags, "-o", "longpole.data", "--", "workload", "burn", "80"
    )
    shell.write("stat.csv", done.stdout)
    written, read = shell.report()["counters"], shell.report("stat.csv")["counters"]
    assert [(row["name"], row["state"]) for row in read] == [
        (row["name"], row["state"]) for row in written
    ]
    for ours, parsed in zip(written, read):
        assert parsed["value"] == pytest.approx(ours["value"], abs=5000 if ours["unit"] else 0)


def test_the_command_is_untouched(shell):
    words = ["longpole", "stat", "-e", "faults", "-o", "longpole.data", "--"]
    assert shell.call(*words, "sh", "-c", "cat; exit 3", stdin="typed", status=3).stdout == "typed"
    shell.call(*words, "sh", "-c", "kill -KILL $$", status=-signal.SIGKILL)
    assert shell.report()["job"]["signal"] == signal.SIGKILL
    shell.call(*words, "absent", status=127)
    look = ["sh", "-c", "ulimit -n; ls /proc/self/fd; grep ^Sig[BI] /proc/self/status; env"]
    limited = ["prlimit", "--nofile=100:"]
    assert shell.call(*limited, *words, *look).stdout == shell.call(*limited, *look).stdout
    shell.call(*words, "true", "--token=hunter2")
    assert "hunter2" not in shell.all_that_is_kept()


def test_neither_a_duration_nor_a_closed_pipe_cuts_the_command_short(shell):
    shell.call(
        "sh",
        "-c",
        "longpole stat -I 10ms -- sh -c 'sleep 0.3; echo >one' | head -1; "
        "longpole stat -d 10ms -- sh -c 'sleep 0.3; echo >two'; cat one two",
    )


def test_killing_it_ends_the_counting_and_leaves_the_command(shell):
    counter = start_stat(shell, "--", "sh", "-c", "echo $$ >pid; exec sleep 60")
    command = int(shell.wait_for_file("pid"))
    recorder, children = recorder_of(counter), children_of(counter.pid)
    counter.kill()
    counter.wait(TIMEOUT)
    wait_until(lambda: state_of(recorder) in (None, "Z"))
    assert not [
        fd for fd in Path(f"/proc/{command}/fd").iterdir() if "anon_inode" in os.readlink(fd)
    ]
    os.killpg(counter.pid, signal.SIGKILL)
    wait_until(lambda: all(state_of(pid) in (None, "Z") for pid in [command, *children]))
    report = shell.report()
    assert report["counters"] and not report["job"]["complete"]


def test_a_setuid_command_is_not_passed_off_as_counted(shell, setuid_workload):
    report = stat(shell, "-e", "task-clock", "--", setuid_workload, "burn", "200")
    (clock,) = report["counters"]
    assert clock["partial"] == ("counters_detached" in report.kinds("gaps")) == shell.has_perf
    assert shell.has_perf or clock["value"] > 190 * MS


@pytest.mark.parametrize("by_pid", [False, True], ids=["command", "pid"])
def test_a_setuid_program_is_noticed_while_it_runs(anywhere, perf_works, setuid_workload, by_pid):
    if not perf_works:
        pytest.skip("this machine refuses perf to ordinary users")
    script = f"{setuid_workload} burn 60000; :"
    target = start_script(anywhere, f"echo; read _; {script}")
    words = ["-p", str(target.pid)] if by_pid else ["--", "sh", "-c", script]
    start_stat(anywhere, "-e", "task-clock", *words)
    if by_pid:
        target.stdin.close()
    wait_until(lambda: "counters_detached" in anywhere.report().kinds("gaps"))
    assert anywhere.report()["counters"][-1]["partial"]


@pytest.mark.parametrize("flag", ["--json", "-x,"])
def test_the_commands_output_is_kept_apart_from_data(anywhere, flag):
    done = anywhere.call("longpole", "stat", flag, "-e", "faults", "--", "printf", "h%s", "ello")
    assert "hello" in done.stderr and "hello" not in done.stdout


def test_rates_and_an_event_in_two_groups(shell):
    words = ["-e", "{task-clock,minor-faults},{task-clock,faults}", "--", "true"]
    assert shell.call("longpole", "stat", *words).stdout.count("Counters") == 1
    _, _, clock, faults = stat(shell, *words)["counters"]
    assert faults["metric"] == "per_cpu_second"
    assert faults["metric_value"] == pytest.approx(faults["value"] / clock["value"] * 1e9)
    assert stat(shell, "-e", "faults", "--", "true")["counters"][0]["metric"] == "per_second"


@pytest.mark.parametrize("words", [["--", "true"], ["-p", "1", "-d", "1ms"]])
def test_any_lack_of_descriptors_has_a_remedy(anywhere, words):
    for limit in range(5, 13):
        process = anywhere.start("prlimit", f"--nofile={limit}", "longpole", "stat", *words)
        errors = process.communicate(timeout=TIMEOUT)[1]
        assert not process.returncode or "ulimit -n" in errors, limit


def test_run_adds_counters_to_its_recording(shell):
    done = shell.run("sh", "-c", "workload touch 50; :", flags=["-e", "task-clock", "-e", "faults"])
    report = shell.report()
    clock, faults = report["counters"]
    assert faults["value"] == pytest.approx(
        sum(process["minor_faults"] for process in report["processes"]), rel=0.01
    )
    assert clock["value"] == pytest.approx(report["job"]["cpu_ns"], rel=0.3)
    assert re.search(r"^Counters over .*\n  task-clock .* CPUs used", done.stderr, re.MULTILINE)
    assert (
        "Did you mean cycles?"
        in shell.run("touch", "ran", flags=["-e", "cycels"], status=125).stderr
    )
    assert not (shell.directory / "ran").exists()


def test_list_and_check(shell):
    listed = dict(
        line.split(maxsplit=1)
        for line in shell.call("longpole", "stat", "--list").stdout.split("\n\n")[0].splitlines()
    )
    assert len(listed) >= 52 and listed["task-clock"] == (
        "works" if shell.has_perf else "works, from accounts"
    )
    assert (listed["cycles"] == "not permitted") == (not shell.has_perf)
    checked = stat(shell, "--check", "-e", "cpu-clock,{faults,major_faults}")["counters"]
    assert [(row["state"], row["value"]) for row in checked] == [("counted", None)] * 3


@pytest.mark.parametrize(
    "words, status, text",
    [
        ("--check -e task-clok", 2, "Did you mean task-clock?"),
        ("-e task-clok -- true", 125, "Did you mean task-clock?"),
        ("-d 1", 2, "needs a command, or one of"),
        ("-p 1 -G x -d 1", 2, "needs a command, or one of"),
        ("-p 4194304 -d 1", 1, "there is no process 4194304\n  Give the pid"),
        ("-p 4194304 -- true", 125, "there is no process"),
        ("-p 12x -d 1", 2, '"12x" is not one'),
        ("-G longpole-absent -d 1", 1, 'there is no cgroup "longpole-absent"\n  '),
        *(
            (f"-p 1 -d {text}", 2, "Give a number with ms")
            for text in ("0", "-1", "1,5", "1e3", "s", "1us", "9" * 30)
        ),
        ("-p 1 -d 5 -I 1000", 2, "write -I 100ms"),
        ("--json -x, -- true", 125, "only one of"),
        ("-o /nonexistent/file -- true", 125, "Name another file"),
    ],
)
def test_errors_name_the_cause_and_the_remedy(anywhere, words, status, text):
    done = anywhere.call("longpole", "stat", *words.split(), status=status)
    assert text in done.stderr and not done.stdout
