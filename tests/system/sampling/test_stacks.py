"""Sampling in `longpole run`."""

import math
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import MS, PYTHON, SOURCE, needs_root, wait_until
from profiles import build_split, commonest_stack, compile_to, share, stacks, whole_share

FAST = ["-q", "-F", "2000"]
SPLIT_SCRIPT = """\
import random, time
def spin(rounds):
    for i in range(rounds + random.randrange(rounds)): i * i
def heavy(): spin(15000)
def light(): spin(5000)
def main():
    while time.process_time() < 1.2:
        heavy()
        light()
main()
"""


def error_of_split(report):
    """How far heavy is from three times light, in standard errors. One is about 1% here."""
    heavy, light = (share(report, name) / 100 * report["profile"]["samples"]
                    for name in ("heavy", "light"))
    return abs(heavy - 0.75 * (heavy + light)) / math.sqrt(0.75 * 0.25 * (heavy + light))


def test_a_known_split_with_no_frame_pointers(sampler):
    build_split(sampler)
    report = sampler.record("./split", "800", flags=FAST)
    assert share(report, "heavy") + share(report, "light") > 85
    assert error_of_split(report) < 4.5 and report["profile"]["samples"] > 300
    assert whole_share(report) >= 95
    stack = commonest_stack(sampler)
    assert stack[:2] == ("split", "_start") and stack[-3:] == ("main", "work", "heavy")


def test_a_known_split_in_python(shell, timing):
    shell.write("split.py", SPLIT_SCRIPT)
    report = shell.record(PYTHON, "split.py", flags=["-q", "-F", "999"])
    with timing:  # a stack is read a moment after its sample
        assert share(report, "heavy") + share(report, "light") > 85
        assert error_of_split(report) < 4.5 and report["profile"]["samples"] > 300
        assert whole_share(report) >= 95
    assert commonest_stack(shell)[1:] == ("<module>", "main", "heavy", "spin")
    (spin,) = [row for row in report["functions"] if row["name"] == "spin"]
    assert (spin["kind"], spin["file"]) == ("python", f"{shell.directory}/split.py")


def test_python_keeps_the_library_that_it_calls(sampler):
    sampler.record(PYTHON, "-c", "import os, zlib\ndef pack(data): zlib.compress(data)\n"
                   "pack(os.urandom(1000).hex().encode() * 20000)", flags=FAST)
    assert any(stack[1:4] == ("<module>", "pack", "deflate") for stack in stacks(sampler))


def test_a_python_that_cannot_be_read_gets_native_frames_and_a_gap(sampler):
    report = sampler.record(PYTHON, "-c", "import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)\n"
                            "import time\nwhile time.process_time() < 0.5:\n"
                            " sum(i * i for i in range(10_000))")
    assert "python_denied" in report.kinds("gaps")
    assert share(report, "_PyEval_EvalFrameDefault") > 50


def test_stacks_of_a_real_compiler_reach_the_root(sampler):
    shutil.copytree(SOURCE / "src", sampler.directory / "src")
    sources = ["src/analysis/label/label.c", "src/analysis/process/tree.c",
               "src/import/acrn/acrn.c"]
    report = sampler.record("gcc", "-O2", "-D_GNU_SOURCE", "-Isrc", "-c", *sources,
                            flags=["-q", "-F", "999"])
    assert report["profile"]["samples"] > 100 and whole_share(report) >= 95
    assert {row["command"] for row in report["command_functions"]} >= {"cc1"}


@pytest.mark.parametrize("route, frames", [
    ("signal", ["main", "raise", "in_handler", "work", "heavy"]),
    ("vdso", ["main", "in_vdso", "clock_gettime"]),
    ("unlink", ["main", "work", "heavy"]),
    ("threads worker", ["worker", "in_thread", "work", "heavy"]),
])
def test_every_route_is_unwound(sampler, route, frames):
    build_split(sampler)
    report = sampler.record("./split", "150", *route.split(), flags=FAST)
    assert whole_share(report) >= 95
    assert [frame for frame in commonest_stack(sampler) if frame in frames] == frames
    if route == "vdso":
        assert "[vdso]" in [binary["path"] for binary in report["binaries"]]


def test_libraries_that_take_turns_at_one_address(sampler):
    build_split(sampler)
    for name in "first", "second":
        build_split(sampler, f"{name}.so", "-shared", "-fPIC", f"-Dheavy={name}")
    report = sampler.record("./split", "0", "libraries", "./first.so", "./second.so", flags=FAST)
    for name in "first", "second":
        (row,) = [row for row in report["functions"] if row["name"] == name]
        assert row["module"].endswith(f"/{name}.so") and share(report, name) > 25
    assert whole_share(report) >= 95


