"""Work that could have run side by side, each case beside a healthy job that looks like it.

A wall time of 960 ms, or a multiple, divides evenly into the intervals of utilisation. In the
replay, two busy cores slow each other by 2%.
"""

import pytest
from built_jobs import Job, each_way, in_ms
from recording_format import Frame


def savings(report):
    return {kind: round(ms) for kind, ms in in_ms(report["findings"], "kind", "saving_ns")}


def message(report):
    return report["findings"][0]["message"]


def compile_in_turn(runner, count=8, ms=120):
    for number in range(count):
        runner.call(f"cc1 {number}.c", ms)
    return runner


def side_by_side(parent, *lengths, command="cc1 {}.c"):
    return parent.wait(*[parent.fork(command.format(ms)).run(ms).exit() for ms in lengths])


@each_way
@pytest.mark.parametrize("cores, saving", [(1, None), (2, 470), (4, 713), (100, 836)])
def test_the_saving_is_bounded_by_the_cores_and_the_longest_step(anywhere, seen, cores, saving):
    job = Job("make", seen, cores=cores)
    compile_in_turn(job.root)
    assert savings(job.report(anywhere)) == ({"in_turn": saving} if saving else {})


@pytest.mark.parametrize("runner, words", [
    ("make", "`make` ran `cc1` 8 times one after another on a machine with 2 cores. They took "
             "960 ms (100% of the job), the longest 120 ms. If they do not depend on each other, "
             "run `make -j$(nproc)`."),
    ("make -j1", "run `make -j"), ("make -sj8", ".NOTPARALLEL"), ("make -j all", ".NOTPARALLEL"),
    ("make --jobs=2", ".NOTPARALLEL"), ("ninja -j 1", "drop ninja's `-j1`"), ("ninja", "a pool"),
    ("xargs -n1", "give xargs `-P"), ("find .", "xargs -0 -n1 -P"), ("ctest", "ctest -j"),
    ("ctest -j4", "RUN_SERIAL"), ("go test -p 1", "drop go's"), ("cargo build -j1", "drop cargo's"),
    ("bash all.sh", "`&` and `wait`"), ("python3 all.py", "ThreadPoolExecutor"),
    ("gcc a.c b.c", "with `-c`"), ("unheard-of", "start several at a time"),
], ids=lambda value: value[:16])
def test_the_remedy_is_the_runners(anywhere, runner, words):
    job = Job(runner)
    compile_in_turn(job.root)
    assert words in message(job.report(anywhere))


@pytest.mark.parametrize("outer, runner, words", [
    ("cmake --build .", "gmake -f Makefile", "`--parallel`"),
    ("npm run all", "sh -c 'a && b'", "npm-run-all"),
    ("make", "sh -c 'for f in *.c; do cc1 $f; done'", "a target for each"),
])
def test_or_that_of_what_started_the_runner(anywhere, outer, runner, words):
    job = Job(outer)
    job.root.wait(compile_in_turn(job.root.fork(runner)).exit())
    assert words in message(job.report(anywhere))


@each_way
def test_a_recursive_make_through_libtool_is_one_finding(anywhere, seen):
    job = Job("make", seen)
    for folder in "abcd":
        make = job.root.fork(f"make -C {folder}")
        for number in range(2):
            libtool = make.fork(f"bash ./libtool --mode=compile cc {number}.c")
            for _ in range(20):
                libtool.call("sed", 2)
            make.wait(libtool.call(f"cc1 {number}.c", 80).exit())
        job.root.wait(make.exit())
    report = job.report(anywhere)
    assert savings(report) == {"in_turn": 470}
    assert "`make` ran `cc1` 8 times" in message(report) and "-j" in message(report)


@pytest.mark.parametrize("commands, saving", [
    (["compile", "link", "run"], None), (["lint", "check", "test", "document"], 235)])
def test_a_few_unlike_steps_are_stages(anywhere, commands, saving):
    job = Job("sh ci.sh")
    for command in commands:
        job.root.call(command, 120)
    assert savings(job.report(anywhere)) == ({"in_turn": saving} if saving else {})


def test_steps_that_wait_gain_on_one_core_with_a_server_standing_by(anywhere):
    job = Job("sh all.sh", cores=1)
    job.root.fork("server").block(2000, "poll")
    for number in range(8):
        job.root.wait(job.root.fork(f"fetch {number}").block(120, "kernel").exit())
    assert savings(job.report(anywhere)) == {"in_turn": 840}


