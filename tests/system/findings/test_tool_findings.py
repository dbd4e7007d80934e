"""What is known of common tools, each rule beside a job that looks like it and must not get it."""

import pytest
from built_jobs import Job, each_way, in_ms, ns
from built_machines import MIB, finding, io
from recording_format import Frame


def first(job, shell):
    return job.report(shell)["findings"][0]


def loop(starter, commands, ms, seen="switches", cores=1):
    job = Job(starter, seen, cores=cores)
    job.root.chdir("/src")
    for command in commands:
        job.root.call(command, ms)
    return job


@pytest.mark.parametrize("command, words", [
    ("make all", "run `make -r`"), ("make -r", "likely expanding variables"),
    ("git log -S x", "likely walking the history"), ("git status", "`git status -uno`"),
    ("git diff", "`--no-renames`"), ("git index-pack", "`--depth`"),
    ("dpkg-deb -z9 -b a", "at a high level"), ("dpkg-deb -b a", "compressing the package"),
    ("dpkg-deb -x a.deb b", "likely decompressing"), ("rpmbuild -bb a.spec", "w3.zstdio"),
    ("jar cf a.jar b", "`-0`"), ("cmake -S .", "--profiling-format"), ("ld a.o", "-fuse-ld"),
    ("ar rcs a.a b.o", "thin archive"), ("node /bin/tsc", "`incremental`"),
    ("node /bin/eslint", "`--cache`"), ("sed -f a.sed", "`LC_ALL=C`"), ("grep -f a b", "`-F`"),
    ("awk -f a.awk", "awk program"), ("jq . a.json", "`INDEX`"), ("diff a b", "`cmp`"),
    ("rsync -ac a b", "checksums")])
def test_a_tools_own_cpu_has_a_usual_reason(anywhere, command, words):
    job = Job(command, "readings", cores=2)
    job.root.run(1000)
    assert words in first(job, anywhere)["message"]


def test_a_make_whose_recipes_take_the_time_is_not_blamed(anywhere):
    job = Job("make", cores=1)
    job.root.run(90).call("step", 900)
    assert job.report(anywhere)["findings"] == []


@pytest.mark.parametrize("function, file, words", [
    ("Session.collect", "site-packages/_pytest/main.py", "`norecursedirs`"),
    ("TestLoader._find_tests", "unittest/loader.py", "discovering tests"),
    ("_walk", "os.py", "walking folders")])
def test_frames_that_look_for_files(anywhere, function, file, words):
    job = Job("python3 a.py", cores=2)
    job.root.run_in([Frame(function, f"/usr/lib/python3.11/{file}", "python", 1)], 1000)
    assert words in first(job, anywhere)["message"]


@pytest.mark.parametrize("command, other_ms, saving", [
    ("dpkg-deb -z9 -b a", 0, 240), ("dpkg-deb -z9 -b a", 150, None), ("dpkg-deb -b a", 0, None)])
def test_an_option_that_costs_a_whole_short_job(anywhere, command, other_ms, saving):
    job = Job("sh job.sh", cores=2)
    job.root.run(other_ms).call(command, 300)
    savings = in_ms(job.report(anywhere)["findings"], "kind", "saving_ns")
    assert savings == ([("wasted_work", saving)] if saving else [])


@each_way
@pytest.mark.parametrize("command, name", [
    ("git -C docs log -1 -- {}.md", "git log"), ("pip install p{}", "pip install")])
def test_one_run_for_each_item(anywhere, seen, command, name):
    job = loop("perl site.pl", map(command.format, range(20)), 50, seen)
    saving, message = finding(job.report(anywhere), "run_per_item")
    assert saving == 950 and f"ran `{name}` 20 times" in message and "one run for all" in message


def test_an_archive_that_grows_by_one_member_at_a_time(anywhere):
    job = loop("sh link.sh", (f"ar rcs libcore.a {n}.o" for n in range(20)), 50)
    saving, message = finding(job.report(anywhere), "run_per_item")
    assert saving == 950 and "rewrites the archive" in message


