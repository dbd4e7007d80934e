"""The callback with no recorder: in place of ansible-trace, and of fork_histogram."""

import json
import os
import re
import signal
import time
from datetime import datetime
from pathlib import Path

import pytest
from harness import TIMEOUT, shared


def play(ansible, tasks, hosts="a", *flags, **options):
    ansible.write(tasks)
    return ansible.shell.call(*ansible.command(hosts, *flags), **options)


def events(ansible, phase, folder="trace"):
    return [event for event in json.loads(ansible.trace_text(folder)) if event["ph"] == phase]


@pytest.mark.parametrize("name", ["longpole", "trace"])
def test_the_trace(ansible, name):
    ansible.enable(name)
    before_us = time.time() * 1e6
    done = play(
        ansible,
        """
        - {name: 'Say "héllo" to {{ inventory_hostname }}', debug: {msg: hi}, changed_when: true}
        - {name: Skip, debug: , when: false}
        - {name: Shrug, fail: , ignore_errors: true}
        - {name: Vanish, raw: "true", connection: ssh,
           vars: {ansible_host: 127.0.0.1, ansible_port: 1, ansible_ssh_common_args: -F /dev/null}}
        """,
        "a,b",
        status=4,
    )
    assert done.stderr == ""
    (path,) = (ansible.shell.directory / "trace").iterdir()
    assert datetime.fromisoformat(path.stem.removeprefix("trace-"))
    hosts = {
        event["pid"]: event["args"]["name"]
        for event in events(ansible, "M")
        if event["name"] == "process_name"
    }
    assert sorted(hosts.values()) == ["a", "b"]
    for pid, host in hosts.items():
        begins, ends = (
            [event for event in events(ansible, phase) if event["pid"] == pid] for phase in "BE"
        )
        assert [event["args"] for event in ends] == [
            {"status": status} for status in ("ok", "skipped", "failed", "unreachable")
        ]
        name = 'Say "héllo" to {{ inventory_hostname }}'
        assert begins[0]["args"] == {
            "args": {"msg": "hi"},
            "task": name,
            "host": host,
            "path": f"{ansible.shell.directory}/site.yml:5",
        }
        for begin, end in zip(begins, ends):
            assert [begin[key] for key in ("name", "cat", "id")] == [
                end["name"],
                "runner",
                end["id"],
            ]
            assert before_us < begin["ts"] < end["ts"] < time.time() * 1e6


def test_it_has_the_shape_of_the_files_of_ansible_trace(ansible):
    def shapes(trace):
        return {(event["ph"], *sorted(event), *sorted(event["args"])) for event in trace}

    ansible.enable("trace")
    play(ansible, "- debug:\n- debug:", "a,b")
    assert shapes(json.loads(ansible.trace_text())) == shapes(
        json.loads(shared("corpus/trace-json/ansible-linear.json").read_text())
    )


def test_it_can_be_read_while_the_play_runs_and_after_it_is_killed(ansible):
    ansible.enable("trace")
    ansible.shell.environment["TRACE_OUTPUT_DIR"] = "deep/down"
    ansible.write("- debug:\n- raw: echo $$ >pid; exec sleep 60")
    run = ansible.shell.start(*ansible.command())
    sleeper = int(ansible.shell.wait_for_file("pid"))
    assert [len(events(ansible, phase, "deep/down")) for phase in "BE"] == [2, 1]
    run.kill()
    run.wait(TIMEOUT)
    os.kill(sleeper, signal.SIGKILL)
    assert [len(events(ansible, phase, "deep/down")) for phase in "BE"] == [2, 1]


@pytest.mark.parametrize("variable", ["TRACE_HIDE_TASK_ARGUMENTS", "HIDE_TASK_ARGUMENTS"])
def test_arguments_can_be_hidden(ansible, variable):
    ansible.enable("trace")
    ansible.shell.environment[variable] = "True"
    play(ansible, "- debug: {msg: hunter2}")
    assert events(ansible, "B")[0]["args"]["args"] is None and "hunter2" not in ansible.trace_text()


def test_secrets_and_odd_values_among_the_arguments(ansible):
    ansible.enable("trace")
    ansible.shell.write("vault-password", "open sesame")
    vaulted = ansible.shell.call(
        Path(ansible.program).with_name("ansible-vault"),
        "encrypt_string",
        "--vault-password-file",
        "vault-password",
        "hunter2",
    ).stdout
    done = play(
        ansible,
        """
- set_fact:
    day: 2024-02-29
    odd: [.nan, !!binary aGk=, {1: one}]
    url_password: hunter2
    nested: {api_key: hunter2, key_file: kept, argv: [--token, hunter2, kept]}
    line: DB_PASSWORD='x hunter2' curl -u me:hunter2 https://me:hunter2@host/kept --secret hunter2
    commands: [[sshpass, -p, hunter2], [curl, -u, "me:hunter2"], [mysql, -phunter2]]
    aws: aws configure set aws_secret_access_key hunter2
    env: [{name: DB_PASSWORD, value: hunter2}, {bindpw: hunter2, psk: hunter2}]
    header: "Authorization: Basic hunter2"
    inline: """
        + vaulted
        + """
- {debug: {msg: hunter2}, no_log: true}
- {debug: {msg: hunter2}, no_log: "{{ true }}"}
""",
        "a",
        "--vault-password-file",
        "vault-password",
    )
    assert "longpole:" not in done.stderr
    assert "hunter2" not in ansible.trace_text() and "ANSIBLE_VAULT" not in ansible.trace_text()
    first, *private = (event["args"]["args"] for event in events(ansible, "B"))
    assert private == [None, None] and "NaN" not in ansible.trace_text()
    assert (first["day"], first["url_password"], first["inline"]) == ("2024-02-29", "***", "***")
    assert first["nested"] == {
        "api_key": "***",
        "key_file": "kept",
        "argv": ["--token", "***", "kept"],
    }
    assert "@host/kept" in first["line"]


