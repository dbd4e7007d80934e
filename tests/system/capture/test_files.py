"""Which process used which file, as the probe and the table of files record it."""

import os
import shlex
import subprocess

import pytest
from file_uses import edges_of
from harness import PYTHON, need
from recording_format import (
    ARGV,
    FILE,
    FILE_USE,
    FILE_USES,
    JOB_START,
    PROCESS_START,
    RECIPE_LINE,
    SOURCES,
    read_records,
)

FLAGS = ("-q", "--capture", "probe")


class Steps:
    """Runs each of these commands in turn in a shell of its own, which is known by its name."""

    def __init__(self, shell, flags=(), stdout=subprocess.PIPE, **commands):
        shell.write("steps", "".join(f"sh -c {shlex.quote(command)} {name} || exit\n"
                                     for name, command in commands.items()))
        shell.run("sh", "steps", flags=(*FLAGS, *flags), stdout=stdout)
        self.records = list(read_records(shell.directory / "longpole.data"))
        self.paths = {record.values[0]: os.path.relpath(record.text, shell.directory)
                      for record in self.records if record.kind == FILE and record.text}
        names, steps = iter(commands), {}
        self.uses = []
        for record in self.records:
            if record.kind == PROCESS_START and record.track > 1:
                steps[record.track] = steps.get(record.values[0]) or next(names)
            elif record.kind == FILE_USE and record.track > 1:
                self.uses.append((steps[record.track], FILE_USES[record.values[0]],
                                  record.values[1]))

    def edges(self):
        return edges_of(self.uses)

    def that(self, wanted):
        return {step for step, use, _ in self.uses if use == wanted}

    def files(self, step, wanted):
        return [file for user, use, file in self.uses if (user, use) == (step, wanted)]


def chain(*steps):
    return set(zip(steps, steps[1:]))


def make_old(shell, name, age_s):
    path = shell.write(name, "int main() {}\n")
    os.chown(path, shell.uid, -1)
    os.utime(path, (path.stat().st_mtime - age_s,) * 2)


def test_data_is_followed_through_redirections_copies_and_links(anywhere):
    steps = Steps(anywhere, write="echo x > a", filter="cat < a > b", copy="cp b c",
                  move="mv c d", install="install d e", hard="ln e f", sort="sort -o g f",
                  edit="sed -i s/x/y/ g", soft="ln -s g h", read="cat h")
    assert steps.edges() == (chain("write", "filter", "copy", "move", "install", "hard", "sort",
                                   "edit", "read")
                             | {("copy", "install"), ("install", "sort"), ("soft", "read")})
    assert [steps.paths[file] for file in steps.files("read", "read")] == ["g", "h"]
    (start,) = [record for record in steps.records if record.kind == JOB_START]
    assert start.values[9] == SOURCES["probe"]


WRITERS = {
    "creat": 'put(creat("f", 0600))',
    "freopen": 'freopen("f", "w", stdout), puts("x")',
    "mkstemp": 'char name[] = "tXXXXXX"; put(mkstemp(name)); rename(name, "f")',
    "nameless": """int fd = open(".", O_TMPFILE | O_WRONLY, 0600); char link[32];
        unlink("f");
        if (fd < 0) return put(creat("f", 0600));
        put(fd); sprintf(link, "/proc/self/fd/%d", fd);
        linkat(AT_FDCWD, link, AT_FDCWD, "f", AT_SYMLINK_FOLLOW)""",
    "spawn": """posix_spawn_file_actions_t to; posix_spawn_file_actions_init(&to);
        posix_spawn_file_actions_addopen(&to, 1, "f", O_WRONLY | O_CREAT | O_TRUNC, 0600);
        posix_spawn(0, "/bin/echo", &to, 0, (char *[]){ "echo", 0 }, environ); wait(0)""",
    # These keep what the file held.
    "truncate": 'truncate("f", 1)',
    "pwrite": 'pwrite(open("f", O_RDWR), "y", 1, 0)',
    "stream": 'FILE *f = fopen("f", "r+"); fputc(1, f); fclose(f)',
    "grow": 'ftruncate(open("f", O_RDWR), 9)',
    "idle": 'close(open("f", O_RDWR | O_CREAT, 0600))',
}


