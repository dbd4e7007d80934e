"""The playbooks in tests/truth/playbook_cases, and how a finding's advice is followed."""

import configparser
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomllib

from tests.truth.job import Job
from tests.truth.score import Failure
from tests.truth.trials import Configuration, Trial

FOLDER = Path(__file__).parent / "playbook_cases"
# Without it, Ansible looks for a Python on each host at its first module.
CONFIG = "[defaults]\ninterpreter_python = /usr/bin/python3\n"
SECTION = re.compile(r"`\[(\w+)\]`")
CONFIG_LINE = re.compile(r"`(\w+) = ([^`]+)`")
CONFIG_PREFIX = re.compile(r"Add `([^`]+)` to the front of `(\w+)` under `\[(\w+)\]`")
PLAY_LINE = re.compile(r"`(\w+): ([^`]+)`")


def parsed(*texts: str) -> configparser.ConfigParser:
    config = configparser.ConfigParser(interpolation=None)
    for text in texts:
        config.read_string(text)
    return config


def written(config: configparser.ConfigParser) -> str:
    text = io.StringIO()
    config.write(text)
    return text.getvalue()


def with_config_lines(text: str, message: str) -> str:
    """Each goes under the section that is named nearest to it."""
    config = parsed(text)
    sections = list(SECTION.finditer(message))
    if not sections:
        raise Failure(f"the advice names no section: {message}")
    for line in CONFIG_LINE.finditer(message):
        distances = [max(each.start() - line.end(), line.start() - each.end()) for each in sections]
        config.read_dict({sections[distances.index(min(distances))][1]: {line[1]: line[2]}})
    for prefix, key, section in CONFIG_PREFIX.findall(message):
        config[section][key] = f"{prefix} {config[section][key]}"
    return written(config)


def with_play_lines(playbook: str, message: str) -> str:
    for key, value in PLAY_LINE.findall(message):
        playbook = re.sub(rf"(?m)^  {key}:.*\n", "", playbook)
        playbook = playbook.replace("\n  tasks:", f"\n  {key}: {value}\n  tasks:")
    return playbook


@dataclass(frozen=True)
class Case:
    """docs/internals/truth.md says what each key means."""

    name: str
    hosts: Sequence[dict[str, Any]]
    playbook: str
    config: str = ""
    files: dict[str, str] = field(default_factory=dict)
    options: str = ""
    reset: str = ""
    finding: str = ""
    expect: Sequence[str] = ()
    twin: dict[str, str] = field(default_factory=dict)
    warm: bool = False
    never: Sequence[str] = ()
    forks: Sequence[int] = ()

    @property
    def is_healthy(self) -> bool:
        return not (self.finding or self.never or self.forks)

    @property
    def all_files(self) -> dict[str, str]:
        return {"site.yml": self.playbook, "ansible.cfg": written(parsed(CONFIG, self.config)),
                **self.files}

    @property
    def own_forks(self) -> int:
        return parsed(CONFIG, self.config).getint("defaults", "forks", fallback=5)

    def command(self, *options: str) -> str:
        return " ".join(["ansible-playbook -i ../hosts/inventory.ini", self.options, *options,
                         "site.yml"])

    @property
    def trial(self) -> Trial:
        job = Job("playbooks", self.name, self.command(), files=self.all_files, reset=self.reset,
                  needs=["ansible-playbook", "ssh", "ssh-keygen"])
        return Trial(job, [Configuration()], fetch="", is_generated=False)

    def files_that_follow(self, message: str) -> dict[str, str]:
        if self.twin:
            return self.twin
        if CONFIG_LINE.search(message) or CONFIG_PREFIX.search(message):
            return {"ansible.cfg": with_config_lines(self.all_files["ansible.cfg"], message)}
        if PLAY_LINE.search(message):
            return {"site.yml": with_play_lines(self.playbook, message)}
        raise Failure(f"the advice has no line to add, and the case has no twin: {message}")


def load_cases() -> dict[str, Case]:
    tables: dict[str, dict[str, Any]] = {}
    for path in sorted(FOLDER.glob("*.toml")):
        for table in tomllib.loads(path.read_text())["case"]:
            if table["name"] in tables:
                raise ValueError(f"several cases are named {table['name']}")
            like = table.pop("like", None)
            tables[table["name"]] = (tables[like] if like else {}) | table
    return {name: Case(**table) for name, table in tables.items()}
