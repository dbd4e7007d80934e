"""The findings for work on the CPU, on built recordings."""

import pytest
import recording_format as kinds
from built_jobs import Job, each_way, in_ms, ns, without_wakers
from recording_format import Frame

LIB, LIBC = "/usr/lib/python3.11", "/lib/libc.so.6"
KINDS = "wasted_work", "hot_function", "tracer", "slow_import", "gil", "busy_wait"


def js(name, file="/w/a.js", line=1):
    return Frame(name, file, "node", line)


def py(name, file="/w/a.py", line=1):
    return Frame(name, file, "python", line)


def native(name, file="/w/prog"):
    return Frame(name, file)


MAIN, LOAD = py("<module>", line=50), py("load", line=41)
IMPORT = py("_find_and_load", "<frozen importlib._bootstrap>")


def found(job, shell):
    return [finding for finding in job.report(shell)["findings"] if finding["kind"] in KINDS]


def only(job, shell, kind):
    first, *others = job.report(shell)["findings"]
    assert first["kind"] == kind and not [other for other in others if other["kind"] in KINDS]
    return first


def figures(finding):
    return in_ms([finding], "subject", "wall_ns", "saving_ns")[0]


def side_by_side(command, frames, ms=1000):
    job = Job("xargs", cores=2)
    workers = [job.root.fork(command) for _ in range(2)]
    job.root.wait(*((worker.run_in(frames, ms) if frames else worker.run(ms)).exit()
                    for worker in workers))
    return job


@each_way
def test_the_hot_function_is_given_with_its_line_and_its_own_caller(anywhere, seen):
    job = Job("python3 a.py", seen, cores=2)
    for line, ms in (7, 200), (8, 600):
        job.root.run_in([MAIN, LOAD, py("fit", f"{LIB}/site-packages/m/x.py", line)], ms)
    job.root.run_in([MAIN], 200)
    finding = only(job, anywhere, "hot_function")
    assert figures(finding) == ("load", 800, 400)
    assert "in `fit` (x.py:8), called from `load` (a.py:41)." in finding["message"]


@pytest.mark.parametrize("kind, name, file", [
    ("native", "std::vector<int>::operator[]", "/usr/include/c++/12/bits/stl_vector.h"),
    ("native", "Eigen::Matrix::coeff", "/usr/include/eigen3/Eigen/Core"),
    ("native", "<u64 as num::Add>::add", "/home/a/.cargo/registry/src/num/lib.rs"),
    ("go", "github.com/a/b.Get", "/home/a/go/pkg/mod/github.com/a/b/b.go"),
    ("go", "github.com/a/b.Get", "github.com/a/b@v1.2.0/b.go")])
def test_what_is_inlined_from_a_library_is_the_work_of_its_caller(anywhere, kind, name, file):
    job = Job("./prog", cores=2)
    main = Frame("run", "/w/main.x", kind, 9, "/w/prog")
    for own_file, line, ms in ("/w/sum.x", 4, 200), ("/w/a/../sum.x", 5, 700), ("", -1, 100):
        job.root.run_in([main, Frame("sum", own_file, kind, line, "/w/prog", True),
                         Frame(name, file, kind, 100, "/w/prog", True)], ms)
    assert "in `sum` (sum.x:5)." in only(job, anywhere, "hot_function")["message"]
    assert [(row["file"], row["total_samples"]) for row in job.report(anywhere)["functions"]
            if row["name"] == "sum"] == [("/w/sum.x", 1000)]


def test_static_functions_of_one_name_are_told_apart_by_their_files(anywhere):
    job = Job("./prog", cores=2)
    for file, ms in ("/w/a.c", 250), ("/w/b.c", 700), ("/w/lib/../b.c", 50):
        job.root.run_in([Frame("work", file, "native", 3, "/w/prog")], ms)
    assert [(row["file"], row["self_samples"]) for row in job.report(anywhere)["functions"]] == [
        ("/w/b.c", 750), ("/w/a.c", 250)]


def test_a_subsample_of_a_long_job_gives_much_the_same_time(anywhere):
    job = Job("python3 a.py", "wakers", cores=2)
    job.root.run_in([MAIN, LOAD], 16_000).run_in([MAIN], 4_000)
    subject, wall_ms, _ = figures(only(job, anywhere, "hot_function"))
    assert (subject, wall_ms) == ("load", pytest.approx(16_000, rel=0.01))


