"""The job sees the world as it would without us, whatever kind of program it is."""

import os
import platform
import shutil
import signal
import subprocess

import pytest
from harness import BUILD, MS, PYTHON, TIMEOUT, need, needs_root, wait_until


def test_standard_streams(shell):
    result = shell.run("sh", "-c", "cat; echo err >&2", stdin="in\n")
    assert (result.stdout, result.stderr) == ("in\n", "err\n")


@pytest.mark.parametrize("prelude", ["", "exec 7</dev/null 0<&- 2>&-;", "ulimit -n 200;"])
@pytest.mark.parametrize("signals", ["--default-signal",
                                     "--ignore-signal=CHLD,PIPE,INT --block-signal=USR1"])
def test_descriptors_dispositions_and_limits_are_inherited(shell, prelude, signals):
    for command in "ls /proc/self/fd", "grep ^Sig[BI] /proc/self/status", "cat /proc/self/limits":
        bare = shell.call("sh", "-fc", f"{prelude} env {signals} {command}")
        ours = shell.call("sh", "-fc", f"{prelude} env {signals} longpole run -- {command}")
        assert ours.stdout == bare.stdout != ""
        assert shell.report()["job"]["exit_code"] == 0


def test_only_two_variables_are_added(shell):
    names = {line.partition("=")[0] for line in shell.run("env").stdout.splitlines()}
    assert names - set(shell.environment) == {"LD_PRELOAD", "LONGPOLE_CHANNEL", "LONGPOLE_ANSIBLE"}
    without = shell.run("env", flags=["-q", "--capture", "proc"]).stdout
    assert without == shell.call("env").stdout


def test_a_pipe_that_the_job_closes_is_closed(shell):
    run = shell.start_run("sh", "-c", "exec >&-; read line", stdin=subprocess.PIPE)
    assert run.stdout.read() == ""
    run.stdin.write("\n")
    run.stdin.close()
    assert run.wait(TIMEOUT) == 0


def test_errno_is_as_libc_leaves_it(shell):
    shell.call("workload", "errno")
    shell.run("workload", "errno")


def test_an_existing_preload_still_works_and_so_do_we(shell):
    shell.environment["LD_PRELOAD"] = str(shell.tools / "bin/libother_preload.so")
    assert shell.run("sh", "-c", "echo $LD_PRELOAD").stdout.count("libother_preload.so:") == 1
    result = shell.run("workload", "start", "0", "3", "fork", "true")
    assert result.stdout.count("the other preload saw a fork") >= 3
    assert shell.report()["forks"]["timed"] == 3


def test_a_setuid_program_gets_its_privilege(shell, setuid_workload):
    for wrapper in [], ["env"]:
        result = shell.run(*wrapper, setuid_workload, "euid")
        assert (result.stdout, result.stderr) == ("1\n", "")


def test_sudo(shell):
    result = shell.call_with_sudo("longpole", "run", "-q", "--", "sh", "-c",
                                  f"sudo -u daemon {shell.tools}/bin/workload burn 400; sudo id -u")
    assert result.stdout == "0\n"
    assert "preload" not in result.stderr.lower()
    report = shell.report()
    assert report.row("gaps", "hidden_setuid")["count"] == 2
    assert report.path_ns_of("workload burn") > 300 * MS


@pytest.mark.parametrize("variant", ["plain", "own-options"])
def test_asan_programs(shell, build_workload, variant):
    flags = ["-DOWN_ASAN_OPTIONS"] if variant == "own-options" else []
    program = build_workload(f"asan-{variant}", "gcc", "-fsanitize=address", *flags)
    for wrapper in [], ["env"], ["static-workload", "start", "0", "1", "fork"]:
        report = shell.record(*wrapper, program, "start", "0", "2", "vfork", "true")
        assert report.command("true")["count"] == 2


def test_gdb(shell):
    need("gdb")
    result = shell.run("gdb", "-batch", "-ex", "break touch", "-ex", "run", "-ex", "continue",
                       "--args", "workload", "touch", "1")
    assert "Breakpoint 1, " in result.stdout and "exited normally" in result.stdout
    assert shell.report().one("workload touch")["exit_code"] == 0


def test_valgrind_finds_no_fault_in_the_probe(shell):
    need("valgrind")
    result = shell.run("valgrind", "-q", "--error-exitcode=9",
                       "workload", "start", "0", "2", "fork", "true")
    assert result.stderr == ""


@pytest.mark.parametrize("call", ["fork", "vfork", "posix_spawn"])
def test_musl_programs(shell, build_workload, call):
    program = str(build_workload("musl-workload", "musl-gcc"))
    argv = [program, "start", "0", "3", call, program, "burn", "20"]
    report = shell.record("env", *argv)
    assert [process["argv"] for process in report["processes"]] == [argv] + [argv[5:]] * 3
    assert report["forks"]["timed"] == 3
    assert all(process["cpu_ns"] >= 20e6 for process in report["processes"][1:])


def test_a_32_bit_program_gets_no_complaint_from_its_loader(shell):
    if platform.machine() != "x86_64" or not os.path.exists("/lib/ld-linux.so.2"):
        pytest.skip("there is no 32-bit x86 loader")
    source = shell.write("exit.s", ".globl _start\n_start: mov $1, %eax; xor %ebx, %ebx; int $0x80")
    subprocess.run(["gcc", "-m32", "-nostdlib", "-pie", "-o", source.with_name("small"), source],
                   check=True, capture_output=True)
    try:
        subprocess.run([source.with_name("small")], check=True)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    for wrapper in [], ["env"]:
        assert "hidden_foreign" in shell.record(*wrapper, "./small").kinds("gaps")


