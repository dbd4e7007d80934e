"""Marks the literals of SQL statements."""

from __future__ import annotations

import itertools
import re

from . import tables
from .marked_text import Piece

TELLING_TOKENS = 3
_ROWS = tables.read("sql")
LISTS = tables.lists_in(_ROWS)
STATEMENTS = {verb: frozenset(row[2].split())
              for row in _ROWS if row[0] == "STATEMENT" for verb in row[1].split()}
TOKEN = re.compile(r"[\w-]+|[^ \t\r\n]", re.ASCII)
LITERAL = r"""'((?:\\.|''|[^'])*)'?|"((?:\\.|""|[^"])*)"?|\$\$(.*?)(?:\$\$|\Z)"""
TOKEN_OR_LITERAL = re.compile(f"{LITERAL}|{TOKEN.pattern}", re.ASCII | re.DOTALL)
STATEMENT_START = re.compile("[;\n=]")


def _starts_statement(text: str, verb: re.Match[str], is_prose: bool) -> bool:
    others = STATEMENTS.get(verb[0].lower())
    if not others or not text.startswith((" ", "\t", "\r", "\n"), verb.end()):
        return False
    following = itertools.islice(TOKEN.finditer(text, verb.end()), TELLING_TOKENS)
    return verb[0].isupper() or (not is_prose and any(t[0].lower() in others for t in following))


def _is_name(text: str, literal: re.Match[str], before: str) -> bool:
    return (before == "@" or text.startswith("@", literal.end()) or before in LISTS["sql_namers"]
            or (literal[0][0] == '"' and (before == "." or before in LISTS["sql_double_namers"])))


def _mark_statement(word: Piece, verb: re.Match[str]) -> int:
    """Returns the end of the statement."""
    before = verb[0].lower()
    for token in TOKEN_OR_LITERAL.finditer(word.text, verb.end()):
        if token[0] == ";":
            return token.start()
        if token.lastindex and not _is_name(word.text, token, before):
            word.part(*token.span(token.lastindex)).mark()
        before = token[0].lower()
    return len(word.text)


def mark_sql_literals(word: Piece, is_prose: bool) -> None:
    text = word.text
    at = 2 if len(text) > 2 and text[0] == "-" else 0  # as after -e
    while verb := TOKEN.search(text, at):
        is_statement = _starts_statement(text, verb, is_prose)
        at = _mark_statement(word, verb) if is_statement else verb.start()
        if not (start := STATEMENT_START.search(text, at)):
            return
        at = start.end()
