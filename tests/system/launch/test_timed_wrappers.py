"""The wrappers of timed calls do no harm, however odd the place from which they are called."""

import os
import platform

import pytest
from harness import PYTHON, need, needs_root


def test_an_ifunc_resolver_can_call_before_the_probe_is_relocated(anywhere):
    library = anywhere.compile("library.so", r"""
#include <fcntl.h>
#include <sys/syscall.h>
static int right(void) { return 0; }
static int wrong(void) { return 1; }
static void *choose(void) {
    char byte;
    int fd = open("/dev/zero", O_RDONLY);
    return read(fd, &byte, 1) == 1 && !close(fd) && syscall(SYS_getpid) > 0 ? right : wrong;
}
static int chosen(void) __attribute__((ifunc("choose")));
int status(void) { return chosen(); }""", "-shared", "-fPIC", "-Wl,-z,now")
    for flags in [], ["-no-pie"]:
        job = anywhere.compile("job", "int main() { return status(); }", library, *flags)
        assert anywhere.run(job).returncode == 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has this option")
def test_a_program_can_forbid_reading_the_clock(anywhere):
    assert anywhere.run(anywhere.compile("job", r"""
#include <sys/prctl.h>
int main(void) { prctl(PR_SET_TSC, PR_TSC_SIGSEGV); write(1, "alive", 5); }""")).stdout == "alive"


def test_a_raw_clone_can_have_blank_thread_storage(anywhere):
    """Chromium's sandbox makes such a child."""
    assert anywhere.run(anywhere.compile("job", r"""
#include <sched.h>
#include <signal.h>
static char stack[1 << 16], storage[1 << 16];
static int child(void *unused) { _exit(access("/", 0) || kill(getpid(), SIGWINCH)); }
int main(void) {
    int status = -1;
    clone(child, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | CLONE_SETTLS | SIGCHLD, 0, 0,
          storage + sizeof(storage) / 2);
    wait(&status);
    printf("%d", status);
}""", "-Wl,-z,now")).stdout == "0"


def test_select_reads_no_more_of_a_set_than_the_kernel_did(anywhere):
    """The set is one word at the end of a page, and only urgent data is ready."""
    assert anywhere.run(anywhere.compile("job", r"""
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/select.h>
int main(void) {
    struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
    int size = sizeof(address), listener = socket(AF_INET, SOCK_STREAM, 0);
    int fd = socket(AF_INET, SOCK_STREAM, 0), page = getpagesize();
    char *pages = mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fd_set urgent = { 0 };
    bind(listener, &address, size), listen(listener, 1), getsockname(listener, &address, &size);
    connect(fd, &address, size), send(accept(listener, 0, 0), "x", 1, MSG_OOB);
    mprotect(pages + page, page, PROT_NONE);
    FD_SET(fd, &urgent);
    printf("%d", select(FD_SETSIZE, (fd_set *)(pages + page - 8), 0, &urgent, 0));
}""")).stdout == "1"


def test_a_stream_with_no_descriptor_leaves_errno_alone(anywhere):
    library = anywhere.interpose("""#include <stdio.h>
        FILE *fopen(const char *path, const char *mode) { return fmemopen("x", 1, mode); }""")
    job = anywhere.compile("job", """#include <errno.h>
        #include <stdio.h>
        int main() { errno = 0; fopen("any", "r"); printf("%d", errno); }""")
    assert anywhere.run(*library, job).stdout == "0"


def test_a_call_that_is_reported_needs_little_stack(anywhere):
    """A handler on a small sigaltstack may make one. These are the calls that go deepest."""
    used = anywhere.run(anywhere.compile("job", r"""
#include <fcntl.h>
#include <sys/socket.h>
#include <ucontext.h>
static char stack[1 << 16], byte;
static void work(void) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    for (int i = 0; i < 300; i++)
        write(ends[0], "x", 1), read(ends[1], &byte, 1), close(open("job", O_RDONLY));
}
int main(void) {
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){ memset(stack, 1, sizeof(stack)), 0, sizeof(stack) };
    there.uc_link = &here;
    makecontext(&there, work, 0);
    swapcontext(&here, &there);
    printf("%ld", sizeof(stack) - strspn(stack, "\1"));
}""", "-include", "string.h", "-Wl,-z,now")).stdout
    assert 512 < int(used) < 2048


