"""Reads from strace's log which process read a file that another wrote."""

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path

# Only calls that succeed, each in one piece, with the path of each descriptor.
COMMAND = ["strace", "-fqzy", "--seccomp-bpf", "-s", "1000000", "-e", "signal=none", "-e",
           "trace=/^(open|openat|execve|v?fork|clone3?|rename(at2?)?)$", "-o"]
CALL = re.compile(r"(\d+) +(\w+)\((.*)\) += (\d+)(?:<(.*)>)?$", re.MULTILINE)
STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


def strings_in(arguments: str) -> list[str]:
    return [os.fsdecode(ast.literal_eval(f"b{text}")) for text in STRING.findall(arguments)]


class Trace:
    def __init__(self, log: Path) -> None:
        text = log.read_text().replace(" <unfinished ...>\n", "")
        self.calls = [(int(pid), *rest) for pid, *rest in CALL.findall(text)]
        self.parents: dict[int, int] = {}
        self.first_argvs: dict[int, list[str]] = {}
        self.folders: dict[int, str] = {}
        for pid, name, arguments, result, _ in self.calls:
            if name.endswith("fork") or name.startswith("clone"):
                self.parents[int(result)] = pid
            elif name == "execve":
                self.first_argvs.setdefault(pid, strings_in(arguments)[1:])
            elif folder := re.match("AT_FDCWD<(.*?)>", arguments):
                self.folders[pid] = folder[1]

    def lineage(self, pid: int) -> Iterator[int]:
        yield pid
        if pid in self.parents:
            yield from self.lineage(self.parents[pid])

    def resolve(self, pid: int, path: str) -> str:
        """From the last folder that it was seen in, or else that an ancestor was."""
        folder = next(self.folders[each] for each in self.lineage(pid) if each in self.folders)
        return os.path.realpath(os.path.join(folder, path))

    def uses(self) -> Iterator[tuple[int, str, bool]]:
        """Each as who, which file, and whether it was a write. An open counts as the use."""
        for pid, name, arguments, _, opened in self.calls:
            if name == "execve":
                yield pid, self.resolve(pid, strings_in(arguments)[0]), False
            elif name.startswith("rename"):
                old, new = strings_in(arguments)
                yield pid, self.resolve(pid, old), False
                yield pid, self.resolve(pid, new), True
            elif name.startswith("open") and not opened.startswith(("/dev/", "/proc/")):
                flags = set(re.findall(r"\bO_\w+", STRING.sub("", arguments)))
                if not flags & {"O_WRONLY", "O_TRUNC", "O_EXCL", "O_PATH"}:
                    yield pid, opened, False
                if flags & {"O_WRONLY", "O_RDWR"}:
                    yield pid, opened, True

    def flows(self) -> Iterator[tuple[int, int, str]]:
        """Each as the last writer, the reader and the file."""
        writers: dict[str, int] = {}
        for pid, path, is_write in self.uses():
            if is_write:
                writers[path] = pid
            elif path in writers:
                yield writers[path], pid, path
