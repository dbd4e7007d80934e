"""The path through Ansible's scheduling, and what each host waited for."""

import itertools

from built_jobs import each_way, in_ms, path
from built_playbooks import Playbook, Task, loop, runs, sleeps, works

CONTROLLER = "ansible-playbook site.yml"


def tasks_on_path(report):
    """(task, host, ms), where the controller's time is in the playbook's span or in none."""
    def key(segment):
        span = {} if segment["span"] is None else report["spans"][segment["span"]]
        return (span["name"], span["host"]) if span.get("host") else ("controller", None)
    return [(*pair, sum(end - start for start, end in in_ms(run, "start_ns", "end_ns")))
            for pair, run in itertools.groupby(report["critical_path"], key)]


def waits(report):
    """For each task and host, its wait for a fork and its wait for other hosts."""
    return {(name, host): (slot, others) for name, host, slot, others in in_ms(
        report.spans("task"), "name", "host", "slot_wait_ns", "host_wait_ns")}


def crossed(seen, **options):
    """Each host is the slow one in one task."""
    return Playbook(seen, startup=100).play(
        "a b", Task("One", runs(100), a=runs(400)), Task("Two", runs(200), b=runs(300)), **options)


@each_way
def test_linear_follows_the_last_host_of_each_task(anywhere, seen):
    report = crossed(seen).report(anywhere)
    assert tasks_on_path(report) == [("controller", None, 100), ("One", "a", 400),
                                     ("Two", "b", 300)]
    assert waits(report) == {("One", "a"): (0, 0), ("One", "b"): (0, 300),
                             ("Two", "a"): (0, 100), ("Two", "b"): (0, 0)}


@each_way
def test_free_follows_one_host_and_the_others_wait_only_at_the_end(anywhere, seen):
    report = crossed(seen, strategy="free").report(anywhere)
    assert tasks_on_path(report) == [("controller", None, 100), ("One", "a", 400),
                                     ("Two", "a", 200)]
    assert waits(report) == {("One", "a"): (0, 0), ("One", "b"): (0, 0),
                             ("Two", "a"): (0, 0), ("Two", "b"): (0, 200)}


@each_way
def test_free_passes_over_a_host_that_ended_later_but_freed_nothing(anywhere, seen):
    job = Playbook(seen).play("a b", Task("One", runs(200), b=runs(220)),
                              Task("Two", runs(500), prepare=works(50), b=None), strategy="free")
    assert tasks_on_path(job.report(anywhere)) == [
        ("One", "a", 200), ("controller", None, 50), ("Two", "a", 500)]


@each_way
def test_a_host_that_waited_for_a_fork_follows_the_one_that_freed_it(anywhere, seen):
    job = Playbook(seen).play("a b c d", Task("One", runs(400), a=runs(500), b=runs(300),
                                              d=runs(100)), forks=2)
    report = job.report(anywhere)
    assert tasks_on_path(report) == [("One", "b", 300), ("One", "c", 400)]
    assert waits(report) == {("One", "a"): (0, 200), ("One", "b"): (0, 400),
                             ("One", "c"): (300, 0), ("One", "d"): (500, 100)}


@each_way
def test_so_it_does_under_free(anywhere, seen):
    job = Playbook(seen).play("a b", Task("One", runs(100), b=runs(200)), Task("Two", runs(300)),
                              strategy="free", forks=1)
    report = job.report(anywhere)
    assert tasks_on_path(report) == [("One", "a", 100), ("One", "b", 200), ("Two", "a", 300),
                                     ("Two", "b", 300)]
    assert waits(report) == {("One", "a"): (0, 0), ("One", "b"): (100, 0),
                             ("Two", "a"): (200, 300), ("Two", "b"): (300, 0)}


@each_way
def test_a_throttle_holds_for_its_own_task_only(anywhere, seen):
    job = Playbook(seen).play("a b", Task("Drain", sleeps(200), throttle=1),
                              Task("Deploy", runs(100), a=runs(300)))
    report = job.report(anywhere)
    assert tasks_on_path(report) == [("Drain", "a", 200), ("Drain", "b", 200), ("Deploy", "a", 300)]
    assert waits(report) == {("Drain", "a"): (0, 200), ("Drain", "b"): (200, 0),
                             ("Deploy", "a"): (0, 0), ("Deploy", "b"): (0, 200)}


@each_way
def test_a_batch_of_serial_follows_the_last_host_of_the_one_before(anywhere, seen):
    job = Playbook(seen).play("a b c d", Task("Deploy", runs(100), a=runs(300), d=runs(200)),
                              serial=2)
    report = job.report(anywhere)
    assert tasks_on_path(report) == [("Deploy", "a", 300), ("Deploy", "d", 200)]
    assert waits(report) == {("Deploy", "a"): (0, 0), ("Deploy", "b"): (0, 200),
                             ("Deploy", "c"): (0, 100), ("Deploy", "d"): (0, 0)}


@each_way
def test_a_hosts_row_adds_the_tasks_that_it_sat_out(anywhere, seen):
    job = Playbook(seen).play("a b", Task("One", runs(100)), Task("Once", runs(500), b=None),
                              Task("Three", runs(100), a=runs(150)))
    assert in_ms(job.report(anywhere)["hosts"], "name", "count", "total_ns", "host_wait_ns") == [
        ("a", 3, 750, 0), ("b", 2, 200, 500 + 50)]


@each_way
def test_the_controllers_work_is_its_own_and_its_polling_is_no_sleep(anywhere, seen):
    job = Playbook(seen, startup=100).play("a b", Task("One", runs(200), prepare=works(30)))
    job.controller.sleep(10).run(40)
    assert path(job.report(anywhere)) == [
        (CONTROLLER, "running", 100 + 2 * 30), ("crunch", "running", 200),
        (CONTROLLER, "poll", 10), (CONTROLLER, "running", 40)]


@each_way
def test_a_controller_that_is_slow_to_notice_is_not_polling_for_another_host(anywhere, seen):
    job = Playbook(seen).play(
        "a b", Task("One", runs(200), b=runs(400)),
        Task("Two", runs(500), b=None, prepare=lambda controller: controller.sleep(20).sleep(20)),
        strategy="free")
    assert tasks_on_path(job.report(anywhere)) == [
        ("One", "a", 200), ("controller", None, 40), ("Two", "a", 500)]


@each_way
def test_a_workers_wait_is_not_blamed_on_the_controller(anywhere, seen):
    job = Playbook(seen).play("a", Task("Lock", lambda worker: worker.block(300, "lock").run(50)))
    assert tasks_on_path(job.report(anywhere)) == [("Lock", "a", 350)]


@each_way
def test_the_parts_of_a_playbook(anywhere, seen):
    job = Playbook(seen, startup=100)
    job.controller.call("inventory", 70)
    job.play("a b", Task("Many", loop(2, lambda worker: worker.run(5).call("crunch", 45)),
                         prepare=works(20)), forks=1)
    report = job.report(anywhere)
    assert in_ms([report["playbook"]], "startup_ns", "controller_cpu_ns", "worker_cpu_ns",
                 "command_cpu_ns", "shared_cpu_ns", "task_ns", "slot_wait_ns", "host_wait_ns") == [
        (100, 100 + 2 * 20, 4 * 5, 4 * 45, 70, 2 * 100, 100, 20 + 100)]
    assert in_ms(report["tasks"], "name", "count", "wall_ns", "cpu_ns", "process_count") == [
        ("Many", 2, 200, 200, 6)]
    assert in_ms(report.spans("item"), "cpu_ns", "process_count") == [(45, 1)] * 4
