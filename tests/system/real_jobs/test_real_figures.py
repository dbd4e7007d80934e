"""Real jobs get true figures. What is planted is CPU times and counts, which no load changes."""

import json
import resource

import pytest
from figures import check_figures
from harness import MIB, MS, PYTHON
from profiles import stacks

PAGES_IN_MIB = MIB // resource.getpagesize()
FILES = {
    "subshells.sh": "i=0; while [ $i -lt 50 ]; do i=$(echo $((i + 1))); done",
    "late_exec.py": """if True:
        import os, time
        if not os.fork():
            while time.process_time() < 0.4:
                pass
            os.execvp("true", ["true"])
        os.wait()""",
    "pool.py": """if True:
        import multiprocessing, sys
        def work(size):
            return sum(bytearray(size))
        if __name__ == "__main__":
            with multiprocessing.get_context(sys.argv[1]).Pool(3) as pool:
                pool.map(work, [1 << 21] * 9)""",
    "Makefile": """
LATER = b.long $(addsuffix .short,6 7 8 9 10)
all: a.long $(addsuffix .short,1 2 3 4 5) $(LATER)
$(LATER): a.long
%.long: ; timeout 100 sleep 0.8
%.short: ; sleep 0.1
""",
}
JOBS = {
    "make": "make -s -j3",
    "subshells": "for i in 1 2 3 4; do bash subshells.sh & done; wait",
    "pipeline": "seq 300000 | sort -r | gzip | wc -c",
    "pools": f"for method in fork spawn forkserver; do {PYTHON} pool.py $method; done",
    "many starts": "seq 300 | xargs -n 1 -P 8 true",
    "exec chain": "workload burn 30; exec env nice static-workload burn 60",
    "hidden": "env -i $(which workload) start 8 40 fork /bin/true; static-workload system 9 true",
    "threads": "workload burn 30 4; workload thread-exec workload turns 20",
    "orphans": "(workload burn 50 &); workload burn 9999 & workload burn 80; kill -9 $!",
    "spans": "longpole span a -- sh -c 'longpole span b -- workload burn 40 & sleep 0.1; wait'",
}


@pytest.fixture
def record(shell):
    for name, text in FILES.items():
        shell.write(name, text)
    return lambda script: check_figures(shell.record_script(script))


@pytest.mark.parametrize("job", JOBS)
def test_the_parts_add_up(record, shell, job):
    whole = record(JOBS[job])
    if whole["profile"] and whole["profile"]["samples"]:
        assert sum(stacks(shell).values()) == whole["profile"]["samples"]


def test_the_parts_of_a_playbook_add_up(debian_ansible):
    report = check_figures(debian_ansible.record("""
        - command: /bin/true
          loop: [1, 2]
        - shell: seq 1000 | sort""", "a,b,c"))
    assert report.command("ansible-playbook")["fork_count"] >= 6


def test_a_fork_with_no_exec_is_no_run(record, shell):
    command = record("bash subshells.sh; bash subshells.sh").command("bash subshells.sh")
    assert (command["count"], command["fork_count"]) == (2, 100)
    assert "×102" not in shell.text()
    changes = json.loads(shell.call("longpole", "diff", "--json", *["longpole.data"] * 2).stdout)
    assert {row["count"]["old"] for row in changes["changes"]
            if row["name"] == "bash subshells.sh"} == {2}


def test_an_exec_that_fails_is_no_run(record, shell):
    shell.write("plain", "exit 0").chmod(0o755)  # bash reads it itself, once the kernel has refused
    report = record("exec bash -c './plain; ./plain; :'")
    assert report.command("bash")["count"] == 1
    assert "plain" not in [command["name"] for command in report["commands"]]


def test_cpu_before_an_exec_goes_to_the_parents_program(record):
    report = record(f"{PYTHON} late_exec.py")
    child = report.one("true")
    assert child["cpu_before_exec_ns"] >= 400 * MS
    assert report.command("true")["cpu_ns"] == child["cpu_ns"] - child["cpu_before_exec_ns"]
    assert report.command("python3 late_exec.py")["cpu_ns"] >= 400 * MS
    assert report.command("python3 late_exec.py")["critical_ns"] >= 400 * MS


@pytest.mark.parametrize("sources", ["probe", "perf", "ptrace"])
def test_each_source_divides_a_chain_of_execs(anywhere, perf_works, sources):
    if sources == "perf" and not perf_works:
        pytest.skip("this machine refuses perf to ordinary users")
    script = ("import os, time\nwhile time.process_time() < 0.3: pass\n"
              "os.execvp('env', ['env', 'true'])")
    report = anywhere.record(PYTHON, "-c", script, flags=["-q", "--capture", sources])
    commands = check_figures(report)["commands"]
    assert {command["name"]: command["count"] for command in commands} == {
        "python3": 1, "env": 1, "true": 1}
    assert report.command("python3")["cpu_ns"] >= 280 * MS


def test_faults_after_an_exec_are_not_priced(record):
    forks = record("exec bash -c 'for i in 1 2 3 4 5 6; do workload touch 50; done'")["forks"]
    assert forks["child_faults"] > 6 * 50 * PAGES_IN_MIB
    assert 6 <= forks["child_fork_faults"] < 6 * PAGES_IN_MIB


@pytest.mark.parametrize("work, copied_mib", [("heap[::4096] = ones", 40),
                                              ("b'x' * (40 << 20)", 0)])
def test_a_worker_pays_only_for_the_pages_that_it_copies(shell, work, copied_mib):
    forks = shell.record(PYTHON, "-c", f"""if True:
        import mmap, os
        heap = mmap.mmap(-1, 40 << 20, mmap.MAP_PRIVATE)
        heap.madvise(mmap.MADV_NOHUGEPAGE)
        heap[::4096] = ones = b"1" * (10 << 10)
        if not os.fork():
            {work}
            os._exit(0)
        os.wait()""")["forks"]
    assert forks["child_fork_faults"] == pytest.approx(copied_mib * PAGES_IN_MIB,
                                                       abs=10 * PAGES_IN_MIB)


def test_children_of_a_hidden_program_never_pass_as_its_own(record):
    report = record("static-workload start 0 3 fork static-workload touch 0; true")
    assert len(report["processes"]) == 5 or "unattributed_cpu" in report.kinds("gaps")
