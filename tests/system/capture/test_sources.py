"""The sets of sources agree with each other, and with the table in docs/reference/sources.md."""

import os

import pytest
from harness import IN_GUEST, IS_ROOT, MS, SOURCE, USER

SETS = ["probe,proc", "probe,proc,perf", "ptrace", "bpf", "probe,proc,perf,bpf"]
CHILDREN = 20
# Under emulation a process costs far more to start and end, so more must be planted beside that.
SLOWNESS = 15 if IN_GUEST else 1


class Recorder:
    """Runs jobs as the ordinary user. Root records where the sources need that."""

    def __init__(self, shell, sources):
        self.shell = shell
        self.sources = sources
        needs_root = "bpf" in sources or (IN_GUEST and "perf" in sources)
        self.uid = 0 if needs_root and IS_ROOT else USER

    def why_not(self, doctors):
        if self.uid not in doctors:
            self.shell.uid = self.uid
            doctors[self.uid] = " ".join(self.shell.call("longpole", "doctor").stdout.split())
        missing = [name for name in self.sources.split(",")
                   if f"{name} works" not in doctors[self.uid]]
        return missing and f"`doctor` does not say that {missing[0]} works for uid {self.uid}"

    def run(self, *command):
        self.shell.uid = self.uid
        return self.shell.run(*command, flags=["-q", "--user", str(USER), "--no-stacks",
                                               "--capture", self.sources])

    def record(self, *command):
        self.run(*command)
        return self.shell.report()


@pytest.fixture(scope="module")
def doctors():
    """What `doctor` says, by uid."""
    return {}


@pytest.fixture(params=SETS)
def recorder(request, anywhere, doctors):
    recorder = Recorder(anywhere, request.param)
    if reason := recorder.why_not(doctors):
        pytest.skip(reason)
    return recorder


@pytest.fixture
def static(tools):
    return str(tools / "bin/static-workload")


@pytest.fixture(scope="module")
def outcomes():
    """Those of the sets that have run the common job so far."""
    return {}


@pytest.mark.parametrize("recorder", [*SETS, "probe,proc,perf,bpf,ptrace"], indirect=True)
def test_every_set_gives_the_same_answer(recorder, static, tools, outcomes, timing):
    # A burn counts from its process's birth, so it takes in what each source adds to a start.
    short, long = 80 * SLOWNESS, 320 * SLOWNESS
    report = recorder.record("sh", "-c", f"""
        workload burn {short} & {static} burn {long}; wait
        env -i {tools}/bin/workload burn {short} | workload burn {short}
        exec workload burn {short}""")
    top = max(report["commands"], key=lambda command: command["critical_ns"])
    cpu_ns = report["job"]["cpu_ns"]
    assert len(report["processes"]) == 5
    assert report.process_cpu() == pytest.approx(cpu_ns, rel=0.01)
    with timing:
        assert top["name"] == "static-workload"
        assert cpu_ns == pytest.approx((4 * short + long) * MS, rel=0.03)
        assert all(cpu_ns == pytest.approx(other, rel=0.03) for other in outcomes.values())
        outcomes[recorder.sources] = cpu_ns


def documented(row, sources):
    lines = (SOURCE / "docs/reference/sources.md").read_text().splitlines()
    header, _, *rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]]
                        for line in lines if line.startswith("|"))
    assert header[1:] == SETS and [cells[0] for cells in rows] == list(ROWS)
    return next(cells for cells in rows if cells[0] == row)[header.index(sources)]


def sight_of_children(recorder, parent, child):
    report = recorder.record(*parent, "start", "0", str(CHILDREN), "fork", *child)
    children = report["processes"][1:]
    if len(children) != CHILDREN:
        assert len(children) < CHILDREN and "unattributed_cpu" in report.kinds("gaps")
        return "missed"
    if all((row["argv"], row["exit_code"]) == (child, 0) for row in children):
        return "all"
    assert "argv_missed" in report.kinds("gaps")
    return "no argv"


def yes_or_no(fact):
    return "yes" if fact else "no"


def dynamic_children(recorder, fixture):
    return sight_of_children(recorder, ["workload"], ["/bin/true", "x"])


def static_children(recorder, fixture):
    return sight_of_children(recorder, [fixture("static")], [fixture("static"), "touch", "0"])


def children_without_environment(recorder, fixture):
    return sight_of_children(recorder, ["env", "-i", fixture("tools") / "bin/workload"],
                             ["/bin/true", "x"])


def setuid_children(recorder, fixture):
    return sight_of_children(recorder, [fixture("setuid_workload")], ["/bin/true", "x"])


def setuid_privilege(recorder, fixture):
    return yes_or_no(recorder.run(fixture("setuid_workload"), "euid").stdout == "1\n")


def threads_on_path(recorder, fixture):
    report = recorder.record("workload", "burn", str(40 * SLOWNESS), "2")
    assert report["processes"][0]["cpu_ns"] >= 80 * SLOWNESS * MS
    return yes_or_no({step["tid"] for step in report["critical_path"]}
                     - {None, report["processes"][0]["pid"]})


def queueing_of_threads(recorder, fixture):
    core = min(os.sched_getaffinity(0))
    report = recorder.record("taskset", "-c", str(core), "workload", "burn",
                             str(30 * SLOWNESS), "3")
    if "runqueue_partial" in report.kinds("gaps"):
        return "in part"
    assert report["processes"][0]["runqueue_ns"] > 60 * SLOWNESS * MS
    return "all"


def fork_latency(recorder, fixture):
    report = recorder.record("workload", "start", "0", "1", "fork", "true")
    return yes_or_no(report["forks"]["timed"])


ROWS = {
    "Short children of a dynamic program": dynamic_children,
    "Short static children of a static program": static_children,
    "Short children in a cleared environment": children_without_environment,
    "Short children of a setuid program": setuid_children,
    "A setuid program keeps its privilege": setuid_privilege,
    "Threads appear on the critical path": threads_on_path,
    "Run-queue time of threads that end early": queueing_of_threads,
    "Fork latency": fork_latency,
}


@pytest.mark.parametrize("row", ROWS, ids=[trial.__name__ for trial in ROWS.values()])
def test_the_table_says_what_each_set_sees(recorder, row, request):
    assert ROWS[row](recorder, request.getfixturevalue) == documented(row, recorder.sources)


@pytest.mark.parametrize("command, argv", [
    (["env", "sh", "-c", "sleep 0.3; :"], ["sh", "-c", "sleep 0.3; :"]),
    (["sh", "-c", "exec sh -c 'sleep 0.3; :'"], ["sh", "-c", "sleep 0.3; :"]),
    (["./a-script-with-a-long-name", "x"], ["./a-script-with-a-long-name", "x"])])
def test_scans_find_an_exec_that_came_before_the_first(anywhere, timing, command, argv):
    """To start a script's interpreter is no second exec."""
    script = anywhere.directory / anywhere.write("a-script-with-a-long-name",
                                                 "#!/bin/sh\nsleep 0.3; :\n")
    script.chmod(0o755)
    anywhere.run(*command, flags=("-q", "--capture", "proc"))
    with timing:
        assert anywhere.report()["processes"][0]["argv"] == argv
