"""The options and operands in which well-known programs take secrets: rules/programs.def."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any, NamedTuple

from . import tables
from .marked_text import Command, Piece
from .names import Kind, kind_of
from .shell_words import REDIRECTIONS
from .words import LISTS, basename, has_known_extension, is_plain, last_name_in, looks_random

LAST_OPERAND = -1
GROUP = re.compile("-[A-Za-z]{2,6}")


class Rule(NamedTuple):
    kind: str
    after: str
    names: str = ""
    separator: str = ""
    until: str = ""
    first_operand: int = 1


def _rule_from(kind: str, after: str, *rest: Any) -> Rule:
    if kind == "LEADING":
        return Rule(kind, "", rest[0], until=after)
    if kind == "OPERANDS":
        return Rule(kind, after, first_operand=rest[0])
    if kind == "OPERAND_PAIRS":
        return Rule("OPERANDS", after, separator=rest[0])
    return Rule(kind, after, *rest)


def _key_of(program: str) -> str:
    return program.rstrip("0123456789.-")


def _index() -> dict[str, list[Rule]]:
    index = defaultdict(list)
    for kind, programs, *rest in tables.read("programs"):
        for program in programs.split():
            index[_key_of(program)].append(_rule_from(kind, *rest))
    return index


RULES = _index()


def program_named_by(word: str) -> str:
    name = last_name_in(word)
    before = word[:len(word) - len(name)]
    if (before.endswith("/") and not before.endswith("bin/")
            and (word[0] == "-" or basename(before) in LISTS["data_folders"])):
        return ""
    return name.removesuffix(".exe").removesuffix(".sh").removesuffix(".py")


def _is_in_group(option: str, word: str) -> bool:
    is_letter = len(option) == 2 and option[0] == "-"
    return is_letter and option[1] in word and bool(GROUP.fullmatch(word))


def _is_one_of(word: str, items: str) -> bool:
    return any(word == item or (item[-1] == "*" and word.startswith(item[:-1]))
               or _is_in_group(item, word) for item in items.split())


def _mark_value(rule: Rule, value: Piece) -> None:
    if rule.separator:
        value = value.part(len(value.text.partition(rule.separator)[0]) + 1)
        if rule.separator == "/" and "@" in value.text:  # Oracle's USER/PASSWORD@DATABASE
            value = value.part(0, value.text.rfind("@"))
    elif ":" in value.text and not value.text.strip("0123456789.:"):  # docker run -p 80:80
        return
    if not is_plain(value.text, Kind.PASSWORD) and value.text not in REDIRECTIONS:
        value.mark()


def _may_be_secret_option(word: str, rest: str) -> bool:
    """-password may be -p with its value, or an option whose value comes next."""
    return (bool(rest and re.fullmatch(r"[\w-]+", word, re.ASCII)) and not looks_random(word)
            and kind_of(word) > kind_of(rest))


def _mark_option(rule: Rule, word: Piece, following: Piece, option: str) -> None:
    is_attached, is_apart = rule.kind != "APART", rule.kind != "ATTACHED"
    if not word.text.startswith(option):
        if (is_attached and is_apart and _is_in_group(option, word.text)
                and word.text[-1] == option[1] and not following.text.startswith("-")):
            _mark_value(rule, following)
        return
    rest = word.part(len(option))
    if (is_attached and is_apart and _may_be_secret_option(word.text, rest.text)
            and not following.text.startswith("--")):
        following.mark()
    if not rest.text and is_apart and not following.text.startswith("--"):
        _mark_value(rule, following)
    elif rest.text.startswith("=") and is_apart:
        _mark_value(rule, rest.part(1))
    elif is_attached and not option.startswith("--"):
        _mark_value(rule, rest)


def _mark_options(rule: Rule, command: Command, start: int) -> int:
    for index, word in enumerate(command.words[start:], start):
        if program_named_by(word.text) in rule.until.split():
            return index
        for option in rule.names.split():
            _mark_option(rule, word, command.word_at(index + 1), option)
    return len(command.words)


def _mark_operands(rule: Rule, words: list[Piece]) -> None:
    operands: list[Piece] = []
    for word in words:
        text = word.text
        if text in REDIRECTIONS:
            break
        if not (text.startswith("-") and (len(text) <= 3 or GROUP.fullmatch(text) or not operands
                                          or re.fullmatch("[a-z-]*", text) or text[1] == "-")):
            operands.append(word)
    first = rule.first_operand
    for word in operands[-1:] if first == LAST_OPERAND else operands[first - 1:]:
        is_file = word.text.startswith("@") or has_known_extension(word.text)
        if not (rule.separator and is_file and "@" not in word.text[1:]):
            _mark_value(rule, word)


def _apply(rule: Rule, command: Command, start: int) -> int:
    """Returns how far the rule has looked."""
    count = len(command.words)
    if rule.after:
        start = 1 + next((index for index in range(start, count)
                          if _is_one_of(command.words[index].text, rule.after)), count)
        if start > count:
            return count
    if rule.kind == "OPERANDS":
        _mark_operands(rule, command.words[start:])
    elif rule.kind == "NEXT_WORD":
        if not command.word_at(start).text.startswith("-"):
            _mark_value(rule, command.word_at(start))
    elif rule.kind == "PLAIN":
        command.plain_names.update(rule.names.split())
    elif rule.kind == "INPUT":
        command.reads_secret = True
    else:
        return _mark_options(rule, command, start)
    return count


def mark_by_program(command: Command) -> None:
    reached: dict[Rule, int] = {}
    for index, word in enumerate(command.words):
        for rule in RULES.get(_key_of(program_named_by(word.text)), ()):
            if index >= reached.get(rule, 0):
                reached[rule] = _apply(rule, command, index + 1)
