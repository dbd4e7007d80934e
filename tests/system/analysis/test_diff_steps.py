"""`longpole diff` says when more steps ran, and which changed files set them off."""

import json

import pytest
import recording_format as kinds
from built_builds import Rule, build
from built_jobs import Job


def changed(path):
    return lambda process: process.use("changed_input", path)


def compiles(count, path=None, prefix="", reads=""):
    return [Rule(f"{prefix}{number}.o", 10, reads, also=path and changed(path))
            for number in range(count)]


def linked(rules):
    return [*rules, Rule("lib.a", 10, " ".join(rule.target for rule in rules)),
            Rule("app", 10, "lib.a")]


def save(shell, **sides):
    for name, rules in sides.items():
        build(rules, jobs=2).save(shell, name)


def diff(shell, *words, sides=("old", "new")):
    return shell.call("longpole", "diff", *words, *sides).stdout


def said(shell, **options):
    text = diff(shell, **options)
    assert max(map(len, text.splitlines())) <= 80
    return " ".join(text.partition("\nSteps ")[2].partition("\n\n")[0].split())


def test_a_header_against_a_source(anywhere):
    save(anywhere, old=linked(compiles(1, "a.c")), new=linked(compiles(36, "include/util.h")))
    header = "`include/util.h` had changed: 36 steps read it, and 2 more followed from those."
    assert said(anywhere) == (
        f"35 more steps ran (38 against 3). {header} In the old run, `a.c` had changed.")
    assert said(anywhere, sides=("new", "old")) == (
        f"35 fewer steps ran (3 against 38). In the old run, {header} "
        "In the new run, `a.c` had changed.")
    assert said(anywhere, sides=("new", "new")) == ""
    answer = json.loads(diff(anywhere, "--json"))
    assert [run["step_count"] for run in answer["runs"]] == [3, 38]
    assert answer["steps"]["count"]["change"] == 35
    assert answer["steps"]["new"] == {"run": "new", "unexplained_count": 0, "triggers": [
        {"kind": "changed", "path": "include/util.h", "reader_count": 36, "follower_count": 2}]}


def test_a_make_with_nothing_to_do_is_no_step(anywhere):
    save(anywhere, old=[], new=compiles(1, "a.c"))
    nested = Job("make", files=True)
    for folder in "ab":
        nested.root.call(f"make -C {folder}", 5)
    nested.save(anywhere, "nested")
    for old in "old", "nested":
        assert said(anywhere, sides=(old, "new")) == (
            "1 more step ran (1 against 0). `a.c` had changed: 1 step read it.")


def test_several_files_are_ranked_by_what_they_added(anywhere):
    common = compiles(9, "common.h", "c")
    save(anywhere, old=common, new=linked(common + compiles(3, "x.h", "x") + compiles(2, "y.h", "y")
                                          + compiles(1, "z.c", "z")) + [Rule("docs", 10)])
    assert said(anywhere) == (
        "9 more steps ran (18 against 9). `x.h` had changed: 3 steps read it. "
        "`common.h` had changed: 9 steps read it, and 2 more followed from those. "
        "`y.h` had changed: 2 steps read it. 1 other file set off 1 more. "
        "No changed file is known for the other one.")


def test_a_file_that_changed_on_both_sides(anywhere):
    save(anywhere, old=compiles(2, "a.h"), new=compiles(2, "a.h") + compiles(3, prefix="n"))
    assert said(anywhere) == ("3 more steps ran (5 against 2). No changed file is known for 3 of "
                              "them. `a.h` had changed, as on the other side: 2 steps read it.")


@pytest.mark.parametrize("source, ran_again, words", [
    ("gen.in", True, "`gen.in` had changed: 1 step read it, and 5 more followed from that."),
    (None, True, "`gen.h` was written again: 3 steps read it, and 2 more followed from those. "
                 "No changed file is known for the other one."),
    (None, False, "No changed file is known to have set them off."),
])
def test_a_generated_file(anywhere, source, ran_again, words):
    save(anywhere, old=[], new=[Rule("gen.h", 10, also=source and changed(source)),
                                *linked(compiles(3, ran_again and "gen.h", reads="gen.h"))])
    assert said(anywhere) == f"6 more steps ran (6 against 0). {words}"


def test_a_changed_flag_is_blamed_on_no_object(anywhere):
    save(anywhere, old=[], new=[*compiles(3), Rule("app", 10, "0.o 1.o", also=changed("1.o")),
                                Rule("test", 10, "2.o", also=changed("2.o"))])
    assert said(anywhere).endswith("(5 against 0). No changed file is known to have set them off.")


def test_several_runs_on_a_side(anywhere):
    save(anywhere, **{f"{side}/{count}.data": compiles(count, f"{count}.h")
                      for side, counts in (("old", (2, 3)), ("new", (9, 10, 30)), ("near", (3, 4)))
                      for count in counts})
    assert said(anywhere) == (
        "8 more steps ran (a median of 10 against 2). In `new/10.data`, which had 10, `10.h` had "
        "changed: 10 steps read it. In `old/2.data`, which had 2, `2.h` had changed.")
    assert said(anywhere, sides=("old", "near")) == ""


def test_a_withheld_path(anywhere):
    job = build([])
    job.files["hidden"] = 99
    job.add(0, kinds.FILE, 0, 99, 1)
    for rule in compiles(2, "hidden"):
        job.root.wait(rule.start(job.root))
    job.save(anywhere, "new")
    save(anywhere, old=[])
    assert said(anywhere).endswith("A file with no stored path had changed: 2 steps read it.")
    assert json.loads(diff(anywhere, "--json"))["steps"]["new"]["triggers"][0]["path"] is None


def test_unknown_is_not_zero(anywhere):
    save(anywhere, old=[])
    build(compiles(3), files=False).save(anywhere, "new")
    assert said(anywhere) == ("3 more steps ran (3 against 0). What set them off is unknown, since "
                              "the probe did not follow their files.")
    assert json.loads(diff(anywhere, "--json"))["steps"]["new"] is None
    lossy = build(compiles(3))
    lossy.gap("probe_lost", "lost")
    lossy.save(anywhere, "new")
    assert said(anywhere) == ""
    assert json.loads(diff(anywhere, "--json"))["steps"]["count"]["new"] is None


def test_a_path_stays_text(anywhere):
    save(anywhere, old=[], new=compiles(2, "deep/" * 40 + "@team `x`\n# <b>.h"))
    assert diff(anywhere, "--markdown").splitlines()[2] == (
        f"2 more steps ran (2 against 0). `` …/{'deep/' * 20}@team `x`\\x0a# <b>.h `` had "
        "changed: 2 steps read it.")
