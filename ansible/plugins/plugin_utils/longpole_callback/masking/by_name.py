"""Values that follow a secret's name: NAME=X, NAME: X, --name X, <name>X, and the like."""

from __future__ import annotations

import itertools
import re

from .by_value import LONG_VALUE, Values
from .marked_text import BLANKS, Command, Piece
from .names import Kind, kind_of
from .shell_words import REDIRECTIONS, would_split
from .words import LISTS, PHRASES, has_known_extension, is_plain, last_name_in

NAME = re.compile(r"[\w.-]+", re.ASCII)
SMALL_WORD = re.compile("[a-z]+")
TAG_OR_TASK = re.compile("[^:]*:[0-9.v]{0,8}|[a-z]+:[a-z]{1,7}")
HEAD = re.compile(r"""[ \t\r\n'"]|\Z""")


def _mark_value(value: Piece, kind: Kind) -> bool:
    first = re.split("[,;]", value.text, maxsplit=1)[0]  # as in key=a.pem,cert=b.pem
    if is_plain(first if kind == Kind.KEY and first else value.text, kind):
        return False
    value.mark()
    return True


def _is_lookup_key(name: str, value: str) -> bool:
    is_short_word = len(value) < LONG_VALUE and bool(SMALL_WORD.fullmatch(value))
    return is_short_word and name in ("key", "--key")


def _changes_password(word: str) -> bool:
    parts = re.split("[-_:]", word)
    return (len(parts) > 1 and bool(re.fullmatch(r"[\w:][\w:-]*", word, re.ASCII))
            and kind_of(word) == Kind.PASSWORD and not LISTS["changers"].isdisjoint(parts))


def _mark_rest(words: list[Piece], kind: Kind) -> None:
    if words and not words[0].text.startswith("-") and _mark_value(words[0], kind):
        for word in itertools.takewhile(lambda word: word.text not in REDIRECTIONS, words[1:]):
            word.mark()


def _until(value: Piece, end: str) -> Piece:
    return value.part(0, len(value.text.partition(end)[0]))


class _Search:
    def __init__(self, command: Command, values: Values) -> None:
        self.command = command
        self.values = values
        # Of a name that stood as a value, as in --name DB_PASSWORD --value X.
        self.named_kind = Kind.PLAIN

    def kind_of(self, name: str) -> Kind:
        kind = kind_of(name)
        if name[:2] == "-D" or (not kind and name[:2] == "-H"):  # the letter is no part of it
            kind = kind_of(name[2:])
        if not kind:
            return self.named_kind if name.endswith(("value", "Value")) else kind
        is_file = has_known_extension(name) and not name.endswith((".key", ".data", ".sig"))
        return Kind.PLAIN if is_file or name in self.command.plain_names else kind

    def learn(self, value: str, kind: Kind) -> None:
        if ((kind == Kind.PASSWORD or len(value) >= LONG_VALUE)
                and not value.startswith(("$", "{{")) and not self.command.is_prose):
            self.values.add(value)

    def attached_value(self, word: Piece, name: re.Match[str], kind: Kind) -> Piece:
        before, sign = word.text[:name.start()][-1:], word.text[name.end()]
        value = word.part(name.end() + 1)
        if name.start() == 1 and before == "/":  # an option in the style of Windows
            before = "-"
        if sign == ">":
            return _until(value, "<") if before == "<" else Piece("")
        if sign == "=":
            return _until(value, "&") if before in ("?", "&") else value
        # The colon may be that of a path, a scope, a port, a tag or a task.
        if (self.command.is_prose or before in ("/", ":") or value.text.startswith((":", "//"))
                or (kind == Kind.KEY and TAG_OR_TASK.fullmatch(f"{name[0]}:{value.text}"))):
            return Piece("")
        return value.part(len(value.text) - len(value.text.lstrip(BLANKS)))

    def mark_inside(self, word: Piece) -> None:
        text, at = word.text, 0
        limit = next(HEAD.finditer(text)).start()
        if text[:limit].endswith(":") and text[limit:] == " " + last_name_in(text):
            self.named_kind = kind_of(last_name_in(text)) or self.named_kind
        while name := NAME.search(text, at, limit):
            at = name.end()
            if not text.startswith(("=", ":", ">"), at):
                if text.endswith(("=", ":"), 0, name.start()):
                    self.named_kind = kind_of(name[0]) or self.named_kind
            elif kind := (Kind.KEY if text.endswith(("?", "&"), 0, name.start())
                          and name[0] in LISTS["query_names"] else self.kind_of(name[0])):
                value = self.attached_value(word, name, kind)
                if _is_lookup_key(name[0], value.text) or not _mark_value(value, kind):
                    continue
                is_assignment = text[at] == "=" and not name.start()
                if is_assignment and (text[0] != "-" or kind == Kind.PASSWORD):
                    self.learn(value.text, kind)
                at = value.start - word.start + len(value.text)

    def follows_setter(self, index: int) -> bool:
        for word in reversed(self.command.words[max(index - 3, 0):index]):
            if word.text in LISTS["setters"]:
                return not self.command.is_prose
            if not word.text.startswith("-"):
                break
        return False

    def mark_after(self, index: int) -> None:
        command = self.command
        word, following = command.word_at(index), command.word_at(index + 1)
        name, has_colon = last_name_in(word.text.removesuffix(":")), word.text.endswith(":")
        kind = self.kind_of(name)
        if (not kind or not following.text or following.text in REDIRECTIONS
                or word.is_marked(len(word.text) - has_colon - 1)):
            return
        if following.text in (("=",) if command.is_prose else ("=", "=>", ":=", ":")):
            _mark_value(command.word_at(index + 2), kind)
        elif following.text[0] in ("=" if command.is_prose else "=:"):
            _mark_value(following.part(1), kind)
        elif has_colon:
            if command.is_nested and not command.is_prose:
                _mark_rest(command.words[index + 1:], kind)
        elif name[0] == "-" and name == word.text:
            if (not following.text.startswith("--") and not _is_lookup_key(name, following.text)
                    and _mark_value(following, kind)
                    and kind == Kind.PASSWORD and len(following.text) >= LONG_VALUE):
                self.learn(following.text, kind)
        elif following.text[0] == "-":
            self.named_kind = kind
        elif self.follows_setter(index):
            _mark_value(following, kind)

    def mark_after_phrase(self, index: int, phrase: list[str]) -> None:
        if all(wanted in ("*", self.command.word_at(at).text.lower())
               for at, wanted in enumerate(phrase, index)):
            value = self.command.word_at(index + len(phrase))
            is_ordinary_word = self.command.is_prose and value.text.isalpha()
            if not is_ordinary_word and value.text not in ("=", "PASSWORD"):
                _mark_value(value, Kind.PASSWORD)


def mark_by_name(command: Command, values: Values) -> None:
    """What is plainly a variable's value, or a password, is also added to `values`."""
    search = _Search(command, values)
    for index, word in enumerate(command.words):
        if word not in command.scripts or not would_split(word.text, True):
            search.mark_inside(word)
        search.mark_after(index)
        if (index and not command.is_prose and _changes_password(word.text)
                and not word.is_marked(0)
                and not has_known_extension(command.word_at(index + 1).text)):
            _mark_rest(command.words[index + 1:], Kind.PASSWORD)
        for phrase in PHRASES:
            if word.text.lower() == phrase[0]:
                search.mark_after_phrase(index, phrase)
