"""`whatif`, against what the same built job does when the change is really made."""

import random

import pytest
from built_builds import Rule, ask, build, edges, predict, schedule, wall_ms
from built_jobs import MS, Job, each_way
from built_playbooks import Playbook, Task, sleeps
from recording_format import Recording

RULES = [Rule("gen.h", 200, command="gen"), *(Rule(f"{name}.o", 300, "gen.h") for name in "abcd"),
         Rule("big.o", 800, "gen.h"), Rule("app", 100, "a.o b.o c.o d.o big.o", command="ld")]


def random_rules(seed):
    generator, rules = random.Random(seed), []
    for number in range(30):
        inputs = generator.sample(rules, min(len(rules), generator.randrange(3)))
        rules.append(Rule(f"t{number}", generator.randrange(20, 500),
                          " ".join(rule.target for rule in inputs)))
    return rules


@pytest.mark.parametrize("seed", range(4))
def test_any_number_of_slots_is_exact_from_a_serial_run(anywhere, seed):
    rules = random_rules(seed)
    for jobs in 1, 2, 3, 8:
        assert predict(anywhere, build(rules, command="ninja -j1"), "--jobs", str(jobs)) == wall_ms(
            build(rules, jobs))


@pytest.mark.parametrize("command, ms", [("ninja -j1", 700), ("make", 600)])
def test_make_leaves_what_became_ready_behind_it_for_its_next_pass(anywhere, command, ms):
    rules = [Rule("a", 100), Rule("b", 100, reads="a"), Rule("c", 500), Rule("d", 500)]
    assert predict(anywhere, build(rules, command=command), "-j2") == ms


@each_way
@pytest.mark.parametrize("recorded, asked", [(2, 1), (2, 2), (2, 5), (5, 2)])
def test_from_a_parallel_run(anywhere, seen, recorded, asked):
    assert predict(anywhere, build(RULES, recorded, seen), "-j", str(asked)) == wall_ms(
        build(RULES, asked))


@pytest.mark.parametrize("change, ms", [
    (["--faster", "big.o=2"], 700), (["--faster", "big.o=4"], 600), (["--without", "gen"], 900),
    (["--faster", "*.o=2", "--without", "app"], 600), (["--faster", "cc=0.5"], 1900),
    (["--without", "a.o"], 1100)])
def test_faster_steps_gain_until_others_bound_the_job(anywhere, change, ms):
    assert predict(anywhere, build(RULES, 5), *change) == ms


def test_only_the_named_part_of_a_step_is_faster(anywhere):
    job = Job("make", files=True)
    for name in "ab":
        job.root.wait(job.root.fork("gcc").call(f"cc1 {name}.c", 300).call("as", 100).exit())
    assert predict(anywhere, job, "--faster", "cc1=3") == 400
    assert predict(anywhere, job, "--faster", "gcc=2") == 400


def test_work_shares_the_cores_and_sleep_does_not(anywhere):
    def job(works):
        return build([Rule(name, 1000, works=works) for name in "abcd"], cores=1)
    assert predict(anywhere, job(False), "-j4") == 1000
    assert predict(anywhere, job(True), "-j4") == 4000
    assert predict(anywhere, job(True), "--cores", "4") == 4000
    answer = ask(anywhere, job(True), "whatif", "-j4", "--cores", "4")
    assert answer["low_ns"] < 1000 * MS < answer["predicted_wall_ns"] < 1200 * MS


def test_time_in_the_queue_is_not_a_steps_own(anywhere):
    job = Job("make -j2", cores=1, files=True)
    job.root.wait(job.root.fork("cc a.c").share(50, 10, 10).exit(),
                  job.root.fork("cc b.c").run(10).share(49, 10, 10).exit())
    assert 500 <= predict(anywhere, job, "--cores", "2") < 560


def test_an_order_that_was_seen_is_kept(anywhere):
    rules = [Rule("a", 300), Rule("b", 300, after="a"), Rule("c", 300, after="b")]
    assert predict(anywhere, build(rules, 2), "-j8") == 900


def test_an_order_that_could_not_be_seen_is_in_the_range(anywhere):
    rules = [*RULES, Rule("docs", 500, after="app")]
    answer = ask(anywhere, build(rules), "whatif", "-j5")
    assert answer["predicted_wall_ns"] < wall_ms(build(rules, 5)) * MS < answer["high_ns"]


@pytest.mark.parametrize("files, also, words", [
    (True, lambda process: process.use("unseen"), "4 of the 4 steps could not be seen into"),
    (False, None, "does not say which files")], ids=["unseen", "old"])
