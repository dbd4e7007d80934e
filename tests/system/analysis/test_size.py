"""Very large and very deep jobs give the right answers on a small stack and in bounded memory."""

import csv
import gzip
import json
import resource
import subprocess

import pytest
from harness import BUILD, IS_SANITIZED, MIB, MS, Report

pytestmark = pytest.mark.large

# ASan has larger frames, and reserves terabytes.
STACK = MIB if IS_SANITIZED else MIB // 8
DEPTH = 10_000

capped = pytest.mark.skipif(IS_SANITIZED, reason="memory cannot be capped under ASan")


def write(shell, shape, size, name="longpole.data"):
    with open(shell.directory / name, "wb") as recording:
        subprocess.run([BUILD / "tests/write_recording", shape, str(size)], stdout=recording,
                       check=True)


def confined(shell, *arguments, mebibytes=128):
    def confine():
        resource.setrlimit(resource.RLIMIT_STACK, (STACK, STACK))
        if not IS_SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (mebibytes * MIB, mebibytes * MIB))
    return shell.call("longpole", *arguments, preexec_fn=confine).stdout


def report_of(shell):
    report = Report(json.loads(confined(shell, "report", "--json")))
    report.check_path_tiles()
    return report


def table(shell, *arguments, **limits):
    text = confined(shell, "report", "--csv", *arguments, **limits)
    return list(csv.DictReader(text.splitlines()))


def export(shell, format):
    confined(shell, "export", "--format", format, "-o", format)
    return (shell.directory / format).read_bytes()


def page_of(shell):
    return confined(shell, "report", "--html", "-")


def parents(rows):
    return [row["parent"] for row in rows]


def path_share(report, state):
    return sum(segment["end_ns"] - segment["start_ns"] for segment in report["critical_path"]
               if segment["state"] == state) / report["job"]["wall_ns"]


def otlp_depth(shell):
    (resource_spans,) = json.loads(export(shell, "otlp"))["resourceSpans"]
    depths = {}
    for scope in resource_spans["scopeSpans"]:
        for span in scope["spans"]:
            depths[span["spanId"]] = depths.get(span.get("parentSpanId"), -1) + 1
    return max(depths.values())


@capped
def test_a_million_processes(anywhere):
    write(anywhere, "build", 1_000_000)
    text = confined(anywhere, "report", mebibytes=1024)
    assert "1,000,001 processes" in text and "1,000,000 timed" in text


def test_many_steps_are_replayed_on_a_small_stack(anywhere):
    write(anywhere, "steps", 100_000)
    answer = json.loads(confined(anywhere, "whatif", "--json", "--without", "cc1", mebibytes=256))
    assert answer["replayed_wall_ns"] == pytest.approx(answer["recorded_wall_ns"], rel=0.03)
    assert answer["predicted_wall_ns"] == pytest.approx(100_000 * MS / 10, rel=0.1)  # the forks
    assert "file100001.o" in confined(anywhere, "why", "file100001.o", mebibytes=256)


@capped
def test_five_million_samples(anywhere):
    write(anywhere, "samples", 5_000_000)
    rows = table(anywhere, "functions", mebibytes=192)
    assert sum(int(row["self_samples"]) for row in rows) == 5_000_000


def test_findings_of_many_calls(anywhere):
    write(anywhere, "calls", 100_000)
    findings = table(anywhere, "findings")
    assert {"file_lock", "fsync", "slow_pipe"} < {finding["kind"] for finding in findings}


def test_a_deep_chain(anywhere):
    write(anywhere, "chain", DEPTH)
    report = report_of(anywhere)
    assert parents(report["processes"]) == [None, *range(DEPTH)]
    assert {process["cpu_ns"] for process in report["processes"][1:]} == {MS}
    assert {segment["process"] for segment in report["critical_path"]} == {*range(DEPTH + 1)}
    assert path_share(report, "running") == 1
    assert "10,001 processes" in confined(anywhere, "report")
    assert f"file{DEPTH + 1}.c" in page_of(anywhere)
    assert len(table(anywhere, "processes")) == DEPTH + 1
    assert otlp_depth(anywhere) == DEPTH + 1
    assert f"file{DEPTH + 1}.c".encode() in export(anywhere, "perfetto")
    write(anywhere, "chain", DEPTH - 1000, "shorter.data")
    assert "+1,000" in confined(anywhere, "diff", "shorter.data", "longpole.data")


def test_deep_spans_and_their_export(anywhere):
    write(anywhere, "spans", DEPTH)
    spans = table(anywhere, "spans")
    assert parents(spans) == ["", *map(str, range(DEPTH - 1))]
    assert [int(span["process_count"]) for span in spans[1:]] == [*range(2 * DEPTH - 3, 0, -2)]
    assert f"step{DEPTH}" in page_of(anywhere)
    export(anywhere, "trace-json")
    imported = table(anywhere, "spans", "trace-json")
    steps = [span for span in imported if span["name"].startswith("step")]
    assert parents(steps[1:]) == [span["id"] for span in steps[:-1]] and len(steps) == DEPTH
    assert "unchanged at 22.0 s" in confined(anywhere, "diff", "trace-json", "trace-json")


def test_a_deep_stack(anywhere):
    write(anywhere, "stack", DEPTH)
    names = [f"function_{number}" for number in range(1, DEPTH + 1)]
    assert export(anywhere, "folded").decode() == f"{';'.join(names)} 100\n"
    assert names[-1].encode() in gzip.decompress(export(anywhere, "pprof"))
    assert [row["total_samples"] for row in report_of(anywhere)["functions"]] == [100] * (DEPTH - 1)
    assert names[-1] in page_of(anywhere)


def test_the_path_follows_work_among_a_thousand_threads(anywhere):
    write(anywhere, "threads", 1000)
    assert {segment["state"] for segment in table(anywhere, "critical_path")} == {"running"}


def test_a_long_argv_is_whole_in_the_data_and_cut_for_the_eye(anywhere):
    write(anywhere, "argv", 2_000_000)
    first, *copies = (process["argv"] for process in report_of(anywhere)["processes"])
    assert sum(len(word) + 1 for word in first) >= 2_000_000 and copies == [first] * 10
    assert len(confined(anywhere, "report")) < 4000
    assert len(page_of(anywhere)) < MIB