@each_way
@pytest.mark.parametrize("outer, inner, kind, words", [
    ("make -j4", "make -C lib", "sub_make", "`$(MAKE)`"),
    ("make -j4", "make -j1 -C lib", "sub_make", "It was given `-j1`"),
    ("make -j4", "make -f CMakeFiles/Makefile2", "in_turn", "allowed several jobs"),
    ("make", "make -C lib", "in_turn", "run `make -j"),
])
def test_sub_make(anywhere, seen, outer, inner, kind, words):
    job = Job(outer, seen)
    script = job.root.fork("sh build.sh")
    job.root.wait(script.wait(compile_in_turn(script.fork(inner)).exit()).exit())
    report = job.report(anywhere)
    assert savings(report) == {kind: 470}
    assert words in message(report)


@each_way
def test_a_long_step_that_started_last(anywhere, seen):
    job = Job("make -j2", seen)
    side_by_side(side_by_side(side_by_side(job.root, 100, 100), 100, 100), 100, 760)
    report = job.report(anywhere)
    assert savings(report) == {"slow_worker": 330}
    assert message(report) == (
        "`cc1 760.c`, one worker of `make`, ran alone for 660 ms (69% of the job), after the other "
        "5 had finished. It used 760 ms of CPU against 100 ms for a typical one. It started late: "
        "start it first, or split it into smaller steps.")


@pytest.mark.parametrize("are_threads, words", [(False, "`chunksize`"), (True, "One thread of")])
def test_a_pool_whose_other_worker_stays_idle(anywhere, are_threads, words):
    job = Job("python3 pool.py")
    start = job.root.thread if are_threads else job.root.fork
    slow, quick = start().run_in(["main", "fit"], 960), start().run(200).block(760, "lock")
    slow.exit(), quick.exit()
    if are_threads:
        job.root.wait_in("pthread_join", slow, waker=slow)
    else:
        job.root.wait(slow, quick)
    report = job.report(anywhere)
    assert savings(report) == {"slow_worker": 380}
    assert words in message(report) and "mostly in `fit`" in message(report)


def test_a_servers_earlier_children_are_no_team(anywhere):
    job = Job("server")
    side_by_side(job.root, 240, 240, command="backend").call("backend", 480)
    assert savings(job.report(anywhere)) == {}


@each_way
@pytest.mark.parametrize("last, ms", [("cc1 c.c", 480), ("ld a.o", 480)])
def test_an_even_tail_or_a_short_link_is_healthy(anywhere, seen, last, ms):
    job = Job("make -j2", seen)
    side_by_side(job.root, 480, 480).call(last, ms)
    assert savings(job.report(anywhere)) == {}


@each_way
@pytest.mark.parametrize("wall, alone, cores, saving", [
    (960, 500, 2, 250), (960, 495, 2, None), (3840, 960, 2, 480), (3840, 940, 2, None),
    (960, 960, 1, None),
])
def test_serial(anywhere, seen, wall, alone, cores, saving):
    job = Job("sh job.sh", seen, cores=cores)
    side_by_side(job.root, wall - alone, wall - alone).call("pack a.o", alone)
    report = job.report(anywhere)
    assert savings(report) == ({"serial": saving} if saving else {})
    assert not saving or "only one of its 2 cores, mostly for `pack a.o`." in message(report)


@each_way
def test_serial_is_the_longest_stretch_and_names_a_command_of_many_labels(anywhere, seen):
    job = Job("sh job.sh", seen)
    side_by_side(job.root.call("ld a.o", 500), 520, 520, command="pack")
    job.root.call("cc1 a.c", 450).call("cc1 b.c", 450)
    report = job.report(anywhere)
    assert savings(report) == {"serial": 450}
    assert "mostly for `cc1`." in message(report)


@pytest.mark.parametrize("command, saving, words", [
    ("xz a.tar", 720, "`-T0`"), ("gzip a.tar", 720, "`pigz`"), ("ld a.o", 720, "-fuse-ld=lld"),
    ("zstd -d a.zst", 480, "split it up"), ("zstd -T0 a.tar", 480, "split it up"),
])
def test_a_known_switch_is_given_where_it_helps(anywhere, command, saving, words):
    job = Job(command, cores=4)
    job.root.run(960)
    report = job.report(anywhere)
    assert savings(report) == {"serial": saving}
    assert words in message(report)


def test_and_comes_before_the_hot_function(anywhere):
    job = Job("xz a.tar")
    job.root.run_in(["main", "find_match"], 960)
    report = job.report(anywhere)
    assert savings(report) == {"serial": 480}
    assert "`find_match`" in message(report) and "`-T0`" in message(report)


@pytest.mark.parametrize("lengths, saving", [([240] * 4, 480), ([720, 80, 80, 80], None)])
def test_tests_in_one_process_are_told_apart_by_their_stacks(anywhere, lengths, saving):
    job = Job("python3 -m pytest")
    for number, ms in enumerate(lengths):
        job.root.run_in([Frame(f"test_{number}", "test_all.py", "python")], ms)
    report = job.report(anywhere)
    assert savings(report).get("in_turn") == saving
    assert not saving or "at least 4 tests" in message(report)
