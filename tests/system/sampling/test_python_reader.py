"""The reader of Python stacks, against real interpreters. See tests/programs/python_stacks.c."""

import os
import shutil
import subprocess
import textwrap
from collections import Counter, namedtuple
from pathlib import Path

import pytest
from harness import BUILD, PYTHON, needs_root

VERSIONS = ["debian", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]
PRELUDE = 'import os, sys\ndef ask(line): os.write(1, line.encode() + b"\\n"); os.read(0, 1)\n'

Frame = namedtuple("Frame", "function file line")
Stack = namedtuple("Stack", "pid tid is_complete frames")
End = namedtuple("End", "unknown_versions unreadable torn any_left version")


def interpreter(version):
    if version == "debian":
        return PYTHON
    path = Path(os.environ.get("LONGPOLE_PYTHONS", "/nonexistent"), version, "bin/python3")
    if not path.exists():
        pytest.skip(f"$LONGPOLE_PYTHONS/{version}/bin/python3 is absent")
    return path


@pytest.fixture(params=VERSIONS)
def python(request):
    return interpreter(request.param)


class Reading:
    def __init__(self, script, output):
        self.lines = script.split("\n")
        *stacks, end = [line.split("\t") for line in output.split("\n")[:-1]]
        self.end = End(*map(int, end[1:5]), end[5])
        self.stacks = [Stack(int(pid), int(tid), whole == "1", [self.frame(f) for f in frames])
                       for _, pid, tid, whole, *frames in stacks]

    @staticmethod
    def frame(text):
        function, file, line = text.split("|")
        return Frame(function, os.path.basename(file), int(line))

    def at(self, function, mark):
        """The frame of `function` at the line that ends in the comment `mark`."""
        (line,) = [n for n, text in enumerate(self.lines, 1) if text.endswith(f"# {mark}")]
        return Frame(function, "job.py", line)

    def functions(self):
        return [[frame.function for frame in stack.frames] for stack in self.stacks]


@pytest.fixture
def read(anywhere):
    driver = anywhere.tools / "bin/python_stacks"
    if not driver.exists():
        shutil.copy(BUILD / "tests/python_stacks", driver)

    def run(python, script, before=(), **environment):
        script = PRELUDE + textwrap.dedent(script)
        anywhere.write("job.py", script)
        anywhere.environment |= environment
        return Reading(script, anywhere.call(driver, *before, python, "-S", "job.py").stdout)
    return run


ASK = Frame("ask", "job.py", 2)
SIMPLE = """
    def work():
        ask("sleep 2")  # work
    work()  # main
"""


def check_simple(reading):
    frames = [ASK, reading.at("work", "work"), reading.at("<module>", "main")]
    assert [stack.frames for stack in reading.stacks] == [frames] * 2
    assert reading.end[:4] == (0, 0, 0, 0)


def test_every_kind_of_frame_has_its_function_file_and_line(read, python):
    reading = read(python, """
        class Thing:
            def __init__(self, is_last):
                if is_last:
                    ask("sleep 2")  # init
        def generate():
            for i in range(200):  # until the call has been specialised
                yield Thing(i == 199)  # generate
        async def inner():
            for _ in generate():  # inner
                pass
        async def outer():
            await inner()  # outer
        def enclose():
            def key(_):
                """ + "\n" * 300 + """
                next(outer().__await__(), None)  # key
            sorted(  # enclose
                [1],
                key=key)
        enclose()  # main
    """)
    frames = [ASK, reading.at("Thing.__init__", "init"), reading.at("generate", "generate"),
              reading.at("inner", "inner"), reading.at("outer", "outer"),
              reading.at("enclose.<locals>.key", "key"), reading.at("enclose", "enclose"),
              reading.at("<module>", "main")]
    assert [(stack.is_complete, stack.frames) for stack in reading.stacks] == [(True, frames)] * 2
    assert reading.end[:4] == (0, 0, 0, 0)


