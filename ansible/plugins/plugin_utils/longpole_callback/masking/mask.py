"""Applies each kind of rule to a command line, and again to the command lines inside it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from . import shell_words
from .by_name import mark_by_name
from .by_program import mark_by_program, program_named_by
from .by_shape import mark_shapes
from .by_sql import mark_sql_literals
from .by_value import Values
from .marked_text import PERCENT_ESCAPE, Command, Decoded, Piece
from .names import Kind
from .words import LISTS, is_plain

DEEPEST = 10


def _decode_percents(text: str) -> Decoded:
    decoded = Decoded()
    for found in re.finditer(f"{PERCENT_ESCAPE.pattern}|(?s:.)", text):
        digits = found[0][1:]
        decoded.put(chr(int(digits, 16)) if digits else found[0], found.start(), len(found[0]))
    return decoded


def _mark_input(command: Command, writer: list[Piece]) -> None:
    """For a command that reads a secret: `echo X | command`, or `command <<< X`."""
    is_echoed = False
    for word in writer:
        if (is_echoed and word.text not in ("-n", "-e", "-ne", "-en", "%s")
                and not is_plain(word.text, Kind.PASSWORD)):
            word.mark()
        is_echoed |= program_named_by(word.text) in ("echo", "printf", "yes")
    for word, following in zip(command.words, command.words[1:]):
        if word.text == "<<<":
            following.mark()


def _scripts_in(words: list[Piece]) -> Iterator[Piece]:
    follows_shell = follows_evaluator = False
    for before, word in zip(words, words[1:]):
        program = program_named_by(before.text)
        follows_shell |= program in LISTS["shells"]
        follows_evaluator |= program in LISTS["evaluators"]
        if follows_evaluator or (follows_shell and re.fullmatch("--command|-.{0,3}c", before.text)):
            yield word


def _commands_in(words: list[Piece]) -> Iterator[tuple[list[Piece], str]]:
    """Each with the operator that ends it."""
    start = 0
    for index, word in enumerate([*words, Piece(";")]):
        if word.text in shell_words.COMMAND_ENDS:
            yield words[start:index], word.text
            start = index + 1


def _mark_nested(word: Piece, is_script: bool, values: Values, is_prose: bool, depth: int) -> None:
    if shell_words.would_split(word.text, is_script):
        mark_sql_literals(word, is_prose)
        inner = shell_words.split(word.text, is_script)
    elif PERCENT_ESCAPE.search(word.text):
        inner = _decode_percents(word.text)
    else:
        return
    if depth == DEEPEST:
        word.mark()
        return
    finished = inner.finish()
    _mark_list(finished, values, is_prose, depth + 1)
    inner.mark_source(finished, word)


def _mark_list(text: Piece, values: Values, is_prose: bool, depth: int) -> None:
    words = text.words()
    scripts: set[Piece] = set()
    writer: list[Piece] = []
    for own_words, operator in _commands_in(words):
        scripts.update(_scripts_in(own_words))
        command = Command(own_words, is_prose, depth > 0, scripts)
        mark_by_program(command)
        mark_by_name(command, values)
        if command.reads_secret:
            _mark_input(command, writer)
        writer = own_words if operator == "|" else []
    mark_shapes(text)
    for word in words:
        _mark_nested(word, word in scripts, values, is_prose, depth)
        values.mark_whole(word)
    values.mark_long(text)


def mask_words(words: list[str], values: Values, is_prose: bool = False) -> list[str]:
    """In prose, such as "Generate key: deploy", a colon introduces no value."""
    text = Piece("".join(word.replace("\0", " ") + "\0" for word in words))
    _mark_list(text, values, is_prose, 0)
    return text.masked().split("\0")[:-1]
