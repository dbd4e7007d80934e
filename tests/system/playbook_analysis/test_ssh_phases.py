"""The SSH phases of playbooks that are built by code."""

import itertools

import pytest
import recording_format as kinds
from built_jobs import MS, each_way, in_ms
from built_playbooks import Playbook, Ssh, Task, delays, enter, in_turn, works


def phases(report, task=None):
    """(phase, count, ms), with a tilde before a phase that is inferred."""
    return [("~" * row["inferred"] + row["phase"], *in_ms([row], "count", "total_ns")[0])
            for row in report["ssh_phases"] if task in (None, report["tasks"][row["task"]]["name"])]


def hosts(report):
    return in_ms(report["ssh_hosts"], "host", "connections", "round_trips", "login_ns",
                 "quickest_round_trip_ns")


def path_by_phase(report):
    return [(phase, sum(row["end_ns"] - row["start_ns"] for row in rows) / MS)
            for phase, rows in itertools.groupby(report["critical_path"], lambda row: row["phase"])]


def two_tasks(seen, ssh):
    module = in_turn(works(20), ssh.module(100), works(5))
    return Playbook(seen, startup=200).play("web", Task("First", module), Task("Second", module))


def bare_call(phase, ms):
    """Only its caller says what it runs: the probe is not inside this ssh."""
    def work(worker):
        ssh = enter(worker, phase, "round_trip").fork().exec(())
        worker.wait(ssh.add(kinds.ARGV, 1, text=("ssh", "web")).run(ms).exit())
        enter(worker, "prepare")
    return work


@each_way
def test_a_master_is_logged_in_to_once(anywhere, seen):
    report = two_tasks(seen, Ssh(login=300, pipelining=False)).report(anywhere)
    rest = [("prepare", 3, 50), ("transfer", 1, 10), ("execute", 1, 110), ("clean_up", 1, 15)]
    assert phases(report, "First") == [("connect", 1, 300), *rest]
    assert phases(report, "Second") == rest
    assert hosts(report) == [("web", 1, 12, 300, 10)]
    assert path_by_phase(report)[:8] == [
        (None, 200), ("prepare", 20), ("connect", 300), ("prepare", 20), ("transfer", 10),
        ("prepare", 10), ("execute", 110), ("clean_up", 15)]
    assert {span["kind"] for span in report["spans"]} == {"playbook", "play", "task"}


@each_way
def test_without_a_master_each_login_is_inferred(anywhere, seen):
    report = two_tasks(seen, Ssh(login=300, multiplexing=False)).report(anywhere)
    assert phases(report, "Second") == [
        ("~connect", 1, 300), ("prepare", 0, 20), ("~execute", 1, 110), ("clean_up", 0, 5)]
    assert hosts(report) == [("web", 2, 2, 600, 110)]


def test_a_master_from_before_the_job_needs_no_login(anywhere):
    ssh = Ssh(login=300)
    ssh.has_master = True
    report = two_tasks("readings", ssh).report(anywhere)
    assert hosts(report) == [("web", 0, 2, None, 110)]


def test_the_login_to_a_jump_host_is_part_of_the_one_behind_it(anywhere):
    def through_a_gate(worker):
        ssh = enter(worker, "execute", "round_trip").fork("ssh web")
        gate = ssh.fork("ssh gate nc web 22").block(100, "network").add(kinds.SSH_PHASE)
        ssh.block(250, "pipe read").add(kinds.SSH_PHASE).block(50, "pipe read").exit()
        gate.block(200, "network").exit()
        enter(worker.wait(ssh), "prepare")
    report = Playbook().play("web", Task("Jump", through_a_gate)).report(anywhere)
    assert phases(report) == [("~connect", 1, 250), ("~execute", 1, 50)]


@pytest.mark.parametrize("calls, expected, login", [
    ([("prepare", 320), ("execute", 900), ("clean_up", 300)],
     [("~connect", 3, 900), ("~prepare", 1, 20), ("~execute", 1, 600), ("~clean_up", 1, 0)], 900),
    ([("execute", 900)], [("~connect", 1, None), ("~execute", 1, 900)], None)])
def test_with_no_probe_the_quickest_trivial_call_is_the_login(anywhere, calls, expected, login):
    work = in_turn(*(bare_call(*call) for call in calls))
    report = Playbook().play("web", Task("Blind", work)).report(anywhere)
    assert phases(report) == expected
    assert hosts(report) == [("web", len(calls), len(calls), login, None)]


def test_a_host_that_cannot_be_reached_has_no_connection(anywhere):
    def refused(worker):
        enter(worker, "prepare", "round_trip").call("ssh web", 400)
        enter(worker, "prepare", after_failure=True)
    report = Playbook().play("web", Task("Ping", refused)).report(anywhere)
    assert phases(report) == [("connect", 0, 400)]
    assert hosts(report) == [("web", 0, 0, None, None)]


@pytest.mark.parametrize("cut, expected", [
    (10, []),
    (220, [("connect", 0, 200), ("prepare", 0, 20)]),
    (400, [("connect", 1, 300), ("prepare", 0, 20), ("execute", 1, 80)])])
