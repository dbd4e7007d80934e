"""Hosts for Ansible: real sshd servers on loopback, each with a home, behind a slow link.

    with Hosts(folder, sshd, as_user) as hosts:
        hosts.add("web1")
        hosts.add("db1", round_trip_ms=40, login_ms=1000)
        run([*as_user, "ansible-playbook", "-i", hosts.inventory, "site.yml"])

The inventory names only the file that tells ssh the ports and the key. So multiplexing and
pipelining are as ansible.cfg says. Nothing here needs pytest, or root.
"""

import contextlib
import os
import queue
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

USER_NAME = "tester"


def in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


def forward(source, target, delay_s):
    """Each piece arrives that much later, and holds up none that follows it."""
    pieces = queue.SimpleQueue()

    def deliver():
        with contextlib.suppress(OSError):
            for due, data in iter(pieces.get, None):
                time.sleep(max(due - time.monotonic(), 0))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    in_background(deliver)
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 18):
            pieces.put((time.monotonic() + delay_s, data))
    pieces.put(None)


class Host:
    """Its listener starts an sshd for each connection, so `logins` is exact."""

    def __init__(self, hosts, name, round_trip_ms, login_ms):
        self.hosts, self.name = hosts, name
        self.round_trip_ms, self.login_ms = round_trip_ms, login_ms
        self.folder = hosts.folder / name
        self.home = self.folder / "home"
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.servers = []
        self.logins = 0

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                in_background(self.serve, self.listener.accept()[0])
                self.logins += 1

    def serve(self, client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        time.sleep(self.login_ms / 1000)
        ours, theirs = socket.socketpair() if self.round_trip_ms else (None, client)
        with theirs:
            self.servers.append(subprocess.Popen(
                [*self.hosts.as_user, self.hosts.sshd, "-i", "-E", self.folder / "log",
                 "-f", self.folder / "sshd_config"],
                stdin=theirs, stdout=theirs, stderr=subprocess.DEVNULL, start_new_session=True,
                cwd=self.home, env={"LD_PRELOAD": "libnss_wrapper.so",
                                    "NSS_WRAPPER_PASSWD": str(self.folder / "passwd"),
                                    "NSS_WRAPPER_GROUP": str(self.folder / "group")}))
        if ours:
            in_background(forward, client, ours, self.round_trip_ms / 2000)
            forward(ours, client, self.round_trip_ms / 2000)

    def signal(self, number):
        """SIGSTOP makes the open connections hang, and SIGKILL cuts them."""
        for server in self.servers:
            if server.poll() is None:
                os.killpg(server.pid, number)

    def close(self):
        """Each ControlPersist master ends with its connection."""
        with contextlib.suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.signal(signal.SIGKILL)
        for server in self.servers:
            server.wait()


class Hosts(contextlib.AbstractContextManager):
    """`as_user` is a prefix that runs a command as the user, who must own `folder`."""

    def __init__(self, folder, sshd, as_user=()):
        self.folder, self.sshd, self.as_user = Path(folder), sshd, list(as_user)
        self.owner = self.folder.stat()
        self.key = self.folder / "key"
        self.ssh_config = self.folder / "ssh_config"
        self.inventory = self.folder / "inventory.ini"
        self.by_name = {}
        subprocess.run([*self.as_user, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "",
                        "-f", self.key], check=True)

    def __getitem__(self, name):
        return self.by_name[name]

    def __exit__(self, *exception):
        for host in self.by_name.values():
            host.close()

    def add(self, name, round_trip_ms=0, login_ms=0, shell="/bin/sh", key_options="",
            sshd_config="", ssh_config="", variables=""):
        """The last four are text for authorized_keys, the two configurations and the inventory."""
        host = self.by_name[name] = Host(self, name, round_trip_ms, login_ms)
        uid, gid = self.owner.st_uid, self.owner.st_gid
        for folder in host.folder, host.home:
            folder.mkdir()
            os.chown(folder, uid, gid)
        files = {
            "passwd": f"{USER_NAME}:x:{uid}:{gid}::{host.home}:{shell}",
            "group": f"{USER_NAME}:x:{gid}:",
            "authorized_keys": f"{key_options} {self.key.with_suffix('.pub').read_text()}",
            "sshd_config": f"{sshd_config}\nHostKey {self.key}\nStrictModes no\n"
                           f"AuthorizedKeysFile {host.folder}/authorized_keys\n"
                           "PasswordAuthentication no\nSubsystem sftp /usr/lib/openssh/sftp-server",
        }
        for file, text in files.items():
            (host.folder / file).write_text(text + "\n")
        self.register(name, host.port, ssh_config, variables)
        in_background(host.accept)
        return host

    def register(self, name, port, ssh_config="", variables=""):
        # The default key exchange takes a fifth of a second of CPU, which would hide `login_ms`.
        with self.ssh_config.open("a") as file:
            file.write(f"Host {name}\n{ssh_config}\nHostName 127.0.0.1\nPort {port}\n"
                       f"User {USER_NAME}\nIdentityFile {self.key}\nStrictHostKeyChecking no\n"
                       "UserKnownHostsFile /dev/null\nLogLevel ERROR\n"
                       "KexAlgorithms curve25519-sha256\n")
        with self.inventory.open("a") as file:
            file.write(f"{name} ansible_connection=ssh "
                       f"ansible_ssh_common_args='-F {self.ssh_config}' {variables}\n")
