"""Lines and inlined functions, from DWARF and from Go's own tables."""

import errno
import subprocess
from pathlib import Path

from harness import SOURCE, need, need_version
from profiles import compile_to, stacks

FAST = ["-q", "-F", "1000"]
PLANTED = SOURCE / "tests/truth/runtimes"
MS = "120"
# Each is a unit with nothing in it. To list them costs several times what a short job may spend.
EMPTY_UNITS = """
.section .debug_info
.rept 200000
.long 7; .short 4; .long 0; .byte 8
.endr
.section .note.GNU-stack
"""


def line_of(name, text):
    lines = (PLANTED / name).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def samples_in(counts, program, *functions):
    """Of the stacks in which each of these functions is called by the one before."""
    return sum(count for stack, count in counts.items()
               if stack[0] == program and f";{';'.join(functions)};" in f"{';'.join(stack)};")


def check_split(counts, program, caller, prefix):
    heavy, light = (samples_in(counts, program, caller, prefix + name, prefix + "spin")
                    for name in ("heavy", "light"))
    assert heavy > light > 0, (program, counts)


def rows_of(report, name):
    return [row for row in report["functions"] if row["name"] == name]


def lines_in_pprof(shell, function, *arguments):
    """As Go's pprof reads them."""
    need("go")
    shell.call("longpole", "export", "--format", "pprof", "-o", "cpu.pb.gz", *arguments)
    raw = shell.call("go", "tool", "pprof", "-symbolize=none", "-raw", "cpu.pb.gz").stdout
    return {Path(words[words.index(function) + 1]).name
            for words in map(str.split, raw.splitlines()) if function in words}


def build(shell, name, compiler, *flags):
    return compile_to(shell, name, compiler, "-O2", *flags, PLANTED / "split.c")


def split_off(program, *flags):
    subprocess.run(["objcopy", "--only-keep-debug", program, f"{program}.debug"], check=True)
    subprocess.run(["objcopy", "--strip-all", *flags, program], check=True)


def test_inlined_functions_in_each_form_of_dwarf(sampler):
    build(sampler, "gone", "gcc", "-gdwarf-5")
    build(sampler, "lto", "g++", "-gdwarf-4", "-gz", "-flto")
    build(sampler, "clang", "clang", "-gdwarf-5", "-ffunction-sections", "-x", "c++")
    linked = build(sampler, "linked", "gcc", "-g", "-Wl,--build-id=none")
    split_off(linked, f"--add-gnu-debuglink={linked}.debug")
    for version in "45":
        build(sampler, f"dwo{version}", "g++", f"-gdwarf-{version}", "-gsplit-dwarf")
    report = sampler.record_script(
        f"./gone {MS}; rm gone; for p in lto clang linked dwo4 dwo5; do ./$p {MS}; done",
        flags=FAST)
    counts = stacks(sampler)
    for program, prefix in ("gone", ""), ("linked", ""), ("lto", "planted::"), \
            ("clang", "planted::"), ("dwo4", "planted::"), ("dwo5", "planted::"):
        check_split(counts, program, "main", prefix)
    assert "debug_info_unread" not in report.kinds("gaps")
    assert [row["file"] for row in rows_of(report, "heavy")] == [str(PLANTED / "split.c")] * 2
    assert f"split.c:{line_of('split.c', '3 * (')}" in lines_in_pprof(sampler, "planted::heavy")


def test_names_that_compilers_make_up(sampler):
    source = SOURCE / "tests/programs/lambdas.cc"
    compile_to(sampler, "gcc", "g++", "-O2", "-g", source)
    compile_to(sampler, "clang", "clang++", "-O2", "-gline-tables-only", source)
    sampler.record_script("./gcc; ./clang", flags=[*FAST, "--argv", "none"])
    counts = stacks(sampler)
    for number in 1, 2:
        assert samples_in(counts, "gcc", f"main::{{lambda#{number}}}::operator()", "count")
    assert samples_in(counts, "clang", "repeat<(lambda:22:9)>", "operator()", "count")
    assert "lambdas.cc" not in sampler.all_that_is_kept()


def test_inlined_functions_of_rust(sampler):
    compile_to(sampler, "split", "rustc", "-O", "-g", PLANTED / "split.rs")
    sampler.record("./split", MS, flags=FAST)
    check_split(stacks(sampler), "split", "split::main", "split::")


