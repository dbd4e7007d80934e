"""Splits text into words much as a shell would. It also takes apart lists in JSON or in code."""

from __future__ import annotations

import re

from .marked_text import BLANKS, Decoded

COMMAND_ENDS = frozenset([";", "&", "&&", "|", "||"])
REDIRECTIONS = frozenset(["<", "<<", "<<<", ">", ">>"])
OPERATORS = ";&|()<>"
OPERATOR = re.compile(r">{1,3}&?|<{1,3}&?|([&|])\1{0,2}|.", re.DOTALL)
LIST_OPENER = re.compile(r"""[\[{(]([ \t\r\n]*)\\?['"]""")


def would_split(word: str, is_script: bool) -> bool:
    specials = BLANKS + "'\"\\" + (OPERATORS if is_script else "")
    return (word not in COMMAND_ENDS and word not in REDIRECTIONS
            and any(special in word for special in specials))


def split(text: str, is_script: bool) -> Decoded:
    splitter = _Splitter(text, is_script)
    while splitter.peek():
        splitter.take_next()
    splitter.end_word()
    return splitter.words


class _Splitter:
    def __init__(self, text: str, is_script: bool) -> None:
        self.text = text
        self.is_script = is_script
        self.at = 0
        self.words = Decoded()
        self.word_start = 0
        self.is_in_word = False
        self.is_in_list = False

    def peek(self, size: int = 1) -> str:
        return self.text[self.at:self.at + size]

    def put(self, character: str, size: int) -> None:
        self.words.put(character, self.at, size)
        self.at += size
        self.is_in_word = True

    def end_word(self) -> None:
        if self.is_in_word:
            self.put("\0", 0)
        self.is_in_word = False
        self.word_start = len(self.words.characters)

    def take_character(self, has_escapes: bool) -> None:
        pair = self.peek(2)
        if not has_escapes or pair[0] != "\\":
            self.put(pair[0], 1)
        elif pair in ("\\", "\\\n"):
            self.at += len(pair)
        else:
            self.put("\n" if pair[1] == "n" else pair[1], 2)

    def take_quoted(self, has_escapes: bool) -> None:
        quote = self.peek()
        self.is_in_word = True
        self.at += 1
        while self.peek() not in ("", quote):
            self.take_character(has_escapes)
        self.at += 1

    def take_escaped_quotes(self) -> None:
        quotes = 0
        while quotes < 2 and self.peek():
            quotes += self.peek(2) == '\\"'
            self.take_character(True)

    def take_bracketed(self, opener: str, closer: str) -> None:
        depth = 0
        self.at += 2
        while self.peek() and (depth or self.peek() != closer):
            depth += (self.peek() == opener) - (self.peek() == closer)
            self.take_character(False)
        self.at += 2 if self.peek(2) == "}}" else 1

    def take_operator(self) -> None:
        found, words = OPERATOR.match(self.text, self.at), self.words
        operator = found[0] if found else ""
        word = "".join(words.characters[self.word_start:])
        if operator[0] == ">" and re.fullmatch("[0-9]", word):
            del words.characters[-1], words.origins[-1]  # the descriptor in 2>&1
        else:
            self.end_word()
        copies_descriptor = operator.endswith((">&", "<&"))
        for character in operator[:-1] if copies_descriptor else operator:
            self.put(";" if character in "\n()" else character, 1)
        self.at += copies_descriptor
        self.end_word()

    def take_next(self) -> None:
        first, pair = self.peek(), self.peek(2)
        if opener := LIST_OPENER.match(self.text, self.at):
            self.is_in_list |= not (self.is_script and opener[1])
        if pair == "$'":
            self.at += 1
            self.take_quoted(True)
        elif first in "'\"`":
            self.take_quoted(first == '"')
        elif pair == '\\"':
            self.take_escaped_quotes()
        elif pair in ("$(", "{{"):
            self.take_bracketed(pair[1], ")" if pair == "$(" else "}")
        elif self.is_in_list and first == ":":  # a key and its value are one word
            self.put(first, 1)
            self.put(" ", 0)
            while self.peek() and self.peek() in BLANKS:
                self.at += 1
        elif first in (" \t\r[{()}]," if self.is_in_list else " \t\r"):
            self.end_word()
            self.at += 1
        elif first == "\n" or (self.is_script and first in OPERATORS):
            self.take_operator()
        else:
            self.take_character(True)
