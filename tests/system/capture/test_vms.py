"""`longpole vms`, on guests that these tests start: QEMU with software emulation, and mimics."""

import errno
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import IS_ROOT, MS, PYTHON, TIMEOUT, Report, only_in_guest, wait_until

SPIN, HALT = b"\xeb\xfe", b"\xfa\xf4\xeb\xfd"
CPU = max(os.sched_getaffinity(0))

# Names its threads as the arguments up to "--" say; those that end in "!" spin.
MIMIC = """
import hashlib, sys, threading
def work(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name.rstrip("!"))
    named.wait()
    while name.endswith("!"):
        hashlib.sha256(bytes(1 << 20))
    threading.Event().wait()
names = sys.argv[1:sys.argv.index("--")]
named = threading.Barrier(len(names) + 1)
threading.stack_size(1 << 17)
for name in names:
    threading.Thread(target=work, args=[name]).start()
named.wait()
print(flush=True)
"""

# Starts the mimics that its first argument lists, and then runs the rest.
HOST = """
import json, subprocess, sys
for program, *words in json.loads(sys.argv[1]):
    mimic = subprocess.Popen([program, "mimic.py", *words], executable=sys.executable,
                             env={"PYTHONHOME": sys.prefix}, stdout=subprocess.PIPE)
    mimic.stdout.readline()
sys.exit(subprocess.call(sys.argv[2:]))
"""


def accounts(pid):
    """The kernel's own figures: nanoseconds running, and waiting."""
    rows = [path.read_text().split() for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return [sum(int(row[column]) for row in rows) for column in (0, 1)]


def start_qemu(shell, name, code, naming=",debug-threads=on"):
    """Its firmware says that it has started, on the debug port, and then runs `code`."""
    if not shutil.which("qemu-system-x86_64"):
        pytest.skip("qemu-system-x86 is not installed")
    firmware = shell.directory / f"{code.hex()}.rom"
    if not firmware.exists():
        firmware.write_bytes(bytes(0xfff0) + (b"\xb0\n\xe6\xe9" + code).ljust(16, b"\0"))
    guest = shell.start("taskset", "-c", str(CPU), "qemu-system-x86_64", "-accel", "tcg",
                        "-machine", "pc", "-m", "16", "-nodefaults", "-nic", "none", "-display",
                        "none", "-bios", firmware, "-debugcon", "stdio", "-name",
                        f"guest={name}{naming}", "-object", "iothread,id=disks")
    assert guest.stdout.readline() == "\n", guest.stderr.read()
    return guest


def start_mimic(shell, *threads):
    shell.write("mimic.py", MIMIC)
    mimic = shell.start("taskset", "-c", str(CPU), PYTHON, "mimic.py", *threads, "--")
    mimic.stdout.readline()
    return mimic


def measure(shell, guests, *flags, duration="0.3"):
    pids = ",".join(str(guest.pid) for guest in guests)
    result = shell.call("longpole", "vms", "--json", "-p", pids, "-d", duration, *flags)
    report = Report(json.loads(result.stdout))
    assert report["job"]["complete"] and ("perf" in report["job"]["capture"]) == shell.has_perf
    return report


def wait_for_a_chunk(recording):
    wait_until(lambda: recording.exists() and recording.stat().st_size > 20)


def shares_of(report):
    return {row["owner"]: row for row in report["vms"] if row["cpu"] == CPU}


def measure_beside_the_kernel(shell, guests):
    """The guests run only while they are watched, so both count exactly the same time."""
    for guest in guests:
        guest.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, guest.pid, os.WSTOPPED)
    before = [accounts(guest.pid) for guest in guests]
    recording = shell.directory / f"{guests[-1].pid}.data"
    watcher = shell.start("longpole", "vms", "--json", "-d", "1h", "-o", recording, "-p",
                          " ".join(str(guest.pid) for guest in guests))
    wait_for_a_chunk(recording)
    for guest in guests:
        guest.send_signal(signal.SIGCONT)
    wait_until(lambda: sum(accounts(guests[0].pid)) > sum(before[0]) + 1000 * MS)
    for guest in guests:
        guest.send_signal(signal.SIGSTOP)
    for guest in guests:
        os.waitid(os.P_PID, guest.pid, os.WSTOPPED)
    watcher.send_signal(signal.SIGINT)
    report = Report(json.loads(watcher.communicate(timeout=TIMEOUT)[0]))
    used = [[new - old for new, old in zip(accounts(guest.pid), start)]
            for guest, start in zip(guests, before)]
    for guest in guests:
        guest.send_signal(signal.SIGCONT)
    assert report["job"]["complete"] and shell.report(recording) == report
    return report, used


