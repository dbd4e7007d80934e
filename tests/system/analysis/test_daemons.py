"""The daemons that `run --also` joined: their accounts, the path, steps and predictions."""

import pytest
import recording_format as kinds
from built_builds import predict
from built_jobs import MS, Job, each_way, in_ms, path
from recording_format import UNKNOWN


def compile_through_server(seen, own=0, child=400):
    """`xargs` runs two clients in turn. For each the server works, and then runs a compiler."""
    job = Job("xargs -P1 client", seen, cores=4)
    server, socket = job.daemon("cached", used=5000), job.object("tcp", "127.0.0.1:4226")
    for name in "ab":
        client = job.root.fork(f"client {name}.c").run(50)
        server.wait_for(client, "network").run(own)
        if child:
            server.call(f"cc1 {name}.c", child)
        job.root.wait(client.wait_in("read", server, on=socket, peer=server).run(50).exit())
    server.block(100, "network")
    return job


@each_way
def test_the_path_goes_through_a_daemon_and_back(anywhere, seen):
    report = compile_through_server(seen, own=100).report(anywhere)
    assert path(report) == [step for name in "ab" for step in [
        (f"client {name}.c", "running", 50), ("cached", "running", 100),
        (f"cc1 {name}.c", "running", 400), (f"client {name}.c", "running", 50)]]
    assert in_ms([report["job"]], "cpu_ns", "daemon_cpu_ns") == [(1200, 1000)]
    assert [row["label"] for row in report["processes"] if row["daemon"] == 1] == [
        "cached", "cc1 a.c", "cc1 b.c"]
    assert in_ms(report["steps"], "cpu_ns") == [(500,), (500,)]
    assert "still_running" not in report.kinds("gaps")
    text = anywhere.text()
    assert "cc1 a.c (daemon)" in text and "1.00 s of it in daemons" in " ".join(text.split())
    assert not any("`cached` ran" in finding["message"] for finding in report["findings"])


@each_way
@pytest.mark.parametrize("worker, own, child", [("cc1", 0, 400), ("cached", 400, 0)])
def test_a_daemons_work_is_its_clients_in_a_replay(anywhere, seen, worker, own, child):
    job = compile_through_server(seen, own, child)
    for question, ms in [(["--jobs", "2"], 500), (["--jobs", "2", "--cores", "1"], 1000),
                         (["--faster", f"{worker}=2"], 600)]:
        assert predict(anywhere, job, *question) == pytest.approx(ms, rel=0.05)


@each_way
def test_work_that_nobody_waited_for_stays_off_the_path(anywhere, seen):
    job = Job("client", seen, cores=2)
    server = job.daemon("cached").run(600)
    job.root.sleep(400).wait_in("read", server, on=job.object("unix", "/run/s"), peer=server)
    job.root.run(100)
    server.run(100)
    assert path(job.report(anywhere)) == [("client", "timer", 400), ("cached", "running", 200),
                                          ("client", "running", 100)]


@pytest.mark.parametrize("name, facts, option", [
    ("sccache", (True,), "`--also sccache`"), ("python3", (True, 77), "`--also 77`"),
    ("postgres", (UNKNOWN,), None)])
def test_a_finding_suggests_a_server_that_can_be_joined(anywhere, name, facts, option):
    job = Job("client")
    socket = job.object("unix", "/run/s")
    job.add(500 * MS, kinds.PEER, job.root.track, socket.number, 0, *facts, text=name)
    job.root.wait_in("read", 1000, on=socket)
    message = job.report(anywhere).row("findings", "slow_reply")["message"]
    assert option in message if option else "--also" not in message
