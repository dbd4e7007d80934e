"""What scans learn of a wait, and who is found to hold it up.

Each job waits until the test has seen what it expects in the growing recording, so no load can make
a scan miss a wait.
"""

import os
import signal
import subprocess
import time
from collections import defaultdict, namedtuple
from pathlib import Path

import pytest
import recording_format as kinds
from harness import PYTHON, STRANGER, USER, need, needs_root, only_in_guest, wait_until

Wait = namedtuple("Wait", "call kind name peers timeout_ns")
SECRET = "Zq8vK2mXw9Tr"
HOUR = 3600 * kinds.SECOND
SCANS = ["--capture", "proc"]

# Runs each function that is named as an argument in a process of its own, which takes that name.
PRELUDE = """
import ctypes, fcntl, os, select, signal, socket, struct, sys, threading, time
libc = ctypes.CDLL(None)
def start(function, *arguments):
    if not os.fork():
        os.execv("/proc/self/exe", [function, "-IS", __file__, function, *map(str, arguments)])
def keep(*fds):
    for fd in fds:
        os.set_inheritable(fd, True)
    return fds
def hold(*fds): signal.pause()
def listen(family, address):
    server = socket.socket(family)
    server.bind(address)
    server.listen()
    return server
def connect(family, address):
    client = socket.socket(family)
    client.connect(address)
    return client
def lock_file(path, how):
    fd = os.open(path, os.O_RDWR | os.O_CREAT)
    if how == "ofd":
        fcntl.fcntl(fd, fcntl.F_OFD_SETLKW, struct.pack("2h2qi4x", fcntl.F_WRLCK, 0, 0, 0, 0))
    else:
        getattr(fcntl, how)(fd, fcntl.LOCK_EX)
    return fd
def pipe_to_holder(end):
    fds = os.pipe()
    start("hold", *keep(fds[1 - end]))
    os.close(fds[1 - end])
    return fds[end]
def accept(fd):
    server = socket.socket(fileno=int(fd))
    kept = server.accept()
    server.close()
    signal.pause()
def served(family, address):
    with listen(family, address) as server:
        start("accept", *keep(server.fileno()))
        return connect(family, server.getsockname())
"""
EPILOGUE = "\nglobals()[sys.argv[1]](*sys.argv[2:])\n"


def script(shell, text, name="job.py"):
    return [PYTHON, "-IS", str(shell.write(name, PRELUDE + text + EPILOGUE))]


def records_in(path):
    time.sleep(0.1)  # it grows only twice a second
    try:
        return list(kinds.read_records(path))
    except (FileNotFoundError, IndexError, subprocess.CalledProcessError):  # it is being written
        return []


def waits_in(path):
    """The latest wait of each process, by its argv[0]. A peer outside the job is in brackets."""
    names, objects, latest, peers, times = {}, {}, {}, defaultdict(set), {}
    for time_ns, kind, track, values, text in records_in(path):
        if kind == kinds.ARGV:
            names[track] = os.path.basename(text.split("\0")[0])
        elif kind == kinds.OBJECT:
            name = "withheld" if values[5] == 1 else text or objects.get(values[0], (0, ""))[1]
            objects[values[0]] = kinds.OBJECT_KINDS[values[1]], name
        elif kind == kinds.SEEN_WAITING:
            latest[track] = values[2], values[3], values[1]
        elif kind == kinds.CALLS and values[2] > 0:
            latest[track] = values[0], values[2], kinds.UNKNOWN
        elif kind == kinds.PEER:
            if times.get((track, values[0])) != time_ns:
                peers[track, values[0]], times[track, values[0]] = set(), time_ns
            peers[track, values[0]].add(values[1] or f"[{text}]")
    return {names.get(track): Wait(
        kinds.CALL_NAMES[max(call, 0)], *objects.get(number, (None, "")),
        " ".join(sorted(names.get(peer, str(peer)) for peer in peers[track, number])), timeout_ns)
        for track, (call, number, timeout_ns) in latest.items()}