def test_a_flat_profile_goes_by_the_function_that_it_is_under(anywhere):
    job = Job("python3 a.py", cores=2)
    for i in range(9):
        job.root.run_in([MAIN, LOAD, py(f"step{i}")], 100)
    job.root.run_in([MAIN], 100)
    finding = only(job, anywhere, "hot_function")
    assert figures(finding) == ("load", 900, 450)
    assert "in `load` (a.py:41) and what it calls." in finding["message"]


def test_or_by_the_library_call_that_it_is_under(anywhere):
    job = Job("python3 a.py", cores=2)
    for i, ms in enumerate([400, 200, 200, 100]):
        job.root.run_in([MAIN, LOAD, py("fit", f"{LIB}/m.py", 3), py(f"f{i}", f"{LIB}/m.py")], ms)
    job.root.run_in([MAIN], 100)
    finding = only(job, anywhere, "hot_function")
    assert figures(finding) == ("load", 900, 450)
    assert "in `fit` (m.py:3), called from `load` (a.py:41)." in finding["message"]


@pytest.mark.parametrize("above, words", [
    ([native("Render", "/usr/bin/node"), native("Layout", "/usr/bin/node")],
     "in `Layout` (node) and what it calls."), ([], None)])
def test_or_by_a_subtree_inside_code_with_no_name(anywhere, above, words):
    job = Job("node a.js", cores=2)
    for i in range(10):
        job.root.run_in([native("RunScript", "/usr/bin/node"), Frame("[jit]", kind="jit"), *above,
                         native(f"step{i}", "/usr/bin/node")], 100)
    assert [words in row["message"] for row in found(job, anywhere)] == [True] * bool(words)


def test_names_are_given_as_a_programmer_writes_them(anywhere):
    job = Job("./prog", cores=2)
    job.root.run_in([native("Table<" + "std::pair<int, int>, " * 4 + "int>::load"),
                     native("__isoc99_sscanf", LIBC), native("__rawmemchr_evex", LIBC)], 500)
    assert ("in `rawmemchr` (libc.so.6), under `sscanf` (libc.so.6), called from "
            "`Table<…>::load` (prog).") in only(job, anywhere, "hot_function")["message"]


@pytest.mark.parametrize("frame", [
    native("std::map<int, int>::operator[]"), py("emit", f"{LIB}/site-packages/m/log.py"),
    py("order", f"{LIB}/site-packages/m/sort.py"), native("libcrypto_init", "/lib/libcrypto.so.3"),
    native("EVP_DigestSignFinal", "/lib/libcrypto.so.3"), native("std::swap<int>", "/w/yaml/prog"),
], ids=lambda frame: frame.name[:12])
def test_a_likeness_of_names_shows_no_kind_of_work(anywhere, frame):
    job = Job("./prog", cores=2)
    job.root.run_in([LOAD, frame], 500)
    assert "computed on one core" in only(job, anywhere, "hot_function")["message"]


@pytest.mark.parametrize("ms, count", [(400, 1), (399, 0)])
def test_a_short_job_has_no_hot_function(anywhere, ms, count):
    job = Job("python3 a.py", cores=2)
    job.root.run_in([MAIN, LOAD], ms)
    assert len(found(job, anywhere)) == count


def test_code_with_no_name_is_never_the_cause(anywhere):
    job = Job("node a.js", cores=2)
    job.root.run_in([Frame("[jit]", kind="jit")], 1000)
    assert not found(job, anywhere)


def test_samples_beside_the_path_do_not_count(anywhere):
    job = Job("python3 a.py", cores=4)
    side = job.root.thread()
    side.run_in([py("deepcopy", f"{LIB}/copy.py")], 400).exit()
    job.root.run_in([MAIN, LOAD], 2000)
    assert figures(only(job, anywhere, "hot_function")) == ("load", 2000, 1000)


