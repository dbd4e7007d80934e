"""The recordings that `make truth` stored, and the rules by which it scores and stores them."""

import socket
import tarfile

import pytest
from harness import BUILD
from recording_format import DIRECTORY, FILE_HEADER, chunk, record, zstd

from tests.truth import predictions, savings
from tests.truth.archive import ARCHIVE, private_text_in, store
from tests.truth.edges import Comparison
from tests.truth.job import MODES, Job, load_jobs
from tests.truth.referee import Segment, agreement
from tests.truth.score import Verdict, judge
from tests.truth.strace import Trace
from tests.truth.trials import Configuration, load_trials

SLOW = Job("file", "slow", "sleep 1", cause="It sleeps.", mended="true", expect=["sleep", "timer"],
           expect_with_perf=["main"])
HEALTHY = Job("file", "healthy", "true")


def write_recording(path, directory):
    records = record(DIRECTORY, 1, [1 << 40, -1]) + record(DIRECTORY, 1, text=directory)
    path.write_bytes(FILE_HEADER + chunk(0, zstd(records), len(records)))
    return path


@pytest.mark.skipif(not ARCHIVE.exists(), reason=f"`make truth` has not stored {ARCHIVE.name}")
def test_each_stored_recording_still_scores(tmp_path):
    runs = {job.recording_name(mode): (job, mode) for job in load_jobs() for mode in MODES}
    recording = tmp_path / "longpole.data"
    verdicts = []
    with tarfile.open(ARCHIVE) as tar:
        for member in tar:
            recording.write_bytes(tar.extractfile(member).read())
            verdicts.append(judge(BUILD / "bin/longpole", *runs[member.name], recording))
    assert verdicts
    misses = [str(verdict) for verdict in verdicts if not verdict.is_right]
    assert not misses, "\n".join(misses)


def test_no_job_accepts_a_finding_that_only_quotes_its_command():
    jobs = [job for job in load_jobs() if job.is_slow and not job.is_blind]
    assert jobs
    assert [job.name for job in jobs
            if Verdict(job, "no-perf", None, 1, f"`{job.command}` took 1 s.").is_right] == []


@pytest.mark.parametrize("job, mode, said, is_right", [
    (SLOW, "no-perf", "`sleep` waited on a timer.", True),
    (SLOW, "perf", "`sleep` waited on a timer.", False),
    (SLOW, "perf", "`sleep` waited on a timer in main.", True),
    (SLOW, "no-perf", "`sleep` used one core.", False),
    (SLOW, "no-perf", None, False),
    (HEALTHY, "perf", None, True),
    (HEALTHY, "perf", "`true` used one core.", False),
])
def test_what_scores(job, mode, said, is_right):
    assert Verdict(job, mode, None, 1, said).is_right == is_right


@pytest.mark.parametrize("text, private", [
    ("/home/ann/src", "/home/"), ("-I/work/lib", "/work/"), ("HOME=/root", "/root"),
    ("ann@atlas:22", "atlas"), ("/var/tmp/project", None), ("./work", None), ("atlas_init", None),
])
def test_private_text_is_found(tmp_path, monkeypatch, text, private):
    monkeypatch.setattr(socket, "gethostname", lambda: "atlas.example")
    assert private_text_in(write_recording(tmp_path / "a.data", text)) == private


def test_only_small_right_and_public_recordings_are_stored(tmp_path):
    def verdict(name, directory="/srv", said=None):
        return Verdict(HEALTHY, "perf", write_recording(tmp_path / name, directory), 1, said)

    large = verdict("large")
    large.recording.write_bytes(bytes(13 << 10))
    store([verdict("good"), verdict("private", "/home/ann"), verdict("miss", said="Slow."), large],
          tmp_path / "stored.tar.xz")
    with tarfile.open(tmp_path / "stored.tar.xz") as tar:
        assert [(member.name, member.uname) for member in tar] == [("good", "")]


def test_the_referee_counts_the_time_that_two_paths_share():
    truth = [Segment(0, 30, 1, 1), Segment(30, 90, 2, 2), Segment(90, 130, 1, 1)]
    path = [Segment(10, 40, 1, 1), Segment(40, 70, 2, 2), Segment(70, 110, 2, 3)]
    job = Segment(10, 110, None, None)
    assert [agreement(truth, path, by, job) for by in ("pid", "tid")] == [0.7, 0.5]


def test_predictions_add_up():
    def of_100(recorded_as, predicted, low, high, replayed):
        return predictions.Prediction("job", recorded_as, "--jobs 2", 100, predicted, low, high,
                                      200, replayed, predicted and predicted / 1000)

    rows = [of_100("a", 104, 100, 110, 202), of_100("a", 85, 80, 99, 202),
            of_100("b", 130, 90, 140, 190), of_100("c", None, None, None, 280)]
    assert list(predictions.summary(rows).values()) == [
        "4", "15.0%", "30.0%", "1", "2 of 3 (67%)", "1", "5.0%", "40.0%", "10.4%"]
    assert [row.row()[-1] for row in rows] == ["+4.0%", "-15.0%", "**+30.0%**", "-"]


@pytest.mark.parametrize("before, after, options", [
    ({"jobs": 1, "cores": 1}, {"jobs": 4}, "--jobs 4 --cores 2"),
    ({"faster": {"cc": 4}}, {}, "--faster cc=0.25"),
    ({}, {"without": "docs"}, "--without docs"),
    ({"without": "docs"}, {}, ""),
    ({"jobs": 1}, {"jobs": 2, "without": "docs"}, ""),
])
def test_what_whatif_is_asked(before, after, options):
    assert Configuration(**before).options_to(Configuration(**after)) == options.split()


def test_each_change_to_a_step_is_really_made():
    changes = [each for trial in load_trials() for each in trial.configurations
               if each.faster or each.without]
    assert changes and all(each.made_by for each in changes)


def test_only_the_savings_of_right_findings_are_scored():
    verdicts = [Verdict(SLOW, "no-perf", None, 3, said, "timer", saving_ns) for said, saving_ns in [
        ("sleep timer", 2.5e9), ("sleep timer", 1.1e9), ("sleep timer", None), ("Wrong.", 2e9)]]
    assert savings.summary(savings.of(verdicts, {"slow": 1})).split() == [
        "1", "of", "3", "(33%)", "1", "35%"]


def test_an_edge_is_invented_unless_data_passed():
    comparison = Comparison("job", 4, known={("a", "b"), ("b", "c"), ("c", "d")},
                            passed={("a", "b"): "a.o", ("b", "c"): "b.a", ("a", "c"): "a.o"},
                            found={("a", "b"), ("a", "c"), ("c", "d")})
    assert comparison.row() == ["job", "4", "3", "1 of 2 (50%)", "1 of 1 (100%)", "1"]
    assert comparison.mistakes() == ["MISSED in job: b -> c, through b.a",
                                     "INVENTED in job: c -> d"]


def test_strace_follows_a_program_through_a_rename(tmp_path):
    log = tmp_path / "log"
    log.write_text("""\
1 openat(AT_FDCWD</b>, "new", O_RDWR|O_CREAT|O_TRUNC, 0666 <unfinished ...>
)    = 3</b/new>
2 rename("new", "tool") = 0
1 vfork()    = 2
1 vfork()    = 3
3 execve("./tool", ["./tool"], 0x1 /* 4 vars */) = 0
""")
    assert list(Trace(log).flows()) == [(1, 2, "/b/new"), (2, 3, "/b/tool")]
