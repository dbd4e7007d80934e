import errno
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from bench.browser import Browser
from bench.cgroup_tree import own_cgroup, perf_hierarchy

pytest.register_assert_rewrite("agents", "figures", "harness", "page", "playbooks", "profiles")

from arm import ARM_BUILD, substitute_readers  # noqa: E402
from harness import (  # noqa: E402
    BUILD,
    IN_GUEST,
    IS_ROOT,
    NO_LEAK_CHECK,
    SOURCE,
    USER,
    Shell,
    make_user_directory,
)
from page import Page  # noqa: E402
from playbooks import Ansible  # noqa: E402
from ssh_hosts import Hosts  # noqa: E402
from terminal import Terminal  # noqa: E402
from waits import find_unreported_wake_up  # noqa: E402

# `make test-quick` leaves out the folders that are about live jobs, and elsewhere each test that
# asks for the means to capture one, or for a viewer.
LIVE_FOLDERS = {"agent", "capture", "counters", "launch", "playbook", "real_jobs", "remote",
                "safety", "sampling"}
LIVE_FIXTURES = {"ansible", "browser", "hosts", "perf_works", "perfetto", "root", "shell",
                 "timing"}


def pytest_itemcollected(item):
    if item.path.parent.name not in LIVE_FOLDERS and LIVE_FIXTURES.isdisjoint(item.fixturenames):
        item.add_marker("quick")


@pytest.fixture(scope="session")
def tools():
    """An installed copy, moved after its installation, with the helper programs in its bin."""
    with tempfile.TemporaryDirectory(prefix="longpole-tests-") as name:
        root = Path(name)
        root.chmod(0o755)
        if IN_GUEST:  # where the build is read-only
            shutil.copytree(BUILD / "installed", root / "installed", symlinks=True,
                            copy_function=shutil.copy)
        else:
            subprocess.run(["cmake", "--install", BUILD, "--prefix", root / "installed"],
                           check=True, stdout=subprocess.DEVNULL)
        tools = (root / "installed").rename(root / "moved")
        for program in ("workload", "static-workload", "refuse_perf", "sandboxed", "timed_calls",
                        "kill_for", "fail_call", "libother_preload.so", "libfail_allocation.so"):
            shutil.copy(BUILD / "tests" / program, tools / "bin")
        if ARM_BUILD:
            substitute_readers(tools)
        make_user_directory(tools / "cache")
        yield tools


@pytest.fixture(scope="session")
def perf_works(tools):
    shell = Shell(tools, tools / "cache", 0)
    return "perf   works" in shell.call("longpole", "doctor").stdout


@pytest.fixture
def anywhere(tools):
    """A shell for tests whose outcome cannot depend on perf."""
    directory = Path(tempfile.mkdtemp(dir=tools.parent))
    directory.chmod(0o755)
    shell = Shell(tools, make_user_directory(directory / "home"), 0)
    yield shell
    shell.end_all()
    shutil.rmtree(directory)


@pytest.fixture(params=["perf", "no-perf"])
def shell(request, anywhere):
    if request.param == "perf":
        return request.getfixturevalue("sampler")
    if request.param == "ptrace":
        anywhere.always_capture("probe,proc,ptrace")
    elif not IN_GUEST:  # where the kernel itself refuses
        anywhere.perf_errno = errno.EPERM
    return anywhere


@pytest.fixture
def no_leak_check(anywhere):
    anywhere.environment |= NO_LEAK_CHECK


@pytest.fixture
def terminal(shell):
    """An interactive bash."""
    terminal = Terminal(shell, "bash", "--norc", "--noediting", "-i")
    terminal.expect("ready>")
    yield terminal
    terminal.hang_up()


@pytest.fixture
def sampler(anywhere, perf_works):
    """A shell for tests of native stacks."""
    if IN_GUEST:
        anywhere.uid = 0
    elif not perf_works:
        pytest.skip("this machine refuses perf to ordinary users")
    return anywhere


