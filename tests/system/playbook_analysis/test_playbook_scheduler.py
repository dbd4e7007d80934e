"""The replay of Ansible's scheduler, and the advice that rests on it."""

import json

import pytest
from built_jobs import MS, costs, each_way
from built_playbooks import Playbook, Task, waits, works


def found(job, shell, kind):
    """Its saving and its message, or None."""
    rows = [row for row in job.report(shell)["findings"] if row["kind"] == kind]
    return (rows[0]["saving_ns"] / MS, rows[0]["message"]) if rows else None


def with_forks(job, shell, forks):
    job.save(shell)
    answer = json.loads(shell.call("longpole", "whatif", "--json", "--forks", str(forks)).stdout)
    return answer["predicted_wall_ns"] / MS


def uneven(**options):
    return [Task("One", waits(100), a=waits(1000), **options),
            Task("Two", waits(100), b=waits(1000))]


@pytest.mark.parametrize("recorded, forks, options, wall", [
    (1, 4, {}, 2000), (4, 1, {}, 2600), (1, 4, {"strategy": "free"}, 1100),
    (4, 1, {"strategy": "free"}, 2600), (1, 4, {"serial": 2}, 2200)])
def test_other_forks_keep_the_barriers_and_the_batches(anywhere, recorded, forks, options, wall):
    job = Playbook().play("a b c d", *uneven(), forks=recorded, **options)
    assert with_forks(job, anywhere, forks) == pytest.approx(wall, abs=10)


def test_a_throttle_above_the_recorded_forks_holds(anywhere):
    job = Playbook().play("a b c d", Task("Join", waits(500), settings={"throttle": 2}), forks=1)
    assert with_forks(job, anywhere, 4) == pytest.approx(1000, abs=10)


def test_a_throttled_run_follows_whichever_ended_first(anywhere):
    job = Playbook().play("a b c d", Task("Join", waits(100), a=waits(1000), throttle=2))
    assert with_forks(job, anywhere, 20) == pytest.approx(1000, abs=10)


@pytest.mark.parametrize("strategy, wall", [("free", 1500), ("host_pinned", 2000)])
def test_a_pinned_host_keeps_its_fork(anywhere, strategy, wall):
    job = Playbook().play("a b c", Task("One", waits(500), prepare=works(1)),
                          Task("Two", waits(500)), strategy=strategy)
    assert with_forks(job, anywhere, 2) == pytest.approx(wall, abs=10)


def test_the_controller_prepares_one_host_at_a_time_though_a_wait_for_a_fork_hid_that(anywhere):
    job = Playbook(cores=8)
    play = job.controller.begin("all", kind="play", strategy="linear", forks=2)
    job.worker_settings = None
    for host in "abcdef":
        job.controller.run(50)
        job.start_task(play, Task("Fetch", waits(1000)), host, forks=2)
    job.poll_until(lambda: not job.workers)
    job.controller.end(play)
    assert with_forks(job, anywhere, 6) == pytest.approx(1300, rel=0.05)


@pytest.mark.parametrize("origin, line", [
    ("default", "Set `forks = 3` under `[defaults]` in ansible.cfg"),
    ("environment", "`ANSIBLE_FORKS=3`"), ("command_line", "`--forks 3`")])
def test_forks_are_advised_in_the_place_that_wins(anywhere, origin, line):
    job = Playbook(startup=100).play("a b c d e f", Task("Fetch", waits(500)), forks=1, serial=3,
                                     settings={"forks_from": origin})
    saving, message = found(job, anywhere, "too_few_forks")
    assert saving == 2000 and line in message


def test_no_more_forks_are_advised_than_the_cores_can_bear(anywhere):
    job = Playbook(cores=2).play(" ".join(f"h{i}" for i in range(24)), Task(
        "Mix", lambda worker: worker.run(100).block(100, "disk")), forks=1)
    assert "`forks = 6`" in found(job, anywhere, "too_few_forks")[1]


def test_fewer_forks_are_advised_where_the_longest_host_gains(anywhere):
    def crunch(worker):
        worker.wait(worker.fork("crunch").share(100, running=5, queued=15).exit())

    job = Playbook(cores=2).play("db b c d e f g h", Task(
        "Load", crunch, db=lambda worker: (crunch(worker), waits(2500)(worker))), forks=8)
    saving, message = found(job, anywhere, "too_many_forks")
    assert saving == pytest.approx(1250, rel=0.05) and "`forks = 3`" in message
    assert "No other number of forks" not in message


@each_way
def test_free_saves_what_the_barriers_cost_but_plays_stay_in_order(anywhere, seen):
    job = Playbook(seen).play("a b", Task("First", waits(100), b=waits(300)))
    saving, message = found(job.play("a b", *uneven()), anywhere, "lockstep")
    assert saving == pytest.approx(900, abs=1) and "`strategy: free`" in message


def with_cache(use):
    """A module is built once, and later workers read it from the controller's cache."""
    return lambda worker: waits(1000)(worker.use(use, "/tmp/ansiballz_cache/command"))


