"""Makes the inputs that the fuzzers start from, most of them by running longpole and perf."""

import gzip
import itertools
import json
import os
import shutil
import socket
import struct
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.system.support import acrn_traces as acrn
from tests.system.support.recording_format import FILE_USES, varint

DATA = Path(__file__).resolve().parents[1] / "data"
JOB = ("sleep 0.06 | cat; sleep 0.01 & kill $!; wait; sleep 0.002; env /bin/true --password=x;"
       " /nowhere; i=0; while [ $i -lt 3000 ]; do i=$((i + 1)); done")
# Each waits for long enough to get a finding. The last is killed in a deadlock.
WAITING_JOBS = [
    "flock lock sleep 0.15 & sleep 0.02; flock lock true",
    "for delay in 0.02 0.04 0.08; do cat nowhere || sleep $delay; done",
    "timeout -k 0.15 0.05 sh -c 'trap \"\" TERM; exec sleep 1'; echo $(sleep 0.15 &)",
    "printf 'a b c: h\\n\\t@sleep 0.1\\n\\t@cat h >$@.t; mv $@.t $@\\nh:;@ls >h'"
    " | make -j2 -Bf- a b c",
    "sleep 0.15; for name in a b; do echo \"<testsuite time='0.06'><testcase name='$name'"
    " time='0.05'/><testcase name='c' time='0.01'/></testsuite>\" >$name.xml; sleep 0.07; done",
    "dd if=/dev/zero of=zeros bs=1 count=300000 conv=fsync",
    """exec /usr/bin/python3 -ISc 'if True:
        import select, socket, threading, time
        server = socket.create_server(("127.0.0.1", 0))
        client, served = socket.create_connection(server.getsockname()), server.accept()[0]
        threading.Timer(0.15, served.send, [b"x"]).start()
        client.recv(1)
        select.select([client], [], [], 0.15)'""",
    "exec timeout 0.5 flock lock flock lock true",
]
KALLSYMS = (b"ffffffff81000000 T _text\nffffffff81000100 t __pfx_read\nffffffff81000110 t read\n"
            b"ffffffff81000110 W weak\nffffffff82000000 D data\n0000000000000010 A absolute\n"
            b"ffffffffc0000000 t mount\t[ext4]\n")
DEVICES = {
    "cpu_core/type": "4", "cpu_core/cpus": "0-3", "cpu_atom/type": "8", "cpu_atom/cpus": "4-7",
    "cpu_atom/format/event": "config:0-7,32-35", "cpu_atom/format/ldlat": "config1:0-15",
    "cpu_atom/events/loads": "event=0xd0,ldlat=3", "power/type": "9", "power/cpumask": "0",
    "power/events/pkg": "config=2", "power/events/pkg.scale": "2.3e-10",
}
PLAY = """\
begin b kind=playbook name=site.yml boot_faults=10
join b cpu=5
begin p kind=play name=web strategy=linear forks=2 serial=1
begin r parent=p kind=role name=base
begin t parent=r kind=task name=copy\\tit host=a module=copy path=site.yml:3 template={{x}}
begin u parent=r kind=task name=copy host=b private=1 handler=1 forks=1
join t cpu=0
phase t phase=connect activity=login host=lb
phase t phase=transfer activity=round_trip for_module=1 has_master=1 link=7
phase t phase=execute activity=round_trip poll=1
phase t phase=prepare after_failure=1
begin i parent=t kind=item inferred=1 ago=100 name=token=x
end i status=skipped
set t colour=red lost=2
#
end t status=ok cpu=9
end u status=failed
begin t
end p
"""
# It is linked for the address that it is read at, so its pointers need no relocation.
JVM_TABLES = """
int version = 17;
const void *fields[3][6] = {
    { "Abstract_VM_Version", "_vm_major_version", 0, (void *)1, 0, &version },
    { "CodeBlob", "_name", 0, 0, (void *)8 } };
const void *types[2][5] = { { "PcDesc", 0, 0, 0, (void *)16 } };
void *gHotSpotVMStructs = fields, *gHotSpotVMTypes = types;
long gHotSpotVMStructEntryArrayStride = 48, gHotSpotVMTypeEntryArrayStride = 40;
"""

