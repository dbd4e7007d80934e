"""The one table of cases for both maskers, with a made-up secret in each place for one."""

import base64
import hashlib
import re
import shlex
from typing import NamedTuple

from harness import SOURCE

PLACE = re.compile(r"\{(X|LONG|SPACED)\}")
# Each gives the argv of a command that runs `argv`.
WRAPPERS = {
    "bare": lambda argv: argv,
    "sudo": lambda argv: ["sudo", "-u", "ann", "env", "A=1", "xargs", "-0", *argv],
    "kubectl": lambda argv: ["kubectl", "exec", "pod", "--", *argv],
    "sh": lambda argv: ["sh", "-ec", f"cd /tmp && {shlex.join(argv)} >log 2>&1; echo done"],
    "quoted": lambda argv: ["bash", "-c", " ".join(
        '"' + re.sub(r'(["$`\\])', r"\\\1", word) + '"' for word in argv)],
    "ssh": lambda argv: ["ssh", "h", shlex.join(["docker", "exec", "c", "sh", "-c",
                                                 shlex.join(argv)])],
}


class Case(NamedTuple):
    argv: list
    secrets: list


def _case_from(line, seed):
    secrets = []

    def make_up(place):
        digest = hashlib.sha256(f"{seed} {line} {len(secrets)}".encode()).digest()
        letters = base64.b32encode(digest).decode().lower()
        secrets.append("Fake0" + letters[:35 if place[1] == "LONG" else 9])
        return f"{secrets[-1]} it's {secrets[-1]}" if place[1] == "SPACED" else secrets[-1]

    return Case([PLACE.sub(make_up, word).replace("{NEWLINE}", "\n") for word in shlex.split(line)],
                secrets)


def cases(name, wrapper):
    lines = (SOURCE / "tests/data/masking" / f"{name}.txt").read_text().splitlines()
    bare = [_case_from(line, wrapper) for line in lines if line and not line.startswith("#")]
    return [Case(WRAPPERS[wrapper](case.argv), case.secrets) for case in bare]


def leaks_in(text, table):
    """The cases of which `text` has the start or the end of a secret."""
    text = " ".join(set(re.findall("[a-z2-7]{9,}", text)))  # all that could be one, and far shorter
    return [shlex.join(case.argv) for case in table
            if any(secret[5:14] in text or secret[-9:] in text for secret in case.secrets)]