def watch(shell, command, expected, flags=SCANS, **options):
    """Ends the job once its waits start with the `expected` fields, and gives them all."""
    run = shell.start("longpole", "run", "-q", "-o", "longpole.data", *flags, "--", *command,
                      **options)
    seen = {}

    def found():
        seen.update(waits_in(shell.directory / "longpole.data"))
        return {name: tuple(seen.get(name, ()))[:len(wait)] for name, wait in expected.items()}

    try:
        wait_until(lambda: found() == expected)
    except AssertionError:
        assert found() == expected
    finally:
        os.killpg(run.pid, signal.SIGTERM)
        run.wait()
    return seen


def start_all(names):
    return f"\ndef main():\n    for name in {list(names)}: start(name)\n    signal.pause()\n"


def test_calls_and_their_timeouts(anywhere):
    expected = {
        "sleeps": ("sleep", None), "sleeps_until": ("sleep", None), "polls": ("poll", "pipe"),
        "selects": ("select", "pipe"), "epolls": ("epoll_wait", "pipe", "", "hold"),
        "polls_two": ("poll", None), "locks": ("futex", "futex"), "locks_until": ("futex", "futex"),
        "accepts": ("accept", "unix", f"{anywhere.directory}/door", ""),
        "opens": ("open", "fifo", f"{anywhere.directory}/fifo"), "pauses": ("sigwait", None),
        "reads_master": ("read", "device"), "reads_terminal": ("read", "terminal"),
        "restarts": ("sleep", None, "", "", kinds.UNKNOWN),
        "reaps": ("wait", None), "polls_child": ("select", "pidfd", "", "hold"),
    }
    seen = watch(anywhere, [*script(anywhere, """
def sleeps(): libc.nanosleep(struct.pack("2q", 3600, 0), None)
def sleeps_until(): time.sleep(3600)
def polls(): libc.poll(struct.pack("i2h", pipe_to_holder(0), select.POLLIN, 0), 1, 3600_000)
def selects(): select.select([pipe_to_holder(0)], [], [], 3600)
def epolls():
    loop, own_pair = select.epoll(), socket.socketpair()
    for fd in os.pipe()[0], os.eventfd(0), own_pair[0], pipe_to_holder(0):
        loop.register(fd, select.EPOLLIN)
    loop.poll(3600)
def polls_two():
    libc.poll(struct.pack("i2hi2h", pipe_to_holder(0), 1, 0, pipe_to_holder(0), 1, 0), 2, -1)
def locks(timeout=-1): (lock := threading.Lock()).acquire(); lock.acquire(timeout=timeout)
def locks_until(): locks(3600)
def accepts(): listen(socket.AF_UNIX, os.path.abspath("door")).accept()
def opens(): os.mkfifo("fifo"); open("./fifo")
def pauses(): signal.pause()
def reads_master(): os.read(os.openpty()[0], 1)
def reads_terminal(): os.read(os.openpty()[1], 1)
def restarts():
    if not os.fork():
        os.execlp("sh", "sh", "-c",
                  "while sleep 0.2 && kill -STOP $PPID; do kill -CONT $PPID; done")
    sleeps()
def reaps(): start("hold"); os.wait()
def polls_child():
    select.select([os.pidfd_open(os.spawnl(os.P_NOWAIT, "/proc/self/exe", "hold", "-IS", __file__,
                                           "hold"))], [], [])
""" + start_all(expected)), "main"], expected)
    assert {seen[name].timeout_ns for name in ("sleeps", "polls", "selects", "epolls")} == {HOUR}
    assert {seen[name].timeout_ns for name in ("locks", "polls_two", "pauses")} == {kinds.UNKNOWN}
    for name in "sleeps_until", "locks_until":
        assert HOUR - 60 * kinds.SECOND < seen[name].timeout_ns < HOUR


