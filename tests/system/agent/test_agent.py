"""`longpole agent`: its windows, its folder, and what must not stop it."""

import errno
import os
import re
import shutil
import signal
import subprocess
import urllib.error
from datetime import datetime, timezone
from pathlib import Path

import pytest
from agents import COUNTING, FAST, Agent, busy, idle, start_in
from harness import BUILD, MS, SOURCE, USER, only_in_guest, state_of, wait_until
from profiles import build_split, share
from windows import write_window

from bench.cgroup_tree import own_cgroup

OLD_KALLSYMS = "kallsyms-00000000-0000-0000-0000-000000000000"
LONG = "--interval", "1h", "--duration", "1h"


def needs_kernel_names():
    with open("/proc/kallsyms") as symbols:
        if not any(int(line.split()[0], 16) for line in symbols):
            pytest.skip("the kernel's addresses are hidden")


def start_of(window):
    stamp = datetime.strptime(window.name[:29], "longpole-%Y%m%dT%H%M%S.%fZ")
    return stamp.replace(tzinfo=timezone.utc).timestamp()


@pytest.mark.parametrize("words, status, cause", [
    ("-p 5", 2, "--dir"), ("--dir d -p 5 --mode trace", 2, 'record or stat, not "trace"'),
    ("--dir d -p 5 -G x", 2, "only one of"), ("--dir d -p 5 --interval 0", 2, "--interval"),
    ("--dir d -p 5 --duration never", 2, "--duration"), ("--dir d -p 5 --max-size big", 2, "500M"),
    ("--dir d -p 5 --listen 70000", 2, "ADDR:PORT"), ("--dir d -p 5 -e nonsense", 2, "nonsense"),
    ("--dir d -p 5 --mode stat -F 9", 2, "no -F"), ("--dir d -p 5 stray", 2, "after --"),
    ("--dir d -p 5 --push-ca x", 2, "need --push"), ("--dir d -p 5 --push x", 2, "http or https"),
    ("--dir d -p 2147483647", 1, "no process"), ("--dir d -p 5 --mode x -- true", 125, "--mode"),
    ("--dir d -p 5 -- no-such-command", 127, "No such file"),
])
def test_refusals(anywhere, words, status, cause):
    anywhere.perf_errno = errno.EPERM
    assert cause in anywhere.call("longpole", "agent", *words.split(), status=status).stderr
    assert list(anywhere.directory.iterdir()) == []


def test_only_its_own_executable_links_the_network(tools):
    ours, agents = (subprocess.check_output(["readelf", "-d", tools / path], text=True)
                    for path in ("bin/longpole", "lib/longpole/longpole-agent"))
    assert all(name in agents and name not in ours for name in ("libcurl", "libmicrohttpd"))


def test_forever_leaves_no_gap_and_a_signal_ends_it_whole(sampler, timing):
    agent = Agent(sampler, *busy(sampler), "--interval", "400ms", "--duration", "forever")
    agent.wait_for_windows(3)
    agent.stop(signal.SIGINT)
    report = sampler.report("windows")
    windows = report["windows"]
    assert agent.windows("") == agent.windows() and all(row["complete"] for row in windows)
    assert {path.stat().st_mode & 0o777 for path in agent.windows()} == {0o600}
    with timing:
        for before, after in zip(windows, windows[1:]):
            assert after["start_ns"] == pytest.approx(before["end_ns"], abs=MS)
        assert windows[1]["end_ns"] - windows[1]["start_ns"] == pytest.approx(400 * MS, abs=MS)
        assert start_of(agent.windows()[1]) * 1e9 == pytest.approx(
            report["source"]["start_unix_ns"] + windows[1]["start_ns"], abs=5 * MS)
        assert all(row["busiest"] == "workload" for row in windows[:3])


