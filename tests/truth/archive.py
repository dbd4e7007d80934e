"""Stores small recordings of the jobs as one file, for the quick tests of the analysis."""

import io
import re
import socket
import subprocess
import tarfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Optional

from tests.truth.score import Verdict

SOURCE = Path(__file__).resolve().parents[2]
ARCHIVE = SOURCE / "tests/data/truth.tar.xz"
LARGEST_RECORDING = 12 << 10
LARGEST_TOTAL = 600 << 10


def texts_in(recording: Path) -> Iterator[bytes]:
    """The text of each record. Its numbers could spell a short host name by chance."""
    records = subprocess.run(["zstd", "-dc", recording], capture_output=True, check=True).stdout
    stream = io.BytesIO(records)

    def number() -> int:
        value = shift = 0
        while (byte := stream.read(1)[0]) & 0x80:
            value |= (byte & 0x7f) << shift
            shift += 7
        return value | byte << shift

    while stream.tell() < len(records):
        *_, count = (number() for _ in ("kind", "delay", "track", "count"))
        for _ in range(count):
            number()
        yield stream.read(number())


def private_text_in(recording: Path) -> Optional[str]:
    """The first path or name of this machine that it holds."""
    folders = "/(?:work|root|home)"
    host = re.escape(socket.gethostname().partition(".")[0])
    private = re.compile(rf"{folders}/|(?<![\w.]){folders}(?![\w.-])|{re.escape(str(SOURCE))}/"
                         rf"|\b{host}\b")
    for text in texts_in(recording):
        if found := private.search(text.decode(errors="replace")):
            return found[0]
    return None


def objection_to(verdict: Verdict) -> Optional[str]:
    if not verdict.is_right:
        return "it is a miss"
    if verdict.recording.stat().st_size > LARGEST_RECORDING:
        return f"it is over {LARGEST_RECORDING >> 10} KiB"
    private = private_text_in(verdict.recording)
    return private and f"it holds {private!r}"


def store(verdicts: list[Verdict], archive: Path = ARCHIVE) -> None:
    """The smallest go in first, and no job has a second until all have had their first."""
    ranked = []
    seen: Counter[str] = Counter()
    for verdict in sorted(verdicts, key=lambda verdict: verdict.recording.stat().st_size):
        if objection := objection_to(verdict):
            print(f"{verdict.recording.name} is left out: {objection}")
        else:
            ranked.append((seen[verdict.job.name], verdict.recording))
            seen[verdict.job.name] += 1
    room = LARGEST_TOTAL
    with tarfile.open(archive, "w:xz") as tar:
        for _, recording in sorted(ranked, key=lambda pair: pair[0]):
            content = recording.read_bytes()
            if len(content) > room:
                print(f"{recording.name} is left out: there is no more room")
                continue
            room -= len(content)
            member = tarfile.TarInfo(recording.name)  # with no owner or time
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        count = len(tar.getnames())
    print(f"{archive.name} has {count} recordings in {archive.stat().st_size >> 10} KiB")
