"""Exports as Trace Event JSON, Perfetto's protobuf and OTLP."""

import json
import os
import random
import re
import shutil
import subprocess
from collections import Counter

import pytest
from harness import TIMEOUT, need, shared

JOB = """
    longpole span 'a "b"' --host web1 -- sh -c 'longpole span inner -- sleep 0.05' &
    sleep 0.02
    longpole span "$(printf 'c\\377')" --host web1 -- sh -c 'sleep 0.06; exit 3'
    env true --password=hunter2
    wait"""
TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def export(shell, format, source="longpole.data", **options):
    shell.call("longpole", "export", "--format", format, "-o", format, source, **options)
    return shell.directory / format


def length(row):
    return row["end_ns"] - row["start_ns"]


def shapes(spans):
    return Counter((span["name"], span["host"], span["status"], span["start_ns"], span["end_ns"],
                    span["unfinished"]) for span in spans)


def write_jumble(shell):
    """Overlaps of every sort, instants on edges, two open ends, and times no double holds."""
    chance = random.Random(1)
    shell.write("in", json.dumps([
        {"ph": "B" if i < 2 else "X", "name": f"s{i}", "tid": i % 2,
         "ts": chance.randrange(60) * 1.001,
         "dur": chance.randrange(chance.choice([2, 20])) * 1.001}
        for i in range(200)]))
    return "in"


def check_lanes_nest(events):
    open_ends = {}
    for event in (event for event in events if event["ph"] == "X"):
        start = round(event["ts"] * 1000)
        end = start + round(event["dur"] * 1000)
        stack = open_ends.setdefault((event["pid"], event["tid"]), [])
        while stack and stack[-1] <= start:
            stack.pop()
        assert not stack or end <= stack[-1]
        stack.append(end)
    return len(open_ends)


@pytest.fixture
def recorded(anywhere):
    return anywhere.record_script(JOB, flags=("-q", "-e", "task-clock"))


def test_export_then_import_keeps_every_span(anywhere, recorded):
    for source in "longpole.data", write_jumble(anywhere):
        before = anywhere.report(source)
        text = export(anywhere, "trace-json", source).read_text()
        check_lanes_nest(json.loads(text)["traceEvents"])
        after = anywhere.report("trace-json")
        assert before["spans"] and not shapes(before["spans"]) - shapes(after["spans"])
        assert after["source"]["start_unix_ns"] == before["source"]["start_unix_ns"]
        assert list(map(length, after["critical_path"])) == list(
            map(length, before["critical_path"]))
        assert "hunter2" not in text


@pytest.mark.parametrize("times", [[(3, 3.776), (5, 2)], [(0, 5), (3, 4)]])
def test_overlapping_spans_get_lanes_of_their_own(anywhere, times):
    anywhere.write("in", json.dumps([{"ph": "X", "name": name, "ts": ts, "dur": dur, "tid": 1}
                                     for name, (ts, dur) in zip("AB", times)]))
    export(anywhere, "trace-json", "in")
    a, b = map(anywhere.report("trace-json").span, "AB")
    assert [length(a), length(b)] == [round(dur * 1000) for _, dur in times]
    assert a["tid"] != b["tid"]


def test_a_play_comes_back_as_one(anywhere):
    shutil.copy(shared("corpus/trace-json/ansible-linear.json"), anywhere.directory / "in")
    export(anywhere, "trace-json", "in")
    before, after = anywhere.report("in"), anywhere.report("trace-json")
    for table in "tasks", "hosts":
        assert [(row["name"], row["total_ns"], row["failed_count"]) for row in after[table]] == [
            (row["name"], row["total_ns"], row["failed_count"]) for row in before[table]]


@pytest.fixture
def perfetto():
    """Gives the rows of each query, from Perfetto's own trace processor."""
    need("node")

    def query(path, *queries):
        output = subprocess.run([shared("tools/perfetto-sql"), path, *queries], check=True,
                                text=True, stdout=subprocess.PIPE, timeout=5 * TIMEOUT).stdout
        return [json.loads(line) for line in output.splitlines()]
    return query


