"""A cgroup of our own with a CPU quota, in either version of cgroups."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Optional

from bench.cgroup_tree import own_cgroup

PERIOD_US = 100_000


def cpu_hierarchy() -> Optional[Path]:
    """Where such a cgroup can be made, if anywhere."""
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, path, kind, options, *_ = line.split()
        if kind == "cgroup2":
            options = Path(path, "cgroup.subtree_control").read_text()
        if (kind.startswith("cgroup") and "cpu" in options.replace(",", " ").split()
                and os.access(path, os.W_OK)):
            return Path(path)
    return None


@contextmanager
def cgroup_with_quota(cores: float) -> Iterator[Path]:
    hierarchy = cpu_hierarchy()
    assert hierarchy
    quota_us = round(cores * PERIOD_US)
    with own_cgroup(hierarchy) as cgroup:
        if (cgroup / "cpu.max").exists():
            (cgroup / "cpu.max").write_text(f"{quota_us} {PERIOD_US}")
        else:
            (cgroup / "cpu.cfs_period_us").write_text(str(PERIOD_US))
            (cgroup / "cpu.cfs_quota_us").write_text(str(quota_us))
        yield cgroup
