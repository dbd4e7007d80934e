"""The path blames what the job really waited for. Shell.report() checks that it tiles."""

import random

import pytest
from harness import PYTHON, stall_prone

pytestmark = stall_prone

MAKEFILE = """
all: chain3 side1 side2 side3
chain1: ; @./chain burn 200
chain2: chain1 ; @./chain burn 200
chain3: chain2 ; @./chain burn 200
side1 side2: ; @./side burn 60
side3: chain1 ; @sleep 0.1
"""


def test_sleep_is_blamed_and_not_the_cat_that_ends_after_it(shell):
    report = shell.record_script("sleep 0.5 | cat")
    assert report.path_share("sleep 0.5") > 0.9
    longest = max(report["critical_path"], key=lambda s: s["end_ns"] - s["start_ns"])
    assert (longest["state"], longest["reason"]) == ("blocked", "timer")


def test_the_writer_is_blamed_when_only_the_reader_is_waited_for(shell):
    report = shell.record("bash", "-c", "cat < <(sleep 0.5); :")
    assert report.path_share("sleep 0.5") > 0.9


@pytest.mark.parametrize("pipeline", ["gzip -c big | cat", "cat big | gzip",
                                      "cat big | gzip | cat | cat"])
def test_gzip_is_blamed_wherever_it_stands(shell, pipeline):
    (shell.directory / "big").write_text(random.Random(1).randbytes(8 << 20).hex())
    report = shell.record_script(f"{pipeline} >/dev/null")
    assert report.command("gzip")["critical_ns"] > 0.85 * report["job"]["wall_ns"], report


def test_the_long_chain_of_a_parallel_make_is_blamed(shell):
    shell.write("Makefile", MAKEFILE)
    for name in "chain", "side":
        (shell.directory / name).symlink_to(shell.tools / "bin/workload")
    report = shell.record("make", "-j8")
    on_path = [segment["process"] for segment in report["critical_path"]]
    firsts = [on_path.index(link["id"]) for link in report.named("chain burn")]
    assert len(firsts) == 3 and firsts == sorted(firsts)
    assert report.path_share("chain burn") > 0.9
    assert report.path_share("side burn", "sleep 0.1") < 0.05


@pytest.mark.parametrize("options", ["", "timeout=60", "capture_output=True"])
def test_a_parent_that_waits_polls_or_reads_is_not_blamed(shell, options):
    report = shell.record(PYTHON, "-c", "import subprocess;"
                          f"subprocess.run(['workload', 'burn', '900'], {options})")
    assert report.path_share("workload burn") > 0.8
    assert "sleep" not in report.kinds("findings")


def test_a_background_child_is_not_blamed_for_its_parents_sleep(shell):
    report = shell.record(PYTHON, "-c", "import subprocess, time;"
                          "child = subprocess.Popen(['workload', 'burn', '200']);"
                          "time.sleep(1); child.wait()")
    assert report.path_share("workload burn") < 0.05


def test_time_in_threads_is_running_time(shell):
    report = shell.record("workload", "burn", "300", "1")
    running = [segment for segment in report["critical_path"]
               if segment["state"] in ("running", "runnable")]
    assert sum(s["end_ns"] - s["start_ns"] for s in running) > 0.8 * report["job"]["wall_ns"]
    longest = max(running, key=lambda s: s["end_ns"] - s["start_ns"])
    assert (longest["tid"] != report["processes"][0]["pid"]) == shell.has_perf
    assert longest["inferred"]


def test_edges_through_wait_are_exact_only_with_switch_records(shell):
    report = shell.record_script("workload burn 100; :")
    burner = report.one("workload burn")["id"]
    assert {segment["inferred"] for segment in report["critical_path"][:-1]
            if segment["process"] == burner and segment["end_ns"] - segment["start_ns"] > 2e6} == {
                not shell.has_perf}


@pytest.mark.parametrize("helper", ["sleep 100", "sh -c 'trap exit TERM; while :; do :; done'"])
def test_a_helper_that_the_job_kills_at_its_end_is_not_blamed(shell, helper):
    report = shell.record_script(f"exec 2>&-; {helper} & workload burn 400; kill $!; wait $!; :")
    assert report.path_share("workload burn") > 0.9


def test_an_idle_worker_of_a_pool_is_not_blamed(shell):
    report = shell.record(PYTHON, "-c", """if True:
        import os, subprocess
        reader, writer = os.pipe()
        if not (worker := os.fork()):
            os.read(reader, 1)
            os._exit(0)
        subprocess.run(["workload", "burn", "900"])
        os.write(writer, b"x")
        os.waitpid(worker, 0)""")
    assert report.path_share("workload burn") > 0.75


def test_queueing_after_a_wake_up_is_not_called_sleep(shell, two_cores):
    shell.write("naps.py", "import time\nfor _ in range(40): time.sleep(0.001)")
    report = shell.record("taskset", "-c", two_cores[-1].split(",")[0], "bash", "-c",
                          "for i in 1 2 3; do workload burn 99999 & done;"
                          "nice -n 9 python3 -S naps.py; kill $(jobs -p)")
    napper = report.one("python3 naps.py")
    queued = sum(segment["end_ns"] - segment["start_ns"] for segment in report["critical_path"]
                 if (segment["process"], segment["state"]) == (napper["id"], "runnable"))
    assert queued > 0.6 * napper["runqueue_ns"]


@pytest.mark.parametrize("script", [
    "child = Popen('cat', stdin=PIPE); burn(); child.communicate(b'x')",
    "child = Popen(['sleep', '0.8']); burn(); time.sleep(0.001); burn(); child.wait()"])
def test_an_idle_child_is_not_blamed_for_its_parents_work(shell, script):
    report = shell.record(PYTHON, "-c", "import time; from subprocess import *\n"
                          "def burn():\n end = time.process_time() + 0.6\n"
                          " while time.process_time() < end: pass\n" + script)
    assert report.command("python3")["critical_ns"] > 0.8 * report["job"]["wall_ns"], report