@pytest.mark.parametrize("frames, kind, words", [
    ([LOAD, py("safe_load", f"{LIB}/yaml/__init__.py"), py("peek", f"{LIB}/yaml/reader.py")],
     "wasted_work", "CSafeLoader"),
    ([LOAD, py("match", f"{LIB}/re/__init__.py")], "hot_function", "matching regular"),
    ([LOAD, py("match", f"{LIB}/re/__init__.py"), py("_code", f"{LIB}/re/_compiler.py")],
     "wasted_work", "compiling regular"),
    ([py("Logger.info", f"{LIB}/logging/__init__.py"), py("__str__")],
     "hot_function", "in `__str__` (a.py:1)"),
    ([py("deepcopy", "/w/copy.py")], "hot_function", "computed on one core"),
    ([native("build"), native("__strcat_avx2", "/lib/libc.so.6")],
     "hot_function", "(libc.so.6), called from `build` (prog). A loop that calls `strlen`"),
    ([native("main.f"), native("runtime.mallocgc"), native("runtime.gcAssistAlloc")],
     "wasted_work", "GOGC"),
    ([LOAD, py("create_default_context", f"{LIB}/ssl.py")], "hot_function", "certificates"),
    ([native("JVM_FillInStackTrace", "/w/libjvm.so")], "wasted_work", "throwing exceptions"),
    ([LOAD, native("lzma_code", "/lib/liblzma.so.5")], "hot_function", "or decompressing"),
    ([LOAD, py("<GC>", "", -1)], "wasted_work", "`gc.disable()`"),
    ([js("load"), js("[garbage collection]", "")], "wasted_work", "`--max-semi-space-size`"),
    ([js("load"), js("[regular expression]", "")], "hot_function", "it backtracks"),
    ([js("load"), js("join", "node:path")], "hot_function", "called from `load` (a.js:1)"),
    ([native("sum"), native("std::vector<int>::operator[]")], "hot_function", "`-O2`"),
])
def test_frames_show_the_kind_of_work(anywhere, frames, kind, words):
    job = Job("./prog", cores=2)
    job.root.run_in(frames, 500)
    assert words in only(job, anywhere, kind)["message"]


def test_anonymous_functions_are_told_apart_by_their_lines(anywhere):
    job = Job("node a.js", cores=2)
    job.root.run_in([js("(anonymous)", line=3)], 100)
    job.root.run_in([js("(anonymous)", line=7)], 400)
    own = [row["self_samples"] for row in job.report(anywhere)["functions"]
           if row["kind"] == "node"]
    assert len(own) == 2 and own[0] == 4 * own[1]


@pytest.mark.parametrize("command, kind, words", [
    ("/usr/bin/xz -9e big", "wasted_work", "compressing at a high level"),
    ("gzip big", "hot_function", "compressing. Use a lower level"),
    ("gzip -dc big.gz", "hot_function", "decompressing"),
    ("sort big", "hot_function", "LC_ALL=C"),
    ("cc1plus -O3 big.cc", "hot_function", "compiling and optimising"),
    ("python3 -m coverage run a.py", "wasted_work", "under coverage"),
    ("java -Xint Main", "wasted_work", "JIT compiler off"),
])
def test_a_command_line_shows_the_kind_of_work(anywhere, command, kind, words):
    job = Job(command, "readings", cores=2)
    job.root.run(450)
    assert words in only(job, anywhere, kind)["message"]


@pytest.mark.parametrize("flags, count", [("-g", 1), ("-O2 -O0", 1), ("-O2", 0)])
def test_a_program_that_the_job_built_without_optimisation(anywhere, flags, count):
    job = Job("sh", "readings", cores=2)
    job.root.call(f"gcc {flags} p.c -o out/p", 50).call("out/p", 1000)
    assert ["`-O2`" in finding["message"] for finding in found(job, anywhere)] == [True] * count


@pytest.mark.parametrize("name, costs", [("GC Thread#0", [600]), ("worker", [])])
def test_the_names_of_threads_show_garbage_collection(anywhere, name, costs):
    job = Job("java Main", "readings", cores=2)
    helper = job.root.thread()
    for _ in range(100):
        job.root.run(4).block(6, "lock")
        helper.block(4, "lock").run(6)
    job.root.add(kinds.THREAD_USAGE, ns(400), 0, text="java")
    helper.add(kinds.THREAD_USAGE, ns(600), 0, text=name)
    assert [finding["wall_ns"] / 1e6 for finding in found(job, anywhere)] == costs


