"""Reads the uses of files from a real recording."""

import os
from collections import defaultdict

import recording_format as kinds

FILE_SOURCES = 9  # among the values of the first record


def edges_of(uses):
    writers, edges = defaultdict(set), set()
    for who, use, file in uses:
        if use in ("read", "move"):
            edges |= {(writer, who) for writer in writers[file] - {who}}
        if use == "replace":
            writers[file].clear()
        if use in ("replace", "modify", "move"):
            writers[file].add(who)
    return edges


class Uses:
    """A process is known by its last argv."""

    def __init__(self, shell):
        records = list(kinds.read_records(shell.directory / "longpole.data"))
        self.sources = records[0].values[FILE_SOURCES]
        self.paths = {record.values[0]: os.path.relpath(record.text, shell.directory)
                      for record in records if record.kind == kinds.FILE and record.text}
        argvs = {record.track: " ".join(record.text.split("\0")).strip().removeprefix("busybox ")
                 for record in records if record.kind == kinds.ARGV}
        self.all = [(argvs.get(record.track), kinds.FILE_USES[record.values[0]], record.values[1])
                    for record in records if record.kind == kinds.FILE_USE]

    def edges(self):
        return edges_of(self.all)

    def files(self, who, use):
        return {file for *pair, file in self.all if pair == [who, use]}

    def users(self, use):
        return {who for who, kind, _ in self.all if kind == use}
