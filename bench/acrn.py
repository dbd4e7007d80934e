"""What it costs to report on a large ACRN trace, beside `cat`."""

import os
import random
import struct
from array import array
from functools import partial
from pathlib import Path

from bench.pairs import fastest, interleave, reading, wall_ratio
from bench.shell import Shell
from bench.table import Row, Rows

MEGABYTES = int(os.environ.get("LONGPOLE_BENCH_ACRN_MB", "640"))
RECORD = struct.Struct("<QIHBB16s")
# Too long for a branch predictor to learn.
BLOCK_EXITS = 100_000
# Reasons and their weights. HLT and PAUSE have no record of detail.
REASONS = {0x01: 30, 0x20: 30, 0x0c: 14, 0x1e: 8, 0x30: 6, 0x0a: 4, 0x12: 3, 0x1f: 3, 0x28: 2}
NAMES = [b"vm0:", b"vm1:", b"vm12", b"idle"]


def make_block() -> tuple[bytes, int]:
    """Exits in random order. As in the run in ACRN's manual, 9% of the records are switches."""
    chance = random.Random(1)
    records = bytearray()
    tsc, running = 0, NAMES[0]

    def add(delay: int, event: int, shape: int, payload: bytes) -> None:
        nonlocal tsc
        tsc += chance.randrange(1, delay)
        records.extend(RECORD.pack(tsc, event, 0, shape, 0, payload))

    def switch(name: bytes) -> None:
        nonlocal running
        add(300_000 if running == b"idle" else 2000, 0x20, 16, running + name)
        running = name

    for reason in chance.choices(list(REASONS), list(REASONS.values()), k=BLOCK_EXITS):
        add(300_000, 0x10, 2, bytes([reason]))
        if reason == 0x0c:
            switch(b"idle")
            switch(chance.choice(NAMES[:-1]))
        elif reason != 0x28:
            add(1000, 0x10000 + reason, 2, bytes([chance.choice([0xec, 0xef, 0xf0, 0x22])]))
        add(5000, 0x11, 2, b"")
    if running != NAMES[0]:
        switch(NAMES[0])
    return bytes(records), tsc


def write_trace(path: Path) -> None:
    block, length = make_block()
    words = array("Q", block)
    with path.open("wb") as file:
        while (left := MEGABYTES * 10**6 - file.tell()) > 0:
            words[::4] = array("Q", (tsc + length for tsc in words[::4]))
            file.write(memoryview(words)[:left // words.itemsize])
        file.flush()
        os.fsync(file.fileno())  # or its write-back would be timed


def acrn(shell: Shell, rounds: int) -> Rows:
    path = shell.home / "0"
    write_trace(path)
    ours = ["longpole", "report", "--tsc-mhz", "1900", path.name]
    cat = partial(shell.time, ["cat", path.name])
    costs = interleave({"cat": cat, "control": cat, "ours": partial(shell.time, ours)}, rounds)
    peak_mb = shell.time_and_peak(ours).peak_kib * 1024 / 1e6
    path.unlink()
    yield Row(f"{MEGABYTES} MB: wall", wall_ratio(costs["ours"], costs["cat"]), 4,
              f"cat, {fastest(costs['cat'])}", wall_ratio(costs["control"], costs["cat"]))
    yield Row("memory, MB", reading(peak_mb), 32)
