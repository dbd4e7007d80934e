"""Puts the build for 64-bit Arm, under qemu-user, in the place of an installed copy's readers."""

import os
import re
import shutil
import subprocess

from harness import SOURCE

ARM_BUILD = os.environ.get("LONGPOLE_ARM_BUILD") and SOURCE / os.environ["LONGPOLE_ARM_BUILD"]

# qemu-user has neither perf nor ptrace, so the native program still does all the recording.
DISPATCH = """#!/bin/sh
case $1 in
report | export | diff | acrnalyze) exec qemu-aarch64 -L {root} {root}/longpole "$@" ;;
*) exec {native} "$@" ;;
esac
"""


def copy_with_libraries(root):
    """The tests' user may be unable to read the build."""
    sysroot = ARM_BUILD / "sysroot"
    loaded = subprocess.check_output(["qemu-aarch64", "-L", sysroot, "-E",
                                      "LD_TRACE_LOADED_OBJECTS=1", ARM_BUILD / "bin/longpole"])
    for library in re.findall(r"\s/(\S+) \(", loaded.decode()):
        (root / library).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(sysroot / library, root / library)
    for name in "bin/longpole", "lib/longpole/liblongpole-probe.so", "tests/workload":
        shutil.copy(ARM_BUILD / name, root)


def substitute_readers(tools):
    copy_with_libraries(tools / "arm")
    program = tools / "bin/longpole"
    native = program.rename(tools / "bin/native-longpole")
    program.write_text(DISPATCH.format(root=tools / "arm", native=native))
    program.chmod(0o755)