def test_valgrind_stays_inside_the_program_that_it_runs(anywhere):
    job = Job("valgrind ./prog", "readings", cores=2)
    job.root.run(5).exec("./prog").run(1000)
    assert "under Valgrind" in only(job, anywhere, "wasted_work")["message"]


@pytest.mark.parametrize("tracer_ms, costs", [(100, [1100]), (10, [])])
def test_a_tracer_that_has_much_to_do(anywhere, tracer_ms, costs):
    job = Job("strace ./prog", cores=2)
    job.root.run(tracer_ms + 20).call("./prog", 980)
    assert [finding["wall_ns"] / 1e6 for finding in found(job, anywhere)] == costs


def test_with_busy_cores_only_waste_is_reported(anywhere):
    assert not found(side_by_side("gzip -9 a", None), anywhere)
    assert not found(side_by_side("python3 a.py", [MAIN, LOAD]), anywhere)
    copying = side_by_side("python3 a.py", [LOAD, py("deepcopy", f"{LIB}/copy.py")])
    assert figures(only(copying, anywhere, "wasted_work")) == ("load", 1000, 800)


def test_many_runs_in_turn_are_not_one_hot_function(anywhere):
    job = Job("make", cores=2)
    for i in range(3):
        job.root.call(f"cc1 -O2 {i}.c", 500)
    assert not found(job, anywhere)


def importing(package, line):
    return [py("<module>", line=line), IMPORT,
            py("<module>", f"{LIB}/site-packages/{package}/__init__.py")]


@each_way
def test_slow_imports_are_listed_with_their_lines(anywhere, seen):
    job = Job("python3 a.py", seen, cores=2)
    job.root.run_in(importing("requests", 3), 200)
    job.root.run_in([*importing("pandas", 2), IMPORT, py("<module>", f"{LIB}/decimal.py")], 600)
    job.root.run_in([MAIN], 200)
    finding = only(job, anywhere, "slow_import")
    assert figures(finding) == ("python3 a.py", 800, 560)
    assert "600 ms for `pandas` at a.py:2, 200 ms for `requests` at a.py:3." in finding["message"]


@pytest.mark.parametrize("ms, count", [(100, 1), (99, 0)])
def test_imports_in_many_runs(anywhere, ms, count):
    job = Job("sh", cores=1)
    for _ in range(3):
        job.root.wait(job.root.fork("python3 a.py").run_in(importing("big", 2), ms).exit())
    assert ["Each of its 3 starts" in finding["message"]
            for finding in found(job, anywhere)] == [True] * count


def test_a_sleep_in_an_import_is_part_of_it(anywhere):
    job = Job("python3 a.py", cores=2)
    frames = [MAIN, IMPORT, py("<module>", "/w/db.py"), py("connect", "/w/db.py", 9)]
    job.root.run_in([MAIN], 50).will_stand_in(frames, after=100).sleep(500)
    finding = only(job, anywhere, "slow_import")
    assert figures(finding) == ("python3 a.py", 500, 350)
    assert "sleeping in `connect` (db.py:9)" in finding["message"]


def test_what_an_installed_tool_imports_is_not_the_users_to_change(anywhere):
    job = Job("python3 /usr/bin/tool", cores=2)
    job.root.run_in([py("<module>", "/usr/bin/tool"), *importing("big", 1)[1:]], 250)
    assert not found(job, anywhere)