def test_peers_in_the_job(anywhere):
    here = anywhere.directory
    expected = {
        "flock": ("flock", "file", f"{here}/flock", "hold_flock"),
        "lockf": ("fcntl", "file", f"{here}/lockf", "hold_lockf"),
        "ofd": ("fcntl", "file", f"{here}/ofd", "hold_ofd"),
        "reads": ("read", "pipe", "", "hold"), "writes": ("write", "pipe", "", "hold"),
        "fifo": ("read", "fifo", f"{here}/fifo", "feeds"), "pair": ("read", "unix", "", "hold"),
        "unix": ("read", "unix", f"{here}/door", "accept"),
        "abstract": ("read", "unix", f"@{here}", "accept"),
        "backlog": ("read", "unix", f"{here}/busy", "hold"),
    }
    watch(anywhere, [*script(anywhere, """
def hold_flock(): lock_file("flock", "flock"); start("flock"); hold()
def hold_lockf(): lock_file("lockf", "lockf"); start("lockf"); hold()
def hold_ofd(): lock_file("ofd", "ofd"); start("ofd"); hold()
def flock(): lock_file("flock", "flock")
def lockf(): lock_file("lockf", "lockf")
def ofd(): lock_file("ofd", "ofd")
def reads(): os.read(pipe_to_holder(0), 1)
def writes(): os.write(pipe_to_holder(1), bytes(1 << 20))
def feeds(): hold(os.open("fifo", os.O_WRONLY))
def fifo(): os.mkfifo("fifo"); start("feeds"); os.read(os.open("fifo", os.O_RDONLY), 1)
def pair():
    near, far = socket.socketpair()
    start("hold", *keep(far.fileno()))
    far.close()
    near.recv(1)
def unix(): served(socket.AF_UNIX, os.path.abspath("door")).recv(1)
def abstract(): served(socket.AF_UNIX, "\\0" + os.getcwd()).recv(1)
def backlog():
    with listen(socket.AF_UNIX, os.path.abspath("busy")) as server:
        start("hold", *keep(server.fileno()))
    connect(socket.AF_UNIX, "busy").recv(1)
""" + start_all(f"hold_{name}" if name in ("flock", "lockf", "ofd") else name
                for name in expected)), "main"], expected)


OUTSIDER = """
def main(*ignored):
    kept = lock_file("lock", "flock"), lock_file("ofd", "ofd"), lock_file("db", "lockf")
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    servers = listen(socket.AF_INET, ("127.0.0.1", 0)), listen(socket.AF_UNIX, "door")
    quick = listen(socket.AF_INET, ("127.0.0.1", 0))
    print(*(bound.getsockname()[1] for bound in (servers[0], udp, quick)), flush=True)
    while True:
        for server in select.select([*servers, quick], [], [])[0]:
            kept += (server.accept()[0],)
            if server is quick:
                time.sleep(0.002)
                kept[-1].close()
"""
CLIENTS = """
def flock(): lock_file("lock", "flock")
def ofd(): lock_file("ofd", "ofd")
def unix(): connect(socket.AF_UNIX, "door").recv(1)
def tcp(): connect(socket.AF_INET, ("127.0.0.1", PORTS[0])).recv(1)
def udp(): (s := socket.socket(type=socket.SOCK_DGRAM)).connect(("127.0.0.1", PORTS[1])); s.recv(1)
def prints(): os.write(1, bytes(1 << 20))
def retries():
    fd = os.open("db", os.O_RDWR)
    while try_lock(fd): time.sleep(0.005)
def try_lock(fd):
    return libc.fcntl(fd, fcntl.F_SETLK, struct.pack("2h2qi4x", fcntl.F_WRLCK, 0, 0, 0, 0))
def reconnects():
    while True:
        connect(socket.AF_INET, ("127.0.0.1", PORTS[2])).recv(1)
"""


def start_outsider(shell):
    """Gives its ports, and the text of its clients."""
    umask = os.umask(0)
    server = shell.start(*script(shell, OUTSIDER, "server.py"), "main", "--password", SECRET)
    os.umask(umask)
    ports = [int(port) for port in server.stdout.readline().split()]
    return [f"127.0.0.1:{port}" for port in ports], f"PORTS = {ports}{CLIENTS}"


def test_peers_outside_the_job(anywhere):
    addresses, clients = start_outsider(anywhere)
    expected = {
        "flock": ("flock", "file", f"{anywhere.directory}/lock", "[server.py]"),
        "ofd": ("fcntl", "file", f"{anywhere.directory}/ofd", "[server.py]"),
        "unix": ("read", "unix", "door", "[server.py]"),
        "tcp": ("read", "tcp", addresses[0], "[server.py]"),
        "udp": ("read", "udp", addresses[1], "[server.py]"),
        "prints": ("write", "pipe", "", "[sleep]"),
    }
    reader = anywhere.start("sleep", "1000", stdin=subprocess.PIPE)
    watch(anywhere, [*script(anywhere, clients + start_all(expected)), "main"], expected,
          stdout=reader.stdin)
    assert SECRET not in anywhere.all_that_is_kept()


