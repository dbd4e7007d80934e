"""ACRN traces, made by code."""

import struct

START = 10**12
EXIT, ENTRY, SWITCH, DETAIL, UNHANDLED = 0x10, 0x11, 0x20, 0x10000, 0x20000
HLT, WRMSR, INTERRUPT = 0x0c, 0x20, 0x01


def record(time, event, value=0, cpu=0):
    return struct.pack("<QIHBB2Q", START + time, event, 0, 2, cpu, value, 0)


def switch(time, old, new, cpu=0):
    """The names are cut as the hypervisor cuts them."""
    names = b"".join(f"{name}:vcpu0".encode()[:4] for name in (old, new))
    return struct.pack("<QIHBB16s", START + time, SWITCH, 0, 16, cpu, names)


def turns(*lengths, cpu=0):
    """From pairs of an owner and its cycles."""
    records, time = [record(0, ENTRY, cpu=cpu)], 0
    for (owner, length), following in zip(lengths, [*lengths[1:], None]):
        time += length
        records.append(switch(time, owner, following[0], cpu) if following
                       else record(time, 1, cpu=cpu))
    return records


def save(shell, records, name="trace"):
    path = shell.directory / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(records))
    return name


def cycles(report, cpu=0):
    return {row["owner"]: row["cycles"] for row in report["vms"] if row["cpu"] == cpu}
