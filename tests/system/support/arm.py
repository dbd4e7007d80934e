"""Puts the build for 64-bit Arm, under qemu-user, in the place of an installed copy's readers."""

import os
import re
import shlex
import shutil
import subprocess

from harness import SOURCE

ARM_BUILD = os.environ.get("LONGPOLE_ARM_BUILD") and SOURCE / os.environ["LONGPOLE_ARM_BUILD"]

# qemu-user has neither perf nor ptrace, so the native program still does all the recording.
DISPATCH = """#!/bin/sh
case $1 in
report | export | diff | acrnalyze) GCONV_PATH=${{GCONV_PATH:-{root}}} exec {reader} "$@" ;;
*) exec {native} "$@" ;;
esac
"""


def emulator(*folders):
    """The loader is in the first folder. Under qemu's -L, open("/") would give the sysroot."""
    return ["qemu-aarch64", f"{folders[0]}/ld-linux-aarch64.so.1",
            "--library-path", ":".join(map(str, folders))]


def copy_with_libraries(root):
    """The tests' user may be unable to read the build."""
    root.mkdir()
    folders = [ARM_BUILD / "sysroot" / lib / "aarch64-linux-gnu" for lib in ("lib", "usr/lib")]
    loaded = subprocess.check_output([*emulator(*folders), "--list", ARM_BUILD / "bin/longpole"])
    for library in re.findall(r"=> (.+) \(", loaded.decode()):
        shutil.copy(library, root)
    for name in "bin/longpole", "lib/longpole/liblongpole-probe.so", "tests/workload":
        shutil.copy(ARM_BUILD / name, root)
    for name in "gconv-modules", "UTF-16.so":
        shutil.copy(folders[1] / "gconv" / name, root)


def substitute_readers(tools):
    root = tools / "arm"
    copy_with_libraries(root)
    program = tools / "bin/longpole"
    native = program.rename(tools / "bin/native-longpole")
    reader = shlex.join([*emulator(root), f"{root}/longpole"])
    program.write_text(DISPATCH.format(reader=reader, native=native, root=root))
    program.chmod(0o755)