NODE_EXPORTS = """
void node_module_register(void) {}
int major __asm__("_ZN2v88internal7Version6major_E") = 11;
int minor __asm__("_ZN2v88internal7Version6minor_E") = 3;
int v8dbg_type_Map__MAP_TYPE = 255;
"""

# By the word of _Py_DebugOffsets that Python 3.14 has each in: see runtimes/python/layout.c.
DEBUG_OFFSETS = {5: 40, 9: 72, 24: 8, 26: 56, 28: 144, 32: 8, 34: 56, 35: 80, 36: 70, 38: 64,
                 40: 112, 42: 128, 43: 136, 44: 68, 48: 192, 49: 144, 51: 8, 53: 24, 55: 168,
                 75: 16, 76: 32, 78: 32, 79: 16, 80: 40}
INLINED = """
int next(int);
namespace { struct Box { int get(int n) { return next(n) * next(n + 1); } }; }
int sum(int n) { int s = 0; while (n--) s += [&] { return n % 3 ? Box().get(n) : 1; }(); return s; }
int twice(int n) { return 2 * Box().get(n); }
"""
LIBRARY = """
int elsewhere(void *), _PyRuntime[2], Py_Version;
int Py_GetVersion(int size) { _Alignas(64) char wide[64]; return elsewhere(wide)
                              + elsewhere(__builtin_alloca(size)); }
int cxx(void) __asm__("_ZN1a1bINS_1cEiE1dEv"), rust(void) __asm__("_RNvNtCs1a_1a1b1c");
__attribute__((weak)) int cxx(void) { return rust() ? 1 : elsewhere(0) + 1; }
int rust(void) { return 0; }
"""


@dataclass
class Folder:
    """A folder to work in, and a build of longpole."""

    path: Path
    build: Path

    def output(self, *command: str, **environment: str) -> bytes:
        """Empty if it fails, as perf does on a machine that refuses it."""
        if not shutil.which(command[0]):
            return b""
        done = subprocess.run(command, cwd=self.path, env=os.environ | environment, check=False,
                              stdin=subprocess.DEVNULL, capture_output=True)
        return b"" if done.returncode else done.stdout

    def file(self, *command: str) -> bytes:
        """What it writes to the file `made`."""
        made = self.path / "made"
        made.unlink(missing_ok=True)
        self.output(*command)
        return made.read_bytes() if made.exists() else b""

    @property
    def longpole(self) -> str:
        return str(self.build / "bin/longpole")

    def job(self, *flags: str) -> bytes:
        return self.file(self.longpole, "run", "-q", "-o", "made", *flags, "--",
                         self.longpole, "span", "step", "--host", "a", "--", "sh", "-c", JOB)


def span_lines(timed: bool) -> bytes:
    return "".join(line.replace(" ", "\t") + (f"\ttime={number}000000\n" if timed else "\n")
                   for number, line in enumerate(PLAY.splitlines(), 1)).encode()


def recordings(folder: Folder) -> Iterator[bytes]:
    sender = ("import os, socket; s = socket.socket(socket.AF_UNIX);"
              "s.connect(f'\\0longpole/spans/1/{os.stat(\"/proc/self/ns/pid\").st_ino}"
              f"/{{os.getppid()}}'); s.send({span_lines(timed=False)!r}); os.system('true')")
    yield from (folder.job(*flags) for flags in (
        ["-e", "task-clock"], ["--capture", "probe,proc"], ["--capture", "probe,perf"]))
    for job in WAITING_JOBS:
        yield folder.file(folder.longpole, "run", "-q", "-o", "made", "--capture", "probe,proc",
                          "--", "sh", "-c", job)
    for command in (["run", "-q", "--no-stacks", "-o", "made", "--", "/usr/bin/python3", "-ISc",
                     sender],
                    ["agent", "--dir", "windows", "--duration", "forever", "-e", "task-clock",
                     "-F", "999", "-p", str(os.getpid()), "--", "sh", "-c", JOB]):
        yield folder.file(folder.longpole, *command)
    yield from (path.read_bytes()
                for path in [*folder.path.glob("windows/*.data"), *DATA.glob("*.data")])
    shutil.rmtree(folder.path / "windows", ignore_errors=True)


