"""Writes longpole-remote's checksum into it, for seal.c to check.

It covers what the kernel loads, less the headers. So it still holds after a packager's `strip`.
"""

import struct
import sys
import zlib
from pathlib import Path

MARK = b"longpole's seal:"
FIELDS = struct.Struct("<III")
PT_LOAD = 1


def loaded_range(program: bytes) -> tuple[int, int]:
    table, entry_size, count = struct.unpack_from("<Q14xHH", program, 32)
    segments = [struct.unpack_from("<I4xQ16xQ", program, table + i * entry_size)
                for i in range(count)]
    return (table + count * entry_size,
            max(offset + size for kind, offset, size in segments if kind == PT_LOAD))


def seal(program: bytes) -> bytes:
    before, rest = program.split(MARK)
    start, end = loaded_range(program)
    after = len(before) + len(MARK) + FIELDS.size
    checksum = zlib.crc32(before[start:] + program[after:end])
    return before + MARK + FIELDS.pack(start, end, checksum) + rest[FIELDS.size:]


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_bytes(seal(path.read_bytes()))
