"""The findings about a playbook's calls to its hosts: their costs, savings and exact advice."""

import pytest
from built_jobs import MS, costs, each_way
from built_playbooks import Playbook, Ssh, Task, delays, in_turn, loop, runs

PIPELINED = {"pipelining": 1}


def figures(report):
    return {finding["kind"]: (finding["cost_ns"] / MS,
                              finding["saving_ns"] and finding["saving_ns"] / MS)
            for finding in report["findings"]}


def message(report, kind):
    return report.row("findings", kind)["message"]


def steps(count, work, **options):
    return [Task(f"Step {index}", work, **options) for index in range(count)]


def waits(ms):
    return lambda worker: worker.wait(worker.fork("ssh").block(ms, "network").exit())


def sleeps_itself(ms):
    return lambda worker: worker.sleep(ms)


@each_way
@pytest.mark.parametrize("forks, saving", [(2, 900), (1, 1800)])
def test_multiplexing_saves_all_logins_but_each_hosts_first(anywhere, seen, forks, saving):
    work = Ssh(login=300, multiplexing=False).module(90)
    job = Playbook(seen, startup=100).play("a b", *steps(4, work), forks=forks,
                                           settings={"multiplexing": 0, **PIPELINED})
    report = job.report(anywhere)
    assert figures(report)["no_multiplexing"] == (saving, saving)
    assert "logged in 8 times to 2 hosts, at 300 ms each" in message(report, "no_multiplexing")


MASTER = "-o ControlMaster=auto -o ControlPersist=60s"


@pytest.mark.parametrize("settings, advice", [
    ({"ssh_args_from": "file"}, f"Add `{MASTER}` to the front of `ssh_args` under "
     "`[ssh_connection]` in ansible.cfg, and keep the present arguments."),
    ({"ssh_args_from": "environment"}, "front of `ANSIBLE_SSH_ARGS` in the environment"),
    ({"ssh_args_from": "variable"}, "front of `ansible_ssh_args` in the variables"),
    ({"multiplexing": 1}, None), ({"multiplexing": None}, None)])
def test_the_line_goes_where_it_would_win(anywhere, settings, advice):
    work = Ssh(login=300, multiplexing=False).module(90)
    report = Playbook().play("a", *steps(4, work), settings={
        "multiplexing": 0, **PIPELINED, **settings}).report(anywhere)
    assert list(costs(report)) == (["no_multiplexing"] if advice else [])
    assert not advice or advice in message(report, "no_multiplexing")


def test_repeated_logins_are_not_taken_for_slow_ones(anywhere):
    ssh = Ssh(login=600, multiplexing=False)
    report = Playbook().play("a", *steps(2, ssh.module(3500)), settings={
        "multiplexing": 0, **PIPELINED}).report(anywhere)
    assert figures(report) == {"no_multiplexing": (600, 600)}


@pytest.mark.parametrize("persist, module, expected", [
    (2, "command", {"expired_master": (300, 300)}), (3, "command", {}), (None, "command", {}),
    (2, "reboot", {})])
def test_a_master_expires_while_its_host_is_idle(anywhere, persist, module, expected):
    settings = {"control_persist": persist}
    report = Playbook().play(
        "a", Task("Stop", Ssh(login=300).module(90), module, settings=settings),
        Task("Elsewhere", waits(2500)),
        Task("Start", Ssh(login=300).module(90), settings=settings),
        settings=PIPELINED).report(anywhere)
    assert figures(report) == expected
    assert not expected or (
        "`ssh_args = -C -o ControlMaster=auto -o ControlPersist=5m` under `[ssh_connection]`"
        in message(report, "expired_master"))


@each_way
@pytest.mark.parametrize("login, persist, expected, advises_persist", [
    (1000, 60, {"slow_login": (1000, 850)}, True), (1000, 3600, {"slow_login": (1000, 850)}, False),
    (499, 60, {}, False)])
