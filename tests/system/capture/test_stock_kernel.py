"""What a stock kernel refuses, and the whole-host modes. These run only in the guest."""

import errno
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import MS, PARANOID, PYTHON, SOURCE, USER, only_in_guest, wait_until

pytestmark = only_in_guest


def start_burning(shell):
    process = shell.start("workload", "burn", "100000")
    wait_until(lambda: Path(f"/proc/{process.pid}/comm").read_text() == "workload\n")


def test_the_guest_has_debians_defaults():
    mounts = [line.split()[2] for line in Path("/proc/mounts").read_text().splitlines()]
    assert PARANOID.read_text() == "3\n"
    assert "cgroup2" in mounts and "cgroup" not in mounts


def test_a_user_is_told_why_perf_is_refused(anywhere):
    report = anywhere.record("true")
    assert report["job"]["capture"] == ["probe", "proc"]
    assert any("perf_event_paranoid is 3" in gap["message"] for gap in report["gaps"])


@contextmanager
def following(advice):
    PARANOID.write_text(re.search(r"sudo\s+sysctl\s+kernel.perf_event_paranoid=(\d)", advice)[1])
    try:
        yield
    finally:
        PARANOID.write_text("3")


def with_capabilities(names):
    wanted = names.lower().replace("cap_", "+").replace(" ", ",")
    return ("setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups",
            f"--inh-caps={wanted}", f"--ambient-caps={wanted}")


def test_the_doctors_remedy_gives_a_user_stacks(anywhere):
    advice = anywhere.call("longpole", "doctor").stdout
    assert "PERFMON" not in advice
    with following(advice):
        report = anywhere.record("workload", "burn", "1000")
    assert report["job"]["capture"] == ["probe", "proc", "perf"]
    assert "burn_thread" in [row["name"] for row in report["functions"]]


def test_rings_are_sized_by_the_cpus_that_are_online(anywhere):
    assert Path("/sys/devices/system/cpu/possible").read_text() == "0-127\n"
    with following("sudo sysctl kernel.perf_event_paranoid=2"):
        rings = anywhere.run("sh", "-c", "grep perf_event /proc/$PPID/maps").stdout.splitlines()
    assert len(rings) == 2 * 2 and "stacks_unavailable" not in anywhere.report().kinds("gaps")


def test_a_cpu_that_comes_online_is_a_gap(root):
    switch = Path("/sys/devices/system/cpu/cpu1/online")
    switch.write_text("0")
    try:
        report = root.record_script(f"echo 1 >{switch}", flags=["-q", "--capture", "perf"])
    finally:
        switch.write_text("1")
    assert report.row("gaps", "cpus_unwatched")["count"] == 1


def test_python_frames_need_no_perf_even_under_yama(anywhere):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    scope.write_text("1")
    try:
        report = anywhere.record(PYTHON, "-ISc",
                                 "def spin():\n for _ in range(10**6): pass\nspin()")
    finally:
        scope.write_text("0")
    assert "spin" in [row["name"] for row in report["functions"]]


def test_record_sees_the_whole_host(root):
    start_burning(root)
    root.call("longpole", "record", "-q", "-a", "-d", "1s")
    report = root.report()
    assert "workload" in [row["name"] for row in report["commands"]]
    assert "burn_thread" in [row["name"] for row in report["functions"]]
    assert "[kernel.kallsyms]" in [row["module"] for row in report["functions"]]


def test_stat_counts_the_whole_host(root):
    root.call("longpole", "stat", "-a", "-e", "cpu-clock,cs", "-d", "1s", "-o", "longpole.data")
    clock, switches = root.report()["counters"]
    assert clock["value"] == pytest.approx(2 * clock["duration_ns"], rel=0.1)
    assert clock["duration_ns"] > 900 * MS and switches["value"] > 0


RECORD_HOST = "longpole", "record", "-q", "-a", "-d", "1ms"


def test_each_remedy_for_the_whole_host_works(root):
    advice = root.call(*with_capabilities("CAP_KILL"), *RECORD_HOST, status=1).stderr
    assert "whole host needs privilege" in advice
    (capability,) = re.findall(r"CAP_\w+", advice)
    root.call(*with_capabilities(capability), *RECORD_HOST)
    with following(advice):
        root.call(*with_capabilities("CAP_KILL"), *RECORD_HOST)


def test_the_unit_is_told_the_least_that_it_needs(root):
    unit = (SOURCE / "packaging/agent/longpole-agent.service").read_text()
    as_unit = with_capabilities(re.search("^AmbientCapabilities=(.*)", unit, re.MULTILINE)[1])
    advice = root.call(*as_unit, *RECORD_HOST, status=1).stderr
    assert advice.endswith("paranoid=2\n")
    with following(advice):
        root.call(*as_unit, *RECORD_HOST)


def test_a_container_is_told_of_the_sysctl_too(anywhere):
    anywhere.perf_errno = errno.EPERM
    advice = " ".join(anywhere.call("longpole", "doctor").stdout.split())
    assert "paranoid=2. Then start the container with --cap-add PERFMON" in advice


def test_anothers_process_needs_more_than_perfmon(anywhere):
    advice = anywhere.call("longpole", "stat", "-e", "migrations", "-p", "1", "-d", "1ms").stdout
    assert "CAP_SYS_ADMIN" in advice and "PERFMON" not in advice