def test_the_garbage_collector_is_a_frame(read, python):
    reading = read(python, """
        import gc
        gc.disable()
        gc.callbacks.append(lambda phase, info: phase == "start" and ask("sleep 1"))
        gc.collect()
        gc.callbacks.clear()
        ask("sleep 1")
    """)
    assert reading.functions() == [["<GC>", "ask", "<lambda>", "<module>"], ["ask", "<module>"]]


def test_names_of_every_width(read, python):
    reading = read(python, r"""
        class Text(str):
            pass
        def café(): 函数()
        def 函数(): 𠀀()
        def 𠀀(): odd()
        def odd(): long()
        def long(): ask("sleep 2")
        for function, file in (café, "é.py"), (𠀀, "🐍.py"), (函数, "\udcff\0.py"), \
                (odd, Text("я")):
            function.__code__ = function.__code__.replace(co_filename=file)
        long.__code__ = long.__code__.replace(co_qualname="x" * 100_000)
        café()
    """)
    assert [[frame[:2] for frame in stack.frames[1:-1]] for stack in reading.stacks] == [[
        ("x" * 1024, "job.py"), ("odd", "я"), ("𠀀", "🐍.py"), ("函数", "\udcff\ufffd.py"),
        ("café", "é.py")]] * 2


THREADS = """
    import _thread
    ready, never = _thread.allocate_lock(), _thread.allocate_lock()
    never.acquire()
    def first():
        ready.release()
        never.acquire()  # first
    def second():
        ready.release()
        never.acquire()  # second
    for function in first, second:
        ready.acquire()
        _thread.start_new_thread(function, ())
    ready.acquire()
    ask("sleep 1")  # main
    os._exit(0)
"""


def check_threads(reading):
    assert [stack.frames for stack in reading.stacks] == [
        [ASK, reading.at("<module>", "main")], [reading.at("first", "first")],
        [reading.at("second", "second")]]


def test_each_thread_has_its_own_stack(read, python):
    check_threads(read(python, THREADS))


