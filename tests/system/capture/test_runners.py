"""The tests that real runners start, and the files of results that a job writes."""

import errno

import pytest
from harness import need


@pytest.fixture
def user(anywhere):
    anywhere.perf_errno = errno.EPERM
    return anywhere


def statuses(report):
    tests = report.spans("test")
    assert len({test["name"] for test in tests}) == len(tests)
    return {test["name"]: test["status"] for test in tests}


def spans_around(report, argv):
    (process,) = (process for process in report["processes"] if process["argv"] == argv)
    return report.lineage(process["span"])


def test_ctest_names_tests_that_have_one_command(shell):
    need("ctest")
    shell.write("CTestTestfile.cmake", """
        add_test(quick sh -c "eval $WORK")
        add_test("slow one" sh -c "eval $WORK")
        add_test(after touch done)
        set_tests_properties(quick PROPERTIES ENVIRONMENT "WORK=sleep 0.001" COST 9)
        set_tests_properties("slow one" PROPERTIES ENVIRONMENT "WORK=sh late" COST 8)
        set_tests_properties(after PROPERTIES DEPENDS quick)
        add_test(expected false)
        set_tests_properties(expected PROPERTIES WILL_FAIL 1)
        add_test(skips env sh -c "exit 77")
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
        add_test(hangs sleep 60)
        set_tests_properties(hangs PROPERTIES TIMEOUT 1)
        add_test(absent ./absent)
        add_test("login --password=hunter2222" true)
        """)
    shell.write("late", "until [ -e done ]; do sleep 0.05; done; sleep 0.3")
    shell.run("ctest", "-j3", "--output-junit", "all.xml", status=8)
    report = shell.report()
    assert statuses(report) == {
        "quick": "ok", "slow one": "ok", "after": "ok", "expected": "ok", "skips": "skipped",
        "hangs": "failed", "login --password=***": "ok"}
    assert spans_around(report, ["sleep", "0.3"]) == ["slow one"]
    assert not any(test["inferred"] for test in report.spans("test"))


def test_meson_names_its_tests_and_not_its_other_children(user):
    need("meson")
    need("ninja")
    user.write("meson.build", """
        project('p')
        sh = find_program('sh')
        test('a', sh, args: ['-c', 'sleep $T; :'], env: {'T': '0.2'}, timeout: 0)
        test('b', sh, args: ['-c', 'sleep $T; :'], env: {'T': '0.01'}, timeout: 0)
        test('expected', sh, args: ['-c', 'exit 1'], should_fail: true)
        test('skips', sh, args: ['-c', 'exit 77'])
        test('fails', sh, args: ['-c', 'echo 1..1; echo not ok'], protocol: 'tap')
        """)
    user.call("meson", "setup", "build")
    report = user.record("meson", "test", "-C", "build", "--num-processes", "2", status=1)
    assert statuses(report) == {"a": "ok", "b": "ok", "expected": "ok", "skips": "skipped",
                                "fails": "failed"}
    assert spans_around(report, ["sleep", "0.2"]) == ["a"]


def test_nodes_runner_goes_by_file_and_so_do_workers_that_behave_as_jests(user):
    need("node")
    user.write("t/a.test.js", "")
    user.write("t/b.test.js", "process.exit(1)")
    user.write("jest.js", """
        const fs = require('fs'), here = process.cwd();
        for (const file of ['c', 'c', 'd']) fs.existsSync(`${here}/__snapshots__/${file}.js.snap`);
        fs.writeFileSync('perf-cache-1', JSON.stringify(
            {[`${here}/c.js`]: [1, 5], [`${here}/d.js`]: [0, 5], [`${here}/old.js`]: [1, 5]}));
        """)
    report = user.record_script("node --test t/a.test.js t/b.test.js; node jest.js")
    assert statuses(report) == {"t/a.test.js": "ok", "t/b.test.js": "failed", "c.js": "ok",
                                "d.js": "failed"}
    assert [test["inferred"] for test in report.spans("test")] == [False, False, True, True]


def suite(name, attributes="", time="0.01"):
    return (f'<testsuite {attributes}><properties><property name="p" value="unkept"/></properties>'
            f'<testcase name="{name}" time="{time}"><failure message="unkept">unkept</failure>'
            "</testcase></testsuite>")


def test_only_what_the_job_wrote_is_read_and_only_ids_are_kept(user):
    user.write("TEST-old.xml", suite("from before"))
    user.call("cp", "TEST-old.xml", "other")
    user.write("good", suite("logs in with token=hunter2222"))
    user.write("job", """
        sleep 0.02
        cat good > a.xml; cp a.xml copy.xml
        echo '<project/>' > pom.xml
        ln other TEST-hard.xml; ln -s other soft.xml
        : > fifo.xml; rm fifo.xml; mkfifo fifo.xml
        """)
    report = user.record("sh", "job")
    assert statuses(report) == {"logs in with token=***": "failed"}
    assert "test_results_unread" not in report.kinds("gaps")
    kept = user.all_that_is_kept()
    assert "unkept" not in kept and "hunter2222" not in kept
    assert not user.record("sh", "-c", "cat good > a.xml", flags=("-q", "--argv", "none"))["spans"]


@pytest.mark.parametrize("text, cause", [
    (suite("a")[:-5], "it is cut short"),
    (suite("a", 'timestamp="2020-01-01T00:00:00"'), "its timestamp is not from this run"),
    (suite("a", time="1,234.5"), "longer than the job had run"),
], ids=["cut", "restored", "too long"])
def test_a_file_that_cannot_be_used_is_a_gap(user, text, cause):
    user.write("text", text)
    message = user.record_script("cat text > r.xml").row("gaps", "test_results_unread")["message"]
    assert "`r.xml`" in message and cause in message
