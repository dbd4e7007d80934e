"""Traces of the ACRN hypervisor."""

import csv
import gzip
import json
import random
import re
import shutil
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from acrn_traces import (
    DETAIL,
    ENTRY,
    EXIT,
    HLT,
    INTERRUPT,
    START,
    WRMSR,
    cycles,
    record,
    save,
    switch,
    turns,
)
from harness import Report, shared

GHZ = "--tsc-mhz", "1000"
SHARED_CPU = turns(("vm0", 500), ("vm10", 300), ("idle", 200))


def read(shell, records, *flags):
    """The report, and the warnings."""
    result = shell.call("longpole", "report", "--json", *(flags or GHZ), save(shell, records))
    return Report(json.loads(result.stdout)), result.stderr


def figures_of(report):
    """Under the names that the corpus's expected.tsv has for them."""
    gaps = {gap["kind"]: gap for gap in report["gaps"]}
    spans = {cpu["cycles"] for cpu in report["vm_cpus"]}
    figures = {"records": sum(cpu["records"] for cpu in report["vm_cpus"]),
               "exits": sum(row["count"] for row in report["vm_exits"]),
               "span_cycles": spans.pop() if len(spans) == 1 else None,
               "seconds_at_1900MHz": f"{report['job']['wall_ns'] / 1e9:.2f}",
               "zero_records": gaps.get("acrn_zeros", {}).get("count"),
               "backward_steps": gaps.get("acrn_backward", {}).get("count")}
    if "damaged" in gaps:
        figures["trailing_bytes"] = re.search(r"(\d+) bytes", gaps["damaged"]["message"])[1]
    for row in report["vms"]:
        figures[f"cpu{row['cpu']}_{row['owner']}_cycles"] = row["cycles"]
    for row in report["vm_totals"]:
        name = ("other_" if row["kind"] == "hypervisor" else "") + row["owner"]
        figures[f"{name}_cycles"] = row["cycles"]
        figures[f"{name}_pct"] = row["share"] and f"{100 * row['share']:.2f}"
    for row in report["vm_exit_reasons"]:
        for key in "count", "cycles", "switched_out_cycles":
            figures[f"exit{row['reason']:02x}_{key}"] = row[key]
    for row in report["vm_interrupts"]:
        figures[f"irq_{row['vector']:02x}_count"] = row["count"]
    return {key: str(value) for key, value in figures.items()}


def test_the_corpus_gives_its_true_values(anywhere):
    corpus = shutil.copytree(shared("corpus/acrn"), anywhere.directory / "corpus")
    expected = {}
    for row in csv.DictReader((corpus / "expected.tsv").read_text().splitlines(), delimiter="\t"):
        if not row["key"].startswith("upstream_behaviour"):
            expected.setdefault(row["file"], {})[row["key"]] = row["value"]
    assert len(expected) == len([path for path in corpus.rglob("*") if path.is_file()]) - 1
    for name, values in expected.items():
        figures = figures_of(anywhere.report("--tsc-mhz", "1900", corpus / name))
        assert {key: figures.get(key) for key in values} == values, name


def test_shares_and_then_a_lost_switch(anywhere):
    records = turns(("vm0", 100), ("vm10", 300), ("idle", 200), ("vm0", 400))
    report, warnings = read(anywhere, records)
    assert (cycles(report), warnings) == ({"vm0": 500, "vm10": 300, "idle": 200}, "")
    assert [(row["share"], row["wait_ns"]) for row in report["vms"]] == [
        (0.5, None), (0.3, None), (0.2, None)]
    assert report["source"]["format"] == "acrn" and report["job"]["complete"]
    assert report["vm_cpus"][0].items() >= {
        "first_tsc": START, "last_tsc": START + 1000, "records": 5, "switches": 3}.items()
    del records[2]
    report, warnings = read(anywhere, records)
    assert cycles(report) == {"vm0": 500, "unknown": 500}
    assert "switches were lost" in warnings and report["vm_cpus"][0]["lost_switches"] == 1


