"""The ptrace source sees every process, and the job behaves as without it."""

import collections
import errno
import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import (
    BUILD,
    MIB,
    MS,
    NO_LEAK_CHECK,
    PYTHON,
    TIMEOUT,
    only_in_guest,
    state_of,
    wait_until,
)

ALONE = ["-q", "--capture", "ptrace"]


@pytest.fixture(scope="session", autouse=True)
def programs(tools):
    for name in "tracee", "refuse_ptrace":
        shutil.copy(BUILD / "tests" / name, tools / "bin")


@pytest.fixture
def tracee(tools):
    return str(tools / "bin/tracee")


@pytest.fixture
def busybox():
    path = shutil.which("busybox")
    if not path or b"ld-linux" in Path(path).read_bytes()[:4096]:
        pytest.skip("busybox-static is not installed")
    return path


@pytest.fixture(params=["ptrace", "probe,proc,ptrace", "probe,proc,perf,ptrace"])
def flags(request, perf_works):
    if "perf" in request.param and not perf_works:
        pytest.skip("this machine refuses perf to ordinary users")
    return ["-q", "--capture", request.param]


def check_accounts(report):
    for process in report["processes"]:
        assert process["cpu_ns"] > 0 and process["minor_faults"] is not None
        assert process["runqueue_ns"] is not None and process["peak_rss_bytes"] > 0
    assert report.process_cpu() == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.03)
    assert report["job"]["cpu_ns"] == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.03)


def tracer_of(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("TracerPid:")[2].split()[0])


def test_a_static_shell_is_counted_exactly(anywhere, busybox, tracee, flags):
    loop = f'for i in $(seq 25); do {tracee} exit $i "of $0"; done; :'
    report = anywhere.record(
        busybox, "sh", "-c", f"for n in 1 2 3; do {busybox} sh -c '{loop}' $n & done; wait",
        flags=flags)
    runs = report.named("tracee exit")
    assert collections.Counter((*run["argv"][2:], run["exit_code"]) for run in runs) == {
        (str(i), f"of {n}", i): 1 for n in (1, 2, 3) for i in range(1, 26)}
    assert len(report["processes"]) == 1 + 3 * 27
    for run in runs:
        parent = report["processes"][run["parent"]]
        assert run["argv"][3] == f"of {parent['argv'][-1]}"
        assert parent["start_ns"] <= run["start_ns"] < run["end_ns"] <= parent["end_ns"]
        assert run["cwd"] == str(anywhere.directory)
    check_accounts(report)
    assert report["job"]["capture"] == flags[-1].split(",")
    assert not {"argv_missed", "exit_unknown", "usage_partial"} & set(report.kinds("gaps"))


def test_dynamic_programs_are_reported_once(anywhere, flags):
    script = ("exec 2>&-; (exit 3); env nice /bin/false last; sh -c 'kill -KILL $$';"
              "workload start 0 1 posix_spawn true; /no/such/program; exit 0")
    report = anywhere.record_script(script, flags=flags)
    assert [(row["argv"][-1], row["exit_code"], row["signal"]) for row in report["processes"]] == [
        (script, 0, None), (script, 3, None), ("last", 1, None), ("kill -KILL $$", None, 9),
        ("true", 0, None), ("true", 0, None), (script, 127, None)]
    check_accounts(report)


def test_each_argv_and_directory_is_exact(anywhere):
    """Some are read from the new stack, and those that do not suit that from /proc."""
    report = anywhere.record_script("""
        cd /usr/bin; /bin/true "" "a b" ""; cd /; env -i /bin/true bare
        cd /usr; /bin/true $(seq 5000); cd /etc; /bin/true "$(printf %99999s)"; :""", flags=ALONE)
    assert [(row["cwd"], *row["argv"][1:]) for row in report["processes"]
            if row["command"] == "true"] == [
        ("/usr/bin", "", "a b", ""), ("/", "bare"), ("/usr", *map(str, range(1, 5001))),
        ("/etc", " " * 99999)]