def test_what_was_left_unread_is_read_later(sampler):
    """A private recording has no path of a source, and loses nothing else."""
    build(sampler, "costly", "gcc", "-g", sampler.write("units.s", EMPTY_UNITS))
    split_off(build(sampler, "stripped", "gcc", "-g"))
    build(sampler, "cheap", "gcc", "-g")
    report = sampler.record_script(f"./cheap {MS}; ./costly {MS}; ./stripped {MS}",
                                   flags=[*FAST, "--argv", "none"])
    assert "such as costly" in report.row("gaps", "debug_info_unread")["message"]
    assert "split.c" not in sampler.all_that_is_kept()
    counts = stacks(sampler)
    check_split(counts, "cheap", "main", "")
    assert samples_in(counts, "costly", "main") and not samples_in(counts, "costly", "heavy")
    for program in "costly", "stripped":
        check_split(stacks(sampler, "--symbols", "."), program, "main", "")
    later = sampler.report("--symbols", ".", "longpole.data")
    assert later["profile"]["samples"] == report["profile"]["samples"]


def test_a_dwo_of_another_build_gives_a_gap_and_no_names(sampler):
    build(sampler, "stale", "gcc", "-g", "-gsplit-dwarf")
    build(sampler, "other", "gcc", "-g", "-gsplit-dwarf", "-Dheavy=wrong")
    (sampler.directory / "other-split.dwo").replace(sampler.directory / "stale-split.dwo")
    report = sampler.record("./stale", "40", flags=FAST)
    assert "/stale" in report.row("gaps", "debug_info_unread")["message"]
    assert rows_of(report, "main") and not rows_of(report, "wrong")


def build_go(shell, name, *files):
    need("go")
    subprocess.run(["go", "build", "-ldflags=-s -w", "-o", name, *(PLANTED / f for f in files)],
                   cwd=shell.directory, check=True,
                   env={"PATH": shell.environment["PATH"], "GOCACHE": shell.directory / "cache"})


def test_stripped_go(sampler):
    build_go(sampler, "static", "split.go")
    build_go(sampler, "cgo", "split.go", "split_cgo.go")
    sampler.environment["GOMAXPROCS"] = "1"  # or a busy machine makes it spin, and not collect
    report = sampler.record_script(
        f"./static {MS} split collect clock; rm static; ./cgo {MS} split cgo", flags=FAST)
    counts = stacks(sampler)
    for program in "static", "cgo":
        check_split(counts, program, "runtime.goexit;runtime.main;main.main;main.split;main.leaf",
                    "main.")
    # These are on the scheduler's stack, and their callers on the goroutine's.
    assert samples_in(counts, "static", "main.clock", "time.Now", "time.now")
    assert samples_in(counts, "cgo", "main.callC", "main._Cfunc_count")
    assert {(row["kind"], row["file"]) for row in rows_of(report, "main.heavy")} == {
        ("go", str(PLANTED / "split.go"))}
    (collection,) = rows_of(report, "[garbage collection]")
    assert collection["kind"] == "go" and collection["self_samples"] == collection["total_samples"]
    assert f"split.go:{line_of('split.go', '3*(')}" in lines_in_pprof(sampler, "main.heavy")

    sampler.perf_errno = errno.EPERM
    refused = sampler.record("./cgo", "300", "split")
    assert "`cgo` (Go)" in refused.row("gaps", "frames_need_perf")["message"]


def test_the_newest_go(sampler):
    gofmt = need_version("go-newest", "gofmt")
    (sampler.directory / "gofmt").write_bytes(gofmt.read_bytes())
    subprocess.run(["strip", "gofmt"], cwd=sampler.directory, check=True)
    (sampler.directory / "gofmt").chmod(0o755)
    sampler.write("a.go", "package a\n" + "func f(a int) int { return (a + 1) * g(a) }\n" * 10000)
    report = sampler.record("./gofmt", "-l", "a.go", flags=FAST)
    assert "go_version" not in report.kinds("gaps")
    assert any(stack[1] == "runtime.goexit" and "main.processFile" in stack
               for stack in stacks(sampler))
    assert Path(rows_of(report, "main.processFile")[0]["file"]).name == "gofmt.go"


def test_go_tables_of_an_unknown_version_give_a_gap_and_no_names(sampler):
    for name, magic in ("known", "0xfffffff1"), ("unknown", "0xfffffff2"):
        compile_to(sampler, name, "gcc", f"-DMAGIC={magic}", SOURCE / "tests/programs/pclntab.S")
    report = sampler.record_script("./known; ./unknown", flags=FAST)
    gap = report.row("gaps", "go_version")
    assert gap["count"] == 1 and gap["message"].endswith("/unknown")
    counts = stacks(sampler)
    assert samples_in(counts, "known", "main.outer", "main.inner")
    assert samples_in(counts, "unknown", "main") and not samples_in(counts, "unknown", "main.outer")
