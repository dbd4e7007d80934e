"""`report` on what perf stat writes: its text in every layout, and its perf.data."""

import csv
import gzip
import itertools
import json
import re
import shutil
import struct
from decimal import Decimal

import pytest
from harness import MIB, MS, Report, shared

CSV = ("9.39,msec,task-clock,job,9390207,100.00,0.059,CPUs utilized\n"
       "1233120,,page-faults,job,9390207,62.50,332.261,K/sec\n"
       "<not supported>,,cycles,job,0,100.00,,\n")
PLAIN = """
 Performance counter stats for './load':

              9.86 msec task-clock                       #    0.062 CPUs utilized
             3,124      page-faults                      #  316.930 K/sec
   <not supported>      cycles
         1,234,567      instructions                     #    0.58  insn per cycle
                                                         #    1.29  stalled cycles  (83.33%)

       0.158271486 seconds time elapsed

       0.011828000 seconds sys
"""
NOISE = ("12,foo\n3 files copied\n2 branches deleted\n1,2,3\n5 faults\n12:30:01 make: done\n"
         "404,,error\n3 src/foo/\n3 tests 12 50.00\n7 tests passed # 1.5 s\n")


def load(shell, content):
    (shell.directory / "in").write_bytes(content.encode() if isinstance(content, str) else content)
    return shell.report("in")


def refusal(shell, content):
    (shell.directory / "in").write_bytes(content.encode() if isinstance(content, str) else content)
    return shell.call("longpole", "report", "in", status=1).stderr


def columns(report, *names):
    return [tuple(row[name] for name in names) for row in report["counters"]]


def expected_count(row):
    def number(name, scale=1):
        return float(Decimal(row[name]) * Decimal(scale)) if row[name] else None

    is_clock = row["event"].startswith("task-clock")
    counted = not row["value"].startswith("<")
    return {
        "event": row["event"], "cgroup": row["cgroup"] or None, "scope": row["scope"] or None,
        "state": "counted" if counted else row["value"].strip("<>").replace(" ", "_"),
        "value": number("value", MS if is_clock else 1) if counted else None,
        "unit": "ns" if is_clock else row["unit"] or None,
        "time_ns": number("time", 1000 * MS), "cpus": number("cpus"),
        "running_ns": number("running_ns"),
        "running_fraction": number("running_pct", "0.01") if counted else None,
        "variance_percent": number("variance_pct") if counted else None,
    }


def test_every_file_of_the_corpus(anywhere):
    corpus = shared("corpus/perf-stat")
    with (corpus / "expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    for path in set(corpus.iterdir()) - {corpus / "expected.tsv"}:
        wanted = [expected_count(row) for row in rows
                  if row["file"] == path.name and row["time"] != "summary"]
        report = load(anywhere, path.read_bytes())
        assert report["source"]["format"] == "perf-stat"
        assert [{key: row[key] for key in wanted[0]} for row in report["counters"]] == wanted, path
        assert report.kinds("gaps") == ["summary"] * ("summary" in path.name), path


def test_mesos_decimal_comma(anywhere):
    report = load(anywhere, "6376827291,,cycles,mesos_test,2011741096,100,00,3,GHz")
    assert columns(report, "name", "cgroup", "value", "running_fraction") == [
        ("cycles", "mesos_test", 6376827291, 1)]


def test_mesos_layouts_in_one_file(anywhere):
    report = load(anywhere, "1,cycles,a\n2,,cycles,b\n3,,cycles,c,9,50.00\n"
                  "4,,cycles,d,9,100.00,0.1,GHz\n,,,,,,1.29,stalled cycles per insn\n"
                  "0,,,d,9,100.00,,\n<not counted>,,cycles,e,0,100.00,,,,\n"
                  "<not supported>,,cycles,f,0,100.00,,,,\n")
    assert columns(report, "cgroup", "value", "state") == [
        ("a", 1, "counted"), ("b", 2, "counted"), ("c", 3, "counted"), ("d", 4, "counted"),
        ("e", None, "not_counted"), ("f", None, "not_supported")]
    assert not report["gaps"]


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no-final-newline": str.rstrip,
    "colour": lambda text: re.sub(r"\d+\.\d+", "\033[1;31m\\g<0>\033[m", text),
    "mail": lambda text: re.sub(r"(?m)^", "> ", text),
    "html": lambda text: text.replace("<", "&lt;").replace(">", "&gt;").replace(" ", "\xa0"),
    "squeezed": lambda text: re.sub(" +", " ", text),
    "fenced": lambda text: f"$ perf stat ./load\n```\n{text}```\n",
    "german": lambda text: text.translate(str.maketrans(".,", ",." if text == PLAIN else ",,")),
}


