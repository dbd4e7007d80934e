"""The path through a trace, by the rules of docs/reference/traces.md. Times are in milliseconds.

importers/test_trace_import.py has the paths of what particular producers write.
"""

import json

import pytest
from built_jobs import in_ms
from figures import figures_of
from harness import shared


def on(thread, name, start, end, **more):
    return [{"ph": "X", "pid": 1, "tid": thread, "name": name, "ts": start * 1000,
             "dur": (end - start) * 1000, **more}]


def asynchronous(name, start, end):
    return [{"ph": phase, "pid": 1, "tid": 1, "name": name, "id": name, "ts": time * 1000}
            for phase, time in (("b", start), ("e", end))]


def path(shell, *slices):
    """(name, end) for each segment."""
    shell.write("trace.json", json.dumps([event for events in slices for event in events]))
    report = shell.report("trace.json")
    report.check_path_tiles()
    assert {segment["state"] for segment in report["critical_path"]} == {"unknown"}
    return [(None if span is None else report["spans"][span]["name"], end)
            for span, end in in_ms(report["critical_path"], "span", "end_ns")]


def test_each_moment_goes_to_the_innermost_open_slice(anywhere):
    assert path(anywhere, on(1, "compile", 0, 100), on(1, "parse", 10, 60), on(1, "lex", 20, 30),
                on(2, "aside", 5, 95)) == [
        ("compile", 10), ("parse", 20), ("lex", 30), ("parse", 60), ("compile", 100)]


@pytest.mark.parametrize("other, resumes, stays", [("b", 209, True), ("b", 211, False),
                                                   ("a", 209, False)])
def test_it_stays_on_a_thread_that_paused_briefly_unless_names_agree(anywhere, other, resumes,
                                                                     stays):
    before = [("a", 200)] if stays else [("a", 50), (other, 205)]
    assert path(anywhere, on(1, "a", 0, 200), on(2, other, 50, 205),
                on(1, "link", resumes, 300)) == [*before, (None, resumes), ("link", 300)]


def test_time_between_slices_goes_to_the_earliest_that_was_open_throughout(anywhere):
    assert path(anywhere, on(1, "fetch", 0, 20), on(2, "early", 5, 90), on(3, "late", 10, 95),
                on(1, "unpack", 50, 100)) == [("fetch", 20), ("early", 50), ("unpack", 100)]


def test_a_declared_path_is_used_and_its_holes_are_filled(anywhere):
    declared = {"cat": "critical path component"}
    assert path(anywhere, on(1, "build", 0, 100), on(2, "longer", 10, 40),
                on(0, "first", 10, 30, **declared), on(0, "second", 50, 90, **declared)) == [
        ("build", 10), ("first", 30), ("longer", 40), ("build", 50), ("second", 90), ("build", 100)]


def test_async_slices_count_only_if_there_are_no_others(anywhere):
    assert path(anywhere, asynchronous("get", 0, 100)) == [("get", 100)]
    assert path(anywhere, asynchronous("get", 0, 100), on(1, "parse", 0, 40)) == [
        ("parse", 40), (None, 100)]


@pytest.mark.parametrize("shift_us", [1, 10**9, 1772375400 * 10**6])
def test_shifting_the_clock_of_a_trace_changes_nothing(anywhere, shift_us):
    events = json.loads(shared("corpus/trace-json/ansible-linear.json").read_text())
    timed = [event for event in events if "ts" in event]
    origin = min(event["ts"] for event in timed)
    reports = []
    for offset in -origin, shift_us:
        for event in timed:
            event["ts"] = round(event["ts"] + offset)
        anywhere.write("trace.json", json.dumps(events))
        reports.append(figures_of(anywhere.report("trace.json")))
    assert reports[0]["spans"] and reports[0] == reports[1]


def flow(number, *points, **more):
    """Each point is a thread and a time."""
    phases = "s" + "t" * (len(points) - 2) + "f"
    return [{"ph": phase, "pid": 1, "tid": thread, "name": "flow", "id": number, "ts": time * 1000,
             **more} for phase, (thread, time) in zip(phases, points)]


WORK = on(1, "a", 10, 50), on(2, "b", 30, 95)


@pytest.mark.parametrize("more", [{}, {"cat": "Trace", "name": "PyTorch Profiler (0)", "dur": 9e4}])
def test_a_slice_that_only_wraps_the_trace_is_not_on_the_path(anywhere, more):
    wrapper = [on(0, "all", 0, 100)[0] | more]
    assert path(anywhere, wrapper, *WORK)[:3] == [(None, 10), ("a", 30), ("b", 95)]


def test_a_wrapper_with_work_of_its_own_has_the_time_that_no_other_does(anywhere):
    assert path(anywhere, on(0, "go build", 0, 100), on(0, "load", 1, 8), on(0, "run", 9, 99),
                *WORK) == [("go build", 1), ("load", 8), ("go build", 9), ("run", 10), ("a", 30),
                           ("b", 95), ("run", 99), ("go build", 100)]


def test_a_long_slice_with_little_beside_it_is_no_wrapper(anywhere):
    assert path(anywhere, on(0, "link", 0, 200), *WORK) == [("link", 200)]


@pytest.mark.parametrize("link, sender, receiver", [
    (flow(1, (1, 40), (3, 50), bp="e"), {}, {}), (flow(1, (1, 0), (3, 70), bp="e"), {}, {}),
    (flow("0x1", (1, 20), (3, 45)), {}, {}),
    ([], {"bind_id": "0x1", "flow_out": True}, {"bind_id": "0x1", "flow_in": True})])
def test_a_flow_is_an_observed_edge(anywhere, link, sender, receiver):
    assert path(anywhere, on(1, "needed", 0, 40, **sender), on(2, "aside", 0, 49),
                on(3, "last", 50, 100, **receiver), link) == [
        ("needed", 40), (None, 50), ("last", 100)]
    assert anywhere.report("trace.json")["gaps"] == []


def test_of_several_flows_the_last_to_leave_is_followed_through_its_steps(anywhere):
    assert path(anywhere, on(1, "a", 0, 20), on(2, "b", 25, 40), on(3, "early", 0, 24),
                on(4, "aside", 0, 49), on(5, "last", 50, 100), flow(2, (3, 24), (5, 50), bp="e"),
                flow(1, (1, 20), (2, 25), (5, 50), bp="e")) == [
        ("a", 20), (None, 25), ("b", 40), (None, 50), ("last", 100)]


def test_a_flow_ends_a_wait_inside_a_slice(anywhere):
    assert path(anywhere, on(1, "main", 0, 100), on(1, "wait", 12, 62), on(2, "work", 15, 60),
                flow(1, (1, 10), (2, 15), bp="e"), flow(2, (2, 60), (1, 61), bp="e")) == [
        ("main", 12), ("wait", 15), ("work", 60), ("wait", 62), ("main", 100)]


def test_a_thread_that_was_still_busy_did_not_wait_for_a_flow(anywhere):
    assert path(anywhere, on(1, "needed", 0, 20), on(2, "busy", 0, 45), on(3, "aside", 0, 49),
                on(2, "last", 50, 100), flow(1, (1, 20), (2, 50), bp="e")) == [
        ("busy", 45), (None, 50), ("last", 100)]


def test_flows_in_a_circle_end(anywhere):
    assert path(anywhere, on(1, "a", 0, 100), on(2, "b", 0, 90), flow(1, (1, 50), (2, 50), bp="e"),
                flow(2, (2, 50), (1, 50), bp="e")) == [("a", 100)]
