"""Remote commands join the job: on its clock, in its accounts, on its path and in its findings."""

import json

import pytest
import recording_format as kinds
from built_jobs import costs, each_way, in_ms, path
from built_playbooks import Playbook, Task, in_turn, works
from built_remote import Host, records_of, remote_playbook
from playbooks import check_cpu_adds_up
from recording_format import MS, Frame, Recording, record

DB, WEB = Host("db1"), Host("web1", ahead=77)


def computes(ms, command="crunch"):
    return lambda sh: sh.call(command, ms)


def sleeps(ms):
    return lambda sh: sh.wait(sh.fork(f"sleep {ms / 1000:g}").sleep(ms).exit())


def waits_for_lock(ms):
    def story(sh):
        lock = sh.job.object("file", "/var/lock/migrate")
        sh.wait(sh.fork("psql").wait_in("flock", ms, lock, peer="pg_dump").exit())
    return story


def on_both(name, story):
    return Task(name, None, db1=DB.runs(story), web1=WEB.runs(story))


def played(*tasks, hosts="db1", seen="readings", **facts):
    return remote_playbook(seen, **facts).play(hosts, *tasks)


def remote(report):
    return [process for process in report["processes"] if process["host"]]


def messages(report):
    return {finding["kind"]: finding["message"] for finding in report["findings"]}


def gaps(report):
    return {gap["kind"]: (gap["message"], gap["count"]) for gap in report["gaps"]}


@each_way
def test_the_path_goes_through_a_command(anywhere, seen):
    story = in_turn(works(5), computes(300), sleeps(200))
    report = played(Task("Migrate", in_turn(works(40), DB.runs(story))), seen=seen).report(anywhere)
    assert path(report) == [
        ("ansible-playbook site.yml", "running", 40), ("ssh db1", "network", 10),
        ("sh", "running", 5), ("crunch", "running", 300), ("sleep 0.2", "timer", 200),
        ("ssh db1", "network", 10)]
    assert in_ms(remote(report), "label", "host", "pid", "start_ns", "end_ns", "cpu_ns") == [
        ("sh", "db1", 100, 50, 555, 5), ("crunch", "db1", 101, 55, 355, 300),
        ("sleep 0.2", "db1", 102, 355, 555, 0)]
    assert report["processes"][remote(report)[0]["parent"]]["label"] == "ssh db1"
    assert {process["span"] for process in remote(report)} == {report.span("Migrate")["id"]}


def test_remote_cpu_is_the_tasks_but_not_this_machines(anywhere):
    def story(sh):
        sh.wait(sh.fork("crunch").run(500).queue(400).exit())

    job = played(Task("Crunch", None, db1=in_turn(works(100), DB.runs(story)),
                      web1=WEB.runs(story)), hosts="db1 web1", cores=1)
    report = job.report(anywhere)
    assert in_ms([report["job"]], "cpu_ns", "remote_cpu_ns", "runqueue_ns", "reaped_cpu_ns") == [
        (1100, 1000, 0, 100)]
    assert sum(row["cpu_ns"] for row in report["utilisation"]) == pytest.approx(100 * MS, abs=500)
    assert not any(row["runnable_ns"] for row in report["utilisation"])
    assert in_ms(report["hosts"], "name", "cpu_ns") == [("db1", 600), ("web1", 500)]
    assert report["forks"]["count"] == 4
    check_cpu_adds_up(report)
    text = " ".join(anywhere.call("longpole", "report").stdout.split())
    assert "100 ms CPU on 1 core (10% busy), 1.00 s CPU on hosts" in text
    assert "Crunch (db1) > crunch" in text


def test_an_ordinary_run_has_no_remote_figures(anywhere):
    report = Playbook().play("db1", Task("Migrate", DB.runs(computes(100)))).report(anywhere)
    assert report["job"]["remote_cpu_ns"] is None and not remote(report)