@pytest.mark.parametrize("tasks, options", [
    ([Task("One", waits(100), a=waits(1000)), Task("Two", waits(100), a=waits(1000))], {}),
    ([Task("One", waits(100), a=with_cache("replace")),
      Task("Two", waits(100), a=with_cache("read"))], {}),
    (uneven(), {"strategy": "free"}), (uneven(), {"settings": None}), (uneven(), {"serial": 2}),
    *((uneven(), {"settings": {key: 1}})
      for key in ("hostvars", "meta", "max_fail_percentage", "keywords_lost")),
    *((uneven(settings={key: value}), {}) for key, value in {
        "run_once": "template", "delegate_to": 1, "throttle": 9, "any_errors_fatal": 1,
        "connection": "local"}.items()),
    (uneven(module="pause"), {}),
    ([Task("Migrate", None, a=waits(1000)), Task("Restart", waits(100), b=waits(1000))], {}),
])
def test_free_is_not_advised_without_a_gain_or_where_order_may_matter(anywhere, tasks, options):
    report = Playbook().play("a b", *tasks, **options).report(anywhere)
    assert not [row for row in report["findings"] if "strategy" in row["message"]]


def looks_up(ms):
    return lambda thread: thread.wait(thread.fork("release.sh").block(ms, "network").exit())


def templated(name, ms):
    return Task(name, lambda worker: (looks_up(ms)(worker), waits(100)(worker)),
                settings={"templating_ns": ms * MS})


@pytest.mark.parametrize("lengths, saving, words", [
    ([500], 500, "for `Step 0`. Make that template or lookup cheaper"),
    ([500, 600, 500], 1100, "most for `Step 1`. A variable is rendered again"),
    ([299], None, ""), ([199] * 5, None, "")])
def test_templates_in_workers(anywhere, lengths, saving, words):
    job = Playbook().play("a b", *(templated(f"Step {i}", ms) for i, ms in enumerate(lengths)))
    finding = found(job, anywhere, "slow_templating")
    assert (finding and finding[0]) == saving and (not saving or words in finding[1])


def test_templates_in_the_controller_add_up_over_the_hosts(anywhere):
    job = Playbook().play("a b", Task("Deploy", waits(100), prepare=looks_up(400),
                                      settings={"controller_templating_ns": 400 * MS}))
    assert costs(job.report(anywhere)) == {"slow_templating": 800}
    saving, message = found(job, anywhere, "slow_templating")
    assert saving == pytest.approx(800, rel=0.02)
    assert "`Deploy`, and held up the controller" in message


def runs_script(*options):
    def start_up(controller):
        for option in options:
            controller.wait(controller.fork(f"/srv/cloud.py {option}").block(400, "network").exit())
    return start_up


@pytest.mark.parametrize("options, savings, words", [
    (["--list"], [400], "`cloud.py` took 400 ms"),
    (["--list", "--host a", "--host b"], [800, 400], "`cloud.py` ran 2 times with `--host`"),
    (["--vault-id dev"], [], "")])
def test_an_inventory_script(anywhere, options, savings, words):
    job = Playbook(startup=runs_script(*options)).play("a", Task("Fetch", waits(100)))
    rows = [row for row in job.report(anywhere)["findings"] if row["kind"] == "slow_inventory"]
    assert [row["saving_ns"] / MS for row in rows] == savings
    assert not rows or words in rows[0]["message"]


@pytest.mark.parametrize("settings, saving", [
    ({"inventory": "aws_ec2", "inventory_cache": 0}, 900),
    ({"inventory": "aws_ec2", "inventory_cache": 1}, None), ({}, None)])
def test_an_inventory_plugin(anywhere, settings, saving):
    job = Playbook(startup=lambda controller: controller.block(900, "network"))
    finding = found(job.play("a", Task("Fetch", waits(100)), settings=settings), anywhere,
                    "slow_inventory")
    assert (finding and finding[0]) == saving
    assert not saving or "`aws_ec2` has no cache. Add `cache = true`" in finding[1]


def test_the_report_has_the_settings_and_names_the_blocked_time(anywhere):
    job = Playbook(startup=300).play(
        "a b", Task("One", waits(1000), throttle=1),
        Task("Two", waits(100), settings={"pipelining": 1, "pipelining_from": "variable"}))
    report = job.report(anywhere)
    assert {tuple(row.values()) for row in report["settings"]} >= {
        ("strategy", "linear", None, "play", 1), ("forks", "5", "default", "play", 1),
        ("throttle", "1", None, "task", 2), ("multiplexing", "on", "default", "task", 4),
        ("pipelining", "off", "default", "task", 2), ("pipelining", "on", "variable", "task", 2)}
    assert report["playbook"]["blocked_ns"] == 2200 * MS
    text = " ".join(anywhere.text().split())
    assert "The largest of these is the blocked time." in text
    assert "forks=5, " in text and "pipelining=off (2 runs), pipelining=on (2 runs)" in text


def test_the_cpu_of_a_wrapper_such_as_ansible_pull_is_not_lacking_from_the_tasks(anywhere):
    job = Playbook(startup=lambda controller: controller.call("git clone", 900))
    job.play("a", Task("Fetch", waits(100))).save(anywhere)
    assert "These rows lack" not in anywhere.text()


@pytest.mark.parametrize("command, kinds", [("ssh:", []), ("curl", ["blocked"])])
def test_the_wait_of_a_master_for_its_host_is_no_finding(anywhere, command, kinds):
    job = Playbook(startup=100).play("a", Task("Fetch", lambda worker: worker.wait(
        worker.fork(command).block(2000, "network").exit())))
    assert job.report(anywhere).kinds("findings") == kinds
