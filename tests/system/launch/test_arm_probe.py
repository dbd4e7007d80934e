"""The probe for 64-bit Arm, whose system calls and vfork are in assembly, under qemu-user."""

import pytest
from arm import ARM_BUILD, emulator

pytestmark = pytest.mark.skipif(not ARM_BUILD, reason="only `make test-aarch64` has an Arm build")


@pytest.mark.parametrize("call", ["fork", "vfork", "posix_spawn"])
def test_forks_are_timed(anywhere, call):
    root = anywhere.tools / "arm"
    # This env is static, so no probe can undo its work. The emulator then has none of its own.
    anywhere.run("busybox", "env", "-u", "LD_PRELOAD",
                 *emulator(root), "--preload", root / "liblongpole-probe.so",
                 root / "workload", "start", "0", "3", call, "static-workload", "burn", "0",
                 flags=("-q", "--capture", "probe"))
    report = anywhere.report()
    assert report["forks"]["timed"] == 3
    assert report["processes"][0]["argv"][:2] == [f"{root}/workload", "start"]