@pytest.mark.parametrize("ahead", [0, 3_600_000, 10**9])
def test_other_calls_to_a_host_tighten_its_clock(anywhere, ahead):
    db = Host("db1", ahead=ahead)
    report = played(Task("Login", db.runs(works(100), there=400, back=2)),
                    Task("Quick", db.runs(works(100), there=2, back=2))).report(anywhere)
    starts = [process["start_ns"] / MS for process in remote(report)]
    assert starts == pytest.approx([400, 504], abs=0.2), "alone, the first would start at 201"


def test_a_reboot_starts_another_clock(anywhere):
    report = played(Task("Before", Host("db1").runs(works(100), there=30)),
                    Task("After", Host("db1", ahead=0).runs(works(100)))).report(anywhere)
    assert in_ms(remote(report), "start_ns", "end_ns") == [(20, 120), (150, 250)]


def test_a_command_that_seems_longer_than_its_call_is_squeezed_into_it(anywhere):
    records = records_of(DB.command(in_turn(sleeps(600), sleeps(400)), 0))
    report = played(Task("Drift", DB.answers(records, 500))).report(anywhere)
    assert in_ms(remote(report), "start_ns", "end_ns") == [(0, 500), (0, 300), (300, 500)]


def test_what_outlives_its_command_ends_there(anywhere):
    def story(sh):
        sh.fork("daemon").run(20).sleep(5000)
        sh.run(100)

    report = played(Task("Start", DB.runs(story)), Task("Later", works(500))).report(anywhere)
    assert in_ms(remote(report), "label", "end_ns", "exit_code", "unfinished") == [
        ("sh", 110, 0, False), ("daemon", 110, None, True)]
    assert gaps(report)["still_running"][1] == 1 and "exit_unknown" not in gaps(report)


def test_pipes_of_different_hosts_never_meet(anywhere):
    def reads(sh):
        reader = sh.fork("cat").add(kinds.PIPE, 1, False)
        sh.wait(reader.block(500, "pipe read").exit())

    def writes(sh):
        sh.wait(sh.fork("yes").add(kinds.PIPE, 1, True).run(495).exit())

    report = played(Task("Pipe", None, db1=DB.runs(reads), web1=WEB.runs(writes)),
                    hosts="db1 web1").report(anywhere)
    assert ("cat", "pipe", 500) in path(report)
    assert sorted(process["pid"] for process in remote(report)) == [100, 100, 101, 101]


@each_way
def test_a_wait_names_its_task_and_host(anywhere, seen):
    report = played(Task("Migrate", DB.runs(waits_for_lock(4100))), seen=seen).report(anywhere)
    assert messages(report) == {"file_lock": (
        "`Migrate (db1) > psql` waited 4.10 s (100% of the job) for the lock on /var/lock/migrate. "
        "`pg_dump` held it, outside the job. Do not run the two at once, or give each its own copy "
        "of what the lock guards.")}
    assert in_ms(report["findings"], "saving_ns") == [(4100,)]


@pytest.mark.parametrize("elsewhere, is_straggler", [(3000, False), (5000, True)])
def test_the_cause_on_a_slow_host_takes_the_place_of_the_host(anywhere, elsewhere, is_straggler):
    migrate = DB.runs(waits_for_lock(4100), back=elsewhere)
    report = played(Task("Migrate", None, db1=migrate, web1=WEB.runs(works(10))), hosts="db1 web1")
    found = messages(report.report(anywhere))
    assert found["file_lock"].startswith("`Migrate (db1) > psql` waited 4.10 s")
    assert ("straggler" in found) == is_straggler


def test_the_same_wait_on_many_hosts_is_one_finding(anywhere):
    report = played(on_both("Nap", sleeps(2000)), hosts="db1 web1").report(anywhere)
    (finding,) = report["findings"]
    assert finding["message"].startswith(
        ("`Nap (db1 +1) > sleep 2` slept for 2.00 s", "`Nap (web1 +1) > sleep 2` slept for 2.00 s"))
    assert finding["saving_ns"] == 2000 * MS


def test_a_wait_in_several_tasks(anywhere):
    job = played(Task("One", DB.runs(sleeps(2000))), Task("Two", DB.runs(sleeps(1000))))
    assert messages(job.report(anywhere))["sleep"].startswith("In `One (db1)` and 1 other task: ")


