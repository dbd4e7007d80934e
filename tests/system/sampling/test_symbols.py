"""Stripped and damaged binaries, and finding their symbols later."""

import functools
import http.server
import os
import random
import shutil
import struct
import subprocess
import threading

import pytest
from profiles import build_split, compile_to, share, whole_share

FAST = ["-q", "-F", "1000"]
SECTION = struct.Struct("<IIQQQQIIQQ")
TYPE, FLAGS, OFFSET = 1, 2, 4


@pytest.fixture
def stripped(sampler):
    """Records a stripped program, and gives its build id. Its symbols are in split.debug."""
    program = build_split(sampler, "split", "-g")
    subprocess.run(["objcopy", "--only-keep-debug", program, f"{program}.debug"], check=True)
    subprocess.run(["strip", program], check=True)
    report = sampler.record("./split", "150", flags=FAST)
    program.unlink()
    assert whole_share(report) >= 95 and report["functions"][0]["name"].startswith("split+0x")
    # Its samples are gathered by function, and not strewn over addresses.
    assert report["functions"][0]["self_samples"] > report["profile"]["samples"] / 2
    return next(row["build_id"] for row in report["binaries"] if row["path"].endswith("/split"))


def place(shell, path):
    (shell.directory / path).parent.mkdir(parents=True)
    shutil.copy(shell.directory / "split.debug", shell.directory / path)


@pytest.mark.parametrize("path", [".build-id/{0:.2}/{1}.debug", "usr/bin/split.debug", "any-name"])
def test_symbols_from_a_folder(sampler, stripped, path):
    place(sampler, "kept/" + path.format(stripped, stripped[2:]))
    assert share(sampler.report("--symbols", "kept", "longpole.data"), "heavy") > 50


def test_a_file_of_another_build_is_not_used(sampler, stripped):
    (sampler.directory / "other").mkdir()
    build_split(sampler, "other/split", "-O1")
    report = sampler.report("--symbols", "other", "longpole.data")
    assert not share(report, "heavy") and "symbols_missing" in report.kinds("gaps")


