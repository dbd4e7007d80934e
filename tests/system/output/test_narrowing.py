"""--task and --host, in every output."""

import gzip
import json
import re

import pytest
from built_jobs import MS, Job, each_way, in_ms, path
from built_playbooks import Playbook, Ssh, Task, loop, runs, sleeps
from figures import check_figures, total
from recording_format import Frame


def hot(word, ms):
    """Everything about it has `word` in its name: its command, file, function and binary."""
    def work(worker):
        child = worker.fork(f"{word}-tool {word}.txt").write(f"{word}.out")
        worker.wait(child.run_in([Frame(f"{word}_loop", binary=f"/lib/{word}.so")], ms).exit())
    return work


def site(seen="switches"):
    """Build takes from 100 to 500 ms, Migrate to 1,400 and Tidy to 1,450."""
    return Playbook(seen, startup=100, files=True).play(
        "web7 db7",
        Task("Build", hot("grape", 100), db7=hot("banana", 400), module="make"),
        Task("Migrate", hot("cherry", 200), db7=sleeps(900)),
        Task("Tidy", loop(2, runs(25, "sweep")), db7=None, module="file"))


def narrow(shell, *flags):
    return check_figures(shell.report(*flags))


def refusal(shell, *flags, verb=("report",)):
    done = shell.call("longpole", *verb, *flags, status=1)
    assert done.stdout == ""
    return done.stderr


def runs_of(report):
    return sorted((span["name"], span["host"]) for span in report.spans("task"))


def every_output(shell, *flags):
    def output(*arguments):
        shell.call("longpole", *arguments, *flags)
        data = (shell.directory / "out").read_bytes()
        return (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).decode("latin-1")

    tables = [name for name, rows in shell.report().items() if isinstance(rows, list) and rows]
    ways = [[], ["--summary"], ["--json"], *(["--csv", table] for table in tables)]
    return ([shell.call("longpole", "report", *way, *flags).stdout for way in ways]
            + [output("export", "--format", name, "-o", "out")
               for name in ("folded", "pprof", "trace-json", "perfetto", "otlp")])


@pytest.mark.parametrize("flags, shown, hidden", [
    (["--task", "Migrate"], "Migrate cherry sleep web7 db7", "Build Tidy grape banana sweep"),
    (["--host", "web7"], "Build Tidy grape cherry sweep", "db7 banana"),
    (["--host", "db7", "--task", "Build"], "banana_loop banana.so banana.out",
     "web7 Migrate Tidy grape cherry sweep"),
])
def test_no_output_shows_other_tasks_or_hosts(anywhere, flags, shown, hidden):
    site().save(anywhere)
    text = "".join(every_output(anywhere, *flags))
    assert [word for word in shown.split() if word not in text] == []
    assert [word for word in hidden.split() if word in text] == []


def test_the_page_holds_only_the_selection_and_says_so(page):
    site().save(page.shell)
    page.shell.call("longpole", "report", "--html", page.path, "--task", "Build", "--host", "db7")
    page.browser.open(page.path)
    assert page.text("#selection").startswith('Only task "Build" on host "db7"')
    assert page.column(1) == ["Build"]
    assert not re.search("web7|Migrate|Tidy|grape|cherry|sweep",
                         page.path.read_text() + page.text("body"))


@each_way
def test_a_task_is_a_job_of_its_own(anywhere, seen):
    whole = site(seen).report(anywhere)
    report = narrow(anywhere, "--task", "Migrate")
    assert whole["selection"] is None
    assert report["selection"] == {"tasks": ["Migrate"], "hosts": None, "start_ns": 500 * MS,
                                   "whole_wall_ns": 1450 * MS}
    assert in_ms([report["job"]], "wall_ns", "cpu_ns") == [(900, 200)]
    assert report["source"]["start_unix_ns"] == whole["source"]["start_unix_ns"] + 500 * MS
    assert path(report) == [("sleep 0.9", "timer", 900)]
    assert [report.lineage(span["id"]) for span in report.spans("task")] == [
        ["site.yml", "all", "Migrate"]] * 2
    assert report["tasks"] == [{**task, "id": 0} for task in whole["tasks"]
                               if task["name"] == "Migrate"]
    assert [step["label"] for step in report["steps"]] == ["Migrate on web7", "Migrate on db7"]
    assert report.kinds("findings") == ["sleep"] and report["bottleneck"] is None
    assert report["gaps"] == whole["gaps"]


