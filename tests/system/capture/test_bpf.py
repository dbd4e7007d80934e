"""The bpf source: jobs whose answer is known, blamed with no inferred edge."""

import errno
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import recording_format as kinds
from file_uses import Uses
from harness import BUILD, MS, PERFMON_HELPS, PYTHON, USER, need, recorder_of, state_of, wait_until
from waits import DECOY, MOST_OF_THE_WORK, WORK_MS, each_socket

ALONE = ("-q", "--capture", "bpf")


@pytest.fixture(params=["auto", "bpf"])
def flags(request):
    return ("-q", "--capture", request.param)


@pytest.fixture
def blamed_ns(timing):
    def blamed_ns(report, label, place=0):
        """How long it ran on the path. `place` chooses among the processes with that label."""
        with timing:
            assert report.path_ns(inferred=True) == report.path_share("decoy burn") == 0
        assert "bpf_lost" not in report.kinds("gaps")
        return report.path_ns(process=report.named(label)[place]["id"], state="running")
    return blamed_ns


@pytest.mark.parametrize("place", range(3))
def test_the_slow_stage_of_a_pipeline_is_blamed(bpf, flags, place, timing, blamed_ns):
    stages = ["waits stage"] * 3
    stages[place] = f"slow stage {WORK_MS}"
    report = bpf.record_script(f"{'|'.join(stages)} >/dev/null", flags=flags)
    with timing:
        assert blamed_ns(report, "slow stage") > MOST_OF_THE_WORK, report


def test_so_it_is_in_another_users_job(bpf, timing, blamed_ns):
    report = bpf.record_script(f"waits stage | waits stage | slow stage {WORK_MS} >output",
                               flags=["-q", "--user", str(USER), "--capture", "bpf"])
    with timing:
        assert blamed_ns(report, "slow stage") > MOST_OF_THE_WORK, report
    assert {path.name: path.stat().st_uid for path in bpf.directory.iterdir()} == {
        "output": USER, "longpole.data": USER}


@each_socket
def test_a_server_in_the_job_is_blamed_for_its_clients_wait(bpf, flags, make_pair, blamed_ns):
    near, far = make_pair()
    with near, far:
        report = bpf.record(
            "bash", "-c", f"{DECOY} slow server {WORK_MS} <&{far.fileno()} &"
            f"waits client <&{near.fileno()}", flags=flags, pass_fds=[near.fileno(), far.fileno()])
    assert blamed_ns(report, "slow server") > MOST_OF_THE_WORK, report


def test_the_first_process_is_running_before_its_first_switch(bpf, flags):
    report = bpf.record("workload", "burn", "20", flags=flags)
    assert report.path_ns(state="running") >= 12 * MS, report


def test_the_threads_that_hold_a_mutex_are_blamed(bpf, flags, blamed_ns):
    holders = bpf.run("waits", "mutex", str(WORK_MS), flags=flags).stdout.split()
    report = bpf.report()
    assert blamed_ns(report, "waits") > MOST_OF_THE_WORK, report
    assert len(holders) == 2
    for tid in holders:
        assert report.path_ns(tid=int(tid), state="running") > 0.4 * WORK_MS * MS, report


def test_the_holder_of_a_file_lock_is_blamed(bpf, flags, blamed_ns):
    report = bpf.record_script(f"{DECOY} waits flock {WORK_MS}", flags=flags)
    assert blamed_ns(report, "waits", place=1) > MOST_OF_THE_WORK, report


def test_a_busy_helper_that_is_killed_and_waited_for_is_not_blamed(bpf, flags):
    report = bpf.record_script(
        f"exec 2>&-; decoy burn 60000 2 & workload burn {WORK_MS}; kill $!; wait; :", flags=flags)
    assert report.path_ns_of("decoy burn", state="running") < 100 * MS
    assert report.path_ns_of("workload burn") > MOST_OF_THE_WORK