def test_children_of_threads_by_fork_and_vfork(anywhere, tracee, flags):
    report = anywhere.record(tracee, "spawn", "10", flags=flags)
    children = report["processes"][1:]
    assert sorted((int(row["argv"][2]), row["exit_code"], row["parent"]) for row in children) == [
        (number, number, 0) for number in range(40)]
    check_accounts(report)


def test_threads_that_exec_while_others_fork(anywhere, tracee, flags):
    report = anywhere.record(tracee, "reexec", "20", flags=flags, status=7)
    root, *children = report["processes"]
    assert (root["argv"][1:], root["exit_code"]) == (["reexec", "0"], 7)
    assert {(child["parent"], child["exit_code"]) for child in children} <= {(0, 0)}
    assert len({child["pid"] for child in children}) == len(children)
    assert report.process_cpu() == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.03)


@pytest.mark.parametrize("how", ["adopt", "sibling"])
def test_a_process_that_another_reaps_is_counted_once(anywhere, tracee, how):
    report = anywhere.record(tracee, how, "150", flags=ALONE)
    assert [row["parent"] for row in report["processes"]] == [None, 0, 1]
    assert report["processes"][2]["cpu_ns"] >= 150 * MS
    check_accounts(report)


def test_so_is_one_that_the_init_of_a_pid_namespace_reaps(anywhere, tracee, flags):
    unshare = ["unshare", "--user", "--pid", "--fork"]
    if anywhere.start(*unshare, "true").wait():
        pytest.skip("an ordinary user cannot make namespaces here")
    # If init ended first, the kernel would discard the orphan's usage.
    script = "pid=$(sh -c 'workload burn 100 & echo $!'); while kill -0 $pid 2>&-; do :; done"
    report = anywhere.record(*unshare, "sh", "-c", script, flags=flags)
    assert len(report["processes"]) == 4
    check_accounts(report)


def test_peak_memory_is_each_programs_own(anywhere):
    report = anywhere.record("workload", "start", "60", "1", "vfork", "sh", "-c",
                             "workload touch 20; workload touch 0; :", flags=ALONE)
    assert [row["peak_rss_bytes"] for row in report["processes"]] == pytest.approx(
        [60 * MIB, 0, 20 * MIB, 0], abs=5 * MIB)


def test_the_path_goes_through_a_pipe_to_its_writer(anywhere, busybox):
    report = anywhere.record(busybox, "sh", "-c", f"{busybox} sleep 0.4 | /bin/cat", flags=ALONE)
    (writer,) = [process for process in report["processes"] if process["argv"][-1] == "0.4"]
    assert report.path_ns(process=writer["id"]) > 350 * MS


def test_the_go_toolchain(anywhere):
    if not shutil.which("go", path=anywhere.environment["PATH"]):
        pytest.skip("go is not installed")
    anywhere.write("main.go", "package main\n\nfunc main() {}\n")
    anywhere.environment |= {"XDG_CACHE_HOME": str(anywhere.directory / "cache"), "GOPROXY": "off"}
    steps = anywhere.run("go", "build", "-x", "main.go", flags=ALONE).stderr.splitlines()
    report = anywhere.report()
    for tool in "compile", "link":
        runs = [row for row in report["processes"]
                if row["argv"][0].endswith(f"/{tool}") and "-o" in row["argv"]]
        assert len(runs) == sum(f"/{tool} -o " in step for step in steps) > 0
    check_accounts(report)


def test_secrets_are_masked_and_spans_are_heard(anywhere, tracee):
    anywhere.environment |= NO_LEAK_CHECK
    anywhere.write("job", f"{tracee} exit 0 --token=hunter2\n"
                   f"longpole span step -- {tracee} exit 0\n")
    report = anywhere.record("sh", "job", flags=ALONE)
    assert "hunter2" not in anywhere.all_that_is_kept()
    assert report["processes"][1]["argv"][-1] == "--token=***"
    assert report["processes"][-1]["span"] == report.span("step")["id"]


