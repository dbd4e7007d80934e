"""Tests as spans: why each was slow, and what `diff`, `whatif`, `why` and findings make of them."""

import contextlib
import json

import pytest
from built_jobs import Job, each_way, in_ms
from recording_format import MS

WORKER = "python3", "-u", "-c", "import sys;exec(eval(sys.stdin.readline()))"


@contextlib.contextmanager
def case(worker, name, setup=0, **attributes):
    with worker.span(f"t/test_a.py::{name}", kind="test", **attributes):
        with worker.span("setup", kind="phase"):
            worker.sleep(setup) if setup else worker.run(0)
        yield worker


def run_cases(worker, lengths, verb="run", first=0):
    for number, ms in enumerate(lengths, first):
        with case(worker, f"test_it[{number}]"):
            getattr(worker, verb)(ms)
    return worker


def serial(lengths, verb="run", seen="switches", cores=4):
    job = Job("pytest", seen, cores=cores)
    run_cases(job.root.run(100), lengths, verb).run(10)
    return job


def distributed(*shares):
    job = Job("pytest -n2", cores=4)
    job.root.run(100)
    workers = [run_cases(job.root.fork(WORKER).run(100), lengths, first=100 * index)
               for index, lengths in enumerate(shares)]
    end_ns = max(worker.now_ns for worker in workers)
    for worker in workers:
        worker.block((end_ns - worker.now_ns) / MS + 1, "lock").run(9).exit()
    job.root.wait(*workers)
    return job


def ask(shell, verb, *arguments):
    return json.loads(shell.call(shell.longpole, verb, "--json", *arguments).stdout)


def predicted_ms(shell, *options):
    return ask(shell, "whatif", *options)["predicted_wall_ns"] / MS


@each_way
def test_each_slow_test_has_its_cause(anywhere, seen):
    job = Job("pytest", seen, cores=1)
    root = job.root.run(100)
    with case(root, "test_query", status="failed"):
        root.wait_in("read", 800, job.object("tcp", "127.0.0.1:5432"))
    with case(root, "test_sort"):
        root.run_in(["main", "bubble"], 400)
    with case(root, "test_build"):
        root.call("cc a.c", 300)
    with case(root, "test_fixture", setup=200):
        root.run(1)
    report = job.report(anywhere)
    rows = report["slowest_tests"]
    assert in_ms(rows, "wall_ns", "cause", "cause_ns", "setup_ns") == [
        (800, "waiting", 800, 0), (400, "running", 400, 0), (300, "child", 300, 0),
        (201, "waiting", 200, 200)]
    assert "127.0.0.1:5432" in rows[0]["why"] and "running in `bubble`" in rows[1]["why"]
    assert [row["why"] for row in rows[2:]] == ["300 ms in its child `cc a.c`",
                                                "set-up took 200 ms; 200 ms asleep"]
    assert report["findings"][0]["message"].endswith("in the test `t/test_a.py::test_query`.")
    assert "Slowest tests, of 4, 1 failed" in anywhere.text()
    narrowed = anywhere.report("--task", "test_sort")
    assert in_ms([narrowed["job"]], "wall_ns", "cpu_ns") == [(400, 400)]


def test_a_hang_names_its_test(anywhere):
    job = Job("timeout 2 pytest")
    worker = job.root.fork("pytest").run(100)
    worker.join(worker.begin("test_stuck", kind="test"))
    worker.wait_in("read", 5000, job.object("tcp", "127.0.0.1:5432"), probed=False).exit()
    job.root.wait(worker)
    message = job.cut_at(2000).report(anywhere).row("findings", "hung")["message"]
    assert message.endswith(" That was in the test `test_stuck`.")
    assert message.count("test_stuck") == 1


@pytest.mark.parametrize("code, status", [(0, "skipped"), (1, None)])
def test_one_that_was_not_called_was_skipped_if_nothing_failed(anywhere, code, status):
    job = Job("pytest")
    with case(job.root.run(10), "test_it", called=0):
        job.root.run(1)
    job.root.run(1).exit(code)
    assert job.report(anywhere).spans("test")[0]["status"] == status


@each_way
def test_workers_for_a_serial_suite(anywhere, seen):
    report = serial([500] * 8, seen=seen).report(anywhere)
    # The controller starts, the workers do, and each runs two tests a little slower.
    assert predicted_ms(anywhere, "--jobs", "4") == pytest.approx(200 + 1030 + 10, abs=15)
    assert predicted_ms(anywhere, "--jobs", "1") == 4110
    finding = report.row("findings", "in_turn")
    assert "ran 8 tests one after another" in finding["message"]
    assert finding["saving_ns"] / MS == pytest.approx(4110 - 1240, abs=15)
    assert "session fixtures" in " ".join(ask(anywhere, "whatif", "--jobs", "4")["assumptions"])


@pytest.mark.parametrize("lengths, cores", [([4000, 10, 10], 4), ([500] * 8, 1), ([20] * 5, 4)])
def test_no_workers_are_advised_where_they_would_not_help(anywhere, lengths, cores):
    assert "in_turn" not in serial(lengths, cores=cores).report(anywhere).kinds("findings")