def test_without_files_the_order_is_kept_and_that_is_said(anywhere, files, also, words):
    job = build([Rule(name, 100, also=also) for name in "abcd"], files=files)
    answer = ask(anywhere, job, "whatif", "-j4")
    assert answer["predicted_wall_ns"] == 400 * MS and answer["low_ns"] < 100 * MS
    assert words in " ".join(answer["assumptions"])


def test_the_steps_of_xargs_need_no_files(anywhere):
    job = build([Rule(name, 100) for name in "abcd"], command="xargs -P{} -n1", files=False)
    assert predict(anywhere, job, "-j4") == 100


def test_sub_makes_share_the_slots(anywhere):
    job = Job("make", files=True)
    for folder in "ab":
        rules = [Rule(f"{folder}{number}", 100) for number in range(4)]
        job.root.wait(schedule(job.root.fork(f"make -C {folder}"), rules, 1).exit())
    assert [predict(anywhere, job, f"-j{jobs}") for jobs in (1, 2, 8)] == [800, 400, 100]


def test_a_make_that_only_wraps_ninja_passes_the_slots_on(anywhere):
    job = Job("make", files=True)
    job.root.call("cmake ..", 50)
    rules = [Rule(name, 100) for name in "abcd"]
    job.root.wait(schedule(job.root.fork("ninja -j1").read("build.ninja"), rules, 1).exit())
    assert predict(anywhere, job, "-j4") == 150


def test_a_script_keeps_its_order(anywhere):
    job = Job("sh job.sh", files=True)
    job.root.wait(job.root.fork("long").sleep(500).exit(), job.root.fork("short").sleep(200).exit())
    job.root.sleep(50).call("last", 100)
    assert predict(anywhere, job, "--without", "long") == 350
    assert predict(anywhere, job, "--without", "short") == 650
    assert "--jobs changes nothing" in ask(anywhere, job, "whatif", "-j4")["assumptions"][0]


@each_way
def test_a_pipeline_follows_its_slow_stage(anywhere, seen):
    job = Job("sh job.sh", seen)
    writer, reader = job.root.fork("slow"), job.root.fork("sort")
    writer.pipe_to(reader).run(800).exit()
    job.root.wait(writer, reader.wait_for(writer, "pipe read").run(100).exit())
    assert predict(anywhere, job, "--faster", "slow=4") == 300


@each_way
def test_a_helper_lasts_until_it_is_killed(anywhere, seen):
    job = Job("sh job.sh", seen)
    server = job.root.fork("server")
    job.root.call("tests", 1000).kill(server).wait(server.wait_for(job.root, "poll").die())
    assert predict(anywhere, job, "--faster", "tests=2") == 500


def test_a_client_gains_from_a_faster_server(anywhere):
    job = Job("sh job.sh", "wakers")
    server, client = job.root.fork("server"), job.root.fork("client")
    for _ in range(10):
        client.wait_for(server.wait_for(client.run(10), "network").run(80), "network")
    job.root.wait(client.run(10).exit()).kill(server)
    job.root.wait(server.wait_for(job.root, "network").die())
    assert predict(anywhere, job, "--faster", "server=2") == 510


def test_a_span_inside_a_process_can_be_left_out(anywhere):
    job = Job("python3 job.py")
    with job.root.run(300).span("load"):
        job.root.run(400)
    job.root.run(100)
    assert predict(anywhere, job, "--without", "load") == 400


def playbook(forks, strategy, throttle=None):
    return Playbook(startup=200).play(
        "a b c d e f", Task("One", sleeps(100), a=sleeps(450)),
        Task("Two", sleeps(200), throttle=throttle), forks=forks, strategy=strategy)


@pytest.mark.parametrize("forks, strategy, throttle", [
    (1, "linear", None), (6, "linear", None), (6, "linear", 2), (1, "free", None),
    (6, "free", None)])
def test_forks(anywhere, forks, strategy, throttle):
    assert predict(anywhere, playbook(3, strategy, throttle), "--forks", str(forks)) == wall_ms(
        playbook(forks, strategy, throttle))


def test_a_task_by_its_name(anywhere):
    assert predict(anywhere, playbook(6, "linear"), "--without", "Two") == 650


