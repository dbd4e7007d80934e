"""Tasks that share a name are told apart by where they are written."""

import json

import pytest
from built_jobs import MS
from built_playbooks import Playbook, Task, loop, runs, sleeps


def at(place, work=None, name="command", root="/srv", **options):
    file, line, *column = place.split(":")
    task = Task(name, work or runs(10), **options)
    task.attributes.update(path=f"{root}/{file}:{line}", **dict(zip(["column"], column)))
    return task


def twins():
    return Playbook().play("a b", at("site.yml:4", runs(100), a=sleeps(2000)),
                           at("site.yml:9", runs(100), b=sleeps(1000)))


def output(shell, *arguments):
    return shell.call("longpole", *arguments).stdout


@pytest.mark.parametrize("places, shown", [
    ("site.yml:4:7 site.yml:9:7", "site.yml:4 site.yml:9"),
    ("site.yml:4 more/other.yml:4", "site.yml:4 other.yml:4"),
    ("x/eu/setup.yml:1 x/us/setup.yml:2 setup.yml:3",
     "eu/setup.yml:1 us/setup.yml:2 srv/setup.yml:3"),
    ("roles/web/tasks/main.yml:2 roles/db/tasks/main.yml:2",
     "web/tasks/main.yml:2 db/tasks/main.yml:2"),
    ("a/roles/db/tasks/main.yml:2 b/roles/db/tasks/main.yml:2",
     "a/roles/db/tasks/main.yml:2 b/roles/db/tasks/main.yml:2"),
    ("site.yml:3:11 site.yml:3:22 site.yml:5:3", "site.yml:3:11 site.yml:3:22 site.yml:5"),
])
def test_a_label_has_as_much_of_the_place_as_it_needs(anywhere, places, shown):
    unique = at("site.yml:20", name="Once")
    report = Playbook().play("a b", *map(at, places.split()), unique, unique).report(anywhere)
    labels = [f"command ({place})" for place in shown.split()] + ["Once"]
    assert [span["label"] for span in report.spans("task") if span["host"] == "b"] == [
        *labels, "Once"]
    assert sorted(task["label"] for task in report["tasks"]) == sorted(labels)
    assert {row["name"] for row in report["tasks"] + report.spans("task")} == {"command", "Once"}
    for label in labels:
        assert [task["label"] for task in anywhere.report("--task", label)["tasks"]] == [label]


def test_every_verb_uses_the_label(anywhere):
    report = twins().report(anywhere)
    assert report["steps"][3]["label"] == "command (site.yml:9) on b"
    summary = output(anywhere, "report", "--summary")
    assert "command (site.yml:4) (a)" in summary and "command (site.yml:9) (b)" in summary
    findings = json.dumps(report["findings"])
    assert "`command (site.yml:" in findings and "`command`" not in findings
    assert '"command (site.yml:9)"' in output(anywhere, "export", "--format", "trace-json")
    for name in "command (site.yml:9)", "site.yml:9":
        assert json.loads(output(anywhere, "why", "--json", name))["step"]["id"] == 3
        predicted = json.loads(output(anywhere, "whatif", "--json", "--without", name))
        assert predicted["predicted_wall_ns"] == pytest.approx(2000 * MS, rel=0.01)


def test_a_long_name_is_cut_before_its_place(anywhere):
    name = "Wait for " + "a very " * 20 + "long time"
    job = Playbook().play("a", *(at(f"site.yml:{line}", lambda worker: worker.sleep(2000), name)
                                 for line in (4, 9)))
    assert any("… (site.yml:" in finding["message"] for finding in job.report(anywhere)["findings"])
    assert "(site.yml:9) (a)" in output(anywhere, "report", "--summary")


def test_a_row_of_the_page_leads_to_its_own_task_and_host(page):
    page.open(twins().encode())
    for row, label, host in (2, "command (site.yml:9)", "b"), (1, "command (site.yml:4)", "a"):
        page.click(f"#path tbody tr:nth-child({row}) button")
        details = page.text("#details")
        assert label in details and f"Host\n{host}\n" in details
    assert sorted(page.column(1)) == ["command (site.yml:4)", "command (site.yml:9)"]


def changes(shell, old, new):
    """A task is its place and its length in milliseconds, and perhaps its name."""
    for side, tasks in ("old", old), ("new", new):
        Playbook().play("a", *(at(place, loop(1, sleeps(ms)), *name, root=f"/{side}")
                               for place, ms, *name in tasks)).save(shell, f"{side}.data")
    rows = json.loads(output(shell, "diff", "--json", "old.data", "new.data"))["spans"]
    tasks = [row for row in rows if row["kind"] == "task"]
    assert {row["name"] for row in tasks} <= {"command", "A", "B"}
    assert {row["label"] for row in rows if row["kind"] == "item"} == {
        f"{row['label']} > item 1" for row in tasks}
    return {row["label"]: (row["wall_ns"]["old"] / MS, row["wall_ns"]["new"] / MS) for row in tasks}


def test_diff_pairs_tasks_whose_lines_moved(anywhere):
    assert changes(anywhere, [("s.yml:4", 100), ("s.yml:9", 200)],
                   [("s.yml:9", 110), ("s.yml:14", 900)]) == {
        "command (s.yml:9)": (100, 110), "command (s.yml:14)": (200, 900)}


def test_diff_pairs_tasks_whose_files_changed_places(anywhere):
    assert changes(anywhere, [("a.yml:1", 100), ("b.yml:1", 200)],
                   [("b.yml:2", 210), ("a.yml:1", 110)]) == {
        "command (a.yml:1)": (100, 110), "command (b.yml:2)": (200, 210)}


def test_diff_goes_by_neighbours_when_a_namesake_comes_or_goes(anywhere):
    three = [("s.yml:1", 100), ("s.yml:2", 10, "A"), ("s.yml:3", 200), ("s.yml:4", 10, "B"),
             ("s.yml:5", 300)]
    two = [("s.yml:1", 110), ("s.yml:2", 20, "A"), ("s.yml:2", 20, "B"), ("s.yml:3", 310)]
    assert changes(anywhere, three, two) == {
        "command (s.yml:1)": (100, 110), "former command (s.yml:3)": (200, 0),
        "command (s.yml:3)": (300, 310), "A": (10, 20), "B": (10, 20)}
    assert changes(anywhere, two[1:], three) == {
        "command (s.yml:1)": (0, 100), "command (s.yml:3)": (0, 200), "command": (310, 300),
        "A": (20, 10), "B": (20, 10)}