def test_a_short_capture_has_its_true_length(anywhere):
    name = save(anywhere, turns(("vm0", 10**8), ("vm1", 15 * 10**7)))
    text = anywhere.call("longpole", "report", *GHZ, name).stdout
    assert "0.250 s" in text and "3 records, 1 switch\n" in text and "60.00%" in text


def test_seconds_are_assumed_aloud_and_cycles_are_not(anywhere):
    records = turns(("vm0", 18816 * 10**5), ("vm1", 1))
    report, warnings = read(anywhere, records, "--top=1")
    assert report["vms"][0].items() >= {"cycles": 18816 * 10**5, "ns": 10**9}.items()
    assert report.kinds("gaps") == ["tsc_assumed"] and "1881.6 MHz" in warnings
    assert "1881.6 MHz (assumed)" in anywhere.call("longpole", "report", "trace").stdout
    assert read(anywhere, records, "--tsc-mhz=940.8")[0]["vms"][0]["ns"] == 2 * 10**9


@pytest.mark.parametrize("value", ["0", "-1900", "fast", "", "nan", "1900MHz", "1881,6", "1.9e9"])
def test_a_bad_frequency_is_refused(anywhere, value):
    name = save(anywhere, SHARED_CPU)
    for words in (["report", name, "--tsc-mhz"], ["diff", name, name, "--tsc-mhz"],
                  ["export", "--format=acrn-csv", name, "--tsc-mhz"],
                  ["acrnalyze", "--irq", "-i", name, "-o", "out", "-f"]):
        assert f'not "{value}"' in anywhere.call("longpole", *words, value, status=2).stderr


@pytest.mark.parametrize("at, flaw, kind, cause", [
    (4, bytes(13), "damaged", "truncated: 13 bytes"),
    (4, bytes(64), "acrn_zeros", "all zeros"),
    (0, bytes(32), "acrn_zeros", "all zeros"),
    (2, b"\xa5" * 32, "acrn_malformed", "malformed"),
    (2, record(10, 1), "acrn_backward", "steps backward"),
    (2, record(5000, 1, cpu=3), "acrn_mixed", "several CPUs"),
])
def test_a_flaw_is_named_and_changes_no_share(anywhere, at, flaw, kind, cause):
    report, warnings = read(anywhere, [*SHARED_CPU[:at], flaw, *SHARED_CPU[at:]])
    assert cycles(report) == {"vm0": 500, "vm10": 300, "idle": 200}
    assert kind in report.kinds("gaps") and cause in warnings


@pytest.mark.parametrize("at", [0, 3, 4, 5, 6, 2046, 2047, 2048])
def test_one_garbled_tsc_does_not_swallow_the_rest(anywhere, at):
    """In each kind of record, and on both sides of the end of a read."""
    records = [each for time in range(0, 1200_000, 1000) for each in (
        record(time, EXIT, WRMSR), record(time, DETAIL + WRMSR), record(time + 10, ENTRY),
        switch(time + 750, "vm0", "vm1"), switch(time + 1000, "vm1", "vm0"))]
    records[at] = records[at][:6] + b"\x04" + records[at][7:]
    report, warnings = read(anywhere, records)
    assert cycles(report) == pytest.approx({"vm0": 900_000, "vm1": 300_000}, abs=750)
    assert report.kinds("gaps") == ["acrn_stray"] and "far ahead" in warnings
    assert report["vm_cpus"][0]["records"] == len(records)


@pytest.mark.parametrize("packer", ["gzip", "zstd"])
def test_compression_that_breaks_off_between_records_is_damage(anywhere, packer):
    packed = subprocess.check_output([packer], input=b"".join(SHARED_CPU))
    assert read(anywhere, [packed])[1] == ""
    report, warnings = read(anywhere, [packed[:-1]])
    assert cycles(report)["vm0"] == 500 and not report["job"]["complete"]
    assert "compression of trace is cut short" in warnings
    save(anywhere, SHARED_CPU, "capture/0")
    save(anywhere, [packed[:8]], "capture/1")
    assert anywhere.report(*GHZ, "capture").kinds("gaps") == ["damaged"]


