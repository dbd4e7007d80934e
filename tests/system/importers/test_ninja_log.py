"""Reading .ninja_log. Times are in milliseconds."""

import itertools

import pytest
from harness import MS

EPOCH = 1772375400 * 10**9 + 123
FULL = [(0, 100, "a.o"), (0, 300, "b.o"), (100, 400, "gen.c gen.h"), (400, 500, "libz.so.1.3")]
AGAIN = [(2, 250, "b.o"), (250, 330, "libz.so.1.3")]


def lines(steps, origin=0, version=5):
    """Version 5 has the date of the output, and the later ones that of the command's start."""
    return [f"{start}\t{end}\t{EPOCH + (origin + (end if version == 5 else start)) * MS}\t{output}"
            f"\t{sum(outputs.encode()):x}\n"
            for start, end, outputs in steps for output in outputs.split()]


def load(shell, entries, version=5):
    shell.write(".ninja_log", "".join([f"# ninja log v{version}\n", *entries]))
    report = shell.report(".ninja_log")
    report.check_path_tiles()
    return report


def steps_of(report):
    return sorted((span["start_ns"] // MS, span["end_ns"] // MS, span["name"])
                  for span in report["spans"])


@pytest.mark.parametrize("version", [5, 6, 7])
def test_steps_have_weighted_times_and_an_inferred_path(anywhere, version):
    report = load(anywhere, lines(FULL, version=version), version)
    assert (report["source"]["format"], report["gaps"]) == ("ninja-log", [])
    assert [(row["name"], row["total_ns"] // MS, row["weighted_ns"] // MS)
            for row in report["build_steps"]] == [
        ("gen.c", 300, 200), ("b.o", 300, 150), ("libz.so.1.3", 100, 100), ("a.o", 100, 50)]
    assert sorted((row["name"], row["count"], row["weighted_ns"] // MS)
                  for row in report["extensions"]) == [
        (".c", 1, 200), (".o", 2, 200), (".so", 1, 100)]
    assert report.span("gen.c")["attributes"] == ["output=gen.h"]
    assert [(report["spans"][segment["span"]]["name"], segment["inferred"])
            for segment in report["critical_path"]] == [
        ("a.o", True), ("gen.c", True), ("libz.so.1.3", True)]
    assert anywhere.report(".")["build_steps"] == report["build_steps"]
    text = " ".join(anywhere.call("longpole", "report", ".ninja_log").stdout.split())
    assert "took 500 ms, for 4 steps of 800 ms in all" in text and "the path is inferred" in text


@pytest.mark.parametrize("version", [5, 7])
@pytest.mark.parametrize("earlier", [FULL, [(0, 90, "b.o")], [(0, 90, "build.ninja")]],
                         ids=["longer", "same-output", "shorter"])
def test_only_the_last_build_is_read(anywhere, version, earlier):
    report = load(anywhere, lines(earlier, 0, version) + lines(AGAIN, 900, version), version)
    assert steps_of(report) == AGAIN
    assert [(gap["kind"], gap["count"]) for gap in report["gaps"]] == [
        ("earlier_builds", len(lines(earlier)))]


def test_a_step_that_left_an_old_date_stays_in_its_build(anywhere):
    entries = lines([(0, 2, "version.h")], -5000) + lines(AGAIN)
    assert steps_of(load(anywhere, entries)) == [(0, 2, "version.h"), *AGAIN]


@pytest.mark.parametrize("version", [5, 7])
def test_a_log_that_was_rewritten_in_any_order(anywhere, version):
    entries = lines([FULL[0], (100, 200, "gen.c")], 0, version) + lines(AGAIN, 900, version)
    for order in itertools.permutations(entries):
        assert steps_of(load(anywhere, order, version)) == AGAIN, order
    assert "log_rewritten" in load(anywhere, entries[::-1], version).kinds("gaps")
    last = [(1, 700, "a.o")]
    assert steps_of(load(anywhere, entries[::-1] + lines(last, 5000, version), version)) == last


def test_a_long_log_with_a_bad_line(anywhere):
    entries = lines([(at, at + 1, f"{'folder/' * 9}{at}.o") for at in range(9000)])
    report = load(anywhere, [*entries[:7000], "5\t4\t0\ta\t1\n", *entries[7000:], "9000\t90"])
    assert len(report["build_steps"]) == 9000
    assert report.row("gaps", "damaged")["message"].endswith(
        "2 lines that are not an entry, first line 7002")


@pytest.mark.parametrize("text, cause", [
    ("4\n0\t1\t0\ta\tcc a.c\n", "of version 4, and only versions 5 to 7"), ("8\n", "of version 8"),
    ("x\n", "version is not a number"), ("5\n", "no entries"), ("5\n0 1 0 a 1\n", "line 2 is not")])
def test_an_error_names_its_cause(anywhere, text, cause):
    anywhere.write("log", f"# ninja log v{text}")
    assert cause in anywhere.call("longpole", "report", "log", status=1).stderr
