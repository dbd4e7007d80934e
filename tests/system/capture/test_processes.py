"""Every process is counted once, with its own argv, CPU and memory."""

import collections
import os
import resource

import pytest
from harness import MIB, MS, PYTHON

STORM = """
for shell in 1 2 3 4; do
    sh -c 'i=0; while [ $i -lt 750 ]; do /bin/true $0 "run $i"; i=$((i + 1)); done' $shell &
done
wait
"""


def children_cpu_ns():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e9


def test_storm_is_counted_exactly_and_adds_up(shell):
    shell.run("true")  # so that the fault costs are cached, and no helper's CPU is in the total
    before = children_cpu_ns()
    shell.run("sh", "-c", STORM)
    with_recorder = children_cpu_ns() - before
    report = shell.report()

    seen = collections.Counter(tuple(process["argv"]) for process in report["processes"]
                               if process["command"] == "true")
    assert seen == {("/bin/true", str(s), f"run {i}"): 1 for s in (1, 2, 3, 4) for i in range(750)}
    assert len(report["processes"]) == 3005
    for process in report["processes"][1:]:
        parent = report["processes"][process["parent"]]
        assert parent["start_ns"] <= process["start_ns"] < process["end_ns"] <= parent["end_ns"]
        assert process["command"] != "true" or process["argv"][1] == parent["argv"][3]
        assert process["exit_code"] == 0
        assert process["cpu_ns"] > 0 and process["minor_faults"] > 0
        assert process["runqueue_ns"] is not None and process["peak_rss_bytes"] > 0
    assert report.process_cpu() == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.03)
    assert report.process_cpu() == pytest.approx(
        with_recorder - report["job"]["recorder_cpu_ns"], rel=0.03)
    assert report["forks"]["count"] == report["forks"]["timed"] == 3004
    assert report.kinds("gaps") == ([] if shell.has_perf else ["perf_unavailable"])
    assert ("perf" in report["job"]["capture"]) == shell.has_perf


def test_planted_cpu_and_memory_stay_with_their_owners(shell):
    report = shell.record_script(
        "workload burn 300 & workload burn 100 4 & workload touch 200; workload touch 20; wait")
    by_arguments = {" ".join(process["argv"][1:]): process for process in report["processes"]}

    assert by_arguments["burn 300"]["cpu_ns"] >= 300 * MS
    assert by_arguments["burn 100 4"]["cpu_ns"] >= 400 * MS
    assert by_arguments["touch 200"]["cpu_ns"] > by_arguments["touch 20"]["cpu_ns"] > 0
    assert report.process_cpu() == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.01)
    assert by_arguments["touch 200"]["peak_rss_bytes"] == pytest.approx(200 * MIB, abs=5 * MIB)
    assert by_arguments["touch 20"]["peak_rss_bytes"] == pytest.approx(20 * MIB, abs=5 * MIB)
    assert by_arguments["touch 200"]["minor_faults"] == pytest.approx(
        200 * MIB / resource.getpagesize(), rel=0.05)
    assert report["processes"][0]["cpu_ns"] < 30 * MS
    assert report["processes"][0]["peak_rss_bytes"] < 10 * MIB


@pytest.mark.parametrize("call", ["fork", "vfork", "posix_spawn"])
def test_a_child_does_not_inherit_the_peak_of_a_large_parent(shell, call):
    report = shell.record("workload", "start", "300", "1", call, "true")
    assert report["processes"][0]["peak_rss_bytes"] > 300 * MIB
    assert report.one("true")["peak_rss_bytes"] < 10 * MIB


def test_time_in_the_run_queue_is_the_kernels(shell):
    """Two share a core, and each prints its own account just before it ends."""
    shell.write("rival.py", "import os, time\nwhile time.process_time() < 0.2: pass\n"
                "print(os.getpid(), open('/proc/self/schedstat').read().split()[1])")
    lines = shell.run("taskset", "-c", str(min(os.sched_getaffinity(0))), "sh", "-c",
                      "python3 -S rival.py & python3 -S rival.py; wait").stdout.splitlines()
    accounts = dict(map(int, line.split()) for line in lines)
    rivals = shell.report().named("python3 rival.py")
    assert len(rivals) == 2 and sum(accounts.values()) > 120 * MS
    for rival in rivals:
        off_cpu_ns = rival["end_ns"] - rival["start_ns"] - rival["cpu_ns"]
        assert 0.95 * accounts[rival["pid"]] <= rival["runqueue_ns"] <= off_cpu_ns + 10 * MS


def test_exit_status_of_each_process(shell):
    report = shell.record_script("exec 2>&-; (exit 3); /bin/false; sh -c 'kill -KILL $$'; true")
    assert [(process["exit_code"], process["signal"]) for process in report["processes"]] == [
        (0, None), (3, None), (1, None), (None, 9)]


def test_argv_is_that_of_the_last_exec_or_else_the_parents(shell):
    script = "(exit 0); env nice true last; :"
    report = shell.record_script(script)
    assert [process["argv"] for process in report["processes"]] == [
        ["sh", "-c", script], ["sh", "-c", script], ["true", "last"]]
    assert report["processes"][2]["cwd"] == str(shell.directory)


def test_scripts_are_told_apart(shell):
    shell.write("a.py", "")
    shell.write("b.py", "")
    report = shell.record_script("python3 a.py; python3 b.py; python3 b.py")
    assert report.command("python3 a.py")["count"] == 1
    assert report.command("python3 b.py")["count"] == 2


