"""Opening a recording. Each kind that a release wrote still opens whole."""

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


def holds(found, expected):
    """Later releases may add fields."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.mark.parametrize("name", ["format-1", "format-1-no-perf", "format-1-stacks"])
def test_format_1_still_opens_whole(anywhere, name):
    stored = SOURCE / "tests/data" / name
    (anywhere.directory / "old").write_bytes(stored.with_suffix(".data").read_bytes())
    assert anywhere.call("longpole", "report", "old").stderr == ""
    assert holds(anywhere.report("old"), json.loads(stored.with_suffix(".json").read_text()))


def test_compressed_recordings_are_told_by_content(anywhere):
    data = (SOURCE / "tests/data/format-1.data").read_bytes()
    (anywhere.directory / "longpole.data").write_bytes(data)
    (anywhere.directory / "a").write_bytes(gzip.compress(data))
    anywhere.call("zstd", "-q", "longpole.data", "-o", "b")
    assert anywhere.report("a") == anywhere.report("b") == anywhere.report()


def test_a_newer_format_is_refused_by_name(anywhere):
    data = (SOURCE / "tests/data/format-1.data").read_bytes()
    (anywhere.directory / "longpole.data").write_bytes(data[:16] + b"\2" + data[17:])
    message = anywhere.call("longpole", "report", status=1).stderr
    assert "recording format 2" in message and "newer longpole" in message


@pytest.mark.parametrize("text, cause", [("", "is empty"), ("hello", "not a longpole recording")])
def test_other_files_are_refused(anywhere, text, cause):
    anywhere.write("other", text)
    assert cause in anywhere.call("longpole", "report", "other", status=1).stderr
