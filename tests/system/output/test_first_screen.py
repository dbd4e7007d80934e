"""The summary that `run` prints, which `report --summary` prints again."""

import json
import random
import re
import subprocess
import tarfile

import pytest
from built_builds import Rule, build
from built_jobs import MS, Job, in_ms
from built_playbooks import Playbook, Task, sleeps, works
from harness import BUILD, SOURCE
from screens import advice_in, check_fits, findings_in, flat, rows_of

from tests.truth.archive import ARCHIVE

NAMES = ["cc", "a-long-name-" * 12, "漢字" * 45, "\x1b[31m" * 20]
GAPS = ["probe_lost", "perf_lost", "from_the_future", "hidden_static", "peers_skipped", "bpf_lost"]


def read(recording, *flags):
    return subprocess.run([BUILD / "bin/longpole", "report", *flags, "-"], input=recording,
                          check=True, capture_output=True).stdout.decode()


def show(job):
    recording = job.encode()
    return check_screen(recording), json.loads(read(recording, "--json"))


def check_screen(recording):
    """It fits, its findings are the first and are whole, and it counts the rest."""
    text = read(recording, "--summary")
    check_fits(text)
    whole = ["".join(message.split()) for message in findings_in(read(recording))]
    shown = ["".join(message.split()) for message in findings_in(text)]
    assert shown == whole[:len(shown)], text
    left = re.search(r"report` adds (\d+) (?:more )?finding", flat(text))
    assert len(shown) + int(left[1] if left else 0) == len(whole), text
    return text


def compiles(folder, count, ms=100):
    return [Rule(f"{folder}/{i}.c.o", ms, works=True, command=f"cc {folder}/{i}.c")
            for i in range(count)]


def troubled_script(rng, name):
    job = Job([name, "job.sh"], rng.choice(["readings", "switches", "wakers"]), cores=2)
    for i in range(rng.randint(1, 8)):
        child = job.root.fork([f"{name}{i}"])
        call, kind = rng.choice([("flock", "file"), ("read", "tcp"), ("fsync", "file"), ("", "")])
        if call:
            child.wait_in(call, 900, job.object(kind, f"/{name}/{i}"), peer=name)
        else:
            child.sleep(900)
        with job.root.span(f"{name} {i}"):
            job.root.wait(child.run(rng.choice([1, 900])).exit())
    return job


def troubled_build(rng, name):
    jobs = rng.choice([1, 2, 4])
    rules = [Rule(f"{name}{i % 7}/{name}{i}.o", rng.choice([50, 50, 50, 2000]), works=i % 9 > 0,
                  command=[name, f"{i}.c"]) for i in range(rng.randint(2, 30))]
    return build(rules, jobs, cores=4)


def troubled_playbook(rng, name):
    tasks = [Task(f"{name} {i}", rng.choice([sleeps, works])(300), h0=sleeps(900))
             for i in range(rng.randint(1, 8))]
    return Playbook(startup=900, cores=4).play(f"h0 h1 {name}", *tasks, forks=rng.choice([1, 5]))


def hung_job(rng, name):
    job = Job([name], "readings")
    children = [job.root.fork([f"{name}{i}"]).wait_in("flock", 900, job.object("file", name),
                                                      peer=name).exit()
                for i in range(rng.randint(1, 12))]
    job.root.wait(*children)
    return job.cut_at(800)


@pytest.mark.parametrize("name", NAMES, ids=["short", "long", "wide", "escapes"])
@pytest.mark.parametrize("make", [troubled_script, troubled_build, troubled_playbook, hung_job])
def test_any_job_fits(make, name):
    for seed in range(5):
        rng = random.Random(seed)
        job = make(rng, name)
        for kind in GAPS[:rng.choice([0, 0, 1, 6])]:
            job.gap(kind, " ".join([name] * rng.choice([1, 9, 200])), rng.choice([1, 10**15]))
        if make is troubled_script and seed % 2:
            job.root.exit(3)
        check_screen(job.encode())


def test_every_stored_recording_fits_and_has_its_first_finding():
    with tarfile.open(ARCHIVE) as tar:
        recordings = [tar.extractfile(member).read() for member in tar]
    recordings += [(SOURCE / f"tests/data/0.1.0/{name}.data").read_bytes()
                   for name in ("bpf", "no-perf", "perf", "playbook", "ptrace", "waits")]
    for recording in recordings:
        assert not re.search(r"adds \d+ finding", check_screen(recording))