def test_a_slow_login_is_not_blamed_on_facts(anywhere, seen, login, persist, expected,
                                             advises_persist):
    task = Task("Gathering Facts", Ssh(login=login).module(90), "gather_facts",
                settings={"control_persist": persist})
    report = Playbook(seen, startup=500).play("db", task, settings=PIPELINED).report(anywhere)
    assert figures(report) == expected
    if expected:
        assert report.row("findings", "slow_login")["subject"] == "db"
        assert ("ControlPersist=30m" in message(report, "slow_login")) == advises_persist


def test_one_hosts_slow_login_makes_it_no_straggler(anywhere):
    task = Task("Check", None, **{host: Ssh(login=2000 if host == "db" else 100).module(90)
                                  for host in ("a", "b", "db")})
    report = Playbook(startup=100).play("a b db", task, settings=PIPELINED).report(anywhere)
    assert figures(report) == {"slow_login": (2000, 1850)}


@pytest.mark.parametrize("login, pipelining, expected", [
    (90, False, (12 * 370, 12 * 370)), (450, False, None), (90, True, None)])
def test_a_slow_shell_is_told_from_a_slow_link(anywhere, login, pipelining, expected):
    work = Ssh(login=login, round_trip=400, pipelining=pipelining).module(100)
    report = Playbook().play("a", *steps(2, work),
                             settings={"pipelining": int(pipelining)}).report(anywhere)
    assert figures(report).get("slow_shell") == expected


def test_with_pipelining_brief_modules_show_a_slow_shell(anywhere):
    work = Ssh(login=90, round_trip=500).module(150)
    report = Playbook().play("a", *steps(3, work, module="stat"),
                             settings=PIPELINED).report(anywhere)
    assert figures(report) == {"slow_shell": (3 * 470, 3 * 470)}
    assert "or else Python" in message(report, "slow_shell")


def copies(ssh):
    return in_turn(ssh.call("prepare"), ssh.call("transfer"),
                   ssh.call("transfer", for_module=True), ssh.call("prepare", for_module=True),
                   ssh.call("execute", 100), ssh.call("clean_up"))


@each_way
def test_pipelining_drops_only_the_trips_that_move_modules(anywhere, seen):
    ssh = Ssh(login=200, round_trip=50, pipelining=False)
    report = Playbook(seen).play("a", Task("Check", ssh.module(100)),
                                 Task("Send", copies(ssh), "copy")).report(anywhere)
    assert figures(report) == {"no_pipelining": (350, 350)}
    assert message(report, "no_pipelining") == (
        "Pipelining is off, so 7 round trips only copied modules or cleaned up, which took 350 ms "
        "(35% of the job). Set `pipelining = True` under `[ssh_connection]` in ansible.cfg.")


@pytest.mark.parametrize("settings, advice", [
    ({"become": "sudo"}, "`requiretty`"), ({"become": "su", "can_pipeline": 0}, None),
    ({"pipelining_from": "environment"}, "`ANSIBLE_SSH_PIPELINING=True`"),
    ({"pipelining_from": "variable"}, "`ansible_ssh_pipelining: True`"),
    ({"pipelining": 1}, None), ({"pipelining": None}, None), ({"connection": "mitogen_ssh"}, None)])
def test_pipelining_is_advised_only_where_it_is_off_and_would_work(anywhere, settings, advice):
    work = Ssh(login=200, round_trip=50, pipelining=False).module(100)
    report = Playbook().play("a", Task("Check", work), settings=settings).report(anywhere)
    assert list(costs(report)) == (["no_pipelining"] if advice else [])
    assert not advice or advice in message(report, "no_pipelining")


def test_two_remedies_share_no_cost_though_each_is_priced_alone(anywhere):
    work = Ssh(login=200, round_trip=50, multiplexing=False, pipelining=False).module(100)
    report = Playbook().play("a", Task("Check", work),
                             settings={"multiplexing": 0}).report(anywhere)
    assert figures(report) == {"no_multiplexing": (1000, 1000), "no_pipelining": (450, 1250)}
    assert message(report, "no_pipelining").endswith(
        "ansible.cfg. That also spares 800 ms that another finding counts.")