def test_a_window_names_functions_with_no_binary_left(root, cgroup):
    needs_kernel_names()
    build_split(root)
    start_in(root, cgroup, "./split", "100000")
    start_in(root, cgroup, "dd", "if=/dev/zero", "of=/dev/null", "bs=1M")
    agent = Agent(root, "-G", cgroup.name, "--duration", "400ms", "--keep-kallsyms")
    agent.wait_for_windows(1)
    agent.stop()
    (kallsyms,) = agent.folder.glob("kallsyms-*")
    assert kallsyms.stat().st_mode & 0o777 == 0o600 and " _stext\n" in kallsyms.read_text()
    inode = kallsyms.stat().st_ino
    Agent(root, *idle(root), *COUNTING, "--keep-kallsyms").stop()
    assert [path.stat().st_ino for path in agent.folder.glob("kallsyms*")] == [inode]

    shutil.copyfile(agent.windows()[0], root.directory / "copy")
    (root.directory / "split").unlink()
    root.uid = USER
    report = root.report("copy")
    assert share(report, "heavy") > 10 and share(report, "vfs_read") > 10


def test_the_units_capabilities_are_enough(root, cgroup):
    needs_kernel_names()
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("this kernel wants CAP_SYS_ADMIN for perf")
    unit = (SOURCE / "packaging/agent/longpole-agent.service").read_text()
    names = re.search("^AmbientCapabilities=(.*)", unit, re.MULTILINE).group(1)
    wanted = names.lower().replace("cap_", "+").replace(" ", ",")
    build_split(root).chmod(0o700)
    start_in(root, cgroup, "./split", "100000")
    start_in(root, cgroup, "dd", "if=/dev/zero", "of=/dev/null", "bs=1M")
    agent = Agent(root, "-G", cgroup.name, "--duration", "400ms", prefix=[
        "prlimit", "--memlock=0", "setpriv", f"--reuid={USER}", f"--regid={USER}",
        "--clear-groups", f"--inh-caps={wanted}", f"--ambient-caps={wanted}"])
    agent.wait_for_windows(1)
    agent.stop()
    report = root.report("windows")
    assert share(report, "heavy") > 10 and share(report, "vfs_read") > 10


@only_in_guest
def test_the_whole_host_is_the_default(root):
    busy(root)
    agent = Agent(root, "--duration", "3s")
    agent.wait_for_windows(1)
    metrics = agent.metrics()
    agent.stop()
    assert root.report("windows").named("workload")
    assert metrics['longpole_events_total{event="context-switches",scope="host"}'] > 0
    assert any(name.startswith("longpole_sampled_cpu_seconds_total{") for name in metrics)


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -USR1 $$", -signal.SIGUSR1)])
def test_it_ends_as_its_command_does(anywhere, script, status):
    done = anywhere.call("longpole", "agent", "--dir", "w", *idle(anywhere), *COUNTING, "--",
                         "sh", "-c", f"cat; {script}", stdin="through", status=status)
    assert done.stdout == "through"
    assert [row["complete"] for row in anywhere.report("w")["windows"]] == [True]


def test_a_child_from_before_the_window_counts_for_its_root(shell):
    parent = shell.start("sh", "-c", "workload burn 200000; true")
    agent = Agent(shell, "-p", str(parent.pid), *COUNTING, *FAST)
    agent.wait_for_windows(2)
    agent.stop()
    (total,) = shell.report("windows")["counter_totals"]
    assert total["scope"] == f"pid-{parent.pid}"
    assert 0.05 < total["value"] / total["duration_ns"] < 1.1


def test_a_killed_agent_is_recovered_and_a_second_refused(sampler):
    target = busy(sampler)
    agent = Agent(sampler, *target, *LONG)
    refusal = sampler.call("longpole", "agent", "--dir", "./windows/", *target, status=1).stderr
    assert "another agent is using" in refusal
    agent.wait_for_a_chunk()
    (unfinished,), (child,) = agent.windows(".part"), agent.children()
    agent.wait_for(lambda: sampler.report(unfinished)["profile"]["samples"])
    assert "no finished window" in sampler.call("longpole", "report", "windows", status=1).stderr
    agent.process.kill()
    wait_until(lambda: state_of(child) in (None, "Z"))
    with unfinished.open("ab") as file:
        file.write(b"\x5d\x2a\x4d\x18 half of a chunk")
    agent = Agent(sampler, *target, *COUNTING, *FAST)
    agent.wait_for_windows(1)
    assert agent.total("recovered_windows") == 1
    agent.stop()
    report = sampler.report("windows")
    assert [path.name for path in agent.windows("-cut.data")] == [unfinished.stem + "-cut.data"]
    assert report["windows"][0]["samples"] and not report["windows"][0]["complete"]
    assert "windows_cut" in report.kinds("gaps") and "damaged" not in report.kinds("gaps")


