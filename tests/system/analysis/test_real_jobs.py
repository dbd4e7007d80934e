"""A real parallel build, and a real playbook."""

import shutil

import pytest
from harness import SOURCE, stall_prone

pytestmark = stall_prone

PLAYBOOK = """
- hosts: all
  gather_facts: false
  tasks:
    - command: /bin/true {{ inventory_hostname }}
    - ping:
"""


def test_a_parallel_build(shell):
    shutil.copytree(SOURCE / "src/base", shell.directory / "base")
    sources = sorted(path.name for path in (shell.directory / "base").glob("*.c"))
    shell.write("Makefile", "VPATH = base\nCFLAGS = -O2 -D_GNU_SOURCE -I.\n"
                f"base.a: {' '.join(name[:-1] + 'o' for name in sources)}\n\tar rc $@ $^\n")
    report = shell.record("make", "-s", "-j2")
    assert sorted(process["label"] for process in report["processes"]
                  if process["command"] == "cc1") == [f"cc1 {name}" for name in sources]
    assert report["commands"][0]["name"] == "cc1"
    assert report.command("cc1")["critical_ns"] > 0.6 * report["job"]["wall_ns"]
    assert report.command("ar")["critical_ns"] > 0
    assert report.process_cpu() == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.03)


def test_a_playbook(shell):
    if not shutil.which("ansible-playbook", path="/usr/bin"):
        pytest.skip("ansible-core is not installed")
    shell.write("site.yml", PLAYBOOK)
    shell.environment["ANSIBLE_REMOTE_TEMP"] = str(shell.directory / "remote")
    shell.run("ansible-playbook", "-i", "a,b,c", "-c", "local", "site.yml",
              "-e", "ansible_python_interpreter=/usr/bin/python3")
    report = shell.report()
    assert report["processes"][0]["label"] == "ansible-playbook site.yml"
    assert report.command("ansible-playbook")["count"] == 1
    assert report.command("ansible-playbook")["fork_count"] == 3 * 2  # a worker for each
    assert report.command("python3 AnsiballZ_ping.py")["count"] == 3
    assert [len(report.named(f"true {host}")) for host in "abc"] == [1, 1, 1]
    assert report["forks"]["timed"] == len(report["processes"]) - 1
    assert report["forks"]["parent_boot_faults"] > 1000
    assert report.process_cpu() == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.03)
    assert "sleep" not in report.kinds("findings")
