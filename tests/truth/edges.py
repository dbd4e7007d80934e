"""Compares longpole's file edges with Ninja's graph and deps log, and with what strace saw."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.truth import ninja, strace
from tests.truth.runner import PATH, Runner, Skip
from tests.truth.score import Failure, ask, share
from tests.truth.trials import MODE, Bench, Trial, check_kept, load_trials, print_table

Edge = tuple[str, str]
HEADING = ["Job", "Steps", "Ninja's edges", "Found, of those that passed data",
           "Found, of other reads", "Invented"]


@dataclass(frozen=True)
class Comparison:
    job: str
    steps: int
    known: set[Edge]  # to Ninja
    passed: dict[Edge, str]  # with a file that passed, by strace or the deps log
    found: set[Edge]  # by longpole

    def row(self) -> list[str]:
        shares = (share(len(edges & self.found), len(edges))
                  for edges in (self.passed.keys() & self.known, self.passed.keys() - self.known))
        return [self.job, str(self.steps), str(len(self.known)), *shares,
                str(len(self.found - self.passed.keys()))]

    def mistakes(self) -> list[str]:
        return [*(f"MISSED in {self.job}: {' -> '.join(edge)}, through {self.passed[edge]}"
                  for edge in sorted(self.passed.keys() - self.found)),
                *(f"INVENTED in {self.job}: {' -> '.join(edge)}"
                  for edge in sorted(self.found - self.passed.keys()))]


def files_of(trial: Trial, folder: Path) -> tuple[Path, Path]:
    return folder / f"{trial.job.name}.data", folder / f"{trial.job.name}.json"


def record(trial: Trial, runner: Runner, folder: Path) -> None:
    """strace watches the very run that is recorded, so a pid ties the two together."""
    if not shutil.which("strace", path=PATH):
        raise Skip("it needs strace")
    recording, evidence = files_of(trial, folder)
    log = runner.scratch / "strace.log"
    runner.job = trial.job_in(trial.configurations[0])
    shutil.copyfile(runner.record(MODE, under=[*strace.COMMAND, str(log)]), recording)
    build, trace = ninja.Build(runner.folder.resolve() / "out"), strace.Trace(log)
    shells = {pid: build.step_of_command[argv[-1]] for pid, argv in trace.first_argvs.items()
              if argv[-1] in build.step_of_command}
    if unseen := set(build.step_of_command.values()) - set(shells.values()):
        raise Failure(f"strace did not see the command of {min(unseen)}")
    steps = {pid: shells[each] for pid in trace.parents for each in trace.lineage(pid)
             if each in shells}
    logged = build.logged_edges()
    passed = dict.fromkeys(logged, "a header") | {
        (steps[writer], steps[reader]): path.removeprefix(f"{build.folder}/")
        for writer, reader, path in trace.flows()
        if writer in steps and reader in steps and steps[writer] != steps[reader]}
    evidence.write_text(json.dumps({"steps": steps, "passed": sorted(passed.items()),
                                    "known": sorted(build.declared_edges() | logged)}))


def compare(longpole: Path, trial: Trial, folder: Path) -> Comparison:
    recording, evidence = files_of(trial, folder)
    check_kept(recording, evidence)
    truth, report = json.loads(evidence.read_text()), ask(longpole, "report", recording)
    pids = {process["id"]: str(process["pid"]) for process in report["processes"]}
    names = {step["id"]: truth["steps"].get(pids[step["process"]], step["label"])
             for step in report["steps"]}
    found = {(names[row["from"]], names[row["to"]]) for row in report["dependencies"]
             if row["kind"] == "file" and names[row["from"]] != names[row["to"]]}
    return Comparison(trial.job.name, len(set(truth["steps"].values())),
                      {(maker, user) for maker, user in truth["known"]},
                      {(maker, user): path for (maker, user), path in truth["passed"]}, found)


def main() -> int:
    bench = Bench("edges", __doc__, [trial for trial in load_trials()
                                     if trial.job.command.startswith("ninja -C out")])
    comparisons: list[Comparison] = []
    bench.run(record, lambda trial, kept: comparisons.append(compare(bench.longpole, trial, kept)))
    for comparison in comparisons:
        for mistake in comparison.mistakes():
            print(mistake)
    print_table(HEADING, [comparison.row() for comparison in comparisons])
    return bench.finish()


if __name__ == "__main__":
    sys.exit(main())
