"""How the results in a runner's file are joined to observed tests, or placed on the clock."""

import recording_format as kinds
from built_jobs import Job, each_way, ns
from recording_format import MS, UNKNOWN

BOOTER = "java -jar surefirebooter1.jar"


def write(writer, *tests, suite_ms=None, stamp=(), path=""):
    """One suite, written just now. Each test is a name, a length and a status."""
    job, now_ns = writer.job, writer.now_ns
    job.add(now_ns, kinds.TEST_REPORT, 0, writer.track, now_ns, now_ns)
    for name, ms, status in tests:
        job.add(now_ns, kinds.TEST_RESULT, 0, ns(ms), 0, ns(suite_ms) if suite_ms else UNKNOWN,
                *map(ns, stamp), text=(f"name={name}", f"status={status}", f"path={path}"))


def placed(report):
    """Each test's start, end and CPU."""
    return {test["name"]: tuple(None if test[key] is None else round(test[key] / MS)
                                for key in ("start_ns", "end_ns", "cpu_ns"))
            for test in report.spans("test")}


def unplaced(report):
    return sum(gap["count"] for gap in report["gaps"] if gap["kind"] == "tests_unplaced")


@each_way
def test_tests_get_the_cpu_and_children_of_the_one_worker(anywhere, seen):
    job = Job("mvn test", seen)
    shell = job.root.fork(["sh", "-c", BOOTER])
    jvm = shell.fork(BOOTER).run(100).run(200).sleep(300).call("cc a.c", 100)
    write(job.root.wait_for(jvm, "pipe read"), ("A.spins", 200, "ok"), ("A.sleeps", 300, "failed"),
          ("A.builds", 100, "ok"), suite_ms=650)
    job.root.wait(shell.wait(jvm.run(50).exit()).exit())
    report = job.report(anywhere)
    assert placed(report) == {"A.spins": (100, 300, 200), "A.sleeps": (300, 600, 0),
                              "A.builds": (600, 700, 100)}
    assert report.lineage(report.one("cc a.c")["span"]) == ["A.builds"]
    assert report.span("A.sleeps")["status"] == "failed" and report.span("A.sleeps")["inferred"]
    assert not unplaced(report)
    for name, cpu_ms in ("A.spins", 200), ("A.builds", 100):
        narrowed = anywhere.report("--task", name)
        assert placed(narrowed) == {name: (0, cpu_ms, cpu_ms)}
        assert narrowed["job"]["cpu_ns"] == cpu_ms * MS and narrowed.span(name)["status"] == "ok"


def test_a_timestamp_says_when_a_suite_ran(anywhere):
    job = Job("runner")
    write(job.root.run(300).sleep(700), ("a", 200, "ok"), suite_ms=200, stamp=(100, 100))
    assert placed(job.report(anywhere)) == {"a": (100, 300, 200)}


def test_tests_that_overlapped_get_no_cpu(anywhere):
    job = Job("runner")
    write(job.root.run(1000), ("a", 300, "ok"), ("b", 300, "ok"), suite_ms=300)
    report = job.report(anywhere)
    assert placed(report) == {"a": (700, 1000, None), "b": (700, 1000, None)}
    assert unplaced(report) == 2


def test_nor_do_suites_that_overlapped(anywhere):
    job = Job("runner")
    write(job.root.run(1000), ("a", 800, "ok"))
    write(job.root.run(100), ("b", 800, "ok"))
    assert placed(job.report(anywhere)) == {"a": (200, 1000, None), "b": (300, 1100, None)}


def test_a_suite_that_was_written_late_makes_way_for_the_next(anywhere):
    job = Job("runner")
    write(job.root.run(550), ("a", 400, "ok"))
    write(job.root.run(350), ("b", 400, "ok"))
    assert placed(job.report(anywhere)) == {"a": (100, 500, 400), "b": (500, 900, 400)}


def test_one_of_two_workers_is_not_guessed(anywhere):
    job = Job("mvn test")
    workers = [job.root.fork(BOOTER).run(500).exit() for _ in range(2)]
    write(job.root.wait(*workers), ("a", 400, "ok"))
    assert placed(job.report(anywhere)) == {"a": (100, 500, None)}


def test_the_end_of_a_pipeline_ran_no_test(anywhere):
    job = Job("sh")
    runner, tee = job.root.fork("runner"), job.root.fork("tee r.xml")
    runner.pipe_to(tee).run(500).exit()
    write(tee.wait_for(runner, "pipe read"), ("a", 400, "ok"))
    job.root.wait(runner, tee.exit())
    assert placed(job.report(anywhere)) == {"a": (100, 500, None)}


def test_an_observed_test_takes_only_its_status(anywhere):
    job = Job("pytest -n1")
    worker = job.root.fork("python3")
    for name in "t/test_a.py::TestB::test_c[x/y::z]", "t/test_a.py::test_d":
        with worker.span(name, kind="test"):
            worker.run(100)
    write(job.root.wait(worker.exit()), ("ci.t.test_a.TestB.test_c[x/y::z]", 90, "failed"),
          ("ci.t.test_a.test_d", 90, "ok"), ("ci.t.test_broken", 0, "failed"))
    report = job.report(anywhere)
    assert [(test["status"], test["end_ns"], test["inferred"]) for test in report.spans("test")] \
        == [("failed", 100 * MS, False), ("ok", 200 * MS, False)]


def test_a_file_gives_way_to_its_own_tests(anywhere):
    job = Job("node --test")
    job.root.chdir("/s")
    for path in "/s/a.js", "/s/b.js":
        child = job.root.fork(f"node {path}")
        span = next(job.numbers["span"])
        job.root.add(kinds.SPAN_BEGIN, span, 0,
                     text=("kind=test", "runner=node", "unit=file", f"path={path}"))
        job.root.wait(child.join(span).run(300).exit()).end(span)
    write(job.root, ("first", 100, "ok"), path="a.js")
    report = job.report(anywhere)
    assert placed(report) == {"first": (200, 300, 100)}
    assert report.lineage(report.span("first")["id"]) == ["a.js", "first"]


def test_a_test_that_no_log_named_goes_by_its_package_or_its_command(anywhere):
    job = Job("go test ./...")
    job.root.chdir("/s")
    for command, folder, unit in [("b.test", "/s/a/b", "package"), ("/t/m.test", "/s", "package"),
                                  ("python3 check.py", "/s", "")]:
        child = job.root.fork(command).chdir(folder)
        span = next(job.numbers["span"])
        job.root.add(kinds.SPAN_BEGIN, span, 0, text=("kind=test", "runner=go", f"unit={unit}"))
        job.root.wait(child.join(span).run(100).exit()).sleep(100).end(span)
    assert placed(job.report(anywhere)) == {
        "./a/b": (0, 100, 100), "m": (200, 300, 100), "python3 check.py": (400, 500, 100)}


def test_tests_whose_masked_ids_are_alike_get_no_status_by_guess(anywhere):
    job = Job("pytest -n2")
    workers = [job.root.fork("python3") for _ in range(2)]
    for worker in workers:
        with worker.span("a.py::test_b[token=***]", kind="test"):
            worker.run(100)
        worker.exit()
    write(job.root.wait(*workers), ("a.test_b[token=***]", 100, "failed"),
          ("a.test_b[token=***]", 100, "ok"))
    assert [test["status"] for test in job.report(anywhere).spans("test")] == [None, None]
