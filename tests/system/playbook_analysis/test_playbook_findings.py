"""Each finding of playbooks at its thresholds, just under them, and in a healthy look-alike.

A cost of None means that there is no such finding. The start-up pads the wall time.
"""

import re

import pytest
from built_jobs import MS, costs, each_way
from built_playbooks import Playbook, Task, loop, runs, sleeps, waits, works


def message(report, kind):
    return report.row("findings", kind)["message"]


def first_row(text, heading):
    return re.search(rf"^{heading}.*\n  (.*)", text, re.MULTILINE)[1]


@each_way
def test_a_healthy_playbook_has_none_though_ansible_is_serial_polls_and_forks_often(anywhere, seen):
    job = Playbook(seen, startup=1000)
    job.play("a b", *(Task(f"Step {i}", works(10)) for i in range(60)),
             Task("Fetch", waits(500)))
    assert costs(job.report(anywhere)) == {}


@each_way
@pytest.mark.parametrize("late, wall, cost", [
    (300, 1000, 300), (299, 1000, None), (400, 8000, 400), (400, 8001, None)])
def test_straggler(anywhere, seen, late, wall, cost):
    job = Playbook(seen, startup=wall - 100 - late)
    job.play("web1 db web2", Task("Migrate", waits(100), db=waits(100 + late)))
    assert costs(job.report(anywhere)) == ({"straggler": cost} if cost else {})


@each_way
@pytest.mark.parametrize("options, remedy", [
    ({}, "move some of that host's work"), ({"strategy": "free"}, "move some of that host's"),
    ({"serial": 4}, "under `serial`")])
def test_a_straggler_explains_its_sleep_and_leads_the_text(anywhere, seen, options, remedy):
    job = Playbook(seen, startup=200, cores=4)
    job.play("web1 db web2 web3", Task("Migrate", sleeps(50), db=sleeps(3000)),
             Task("Crunch", runs(250)), **options)
    report = job.report(anywhere)
    assert costs(report) == {"straggler": 2950}
    assert re.match(f"`db` held up 3 other hosts .* longest in `Migrate`.*{remedy}",
                    message(report, "straggler"))
    text = anywhere.text()
    assert first_row(text, "Where the").startswith("Migrate (db) > sleep 3 ")
    assert first_row(text, "Tasks").startswith("Crunch ")
    assert first_row(text, "Hosts").startswith("db ")
    assert max(map(len, text.splitlines())) <= 80


@each_way
def test_a_straggler_explains_its_work_on_one_core(anywhere, seen):
    job = Playbook(seen).play("web db", Task("Crunch", runs(100), db=runs(2000)))
    assert costs(job.report(anywhere)) == {"straggler": 1900}


@each_way
def test_a_host_is_late_only_while_it_runs_alone_and_over_all_its_tasks(anywhere, seen):
    job = Playbook(seen).play("a b c db", Task("One", waits(100), c=waits(900), db=waits(1000)),
                              Task("Two", waits(100), db=waits(350)))
    assert costs(job.report(anywhere)) == {"straggler": 100 + 250}


@each_way
@pytest.mark.parametrize("wall, limits, cost", [
    (5000, {"forks": 1}, 500), (5001, {"forks": 1}, None), (1500, {"throttle": 1}, None)])
def test_too_few_forks_and_the_last_host_is_no_straggler(anywhere, seen, wall, limits, cost):
    """The hosts wait for 0, 500 and 1,000."""
    job = Playbook(seen, startup=wall - 1500)
    job.play("a b c", Task("Fetch", waits(500), throttle=limits.get("throttle")),
             forks=limits.get("forks", 5))
    report = job.report(anywhere)
    assert costs(report) == ({"too_few_forks": cost} if cost else {})
    assert not cost or "With 1 fork for 3 hosts" in message(report, "too_few_forks")


@each_way
@pytest.mark.parametrize("busy, cost", [(700, 500), (701, None)])
def test_more_forks_are_no_remedy_if_the_cores_are_busy(anywhere, seen, busy, cost):
    job = Playbook(seen)
    job.play("a b c d", Task("Mix", lambda worker: worker.run(busy).block(1000 - busy, "disk")),
             forks=2)
    assert costs(job.report(anywhere)) == ({"too_few_forks": cost} if cost else {})


@each_way
@pytest.mark.parametrize("hosts, each, startup, expected", [
    ("a b c d", 1, 0, {"too_many_forks": 400}), ("a b c d", 1, 534, {}),
    ("a b", 2, 0, {})])
