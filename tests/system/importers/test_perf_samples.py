"""Reading what `perf record` writes."""

import csv
import gzip
import json
import os
import random
import re
import shutil
import signal
import struct
from collections import Counter
from pathlib import Path

import pytest
from harness import MS, Report, shared, wait_until
from profiles import build_split, commonest_stack, share, whole_share

CORPUS = "corpus/perf-data"


def figures_of(report):
    found = Counter(attrs=len(report["profile"]["events"]))
    for event in report["profile"]["events"]:
        for key in "samples", "period":
            found[key] += event[key]
            found[f"{key}:{event['name']}"] += event[key]
    for row in report["thread_names"]:
        found[f"comm_samples:{row['name']}"] += row["samples"]
    for row in report["functions"]:
        found[f"dso_samples:{os.path.basename(row['module'] or '')}"] += row["self_samples"]
    found["lost_samples"] = sum(gap["count"] for gap in report["gaps"]
                                if gap["kind"] == "samples_lost")
    return found


def read(shell, content, *options):
    (shell.directory / "in").write_bytes(content)
    return shell.report(*options, "in")


def test_the_corpus(anywhere):
    with open(shared(CORPUS) / "expected.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t")
                if row["key"] != "arch" and not row["key"].startswith("records:")]
    assert {row["file"] for row in rows} == {path.name for path in shared(CORPUS).glob("*.data*")}
    for name in {row["file"] for row in rows}:
        whole = (shared(CORPUS) / name).read_bytes()
        expected = {row["key"]: int(row["value"]) for row in rows if row["file"] == name}
        for content in whole, gzip.compress(whole, 1):
            report = read(anywhere, content)
            found = figures_of(report)
            assert {key: found[key] for key in expected} == expected, name
            assert report["source"]["format"] == "perf.data" and report["job"]["complete"]
            # None of its binaries is here, though files with their names are.
            assert not any(row["kind"] == "native" and "+0x" not in row["name"]
                           for row in report["functions"] if row["module"]), name


@pytest.fixture
def perf(sampler):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    build_split(sampler, "split", "-fno-omit-frame-pointer")
    return sampler


def perf_record(shell, flags, command="./split 150"):
    # Newer kernels refuse users a call chain that does not leave the kernel out.
    chains = "--user-callchains" if shell.uid else ""
    output = "" if "-o" in flags else "-o perf.data"
    shell.call("sh", "-c", f"perf record -q -N -F 999 {chains} {output} {flags} -- {command}")


def by_perf(shell, path):
    text = shell.call("perf", "report", "-i", path, "--stdio", "-n", "--no-children", "-g", "none",
                      "--sort", "sym").stdout
    return Counter({name: int(count) for count, name
                    in re.findall(r"^ +[\d.]+% +(\d+) +\[.\] (\S+)", text, re.MULTILINE)})


@pytest.mark.parametrize("flags", [
    "", "-g", "-z -g", "-g -o - >perf.data", "--call-graph dwarf", "--buildid-mmap",
    "-z --call-graph dwarf -o - >perf.data"])
def test_top_functions_agree_with_perf_report(perf, flags):
    if "dwarf" in flags:
        build_split(perf)
    perf_record(perf, "-e cpu-clock:u " + flags)
    report = perf.report("perf.data")
    theirs = by_perf(perf, "perf.data").most_common(2)
    assert [(row["name"], row["self_samples"]) for row in report["functions"][:2]] == theirs
    assert theirs[0][0] == "heavy"
    if "dwarf" in flags:
        assert whole_share(report) >= 95
        assert commonest_stack(perf, "perf.data")[-3:] == ("main", "work", "heavy")
    elif "-g" in flags:
        assert share(report, "main") > 90


@pytest.mark.parametrize("events", ["cpu-clock:u,faults:u", "'{cpu-clock,task-clock}:uS'"])
def test_several_events(perf, events):
    perf_record(perf, f"-e {events}")
    periods = Counter()
    script = perf.call("perf", "script", "-i", "perf.data", "-F", "event,period").stdout
    for line in script.splitlines():
        periods[line.split()[1].rstrip(":")] += int(line.split()[0])
    found = perf.report("perf.data")["profile"]["events"]
    assert {event["name"]: event["period"] for event in found} == periods and len(periods) == 2


