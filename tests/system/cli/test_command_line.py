"""Mistakes and refusals get the right exit code and a message that names the cause."""

import errno
import re

import pytest


@pytest.mark.parametrize("words, status, message", [
    ("", 2, "Usage"),
    ("frobnicate", 2, "no verb frobnicate"),
    ("run", 125, "needs a command"),
    ("run --bogus -- true", 125, "no option --bogus"),
    ("run -o", 125, "needs a value"),
    ("run --capture probe,magic -- true", 125, '"magic"'),
    ("run --argv some -- true", 125, "masked, full or none"),
    ("run -- no-such-command", 127, "No such file"),
    ("run -- /etc/passwd", 126, "Permission denied"),
    ("run -- /", 126, "Permission denied"),
    ("report", 1, "longpole run -- COMMAND"),
    ("report --top 0", 2, "--top"),
    ("report --csv nothing", 2, "processes, commands"),
    ("report --csv gaps --json", 2, "together"),
    ("export", 2, "--format"),
    ("export --format pdf", 2, '"pdf"'),
    ("doctor now", 2, "no arguments"),
    ("report --json=yes", 2, "--json takes no value"),
    ("report --top=1 -xy", 2, "no option -x"),
    ("report some.data -xy", 2, "no option -x"),
])
def test_mistakes(anywhere, words, status, message):
    result = anywhere.call("longpole", *words.split(), status=status)
    assert message in result.stderr and result.stdout == ""
    assert list(anywhere.directory.iterdir()) == []


@pytest.mark.parametrize("words, meant", [
    ("reprot", "`longpole report`"),
    ("rnu", "`longpole run`"),
    ("exp", "`longpole export`"),
    ("stats", "`longpole stat`"),
    ("version", "`longpole --version`"),
    ("sleep 1", "`longpole run -- sleep ...`"),
    ("-- sleep 1", "`longpole run -- sleep ...`"),
    ("report --jsno", "--json"),
    ("report -json", "--json"),
    ("report --hlep", "--help"),
    ("diff --fail_above=3 a b", "--fail-above"),
    ("acrnalyze --cpu-usage", "--cpu_usage"),
    ("agent --max-sise 1G", "--max-size"),
    ("frobnicate", None),
    ("report --foo", None),
])
def test_a_slip_gets_a_suggestion(anywhere, words, meant):
    said = anywhere.call("longpole", *words.split(), status=2).stderr
    assert re.findall(r"Did you mean (.*)\?", said) == ([meant] if meant else [])


def test_every_verb_has_help_with_an_example(anywhere):
    overview = anywhere.call("longpole", "--help").stdout
    verbs = re.findall(r"^  (\w+) ", overview.split("\n\n")[2], re.M)
    assert len(verbs) >= 13
    for verb in verbs:
        text = anywhere.call("longpole", verb, "--help").stdout
        assert text.startswith(f"Usage: longpole {verb}")
        assert re.search(rf"\n\nExamples?:\n  .*longpole {verb}\b", text), verb
        assert anywhere.call("longpole", "help", verb).stdout == text


def test_the_version_names_the_formats(anywhere):
    anywhere.run("true")
    first, second = anywhere.call("longpole", "--version").stdout.splitlines()
    assert re.fullmatch(r"longpole \d+\.\d+\.\d+ \(recording format 1\)", first)
    assert second == f"JSON report schema {anywhere.report()['schema']}"


def test_a_script_whose_interpreter_is_missing(anywhere):
    anywhere.write("script", "#!/no/such/interpreter\n").chmod(0o755)
    assert "cannot run ./script" in anywhere.run("./script", status=127).stderr


def test_export_will_not_overwrite_its_input(anywhere):
    anywhere.run("true")
    anywhere.call("longpole", "export", "--format", "hgrm", "-o", "longpole.data", status=2)
    assert anywhere.report()["job"]["complete"]


@pytest.mark.parametrize("errnum, cause, remedy", [
    (errno.EACCES, "perf_event_paranoid", ("sysctl", "policy")),
    (errno.EPERM, "seccomp", ("--cap-add PERFMON",)),
    (errno.ENOENT, "does not support", ("CONFIG_PERF_EVENTS",)),
])
def test_each_refusal_of_perf_is_named_with_its_remedy(anywhere, errnum, cause, remedy):
    anywhere.perf_errno = errnum
    doctor = " ".join(anywhere.call("longpole", "doctor").stdout.split())
    assert "probe works" in doctor and "proc works" in doctor and "perf unavailable" in doctor
    report = anywhere.record_script("/bin/true; /bin/true")
    assert len(report["processes"]) == 3
    named = anywhere.run("touch", "ran", flags=["--capture", "probe,perf"], status=125).stderr
    assert not (anywhere.directory / "ran").exists()
    for text in doctor, report.row("gaps", "perf_unavailable")["message"], named:
        assert cause in text and any(words in text for words in remedy)


def test_a_missing_probe_is_a_gap_and_not_a_failure(anywhere):
    anywhere.call("cp", anywhere.longpole, "alone")
    anywhere.longpole = "./alone"
    assert "make install" in anywhere.call("./alone", "doctor").stdout
    assert "probe_unavailable" in anywhere.record("true").kinds("gaps")
