"""What workers share: a private folder that `run` makes, and the remover that listens in it.

src/capture/remote/deployment.h lists what is there. Nothing secret is written to the folder.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

REMOVER_TIMEOUT_S = 5


class Unrecorded(Exception):
    """The command is to run untouched. The text is the reason, for a gap."""


class Installation(NamedTuple):
    """What is known of one way to log in to a host. At first that is nothing."""

    folder: str = ""  # the helper's, in the home
    shell: str = ""  # the name of the login shell
    sh_counts_exec: bool = False  # /bin/sh leaves SHLVL raised when it execs, as BusyBox does
    refusal: str = ""  # why the helper is not there, and will not be
    raw_doubt: str = ""  # why it is not sent, or not used, for a `raw` command

    @property
    def is_settled(self) -> bool:
        return bool(self.folder or self.refusal)


class State:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.helper = self.folder / "helper"

    @property
    def run_pid(self) -> str:
        return self.folder.name.split("-")[-2]

    def helper_options(self) -> list[str]:
        return (self.folder / "options").read_text().split()

    def note_use(self) -> None:
        try:
            # Another user's remover must not be given our passwords.
            if self.folder.stat().st_uid != os.geteuid():
                raise Unrecorded("Ansible runs as another user than the job")
            (self.folder / "used").touch()
        except FileNotFoundError:
            raise Unrecorded("longpole's temporary folder is gone") from None

    def read(self, key: str) -> Installation:
        try:
            return Installation(*json.loads((self.folder / key).read_text()))
        except FileNotFoundError:
            return Installation()

    @contextlib.contextmanager
    def lock(self, key: str) -> Iterator[None]:
        with open(self.folder / f"{key}.lock", "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def write(self, key: str, installation: Installation) -> None:
        """The caller holds the lock. Readers need none."""
        draft = self.folder / f"{key}.new"
        draft.write_text(json.dumps(installation))
        draft.rename(self.folder / key)

    def tell_remover(self, fields: Sequence[str | bytes]) -> None:
        """src/capture/remote/remover.h says what they are."""
        # The folder's own path may be too long for a socket's address.
        folder = os.open(self.folder, os.O_PATH)
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as remover:
                remover.settimeout(REMOVER_TIMEOUT_S)
                remover.connect(f"/proc/self/fd/{folder}/remover")
                remover.send(b"".join(os.fsencode(field) + b"\0" for field in fields))
        finally:
            os.close(folder)
