"""Exports of sampled stacks: folded, and pprof."""

import re
import shutil
import subprocess

import pytest
from harness import PYTHON, TIMEOUT, shared

NAMES = [b"a b #1", b"[ET_NET 0]", b"x;y", b"bad\xff\n"]
SPINNER = f"""
import ctypes, threading, time

def spin(name):
    ctypes.CDLL(None).prctl(15, name, 0, 0, 0)  # PR_SET_NAME
    while time.thread_time() < 0.1:
        sum(range(10000))

for name in {NAMES}:
    threading.Thread(target=spin, args=[name]).start()
"""


@pytest.fixture
def sampled(anywhere, perf_works):
    if not perf_works:
        pytest.skip("this machine refuses perf to ordinary users")
    anywhere.write("spin.py", SPINNER)
    return anywhere.record("longpole", "span", "work", "--", PYTHON, "spin.py")


def pprof(shell, *flags):
    if not shutil.which("go"):
        pytest.skip("go is not installed")
    return subprocess.run(["go", "tool", "pprof", *flags, shell.directory / "out"],
                          check=True, text=True, capture_output=True, timeout=TIMEOUT).stdout


def pprof_totals(shell):
    """By type of value."""
    lines = pprof(shell, "-raw").partition("Samples:\n")[2].partition("Locations")[0].splitlines()
    rows = [line.partition(":")[0].split() for line in lines if re.match(r"[ \d]+:", line)]
    return {name.removesuffix("[dflt]"): sum(int(row[i]) for row in rows)
            for i, name in enumerate(lines[0].split())}


def test_folded_keeps_the_totals_of_oddly_named_threads(anywhere, sampled):
    text = anywhere.call("longpole", "export", "--format", "folded").stdout
    text.encode()  # fails if it was not UTF-8
    stacks = [line.rpartition(" ") for line in text.splitlines()]
    assert len({stack for stack, _, _ in stacks}) == len(stacks)
    assert sum(int(count) for _, _, count in stacks) == sampled["profile"]["samples"]
    by_thread = {row["name"]: row["samples"] for row in sampled["thread_names"]}
    for name, root in [("a b #1",) * 2, ("[ET_NET 0]",) * 2, ("x;y", "x:y"),
                       ("bad\ufffd\n", "bad\ufffd\ufffd")]:
        assert by_thread[name] == sum(int(count) for stack, _, count in stacks
                                      if stack.split(";")[0] == root)


def test_go_reads_our_pprof(anywhere, sampled):
    anywhere.call("longpole", "export", "--format", "pprof", "-o", "out")
    (event,) = sampled["profile"]["events"]
    assert list(pprof_totals(anywhere).values()) == [event["samples"], event["period"]]
    raw = pprof(anywhere, "-raw")
    for label in ["thread:[a b #1]", "thread:[x;y]", "thread:[bad\ufffd\n]", "span:[work]",
                  "command:[python3"]:
        assert label in raw
    assert re.search(r" spin \S*spin.py:[5-7]", raw)
    used = {row["module"] for row in sampled["functions"]}  # pprof drops the other mappings
    assert all(f"{row['path']} {row['build_id'] or ''}" in raw for row in sampled["binaries"]
               if row["path"] in used)


def test_pprof_keeps_every_event_and_folded_says_what_it_leaves_out(anywhere):
    shutil.copy(shared("corpus/perf-data/perf.data.hw_and_sw-3.4"), anywhere.directory / "in")
    events = anywhere.report("in")["profile"]["events"]
    folded = anywhere.call("longpole", "export", "--format", "folded", "in")
    assert "of other events left out" in folded.stderr
    assert sum(int(line.split()[-1]) for line in folded.stdout.splitlines()) == max(
        event["samples"] for event in events)
    anywhere.call("longpole", "export", "--format", "pprof", "-o", "out", "in")
    assert list(pprof_totals(anywhere).values()) == [
        event[key] for event in events for key in ("samples", "period")]


@pytest.mark.parametrize("format", ["folded", "pprof"])
def test_no_samples_is_an_error(anywhere, format):
    anywhere.run("true", flags=("-q", "--no-stacks"))
    failure = anywhere.call("longpole", "export", "--format", format, "-o", "out", status=1)
    assert "longpole.data has no samples" in failure.stderr
    assert not (anywhere.directory / "out").exists()
