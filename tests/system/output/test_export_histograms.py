"""The latencies of forks, in HdrHistogram's formats."""

import os
import shutil
import subprocess

import pytest
from built_jobs import Job
from harness import shared
from recording_format import FORK

HDR_JAR = "/usr/share/java/hdrhistogram.jar"


def save_forks(shell, latencies_us):
    job = Job("make")
    for latency in latencies_us:
        job.root.add(FORK, 0, latency * 1000)
    job.save(shell)


def test_hgrm_equals_the_corpus(anywhere):
    save_forks(anywhere, map(int, shared("corpus/hdr/fork-like.values.txt").read_text().split()))
    assert anywhere.call("longpole", "export", "--format", "hgrm").stdout == shared(
        "corpus/hdr/fork-like.hgrm").read_text()


def test_overflow_is_counted(anywhere):
    save_forks(anywhere, [100, 61_000_000])
    report = anywhere.report()
    assert (report["forks"]["timed"], report["forks"]["overflow"]) == (2, 1)
    assert "fork_overflow" in report.kinds("gaps")


@pytest.mark.parametrize("count", [1, 1000, 30000])
def test_java_reads_the_hlog_and_prints_our_hgrm(anywhere, count):
    if not (shutil.which("java") and os.path.exists(HDR_JAR)):
        pytest.skip("libhdrhistogram-java or java is not installed")
    save_forks(anywhere, [1 + i * i * 7919 % 90001 for i in range(count)])
    anywhere.call("longpole", "export", "--format", "hlog", "-o", "forks.hlog")
    subprocess.run(["java", "-cp", HDR_JAR, "org.HdrHistogram.HistogramLogProcessor", "-i",
                    "forks.hlog", "-o", "java", "-outputValueUnitRatio", "1000"],
                   cwd=anywhere.directory, check=True)
    theirs = (anywhere.directory / "java.hgrm").read_text()
    ours = anywhere.call("longpole", "export", "--format", "hgrm").stdout
    assert f"Total count    = {count:12}" in theirs
    assert theirs.endswith(ours)