@pytest.mark.parametrize("command, count", [
    ("git log {}.md", 5), ("git blame {}.md", 20), ("ar rcs lib{}.a a.o", 20)])
def test_few_runs_or_runs_that_cannot_be_joined(anywhere, command, count):
    job = loop("perl site.pl", map(command.format, range(count)), 50)
    assert not finding(job.report(anywhere), "run_per_item")


@pytest.mark.parametrize("others, words", [
    (0, "`docker build` 10 times"), (1, "`docker` (mostly `docker build`) 11 times"),
    (5, "`docker` 15 times")])
def test_runs_go_by_the_subcommand_that_they_share(anywhere, others, words):
    commands = [f"docker {'build' if i < 10 else 'push'} a{i}" for i in range(10 + others)]
    assert words in first(loop("sh job.sh", commands, 100, cores=2), anywhere)["message"]


@each_way
def test_work_before_an_exec_is_the_parents(anywhere, seen):
    job = Job("inst", seen, cores=2)
    job.root.chdir("/src")
    for _ in range(20):
        child = job.root.fork().run(50)
        child.report_calls("close", None, 10**5, ns(25), ns(50), "failed", -1)
        job.root.wait(child.run(1).exec("sh -c setup").run(1).exit())
    report = job.report(anywhere)
    assert report.kinds("findings") == ["system_time"]
    assert report["findings"][0]["subject"] == "inst"
    assert "`close_range`" in report["findings"][0]["message"]


@pytest.mark.parametrize("lengths, reads, saving", [
    ([250] * 4, 200, 750), ([250] * 2, 200, 250), ([250], 200, None), ([99] * 8, 200, None),
    ([250] * 4, 20, None), ([100, 400, 500, 600], 200, None),
], ids=["headers", "two", "one", "small units", "one large source", "their own code"])
def test_compiles_that_pay_for_shared_headers(anywhere, lengths, reads, saving):
    job = Job("make", cores=1)
    for number, ms in enumerate(lengths):
        child = job.root.fork(f"cc1plus {number}.cc").run(ms)
        job.root.wait(io(child, reads=reads, read_bytes=MIB).exit())
    found = finding(job.report(anywhere), "shared_headers")
    assert (found and found[0]) == saving


def test_the_compiles_beside_the_path_gain_too(anywhere):
    job = Job("make -j2", cores=2)
    children = [job.root.fork(f"cc1plus {ms}.cc").run(ms) for ms in (390, 400)]
    for child in children:
        job.root.wait(io(child, reads=200, read_bytes=MIB).exit())
    assert finding(job.report(anywhere), "shared_headers")[0] == pytest.approx(195, rel=0.1)


def test_many_short_joins_are_a_thread_for_each_task(anywhere):
    job = Job("tasks", cores=2)
    job.root.repeat("pthread_join", 2000, 0.25, between=0.05)
    assert "a thread for each small task" in first(job, anywhere)["message"]


def test_a_scan_that_hits_the_last_millisecond_of_curls_timeout(anywhere):
    job = Job("curl")
    server = job.object("tcp", "127.0.0.1:80")
    for ms in 199, 1, 800:
        job.root.wait_in("poll", ms, server, "api", outcome="timed_out").run(0.1)
    assert "`-H Expect:`" in first(job, anywhere)["message"]


def test_a_long_call_beside_the_path_does_not_hide_later_ones(anywhere):
    job = Job("sh job.sh", cores=2)
    job.root.fork("backup").wait_in("fsync", 1000, job.object("file", "/srv/a")).exit()
    writer, file = job.root.fork("load"), job.object("file", "/srv/b")
    for _ in range(1000):
        writer.run(0.5).wait_in("fsync", 1.5, file)
    job.root.wait(writer.exit())
    assert "1,000" in finding(job.report(anywhere), "fsync")[1]