def made_up(kinds: list[int], track: int, first_value: int = 1) -> bytes:
    """An event of each kind. Its values are mostly 1, which names the first of anything."""
    values = b"".join(varint(2 * value) for value in [first_value] + [1] * 9)
    return b"".join(bytes([kind, 100, track, 10]) + values + b"\6a\0b=c\0" for kind in kinds)


def recording(folder: Folder) -> Iterator[bytes]:
    start = made_up([1], 0)
    for kinds in [*range(5, 35), *range(45, 64)], [5, 15, 35, 35, 65]:  # of a job, and of a trace
        yield start + made_up(kinds, 1) + made_up([2], 0)
    for is_polled in 0, 1:  # of VMs
        yield start + made_up([36], 0, is_polled) + made_up([37, 38, 39, 40, 39, 40, 38, 2], 0)
    yield (DATA / "format-1.data").read_bytes()
    for whole in filter(None, recordings(folder)):
        yield subprocess.run(["zstd", "-dc"], input=whole, capture_output=True, check=True).stdout


def remote(folder: Folder) -> Iterator[bytes]:
    yield made_up([1], 0) + made_up([4, *range(5, 35), *range(45, 64)], 1) + made_up([2], 0)
    for job in JOB, *WAITING_JOBS:
        whole = folder.file(folder.longpole, "run", "-q", "-o", "made", "--capture", "probe,proc",
                            "--", "sh", "-c", job)
        yield subprocess.run(["zstd", "-dc"], input=whole, capture_output=True, check=True).stdout
    yield whole


def file_messages() -> bytes:
    """A probe with no ring sends none. Two children of pid 1 each make every use of a few files."""
    def message(kind: int, pid: int, values: bytes, text: bytes = b"") -> bytes:
        head = struct.pack("<2HI3iI2q", 1, kind, 136 + len(text), pid, pid, 1, 0, 0, 0)
        return head + values.ljust(88, b"\xff") + struct.pack("<q", -1) + text

    start, end, reap, file, recipe = 1, 4, 7, 17, 19
    stream = message(start, 1, b"", b"/\0make\0")
    for pid in 2, 3:
        stream += message(start, pid, b"", b"/\0cc\0")
        stream += message(recipe, 1, struct.pack("<2q", pid, 7))
        for inode, use in itertools.product(range(3), range(len(FILE_USES))):
            values = struct.pack("<2HI6q", use, inode, 1, 1, inode, 5, -1, inode, use + 1)
            stream += message(file, pid, values, b"/a/../b/%d" % inode)
        stream += message(end, pid, b"") + message(reap, 1, struct.pack("<q", pid))
    return stream


def probe(folder: Folder) -> Iterator[bytes]:
    """We pose as a recorder that has no ring."""
    yield from (bytes([way]) + file_messages() for way in range(3))
    namespace = os.stat("/proc/self/ns/pid").st_ino
    stream = b""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0longpole/1/{namespace}/{os.getpid()}")
        listener.listen(1000)
        listener.setblocking(False)
        folder.output("sh", "-c", JOB,
                      LD_PRELOAD=str(folder.build / "lib/longpole/liblongpole-probe.so"),
                      LONGPOLE_CHANNEL=f"1:{os.geteuid()}:{os.getpid()}:{namespace}:{2**31 - 1}")
        try:
            while True:
                with listener.accept()[0] as connection:
                    stream += connection.recv(1 << 17)
        except BlockingIOError:
            yield from (bytes([way]) + stream for way in range(9) if stream)


def spans(folder: Folder) -> Iterator[bytes]:
    return (bytes([way]) + span_lines(timed=way > 0) for way in range(3))


def perf_data(folder: Folder) -> Iterator[bytes]:
    job = ["--", str(folder.build / "tests/static-workload"), "burn", "4"]
    record = ["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", "999"]
    for flags in (["-g"], ["-z"], ["--call-graph", "dwarf,256", "--buildid-mmap"]):
        yield folder.file(*record, *flags, "-o", "made", *job)
    yield folder.output(*record, "-e", "page-faults/period=20/", "-s", "-o", "-", *job)
    yield folder.file("perf", "stat", "record", "-e", "task-clock,cs", "-o", "made", *job)