def test_every_worker_repeats_the_first_set_up(anywhere):
    job = Job("pytest", cores=4)
    with case(job.root.run(100), "test_first", setup=1000):
        job.root.sleep(500)
    run_cases(job.root, [500] * 3, "sleep").run(10)
    job.save(anywhere)
    assert predicted_ms(anywhere, "--jobs", "4") == pytest.approx(200 + 1000 + 500 + 10, abs=10)


def test_other_numbers_of_workers(anywhere):
    distributed([500] * 4, [500] * 4).save(anywhere)
    assert predicted_ms(anywhere, "--jobs", "4") == pytest.approx(1210, rel=0.03)
    assert predicted_ms(anywhere, "--jobs", "1") == pytest.approx(4210, rel=0.03)


def test_tests_that_were_shared_unevenly_stay_with_their_workers(anywhere):
    distributed([1000, 1000], [100, 100]).save(anywhere)
    assert ask(anywhere, "whatif")["replayed_wall_ns"] / MS == pytest.approx(2210, rel=0.01)
    assert predicted_ms(anywhere, "--without", "test_it[1]") == pytest.approx(1210, rel=0.02)
    assert predicted_ms(anywhere, "--without", "test_it[100]") == pytest.approx(2210, rel=0.01)
    answer = ask(anywhere, "why", "test_it[1]")
    assert [step["label"] for step in (answer["step"], *answer["chain"])] == [
        "t/test_a.py::test_it[1]", "t/test_a.py::test_it[0]"]


@pytest.mark.parametrize("name, ms", [("t/test_a.py::test_it[1]", 910), ("test_it[1]", 910),
                                      ("test_it", 610), ("test_a.py", 610), ("*it?0?", 810)])
def test_names_of_tests(anywhere, name, ms):
    serial([600, 400]).save(anywhere)
    assert predicted_ms(anywhere, "--faster", f"{name}=2") == ms


@pytest.mark.parametrize("command", ["ctest -j1", "meson test --num-processes 1"])
def test_tests_with_a_process_each(anywhere, command):
    job = Job(command, cores=4, files=True)
    for name in "abcd":
        number = job.root.begin(name, kind="test")
        job.root.wait(job.root.fork().join(number).exec("./check").sleep(500).exit()).end(number)
    assert [step["label"] for step in job.report(anywhere)["steps"]] == list("abcd")
    assert predicted_ms(anywhere, "--jobs", "4") == 500


def test_files_under_nodes_runner(anywhere):
    job = Job("node --import tsx --no-warnings --test --test-concurrency=1", cores=4)
    for name in "abcd":
        job.root.wait(job.root.fork(f"node {name}.test.js").sleep(500).exit())
    job.save(anywhere)
    assert predicted_ms(anywhere, "--jobs", "4") == 500


def test_nothing_needs_the_tests_of_a_go_package(anywhere):
    job = Job("go test -p 1 ./...", cores=4)
    for name in "abcd":
        job.root.wait(job.root.fork(f"link -o {name}.test").run(100).exit())
        number = job.root.begin(name, kind="test", runner="go", unit="package")
        job.root.wait(job.root.fork().join(number).exec(f"{name}.test").sleep(1000).exit())
        job.root.end(number)
    job.save(anywhere)
    assert predicted_ms(anywhere, "--jobs", "8") == pytest.approx(4 * 100 + 1000, abs=10)


@pytest.mark.parametrize("runner, ms", [("jest", 710), ("unknown", None)])
def test_workers_are_predicted_only_for_a_runner_that_is_known(anywhere, runner, ms):
    job = Job("node jest.js -i", cores=4)
    job.root.run(100)
    for name in "abcd":
        with job.root.span(name, kind="test", runner=runner):
            job.root.sleep(500)
    job.root.run(10)
    job.save(anywhere)
    answer = ask(anywhere, "whatif", "--jobs", "4")
    assert answer["predicted_wall_ns"] == (ms and pytest.approx(ms * MS, abs=15 * MS))
    assert ("--maxWorkers 4" if ms else "no prediction") in answer["assumptions"][0]


def test_diff_by_test(anywhere):
    for file, lengths in ("old.data", {"a[1]": 100, "a[2]": 9000, "gone[71]": 200}), \
                         ("new.data", {"a[1]": 170, "a[2]": 9100, "gone[72]": 300}):
        job = Job("pytest")
        for name, ms in lengths.items():
            with case(job.root.run(1), name):
                job.root.run(ms)
        job.save(anywhere, file)
    files = "old.data", "new.data"
    assert [(row["name"].split("::")[1], row["presence"], row["wall_ns"]["change"] / MS)
            for row in ask(anywhere, "diff", *files)["tests"]] == [
        ("gone[72]", "added", 300), ("gone[71]", "removed", -200), ("a[2]", "both", 100),
        ("a[1]", "both", 70)]
    text = anywhere.call(anywhere.longpole, "diff", *files).stdout
    table = text.split("\nTests ")[1].split("\n\n")[0]
    assert "a[1]" in table and "+70.0%" in table and "a[2]" not in table
    assert "1 test: `t/test_a.py::gone[72]`" in text
    markdown = anywhere.call(anywhere.longpole, "diff", "--markdown", *files).stdout
    assert "| `t/test_a.py::a[1]` | 100 ms | 170 ms | +70.0 ms | +70.0% |" in markdown
