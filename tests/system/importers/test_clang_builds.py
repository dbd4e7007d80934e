"""The time traces of a build with clang. Times are in milliseconds."""

import csv
import json

import pytest
from built_jobs import Job
from harness import MS, need_version


def x(name, start, end, detail=None):
    return {"pid": 7, "tid": 7, "ph": "X", "ts": start * 1000, "dur": (end - start) * 1000,
            "name": name} | ({"args": {"detail": detail}} if detail else {})


def unit(length, *slices, pairs=False):
    """As clang writes it: each slice as it ends, and from clang 19 on, headers as `pairs`."""
    events = []
    for event in [*slices, x("ExecuteCompiler", 0, length)]:
        if pairs and event["name"] == "Source":
            common = {"pid": 7, "tid": 7, "cat": "Source", "id": 0, "name": "Source"}
            events += [common | {"ph": "b", "ts": event["ts"], "args": event["args"]},
                       common | {"ph": "e", "ts": event["ts"] + event["dur"]}]
        else:
            events.append(event)
    total = x("Total Source", 0, length) | {"tid": 8, "args": {"count": 1, "avg ms": 1}}
    return json.dumps({"traceEvents": [*events, total], "beginningOfTime": 1772375400 * 10**6})


def first(pairs=False):
    return unit(
        200, x("Source", 0, 20, "/usr/bin/../include/big.h"), x("Source", 0, 30, "../common.h"),
        x("Source", 32, 36, "self.h"), x("Source", 30, 40, "./self.h"), x("Frontend", 0, 50),
        x("InstantiateClass", 60, 70, "Fib<1>"), x("InstantiateClass", 55, 80, "Fib<2>"),
        x("InstantiateClass", 50, 90, "Fib<3>"), x("Frontend", 50, 100),
        x("OptFunction", 110, 150, "_Z4sortIiEvT_"), x("OptFunction", 150, 160, "main"),
        x("Backend", 100, 190), pairs=pairs)


def second(pairs=False, length=100):
    return unit(length, x("Source", 0, 25, "/usr/include/big.h"),
                x("InstantiateClass", 30, 35, "Fib<1>"), x("Frontend", 0, length - 40),
                x("Backend", length - 40, length), pairs=pairs)