def test_an_empty_file_is_an_offline_cpu_where_a_trace_is_expected(anywhere):
    report, warnings = read(anywhere, [])
    assert report["vms"] == [] and "offline" in warnings
    result = anywhere.call("longpole", "acrnalyze", "-i", "trace", "-o", "out", "--cpu_usage")
    assert "empty" in result.stderr and not (anywhere.directory / "out.csv").exists()
    assert "is empty" in anywhere.call("longpole", "report", "trace", status=1).stderr
    save(anywhere, SHARED_CPU, "capture/0")
    assert "offline" in anywhere.call("longpole", "report", save(anywhere, [], "capture/1")).stderr


def test_diff_compares_captures_by_owner(anywhere):
    for name, busy in ("old", 500), ("new", 800):
        for cpu in 0, 1:
            save(anywhere, turns(("vm0", busy), ("idle", 1000 - busy), cpu=cpu), f"{name}/{cpu}")
    text = anywhere.call("longpole", "diff", *GHZ, "old", "new").stdout
    assert re.search(r"cpu-time \(vm0\) +1.00 µs +1.60 µs", text) and "median" not in text


def test_exits_of_many_cpus_share_their_percentiles(anywhere):
    """Each CPU's first exit comes before the switch that says whose it is."""
    for cpu in range(64):
        exits = [record(1000 * reason + time, event, reason, cpu) for reason in range(20)
                 for time, event in ((0, EXIT), (cpu + 1, ENTRY))]
        save(anywhere, [*exits[:2], switch(500, f"vm{cpu % 2 + 1}", "vm0", cpu), *exits[2:]],
             f"capture/{cpu}")
    assert {(row["owner"], row["count"], row["p50_ns"], row["max_ns"])
            for row in anywhere.report(*GHZ, "capture")["vm_exits"]} == {
        ("vm0", 64, 32, 64), ("vm1", 32, 31, 63), ("vm2", 32, 32, 64)}


def test_a_folder_is_one_capture(anywhere):
    save(anywhere, SHARED_CPU, "capture/0")
    save(anywhere, [], "capture/2")
    save(anywhere, [gzip.compress(b"".join(turns(("vm0", 1500), ("vm99", 500), cpu=10)))],
         "capture/10.gz")
    save(anywhere, [b"tsc_hz=1000000000"], "capture/notes.txt")
    report = anywhere.report(*GHZ, "capture")
    assert cycles(report, 10) == {"vm0": 1500, "vm99": 500}
    assert [(cpu["cpu"], cpu["records"], cpu["cycles"]) for cpu in report["vm_cpus"]] == [
        (0, 4, 1000), (2, 0, None), (10, 3, 2000)]
    assert {row["owner"]: row["cycles"] for row in report["vm_totals"]} == {
        "vm0": 2000, "vm99": 500, "vm10": 300, "idle": 200}
    assert report.kinds("gaps") == ["acrn_empty"]
    table = anywhere.call("longpole", "report", "--csv", "vms", *GHZ, "capture").stdout
    assert table.startswith("cpu,owner,cycles,ns,wait_ns,") and "\n10,vm99,500,500,,0.25," in table


@pytest.mark.parametrize("start", [b"\x1f\x8b", b"[{", b"{\""])
def test_a_tsc_may_start_as_another_format_does(anywhere, start):
    first = start + record(-10**6, ENTRY)[2:]
    assert read(anywhere, [first, *SHARED_CPU])[0]["source"]["format"] == "acrn"


def test_other_files_are_not_taken_for_traces(anywhere):
    table = b"".join(struct.pack("<4Q", START + i, ENTRY, 0, 0) for i in range(128))
    pixels = struct.pack("<16H", *range(4096, 4111), 2) * 128
    for content in (random.Random(1).randbytes(4096), bytes(4096), table, pixels,
                    Path("/bin/sh").read_bytes()[:8192], b"vm0:vm1:" * 512):
        for name in save(anywhere, [content]), save(anywhere, [content], "folder/0")[:-2]:
            assert anywhere.call("longpole", "report", *GHZ, name, status=1).stdout == ""
    anywhere.run("true")
    for words in (["export", "--format=acrn-csv"], ["acrnalyze", "-o", "out", "--irq", "-i"]):
        assert "no ACRN trace" in anywhere.call("longpole", *words, "longpole.data",
                                                status=1).stderr


