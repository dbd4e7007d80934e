"""Starts, forks and work that is done again, each beside a healthy job that looks like it.

The jobs have one core unless they say otherwise, so that none is told to use more.
"""

import pytest
from built_jobs import Job, each_way, in_ms
from recording_format import Frame

MIB = 1 << 20


def savings(report):
    return dict(in_ms(report["findings"], "kind", "saving_ns"))


def only(report, kind):
    assert report.kinds("findings") == [kind]
    return report["findings"][0]


def loop(starter, command, lengths, seen="switches"):
    """`{}` in the command stands for the number of the run."""
    job = Job(starter, seen, cores=1)
    job.root.chdir("/src")
    for number, ms in enumerate(lengths):
        job.root.call(command and command.replace("{}", str(number)), ms)
    return job


@each_way
@pytest.mark.parametrize("count, other_work, saving", [
    (51, 0, 100), (50, 0, None), (101, 1798, 200), (101, 1799, None)])
def test_many_starts_must_save_a_tenth_and_100_ms(anywhere, seen, count, other_work, saving):
    job = loop("xargs", "grep x {}.txt", [2] * count, seen)
    job.root.run(other_work)
    assert savings(job.report(anywhere)) == ({"many_starts": saving} if saving else {})


@pytest.mark.parametrize("odd, count", [([24], 100), ([40], 99), ([24] * 20, 99)])
def test_the_odd_slower_start_still_counts(anywhere, odd, count):
    report = loop("sh job.sh", "basename {}", [2] * 99 + odd).report(anywhere)
    assert only(report, "many_starts")["message"].startswith(f"{count} starts of `basename`")


@pytest.mark.parametrize("starter, command, lengths, words", [
    ("find src", "grep x {}.txt", [2] * 100,
     "100 starts of `grep` by `find src` took 200 ms (100% of the job). Each used 2.00 ms of CPU, "
     "which is likely mostly start-up. End `-exec` with `{} +`"),
    ("xargs -n1", "sed s/a/b/ {}.txt", [2] * 100, "drop `-n1`"),
    ("sh job.sh", "date +%s", [2] * 100, "Use the shell's built-ins"),
    ("sh job.sh", None, [2] * 100, "100 starts of subshells by `sh job.sh`"),
    ("sh job.sh", "git log -1 {}.c", [4] * 100, "Give one `git` all the paths"),
    ("sh job.sh", "java Convert {}", [120] * 20, "let that one run loop over all the inputs"),
    ("sh job.sh", "java Filter", [120] * 20, "20 starts of `java Filter`"),
    ("sh job.sh", "node lint.js {}", [60] * 40, "40 starts of `node lint.js`"),
    ("make", "python3 gen.py {}", [25] * 40, "Let one rule handle many files"),
    ("python3 job.py", "cp {}.txt out", [2] * 100, "in Python itself"),
    ("python3 job.py", None, [3] * 100, "100 forked copies of `python3 job.py`"),
    ("bash ./configure", None, [2] * 100, "CONFIG_SHELL=/bin/dash"),
], ids=lambda value: value[:16] if isinstance(value, str) else "")
def test_the_remedy_is_the_starters(anywhere, starter, command, lengths, words):
    report = loop(starter, command, lengths).report(anywhere)
    assert words in only(report, "many_starts")["message"]


@pytest.mark.parametrize("command, lengths", [
    ("convert-one {}.txt", [7] * 100), ("python3 fit.py {}", [61] * 40),
    ("python3 fit.py {}", [10, 55, 55, 55, 55] * 8), ("java Fit {}", [150] * 5),
    ("gcc -c {}.c", [2] * 200),
], ids=["no runtime", "long runs", "runs that vary", "few runs", "a compiler"])
def test_small_units_of_real_work_are_no_starts(anywhere, command, lengths):
    assert savings(loop("sh job.sh", command, lengths).report(anywhere)) == {}


@each_way
def test_a_parallel_build_of_small_units_is_healthy(anywhere, seen):
    job = Job("make -j2", seen)
    job.root.chdir("/src")
    for pair in range(60):
        shells = [job.root.fork(f"sh -c 'mkdir -p out; cc -c {pair}{side}.c'") for side in "ab"]
        for shell, side in zip(shells, "ab"):
            driver = shell.run(1).call("mkdir -p out", 1).fork(f"cc -c {pair}{side}.c").run(1)
            driver.call(f"cc1 {pair}{side}.c", 5).call(f"as -o {pair}{side}.o", 2)
            shell.wait(driver.exit()).exit()
        job.root.wait(*shells)
    assert savings(job.report(anywhere)) == {}


def test_the_programs_of_a_loop_count_together_through_their_wrappers(anywhere):
    job = Job("sh job.sh", cores=1)
    for _ in range(30):
        subshell = job.root.call("sed x", 2).fork().run(1)
        job.root.wait(subshell.call("basename", 1.5).exit())
    finding = only(job.report(anywhere), "many_starts")
    assert finding["subject"] == "sed"
    assert finding["message"].startswith(
        "90 starts of short programs (30 of `sed`, 30 of `basename`, 30 subshells) by `sh job.sh`")