def put(shell, files):
    for name, text in files.items():
        (shell.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (shell.directory / name).write_text(text)


def build(shell, folder="build", pairs=False, length=100):
    put(shell, {f"{folder}/{name}": text for name, text in {
        "x/a.cpp.json": first(pairs), "x/a.cpp.o": "\x7fELF", "y/a.cpp.json": second(pairs, length),
        "compile_commands.json": '[{"file": "a.cpp"}]', "empty.json": "",
        "cmake.json": json.dumps({"traceEvents": [x("project", 0, 9)]}),
        "CMakeFiles/CompilerIdCXX/a.json": second(), ".ninja_log": "# ninja log v5\n"}.items()})


def rows(report, table, *columns):
    return [tuple(row[column] // MS if column.endswith("_ns") else row[column]
                  for column in columns) for row in report[table]]


@pytest.mark.parametrize("pairs", [False, True])
@pytest.mark.parametrize("operands", [["build"], ["build/"], ["build/x", "build/y/a.cpp.json"],
                                      ["build/y/a.cpp.json", *["build/x/a.cpp.json"] * 2]])
def test_a_build_is_added_up_and_nothing_counts_twice(anywhere, pairs, operands):
    build(anywhere, pairs=pairs)
    report = anywhere.report(*operands)
    report.check_path_tiles()
    assert (report["job"]["wall_ns"], report["gaps"]) == (300 * MS, [])
    assert rows(report, "units", "name", "total_ns", "front_end_ns", "back_end_ns") == [
        ("x/a.cpp", 200, 100, 90), ("y/a.cpp", 100, 60, 40)]
    figures = "name", "count", "unit_count", "total_ns", "self_ns"
    assert rows(report, "headers", *figures, "longest_unit") == [
        ("/usr/include/big.h", 2, 2, 45, 45, "y/a.cpp"), ("../common.h", 1, 1, 30, 10, "x/a.cpp"),
        ("self.h", 1, 1, 10, 10, "x/a.cpp")]
    assert rows(report, "includes", "header", "via", "count", "total_ns") == [
        ("/usr/include/big.h", [], 1, 25), ("/usr/include/big.h", ["../common.h"], 1, 20),
        ("../common.h", [], 1, 30), ("self.h", [], 1, 10)]
    assert rows(report, "templates", *figures) == [
        ("Fib<3>", 1, 1, 40, 15), ("Fib<2>", 1, 1, 25, 15), ("Fib<1>", 2, 2, 15, 15)]
    assert rows(report, "template_sets", *figures) == [("Fib<$>", 2, 2, 45, 45)]
    assert rows(report, "compiled_functions", "name", "total_ns") == [
        ("sort<int>", 40), ("main", 10)]
    assert rows(report, "function_sets", "name", "total_ns") == [("sort<$>", 40)]


def test_one_file_is_the_same_from_clang_19_as_from_clang_14(anywhere):
    put(anywhere, {"old/a.json": first(), "new/a.json": first(pairs=True)})
    old, new = anywhere.report("old/a.json"), anywhere.report("new/a.json")
    assert new.span("ExecuteCompiler") and not new.spans(kind="async")
    assert rows(new, "units", "name", "total_ns") == [("a", 200)]
    for table in "critical_path", "slices", "headers", "includes":
        assert new[table] == old[table] != []


def test_the_arguments_of_templates_are_folded(anywhere):
    names = {"a<b<c>, d>::e<f>": "a<$>::e<$>", "s<int>::operator<<": "s<$>::operator<<",
             "operator<<<char>": "operator<<<$>", "operator<<int>": "operator<<$>",
             "p<int>::operator->": "p<$>::operator->", "operator<=><t>": "operator<=><$>",
             "if_<(1 > 2), void (*)(v<int>)>::type": "if_<$>::type", "cut<a<": "cut<$>"}
    put(anywhere, {"a.json": unit(99, *(x("InstantiateFunction", at, at + 1, name)
                                        for at, name in enumerate(names)))})
    assert [row["name"] for row in anywhere.report("a.json")["template_sets"]] == [*names.values()]


def test_damaged_files_are_named_and_the_rest_are_read(anywhere):
    build(anywhere)
    put(anywhere, {"build/cut.json": second()[:second().index('"Backend"')],
                   "build/lost.json": "", "build/lost.o": "\x7fELF"})
    report = anywhere.report("build")
    gap = report.row("gaps", "damaged")
    assert gap["count"] == 2 and "build/cut.json is cut short" in gap["message"]
    assert "build/lost.json" in gap["message"]
    assert [(row["name"], row["back_end_ns"]) for row in report["units"]] == [
        ("x/a.cpp", 90 * MS), ("y/a.cpp", 40 * MS), ("cut", None)]


def test_a_folder_of_traces_in_utf16(anywhere):
    for name, text in ("a.json", first()), ("b.json", second()):
        (anywhere.directory / name).write_text(text, encoding="utf-16")
    assert rows(anywhere.report("."), "units", "name", "total_ns") == [("a", 200), ("b", 100)]


@pytest.mark.parametrize("name, has_traces, is_read, advice", [
    ("longpole.data", True, False, "name build/longpole.data"),
    ("1.data", True, True, "name them or their subfolders"),
    ("longpole.data", False, True, "name build/.ninja_log")])
def test_a_folder_with_a_recording_says_what_it_stands_for(anywhere, name, has_traces, is_read,
                                                           advice):
    put(anywhere, {"build/.ninja_log": "# ninja log v5\n", "build/a.json": first() * has_traces})
    job = Job("ninja")
    job.root.run(100)
    (anywhere.directory / "build" / name).write_bytes(job.encode())
    result = anywhere.call("longpole", "report", "--json", "build")
    assert (json.loads(result.stdout)["source"]["format"] != "clang-time-traces") == is_read
    assert advice in result.stderr


def test_other_files_that_are_named_are_a_gap_and_a_missing_one_an_error(anywhere):
    build(anywhere)
    report = anywhere.report("build/compile_commands.json", "build/x/a.cpp.json")
    assert "build/compile_commands.json" in report.row("gaps", "files_skipped")["message"]
    assert "cannot open gone.json: No such file" in anywhere.call(
        "longpole", "report", "build/x/a.cpp.json", "gone.json", status=1).stderr


def test_what_many_units_share_outlasts_what_does_not_fit(anywhere):
    put(anywhere, {f"build/{number}.json": unit(
        999, x("InstantiateClass", 0, 2, "shared"),
        *(x("InstantiateClass", at, at + 1, f"own<{number}, {at}, {'x' * 16000}>")
          for at in range(2, 602))) for number in range(3)})
    text = anywhere.call("longpole", "report", "--top", "1", "build").stdout
    assert ["shared", "3", "6.00", "ms", "6.00", "ms"] in map(str.split, text.splitlines())
    assert "No total is short by over 1.00 ms" in " ".join(text.split())


def test_text_and_csv(anywhere):
    build(anywhere)
    text = " ".join(anywhere.call("longpole", "report", "build").stdout.split())
    assert "clang took 300 ms for 2 units: 160 ms in its front end, and 130 ms in its back" in text
    assert "/usr/include/big.h 2 45.0 ms 45.0 ms 1× directly; 1× via common.h" in text
    table = anywhere.call("longpole", "report", "--csv", "template_sets", "build").stdout
    assert [row["name"] for row in csv.DictReader(table.splitlines())] == ["Fib<$>"]


def test_the_page_has_the_tables(page):
    build(page.shell)
    page.open((page.shell.directory / "build/x/a.cpp.json").read_bytes())
    assert page.each("#tables tbody td:last-child", "e.innerText") == [
        "(directly)", "common.h", "(directly)"]
    page.push("#tables", "Template sets")
    assert "Fib<$>" in page.text("#tables tbody")


def test_two_builds_are_compared_by_unit(anywhere):
    build(anywhere, "old")
    build(anywhere, "new", pairs=True, length=400)
    text = " ".join(anywhere.call("longpole", "diff", "old", "new").stdout.split())
    assert "from 300 ms to 600 ms" in text and "y/a.cpp (front end) +300 ms" in text


@pytest.mark.parametrize("version", ["debian", "clang-newest"])
def test_a_real_clang(anywhere, version):
    clang = need_version(version, "clang++")
    put(anywhere, {"inner.h": "template <int N> struct Sum { enum { v = N + Sum<N - 1>::v }; };\n"
                              "template <> struct Sum<0> { enum { v }; };\n",
                   "outer.h": '#include "inner.h"\n',
                   "a.cpp": '#include "outer.h"\nint get() { return Sum<9>::v; }\n'})
    anywhere.call(str(clang), "-c", "-ftime-trace", "-ftime-trace-granularity=0", "a.cpp")
    report = anywhere.report(".")
    assert sorted(rows(report, "includes", "header", "via")) == [("inner.h", ["outer.h"]),
                                                                 ("outer.h", [])]
    assert rows(report, "template_sets", "name", "count") == [("Sum<$>", 1)]
    assert len(report["templates"]) == 9
    assert rows(report, "compiled_functions", "name") == [("get",)]