def test_no_advice_is_about_this_machine(anywhere):
    def story(sh):
        for _ in range(4):
            sh.wait(sh.fork("xz data.tar").run(400).queue(600).exit())
        sh.wait(sh.fork("agent").block(3000, "poll").exit())

    report = played(on_both("Pack", story), hosts="db1 web1", cores=8).report(anywhere)
    assert set(costs(report)) == {"remote_work", "blocked"}
    assert "60% of that it queued for one of the host's cores" in messages(report)["remote_work"]
    assert "as root" not in messages(report)["blocked"]


@pytest.mark.parametrize("ms, cost", [(400, 400), (399, None)])
def test_remote_work(anywhere, ms, cost):
    report = played(Task("A", DB.runs(computes(ms)))).report(anywhere)
    assert costs(report).get("remote_work") == cost


def test_python_stacks(anywhere):
    frames = [Frame("<module>", "/srv/load.py", "python", 9),
              Frame("parse", "/srv/load.py", "python", 4)]

    def story(sh):
        sh.wait(sh.fork("python3 load.py").run_in(frames, 1000).exit())

    report = played(Task("Local", lambda worker: worker.run_in([Frame("render")], 100)),
                    on_both("Load", story), hosts="db1 web1").report(anywhere)
    assert "+1) > python3 load.py` computed on one core, and spent 1.00 s" in messages(
        report)["hot_function"]
    assert "`parse` (load.py:4)" in messages(report)["hot_function"]
    assert "among the cores" not in messages(report)["hot_function"]
    assert anywhere.call("longpole", "export", "--format", "folded", "-o", "-").stdout == (
        "ansible-playboo;render 200\npython3 (remote);<module>;parse 2000\n")


def test_remote_work_needs_no_core_in_the_replay(anywhere):
    played(on_both("Crunch", computes(2000, "psql")), hosts="db1 web1", cores=1).save(anywhere)

    def predicted(*flags):
        done = anywhere.call("longpole", "whatif", "--json", *flags)
        return json.loads(done.stdout)["predicted_wall_ns"] / MS

    assert predicted("--cores", "8") == pytest.approx(2020, abs=1)
    assert predicted("--faster", "psql=2") == pytest.approx(1020, abs=1)


def test_why_names_the_remote_process(anywhere):
    played(Task("Migrate", DB.runs(waits_for_lock(4100)))).save(anywhere)
    text = anywhere.call("longpole", "why", "psql").stdout
    assert "`Migrate on db1` started" in text and "4.10 s of that went to `psql` on `db1`." in text


def test_a_trace_has_lanes_by_host(anywhere):
    played(on_both("Crunch", computes(100)), hosts="db1 web1").save(anywhere)
    events = json.loads(anywhere.call("longpole", "export", "--format", "trace-json", "-o",
                                      "-").stdout)["traceEvents"]
    groups = {event["pid"]: event["args"]["name"] for event in events
              if event["name"] == "process_name"}
    assert sorted((groups[event["pid"]], event["args"]["host"]) for event in events
                  if event["name"] == "crunch") == [("db1", "db1"), ("web1", "web1")]


def test_gaps_stay_short_with_many_hosts(anywhere):
    hosts = {f"h{index}": Host(f"h{index}").is_not_recorded(
        "its home is full" if index else "it is \x1b[2JFreeBSD") for index in range(500)}
    report = played(Task("A", None, **hosts), hosts=" ".join(hosts)).report(anywhere)
    assert gaps(report)["remote_unrecorded"] == (
        "remote commands on h0: it is \\x1b[2JFreeBSD; on h1, h2 and 497 more hosts: its home is "
        "full", 500)


