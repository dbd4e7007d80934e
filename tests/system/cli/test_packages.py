"""Each way to install, from one build of a clone that is gone by the time that they are tried."""

import os
import re
import shutil
import subprocess
import tarfile
from types import SimpleNamespace

import pytest
from harness import IS_ROOT, SOURCE, TIMEOUT, USER, Shell, make_user_directory
from playbooks import Ansible

pytestmark = pytest.mark.packages

# Changes to these folders go to memory, and only the namespace sees them. With /run empty, the
# package's scripts do not find this machine's systemd.
PRIVATE_SYSTEM = """set -e
mount -t tmpfs tmpfs /run
for folder in etc usr var; do
    mkdir /run/$folder /run/$folder-work
    mount -t overlay -o lowerdir=/$folder,upperdir=/run/$folder,workdir=/run/$folder-work - /$folder
done
echo ready
read -r _
"""


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def made(tools):
    """What the README's commands leave, for an ordinary user."""
    if not (SOURCE / ".git").exists():
        pytest.skip("this is not a git repository")
    home = make_user_directory(tools.parent / "newcomer")
    clone = home / "longpole"
    output_of("git", "clone", "-q", SOURCE, clone)
    output_of("chown", "-R", str(USER), clone)
    shell = Shell(tools, clone, 0)
    shell.environment.update(HOME=str(home), PATH="/usr/bin:/bin")
    shell.environment["CMAKE_BUILD_TYPE"] = "None"  # quicker: the other tests try optimised code

    def make(*words):
        process = shell.start("make", *words)
        _, messages = process.communicate(timeout=10 * TIMEOUT)
        assert process.returncode == 0, messages
        return messages

    make("install", "PREFIX=~/.local")
    make("package", "static")
    demo = make("demo")
    assert output_of("git", "-C", clone, "-c", "safe.directory=*", "status", "--short") == ""
    packages = (clone / "build/packages").rename(home / "packages")
    (static,) = clone.glob(f"build/longpole-*-{os.uname().machine}-static.tar.gz")
    static = static.rename(home / static.name)
    shutil.rmtree(clone)
    (deb,), (tarball,) = packages.glob("*.deb"), packages.glob("*.tar.gz")
    return SimpleNamespace(demo=demo, prefix=home / ".local", deb=deb, tarball=tarball,
                           static=static)


class PrivateSystem(Shell):
    """A shell in a mount namespace, where packages can be installed."""

    def __init__(self, outside):
        super().__init__(outside.tools, outside.directory, 0)
        self.holder = subprocess.Popen(["unshare", "--mount", "sh", "-c", PRIVATE_SYSTEM],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.is_ready = self.holder.stdout.readline() == b"ready\n"
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--mount",
                      f"--wdns={self.directory}"]

    def argv(self, *command):
        return [*self.enter, *super().argv(*command)]

    def as_root(self, *command):
        return output_of(*self.enter, *command)


@pytest.fixture
def system(anywhere):
    if not IS_ROOT:
        pytest.skip("this needs root")
    shell = PrivateSystem(anywhere)
    with shell.holder:
        if not shell.is_ready:
            pytest.skip("cannot mount an overlay in a namespace")
        yield shell
        shell.end_all()


