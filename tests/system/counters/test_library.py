"""liblongpole, as it is installed."""

import re
import shutil
import subprocess

import pytest
from harness import SOURCE

PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(longpole 0.1 REQUIRED)
foreach(kind longpole static)
  add_executable(with_${kind} ${SOURCE})
  target_link_libraries(with_${kind} longpole::${kind})
endforeach()
"""


def output_of(*command, **options):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def build(tools, source, *options):
    program = tools / "bin" / source.stem
    flags = output_of(
        "pkg-config", "--cflags", "--libs", tools / "lib/pkgconfig/longpole.pc"
    ).split()
    output_of(
        "gcc",
        "-Wall",
        "-Wextra",
        "-Werror",
        *options,
        "-o",
        program,
        source,
        *flags,
        f"-Wl,-rpath,{tools}/lib",
    )
    return program


@pytest.fixture(scope="module")
def user(tools):
    return build(
        tools,
        SOURCE / "tests/programs/library_user.c",
        "-pthread",
        "-Wno-unused-parameter",
        "-fsanitize=leak",
    )


@pytest.mark.parametrize("name", ["liblongpole.so", "liblongpole.a"])
def test_it_exports_only_its_header_and_needs_nothing_forbidden(tools, name):
    def symbols(flag):
        listing = output_of(
            "nm", "-j", "-Dg" if ".so" in name else "-g", flag, tools / "lib" / name
        )
        return {symbol.partition("@")[0] for symbol in listing.split() if not symbol.endswith(":")}

    header = (tools / "include/longpole/longpole.h").read_text()
    assert symbols("--defined-only") == set(re.findall(r"\b(longpole_\w+)\(", header))
    forbidden = (
        r"_*(abort|exit|v?fork|system|posix_spawn|kill|raise|sig\w+|v?f?printf(_chk)?"
        r"|f?puts|perror|pthread_create|setlocale|assert_fail)"
    )
    assert not [
        symbol
        for symbol in symbols("--undefined-only")
        if re.fullmatch(forbidden, symbol) and "setjmp" not in symbol
    ]


def test_the_header_is_plain_c_and_cxx(tools):
    for compiler, language, standard in ("gcc", "c", "c99"), ("g++", "c++", "c++11"):
        output_of(
            compiler,
            f"-x{language}",
            f"-std={standard}",
            "-pedantic",
            "-Werror",
            "-fsyntax-only",
            f"-I{tools}/include",
            "-",
            input="#include <longpole/longpole.h>",
        )


def test_threads_and_cancelling_leave_no_descriptor_or_memory(shell, user):
    done = shell.call(user)
    assert (
        done.stdout.startswith("supported" if shell.has_perf else "a seccomp filter")
        and not done.stderr
    )


def test_a_thousand_cgroups_under_a_low_descriptor_limit(root, cgroup, user):
    rounds = [
        line.split()
        for line in root.call("prlimit", "--nofile=256", user, cgroup).stdout.splitlines()
    ]
    assert rounds == [rounds[0]] * 5
    counted, kind, skipped = rounds[0]
    assert (kind, int(counted) + int(skipped)) == ("targets_skipped", 200)


@pytest.fixture(scope="module")
def examples(tools):
    source, folder = tools / "share/longpole/examples/count_cgroups.c", tools.parent / "cmake-user"
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(PROJECT)
    output_of(
        "cmake", "-S", folder, "-B", folder, f"-DCMAKE_PREFIX_PATH={tools}", f"-DSOURCE={source}"
    )
    output_of("cmake", "--build", folder)
    return build(tools, source), folder / "with_longpole", folder / "with_static"


def test_the_example_builds_in_each_way(anywhere, examples):
    for program in examples:
        assert (
            "Did you mean cycles?" in anywhere.call(program, "cycels", "1", "any", status=1).stderr
        )
    assert "liblongpole" not in output_of("ldd", examples[2])


def test_the_example_counts(root, cgroup, examples):
    burner = root.start("workload", "burn", "60000")
    (cgroup / "cgroup.procs").write_text(str(burner.pid))
    lines = [
        line.split()
        for line in root.call(examples[0], "task-clock", "600", cgroup.name).stdout.splitlines()
    ]
    assert lines and all(
        line[:2] == [cgroup.name, "task_clock"] and int(line[2]) > 0 for line in lines
    )
