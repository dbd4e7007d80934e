"""A library's own function works as it does bare, though the probe wraps one of the same name."""

import re
import subprocess

import pytest
from harness import need

PROBE = "lib/longpole/liblongpole-probe.so"
NAMES = ["send", "pause", "connect", "sync", "poll", "rename", "read", "open", "select", "close",
         "pthread_create", "sem_post", "pthread_cond_wait", "wait", "waitpid", "kill", "sleep",
         "daemon", "system", "vfork", "execl", "posix_spawn"]
# Its arguments fill every register and spill on to the stack, and its result goes through memory.
DECLARATION = ("struct sums { double real; long whole[3]; }; struct sums %s("
               + ", ".join(f"long i{n}, double d{n}" for n in range(10)) + ")")
BODY = ("{ return (struct sums){ " + " + ".join(f"{n + 1} * d{n}" for n in range(10)) + ", { "
        + " + ".join(f"{n + 1} * i{n}" for n in range(10)) + " } }; }")
ARGUMENTS = ", ".join(f"{n + 1}, {n + 0.5}" for n in range(10))
TYPE, PROTOTYPE = DECLARATION.split("; }; ")
LIBRARY = TYPE + "; };\n" + "\n".join(PROTOTYPE % name + BODY for name in NAMES) + r"""
int printf(const char *, ...);
static double halve(double value) { return value / 2; }
#ifdef MUSL
double flock(double value) { return halve(value); }
#else
static void *choose(void) { return halve; }
double flock(double) __attribute__((ifunc("choose")));
#endif
#define CHECK(name) sums = name(ARGUMENTS), printf("%g %ld\n", sums.real, sums.whole[0]);
struct sums sums;
void check(void) { for (int i = 0; i < 2; i++) { CHECKS } printf("%g", flock(3)); }
""".replace("ARGUMENTS", ARGUMENTS).replace("CHECKS", " ".join(f"CHECK({n})" for n in NAMES))
EXPECTED = "357.5 385\n" * 2 * len(NAMES) + "1.5"


def build_library(anywhere, *flags):
    return anywhere.compile("library.so", LIBRARY, "-shared", "-fPIC", "-fno-builtin", *flags)


def test_a_library_that_the_program_is_linked_to(anywhere):
    """That it uses dlsym() does not make it an interposer."""
    library = build_library(anywhere, "-Wl,-u,dlsym")
    job = anywhere.compile("job", "int main() { check(); }", library)
    assert anywhere.run(job).stdout == EXPECTED


def test_a_library_under_musl(anywhere):
    need("musl-gcc")
    for arguments in (["-olibrary.so", anywhere.write("library.c", LIBRARY), "-shared", "-fPIC"],
                      ["-ojob", anywhere.write("job.c", "int main() { check(); }"),
                       "./library.so"]):
        subprocess.run(["musl-gcc", "-w", "-fno-builtin", "-DMUSL", *arguments],
                       cwd=anywhere.directory, check=True)
    assert anywhere.run("./job").stdout == EXPECTED


@pytest.mark.parametrize("is_preloaded", [False, True])
def test_a_library_with_versions_of_its_own(anywhere, is_preloaded):
    """It gets its own functions wherever it is loaded, and the program still gets libc's."""
    library = build_library(
        anywhere, f"-Wl,--version-script={anywhere.write('map', 'OWN { global: *; };')}")
    job = anywhere.compile("job", """#include <dlfcn.h>
        int main() { ((void (*)(void))dlsym(dlopen("./library.so", RTLD_LAZY), "check"))();
                     return close(-1) + 1; }""", "-ldl")
    preload = ["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {library}" "$0"'] if is_preloaded else []
    assert anywhere.run(*preload, job).stdout == EXPECTED


def test_calls_through_an_interposer_are_still_seen(anywhere):
    library = anywhere.interpose("""#include <dlfcn.h>
        int fork(void) { write(1, "in", 2); return ((int (*)(void))dlsym(RTLD_NEXT, "fork"))(); }
        """)
    job = anywhere.compile("job", "int main() { if (fork()) wait(0); }")
    assert anywhere.run(*library, job, flags=("-q", "--capture", "probe")).stdout == "in"
    assert anywhere.report()["forks"]["timed"] == 1


def functions_of(path):
    listing = subprocess.check_output(["readelf", "--dyn-syms", "-W", path], text=True)
    return set(re.findall(r" FUNC .* \d+ (\w+)@@?(GLIBC_[\d.]+)$", listing, re.MULTILINE))


def test_the_probe_has_each_version_that_libc_has(anywhere):
    """A caller that asks for any other goes past the wrapper. See src/probe/versions.map."""
    ours = functions_of(anywhere.tools / PROBE)
    libc = functions_of(subprocess.check_output(["gcc", "-print-file-name=libc.so.6"]).strip())
    names = {name for name, _ in ours}
    assert len(names) > 100
    assert {function for function in libc if function[0] in names} - ours == set()
