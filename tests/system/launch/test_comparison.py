"""Real jobs, run bare and recorded, give the same status, output, files and leftover processes."""

import os
import re
import shutil
import signal

import pytest
from harness import PYTHON, TIMEOUT, need, processes_in, wait_until


def outcome(shell, files, prefix, script, leftovers):
    """Each run has the same folder, since some tools write its path into their files."""
    root = shell.directory / "run"
    shutil.rmtree(root, ignore_errors=True)
    shell.call("mkdir", "-p", *{f"run/job/{os.path.dirname(name)}" for name in [*files, "."]})
    for name, text in files.items():
        shell.call("install", shell.write("source", text), f"run/job/{name}")
    process = shell.start("env", "-C", "run/job", "SOURCE_DATE_EPOCH=1000000000",
                          *prefix, "bash", "-c", script)
    output = process.communicate(timeout=3 * TIMEOUT)
    wait_until(lambda: len(processes_in(root)) == leftovers)
    left = processes_in(root)
    for pid in left:
        os.kill(pid, signal.SIGKILL)
    written = {path.relative_to(root): path.read_bytes() for path in root.rglob("*")
               if path.is_file() and path != root / "job/longpole.data"}
    return process.returncode, *output, written, sorted(left.values())


def compare(shell, script, files=None, leftovers=0):
    bare = outcome(shell, files or {}, [], script, leftovers)
    recorded = outcome(shell, files or {}, ["longpole", "run", "-q", "--"], script, leftovers)
    for ours, theirs in zip(recorded, bare):
        assert ours == theirs
    assert shell.report("run/job/longpole.data")["job"]["complete"]
    status, out, err, written, _ = bare
    assert status == 0, out + err
    return out, written


PACKAGE = {
    "hello.c": "int main(void) { return 0; }\n",
    "Makefile": "hello:\nclean:\n\trm -f hello\n"
                "install:\n\tinstall -D hello $(DESTDIR)/usr/bin/hello\n",
    "debian/rules": "#!/usr/bin/make -f\n%:\n\tdh $@\n",
    "debian/source/format": "3.0 (quilt)\n",
    "debian/changelog": "hello (1-1) unstable; urgency=low\n\n  * First.\n\n"
                        " -- Tests <tests@example.org>  Sun, 09 Sep 2001 01:46:40 +0000\n",
    "debian/control": "Source: hello\nMaintainer: Tests <tests@example.org>\n"
                      "Build-Depends: debhelper-compat (= 13)\n\n"
                      "Package: hello\nArchitecture: any\nDescription: nothing\n",
}


def test_a_debian_package_build(shell):
    need("dh")
    need("fakeroot")
    # The .buildinfo has the time of the build, and the .changes its checksum.
    _, written = compare(shell, """set -e
        tar --mtime=@0 -cJf ../hello_1.orig.tar.xz hello.c Makefile
        dpkg-buildpackage -d -J1 -us -uc
        rm ../*.buildinfo ../*.changes""", PACKAGE)
    assert {".deb", ".dsc"} <= {path.suffix for path in written}


def test_git(shell):
    need("git")
    out, _ = compare(shell, """set -e
        export GIT_{AUTHOR,COMMITTER}_{NAME=tests,EMAIL=tests@example.org,DATE=2001-09-09T01:46Z}
        git init -qb main; git add -A; git commit -qm first
        for i in 1 2 3 4; do echo $i >n; git add -A; git commit -qm $i; done
        git bisect start HEAD HEAD~4; git bisect run grep -qs '[12]' n; git bisect reset
        git clone -q --no-local . copy; git -C copy gc -q; git -C copy log --oneline | head -1
        git -c alias.die='!kill -TERM $$' die || echo $?
        git status --porcelain; git clean -ffdx; git ls-files; rm -rf .git""", {"file": "text"})
    assert "is the first bad commit" in out


def test_the_job_control_of_bash(shell):
    out, _ = compare(shell, """exec 2>/dev/null; set -m
        until_stopped() { until [ -n "$(jobs -s)" ]; do sleep 0.01; done; }
        sleep 100 | cat & kill -STOP %1; until_stopped; bg >/dev/null; kill %1; wait %1; echo $?
        sh -c 'kill -TSTP $$; exit 3' & until_stopped; bg >/dev/null; wait $!; echo $?
        (trap 'exit 4' TERM; kill 0; exit 5); echo $?
        set +m; sleep 100 >/dev/null 2>&1 & disown
        until read -r name </proc/$!/comm && [ "$name" = sleep ]; do sleep 0.01; done
        trap 'echo group' WINCH; kill -WINCH -- -$$; echo end""", leftovers=1)
    assert out.split() == ["143", "3", "4", "group", "end"]


# Those left out take most of the time, in sleeps and in stress.
@pytest.mark.parametrize("tests", ["test_fcntl", "test_subprocess -i '*NoPoll*' -i '*timeout*'",
                                   "test_signal -i '*Stress*' -i '*Siginterrupt*' -i '*Itimer*'"],
                         ids=lambda tests: tests.split()[0])
def test_the_tests_of_cpython(anywhere, tests):
    if anywhere.start(PYTHON, "-c", "import test.test_signal").wait():
        pytest.skip("CPython's tests are not installed")
    out, _ = compare(anywhere, f"{PYTHON} -B -m test -v {tests} 2>&1 | "
                     r"grep -E '^test_|^(ok|FAIL|ERROR)' | sed '/ passed in /d; s/0x[0-9a-f]*//g'")
    assert len(re.findall(r"\bok$", out, re.MULTILINE)) > 5