def random_cpu(chance, cpu):
    """Returns its records, and counts what is true of them, with no regard to their order."""
    names = ["idle", *(f"vm{chance.randrange(100)}" for _ in range(3))]
    records, truth, open_exits = [], Counter(), {}
    time, running = chance.randrange(1000), names[1]

    def add(make, *values):
        nonlocal time
        step = chance.randrange(1, 5000) * bool(records)
        time += step
        truth["cycles", cpu, running] += step
        for name, (_, lengths) in open_exits.items():
            lengths[name != running] += step
        records.append(make(time, *values, cpu=cpu))

    add(record, 1)
    for step in range(chance.randrange(2, 1500)):
        if running == "idle" or step == 1 or chance.random() < 0.15:
            following = chance.choice([name for name in names if name != running])
            add(switch, running, following)
            running = following
        elif running in open_exits:
            add(record, ENTRY)
            reason, (handling, away) = open_exits.pop(running)
            truth["handling", running, reason] += handling
            truth["away", running, reason] += away
        else:
            reason = chance.choice([HLT, WRMSR, INTERRUPT, 0x45])
            add(record, EXIT, reason)
            open_exits[running] = reason, [0, 0]
            truth["exits", running, reason] += 1
            if reason in (WRMSR, INTERRUPT):
                vector = chance.choice([0, 0xef, 0xff])
                add(record, DETAIL + reason, vector)
                truth["interrupts", cpu, vector] += reason == INTERRUPT
    return records, truth


@pytest.mark.parametrize("seed", range(8))
def test_random_traces_give_what_was_put_in(anywhere, seed):
    chance = random.Random(seed)
    cpus = [random_cpu(chance, cpu) for cpu in range(3)]
    for cpu, (records, _) in enumerate(cpus):
        save(anywhere, records, f"capture/{cpu}")
    report, found = anywhere.report(*GHZ, "capture"), Counter()
    for row in report["vms"]:
        found["cycles", row["cpu"], row["owner"]] = row["cycles"]
    for row in report["vm_exits"]:
        for what, key in [("exits", "count"), ("handling", "handling_ns"),
                          ("away", "switched_out_ns")]:
            found[what, row["owner"], row["reason"]] = row[key] or 0
    for row in report["vm_interrupts"]:
        found["interrupts", row["cpu"], row["vector"]] = row["count"]
    assert +found == sum((truth for _, truth in cpus), Counter())
    assert [cpu["records"] for cpu in report["vm_cpus"]] == [len(records) for records, _ in cpus]
    assert report["gaps"] == []


