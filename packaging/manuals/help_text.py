"""Reads what --help prints.

It is made of paragraphs. One starts with "Usage:", and one has examples. In the others, lines
at the margin are prose, and indented ones are rows: a term and its text, which may go on in deeper
lines.
"""

import re
from dataclasses import dataclass, field

FLAG = r"--?[A-Za-z][\w-]*"
OPTION = re.compile(rf"(?<![\w-])({FLAG}(?:, {FLAG})*)(?: ([A-Z][A-Z:]*\b))?")


@dataclass
class Row:
    term: str
    text: str


@dataclass
class Paragraph:
    prose: str
    rows: list[Row]


@dataclass
class Option:
    flags: list[str]
    value: str  # what stands for it, such as FILE; empty if the option takes none
    text: str
    choices: list[str]


@dataclass
class Help:
    name: str
    summary: str
    usages: list[str] = field(default_factory=list)
    paragraphs: list[Paragraph] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        return [row for paragraph in self.paragraphs for row in paragraph.rows]

    @property
    def options(self) -> list[Option]:
        """Those with a row, and those that only the usage shows."""
        shown = [(found, row.text) for row in self.rows if (found := OPTION.fullmatch(row.term))]
        known = {flag for found, _ in shown for flag in found[1].split(", ")}
        shown += [(found, "") for found in OPTION.finditer(" ".join(self.usages))
                  if found[1] not in known]
        return [Option(found[1].split(", "), found[2] or "", text, self.choices_of(found, text))
                for found, text in shown]

    @property
    def operands(self) -> set[str]:
        """What stands for the arguments that are no option's value."""
        rest = " ".join(self.usages)
        for option in self.options:
            for flag in option.flags:
                rest = rest.replace(f"{flag} {option.value}", "")
        return set(re.findall(r"\b[A-Z]{2,}\b", rest))

    def choices_of(self, option: re.Match[str], text: str) -> list[str]:
        if listed := re.search(rf"{option[1]} (\w+(?:\|\w+)+)", " ".join(self.usages)):
            return listed[1].split("|")
        if option[2] == "FORMAT":  # each has a row
            return [row.term for row in self.rows if not row.term.startswith("-")]
        if option[2] == "MODE":  # each begins a clause
            return re.findall(r"(?:^|; )(\w+)", text)
        if option[2] == "TABLE":  # they follow a colon
            return text.partition(": ")[2].split(", ")
        return []


def parse_paragraph(lines: list[str]) -> Paragraph:
    prose = " ".join(line for line in lines if not line.startswith(" "))
    rows: list[Row] = []
    for line in lines:
        if line.startswith("   "):
            rows[-1].text = f"{rows[-1].text} {line.strip()}".strip()
        elif line.startswith(" "):
            term = re.match(rf"  (?:{OPTION.pattern}|\S+(?:(?<=,) \S+)*)", line)
            assert term
            rows.append(Row(term[0].strip(), line[term.end():].strip()))
    return Paragraph(prose, rows)


def parse(name: str, summary: str, text: str) -> Help:
    result = Help(name, summary)
    for block in text.strip().split("\n\n"):
        heading, *lines = block.splitlines()
        if block.startswith("Usage:"):
            forms = re.split(r"(?=\blongpole )", " ".join(block.split()[1:]))
            result.usages = [form.strip() for form in forms if form]
        elif heading.endswith(("Example:", "Examples:", "To start:")):
            result.examples = [line.removeprefix("  ") for line in lines]
        else:
            result.paragraphs.append(parse_paragraph([heading, *lines]))
    return result
