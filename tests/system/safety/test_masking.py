"""One table of cases, against the recorder's masker and the Ansible callback's."""

import json
import random
import shlex

import pytest
from harness import PYTHON
from longpole_callback.masking.by_value import Values
from longpole_callback.masking.mask import mask_words
from masking_cases import WRAPPERS, cases, leaks_in

# Every program is `true` under another name, so nothing is really run.
SPAWN_EACH = """
import json, os
for argv in json.load(open("argvs.json")):
    os.waitpid(os.posix_spawn("/bin/true", argv, os.environ), 0)
"""
EXPORTS = "perfetto", "trace-json", "otlp"


def masked_by_recorder(shell, argvs):
    shell.write("argvs.json", json.dumps(argvs))
    shell.write("spawn.py", SPAWN_EACH)
    return [process["argv"] for process in shell.record(PYTHON, "spawn.py")["processes"][1:]]


def masked_by_callback(argvs):
    values = Values()
    return [mask_words(argv, values) for argv in argvs]


def every_output(shell):
    shell.call("cp", "longpole.data", "first.data")
    shell.call("longpole", "report", "--html", "page.html")
    for name in EXPORTS:
        shell.call("longpole", "export", "--format", name, "-o", f"export.{name}")
    page = (shell.directory / "page.html").read_text()
    files = [path.read_bytes() for path in shell.directory.glob("export.*")]
    texts = [shell.all_that_is_kept(), page,
             shell.call("longpole", "report", "--csv", "processes").stdout,
             *(data.decode("latin-1") for data in files)]
    shell.run("true")
    for flags in [], ["--markdown"], ["--json"]:
        texts.append(shell.call("longpole", "diff", *flags, "first.data", "longpole.data").stdout)
    return "".join(texts)


def test_the_table_is_large():
    assert len(cases("secrets", "bare")) >= 150 and len(cases("harmless", "bare")) >= 100
    assert all(case.secrets for case in cases("secrets", "bare"))


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_no_secret_is_in_the_recording_or_any_output(anywhere, wrapper):
    table = cases("secrets", wrapper)
    argvs = [case.argv for case in table]
    recorded = masked_by_recorder(anywhere, argvs)
    assert leaks_in(every_output(anywhere), table) == []
    assert [argv[0] for argv in recorded] == [argv[0] for argv in argvs]
    assert recorded == masked_by_callback(argvs)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_what_is_harmless_is_kept(anywhere, wrapper):
    argvs = [case.argv for case in cases("harmless", wrapper)]
    for masked in masked_by_recorder(anywhere, argvs), masked_by_callback(argvs):
        assert [shlex.join(argv) for argv, before in zip(masked, argvs) if argv != before] == []


def test_both_maskers_agree_on_cases_that_are_cut_up_and_mixed(anywhere):
    chance = random.Random(1)
    words = [word for name in ("secrets", "harmless") for wrapper in ("bare", "ssh")
             for case in cases(name, wrapper) for word in case.argv]

    def piece():
        word = chance.choice(words)
        start = chance.choice([0, 0, chance.randrange(len(word) + 1)])
        return word[start:start + chance.choice([99, 9])] + chance.choice(["", *" \n;|'\"\\=:%"])

    argvs = [["job", *("".join(piece() for _ in range(chance.randrange(1, 4)))
                       for _ in range(chance.randrange(1, 6)))] for _ in range(2000)]
    pairs = zip(argvs, masked_by_recorder(anywhere, argvs), masked_by_callback(argvs))
    assert [(argv, a, b) for argv, a, b in pairs if a[1:] != b[1:]] == []


def test_the_trace_file_has_no_secret_and_all_that_is_harmless(ansible):
    secrets, harmless = cases("secrets", "bare"), cases("harmless", "bare")
    arguments = {"lists": [case.argv for case in harmless + secrets],
                 "lines": [shlex.join(case.argv) for case in harmless + secrets]}
    ansible.enable("trace")
    ansible.write(f"- when: false\n  set_fact: {json.dumps(arguments)}")
    assert ansible.shell.call(*ansible.command()).stderr == ""
    assert leaks_in(ansible.trace_text(), secrets) == []
    traced = json.loads(ansible.trace_text())[1]["args"]["args"]
    for form, written in arguments.items():
        assert traced[form][:len(harmless)] == written[:len(harmless)]