@pytest.mark.parametrize("seed", range(12))
def test_shares_sum_to_the_span_whatever_the_damage(anywhere, seed):
    chance = random.Random(seed)
    records = [SHARED_CPU[0]] * 200 + random_cpu(chance, 0)[0] + random_cpu(chance, 1)[0]
    for _ in range(len(records) // 10):
        at, other = (chance.randrange(200, len(records)) for _ in range(2))
        flipped = bytearray(records[at])
        flipped[chance.randrange(24)] ^= 1 << chance.randrange(8)
        records[at] = chance.choice([records[other], bytes(32), chance.randbytes(32), flipped])
    report, _ = read(anywhere, [*records, chance.randbytes(seed)])
    assert "switches_lost" in report.kinds("gaps")
    for cpu in report["vm_cpus"]:
        shares = cycles(report, cpu["cpu"]).values()
        assert sum(shares) == cpu["last_tsc"] - cpu["first_tsc"] and min(shares, default=0) >= 0
    text = anywhere.call("longpole", "report", "trace").stdout
    assert max(map(len, text.splitlines())) <= 80
    anywhere.call("longpole", "report", "--html", "page.html", "trace")


def test_percentiles_are_of_whole_slices_and_of_time_on_the_cpu(anywhere):
    slices = [turn for i in range(1, 101) for turn in (("vm1", 1000 * i), ("idle", 7))]
    report, _ = read(anywhere, turns(("idle", 10**9), *slices, ("vm1", 10**9)))
    for row in report["vms"][0], report["vm_totals"][0]:
        assert (row["owner"], row["slices"], row["slice_max_ns"]) == ("vm1", 100, 100_000)
        assert [row["slice_p50_ns"], row["slice_p99_ns"]] == pytest.approx([50e3, 99e3], rel=0.01)
    report, _ = read(anywhere, [record(0, EXIT, HLT), switch(10, "vm0", "idle"),
                                switch(900, "idle", "vm0"), record(905, ENTRY),
                                record(1000, EXIT, HLT)])
    assert report["vm_exits"] == [{
        "owner": "vm0", "reason": HLT, "name": "HLT", "count": 2, "timed": 1, "per_second": 2e6,
        "cycles": 905, "ns": 905, "switched_out_cycles": 890, "switched_out_ns": 890,
        "handling_ns": 15, "p50_ns": 15, "p99_ns": 15, "max_ns": 15}]


def test_an_exit_is_not_timed_across_a_loss(anywhere):
    report, warnings = read(anywhere, [record(0, EXIT, HLT), switch(10, "vm0", "idle"),
                                       switch(900, "vm1", "vm0"), record(905, ENTRY)])
    assert report["vm_exits"][0].items() >= {"count": 1, "timed": 0, "cycles": None}.items()
    assert "entries were lost" in warnings


def test_exits_after_a_lost_switch_are_nobodys(anywhere):
    def exits(start, count):
        return [record(start + 10 * index + step, kind, WRMSR)
                for index in range(count) for step, kind in ((0, EXIT), (3, ENTRY))]

    # The switch from vm0 to vm1, at 300, is missing.
    report, _ = read(anywhere, [
        *exits(0, 2), record(50, EXIT, HLT), switch(60, "vm0", "idle"), switch(100, "idle", "vm0"),
        record(310, ENTRY), *exits(320, 7), record(490, EXIT, HLT), switch(500, "vm1", "vm0"),
        record(510, ENTRY), *exits(520, 3)])
    assert {(row["owner"], row["name"]): (row["count"], row["timed"], row["cycles"])
            for row in report["vm_exits"]} == {
        ("vm0", "WRMSR"): (5, 5, 15), ("vm0", "HLT"): (1, 0, None),
        ("unknown", "WRMSR"): (7, 7, 21), ("unknown", "HLT"): (1, 0, None)}
    assert report.row("gaps", "entries_lost")["count"] == 2


def test_a_very_long_turn_keeps_all_its_exits(anywhere):
    exits = [record(10 + time, (EXIT, ENTRY)[time % 2], WRMSR) for time in range(140_000)]
    report, _ = read(anywhere, [switch(0, "idle", "vm0"), *exits, switch(150_000, "vm0", "idle")])
    assert [(row["owner"], row["timed"]) for row in report["vm_exits"]] == [("vm0", 70_000)]


def test_an_export_has_a_lane_for_each_cpu(anywhere):
    save(anywhere, SHARED_CPU, "capture/0")
    save(anywhere, [record(250, ENTRY, cpu=1), switch(750, "vm2", "idle", cpu=1)], "capture/1")
    events = json.loads(anywhere.call("longpole", "export", "--format=trace-json", *GHZ,
                                      "capture").stdout)["traceEvents"]
    lanes = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    assert [(lanes[event["tid"]], event["name"], event["ts"], event["dur"])
            for event in events if event.get("cat") == "longpole.vm"] == [
        ("CPU 0", "vm0", 0, 0.5), ("CPU 0", "vm10", 0.5, 0.3), ("CPU 0", "idle", 0.8, 0.2),
        ("CPU 1", "vm2", 0.25, 0.5)]


@pytest.mark.parametrize("words", ["export --format acrn-csv -o", "report --html"])
def test_an_output_never_replaces_a_file_of_the_capture(anywhere, words):
    save(anywhere, SHARED_CPU, "capture/0")
    before = (anywhere.directory / "capture/0").read_bytes()
    refusal = anywhere.call("longpole", *words.split(), "capture/0", "capture", status=2).stderr
    assert "the recording" in refusal
    assert (anywhere.directory / "capture/0").read_bytes() == before
