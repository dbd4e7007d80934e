"""`longpole stat -G`, in real cgroups."""

import json
import os
import shutil
import signal
import time

import pytest
from harness import MS, USER, Report

PAGES_IN_A_MIB = (1 << 20) // os.sysconf("SC_PAGESIZE")
SIZES = ("a", 100), ("b", 200)


def inside(cgroup, command):
    cgroup.mkdir(exist_ok=True)
    return f"sh -c 'echo $$ >{cgroup}/cgroup.procs; exec {command}'"


def stat(shell, *words):
    return Report(json.loads(shell.call("longpole", "stat", "--json", *words).stdout))


def rows_of(report):
    return {(os.path.basename(row["cgroup"]), row["name"]): row for row in report["counters"]}


def test_each_event_is_counted_for_each_cgroup(root, cgroup):
    (cgroup / "idle").mkdir()
    script = "; ".join(inside(cgroup / name, f"workload touch {size}") for name, size in SIZES)
    rows = rows_of(
        stat(
            root,
            "-e",
            "page-faults,task-clock",
            "-G",
            f"{cgroup.name}/?,{cgroup}/idle",
            "-G",
            f"/{cgroup.name}/a",
            "--",
            "sh",
            "-c",
            script,
        )
    )
    assert len(rows) == 6 and rows["a", "page_faults"]["cgroup"] == f"{cgroup.name}/a"
    assert rows["a", "page_faults"]["value"] == pytest.approx(100 * PAGES_IN_A_MIB, rel=0.01)
    assert rows["b", "page_faults"]["value"] == pytest.approx(200 * PAGES_IN_A_MIB, rel=0.01)
    assert (rows["idle", "task_clock"]["state"], rows["idle", "task_clock"]["value"]) == (
        "not_counted",
        None,
    )


@pytest.mark.parametrize("events", ["task-clock", "task-clock,faults"], ids=["own", "borrowed"])
def test_it_agrees_with_perf_over_the_same_run(root, cgroup, events, timing):
    if not shutil.which("perf", path="/usr/bin"):
        pytest.skip("perf is not installed")
    # perf wants -a beside -G, and then counts only that cgroup.
    counting = ["-x,", "-e", events, "-G", f"{cgroup.name}/a", "--"]
    done = root.call(
        "perf",
        "stat",
        "-a",
        *counting,
        "longpole",
        "stat",
        *counting,
        "sh",
        "-c",
        inside(cgroup / "a", "workload burn 200 2"),
    )
    ours, theirs = (text.splitlines()[0].split(",") for text in (done.stdout, done.stderr))
    assert float(ours[0]) > 390
    with timing:
        assert float(ours[0]) == pytest.approx(float(theirs[0]), rel=0.03)
    assert (len(ours), ours[1:4], ours[5], ours[7]) == (
        len(theirs),
        theirs[1:4],
        theirs[5],
        theirs[7],
    )


@pytest.mark.parametrize("uid", [0, USER], ids=["perf", "accounts"])
def test_one_that_is_removed_keeps_its_count_and_the_others_go_on(root, cgroup, uid):
    if uid and not (cgroup / "cpu.stat").exists():
        pytest.skip("this hierarchy has no accounts of its own")
    first, second = (
        inside(cgroup / "a", "workload burn 100"),
        inside(cgroup / "b", "workload burn 100"),
    )
    root.uid = uid
    counter = root.start(
        "longpole",
        "stat",
        "--json",
        "-e",
        "task-clock",
        "-G",
        f"{cgroup.name}/*",
        "--",
        "sh",
        "-c",
        "echo up >ready; until [ -e finished ]; do sleep 0.01; done",
    )
    root.wait_for_file("ready")
    root.uid = 0
    root.call("sh", "-c", first)
    time.sleep(0.5 if uid else 0)  # accounts go with their cgroup, so they are read now and then
    root.call("sh", "-c", f"until rmdir {cgroup}/a; do :; done; {second}; touch finished")
    report = Report(json.loads(counter.communicate()[0]))
    assert [(row["partial"], row["value"] > 95 * MS) for row in report["counters"]] == [
        (True, True),
        (False, True),
    ]
    assert "was removed part-way" in report.row("gaps", "target_ended")["message"]
    assert all(row["from_accounts"] for row in report["counters"]) == (
        "from_accounts" in report.kinds("gaps")
    )


def test_one_that_is_removed_unseen_has_no_duration_or_rate(root, cgroup):
    script = f"{inside(cgroup / 'a', 'true')}; until rmdir {cgroup}/a; do :; done"
    words = ["-e", "faults", "-G", f"{cgroup.name}/a", "-d", "60", "--", "sh", "-c", script]
    (row,) = stat(root, *words)["counters"]
    assert row["value"] > 0 and row["partial"]
    assert (row["duration_ns"], row["metric"]) == (None, None)


def stat_in_made_up_mounts(root, mounts, *words):
    """Only this command sees the mounts, in which folders stand for hierarchies."""
    if root.start("unshare", "--mount", "true").wait():
        pytest.skip("cannot make a mount namespace")
    root.write("mounts", "".join(f"none {root.directory}/{line} 0 0\n" for line in mounts))
    # The process that counts is not yet born, so it is /proc/self that has to be replaced.
    bind = ("mkdir proc && mount --bind /proc proc && mount -t tmpfs none /proc && mkdir /proc/self"
            ' && for name in proc/self/exe proc/self/maps proc/self/environ mounts;'
            ' do ln -s "$PWD/$name" /proc/self; done'
            ' && ASAN_OPTIONS=detect_leaks=0 exec "$@"')
    done = root.call(
        "unshare", "--mount", "sh", "-c", bind, "-", "longpole", "stat", "--json", *words
    )
    return Report(json.loads(done.stdout))


