"""A /tmp/perf-PID.map that is written early, only as its process exits, or never."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import USER, Shell
from profiles import compile_to, share

SECRET = "Zq8vK2mXw9Tr"
# It spins in three copies of a loop, and names the first two, with the rarest of line ends between.
# Its argument says when.
JIT = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
static int write_map(char *code) {
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 9 first\r%lx 9 second %s", (long)code, (long)code + 64, getenv("API_TOKEN"));
    return fclose(map);
}
int main(int argc, char **argv) {
    static const char loop[] = "\x48\x0f\xaf\xc0\xff\xcf\x75\xf8\xc3";
    const char *when = argv[argc - 1];
    char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!strcmp(when, "early"))
        write_map(code);
    for (int i = 0; i < 3; i++)
        for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
            ((void (*)(int))memcpy(code + 64 * i, loop, 9))(1000000);
    usleep(strcmp(when, "linger") ? 300000 : 600000);
    return strcmp(when, "early") && strcmp(when, "never") && write_map(code);
}
"""


@pytest.fixture(scope="module")
def jit(tools):
    if os.uname().machine != "x86_64":
        pytest.skip("this is for x86-64")
    builder = Shell(tools, tools / "cache", 0)
    return compile_to(builder, "late-jit", "gcc", builder.write("late-jit.c", JIT))


def jit_names(report):
    return {row["name"].split()[0] for row in report["functions"] if row["kind"] == "jit"}


@pytest.mark.parametrize("when", ["early", "late"])
def test_all_samples_get_their_names(sampler, jit, when):
    sampler.environment["API_TOKEN"] = SECRET
    report = sampler.record(jit, when, flags=["-q", "-F", "999"])
    Path(f"/tmp/perf-{report['processes'][0]['pid']}.map").unlink()
    assert jit_names(report) == {"first", "second", "[jit]"}
    assert 0 < share(report, "first") < 100 and "jit_unnamed" not in report.kinds("gaps")
    assert SECRET not in sampler.all_that_is_kept()


def test_no_map_is_a_gap(sampler, jit):
    report = sampler.record(jit, "never")
    assert jit_names(report) == {"[jit]"} and "jit_unnamed" in report.kinds("gaps")


def test_a_map_outlasts_its_namespaces(root, sampler, jit, timing):
    if subprocess.run(["unshare", "--mount", "--pid", "--fork", "true"]).returncode:
        pytest.skip("cannot make namespaces")
    root.environment["API_TOKEN"] = SECRET
    report = root.record("unshare", "--mount", "--pid", "--fork", "sh", "-ec",
                         f"exec 3<{jit}; mount -t tmpfs none /tmp; cp /dev/fd/3 /tmp/jit; "
                         f"chmod 755 /tmp/jit; exec setpriv --reuid {USER} /tmp/jit linger",
                         flags=["-q", "-F", "999"])
    with timing:  # its /tmp has to be found while it lives
        assert jit_names(report) == {"first", "second", "[jit]"}
