"""Runs longpole-remote with no ssh, and decodes its frames as docs/internals/remote.md says."""

import base64
import re
import shutil
import subprocess

from harness import TIMEOUT, make_user_directory
from recording_format import read_records

TOKEN = "0123456789abcdefTOKEN"
FRAME = re.compile(f"{TOKEN}:([^;]*);")


def split_frames(output):
    """The command's own output, and the recording."""
    frames = list(FRAME.finditer(output))
    assert all(len(frame[0]) < 4000 for frame in frames)
    return (FRAME.sub("", output),
            b"".join(base64.b64decode(frame[1], validate=True) for frame in frames))


class Helper:
    """A copy that has been sent to a folder of its own, but not installed."""

    def __init__(self, shell, folder="helper"):
        self.shell = shell
        self.folder = make_user_directory(shell.directory.parent / folder)
        self.path = self.folder / "longpole-remote"
        shutil.copy(shell.tools / "lib/longpole/longpole-remote", self.path)
        self.recording = shell.directory.parent / "remote.data"

    def install(self):
        assert self.shell.call(self.path, "install").stdout == "longpole-remote ok\n"
        return self

    def argv(self, *command, flags=()):
        return [str(self.path), "run", TOKEN, *flags, "--", *command]

    def keep(self, output):
        """Saves the recording that is in the output, and gives the rest."""
        rest, recording = split_frames(output)
        self.recording.write_bytes(recording)
        self.recording.chmod(0o644)
        return rest

    def outcome(self, *argv, stdin="", **options):
        """The status, output and errors of any command, less frames."""
        process = self.shell.start(*argv, stdin=subprocess.PIPE, **options)
        out, err = process.communicate(stdin, timeout=TIMEOUT)
        return process.returncode, out, self.keep(err)

    def record(self, *command, flags=()):
        assert self.outcome(*self.argv(*command, flags=flags))[::2] == (0, "")
        return self.report()

    def report(self, is_complete=True):
        """A crash of the recorder, as for a sanitizer's finding, shows only here."""
        report = self.shell.report(self.recording)
        assert report["job"]["complete"] == is_complete
        return report

    def records(self, kind):
        return [record for record in read_records(self.recording) if record.kind == kind]
