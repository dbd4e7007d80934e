"""Java's frames, from one run of tests/programs/Frames.java on each JVM."""

import errno
import re
import subprocess

import pytest
from harness import SOURCE, need, need_version
from profiles import stacks

PROGRAM = SOURCE / "tests/programs/Frames.java"
OPTIONS = ["-Xbatch", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:CompileCommand=quiet",
           "-XX:CompileCommand=exclude,example.Frames::interpreted",
           "-XX:CompileCommand=exclude,example.Frames::recurse",
           "-XX:CompileCommand=exclude,*::work",
           "-XX:CompileCommand=inline,example.Frames::inlined"]
# It has the name of a JVM, and none of the tables.
IMPOSTOR = """
#include <dlfcn.h>
#include <time.h>
int main(void)
{
    if (!dlopen("./libjvm.so", RTLD_NOW) || !dlopen("./libjava.so", RTLD_NOW))
        return 1;
    while (clock() < CLOCKS_PER_SEC / 10)
        for (volatile int i = 0; i < 100000; i++);
}
"""


@pytest.fixture(scope="module")
def classes(tools):
    need("javac")
    folder = tools.parent / "classes"
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-proc:none",
                    "-d", folder, PROGRAM], check=True, umask=0o022)
    return folder


@pytest.fixture(params=["debian", "jdk-newest"])
def java(request):
    return need_version(request.param, "java")


def has_stack(counts, thread, *parts):
    """One that reaches the thread's root, and has those runs of frames in that order."""
    pattern = ".*".join(map(re.escape, [f"{thread};java.lang.Thread.run;", *parts]))
    return any(re.match(pattern, ";".join(stack)) for stack in counts)


def test_each_kind_of_frame_is_named(sampler, java, classes, timing):
    report = sampler.record(java, *OPTIONS, "-cp", classes, "example.Frames",
                            flags=("-q", "-F", "999"))
    counts = stacks(sampler)
    functions = {row["name"]: row for row in report["functions"]}
    assert "jvm_version" not in report.kinds("gaps")
    assert not [name for name in functions if re.search(r"\$\$Lambda[^.]", name)]
    plugins = {(stack[0], found[1]) for stack in counts for frame in stack
               if (found := re.search(r"\$(Plugin\d+)\.", frame))}
    # A sample that is read late may find a later class, but none has an unloaded one's name.
    assert all(thread <= plugin for thread, plugin in plugins)

    with timing:  # a recorder that is kept waiting loses samples
        assert len(plugins) > 1
        hot = functions["example.Frames.interpreted"]
        assert (hot["kind"], hot["file"]) == ("jvm", "example/Frames.java")
        assert {"[garbage collection]", "[compilation]"} <= set(functions)
        assert has_stack(counts, "interpreted", "Frames$$Lambda.run;example.Frames.interpreted")
        assert has_stack(counts, "compiled", "Frames.compiled;example.Frames.inlined")
        assert has_stack(counts, "replaced", "Frames.replacedOnStack")
        assert has_stack(counts, "initialised", "$Initialised.<clinit>;example.Frames.interpreted")
        assert has_stack(counts, "native", "Frames.compress;", "Deflater.deflateBytesBytes;")
        # Its outer frames are beyond the sample's copy of the stack.
        assert has_stack(counts, "deep", "example.Frames.recurse;" * 901)
        assert any(stack[:1001] == ("too-deep", *["example.Frames.recurse"] * 1000)
                   for stack in counts)
        assert any("example.Frames.nap" in wait["stack"]
                   for wait in report["waits"] if wait["stack"])


def test_without_perf_the_process_is_named(anywhere, timing):
    need("javac")
    anywhere.perf_errno = errno.EPERM
    report = anywhere.record("javac", "-version")
    with timing:
        assert "`javac` (Java)" in report.row("gaps", "frames_need_perf")["message"]


def test_a_jvm_that_is_not_known_is_a_gap(sampler, timing):
    for name in "libjvm.so", "libjava.so":
        sampler.compile(name, "int nothing(void) { return 0; }", "-shared", "-fPIC")
    report = sampler.record(sampler.compile("impostor", IMPOSTOR))
    assert "jvm" not in report.kinds("functions")
    with timing:
        assert report.row("gaps", "jvm_version")["count"] == 1
