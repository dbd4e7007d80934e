"""Steps, `why` and `whatif` on real schedulers."""

import json

import pytest
from built_builds import edges
from harness import MS, need

MAKEFILE = """\
app: a.o b.o c.o ; cat $^ >$@
gen.h: ; echo x >$@
a.o b.o c.o: gen.h
\tsleep 0.2
\tcat gen.h >$@.tmp; mv $@.tmp $@
"""
NINJA = """\
rule gen
  command = echo x >$out
rule compile
  command = sleep 0.2; cat $in >$out.tmp; mv $out.tmp $out
rule link
  command = cat $in >$out
build gen.h: gen
build a.o: compile gen.h
build b.o: compile gen.h
build c.o: compile gen.h
build app: link a.o b.o c.o
"""


def ask(shell, *arguments):
    return json.loads(shell.call("longpole", *arguments, "--json").stdout)


@pytest.mark.parametrize("tool, name, text", [("make", "Makefile", MAKEFILE),
                                              ("ninja", "build.ninja", NINJA)],
                         ids=["make", "ninja"])
def test_a_serial_build_shows_its_graph(shell, timing, tool, name, text):
    need(tool)
    shell.write(name, text)
    report = shell.record(tool, "-j1")
    assert sorted(step["label"] for step in report["steps"]) == [
        "a.o", "app", "b.o", "c.o", "gen.h"]
    assert edges(report, "file") == {pair for name in ("a.o", "b.o", "c.o")
                                     for pair in [("gen.h", name), (name, "app")]}
    assert [link["awaited_as"] for link in ask(shell, "why", "app")["chain"]] == [
        "dependency", "slot", "slot", "dependency"]
    with timing:
        assert 200 * MS < ask(shell, "whatif", "-j3")["predicted_wall_ns"] < 320 * MS


def test_a_static_program_keeps_its_place(shell, build_workload):
    build_workload("static-workload", "gcc", "-static")
    shell.write("Makefile",
                "all: a b c\na c: ; echo >$@\nb: ; static-workload burn 1 >$@\n")
    report = shell.record("make")
    assert [step["files_seen"] for step in report["steps"]] == [True, False, True]
    assert edges(report, "order") == {("a", "b"), ("b", "c")}
    assert "1 of the 3 steps could not be seen into" in " ".join(
        ask(shell, "whatif", "-j3")["assumptions"])