def python_threads(seen, cores, is_probed, frames=(LOAD, LOAD), turn=5):
    job = Job("python3 a.py", seen, cores=cores)
    threads, gil = [job.root, job.root.thread()], job.object("gil")
    for i in range(1000 // turn):
        threads[i % 2].run_in([frames[i % 2]], turn)
        if is_probed:
            threads[1 - i % 2].wait_in("pthread_cond_wait", turn, gil)
        else:
            threads[1 - i % 2].block(turn, "lock")
    return job


@without_wakers
@pytest.mark.parametrize("is_probed", [True, False])
def test_threads_that_fight_for_the_gil(anywhere, seen, is_probed):
    finding = only(python_threads(seen, 4, is_probed), anywhere, "gil")
    assert finding["saving_ns"] == pytest.approx(ns(500), rel=0.02)
    assert finding["message"].startswith(
        f"2 threads of `python3 a.py` {'' if is_probed else 'likely '}took turns")


def test_threads_in_different_functions_are_both_named(anywhere):
    job = python_threads("switches", 2, True, (py("until_done"), LOAD))
    message = only(job, anywhere, "gil")["message"]
    assert "one in `until_done` (a.py:1) and another in `load` (a.py:41)" in message


def test_the_threads_that_feed_a_pool_are_not_told_to_be_processes(anywhere):
    feeders = [py(f"Pool._handle_{name}", f"{LIB}/multiprocessing/pool.py")
               for name in ("tasks", "results")]
    job = python_threads("switches", 2, True, feeders)
    assert "`chunksize`" in only(job, anywhere, "wasted_work")["message"]


def test_processes_would_not_help_on_one_core(anywhere):
    assert "gil" not in [f["kind"] for f in found(python_threads("switches", 1, True), anywhere)]


def test_threads_that_mostly_wait_do_not_fight(anywhere):
    job = Job("python3 a.py", cores=2)
    for thread in job.root.thread(), job.root:
        for _ in range(50):
            thread.run_in([LOAD], 1).block(19, "network")
    assert not found(job, anywhere)


def test_a_convoy_behind_a_thread_that_computes(anywhere):
    job = Job("python3 a.py", cores=2)
    job.root.thread().run_in([LOAD], 1000)
    job.root.repeat("pthread_cond_wait", 200, 5, on=job.object("gil"))
    finding = only(job, anywhere, "gil")
    assert figures(finding) == ("python3 a.py", 1000, 900)
    assert "for Python's GIL, while another computed in `load`" in finding["message"]


def poller(call, outcome, kind=None, name="", between=0.04):
    job = Job("./prog", "readings", cores=2)
    job.root.repeat(call, 10000, 0.01, between, kind and job.object(kind, name), outcome=outcome,
                    blocks=False)
    return job


@pytest.mark.parametrize("story, words", [
    (("stat", "failed", "file", "ready.flag"), "looked in vain for `ready.flag`, 10,000 times"),
    (("read", "failed", "tcp", "127.0.0.1:80"), "nothing to read from `127.0.0.1:80`"),
    (("poll", "timed_out"), "a timeout of zero"),
    (("sched_yield", "done"), "yielded"),
])
def test_calls_that_come_back_with_nothing_are_a_busy_wait(anywhere, story, words):
    finding = only(poller(*story), anywhere, "busy_wait")
    assert finding["wall_ns"] == pytest.approx(ns(500), abs=ns(1)) and words in finding["message"]
    assert finding["saving_ns"] is None


@pytest.mark.parametrize("story", [("stat", "failed"), ("read", "done", "file", "a"),
                                   ("poll", "timed_out", None, "", 0.2)],
                         ids=["many paths", "success", "work between"])
def test_other_frequent_calls_are_not(anywhere, story):
    assert not found(poller(*story), anywhere)


@pytest.mark.parametrize("cores, queued, savings", [(1, 5, [500]), (2, 0, [])])
def test_a_spin_beside_the_path_counts_if_it_keeps_the_path_from_a_core(anywhere, cores, queued,
                                                                        savings):
    job = Job("./prog", cores=cores)
    job.root.thread().repeat("sched_yield", 10000, 0.05, (10 - 5 * cores) / 100, blocks=False)
    job.root.share(100, running=5, queued=queued)
    assert [round(finding["saving_ns"], -7) / 1e6 for finding in found(job, anywhere)] == savings


@pytest.mark.parametrize("last_code, count", [(0, 1), (1, 0)])
def test_a_shell_loop_that_runs_a_check_with_no_pause(anywhere, last_code, count):
    job = Job("sh up.sh", cores=2)
    for code in [1] * 50 + [last_code]:
        job.root.wait(job.root.fork("grep -q ready log").run(10).exit(code))
    assert [finding["wall_ns"] for finding in found(job, anywhere)] == [ns(500)] * count


def test_frames_that_only_spin(anywhere):
    job = Job("./prog", cores=2)
    job.root.run_in([native("take"), native("pthread_spin_lock", "/lib/libc.so.6")], 500)
    assert figures(only(job, anywhere, "busy_wait")) == ("take", 500, 250)