@pytest.mark.parametrize("importing, saving", [(150, 1350), (90, None)])
def test_samples_show_a_start_that_is_longer_than_usual(anywhere, importing, saving):
    job = Job("sh job.sh", cores=1)
    main = Frame("<module>", "/usr/bin/fit.py", "python")
    loader = Frame("_find_and_load", "<frozen importlib._bootstrap>", "python")
    for number in range(10):
        child = job.root.fork(f"python3 fit.py {number}").run_in([main, loader], importing)
        job.root.wait(child.run_in([main], 200 - importing).exit())
    report = job.report(anywhere)
    assert savings(report).get("many_starts") == saving
    assert not saving or "150 ms is start-up" in only(report, "many_starts")["message"]


@each_way
@pytest.mark.parametrize("call, each, wall, saving", [
    ("fork", 1, 2400, 240), ("fork", 1, 2401, None), ("fork", 0.99, 2400, None),
    ("vfork", 1, 2400, None), ("posix_spawn", 1, 2400, None),
])
def test_costly_forks_include_the_teardown(anywhere, seen, call, each, wall, saving):
    job = Job("server", seen, cores=1)
    for _ in range(120):
        job.root.wait(job.root.run(each).fork("true", call, took=each).run(1).exit())
    job.root.run(wall - 120 * (each + 1))
    report = job.report(anywhere)
    assert savings(report) == ({"costly_forks": saving} if saving else {})
    assert not saving or only(report, "costly_forks")["message"] == (
        "`server` spent 120 ms in 120 forks, 1.00 ms each, copying the page tables. Tearing the "
        "copies down at exec took about 120 ms more. Use posix_spawn or vfork, or fork from a "
        "small helper.")


@each_way
def test_a_recursive_variable_is_reported_once_with_what_it_starts(anywhere, seen):
    job = Job("make", seen, cores=1)
    job.root.chdir("/src")
    for _ in range(10):
        shell = job.root.fork("sh version.sh").pipe_to(job.root)
        job.root.wait(shell.call("git describe", 40).exit())
    report = job.report(anywhere)
    assert savings(report) == {"repeated_work": 360}
    assert report["findings"][0]["message"] == (
        "`make` ran `sh version.sh` 10 times with the same arguments in the same folder. The runs "
        "took 40.0 ms each, and 400 ms in all (100% of the job). It is likely a `$(shell …)` in a "
        "variable that is set with `=`, and so runs at each use: set it with `:=`.")


@pytest.mark.parametrize("command, saving", [
    ("cc -O2 -c big.c -o {}/big.o", 300), ("cc -O{} -c big.c", None), ("cc -c conftest.c", None),
    ("./generate", 300), ("./generate {}", None), ("./login ***", None),
    ("gzip", None), ("sort words.txt", 300),
])
def test_what_counts_as_the_same_work(anywhere, command, saving):
    report = loop("make", command, [300, 300]).report(anywhere)
    assert savings(report) == ({"repeated_work": saving} if saving else {})


@pytest.mark.parametrize("difference", ["folder", "pipe", "cost", "withheld"])
def test_the_same_arguments_are_not_always_the_same_work(anywhere, difference):
    job = Job("sh job.sh", cores=1)
    for number in range(4):
        child = job.root.fork("./convert")
        if difference != "withheld":
            child.chdir(f"/src/{number if difference == 'folder' else ''}")
        if difference == "pipe":
            job.root.pipe_to(child)
        job.root.wait(child.run(10 if difference == "cost" and number else 300).exit())
    assert savings(job.report(anywhere)) == {}


def test_workers_that_start_alike_repeat_nothing(anywhere):
    job = Job("sh job.sh")
    job.root.chdir("/src").wait(*[job.root.fork("./worker").run(400).exit() for _ in range(2)])
    assert savings(job.report(anywhere)) == {}


@pytest.mark.parametrize("pause, saving", [(0, 400), (150, None)])
def test_retries_are_told_from_polling(anywhere, pause, saving):
    job = Job("sh job.sh", cores=1)
    job.root.chdir("/src")
    for code in 3, 3, 3, 3, 0:
        job.root.wait(job.root.fork("./upload").run(100).exit(code))
        job.root.wait(job.root.fork("sleep 1").sleep(pause).exit())
    report = job.report(anywhere)
    assert savings(report).get("repeated_work") == saving
    assert not saving or "it failed 4 times (first with exit code 3)" in only(
        report, "repeated_work")["message"]


@each_way
@pytest.mark.parametrize("command, path, size, saving, words", [
    ("cc1", "/src/tables.h", 2 * MIB, 873, "Precompile that header"),
    ("python3 query.py", "/src/all.json", 9 * MIB, 630, "`all.json` (9.00 MiB)"),
    ("cc1", "", MIB, 873, "the same file (1.00 MiB)"),
    ("report", "", MIB, None, ""),
    ("cc1", "/src/tables.h", MIB // 4 - 1, None, ""),
    ("ld", "/src/libbig.a", 9 * MIB, None, ""),
    ("report", "/usr/lib/locale/locale-archive", 9 * MIB, None, ""),
])
def test_shared_input(anywhere, seen, command, path, size, saving, words):
    job = Job("make", seen, cores=1)
    file = job.object("file", path, size=size)
    for number in range(10):
        child = job.root.fork(f"{command} {number}.c")
        job.root.wait(child.repeat("open", 1, 1, on=file, blocks=False, size=size).run(99).exit())
    report = job.report(anywhere)
    assert savings(report) == ({"shared_input": saving} if saving else {})
    assert not saving or words in only(report, "shared_input")["message"]
