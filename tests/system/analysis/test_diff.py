"""`longpole diff`: its thresholds, its refusals, and the causes that it names."""

import json
import shutil
import subprocess

import pytest
from built_jobs import Job, each_way
from built_playbooks import Playbook, Task, runs, sleeps, works
from harness import BUILD, MS, SOURCE


def make_run(shell, name, wall_ms, children=1):
    job = Job("make")
    for number in range(children):
        job.root.call(f"cc1 file{number}.c", 1)
    job.root.run(wall_ms - children)
    job.save(shell, name)


def make_runs(shell, folder, *walls_ms):
    for number, wall_ms in enumerate(walls_ms):
        make_run(shell, f"{folder}/{number}.data", wall_ms)


def diff(shell, *words, sides=("old", "new"), **options):
    return shell.call("longpole", "diff", *words, *sides, **options)


def as_json(shell, *words, **options):
    return json.loads(diff(shell, "--json", *words, **options).stdout)


def as_text(shell, *words, **options):
    text = diff(shell, *words, **options).stdout
    assert text.startswith("longpole: ") and max(map(len, text.splitlines())) <= 80
    return text


def first_row(shell):
    return as_text(shell).partition("\nWhat changed")[2].splitlines()[1].strip()


def effects(shell, *words):
    return [(row["name"], row["effect"] / MS) for row in as_json(shell, *words)["changes"]
            if row["effect"]]


def export(shell, name):
    shell.call("longpole", "export", "--format", "trace-json", "-o", f"{name}.json", name)


@pytest.mark.parametrize("new_ms, limit, status", [
    (1000, "0", 0), (1100, "10%", 0), (1101, "10%", 3), (1030, "2.5", 3), (500, "10%", 0),
])
def test_the_threshold(anywhere, new_ms, limit, status):
    make_run(anywhere, "old", 1000)
    make_run(anywhere, "new", new_ms)
    word = "fails" if status else "passes"
    assert f"{word} the limit" in as_text(anywhere, "--fail-above", limit, status=status)
    assert word in diff(anywhere, "--markdown", "--fail-above", limit, status=status).stdout
    result = as_json(anywhere, "--fail-above", limit, status=status)
    assert result["verdict"]["result"] == ("failed" if status else "passed")
    assert result["totals"]["wall_ns"]["change"] == (new_ms - 1000) * MS
    assert as_json(anywhere)["verdict"] is None


def test_the_metric_is_what_is_judged(anywhere):
    make_run(anywhere, "old", 1000, children=1)
    make_run(anywhere, "new", 1000, children=3)
    diff(anywhere, "--fail-above", "10%")
    result = as_json(anywhere, "--fail-above", "10%", "--metric", "processes", status=3)
    assert result["totals"]["process_count"]["percent"] == 100
    assert sorted(row["name"] for row in result["commands"] if row["presence"] == "added") == [
        "cc1 file1.c", "cc1 file2.c"]
    assert "Removed       2 commands" in as_text(anywhere, sides=("new", "old"))


def test_folders_give_medians_and_tell_noise(anywhere):
    make_runs(anywhere, "old", 800, 1000, 1300)
    make_runs(anywhere, "new", 900, 1200, 1250)
    make_runs(anywhere, "slow", 1900, 2000, 2100)
    for stray in "old/build.log", "old/0.data.old", "old/.hidden.data", "old/more.data/x":
        anywhere.write(stray, "not a run")
    assert as_json(anywhere, "--fail-above", "10%")["totals"]["wall_ns"] == {
        "old": 1000 * MS, "new": 1200 * MS, "change": 200 * MS, "percent": 20, "noise": True,
        "old_range": [800 * MS, 1300 * MS], "new_range": [900 * MS, 1250 * MS]}
    text = as_text(anywhere, "--fail-above", "10%")
    assert "which is noise" in text and "vary by more than the limit" in text
    diff(anywhere, "--fail-above", "10%", sides=("old", "slow"), status=3)
    diff(anywhere, "--fail-above", "10%", sides=("old", "slow/0.data"), status=3)
    diff(anywhere, "--fail-above", "10%", sides=("old", "new/2.data"))


def test_a_stored_recording_passes_against_itself(anywhere):
    shutil.copy(SOURCE / "tests/data/format-1.data", anywhere.directory / "old")
    result = json.loads(anywhere.call(
        "sh", "-c", "gzip <old | longpole diff --json --fail-above 0 - old").stdout)
    assert result["changes"] and not any(row["effect"] for row in result["changes"])
    text = as_text(anywhere, sides=("old", "old"))
    assert "with a cleared environment\n" in text and "had no probe (×4)\n" in text