def test_a_daemon_is_let_go(anywhere, flags):
    report = anywhere.record_script(
        "setsid sh -c 'echo $$ >pid; exec sleep 100' >&- 2>&- & until [ -s pid ]; do :; done",
        flags=flags)
    daemon = int(anywhere.wait_for_file("pid"))
    try:
        assert tracer_of(daemon) == 0
        wait_until(lambda: state_of(daemon) == "S")
    finally:
        os.kill(daemon, signal.SIGKILL)
    assert report.row("gaps", "still_running")["count"] == 1


def start_signal_storm(shell, tracee):
    run = shell.start("longpole", "run", *ALONE, "--", tracee, "signals", stdin=-1)
    job = int(run.stdout.readline())
    assert tracer_of(job)
    return run, job


@pytest.mark.parametrize("attempt", range(3))
def test_killing_longpole_frees_the_job_and_loses_no_signal(anywhere, tracee, attempt):
    run, job = start_signal_storm(anywhere, tracee)
    tracer = tracer_of(job)
    run.kill()
    wait_until(lambda: state_of(tracer) in (None, "Z") and not tracer_of(job))
    assert run.communicate(timeout=TIMEOUT)[0] == "lost 0\n"


def test_killing_longpole_leaves_no_newborn_stopped(anywhere):
    loop = "until [ -e enough ]; do /bin/true || echo failed; echo >forked; done; echo done"
    run = anywhere.start("longpole", "run", *ALONE, "--", "sh", "-c",
                         f"for i in 1 2 3 4; do ({loop}) & done; echo $$ >pid; wait")
    job = int(anywhere.wait_for_file("pid"))
    wait_until((anywhere.directory / "forked").exists)
    run.kill()
    wait_until(lambda: not tracer_of(job))
    anywhere.write("enough", "")
    assert run.communicate(timeout=TIMEOUT)[0] == "done\n" * 4


def test_killing_the_tracer_is_a_gap(anywhere, tracee):
    run, job = start_signal_storm(anywhere, tracee)
    os.kill(tracer_of(job), signal.SIGKILL)
    assert run.communicate(timeout=TIMEOUT) == ("lost 0\n", "") and run.returncode == 0
    assert "ptrace_ended" in anywhere.report().kinds("gaps")


def test_the_job_does_not_wait_for_a_stopped_recorder(anywhere):
    run = anywhere.start("longpole", "run", *ALONE, "--", "sh", "-c",
                         "kill -STOP $PPID; /bin/true; /bin/true; echo done >done")
    anywhere.wait_for_file("done")
    run.send_signal(signal.SIGCONT)
    assert run.wait(TIMEOUT) == 0 and anywhere.report().command("true")["count"] == 2


def test_what_is_lost_while_the_recorder_is_stopped_is_counted(anywhere, tracee):
    anywhere.write("flood", f"""
        word=$(printf %100000s); kill -STOP $PPID
        for i in $(seq 30); do {tracee} exit 0 {'"$word" ' * 8}|| exit 1; done
        echo done >done; read line; {tracee} exit 7""")
    run = anywhere.start("longpole", "run", *ALONE, "--", "sh", "flood", stdin=-1)
    anywhere.wait_for_file("done")
    run.send_signal(signal.SIGCONT)
    assert run.communicate("\n", timeout=TIMEOUT) == ("", "") and run.returncode == 7
    report = anywhere.report()
    named = [row for row in report["processes"] if len(row["argv"] or []) == 11]
    assert len(named) + report.row("gaps", "ptrace_lost")["count"] == 30 and 0 < len(named) < 30
    assert report["processes"][-1]["argv"][1:] == ["exit", "7"]
    assert "the tracer's reports" in " ".join(anywhere.text().split())