def test_the_probe_finds_peers_of_waits_too_short_for_a_scan(shell):
    addresses, clients = start_outsider(shell)
    command = [*script(shell, clients + start_all(["retries", "reconnects"])), "main"]
    run = shell.start("longpole", "run", "-q", "-o", "longpole.data", "--", *command)

    def objects_with_a_peer():
        records = records_in(shell.directory / "longpole.data")
        names = {r.values[0]: r.text for r in records if r.kind == kinds.OBJECT and r.text}
        return {names.get(r.values[0]) for r in records
                if r.kind == kinds.PEER and r.text == "server.py"}

    wait_until(lambda: objects_with_a_peer() == {f"{shell.directory}/db", addresses[2]})
    os.killpg(run.pid, signal.SIGTERM)
    run.wait()


@needs_root
def test_another_users_process_is_named_only_by_its_lock(anywhere):
    user = anywhere.uid
    anywhere.uid = STRANGER
    anywhere.directory.chmod(0o777)
    addresses, clients = start_outsider(anywhere)
    anywhere.uid = user
    expected = {"flock": ("flock", "file", f"{anywhere.directory}/lock", "[server.py]"),
                "unix": ("read", "unix", "door", "[]"), "tcp": ("read", "tcp", addresses[0], "[]")}
    watch(anywhere, [*script(anywhere, clients + start_all(expected)), "main"], expected)


def test_the_holder_of_a_lock_whose_taker_has_ended(anywhere):
    first = anywhere.start("sh", "-c", "exec 9>lock; flock 9; echo; exec cat",
                           stdin=subprocess.PIPE)
    first.stdout.readline()
    waiting = ("flock", "file", f"{anywhere.directory}/lock")
    watch(anywhere, ["flock", "lock", "true"], {"flock": (*waiting, "[cat]")})


def test_a_pipe_that_is_kept_open_in_the_background(shell):
    watch(shell, ["sh", "-c", "x=$(sh -c 'sleep 1000 & exec true')"],
          {"sh": ("read", "pipe", "", "sleep")}, flags=[])


def test_a_wait_for_either_of_a_childs_outputs_has_the_peers_of_both(anywhere):
    command = [*script(anywhere, """
def main():
    pairs = [socket.socketpair() for _ in range(2)]
    start("hold", *keep(*(far.fileno() for _, far in pairs)))
    for _, far in pairs:
        far.close()
    select.select([near for near, _ in pairs], [], [])
"""), "main"]
    run = anywhere.start("longpole", "run", "-q", "-o", "longpole.data", *SCANS, "--", *command)
    path = anywhere.directory / "longpole.data"
    wait_until(lambda: len({r.values[0] for r in records_in(path)
                            if r.kind == kinds.PEER and r.values[1] > 0}) == 2)
    os.killpg(run.pid, signal.SIGTERM)
    run.wait()


@pytest.mark.parametrize("flags", [SCANS, []], ids=["scans", "probe"])
def test_job_slots(anywhere, flags):
    need("make")
    anywhere.write("Makefile", "all: a b c\na:\n\t+@exec bash -c 'exec -a sub make -f sub.mk'\n"
                   "b c:\n\t@sleep 1000\n")
    anywhere.write("sub.mk", "all: d e\nd e:\n\t@sleep 1000\n")
    seen = watch(anywhere, ["make", "-j2"], dict.fromkeys(["make", "sub"], ("select", "job_slots")),
                 flags=flags)
    assert seen["make"].peers == seen["sub"].peers == ""


def test_a_secret_in_a_path_is_masked(anywhere):
    anywhere.environment["DEPLOY_TOKEN"] = SECRET
    watch(anywhere, ["sh", "-c", 'f=a-$DEPLOY_TOKEN; mkfifo "$f"; cat <>"$f"; :'],
          {"cat": ("read", "fifo", f"{anywhere.directory}/a-***")})
    assert SECRET not in anywhere.all_that_is_kept()


