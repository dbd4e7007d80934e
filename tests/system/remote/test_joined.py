"""What real hosts send back is on the path, under its task."""

from figures import check_figures
from harness import MS, PYTHON
from playbooks import check_cpu_adds_up
from remote_runs import REMOTE, write_program

LOOP = """
import time
def crunch():
    while time.process_time() < 0.4:
        sum(range(10000))
crunch()
"""
TASKS = """
- {name: Crunch, raw: "%s ~/loop.py; sleep 0.4; : {{ db_password }}"}
- {name: Root, raw: "true", become: true, become_exe: "%s"}
"""


def test_the_path_goes_through_a_real_host(ansible, hosts):
    host = hosts.add("db1", round_trip_ms=4, variables="db_password=hunter2hunter2")
    (host.home / "loop.py").write_text(LOOP)
    sudo = write_program(ansible.shell, "sudo", 'for last; do :; done; exec /bin/sh -c "$last"')
    report = check_figures(ansible.record(TASKS % (PYTHON, sudo), hosts, flags=REMOTE))
    check_cpu_adds_up(report)
    loop, nap = report.one("python3 loop.py"), report.one("sleep 0.4")
    assert (loop["host"], loop["span"]) == ("db1", report.span("Crunch")["id"])
    assert report["job"]["remote_cpu_ns"] >= loop["cpu_ns"] >= 400 * MS
    ssh = loop
    while ssh["host"]:
        ssh = report["processes"][ssh["parent"]]
    assert ssh["command"] == "ssh" and ssh["start_ns"] < loop["start_ns"] < nap["end_ns"]
    assert nap["end_ns"] <= ssh["end_ns"]
    assert {loop["id"], nap["id"]} <= {segment["process"] for segment in report["critical_path"]}
    assert "crunch" in {row["name"] for row in report["functions"]}
    assert "remote_become" in report.kinds("gaps")
    assert "hunter2" not in ansible.shell.all_that_is_kept()