@pytest.fixture
def root(anywhere):
    if not IS_ROOT:
        pytest.skip("this needs root")
    anywhere.uid = 0
    return anywhere


@pytest.fixture(scope="session")
def bpf_works(tools):
    if not IS_ROOT:
        pytest.skip("this needs root")
    shell = Shell(tools, tools / "cache", 0)
    shell.uid = 0
    verdict = " ".join(shell.call("longpole", "doctor").stdout.partition("\nbpf")[2].split())
    if not verdict.startswith("works"):
        # Only a lack of means is a reason to skip. A program that the verifier refuses is a fault.
        assert "the kernel refused" not in verdict
        pytest.skip(f"bpf is {verdict}")
    for name in "waits", "slow", "outsider":
        shutil.copy(BUILD / "tests/waits", tools / "bin" / name)
    shutil.copy(tools / "bin/workload", tools / "bin/decoy")


@pytest.fixture
def bpf(bpf_works, root, request):
    if "timing" in request.fixturenames:
        request.getfixturevalue("timing").witnesses.append(
            lambda: find_unreported_wake_up(root.directory / "longpole.data"))
    return root


@pytest.fixture
def cgroup(root):
    """An empty one. It is removed with all that was made in it."""
    hierarchy = perf_hierarchy()
    if not hierarchy:
        pytest.skip("no cgroup can be made here")
    with own_cgroup(hierarchy) as path:
        trial = root.call("longpole", "stat", "-e", "migrations", "-G", path.name, "-d", "1ms")
        if "not permitted" in trial.stdout:
            pytest.skip("this machine refuses perf even to root")
        yield path
        root.end_all()


@pytest.fixture(params=["debian", "newest"])
def ansible(request, anywhere):
    """The newest runs with perf refused, so that a test covers both ways in two runs."""
    if request.param == "newest":
        anywhere.perf_errno = errno.EPERM
    return Ansible(anywhere, request.param)


@pytest.fixture
def debian_ansible(shell):
    return Ansible(shell, "debian")


@pytest.fixture
def hosts(anywhere):
    """They run as the test's own user. Add some, and give Ansible their inventory."""
    if not (BUILD / "sshd").exists() or not shutil.which("ssh-keygen"):
        pytest.skip("there is no sshd: `make test` unpacks one")
    folder = make_user_directory(anywhere.directory.parent / "hosts")
    with Hosts(folder, shutil.copy(BUILD / "sshd", folder), anywhere.argv()) as hosts:
        yield hosts


@pytest.fixture(scope="session")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def page(browser, anywhere):
    """Whatever a test does, the page logs no error and asks for no other file."""
    page = Page(browser, anywhere)
    yield page
    page.check_quiet()


@pytest.fixture(scope="session")
def build_workload(tools):
    """Builds the workload another way, as bin/NAME."""
    def build(name, compiler, *flags):
        if not shutil.which(compiler):
            pytest.skip(f"{compiler} is not installed")
        output = tools / "bin" / name
        if not output.exists():
            subprocess.run([compiler, "-D_GNU_SOURCE", "-pthread", *flags, "-o", output,
                            SOURCE / "tests/programs/workload.c"], check=True)
        return output
    return build


# Made once: an earlier test's killed process may still run it, and then it cannot be written.
@pytest.fixture(scope="session")
def setuid_workload(tools):
    """One that becomes the user `daemon`, whose uid is 1."""
    path = Path(shutil.copy(tools / "bin/workload", tools / "bin/setuid-workload"))
    if not IS_ROOT or os.statvfs(path).f_flag & os.ST_NOSUID:
        pytest.skip("making a setuid program needs root, and a file system that allows it")
    os.chown(path, 1, USER)
    path.chmod(0o4750)
    return path


@pytest.fixture
def two_cores():
    """A prefix that confines a command to two cores."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        pytest.skip("this needs two cores")
    return ["taskset", "-c", f"{cores[0]},{cores[1]}"]
