"""Stack quality and size beside perf's DWARF mode, and reading perf.data beside `perf report`."""

import shutil
import subprocess
from functools import partial
from pathlib import Path

from bench.pairs import estimate, fastest, interleave, memory_ratio, reading, wall_ratio
from bench.shell import Shell
from bench.table import Row, Rows

SOURCE = Path(__file__).resolve().parents[1]
# Newer kernels refuse users a call chain that does not leave the kernel out.
PERF_RECORD = ["perf", "record", "-q", "-N", "--user-callchains", "-e", "cpu-clock:u"]
MAKE = ["make", "-B", "-j2"]
MAKEFILE = """CFLAGS = -O2 -D_GNU_SOURCE -Isrc -Iinclude
FOLDERS = src/analysis/process src/analysis/profile src/analysis/diff src/base src/model
all.a: $(patsubst %.c,%.o,$(shell find $(FOLDERS) -name "*.c"))
\tar rc $@ $^
"""

# Many functions that call each other at random, so that few stacks are alike.
FUNCTIONS = 400
MAZE = "\n".join([
    "static unsigned long state = 1; extern void (*const doors[])(int);",
    "#define STEP (state = state * 6364136223846793005UL + 1442695040888963407UL)",
    *(f"void room{number}(int depth) {{ for (int i = 0; i < 200; i++) STEP;"
      f" if (depth) doors[({number} * 7 + (state >> 63)) % {FUNCTIONS}](depth - 1); STEP; }}"
      for number in range(FUNCTIONS)),
    "void (*const doors[])(int) = {" + ",".join(f"room{n}" for n in range(FUNCTIONS)) + "};",
    "#include <time.h>",
    "int main(void) { while (clock() < 26 * CLOCKS_PER_SEC) for (int i = 0; i < 1000; i++)",
    "  doors[(state >> 40) % 8](20); }",
])


def lay_out_build(shell: Shell) -> None:
    for folder in "src", "include":
        shutil.copytree(SOURCE / folder, shell.home / "original" / folder)
    shell.time(["cp", "-r", "original/src", "original/include", "."])  # so that the user owns them
    (shell.home / "Makefile").write_text(MAKEFILE)


def whole_in_perf(shell: Shell) -> float:
    script = shell.start(["perf", "script", "-i", "perf.data", "-F", "ip,sym", "--no-inline",
                          "--max-stack", "1024"], False, subprocess.PIPE).communicate()[0]
    stacks = script.strip().split(b"\n\n")
    return sum(b"_start" in stack.rpartition(b"\n")[2] for stack in stacks) / len(stacks)


def dwarf(shell: Shell, rounds: int) -> Rows:
    lay_out_build(shell)
    sizes: list[float] = []
    peaks_mb: list[float] = []
    ours = ["longpole", "run", "-F", "999", "--", *MAKE]
    theirs = [*PERF_RECORD, "-F", "999", "--call-graph", "dwarf", "-o", "perf.data", "--", *MAKE]
    ratios = []
    for _ in range(rounds):
        ratios.append(shell.time(ours).wall / shell.time(theirs).wall)
        sizes.append((shell.home / "longpole.data").stat().st_size
                     / (shell.home / "perf.data").stat().st_size)
        peaks_mb.append(shell.recorder_mb())
    profile = shell.report()["profile"]
    peer = "perf's DWARF mode"
    yield Row("a build at 999 Hz: file size", estimate(sizes), 1 / 50, peer)
    yield Row("wall", estimate(ratios), None, peer, note="perf has yet to unwind")
    yield Row("recorder's memory, MB", estimate(peaks_mb), 128)
    yield Row("stacks short of the root, %",
              reading(100 * (1 - profile["complete_stacks"] / profile["samples"])), 5,
              note=f"perf's: {100 * (1 - whole_in_perf(shell)):.1f}")


def perf_data(shell: Shell, rounds: int) -> Rows:
    (shell.home / "maze.c").write_text(MAZE)
    shell.time(["gcc", "-O0", "-o", "maze", "maze.c"])
    shell.time([*PERF_RECORD, "-c", "50000", "-g", "-o", "perf.data", "--", "./maze"])
    theirs = partial(shell.time_and_peak, ["perf", "report", "--stdio", "-i", "perf.data"])
    ours = partial(shell.time_and_peak, ["longpole", "report", "perf.data"])
    costs = interleave({"perf": theirs, "ours": ours}, rounds)
    yield Row(f"{shell.report('perf.data')['profile']['samples']:,} samples: wall",
              wall_ratio(costs["ours"], costs["perf"]), 1 / 10,
              f"perf report, {fastest(costs['perf'])}")
    yield Row("memory", memory_ratio(costs["ours"], costs["perf"]), 1 / 6,
              f"perf report, {costs['perf'][0].peak_kib // 1024} MiB")