CHORE = runs(10, ["/bin/sh", "-c", "/bin/sh -c 'rm -f -r /tmp/ansible-tmp && sleep 0'"])


def test_local_tasks_get_the_line_that_reaches_them(anywhere):
    report = Playbook(cores=1).play("a", *steps(20, CHORE), *[Task("Send", CHORE, "copy")] * 5,
                                    settings={"connection": "local"}).report(anywhere)
    assert figures(report) == {"no_pipelining": (200, 200)}
    assert "`pipelining = True` under `[connection]`" in message(report, "no_pipelining")


@pytest.mark.parametrize("settings, strategy, module, advice", [
    (PIPELINED, "linear", "copy", "Pipelining is on, but `copy` and `template` still move"),
    ({"become": "su", "can_pipeline": 0}, "linear", "stat", "cannot work through `su`"),
    (PIPELINED, "mitogen_linear", "script", "cleaned up. Use fewer tasks."),
    (None, "linear", "copy", "If pipelining is off")])
def test_what_pipelining_leaves_gets_advice_that_fits(anywhere, settings, strategy, module, advice):
    report = Playbook(cores=1).play("a", *steps(30, CHORE, module=module), strategy=strategy,
                                    settings=settings).report(anywhere)
    assert figures(report) == {"module_startup": (300, None)}
    assert advice in message(report, "module_startup")


def test_what_mitogen_would_spare_is_priced(anywhere):
    report = Playbook(cores=1).play("a", *steps(30, CHORE, module="script"),
                                    settings=PIPELINED).report(anywhere)
    assert figures(report) == {"module_startup": (300, 300)}


def gathering(ssh, ms, **settings):
    return Task("Gathering Facts", ssh.module(ms - ssh.round_trip), "gather_facts",
                settings=settings)


@pytest.mark.parametrize("settings, first, between, is_advised", [
    ({}, {}, "command", True), ({"gathering": "smart"}, {}, "command", False),
    ({"gathering": "explicit"}, {}, "command", False), ({}, {"gather_subset": 1}, "command", False),
    ({}, {"become": "sudo"}, "command", False), ({}, {}, "reboot", False),
    ({"fact_cache": "jsonfile"}, {}, "command", False)])
def test_facts_are_gathered_once_only_if_the_first_would_serve(anywhere, settings, first, between,
                                                               is_advised):
    ssh, job, settings = Ssh(login=100), Playbook(), {**PIPELINED, **settings}
    job.play("a", gathering(ssh, 400, **first), Task("Work", ssh.module(90), between),
             settings=settings)
    for _ in range(2):
        job.play("a", gathering(ssh, 400), settings=settings)
    report = job.report(anywhere)
    assert figures(report) == ({"facts_gathered_again": (800, 800)} if is_advised else {})
    assert not is_advised or ("`gathering = smart` under `[defaults]`"
                              in message(report, "facts_gathered_again"))


@pytest.mark.parametrize("first, expected", [
    ({}, {"facts_gathered_again": (900, 900)}),
    ({"gather_subset": 1}, {"fact_gathering": (1800, None)})])
def test_a_cache_neither_repeats_that_advice_nor_evades_its_checks(anywhere, first, expected):
    ssh, job = Ssh(login=100), Playbook()
    job.play("a", gathering(ssh, 900, **first), settings=PIPELINED)
    report = job.play("a", gathering(ssh, 900), settings=PIPELINED).report(anywhere)
    assert figures(report) == expected


def test_a_login_is_found_though_the_master_was_lost(anywhere):
    class Forgetful(Ssh):
        def log_in(self, ssh):
            ssh.block(self.login, "network").fork().exit()
            self.has_master = True

    report = Playbook().play("a", Task("Check", Forgetful(login=1000).module(90)),
                             settings=PIPELINED).report(anywhere)
    assert figures(report) == {"slow_login": (1000, 850)}


