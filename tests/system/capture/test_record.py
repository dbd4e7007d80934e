"""`longpole record`. The whole host is only ever asked for by a user who will be refused."""

import errno
import signal
from pathlib import Path

import pytest
from harness import MS, PERFMON_HELPS, PYTHON, needs_root, wait_until
from profiles import build_split, share, whole_share


def record(shell, *arguments):
    shell.call("longpole", "record", "-q", "-F", "999", *arguments)
    return shell.report()


def start_until(shell, name, *command):
    process = shell.start(*command)
    wait_until(lambda: name + "\n" in [
        path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/comm")])
    return process


def test_a_thread_that_was_there_already(sampler):
    build_split(sampler)
    process = start_until(sampler, "early", "./split", "20000", "threads", "early")
    report = record(sampler, "-p", f"{process.pid},{process.pid}", "-d", "300ms")
    assert [row["name"] for row in report["thread_names"]] == ["early"]
    assert share(report, "heavy") > 50 and whole_share(report) >= 95
    assert report["profile"]["sampled_cpu_ns"] <= report["job"]["wall_ns"] * 1.1
    assert report["job"]["complete"] and report["job"]["wall_ns"] >= 300 * MS
    assert (report["critical_path"], report["job"]["cpu_ns"]) == ([], None)
    assert process.poll() is None


def test_later_children_and_an_early_end(sampler):
    build_split(sampler)
    process = start_until(sampler, "sh", "sh", "-c",
                          "until [ -s longpole.data ]; do sleep 0.01; done; ./split 150; true")
    report = record(sampler, "-p", str(process.pid), "-d", "1h")
    assert share(report, "heavy") > 30 and report.named("split") and report["job"]["complete"]


def test_an_interrupt_ends_it_whole(sampler):
    process = start_until(sampler, "workload", "workload", "burn", "20000")
    recorder = sampler.start("longpole", "record", "-p", str(process.pid), "-d", "1h")
    wait_until(lambda: (sampler.directory / "longpole.data").exists()
               and (sampler.directory / "longpole.data").stat().st_size > 100)
    recorder.send_signal(signal.SIGINT)
    assert "Saved longpole.data" in recorder.communicate()[1] and recorder.returncode == 0
    assert sampler.report()["job"]["complete"]


def test_it_outlasts_a_hangup_under_nohup(sampler):
    process = start_until(sampler, "sleep", "sleep", "100")
    recorder = sampler.start("nohup", "longpole", "record", "-p", str(process.pid), "-d", "1")
    wait_until((sampler.directory / "longpole.data").exists)
    recorder.send_signal(signal.SIGHUP)
    recorder.communicate()
    assert sampler.report()["job"]["wall_ns"] >= 1000 * MS


def test_python_with_or_without_perf(shell):
    process = shell.start(PYTHON, "-uc", "def forever():\n print()\n while True: pass\nforever()")
    process.stdout.readline()
    report = record(shell, "-p", str(process.pid), "-d", "200ms")
    assert share(report, "forever") > 80
    assert ("stacks_unavailable" in report.kinds("gaps")) != shell.has_perf


def test_only_the_cgroups_that_are_named_and_each_sample_once(root, cgroup):
    for name in "inside", "outside":
        build_split(root, name)
    (cgroup / "below").mkdir()
    root.start("./outside", "20000")
    start_until(root, "inside", "sh", "-c",
                f"echo $$ >{cgroup}/below/cgroup.procs; exec ./inside 20000")
    report = record(root, "-G", f"{cgroup.name},{cgroup.name}/b*", "-d", "300ms")
    assert [row["name"] for row in report["commands"]] == ["inside"]
    assert share(report, "heavy") > 50
    assert report["profile"]["sampled_cpu_ns"] <= report["job"]["wall_ns"] * 1.1


def test_a_cgroup_needs_privilege(root, cgroup):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("this machine lets everyone sample cgroups")
    root.uid = 65534
    message = root.call("longpole", "record", "-G", cgroup.name, "-d", "1", status=1).stderr
    assert "needs privilege" in message and ("CAP_PERFMON" in message) == PERFMON_HELPS


def test_the_host_needs_privilege(anywhere):
    anywhere.perf_errno = errno.EACCES
    message = anywhere.call("longpole", "record", "-a", "-d", "1", status=1).stderr
    assert "whole host needs privilege" in message
    assert not (anywhere.directory / "longpole.data").exists()


@needs_root
def test_another_users_process(sampler):
    user, sampler.uid = sampler.uid, 1
    process = start_until(sampler, "sleep", "sleep", "100")
    sampler.uid = user
    message = sampler.call("longpole", "record", "-p", str(process.pid), "-d", "1", status=1).stderr
    assert "another user's" in message


@pytest.mark.parametrize("arguments, status, cause", [
    ("-d 1", 2, "one of -p, -G and -a"), ("-p 5 -G x -d 1", 2, "one of -p, -G and -a"),
    ("-p 5", 2, "needs a duration"), ("-p 5 -d soon", 2, "-d takes"), ("-p x -d 1", 2, "-p takes"),
    ("-p 5 -d 1 -- make", 2, "no command"), ("-p 2147483647 -d 1", 1, "no process 2147483647"),
    ("-G no-such-cgroup -d 1", 1, "no-such-cgroup"),
])
def test_refusals(anywhere, arguments, status, cause):
    anywhere.perf_errno = errno.EPERM
    assert cause in anywhere.call("longpole", "record", *arguments.split(), status=status).stderr