@pytest.mark.parametrize("clean", [CSV, PLAIN], ids=["csv", "plain"])
def test_saved_and_pasted_text_gives_the_same(anywhere, clean):
    wanted = load(anywhere, clean)["counters"]
    for name, change in SAVED.items():
        assert load(anywhere, change(clean))["counters"] == wanted, name


@pytest.mark.parametrize("text", [
    *(CSV.replace(",", separator) for separator in (";", "\t", " ", "|", "||", " | ", ", ", "<=>")),
    re.sub(r"[^,\n]+", r'"\g<0>"', CSV),
    re.sub(r".+", r'"\g<0>"', CSV),
    CSV.replace("100.00", "100").replace("62.50", "62.5").replace("\n", ",,\n") + ",,,,,,,,,\n",
    CSV.replace("1233120", '"1,233,120"'),
    CSV.replace(",", ";").replace(".", ",").replace("1233120", "1.233.120"),
], ids=itertools.count())
def test_separators_and_spreadsheets(anywhere, text):
    assert load(anywhere, text)["counters"] == load(anywhere, CSV)["counters"]


def test_indented_json(anywhere):
    rows = [{"counter-value": f"{n}.000000", "event": "cs", "pcnt-running": 100} for n in (1, 2)]
    assert columns(load(anywhere, json.dumps(rows, indent=2) + "\n"), "value") == [(1,), (2,)]


@pytest.mark.parametrize("mark", ["", "\u202f", "\xa0", "'", "\u2019"])
def test_grouped_thousands(anywhere, mark):
    report = load(anywhere, PLAIN.replace(",", mark))
    assert columns(report, "value", "running_fraction", "duration_ns") == [
        (9860000, None, 158271486), (3124, None, 158271486), (None, None, 158271486),
        (1234567, 0.8333, 158271486)]
    assert not report["gaps"]


@pytest.mark.parametrize("clean", [CSV, PLAIN, "123,cycles\n"], ids=["csv", "plain", "legacy"])
def test_the_jobs_own_lines_are_skipped_and_counted(anywhere, clean):
    report = load(anywhere, NOISE + clean + NOISE)
    assert report["counters"] == load(anywhere, clean)["counters"]
    assert report.row("gaps", "skipped_lines")["count"] == 2 * NOISE.count("\n")


@pytest.mark.parametrize("clean", [CSV, PLAIN, "  1.000000001,5,,cs\n"], ids=itertools.count())
def test_bare_rows_among_full_ones_are_the_jobs(anywhere, clean):
    bare = "12,ms,connect_time\n  3  branches\n12,widgets,job\nhello\n"
    report = load(anywhere, bare + clean + bare)
    assert report["counters"] == load(anywhere, clean)["counters"]
    note = report.row("gaps", "skipped_lines")
    assert note["count"] == 8 and "line 1," in note["message"]


@pytest.mark.parametrize("time", ["", "     1.000000001 "])
def test_a_thread_may_have_any_name(anywhere, time):
    names = ["DNS Resolver #1", "a b #1", "Thread (pooled)", "(sd-pam)", "Worker 1 io", "1 w", "",
             "#1", "[x] 5%", "my w,1", "a-1 5 b", "a b c d e f", "2 a #1"]
    rows = "".join(f"{time}{name:>16}-77      0.62 msec task-clock  #    0.006 CPUs utilized\n"
                   f"{time}{name:>16}-77     1,234      my_label\n"
                   f"{time}{name:>16}-77     <not counted>      cs\n" for name in names)
    report = load(anywhere, f" Performance counter stats for process id '77':\n\n{rows}")
    assert columns(report, "scope", "value") == [
        (f"{name}-77", value) for name in names for value in (620000, 1234, None)]
    assert not report["gaps"]


