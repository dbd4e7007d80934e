"""Compares the wall times that `longpole whatif` predicts with those of the change really made."""

import shlex
import shutil
import sys
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from statistics import median
from typing import Optional

from tests.truth.runner import Runner
from tests.truth.score import ask, share
from tests.truth.trials import MODE, Bench, Trial, check_kept, load_trials, print_table

SHORT_NS = 2e9
RUNS_IF_SHORT = 3
TOLERANCE = 0.15
HEADING = ["Job", "Recorded as", "Change", "Predicted", "Range", "Real", "Error"]


@dataclass(frozen=True)
class Prediction:
    job: str
    recorded_as: str
    change: str
    real_ns: int
    predicted_ns: Optional[int]  # None if `whatif` declined
    low_ns: int
    high_ns: int
    recorded_ns: int
    replayed_ns: int
    cpu_drift: Optional[float] = None  # between the two runs, if they did the same work

    @property
    def is_declined(self) -> bool:
        return self.predicted_ns is None

    @property
    def error(self) -> float:
        assert self.predicted_ns is not None
        return (self.predicted_ns - self.real_ns) / self.real_ns

    @property
    def is_in_range(self) -> bool:
        return not self.is_declined and self.low_ns <= self.real_ns <= self.high_ns

    def row(self) -> list[str]:
        asked = [self.job, self.recorded_as, f"`{self.change}`"]
        real = f"{self.real_ns / 1e9:.2f} s"
        if self.predicted_ns is None:
            return [*asked, "declined", "-", real, "-"]
        bounds, error = f"{self.low_ns / 1e9:.2f} to {self.high_ns / 1e9:.2f}", f"{self.error:+.1%}"
        return [*asked, f"{self.predicted_ns / 1e9:.2f} s",
                bounds if self.is_in_range else f"**{bounds}**", real,
                f"**{error}**" if abs(self.error) > TOLERANCE else error]


def summary(predictions: list[Prediction]) -> dict[str, str]:
    answered = [each for each in predictions if not each.is_declined]
    errors = [abs(each.error) for each in answered]
    # A recording counts once, however many questions it was asked.
    unchanged = list({(each.job, each.recorded_as): abs(each.replayed_ns / each.recorded_ns - 1)
                      for each in predictions}.values())
    drifts = [each.cpu_drift for each in predictions if each.cpu_drift is not None]
    return {
        "Predictions": str(len(predictions)),
        "Median error": f"{median(errors):.1%}" if errors else "-",
        "Worst error": f"{max(errors):.1%}" if errors else "-",
        f"Errors over {TOLERANCE:.0%}": str(sum(error > TOLERANCE for error in errors)),
        "Truth in the range": share(sum(each.is_in_range for each in answered), len(answered)),
        "Declined": str(len(predictions) - len(answered)),
        "Unchanged replay, median error": f"{median(unchanged):.1%}",
        "Unchanged replay, worst error": f"{max(unchanged):.1%}",
        "CPU time of the same work, median difference": f"{median(drifts):.1%}" if drifts else "-",
    }


def recordings_of(trial: Trial, folder: Path) -> list[Path]:
    return [folder / f"{trial.job.name}.{index}.data" for index in range(len(trial.configurations))]


class Predictions:
    def __init__(self, longpole: Path) -> None:
        self.longpole = longpole
        self.groups: dict[str, list[Prediction]] = {}

    def wall_ns(self, recording: Path) -> int:
        return int(ask(self.longpole, "report", recording)["job"]["wall_ns"])

    def record(self, trial: Trial, runner: Runner, folder: Path) -> None:
        """Keeps each configuration's median run, whose wall time is the truth for the others."""
        for configuration, kept in zip(trial.configurations, recordings_of(trial, folder)):
            runner.job = trial.job_in(configuration)
            runs: list[tuple[int, Path]] = []
            while not runs or (runs[0][0] < SHORT_NS and len(runs) < RUNS_IF_SHORT):
                recording = runner.record(MODE).rename(runner.scratch / f"{len(runs)}.data")
                runs.append((self.wall_ns(recording), recording))
            shutil.copyfile(sorted(runs)[len(runs) // 2][1], kept)
            print(f"  {configuration}:", *(f"{ns / 1e9:.2f} s" for ns, _ in runs), file=sys.stderr)

    def score(self, trial: Trial, folder: Path) -> None:
        recordings = recordings_of(trial, folder)
        check_kept(*recordings)
        jobs = [ask(self.longpole, "report", recording)["job"] for recording in recordings]
        runs = zip(trial.configurations, recordings, jobs)
        for (before, recording, recorded), (after, _, real) in permutations(runs, 2):
            if options := before.options_to(after):
                is_same_work = not {"--faster", "--without"} & set(options)
                answer = ask(self.longpole, "whatif", recording, *options)
                group = "Generated graphs" if trial.is_generated else "Real jobs"
                self.groups.setdefault(group, []).append(Prediction(
                    trial.job.name, str(before), shlex.join(options), real["wall_ns"],
                    answer["predicted_wall_ns"], answer["low_ns"], answer["high_ns"],
                    recorded["wall_ns"], answer["replayed_wall_ns"],
                    abs(recorded["cpu_ns"] / real["cpu_ns"] - 1) if is_same_work else None))

    def print(self) -> None:
        for group in self.groups.values():
            print_table(HEADING, [prediction.row() for prediction in group])
        if summaries := [summary(group) for group in self.groups.values()]:
            print_table(["", *self.groups],
                        [[name, *(each[name] for each in summaries)] for name in summaries[0]])


def main() -> int:
    bench = Bench("predictions", __doc__, load_trials())
    predictions = Predictions(bench.longpole)
    bench.run(predictions.record, predictions.score)
    predictions.print()
    return bench.finish()


if __name__ == "__main__":
    sys.exit(main())