@pytest.mark.parametrize("replace", ["cat second >program", "rm program; cp second program"])
def test_a_program_that_is_replaced_keeps_its_own_names(sampler, replace):
    for name in "first", "second":
        build_split(sampler, name, f"-Dheavy={name}")
    report = sampler.record_script(
        f"cp first program; ./program 500; {replace}; ./program 500; rm program", flags=FAST)
    assert share(report, "first") > 25 and share(report, "second") > 25


@pytest.mark.parametrize("mount", [
    "mount -t tmpfs none m; cp split m", "mkdir real; cp split real; mount --bind real m",
    "mount -t tmpfs none m; cp split m; truncate -s 40M m/split"])
def test_a_binary_in_another_mount_namespace_can_be_unmounted_at_once(root, mount):
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("cannot make a mount namespace")
    build_split(root)
    report = root.record("unshare", "--mount", "sh", "-ec",
                         f"mkdir m; {mount}; m/split 500; umount m", flags=FAST)
    if "perf" not in report["job"]["capture"]:
        pytest.skip("this machine refuses perf even to root")
    assert share(report, "heavy") > 50


def test_a_binary_that_is_gone_already_is_a_gap(sampler):
    build_split(sampler)
    report = sampler.record_script(
        "kill -STOP $PPID; ./split 30 unlink; kill -CONT $PPID", flags=["-q", "-F", "500"])
    assert "/split" in report.row("gaps", "binary_missing")["message"]
    assert not share(report, "heavy")
    assert any(row["name"].startswith("split+0x") for row in report["functions"])


def test_under_overload_samples_are_counted_and_nothing_else_is_lost(sampler):
    build_split(sampler)
    report = sampler.record_script(
        "kill -STOP $PPID; ./split 300; /bin/true after; kill -CONT $PPID", flags=FAST)
    lost = report.row("gaps", "samples_lost")["count"]
    assert lost > 300 and "perf_lost" not in report.kinds("gaps")
    assert report.one("true after")["exit_code"] == 0


def test_short_processes_are_owned_up_to(sampler):
    report = sampler.record_script("for i in $(seq 200); do /bin/true; done", flags=["-q", "-F20"])
    profile = report["profile"]
    assert profile["unsampled_processes"] >= 190
    assert profile["sampled_cpu_ns"] + profile["unsampled_cpu_ns"] == report["job"]["cpu_ns"]
    assert profile["unsampled_cpu_ns"] >= profile["unsampled_processes_cpu_ns"] > 10 * MS
    assert "with no sample" in " ".join(sampler.text().split())


def test_a_parent_of_short_children_keeps_its_samples(sampler):
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 12):
        pytest.skip("before Linux 6.12 a parent's part of a period dies with its child")
    report = sampler.record("taskset", "-c", str(min(os.sched_getaffinity(0))), "sh", "-c",
                            "for n in $(seq 200); do i=0; while [ $i -lt 800 ]; do i=$((i + 1));"
                            " done; /bin/true; done")
    sampled_ns = sum(row["period"] for row in report["thread_names"] if row["name"] == "sh")
    assert sampled_ns > 0.6 * report["processes"][0]["cpu_ns"]


def test_a_program_that_is_touched_as_it_runs(sampler):
    build_split(sampler)
    report = sampler.record_script("cp split own; ./own 300 & sleep 0.08; touch own; wait",
                                   flags=FAST)
    assert share(report, "heavy") > 50


def test_a_secret_in_a_path_is_masked(sampler):
    (sampler.directory / "token=hunter2").mkdir()
    build_split(sampler, "token=hunter2/split")
    assert share(sampler.record("token=hunter2/split", "50", flags=FAST), "heavy") > 50
    assert "hunter2" not in sampler.all_that_is_kept()


def test_a_musl_program(sampler):
    compile_to(sampler, "split", "musl-gcc", "-O2", "-static", SOURCE / "tests/programs/split.c")
    assert whole_share(sampler.record("./split", "100", flags=FAST)) >= 95


def test_functions_by_span(sampler):
    for name in "first", "second":
        build_split(sampler, name, f"-Dheavy={name}")
    report = sampler.record_script(
        "for name in first second; do longpole span $name -- ./$name 100; done", flags=FAST)
    for name in "first", "second":
        rows = [row for row in report["span_functions"] if row["span"] == report.span(name)["id"]]
        assert rows[0]["name"] == name
    assert "Functions by span" in sampler.text()