def test_each_way_of_writing_a_file(anywhere):
    anywhere.compile("writer", """#include <fcntl.h>
        #include <spawn.h>
        #include <stdio.h>
        #include <string.h>
        #include <unistd.h>
        int put(int fd) { return write(fd, "xx", 2) < 0; }
        int main(int argc, char **argv) {""" + "".join(
        f'if (!strcmp(argv[1], "{name}")) {{ {code}; }}' for name, code in WRITERS.items()) + "}")
    edges = Steps(anywhere, **{step: command for name in WRITERS for step, command in (
        (name, f"./writer {name}"), (f"after_{name}", "cat f"))}).edges()
    names = list(WRITERS)
    for index, name in enumerate(names):
        assert {writer for writer, reader in edges if reader == f"after_{name}"} == (
            set(names[min(index, names.index("spawn")):index + 1]) - {"idle"}), name


def test_programs_and_libraries_that_the_job_built(anywhere):
    anywhere.compile("library", "int f() { return 0; }", "-shared", "-fPIC", "-Wl,-soname,libf.so")
    anywhere.compile("user", "int main() { return f(); }", "./library", "-Wl,-rpath,.")
    anywhere.compile("loader", """#include <dlfcn.h>
        int main(int argc, char **argv) {
            void *library = dlopen("libf.so", RTLD_NOW);
            return !library || (argc > 1 && dlclose(library)); }""", "-ldl", "-Wl,-rpath,.")
    assert Steps(anywhere, library="cp library libf.so", program="cp user mine", run="./mine",
                 load="./loader", unload="./loader close", interpreter="cp /bin/sh shell",
                 script="echo '#!./shell' > script; chmod +x script",
                 interpret="./script").edges() == {
        ("program", "run"), ("library", "run"), ("library", "load"), ("library", "unload"),
        ("interpreter", "interpret"), ("script", "interpret")}


def test_a_reused_inode_is_another_file(anywhere):
    """`swap` has no probe, and file systems such as ext4 give its new file the old one's inode."""
    anywhere.compile("swap", """int main() {
        unlink("b"); return write(creat("b", 0600), "x", 1) < 0; }""", "-static")
    steps = Steps(anywhere, first="echo x > a", remove="rm a", second="echo x > b", swap="./swap",
                  read="cat b")
    assert steps.edges() == set()
    assert steps.that("unseen") == {"swap"}


def test_the_jobs_own_log_is_no_file_of_it(anywhere):
    log = anywhere.write("log", "")
    log.chmod(0o666)
    with log.open("a") as stdout:
        assert Steps(anywhere, stdout=stdout, one="/bin/echo x", two="echo x >> log",
                     read="wc log").uses == []


def test_uses_that_are_no_edges(anywhere):
    need("flock")
    anywhere.compile("binder", """#include <netinet/in.h>
        int main() {
            struct sockaddr_in own = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
            return bind(socket(AF_INET, SOCK_DGRAM, 0), &own, sizeof(own)); }""")
    anywhere.compile("relay", 'int main() { execl("/bin/true", "true", (char *)0); }', "-static")
    steps = Steps(anywhere, early="ls", folder="mkdir d", fill="/bin/echo x > d/f",
                  stat="[ -s d/f ]", access="[ -r d/f ]", lock="flock l true",
                  relock="flock l true", bind="./binder", relay="exec ./relay",
                  remove="rm d/f")
    made, around = steps.files("folder", "change_entries")
    (file,) = steps.files("fill", "replace")
    assert steps.edges() == set()
    assert steps.files("early", "list") == [around]
    for use in "look_up", "change_entries":
        assert set(steps.files("fill", use)) == {made}
    assert steps.files("stat", "look_up") == steps.files("access", "look_up") == [file]
    assert steps.files("remove", "remove") == [file]
    assert (steps.that("lock"), steps.that("socket"), steps.that("unseen")) == (
        {"lock", "relock"}, {"bind"}, {"relay"})


