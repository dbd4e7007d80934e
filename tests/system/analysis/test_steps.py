"""Steps, the dependencies between them, and `why`."""

import pytest
from built_builds import Rule, ask, build, edges, schedule
from built_jobs import Job, each_way, in_ms
from built_playbooks import Playbook, Task, sleeps
from recording_format import RECIPE_LINE

RULES = [Rule("gen.h", 200), Rule("a.o", 300, reads="gen.h"), Rule("b.o", 400, reads="gen.h"),
         Rule("c.o", 800, reads="gen.h"), Rule("app", 100, reads="a.o b.o c.o"),
         Rule("docs", 500, after="app")]


def labels(report):
    return [step["label"] for step in report["steps"]]


@each_way
def test_each_step_says_what_it_waited_for(anywhere, seen):
    report = build(RULES, jobs=2, seen=seen).report(anywhere)
    assert in_ms(report["steps"], "label", "ready_ns", "start_ns", "waited_for", "slack_ns",
                 "potential_ns") == [
        ("gen.h", 0, 0, None, 0, 200),
        ("a.o", 200, 200, "dependency", 0, 300),
        ("b.o", 200, 200, "dependency", 700, 300),
        ("c.o", 200, 500, "slot", 0, 700),
        ("app", 1300, 1300, "dependency", 0, 100),
        ("docs", 0, 1400, "order", 0, 500)]
    assert edges(report, "file") == {*(("gen.h", f"{name}.o") for name in "abc"),
                                     *((f"{name}.o", "app") for name in "abc")}
    assert report["dependencies"][0] == {"from": 0, "to": 1, "kind": "file", "path": "/src/gen.h",
                                         "inferred": False}
    assert report["dependencies"][-1] == {"from": 4, "to": 5, "kind": "order", "path": None,
                                          "inferred": True}


def test_with_one_slot_nothing_shows_an_order(anywhere):
    report = build(RULES).report(anywhere)
    assert not edges(report, "order")
    assert report["steps"][-1]["waited_for"] == "slot"


def test_slots_that_are_not_in_the_arguments_are_counted(anywhere):
    report = build([Rule(name, 100) for name in "abcdef"], jobs=3, command="make").report(anywhere)
    assert [step["waited_for"] for step in report["steps"]] == [None] * 3 + ["slot"] * 3


def script(*steps):
    job = Job("sh job.sh", files=True)
    for command, act in steps:
        child = job.root.fork(command).run(100)
        act(child)
        job.root.wait(child.exit())
    return job


def test_an_edge_follows_a_rename_but_not_a_replacement(anywhere):
    report = script(("gen", lambda p: p.write("a.tmp")), ("mv", lambda p: p.rename("a.tmp", "a")),
                    ("use", lambda p: p.read("a").write("b")), ("regen", lambda p: p.write("a")),
                    ("reuse", lambda p: p.read("a"))).report(anywhere)
    assert [(edge["from"], edge["to"]) for edge in report["dependencies"]
            if edge["kind"] == "file"] == [(0, 1), (0, 2), (1, 2), (3, 4)]
    assert labels(report) == ["a.tmp", "a", "b", "a", "reuse"]


def test_a_step_is_known_by_its_main_output(anywhere):
    job = Job("make", files=True)
    for name in "ab":
        driver = job.root.fork(f"gcc -c {name}.c")
        driver.wait(driver.fork(f"cc1 {name}.c").run(90).write(f"/tmp/{name}.s").exit())
        driver.wait(driver.fork("as").read(f"/tmp/{name}.s").write(f"obj/{name}.o").run(10).exit())
        driver.write(f"obj/{name}.d").use("remove", f"/tmp/{name}.s")
        job.root.wait(driver.exit())
    report = job.report(anywhere)
    assert in_ms(report["steps"], "label", "command", "cpu_ns") == [
        ("obj/a.o", "cc1 a.c", 100), ("obj/b.o", "cc1 b.c", 100)]
    assert report["dependencies"] == []


def test_the_lines_of_a_recipe_are_one_step(anywhere):
    job = Job("make", files=True)
    first = job.root.fork("sleep 1").sleep(1000).exit()
    second = job.root.wait(first).fork("touch a").add(RECIPE_LINE, first.track).write("a").run(5)
    job.root.wait(second.exit()).call("cc b.c", 100)
    assert in_ms(job.report(anywhere)["steps"], "label", "start_ns", "end_ns") == [
        ("a", 0, 1005), ("cc b.c", 1005, 1105)]


def recursive_make():
    job = Job("make", files=True)
    for folder, rules in [("lib", [Rule("x.o", 100), Rule("lib.a", 50, reads="x.o")]),
                          ("bin", [Rule("y.o", 200), Rule("app", 50, reads="y.o")])]:
        rules[1].reads += ["lib.a"] * (folder == "bin")
        job.root.wait(schedule(job.root.fork(f"make -C {folder}"), rules, 1).exit())
    return job