def test_with_no_change_it_gives_two_tables(anywhere):
    build(RULES, 2).save(anywhere)
    assert anywhere.call("longpole", "whatif").stdout.split("\nAssumptions")[0] == """\
The job took 1.70 s on 2 cores.

Cores             job slots       wall   change
  1                       2     1.70 s
  2                       2     1.70 s
  4                       4     1.40 s     -18%
  8                       8     1.10 s     -35%
  any                   any     1.10 s     -35%

Steps with most to gain                                      took  saves at most
  big.o                                                    800 ms         800 ms
  a.o                                                      300 ms         300 ms
  b.o                                                      300 ms         300 ms
  c.o                                                      300 ms         300 ms
  d.o                                                      300 ms         300 ms
  gen.h                                                    200 ms         200 ms
  app                                                      100 ms         100 ms
"""


def test_a_recording_that_was_cut_short_says_so(anywhere):
    answer = ask(anywhere, build(RULES).cut_at(700), "whatif", "-j2")
    assert (answer["recorded_wall_ns"], answer["predicted_wall_ns"]) == (700 * MS, 500 * MS)
    assert "cut short" in answer["assumptions"][-1]


@pytest.mark.parametrize("ms, is_declined", [(120, False), (500, True)])
def test_a_replay_that_is_off_widens_the_range_or_declines(anywhere, ms, is_declined):
    """Two processes ran at once, which one core cannot have let them."""
    job = Job("sh job.sh", cores=1)
    job.root.wait(job.root.fork("a").run(1000).exit(), job.root.fork("b").run(ms).exit())
    answer = ask(anywhere, job, "whatif", "--faster", "a=2")
    assert answer["replayed_wall_ns"] == pytest.approx((1000 + ms) * MS, rel=0.04)
    if is_declined:
        assert answer["predicted_wall_ns"] is answer["low_ns"] is answer["high_ns"] is None
        assert answer["assumptions"][0].startswith("There is no prediction, because")
    else:
        assert answer["high_ns"] > 1.15 * answer["predicted_wall_ns"]
        assert "12% off" in answer["assumptions"][-1]


@pytest.mark.parametrize("option, value", [
    ("--jobs", "0"), ("--cores", "many"), ("--forks", "-1"), ("--faster", "cc"),
    ("--faster", "cc=0"), ("--faster", "=2"), ("--faster", "cc=nan"), ("--faster", "cc=1,5")])
def test_a_bad_value_is_named(anywhere, option, value):
    error = " ".join(anywhere.call("longpole", "whatif", option, value, status=2).stderr.split())
    assert f"{option} takes" in error and f'not "{value}"' in error


def test_only_a_job_can_be_replayed(anywhere):
    recording = Recording()
    recording.start(only_samples=True)
    anywhere.write("longpole.data", "").write_bytes(recording.encode())
    assert "is not the recording of a job" in anywhere.call("longpole", "whatif", status=1).stderr


def test_steps_that_read_from_each_other_give_a_result(anywhere):
    job = Job("make -j2", files=True)
    first, second = job.root.fork("ping").write("a"), job.root.fork("pong").write("b")
    job.root.wait(first.sleep(100).read("b").exit(), second.sleep(100).read("a").exit())
    assert predict(anywhere, job, "-j2") == 100
    assert 100 <= predict(anywhere, job, "-j1") <= 200
    assert len(ask(anywhere, job, "why", "b")["chain"]) <= 2


def test_a_sub_make_that_waits_for_one_without_a_slot_is_lent_one(anywhere):
    job = Job("make -j2", files=True)
    reader, writer = job.root.fork("make -C bin"), job.root.fork("make -C lib")
    schedule(writer, [Rule("x.o", 50), Rule("lib.a", 50)], 1).exit()
    schedule(reader, [Rule("y.o", 200), Rule("app", 100, reads="y.o")], 1)
    schedule(reader, [Rule("test", 100, also=lambda process: process.read("lib.a"))], 1).exit()
    job.root.wait(reader, writer)
    assert predict(anywhere, job, "-j1") == 500


def random_script(generator, thread, depth=0):
    running = []
    for _ in range(generator.randrange(1, 6)):
        choice, ms = generator.randrange(5), generator.randrange(1, 90)
        if choice == 0:
            thread.sleep(ms)
        elif choice == 1:
            thread.wait(*running)
            running = []
        elif choice == 2 and depth < 3:
            running.append(random_script(generator, thread.fork("sh part.sh"), depth + 1).exit())
        else:
            running.append(thread.run(1).fork(f"job{ms}").sleep(ms).exit())
    return thread.wait(*running).sleep(1)


