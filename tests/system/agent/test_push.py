"""Pushes by the agent and by `export`, to a stand-in on loopback."""

import json
import os
import shutil
import subprocess
import time
from collections import Counter

import pytest
from agents import FAST, Agent, busy, start_in
from built_jobs import Job
from profiles import build_split
from receivers import ACCEPT, HANG, Receiver
from recording_format import SECOND
from windows import PERIOD, write_window

SECRET = "s3cr3t-t0ken"


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


def push_trace(shell, url, *words, status=0):
    shell.run("sh", "-c", "/bin/true; /bin/true")
    return shell.call("longpole", "export", "--format", "otlp", "--push", url, *words,
                      status=status).stderr


def test_every_sample_arrives_once_with_its_labels(root, cgroup, receiver):
    build_split(root)
    job = start_in(root, cgroup / "web.service", "./split", "100000")
    root.write("headers", f"\ufeff# ours\r\nAuthorization: Bearer {SECRET}\r\nX-Scope-OrgID:7\r\n")
    receiver.start()
    agent = Agent(root, "-G", cgroup.name, *FAST, "--push", receiver.url + "/",
                  "--push-headers", "headers")
    agent.wait_for_more("pushes", 2)
    # A stopping agent gives its last pushes under a second, so none is left for then.
    job.kill()
    job.wait()
    agent.wait_for(lambda: not root.report("windows")["windows"][-1]["samples"])
    recorded = sum(row["cpu_ns"] for row in root.report("windows")["windows"])
    agent.wait_for(lambda: sum(weights.total() for _, weights in receiver.accepted) >= recorded)
    agent.stop()
    labels, _ = receiver.accepted[0]
    assert labels == {"__name__": "process_cpu", "service_name": "web", "command": "split",
                      "cgroup": f"{cgroup.name}/web.service", "host": os.uname().nodename}
    pushed = sum((weights for _, weights in receiver.accepted), Counter())
    assert pushed.total() == sum(row["cpu_ns"] for row in root.report("windows")["windows"])
    assert pushed["heavy"] > 0
    headers = receiver.requests[0][1]
    assert (headers["Authorization"], headers["X-Scope-OrgID"]) == (f"Bearer {SECRET}", "7")


def test_a_dead_and_then_hanging_server_delays_no_cycle(sampler, receiver):
    agent = Agent(sampler, *busy(sampler), *FAST, "--push", receiver.url, "--push-timeout", "1h")
    agent.wait_for_more("push_failures", 2)
    assert agent.log().count("cannot push") == 1
    receiver.start(HANG)
    agent.wait_for(lambda: receiver.requests)
    agent.wait_for_more(count=3)
    assert agent.total("pushes") == agent.total("cycle_failures") == 0
    agent.stop()
    assert "not pushed in time" in agent.log()


def test_the_agent_retries_what_may_pass_and_drops_the_rest(sampler, receiver):
    sampler.write("headers", f"Authorization: Bearer {SECRET}\n")
    receiver.start((401, {}, f"who is {SECRET}?"), (500, {}, "oops"), HANG)
    agent = Agent(sampler, *busy(sampler), *FAST, "--push", receiver.url,
                  "--push-headers", "headers", "--push-timeout", "2s")
    agent.wait_for_more("pushes")
    assert (agent.total("push_failures"), agent.total("dropped_pushes")) == (3, 1)
    agent.stop()
    bodies = [body for _, _, body in receiver.requests]
    assert bodies[0] != bodies[1] == bodies[2] == bodies[3]
    assert "HTTP 401: who is ***" in agent.log() and SECRET not in agent.log()


def test_a_large_profile_is_divided_within_the_limits(anywhere, receiver):
    samples = [(b"many", b"kworker/0:1", b"f%d" % i) for i in range(17000)]
    samples += [(b"odd\xff" * 600, b'a"\xfe', b"%04d" % i * 1000) for i in range(700)]
    write_window(anywhere.directory / "w", int(time.time()), 10, samples)
    receiver.start()
    anywhere.call("longpole", "export", "--format", "pprof", "--push", receiver.url, "w")
    assert len(receiver.requests) > 1
    assert {labels["command"] for labels, _ in receiver.accepted} == {"kworker", 'a"\ufffd'}
    assert sum(weights.total() for _, weights in receiver.accepted) == len(samples) * PERIOD


def test_profiles_that_share_their_labels_are_all_kept(anywhere, receiver):
    names = [b"kworker/0:1", b"kworker/1:0", b"a\xfe", b"a\xff"]
    samples = [(b"x" * 3000 + last, name, b"f") for name in names for last in (b"1", b"2")]
    write_window(anywhere.directory / "w", int(time.time()), 10, samples)
    receiver.start()
    anywhere.call("longpole", "export", "--format", "pprof", "--push", receiver.url, "w")
    assert sum(weights.total() for _, weights in receiver.accepted) == len(samples) * PERIOD


def test_each_window_has_its_own_time_and_an_old_one_holds_none_back(anywhere, receiver):
    now = int(time.time())
    windows = {(now - 1800, 10): 3, (now - 1795, 20): 5, (now - 60, 5): 7}
    for (start, seconds), count in {(now - 7200, 10): 1, **windows}.items():
        write_window(anywhere.directory / "w", start, seconds, [(b"web", b"nginx", b"f")] * count)
    receiver.start()
    result = anywhere.call("longpole", "export", "--format", "pprof", "--push", receiver.url, "w",
                           status=1)
    assert "3 of 4 requests were accepted" in result.stderr and "HTTP 400" in result.stderr
    assert {(date_ns / SECOND, duration_ns / SECOND): weights.total() / PERIOD
            for date_ns, duration_ns, weights in receiver.profiles.values()} == windows


