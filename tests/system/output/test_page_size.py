"""The HTML page of a very large input is small, still adds up, and says what it merged."""

import random
import re
import subprocess

import acrn_traces
import pytest
from built_jobs import Job
from harness import BUILD
from page import ROW


def test_many_intervals_are_merged_without_changing_the_rate(page):
    page.open(b"".join(b"%d.000000000,100,,faults,1000,100.00,,\n" % second
                       for second in range(1, 30_001)))
    assert "every 2 intervals are merged" in page.text("#merged")
    assert "of its 30,000 rows" in page.text("#merged")
    assert page.text("figcaption").endswith("peak 100/s")


def test_many_processes_are_merged(page):
    page.open(subprocess.check_output([BUILD / "tests/write_recording"], input=b"300\n" * 100_000))
    assert page.path.stat().st_size < 10e6
    assert "Of 100,001 processes, 88,001 of the shorter" in page.text("#merged")
    assert "has 200,000 segments" in page.text("#merged")
    page.click(*page.on_timeline(0.9, 1))
    assert re.fullmatch(r"\d+ processes", page.text("#details h3"))


def test_a_deep_chain_with_long_arguments(page):
    job = Job("deep")
    chain = [job.root]
    for level in range(2, 10_001):
        chain.append(chain[-1].run(0.001).fork(["sh", f"level-{level}.", "x" * 500]))
    job.root.run(10)
    page.open(job.encode())
    page.search("level-10000.")
    page.press("Enter")
    assert "Pid\n10000" in page.text("#details")
    assert page.each("#timeline .surface", "e.scrollTop")[0] > 9900 * ROW
    assert "command lines are cut after" in page.text("#merged")


def test_many_spans_and_samples_are_merged_and_still_add_up(page):
    job = Job("busy", seen="wakers")
    busy = job.root.run_in(["hot"], 400_000)
    stacks = [["cold"]]
    chooser = random.Random(1)
    for number in range(25_000):
        stacks.append([*chooser.choice(stacks), f"f{number}"])
        step = busy.begin("step")
        busy.run_in(stacks[-1], 4).end(step)
    page.open(job.encode())
    assert page.path.stat().st_size < 10e6
    for words in "Of 25,000 spans", "(rare calls)", "The 500,000 samples are merged":
        assert words in page.text("#merged")
    page.click("#flame canvas", 0.9, 2.5 * ROW)
    assert page.text("#frame").startswith("cold · 100,000 samples: 20%")


def test_turns_past_the_limit_are_added_up(page):
    page.open(b"".join(acrn_traces.turns(*[("vm1", 3000), ("vm2", 1000)] * 100_000)))
    assert "200,000 turns" in page.text("#merged") and page.path.stat().st_size < 1 << 20
    page.click(*page.on_cpu_row(0.5, 0))
    share = re.search(r"([\d.]+)% of this stretch", page.text("#details dl"))[1]
    assert page.text("#details h3") == "vm1" and float(share) == pytest.approx(75, abs=1)
