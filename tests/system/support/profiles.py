"""Building the programs that are sampled, and reading their profiles."""

import shutil
import subprocess
from collections import Counter

import pytest
from harness import SOURCE


def compile_to(shell, name, compiler, *arguments):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    subprocess.run([compiler, "-o", name, *arguments], cwd=shell.directory, check=True)
    return shell.directory / name


def build_split(shell, name="split", *flags):
    return compile_to(shell, name, "gcc", "-O2", "-fomit-frame-pointer", "-pthread", *flags,
                      SOURCE / "tests/programs/split.c")


def share(report, name, column="total_samples"):
    """Of all samples, in percent."""
    found = sum(row[column] for row in report["functions"] if row["name"] == name)
    return 100 * found / report["profile"]["samples"]


def whole_share(report):
    return 100 * report["profile"]["complete_stacks"] / report["profile"]["samples"]


def stacks(shell, *arguments):
    lines = shell.call("longpole", "export", "--format", "folded", *arguments).stdout.splitlines()
    counts = Counter()
    for line in lines:
        stack, _, count = line.rpartition(" ")
        counts[tuple(stack.split(";"))] += int(count)
    return counts


def commonest_stack(shell, *arguments):
    return stacks(shell, *arguments).most_common(1)[0][0]
