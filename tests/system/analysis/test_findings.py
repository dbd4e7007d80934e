"""Each planted problem is found, with its cost; a healthy job has none."""

import pytest
from harness import MS, stall_prone

pytestmark = stall_prone


@pytest.fixture
def record(shell, two_cores):
    def record_on_two_cores(script):
        shell.call(*two_cores, "longpole", "run", "-q", "--", "sh", "-c", script)
        return shell.report()
    return record_on_two_cores


def test_a_healthy_job_gets_none(record):
    report = record("workload burn 600 & workload burn 600; wait")
    assert report["findings"] == []
    assert report["job"]["cores"] == 2
    assert sum(row["cpu_ns"] for row in report["utilisation"]) == pytest.approx(
        report["job"]["cpu_ns"], rel=0.1)


def test_a_trivial_job_gets_none(record):
    assert record("true")["findings"] == []


def test_a_serial_stretch(record):
    report = record("workload burn 400 & workload burn 400; wait; workload burn 700")
    assert report.kinds("findings") == ["serial"]
    assert report["findings"][0]["cost_ns"] == pytest.approx(700 * MS, rel=0.4)
    assert "`workload burn`" in report["findings"][0]["message"]


def test_a_command_started_very_many_times(record):
    report = record("seq 1000 | xargs -n 1 -P 2 true")
    finding = report.row("findings", "many_starts")
    assert finding["cost_ns"] == report.command("true")["cpu_ns"]
    assert "1,000 starts of `true`" in finding["message"]


def test_sleep_on_the_path_even_in_short_naps(record):
    report = record("for i in $(seq 30); do sleep 0.02; done")
    assert report.kinds("findings") == ["sleep"]
    assert report["findings"][0]["cost_ns"] == pytest.approx(600 * MS, rel=0.2)


def test_sleep_off_the_path_is_not_a_finding(record):
    assert record("sleep 0.3 & workload burn 600 & workload burn 600; wait")["findings"] == []


def test_more_runnable_work_than_cores(record):
    report = record("for i in $(seq 8); do workload burn 200 & done; wait")
    assert report.kinds("findings") == ["oversubscribed"]
    assert report["findings"][0]["cost_ns"] > 0.5 * report["job"]["wall_ns"]


def test_costly_forks_from_a_large_parent(record):
    assert "costly_forks" in record("workload start 600 150 fork true").kinds("findings")
    assert "costly_forks" not in record("workload start 600 150 posix_spawn true").kinds("findings")


def test_findings_are_ranked_by_cost(record):
    report = record("sleep 0.3; workload burn 900")
    assert report.kinds("findings") == ["serial", "sleep"]


def test_work_beside_the_path_is_no_serial_stretch(record):
    assert record("workload burn 9999 & sleep 0.6; kill $!").kinds("findings") == ["sleep"]