@pytest.mark.parametrize("format", ["trace-json", "perfetto"])
@pytest.mark.parametrize("is_recorded", [True, False])
def test_perfetto_agrees(request, anywhere, perfetto, format, is_recorded):
    source = "longpole.data" if is_recorded else write_jumble(anywhere)
    report = request.getfixturevalue("recorded") if is_recorded else anywhere.report(source)
    errors, spans, processes, path, curves = perfetto(
        export(anywhere, format, source),
        "select name from stats where value > 0 and (severity != 'info' or name like 'misplaced%')",
        "select name || ' ' || ts || ' ' || dur from slice "
        "where category in ('longpole.user', 'longpole.slice')",
        "select dur from slice where category = 'longpole.process'",
        "select dur from slice join thread_track on track_id = thread_track.id "
        "join thread using (utid) where thread.name = 'Critical path' order by ts",
        "select distinct name from counter join counter_track on track_id = counter_track.id")
    assert errors == []
    assert sorted(spans) == sorted(f"{span['name']} {span['start_ns']} {length(span)}"
                                   for span in report["spans"])
    assert list(map(int, path)) == list(map(length, report["critical_path"]))
    if is_recorded:
        assert sorted(map(int, processes)) == sorted(map(length, report["processes"]))
        assert {"task-clock", "cores busy"} <= {name.removesuffix(" value") for name in curves}


def otlp_spans(path):
    """Checks the rules of the encoding, and that the spans are one tree with the first as root."""
    (resource,) = json.loads(path.read_text())["resourceSpans"]
    assert resource["resource"]["attributes"][0]["key"] == "service.name"
    spans = [span for scope in resource["scopeSpans"] for span in scope["spans"]]
    seen = set()
    for span in spans:
        assert re.fullmatch("(?!0+$)[0-9a-f]{32}", span["traceId"])
        assert re.fullmatch("(?!0+$)[0-9a-f]{16}", span["spanId"]) and span["spanId"] not in seen
        assert span["traceId"] == spans[0]["traceId"] and (not seen or span["parentSpanId"] in seen)
        assert span["kind"] == 1 and span["name"] and span["endTimeUnixNano"].isdigit()
        assert len({row["key"] for row in span["attributes"]}) == len(span["attributes"])
        assert all(row["value"].get("intValue", "0").isdigit() for row in span["attributes"])
        seen.add(span["spanId"])
    return spans


def test_otlp(anywhere, recorded):
    spans = otlp_spans(export(anywhere, "otlp"))
    named = {span["name"]: span for span in spans}
    assert len(spans) == 1 + len(recorded["spans"] + recorded["processes"]
                                 + recorded["critical_path"])
    assert "parentSpanId" not in spans[0] and spans[0]["events"][0]["name"] == "task-clock"
    assert named["inner"]["parentSpanId"] == named['a "b"']["spanId"]
    assert named["sleep 0.05"]["parentSpanId"] == named["inner"]["spanId"]
    assert (named["inner"]["status"], named["c\ufffd"]["status"]) == ({"code": 1}, {"code": 2})
    assert int(named["inner"]["endTimeUnixNano"]) == (
        recorded["source"]["start_unix_ns"] + recorded.span("inner")["end_ns"])
    assert otlp_spans(export(anywhere, "otlp")) == spans


@pytest.mark.parametrize("value, is_valid", [
    (f"00-{TRACE}-{PARENT}-01", True), (f"ff-{TRACE}-{PARENT}-01", False),
    (f"00-{'0' * 32}-{PARENT}-01", False), (f"00-{TRACE}-{'0' * 16}-01", False),
    (f"00{TRACE}--{PARENT}-01", False)])
def test_otlp_joins_the_trace_that_the_job_was_started_in(anywhere, value, is_valid):
    anywhere.call("env", f"TRACEPARENT={value}", "longpole", "run", "-q", "--", "true")
    warning = anywhere.call("longpole", "export", "--format", "otlp", "-o", "otlp").stderr
    root = otlp_spans(anywhere.directory / "otlp")[0]
    assert (root["traceId"] == TRACE) == is_valid == ("TRACEPARENT" not in warning)
    assert root.get("parentSpanId") == (PARENT if is_valid else None)


def test_a_failed_export_leaves_the_old_file(anywhere):
    write_jumble(anywhere)
    failure = anywhere.call("sh", "-c", "echo old >out; ulimit -f 1; "
                            "longpole export --format trace-json -o out in", status=1)
    assert "cannot write out: File too large" in failure.stderr
    assert sorted(os.listdir(anywhere.directory)) == ["in", "out"]
    assert (anywhere.directory / "out").read_text() == "old\n"


def test_links_and_devices_stay_what_they_are(anywhere):
    write_jumble(anywhere)
    anywhere.call("sh", "-ec", """touch real; ln -s real link
        for out in link /dev/null; do longpole export --format trace-json -o $out in; done""")
    real = anywhere.directory / "real"
    assert json.loads(real.read_text()) and real.stat().st_mode & 0o777 == 0o600


def test_another_recording_is_not_replaced(anywhere):
    anywhere.run("true")
    anywhere.call("cp", "longpole.data", "job.data")
    anywhere.call("longpole", "export", "--format", "otlp", "-o", "job.data", status=2)
    anywhere.call("cmp", "longpole.data", "job.data")