def write_job(shell, first, *others, counts=0):
    job = Job(first, unix_ns=int(time.time()) * SECOND)
    for words in others:
        job.root.fork(words).exit()
    for i in range(counts):
        job.count(SECOND + i, 1, "cs", i)
    job.root.run(2000)
    job.save(shell)


def long_command_lines(count):
    return [[b"cc", *(b"-I/%d/%s" % (i, os.urandom(500).hex().encode()) for _ in range(17))]
            for i in range(count)]


def push_written(shell, receiver, status=0):
    """Returns the messages, and the spans that an export to a file has."""
    export = "longpole", "export", "--format", "otlp"
    message = shell.call(*export, "--push", receiver.url, status=status).stderr
    (resource,) = json.loads(shell.call(*export).stdout)["resourceSpans"]
    return message, [span for scope in resource["scopeSpans"] for span in scope["spans"]]


def by_id(spans):
    return sorted(spans, key=lambda span: span["spanId"])


def test_a_large_trace_arrives_whole_in_batches(anywhere, receiver):
    write_job(anywhere, *long_command_lines(300))
    receiver.start(ACCEPT, (503, {}, ""))
    message, spans = push_written(anywhere, receiver)
    assert not message and by_id(receiver.accepted) == by_id(spans)
    sizes = [len(body) for _, _, body in receiver.requests]
    assert sum(sizes) > 5 << 20 and max(sizes) < 1 << 20


@pytest.mark.parametrize("answer, others_arrive", [
    ((400, {}, ""), True), ((500, {}, ""), True), ((401, {}, ""), False),
    ((200, {}, '{"partialSuccess":{"rejectedSpans":1}}'), True)])
def test_a_refused_batch_holds_no_other_back(anywhere, receiver, answer, others_arrive):
    write_job(anywhere, *long_command_lines(150))
    receiver.start(ACCEPT, answer)
    message, _ = push_written(anywhere, receiver, status=1)
    assert f"{1 + others_arrive} of 3 requests were accepted" in message
    assert f"HTTP {answer[0]}" in message and len(receiver.requests) == 2 + others_arrive


def test_a_huge_span_is_shortened_and_that_is_said(anywhere, receiver):
    noise = [bytes(1 + byte % 31 for byte in os.urandom(100_000)) for _ in range(10)]
    write_job(anywhere, [b"sh"], [b"rm", *(b"%d" % i for i in range(250_000))], [b"echo", *noise],
              counts=40_000)
    receiver.start()
    message, spans = push_written(anywhere, receiver)
    assert "3 spans were too large" in message
    assert [(span["spanId"], len(span["attributes"])) for span in by_id(receiver.accepted)] == [
        (span["spanId"], len(span["attributes"])) for span in by_id(spans)]
    (job,) = [span for span in receiver.accepted if "events" in span]
    assert len(job["events"]) + job["droppedEventsCount"] == 40_000
    assert sum('"stringValue": "\\u2026"}]' in json.dumps(span) for span in receiver.accepted) >= 1


def test_a_trace_waits_as_long_as_it_is_asked_to(anywhere, receiver):
    receiver.start((429, {"Retry-After": "1"}, ""))
    assert push_trace(anywhere, receiver.url) == ""
    (first, _, _), (second, _, body) = receiver.requests
    assert second - first >= 1 and len(receiver.accepted) >= 4
    assert body.decode() == anywhere.call("longpole", "export", "--format", "otlp").stdout


@pytest.mark.parametrize("answer, cause", [
    ((500, {}, "broken"), "HTTP 500: broken"), ((413, {}, ""), "HTTP 413"),
    ((307, {"Location": "/v1/traces"}, ""), "HTTP 307"),
    ((503, {"Retry-After": "86400"}, ""), "HTTP 503"),
    ((200, {}, '{"partialSuccess":{"rejectedSpans":"2"}}'), "rejected some spans"),
])
def test_what_a_collector_refuses_is_not_sent_again(anywhere, receiver, answer, cause):
    receiver.start(answer)
    message = push_trace(anywhere, f"{receiver.url}/v1/traces?key={SECRET}", status=1)
    assert cause in message and SECRET not in message and len(receiver.requests) == 1


def test_tls_is_verified(anywhere, receiver):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    pem = anywhere.write("own.pem", subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-nodes", "-keyout", "-", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"],
        check=True, capture_output=True, text=True).stdout)
    receiver.start(certificate=pem)
    assert "--push-ca" in push_trace(anywhere, receiver.url, status=1)
    other_name = receiver.url.replace("127.0.0.1", "localhost")
    assert "certificate" in push_trace(anywhere, other_name, "--push-ca", pem, status=1)
    assert not receiver.requests
    assert push_trace(anywhere, receiver.url, "--push-ca", pem) == "" and receiver.accepted


@pytest.mark.parametrize("encoding, ending", [("utf-16", "\r\n"), ("utf-8-sig", "\r")])
def test_headers_may_be_saved_in_any_way(anywhere, receiver, encoding, ending):
    lines = ["# ours", "X-Scope-OrgID: 7"]
    (anywhere.directory / "headers").write_bytes(
        b"".join((line + ending).encode(encoding) for line in lines))
    receiver.start()
    push_trace(anywhere, receiver.url, "--push-headers", "headers")
    assert receiver.requests[0][1]["X-Scope-OrgID"] == "7"


def test_credentials_are_never_repeated(anywhere, receiver):
    in_url = push_trace(anywhere, receiver.url.replace("//", f"//me:{SECRET}@"), status=2)
    anywhere.write("headers", f"\n{SECRET}\n")
    in_file = push_trace(anywhere, receiver.url, "--push-headers", "headers", status=1)
    assert "--push-headers" in in_url and "line 2" in in_file and SECRET not in in_url + in_file
