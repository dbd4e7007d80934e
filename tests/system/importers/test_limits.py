"""Past each limit on a file, the refusal is clear, and comes within a cap on memory and time."""

import gzip
import struct
import zlib

import pytest
from acrn_traces import ENTRY, record
from harness import BUILD, MIB
from recording_format import ARGV, EXEC, FILE_HEADER, JOB_START, PROCESS_START, SAMPLE, chunk, zstd
from recording_format import record as event

pytestmark = pytest.mark.large

CAPS = "prlimit", f"--as={512 * MIB}", "--cpu=10"
PIPE_HEADER = b"PERFILE2" + struct.pack("<Q", 16)
# It samples the address, and nothing else, once in 1,000 ns.
ATTR = struct.pack("<IHHII3Q32x", 64, 0, 72, 1, 64, 0, 1000, 1)


def filled(unit, size=8 * MIB):
    return unit * (size // len(unit))


def recording_of(plain, packed=None, chunks=5000):
    """Each of its chunks but the first holds `plain`."""
    start, packed = event(JOB_START) + event(PROCESS_START, 1), packed or zstd(plain)
    return (FILE_HEADER + chunk(0, zstd(start), len(start))
            + b"".join(chunk(number, packed, len(plain)) for number in range(1, chunks)))


def perf_data_of(unit):
    packed = zstd(filled(unit))
    return PIPE_HEADER + ATTR + (struct.pack("<IHH", 81, 0, 8 + len(packed)) + packed) * 5000


def wrapped(pack, start, unit):
    return pack(start) + pack(filled(unit)) * 500


LONG_TEXT = event(EXEC, 1, text=b"x" * 8 * MIB)
SLICE = b'{"ph":"X","ts":1,"dur":1},'
ROUND = struct.pack("<IHH", 68, 0, 8)
BOMB = "looks like a compression bomb"
FILES = {
    "recording of samples": (lambda: recording_of(filled(event(SAMPLE, 1))), "16 for each"),
    "recording of execs": (lambda: recording_of(filled(event(EXEC, 1))), "16 for each"),
    "recording of text": (lambda: recording_of(LONG_TEXT), "10,000 for each"),
    "recording of damage": (lambda: recording_of(bytes(30 * MIB), zstd(bytes(29 * MIB))), BOMB),
    "zstd of a recording": (lambda: zstd(recording_of(filled(event(SAMPLE, 1)))), BOMB),
    "perf.data of samples": (lambda: perf_data_of(struct.pack("<IHHQ", 9, 2, 16, 1)), BOMB),
    "perf.data of padding": (lambda: perf_data_of(b"\x63" * 0x6363), "10,000 for each"),
    "gzip of perf.data": (lambda: wrapped(gzip.compress, PIPE_HEADER + ATTR, ROUND), "16 for each"),
    "gzip of slices": (lambda: wrapped(gzip.compress, b"[", SLICE), "250 for each"),
    "gzip of spaces": (lambda: wrapped(gzip.compress, b"[" + SLICE, b" "), "If you trust it"),
    "zstd of one string": (lambda: wrapped(zstd, b"[" + SLICE + b'"', b"x"), BOMB),
    "zstd of ACRN": (lambda: wrapped(zstd, b"", record(0, ENTRY)), BOMB),
    "zstd of perf stat": (lambda: wrapped(zstd, b"", b"1,,cs,1,100.00,,\n"), "limit of 64 MiB"),
    "zstd window": (lambda: zstd(b"[" + SLICE, "--long=30"), "window over the limit of 128 MiB"),
    "nesting": (lambda: b'[{"ph":"X","args":' + b"[" * MIB, "limit of 256 levels"),
}


@pytest.fixture
def capped(anywhere):
    if b"__asan_init" in (BUILD / "bin/longpole").read_bytes():
        pytest.skip("ASan cannot start under a cap on memory")
    return anywhere


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit_is_refused(capped, name):
    make, cause = FILES[name]
    (capped.directory / "in").write_bytes(make())
    result = capped.call(*CAPS, "longpole", "report", "in", status=1)
    assert cause in result.stderr and not result.stdout


@pytest.mark.parametrize("contents, cause", [
    (lambda: b"1 T " + b"f" * 5000, "line 1: over the limit of 4096 bytes"),
    (lambda: wrapped(zstd, b"", b"1 T f\n"), "over the limit of 4194304 lines")])
def test_kallsyms_past_a_limit_are_refused(capped, contents, cause):
    (capped.directory / "in").write_bytes(PIPE_HEADER + ATTR)
    (capped.directory / "saved").write_bytes(contents())
    assert cause in capped.call(*CAPS, "longpole", "report", "--kallsyms", "saved", "in",
                                status=1).stderr


def test_too_many_events_are_named_as_the_cause(capped):
    (capped.directory / "in").write_bytes(PIPE_HEADER + ATTR * 70_000)
    assert "limit of 65,536 events" in capped.call(*CAPS, "longpole", "report", "in").stderr


def test_a_packed_perf_data_may_repeat_large_stacks(capped):
    (capped.directory / "in").write_bytes(
        gzip.compress(PIPE_HEADER + ATTR + struct.pack("<IHHQ", 9, 2, 16, 1))
        + gzip.compress(b"\x63" * 0x6363 * 100) * 60)
    assert "1 sample" in capped.call(*CAPS, "longpole", "report", "in").stdout


def test_a_recording_still_opens_when_packed_again(capped):
    """It is as `run` stores 40 commands with the longest arguments that Linux allows."""
    plain = event(ARGV, 1, text=(b"a" * 131071 + b"\0") * 46)
    packed = zstd(recording_of(plain, zstd(plain, "-1"), chunks=41))
    assert 40 * len(plain) > 128 * MIB + 10_000 * len(packed)
    (capped.directory / "in").write_bytes(packed)
    assert "1 process" in capped.call(*CAPS, "longpole", "report", "in").stdout


def test_a_recording_past_the_limit_opens_whole_if_it_is_trusted(capped):
    (capped.directory / "in").write_bytes(recording_of(LONG_TEXT, chunks=40))
    assert "LONGPOLE_TRUST_FILES=1" in capped.call("longpole", "report", "in", status=1).stderr
    capped.environment["LONGPOLE_TRUST_FILES"] = "1"
    report = capped.report("in")
    assert len(report["processes"]) == 1 and "damaged" not in report.kinds("gaps")


def test_a_large_file_that_packs_well_is_no_bomb(capped):
    """It is over the free allowance, and packs about 100 to 1."""
    padding = b"".join(b" " * 250 + b"\n\t"[zlib.crc32(b"%d" % n) % 2:][:1] * (n * n % 61)
                       for n in range(4000))
    (capped.directory / "in").write_bytes(
        gzip.compress(b"[" + SLICE) + gzip.compress(padding) * 70 + gzip.compress(b"]"))
    assert "1 slice" in capped.call(*CAPS, "longpole", "report", "in").stdout
