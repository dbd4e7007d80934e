"""`longpole record --waits`: jobs that were running before it came."""

import subprocess
from pathlib import Path

from harness import MS, PYTHON, state_of, wait_until

DEADLOCK = """
import pathlib, threading
lock = threading.Lock()
def stuck():
    with lock:
        pathlib.Path("ready").write_text("yes")
        lock.acquire()
stuck()
"""

# Each worker starts the next and ends. The idle threads make attaching slow.
RELAY = """
import pathlib, threading, time
def leg():
    end = time.thread_time() + 0.004
    while time.thread_time() < end:
        pass
    threading.Thread(target=leg).start()
for _ in range(300):
    threading.Thread(target=time.sleep, args=(60,)).start()
leg()
pathlib.Path("ready").write_text("yes")
time.sleep(60)
"""
WITHOUT_FIRST_THREAD = """
import ctypes, threading, time
threading.Thread(target=time.sleep, args=(60,)).start()
ctypes.CDLL(None).pthread_exit(0)
"""


def follow(shell, *arguments):
    shell.call("longpole", "record", "-q", "--waits", *arguments)
    return shell.report()


def test_a_job_that_hangs_shows_where(bpf):
    job = bpf.start(PYTHON, "-c", DEADLOCK)
    bpf.wait_for_file("ready")
    wait_until(lambda: state_of(job.pid) == "S")
    report = follow(bpf, "-p", str(job.pid), "-d", "400ms")
    (wait,) = report["waits"]
    assert (wait["reason"], wait["total_ns"]) == ("lock", report["job"]["wall_ns"])
    assert "stuck" in wait["stack"]
    assert (report["job"]["cpu_ns"], report["job"]["exit_code"]) == (0, None)
    assert "joined_late" in report.kinds("gaps") and job.poll() is None
    assert bpf.text().splitlines()[0].endswith("1 process")


def test_descendants_old_and_new_are_followed_until_the_first_ends(bpf, timing):
    stranger = bpf.start("sleep", "60")
    job = bpf.start("sh", "-c", "while [ $((i += 1)) -lt 50000 ]; do :; done;"
                    "(echo yes >ready; read -r go; slow stage 300) | sh -c 'cat; :' --token=x; :",
                    stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    bpf.wait_for_file("ready")
    earlier_cpu_ns = int(Path(f"/proc/{job.pid}/schedstat").read_text().split()[0])
    recorder = bpf.start("longpole", "record", "--waits", "-p", str(job.pid), "-d", "1h")
    wait_until((bpf.directory / "longpole.data").exists)
    job.communicate("go\n")
    assert "Saved longpole.data" in recorder.communicate()[1]
    report = bpf.report()
    assert report["processes"][0]["pid"] == job.pid
    assert report["processes"][0]["cpu_ns"] < earlier_cpu_ns / 2
    assert stranger.pid not in [process["pid"] for process in report["processes"]]
    with timing:
        assert not [segment for segment in report["critical_path"] if segment["inferred"]]
    assert report.path_share("slow stage") * report["job"]["wall_ns"] > 250 * MS
    assert "--token=" in bpf.all_that_is_kept() and "token=x" not in bpf.all_that_is_kept()


def test_threads_that_are_born_while_it_joins_are_sampled(bpf):
    job = bpf.start(PYTHON, "-c", RELAY)
    bpf.wait_for_file("ready")
    report = follow(bpf, "-p", str(job.pid), "-d", "500ms", "-F", "999")
    assert report["profile"]["samples"] > report["job"]["cpu_ns"] / MS / 4 > 0
    assert ";leg" in bpf.call("longpole", "export", "--format", "folded").stdout


def test_without_waits_it_says_that_it_may_have_missed_them(sampler):
    job = sampler.start(PYTHON, "-c", RELAY.replace("0.004", "0"))
    sampler.wait_for_file("ready")

    def says_so():
        sampler.call("longpole", "record", "-q", "-p", str(job.pid), "-d", "10ms")
        return "threads_missed" in sampler.report().kinds("gaps")
    wait_until(says_so)


def test_a_thread_stands_for_its_process_though_the_first_has_ended(bpf):
    job = bpf.start(PYTHON, "-c", WITHOUT_FIRST_THREAD)
    wait_until(lambda: state_of(job.pid) == "Z")
    (tid,) = {path.name for path in Path(f"/proc/{job.pid}/task").iterdir()} - {str(job.pid)}
    (process,) = follow(bpf, "-p", tid, "-d", "50ms")["processes"]
    assert (process["pid"], process["argv"][:2]) == (job.pid, [str(PYTHON), "-c"])


def test_a_cgroup_and_those_below_it(bpf, cgroup):
    (cgroup / "below").mkdir()
    jobs = []
    for folder, seconds in (cgroup, "61"), (cgroup / "below", "62"):
        jobs.append(bpf.start("sh", "-c", f"echo $$ >{folder}/cgroup.procs; exec sleep {seconds}"))
        wait_until(lambda: Path(f"/proc/{jobs[-1].pid}/comm").read_text() == "sleep\n")
    report = follow(bpf, "-G", cgroup.name, "-d", "100ms")
    assert {process["pid"]: process["argv"] for process in report["processes"]} == {
        jobs[0].pid: ["sleep", "61"], jobs[1].pid: ["sleep", "62"]}


def test_a_recorder_that_descends_from_its_target_leaves_itself_out(bpf):
    bpf.call("sh", "-c", "longpole record -q --waits -p $$ -d 100ms; true")
    assert [process["argv"][0] for process in bpf.report()["processes"]] == ["sh"]


def test_refusals_name_their_cause_and_keep_the_old_recording(bpf, cgroup):
    old = bpf.write("longpole.data", "old")
    for target, status, words in [(["-p", "4194305"], 1, "there is no process 4194305"),
                                  (["-G", cgroup.name], 1, "no process in those cgroups"),
                                  (["-a"], 2, "name it with -p or -G")]:
        assert words in bpf.call("longpole", "record", "-w", "-d", "1s", *target,
                                 status=status).stderr
    assert old.read_text() == "old"


def test_whole_cpus_are_sampled_for_the_job_alone(bpf):
    """No process lives for an interval, so events that follow threads would take no sample."""
    bpf.start("decoy", "burn", "60000")
    report = bpf.record_script("while [ $((i += 1)) -lt 100 ]; do workload burn 2; done",
                               flags=("-q", "-F", "99"))
    assert report["profile"]["samples"] > 8
    assert "decoy" not in bpf.all_that_is_kept()
