"""A call that the probe wraps does what libc's own would have."""

import platform

import pytest
from harness import PYTHON

SPAWNER = r"""
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
extern char **environ;
#ifdef OLD
__asm__(".symver posix_spawn, posix_spawn@GLIBC_2.2.5");
__asm__(".symver posix_spawnp, posix_spawnp@GLIBC_2.2.5");
#endif
int main(int argc, char **argv) {
    pid_t pid;
    for (int i = 0; i < 2; i++) {
        int failure = (i ? posix_spawnp : posix_spawn)(&pid, argv[1], 0, 0, argv + 1, environ);
        wait(0);
        dprintf(1, "%d\n", failure);
    }
}
"""
# What glibc has from 2.39, in a library that stands for it where it is older.
PIDFD_LIBRARY = r"""
#include <sys/syscall.h>
#include <unistd.h>
int pidfd_spawnp(int *pidfd, const char *file, void *actions, void *attributes, char **argv,
                 char **envp) {
    pid_t pid = syscall(SYS_clone, 17, 0, 0, 0, 0);
    if (!pid) _exit(syscall(SYS_execve, file, argv, envp));
    *pidfd = syscall(SYS_pidfd_open, pid, 0);
    return 0;
}
"""
PIDFD_USER = r"""
#include <sys/wait.h>
extern char **environ;
int pidfd_spawnp(int *, const char *, void *, void *, char **, char **);
int main(int argc, char **argv) {
    siginfo_t info;
    int pidfd;
    return pidfd_spawnp(&pidfd, argv[1], 0, 0, argv + 1, environ) ||
           waitid(3, pidfd, &info, WEXITED) || info.si_status;
}
"""


def same_as_bare(shell, *command):
    bare, recorded = shell.call(*command), shell.run(*command)
    assert (recorded.stdout, recorded.stderr) == (bare.stdout, bare.stderr)
    return bare.stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has the old version")
@pytest.mark.parametrize("flag, output, forks", [("-DOLD", "ran\n0\n" * 2, 2),
                                                 ("-DNEW", "8\n" * 2, 0)])
def test_each_version_of_posix_spawn(anywhere, flag, output, forks):
    anywhere.write("script", "echo ran\n").chmod(0o755)
    assert same_as_bare(anywhere, anywhere.compile("spawner", SPAWNER, flag), "./script") == output
    assert anywhere.report()["forks"]["timed"] == forks


def test_pidfd_spawn(shell):
    shell.write("versions", "GLIBC_2.39 { pidfd_spawnp; };")
    library = shell.compile("libpidfd.so", PIDFD_LIBRARY, "-shared", "-fPIC",
                            "-Wl,--version-script=versions")
    program = shell.compile("spawner", PIDFD_USER, library)
    argv = [str(shell.tools / "bin/static-workload"), "touch", "1"]
    report = shell.record(program, *argv)
    assert report["forks"]["timed"] == 1
    assert [(p["argv"], p["exit_code"]) for p in report["processes"][1:]] == [(argv, 0)]


def test_a_program_finds_no_function_that_its_libc_lacks(anywhere):
    same_as_bare(anywhere, anywhere.compile("asker", r"""
#include <dlfcn.h>
#include <stdio.h>
extern int pidfd_spawn() __attribute__((weak));
int main(void) { printf("%d %d\n", !pidfd_spawn, !dlsym(RTLD_DEFAULT, "pidfd_spawnp")); }"""))


def test_a_bad_pointer_gives_efault(anywhere):
    assert same_as_bare(anywhere, PYTHON, "-c", """
import ctypes
libc = ctypes.CDLL(None, use_errno=True)
bad, argv = ctypes.c_void_p(4096), (ctypes.c_char_p * 2)(b"true")
for call, *arguments in [(libc.nanosleep, bad, None), (libc.nanosleep, None, None),
                         (libc.execve, bad, argv, None), (libc.execve, b"/bin/true", bad, None),
                         (libc.execve, b"/bin/true", argv, bad)]:
    print(call(*arguments), ctypes.get_errno())
print(libc.clock_nanosleep(1, 0, bad, None))""") == "-1 14\n" * 5 + "14\n"


def test_fexecve_gives_the_argv_of_a_static_program(anywhere):
    report = anywhere.record(PYTHON, "-c", "import os, shutil; os.execve(os.open(shutil.which("
                             "'static-workload'), 0), ['renamed', 'touch', '1'], os.environ)")
    assert report["processes"][0]["argv"] == ["renamed", "touch", "1"]


def test_system_in_a_process_with_threads_gets_no_complaint_from_the_loader(anywhere):
    anywhere.call("sh", "-c", f"mkdir bin; cp {anywhere.longpole} bin; cp -r $0 .",
                  anywhere.tools / "lib")
    anywhere.longpole = "bin/longpole"
    anywhere.record(PYTHON, "-c", "import os, shutil, threading, time; shutil.rmtree('lib');"
                    "threading.Thread(target=time.sleep, args=[100], daemon=True).start();"
                    "os.system('/bin/true')")


def test_a_filter_that_is_installed_by_syscall_kills_nothing(anywhere):
    program = anywhere.compile("strict", r"""
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW) };
    _exit(syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) ||
          syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0L, &(struct sock_fprog){ 4, rules }));
}""")
    assert "hidden_sandbox" in anywhere.record(program).kinds("gaps")