def perf_stat(folder: Folder) -> Iterator[bytes]:
    events = ["-e", "task-clock,cs:u,cycles", "-o", "made"]
    for flags in ([], ["-x,"], ["-x;", "-I", "10"], ["-j"], ["-j", "-I", "10"], ["-r", "2"],
                  ["-I", "10"], ["-x,", "-r", "2"]):
        yield folder.file("perf", "stat", *events, *flags, "--", "sleep", "0.02")
    yield folder.file(folder.longpole, "stat", "-x,", *events, "--", "true")
    yield b"S0-D0-C1,2,1.234,5,msec,task-clock,a/b,100,99,50\nCPU3,7,,cs,,100,100.00,,\n"
    yield "1,234 cycles\n".encode("utf-16")


def trace(folder: Folder) -> Iterator[bytes]:
    folder.job("--no-stacks")
    yield folder.output(folder.longpole, "export", "--format", "trace-json", "made")
    kinds = [("runner", {"host": "a", "path": "p", "status": "ok"}), ("cmake", {"location": "x"}),
             ("critical path component", {"detail": "d", "avg ms": 1})]
    events = [{"ph": phase, "name": "thread_name" if phase == "M" else phase, "ts": time + 0.5,
               "dur": 3, "pid": 1, "tid": time % 2, "id": "0x1", "cat": kinds[time % 3][0],
               "args": kinds[time % 3][1] | {"name": "n"}}
              for time, phase in enumerate("MBXEbneSFiC")]
    text = json.dumps({"traceEvents": events, "beginningOfTime": 1}).encode()
    yield from (text, json.dumps(events).encode()[:-1], gzip.compress(text),
                text.decode().encode("utf-16"))
    slices = [{"ph": "X", "name": "w", "ts": start, "dur": length, "tid": tid, "bind_id": 1,
               "flow_in": True, "flow_out": tid == 1}
              for tid, start, length in [(0, 0, 40), (0, 0, 1), (1, 2, 9), (2, 12, 25), (2, 20, 5)]]
    flows = [{"ph": phase, "id": 1, "ts": time, "tid": tid, "bp": "e"}
             for phase, tid, time in [("s", 1, 5), ("t", 2, 14), ("f", 1, 30)]]
    yield json.dumps(slices + flows).encode()
    yield from time_traces(folder)


def time_traces(folder: Folder) -> Iterator[bytes]:
    slices = [("Source", "../a/./b.h", 2, 3), ("InstantiateClass", "a<b<(1>2)>>::operator<<", 9, 2),
              ("Frontend", "", 1, 12), ("OptFunction", "_Z1fIiEvT_", 15, 2), ("Backend", "", 14, 5),
              ("ExecuteCompiler", "", 0, 20)]
    events = [{"ph": phase, "cat": "Source", "name": "Source", "id": 0, "ts": time,
               "args": {"detail": "/c.h"}} for phase, time in (("b", 1), ("e", 8))]
    events += [{"ph": "X", "name": name, "ts": start, "dur": length, "args": {"detail": detail}}
               for name, detail, start, length in slices]
    yield json.dumps({"traceEvents": events}).encode()


def ninja_log(folder: Folder) -> Iterator[bytes]:
    lines = [f"{start}\t{end}\t{1772375400 * 10**9 + date * 10**6}\t{output}\t{start:x}\n"
             for start, end, date, output in [(0, 5, 1, "old"), (1, 40, 900, "a.o"),
                                              (1, 40, 900, "a.h"), (40, 70, 940, "libz.so.1")]]
    for order in lines, lines[::-1], lines * 2:
        yield "".join(["# ninja log v7\n", *order]).encode()


def acrn_trace(folder: Folder) -> Iterator[bytes]:
    steps = [(acrn.EXIT, acrn.INTERRUPT), (acrn.DETAIL + 1, 0xef), (acrn.ENTRY, 0),
             (acrn.EXIT, acrn.WRMSR), (acrn.UNHANDLED, 0), (acrn.ENTRY, 0), (acrn.EXIT, acrn.HLT)]
    exits = [acrn.record(900 + 10 * time, *step) for time, step in enumerate(steps)]
    yield b"".join(acrn.turns(("vm0", 100), ("idle", 50), ("vm12", 70), ("vm0", 9)) + exits)
    yield b"".join(acrn.turns(("vm1", 5), ("idle", 5), cpu=1) + exits + [bytes(40)])


def kallsyms(folder: Folder) -> Iterator[bytes]:
    yield from (KALLSYMS, KALLSYMS.replace(b"\n", b"\r\n"), gzip.compress(KALLSYMS))


