"""Reading an agent's folder, and --since and --until."""

import gzip
import json
import shutil

import pytest
from acrn_traces import save, turns
from agents import idle
from built_jobs import Job
from figures import figures_of, total
from harness import MS, SOURCE
from profiles import stacks
from recording_format import SECOND
from windows import PERIOD, write_window

START = 1772375400  # 2026-03-01 14:30 UTC
PARSE, QUERY = (b"web", b"nginx", b"parse"), (b"db", b"postgres", b"query")


@pytest.fixture
def folder(anywhere):
    """Four windows of 10 s, two minutes apart. Parsing triples in the last."""
    anywhere.environment["TZ"] = "UTC"
    path = anywhere.directory / "w"
    for number in range(4):
        mix = [PARSE] * 3 + [QUERY] if number == 3 else [QUERY, PARSE]
        write_window(path, START + 120 * number, 10, mix * 200)
    anywhere.write("w/notes.data", "not a window")
    return path


def save_a_job(shell):
    job = Job("true", unix_ns=START * SECOND)
    job.root.run(1)
    job.save(shell)


def by_name(rows, column):
    return {row["name"]: row[column] for row in rows}


def test_windows_merge_by_cgroup_command_and_function(anywhere, folder):
    report = anywhere.report("w")
    assert by_name(report["cgroups"], "cpu_ns") == {"web": 12 * SECOND, "db": 8 * SECOND}
    assert by_name(report["functions"], "self_samples") == {"parse": 1200, "query": 800}
    assert {(row["cgroup"], row["command"]) for row in report["cgroup_commands"]} == {
        ("web", "nginx"), ("db", "postgres")}
    assert [(row["start_ns"] // SECOND, row["samples"]) for row in report["windows"]] == [
        (0, 400), (120, 400), (240, 400), (360, 800)]
    assert len(report["processes"]) == 2 and len(report["counters"]) == 4 and not report["gaps"]
    (faults,) = report["counter_totals"]
    assert (faults["value"], faults["duration_ns"]) == (2000, 40 * SECOND)
    files = sorted(folder.glob("longpole-*"), reverse=True)
    assert anywhere.report(*files, "w") == report
    assert stacks(anywhere, "w") == {("parse",): 1200, ("query",): 800}


def test_the_text_and_every_other_output(anywhere, folder):
    text = anywhere.call("longpole", "report", "w").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "4 windows cover 40.0 s" in text and "2026-03-01 14:36:00 1 0.80 █" in " ".join(
        text.split())
    for words in ["report --html -", *(f"export --format {name}" for name in (
            "trace-json", "perfetto", "otlp", "pprof"))]:
        assert anywhere.call("longpole", *words.split(), "w").stdout


@pytest.mark.parametrize("words, samples, seconds", [
    (["--since", "2026-03-01 14:33"], 1200, 20), (["--until", f"@{START + 120}"], 400, 10),
    (["--since", "+125s", "--until", "2026-03-01T15:34:02+01:00"], 280, 7),
])
def test_a_period_cuts_within_windows(anywhere, folder, words, samples, seconds):
    report = anywhere.report(*words, "w")
    assert report["profile"]["samples"] == sum(stacks(anywhere, *words, "w").values()) == samples
    assert sum(row["end_ns"] - row["start_ns"] for row in report["windows"]) == seconds * SECOND


def test_a_period_of_one_file(anywhere, folder):
    report = anywhere.report("--since", "+2s", "--until", "+3s", min(folder.glob("longpole-*")))
    assert (report["profile"]["samples"], report["job"]["wall_ns"]) == (40, SECOND)
    shutil.copy(SOURCE / "tests/data/format-1-stacks.data", anywhere.directory / "longpole.data")
    whole = anywhere.report()
    half = f"+{whole['job']['wall_ns'] // 2 // MS}ms"
    parts = [anywhere.report(flag, half) for flag in ("--since", "--until")]
    assert sum(part["profile"]["samples"] for part in parts) == whole["profile"]["samples"]
    assert parts[0]["processes"] == whole["processes"] and "period" in parts[0].kinds("gaps")


@pytest.mark.parametrize("words, status, cause", [
    ("report --since 2027-01-01 w", 1, "covers 6m 10s from 2026-03-01 14:30:00"),
    ("report --until 2001-01-01 longpole.data", 1, "nothing in that period"),
    ("report --since soon w", 2, "takes a time"), ("report --since 1h --until 2h w", 2, "earlier"),
    ("report w longpole.data", 1, "it is a whole job"), ("report w -", 2, "standard input"),
    ("report w absent", 1, "cannot open absent"), ("diff --split 1h w w", 2, "one folder"),
])
def test_refusals(anywhere, folder, words, status, cause):
    save_a_job(anywhere)
    assert cause in anywhere.call("longpole", *words.split(), status=status).stderr


def test_a_bad_window_hides_no_others(anywhere, folder):
    min(folder.glob("longpole-*")).write_bytes(bytes(100))
    assert "cannot be read" in anywhere.call("longpole", "report", "w").stderr
    assert anywhere.report("w")["profile"]["samples"] == 1600


def test_strangers_with_a_windows_name_hide_no_windows(anywhere, folder):
    save_a_job(anywhere)
    (folder / "longpole-20010101T000000.000Z.data").symlink_to("/dev/null")
    (folder / "longpole-20010102T000000.000Z.data").symlink_to("../longpole.data")
    report = anywhere.report("w")
    assert report["profile"]["samples"] == 2000 and report.kinds("gaps") == ["damaged"]


def test_with_no_window_readable_it_says_why(anywhere, folder):
    for path in folder.iterdir():
        path.chmod(0)
    assert "Permission denied" in anywhere.call("longpole", "report", "w", status=1).stderr


def test_a_copy_of_a_window_counts_once(anywhere, folder):
    whole = anywhere.report("w")
    copies = shutil.copytree(folder, anywhere.directory / "copies")
    first, second, *_ = sorted(copies.glob("longpole-*"))
    first.with_suffix(".data.gz").write_bytes(gzip.compress(first.read_bytes()))
    second.write_bytes(second.read_bytes()[:-10])
    assert anywhere.report("copies", "w")["windows"] == whole["windows"]


def test_windows_that_were_not_sampled_are_not_idle(anywhere, folder):
    mixed = shutil.copytree(folder, anywhere.directory / "mixed")
    write_window(mixed, START + 600, 40, [], is_sampled=False)
    text = anywhere.call("longpole", "report", "mixed").stdout
    assert "web 12.0 s 0.30" in " ".join(text.split())
    diff = json.loads(anywhere.call("longpole", "diff", "--json", "w", "mixed").stdout)
    assert diff["totals"]["cpu_ns"]["percent"] == 0


@pytest.mark.parametrize("words, cause", [
    ("report t/a/0 t/a/1", "a file for each CPU"), ("report t/a t/b", "it is an ACRN trace"),
    ("export --format acrn-csv t/a t/b/0", "it is an ACRN trace"), ("report t", "such as t/a"),
    ("diff --split +1s t/a", "it is an ACRN trace"),
    ("diff --fail-above 1% t/a t/b", "virtual machines, which are not judged"),
])
def test_acrn_traces_neither_merge_nor_pass_a_limit(anywhere, words, cause):
    (anywhere.directory / "t").mkdir()
    for name in "a/0", "a/1", "b/0":
        save(anywhere, turns(("vm0", 500), ("idle", 200), cpu=int(name[-1])), f"t/{name}")
    assert cause in anywhere.call("longpole", *words.split(), status=1).stderr


def test_nor_do_recordings_of_guests(anywhere):
    for name in "ab":
        anywhere.call("longpole", "vms", *idle(anywhere), "-d", "20ms", "-o", name)
    assert "from `vms`" in anywhere.call("longpole", "report", "a", "b", status=1).stderr
    anywhere.call("longpole", "diff", "--fail-above", "1000000%", "a", "b", status=1)
    assert "not judged" in " ".join(anywhere.call("longpole", "diff", "a", "b").stdout.split())


def test_diff_compares_rates_however_long_each_side_is(anywhere, folder):
    done = anywhere.call("longpole", "diff", "--json", "--split", "2026-03-01 14:35",
                         "--fail-above", "50%", "w", status=3)
    diff = json.loads(done.stdout)
    assert (diff["metric"], diff["totals"]["cpu_ns"]["percent"]) == ("cpu", 100)
    assert by_name(diff["functions"], "effect") == {"parse": 4 * SECOND, "query": 0}
    assert by_name(diff["commands"], "effect") == {"nginx": 4 * SECOND, "postgres": 0}
    assert {row["cgroup"]: row["value"]["percent"] for row in diff["counters"]
            if row["unit"] == "ns"} == {"web": 200, "db": 0}
    write_window(anywhere.directory / "other", START, 5, [QUERY, PARSE] * 100)
    anywhere.call("longpole", "diff", "--fail-above", "1%", "--until", "+5m", "other", "w")


def test_a_cgroup_that_appears_is_a_change(anywhere, folder):
    write_window(anywhere.directory / "other", START, 40, [PARSE] * 1200)
    diff = json.loads(anywhere.call("longpole", "diff", "--json", "other", "w").stdout)
    assert {row["cgroup"]: row["value"]["change"] for row in diff["counters"]
            if row["unit"] == "ns"} == {"web": 0, "db": 8 * SECOND}


@pytest.mark.parametrize("as_folders", [True, False])
@pytest.mark.parametrize("old, new, seconds, status", [
    (100, 130, 10, 0), (0, 5, 10, 0), (1000, 1130, 10, 0), (100, 400, 30, 0),
    (100, 160, 10, 3), (1000, 1150, 10, 3), (100, 480, 30, 3)])
def test_noise_is_judged_by_the_number_of_samples(anywhere, as_folders, old, new, seconds, status):
    """A window alone is what `record` writes."""
    files = (write_window(anywhere.directory / "old", START, 10, [PARSE] * old),
             write_window(anywhere.directory / "new", START, seconds, [PARSE] * new))
    sides = [path.parent if as_folders else path for path in files]
    diff = json.loads(anywhere.call("longpole", "diff", "--json", "--fail-above", "10%", *sides,
                                    status=status).stdout)
    assert diff["metric"] == "cpu" and diff["totals"]["cpu_ns"]["noise"] == (not status)
    assert any("too few samples" in note for note in diff["notes"]) == (not status)
    rows = diff["commands"] + [row for row in diff["counters"] if row["name"] == "sampled CPU"]
    assert [row["effect"] > 0 for row in rows] == [bool(status)] * 2 * as_folders


def write_windows(shell, folder, start):
    for number, (event, count) in enumerate([(b"cpu-clock", 300), (b"python-cpu", 200)]):
        write_window(shell.directory / folder, start + 60 * number, 10,
                     [(b"web", b"app", b"serve")] * count, event=event)
    return shell.report(folder)


def test_windows_of_two_events_all_count(anywhere):
    report = write_windows(anywhere, "w", START)
    assert [window["cpu_ns"] for window in report["windows"]] == [300 * PERIOD, 200 * PERIOD]
    assert total(report["cgroups"], "cpu_ns") == report["profile"]["sampled_cpu_ns"] == 500 * PERIOD
    assert total(report["command_functions"], "self_samples") == 500
    assert [event["samples"] for event in report["profile"]["events"]] == [300, 200]
    folded = anywhere.call("longpole", "export", "--format", "folded", "w")
    assert (folded.stdout, folded.stderr) == ("serve 500\n", "")


def test_shifting_the_clock_of_windows_changes_nothing(anywhere):
    early, late = write_windows(anywhere, "a", START), write_windows(anywhere, "b", START + 86401)
    for window in early["windows"] + late["windows"]:
        del window["name"]
    assert figures_of(early) == figures_of(late)
