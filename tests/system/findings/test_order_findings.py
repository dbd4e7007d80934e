"""Findings about the order of steps, and savings that only a replay can tell.

Where the same rules can be run with the remedy, the saving is compared with that.
"""

import pytest
from built_builds import Rule, build, wall_ms
from built_jobs import Job, in_ms


def savings(report):
    return {kind: ms and round(ms) for kind, ms in in_ms(report["findings"], "kind", "saving_ns")}


def message(report, kind):
    return report.row("findings", kind)["message"]


def near(ms):
    """Busy cores slow each other in the replay, and not in a built job."""
    return pytest.approx(ms, rel=0.15)


def work(target, ms, **options):
    return Rule(target, ms, works=True, **options)


def script(*rules):
    job = Job("sh ci.sh", files=True)
    for rule in rules:
        job.root.wait(rule.start(job.root))
    return job


def uses(use, *paths):
    return lambda process: process.use(use, *paths)


@pytest.mark.parametrize("works", [True, False])
def test_a_long_step_that_waited_for_a_slot(anywhere, works):
    small = [Rule(f"{name}.o", 200, works=works) for name in "abcd"]
    big = Rule("big.o", 800, works=works)
    job, mended = build([*small, big], 2), build([big, *small], 2)
    report = job.report(anywhere)
    assert savings(report)["late_start"] == near(wall_ms(job) - wall_ms(mended))
    assert message(report, "late_start").startswith(
        "`big.o` (`cc big.o.c`) started late: it was ready at 0")
    assert "until 400 ms for a job slot, and then ran alone for 800 ms" in message(
        report, "late_start")
    assert list(savings(report)) == ["late_start"]
    assert ("The steps mostly slept" in message(report, "late_start")) != works
    assert "late_start" not in savings(mended.report(anywhere))


def test_a_step_that_read_the_others_did_not_start_late(anywhere):
    job = build([work("a.o", 400), work("b.o", 400), work("app", 800, reads="a.o b.o")], 2)
    assert not {"late_start", "needless_wait"} & set(savings(job.report(anywhere)))


def test_a_step_that_waits_for_what_it_does_not_read(anywhere):
    job = build([work("app", 480), work("manual", 480, after="app")], 2)
    report = job.report(anywhere)
    assert savings(report) == {"needless_wait": near(480)}
    assert message(report, "needless_wait") == (
        "`manual` (`cc manual.c`) waited 480 ms (50% of the job) for `app` (`cc app.c`), but reads "
        "nothing that it wrote. If it does not need `app`, drop that prerequisite.")


HIDDEN_NEEDS = pytest.mark.parametrize("first, second", [
    (uses("socket"), None), (None, uses("socket")), (uses("lock"), uses("lock")),
    (uses("unseen"), None), (None, uses("unseen")),
    (uses("change_entries", "dist"), uses("list", "dist")), (None, uses("read", "app")),
    (uses("replace", "ready"), uses("look_up", "ready")),
], ids=["socket", "socket later", "lock", "unseen", "unseen later", "folder", "file", "test -f"])


@HIDDEN_NEEDS
def test_any_sign_of_a_need_keeps_a_prerequisite(anywhere, first, second):
    job = build([work("app", 480, also=first), work("manual", 480, after="app", also=second)], 2)
    assert "needless_wait" not in savings(job.report(anywhere))


@HIDDEN_NEEDS
def test_or_the_order_of_a_script(anywhere, first, second):
    job = script(work("app", 480, also=first), work("manual", 480, also=second))
    assert "independent_steps" not in savings(job.report(anywhere))


def test_stages_that_share_nothing(anywhere):
    job = script(work("app", 400, command="assemble"), work("manual", 400, command="typeset"),
                 work("all.tar", 160, reads="app manual", command="pack"))
    report = job.report(anywhere)
    assert savings(report) == {"independent_steps": near(400)}
    assert message(report, "independent_steps").startswith(
        "`sh ci.sh` ran its steps one after another for 960 ms (100% of the job), but `app` "
        "(`assemble`) and `manual` (`typeset`) look independent")


def test_any_step_may_count_on_an_old_file_being_gone(anywhere):
    job = Job("sh ci.sh", files=True)
    job.root.wait(job.root.fork("clean").use("remove", "old").run(480).exit()).call("assemble", 480)
    assert "independent_steps" not in savings(job.report(anywhere))


def test_a_pause_in_a_script_is_no_step_to_move(anywhere):
    job = Job("sh ci.sh", files=True)
    job.root.call("assemble", 400)
    job.root.wait(job.root.fork("sleep 0.5").sleep(500).exit())
    assert savings(job.report(anywhere)) == {"sleep": 500}


def test_steps_that_wait_in_one_slot(anywhere):
    rules = [Rule(name, 300) for name in "abcd"]
    report = build(rules).report(anywhere)
    assert savings(report) == {"independent_steps": 600}
    assert message(report, "independent_steps").endswith("would save up to 1.20 s.")


@pytest.mark.parametrize("rules, kind", [
    ([Rule("app", 480), Rule("manual", 480, after="app")], "needless_wait"),
    ([Rule("api.h", 900), *(Rule(f"{name}.o", 240, reads="api.h") for name in "ab")],
     "gating_step"),
], ids=["needless wait", "gate"])
def test_the_order_of_steps_that_all_sleep_is_not_lost_behind_their_sleep(anywhere, rules, kind):
    report = build(rules, 2).report(anywhere)
    assert list(savings(report)) == [kind]
    assert "The steps mostly slept: a shorter delay in `cc" in message(report, kind)