def samples_by_thread(shell, path):
    """By perf, and by us. Threads of one name count together."""
    theirs = Counter(shell.call("perf", "script", "-i", path, "-G", "-F", "comm").stdout.split())
    return theirs, {row["name"]: row["samples"] for row in shell.report(path)["thread_names"]}


@pytest.mark.parametrize("flags", ["--threads -g", "--threads=core -z --call-graph dwarf"])
def test_a_folder_has_the_samples_that_perf_script_counts(perf, flags):
    shutil.copy(perf.directory / "split", perf.directory / "other")
    perf_record(perf, f"-e cpu-clock:u {flags}", "sh -c './split 100 & ./other 100; wait'")
    theirs, ours = samples_by_thread(perf, "perf.data")
    assert ours == theirs and {"split", "other"} <= set(ours)
    whole = perf.report("perf.data/")
    assert whole["job"]["complete"] and "damaged" not in whole.kinds("gaps")
    assert whole["functions"][0]["name"] == "heavy"
    assert perf.report("perf.data/data") == whole

    perf.call("sh", "-c", "mkdir runs; cp -r perf.data runs/1.data; cp -r perf.data runs/2.data; "
              "gzip runs/2.data/*")
    assert perf.report("runs/2.data")["functions"] == whole["functions"]
    diff = json.loads(perf.call("longpole", "diff", "--json", "perf.data", "runs").stdout)
    assert len(diff["runs"]) == 3 and not any(row["effect"] for row in diff["functions"])

    perf.call("longpole", "export", "--format", "folded", "-o", "perf.data/data.0", "perf.data",
              status=2)
    perf.call("sh", "-c", "rm perf.data/data.*")
    assert "only the header" in perf.call("longpole", "report", "perf.data", status=1).stderr


def write_folder(shell, *parts, name="folder"):
    """Each part is the records of one CPU. Samples have a thread, a time and a period."""
    attr = struct.pack("<2I3Q", 1, 64, 0, 1000, 0x106).ljust(80, b"\0")
    header = struct.pack("<8s12Q", b"PERFILE2", 104, 80, 104, 80, 184, 8, 0, 0, 1 << 24, 0, 0, 0)
    folder = shell.directory / name
    folder.mkdir()
    (folder / "data").write_bytes(header + attr + struct.pack("<I2H3Q", 68, 0, 8, 208, 8, 1))
    for number, records in enumerate(parts):
        (folder / f"data.{number}").write_bytes(b"".join(records))
    return folder


def sample_at(time_ms, thread, size=32):
    return struct.pack("<I2H2I2Q", 9, 2, size, thread, thread, time_ms * MS, 1000).ljust(size)


def test_a_folder_that_is_too_large_to_sort_at_once_keeps_its_times(anywhere):
    busy = [sample_at(1 + i, 1, 8192) for i in range(3000)]
    rare = [sample_at(time_ms, 2, 40000) for time_ms in (1, 500, 1_000_001)]
    write_folder(anywhere, rare, busy, [], busy[:1000])
    assert anywhere.report("folder")["profile"]["samples"] == 4003
    assert anywhere.report("--until", "+1s", "folder")["profile"]["samples"] == 2002
    assert anywhere.report("--since", "+2s", "folder")["profile"]["samples"] == 1001


def test_a_bad_file_in_a_folder_costs_only_itself(anywhere):
    records = [sample_at(1 + i, 1) for i in range(10)]
    folder = write_folder(anywhere, [*records[:4], records[4][:-1]], records, records)
    report = anywhere.report("folder")
    assert report["profile"]["samples"] == 24 and not report["job"]["complete"]
    assert "folder/data.0 is cut short at byte 159" in report.row("gaps", "damaged")["message"]
    (folder / "data.0").unlink()
    report = anywhere.report("folder")
    assert report["profile"]["samples"] == 20
    assert "missing" in report.row("gaps", "damaged")["message"]