@pytest.mark.parametrize("flags, settings, module, saving, advice", [
    ({"facts_unnamed": 1}, {}, "command", 600, "set `gather_facts: false` in each play"),
    ({"facts_unnamed": 1}, {}, "package", 600, "`fact_caching = jsonfile`"),
    ({"facts_unnamed": 1, "facts_read": 1}, {}, "command", 600, "`gathering = smart`"),
    ({"facts_unnamed": 1}, {"fact_cache": "redis"}, "command", 600, "written but never read"),
    ({}, {"fact_cache": "redis", "gathering": "smart"}, "command", None, "Narrow `gather_subset`"),
    ({}, None, "command", None, "may include a login")])
def test_facts_that_are_gathered_once(anywhere, flags, settings, module, saving, advice):
    ssh, job = Ssh(login=200), Playbook()
    job.play("a", gathering(ssh, 600), Task("Work", ssh.module(90), module),
             settings=settings if settings is None else {**PIPELINED, **settings})
    job.controller.end(job.playbook, **flags)
    report = job.report(anywhere)
    assert figures(report) == {"fact_gathering": (600, saving)}
    assert advice in message(report, "fact_gathering")


def items(ssh, lengths):
    """An item that takes longer than the least has changed something."""
    def work(worker):
        for ms in lengths:
            item = worker.begin("item", kind="item")
            ssh.module(ms - ssh.round_trip)(worker)
            worker.end(item, status="changed" if ms > 800 else "ok")
    return work


@each_way
@pytest.mark.parametrize("module, settings, lengths, expected, advice", [
    ("apt", {"item_option": "name"}, [800, 800, 3000, 800, 800], (3200, 3200), "the whole list"),
    ("community.general.apk", {}, [800] * 5, (3200, 3200), "If the items differ only in `name`"),
    ("apt", {"item_option": 0}, [800] * 5, (3200, None), "differ in nothing else"),
    ("apt", {"item_option": "name"}, [800] * 4, None, ""),
    ("apt", {"item_option": "name"}, [3000] * 5, None, ""),
    ("command", {"work_ns": 3500 * MS}, [900] * 5, (800, 800), "one `shell` task"),
    ("command", {"work_ns": 4400 * MS}, [900] * 5, None, ""),
    ("command", {"loop_pause": 1}, [200] * 5, None, ""),
    ("raw", {}, [200] * 5, None, ""),
    ("lineinfile", {}, [200] * 5, (800, 800), "`blockinfile`"),
    ("user", {}, [200] * 5, (800, None), "Only a module or a script")])
def test_one_call_saves_the_calls_and_not_the_work(anywhere, seen, module, settings, lengths,
                                                   expected, advice):
    task = Task("Each", items(Ssh(login=100), lengths), module, settings=settings)
    report = Playbook(seen).play("a", task, settings=PIPELINED).report(anywhere)
    assert figures(report) == ({"slow_loop": expected} if expected else {})
    assert not expected or advice in message(report, "slow_loop")


def test_another_task_shows_what_a_call_costs(anywhere):
    ssh = Ssh(login=100)
    report = Playbook().play("a", Task("Look", ssh.module(290), "stat"),
                             Task("Each", items(ssh, [1000] * 5), "apt"),
                             settings=PIPELINED).report(anywhere)
    assert figures(report) == {"slow_loop": (1200, 1200)}


def tries(ssh, count, seconds, activity="retry_delay"):
    again = in_turn(delays(1000 * seconds, activity), ssh.module(90))
    return in_turn(ssh.module(90), *[again] * (count - 1))


@each_way
@pytest.mark.parametrize("count, delay, expected", [
    (3, 5, {"poll_delay": (10000, 2000)}), (3, 1, {}), (1, 5, {}), (9, 5, {})])
