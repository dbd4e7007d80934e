"""The CPU time of a job over its intervals."""

import recording_format as kinds
from built_jobs import RUNNING, UNTRACKED
from recording_format import MS, Recording


def test_cpu_that_a_reading_and_the_switches_both_hold_is_counted_once(anywhere):
    recording = Recording()
    recording.start(("job",), "probe,perf")
    recording.add(0, kinds.PROCESS_START, 1, -1, 1, 0, False)
    recording.add(10 * MS, kinds.USAGE, 1, 10 * MS)
    recording.add(10 * MS, kinds.SWITCH, 1, RUNNING)
    recording.add(100 * MS, kinds.SWITCH, 1, UNTRACKED)
    recording.add(100 * MS, kinds.EXIT, 1, 0)
    recording.add(100 * MS, kinds.REAP, 0, 1, 0, 80 * MS, 0, 0)
    recording.add(100 * MS, kinds.JOB_END, 0, 0)
    anywhere.write("longpole.data", "").write_bytes(recording.encode())
    report = anywhere.report()
    spread_ns = sum(row["cpu_ns"] for row in report["utilisation"])
    assert 80 * MS - len(report["utilisation"]) <= spread_ns <= report["job"]["cpu_ns"] == 80 * MS