def test_a_flawed_run_is_shown_but_not_judged(anywhere):
    make_run(anywhere, "good", 1000)
    anywhere.call("mkdir", "runs")
    make_runs(anywhere, "runs", 1000, 1000)
    failed, killed = Job("false"), Job("sh")
    failed.root.run(1).exit(1)
    killed.root.run(1).die()
    failed.save(anywhere, "runs/failed.data")
    killed.save(anywhere, "killed")
    whole = subprocess.check_output([BUILD / "tests/write_recording", "build", "40000"])
    middle = len(whole) // 2
    (anywhere.directory / "cut").write_bytes(whole[:middle])
    (anywhere.directory / "damaged").write_bytes(whole[:middle] + b"????" + whole[middle + 4:])
    for name, flaw in [("runs", "runs/failed.data failed with exit status 1"),
                       ("killed", "killed was killed by signal 15"),
                       ("cut", "cut was cut short"), ("damaged", "damaged is damaged")]:
        result = diff(anywhere, "--fail-above", "10%", sides=("good", name), status=1)
        assert f"cannot judge: {flaw}" in result.stderr and "judged" in result.stdout
    for name, flaw in [("runs/failed.data", "failed with exit status 1"),
                       ("killed", "was killed by signal 15"), ("cut", "was cut short"),
                       ("damaged", "is damaged")]:
        export(anywhere, name)
        result = diff(anywhere, "--fail-above", "10%", sides=("good", f"{name}.json"), status=1)
        assert f"cannot judge: {name}.json {flaw}" in result.stderr
    anywhere.write("empty", "[]")
    diff(anywhere, "--fail-above", "10%", sides=("good", "empty"), status=1)
    assert "warning: cut was cut short" in diff(anywhere, sides=("cut", "good")).stderr
    refused = as_json(anywhere, "--fail-above", "10%", sides=("killed", "good"), status=1)
    assert refused["verdict"]["result"] == "refused"


def test_counts_are_compared_and_what_they_lack_is_unknown(anywhere):
    anywhere.write("old", "1000,,page-faults,5,100.00,,\n<not counted>,,cycles,0,0.00,,\n")
    anywhere.write("new", "1500,,page-faults,5,100.00,,\n900,,cycles,5,100.00,,\n")
    result = as_json(anywhere)
    assert [(row["name"], row["value"]["change"]) for row in result["counters"]] == [
        ("page-faults", 500)]
    assert result["totals"]["process_count"]["old"] is None
    assert "+50.0%" in as_text(anywhere)
    refusal = diff(anywhere, "--fail-above", "10", "--metric", "cpu", status=1).stderr
    assert "old does not give its CPU time" in refusal


@pytest.mark.parametrize("words, status, message", [
    ("old", 2, "OLD and NEW"),
    ("- -", 2, "only one side"),
    ("--json --markdown old old", 2, "together"),
    ("--fail-above -5 old old", 2, '"-5"'),
    ("--fail-above 1e3 old old", 2, '"1e3"'),
    ("--metric rss old old", 2, "wall, cpu or processes"),
    ("old missing", 1, "cannot open missing"),
    ("old empty", 1, "the folder empty holds no runs"),
    ("old notes", 1, "notes/README is not"),
])
def test_mistakes(anywhere, words, status, message):
    make_run(anywhere, "old", 1000)
    anywhere.write("notes/README", "Nothing here yet.\n")
    (anywhere.directory / "empty").mkdir()
    result = diff(anywhere, sides=words.split(), status=status)
    assert message in result.stderr and result.stdout == ""


def test_traces_are_compared_by_the_own_time_of_slices(anywhere):
    for name, parse_us in ("old", 1000), ("new", 5000):
        anywhere.write(name, json.dumps([
            {"ph": "X", "pid": parse_us, "tid": parse_us, "name": label, "ts": start, "dur": length}
            for label, start, length in [("compile", 0, parse_us + 3000), ("parse", 500, parse_us),
                                         ("emit", parse_us + 500, 2000)]]))
    result = as_json(anywhere, "--fail-above", "10%", status=3)
    assert [(row["name"], row["effect"]) for row in result["changes"] if row["effect"]] == [
        ("parse", 4 * MS)]
    assert result["spans"][0]["cpu_ns"]["change"] is None and result["commands"] == []
    diff(anywhere, "--fail-above", "10%", "--metric", "processes", status=1)


def with_a_span(name, ms):
    job = Job("sh job.sh")
    with job.root.span(name):
        job.root.call("crunch", ms)
    return job


def test_an_export_has_its_spans_but_not_its_path_as_work(anywhere):
    with_a_span("step", 10).save(anywhere, "old")
    export(anywhere, "old")
    rows = as_json(anywhere, sides=("old", "old.json"))["spans"]
    assert [(row["name"], row["presence"]) for row in rows if row["kind"] == "user"] == [
        ("step", "both")]
    assert not [row for row in rows if row["name"].startswith("job") or "(" in row["name"]]
    assert {row["critical_ns"]["new"] for row in rows} == {None}


def test_pids_and_temporary_names_do_not_count_as_changes(anywhere):
    for name, pid, temporary in ("old", 4321, "Xq3vTz81Lm"), ("new", 8765, "b7KdP0wYcs"):
        job = Job("sh job.sh", first_pid=pid)
        job.root.call(f"cat /tmp/tmp.{temporary}", 1).call(f"echo log.{pid}", 1)
        with job.root.span(f"step {pid}"):
            job.root.call(f"echo {pid}", 1)
        job.save(anywhere, name)
    result = as_json(anywhere)
    assert {row["presence"] for row in result["commands"] + result["spans"]} == {"both"}
    assert {"cat tmp.*", "echo log.*"} <= {row["name"] for row in result["commands"]}