def test_a_full_path_fixes_the_hierarchy(root):
    root.write("v1/a/cpuacct.usage", "0\n")
    root.write("v2/a/cpu.stat", "usage_usec 0\n")
    script = "echo 7 >v1/a/cpuacct.usage; echo usage_usec 5 >v2/a/cpu.stat"
    report = stat_in_made_up_mounts(
        root,
        ["v2 cgroup2 rw", "v1 cgroup rw,cpuacct"],
        *("-e", "task-clock", "-G", f"a,{root.directory}/v1/a", "--", "sh", "-c", script),
    )
    assert [(row["cgroup"], row["value"]) for row in report["counters"]] == [
        ("a", 5000),
        (f"{root.directory}/v1/a", 7),
    ]


def test_accounts_that_were_never_read_again_are_not_counted(root):
    root.write("v1/a/cpuacct.usage", "0\n")
    words = ["-e", "task-clock", "-G", "a", "--", "rm", "v1/a/cpuacct.usage"]
    (row,) = stat_in_made_up_mounts(root, ["v1 cgroup rw,cpuacct"], *words)["counters"]
    assert (row["state"], row["value"]) == ("not_counted", None)


def test_with_no_perf_event_controller_there_is_one_warning_and_the_rest_goes_on(root, cgroup):
    for name in "abc":
        root.write(f"cpuacct/{name}/cpuacct.usage", "1000\n")
    script = "echo 8000 >cpuacct/b/cpuacct.usage"
    words = ["-e", "task-clock,cycles", "-G", "*", "--", "sh", "-c", script]
    report = stat_in_made_up_mounts(root, ["cpuacct cgroup rw,cpu,cpuacct"], *words)
    assert [row["value"] for row in report["counters"]] == [0, None, 7000, None, 0, None]
    assert json.dumps(report).count("perf_event controller") == 1


def test_a_lack_of_descriptors_at_any_step_has_a_remedy(root, cgroup):
    (cgroup / "a").mkdir()
    for limit in range(5, 13):
        words = ["longpole", "stat", "-G", f"{cgroup.name}/*", "-d", "1ms"]
        assert "ulimit -n" in root.call("prlimit", f"--nofile={limit}", *words, status=1).stderr


def test_sixty_cgroups_and_ten_events_are_six_hundred_rows(root, cgroup):
    for number in range(60):
        (cgroup / str(number)).mkdir()
    events = [
        "-e",
        "task-clock,cpu-clock,faults,minor-faults,major-faults,cs,migrations,cycles,branches,"
        "instructions",
    ]
    words = ["longpole", "stat", "-x,", *events, "-G", f"{cgroup.name}/*", "-d", "10ms"]
    assert len(root.call("prlimit", "--nofile=64:", *words).stdout.splitlines()) == 600

    message, remedy = root.call("prlimit", "--nofile=64", *words, status=1).stderr.splitlines()
    assert "too few descriptors" in message and "the limit is 64" in message
    enough = remedy.split("`")[1].split()[-1]
    assert len(root.call("prlimit", f"--nofile={enough}", *words).stdout.splitlines()) == 600


@pytest.mark.parametrize("is_pinned", [False, True])
def test_many_cgroups_are_counted_on_every_cpu_and_affinity_is_kept(root, cgroup, is_pinned):
    cpus = sorted(os.sched_getaffinity(0))
    for number in range(20):
        (cgroup / str(number)).mkdir()
    touch = [inside(cgroup / "19", f"taskset -c {cpu} workload touch 50")
             for cpu in (cpus[0], cpus[-1])]
    script = "; ".join([*touch, "grep -h Cpus_allowed: /proc/$PPID/status /proc/$$/status >masks"])
    prefix = ["taskset", "-c", str(cpus[0])] if is_pinned else []
    rows = rows_of(Report(json.loads(root.call(
        *prefix, "longpole", "stat", "--json", "-e", "faults", "-G", f"{cgroup.name}/*", "--",
        "sh", "-c", script).stdout)))
    assert rows["19", "page_faults"]["value"] == pytest.approx(100 * PAGES_IN_A_MIB, rel=0.03)
    assert (root.directory / "masks").read_text() == 2 * root.call(
        *prefix, "grep", "Cpus_allowed:", "/proc/self/status").stdout


def test_cgroups_that_go_while_it_opens_them_are_not_blamed_on_the_machine(root, cgroup):
    for number in range(100):
        (cgroup / str(number)).mkdir()
    stat = root.start("longpole", "stat", "--json", "-e", "faults", "-G", f"{cgroup.name}/*",
                      "-d", "100ms")
    while stat.poll() is None and len(os.listdir(f"/proc/{stat.pid}/fd")) < 110:
        pass
    stat.send_signal(signal.SIGSTOP)
    for number in range(50, 100):
        (cgroup / str(number)).rmdir()
    stat.send_signal(signal.SIGCONT)
    report = Report(json.loads(stat.communicate()[0]))
    assert set(report.kinds("gaps")) <= {"targets_missing", "target_ended"}
    assert ("0", "page_faults") in rows_of(report)
