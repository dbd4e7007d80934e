"""Builds the recording of a build, which a small scheduler runs.

    rules = [Rule("gen.h", 200), Rule("a.o", 300, reads="gen.h"), Rule("docs", 400, after="a.o")]
    job = build(rules, jobs=2)

Rules sleep, so that they need no core, unless they are told to work. Since the same rules can be
run with another change, a prediction can be compared with what would really happen.
"""

import json

from built_jobs import MS, Job


class Rule:
    """It waits for what it `reads` and for what it is `after`. `also` is given its process."""

    def __init__(self, target, ms, reads="", after="", command=None, works=False, also=None):
        self.target, self.ms, self.works, self.also = target, ms, works, also
        self.reads, self.needs = reads.split(), reads.split() + after.split()
        self.command = command or f"cc {target}.c"

    def start(self, runner):
        process = runner.fork(self.command).read(*self.reads)
        if self.also:
            self.also(process)
        (process.run if self.works else process.sleep)(self.ms)
        return process.write(self.target).exit()


def schedule(runner, rules, jobs):
    waiting, running, done = list(rules), {}, set()
    while waiting or running:
        for rule in list(waiting):
            if len(running) < jobs and done.issuperset(rule.needs):
                waiting.remove(rule)
                running[rule.start(runner)] = rule
        end_ns = min(process.now_ns for process in running)
        for process in [process for process in running if process.now_ns == end_ns]:
            runner.wait(process)
            done.add(running.pop(process).target)
    return runner


def build(rules, jobs=1, seen="switches", command="make -j{}", files=True, **facts):
    job = Job(command.format(jobs), seen, files=files, **facts)
    schedule(job.root, rules, jobs)
    return job


def wall_ms(job):
    return job.root.now_ns / MS


def ask(shell, job, verb, *arguments):
    job.save(shell)
    return json.loads(shell.call(shell.longpole, verb, "--json", *arguments).stdout)


def predict(shell, job, *arguments):
    """In milliseconds."""
    answer = ask(shell, job, "whatif", *arguments)
    assert answer["low_ns"] <= answer["predicted_wall_ns"] <= answer["high_ns"]
    return round(answer["predicted_wall_ns"] / MS)


def edges(report, kind):
    labels = [step["label"] for step in report["steps"]]
    return {(labels[edge["from"]], labels[edge["to"]])
            for edge in report["dependencies"] if edge["kind"] == kind}
