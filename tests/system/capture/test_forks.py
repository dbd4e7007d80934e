"""What the probe measures of real forks."""

import resource

import pytest
from harness import MIB, PYTHON, shared


def own_and_reported_p50(shell, heap_mib, call, count=200):
    own = int(shell.run("workload", "start", str(heap_mib), str(count), call, "true").stdout)
    forks = shell.report()["forks"]
    assert forks["count"] == forks["timed"] == count
    assert forks["p50_ns"] <= forks["p99_ns"] <= forks["max_ns"]
    return own, forks["p50_ns"]


@pytest.mark.parametrize("call", ["fork", "vfork", "posix_spawn"])
def test_p50_agrees_with_the_programs_own_timing(shell, call, timing):
    own, reported = own_and_reported_p50(shell, 0, call)
    with timing:
        assert reported == pytest.approx(own, rel=0.15)


def test_p50_grows_with_the_heap_until_forks_are_a_finding(shell, timing):
    _, small = own_and_reported_p50(shell, 0, "fork")
    own, large = own_and_reported_p50(shell, 600, "fork", count=100)
    findings = shell.report().kinds("findings")
    with timing:
        assert large == pytest.approx(own, rel=0.15)
        assert large > 3 * small
        assert "costly_forks" in findings


def test_faults_are_split_at_the_first_fork_and_priced(shell):
    report = shell.record("workload", "start", "40", "10", "fork", "workload", "touch", "4")
    forks, pages = report["forks"], MIB // resource.getpagesize()
    assert forks["parent_boot_faults"] == pytest.approx(40 * pages, rel=0.05)
    assert forks["parent_faults"] < 1000
    assert forks["child_faults"] == sum(process["minor_faults"] + process["major_faults"]
                                        for process in report["processes"][1:])
    assert forks["child_faults_per_child"] == pytest.approx(4 * pages, rel=0.25)
    assert 0 < forks["parent_fault_ns"] < forks["child_fault_ns"]
    assert 10 <= forks["child_fork_faults"] < forks["child_faults"] - 10 * 4 * pages
    assert forks["parent_fork_faults"] <= forks["parent_faults"]
    price_ns = (forks["parent_fork_faults"] * forks["parent_fault_ns"]
                + forks["child_fork_faults"] * forks["child_fault_ns"])
    assert 0 < forks["fault_waste_ns"] <= price_ns
    assert (forks["fault_waste_ns"] < forks["total_waste_ns"] <= forks["cpu_waste_ns"]
            <= 2 * forks["total_ns"] + price_ns)
    assert forks["per_second_at_p99"] == 10**9 // forks["p99_ns"]


def test_a_job_can_mark_the_end_of_its_boot_with_no_environment(shell):
    report = shell.record(PYTHON, "-c", f"""if True:
        import os, mmap, subprocess
        def touch():
            memory = mmap.mmap(-1, 10000 * mmap.PAGESIZE)
            memory[::mmap.PAGESIZE] = bytes(10000)
        subprocess.run("true")
        touch()
        subprocess.run(["{shell.longpole}", "booted"], env={{}})
        touch()""")
    assert report["forks"]["parent_boot_faults"] > 10000
    assert report["forks"]["parent_faults"] == pytest.approx(10000, rel=0.1)
    assert shell.call("longpole", "booted").stderr == ""


def test_fault_costs_are_measured_once(anywhere):
    del anywhere.environment["XDG_CACHE_HOME"]
    first = anywhere.record("true")["forks"]["child_fault_ns"]
    assert str(first) in (anywhere.directory / ".cache/longpole/fault-costs").read_text()
    assert anywhere.record("true")["forks"]["child_fault_ns"] == first


def test_a_job_with_no_fork_has_an_empty_histogram(shell):
    forks = shell.record("true")["forks"]
    assert (forks["count"], forks["timed"], forks["p50_ns"], forks["total_ns"]) == (0, 0, None, 0)
    assert shell.call("longpole", "export", "--format", "hgrm").stdout == shared(
        "corpus/hdr/empty.hgrm").read_text()