def test_retention_deletes_only_its_own(anywhere):
    target = idle(anywhere)
    agent = Agent(anywhere, *target, *COUNTING, *FAST)
    agent.wait_for_windows(1)
    agent.stop()
    window, ancient = agent.windows()[0], "longpole-20010101T000000.000Z.data"
    others = ["mine.data", ancient + ".bak", ancient.replace(".000", ".001"), "kallsyms-mine"]
    for name in ancient, *others:
        shutil.copyfile(window, agent.folder / name)
    (agent.folder / others[2]).write_text("named as a window, but none")
    links = [ancient.replace(".000", ".002"), ancient.replace(".data", ".part"), OLD_KALLSYMS]
    for name in links:
        (agent.folder / name).symlink_to("mine.data")
    others += links
    limit = 3 * window.stat().st_size + 50
    agent = Agent(anywhere, *target, *COUNTING, "--interval", "50ms", "--duration", "30ms",
                  "--max-size", str(limit))
    assert window.exists() and not (agent.folder / ancient).exists()
    agent.wait_for_more("deleted_files", 4)
    agent.stop()
    ours = [path for path in agent.folder.iterdir() if path.name not in others]
    assert all((agent.folder / name).exists() for name in others) and not window.exists()
    assert len(ours) >= 2 and sum(path.stat().st_size for path in ours) <= limit


def test_the_newest_window_outlasts_a_long_shutdown(anywhere):
    folder = anywhere.directory / "windows"
    anywhere.call("mkdir", folder)
    older, newest = (write_window(folder, start, 1, []) for start in (10**9, 10**9 + 120))
    (folder / OLD_KALLSYMS).touch()
    os.utime(folder / OLD_KALLSYMS, (10**9 + 122, 10**9 + 122))
    agent = Agent(anywhere, *idle(anywhere), *COUNTING, *LONG)
    assert newest.exists() and (folder / OLD_KALLSYMS).exists() and not older.exists()
    agent.wait_for_a_chunk()
    agent.stop()
    assert len(list(folder.iterdir())) == 1 and not newest.exists()


def test_a_deleted_folder_comes_back_with_the_window_in_progress(anywhere):
    agent = Agent(anywhere, *idle(anywhere), *COUNTING, *LONG)
    agent.wait_for_a_chunk()
    shutil.rmtree(agent.folder)
    agent.stop()
    assert [row["complete"] for row in anywhere.report("windows")["windows"]] == [True]


