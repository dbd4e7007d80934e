"""Takes what the helper sent back out of a command's output. A frame is `TOKEN:BASE64;`."""

from __future__ import annotations

import binascii
import contextlib
import os
import re

MOST_BYTES = 4 << 20
# Less of a token than this, at the end of output that was cut off, may be the command's own.
SHORTEST_TOKEN_START = 4
# A frame ends early if the connection does, and ssh's own words may then follow it directly.
CUT = rb"(?![A-Za-z0-9+/=])|(?=Connection |Shared |Read from |Timeout, |client_loop:)"
FRAME = rb":(?:([A-Za-z0-9+/=]*);|[A-Za-z0-9+/=]*?(?:%b))" % CUT


class Frames:
    """Those of one command."""

    def __init__(self) -> None:
        self.token = os.urandom(12).hex()
        self.data = bytearray()

    def take(self, output: bytes, is_cut: bool = False) -> bytes:
        """Returns the rest."""
        token = self.token.encode()
        rest = re.sub(token + FRAME, self.keep, output)
        if is_cut:
            for size in range(len(token), SHORTEST_TOKEN_START - 1, -1):
                if rest.endswith(token[:size]):
                    return rest[:-size]
        return rest

    def keep(self, frame: re.Match[bytes]) -> bytes:
        if frame[1] and len(self.data) < MOST_BYTES:
            with contextlib.suppress(binascii.Error):
                self.data += binascii.a2b_base64(frame[1])[:MOST_BYTES - len(self.data)]
        return b""

    def take_from_error(self, error: Exception) -> None:
        """Ansible quotes ssh's output in some errors, which hold several copies of their text."""
        cleaned: dict[str, str] = {}

        def clean(value: object) -> object:
            if not isinstance(value, str) or self.token not in value:
                return value
            if value not in cleaned:
                self.data.clear()
                cleaned[value] = os.fsdecode(self.take(os.fsencode(value), is_cut=True))
            return cleaned[value]

        with contextlib.suppress(Exception):
            error.args = tuple(map(clean, error.args))
            vars(error).update({name: clean(value) for name, value in vars(error).items()})
