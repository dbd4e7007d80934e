"""The value of a variable with a secret name is masked wherever the job then uses it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PYTHON, TIMEOUT, wait_until

SECRET = "made-up-Value-1"
# The recorder must learn it from the job's environment, and not from a command line.
READ = "DB_PASSWORD=$(cat secret); export DB_PASSWORD; "
READ_IN_PYTHON = "import os; x = open('secret').read(); env = {**os.environ, 'API_TOKEN': x}; "
READ_RING = """
import ctypes, os, sys
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
ring = int(sys.argv[1])
size, = (int(row.split()[3]) for row in open("/proc/sysvipc/shm") if row.split()[1] == str(ring))
print(ctypes.string_at(libc.shmat(ring, None, 0), size).count(open("secret", "rb").read()))
"""
SEND_SECRET = """
import os, socket
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(f"\\0longpole/spans/1/{os.stat('/proc/self/ns/pid').st_ino}/{os.getppid()}")
    connection.sendall(f"secret\\tvalue={open('secret').read()}\\n".encode())
os.spawnl(os.P_WAIT, "/bin/true", "true", open("secret").read())
"""
NAME_AND_SPIN = """
import time
with open("/proc/self/comm", "w") as name:
    name.write("io-" + open("secret").read())
while time.process_time() < 0.5: pass
"""
LISTEN_AS_IMPOSTOR = """
import os, socket, subprocess, sys
namespace = os.stat("/proc/self/ns/pid").st_ino
with socket.socket(socket.AF_UNIX) as listener:
    listener.bind(f"\\0longpole/1/{namespace}/{os.getppid()}")
    listener.listen()
    subprocess.run(["/bin/true"], env={
        "LD_PRELOAD": sys.argv[1], "DB_PASSWORD": "made-up-Value-1",
        "LONGPOLE_CHANNEL": f"1:{os.getuid()}:{os.getppid()}:{namespace}:2147483647"})
    listener.setblocking(False)
    print(listener.accept()[0].recv(4096))