def test_a_full_disk_is_logged_once_and_loses_nothing(root):
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("cannot make a mount namespace")
    (root.directory / "disk").mkdir()
    agent = Agent(root, *busy(root), *FAST, folder="disk", prefix=[
        "unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=256k none disk; exec "$@"', "-"])
    agent.folder = Path(f"/proc/{agent.process.pid}/root{agent.folder}")
    agent.wait_for_windows(1)
    with pytest.raises(OSError, match="No space"):
        (agent.folder / "filler").write_bytes(bytes(1 << 20))
    kept = {path: path.read_bytes() for path in agent.windows()}

    def measured():
        return max(value for name, value in agent.metrics().items() if "measured" in name)

    agent.wait_for_more("cycle_failures")
    before = measured()
    agent.wait_for_more("cycle_failures", 2)
    assert measured() > before and agent.log().count("No space left") == 1
    with pytest.raises(urllib.error.HTTPError, match="503"):
        agent.get("/healthz")
    (agent.folder / "filler").unlink()
    agent.wait_for(lambda: "succeeding again" in agent.log())
    assert agent.get("/healthz").status == 200 and len(agent.windows()) > len(kept)
    assert all(path.read_bytes() == content for path, content in kept.items())
    agent.stop()


def test_a_stepped_clock_neither_expires_nor_delays(anywhere):
    shutil.copy(BUILD / "tests/libstepped_clock.so", anywhere.directory)
    agent = Agent(anywhere, *idle(anywhere), *COUNTING, *FAST, "--max-age", "1h",
                  prefix=["env", "LD_PRELOAD=./libstepped_clock.so"])
    agent.wait_for_windows(1)
    for years in 1, -1:
        anywhere.write("step", str(years * 365 * 86400))
        agent.wait_for_more(count=3)
    assert agent.total("deleted_files") == agent.total("cycle_failures") == 0
    agent.stop()
    starts = [start_of(path) for path in agent.windows()]
    assert len(starts) >= 7 and starts[-1] - starts[0] > 729 * 86400


def test_a_cycle_that_dies_or_hangs_does_not_stop_the_next(anywhere):
    agent = Agent(anywhere, *idle(anywhere), *COUNTING, "--interval", "300ms",
                  "--duration", "forever")

    def signal_next_cycle(how):
        earlier = set(agent.children())
        (pid, *_) = agent.wait_for(lambda: set(agent.children()) - earlier)
        os.kill(pid, how)
        return pid

    hung = signal_next_cycle(signal.SIGSTOP)
    signal_next_cycle(signal.SIGKILL)
    agent.wait_for(lambda: "process died" in agent.log())
    count = len(agent.windows())
    agent.wait_for(lambda: "took too long" in agent.log())
    assert agent.total("cycle_failures") == 2 and len(agent.windows()) > count + 2
    agent.wait_for(lambda: hung not in agent.children())
    agent.stop()


def test_ended_processes_never_turn_into_the_whole_host(anywhere):
    anywhere.perf_errno = errno.EPERM
    target = anywhere.start("sleep", "1000")
    agent = Agent(anywhere, "-p", str(target.pid), *COUNTING, *FAST)
    target.kill()
    agent.wait_for_more("cycle_failures", 2)
    assert agent.log().count("have ended") == 1 and "host" not in str(agent.metrics())
    agent.stop()


def test_with_perf_refused_it_warns_once_and_still_counts(anywhere):
    anywhere.perf_errno = errno.EPERM
    target = busy(anywhere)
    agent = Agent(anywhere, *target, *FAST)
    agent.wait_for_more("cycle_failures", 3)
    name = f'longpole_cpu_seconds_total{{event="task-clock",scope="pid-{target[1]}"}}'
    assert agent.metrics()[name] > 0 and agent.log().count("cannot sample") == 1
    agent.stop()
    assert "stacks_unavailable" in anywhere.report("windows").kinds("gaps")


def test_a_cgroup_that_perf_cannot_follow_gets_one_warning(root):
    hierarchy = Path("/sys/fs/cgroup/cpuacct")
    if not os.access(hierarchy, os.W_OK):
        pytest.skip("there is no v1 hierarchy for cpuacct")
    with own_cgroup(hierarchy) as cgroup:
        start_in(root, cgroup, "workload", "burn", "200000")
        agent = Agent(root, "-G", str(cgroup), *COUNTING, *FAST)
        agent.wait_for_more(count=3)
        metrics = agent.metrics()
        root.end_all()
    assert metrics[f'longpole_cpu_seconds_total{{cgroup="{cgroup.name}",event="task-clock"}}'] > 0
    assert agent.log().count("warning") == 1 and "perf_event controller" in agent.log()


def test_a_thousand_cgroups_come_and_go_with_few_descriptors(root, cgroup):
    agent = Agent(root, "-G", f"{cgroup.name}/*", *FAST, prefix=["prlimit", "--nofile=256"])
    agent.wait_for_more()
    baseline = agent.descriptors()
    for number in range(1000):
        (cgroup / str(number)).mkdir()
    for kind in "targets_skipped", "targets_unsampled":
        name = f'longpole_agent_gaps_total{{kind="{kind}"}}'
        agent.wait_for(lambda name=name: agent.metrics().get(name, 0) > 900)
    for number in range(1000):
        (cgroup / str(number)).rmdir()
    agent.wait_for_more(count=2)
    agent.wait_for(lambda: agent.descriptors() <= baseline)
    assert agent.total("cycle_failures") == 0 and agent.log().count("do not exist") == 1
    agent.stop()


def test_a_huge_binary_in_little_memory(sampler):
    with build_split(sampler).open("ab") as binary:
        binary.truncate(1 << 30)
    target = sampler.start("./split", "100000")
    agent = Agent(sampler, "-p", str(target.pid), "--duration", "300ms")
    agent.wait_for_more()
    metrics = agent.metrics()
    agent.stop()
    assert metrics["longpole_agent_window_peak_memory_bytes"] < 100e6
    assert share(sampler.report("windows"), "heavy") > 30