def test_the_table_that_perf_stat_record_prints_with_a_separator(anywhere):
    report = load(anywhere, " Performance counter stats for 'true':\n\n"
                  "        1.60,msec,task-clock       #    0.773 CPUs utilized          \n"
                  "          48,    ,faults           #   29.944 K/sec       (50.00%)\n"
                  "           7,    ,my_label         \n"
                  "           9,    ,cycles                                  (25.00%)\n\n"
                  " 0.002075024 seconds time elapsed\n")
    assert columns(report, "event", "cgroup", "value", "running_fraction") == [
        ("task-clock", None, 1600000, None), ("faults", None, 48, 0.5),
        ("my_label", None, 7, None), ("cycles", None, 9, 0.25)]


@pytest.mark.parametrize("line, wanted", [
    ("5,,cs,1234,99,100.00,,", {"cgroup": "1234", "running_ns": 99}),
    ("5,,cs,1234,99,50,25,3,/sec", {"cgroup": "1234", "running_fraction": 0.5025}),
    ("5,,cs,1,53%,99,100,00,,", {"cgroup": None, "variance_percent": 1.53}),
    ("5,,cs,/a/b c,99,100.00,,", {"cgroup": "/a/b c"}),
    ("Web Content-7,5,,cs,99,100.00,,", {"scope": "Web Content-7", "value": 5}),
    ("  1.000000001 Web Content-7   5      cs", {"scope": "Web Content-7", "time_ns": 1000000001}),
    ("S0-D0-L3-ID0,4,9,24,msec,cpu-clock,9,100,00,,", {"cpus": 4, "value": 9240000}),
    ("9390207,,task-clock,9390207,100.00,,", {"value": 9390207, "unit": "ns"}),
    ("  1.500000      task-clock (msec)  #  0.5 CPUs utilized  [50.00%]",
     {"value": 1500000, "cgroup": None, "running_fraction": 0.5}),
    ("7,,unc_m_cas.rd [uncore_imc_0],99,100.00,,", {"event": "unc_m_cas.rd [uncore_imc_0]"}),
    ("1.003E+01,msec,task-clock,1.0029535E+07,100", {"value": 10030000, "running_ns": 10029535}),
    ("7,sched:sched_switch", {"event": "sched:sched_switch"}),
    ("<not counted>,,cycles,0,0.00,,", {"value": None, "running_fraction": 0}),
    ('{"core" : "S0-D0-C1", "aggregate-number" : 2, "counter-value" : "1.250000", "unit" : "MiB",'
     ' "event" : "a/b/", "event-runtime" : 9, "pcnt-running" : 100.00, "metric-value" : nan}',
     {"scope": "S0-D0-C1", "cpus": 2, "value": 1.25, "unit": "MiB"}),
], ids=itertools.count())
def test_rare_rows(anywhere, line, wanted):
    (row,) = load(anywhere, line + "\n")["counters"]
    assert {key: row[key] for key in wanted} == wanted


@pytest.mark.parametrize("times, durations", [
    ([1, 2, 2.5, 1], [1, 1, 0.5, 1]),
    ([57, 58, 59], [None, 1, 1]),
], ids=["appended", "excerpt"])
def test_the_length_of_intervals(anywhere, times, durations):
    report = load(anywhere, "".join(f"{time:16.9f},5,,cs,99,100.00,,\n" for time in times))
    assert columns(report, "duration_ns") == [(s and s * 1000 * MS,) for s in durations]