def test_an_unfinished_task_is_in_a_phase_until_the_end(anywhere, cut, expected):
    job = Playbook().play("web", Task("Hang", in_turn(works(20), Ssh(login=300).module(5000))))
    assert phases(job.cut_at(cut).report(anywhere)) == expected


def test_delays_execute_and_a_local_task_has_no_phases(anywhere):
    ssh = Ssh()
    job = Playbook().play("web", Task("Local", works(50)),
                          Task("Until", in_turn(ssh.module(40), delays(1000), ssh.module(40))))
    report = job.report(anywhere)
    assert phases(report, "Local") == []
    assert phases(report, "Until") == [("connect", 1, 0), ("execute", 2, 1100)]


def test_a_delegate_has_the_calls_and_the_host_has_the_phases(anywhere):
    job = Playbook().play("a b", Task("Drain", Ssh(login=100, delegate="lb").module(40)), forks=1)
    report = job.report(anywhere)
    assert in_ms(report["ssh_phases"], "host", "phase", "total_ns") == [
        ("a", "connect", 100), ("a", "execute", 50), ("b", "execute", 50)]
    assert hosts(report) == [("lb", 1, 2, 100, 50)]


def test_mitogen_logs_in_for_the_first_worker_that_asks(anywhere):
    def asks(ms):
        def work(worker):
            enter(worker, "connect", "login", "lb").block(ms, "lock")
            enter(worker, "execute", "round_trip", "lb", link=7, has_master=True).block(30, "lock")
            enter(worker, "prepare", host="lb")
        return work
    job = Playbook().play("a", Task("Early", asks(500)), Task("Later", asks(2)))
    report = job.report(anywhere)
    assert phases(report, "Early") == [("connect", 1, 500), ("execute", 1, 30)]
    assert phases(report, "Later") == [("prepare", 0, 2), ("execute", 1, 30)]

    report = Playbook().play("a b", Task("Both", asks(500))).report(anywhere)
    assert [row for row in phases(report) if row[0] == "connect"] == [
        ("connect", 1, 500), ("connect", 0, 500)]


def test_a_master_on_the_path_works_for_the_task_that_called(anywhere):
    job = Playbook("wakers")
    master = job.controller.fork("ssh web")

    def call(worker):
        ssh = enter(worker, "execute", "round_trip", has_master=True).fork("ssh web").run(5)
        master.wait_for(ssh, "poll").block(900, "outside", "sshd").run(1)
        enter(worker.wait(ssh.wait_for(master, "poll").run(4).exit()), "prepare")
    report = job.play("web", Task("Migrate", call)).report(anywhere)
    assert path_by_phase(report) == [("execute", 910)]
    assert report.span("Migrate")["critical_ns"] == 910 * MS


def test_marks_that_make_no_sense_are_ignored_or_kept_inside_the_task(anywhere):
    def odd(worker):
        span, huge = worker.run(10).span_number, 2**63 - 1
        for values in [(span, 0, 9, 0), (span, 0, 4, 9), (99, 0, 4, 1), (1, 0, 4, 1),
                       (span, huge, 4, 2, huge, huge), (span, huge, 3, 1, huge, huge)]:
            worker.add(kinds.SSH_PHASE, *values).run(10)
    report = Playbook(startup=100).play("web", Task("Odd", odd)).report(anywhere)
    assert sum(row["total_ns"] for row in report["ssh_phases"]) == 70 * MS


def test_the_text(anywhere):
    two_tasks("switches", Ssh(login=300, multiplexing=False)).save(anywhere)
    line = ("SSH           2 connections, 2 round trips. On the path: connect 600 ms\n"
            "              (inferred), prepare 40.0 ms, execute 220 ms, clean up 10.0 ms.\n")
    summary = anywhere.call("longpole", "report", "--summary").stdout
    assert line in summary and "  First (web) > connect  " in summary
    assert line + """
SSH phases, all hosts         trips  connect  prepare transfer  execute clean up
  First                           1  ~300 ms  20.0 ms        -   110 ms  5.00 ms
  Second                          1  ~300 ms  20.0 ms        -   110 ms  5.00 ms

SSH hosts          connections each login round trips quickest  execute   in all
  web                        2    ~300 ms           2   110 ms   220 ms   870 ms
  ~ is inferred: the login and its command were one run of ssh.
""" in anywhere.call("longpole", "report").stdout


def test_the_page(page):
    page.open(two_tasks("switches", Ssh(login=300, multiplexing=False)).encode())
    assert page.each("#ssh tbody tr", "[...e.cells].map(cell => cell.innerText)")[:2] == [
        ["2 tasks", "870 ms", "2", "", "~600 ms", "40.0 ms", "–", "220 ms", "10.0 ms"],
        ["First", "435 ms", "1", "", "~300 ms", "20.0 ms", "–", "110 ms", "5.00 ms"]]
    page.push("#tables", "SSH hosts")
    assert page.each("#tables td", "e.textContent") == [
        "web", "870 ms", "2", "2", "~600 ms", "110 ms"]
    page.push("#tables", "SSH phases")
    page.push("#tables", "Second")
    assert "1 connection, 1 round trip\n› connect\n~300 ms\n" in page.text("#details")
