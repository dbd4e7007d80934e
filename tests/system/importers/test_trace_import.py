"""Reading Trace Event JSON."""

import csv
import gzip
import json
import random
import re
import shutil
from collections import Counter

import pytest
from harness import Report, shared

US = 1000


def x(name, ts, dur, **more):
    return {"ph": "X", "name": name, "ts": ts, "dur": dur, "pid": 1, "tid": 1} | more


def half(phase, name, ts, **more):
    return {"ph": phase, "name": name, "ts": ts, "pid": 1, "tid": 1} | more


def task(name, host, start, end=None, status="ok"):
    common = {"name": name, "cat": "runner", "pid": int(host[1:]), "id": 2**63 + start}
    yield common | {"ph": "B", "ts": start, "args": {
        "args": {"url_password": "hunter2"}, "host": host, "path": f"site.yml:{name}"}}
    if end is not None:
        yield common | {"ph": "E", "ts": end, "args": {"status": status}}


def put(shell, content):
    content = content if isinstance(content, (str, bytes)) else json.dumps(content)
    (shell.directory / "in").write_bytes(content.encode() if isinstance(content, str) else content)


def load(shell, content):
    put(shell, content)
    report = shell.report("in")
    assert report["source"]["format"] == "trace-json"
    report.check_path_tiles()
    return report


def length(span):
    return span["end_ns"] - span["start_ns"]


def lengths(report):
    return {span["name"]: length(span) / US for span in report["spans"]}


def path(report, key="name"):
    return [(None if step["span"] is None else report["spans"][step["span"]][key],
             length(step) / US) for step in report["critical_path"]]


