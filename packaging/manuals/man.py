"""Writes man pages."""

import re
from pathlib import Path
from string import Template

from .help_text import FLAG, Help, Paragraph


def literal(text: str) -> str:
    """So that what is shown can be pasted into a shell."""
    for character, escape in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("~", r"\(ti"):
        text = text.replace(character, escape)
    return r"\&" + text if text.startswith(".") else text


def styled(text: str) -> str:
    """Flags and quoted code in bold."""
    parts = re.split(rf"(`[^`]*`|(?<![\w-]){FLAG})", text)
    return "".join(rf"\fB{literal(part.strip('`'))}\fR" if i % 2 else literal(part)
                   for i, part in enumerate(parts))


def syntax(text: str) -> str:
    """With what the user must replace in italics, too."""
    return re.sub(r"(?<![\w\\-])[A-Z]{2,}\b|(?<= )N\b", r"\\fI\g<0>\\fR", styled(text))


def heading(name: str, version: str) -> list[str]:
    # With no date, so that a build can be repeated exactly.
    return [f'.TH {literal(name.upper())} 1 "" "longpole {version}" "longpole manual"',
            ".nr HY 0", ".nh", ".ad l"]


def paragraph_lines(paragraph: Paragraph) -> list[str]:
    lines = [".PP", styled(paragraph.prose)] if paragraph.prose else []
    for row in paragraph.rows:
        lines += [".TP", syntax(row.term), styled(row.text)]
    return lines


def synopsis_lines(usage: str) -> list[str]:
    program, verb, *rest = usage.split(" ", 2)
    return [f'.SY "{program} {verb}"', *map(syntax, rest), ".YS"]


def example_lines(examples: list[str]) -> list[str]:
    return [".EX", *map(literal, examples), ".EE"] if examples else []


def verb_page(verb: Help, version: str) -> str:
    name = f"longpole-{verb.name}"
    sections: dict[str, list[str]] = {
        "NAME": [literal(f"{name} - {verb.summary}")],
        "SYNOPSIS": [line for usage in verb.usages for line in synopsis_lines(usage)],
        "DESCRIPTION": [],
        "OPTIONS": [],
        "EXAMPLES": example_lines(verb.examples),
        "SEE ALSO": [".BR longpole (1)"],
    }
    for paragraph in verb.paragraphs:
        has_options = any(row.term.startswith("-") for row in paragraph.rows)
        sections["OPTIONS" if has_options else "DESCRIPTION"] += paragraph_lines(paragraph)
    lines = heading(name, version)
    for title, body in sections.items():
        lines += [f".SH {title}", *body] if body else []
    return "\n".join(lines) + "\n"


def main_page(overview: Help, verbs: list[Help], version: str) -> str:
    return Template(Path(__file__).with_name("longpole.1.in").read_text()).substitute(
        heading="\n".join(heading("longpole", version)),
        verbs="\n".join(f".TP\n.BR longpole\\-{verb.name} (1)\n{styled(verb.summary)}"
                        for verb in verbs),
        examples="\n".join(example_lines(overview.examples)))
