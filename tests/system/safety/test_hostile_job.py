"""A job that lies to its recorder, or sets traps for it, spoils only what is said of itself."""

import os
import subprocess

import pytest
from harness import PYTHON, USER, Shell
from profiles import build_split, compile_to

ESCAPE = "\033]0;owned\a\033[2J\x9b"
# The offsets are those of probe/wire.h.
RING = """
import ctypes, os, random, struct, time
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
address = libc.shmat(int(os.environ["LONGPOLE_CHANNEL"].split(":")[4]), None, 0)
ring = memoryview((ctypes.c_char * (65536 + (1 << 20))).from_address(address)).cast("B")
random.seed(1)

def send(message):
    salt, head = struct.unpack_from("QQ", ring, 8)
    checksum = 0x811c9dc5
    for byte in message:
        checksum = (checksum ^ byte) * 0x01000193 & 0xffffffff
    frame = struct.pack("QII", head ^ salt, len(message), checksum) + message
    ring[65536 + head:65536 + head + len(frame)] = frame
    struct.pack_into("Q", ring, 16, head + (len(frame) + 15 & -16))
"""
CALLER = """
import os, signal, socket, subprocess
recorder = os.getppid()
name = f"\\0longpole/spans/1/{os.stat('/proc/self/ns/pid').st_ino}/{recorder}"
os.kill(recorder, signal.SIGSTOP)
while open(f"/proc/{recorder}/stat").read().rpartition(")")[2].split()[0] != "T":
    pass

def call():
    caller = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    return None if caller.connect_ex(name) else caller
"""
# It runs a loop from memory that no file names, once it has set up its map with argv[1].
JIT = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int argc, char **argv) {
    static const char loop[] = "\x48\x0f\xaf\xc0\xff\xcf\x75\xf8\xc3";
    char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), command[999];
    snprintf(command, sizeof(command), "map=/tmp/perf-%d.map line='%lx 9'; %s", getpid(),
             (long)memcpy(code, loop, 9), argv[1]);
    if (system(command)) return 1;
    if (argc > 2 && setuid(atoi(argv[2]))) return 2;
    ((void (*)(int))code)(100000000);
    return usleep(300000);
}
"""


def test_scribbling_on_the_ring_is_a_gap(anywhere):
    report = anywhere.record(PYTHON, "-c", RING + """
ring[:1 << 20] = random.randbytes(1 << 20)
while max(struct.unpack_from("QQQI", ring, 16)) > 1 << 30:  # until the header is mended
    time.sleep(0.01)
os.system("/bin/true afterwards")
""", flags=["-q", "--capture", "probe"])
    assert report["job"]["exit_code"] == 0 and "probe_lost" in report.kinds("gaps")
    assert report.named("true afterwards")


def test_absurd_messages_harm_neither_the_recorder_nor_an_outsider(anywhere):
    outsider = anywhere.start("sleep", "100.12345")
    report = anywhere.record(PYTHON, "-c", RING + f"""
pids = [os.getpid(), os.getppid(), {outsider.pid}, 0, -1, 2**31 - 1]
values = pids + [1, 2, 3, 2**63 - 1, -2**63, time.monotonic_ns()]
for _ in range(1500):
    text = random.randbytes(random.choice([0, 1, 40]))
    send(struct.pack("HHIiiiI14q", 1, random.randrange(12), 136 + len(text),
                     *random.choices(pids, k=3), 0, *random.choices(values, k=14)) + text)
os._exit(7)
""", status=7)
    assert report["job"]["exit_code"] == 7 and report["job"]["complete"]
    assert "malformed_messages" in report.kinds("gaps")
    assert outsider.poll() is None and "100.12345" not in anywhere.all_that_is_kept()


def test_a_span_that_meets_a_full_backlog_is_a_gap(anywhere):
    report = anywhere.record(PYTHON, "-c", CALLER + """
while call():
    pass
subprocess.run(["longpole", "span", "unheard", "--", "touch", "ran"])
os.kill(recorder, signal.SIGCONT)
""")
    assert (anywhere.directory / "ran").exists()
    assert not report.spans() and "spans_lost" in report.kinds("gaps")


def test_untraceable_callers_cannot_hold_every_place(root):
    report = root.record(PYTHON, "-c", CALLER + f"""
ours, theirs = socket.socketpair()
if not os.fork():
    os.setuid({USER})
    callers = [call() for _ in range(300)]
    ours.close()
    os.fork() or theirs.recv(1)
    os._exit(0)
