"""What it costs to follow a real build's files."""

from functools import partial

from bench.overhead import RUN_NO_STACKS
from bench.pairs import cpu_ratio, interleave, reading
from bench.shell import Shell
from bench.stacks import MAKE, lay_out_build
from bench.table import Row, Rows
from tests.system.support import recording_format as kinds


def packed_size(records: list[kinds.Record]) -> int:
    """In one chunk, encoded and compressed as the recorder does it."""
    plain, reached_ns = [], 0
    for time_ns, kind, track, values, text in records:
        values = list(values)
        while values and values[-1] == kinds.UNKNOWN:
            values.pop()
        data = text.encode(errors="surrogateescape")
        numbers = [kind, time_ns - reached_ns, track, len(values),
                   *(value << 1 ^ value >> 63 for value in values), len(data)]
        plain.append(b"".join(map(kinds.varint, numbers)) + data)
        reached_ns = time_ns
    return len(kinds.zstd(b"".join(plain), "-1"))


def files(shell: Shell, rounds: int) -> Rows:
    """Files cannot be left out of a run, so the CPU is that of the whole probe and recorder."""
    lay_out_build(shell)
    bare = partial(shell.time, MAKE, True)
    recorded = partial(shell.time, [*RUN_NO_STACKS, *MAKE], True)
    costs = interleave({"bare": bare, "control": bare, "recorded": recorded}, rounds)
    yield Row("with all else: CPU", cpu_ratio(costs["recorded"], costs["bare"]), 1.01, "bare",
              cpu_ratio(costs["control"], costs["bare"]))
    records = list(kinds.read_records(shell.home / "longpole.data"))
    others = [record for record in records if record.kind not in (kinds.FILE, kinds.FILE_USE)]
    size, size_without = packed_size(records), packed_size(others)
    yield Row("recording's size", reading(size / size_without), 1.3,
              f"without, {size_without:,} B", note=f"{len(records) - len(others):,} records")