def test_an_argv_of_megabytes_is_exact(shell):
    report = shell.record(PYTHON, "-c", "import subprocess;"
                          "subprocess.run(['true'] + [f'{i:x>99999}' for i in range(18)])")
    assert report["processes"][1]["argv"] == ["true"] + [f"{i:x>99999}" for i in range(18)]


def test_children_of_system_and_popen_add_up(shell):
    report = shell.record("workload", "system", "200", "exit 0")
    assert len(report.named("sh -c exit 0")) == 200
    assert report.process_cpu() == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.03)
    assert report.row("gaps", "untimed_forks")["count"] == 200


def test_orphans_and_children_that_nobody_waits_for_are_counted(shell, timing):
    report = shell.record(PYTHON, "-c", """if True:
        import os, signal, subprocess, time
        while time.process_time() < 0.05: pass
        subprocess.run("workload burn 100 &", shell=True, capture_output=True)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        subprocess.run(["workload", "burn", "100"])""")
    used = [process["cpu_ns"] for process in report.named("workload burn")]
    assert len(used) == 2 and min(used) > 90 * MS
    with timing:
        assert max(used) < 110 * MS
    assert report["processes"][0]["cpu_ns"] >= 50 * MS  # nothing is taken off for them


def test_exec_from_a_thread_keeps_one_process(shell):
    report = shell.record("workload", "thread-exec", "workload", "burn", "100")
    assert [process["argv"] for process in report["processes"]] == [["workload", "burn", "100"]]
    assert report["processes"][0]["cpu_ns"] >= 100 * MS and report["processes"][0]["exit_code"] == 0


def test_a_busy_polling_parent_keeps_its_cpu_and_its_child_is_blocked(shell):
    report = shell.record(PYTHON, "-c", "import subprocess\n"
                          "child = subprocess.Popen(['sleep', '0.5'])\n"
                          "while child.poll() is None: pass")
    child = report.one("sleep 0.5")
    assert child["cpu_ns"] < 25 * MS and child["blocked_ns"] > 450 * MS
    assert report.process_cpu() == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.03)


@pytest.fixture(params=["static", "setuid", "environment"])
def hidden(request, build_workload):
    """How to run the workload out of the probe's sight, and the gap that says so."""
    if request.param == "setuid":
        words = [request.getfixturevalue("setuid_workload")]
    elif request.param == "static":
        words = [build_workload("static-workload", "gcc", "-static")]
    else:
        words = ["env", "-i", build_workload("plain-workload", "gcc")]
    return [str(word) for word in words], f"hidden_{request.param}"


@pytest.mark.parametrize("call", ["fork", "posix_spawn"])
def test_a_hidden_child_has_its_argv_and_cpu(shell, hidden, call):
    words, gap = hidden
    report = shell.record("workload", "start", "0", "1", call, *words, "burn", "200")
    _, child = report["processes"]
    assert child["argv"] == [words[-1], "burn", "200"]
    assert 200 * MS <= child["cpu_ns"] <= report["job"]["reaped_cpu_ns"]
    assert report.path_ns(process=child["id"]) > 180 * MS
    assert report.row("gaps", gap)["count"] == 1


def test_short_children_of_a_hidden_parent_are_seen_or_are_a_gap(shell, hidden):
    words, gap = hidden
    report = shell.record("env", *words, "start", "0", "300", "fork", "/bin/true")
    job = report["job"]
    assert job["cpu_ns"] == pytest.approx(job["reaped_cpu_ns"], rel=0.03)
    if gap == "hidden_static" or (shell.has_perf and gap == "hidden_environment"):
        assert report.command("true")["count"] == 300
    else:
        assert job["unattributed_cpu_ns"] > 0.3 * job["cpu_ns"]
        assert "unattributed_cpu" in report.kinds("gaps")
        assert sum(row["cpu_ns"] for row in report["utilisation"]) > 0.9 * job["cpu_ns"]
    for process in report["processes"][1:]:
        assert process["argv"] in (["/bin/true"], None)


@pytest.mark.parametrize("source", ["probe", "proc", "perf"])
def test_each_source_works_alone(anywhere, perf_works, source, timing):
    if source == "perf" and not perf_works:
        pytest.skip("this machine refuses perf to ordinary users")
    report = anywhere.record_script("workload burn 300; sleep 0.2; :",
                                    flags=["-q", "--capture", source])
    assert report["job"]["capture"] == [source]
    with timing:  # /proc shows only what is there when it is read
        assert [row["command"] for row in report["processes"]] == ["sh", "workload", "sleep"]
        assert report.command("workload")["cpu_ns"] == pytest.approx(300 * MS, rel=0.2)
        assert report.command("workload")["critical_ns"] > 250 * MS
        assert report.command("sleep")["critical_ns"] > 150 * MS


@pytest.mark.parametrize("start", ["subprocess.Popen(argv).pid",
                                   "os.posix_spawn(argv[0], argv, os.environ)"])
def test_a_child_that_is_killed_before_it_loads_the_probe_has_its_argv(shell, start):
    report = shell.record(PYTHON, "-c", f"""if True:
        import os, subprocess
        argv = ["/bin/sleep", "9"]
        for _ in range(100):
            os.kill(child := {start}, 9)
            os.waitpid(child, 0)""")
    assert [process["argv"] for process in report["processes"][1:]] == [["/bin/sleep", "9"]] * 100
