"""Capture records what the path and the findings need, so that the whole chain works on real jobs.

The rules themselves are tested in ../analysis, on built recordings.
"""

import random
import re
import shutil
import signal
from collections import Counter

import pytest
from built_jobs import path
from harness import PYTHON, SOURCE
from playbooks import Ansible

PLAYBOOK = """
- hosts: all
  gather_facts: false
  tasks:
    - command: /bin/true {{ inventory_hostname }}
    - ping:
"""


def longest(report, by="label"):
    """Who had most of the path, and doing what. Queueing depends on the load, so is left out."""
    times = Counter()
    for who, what, ms in path(report, by):
        times[who, what] += ms * (what != "runnable")
    return max(times, key=times.get)


def test_a_sleep_and_the_pipe_that_leads_to_it(shell, timing):
    """The shell waits only for the reader."""
    blamed = longest(shell.record("bash", "-c", "cat < <(sleep 0.4); :"))
    with timing:
        assert blamed == ("sleep 0.4", "timer")


def test_a_full_pipe(shell, timing):
    (shell.directory / "big").write_text(random.Random(1).randbytes(3 << 20).hex())
    blamed = longest(shell.record("bash", "-c", "cat big > >(gzip >/dev/null); :"))
    with timing:
        assert blamed == ("gzip", "running")


def test_a_parents_polling(shell, timing):
    blamed = longest(shell.record(PYTHON, "-Sc", "import subprocess;"
                                  "subprocess.run(['workload', 'burn', '400'], timeout=60)"))
    with timing:
        assert blamed == ("workload burn", "running")


def test_a_kill(shell, timing):
    """The helper has all the time of the job, and is the last to be waited for."""
    report = shell.record_script("exec 2>&-; sleep 100 & workload burn 300; kill $!; wait $!; :")
    assert report.one("sleep 100")["signal"] == signal.SIGTERM
    blamed = longest(report)
    with timing:
        assert blamed == ("workload burn", "running")


def test_a_reap_is_exact_only_with_switches(shell, timing):
    blamed = longest(shell.record_script("workload burn 100; :"), by="inferred")
    with timing:
        assert blamed == (not shell.has_perf, "running")


def test_the_thread_that_works_is_on_the_path(shell, timing):
    report = shell.record("workload", "burn", "200", "1")
    tid, what = longest(report, by="tid")
    with timing:
        assert what == "running" and tid != report["processes"][0]["pid"]


def test_a_parallel_build(shell, timing):
    shutil.copytree(SOURCE / "src/base", shell.directory / "base")
    sources = sorted(source.name for source in (shell.directory / "base").glob("*.c"))
    shell.write("Makefile", "VPATH = base\nCFLAGS = -O2 -D_GNU_SOURCE -I.\n"
                f"base.a: {' '.join(name[:-1] + 'o' for name in sources)}\n\tar rc $@ $^\n")
    report = shell.record("make", "-s", "-j2")
    assert sorted(process["label"] for process in report["processes"]
                  if process["command"] == "cc1") == [f"cc1 {name}" for name in sources]
    assert report["commands"][0]["name"] == "cc1"
    assert report.command("ar")["critical_ns"] > 0
    assert report.process_cpu() == pytest.approx(report["job"]["reaped_cpu_ns"], rel=0.03)
    with timing:
        assert report.command("cc1")["critical_ns"] > 0.6 * report["job"]["wall_ns"]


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


def test_facts_and_a_straggler(ansible, timing):
    ansible.shell.write("site.yml", """
        - hosts: all
          gather_subset: ['!all', '!min']
          tasks: [{name: Migrate, raw: "sleep {{ 1.5 if inventory_hostname == 'db' else 0 }}"}]""")
    report = ansible.record_command(*ansible.command("web,db"))
    assert {span["module"] for span in report.spans(name="Gathering Facts")} == {"gather_facts"}
    messages = {finding["kind"]: finding["message"] for finding in report["findings"]}
    with timing:
        assert re.match("`db` held up 1 other host .* `Migrate`", messages.get("straggler", ""))
        assert ("sleep 1.5", "timer") in [step[:2] for step in path(report)]


@pytest.mark.parametrize("pipelining", ["0", "1"])
def test_the_commands_that_start_ansibles_modules_are_recognised(anywhere, pipelining, timing):
    ansible = Ansible(anywhere, "debian")
    anywhere.environment["ANSIBLE_PIPELINING"] = pipelining
    report = ansible.record("- {name: Many, ping: , loop: '{{ range(5) | list }}'}\n"
                            + "- ping:\n" * 5)
    messages = {finding["kind"]: finding["message"] for finding in report["findings"]}
    with timing:
        assert "5 items a host" in messages.get("slow_loop", "")
        assert "Python started 10 times" in messages.get("module_startup", "")
    assert pipelining == "0" or not any("pipelining" in message for message in messages.values())