@pytest.mark.parametrize("line, cause", [
    ("    3.120      page-faults", "grouped thousands"),
    ("5.81284E+09,,cycles,99,100", "scientific notation"),
    ("12,widgets,job", "a unit and an event, or an event and a cgroup"),
    ("5::cs:u:99:100.00::", "separator could be part"),
    ("copying...9.39,msec,task-clock,99,100.00,,", "mixed with other text"),
    ('{"counter-value" : "1.0", "unit', "parts missing"),
    ("#N/A,,cycles,99,100.00,,", "parts missing"),
    ("9.39,sec,task-clock", "not a unit"),
    ("18446744073709551615,,cycles", "too many digits"),
])
def test_an_ambiguous_line_is_named(anywhere, line, cause):
    message = refusal(anywhere, f"1,cycles\n{line}\n")
    assert "in: line 2: " in message and cause in message


def test_a_last_line_cut_short_is_noted(anywhere):
    report = load(anywhere, CSV[:CSV.index("62.50") + 1])
    assert columns(report, "event") == [("task-clock",)]
    assert report.kinds("gaps") == ["cut_short"]


def test_packed_text_on_standard_input(anywhere):
    anywhere.write("in", CSV)
    output = anywhere.call("sh", "-c", "zstd <in | longpole report --json -").stdout
    assert json.loads(output)["counters"] == anywhere.report("in")["counters"]


@pytest.mark.parametrize("content", [NOISE, b"\x7fELF\0\0"])
def test_other_files_are_told_what_is_read(anywhere, content):
    assert re.search("in is not a longpole recording.*perf stat", refusal(anywhere, content))


def test_the_size_limit(anywhere):
    assert "limit of 64 MiB" in refusal(anywhere, gzip.compress(b"\n" * MIB) * 65)


@pytest.fixture
def perf(anywhere, perf_works):
    if not shutil.which("perf") or not perf_works:
        pytest.skip("this needs perf, installed and permitted")
    return anywhere


@pytest.mark.parametrize("flags", [
    "", "-x,", "-x' '", "-x'\t'", "-x'||'", "-j", "-r2", "-r2 -x,", "-r2 -j", "-r2 --table",
    "-I20 --summary", "-I20 --summary -j", "-I20 --summary --no-csv-summary -x,"])