def test_random_names_are_one_row_and_chosen_names_are_not(anywhere):
    """The label of md5sum leaves out the first old name, and shows the first new one."""
    sides = {"old": ["aB3xYz91Qk", "job.HqLoPz.py", "upload.py"],
             "new": ["qzkfmwplxa", "job.x7QpLk.py", "backup.py"]}
    for side, names in sides.items():
        job = Job("sh job.sh")
        for name in names:
            job.root.call(f"python3 -IS {name}", 1).call(f"md5sum ./{name}", 1)
        job.save(anywhere, side)
    rows = {row["name"]: row["presence"] for row in as_json(anywhere)["commands"]}
    assert rows["python3 *"] == rows["python3 job.*.py"] == "both"
    assert {name: presence for name, presence in rows.items() if presence != "both"} == {
        "python3 upload.py": "removed", "md5sum upload.py": "removed",
        "python3 backup.py": "added", "md5sum backup.py": "added"}


def test_names_stay_inert(anywhere):
    name = "a|b \\| `` @all #1 <img src=x> [x](y) \x1b[2J"
    make_run(anywhere, "old", 1)
    with_a_span(name, 100).save(anywhere, "new")
    lines = diff(anywhere, "--markdown").stdout.splitlines()
    (row,) = [line for line in lines if line.startswith("|") and "@all" in line]
    assert row.startswith(r"| ``` a\|b \\x7c `` @all #1 <img src=x> [x](y) \x1b[2J")
    assert " ``` added |" in row and row.replace("\\|", "").count("|") == 6
    assert "\x1b" not in as_text(anywhere) + "".join(lines)
    assert as_json(anywhere)["spans"][0]["name"] == name


def build(seen, **changed):
    job = Job("make -j4", seen, cores=4)
    lengths = {"a": 300, "b": 200, "c": 100, "d": 100} | changed
    job.root.wait(*[job.root.fork(f"cc {name}.c").call(f"cc1 {name}.c", ms).exit()
                    for name, ms in lengths.items()]).call("ar rc lib.a", 50)
    return job


@each_way
def test_a_compile_that_got_slower_is_the_cause_and_not_what_waited_for_it(anywhere, seen):
    build(seen).save(anywhere, "old")
    build(seen, c=900).save(anywhere, "new")
    assert first_row(anywhere).startswith("cc1 c.c ")
    assert effects(anywhere) == [("cc1 c.c", 800)]
    result = as_json(anywhere)
    assert result["totals"]["wall_ns"]["change"] == 600 * MS
    assert {row["presence"] for row in result["commands"]} == {"both"}


def playbook(seen, migrate, **on_hosts):
    return Playbook(seen, startup=200).play(
        "a b", Task("Check", runs(50)), Task("Migrate", migrate, **on_hosts))


@each_way
def test_a_task_that_got_slower_is_named_with_its_host_and_command(anywhere, seen):
    playbook(seen, runs(100)).save(anywhere, "old")
    playbook(seen, runs(100), b=sleeps(3000)).save(anywhere, "new")
    assert first_row(anywhere).startswith("Migrate (b) > sleep 3 ")
    assert [effect for _, effect in effects(anywhere)] == [2900]


def test_a_playbook_is_unchanged_from_its_own_export(anywhere):
    playbook("switches", runs(100), b=sleeps(300)).save(anywhere, "old")
    export(anywhere, "old")
    rows = as_json(anywhere, sides=("old", "old.json"))
    assert {row["presence"] for row in rows["spans"]} == {"both"}
    assert not any(row["effect"] for row in rows["changes"])


@each_way
def test_tasks_still_match_when_their_processes_are_gone_as_under_mitogen(anywhere, seen):
    playbook(seen, lambda worker: worker.call("sh", 20).call("python3", 80)).save(anywhere, "old")
    playbook(seen, works(10)).save(anywhere, "new")
    assert sorted((row["name"], row["host"], row["presence"], row["wall_ns"]["change"] / MS,
                   row["cpu_ns"]["change"] / MS, row["process_count"]["change"])
                  for row in as_json(anywhere)["spans"] if row["kind"] == "task") == [
        *(("Check", host, "both", 0, 0, 0) for host in "ab"),
        *(("Migrate", host, "both", -90, -90, -2) for host in "ab")]


def test_a_function_that_got_slower_is_named(anywhere):
    for name, ms in ("old", 50), ("new", 600):
        job = Job("spin")
        job.root.run_in(["main", "steady"], 200).run_in(["main", "changed"], ms)
        job.save(anywhere, name)
    assert [(row["name"], row["cpu_ns"]["change"], row["effect"])
            for row in as_json(anywhere)["functions"] if row["effect"]] == [
        ("changed", 550 * MS, 550 * MS)]
    assert as_text(anywhere).partition("\nFunctions")[2].splitlines()[1].split()[0] == "changed"