def test_a_process_that_dies_of_a_signal_leads_to_the_sender(bpf, flags, timing):
    report = bpf.record("timeout", "0.2", "decoy", "burn", "60000", flags=flags, status=124)
    with timing:
        assert report.path_ns(inferred=True) == 0, (report["critical_path"], report["gaps"])
        assert report.path_ns(process=0, reason="timer") > 150 * MS


def test_under_ptrace_too_no_edge_is_inferred(bpf, timing, blamed_ns):
    report = bpf.record_script(
        f"waits stage | slow stage {WORK_MS} | waits stage >/dev/null;"
        "seq 20 | xargs -P4 -n1 true; sleep 0.05 & wait", flags=["-q", "--capture", "bpf,ptrace"])
    with timing:
        assert blamed_ns(report, "slow stage") > MOST_OF_THE_WORK, report
    assert report.path_ns_of("sleep 0.05", reason="timer") > 45 * MS
    assert {wait["peer"] for wait in report["waits"]} == {None, "lp-tracer"}


def test_without_stacks_perf_is_used_only_if_named(bpf):
    report = bpf.record("true", flags=["-q", "--no-stacks"])
    assert (report["job"]["capture"], report["gaps"]) == (["probe", "proc", "bpf"], [])
    bpf.perf_errno = errno.EPERM
    bpf.run("true", flags=["--no-stacks", "--capture", "bpf,perf"], status=125)


def test_programs_that_hide_from_the_probe_are_seen_whole(bpf, flags, build_workload,
                                                          setuid_workload):
    build_workload("static-workload", "gcc", "-static")
    report = bpf.record_script(
        "static-workload start 0 20 vfork static-workload touch 8 >/dev/null;"
        "env -i /bin/sh -c '/bin/false cleared';"
        "setuid-workload start 0 1 fork workload burn 40 2 >/dev/null;"
        "sudo -n -u nobody sh -c 'kill -9 $$' 2>/dev/null; :", flags=flags)
    touchers = report.named("static-workload touch")
    assert [process["exit_code"] for process in touchers] == [0] * 20
    assert all(process["peak_rss_bytes"] > 7 << 20 for process in touchers)
    by_argv = {" ".join(process["argv"]): process for process in report["processes"]}
    assert by_argv["/bin/false cleared"]["exit_code"] == 1
    assert by_argv["sh -c kill -9 $$"]["signal"] == signal.SIGKILL
    assert report.one("workload burn")["cpu_ns"] >= 80 * MS
    assert all(process["runqueue_ns"] is not None for process in report["processes"])
    assert report.process_cpu() == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.03)
    assert not set(report.kinds("gaps")) & {"argv_missed", "exit_unknown", "usage_partial",
                                            "runqueue_partial", "hidden_static"}