def machine(folder: Folder) -> Iterator[bytes]:
    yield from (b"4:memory:/a/b\n1:cpu,cpuacct:/\n0::/user.slice/a.scope\n",
                b"some avg10=0.00 avg60=0.00 total=12\nfull total=3\n",
                b"high 0\nmax 12\nVmRSS:\t  1234 kB\n",
                b"cpu  1 2 3 4 5 6 7 8 0 0\ncpu0 1 2 3 4 5 6 7 8 0 0\n")


def jit_map(folder: Folder) -> Iterator[bytes]:
    yield (b"7f00 40 JS:*run a.js:1\n0x7f20 0x8000 py::f:a.py \r\n7f00 10 newer\n7f80 0 none\n"
           b"80 1 cut")


def small_library(folder: Folder, compiler: str, *arguments: str) -> bytes:
    return folder.file(compiler, "-O2", "-shared", "-fPIC", "-nostdlib", *arguments,
                       "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16", "-o", "made")


def libraries(folder: Folder) -> Iterator[bytes]:
    write(folder.path / "library.c", LIBRARY.encode())
    for flags in [], ["-s", "-Wl,--hash-style=sysv"], ["-m32", "-fexceptions"]:
        yield small_library(folder, "gcc", *flags, "library.c")


def elf(folder: Folder) -> Iterator[bytes]:
    yield from libraries(folder)
    write(folder.path / "inlined.cc", INLINED.encode())
    for command in ("gcc -gdwarf-5 -flto", "gcc -gdwarf-4", "gcc -g -gz", "gcc -g -gdwarf64",
                    "gcc -g -Wl,--compress-debug-sections=zstd", "gcc -g -gsplit-dwarf",
                    "clang -gdwarf-5 -ffunction-sections"):
        yield small_library(folder, *command.split(), "inlined.cc")
    yield small_library(folder, "gcc", "-DMAGIC=0xfffffff1", "-Wl,-Bsymbolic",
                        str(Path(__file__).parents[1] / "programs/pclntab.S"))


def python(folder: Folder) -> Iterator[bytes]:
    yield from libraries(folder)
    offsets = struct.pack("<128H", *(DEBUG_OFFSETS.get(word, 0) for word in range(128)))
    for version in 0, 1, 3:  # 3.11, 3.12 and 3.14
        yield bytes([version]) + offsets + bytes(3000)


def jvm(folder: Folder) -> Iterator[bytes]:
    write(folder.path / "tables.c", JVM_TABLES.encode())
    yield folder.file("gcc", "-nostdlib", "-pie", "-rdynamic", "-s", "tables.c", "-o", "made",
                      "-Wl,-e0,-Ttext-segment=0x40000,-z,noseparate-code,-z,norelro",
                      "-Wl,-z,max-page-size=16")
    for choices in range(8):
        yield bytes([choices]) + bytes(2000)


def label(folder: Folder) -> Iterator[bytes]:
    for argv in (b"/w/b|../a/lib|/w/b/lib|/tmp/ccAbc123/lib|.",
                 b"env|A=1|timeout|5|bwrap|--bind|/|/|ccache|cc|-o|a.o|-c|src/a.c",
                 b"sh|-ec|cd a && make -C b; flock l -c 'npm run -s x' >log",
                 b"sh|-c|cd /w && ccache cc " + b"-Wall " * 14 + b"-c a.c",
                 b"java|-cp|a.jar|org.codehaus.plexus.classworlds.launcher.Launcher|a.b:c:d",
                 b"rustc|--crate-name|build_script_build|--out-dir|build/a-0123456789abcdef",
                 b"python3|-m|pytest|a.py::b", b"make|CMakeFiles/a.dir/build"):
        yield argv.replace(b"|", b"\0") + b"\0"


def node(folder: Folder) -> Iterator[bytes]:
    write(folder.path / "node.c", NODE_EXPORTS.encode())
    yield folder.file("gcc", "-shared", "-nostdlib", "-s", "node.c", "-o", "made",
                      "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16")
    for choices in range(16):
        yield bytes([choices]) + bytes(3700)


