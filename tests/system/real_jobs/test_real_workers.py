"""Capture records enough to find the one slow worker of a real pool."""

import os

import pytest
from harness import PYTHON

POOL = """
import multiprocessing, sys, time

def work(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(5000))

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        pool.map(work, [0.5, 0.03, 0.03], 1)
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_with_one_long_item(shell, method, timing):
    shell.write("pool.py", POOL)
    report = shell.record(PYTHON, "pool.py", method)
    if "other_load" in report.kinds("findings"):
        pytest.skip("the machine was too busy to have an idle core")
    with timing:
        assert "slow_worker" in report.kinds("findings")
        assert "Split its longest item" in report.row("findings", "slow_worker")["message"]