@pytest.mark.parametrize("seed", range(12))
def test_any_script_replays_as_it_ran_and_no_step_gains_more_than_it_took(anywhere, seed):
    job = Job("sh job.sh", cores=64)
    steps = random_script(random.Random(seed), job.root).job.report(anywhere)["steps"]
    answer = ask(anywhere, job, "whatif")
    assert answer["replayed_wall_ns"] == pytest.approx(answer["recorded_wall_ns"], rel=0.01)
    for step in steps:
        assert step["ready_ns"] <= step["start_ns"]
        assert 0 <= step["potential_ns"] <= step["end_ns"] - step["start_ns"]
        assert step["slack_ns"] < MS or step["potential_ns"] < MS


def test_steps_that_used_a_server_may_not_gain(anywhere):
    rules = [Rule(name, 100, also=lambda process: process.use("socket")) for name in "abcd"]
    answer = ask(anywhere, build(rules), "whatif", "-j4")
    assert answer["predicted_wall_ns"] == 100 * MS and answer["high_ns"] > 400 * MS
    assert answer["assumptions"][-1].startswith("4 steps used a socket")


def test_a_stamp_holds_back_the_step_that_looks_for_it(anywhere):
    rules = [Rule("stamp", 300), Rule("other", 100),
             Rule("b", 200, after="stamp", also=lambda step: step.use("look_up", "stamp"))]
    assert predict(anywhere, build(rules), "-j3") == 500
    report = build(rules).report(anywhere)
    assert edges(report, "look_up") == {("stamp", "b")} and not edges(report, "file")


@pytest.mark.parametrize("outputs, ms", [([], 500), (["out/a"], 300)])
def test_a_folder_holds_steps_back_only_if_making_it_was_a_step(anywhere, outputs, ms):
    job = Job("make", files=True)
    job.root.wait(job.root.fork("mkdir").use("change_entries", "out").sleep(300).write(*outputs)
                  .exit())
    job.root.wait(job.root.fork("cc").use("look_up", "out").sleep(200).write("out/b").exit())
    assert predict(anywhere, job, "-j2") == ms


@pytest.mark.parametrize("folder", ["doc", "doc/", "./doc", "/src/doc"])
def test_a_folder_names_the_steps_that_wrote_in_it(anywhere, folder):
    job = build([Rule("doc/a", 100), Rule("doc/html/b", 200), Rule("docs/c", 400)])
    job.root.chdir("/src")
    assert predict(anywhere, job, "--without", folder) == 400


def test_a_script_that_refills_its_slots_is_a_scheduler(anywhere):
    rules = [Rule(f"t{ms}", ms) for ms in (300, 500, 400, 600, 200, 350)]
    for jobs in 1, 3, 6:
        assert predict(anywhere, build(rules, 2, command="bash pool.sh"), "-j",
                       str(jobs)) == wall_ms(build(rules, jobs))


def test_a_pool_of_threads_is_a_scheduler(anywhere):
    job = Job("python3 run.py", "wakers", files=True)
    workers = [job.root.thread() for _ in range(2)]
    for worker in workers:
        for _ in range(3):
            worker.wait(worker.fork("check").sleep(300).exit())
        worker.exit()
    job.root.wait_for(workers[0], "lock")
    assert predict(anywhere, job, "-j6") == 300


def test_a_script_with_a_step_in_the_background_is_no_scheduler(anywhere):
    job = Job("sh job.sh", files=True)
    background = job.root.fork("sleep 1").sleep(1000).exit()
    job.root.call("sleep 0.3", 300).call("sleep 0.3", 300).call("sleep 0.3", 300).wait(background)
    assert predict(anywhere, job, "--without", "sleep 1") == 900


def test_steps_take_turns_at_a_lock(anywhere):
    job = Job("make -j3", "wakers", files=True)
    lock = job.object("file", "/src/lock")
    steps = [job.root.fork(f"flock {name}").use("lock") for name in "abc"]
    steps[0].sleep(300).write("a").exit()
    for holder, step in zip(steps, steps[1:]):
        step.wait_in("flock", holder, on=lock).sleep(300).exit()
    job.root.wait(*steps)
    assert predict(anywhere, job, "--jobs", "1") == 900
    assert predict(anywhere, job, "--without", "a") == 600


def test_xargs_starts_no_step_before_its_arguments_come(anywhere):
    job = Job("sh job.sh", files=True)
    feeder, xargs = job.root.fork("find"), job.root.fork("xargs -P4")
    feeder.pipe_to(xargs)
    steps = [xargs.wait_for(feeder.sleep(200), "pipe read").fork("gzip").sleep(300).exit()
             for _ in range(4)]
    job.root.wait(feeder.exit(), xargs.wait(*steps).exit())
    assert ask(anywhere, job, "whatif")["replayed_wall_ns"] == 1100 * MS
    assert predict(anywhere, job, "--faster", "find=2") == 700
