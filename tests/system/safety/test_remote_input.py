"""What the recorder keeps of what a host sends back. A script stands in for Ansible's worker."""

import recording_format as kinds
from built_jobs import Job
from built_remote import Host
from harness import PYTHON
from recording_format import Frame, Recording, read_records

WORKER = """
import os, sys
sys.path.insert(0, sys.argv[1])
from longpole_callback import channel, clocks

line = channel.Channel()
line.send_secrets(["vault-value-1", "pg://hushed:its-password@db"])
for name in sys.argv[2:]:
    line.send("begin", name, kind="task", name=name, host=name, private=int(name == "closed"))
    line.begin_remote(name, name)
    start_ns = clocks.monotonic_ns()
    os.system("true")
    with open(name, "rb") as file:
        line.send_remote(name, name, start_ns, clocks.monotonic_ns(), file.read())
    line.send("end", name)
line.send_remote_gap(name, "switch", "it said vault-value-1")
line.begin_remote(name, "cut-off")
line.close(b"\\n")
"""


def says(word):
    """A command that has `word` in every place for text."""
    job = Host("any").command(lambda sh: None, 0)
    tool = job.root.fork(f"/opt/tool --flag {word}").chdir(f"/srv/{word}")
    tool.wait_in("read", 1, job.object("file", f"/data/{word}", size=77), peer=word, size=13)
    tool.add(kinds.THREAD_USAGE, 0, text=word).add(kinds.EXEC).add(kinds.ARGV, 1, text=("x", word))
    job.root.wait(tool.run_in([Frame("main", f"/src/{word}.py", "python")], 1).exit())
    job.add(0, kinds.MODULE, 0, 1, text=(f"/lib/{word}/libc.so", "abcdef0123456789"))
    job.add(0, kinds.EXIT, 9, text=word)
    job.gap("hidden_static", word)
    job.root.begin(word)
    return job.encode()


def send(shell, *flags, **answers):
    for name, data in answers.items():
        shell.write(name, "").write_bytes(data)
    shell.run(PYTHON, "-B", shell.write("worker.py", WORKER),
              shell.tools / "share/longpole/ansible/plugins/plugin_utils", *answers,
              flags=("-q", "--remote", *flags))
    return shell.report()


def message_of(report, kind):
    return {gap["kind"]: gap["message"] for gap in report["gaps"]}[kind]


def stored(shell, host):
    (text,) = [record.text for record in read_records(shell.directory / "longpole.data")
               if record.kind == kinds.REMOTE_COMMAND and record.text.startswith(host + "\0")]
    return text


def test_it_is_masked_again_and_private_under_no_log(shell):
    report = send(shell, vault=says("vault-value-1"), plain=says("harmless"),
                  half=says("pg://hushed:***@db"), closed=says("hushed"))
    kept = shell.all_that_is_kept()
    assert "vault-value-1" not in kept and "hushed" not in kept and "abcdef0123456789" not in kept
    assert "/srv/harmless" in stored(shell, "plain") and "/srv/***" in stored(shell, "vault")
    assert "/opt" in stored(shell, "plain") and "/opt" not in stored(shell, "closed")
    assert {(process["host"], *process["argv"]) for process in report["processes"]
            if process["host"] and process["label"] != "sh"} == {
        ("vault", "x", "***"), ("plain", "x", "harmless"), ("closed", "x"), ("half", "x", "***")}
    assert len(report["spans"]) == 4
    assert message_of(report, "remote_unrecorded") == (
        "remote commands on switch: it said ***; on cut-off: Ansible was stopped while a command "
        "was running")


def test_argv_none(shell):
    report = send(shell, "--argv", "none", plain=says("harmless"))
    assert "harmless" not in shell.all_that_is_kept()
    assert sum(process["host"] == "plain" for process in report["processes"]) == 2


def test_damage_and_excess_are_gaps_that_name_the_host(shell):
    whole, crowd = Job("sh", "readings").encode(), Recording()
    for track in range(1, 20_002):
        crowd.add(0, kinds.PROCESS_START, track, 1)
    zeros = bytes(17 << 20)
    report = send(shell, cut=whole[:-9], noise=b"Welcome!\n", large=whole + bytes(4 << 20),
                  bomb=kinds.FILE_HEADER + kinds.chunk(0, kinds.zstd(zeros), len(zeros)),
                  crowd=crowd.encode(), whole=whole)
    assert message_of(report, "remote_damaged") == (
        "all or part of remote commands on cut and noise: what came back was cut short or "
        "malformed; on large, bomb and crowd: what came back was over a limit")
    hosts = [process["host"] for process in report["processes"]]
    assert (hosts.count("crowd"), hosts.count("whole")) == (20_000, 1)