@pytest.mark.parametrize("why", ["argv", "span"])
def test_a_private_waiter_gives_no_names(anywhere, why):
    addresses, clients = start_outsider(anywhere)
    expected = {"flock": ("flock", "file", "withheld", "[]"),
                "tcp": ("read", "tcp", "withheld", "[]")}
    if why == "span":
        clients += """
spans = connect(socket.AF_UNIX, f"\\0longpole/spans/1/{os.stat('/proc/self/ns/pid').st_ino}"
                f"/{os.getppid()}") if sys.argv[1] == "main" else None
if spans: spans.send(b"begin\\tt\\tkind=task\\tprivate=1\\njoin\\tt\\n")
"""
    watch(anywhere, [*script(anywhere, clients + start_all(expected)), "main"], expected,
          flags=["--argv", "none" if why == "argv" else "masked"])
    kept = anywhere.all_that_is_kept()
    assert not [name for name in (addresses[0], "/lock", "server.py") if name in kept]


def test_nor_does_one_that_joins_a_private_span_as_it_runs(shell):
    """Ansible's workers do, and they never exec."""
    shell.write("name", SECRET)
    shell.run(*script(shell, """
def main():
    if os.fork():
        return os.wait()
    name = open("name").read()
    spans = connect(socket.AF_UNIX, f"\\0longpole/spans/1/{os.stat('/proc/self/ns/pid').st_ino}"
                    f"/{RECORDER}")
    spans.send(b"begin\\tt\\tkind=task\\tprivate=1\\njoin\\tt\\n")
    threading.Thread(target=time.sleep, args=[0.4]).start()
    libc.prctl(15, name.encode())
    os.mkfifo(name)
    select.select([os.open(name, os.O_RDWR)], [], [], 0.4)
    os.unlink(name)
RECORDER = os.getppid()
"""), "main")
    objects = [r for r in kinds.read_records(shell.directory / "longpole.data")
               if r.kind == kinds.OBJECT and kinds.OBJECT_KINDS[r.values[1]] == "fifo"]
    assert {r.values[5] for r in objects} == {1}
    (shell.directory / "name").unlink()
    assert SECRET not in shell.all_that_is_kept()


def waits_with_gap(shell, command, gap, flags=()):
    run = shell.start("longpole", "run", "-q", "-o", "longpole.data", *SCANS, *flags, "--",
                      *command)
    path = shell.directory / "longpole.data"
    wait_until(lambda: any(r.kind == kinds.GAP and r.text.startswith(gap)
                           for r in records_in(path)))
    os.killpg(run.pid, signal.SIGTERM)
    run.wait()
    return list(waits_in(path).values())


def test_a_process_that_may_not_be_read_is_a_gap(anywhere):
    command = [*script(anywhere, "def main(): libc.prctl(4, 0); time.sleep(1000)"), "main"]
    assert "sleep" not in [wait.call for wait in waits_with_gap(anywhere, command, "waits_denied")]


def test_root_does_not_read_it_for_a_user_who_could_not(root):
    os.chown(root.directory, USER, USER)
    command = [*script(root, """
def main(): libc.prctl(4, 0); os.mkfifo("fifo"); open("fifo")
"""), "main"]
    waits = waits_with_gap(root, command, "waits_denied", ["--user", str(USER)])
    assert "fifo" not in [wait.kind for wait in waits]


@pytest.mark.parametrize("call", ["getxattr", "netlink"])
def test_a_filter_that_kills_for_a_look_at_a_socket(anywhere, call):
    command = script(anywhere, "def main(): select.select(socket.socketpair(), [], [], 0.3)")
    anywhere.environment["ASAN_OPTIONS"] = "detect_leaks=0"
    anywhere.call("kill_for", call, "longpole", "run", *SCANS, "--", *command, "main")
    assert anywhere.report()["job"]["complete"]


@only_in_guest
def test_yama(anywhere):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    before = scope.read_text()
    try:
        scope.write_text("1")
        holder = anywhere.start("flock", "-o", "lock", "sh", "-c", "echo; exec sleep 1000")
        holder.stdout.readline()
        watch(anywhere, ["flock", "-w", "1000", "lock", "true"],
              {"flock": ("flock", "file", f"{anywhere.directory}/lock", "[flock]")})
        scope.write_text("2")
        (anywhere.directory / "longpole.data").unlink()
        waits = waits_with_gap(anywhere, ["sleep", "1000"], "waits_restricted")
        assert {wait.timeout_ns for wait in waits} <= {kinds.UNKNOWN}
    finally:
        scope.write_text(before)