def test_a_sub_make_is_a_step_with_steps_inside(anywhere):
    report = recursive_make().report(anywhere)
    assert [(step["parent"], step["waited_for"]) for step in report["steps"]] == [
        (None, None), (0, None), (0, "dependency"), (None, "dependency"), (3, None),
        (3, "dependency")]
    assert ("lib.a", "app") in edges(report, "file")


def test_a_step_that_was_not_seen_into_keeps_its_place(anywhere):
    rules = [Rule("a", 100), Rule("b", 100, also=lambda p: p.use("unseen")), Rule("c", 100)]
    report = build(rules).report(anywhere)
    assert edges(report, "order") == {("a", "b"), ("b", "c")}
    assert [step["files_seen"] for step in report["steps"]] == [True, False, True]
    assert report.row("gaps", "steps_unseen")["count"] == 1


def test_a_lone_process_is_one_step(anywhere):
    job = Job("crunch")
    job.root.run(300)
    assert in_ms(job.report(anywhere)["steps"], "label", "slack_ns", "potential_ns") == [
        ("crunch", 0, 300)]


def test_a_task_on_a_host_is_a_step(anywhere):
    job = Playbook().play("a b c", Task("One", sleeps(100)), Task("Two", sleeps(100)), forks=2)
    report = job.report(anywhere)
    assert in_ms(report["steps"], "label", "start_ns", "waited_for") == [
        ("One on a", 0, None), ("One on b", 0, None), ("One on c", 100, "slot"),
        ("Two on a", 200, "dependency"), ("Two on b", 200, "dependency"), ("Two on c", 300, "slot")]
    assert [report["spans"][step["span"]]["host"] for step in report["steps"]] == [*"abcabc"]


@pytest.mark.parametrize("name", ["docs", "/src/docs", "./docs", "do*", "cc docs.c"])
def test_why_lists_the_chain(anywhere, name):
    answer = ask(anywhere, build(RULES, jobs=2), "why", name)
    assert answer["step"]["label"] == "docs"
    assert [(link["label"], link["path"], link["awaited_as"]) for link in answer["chain"]] == [
        ("app", None, "order"), ("c.o", "/src/c.o", "dependency"), ("a.o", None, "slot"),
        ("gen.h", "/src/gen.h", "dependency")]


def test_the_chain_leads_through_sub_makes(anywhere):
    answer = ask(anywhere, recursive_make(), "why", "app")
    assert [link["label"] for link in answer["chain"]] == ["y.o", "lib.a", "x.o"]


def test_why_in_words(anywhere):
    build(RULES, jobs=2).save(anywhere)
    assert anywhere.call("longpole", "why", "*.o").stdout == """\
3 steps have that name. This is the last to end.
`c.o` started at 500 ms and took 800 ms. It was ready at 200 ms, and then waited
300 ms for a job slot.
If it took no time, the job would save about 700 ms.

Held back by, latest first          started     took  waited for
  a.o                                200 ms   300 ms  its slot
  gen.h                                   0   200 ms  gen.h
"""


@pytest.mark.parametrize("command", [["why"], ["whatif", "--without"]], ids=["why", "whatif"])
def test_an_unknown_name_lists_the_nearest(anywhere, command):
    build(RULES).save(anywhere)
    result = anywhere.call("longpole", *command, "gen.c", status=1)
    assert 'is called "gen.c"' in result.stderr and 'names are "gen.h", ' in result.stderr
    assert result.stdout == ""


def test_steps_that_end_together_each_give_a_slot(anywhere):
    report = build([Rule(name, 100) for name in "abcdef"], jobs=3).report(anywhere)
    assert sorted(step["after"] for step in report["steps"][3:]) == [0, 1, 2]
    assert {step["slack_ns"] for step in report["steps"]} == {0}


def test_no_recipe_is_ready_until_make_has_the_output_of_its_shell_function(anywhere):
    job = Job("make", files=True)
    job.root.wait(job.root.fork("git describe").pipe_to(job.root).sleep(400).exit())
    schedule(job.root, [Rule("a", 100), Rule("b", 100)], 1)
    assert in_ms(job.report(anywhere)["steps"][1:], "ready_ns", "waited_for") == [
        (400, "dependency"), (400, "slot")]


def test_a_step_has_the_name_of_the_span_that_wraps_it(anywhere):
    job = Job("sh job.sh", files=True)
    for name in "build", "deploy":
        wrapper = job.root.fork(f"longpole span {name} -- work")
        span = wrapper.begin(name)
        wrapper.call("work", 100).end(span)
        job.root.wait(wrapper.exit())
    assert labels(job.report(anywhere)) == ["build", "deploy"]
