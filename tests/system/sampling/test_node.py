"""Node's frames, from one run of tests/programs/frames.js on each version."""

import re

import pytest
from harness import SOURCE, need_version
from profiles import stacks
from recording_format import FRAME, read_records

PROGRAM = (SOURCE / "tests/programs/frames.js").read_text()
FLAGS = ["--allow-natives-syntax", "--expose-gc", "--sparkplug", "--single-threaded"]
LINE = 3  # among the values of a frame
SECRET = "Zq8wLm3Xv7Kp2Rt9"
# It exports what Electron does, with no constants.
IMPOSTOR = """
#include <time.h>
void node_module_register(void) {}
int major __asm__("_ZN2v88internal7Version6major_E") = 11;
int minor __asm__("_ZN2v88internal7Version6minor_E") = 3;
int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        for (volatile int i = 0; i < 100000; i++);
}
"""


@pytest.fixture(params=["debian", "node-18", "node-newest"])
def node(request):
    return need_version(request.param, "node")


def has_stack(counts, *parts):
    """One that has those runs of frames in that order."""
    pattern = ".*".join(map(re.escape, parts))
    return any(re.search(pattern, ";".join(stack)) for stack in counts)


def line_of(text):
    return PROGRAM[:PROGRAM.index(text)].count("\n") + 1


def test_each_kind_of_frame_is_named(sampler, node, timing):
    sampler.write("frames.js", PROGRAM)
    sampler.environment["API_TOKEN"] = SECRET
    report = sampler.record(node, *FLAGS, "frames.js", flags=("-q", "-F", "999"))
    counts = stacks(sampler)
    functions = {row["name"]: row for row in report["functions"]}
    assert "node_version" not in report.kinds("gaps")
    assert SECRET not in sampler.all_that_is_kept()
    # A sample that is read late may find a later function, but none has a dropped one's name.
    assert all(stack[0] <= frame for stack in counts if stack[0].startswith("turn")
               for frame in stack if frame.startswith("turn"))
    lines = {record.text.split("\0")[0]: record.values[LINE]
             for record in read_records(sampler.directory / "longpole.data")
             if record.kind == FRAME and record.text.rstrip("\0").endswith("/frames.js")}
    assert all(line == line_of(f"function {name}(") for name, line in lines.items()
               if f"function {name}(" in PROGRAM)

    with timing:  # a recorder that is kept waiting loses samples
        root = "Module._compile;(anonymous);main;"
        assert lines["library.match"] == line_of("library.match =")
        assert functions["interpreted"]["kind"] == "node"
        assert functions["interpreted"]["file"].endswith("/frames.js")
        assert functions["fromData"]["file"] == "data:"
        assert {"[garbage collection]", "[compilation]", "fromFile"} <= set(functions)
        for inner in ("interpreted", "baseline", "optimised;inlined", "callWasm;[WebAssembly]",
                      "名前;reviver;interpreted", "library.match;test;[regular expression]"):
            assert has_stack(counts, root, f"spin;{inner}")
        # Its outer frames are beyond the sample's copy of the stack.
        assert has_stack(counts, root, "recurse;" * 901)
        assert has_stack(counts, "Module._compile;(anonymous);spin;inWorker")
        assert any("nap" in wait["stack"] for wait in report["waits"] if wait["stack"])


def test_a_build_that_is_not_known_is_a_gap(sampler, timing):
    report = sampler.record(sampler.compile("impostor", IMPOSTOR, "-rdynamic"))
    assert "node" not in report.kinds("functions")
    with timing:
        assert report.row("gaps", "node_version")["message"].endswith("such as V8 11.3")