def test_one_sleep_among_steps_that_work_is_a_finding_of_its_own(anywhere):
    job = build([Rule("ready", 900, command="sleep 0.9"), work("manual", 480, after="ready")], 2)
    assert list(savings(job.report(anywhere)))[:2] == ["sleep", "needless_wait"]


@pytest.mark.parametrize("use", [uses("socket"), uses("lock"), uses("replace", "log")],
                         ids=["socket", "lock", "file"])
def test_sleepers_that_share_something_are_not_run_side_by_side(anywhere, use):
    report = script(*(Rule(name, 300, also=use) for name in "abcd")).report(anywhere)
    assert list(savings(report)) == ["sleep"]
    assert "xargs" not in message(report, "sleep")


def test_runs_are_not_counted_under_the_label_of_one(anywhere):
    rules = [Rule("a", 1200, command="sleep 1.2"), Rule("b", 300, command="sleep 0.3", reads="a")]
    assert message(build(rules).report(anywhere), "sleep").startswith("`sleep 1.2`, run by ")


def chain(length, ms):
    return [work(f"{n}.o", ms, reads=f"{n - 1}.o" if n else "") for n in range(length)]


@pytest.mark.parametrize("make", [build, lambda rules: script(*rules)], ids=["make", "script"])
def test_a_true_chain_is_not_run_side_by_side_and_leaves_its_time_to_another_cause(anywhere, make):
    report = make(chain(8, 120)).report(anywhere)
    assert list(savings(report)) == ["serial"]
    assert "side by side" not in message(report, "serial")


@pytest.mark.parametrize("is_chain", [True, False])
def test_the_loop_of_a_recipe(anywhere, is_chain):
    job = Job("make", files=True)
    recipe = job.root.call("mkdir", 1).fork("sh loop.sh")
    for rule in chain(8, 120) if is_chain else [work(f"{n}.o", 120) for n in range(8)]:
        recipe.wait(rule.start(recipe))
    job.root.wait(recipe.exit())
    assert ("in_turn" in savings(job.report(anywhere))) != is_chain


@pytest.mark.parametrize("is_chain", [True, False])
def test_sleeps_in_a_chain_get_no_advice_on_slots(anywhere, is_chain):
    rules = [Rule(f"{n}.o", 200, reads=f"{n - 1}.o" if n and is_chain else "") for n in range(4)]
    (found,) = build(rules).report(anywhere)["findings"]
    assert ("make -j" in found["message"]) != is_chain


def test_rules_that_sleep_longer_and_longer_are_no_back_off(anywhere):
    rules = [Rule(f"{ms}.o", ms, command=f"sleep {ms / 1000}") for ms in (100, 200, 400, 800)]
    report = build(rules).report(anywhere)
    assert list(savings(report)) == ["independent_steps"]
    assert "mostly slept" in message(report, "independent_steps")


def test_more_slots_gain_only_what_the_dependencies_allow(anywhere):
    rules = [*chain(6, 120), work("x.o", 120), work("y.o", 120)]
    assert savings(build(rules).report(anywhere))["in_turn"] == near(
        wall_ms(build(rules)) - wall_ms(build(rules, 2)))


@pytest.mark.parametrize("commands, is_loop", [
    (["migrate", "deploy", "smoke-test", "notify"], False), (["upload"] * 4, True)])
def test_steps_that_used_a_socket(anywhere, commands, is_loop):
    report = script(*(work(f"{n}.log", 120, command=f"{command} {n}.in", also=uses("socket"))
                      for n, command in enumerate(commands))).report(anywhere)
    assert list(savings(report)) == ["in_turn"] * is_loop
    assert not is_loop or "their order may matter" in message(report, "in_turn")


def test_the_step_that_gates_the_rest(anywhere):
    users = [work(f"{name}.o", 240, reads="api.h") for name in "abcd"]
    report = build([work("api.h", 480, command="generate"), *users], 2).report(anywhere)
    assert savings(report) == {"gating_step": near(240)}
    assert message(report, "gating_step").startswith("`api.h` (`generate`) held up 4 other steps")


@pytest.mark.parametrize("header, unit, is_needless", [
    (None, uses("changed_input", "config.h"), True), (None, None, False),
    (uses("changed_input", "config.in"), uses("changed_input", "config.h"), False),
], ids=["stamped", "clean", "edited"])
def test_a_generated_file_that_set_off_a_rebuild(anywhere, header, unit, is_needless):
    units = [work(f"{name}.o", 240, reads="config.h", also=unit) for name in "abcd"]
    report = build([work("config.h", 20, command="stamp", also=header), *units], 2).report(anywhere)
    assert savings(report) == ({"needless_rebuild": near(480)} if is_needless else {})
    assert not is_needless or message(report, "needless_rebuild").startswith(
        "`stamp` wrote `config.h` anew, though it read nothing that had changed. That set off a "
        "rebuild of 4 steps")


@pytest.mark.parametrize("beside, saving", [(300, 700), (950, None)])
def test_other_work_takes_over_the_path(anywhere, beside, saving):
    job = build([Rule("ready", 1000, command="sleep 1"), work("a.o", beside)], 2)
    assert savings(job.report(anywhere)).get("sleep") == saving


def test_but_a_server_that_stands_by_does_not(anywhere):
    job = Job("sh ci.sh", files=True)
    server = job.root.fork("server").block(1005, "poll").exit()
    job.root.wait(job.root.fork("sleep 1").sleep(1000).exit()).run(10).wait(server)
    assert savings(job.report(anywhere)) == {"sleep": near(1000)}