def test_a_program_with_a_loader_and_no_libc(shell):
    need("go")
    source = shell.write("hello.go", 'package main\nfunc main() { print("hello") }')
    subprocess.run(["go", "build", "-buildmode=pie", source], cwd=shell.directory, check=True,
                   env=os.environ | {"CGO_ENABLED": "0", "GOCACHE": str(BUILD / "go-cache")})
    for wrapper in [], ["env"], ["static-workload", "start", "0", "1", "fork"]:
        assert shell.run(*wrapper, "./hello").stderr == "hello"
        assert "hidden_static" in shell.report().kinds("gaps")


def test_a_program_in_a_strict_sandbox_is_not_killed(shell):
    assert "hidden_sandbox" in shell.record("sandboxed").kinds("gaps")


@needs_root
def test_a_chroot_without_the_probe_gets_no_complaint(shell):
    shell.uid = 0
    listing = subprocess.run(["ldd", "/bin/true"], capture_output=True, text=True).stdout
    for path in ["/bin/true"] + [word for word in listing.split() if word.startswith("/")]:
        copy = shell.directory / f"root{path}"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    sources = "probe,proc,perf" if shell.has_perf else "probe,proc"  # nothing hides from bpf
    report = shell.record("chroot", "root", "/bin/true", "inside",
                          flags=["-q", "--capture", sources])
    assert report["processes"][0]["argv"] == ["/bin/true", "inside"]
    assert "hidden_unreachable" in report.kinds("gaps")


@pytest.mark.parametrize("name", ["with space", "with:colon"])
def test_an_install_path_that_ld_preload_cannot_hold(shell, name):
    for part in "bin", "lib":
        shutil.copytree(shell.tools / part, shell.directory / name / part,
                        ignore=shutil.ignore_patterns("*workload", "asan-*"))
    shell.longpole = str(shell.directory / name / "bin/longpole")
    report = shell.record_script("/bin/true a; /bin/true b")
    assert report["forks"]["timed"] == 2 and report.named("true b")


def test_nested_runs_both_see_the_inner_job(shell):
    shell.environment["ASAN_OPTIONS"] = "detect_leaks=0"  # its helper is CPU that no process has
    shell.run("longpole", "run", "-q", "-o", "inner.data", "--",
              "sh", "-c", "/bin/true a; workload burn 100; :")
    for report in shell.report(), shell.report("inner.data"):
        assert report.one("true a")["argv"] == ["/bin/true", "a"]
        assert report.one("workload burn")["cpu_ns"] >= 100 * MS
        assert report.process_cpu() == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.03)
    assert len(shell.report("inner.data")["processes"]) == 3


def test_run_returns_with_the_command_and_its_daemon_goes_on(shell):
    shell.write("daemon", "echo $$ >pid; until [ -e go ]; do sleep 0.02; done; /bin/echo ok >done")
    shell.run("sh", "-c", "setsid sh daemon </dev/null >log 2>&1 & until [ -s pid ]; do :; done")
    daemon = int(shell.wait_for_file("pid"))
    try:
        report = shell.report()
        # A child that it has just forked has the same label.
        assert report.named("sh daemon")[0]["end_ns"] is None
        assert "still_running" in report.kinds("gaps") and report["job"]["complete"]
        shell.write("go", "")
        assert shell.wait_for_file("done") == "ok"
        assert (shell.directory / "log").read_text() == ""
    except BaseException:
        os.kill(daemon, signal.SIGKILL)
        raise


def test_children_from_before_the_run_are_not_recorded(shell):
    shell.call("sh", "-c", "sleep 0.1 & exec longpole run -q -- sleep 0.3")
    assert [process["label"] for process in shell.report()["processes"]] == ["sleep 0.3"]


def test_nothing_of_ours_is_left_behind(shell):
    run = shell.start_run(PYTHON, "-c", "import os; print(os.environ['LONGPOLE_CHANNEL'])")
    segment = run.communicate(timeout=TIMEOUT)[0].strip().split(":")[-1]
    with open("/proc/sysvipc/shm") as table:
        assert segment not in [line.split()[1] for line in table]
    wait_until(lambda: subprocess.run(["pgrep", "-s", str(run.pid)]).returncode == 1)


def test_ldd_does_not_list_the_probe(shell):
    listing = shell.run("ldd", "/bin/true").stdout
    assert "libc.so" in listing and "longpole" not in listing


def test_a_program_can_lock_its_memory(shell):
    if shell.start("workload", "mlockall").wait() != 0:
        pytest.skip("the limit on locked memory is too low even without us")
    assert shell.record("workload", "mlockall")["processes"][0]["runqueue_ns"] is not None


def test_a_probe_that_is_removed_during_the_run_causes_no_complaint(shell):
    shell.call("sh", "-c", f"mkdir bin; cp {shell.longpole} bin; cp -r {shell.tools}/lib .")
    shell.longpole = "bin/longpole"
    shell.record(PYTHON, "-c", "import os, shutil; shutil.rmtree('lib');"
                 "os.system('/bin/true'); os.execv('/bin/true', ['true'])")
