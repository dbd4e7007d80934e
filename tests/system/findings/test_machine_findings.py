"""Limits of the machine, each beside a healthy job that looks like it."""

import pytest
import recording_format as kinds
from built_jobs import Job, each_way, in_ms, ns
from built_machines import MIB, exit_with_faults, finding, machine, resources
from recording_format import MS, UNKNOWN

SH = "sh job.sh"


def crowd(job, count, times=16, running=25, queued=25, **figures):
    workers = [resources(job.root.fork("crunch"), **figures) for _ in range(count)]
    job.root.wait(*[worker.share(times, running, queued).exit() for worker in workers])


def test_an_old_recording_has_no_figures(anywhere):
    job = Job(SH)
    job.root.run(10)
    report = job.report(anywhere)
    assert report["job"]["throttled_ns"] is report["job"]["peak_rss_bytes"] is None
    assert report["processes"][0]["system_ns"] is None


def test_the_peak_is_of_the_processes_that_ran_at_once(anywhere):
    job = Job(SH)
    machine(job)
    crowd(job, 2, rss=30 * MIB, system=7)
    crowd(job, 1, rss=50 * MIB)
    report = job.report(anywhere)
    assert (report["job"]["peak_rss_bytes"], report["job"]["throttled_ns"]) == (60 * MIB, 0)
    assert report["processes"][1]["system_ns"] == 7 * MS


@each_way
@pytest.mark.parametrize("summed", [750, 1400])
def test_a_quota_holds_the_job_for_no_longer_than_it_queued(anywhere, seen, summed):
    job = Job("crunch", seen, cores=1)
    job.root.share(10, running=25, queued=75)
    machine(job, busy=250, idle=1750)
    job.add(0, kinds.CPU_QUOTA, 0, 1, ns(25), ns(100), 10, ns(summed), text="ci")
    report = job.report(anywhere)
    saving, message = finding(report, "cpu_quota")
    assert report.kinds("findings") == ["cpu_quota"]
    assert (saving, report["job"]["throttled_ns"]) == (725 if seen == "readings" else 750, 750 * MS)
    assert "cgroup `ci`" in message and "0.25 CPUs (25.0 ms in every 100 ms)" in message
    assert "busy with other work" not in anywhere.call("longpole", "report").stdout


def test_a_quota_that_throttled_only_others_is_no_finding(anywhere):
    job = Job("crunch", cores=1)
    job.root.run(50).block(950, "disk")
    machine(job)
    job.add(0, kinds.CPU_QUOTA, 0, 1, ns(25), ns(100), 10, ns(750))
    report = job.report(anywhere)
    assert not finding(report, "cpu_quota") and report["job"]["throttled_ns"] == 0


@pytest.mark.parametrize("allowed, workers, idle, words", [
    (2, 2, 800, "set inside the job"), (1, 2, 800, "inherited"), (2, 2, 0, None),
    (2, 1, 800, None)])
def test_a_mask_costs_only_if_threads_queued_beside_idle_cpus(anywhere, allowed, workers, idle,
                                                              words):
    job = Job(SH, cores=allowed)
    resources(job.root, cpus=1)
    first = job.root.fork("crunch").share(16, running=25, queued=25).exit()
    others = [job.root.fork("crunch") for _ in range(workers - 1)]
    for other in others:
        for _ in range(16):
            other.run(25).queue(25)
    job.root.wait(first, *[other.exit() for other in others])
    machine(job, allowed=allowed, busy=800, idle=idle)
    found = finding(job.report(anywhere), "affinity")
    assert found is words is None or (390 <= found[0] <= 400 and words in found[1])


@each_way
@pytest.mark.parametrize("others, stolen, nice, words", [
    (1200, 0, 0, "Stop that work"), (1200, 700, 0, "hypervisor"), (1200, 0, 19, "nice level 19"),
    (200, 0, 0, None)])
def test_other_load_is_measured(anywhere, seen, others, stolen, nice, words):
    job = Job(SH, seen)
    crowd(job, 1, nice=nice)
    machine(job, busy=400 + others, stolen=stolen)
    found = finding(job.report(anywhere), "other_load")
    text = " ".join(anywhere.call("longpole", "report").stdout.split())
    assert found is words is None or (found[0] == 400 and words in found[1])
    assert ("other work on the machine kept 1.50 cores busy" in text) == bool(words)
    assert "probably" not in text