"""


@pytest.fixture(autouse=True)
def secret_file(anywhere):
    anywhere.write("secret", SECRET)


def argvs_of(report, program):
    return [process["argv"][1:] for process in report["processes"]
            if process["command"] == program]


def test_the_recorders_own_environment(shell):
    shell.environment["DB_PASSWORD"] = SECRET
    report = shell.record("env", "-i", "true", f"s/@DB@/{SECRET}/")
    assert argvs_of(report, "true") == [["s/@DB@/***/"]]
    assert SECRET not in shell.all_that_is_kept()


@pytest.mark.parametrize("command", [
    ["sh", "-c", READ + "/bin/true $DB_PASSWORD; :"],
    ["bash", "-c", READ + "/bin/true $DB_PASSWORD; :"],
    ["bash", "-c", READ + "bash -c 'env -i true $DB_PASSWORD; :'"],
    [PYTHON, "-c", READ_IN_PYTHON + "os.execve('/bin/true', ['true', x], env)"],
    [PYTHON, "-c", READ_IN_PYTHON + "os.posix_spawn('/bin/true', ['true', x], env); os.wait()"],
    [PYTHON, "-c", READ_IN_PYTHON + "os.environ.update(env); os.system('/bin/true ' + x)"],
    [PYTHON, "-c", READ_IN_PYTHON + "os.execve(os.open('/bin/true', 0), ['true', x], env)"],
    [PYTHON, "-c", READ_IN_PYTHON + "os.execve('/bin/true', ['true', x], {'API_TOKEN': x})"],
    [PYTHON, "-c", READ_IN_PYTHON + "os.execve('/bin/true', ['true', x],"
     "{f'KEY_{i}': f'{i:05}' * 999 for i in range(99)} | env)"],
], ids=["dash", "bash", "inherited", "exec", "spawn", "system", "fexecve", "alone", "crowded"])
def test_a_variable_that_the_job_sets(shell, command):
    assert argvs_of(shell.record(*command), "true") == [["***"]]
    assert SECRET not in shell.all_that_is_kept()


def test_a_variable_whose_value_changes(shell):
    shell.environment["DB_PASSWORD"] = "made-up-at-first"
    report = shell.record("bash", "-c", READ + "/bin/true $DB_PASSWORD; :")
    assert argvs_of(report, "true") == [["***"]]


def test_a_variable_that_a_parent_with_no_probe_sets(shell):
    shell.write("job", READ + "LD_PRELOAD=$1 sh -c '/bin/true $DB_PASSWORD; :'")
    report = shell.record_script("env -u LD_PRELOAD sh job $LD_PRELOAD")
    assert argvs_of(report, "true") == [["***"]]
    assert SECRET not in shell.all_that_is_kept()


@pytest.mark.parametrize("source", ["proc", "ptrace", "bpf"])
def test_a_variable_is_learnt_without_the_probe(request, anywhere, source):
    if source == "bpf":
        request.getfixturevalue("bpf")
    anywhere.write("job", "until zstd -dc out.data 2>/dev/null | grep -q ma[r]ker; do :; done")
    anywhere.run("sh", "-c", READ + "sh job mar''ker $DB_PASSWORD; :",
                 flags=("-q", "-o", "out.data", "--capture", source))
    assert argvs_of(anywhere.report("out.data"), "sh job")[0] == ["job", "marker", "***"]


def start_and_hold(shell):
    """Returns once the recorder has read the secret."""
    run = shell.start(shell.longpole, "run", "-q", "-o", "out.data", "--", "sh", "-c",
                      READ + "/bin/true $DB_PASSWORD; echo $PPID $LONGPOLE_CHANNEL >ids; read go",
                      stdin=subprocess.PIPE)
    recorder, channel = shell.wait_for_file("ids").split()
    wait_until(lambda: argvs_of(shell.report("out.data"), "true"))
    return run, int(recorder), channel.rpartition(":")[2]


def test_shared_memory_is_wiped_once_read(anywhere):
    run, recorder, ring = start_and_hold(anywhere)
    assert anywhere.call(PYTHON, "-c", READ_RING, ring).stdout == "0\n"
    run.communicate("\n", timeout=TIMEOUT)


def test_a_core_dump_of_the_recorder_holds_no_secret(anywhere):
    if not shutil.which("gcore"):
        pytest.skip("gdb is not installed")
    anywhere.environment["OTHER_PASSWORD"] = "made-up-Value-2"
    run, recorder, _ = start_and_hold(anywhere)
    core = anywhere.directory / "core"
    if subprocess.run(["gcore", "-o", core, str(recorder)], capture_output=True).returncode:
        pytest.skip("gcore may not attach here")
    assert not re.search(b"made-up-Value", Path(f"{core}.{recorder}").read_bytes())
    run.communicate("\n", timeout=TIMEOUT)


def test_the_jobs_own_core_dumps_are_as_they_were(anywhere):
    command = "cat", "/proc/self/coredump_filter"
    assert anywhere.run(*command).stdout == anywhere.call(*command).stdout


def test_nothing_is_sent_to_another_holder_of_the_recorders_name(anywhere):
    probe = anywhere.tools / "lib/longpole/liblongpole-probe.so"
    assert anywhere.call(PYTHON, "-c", LISTEN_AS_IMPOSTOR, probe).stdout == "b''\n"


def test_the_jobs_own_command_line(anywhere):
    script = f"DB_PASSWORD={SECRET}; /bin/true {SECRET}"
    assert anywhere.record_script(script)["job"]["argv"][2] == "DB_PASSWORD=***; /bin/true ***"
    assert SECRET not in anywhere.all_that_is_kept()


def test_the_command_line_that_stat_records(anywhere):
    anywhere.environment["DB_PASSWORD"] = SECRET
    anywhere.call("longpole", "stat", "-o", "longpole.data", "--", "true", SECRET)
    assert anywhere.report()["job"]["argv"] == ["true", "***"]


def test_spans_and_directories(anywhere):
    report = anywhere.record_script(
        READ + "mkdir a$DB_PASSWORD; cd a$DB_PASSWORD; "
        'longpole span "use $DB_PASSWORD" --host "$DB_PASSWORD" -- true')
    assert report.span("use ***")["host"] == "***" and report.one("true")["cwd"].endswith("/a***")
    assert SECRET not in anywhere.all_that_is_kept()


def test_a_value_that_is_sent_by_the_span_protocol(anywhere):
    report = anywhere.record(PYTHON, "-c", SEND_SECRET)
    assert argvs_of(report, "true") == [["***"]] and "spans_lost" not in report.kinds("gaps")


def test_the_names_of_sampled_threads(sampler):
    sampler.environment["DB_PASSWORD"] = SECRET
    sampler.record(PYTHON, "-c", NAME_AND_SPIN)
    assert "io-***;" in sampler.call("longpole", "export", "--format", "folded").stdout
    assert SECRET[:9] not in sampler.all_that_is_kept()


def test_the_names_of_threads_in_a_process_that_was_running_already(sampler):
    job = sampler.start("env", f"DB_PASSWORD={SECRET}", PYTHON, "-c",
                        NAME_AND_SPIN + "print(flush=True)\nwhile True: pass")
    job.stdout.readline()
    sampler.call("longpole", "record", "-p", str(job.pid), "-d", "0.5")
    assert "io-***;" in sampler.call("longpole", "export", "--format", "folded").stdout
    assert SECRET[:9] not in sampler.all_that_is_kept()


def test_an_argument_that_no_rule_knows_is_in_no_summary_or_diff(anywhere):
    anywhere.call("cp", "/bin/true", "deploy")
    for name, word in ("old", "swordfish"), ("new", "opensesame"):
        done = anywhere.run("sh", "-c", f"./deploy {word}; /bin/echo {word} >log",
                            flags=["-o", name])
    texts = [done.stderr, anywhere.call("longpole", "report", "new").stdout,
             *(anywhere.call("longpole", "diff", *flags, "old", "new").stdout
               for flags in ([], ["--markdown"]))]
    assert "sh -c deploy; echo" in texts[1]
    assert not re.search("swordfish|opensesame", "".join(texts))