@pytest.mark.parametrize("length", [1, 20, 60, 250])
def test_a_run_fits_with_the_names_of_its_files(anywhere, length):
    name = "r" * length
    text = anywhere.run("sh", "-c", "sleep 0.1; exit 3", status=3,
                        flags=["-o", f"{name}.d", "--html", f"{name}.h"]).stderr
    check_fits(text)
    assert re.search(rf"Saved …?r{{{min(length, 60)},}}\.d\.", flat(text))
    assert f"`longpole report {f'{name}.d' if length <= 20 else 'FILE'}` adds" in flat(text)


def test_both_texts_lead_with_what_to_change_and_its_saving():
    job = Job("sh job.sh", cores=1)
    job.root.wait(job.root.fork("sleep 3").sleep(3000).exit())
    text, report = show(job)
    (finding,) = report["findings"]
    assert advice_in(text) == [(finding["message"], "3.00 s")]
    lead = text.lstrip().split("\n\n")[:2]
    assert lead[1].splitlines()[0] == "To make it faster".ljust(69) + "saves about"
    assert read(job.encode()).split("\n\n")[:2] == lead


def chain():
    return build([Rule(f"s{i}", 1000, reads=f"s{i - 1}" * (i > 0), works=True) for i in range(4)],
                 jobs=2, cores=2)


def crunch_then_sleep():
    job = build(compiles("a", 4, 1000), jobs=2, cores=2)
    job.root.sleep(3000)
    return job


def alone(work, cores=2):
    job = Job("tool", cores=cores)
    work(job.root)
    return job


@pytest.mark.parametrize("make, kind, sentence", [
    (lambda: build(compiles("a", 16, 1000), jobs=2, cores=2), "cpu",
     "CPU-bound: 4 cores would take about {with_more_cores}, and no number less than {least}. "
     "Raise the job slots with them: -j4 for 4 cores."),
    (lambda: build(compiles("a", 16, 1000), jobs=1, cores=4), "slots",
     "Bound by job slots, not cores: `make` had 1. At -j4 it would take about {with_more_slots}."),
    (lambda: build([Rule(f"t{i}", 1000) for i in range(8)], 2, command="xargs -P{}", cores=2),
     "slots", "`xargs` had 2. At -P4 it would take about 2.00 s."),
    (lambda: Playbook(cores=2).play("a b c d", Task("Wait", sleeps(1000)), forks=2), "slots",
     "Bound by forks, not cores: `ansible-playbook` had 2. At --forks 4 it would take about "
     "{with_more_slots}."),
    (chain, "chain", "More cores would not help: it is bound by a chain of dependent steps. With "
     "any number it would take 4.00 s."),
    (lambda: alone(lambda root: root.run(200).sleep(800)), "waits",
     "More cores would not help: it is bound by waits, which took 80% of its time."),
    (crunch_then_sleep, "waits",
     "Bound by waits, which took 60% of its time. Even so, 4 cores would take about "
     "{with_more_cores}, and no number"),
    (lambda: alone(lambda root: root.run(1000)), "step",
     "More cores would not help: `tool` alone took 100% of its time."),
    (lambda: alone(lambda root: root.run(1000), cores=1), "saturated",
     "CPU-bound: it filled its 1 core, but nothing shows that it could use more."),
    (lambda: alone(lambda root: root.share(40, running=20, queued=80)), "contention",
     "Bound by the machine: it was kept from its cores for 80% of its time."),
])
def test_what_bounds_a_job(make, kind, sentence):
    text, report = show(make())
    facts = report["bottleneck"]
    times = {key[:-3]: f"{value / 1e9:.2f} s" for key, value in facts.items()
             if key.endswith("_ns") and value}
    assert facts["kind"] == kind and sentence.format(**times) in flat(text)


def test_the_figures_are_those_of_whatif(anywhere):
    facts = build(compiles("a", 16, 1000), jobs=2, cores=2).report(anywhere)["bottleneck"]
    for field, question in [("with_more_cores_ns", "--cores 4 --jobs 4"),
                            ("with_more_slots_ns", "--jobs 4")]:
        answer = anywhere.call("longpole", "whatif", "--json", *question.split()).stdout
        assert facts[field] == json.loads(answer)["predicted_wall_ns"]
    assert facts["with_more_cores_ns"] == pytest.approx(4000 * MS, rel=0.05)