def test_a_flood_of_files_is_cut_short_and_loses_no_process(anywhere):
    anywhere.compile("flood", """#include <fcntl.h>
        int main() { for (int i = 0; i < 100000; i++) close(open("f", O_WRONLY)); }""")
    steps = Steps(anywhere, make="echo x > f", flood="./flood", read="cat f")
    assert steps.that("unseen") == {"flood"} and len(steps.files("flood", "modify")) == 1
    assert anywhere.report().one("cat f")


@pytest.mark.parametrize("sources", ["probe", "probe,perf"])
def test_the_changed_input_of_a_step_that_ran_again(anywhere, perf_works, sources):
    if "perf" in sources and not perf_works:
        pytest.skip("this needs perf")
    commands = {"compile": "gcc -nostdinc -c new.c -o out.o", "filter": "cat old.c new.c > out.txt",
                "needless": "cp old.c copy.c", "unrelated": "cat new.c",
                "system": "cat /etc/passwd > users"}
    for name, age_s in ("old.c", 300), ("new.c", 100):
        make_old(anywhere, name, age_s)
    assert Steps(anywhere, **commands).that("changed_input") == set()
    for name in "out.o", "out.txt", "copy.c":
        make_old(anywhere, name, 200)
    os.utime(anywhere.directory / "users", (1, 1))
    steps = Steps(anywhere, ["--capture", sources], **commands)
    assert [(step, steps.paths[file]) for step, use, file in steps.uses
            if use == "changed_input"] == [
        ("compile", "new.c"), ("filter", "new.c"),
        ("system", os.path.relpath("/etc/passwd", anywhere.directory))]


REBUILDS = {
    "pipe": "cat in | sort > pipe", "tee": "cat in | tee tee", "install": "install in install",
    "rename": "cat in > t && mv t rename", "remove": "rm remove; cp in remove; :",
    "group": "(echo; cat in) > group", "builtin": 'echo "$(cat in)" > builtin',
    "source": ". ./in; echo > source", "stdin": "cat < in > stdin",
}


@pytest.mark.parametrize("flags", [[], ["--argv", "none"]])
def test_a_changed_input_is_found_however_the_output_is_replaced(anywhere, flags):
    """The outputs are newer than any file of the system. The input changes just before the job."""
    for name in *REBUILDS, "late", "state", "summary":
        make_old(anywhere, name, 2 if name == "state" else 3)
    anywhere.write("in", ": x\n")
    steps = Steps(anywhere, flags, **REBUILDS, early="cat in | sort > t", late="mv t late",
                  own="cat state; echo > state; echo > summary")
    assert steps.that("changed_input") == {*REBUILDS, "late"}
    (changed,) = {file for step in (*REBUILDS, "late")
                  for file in steps.files(step, "changed_input")}
    assert steps.paths.get(changed) == (None if flags else "in")


def test_a_link_to_an_old_file_is_an_edge(anywhere):
    assert Steps(anywhere, link="ln -s /etc/passwd users", read="cat users",
                 direct="cat /etc/passwd").edges() == {("link", "read")}


def test_what_may_tie_two_steps_with_no_file(anywhere):
    anywhere.compile("walker", """#include <ftw.h>
        #include <glob.h>
        #include <string.h>
        void *fts_open();
        int stop() { return 1; }
        int main(int argc, char **argv) {
            if (!strcmp(argv[1], "ftw")) return ftw(".", stop, 1) != 1;
            if (!strcmp(argv[1], "nftw")) return nftw(".", stop, 1, 0) != 1;
            if (!strcmp(argv[1], "fts")) return !fts_open((char *[]){ ".", 0 }, 16, 0);
            return glob(argv[1], 0, 0, &(glob_t){ 0 }); }""")
    steps = Steps(anywhere, make="mkdir d; echo > d/f; mkfifo p", glob="./walker 'd/*'",
                  deep="./walker '*/f'", ftw="./walker ftw", nftw="./walker nftw",
                  fts="./walker fts", fifo="true <> p", pipe="echo | cat", signal="kill -0 $$")
    assert steps.files("glob", "list") == steps.files("make", "change_entries")[:1]
    assert steps.that("unseen") == {"deep", "ftw", "nftw", "fts"}
    assert steps.that("socket") == {"fifo", "signal"}


