"""`run --remote` on a host that shares neither its clock nor its files with the controller."""

import time

import pytest
from figures import check_figures
from guest_host import CLOCK_OFFSET, guest_host
from harness import MS, need
from playbooks import Ansible
from remote_runs import REMOTE, results

pytestmark = pytest.mark.guest

TASKS = """
- {name: Look, raw: "date +%s; ls /lib/*/ | grep -cE 'lib(dw|elf|zstd|yajl)'; true"}
- name: Work
  raw: |
    sleep 2
    python3 -c 'import time
    def crunch():
        while time.process_time() < 2: sum(range(1000))
    crunch()'
"""


def test_a_guest_with_its_clock_an_hour_off(anywhere, hosts):
    need("qemu-system-x86_64")
    ansible = Ansible(anywhere, "debian")
    anywhere.environment["ANSIBLE_TIMEOUT"] = "60"
    with guest_host(hosts, "guest"):
        ansible.write(TASKS)
        report = check_figures(ansible.record_command(*ansible.command(hosts, "-v"), flags=REMOTE))
        left = anywhere.call("ssh", "-F", hosts.ssh_config, "guest", "ls -A; pidof longpole-remote",
                             status=1)
    its_time, libraries = results(ansible.done)["guest"][0]["stdout"].split()
    assert int(its_time) - time.time() > CLOCK_OFFSET.total_seconds() / 2
    assert (libraries, left.stdout) == ("0", "")

    work = report.span("Work")
    nap, loop = report.one("sleep 2"), report.one("python3 -c")
    assert {(each["host"], each["span"]) for each in (nap, loop)} == {("guest", work["id"])}
    assert work["start_ns"] < nap["start_ns"] < loop["start_ns"] < loop["end_ns"] < work["end_ns"]
    assert loop["cpu_ns"] >= 2000 * MS
    assert min(report.path_ns(process=each["id"]) for each in (nap, loop)) > 1000 * MS
    assert "crunch" in {row["name"] for row in report["functions"]}