def test_few_cores_takes_more_forks_than_cores(anywhere, seen, hosts, each, startup, expected):
    def crunch(worker):
        worker.wait(*[worker.fork("crunch").share(16, running=25, queued=25).exit()
                      for _ in range(each)])

    report = Playbook(seen, startup).play(hosts, Task("Crunch", crunch)).report(anywhere)
    assert costs(report) == expected
    assert report["playbook"]["runqueue_ns"] == 4 * 400 * MS
    if "too_many_forks" in expected:
        assert message(report, "too_many_forks").startswith("4 forks shared 2 cores")


def module(ms):
    return runs(ms, "python3 /tmp/AnsiballZ_ping.py")


def piped_module(ms):
    return lambda worker: worker.wait(
        worker.fork(["/bin/sh", "-c", "python3 && sleep 0"]).call("python3", ms).exit())


def chore(ms):
    return runs(ms, ["/bin/sh", "-c", "/bin/sh -c 'rm -f -r /tmp/ansible-tmp && sleep 0'"])


@each_way
@pytest.mark.parametrize("steps, wall, cost, words", [
    ([module(30)] * 10, 2000, 300, "Python started 10 times, at 30.0 ms or more"),
    ([piped_module(30)] * 10, 2000, 300, "Use fewer tasks, or Mitogen"),
    ([module(30)] * 10, 2001, None, ""),
    ([module(30)] * 9, 300, None, ""),
    ([module(30)] * 9 + [module(1000)], 2000, 300, ""),
    ([module(400)] * 10, 4000, 2500, ""),
    ([chore(10)] * 30, 2000, 300, "30 commands only copied files or cleaned up. Use fewer"),
    ([chore(10)] * 29, 300, None, ""),
    ([runs(30, "python3 mine.py")] * 10, 300, None, ""),
])
def test_module_startup(anywhere, seen, steps, wall, cost, words):
    job = Playbook(seen, cores=1)
    job.play("a", *(Task(f"Step {i}", work) for i, work in enumerate(steps)),
             settings={"pipelining": 1})
    job.controller.run(wall - job.controller.now_ns / MS)
    report = job.report(anywhere)
    assert costs(report) == ({"module_startup": cost} if cost else {})
    assert not cost or words in message(report, "module_startup")


@each_way
@pytest.mark.parametrize("name, wall, cost", [
    ("gather_facts", 2000, 200), ("setup", 2000, 200), ("gather_facts", 2001, None),
    ("stat", 200, None)])
def test_fact_gathering(anywhere, seen, name, wall, cost):
    job = Playbook(seen, startup=wall - 200)
    job.play("a b", Task("Gathering Facts", waits(200), module=name))
    job.controller.end(job.playbook, facts_unnamed=1)
    report = job.report(anywhere)
    assert costs(report) == ({"fact_gathering": cost} if cost else {})
    assert not cost or message(report, "fact_gathering").startswith("Gathering facts 2 times")
    assert not cost or report.row("findings", "fact_gathering")["saving_ns"] == 200 * MS


@each_way
@pytest.mark.parametrize("items, wall, cost", [(5, 2400, 240), (5, 2401, None), (4, 300, None)])
def test_slow_loop(anywhere, seen, items, wall, cost):
    job = Playbook(seen, startup=wall - 300)
    report = job.play("a b", Task("Install", loop(items, waits(300 / items)))).report(anywhere)
    assert costs(report) == ({"slow_loop": cost} if cost else {})
    assert not cost or re.match("`Install` called `command` for each of 5 items a host",
                                message(report, "slow_loop"))
    assert not cost or report.row("findings", "slow_loop")["saving_ns"] == 240 * MS


@each_way
@pytest.mark.parametrize("each, wall, cost", [(200, 2000, 500), (200, 2001, None),
                                              (199, 1000, None)])
def test_busy_controller(anywhere, seen, each, wall, cost):
    job = Playbook(seen, startup=wall - 2 * (50 + each + 10))
    job.play("a b", Task("Quick", waits(10), prepare=works(50)),
             Task("Slow", waits(10), prepare=works(each)))
    report = job.report(anywhere)
    assert costs(report) == ({"busy_controller": cost} if cost else {})
    assert not cost or "400 ms of it for `Slow`" in message(report, "busy_controller")


def saving(job, shell, kind):
    return job.report(shell).row("findings", kind)["saving_ns"] / MS


def test_more_forks_save_what_the_last_host_waited(anywhere):
    job = Playbook(startup=500).play("a b c", Task("Fetch", waits(500)), forks=1)
    assert saving(job, anywhere, "too_few_forks") == 1000


def test_a_straggler_on_time_saves_its_lateness(anywhere):
    job = Playbook(startup=500).play("web1 db web2", Task("Migrate", waits(100), db=waits(700)))
    assert saving(job, anywhere, "straggler") == 600