# Serves one file on ./mount while it runs a command, and prints how often it was asked to stat it.
FUSE_SERVER = """
import ctypes, os, struct, subprocess, sys, threading, time
LOOKUP, GETATTR, OPEN, READ, INIT = 1, 3, 14, 15, 26
attributes = struct.pack("6Q10I", 2, 1 << 20, *[0] * 7, 0o100444, 1, *[0] * 5)
replies = {INIT: struct.pack("2I56x", 7, 23), LOOKUP: struct.pack("Q32x", 2) + attributes,
           GETATTR: bytes(16) + attributes, OPEN: struct.pack("QI4x", 0, 1), READ: b"x"}
device, asked = os.open("/dev/fuse", os.O_RDWR), []
def serve():
    while True:
        call, unique = struct.unpack_from("4xIQ", os.read(device, 1 << 20))
        asked.append(call)
        time.sleep(0.002)
        reply = replies.get(call, b"")
        os.write(device, struct.pack("IiQ", 16 + len(reply), 0, unique) + reply)
os.mkdir("mount")
if ctypes.CDLL(None).mount(b"test", b"mount", b"fuse", 0,
                           b"fd=%d,rootmode=40000,user_id=0,group_id=0" % device):
    print("refused", end="")
    sys.exit()
threading.Thread(target=serve, daemon=True).start()
subprocess.run(sys.argv[1:], check=True)
print(asked.count(READ), asked.count(GETATTR), end="")
"""


@needs_root
def test_a_remote_file_system_is_asked_nothing_more(anywhere):
    """A server that has stopped answering would hang the job in a call that it never made."""
    need("unshare")
    anywhere.uid = 0
    if not os.access("/dev/fuse", os.W_OK) or anywhere.start("unshare", "-m", "true").wait():
        pytest.skip("there is no FUSE, or no mount namespace")
    job = anywhere.compile("job", """int main() {
        char byte; int fd = open("mount/file", 0); read(fd, &byte, 1); return close(fd); }""")
    output = anywhere.call("unshare", "-m", PYTHON, "-c", FUSE_SERVER,
                           "longpole", "run", "-q", "--capture", "probe", "--", job).stdout
    if output == "refused":
        pytest.skip("FUSE cannot be mounted")
    assert output == "1 0"


@pytest.mark.parametrize("below", ["PROT_READ | PROT_WRITE", "PROT_NONE"])
def test_a_raw_clone_can_lay_out_its_own_thread_storage(anywhere, below):
    """Where the loader would have put the probe's variables, it has data or a guard page."""
    assert anywhere.run(anywhere.compile("job", r"""
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#define HALF (1 << 16)
static char stack[HALF], before[2 * HALF];
static int child(void *unused) { return access("/", 0) || close(dup(0)) || sched_yield(); }
int main(void) {
    char *block = mmap(0, 2 * HALF, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int status = -1;
    for (int i = 0; i < 2 * HALF; i += 8)
        block[i + 7] = i < HALF || i > HALF + 64;
    *(void **)(block + HALF) = block + HALF;
    memcpy(before, block, 2 * HALF);
    mprotect(block, HALF, BELOW);
    clone(child, stack + HALF, CLONE_VM | CLONE_VFORK | CLONE_SETTLS | SIGCHLD, 0, 0, block + HALF);
    wait(&status);
    mprotect(block, HALF, PROT_READ);
    printf("%d %d", status, !!memcmp(before, block, 2 * HALF));
}""", "-Wl,-z,now", f"-DBELOW={below}")).stdout == "0 0"
