"""The limits of the machine, and what processes ask of the kernel, are read without privilege."""

import os
import sys
from pathlib import Path

import pytest
from harness import IS_ROOT
from recording_format import CPU_QUOTA, MACHINE, MEMORY_LIMIT, MS, RESOURCES, read_records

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


def last_record(shell, kind):
    return [each for each in read_records(shell.directory / "longpole.data")
            if each.kind == kind][-1]


def test_a_mask_and_a_nice_level_inside_the_job(anywhere):
    cpus = os.sched_getaffinity(0)
    anywhere.record("taskset", "-c", str(min(cpus)), "nice", "-n", "19", "sleep", "0.3")
    assert last_record(anywhere, RESOURCES).values[6:8] == [1, 39]
    assert last_record(anywhere, MACHINE).values[:2] == [os.cpu_count(), len(cpus)]


V2_FILES = r"""
counts() {
    printf 'usage_usec 5\nnr_periods 90\nnr_throttled %d\nthrottled_usec %d000\n' $1 $1 > new
    mv new cpu.stat
    printf 'low 0\nhigh %d\nmax %d\noom 0\noom_kill %d\n' $1 $1 $1 > memory.events
    printf 'anon 1\nworkingset_refault_anon %d\nworkingset_refault_file %d\n' $1 $1 > memory.stat
    echo "some avg10=0.00 avg60=0.00 avg300=0.00 total=$1" > memory.pressure
    cp memory.events new && mv new memory.events.local
}
cd /sys/fs/cgroup
"""


def test_the_files_of_cgroup_v2(root):
    """They are stand-ins, in a mount namespace, since a machine has each controller in one only."""
    if "0::/" not in Path("/proc/self/cgroup").read_text() or root.call(
            "unshare", "-m", "true").returncode:
        pytest.skip("this needs cgroup v2, and a mount namespace")
    root.write("job.sh", V2_FILES + "counts 10")
    root.write("outer.sh", "mount -t tmpfs none /sys/fs/cgroup" + V2_FILES + """counts 3
        echo '50000 100000' > cpu.max; echo max > memory.max; echo 4096000 > memory.high
        cd "$OLDPWD" && exec longpole run -- sh job.sh""")
    assert root.call("unshare", "-m", "sh", "-e", "outer.sh").returncode == 0
    assert last_record(root, MEMORY_LIMIT).values[1:6] == [
        4096000, 14, 7, 14 * os.sysconf("SC_PAGESIZE"), 7000]
    assert last_record(root, CPU_QUOTA).values[1:5] == [50 * MS, 100 * MS, 7, 7 * MS]
