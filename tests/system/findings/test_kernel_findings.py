"""Time in the kernel, each kind beside a healthy job that looks like it."""

import pytest
from built_jobs import Job, each_way, ns
from built_machines import MIB, exit_with_faults, finding, io, resources
from recording_format import Frame


def worked(command, system, seen="readings"):
    """A job of one process that ran for a second."""
    job = Job(command, seen, cores=1)
    resources(job.root.run(1000), system=system)
    return job


def timed(job, call, on, count, ms, outcome="done", size=-1):
    job.root.report_calls(call, on, count, ns(ms), ns(1000), outcome, size)


@each_way
@pytest.mark.parametrize("command, words", [
    ("dd", "`bs=1M`"), ("bash load.sh", "A shell's `read`"), ("load", "Read through a buffer")])
def test_tiny_reads(anywhere, seen, command, words):
    job = worked(command, 600, seen)
    io(job.root, reads=10**6, read_bytes=10**6)
    report = job.report(anywhere)
    saving, message = finding(report, "tiny_io")
    assert report.kinds("findings") == ["tiny_io"] and saving == 900
    assert "1,000,000 reads of about 1 byte each" in message and words in message


@pytest.mark.parametrize("count, each, system, is_tiny", [
    (10**6, 512, 600, True), (10**6, 513, 600, False), (9999, 1, 600, False),
    (10**6, 1, 70, False)])
def test_what_counts_as_tiny(anywhere, count, each, system, is_tiny):
    job = worked("dump", system)
    io(job.root, writes=count, written_bytes=count * each)
    assert bool(finding(job.report(anywhere), "tiny_io")) == is_tiny


def test_tiny_writes_name_their_file(anywhere):
    job = worked("dump", 300)
    timed(job, "write", job.object("file", "/srv/out.csv"), 200000, 300, size=200000 * 40)
    assert "200,000 writes of about 40 bytes each to `/srv/out.csv`" in finding(
        job.report(anywhere), "tiny_io")[1]


def test_a_reader_that_keeps_pace_is_not_blamed(anywhere):
    job = Job("sh job.sh", "readings")
    writer, reader = job.root.fork("dump").run(990), job.root.fork("gzip").run(1000)
    io(resources(writer, system=600), writes=400000, written_bytes=4 * 10**6).exit()
    io(resources(reader, system=600), reads=300000, read_bytes=4 * 10**6).exit()
    job.root.wait(writer, reader)
    assert [(row["kind"], row["subject"]) for row in job.report(anywhere)["findings"]] == [
        ("tiny_io", "dump")]


@pytest.mark.parametrize("command", ["cp a b", "backup"])
def test_bulk_transfers_are_healthy(anywhere, command):
    job = worked(command, 950)
    io(job.root, 16000, 1000 * MIB, 16000, 1000 * MIB)
    assert not {"tiny_io", "system_time"} & set(job.report(anywhere).kinds("findings"))


@pytest.mark.parametrize("passes, size, saving", [
    (100, MIB, 900), (10, MIB, 200), (9, 10 * MIB, None)])
def test_a_file_that_is_read_again_and_again(anywhere, passes, size, saving):
    job = worked("report", 100)
    timed(job, "read", job.object("file", "/srv/rates.json", size=size), passes, 100,
          size=passes * size)
    found = finding(job.report(anywhere), "repeated_reads")
    assert found is saving is None or (
        found[0] == saving and f"`/srv/rates.json`, about {passes} times over" in found[1])


def test_opens_stand_for_the_reads_of_stdio(anywhere):
    job = worked("report", 400)
    timed(job, "open", job.object("file", "/etc/app.conf", size=500), 50000, 200)
    io(job.root, reads=100000, read_bytes=50000 * 500)
    report = job.report(anywhere)
    assert report.kinds("findings") == ["repeated_reads"]
    assert "about 50,000 times over" in finding(report, "repeated_reads")[1]


@pytest.mark.parametrize("command, call, outcome, ms, words", [
    ("scan", "stat", "done", 400, "Visit each file once"),
    ("scan", "open", "failed", 400, "100% of them failed"),
    ("scan", "unlink", "done", 400, "fewer and larger files"),
    ("scan", "stat", "done", 149, None), ("tar cf a.tar b", "open", "done", 400, None)])
def test_storms_of_lookups(anywhere, command, call, outcome, ms, words):
    job = worked(command, 450)
    timed(job, call, job.object("folder", "/srv/tree"), 300000, ms, outcome)
    found = finding(job.report(anywhere), "file_lookups")
    assert found is words is None or (found[0] == 800 and words in found[1])
    assert not found or f"300,000 calls of {call}, most in `/srv/tree`" in found[1]


@pytest.mark.parametrize("system, peak, saving, words", [
    (600, 64, 600, "allocates and frees"), (600, 1024, 300, "for the first time"),
    (400, 1024, None, None), (150, 64, None, None)])
def test_page_faults(anywhere, system, peak, saving, words):
    job = worked("resize", system)
    exit_with_faults(job.root, minor=256 * 1024, peak=peak * MIB)
    found = finding(job.report(anywhere), "page_faults")
    assert found is saving is None or (found[0] == saving and words in found[1])


@pytest.mark.parametrize("system, saving", [(500, 250), (499, None)])
def test_system_time_that_nothing_else_explains(anywhere, system, saving):
    job = worked("ask", system)
    io(job.root, reads=2000, read_bytes=2000 * 1024)
    found = finding(job.report(anywhere), "system_time")
    assert found is saving is None or (found[0] == saving and "2,000 reads" in found[1])


@pytest.mark.parametrize("system, saving", [(250, 500), (600, 900), (249, None)])
def test_a_loop_that_closes_every_descriptor(anywhere, system, saving):
    job = worked("spawn", system)
    timed(job, "close", None, 10**6, system, "failed")
    found = finding(job.report(anywhere), "system_time")
    assert found is saving is None or (found[0] == saving and "`close_range`" in found[1])


@pytest.mark.parametrize("functions, words", [
    ("__GI___getrandom", "`getrandom` (libc.so.6), called from `main` (prog). Ask for many"),
    ("__munmap", "Map memory once"), ("__ioctl", "`strace -c -f`"),
    ("__tz_convert tzset_internal __GI___fstatat64", "set `TZ=:/etc/localtime`"),
    ("getpwuid __lseek64", "keep the answers"), ("fseek __lseek64", "use `pread`")])
def test_samples_show_which_system_call_it_was(anywhere, functions, words):
    job = Job("./prog", cores=1)
    frames = [Frame("main", "/w/prog"),
              *(Frame(name, "/lib/libc.so.6") for name in functions.split())]
    resources(job.root.run_in(frames, 1000), system=600)
    assert words in finding(job.report(anywhere), "system_time")[1]