def test_the_corpus(anywhere):
    folder = shared("corpus/trace-json")
    expected = {}
    with (folder / "expected.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            expected.setdefault(row["file"], {})[row["key"]] = row["value"]
    # Perfetto 47 loses a microsecond here to an end that it calls misplaced.
    expected["speedscope-bex-interaction.json"]["thread_slices_total_ns"] = "20000"
    assert set(expected) == {file.name for file in folder.glob("*.json")}
    for name, values in expected.items():
        report = load(anywhere, (folder / name).read_bytes())
        finished = [span for span in report.spans("slice") if not span["unfinished"]]
        statuses = Counter(span["status"] for span in finished if span["status"])
        found = {
            "all_slices": len(report["spans"]),
            "thread_slices": len(report.spans("slice")),
            "thread_slices_unfinished": len(report.spans("slice")) - len(finished),
            "thread_slices_total_ns": sum(map(length, finished)),
            "statuses": " ".join(f"{key}={count}" for key, count in sorted(statuses.items())),
        }
        for host in report["hosts"]:
            found |= {f"slices:{host['name']}": host["count"],
                      f"total_ns:{host['name']}": host["total_ns"]}
        for key in values:
            if not re.match("strict_json|events|phases|flows|import_stat", key):
                assert str(found[key]) == values[key], (name, key)
        text = anywhere.call("longpole", "report", "in").stdout
        assert max(map(len, text.splitlines())) <= 80


A, B = json.dumps(x("a", 0, 5)), json.dumps(x("b", 5, 2))


@pytest.mark.parametrize("text, is_complete", [
    (f"\ufeff [{A},{B}]", True),
    (f"[{A},\r\n{B},\r\n]", True),
    (f"[{A}\n{B}]", True),
    (f"[{{}},{A},,{B},{{}}]", True),
    (f"[{A},{B},", False),
    (f'[{A},{B},{{"ph":"X","na', False),
    (f'{{"other":{{"traceEvents":[{A}]}},"traceEvents":[{A} {B},],"samples":[{A}]}}', True),
    (f'{{"traceEvents":[{A},{B}', False),
    (f'{{"pad":"{"x" * 300_000}","traceEvents":[{A},{B}]}}', True),
    (gzip.compress(f"[{A},{B}]".encode()), True),
], ids=range(10))
def test_loose_syntax(anywhere, text, is_complete):
    report = load(anywhere, text)
    assert lengths(report) == {"a": 5, "b": 2}
    assert report["job"]["complete"] == is_complete
    assert report.kinds("gaps") == ([] if is_complete else ["incomplete"])


@pytest.mark.parametrize("text", ["[]", "\ufeff[ ]\n", '{"traceEvents": []}'])
def test_an_empty_trace(anywhere, text):
    report = load(anywhere, text)
    assert report["spans"] == report["gaps"] == [] and report["job"]["complete"]


def test_numbers_are_exact_in_every_spelling(anywhere):
    report = load(anywhere, """[
        {"ph":"X","name":"a","ts":1798175871568160.001,"dur":"1.5","pid":"gpu","tid":"main"},
        {"ph":"X","name":"b","ts":"1.798175871568161E+15","dur":0.29999999999999999},
        {"ph":"X","name":"c","ts":1798175871568162,"dur":25e-3,"pid":99999999999}]""")
    assert report["source"]["start_unix_ns"] == 1798175871568160001
    assert [(span["start_ns"], length(span)) for span in report["spans"]] == [
        (0, 1500), (999, 300), (1999, 25)]
    assert report["processes"][0]["label"] == "gpu"
    assert report["processes"][0]["cpu_ns"] is report["job"]["cpu_ns"] is None


def test_a_stray_end_and_malformed_events_are_counted_in_a_warning(anywhere):
    report = load(anywhere, [half("E", "stray", 0), x("a", 1, 5), x("b", 1, -1), x("c", "soon", 1),
                             x("d", 1e30, 1), half("b", "no id", 1), {"name": "no phase"}, 7])
    assert lengths(report) == {"a": 5}
    assert report.row("gaps", "damaged")["count"] == 7
    assert re.search(r"warning: in: .*1 end event .* 6 events .* byte \d+",
                     anywhere.call("longpole", "report", "in").stderr)


@pytest.mark.parametrize("text", [
    f'[\n{A},\n{{\n  "args": {{"when": ,\n{B}\n]',  # as ansible-trace leaves a YAML date
    f'{{"traceEvents":[{{"args":{{"loss":NaN,"all":[{{}},{{}}]}}}},{A},{B}]}}'], ids=range(2))
def test_reading_goes_on_after_invalid_json(anywhere, text):
    report = load(anywhere, text)
    assert report["job"]["complete"]
    assert lengths(report) == {"a": 5, "b": 2}
    assert "invalid JSON, first at byte" in report.row("gaps", "damaged")["message"]


@pytest.mark.parametrize("text, cause", [
    ('{"name": "package.json"}', 'at byte 24, .*"traceEvents"'),
    ("[1, 2, 3]", "at byte 2, .*other than an event"),
    ("[" + '{"a": 1},' * 100_000, "at byte 9, .*other than an event"),
    ('{"traceEvents": 5}', '"traceEvents"'),
    ('{"traceEvents": [nonsense]}', "at byte 1[89], .*invalid"),
    (f"{A}\n{B}\n", r"at byte \d+, "),
    ('[{"ph":"X","args":' + "[" * 100_000, "at byte 273, .*limit of 256 levels"),
    ("[" * 100_000, r"at byte \d+, "),
    ("<html>", "Trace Event JSON"),
], ids=range(9))
def test_what_is_not_a_trace_is_refused(anywhere, text, cause):
    put(anywhere, text)
    assert re.match(f"longpole: in.*{cause}",
                    anywhere.call("longpole", "report", "in", status=1).stderr)


@pytest.mark.parametrize("before", ["", "[ 50%] Built\n", '{"result": 1}\n'])
def test_perf_stats_json_is_told_apart(anywhere, before):
    put(anywhere, before + '{"counter-value" : "5.000000", "unit" : "", "event" : "page-faults", '
                           '"event-runtime" : 1000, "pcnt-running" : 100.00}\n')
    assert anywhere.report("in")["source"]["format"] == "perf-stat"


def test_self_time_and_nesting(anywhere):
    report = load(anywhere, [x("leaf", 2, 1), x("f", 1, 4), x("left", 6, 2), x("right", 7, 2),
                             x("f", 0, 10), x("Total f", 0, 10, tid=2, args={"avg ms": 1})])
    assert report.lineage(report.span("leaf")["id"]) == ["f", "f", "leaf"]
    assert report.lineage(report.span("right")["id"]) == ["f", "right"]
    assert report["slices"][0] == {
        "name": "f", "kind": "slice", "count": 2, "self_ns": 6 * US, "total_ns": 10 * US,
        "longest_ns": 10 * US, "critical_ns": 6 * US}
    assert "Total" not in anywhere.call("longpole", "report", "in").stdout
    assert path(report) == [("f", 1), ("f", 1), ("leaf", 1), ("f", 2), ("f", 1), ("left", 1),
                            ("right", 2), ("f", 1)]


def test_async_slices_pair_by_id(anywhere):
    report = load(anywhere, [
        half("b", "get", 0, id=2**63), half("b", "get", 1, id=2**63 + 1),
        half("e", "get", 5, id=2**63, tid=2), half("e", "get", 9, id=2**63 + 1),
        half("S", "old", 2, id2={"global": "0x1"}),
        half("F", "old", 4, id2={"global": "0x1"}, pid=2)])
    assert sorted(map(length, report.spans("async"))) == [2 * US, 5 * US, 8 * US]
    assert not report["gaps"]


def test_the_path_crosses_threads(anywhere):
    report = load(anywhere, [x("plan", 0, 10), x("quick", 10, 5, tid=2), x("slow", 11, 30, tid=3),
                             x("link", 45, 5)])
    assert path(report) == [("plan", 10), ("quick", 1), ("slow", 30), (None, 4), ("link", 5)]
    assert all(step["inferred"] for step in report["critical_path"])


def test_bazels_own_path_is_followed(anywhere):
    report = load(anywhere, gzip.compress(json.dumps({"otherData": {}, "traceEvents": [
        x("Launch", -10, 10), x("buildTargets", 0, 100), x("Compiling a.c", 20, 70, tid=7),
        x("action 'Compiling a.c'", 20, 70, tid=0, cat="critical path component"),
        half("C", "CPU usage", 0, args={"cpu": 1})]}).encode()))
    assert path(report) == [("Launch", 10), ("buildTargets", 20), ("action 'Compiling a.c'", 70),
                            ("buildTargets", 10)]
    assert [row["critical_ns"] for row in report["slices"]] == [None] * 3
    assert report.kinds("gaps") == ["events_ignored"]


def test_a_play_in_lockstep_waits_for_the_slowest_host(anywhere):
    report = load(anywhere, [*task("one", "h1", 0, 1000), *task("one", "h2", 1, 1010, "failed"),
                             *task("two", "h1", 1020, 1100)])
    assert path(report, "host") == [(None, 1), ("h2", 1009), (None, 10), ("h1", 80)]
    assert [(row["name"], row["count"], row["failed_count"], row["critical_ns"], row["cpu_ns"])
            for row in report["tasks"]] == [
        ("one", 2, 1, 1009 * US, None), ("two", 1, 0, 80 * US, None)]
    assert re.search(r"one \(h2\)(?s:.*)Tasks(?s:.*)Hosts",
                     anywhere.call("longpole", "report", "in").stdout)


def test_a_free_host_follows_itself(anywhere):
    report = load(anywhere, [*task("one", "h1", 0, 1000), *task("two", "h1", 1010, 2000),
                             *task("one", "h2", 1, 100), *task("two", "h2", 110, 1005)])
    assert path(report, "host") == [("h1", 1000), (None, 10), ("h1", 990)]


def test_a_killed_play_is_incomplete_even_if_its_list_is_closed(anywhere):
    report = load(anywhere, [*task("hangs", "h1", 0), *task("hangs", "h2", 1, 50)])
    assert [(span["unfinished"], length(span)) for span in report["spans"]] == [
        (True, 50 * US), (False, 49 * US)]
    assert report.kinds("gaps") == ["incomplete", "spans_unfinished"]


def test_a_play_cut_at_every_byte(anywhere):
    events = [json.dumps(event) for event in [*task("é", "h1", 0, 5), *task("b", "h1", 6)]]
    text = "[\n" + ",\n".join(events)
    put(anywhere, text)
    output = anywhere.call("sh", "-ec", f"""for size in $(seq {len(text)}); do
        head -c $size in | longpole report --json -; printf '\\0'; done""").stdout
    for size, part in enumerate(output.split("\0")[:-1], 1):
        whole = sum(event in text[:size] for event in events)
        assert [span["unfinished"] for span in json.loads(part)["spans"]] == [
            [], [True], [False], [False, True]][whole]


def test_arguments_are_never_shown(anywhere):
    keys = ["name", "host", "status", "path", "module", "location", "detail"]
    secrets = dict.fromkeys(keys, "hunter2")
    put(anywhere, [*task("get", "h1", 0, 5), x("fetch", 0, 5, pid=2, args=secrets),
                   x("Source", 0, 5, pid=3, args={"detail": "vector.h"})])
    output = anywhere.call("sh", "-ec", """longpole report in; longpole report --json in
        for format in trace-json perfetto otlp; do longpole export --format $format in; done""")
    assert "hunter2" not in output.stdout and "Source vector.h" in output.stdout


def test_past_the_limit_short_slices_stay_in_the_totals_and_lists(anywhere):
    count = 26_000
    put(anywhere, [event for i in range(count)
                   for event in (x("outer", i * 10, 9), x("inner", i * 10, 1 + i % 2))])

    def table(name):
        text = anywhere.call("longpole", "report", "--csv", name, "in").stdout
        return list(csv.DictReader(text.splitlines()))

    spans = table("spans")
    assert len(spans) == 2 * count and table("gaps")[0]["count"] == "2000"
    for span in spans[-2000:]:
        parent = spans[int(span["parent"])]
        assert (span["name"], parent["name"]) == ("inner", "outer")
        assert span["start_ns"] == parent["start_ns"]
    assert [int(row["critical_ns"]) for row in table("slices")] == [count * 7500, count * 1500]


def test_the_path_of_any_jumble_tiles_and_stays_within_its_slices(anywhere):
    chance = random.Random(1)
    for _ in range(20):
        report = load(anywhere, [
            half(chance.choice("XXXBEbei"), chance.choice("abc"), chance.randrange(99),
                 dur=chance.randrange(chance.choice([3, 30])), tid=chance.randrange(3), id=1,
                 cat=chance.choice(["", "", "", "critical path component"])) for _ in range(60)])
        for step in report["critical_path"]:
            span = step if step["span"] is None else report["spans"][step["span"]]
            assert span["start_ns"] <= step["start_ns"] < step["end_ns"] <= span["end_ns"]


def test_cmakes_own_trace(anywhere):
    if not shutil.which("cmake"):
        pytest.skip("cmake is not installed")
    anywhere.write("CMakeLists.txt", "project(x NONE)\nset(token hunter2)\n")
    anywhere.call("cmake", "-B", "out", "--profiling-format=google-trace", "--profiling-output=in")
    output = anywhere.call("longpole", "report", "--json", "in").stdout
    report = Report(json.loads(output))
    assert report.span("project")["path"].endswith("CMakeLists.txt:1")
    assert not report["gaps"] and "hunter2" not in output


@pytest.mark.parametrize("seven", ["7.0", "7e0", "0.7E+1", "700e-2", '"7"', '"7.0"'])
def test_a_whole_number_may_be_written_in_any_way(anywhere, seven):
    def trace(number):
        events = [x("a", 0, 10, pid=7, tid=7), x("b", 2, 3, pid="N", tid="N"),
                  {"ph": "M", "name": "process_name", "pid": "N", "args": {"name": "p"}},
                  half("b", "c", 1, pid=7, id=7), half("e", "c", 4, pid="N", id="ID"),
                  x("job", 0, 10, cat="longpole.job", args={"exit_code": "N"})]
        return json.dumps(events).replace('"N"', number).replace('"ID"', number.strip('"'))

    report = load(anywhere, trace(seven))
    assert report == load(anywhere, trace("7")) and not report["gaps"]
    assert report.one("p")["pid"] == report.span("b")["tid"] == report["job"]["exit_code"] == 7


def test_other_numbers_stay_apart(anywhere):
    report = load(anywhere, [x("a", 0, 1, pid=7.5), x("b", 0, 1, pid=8), x("c", 0, 1, pid=-1),
                             x("d", 2, 1, pid=-1.0), half("b", "e", 0, id="1e3"),
                             half("e", "e", 1, id="1000")])
    assert Counter(row["pid"] for row in report["processes"]) == {None: 2, 8: 1, 1: 1}
    assert report.span("e")["unfinished"]


@pytest.mark.parametrize("names", [["trace.json", "types.json"],
                                   ["trace.7-1.json", "trace.7-2.json", "legend.json"]])
def test_the_slices_of_tsc_are_named_by_file(anywhere, names):
    for at, name in enumerate(names):
        events = [half(phase, "checkSourceFile", 10 * at + ts, cat="check",
                       args={"path": f"/src/{at}.ts"}) for phase, ts in (("B", 0), ("E", 9 - at))]
        anywhere.write(name, json.dumps(events if name.startswith("trace") else [{"id": 1}]))
    report = anywhere.report(".")
    assert [row["name"] for row in report["slices"]] == [
        f"checkSourceFile /src/{at}.ts" for at in range(len(names) - 1)]
    assert report["spans"][0]["path"] == "/src/0.ts"
