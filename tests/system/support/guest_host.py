"""A host that is really another machine: Debian's kernel in QEMU, with its clock an hour ahead.

It has busybox, sshd and a bare Python. sshd's libraries are in a folder that only sshd knows, so
nothing else finds those that longpole shares with it. The kernel refuses perf to its one user.
"""

import contextlib
import datetime
import re
import shutil
import socket
import subprocess
from pathlib import Path

from harness import BUILD, PYTHON, SOURCE, TIMEOUT
from ssh_hosts import USER_NAME

CLOCK_OFFSET = datetime.timedelta(hours=1)
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts
mount -t devpts devpts /dev/pts
insmod /e1000.ko
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
chown -R 0:0 /sshd /run
chown 1000:1000 /home/tester
chmod 755 /
LD_LIBRARY_PATH=/sshd /sshd/sshd -f /sshd/config && echo ready
exec sleep 1d
"""


def libraries_of(program):
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout
    return [Path(path) for path in re.findall(r"(/\S+) \(0x", listing)]


def make_root(root, kernel, key):
    def add(source, place=None):
        target = root / str(place or source).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if Path(source).is_dir() else shutil.copy)(source, target)

    for folder in "proc", "dev", "etc", "run/sshd", f"home/{USER_NAME}":
        (root / folder).mkdir(parents=True)
    add("/bin/busybox")
    add(next(kernel.glob("modules/*e1000.ko")), "e1000.ko")
    for path in BUILD / "sshd", key, key.with_suffix(".pub"), *libraries_of(BUILD / "sshd"):
        add(path, f"sshd/{path.name}")
    standard = Path("/usr/lib", Path(PYTHON).resolve().name)
    for path in PYTHON, standard / "encodings", standard / "os.py", *libraries_of(PYTHON):
        add(path)
    for name, text in {
        "init": INIT,
        "etc/passwd": f"sshd:x:100:100::/run/sshd:\n{USER_NAME}:x:1000:1000::/home/{USER_NAME}:\n",
        "sshd/config": "HostKey /sshd/key\nAuthorizedKeysFile /sshd/key.pub\nStrictModes no\n",
    }.items():
        (root / name).write_text(text)
    (root / "init").chmod(0o755)


@contextlib.contextmanager
def guest_host(hosts, name):
    """Adds it to the inventory of `hosts`."""
    kernel, root = BUILD / "kernel", hosts.folder / name
    subprocess.run([SOURCE / "scripts/unpack-kernel", kernel], check=True)
    make_root(root, kernel, hosts.key)
    subprocess.run("find . | busybox cpio -o -H newc >../initrd", shell=True, cwd=root, check=True,
                   capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    ahead = datetime.datetime.now(datetime.timezone.utc) + CLOCK_OFFSET
    with subprocess.Popen(
        ["timeout", str(2 * TIMEOUT), "qemu-system-x86_64", "-accel", "tcg", "-m", "512",
         "-nodefaults", "-display", "none", "-no-reboot", "-serial", "stdio",
         "-rtc", f"base={ahead:%Y-%m-%dT%H:%M:%S}",
         "-nic", f"user,model=e1000,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22",
         "-kernel", kernel / "vmlinuz", "-initrd", hosts.folder / "initrd",
         "-append", "console=ttyS0 quiet panic=-1 norandmaps mitigations=off cryptomgr.notests"],
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
    ) as qemu:
        try:
            console = []
            while not console or console[-1].strip() != "ready":
                console.append(qemu.stdout.readline())
                assert console[-1], "".join(console)
            hosts.register(name, port)
            yield
        finally:
            qemu.terminate()