def test_the_gaps_of_a_command(anywhere):
    def story(sh):
        sh.call("/usr/bin/sudo -u postgres psql", 10)
        for kind in "hidden_setuid", "hidden_static", "made_up":
            sh.job.gap(kind, "the host's own words")

    found = gaps(played(Task("A", DB.runs(story))).report(anywhere))
    assert {kind: message for kind, (message, _) in found.items() if "remote" in message
            or "db1" in message or "own words" in message} == {
        "remote_become":
            "the inside of sudo and its like on db1: under `become`, only scans saw what ran there",
        "remote_partial": "parts of remote commands on db1: the inside of static programs, which "
                          "load no probe"}


def test_hostile_contents(anywhere):
    huge, lies = 2**62, Recording()
    lies.add(0, kinds.JOB_START, 0, 0, huge)
    lies.add(0, kinds.PROCESS_START, 7, 2, 1, huge, True)
    lies.add(1, kinds.PROCESS_START, 8, 3, 1, huge, True)
    lies.add(2, kinds.SPAN_BEGIN, 7, 1, text=("name=planted", "kind=task"))
    lies.add(3, kinds.KILL, 7, 1)
    lies.add(4, kinds.MACHINE, 0, 999, 999, huge)
    lies.add(5, kinds.USAGE, 7, huge)
    lies.add(6, kinds.REAP, 7, 1, 0, huge)
    lies.add(2**59, kinds.USAGE, 8, 0)
    records = records_of(lies) + record(kinds.EXIT, 7)[:-1]
    report = played(Task("A", in_turn(works(50), DB.answers(records, 100), works(50))))
    report = report.report(anywhere)
    assert in_ms(remote(report), "start_ns", "end_ns") == [(50, 150), (50, 150)]
    assert report["job"]["wall_ns"] == 200 * MS and report["job"]["exit_code"] == 0
    assert report["job"]["cpu_ns"] - report["job"]["remote_cpu_ns"] == 100 * MS
    assert [span["name"] for span in report.spans("task")] == ["A"]
    assert gaps(report)["remote_damaged"][0] == (
        "all or part of remote commands on db1: what came back was cut short or malformed")


def test_a_bomb_from_a_host_does_not_spoil_the_report(anywhere):
    bomb = DB.answers(record(kinds.PROCESS_START, 1) + record(kinds.SILENCED, 1) * 3_000_000, 100)
    report = played(Task("Bomb", bomb), Task("Load", DB.runs(computes(100)))).report(anywhere)
    assert [process["label"] for process in remote(report)] == ["sh", "crunch"]
    assert gaps(report)["remote_damaged"][0].endswith("on db1: what came back was over a limit")


def test_a_cut_recording_from_a_pipe(anywhere):
    job = played(Task("One", DB.runs(computes(100))), Task("Two", DB.runs(computes(100))))
    job.cut_at(200).save(anywhere)
    done = anywhere.call("sh", "-c", "cat longpole.data | longpole report --json -")
    report = json.loads(done.stdout)
    assert in_ms(remote(report), "label", "end_ns") == [("sh", 110), ("crunch", 110)]
    assert not report["job"]["complete"]


def test_diff_names_the_remote_command(anywhere):
    for name, ms in ("old.data", 1000), ("new.data", 3000):
        played(Task("Migrate", DB.runs(computes(ms, "psql")))).save(anywhere, name)
    text = anywhere.call("longpole", "diff", "old.data", "new.data").stdout
    assert "Migrate" in text and "psql" in text and "ssh" not in text


def test_a_narrowed_report_has_only_its_own_commands_and_gaps(anywhere):
    played(on_both("Root", computes(100, "sudo make")),
           Task("Load", None, db1=DB.runs(computes(300)), web1=WEB.is_not_recorded("it is full")),
           hosts="db1 web1").save(anywhere)
    report = anywhere.report("--host", "db1")
    assert in_ms(remote(report), "host", "cpu_ns") == [("db1", 0), ("db1", 100), ("db1", 0),
                                                       ("db1", 300)]
    assert ("crunch", "running", 300) in path(report)
    assert " on db1: " in gaps(report)["remote_become"][0]
    assert "remote_unrecorded" not in gaps(report)
    assert "remote_become" not in gaps(anywhere.report("--task", "Load"))