@needs_root
def test_threads_in_another_pid_and_mount_namespace(read, root):
    unshare = ["unshare", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("cannot make namespaces")
    check_threads(read(PYTHON, THREADS, before=unshare))


def check_forks(read, python, setup):
    reading = read(python, setup + textwrap.dedent("""
        def spawn(name):
            out, into = os.pipe()
            if not fork():
                exec(f"def {name}(): os.write({into}, b'.'); os.read(hold, 1)", globals())
                os.close(release)
                globals()[name]()
                os._exit(0)
            os.read(out, 1)
        hold, release = os.pipe()
        ask("sleep 1")
        spawn("left_")
        spawn("right")
        ask("sleep 2")
        os.close(release)
        os.wait(), os.wait()
    """))
    assert reading.functions() == ([["ask", "<module>"]] * 3 + [["left_", "spawn", "<module>"]] * 2
                                   + [["right", "spawn", "<module>"]] * 2)


def test_forks_with_different_code_at_one_address(read, python):
    check_forks(read, python, "fork = os.fork")


def test_a_fork_that_python_does_not_know_of(read):
    check_forks(read, PYTHON, "import ctypes\nfork = ctypes.PyDLL(None).fork")


def test_code_whose_address_is_reused(read, python):
    reading = read(python, """
        for i in range(100, 160):
            scope = {"ask": ask}
            exec(compile(f"def f{i}(): ask('read 1')", f"file{i // 2}", "exec"), scope)
            scope.pop(f"f{i}")()
    """)
    assert [stack.frames[1] for stack in reading.stacks] == [
        (f"f{i}", f"file{i // 2}", 1) for i in range(100, 160)]


def reuse_addresses(read, python, source, file, reads):
    """The file of each read's generated frame, whose code is replaced after `reads` reads."""
    reading = read(python, f"""
        scope = {{"ask": ask}}
        for i in range(100, 130):
            exec(compile({source!r}, f"{file}", "exec"), scope)
            scope.pop("f", int)()
    """.replace("READS", str(reads)))
    return [stack.frames[1].file for stack in reading.stacks]


@pytest.mark.parametrize("source, file, reads", [
    ("ask('read READS')", "m{i}.py", 5),
    ("class C: ask('read READS')", "m{i}.py", 5),
    ("f = lambda: ask('read READS')", "m{i}.py", 5),
    ("def f(): ask('read READS')", "<made {i}>", 5),
    ("def f(): ask('read READS')", "m{i}.py", 1),
])
def test_code_that_may_be_replaced_is_never_taken_on_trust(read, python, source, file, reads):
    assert reuse_addresses(read, python, source, file, reads) == [
        file.format(i=i) for i in range(100, 130) for _ in range(reads)]


def test_a_process_that_replaces_lasting_code_loses_its_trust(read, python):
    files = reuse_addresses(read, python, "def f(): ask('read READS')", "m{i}.py", 20)
    assert len(files) == 600
    assert files[300:] == [f"m{i}.py" for i in range(115, 130) for _ in range(20)]


def test_code_that_is_freed_while_it_is_read(read, python):
    reading = read(python, """
        import time
        ask("watch")
        i, end = 10000, time.process_time() + 0.15
        while time.process_time() < end:
            i += 1
            scope = {}
            exec(compile(f"def name{i}(): sum(range(300))", f"file{i}", "exec"), scope)
            scope.popitem()[1]()
            secrets = [f"SECRET{i + n}" for n in range(4)]
            del secrets
    """)
    frames = {frame for stack in reading.stacks for frame in stack.frames}
    assert not [frame for frame in frames if "SECRET" in frame.function + frame.file]
    assert all(frame.function[4:] == frame.file[4:] for frame in frames
               if frame.function.startswith("name"))


def test_a_deep_stack_is_cut_and_says_so(read, python):
    (stack,) = read(python, """
        sys.setrecursionlimit(5000)
        def down(n):
            return down(n - 1) if n else ask("read 1")
        down(3000)
    """).stacks
    assert not stack.is_complete
    assert [frame.function for frame in stack.frames] == ["ask"] + ["down"] * 1023


def test_a_sub_interpreter_is_above_the_code_that_entered_it(read, python):
    reading = read(python, r"""
        try:
            import _interpreters as interpreters
        except ImportError:
            import _xxsubinterpreters as interpreters
        def enter():
            interpreters.run_string(other, "import os\n"
                "def inside(): os.write(1, b'sleep 1\\n'); os.read(0, 1)\ninside()")
        ask("sleep 1")
        other = interpreters.create()
        enter()
        interpreters.destroy(other)
        ask("sleep 1")
    """)
    assert reading.functions() == [["ask", "<module>"], ["inside", "<module>", "enter", "<module>"],
                                   ["ask", "<module>"]]


@pytest.mark.parametrize("pause", [0, 0.001])
def test_polling_finds_a_split_of_cpu(read, pause, timing):
    reading = read(PYTHON, f"""
        import random, time
        def burn(seconds):
            end = time.thread_time() + seconds * random.uniform(0.5, 1.5)
            while time.thread_time() < end:
                pass
        def most(): burn(0.0015)
        def rest(): burn(0.0005)
        def pause(): time.sleep({pause})
        ask("poll")
        for _ in range(400):
            most(), rest(), {pause} and pause()
    """)
    counts = Counter(stack[-2] for stack in reading.functions() if len(stack) > 1)
    with timing:
        assert 0.65 < counts["most"] / (counts["most"] + counts["rest"]) < 0.85
        assert counts["pause"] < 0.1 * counts.total()
        assert 600 < counts.total() < 1000
    assert not reading.end.any_left


def test_polling_follows_threads_that_come_and_go(read, timing):
    reading = read(PYTHON, """
        import threading, time
        def burn():
            while time.thread_time() < 0.03:
                pass
        ask("poll")
        for _ in range(10):
            thread = threading.Thread(target=burn)
            thread.start(), thread.join()
    """)
    counts = Counter(stack.tid for stack in reading.stacks if stack.frames[0].function == "burn")
    with timing:
        assert len(counts) == 10
        assert 200 < counts.total() < 350


def test_a_process_is_watched_from_its_exec(read, python):
    reading = read(python, SIMPLE, WATCH="1")
    assert ["ask", "work", "<module>"] in reading.functions()
    assert reading.end[:2] == (0, 0)


def test_a_deleted_interpreter_under_another_name(read, anywhere):
    copy = shutil.copy(PYTHON, anywhere.directory / "snake")
    check_simple(read(copy, "    os.unlink('snake')" + SIMPLE, PYTHONHOME="/usr"))


HOST = """
    #include <dlfcn.h>
    #include <unistd.h>
    static void ask(const char *line) { char c; write(1, line, 7); read(0, &c, 1); }
    int main(int argc, char **argv)
    {
    #ifdef LIBRARY
        ask("read 1\\n");
        void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
        ask("note 0\\n");
        ask("read 1\\n");
        return ((int (*)(int, char **))dlsym(library, "Py_BytesMain"))(argc, argv);
    #else
        /* These make the program hold the copies that are used. */
        extern char _PyRuntime[], PyCode_Type[];
        extern int Py_BytesMain(int, char **);
        volatile char sum = _PyRuntime[0] + PyCode_Type[0];
        return Py_BytesMain(argc, argv);
    #endif
    }
"""


@pytest.mark.parametrize("how", ["dlopen", "linked"])
def test_an_interpreter_in_a_library(read, anywhere, how):
    library = subprocess.check_output(
        [PYTHON, "-c", "import sysconfig; print(sysconfig.get_config_var('INSTSONAME'))"],
        text=True).strip()
    if not list(Path("/usr/lib").glob(f"*/{library}")):
        pytest.skip(f"{library} is not installed")
    host = anywhere.directory / "host"
    flags = [f'-DLIBRARY="{library}"'] if how == "dlopen" else [
        "-no-pie", "-fno-pie", "-Wl,--hash-style=sysv", f"-l:{library}"]
    subprocess.run(["gcc", "-w", "-o", host, anywhere.write("host.c", HOST), *flags], check=True)
    check_simple(read(host, SIMPLE))
    if how == "linked":
        assert ["ask", "work", "<module>"] in read(host, SIMPLE, WATCH="1").functions()


def test_an_unknown_version_is_one_loss(read):
    reading = read(interpreter("3.10"), 'ask("read 2"), ask("note"), ask("read 2")')
    assert not reading.stacks
    assert reading.end == (1, 0, 0, 0, "3.10")


@pytest.mark.parametrize("reads_before", [0, 1])
def test_an_unreadable_process_is_one_loss(read, reads_before):
    reading = read(PYTHON, f"""
        import ctypes
        ask("read {reads_before}")
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
        ask("read 3")
    """)
    assert len(reading.stacks) == reads_before
    assert reading.end[:3] == (0, 1, 0)


def test_what_is_not_python_is_no_loss(read):
    reading = read("sh", "", before=["sh", "-c", "echo read 3; read reply"])
    assert not reading.stacks
    assert reading.end == (0, 0, 0, 0, "")


def test_a_python_with_no_symbols_is_an_unknown_version(read, anywhere):
    impostor = shutil.copy("/bin/sh", anywhere.directory / "python3.11")
    reading = read("sh", "", before=[impostor, "-c", "echo read 3; read reply"])
    assert reading.end == (1, 0, 0, 0, "")


def test_scribbled_frames_are_a_torn_stack(read):
    reading = read(PYTHON, """
        import ctypes
        def scribble():
            if sys.version_info[:2] != (3, 11):
                os._exit(0)
            frame = ctypes.c_uint64.from_address(id(sys._getframe(1)) + 24).value
            code, previous = (ctypes.c_uint64.from_address(frame + at) for at in (32, 48))
            mine = ctypes.c_uint64.from_address(id(sys._getframe()) + 24).value
            for field, value in (previous, mine), (previous, 8), (code, id("SECRET")), (code, 8):
                old, field.value = field.value, value
                ask("sleep 1")
                field.value = old
        scribble()
    """)
    if not reading.stacks and not reading.end.torn:
        pytest.skip("this knows only the layout of 3.11")
    assert not reading.stacks
    assert reading.end.torn == 4