@pytest.mark.parametrize("size", [200, 3000, 60_000, 500_000])
def test_an_argv_of_any_size_is_exact_and_masked(bpf, size):
    words = [f"{number:099}" for number in range(size // 100)]
    bpf.write("words", " ".join(words))
    report = bpf.record_script("/bin/true --password=$HOME $(cat words); :",
                               flags=("-q", "--capture", "bpf"))
    argv = report["processes"][-1]["argv"]
    assert argv[2:] == words and str(bpf.directory) not in argv[1]


def test_argv_none_keeps_only_program_names(bpf, flags):
    report = bpf.record_script("env -i /bin/sh -c '/bin/true hunter2; :'; :",
                               flags=[*flags, "--argv", "none"])
    assert [process["argv"] for process in report["processes"]] == [
        ["sh"], ["/bin/sh"], ["/bin/true"]]
    kept = bpf.all_that_is_kept()
    assert "hunter2" not in kept and str(bpf.directory) not in kept


@pytest.mark.parametrize("policy, names", [("masked", {"hush"}), ("none", set())])
def test_an_outsider_is_named_as_a_scan_would_name_it(bpf, policy, names):
    bpf.call("mkfifo", "fifo")
    bpf.start("sh", "-c", "printf 'hush: ann shop' >/proc/self/comm; "
              "for i in 1 2 3 4; do sleep 0.05; echo; done >fifo")
    bpf.run("cat", "fifo", flags=["-q", "--capture", "bpf", "--argv", policy])
    records = kinds.read_records(bpf.directory / "longpole.data")
    assert {r.text for r in records if r.kind == kinds.SWITCH and r.text} == names


def test_an_exec_from_a_second_thread(bpf, flags):
    report = bpf.record("workload", "thread-exec", "workload", "burn", str(WORK_MS), flags=flags)
    (process,) = report["processes"]
    assert process["label"] == "workload burn"
    assert report.path_ns(state="running", inferred=False) > MOST_OF_THE_WORK


@pytest.mark.parametrize("is_recorder_inside", [True, False])
def test_in_a_pid_namespace(bpf, is_recorder_inside, timing, blamed_ns):
    unshare = ["unshare", "--pid", "--fork", "--mount-proc"]
    if bpf.start(*unshare, "true").wait():
        pytest.skip("cannot make a pid namespace")
    run = ["longpole", "run", "-q", "--"]
    job = ["sh", "-c", f"echo $$; slow stage {WORK_MS} | waits stage >/dev/null"]
    pid = int(bpf.call(*(unshare + run if is_recorder_inside else run + unshare), *job).stdout)
    report = bpf.report()
    assert len(report["processes"]) == (3 if is_recorder_inside else 4)
    assert (pid in [process["pid"] for process in report["processes"]]) == is_recorder_inside
    with timing:
        assert blamed_ns(report, "slow stage") > MOST_OF_THE_WORK, report


def test_two_capabilities_are_enough(bpf):
    caps = "+bpf,+perfmon"
    bpf.directory.chmod(0o777)
    bpf.call("setpriv", "--reuid=65534", "--inh-caps", caps, "--ambient-caps", caps, "longpole",
             "run", "--capture", "bpf", "--", "sh", "-c", "/bin/true; :")
    assert len(bpf.report()["processes"]) == 2


def test_without_privilege_it_is_an_error_only_if_named(anywhere):
    assert "bpf" not in anywhere.record("true")["job"]["capture"]
    named = anywhere.run("true", flags=["--capture", "bpf"], status=125).stderr
    for text in named, anywhere.call("longpole", "doctor").stdout:
        assert ("CAP_PERFMON" if PERFMON_HELPS else "Run as root") in text or "libbpf-dev" in text


def test_a_build_without_it_says_so_and_uses_the_other_sources(root):
    root.longpole = shutil.copy(BUILD / "tests/longpole-without-bpf", root.tools / "bin")
    assert b"libbpf: " not in Path(root.longpole).read_bytes()
    report = root.record_script("sleep 0.01 | cat")
    assert "bpf" not in report["job"]["capture"] and report.one("sleep 0.01")
    named = root.run("true", flags=["--capture", "bpf"], status=125).stderr
    for text in named, root.call(root.longpole, "doctor").stdout:
        assert "built without BPF" in text and "libbpf-dev" in text


@pytest.mark.parametrize("program, kind, words", [
    ("loop_packet", "wakers_unavailable", "local TCP"),
    ("wake_timer_in", "wakers_unavailable", "each wait"),
    ("job_switch", "bpf_unavailable", "the kernel refused")])
def test_a_program_that_is_refused_is_done_without(bpf, program, kind, words):
    bpf.environment |= {"LD_PRELOAD": str(BUILD / "tests/librefuse_bpf.so"), "REFUSE_BPF": program}
    report = bpf.record_script("sleep 0.2 | cat")
    assert words in report.row("gaps", kind)["message"]
    assert ("bpf" in report["job"]["capture"]) == (kind != "bpf_unavailable")
    assert report.path_ns_of("sleep 0.2") > 190 * MS


def record_while_stopped(bpf, script):
    run = bpf.start("longpole", "run", "-q", "--capture", "bpf", "--", "sh", "-c",
                    f"echo up >ready; read line; {script}; echo up >done", stdin=subprocess.PIPE)
    bpf.wait_for_file("ready")
    os.kill(recorder_of(run), signal.SIGSTOP)
    run.stdin.write("\n")
    run.stdin.flush()
    bpf.wait_for_file("done")
    os.kill(recorder_of(run), signal.SIGCONT)
    assert run.wait() == 0
    return bpf.report()


def test_the_ring_holds_many_commands_as_long_as_those_of_xargs(bpf):
    bpf.write("words", ("x" * 999 + "\n") * 131 * 8)
    report = record_while_stopped(bpf, "xargs -a words /bin/true")
    assert report.command("true")["count"] == 8 and "bpf_lost" not in report.kinds("gaps")


def test_what_is_lost_while_the_recorder_is_stopped_is_counted(bpf):
    bpf.write("words", ("x" * 9999 + "\n") * 20)
    report = record_while_stopped(
        bpf, "words=$(cat words); for i in $(seq 40); do /bin/true $words; done")
    seen = [process for process in report["processes"] if process["command"] == "true"]
    assert 0 < len(seen) < 40 <= len(seen) + report.row("gaps", "bpf_lost")["count"]


def test_nothing_stays_loaded_after_kill_9(bpf):
    def loaded():
        return {line.partition(":")[0] for line in bpf.call("bpftool", "prog").stdout.splitlines()}

    if not shutil.which("bpftool", path=bpf.environment["PATH"]):
        pytest.skip("bpftool is not installed")
    run = bpf.start("longpole", "run", "-q", "--capture", "bpf", "--", "sh", "-c",
                    "echo $$ >pid; read line", stdin=subprocess.PIPE)
    job = bpf.wait_for_file("pid")
    programs = {line.split()[1] for info in Path(f"/proc/{recorder_of(run)}/fdinfo").iterdir()
                if info.exists() for line in info.read_text().splitlines()
                if line.startswith("prog_id:")}
    assert len(programs) == 16 and programs <= loaded()
    run.kill()
    run.wait()
    wait_until(lambda: not programs & loaded())
    wait_until(lambda: state_of(job) == "S")
    run.stdin.close()


@pytest.fixture
def busybox(bpf):
    """Runs each command with busybox, which is static."""
    need("busybox")
    bpf.write("source", "text\n")

    def run_each(*commands, flags=ALONE):
        bpf.write("job", "".join(f"busybox {command}\n" for command in commands))
        bpf.run("sh", "-e", "job", flags=flags)
        return Uses(bpf)
    return run_each


@pytest.mark.parametrize("flags", [ALONE, ("-q",)])
def test_a_file_is_followed_through_names_that_are_soon_gone(busybox, flags):
    write, move, read = "cp source d/a", "mv d/a d/../d/b", "cat e/c"
    uses = busybox("mkdir d", write, move, "ln d/b d/c", "rm d/b", "mv d e", read, "rm -r e",
                   flags=flags)
    assert uses.sources & kinds.SOURCES["bpf"] and not uses.users("unseen")
    assert uses.edges() == {
        (write, move), (write, "ln d/b d/c"), (move, "ln d/b d/c"),
        (write, read), (move, read), ("ln d/b d/c", read)}
    assert [uses.paths[file] for file in uses.files(read, "read")] == ["d/c"]


def test_what_was_overwritten_or_removed_makes_no_edge(busybox):
    uses = busybox("cp source a", "cp source b", "mv b a", "cat a", "rm a",
                   "dd if=source of=a", "dd of=a if=source", "wc a")
    assert uses.edges() == {("cp source b", "mv b a"), ("cp source b", "cat a"),
                            ("mv b a", "cat a"), ("dd of=a if=source", "wc a")}


def test_an_old_file_that_is_moved_through_a_link_to_a_folder(bpf, busybox):
    bpf.write("real/old", "text\n")
    (bpf.directory / "link").symlink_to("real")
    uses = busybox("mv link/old link/new", "cat real/new", "cp source real/a", "mv link/a b",
                   "rm b")
    assert uses.edges() == {("mv link/old link/new", "cat real/new"),
                            ("cp source real/a", "mv link/a b")}


def test_standard_descriptors_and_a_program_that_the_job_made(busybox):
    uses = busybox("echo text >a", "wc <a", 'cp "$(command -v busybox)" true', "env ./true")
    assert ("echo text", "wc") in uses.edges()
    assert [uses.paths[file] for file in uses.files("./true", "read")] == ["true"]


def test_uses_that_pass_no_data(busybox):
    uses = busybox("mkdir d", "ls d", "cp source d/a", "stat d/a", "test -x d/a || :", "rm d/a",
                   "test -e d/a || :", "cat source")
    file = uses.files("cp source d/a", "replace")
    assert len(file) == 1 and not uses.edges()
    for who, use in [("stat d/a", "look_up"), ("rm d/a", "remove"), ("test -e d/a", "look_up")]:
        assert uses.files(who, use) == file
    assert uses.files("ls d", "list") == uses.files("cp source d/a", "change_entries") != set()
    assert uses.files("ls d", "list") == uses.files("rm d/a", "change_entries")
    assert not [use for use in uses.all if use[0] == "cat source"]


def test_sockets_and_locks(bpf):
    programs = {"bind": "import socket; socket.socket(socket.AF_UNIX).bind('socket')",
                "pair": "import socket; socket.socketpair()[0].shutdown(2)",
                "flock": "import fcntl; fcntl.flock(open('lock', 'w'), fcntl.LOCK_EX)",
                "lockf": "import fcntl; fcntl.lockf(open('lock', 'w'), fcntl.LOCK_EX)"}
    for name, text in programs.items():
        bpf.write(name, text)
    bpf.run("sh", "-ec", f"for name in {' '.join(programs)}; do {PYTHON} -IS $name; done",
            flags=ALONE)
    uses = Uses(bpf)
    assert uses.users("socket") == {f"{PYTHON} -IS bind"}
    assert uses.users("lock") == {f"{PYTHON} -IS flock", f"{PYTHON} -IS lockf"}


def test_go_build(bpf):
    need("go")
    bpf.write("go.mod", "module m\n")
    bpf.write("a/a.go", "package a\nfunc F() int { return 3 }\n")
    bpf.write("b/b.go", 'package b\nimport "m/a"\nvar V = a.F()\n')
    bpf.write("c/c.go", "package c\n")
    bpf.environment |= {"GOCACHE": str(bpf.directory / "cache"), "GOFLAGS": "-buildvcs=false",
                        "GOPROXY": "off"}
    bpf.run("go", "build", "./...")
    uses = Uses(bpf)

    def package(who):
        return who.partition(" -p ")[2].partition(" ")[0]

    compiles = {(package(one), package(other)) for one, other in uses.edges()}
    assert {edge for edge in compiles if all(edge)} == {("m/a", "m/b")}


def test_a_process_whose_uses_did_not_fit_the_ring_is_not_seen_into(bpf):
    bpf.write("flood", "import os\nfor i in range(6000): os.access('x/' * 2000, 0)")
    report = record_while_stopped(bpf, f"{PYTHON} -IS flood")
    assert f"{PYTHON} -IS flood" in Uses(bpf).users("unseen")
    assert "bpf_lost" not in report.kinds("gaps")


@pytest.mark.parametrize("program", ["file_call", "file_exec"])
def test_all_else_goes_on_if_a_program_for_files_is_refused(bpf, busybox, program):
    bpf.environment |= {"LD_PRELOAD": str(BUILD / "tests/librefuse_bpf.so"), "REFUSE_BPF": program}
    uses = busybox("cp source a", "cat a")
    assert not uses.sources and not uses.all
    report = bpf.report()
    assert "bpf" in report["job"]["capture"] and "wakers_unavailable" not in report.kinds("gaps")