def test_slots_that_would_do_are_not_raised():
    job = Job("make -j8", files=True, cores=2)
    children = [job.root.fork(f"cc {i}.c").queue(i // 2 * 10).run(10) for i in range(8)]
    job.root.wait(*[child.share(99, running=10, queued=30).exit() for child in children])
    text, report = show(job)
    assert report["bottleneck"]["slots_for_more_cores"] is None
    assert re.search(r"CPU-bound: 4 cores would take about 2\.\d+ s, and no number", text)
    assert "job slots" not in flat(text)


@pytest.mark.parametrize("make", [
    lambda: chain().cut_at(3500),
    lambda: build(compiles("a", 8), jobs=1, files=False, cores=4),
    lambda: alone(lambda root: root.run(99)),
    lambda: alone(lambda root: root.wait(*[root.fork(name).run(900).exit() for name in "ab"]), 1),
], ids=["cut short", "files unknown", "too short", "more CPU than its core had"])
def test_nothing_is_claimed_without_grounds(make):
    text, report = show(make())
    assert report["bottleneck"] is None
    assert not re.search("CPU-bound|Bound by|More cores|whatif", text)


def test_a_busy_build_shows_folders_and_slow_steps_and_no_chain():
    core = "out/CMakeFiles/core.dir/src"
    rules = [*compiles("out/t/CMakeFiles/check.dir/unit", 1, 200), *compiles(f"{core}/net/tcp", 4),
             *compiles(f"{core}/net/udp", 4), *compiles(f"{core}/db", 6), *compiles(core, 1),
             *compiles("out/CMakeFiles/app.dir/src/cli", 3)]
    text, report = show(build(rules, jobs=2, cores=2))
    assert in_ms(report["folders"], "path", "target", "step_count", "cpu_ns") == [
        ("src/net", "core", 8, 800), ("src/db", "core", 6, 600), (None, "app", 3, 300),
        ("out/t", None, 1, 200), ("src", "core", 1, 100)]
    assert rows_of(text, "Where the CPU went")[:3] == [
        "src/net (core) 800 ms 40% 8", "src/db (core) 600 ms 30% 6", "app 300 ms 15% 3"]
    assert "check.dir/unit/0.c.o 200 ms 200 ms" in flat(text.partition("Slowest steps")[2]), text
    assert "Where the 1.00 s went" not in text and "To make it faster" not in text


def test_so_does_one_that_was_kept_from_its_cores():
    rules = [Rule(f"{folder}/{n}.o", 100, works=True, also=lambda process: process.queue(150))
             for folder in ("app", "lib") for n in range(5)]
    assert "Where the CPU went" in show(build(rules, jobs=2, cores=2))[0]


def test_steps_with_no_output_go_by_their_working_folder():
    job = Job("xargs -P2", files=True, cores=2)
    for folder in "/src/a", "/src/a", "/src/a", "/src/b/c", "/src":
        job.root.wait(*[job.root.fork("lint").chdir(folder).run(100).exit() for _ in range(2)])
    assert in_ms(show(job)[1]["folders"], "path", "cpu_ns") == [("a", 600), ("b", 200), (".", 200)]


def test_one_folder_gets_no_table():
    text, _ = show(build(compiles("obj", 16), jobs=2, cores=2))
    assert "Where the CPU went" not in text and rows_of(text, "Slowest steps")


def test_only_serious_gaps_stay():
    job = chain()
    job.gap("peers_skipped", "a trifle")
    job.gap("probe_lost", "many messages")
    text, _ = show(job)
    assert "Not measured  - many messages\n" in text and "trifle" not in text
    assert "\nForks" not in text and "1 minor gap and fork statistics." in flat(text)
    assert all(part in read(job.encode()) for part in ("a trifle", "many messages", "\nForks"))


@pytest.mark.parametrize("unseen, is_shown", [(1, False), (8, True)])
def test_unseen_steps_are_mentioned_if_they_are_much_of_the_job(unseen, is_shown):
    rules = compiles("obj", 16)
    for rule in rules[:unseen]:
        rule.also = lambda process: process.use("unseen")
    text, report = show(build(rules, jobs=2, cores=2))
    assert "steps_unseen" in [gap["kind"] for gap in report["gaps"]]
    assert ("keep their recorded order" in flat(text)) == is_shown


def test_a_hung_job_shows_who_waits():
    assert rows_of(show(hung_job(random.Random(0), "cc"))[0], "Still waiting")


def test_the_report_ranks_steps():
    text = read(build([Rule("a", 100), Rule("b", 300), Rule("c", 200)], jobs=1).encode())
    assert rows_of(text, "Steps with most to gain") == [
        "b 300 ms 300 ms", "c 200 ms 200 ms", "a 100 ms 100 ms"]
    assert rows_of(text, "Steps that waited longest") == [
        "c 200 ms 400 ms slot", "b 300 ms 100 ms slot"]
