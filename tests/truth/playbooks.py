"""Follows longpole's advice for playbooks over real SSH, and checks the savings that it states."""

import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Optional

from tests.system.support.ssh_hosts import Hosts
from tests.truth import predictions, savings
from tests.truth.plays import Case, load_cases
from tests.truth.runner import USER, Runner, Skip, hand_over
from tests.truth.score import ask, share
from tests.truth.trials import MODE, Bench, Configuration, Trial, check_kept, print_table


def seconds(ns: Optional[int]) -> str:
    return "-" if ns is None else f"{ns / 1e9:.2f} s"


def finding_for(case: Case, report: Any) -> Any:
    """The first of the right kind that says all that is expected, or None."""
    return next((finding for finding in report["findings"] if finding["kind"] == case.finding
                 and all(re.search(pattern, finding["message"]) for pattern in case.expect)), None)


class Playbooks:
    def __init__(self, bench: Bench, cases: dict[str, Case]) -> None:
        self.build, self.longpole = bench.build, bench.longpole
        self.cases = cases
        self.savings: list[list[str]] = []
        self.predictions: list[predictions.Prediction] = []
        self.misses: list[str] = []
        self.scores: dict[str, list[bool]] = {}

    @contextmanager
    def hosts(self, case: Case, runner: Runner) -> Iterator[None]:
        if not (self.build / "sshd").exists():
            raise Skip("there is no sshd: `make test-servers` unpacks one")
        folder = runner.scratch / "hosts"
        folder.mkdir()
        hand_over(folder)
        as_user = [str(runner.programs / "refuse_perf"), "0", str(USER)]
        with Hosts(folder, shutil.copy(self.build / "sshd", folder), as_user) as hosts:
            for group in case.hosts:
                for name in group["names"].split():
                    hosts.add(name, **{key: group[key] for key in group.keys() - {"names"}})
            yield

    def record(self, trial: Trial, runner: Runner, folder: Path) -> None:
        """The twin is recorded too, so that the cost of recording is no part of the saving."""
        case = self.cases[trial.job.name]

        def keep(what: str) -> Path:
            return shutil.copyfile(runner.record(MODE), folder / f"{case.name}.{what}.data")

        with self.hosts(case, runner):
            finding = finding_for(case, ask(self.longpole, "report", keep("job")))
            for forks in case.forks:
                runner.job = replace(trial.job, command=case.command(f"--forks {forks}"))
                keep(f"forks{forks}")
            if not finding and not case.twin:
                return
            message = finding["message"] if finding else ""
            runner.job = replace(trial.job, files=case.files_that_follow(message))
            runner.set_up()
            if case.warm:
                runner.run_bare()
            keep("twin")

    def judge(self, question: str, is_right: bool, case: Case, report: Any) -> None:
        self.scores.setdefault(question, []).append(is_right)
        if not is_right:
            said = [f"{each['kind']}: {each['message']}" for each in report["findings"]]
            self.misses.append("\n  ".join([f"MISS {case.name} ({question})", *said]))

    def score_saving(self, case: Case, report: Any, twin: Path) -> None:
        finding = finding_for(case, report)
        self.judge("The cause is named", bool(finding), case, report)
        if not finding:
            return
        check_kept(twin)
        wall_ns, stated_ns = report["job"]["wall_ns"], finding["saving_ns"]
        real_ns = wall_ns - ask(self.longpole, "report", twin)["job"]["wall_ns"]
        error = (stated_ns or 0) / max(real_ns, 1) - 1
        is_close = abs(error) <= savings.TOLERANCE
        self.judge(f"The saving is within {savings.TOLERANCE:.0%}", is_close, case, report)
        self.savings.append([case.name, f"`{case.finding}`",
                             *map(seconds, (wall_ns, stated_ns, real_ns)),
                             f"{error:+.0%}" if is_close else f"**{error:+.0%}**"])

    def score_forks(self, case: Case, folder: Path) -> None:
        """From the job to each other number, and back."""
        recordings = [folder / f"{case.name}.{what}.data"
                      for what in ("job", *(f"forks{forks}" for forks in case.forks))]
        check_kept(*recordings)
        reports = [ask(self.longpole, "report", recording) for recording in recordings]
        forks = [case.own_forks, *case.forks]
        for other in range(1, len(reports)):
            for before, after in (0, other), (other, 0):
                change = ["--forks", str(forks[after])]
                answer = ask(self.longpole, "whatif", recordings[before], *change)
                prediction = predictions.Prediction(
                    case.name, str(Configuration(forks=forks[before])), " ".join(change),
                    reports[after]["job"]["wall_ns"], answer["predicted_wall_ns"],
                    answer["low_ns"], answer["high_ns"], reports[before]["job"]["wall_ns"],
                    answer["replayed_wall_ns"])
                self.predictions.append(prediction)
                question = f"`whatif` is within {predictions.TOLERANCE:.0%}"
                self.scores.setdefault(question, []).append(
                    not prediction.is_declined and abs(prediction.error) <= predictions.TOLERANCE)

    def score(self, trial: Trial, folder: Path) -> None:
        case = self.cases[trial.job.name]
        recording = folder / f"{case.name}.job.data"
        check_kept(recording)
        report = ask(self.longpole, "report", recording)
        if case.is_healthy:
            self.judge("A healthy playbook has no finding", not report["findings"], case, report)
        if case.never:
            self.judge("Wrong advice is not given", not any(
                re.search(pattern, f"{finding['kind']}: {finding['message']}")
                for pattern in case.never for finding in report["findings"]), case, report)
        if case.forks:
            self.score_forks(case, folder)
        if case.finding:
            self.score_saving(case, report, folder / f"{case.name}.twin.data")

    def print(self) -> None:
        for miss in self.misses:
            print(f"\n{miss}")
        if self.savings:
            print_table(["Case", "Finding", "Wall time", "Stated", "Real", "Error"], self.savings)
        if self.predictions:
            print_table(predictions.HEADING, [each.row() for each in self.predictions])
        print_table(["", "Score"], [[question, share(sum(answers), len(answers))]
                                    for question, answers in sorted(self.scores.items())])


def main() -> int:
    cases = load_cases()
    bench = Bench("playbooks", __doc__, [case.trial for case in cases.values()])
    playbooks = Playbooks(bench, cases)
    bench.run(playbooks.record, playbooks.score)
    playbooks.print()
    return bench.finish()


if __name__ == "__main__":
    sys.exit(main())