@pytest.mark.parametrize("command, running, queued, savings", [
    ("grep a big", 25, 25, [("hot_function", 560), ("other_load", 400)]),
    ("grep a big", 25, 75, [("other_load", 1200), ("hot_function", 1120)]),
    ("crunch", 40, 25, [("other_load", 400), ("serial", 320)]),
    ("grep a big", 24, 8, []), ("crunch", 30, 10, [])])
def test_other_load_and_the_jobs_own_faults_are_ranked_by_their_savings(anywhere, command, running,
                                                                        queued, savings):
    job = Job(command)
    job.root.share(16, running, queued)
    machine(job, busy=32 * (running + queued))
    assert in_ms(job.report(anywhere)["findings"], "kind", "saving_ns") == savings


@each_way
@pytest.mark.parametrize("count", [4, 8])
def test_more_even_work_than_cores_is_healthy(anywhere, seen, count):
    job = Job("make -j8", seen)
    crowd(job, count, running=50 / (count / 2), queued=50 - 50 / (count / 2), preemptions=100)
    machine(job, busy=1600)
    assert job.report(anywhere)["findings"] == []


@pytest.mark.parametrize("preemptions, saving", [(16000, 160), (15999, None)])
def test_heavy_switching(anywhere, preemptions, saving):
    job = Job(SH)
    crowd(job, 4, preemptions=preemptions)
    found = finding(job.report(anywhere), "oversubscribed")
    assert found is saving is None or (found[0] == saving and "64,000 times" in found[1])


@pytest.mark.parametrize("pool", ["OpenMP", ""])
def test_a_pool_of_threads_in_each_worker(anywhere, pool):
    """One of them outlasts the other."""
    job = Job(SH, cores=1)
    workers = [resources(job.root.fork("fit"), threads=2, pool=pool) for _ in range(2)]
    for worker in workers:
        worker.thread().share(16, running=25, queued=25).exit()
        worker.share(16, running=25, queued=25)
    workers[0].exit()
    workers[1].thread().share(17, running=25, queued=25).exit()
    workers[1].share(17, running=25, queued=25).exit()
    job.root.wait(*workers)
    found = finding(job.report(anywhere), "oversubscribed")
    assert bool(found) == bool(pool)
    assert not pool or found[1].startswith("2 runs of `fit` at once each had 2 threads")
    assert not pool or "`OMP_NUM_THREADS=1`" in found[1]


@each_way
def test_a_long_step_that_short_ones_starved(anywhere, seen):
    job = Job("make -j8", seen)
    short = [job.root.fork("cc a.c").share(16, running=12.5, queued=37.5).exit() for _ in range(7)]
    long = job.root.fork("cc big.c").share(16, running=12.5, queued=37.5).run(1600).exit()
    job.root.wait(long, *short)
    saving, message = finding(job.report(anywhere), "oversubscribed")
    assert saving == 600
    assert message.startswith(f"`cc big.c` waited {saving} ms for a core")


@pytest.mark.parametrize("rss, reread, words", [
    (400, 3000, "4 processes of up to 400 MiB at once: run 2 at a time"),
    (10, 3000, "Work on less data"), (10, 100, None)])
def test_a_memory_limit_counts_if_pages_were_needed_again(anywhere, rss, reread, words):
    job = Job(SH, cores=4)
    job.root.wait(*[resources(job.root.fork("link"), rss=rss * MIB).run(200).block(800, "disk")
                    .exit() for _ in range(4)])
    machine(job)
    job.add(0, kinds.MEMORY_LIMIT, 0, 1, 1000 * MIB, 50, 0, reread * MIB, UNKNOWN, text="ci")
    found = finding(job.report(anywhere), "short_of_memory")
    assert found is words is None or (found[0] == 800 and words in found[1])


@pytest.mark.parametrize("major, saving", [(50000, 700), (999, None)])
def test_swapping_counts_if_it_was_the_job_that_faulted(anywhere, major, saving):
    job = Job("sort", cores=1)
    exit_with_faults(job.root.run(400).block(600, "disk"), major=major)
    machine(job, swapped=500 * MIB, stall=700)
    found = finding(job.report(anywhere), "short_of_memory")
    assert found is saving is None or (found[0] == saving and "read back from swap" in found[1])