def test_the_arguments_in_an_encrypted_file_are_left_out(ansible):
    ansible.enable("trace")
    password = ["--vault-password-file", ansible.shell.write("password", "open sesame")]
    vault = Path(ansible.program).with_name("ansible-vault")
    ansible.shell.write("plain.yml", "- debug: {msg: hunter2}")
    ansible.shell.call(vault, "encrypt", *password, "--output", "locked.yml", "plain.yml")
    play(ansible, "- import_tasks: locked.yml", "a", *password)
    assert [event["args"]["args"] for event in events(ansible, "B")] == [None]


def test_a_trace_that_cannot_be_written_does_not_fail_the_play(ansible):
    ansible.enable("trace")
    ansible.shell.environment["TRACE_OUTPUT_DIR"] = "/etc/passwd/trace"
    done = play(ansible, "- debug:\n- debug:")
    assert done.stderr.count("longpole:") == 1 and "/etc/passwd/trace" in done.stderr
    assert "ok=2" in done.stdout


def test_it_installs_as_a_collection(ansible):
    tools = Path(ansible.program).parent
    ansible.shell.call(tools / "ansible-galaxy", "collection", "build", ansible.collection)
    (archive,) = ansible.shell.directory.glob("longpole-longpole-*.tar.gz")
    ansible.shell.call(tools / "ansible-galaxy", "collection", "install", "--offline", archive)
    assert (
        "TRACE_OUTPUT_DIR"
        in ansible.shell.call(
            tools / "ansible-doc", "-t", "callback", "longpole.longpole.longpole"
        ).stdout
    )
    ansible.shell.environment.update(
        ANSIBLE_CALLBACKS_ENABLED="longpole.longpole.trace,longpole.longpole.fork_histogram",
        FORK_HISTOGRAM="1",
    )
    done = play(ansible, "- debug:")
    assert len(events(ansible, "E")) == done.stdout.count("--- Fork statistics ---") == 1


def fork_statistics(ansible, tasks, hosts, **variables):
    ansible.enable("fork_histogram")
    ansible.shell.environment.update(FORK_HISTOGRAM="1", **variables)
    done = play(ansible, tasks, hosts)
    assert not (ansible.shell.directory / "trace").exists()
    return " ".join(done.stdout.split()), done.stderr


def test_fork_statistics_count_every_worker_and_grow_with_the_heap(ansible, timing):
    medians = []
    for heap in "0", "600":
        text, _ = fork_statistics(ansible, "- debug:\n" * 3, "a,b,c", FORK_STATS_FAKE_HEAP_MB=heap)
        assert "9 forks" in text and re.search(r"Total count += +9]", text)
        assert re.search(r"[\d,]{5,} while it booted", text) and "Estimated loss" in text
        medians.append(float(re.search(r"([\d.]+) 0\.500000000000", text)[1]))
    with timing:
        assert medians[1] > 1.5 * medians[0]


def test_a_run_with_no_fork_has_an_empty_histogram(ansible):
    text, errors = fork_statistics(ansible, "- meta: noop", "a")
    assert "0 forks" in text and re.search(r"Total count += +0]", text) and errors == ""


def test_without_the_program_it_says_so_once(ansible):
    ansible.write("- debug:", "other.yml")
    ansible.enable("fork_histogram")
    ansible.shell.environment.update(FORK_HISTOGRAM="1", PATH="/usr/bin:/bin")
    done = play(ansible, "- debug:", "a", "other.yml")
    assert done.stderr.count("not on PATH") == 1 and "Fork statistics" not in done.stdout


def test_the_forks_verb(anywhere):
    values = shared("corpus/hdr/fork-like.values.txt").read_text().split()
    done = anywhere.call(
        "longpole", "forks", stdin="".join(f"fork_ns {value}000\r\n" for value in values)
    )
    assert done.stdout.endswith(shared("corpus/hdr/fork-like.hgrm").read_text())
    assert "? wall" in done.stdout and "Estimated loss" not in done.stdout
    for line in "fork_ns 1.5", "fork_us 1", "fork_ns", "fork_ns 1 2", "fork_ns 1" + "0" * 300:
        assert "line 2" in anywhere.call("longpole", "forks", stdin=f"\n{line}\n", status=1).stderr
