"""`longpole diff`: thresholds on made-up recordings, and causes in real jobs."""

import json
import shutil
import subprocess

import pytest
from harness import BUILD, MS, SOURCE, stall_prone
from playbooks import Ansible


def make_run(shell, name, wall_ms, children=1):
    """Each child is a fork and 1 ms of CPU; the first fork takes the rest of the time."""
    lines = f"{(wall_ms - children) * 1000}\n" + "0\n" * (children - 1)
    with open(shell.write(name, ""), "wb") as recording:
        subprocess.run([BUILD / "tests/write_recording"], input=lines.encode(), stdout=recording,
                       check=True)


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


def record(shell, name, *command, **options):
    shell.run(*command, flags=("-q", "-o", name), **options)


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
        "cc1 file3.c", "cc1 file4.c"]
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
    record(anywhere, "runs/failed.data", "false", status=1)
    record(anywhere, "killed", "sh", "-c", "kill $$", status=-15)
    make_run(anywhere, "long", 100_000, children=40_000)
    whole = (anywhere.directory / "long").read_bytes()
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


def test_an_export_has_its_spans_but_not_its_path_as_work(anywhere):
    record(anywhere, "old", "longpole", "span", "step", "--", "true")
    export(anywhere, "old")
    rows = as_json(anywhere, sides=("old", "old.json"))["spans"]
    assert [(row["name"], row["presence"]) for row in rows if row["kind"] == "user"] == [
        ("step", "both")]
    assert not [row for row in rows if row["name"].startswith("job") or "(" in row["name"]]
    assert {row["critical_ns"]["new"] for row in rows} == {None}


def test_pids_and_temporary_names_do_not_count_as_changes(shell):
    shell.write("job.sh", "t=$(mktemp); /bin/cat $t; /bin/rm $t; /bin/echo log.$$\n"
                "longpole span \"step $$\" -- /bin/echo $$\n")
    for name in "old", "new":
        record(shell, name, "sh", "job.sh")
    result = as_json(shell)
    assert {row["presence"] for row in result["commands"] + result["spans"]} == {"both"}
    assert {"cat tmp.*", "echo log.*"} <= {row["name"] for row in result["commands"]}


def test_random_names_are_one_row_and_chosen_names_are_not(anywhere):
    """The label of md5sum leaves out the first old name, and shows the first new one."""
    sides = {"old": ["aB3xYz91Qk", "job.HqLoPz.py", "upload.py"],
             "new": ["qzkfmwplxa", "job.x7QpLk.py", "backup.py"]}
    for side, names in sides.items():
        for name in names:
            anywhere.write(name, "")
        record(anywhere, side, "sh", "-c", 'for f; do python3 -IS "$f"; md5sum "./$f"; done',
               "-", *names)
    rows = {row["name"]: row["presence"] for row in as_json(anywhere)["commands"]}
    assert rows["python3 *"] == rows["python3 job.*.py"] == "both"
    assert {name: presence for name, presence in rows.items()
            if presence != "both" and not name.startswith("sh")} == {
        "python3 upload.py": "removed", "md5sum upload.py": "removed",
        "python3 backup.py": "added", "md5sum backup.py": "added"}


def test_names_stay_inert(anywhere):
    name = "a|b \\| `` @all #1 <img src=x> [x](y) \x1b[2J"
    record(anywhere, "old", "true")
    record(anywhere, "new", "longpole", "span", name, "--", "sleep", "0.1")
    lines = diff(anywhere, "--markdown").stdout.splitlines()
    (row,) = [line for line in lines if line.startswith("|") and "@all" in line]
    assert row.startswith(r"| ``` a\|b \\x7c `` @all #1 <img src=x> [x](y) \x1b[2J")
    assert " ``` added |" in row and row.replace("\\|", "").count("|") == 6
    assert "\x1b" not in as_text(anywhere) + "".join(lines)
    assert as_json(anywhere)["spans"][0]["name"] == name


@stall_prone
def test_a_regression_in_a_build_is_the_first_row(shell):
    shell.write("Makefile", "CFLAGS = -O2\nlib.a: a.o b.o c.o d.o\n\tar rc $@ $^\n")
    for name in "abcd":
        shell.write(f"{name}.c", f"int {name};\n")
    record(shell, "old", "make", "-Bsj2")
    shell.write("c.c", "".join(
        f"int f{i}(int *a, int n) {{ int s = 0; while (n--) s += a[n] % {i + 3}; return s; }}\n"
        for i in range(120)))
    record(shell, "new", "make", "-Bsj2")
    assert first_row(shell).startswith("cc1 c.c ")
    assert {row["presence"] for row in as_json(shell)["commands"]} == {"both"}


TASKS = """
- debug:
- name: Migrate
  command: sleep {{ delay | default(0) if inventory_hostname == 'b' else 0 }}
"""


@stall_prone
def test_a_regression_in_a_playbook_is_the_first_row_and_mitogen_is_explained(anywhere):
    ansible = Ansible(anywhere, "debian")
    ansible.write(TASKS)
    ansible.use_strategy("linear")
    record(anywhere, "old", *ansible.command("a,b"))
    record(anywhere, "new", *ansible.command("a,b", "-e", "delay=3"))
    # If the load changes between the runs, the other host may be slower too, and share the row.
    assert first_row(anywhere).startswith(("Migrate (b) > sleep 3 ",
                                           "Migrate (2 hosts) > sleep 3 "))
    export(anywhere, "old")
    rows = as_json(anywhere, sides=("old", "old.json"))
    assert {row["presence"] for row in rows["spans"]} == {"both"}
    assert not any(row["effect"] for row in rows["changes"])

    ansible.use_strategy("mitogen_linear")
    record(anywhere, "new", *ansible.command("a,b"))
    tasks = [row for row in as_json(anywhere)["spans"] if row["kind"] == "task"]
    assert sorted((row["name"], row["host"], row["presence"]) for row in tasks) == [
        (name, host, "both") for name in ("Migrate", "debug") for host in "ab"]
    for side in "old", "new":
        spans = {(span["name"], span["host"]): span for span in anywhere.report(side).spans("task")}
        for row in tasks:
            span = spans[row["name"], row["host"]]
            assert row["wall_ns"][side] == span["end_ns"] - span["start_ns"]
            assert row["cpu_ns"][side] == span["cpu_ns"]
            assert row["process_count"][side] == span["process_count"]
    assert all(row["process_count"]["change"] < 0 for row in tasks if row["name"] == "Migrate")


SPINNER = """
#include <stdlib.h>
#include <time.h>
#define SPIN(name) __attribute__((noinline)) void name(int ms) { \\
    for (clock_t end = clock() + ms * 1000; clock() < end;) \\
        for (volatile int i = 0; i < 100000; i++); }
SPIN(steady) SPIN(changed)
int main(int argc, char **argv) { steady(200); changed(atoi(argv[1])); }
"""


@stall_prone
def test_a_function_that_got_slower_is_named(anywhere, perf_works):
    if not perf_works:
        pytest.skip("this machine refuses perf to ordinary users")
    anywhere.write("spin.c", SPINNER)
    anywhere.call("gcc", "-o", "spin", "spin.c")
    record(anywhere, "old", "./spin", "50")
    record(anywhere, "new", "./spin", "600")
    functions = as_json(anywhere)["functions"]
    assert [row["name"] for row in functions if row["effect"]] == ["changed"]
    assert functions[0]["cpu_ns"]["change"] == pytest.approx(550 * MS, rel=0.25)
    assert as_text(anywhere).partition("\nFunctions")[2].splitlines()[1].split()[0] == "changed"
