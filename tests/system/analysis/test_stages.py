"""Which jobs have stages, on each side of each limit."""

import pytest
from built_jobs import Job, each_way, in_ms


def stage(parent, command, ms):
    """A command that does its work in a child."""
    parent.wait(parent.fork(command).call("cc a.c", ms).exit())


def script(*lengths, seen="switches"):
    job = Job("sh ci.sh", seen, cores=4)
    for index, ms in enumerate(lengths):
        stage(job.root, f"step{index}", ms)
    return job


def lengths(report):
    return [ms for ms, in in_ms(report["stages"], "critical_ns")]


@each_way
def test_a_stage_has_its_shell_and_descendants_and_goes_by_its_command(anywhere, seen):
    job = Job("sh ci.sh", seen)
    stage(job.root.chdir("/src"), "sh ./configure", 600)
    line = job.root.fork("sh -c 'mkdir out; cd out; make all'").call("mkdir out", 100)
    stage(line.chdir("/src/out"), "make all", 1300)
    job.root.wait(line.exit())
    assert in_ms(job.report(anywhere)["stages"],
                 "label", "folder", "start_ns", "end_ns", "critical_ns", "process_count") == [
        ("configure", None, 0, 600, 600, 2), ("make all", "out", 700, 2000, 1400, 4)]


@pytest.mark.parametrize("steps, stages", [
    ([500, 500], [500, 500]), ([500, 499], []),
    ([200] * 8, [200] * 8), ([200] * 9, []),
    ([1000, 899, 101], [1000, 899, 101]), ([1000, 901, 99], [1000, 901]),
    ([2000], []),
])
def test_a_job_of_a_second_has_up_to_8_of_a_twentieth(anywhere, steps, stages):
    assert lengths(script(*steps).report(anywhere)) == stages


@pytest.mark.parametrize("own_work, stages", [(400, [800, 800]), (401, [])])
def test_together_they_have_four_fifths_of_the_path(anywhere, own_work, stages):
    job = script(800, 800)
    job.root.run(own_work)
    assert lengths(job.report(anywhere)) == stages


@pytest.mark.parametrize("overlap, stages", [(200, [1000, 1000]), (201, [])])
def test_others_may_overlap_a_fifth_of_one(anywhere, overlap, stages):
    job = script(1000)
    job.root.fork("lint").run(overlap).exit()
    stage(job.root, "make", 1000)
    assert lengths(job.report(anywhere)) == stages


def test_spans_take_their_place(anywhere):
    job = script(1000)
    with job.root.span("build"):
        stage(job.root, "make", 1000)
    assert lengths(job.report(anywhere)) == []