def test_two_guests_on_one_cpu_agree_with_the_kernel(shell, timing):
    web, database = start_qemu(shell, "web", SPIN), start_qemu(shell, "db", SPIN)
    report, used = measure_beside_the_kernel(shell, [web, database])
    shares, margin = shares_of(report), 50 * MS  # 5 points of the second for which they ran
    with timing:
        for name, (run, wait) in zip(["web", "db"], used):
            assert [shares[name]["ns"], shares[name]["wait_ns"]] == pytest.approx([run, wait],
                                                                                  abs=margin)
            assert wait > 400 * MS
    assert sum(row["share"] for row in shares.values()) == pytest.approx(1, abs=1e-5)
    assert report.kinds("findings") == ["vm_wait"] * 2
    assert f"for CPU {CPU}" in report["findings"][0]["message"]
    assert (shares["web"]["slice_p50_ns"] is not None) == shell.has_perf
    assert report.kinds("gaps") == ([] if shell.has_perf else ["switches_unavailable"])
    for total in report["vm_totals"][:2]:
        assert total["monitor"] == "qemu" and total["pid"] in (web.pid, database.pid)
        assert total["vcpu_ns"] + total["emulator_ns"] + total["io_ns"] == total["ns"]
        assert total["vcpu_ns"] > 0.9 * total["ns"]

    database.kill()
    report, used = measure_beside_the_kernel(shell, [web, start_qemu(shell, "db", HALT)])
    totals = {row["owner"]: row for row in report["vm_totals"]}
    with timing:
        for name, (run, wait) in zip(["web", "db"], used):
            assert [totals[name]["ns"], totals[name]["wait_ns"]] == pytest.approx([run, wait],
                                                                                  abs=margin)
        assert totals["db"]["ns"] < margin < totals["web"]["ns"]


def test_text_and_export_of_a_guest_that_is_running_already(shell, timing):
    guest = start_qemu(shell, "web,,1", SPIN)
    text = shell.call("longpole", "vms", "-p", str(guest.pid), "-d", "0.4", "-o", "v.data").stdout
    assert max(map(len, text.splitlines())) <= 80
    for words in f"web,1 (qemu, pid {guest.pid})", "vCPU 0", "emulator", "I/O", f"CPU {CPU} ":
        assert words in text
    report = shell.report("v.data")
    (vcpu,) = [thread for thread in report["vm_threads"] if thread["role"] == "vcpu"]
    events = json.loads(shell.call("longpole", "export", "--format=trace-json", "v.data").stdout)
    bars = [event for event in events["traceEvents"] if event.get("cat") == "longpole.vm"]
    assert {bar["name"] for bar in bars} == {"web,1"} and len({bar["tid"] for bar in bars}) == 1
    with timing:
        assert 30 * MS < vcpu["ns"] == pytest.approx(vcpu["accounted_ns"], abs=30 * MS)
        assert sum(bar["dur"] for bar in bars) * 1000 == pytest.approx(vcpu["ns"], abs=30 * MS)
    assert all(bar["args"].get("inferred", False) != shell.has_perf for bar in bars)


def test_unnamed_threads_are_not_called_vcpus_or_emulator(anywhere):
    anywhere.perf_errno = errno.EPERM
    report = measure(anywhere, [start_qemu(anywhere, "plain", SPIN, ",debug-threads=off")])
    busiest = max(report["vm_threads"], key=lambda thread: thread["ns"])
    assert busiest["role"] == "unknown" and report["vm_totals"][0]["vcpu_ns"] is None
    assert "debug-threads=on" in report.row("gaps", "vcpus_unnamed")["message"]


def test_it_ends_when_its_guests_have(shell):
    mimic = start_mimic(shell, "vcpu0!")
    watcher = shell.start("longpole", "vms", "--json", "-p", str(mimic.pid), "-d", "1h", "-o", "v")
    wait_for_a_chunk(shell.directory / "v")
    mimic.kill()
    report = Report(json.loads(watcher.communicate(timeout=TIMEOUT)[0]))
    assert report["job"]["complete"] and report["vm_totals"][0]["vcpu_ns"] > 0
    assert "guests_ended" in report.kinds("gaps") and "switches_lost" not in report.kinds("gaps")


def test_it_outlasts_a_hangup_under_nohup(anywhere):
    mimic = start_mimic(anywhere, "vcpu0")
    watcher = anywhere.start("nohup", "longpole", "vms", "--json", "-p", str(mimic.pid), "-d", "1",
                             "-o", "v")
    wait_for_a_chunk(anywhere.directory / "v")
    watcher.send_signal(signal.SIGHUP)
    assert json.loads(watcher.communicate(timeout=TIMEOUT)[0])["job"]["wall_ns"] >= 1000 * MS


