"""Asks Ninja what it ran in a finished build, and what each command needed."""

import subprocess
from collections.abc import Iterator
from pathlib import Path


class Build:
    """A step is named by the first of its outputs."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        log = (folder / ".ninja_log").read_text().splitlines()[1:]
        self.step_of_command: dict[str, str] = {}
        self.step_of_output: dict[str, str] = {}
        for output in (line.split("\t")[3] for line in log):
            command = self.tool("commands", "-s", output).removesuffix("\n")
            self.step_of_output[output] = self.step_of_command.setdefault(command, output)
        rules = dict(line.rsplit(": ", 1) for line in self.tool("targets", "all").splitlines())
        self.phony = {target for target, rule in rules.items() if rule == "phony"}
        self.inputs = self.lists("query", *rules)

    def tool(self, *arguments: str) -> str:
        return subprocess.check_output(["ninja", "-t", *arguments], cwd=self.folder, text=True)

    def lists(self, *arguments: str) -> dict[str, list[str]]:
        """`query` and `deps` both indent a target's inputs by four spaces."""
        lists: dict[str, list[str]] = {}
        inputs: list[str] = []
        for line in self.tool(*arguments).splitlines():
            if line.startswith("    "):
                inputs.append(line.lstrip(" |"))
            elif line == "  outputs:":
                inputs = []
            elif line and not line.startswith(" "):
                inputs = lists[line.partition(":")[0]] = []
        return lists

    def makers(self, paths: list[str]) -> Iterator[str]:
        for path in paths:
            name = path.removeprefix(f"{self.folder}/")
            if step := self.step_of_output.get(name) or self.step_of_output.get(path):
                yield step
            elif path in self.phony:
                yield from self.makers(self.inputs[path])

    def edges(self, inputs: dict[str, list[str]]) -> set[tuple[str, str]]:
        return {(maker, step) for output, step in self.step_of_output.items()
                for maker in self.makers(inputs.get(output, [])) if maker != step}

    def declared_edges(self) -> set[tuple[str, str]]:
        return self.edges(self.inputs)

    def logged_edges(self) -> set[tuple[str, str]]:
        """From the deps log, which has the headers that a compiler says it read."""
        return self.edges(self.lists("deps"))
