"""Text as Windows saves it, or as it is left when joined or cut, reads as a clean file does."""

import gzip
import json

import pytest
from harness import shared

COUNTS = "12,,cycles,café-😀,9,100.00\n34,,cs,job,9,50.00\n"
FIGURES = "wall_ns 5000000\nfork_ns 410000\nfork_ns 2900000\n"
SYMBOLS = "ffffffff00000000 T all_of_the_kernel\nffffffffffff0000 T end\n"
# Long enough that characters of four bytes fall across reads.
TRACE = json.dumps([{"ph": "X", "name": "é" * (n % 7) + "😀" * 50, "ts": n, "dur": 1}
                    for n in range(2000)], ensure_ascii=False) + "\n"
ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be"]


def marked(text, encoding="utf-16-le"):
    return f"\ufeff{text}".encode(encoding, "surrogatepass")


def call(shell, content, *command, status=0):
    (shell.directory / "in").write_bytes(content)
    return shell.call(*command, status=status)


def report(shell, content):
    return json.loads(call(shell, content, "longpole", "report", "--json", "in").stdout)


def forks(shell, content):
    """Without the cost of a fault, which is measured anew each time."""
    text = call(shell, content, "sh", "-c", "longpole forks <in").stdout
    return text.splitlines()[0], text[text.index("Fork latency in"):]


def kallsyms(shell, content):
    (shell.directory / "data").write_bytes(shared("corpus/perf-data/sleep.data").read_bytes())
    text = call(shell, content, "longpole", "report", "--kallsyms", "in", "data").stdout
    assert "all_of_the_kernel" in text
    return text


LINE_READERS = [pytest.param(report, COUNTS, id="perf-stat"),
                pytest.param(forks, FIGURES, id="forks"),
                pytest.param(kallsyms, SYMBOLS, id="kallsyms")]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("read, text", [*LINE_READERS, pytest.param(report, TRACE, id="trace")])
def test_a_mark_names_the_encoding(anywhere, read, text, encoding):
    wanted, saved = read(anywhere, text.encode()), marked(text.replace("\n", "\r\n"), encoding)
    assert read(anywhere, saved) == read(anywhere, gzip.compress(saved)) == wanted


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("read, text", LINE_READERS)
def test_joined_files_each_have_a_mark(anywhere, read, text, encoding):
    joined = b"".join(marked(line, encoding) for line in text.splitlines(keepends=True))
    assert read(anywhere, joined) == read(anywhere, text.encode())


@pytest.mark.parametrize("read, text", LINE_READERS)
def test_lines_may_end_in_a_carriage_return(anywhere, read, text):
    assert read(anywhere, text.replace("\n", "\r").encode()) == read(anywhere, text.encode())


@pytest.mark.parametrize("lost", [1, 2, 3])
def test_counts_cut_within_a_character(anywhere, lost):
    cut = report(anywhere, marked(COUNTS + "job 😀")[:-lost])
    assert cut["counters"] == report(anywhere, COUNTS.encode())["counters"]
    assert [gap["kind"] for gap in cut["gaps"]] == ["cut_short"]


@pytest.mark.parametrize("noise", ["a \ud83d b\n", "\ude00\n", "\0\n"], ids=["high", "low", "nul"])
def test_counts_follow_what_is_not_text(anywhere, noise):
    assert report(anywhere, marked(noise + COUNTS)) == report(anywhere, f"job\n{COUNTS}".encode())


def test_half_a_character_does_not_take_the_end_of_its_line(anywhere):
    assert len(report(anywhere, marked("job \ud83d\n" + COUNTS))["counters"]) == 2


def test_counts_in_latin_1(anywhere):
    text = "étape\n  1\xa0234\xa0567  cycles  # 1,2 GHz\n"
    assert report(anywhere, text.encode("latin-1"))["counters"][0]["value"] == 1234567


def test_utf_16_with_no_mark_is_refused(anywhere):
    done = call(anywhere, COUNTS.encode("utf-16-le"), "longpole", "report", "in", status=1)
    assert "is not a longpole recording" in done.stderr


@pytest.mark.parametrize("script, text", [("longpole report in", COUNTS),
                                          ("longpole report in", TRACE),
                                          ("longpole forks <in", FIGURES)], ids=range(3))
def test_a_missing_converter_is_named(anywhere, script, text):
    modules = anywhere.write("gconv/gconv-modules", "module UTF-16// INTERNAL missing 1\n")
    anywhere.environment["GCONV_PATH"] = str(modules.parent)
    call(anywhere, marked(text, "utf-8"), "sh", "-c", script)
    error = call(anywhere, marked(text), "sh", "-c", script, status=1).stderr
    assert "is UTF-16" in error and "gconv modules" in error


def test_counts_in_utf_16_may_follow_long_json_of_the_job(anywhere):
    output = json.dumps({"rows": ["a row"] * 2000}) + "\n"
    counters = report(anywhere, marked(output + COUNTS))["counters"]
    assert counters == report(anywhere, COUNTS.encode())["counters"] != []
