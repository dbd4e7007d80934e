"""The agent's metrics, as Prometheus and ill-mannered clients find them."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import urllib.error
import urllib.parse

import pytest
from agents import COUNTING, DIRECT, FAST, Agent, idle, parse_metrics, start_in
from harness import BUILD, PYTHON, TIMEOUT, wait_until

# It keeps its CPU time at this share of the time since it began, in small steps.
PACED = """
import sys, time
start, used = time.monotonic(), time.process_time()
while True:
    if time.process_time() - used > float(sys.argv[1]) * (time.monotonic() - start):
        time.sleep(0.002)
"""


def promtool(*words, **options):
    if not (BUILD / "promtool").exists():
        pytest.skip("there is no Prometheus: `make test` unpacks one")
    done = subprocess.run([BUILD / "promtool", *words], capture_output=True, timeout=TIMEOUT,
                          **options)
    assert done.returncode == 0, done


def start_prometheus(shell, agent):
    """With the shipped configuration and rules, sped up. Returns a function that queries it."""
    shipped = shell.tools / "share/longpole/agent"
    promtool("check", "config", shipped / "prometheus.yml")
    shutil.copy(BUILD / "prometheus", shell.directory)
    shell.write("rules.yml", (shipped / "rules.yml").read_text().replace("[10m]", "[6s]"))
    shell.write("prometheus.yml", "global: {evaluation_interval: 200ms}\n" + (
        shipped / "prometheus.yml").read_text().replace("30s", "200ms").replace(
            "127.0.0.1:9477", agent.address))
    log = shell.directory / "prometheus.log"
    with log.open("w") as file:
        shell.start("./prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb",
                    "--web.listen-address=127.0.0.1:0", stderr=file)
    wait_until(lambda: "ready to receive" in log.read_text())
    address = re.search(r'"Listening on" address=(\S+)', log.read_text()).group(1)

    def query(expression):
        url = f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}"
        with DIRECT.open(url, timeout=TIMEOUT) as reply:
            return {row["metric"].get("cgroup"): float(row["value"][1])
                    for row in json.load(reply)["data"]["result"]}
    return query


def test_prometheus_finds_the_planted_shares_under_a_duty_cycle(root, cgroup, timing):
    planted = {f'{cgroup.name}/a\\x2db "c".scope': 0.1, f"{cgroup.name}/é{{,}}": 0.25}
    for name, share in planted.items():
        start_in(root, cgroup.parent / name, PYTHON, "-c", PACED, str(share))
    agent = Agent(root, "-G", f"{cgroup.name}/*", "--interval", "500ms", "--duration", "200ms")
    query = start_prometheus(root, agent)
    wait_until(lambda: query("count_over_time(longpole_sampled_seconds_total[1m]) > 35"))
    shares = query("longpole:cpus_used:ratio_rate10m")
    assert shares.keys() == planted.keys()
    with timing:
        assert shares == pytest.approx(planted, abs=0.03)
    assert query("longpole:sampled_cpus_used:ratio_rate10m").keys() == planted.keys()
    assert query("sum(resets(longpole_cpu_seconds_total[1m]))") == {None: 0}
    agent.stop()


def test_sixty_cgroups_with_awkward_names(root, cgroup):
    names = [b"tab\there", b"back\\slash", b'quo"te', b"bad\xff", b"bad\xfe"]
    for name in names + [b"%d" % number for number in range(55)]:
        os.mkdir(bytes(cgroup) + b"/" + name)
    events = ("task-clock,cpu-clock,page-faults,minor-faults,major-faults,context-switches,"
              "cpu-migrations,alignment-faults,emulation-faults,page-faults:u")
    agent = Agent(root, "-G", f"{cgroup.name}/*", "--mode", "stat", "-e", events,
                  "--duration", "50ms", "--textfile", "agent.prom")
    agent.wait_for(lambda: agent.total("cycles"))
    with agent.get("/metrics") as reply:
        assert reply.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
        served = reply.read()
    agent.stop()
    textfile = root.directory / "agent.prom"
    assert textfile.stat().st_mode & 0o777 == 0o644
    for text in served, textfile.read_bytes():
        promtool("check", "metrics", input=text)
        series = [name for name in parse_metrics(text.decode())
                  if name.startswith(("longpole_events_total", "longpole_cpu_seconds_total"))]
        assert len(series) == 600 and len(text) < 1e6


def test_bad_clients_stop_neither_cycles_nor_scrapes(anywhere):
    agent = Agent(anywhere, *idle(anywhere), *COUNTING, *FAST)
    host, port = agent.address.split(":")
    assert host == "127.0.0.1"
    requests = [b"GET /metrics HTTP/1.1\r\nX-Slow: "] * 100 + [
        b"", b"\0\xff\r\n\r\n", b"GET /" + b"x" * 50000, b"GET /metrics HTTP/9.9\r\n\r\n",
        b"POST /metrics HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n",
        b"GET /metrics HTTP/1.1\r\n\r\n" * 100]
    clients = [socket.create_connection((host, int(port))) for _ in requests]
    for client, request in zip(clients, requests):
        with contextlib.suppress(ConnectionError):
            client.send(request)
    agent.wait_for_more(count=2)
    assert agent.get("/healthz").read() == b"ok\n" and agent.total("cycle_failures") == 0
    with pytest.raises(urllib.error.HTTPError, match="404"):
        agent.get("/other")
    taken = anywhere.call("longpole", "agent", "--dir", "other", *idle(anywhere), *COUNTING,
                          "--listen", port, status=1)
    assert "already in use" in taken.stderr
    agent.stop()
    for client in clients:
        client.close()