def test_another_users_guest_needs_no_privilege(root):
    mimic = start_mimic(root, "vcpu0!")
    root.uid = 1
    report = Report(json.loads(root.call("longpole", "vms", "--json", "-p", str(mimic.pid), "-d",
                                         "0.2").stdout))
    assert report["vm_totals"][0]["vcpu_ns"] > 0 and report["job"]["capture"] == ["proc"]
    assert "switches_unavailable" in report.kinds("gaps")


def discover(shell, mimics, *flags):
    """In a pid namespace where there are only these."""
    alone = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if not IS_ROOT or subprocess.run([*alone, "true"]).returncode:
        pytest.skip("cannot make a pid namespace")
    shell.write("mimic.py", MIMIC)
    command = shell.argv(PYTHON, "-c", HOST, json.dumps(mimics), "longpole", "vms", *flags)
    return subprocess.run([*alone, *command], cwd=shell.directory, env=shell.environment, text=True,
                          stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT,
                          check=True)


def test_guests_are_found_and_named(anywhere):
    anywhere.perf_errno = errno.EPERM
    report = json.loads(discover(anywhere, [
        ["/usr/libexec/qemu-kvm", "CPU 0/KVM", "CPU 1/KVM", "IO iothread1", "--", "-name",
         "guest=db,debug-threads=on"],
        ["qemu-system-aarch64", "ALL CPUs/TCG", "--", "--name", "twin,process=other"],
        ["/firecracker", "fc_api", "fc_vcpu 0", "--", "--id", "twin"],
        ["cloud-hypervisor", "vcpu3", "_disk0_q0", "--", "--api-socket", "path=/run/web.sock"],
        ["kvm", "CPU 0/KVM", "--", "-name", "idle"],
        ["qemu-system-x86_64", "CPU 0/TCG", "--"],
        ["qemu-img", "worker", "--"],
        ["firecracker-containerd", "--"],
    ], "--json", "-d", "10ms").stdout)
    guests = sorted((row for row in report["vm_totals"] if row["pid"]), key=lambda row: row["pid"])
    assert [(guest["owner"].replace(str(guest["pid"]), "PID"), guest["monitor"],
             [(thread["role"], thread["vcpu"]) for thread in report["vm_threads"]
              if thread["owner"] == guest["owner"] and thread["role"] != "emulator"])
            for guest in guests] == [
        ("db", "qemu", [("vcpu", 0), ("vcpu", 1), ("io", None)]),
        ("twin-PID", "qemu", [("vcpu", None)]),
        ("twin-PID", "firecracker", [("vcpu", 0)]),
        ("web", "cloud-hypervisor", [("vcpu", 3), ("io", None)]),
        ("idle-PID", "qemu", [("vcpu", 0)]),
        ("qemu-PID", "qemu", [("vcpu", 0)])]


def test_no_guest_is_a_plain_message(anywhere):
    anywhere.write("old.data", "kept")
    assert discover(anywhere, []).stdout.startswith("No running guest was found")
    result = discover(anywhere, [], "--json", "-o", "old.data")
    assert json.loads(result.stdout)["vms"] == [] and "No running guest" in result.stderr
    assert (anywhere.directory / "old.data").read_text() == "kept"


@only_in_guest
def test_a_large_host_is_watched_by_whole_cpus(root, timing):
    """Too few descriptors are allowed for any other way to work."""
    idle = ["worker"] * (1024 // os.cpu_count())
    script = f'#!/bin/sh\nulimit -n 256 && exec {root.longpole} "$@"'
    root.write("bin/longpole", script).chmod(0o755)
    root.environment["PATH"] = f"{root.directory}/bin:{root.environment['PATH']}"
    report = Report(json.loads(discover(root, [["firecracker", "fc_vcpu 0!", *idle, "--"]],
                                        "--json", "-d", "2").stdout))
    (vcpu,) = [thread for thread in report["vm_threads"] if thread["role"] == "vcpu"]
    assert "perf" in report["job"]["capture"] and report["gaps"] == []
    with timing:
        assert vcpu["ns"] == pytest.approx(vcpu["accounted_ns"], abs=0.2 * report["job"]["wall_ns"])
        assert vcpu["ns"] > 200 * MS


@pytest.mark.parametrize("words, status, message", [
    ("-p 4194304", 1, "there is no process 4194304"),
    ("-p web", 2, '"web"'),
    ("-p 4194304 -d 0", 2, "-d takes"),
    ("-p 4194304 trace", 2, "longpole report"),
])
def test_mistakes(anywhere, words, status, message):
    assert message in anywhere.call("longpole", "vms", *words.split(), status=status).stderr