def test_a_diff_judges_cpu_by_the_number_of_samples(anywhere):
    for name, count in ("old", 100), ("same", 130), ("slower", 160):
        write_folder(anywhere, [sample_at(1 + 999 * i // (count - 1), 1) for i in range(count)],
                     name=name)
    judge = "longpole", "diff", "--fail-above", "10%", "old"
    assert "which is noise" in anywhere.call(*judge, "same").stdout
    assert "CPU time rose 60" in anywhere.call(*judge, "slower", status=3).stdout


def test_a_rebuilt_program_is_not_trusted(perf):
    perf_record(perf, "-e cpu-clock:u")
    (perf.directory / "kept").mkdir()
    shutil.copy(perf.directory / "split", perf.directory / "kept")
    build_split(perf, "split", "-O1")
    report = perf.report("perf.data")
    assert not share(report, "heavy") and "binary_missing" in report.kinds("gaps")
    assert share(perf.report("--symbols", "kept", "perf.data"), "heavy") > 50


def test_a_killed_perf(perf):
    process = perf.start("perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-m", "4", "-g",
                         "--user-callchains", "-o", "perf.data", "--", "./split", "20000")
    path = perf.directory / "perf.data"
    wait_until(lambda: path.exists() and path.stat().st_size > 50_000)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    result = perf.call("longpole", "report", "--json", "perf.data")
    assert re.search(r"warning.*cut short at byte \d+", result.stderr)
    report = Report(json.loads(result.stdout))
    assert share(report, "heavy") > 50 and not report["job"]["complete"]


def test_kallsyms_from_another_boot(root):
    symbols = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    if not shutil.which("perf") or not any(int(words[0], 16) for words in symbols):
        pytest.skip("this needs perf, and the kernel's addresses")
    perf_record(root, "-e cpu-clock -g", "dd if=/dev/urandom of=/dev/null bs=1M count=40")
    assert share(root.report("perf.data"), "vfs_read") > 50
    root.write("saved", "".join(f"{int(words[0], 16) - 0x200000:x} {words[1]} "
                                f"{words[2].replace('vfs_read', 'renamed')}\r\n"
                                for words in symbols if int(words[0], 16) > 0x200000))
    assert share(root.report("--kallsyms", "saved", "perf.data"), "renamed") > 50


@pytest.mark.parametrize("content, cause", [
    ("", "is empty"), ("0000000000000000 T _text\n", "addresses hidden"),
    ("ffffffff81000000 T _text\nwhat?\nffffffff81000010 T f\n", "line 2")])
def test_a_bad_kallsyms(anywhere, content, cause):
    anywhere.write("saved", content)
    (anywhere.directory / "in").write_bytes((shared(CORPUS) / "sleep.data").read_bytes())
    result = anywhere.call("longpole", "report", "--kallsyms", "saved", "in", status=1)
    assert cause in result.stderr


def test_a_cut_file_gives_what_is_whole(anywhere):
    whole = (shared(CORPUS) / "perf.data.callgraph-3.8").read_bytes()
    report = read(anywhere, whole[:300_001])
    assert 0 < report["profile"]["samples"] < 1768
    assert "cut short at byte 300001" in report.row("gaps", "damaged")["message"]


@pytest.mark.parametrize("name", ["perf.data.remmap-3.2", "sleep.compressed2.data",
                                  "perf.data.piped.header_feautres_group_desc-6.8"])
def test_no_damage_is_a_crash(anywhere, name):
    whole = (shared(CORPUS) / name).read_bytes()
    chance = random.Random(name)
    for number in range(40):
        content = bytearray(whole[:chance.randrange(8, len(whole))] if number % 4 == 0 else whole)
        for _ in range(number):
            content[chance.randrange(8, len(content))] = chance.choice([0, 1, 0x7f, 0xff])
        (anywhere.directory / "in").write_bytes(content)
        process = anywhere.start("longpole", "report", "--json", "in")
        output, message = process.communicate()
        if process.returncode:
            assert process.returncode == 1 and message.startswith("longpole: in is "), message
        else:
            assert json.loads(output)["source"]["format"] == "perf.data"
