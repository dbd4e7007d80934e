"""Generates a build from a seed, as a Makefile, recursive Makefiles or a Ninja file."""

import posixpath
import random
from collections.abc import Callable
from dataclasses import dataclass

KINDS = ("gen", "pack", "scan")
# The folders of a recursive build, and those that each is built after.
FOLDERS: dict[str, list[str]] = {
    "base": [], "left": ["base"], "right": ["base"], "top": ["base", "left", "right"]}
# The shares of its time for which a step may use a CPU.
CPU_SHARES = {"sleep": [0.0], "cpu": [1.0], "both": [0.0, 0.3, 0.7, 1.0]}


@dataclass(frozen=True)
class Step:
    folder: str
    kind: str
    name: str
    sleep_ms: float
    cpu_ms: float
    inputs: list["Step"]
    order_only: list["Step"]
    has_several_lines: bool

    def paths(self, steps: list["Step"]) -> list[str]:
        return [posixpath.relpath(f"/{step.folder}/{step.name}", f"/{self.folder}")
                for step in steps]

    def prerequisites(self, bar: str) -> str:
        return " ".join([*self.paths(self.inputs), *([bar] if self.order_only else []),
                         *self.paths(self.order_only)])

    def recipe(self) -> list[str]:
        def line(output: str, part: float, inputs: list[str]) -> str:
            return " ".join([f"{'..' if self.folder else '.'}/graph_step", self.kind, output,
                             f"{self.sleep_ms * part:.0f}", f"{self.cpu_ms * part:.0f}", *inputs])

        if not self.has_several_lines:
            return [line(self.name, 1, self.paths(self.inputs))]
        draft = f"{self.name}.draft"
        return [line(draft, 0.6, self.paths(self.inputs)), line(f"{self.name}.new", 0.4, [draft]),
                f"mv {self.name}.new {self.name}", f"rm {draft}"]


def makefile(steps: list[Step]) -> str:
    lines = [f"all: {' '.join(step.name for step in steps)}"]
    for step in steps:
        lines += [f"{step.name}: {step.prerequisites('|')}",
                  *(f"\t{line}" for line in step.recipe())]
    return "\n".join([*lines, ""])


def as_make(steps: list[Step]) -> dict[str, str]:
    return {"Makefile": makefile(steps)}


def as_recursive_make(steps: list[Step]) -> dict[str, str]:
    names = " ".join(FOLDERS)
    top = f".PHONY: all {names}\nall: {names}\n" + "".join(
        f"{folder}: {' '.join(earlier)}\n\t$(MAKE) -C $@\n" for folder, earlier in FOLDERS.items())
    return {"Makefile": top} | {
        f"{folder}/Makefile": makefile([step for step in steps if step.folder == folder])
        for folder in FOLDERS}


def as_ninja(steps: list[Step]) -> dict[str, str]:
    return {"build.ninja": "rule run\n  command = $recipe\n" + "".join(
        f"build {step.name}: run {step.prerequisites('||')}\n"
        f"  recipe = {' && '.join(step.recipe())}\n" for step in steps)}


FORMS: dict[str, Callable[[list[Step]], dict[str, str]]] = {
    "make": as_make, "recursive": as_recursive_make, "ninja": as_ninja}


@dataclass(frozen=True)
class Graph:
    seed: int
    form: str
    work: str
    size: int = 32
    seconds: float = 3  # of all the steps together
    order_only: float = 0  # the share of prerequisites that are not read
    several_lines: float = 0  # the share of recipes

    def steps(self) -> list[Step]:
        chance = random.Random(self.seed)
        # As in a real build, most steps are short and a few are long.
        weights = [chance.lognormvariate(0, 0.8) for _ in range(self.size)]
        folders = list(FOLDERS) if self.form == "recursive" else [""]
        steps: list[Step] = []
        for index, weight in enumerate(weights):
            folder = folders[index * len(folders) // self.size]
            earlier = [step for step in steps if step.folder in (folder, *FOLDERS.get(folder, []))]
            inputs: list[Step] = []
            order_only: list[Step] = []
            for step in chance.sample(earlier, min(chance.choice([0, 0, 1, 2, 3]), len(earlier))):
                (order_only if chance.random() < self.order_only else inputs).append(step)
            kind = chance.choice(KINDS)
            ms = 1000 * self.seconds * weight / sum(weights)
            cpu_ms = ms * chance.choice(CPU_SHARES[self.work])
            steps.append(Step(folder, kind, f"{kind}{index:02}.out", ms - cpu_ms, cpu_ms, inputs,
                              order_only, chance.random() < self.several_lines))
        return steps

    def files(self) -> dict[str, str]:
        steps = self.steps()
        # A runner starts what is listed first, which need not be what is needed first.
        random.Random(self.seed).shuffle(steps)
        return FORMS[self.form](steps)