def test_live_output(perf, flags):
    perf.call("sh", "-c", f"perf stat {flags} -e task-clock,faults,software/config=2,config1=0/"
              " sh -c 'echo 3 files copied >&2; sleep 0.03' 2>in")
    report = perf.report("in")
    rows = report["counters"]
    assert [row["name"][:8] for row in rows] == ["task_clo", "page_fau", "software"] * (
        len(rows) // 3)
    assert all((row["time_ns"] is not None) == ("-I" in flags) for row in rows)
    clock, faults, again = (sum(row["value"] or 0 for row in rows[i::3]) for i in range(3))
    assert clock > MS / 10 and faults > 20 and abs(again - faults) < 20
    assert report.row("gaps", "skipped_lines")["count"] == 1 + ("-r2" in flags)


def check_against_perf(shell, path):
    """perf's CSV has a clock only to 0.01 ms."""
    ours = shell.report(path)
    source = "- <pipe" if path == "pipe" else path
    theirs = load(shell, shell.call("sh", "-c", f"perf stat -x, report -i {source}").stderr)
    assert ours["source"]["format"] == "perf.data" and not ours["gaps"]
    same = "name", "scope", "state", "unit", "time_ns"
    assert columns(ours, *same) == columns(theirs, *same)
    for mine, perfs in zip(ours["counters"], theirs["counters"]):
        assert (mine["value"] or 0) == pytest.approx(
            perfs["value"] or 0, abs=5001 if mine["name"] == "task_clock" else 0)


@pytest.mark.parametrize("path, command", [
    ("file", "-o file sleep 0.01"),
    ("file", "-o file -I 20 sleep 0.05"),
    ("file", "-o file --per-thread -p $$ sleep 0.01"),
    ("pipe", "sleep 0.01 | cat >pipe"),
    ("pipe", "-I 20 sleep 0.05 | cat >pipe"),
])
def test_perf_stat_record(perf, path, command):
    events = "task-clock,faults,cycles,duration_time"
    perf.call("sh", "-c", f"perf stat record -e {events} {command}")
    check_against_perf(perf, path)


def record(kind, layout, *values):
    body = struct.pack("<" + layout, *values)
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def perf_data(aggregation, *, attr_size=128, pipe=False):
    """Two rounds on CPUs 2 and 5 of cycles (ids 1, 2), energy (3) and one that never opened."""
    events = [(0, 0, [1, 2]), (11, 2, [3]), (4, 0x1a8, [])]
    attrs = [struct.pack("<IIQ", kind, attr_size, config).ljust(attr_size, b"\0")
             for kind, config, _ in events]
    ids = [struct.pack(f"<{len(ids)}Q", *ids) for _, _, ids in events]
    data = (record(78, "QQ8s", 0, 3, b"Joules") + record(78, "QQd", 1, 3, 0.25)
            + record(78, "QQ16s", 2, 3, b"power/pkg/") + record(73, "Qq16s", 1, -1, b"dummy")
            + record(75, "7Q", 3, 0, aggregation, 1, 100, 2, 1))
    for n in 1, 2:
        for id_, cpu, value, running in (1, 2, 100, 1000), (2, 5, 200, 500), (3, 2, 13, 1000):
            data += record(76, "QIIQQQ", id_, cpu, 0, n * value, n * 1000, n * running)
        data += record(77, "QQ", 0, n * 100 * MS)
    if pipe:
        return (b"PERFILE2" + struct.pack("<Q", 16) + b"".join(
            record(64, f"{len(a + i)}s", a + i) for a, i in zip(attrs, ids)) + data)
    *starts, table_at = itertools.accumulate(map(len, ids), initial=104)
    table = b"".join(a + struct.pack("<QQ", at, len(i)) for a, at, i in zip(attrs, starts, ids))
    return struct.pack("<8s8Q32x", b"PERFILE2", 104, attr_size + 16, table_at, len(table),
                       table_at + len(table), len(data), 0, 0) + b"".join(ids) + table + data


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("attr_size", [64, 136, 200])
def test_several_cpus_are_summed_and_scaled(anywhere, pipe, attr_size):
    report = load(anywhere, perf_data(1, attr_size=attr_size, pipe=pipe))
    assert columns(report, "event", "value", "unit", "running_fraction", "duration_ns") == [
        ("cycles", 400, None, 0.75, 100 * MS), ("power/pkg/", 3.25, "Joules", 1, 100 * MS),
        ("r1a8", None, None, None, 100 * MS)] * 2


@pytest.mark.parametrize("aggregation, notes", [(0, []), (2, ["per_cpu"])])
def test_counts_for_each_cpu(anywhere, aggregation, notes):
    report = load(anywhere, perf_data(aggregation))
    assert columns(report, "scope", "value") == [
        ("CPU2", 100), ("CPU5", 400), ("CPU2", 3.25), ("CPU2", None), ("CPU5", None)] * 2
    assert report.kinds("gaps") == notes


def test_a_damaged_perf_data_gives_what_is_whole(anywhere):
    whole = perf_data(1)
    first_round = load(anywhere, whole)["counters"][:3]
    for content, offset in (whole[:-5], len(whole) - 5), (whole[:-24] + bytes(24), len(whole) - 24):
        report = load(anywhere, content)
        assert report["counters"] == first_round
        assert f"byte {offset}" in report.row("gaps", "damaged")["message"]
    assert "cut short at byte 200" in refusal(anywhere, whole[:200])


@pytest.mark.parametrize("pipe", [False, True])
def test_no_damage_to_a_perf_data_is_a_crash(anywhere, pipe):
    whole = perf_data(0, attr_size=64, pipe=pipe)
    for at in range(8, len(whole), 13):
        for content in whole[:at], whole[:at] + b"\xff" + whole[at + 1:]:
            (anywhere.directory / "in").write_bytes(content)
            process = anywhere.start("longpole", "report", "--json", "in")
            output, message = process.communicate()
            if process.returncode:
                assert message.startswith("longpole: in is "), (at, message)
            else:
                assert Report(json.loads(output))["counters"]


PLAIN_GROUPS = """\
{0}         1,234,567      instructions                     #    0.58  insn per cycle
{0}                                                  #    1.29  stalled cycles per insn
{0}                                                  #     -0.0 %  tma_fetch_latency  (83.33%)
{0}             3,124      branch-misses                    #    4.90% of all branches
{0}             TopdownL1 (cpu_core)                 #      nan %  tma_backend_bound  (12.50%)
{0}                                                  #     -nan %  tma_retiring  (12.50%)
{0}                        TopdownL2                 #     -0.0 %  tma_core_bound
{0}             TopdownL1 (cpu_atom)                 #     13.6 %  tma_retiring  ( +-  0.12% )
{0}                       (software)                 #    824.4 cs/sec  cs_per_second
{0}                        TopDownL1                 #     0.18 retiring
"""
CSV_GROUPS = """\
{0}1234567,,instructions,900,83.33,0.58,insn per cycle
{0},,,,,1.29,stalled cycles per insn
{0},,,,,,,nan,%  tma_fetch_latency
{0}3124,,branch-misses,900,100.00,,
{0},648266,100.00,,,,TopdownL1 (cpu_atom)
{0},,,,,87.9,%  tma_bad_speculation,bad
{0},371932,57.00,,,0.0,%  tma_retiring
{0},0.12%,648266,100.00,,,,TopdownL2
{0},0.12%,371932,57.00,,,,%  tma_core_bound
"""
JSON_GROUPS = """\
{{{0}"counter-value" : "1234567.000000", "event" : "instructions", "pcnt-running" : 83.33}}
{0}"metric-value" : 1.290000, "metric-unit" : "stalled cycles per insn"}}
{{{0}"counter-value" : "3124.000000", "event" : "branch-misses", "pcnt-running" : 100.00}}
{{{0}"event-runtime" : 648266, "pcnt-running" : 12.50, "metricgroup" : "TopdownL1"}}
{{{0}"metric-value" : "nan", "metric-unit" : "%  tma_retiring", "metric-threshold" : "bad"}}
{{
  "metricgroup": "TopdownL2"
}}
"""
HINT = """
Some events weren't counted. Try disabling the NMI watchdog:
\techo 0 > /proc/sys/kernel/nmi_watchdog
\tperf stat ...
\techo 1 > /proc/sys/kernel/nmi_watchdog
"""
PREFIXES = [(), ("1.000103288",), ("CPU3",), ("S0-D0", "4"), ("1.000103288", "S0", "4"),
            ("tmux: server-1114",)]


@pytest.mark.parametrize("text", [
    *(PLAIN_GROUPS.format(" ".join(prefix)) for prefix in PREFIXES),
    PLAIN_GROUPS.format("").translate(str.maketrans(",.", ".,")),
    *(CSV_GROUPS.format("".join(f"{part}," for part in prefix)).replace(",", separator)
      for prefix in PREFIXES for separator in ",;"),
    CSV_GROUPS.format("").replace(",", ";").replace(".", ","),
    CSV_GROUPS.format("").replace(".", ","),
    JSON_GROUPS.format(""), JSON_GROUPS.format('"cpu" : "3", '),
], ids=itertools.count())
def test_rows_that_have_only_a_metric_are_perfs_and_change_no_count(anywhere, text):
    report = load(anywhere, text + HINT)
    first, second = columns(report, "event", "value", "running_fraction", "variance_percent")
    assert first == ("instructions", 1234567, 0.8333, None) and not report["gaps"]
    assert second in [("branch-misses", 3124, fraction, None) for fraction in (None, 1)]


def test_json_that_another_program_wrote_again(anywhere):
    rows = [{"interval": 0.00005, "counter-value": "12.000000", "event": "cycles"}] * 2
    report = load(anywhere, json.dumps(rows, indent=2) + "\n")
    assert columns(report, "time_ns", "value") == [(50_000, 12)] * 2 and not report["gaps"]
