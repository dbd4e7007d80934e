"""The limits of the machine, and what processes ask of the kernel, are read without privilege."""

import os
import sys
from pathlib import Path

import pytest
from harness import IS_ROOT
from recording_format import MS

from bench.cgroup_tree import own_cgroup

MIB = 2**20
SPIN = "import time\nwhile time.process_time() < 0.08: pass"


@pytest.fixture
def quota(shell):
    """A cgroup that the tests' user may join, with a tenth of a CPU."""
    v1, v2 = Path("/sys/fs/cgroup/cpu"), Path("/sys/fs/cgroup")
    hierarchy = v1 if v1.is_dir() else v2
    if not IS_ROOT or not os.access(hierarchy / "cgroup.procs", os.W_OK):
        pytest.skip("no cgroup can be made here")
    with own_cgroup(hierarchy) as path:
        limit = path / ("cpu.cfs_quota_us" if hierarchy == v1 else "cpu.max")
        if not limit.exists():
            pytest.skip("a new cgroup has no CPU controller")
        limit.write_text("10000")
        if hierarchy == v1:
            os.chown(path / "cgroup.procs", shell.uid, -1)
        else:  # There the move needs the right to write to the root's list too.
            shell.uid = 0
        yield path
        shell.end_all()


@pytest.mark.parametrize("is_inside", [False, True])
def test_a_quota_around_the_job_or_inside_it(shell, quota, is_inside):
    join = ["sh", "-c", f'echo $$ > {quota}/cgroup.procs && exec "$@"', "sh"]
    run, spin = ["longpole", "run", "--"], [sys.executable, "-S", "-c", SPIN]
    assert shell.call(*(run + join if is_inside else join + run), *spin).returncode == 0
    report = shell.report()
    assert report["job"]["throttled_ns"] > 150 * MS
    assert f"cgroup `{quota.name}`" in report.row("findings", "cpu_quota")["message"]


def test_a_childs_reads_are_not_its_parents(shell):
    report = shell.record("sh", "-c", "dd if=/dev/zero of=/dev/null bs=1 count=1M status=none; :")
    found = report.row("findings", "tiny_io")
    assert found["subject"] == "dd" and "writes of about 1 byte each" in found["message"]
    assert report["processes"][1]["system_ns"] > 10 * MS


def test_the_peak_adds_up_the_processes(shell):
    hold = ("import os, time\npid = os.fork()\nheld = b'x' * (30 << 20)\n"
            "time.sleep(0.5)\npid and os.wait()")
    report = shell.record(sys.executable, "-S", "-c", hold)
    assert report["job"]["peak_rss_bytes"] > 60 * MIB
