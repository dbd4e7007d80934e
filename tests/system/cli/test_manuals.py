"""The man pages, through man, and completion, by pressing Tab in real shells."""

import re
import shutil

import pytest

START_OF = {
    "bash": ("bash --norc -i",
             "XDG_DATA_DIRS={share}; . /usr/share/bash-completion/bash_completion"),
    "zsh": ("zsh -fi", "fpath+=({share}/zsh/site-functions); autoload compinit; compinit -uD;"
                       "bindkey -e"),
}


def helps(shell):
    overview = shell.call("longpole", "--help").stdout
    verbs = re.findall(r"^  (?!longpole)(\w+) ", overview, re.MULTILINE)
    assert {"run", "agent", "acrnalyze", "forks"} < set(verbs)
    return {verb: shell.call("longpole", verb, "--help").stdout for verb in verbs}


def words_of(text):
    return set(re.findall(r"[\w-]+", text))


def test_the_pages_say_all_that_help_does(anywhere):
    if not shutil.which("man"):
        pytest.skip("man is not installed")
    anywhere.environment["MANWIDTH"] = "80"

    def page(name):
        shown = anywhere.call("man", "--warnings=w", name)  # which finds it from PATH
        assert shown.stderr == ""
        return shown.stdout

    overview = page("longpole")
    for verb, text in helps(anywhere).items():
        shown = page(f"longpole-{verb}")
        assert f"longpole-{verb}(1)" in overview
        assert words_of(text) - words_of(shown) <= {"Usage", "Example", "Examples"}
        for example in re.findall(r"^  (longpole .*)", text, re.MULTILINE):
            assert example in " ".join(shown.split())


@pytest.fixture(params=START_OF)
def complete(request, anywhere):
    """Gives what each line becomes when Tab is pressed at its end."""
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    command, setup = START_OF[request.param]
    anywhere.environment["TERM"] = "vt100"

    def complete(lines):
        keys = [setup.format(share=anywhere.tools / "share"),
                *(f"{line}\t\x01echo \x05 >>completed" for line in lines), "exit\n"]
        anywhere.call("script", "-qec", command, "/dev/null", stdin="\n".join(keys))
        return (anywhere.directory / "completed").read_text().splitlines()
    return complete


def test_every_verb_and_option_is_completed(anywhere, complete):
    def unambiguous(words):
        return [word for word in words if sum(other.startswith(word[:-1]) for other in words) == 1]

    texts = helps(anywhere)
    wanted = [f"longpole {verb}" for verb in unambiguous(texts)]
    for verb, text in texts.items():
        flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE) + ["--help"]
        wanted += [f"longpole {verb} {flag}" for flag in unambiguous(flags)]
    assert len(wanted) > 80
    assert [line.rstrip("=") for line in complete(line[:-1] for line in wanted)] == wanted


def test_values_and_commands_are_completed(anywhere, complete):
    anywhere.write("first.data", "")
    anywhere.write("folder/inner.data", "")
    cases = [
        ("export --format perf", "etto"),
        ("export --format=fol", "ded"),
        ("report --csv crit", "ical_path"),
        ("diff --metric pro", "cesses"),
        ("run --argv ma", "sked"),
        ("agent --mode s", "tat"),
        ("run --user nob", "ody"),
        ("report --top 3 fi", "rst.data"),
        ("diff first.data folder/i", "nner.data"),
        ("run -o fi", "rst.data"),
        ("report --top fi", ""),
        ("doctor fi", ""),
        ("run -q -- refuse_pe", "rf"),
        ("run -- longpole span build -- longpole doc", "tor"),
    ]
    assert complete(f"longpole {typed}" for typed, _ in cases) == [
        f"longpole {typed}{rest}" for typed, rest in cases]
