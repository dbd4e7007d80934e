"""Each kind of recording that a release wrote still opens whole."""

import gzip
import json
import shutil

import pytest
from harness import SOURCE

STORED = sorted((SOURCE / "tests/data").glob("*/*.json.gz"))

# What was observed, and not what is worked out from it, which a later release may do better.
FACTS = {
    "job": "argv exit_code signal wall_ns complete capture cores",
    "profile": "samples complete_stacks events",
    "processes": "id parent pid argv cwd start_ns end_ns exit_code signal peak_rss_bytes span",
    "spans": "id parent kind name host status start_ns end_ns unfinished path module attributes",
    "functions": "event name kind module file self_samples total_samples self_period",
    "thread_names": "event name samples period",
    "binaries": "path build_id",
    "counters": "event name cgroup scope time_ns duration_ns value state running_ns unit",
    "windows": "name start_ns end_ns complete samples",
    "cgroups": "name samples",
    "vms": "cpu owner ns wait_ns slices",
    "vm_threads": "owner tid name role ns wait_ns",
}


def facts_in(report, table):
    rows = report[table] if isinstance(report[table], list) else [report[table] or {}]
    return sorted(json.dumps({key: row.get(key) for key in FACTS[table].split()}) for row in rows)


@pytest.mark.parametrize("stored", STORED, ids=lambda path: f"{path.parent.name}/{path.name[:-8]}")
def test_it_still_opens_whole(anywhere, stored):
    then = json.loads(gzip.decompress(stored.read_bytes()))
    name = stored.name.removesuffix(".json.gz")
    name += "" if (stored.parent / name).is_dir() else ".data"
    shutil.copytree(stored.parent, anywhere.directory / "old")
    assert anywhere.call("longpole", "report", f"old/{name}").stderr == ""
    now = anywhere.report(f"old/{name}")
    assert then["processes"] or then["counters"] or then["vms"]
    assert now["source"] == now["source"] | then["source"]
    for table in FACTS:
        assert facts_in(now, table) == facts_in(then, table), table
    assert not {"damaged", "incomplete", "samples_undefined"} & set(now.kinds("gaps"))
