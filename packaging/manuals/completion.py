"""Fills in the tables of the completions for bash and zsh."""

import re
import shlex
from pathlib import Path

from .help_text import Help, Option

# What is offered for each kind of value.
BASH_ACTIONS = {"FILE": "files", "DIR": "folders", "PIDS": "pids", "USER": "users",
                "PID|NAME": "processes"}
ZSH_ACTIONS = {"FILE": "_files", "DIR": "_files -/", "PIDS": "_sequence _pids", "USER": "_users",
               "PID|NAME": "_process_names -a"}


def kind_of(option: Option) -> str:
    return "USER" if "--user" in option.flags else option.value


def takes_files(verb: Help) -> bool:
    return bool(verb.operands & {"FILE", "DIR", "OLD"})


def fill(template: str, tables: dict[str, list[str]]) -> str:
    """Puts lines in place of each @NAME@, as far indented as it was."""
    return re.sub(r"(\t*)@([A-Z]+)@",
                  lambda found: "\n".join(found[1] + line for line in tables[found[2]]),
                  Path(__file__).with_name(template).read_text())


def bash_value(option: Option) -> str:
    if option.choices:
        return "words " + " ".join(option.choices)
    return BASH_ACTIONS.get(kind_of(option), "nothing")


def for_bash(verbs: list[Help]) -> str:
    def flags_of(verb: Help) -> str:
        return " ".join([flag for option in verb.options for flag in option.flags] + ["--help"])

    values = [(f"{verb.name} {flag}", bash_value(option)) for verb in verbs
              for option in verb.options if option.value for flag in option.flags]
    return fill("longpole.bash.in", {
        "FLAGS": [f"[{verb.name}]='{flags_of(verb)}'" for verb in verbs],
        "VALUES": [f"['{place}']='{value}'" for place, value in values],
        "OPERANDS": [f"[{verb.name}]=files" for verb in verbs if takes_files(verb)],
    })


def zsh_escape(text: str) -> str:
    return re.sub(r"[][:\\]", r"\\\g<0>", text)


def zsh_specifications(verb: Help) -> list[str]:
    result = ["--help[explain this verb]"]
    for option in verb.options:
        action = (f"({' '.join(option.choices)})" if option.choices
                  else ZSH_ACTIONS.get(kind_of(option), " "))
        for flag in option.flags:
            joiner = "=" if flag.startswith("--") else "+"
            text = f"[{zsh_escape(option.text)}]"
            result.append(f"*{flag}{joiner}{text}:{zsh_escape(option.value)}:{action}"
                          if option.value else flag + text)
    return result + (["*:file:_files"] if takes_files(verb) else [])


def for_zsh(verbs: list[Help]) -> str:
    cases = []
    for verb in verbs:
        specifications = [f"\t{shlex.quote(one)}" for one in zsh_specifications(verb)]
        cases += [f"{verb.name}) specifications=(", *specifications, ") ;;"]
    return fill("longpole.zsh.in", {
        "VERBS": [shlex.quote(f"{verb.name}:{verb.summary}") for verb in verbs],
        "CASES": cases,
    })