def test_a_stopped_child_stays_stopped_and_its_parent_hears_of_it(anywhere):
    result = anywhere.run(PYTHON, "-uc", """if True:
        import os, signal, time
        child = os.posix_spawn("/bin/sh", ["sh", "-c", "kill -STOP $$; read line"], {},
                               file_actions=[(os.POSIX_SPAWN_DUP2, os.pipe()[0], 0)])
        print(os.WSTOPSIG(os.waitpid(child, os.WUNTRACED)[1]))
        time.sleep(0.1)
        print(open(f"/proc/{child}/stat").read().split()[2])
        os.kill(child, signal.SIGCONT)
        print(os.WIFCONTINUED(os.waitpid(child, os.WCONTINUED)[1]))
        os.kill(child, signal.SIGTERM)
        print(os.WTERMSIG(os.waitpid(child, 0)[1]))""", flags=ALONE)
    assert result.stdout.split() == [str(int(signal.SIGSTOP)), "t", "True", "15"]


def test_setuid_programs_lose_their_privilege_and_that_is_said(anywhere, setuid_workload):
    assert anywhere.run(setuid_workload, "euid", flags=ALONE).stdout == f"{anywhere.uid}\n"
    assert "--user" in anywhere.report().row("gaps", "setuid_disabled")["message"]


def check_refusal(shell, prefix, *words):
    shell.environment |= NO_LEAK_CHECK
    shell.run("true")
    old = (shell.directory / "longpole.data").read_bytes()
    doctor = " ".join(shell.call(*prefix, "longpole", "doctor").stdout.split())
    named = shell.call(*prefix, "longpole", "run", *ALONE, "--", "touch", "ran", status=125).stderr
    assert "ptrace unavailable" in doctor and "cannot capture with ptrace" in named
    assert all(word in text for word in words for text in (doctor, named))
    assert not (shell.directory / "ran").exists()
    assert (shell.directory / "longpole.data").read_bytes() == old


def test_a_refusal_by_seccomp_is_explained(anywhere):
    check_refusal(anywhere, ["refuse_ptrace", str(errno.EPERM), str(anywhere.uid)],
                  "seccomp", "--cap-add SYS_PTRACE")


def test_a_refusal_under_another_tracer_is_explained(anywhere):
    check_refusal(anywhere, ["longpole", "run", *ALONE, "-o", "outer.data", "--"], "another tracer")


@only_in_guest
def test_yama(anywhere, tracee):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    before = scope.read_text()
    try:
        scope.write_text("1")
        assert len(anywhere.record(tracee, "spawn", "1", flags=ALONE)["processes"]) == 5
        scope.write_text("2")
        check_refusal(anywhere, [], "ptrace_scope is 2", "sysctl")
    finally:
        scope.write_text(before)


def test_it_is_used_only_when_named(anywhere):
    assert "ptrace works" in " ".join(anywhere.call("longpole", "doctor").stdout.split())
    assert anywhere.run("grep", "TracerPid", "/proc/self/status").stdout.split()[1] == "0"
    report = anywhere.report()
    assert "ptrace" not in report["job"]["capture"]
    assert "ptrace_unavailable" not in report.kinds("gaps")


def test_it_is_suggested_when_much_cpu_was_out_of_sight(anywhere, build_workload):
    static = build_workload("static-workload", "gcc", "-static")
    job = [static, "start", "0", "60", "fork", static, "burn", "4"]
    report = anywhere.record(*job, flags=["-q", "--capture", "probe,proc"])
    message = report.row("findings", "out_of_sight")["message"]
    assert all(word in message for word in ("`--capture probe,proc,ptrace`", "sudo", "gdb"))
    assert message in " ".join(anywhere.text().split())
    report = anywhere.record(*job, flags=["-q", "--capture", "probe,proc,ptrace"])
    assert "out_of_sight" not in report.kinds("findings") and len(report["processes"]) == 61