def events(folder: Folder) -> Iterator[bytes]:
    yield from (b"task-clock,{cycles,instructions:k}:u,L1-dcache-load-misses,r0x1a8:pp",
                b"cpu_atom/event=0x3c,ldlat=3/u,cpu_atom/loads/,cpu_core/cycles/", b"power/pkg/",
                b"perf::PERF_COUNT_SW_CPU_CLOCK:u")


def waits(folder: Folder) -> Iterator[bytes]:
    """Each is given to every parser."""
    yield from (
        b"7 0x7ffc1000 0x1 0x3e8 0x0 0x0 0x0 0x7ffc0f00 0x401000\n", b"-1 0x7ffc0f00 0x401000\n",
        b"mnt_id:\t25\ntfd:        5 events:       19 data: 5  pos:0 ino:9 sdev:8\n",
        b"lock:\t1: FLOCK  ADVISORY  WRITE 42 fe:01:77 0 EOF\n"
        b"2: -> OFDLCK ADVISORY  READ -1 00:1a:5 0 9\n",
        b"25 1 254:1 / / rw shared:1 - ext4 /dev/vda rw\n",
        b" 0: 0100007F:1538 00000000:0000 0A 0:0 00:0 0 1000 0 4711 1\n",
        b" 1: " + b"0" * 31 + b"1:0050 " + b"0" * 32 + b":9C40 01 0:0 00:0 0 0 0 12\n",
        b"127.0.0.1:5432", b"[::1]:80", b"python3.11\0python3\0-u\0/srv/server.py\0--key\0x\0",
        b"MAKEFLAGS= -j2 --jobserver-auth=3,4\0MFLAGS=--jobserver-auth=fifo:/tmp/f\0")
    unix = struct.pack("<4BI8x2H4s2HI", 1, 1, 10, 0, 7, 8, 0, b"\0abc", 8, 2, 9)
    inet = struct.pack(">4B2H4s12x4s12x28xI", 2, 1, 0, 0, 80, 40000, b"\x7f\0\0\1", bytes(4), 7)
    for payload in unix, inet:
        yield 2 * (struct.pack("<I2H8x", 16 + len(payload), 20, 2) + payload)


def results(folder: Folder) -> Iterator[bytes]:
    """Each is given to every reader."""
    xml = ('<?xml version="1.0" encoding="windows-1252"?><testsuites><testcase name="é" file="a"/>'
           '<testsuite name="s" time="1,234.5" timestamp="2027-01-01T05:53:52.170+02:00">'
           '<testsuite name="t"><testcase classname="test" name="b" time="0,25" status="notrun">'
           "<failure><![CDATA[x]]></failure><skipped/></testcase></testsuite></testsuite>"
           "<testsuite/></testsuites>")
    yield from (xml.encode("cp1252"), xml.encode("utf-16"), b'<!DOCTYPE a [<!ENTITY b "c">]><a/>',
                b'1/2 Test: a\nCommand: "a"\nDirectory: /\n<end of output>\nTest time = 0.1 sec\n'
                b"---\nTest Pass Reason:\nSkip regular expression\n", b"5:a\n", b'{"/a":[1,20]}',
                b'{"name": "a", "result": "OK", "starttime": 1e9, "duration": 0.1,'
                b' "env": {"A": "b"}, "command": ["a", "b"]}\n')


TARGETS: dict[str, Callable[[Folder], Iterator[bytes]]] = {
    "recording": recording, "probe": probe, "spans": spans, "perf-data": perf_data,
    "perf-stat": perf_stat, "trace": trace, "acrn": acrn_trace, "kallsyms": kallsyms,
    "machine": machine, "results": results, "remote": remote, "jvm": jvm,
    "label": label, "node": node,
    "time-traces": time_traces, "ninja-log": ninja_log,
    "events": events, "jit-map": jit_map, "elf": elf, "python": python, "waits": waits,
}


def write(path: Path, contents: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)


def write_seeds(folder: Folder, target: str) -> None:
    """Also writes the files that targets look for in their working directory."""
    write(folder.path / "kallsyms.txt", KALLSYMS)
    for name, text in DEVICES.items():
        write(folder.path / "devices" / name, f"{text}\n".encode())
    (folder.path / target).mkdir(exist_ok=True)
    for number, seed in enumerate(filter(None, TARGETS[target](folder))):
        write(folder.path / target / f"seed-{number}", seed)
