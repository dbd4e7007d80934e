"""No figure depends on which time namespace a process is in, or on a library that fakes time."""

import pytest
from harness import IS_SANITIZED, MS, need

# Without perf, the helper that LeakSanitizer starts at an exit would be CPU that no process has.
JOB = ("workload burn 100; ASAN_OPTIONS=detect_leaks=0 longpole span nap -- sleep 0.2;"
       "workload burn 100; :")
can_fake_time = pytest.mark.skipif(IS_SANITIZED, reason="ASan hangs at its start under libfaketime")


def shifted(shell, seconds):
    prefix = ["unshare", *(["--map-current-user"] if shell.uid else []), "--time", "--fork",
              f"--monotonic={seconds}", f"--boottime={seconds}"]
    if shell.start(*prefix, "true").wait():
        pytest.skip("cannot make a time namespace here")
    return prefix


def check_figures(report):
    """Only what holds however slow the machine is."""
    first, second = report.named("workload burn")
    nap, span = report.one("sleep 0.2"), report.span("nap")
    assert first["start_ns"] + 100 * MS <= first["end_ns"] <= span["start_ns"] <= nap["start_ns"]
    assert nap["start_ns"] + 200 * MS <= nap["end_ns"] <= span["end_ns"] <= second["start_ns"]
    assert second["start_ns"] + 100 * MS <= second["end_ns"] <= report["job"]["wall_ns"]
    assert report.process_cpu() == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.03)
    assert not {"malformed_messages", "outsiders", "spans_lost"} & set(report.kinds("gaps"))
    if "perf" in report["job"]["capture"]:
        assert report["profile"]["samples"] > 20


@pytest.mark.parametrize("ours, theirs", [(0, 86400), (0, -5), (86400, None), (-5, None),
                                          (86400, 7)])
def test_time_namespaces(shell, ours, theirs):
    outer = shifted(shell, ours) if ours else []
    inner = shifted(shell, theirs) if theirs else []
    shell.call(*outer, "longpole", "run", "-q", "--", *inner, "sh", "-c", JOB)
    check_figures(shell.report())


@pytest.mark.parametrize("sources", ["bpf", "auto", "ptrace"])
def test_so_it_is_for_root(bpf, sources):
    bpf.environment["ASAN_OPTIONS"] = "detect_leaks=0"  # which needs ptrace
    bpf.call(*shifted(bpf, 86400), "longpole", "run", "-q", "--capture", sources, "--",
             "sh", "-c", JOB)
    check_figures(bpf.report())


@can_fake_time
@pytest.mark.parametrize("fake", [["2020-01-01"], ["-f", "+400d"], ["-f", "2020-01-01 00:00:00"]])
@pytest.mark.parametrize("side", ["around", "inside"])
def test_faketime(shell, fake, side):
    need("faketime")
    run, job = ["longpole", "run", "-q", "--"], ["sh", "-c", JOB]
    faketime = ["faketime", *fake]
    shell.call(*(faketime + run if side == "around" else run + faketime), *job)
    check_figures(shell.report())


@can_fake_time
def test_counting_under_faketime(anywhere):
    need("faketime")
    anywhere.call("faketime", "2020-01-01", "longpole", "stat", "-I", "50ms", "-e", "task-clock",
                  "-o", "longpole.data", "--", "sleep", "0.3")
    report = anywhere.report()
    assert report["job"]["wall_ns"] >= 300 * MS and len(report["counters"]) >= 2