os.wait()
os.kill(recorder, signal.SIGCONT)
subprocess.run(["longpole", "span", "heard", "--", "true"])
""")
    assert report.span("heard")["status"] == "ok" and "outsiders" in report.kinds("gaps")


@pytest.fixture(scope="module")
def jit_program(tools):
    if os.uname().machine != "x86_64":
        pytest.skip("this is for x86-64")
    builder = Shell(tools, tools / "cache", 0)
    builder.write("jit.c", JIT)
    compile_to(builder, "jit", "gcc", "jit.c")
    return tools / "cache/jit"


@pytest.mark.parametrize("script, is_named", [
    ('echo "$line planted" >$map', True),
    ('echo "$line planted" >real; ln -s $PWD/real $map', False),
    ('echo "$line planted" >$map; chown 1 $map', False),
    ("mkfifo $map", False),
], ids=["own", "link", "strangers", "fifo"])
def test_only_a_jits_own_map_is_read(root, sampler, jit_program, script, is_named):
    report = root.record(jit_program, script)
    os.unlink(f"/tmp/perf-{report['processes'][0]['pid']}.map")
    assert any(row["name"] == "planted" for row in report["functions"]) == is_named
    assert ("jit_unnamed" in report.kinds("gaps")) != is_named


@pytest.mark.parametrize("mode, is_named", [("644", True), ("600", False)])
def test_a_pid_namespace_does_not_open_roots_private_map(root, sampler, jit_program, mode,
                                                         is_named, timing):
    if subprocess.run(["unshare", "--mount", "--pid", "--fork", "true"]).returncode:
        pytest.skip("cannot make namespaces")
    report = root.record("unshare", "--mount", "--pid", "--fork", "sh", "-ec",
                         f'exec 3<{jit_program}; mount -t tmpfs none /tmp; cp /dev/fd/3 /tmp/jit; '
                         'chmod 755 /tmp/jit; exec /tmp/jit "$@"', "-",
                         f'umask 77; echo "$line planted" >$map; chmod {mode} $map', str(USER))
    was_read = any(row["name"] == "planted" for row in report["functions"])
    assert is_named or not was_read
    with timing:  # a map in a namespace can be read only while its process lives
        assert was_read or not is_named


@pytest.mark.parametrize("trap", ["mkfifo lib.so", "ln -s /dev/zero lib.so", "mkdir lib.so",
                                  "cat old >lib.so; : >old"])
def test_a_mapped_file_that_turns_into_a_trap(sampler, trap):
    build_split(sampler)
    report = sampler.record(PYTHON, "-c", CALLER + f"""
import mmap, shutil, time
shutil.copy("split", "lib.so")
mapped = mmap.mmap(os.open("lib.so", os.O_RDONLY), 0, prot=mmap.PROT_READ | mmap.PROT_EXEC)
os.system("mv lib.so old; {trap}")
os.kill(recorder, signal.SIGCONT)
os.system("./split 200")
""")
    assert report["job"]["complete"] and any(row["name"] == "heavy" for row in report["functions"])


@pytest.mark.parametrize("swap", [":", "mount --bind twin job"], ids=["kept", "swapped"])
def test_a_file_with_the_same_inode_number_elsewhere_is_not_read(root, sampler, swap):
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("cannot make a mount namespace")
    build_split(root)
    root.write("job.py", CALLER + f"""
os.system("job/split 200; {swap}")
os.kill(recorder, signal.SIGCONT)
""")
    inodes = root.call("unshare", "--mount", "sh", "-ec", f"""
        for disk in job twin; do mkdir $disk; mount -t tmpfs none $disk; cp -p split $disk; done
        stat -c %i job/split twin/split; longpole run -q -- {PYTHON} job.py""").stdout.split()
    if inodes[0] != inodes[1]:
        pytest.skip("this kernel's tmpfs mounts share their inode numbers")
    assert any(row["name"] == "heavy" for row in root.report()["functions"]) == (swap == ":")


def test_no_name_can_steer_a_terminal(sampler, jit_program):
    sampler.environment["ESCAPE"] = ESCAPE
    sampler.run("true", flags=["-q", "-o", "plain"])
    outputs = [sampler.run("sh", "-ec", f"""
        mkdir "$ESCAPE"; cd "$ESCAPE"; cp {jit_program} "$ESCAPE"
        longpole span "$ESCAPE" --host "$ESCAPE" -- "./$ESCAPE" \
            'echo "$line f$ESCAPE" >$map; echo $map >../map'""", flags=[]).stderr]
    os.unlink(sampler.wait_for_file("map"))
    tables = "spans", "functions", "thread_names", "binaries", "commands", "gaps"
    for words in ("report", "report --json", "report --html -",
                  *(f"report --csv {table}" for table in tables),
                  *(f"diff {flag} plain longpole.data" for flag in ("", "--json", "--markdown")),
                  *(f"export --format {name}" for name in ("folded", "trace-json", "otlp"))):
        outputs.append(sampler.call("longpole", *words.split()).stdout)
    assert all("owned" in output for output in outputs[:8])
    for output in outputs:
        assert not set(output) & set("\033\a\x9b")