def test_a_shorter_delay_saves_only_the_overshoot(anywhere, seen, count, delay, expected):
    task = Task("Await", tries(Ssh(login=100), count, delay),
                settings={"until": 1, "delay": delay, "retries": 12})
    report = Playbook(seen).play("a", task, settings=PIPELINED).report(anywhere)
    assert figures(report) == expected
    assert not expected or "`delay: 1` and `retries: 60`" in message(report, "poll_delay")


def test_each_item_overshoots(anywhere):
    task = Task("Await", loop(2, tries(Ssh(login=100), 2, 5)),
                settings={"until": 1, "delay": 5, "retries": 3, "loop": 1})
    report = Playbook().play("a", task, settings=PIPELINED).report(anywhere)
    assert figures(report) == {"poll_delay": (10000, 4000)}


def test_a_local_task_overshoots_too(anywhere):
    task = Task("Await", in_turn(runs(10), sleeps_itself(5000), runs(10)),
                settings={"until": 1, "delay": 5, "retries": 3, "connection": "local"})
    assert figures(Playbook().play("a", task).report(anywhere)) == {"poll_delay": (5000, 2000)}


@pytest.mark.parametrize("work_ms, saving", [(500, 14000), (3000, 11800), (14500, None),
                                             (None, 7000)])
def test_an_async_command_says_when_it_was_done(anywhere, work_ms, saving):
    task = Task("Migrate", tries(Ssh(login=100), 2, 15, "poll_delay"),
                settings={"async": 60, "poll": 15, "work_ns": work_ms and work_ms * MS})
    report = Playbook().play("a", task, settings=PIPELINED).report(anywhere)
    assert figures(report) == ({"poll_delay": (15000, saving)} if saving else {})
    assert not saving or message(report, "poll_delay").endswith("Set `poll: 1`.")


@pytest.mark.parametrize("settings, expected, advice", [
    ({"sleep": 5, "first_sleep": 0}, {"poll_delay": (5200, 2000)}, "Set `sleep: 1`."),
    ({"sleep": 1, "first_sleep": 0}, {}, ""), ({"sleep": 9, "first_sleep": 0}, {}, ""),
    ({"sleep": 1, "first_sleep": 5}, {"pause": (5200, None)}, "set `delay: 0`"),
    ({"sleep": 0}, {"pause": (5200, None)}, "as soon as that is ready")])
def test_wait_for(anywhere, settings, expected, advice):
    task = Task("Await", Ssh(login=100).module(5190), "wait_for", settings=settings)
    report = Playbook().play("a", task, settings=PIPELINED).report(anywhere)
    assert figures(report) == expected
    assert all(advice in finding["message"] for finding in report["findings"])


@each_way
@pytest.mark.parametrize("settings", [{}, None])
def test_a_pause_is_told_once_and_has_no_known_saving(anywhere, seen, settings):
    job = Playbook(seen).play("a", Task("Settle", sleeps_itself(3000), "pause"), settings=settings)
    assert figures(job.report(anywhere)) == {"pause": (3000, None)}


@pytest.mark.parametrize("number", [0, 2**31, 2**63 - 1, -1, "template"])
def test_any_number_in_a_setting_is_safe(anywhere, number):
    keys = "retries", "work_ns", "first_sleep", "control_persist"
    ssh, job = Ssh(login=100), Playbook()
    for key in "delay", "poll", "sleep":
        for seconds in 5, number:
            job.play("a", Task(key, loop(5, tries(ssh, 2, 5)),
                               settings={**dict.fromkeys(keys, number), key: seconds}))
    report = job.report(anywhere)
    assert all(0 <= (finding["saving_ns"] or 0) <= report["job"]["wall_ns"]
               for finding in report["findings"])


@pytest.mark.parametrize("program, kinds", [("ansible-pull", []), ("deploy", ["sleep"])])
def test_the_idling_of_ansible_pull_gets_no_advice(anywhere, program, kinds):
    job = Playbook().play("a", *steps(1, CHORE))
    job.controller.wait(job.controller.fork(f"{program} site.yml").sleep(1000).exit())
    assert list(costs(job.report(anywhere))) == kinds