def check_installed(shell, prefix):
    """Runs the main jobs, and each of the other parts, with nothing else of ours on PATH."""
    shell.longpole = "longpole"
    shell.environment.update(PATH=f"{prefix}/bin:/usr/bin:/bin",
                             PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig")
    shell.write("Makefile", f"VPATH = {prefix}/share/longpole/examples\n"
                "CFLAGS = $(shell pkg-config --cflags longpole)\n"
                "LDLIBS = $(shell pkg-config --libs longpole)\n")
    build = shell.record("make", "count_cgroups")
    assert "probe" in build["job"]["capture"] and build.one("cc1 count_cgroups.c")["cpu_ns"] > 0
    assert Ansible(shell, "debian").record("- {name: Greet, debug: }").spans("task", "Greet")
    shell.call("cp", f"{prefix}/lib/longpole/longpole-remote", ".")
    assert shell.call("./longpole-remote", "install").stdout == "longpole-remote ok\n"
    assert "--listen" in shell.call("longpole", "agent", "--help").stdout
    assert shell.call("man", "-w", "longpole-run").stdout.startswith(f"{prefix}/share/man/")
    shell.call("ls", "-L", *(f"{prefix}/{path}" for path in (
        "lib/liblongpole.a", "lib/systemd/system/longpole-agent.service",
        "share/bash-completion/completions/longpole", "share/doc/longpole/docs/reference/report.md",
        "share/ansible/collections/ansible_collections/longpole/longpole/galaxy.yml")))
    assert shell.call("find", f"{prefix}/share/zsh", "-name", "_longpole").stdout


def test_the_demo(made):
    assert re.search(r"longpole: .* processes, exit 0", made.demo)
    assert re.search(r"^Where the CPU went .*\n  src/\w+ \(core\) .* \d{3}$", made.demo,
                     re.MULTILINE), made.demo


def test_make_install(made, anywhere):
    check_installed(anywhere, made.prefix)


def test_the_tarball(made, anywhere):
    with tarfile.open(made.tarball) as archive:
        assert {(member.uid, member.gid) for member in archive} == {(0, 0)}
    anywhere.call("tar", "-xf", made.tarball)
    unpacked = anywhere.directory / made.tarball.name.removesuffix(".tar.gz")
    check_installed(anywhere, unpacked.rename(anywhere.directory / "moved"))


def test_the_static_tarball(made, anywhere):
    anywhere.call("tar", "-xf", made.static)
    unpacked = anywhere.directory / made.static.name.removesuffix(".tar.gz")
    headers = output_of("readelf", "--program-headers", unpacked / "bin/longpole")
    assert "LOAD" in headers and "INTERP" not in headers
    check_installed(anywhere, unpacked)


def test_the_deb_installs_works_and_leaves_nothing(made, system):
    system.as_root("rm", "-f", "/var/lib/man-db/auto-update")  # indexing every page is slow
    system.as_root("dpkg", "--install", made.deb)
    check_installed(system, "/usr")
    assert "liblongpole.so.0" in system.as_root("ldconfig", "-p")
    assert system.as_root("find", "/etc", "-name", "*longpole*") == ""  # the unit is not enabled
    system.call("zsh", "-fc", "autoload +X _longpole")

    # Ansible finds the collection unaided. As root, it leaves bytecode there.
    system.as_root("env", f"HOME={system.directory}",
                   "ANSIBLE_CALLBACKS_ENABLED=longpole.longpole.trace",
                   "ansible-playbook", "-i", "a,", "site.yml")
    assert list(system.directory.glob("trace/*.json"))

    system.as_root("dpkg", "--purge", "longpole")
    assert system.as_root("find", "/run/etc", "/run/usr", "-name", "*longpole*") == ""


def test_the_deb_names_every_library_that_it_links_or_loads(made, tmp_path):
    output_of("dpkg-deb", "--extract", made.deb, tmp_path)
    named = output_of("dpkg-deb", "--field", made.deb, "Depends", "Recommends")
    programs = [path.read_bytes() for path in tmp_path.glob("usr/[bl]i[nb]/**/*longpole*")
                if path.is_file()]
    libraries = {name.decode() for content in programs
                 for name in re.findall(rb"\0(lib[\w+-]+\.so\.\d+)(?=\0)", content)}
    assert {"libcurl.so.4", "libpfm.so.4"} < libraries
    patterns = [f"*/{os.uname().machine}-linux-gnu/{library}"
                for library in libraries - {"liblongpole.so.0"}]
    for line in output_of("dpkg-query", "--search", *patterns).splitlines():
        assert line.partition(":")[0] in re.split(r"[\s,]", named), line


def test_lintian_finds_no_error(made):
    output_of("lintian", "--fail-on", "error", made.deb)
