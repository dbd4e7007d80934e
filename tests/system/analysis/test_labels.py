"""What a label owes to the rest of its job: folders, a compiler's file and a worker's number."""

import json

import pytest
from built_jobs import Job

HASH = "-2fcde2d2fae46d38"
WORKER = "python3 -u -c 'import sys;exec(eval(sys.stdin.readline()))'"


def build(root, runs, ms=100):
    """Each run is a folder, which may start from the root, and a command."""
    job = Job("sh build.sh")
    job.root.chdir(root)
    for folder, command in runs:
        child = job.root.fork(command.format(root=root))
        child.chdir(folder if folder[0] == "/" else f"{root}/{folder}")
        job.root.wait(child.run(ms).exit())
    return job


def labels(report):
    return [process["label"] for process in report["processes"][1:]]


CASES = {
    "the shortest path that differs": [
        (".", "cc -c src/a/util.c", "cc a/util.c"), (".", "cc -c src/b/util.c", "cc src/b/util.c"),
        (".", "cc -c lib/b/util.c", "cc lib/b/util.c"), (".", "cc -c util.c", "cc util.c"),
        (".", "cc -c src/a/only.c", "cc only.c")],
    "only the working directory differs": [
        ("a", "cc -c util.c", "cc a/util.c"), ("b", "ccache cc -c util.c", "ccache cc util.c"),
        ("WebAssembly", "cc -c util.c", "cc WebAssembly/util.c"), (".", "make all", "make all"),
        ("a", "make all", "make all (in a)"), ("b", "make check", "make check")],
    "one file by several paths": [
        (".", "cc -c a/util.c", "cc util.c"), ("a", "cc -c ./util.c", "cc util.c"),
        ("b", "cc -c ../a//util.c", "cc util.c"), ("/", "cc -c {root}/a/util.c", "cc util.c"),
        (".", "/bin/tool", "tool"), (".", "/usr/bin/tool", "tool")],
    "scripts, programs and shell code": [
        ("ui", "node build.js", "node ui/build.js"),
        (".", "node api/build.js", "node api/build.js"),
        (".", "a/check", "a/check"), ("b", "./check", "b/check"),
        (".", "sh -c 'cd a; cc x.c'", "sh -c cd a; cc x.c"),
        ("a", "sh -c 'cc y.c'", "sh -c cc a/y.c"), ("b", "sh -c 'cc y.c'", "sh -c cc b/y.c")],
    "temporary folders are all one": [
        (".", "cc /tmp/cgVPCijg/t.c", "cc t.c"), (".", "cc /tmp/tmp.a1B2c3D4e5/t.c", "cc t.c"),
        ("out/TryCompile-TDAj03", "cc t.c", "cc t.c")],
    "a folder that may be a secret": [
        (".", "cc a/t.c", "cc a/t.c"), (".", "cc aB3dE5fG7hJ9kL/t.c", "cc */t.c")],
    "workers": [
        (".", WORKER, "python3 xdist worker gw0"), (".", WORKER, "python3 xdist worker gw1")],
}


@pytest.mark.parametrize("runs", CASES.values(), ids=CASES)
def test_labels_are_the_same_in_any_checkout(anywhere, runs):
    for root in ("/home/ann/shop", "/tmp/tmp.Xy12Ab34Cd/w"):
        job = build(root, [run[:2] for run in runs])
        assert labels(job.report(anywhere)) == [run[2] for run in runs]


def test_a_compilers_helpers_go_by_its_work(anywhere):
    job = Job("cargo build")
    rustc = job.root.fork(f"rustc --crate-name build_script_build --out-dir t/build/ring{HASH}")
    cc = rustc.fork(f"cc -o t/build/ring{HASH}/build_script_build{HASH}")
    cc.call(f"ld -o t/build/ring{HASH}/build_script_build{HASH}", 100)
    rustc.wait(cc.exit()).write(f"/w/t/build/ring{HASH}/build_script_build{HASH}")
    gcc = job.root.wait(rustc.exit()).fork("gcc a.c -o app").call("as -o /tmp/ccBeLif2.o", 100)
    report = job.root.wait(gcc.call("ld -o app", 100).exit()).job.report(anywhere)
    assert labels(report) == ["rustc ring (build script)", "cc ring (build script)",
                              "ld ring (build script)", "gcc a.c", "as a.c", "ld app"]
    assert report["steps"][0]["label"] == "rustc ring (build script)"


def test_a_wrapper_and_its_command_are_one_run(anywhere):
    job = Job("sh ci.sh")
    job.root.wait(job.root.fork("timeout 9 prog").run(10).call("prog", 990).exit())
    job.save(anywhere)
    text = anywhere.call("longpole", "report").stdout
    assert "\n  prog  " in text and "\n  timeout  " in text and "×" not in text


@pytest.mark.parametrize("old, effects", [
    (["a", "b"], {"cc a/util.c": 100, "cc b/util.c": 100}),
    (["a"], {"cc a/util.c": 100, "cc b/util.c": 200}),
])
def test_diff_matches_files_across_checkouts(anywhere, old, effects):
    command = "cc -c {root}/%s/util.c"
    build("/srv/one", [(".", command % name) for name in old]).save(anywhere, "old.data")
    build("/tmp/tmp.Xy12Ab34Cd", [(".", command % name) for name in "ab"], 200).save(anywhere)
    diff = anywhere.call("longpole", "diff", "--json", "old.data", "longpole.data")
    rows = json.loads(diff.stdout)["commands"]
    assert {row["name"]: row["effect"] / 1e6 for row in rows if row["effect"]} == effects


@pytest.mark.parametrize("name, ms", [("cc a/util.c", 300), ("cc util.c", 200), ("make all", 200)])
def test_a_name_with_no_folder_stands_for_all(anywhere, name, ms):
    build("/w", [(folder, command) for folder in "ab"
                 for command in ("cc -c util.c", "make all")]).save(anywhere)
    answer = json.loads(anywhere.call("longpole", "whatif", "--json", "--without", name).stdout)
    assert answer["predicted_wall_ns"] == ms * 1e6