@each_way
def test_a_host_has_its_own_path_and_keeps_its_waits_for_others(anywhere, seen):
    whole = site(seen).report(anywhere)
    report = narrow(anywhere, "--host", "web7")
    assert path(report) == [
        ("grape-tool grape.txt", "running", 100), (None, "unknown", 300),
        ("cherry-tool cherry.txt", "running", 200), (None, "unknown", 700),
        ("sweep", "running", 50)]
    assert [{**host, "critical_ns": 0} for host in report["hosts"]] == [
        {**host, "critical_ns": 0} for host in whole["hosts"] if host["name"] == "web7"]
    assert report["job"]["cpu_ns"] == total(report["tasks"], "cpu_ns") == 350 * MS
    assert report["playbook"]["startup_ns"] is None
    text = anywhere.call("longpole", "report", "--host", "web7").stdout
    assert text.startswith('longpole: only host "web7", from 100 ms into the job\'s 1.45 s\n')
    assert re.search(r"\(not selected\) +1.00 s", text)


def test_no_id_dangles(anywhere):
    site().save(anywhere)
    report = narrow(anywhere, "--host", "web7", "--task", "Tidy", "--task", "Migrate")
    targets = {"process": "processes", "span": "spans", "task": "tasks", "from": "steps",
               "to": "steps"}
    checked = set()
    for table, rows in report.items():
        for index, row in enumerate(rows if isinstance(rows, list) else []):
            assert row.get("id", index) == index
            for column, target in {**targets, "parent": table}.items():
                if row.get(column) is not None:
                    assert row[column] < len(report[target])
                    checked.add(table)
    assert checked >= {"processes", "spans", "steps", "dependencies", "critical_path",
                       "task_commands", "span_functions"}


def test_ssh_phases_are_those_of_the_whole_job(anywhere):
    web, db = Ssh(login=200, pipelining=False), Ssh(login=300)
    whole = Playbook().play("web db", Task("One", web.module(50), db=db.module(60)),
                            Task("Two", web.module(70), db=db.module(80))).report(anywhere)

    def phases(report, task):
        return [{**row, "task": task} for row in report["ssh_phases"]
                if row["host"] == "db" and report["tasks"][row["task"]]["name"] == task]

    for task in "One", "Two":
        report = narrow(anywhere, "--task", task, "--host", "db")
        assert phases(report, task) == phases(whole, task) != []
        assert len(report["ssh_phases"]) == len(phases(report, task))
        assert total(report["ssh_phases"], "total_ns") == report["job"]["wall_ns"]


def at(place, name, **attributes):
    task = Task(name, runs(10))
    task.attributes.update(path=f"/srv/{place}", **attributes)
    return task


@pytest.mark.parametrize("names, lines", [
    (["Check [1]"], [1]), (["Check [12]"], [2]), (["Check *"], [3]), (["Check ?"], [2, 3]),
    (["Check 1", "site.yml:1"], [1, 2]), (["./site.yml:2"], [2]), (["/srv/site.yml:3"], [3]),
    (["site.yml:[12]"], [1, 2]), (["Install"], [4, 5]), (["db : Install"], [5]), (["web : *"], [4]),
    (["Install (db/tasks/main.yml:5)"], [5]), (["main.yml:4"], [4]), (["Check 1 on a"], [2]),
    (["Check 1 (a)"], [2]), (["Greet {{ who }}"], [6]), (["Greet me"], [6]),
])
def test_the_ways_to_name_a_task(anywhere, names, lines):
    Playbook().play("a", at("site.yml:1", "Check [1]"), at("site.yml:2", "Check 1"),
                    at("site.yml:3", "Check *"), at("roles/web/tasks/main.yml:4", "Install"),
                    at("roles/db/tasks/main.yml:5", "Install"),
                    at("site.yml:6", "Greet me", template="Greet {{ who }}")).save(anywhere)
    report = narrow(anywhere, *(f"--task={name}" for name in names))
    assert [int(span["path"][-1]) for span in report.spans("task")] == lines


def test_hosts_may_be_globs_and_be_repeated(anywhere):
    Playbook().play("web1 web2 db1 db2", Task("One", runs(10))).save(anywhere)
    report = narrow(anywhere, "--host", "web*", "--host", "db2")
    assert runs_of(report) == [("One", "db2"), ("One", "web1"), ("One", "web2")]