def test_a_filter_that_kills_for_statx(anywhere):
    anywhere.environment["ASAN_OPTIONS"] = "detect_leaks=0"  # which needs ptrace
    anywhere.call("kill_for", "statx", "longpole", "run", *FLAGS, "--", "sh", "-c",
                  "echo x > f; exit 7", status=7)
    assert [FILE_USES[record.values[0]] for record in read_records(
        anywhere.directory / "longpole.data") if record.kind == FILE_USE] == ["unseen"]


# No argv holds these names.
NAMES = f"""{PYTHON} -ISc '
import os, socket, sys
if "private" in sys.argv:
    recorder, namespace = os.environ["LONGPOLE_CHANNEL"].split(":")[2:4]
    spans = socket.socket(socket.AF_UNIX)
    spans.connect(f"\\0longpole/spans/1/{{namespace}}/{{recorder}}")
    spans.send(b"begin\\tt\\tkind=task\\tprivate=1\\njoin\\tt\\n")
    spans.shutdown(socket.SHUT_WR), spans.recv(1)
def put(name): open(name.lower(), "w").write("contents".upper())
if sys.argv[1] == "write":
    open("ONLY-READ".lower()).read()
    put("SCRATCH"), os.unlink("SCRATCH".lower()), put("OUTPUT"), put(os.environ["MY_TOKEN"])
    for number in range(9): put(f"EXTRA-{{number}}")
else:
    open("EXTRA-8".lower()).read()'"""


@pytest.mark.parametrize("way", ["masked", "none", "private"])
def test_which_paths_are_stored(anywhere, way):
    make_old(anywhere, "only-read", 100)
    anywhere.environment["MY_TOKEN"] = "hunter2hunter2"
    steps = Steps(anywhere, ["--argv", "none"] if way == "none" else [],
                  write=f"{NAMES} write {way}", read=f"{NAMES} read")
    kept = anywhere.all_that_is_kept()
    assert steps.edges() == {("write", "read")}
    assert set(steps.paths.values()) == (
        {"output", "***", "extra-0", "extra-8"} if way == "masked" else set())
    assert not any(word in kept for word in ("only-read", "/scratch", "extra-7", "CONTENTS",
                                             "hunter2"))
    assert ("extra-8" in kept) == (way == "masked")
    (edge,) = steps.files("read", "read")
    assert {record.values[1] for record in steps.records
            if record.kind == FILE and record.values[0] == edge} == {way != "masked"}


@pytest.mark.parametrize("jobs", ["-j1", "-j4"])
def test_the_lines_of_a_recipe(anywhere, jobs):
    need("make")
    lines = {f"t{number:02}": number % 3 + 1 for number in range(30)}
    anywhere.write("Makefile", f".PHONY: {' '.join(list(lines)[:15])}\nall: {' '.join(lines)}\n"
                   + "".join(f"{target}:\n" + "".join(f"\t@/bin/true $@ {line}\n"
                                                      for line in range(count))
                             for target, count in lines.items()))
    anywhere.run("make", jobs, flags=FLAGS)
    records = list(read_records(anywhere.directory / "longpole.data"))
    words = {record.track: record.text.split("\0")[1:3] for record in records
             if record.kind == ARGV}
    assert sorted((words[record.values[0]], words[record.track]) for record in records
                  if record.kind == RECIPE_LINE) == [
        ([target, str(line - 1)], [target, str(line)])
        for target, count in lines.items() for line in range(1, count)]
