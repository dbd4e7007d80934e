"""What is printed is safe to share, to show and to open."""

import csv
import io
import json
import os
import subprocess

import pytest
from harness import BUILD, SOURCE

SECRET = "s3cr3t-v4lue"
HOSTILE = ["\033]0;title\a\033[2J", "\x9b31m\u202e", os.fsdecode(b"bad\xff\xc0"), "line\nbreak\r"]


def unpacked_recording(shell):
    return subprocess.run(["zstd", "-dc", shell.directory / "longpole.data"], check=True,
                          capture_output=True).stdout


def test_secrets_never_reach_the_file(shell):
    shell.environment["IN_ENVIRONMENT"] = SECRET
    script = (f"/bin/true --password={SECRET} --token {SECRET} https://me:{SECRET}@host/;"
              f"env -i API_KEY={SECRET} sh -c 'sleep 0.2; : --token {SECRET}';"
              f"/bin/true ssh host 'app --password \"a {SECRET}\" visible'")
    summary = shell.run("sh", "-c", script, flags=[]).stderr
    assert SECRET not in summary and SECRET.encode() not in unpacked_recording(shell)
    report = shell.report()
    assert report["processes"][1]["argv"] == [
        "/bin/true", "--password=***", "--token", "***", "https://me:***@host/"]
    assert report["processes"][-1]["argv"][-1] == 'app --password "***" visible'

    shell.run("sh", "-c", script, flags=["-q", "--argv", "full"])
    assert SECRET.encode() in unpacked_recording(shell)


def test_argv_none_keeps_only_program_names(shell):
    report = shell.record_script("/bin/true private; env -i sleep 0.2123",
                                 flags=["-q", "--argv", "none"])
    assert [process["argv"] for process in report["processes"]] == [
        ["sh"], ["/bin/true"], ["sleep"]]
    for private in b"private", b"0.2123", bytes(shell.directory):
        assert private not in unpacked_recording(shell)


@pytest.mark.parametrize("name", HOSTILE, ids=range(len(HOSTILE)))
def test_hostile_names_reach_no_output_raw(shell, name):
    (shell.directory / name).symlink_to("/bin/sleep")
    outputs = [shell.run("sh", "-c", '"./$0" 0.15; :', name, flags=[]).stderr]
    for flags in [], ["--json"], ["--csv", "processes"], ["--csv", "findings"]:
        outputs.append(shell.call("longpole", "report", *flags).stdout)
    outputs.append(shell.run(f"./no{name}", status=127).stderr)
    for output in outputs:
        assert all(line.isprintable() for line in output.split("\n"))
        assert "line\nbreak" not in output and "break\n" not in output
    assert shell.report()["job"]["argv"][-1] == os.fsencode(name).decode(errors="replace")


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "a;=1", '"=1,'])
def test_a_csv_cell_cannot_become_a_formula(anywhere, name):
    anywhere.run("bash", "-c", 'exec -a "$0" /bin/true', name)
    for table in "processes", "commands":
        text = anywhere.call("longpole", "report", "--csv", table).stdout
        for delimiter in ",;":
            for row in csv.reader(io.StringIO(text), delimiter=delimiter):
                assert not any(cell.strip().startswith(tuple("=+-@")) for cell in row)


def test_every_list_is_a_csv_table_with_the_same_figures(shell):
    report = shell.record_script("sleep 0.2; /bin/true 'a b' \"it's\"")
    for name, rows in report.items():
        if not isinstance(rows, list):
            continue
        table = list(csv.DictReader(io.StringIO(
            shell.call("longpole", "report", "--csv", name).stdout)))
        assert len(table) == len(rows)
        for cells, row in zip(table, rows):
            assert list(cells) == list(row)
            assert all(cells[key] == str("" if value is None else value)
                       for key, value in row.items() if type(value) in (int, type(None)))
    assert "/bin/true 'a b' 'it'\\''s'" in shell.call("longpole", "report", "--csv",
                                                      "processes").stdout


def test_json_has_every_section_and_top_does_not_cut_it(shell):
    report = shell.record_script("/bin/true; sleep 0; env true", flags=["-q", "--no-stacks"])
    assert (report["schema"], report["source"]["format"]) == (1, "longpole")
    assert (report["spans"], report["counters"], report["vms"], report["profile"]) == (
        [], [], [], None)
    assert json.loads(shell.call("longpole", "report", "--json", "--top", "1").stdout) == report


def test_text_fits_80_columns_whatever_the_names(shell):
    name = "a-very-long-program-name-" * 4
    (shell.directory / name).symlink_to("/bin/sleep")
    summary = shell.run("sh", "-c", f"./{name} 0.1; ./{name} 0.1", flags=[])
    assert summary.stdout == "" and "Saved longpole.data" in summary.stderr
    for text in summary.stderr, shell.call("longpole", "report").stdout:
        assert all(len(line) <= 80 and line == line.rstrip() for line in text.splitlines())


def test_the_text_report_of_a_stored_recording():
    stored = SOURCE / "tests/data/format-1"
    result = subprocess.run([BUILD / "bin/longpole", "report", stored.with_suffix(".data")],
                            check=True, capture_output=True, env={"LC_ALL": "de_DE.UTF-8"})
    assert result.stdout == stored.with_suffix(".txt").read_bytes()


def test_a_failed_write_is_an_error(anywhere):
    anywhere.run("true")
    result = anywhere.call("sh", "-c", "longpole report --json >/dev/full", status=1)
    assert "No space left" in result.stderr


def test_a_summary_that_nobody_reads_does_not_change_the_status(anywhere):
    reader, writer = os.pipe()
    os.close(reader)
    anywhere.run("sh", "-c", "exit 3", flags=[], status=3, stderr=writer)
    os.close(writer)