def test_what_selects_nothing_is_an_error(anywhere):
    site().save(anywhere)
    for verb in ["report"], ["export", "--format", "trace-json"]:
        assert refusal(anywhere, "--task", "Build", "--task", "Migrat", verb=verb).startswith(
            'longpole: no task is called "Migrat"\n  The nearest names are "Migrate", ')
    assert 'The nearest names are "web7", "db7".' in refusal(anywhere, "--host", "web")
    assert 'has no task "Tidy" on host "db7"' in refusal(anywhere, "--task=Tidy", "--host=db7")
    assert 'has no samples of task "Tidy"' in refusal(
        anywhere, "--task=Tidy", verb=["export", "--format", "folded"])
    Job("make").save(anywhere)
    anywhere.write("stat.txt", "1,,cycles,100,100.00,,\n")
    anywhere.write("slices.json", '[{"ph": "X", "name": "a", "ts": 0, "dur": 5}]')
    for name in "longpole.data", "stat.txt", "slices.json":
        assert f"{name} has no tasks for --task" in refusal(anywhere, "--task", "a", name)
        assert f"{name} has no hosts for --host" in refusal(anywhere, "--host", "*", name)


def test_a_pipe_can_be_narrowed(anywhere):
    site().save(anywhere)
    for script in "cat longpole.data | $0 -", "$0 <(cat longpole.data)":
        done = anywhere.call("bash", "-c", script, "longpole report --json --task Tidy")
        assert json.loads(done.stdout) == anywhere.report("--task", "Tidy")


@each_way
def test_a_process_that_moves_between_spans_counts_only_while_in_those_selected(anywhere, seen):
    job = Job("python3 deploy.py", seen)
    job.root.run_in(["load"], 50)
    for host, ms in ("eu", 100), ("us", 200), ("eu", 300):
        with job.root.span("push", host=host):
            job.root.run_in([f"push_{host}"], ms)
            with job.root.span("check"):
                job.root.call(f"curl-{host}", 10)
    job.save(anywhere)
    report = narrow(anywhere, "--host", "eu")
    assert in_ms([report["job"]], "wall_ns", "cpu_ns") == [(630, 420)]
    assert report.path_ns(process=None) == 210 * MS
    assert in_ms(report.spans(), "name", "cpu_ns", "critical_ns") == [
        ("push", 110, 110), ("check", 10, 10), ("push", 310, 310), ("check", 10, 10)]
    assert [(row["name"], row["self_samples"]) for row in report["functions"]] == [("push_eu", 400)]
    report = narrow(anywhere, "--host", "us", "--task", "check")
    assert path(report) == [("curl-us", "running", 10)] and not report["functions"]


def test_longpole_span_with_a_host(anywhere):
    anywhere.write("job.sh", "longpole span deploy --host web7 -- env sleep 0.01\n"
                   "longpole span deploy --host db7 -- sh -c 'seq 3; tr a b </dev/null'\n"
                   "exec longpole span finish -- true")
    anywhere.run("sh", "job.sh")
    report = anywhere.report("--host", "web7")
    assert in_ms(report.spans(), "name", "host") == [("deploy", "web7")]
    assert report.path_ns(process=report.one("sleep 0.01")["id"]) >= 10 * MS
    assert report["job"]["cpu_ns"] == report.span("deploy")["cpu_ns"] > 0
    assert not re.search(r"db7|finish\b|seq", json.dumps(report))


def test_a_trace_of_ansible(anywhere):
    events = [{"ph": "M", "name": "process_name", "pid": pid, "args": {"name": host}}
              for pid, host in enumerate(["web7", "db7"])]
    for line, name, pid, start, end in [(1, "ping", 0, 0, 10), (1, "ping", 1, 0, 30),
                                        (2, "ping", 0, 30, 80), (2, "ping", 1, 30, 50),
                                        (3, "Tidy", 1, 80, 100)]:
        common = {"name": name, "cat": "runner", "pid": pid, "id": line}
        events += [{**common, "ph": "B", "ts": start * 1000,
                    "args": {"host": ["web7", "db7"][pid], "path": f"/srv/site.yml:{line}"}},
                   {**common, "ph": "E", "ts": end * 1000}]
    anywhere.write("trace.json", json.dumps(events))
    report = anywhere.report("trace.json", "--task", "site.yml:[23]", "--host", "db7")
    report.check_path_tiles()
    assert in_ms(report.spans(), "label", "host", "start_ns", "end_ns") == [
        ("ping (site.yml:2)", "db7", 0, 20), ("Tidy", "db7", 50, 70)]
    assert "web7" not in json.dumps(report)
    text = anywhere.call("longpole", "report", "trace.json").stdout
    assert "ping (site.yml:1) (db7)" in text and "ping (site.yml:2) (web7)" in text


def test_a_finding_gives_its_share_of_the_selection(anywhere):
    job = Playbook().play("a", Task("Build", runs(1000)), Task("Settle", sleeps(3000), "pause"))
    job.report(anywhere)
    (finding,) = narrow(anywhere, "--task", "Settle")["findings"]
    assert "(100% of the selection)" in finding["message"]