def test_kernel_functions_are_named_and_their_addresses_are_not_kept(root):
    report = root.record("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=60",
                         "status=none", flags=FAST)
    if not report["profile"] or "kernel_symbols" in report.kinds("gaps"):
        pytest.skip("this machine hides its kernel even from root")
    known = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}
    names = {row["name"] for row in report["functions"] if row["kind"] == "kernel"}
    # A BPF program, such as one of ours, leaves that list when it is unloaded.
    assert {name for name in names - known if not name.startswith("bpf_prog_")} <= {
        "[kernel.kallsyms]"}
    assert share(report, "vfs_read") > 50


def test_cpp_and_rust_names_are_demangled(sampler):
    rust = ["_ZN4core3fmt5write17h0123456789abcdefE", "_RNvNtCs1234_7mycrate6parser5parse"]
    build_split(sampler, "split", f"-Dheavy={rust[0]}", f"-Dlight={rust[1]}",
                "-Dwork=_ZN3geo5ShapeIiE4areaEv")
    report = sampler.record("./split", "100", flags=FAST)
    for name in "core::fmt::write", "mycrate::parser::parse", "geo::Shape<int>::area":
        assert share(report, name) > 5


def test_a_runtime_that_is_read_needs_no_perf_map(sampler):
    if not shutil.which("node"):
        pytest.skip("node is not installed")
    script = ("function hot() { let x = 0; for (let i = 0; i < 1e6; i++) x ^= i * i; return x }"
              "for (let i = 0; i < 300; i++) hot()")
    report = sampler.record(shutil.which("node"), "--perf-basic-prof", "-e", script)
    os.unlink(f"/tmp/perf-{report['processes'][0]['pid']}.map")
    assert any(row["name"] == "hot" and row["kind"] == "node" for row in report["functions"])
    assert whole_share(report) > 80 and "jit_unnamed" not in report.kinds("gaps")


def test_a_32_bit_program(sampler):
    sampler.write("loop.c", "__attribute__((noinline)) void inner(void) { for (volatile int i = 0; "
                  "i < 100000000; i++); }\nvoid _start(void) { inner(); "
                  '__asm__("int $0x80" : : "a"(1), "b"(0)); }')
    if os.uname().machine != "x86_64":
        pytest.skip("this is for x86-64")
    compile_to(sampler, "loop", "gcc", "-m32", "-O2", "-nostdlib", "-static", "loop.c")
    sampler.record("./loop", flags=FAST)
    assert commonest_stack(sampler) == ("loop", "_start", "inner")


def test_no_stack_memory_is_stored_and_no_binary_is_needed(sampler):
    program = build_split(sampler)
    sampler.environment["PLANTED"] = "on-the-stack-" * 10
    report = sampler.record("./split", "100", flags=FAST)
    program.unlink()
    assert sampler.report() == report and share(report, "heavy") > 50
    assert "on-the-stack" not in sampler.all_that_is_kept()


def test_withheld_arguments_do_not_come_back_as_paths(shell):
    shell.write("hush-hush/secret-name.py",
                "import time\ndef spin():\n while time.process_time() < 0.5:\n"
                "  for i in range(10_000): i * i\nspin()")
    report = shell.record(PYTHON, "hush-hush/secret-name.py", flags=["-q", "--argv", "none"])
    assert share(report, "spin") > 30
    assert "hush-hush" not in shell.all_that_is_kept()


def test_a_killed_recorder_leaves_its_samples(sampler):
    build_split(sampler)
    process = sampler.start_run("./split", "20000")
    wait_until(lambda: "heavy" in sampler.start("longpole", "report").communicate()[0])
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert share(sampler.report(), "heavy") > 30


@needs_root
def test_little_locked_memory_still_gives_stacks(sampler):
    build_split(sampler)
    sampler.become_stranger()
    sampler.call("sh", "-c", "ulimit -l 0; longpole run -q -- ./split 200")
    assert share(sampler.report(), "heavy") > 30


def test_no_stacks(sampler):
    report = sampler.record("workload", "burn", "50", flags=["-q", "--no-stacks"])
    assert (report["profile"], report["functions"]) == (None, [])


@pytest.mark.parametrize("rate", ["0", "-5", "fast", "1e3", "10001"])
def test_a_bad_rate(anywhere, rate):
    assert "-F takes" in anywhere.run("true", flags=["-F", rate], status=125).stderr