def test_debuginfod_is_asked_only_when_it_is_named(sampler, stripped):
    place(sampler, f"served/buildid/{stripped}/debuginfo")
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(
            Handler, directory=sampler.directory / "served")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        assert not share(sampler.report(), "heavy")
        sampler.environment["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
        sampler.environment["DEBUGINFOD_CACHE_PATH"] = str(sampler.directory / "cache")
        sampler.run("workload", "burn", "30", flags=["-o", "other.data"])
        assert not asked
        assert share(sampler.report(), "heavy") > 50
        server.shutdown()
    assert f"/buildid/{stripped}/debuginfo" in asked


@pytest.mark.parametrize("option", ["--symbols", "--kallsyms"])
@pytest.mark.parametrize("verb", ["report", "export", "diff"])
def test_a_missing_path_is_refused(anywhere, verb, option):
    message = anywhere.call("longpole", verb, option, "absent", status=1).stderr
    assert f"absent, given to {option}" in message


def test_a_binary_that_is_cut_short_is_a_gap_with_its_offset(sampler):
    program = build_split(sampler)
    whole = program.read_bytes()
    (sections_at,) = struct.unpack_from("<Q", whole, 0x28)
    program.write_bytes(whole[:sections_at])
    report = sampler.record("./split", "50", flags=FAST)
    assert f"at byte {sections_at}" in report.row("gaps", "binary_damaged")["message"]


def test_no_damage_to_what_the_loader_ignores_is_a_crash(sampler):
    """Each copy still runs: only its tables of sections, symbols and call frames are spoilt."""
    whole = build_split(sampler).read_bytes()
    sections_at, count = struct.unpack_from("<Q12xH", whole, 0x28)[0], whole[0x3c]
    listing = subprocess.run(["readelf", "-SW", sampler.directory / "split"], capture_output=True,
                             text=True).stdout.replace("[ ", "[")
    areas = [(sections_at, count * 64), (0x28, 8), (0x3a, 6)] + [
        (int(words[4], 16), int(words[5], 16)) for words in map(str.split, listing.splitlines())
        if words[1:2] and words[1] in (".eh_frame", ".eh_frame_hdr", ".symtab", ".strtab")]
    chance = random.Random(4)
    for number in range(60):
        damaged = bytearray(whole)
        start, size = areas[number % len(areas)]
        for _ in range(1 + size // 30):
            damaged[start + chance.randrange(size)] = chance.choice([0, 0x7f, 0xff, 1, 0x10, 0x41])
        path = sampler.directory / f"damaged{number}"
        path.write_bytes(damaged)
        path.chmod(0o755)
    report = sampler.record_script("for each in damaged*; do ./$each 6; done", flags=FAST)
    assert report["job"]["complete"] and len(report["binaries"]) > 40
    assert report["job"]["recorder_peak_rss_bytes"] < 128e6


@pytest.mark.parametrize("escapes", [
    ".cfi_escape 7,128,128,128,8,10,10,10",
    ".cfi_escape 15,128,4; .rept 512; .cfi_escape 150; .endr",
    ".rept 150000; .cfi_escape 10,11; .endr",
], ids=["register", "expression", "entry"])
def test_call_frames_with_an_absurd(sampler, escapes):
    sampler.write("odd.c", f'int main(void) {{ __asm__("{escapes}");'
                  " for (volatile int i = 0; i < 50000000; i++); return 0; }")
    compile_to(sampler, "odd", "gcc", "-O2", "odd.c")
    report = sampler.record("./odd", flags=FAST)
    assert "binary_damaged" in report.kinds("gaps") and share(report, "main") > 50
    assert report["job"]["recorder_peak_rss_bytes"] < 100e6


def with_sections(shell, change):
    """Records `split` with a new table of sections. Each is a list of its fields."""
    program = build_split(shell)
    whole = bytearray(program.read_bytes())
    sections_at, count, names_index = struct.unpack_from("<Q12xHH", whole, 0x28)
    sections = [list(SECTION.unpack_from(whole, sections_at + SECTION.size * index))
                for index in range(count)]
    names = sections[names_index]
    by_name = {whole[names[OFFSET] + each[0]:].partition(b"\0")[0].decode(): each
               for each in sections}
    sections = sections[:1] + change(by_name) + sections[1:]
    struct.pack_into("<Q", whole, 0x28, len(whole))
    struct.pack_into("<HH", whole, 0x3c, len(sections), names_index + len(sections) - count)
    program.write_bytes(whole + b"".join(SECTION.pack(*each) for each in sections))
    os.truncate(program, 1 << 28)
    report = shell.record("./split", "50", flags=FAST)
    assert report["job"]["recorder_peak_rss_bytes"] < 100e6
    return report


@pytest.mark.parametrize("field, value", [(TYPE, 1), (FLAGS, 0x800)])
def test_names_of_sections_that_libdw_would_not_find(sampler, field, value):
    def spoil(sections):
        sections[".shstrtab"][field] = value
        return []

    assert "binary_damaged" in with_sections(sampler, spoil).kinds("gaps")


def test_a_second_index_of_call_frames(sampler):
    report = with_sections(sampler, lambda sections: [sections[".eh_frame_hdr"]])
    assert "binary_damaged" in report.kinds("gaps")


def test_linkage_tables_are_not_read(sampler):
    def add_huge(sections):
        return [[sections[".plt"][0], 1, 0, 1 << 40, 1 << 27, 1 << 27, 0, 0, 4, 0]]

    assert "binary_too_large" not in with_sections(sampler, add_huge).kinds("gaps")


def test_a_name_that_stalls_the_demangler(sampler):
    stalls = "_RNvMINtC1a1bFGzzzzzzzzz_EuEu1c"
    sampler.write("odd.c", f'void spin(void) __asm__("{stalls}"); int main(void) {{ spin(); }}'
                  " void spin(void) { for (volatile int i = 0; i < 50000000; i++); }")
    compile_to(sampler, "odd", "gcc", "odd.c")
    assert share(sampler.record("./odd", flags=FAST), stalls) > 50


def test_thousands_of_notes_in_the_same_bytes(sampler):
    note = [0, 7, 0, 0, 1 << 27, 1 << 16, 0, 0, 4, 0]
    assert with_sections(sampler, lambda sections: [note] * 4000)["functions"]


def test_a_stripped_static_binary_is_gathered_by_function(sampler):
    build_split(sampler, "split", "-static", "-s")
    report = sampler.record("./split", "150", flags=FAST)
    assert report["functions"][0]["self_samples"] > 0.6 * report["profile"]["samples"]


def test_a_huge_binary_takes_little_memory(sampler):
    program = build_split(sampler)
    with open(program, "r+b") as file:
        file.truncate(1 << 30)
    report = sampler.record("./split", "100", flags=FAST)
    assert share(report, "heavy") > 50 and report["job"]["recorder_peak_rss_bytes"] < 100e6
