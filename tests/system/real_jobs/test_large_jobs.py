"""Real jobs that are very deep, have very many threads, or have a huge argv."""

import resource
import shutil
import subprocess

import pytest
from harness import MIB, MS


def parents(report):
    return [process["parent"] for process in report["processes"]]


def test_a_chain(shell):
    report = shell.record("workload", "chain", "500")
    assert parents(report) == [None, *range(499)]
    assert [process["argv"][2] for process in report["processes"]] == [*map(str, range(500, 0, -1))]
    assert {process["exit_code"] for process in report["processes"]} == {0}


def test_a_chain_that_must_use_the_socket(root):
    if subprocess.run(["unshare", "--ipc", "true"]).returncode:
        pytest.skip("cannot make an IPC namespace")
    report = root.record("unshare", "--ipc", "workload", "chain", "100",
                         flags=("-q", "--capture", "probe"))
    assert parents(report) == [None, *range(99)]
    assert [process["argv"][2] for process in report["processes"]] == [*map(str, range(100, 0, -1))]


def test_a_thousand_threads(shell, timing):
    report = shell.record("workload", "turns", "1000")
    assert report.command("workload")["cpu_ns"] >= 300 * MS
    # Wakers are inferred, so on a busy machine the path misses a few.
    if shell.has_perf and "perf_lost" not in report.kinds("gaps"):
        with timing:
            assert len({segment["tid"] for segment in report["critical_path"]}) > 650


def test_an_argv_of_two_megabytes(shell):
    if resource.getrlimit(resource.RLIMIT_STACK)[0] in range(8 * MIB):
        pytest.skip("the limit on the stack allows no such argv")
    words = [f"{number:01000}" for number in range(2000)]
    report = shell.record("sh", "-c", '"$0" "$@"; :', shutil.which("true"), *words)
    assert [process["argv"][-len(words):] for process in report["processes"]] == [words] * 2
    assert report["job"]["argv"][4:] == words
