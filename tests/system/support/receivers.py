"""A loopback stand-in for Pyroscope and an OTLP collector, which keeps their default limits."""

import base64
import gzip
import json
import re
import ssl
import threading
import time
import uuid
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG, ACCEPT = "hang", None


def take_varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7f) << shift
        shift, at = shift + 7, at + 1
    return value | data[at] << shift, at + 1


def fields_of(message):
    fields, at = defaultdict(list), 0
    while at < len(message):
        tag, at = take_varint(message, at)
        value, at = take_varint(message, at)
        if tag & 7 == 2:
            value, at = message[at:at + value], at + value
        fields[tag >> 3].append(value)
    return fields


def numbers_in(values):
    """Of a repeated field, packed or not."""
    for value in values:
        at = 0
        while isinstance(value, bytes) and at < len(value):
            number, at = take_varint(value, at)
            yield number
        if isinstance(value, int):
            yield value


def check_profile(plain):
    """Returns the nanoseconds of each innermost function, the date and the duration."""
    profile = fields_of(plain)
    strings = [text.decode() for text in profile[6]]
    types = [[strings[fields_of(kind)[i][0]] for i in (1, 2)] for kind in profile[1] + profile[11]]
    assert strings[0] == "" and types == [["cpu", "nanoseconds"]] * 2
    assert len(plain) <= 4 << 20 and 0 < len(profile[2]) <= 16000
    assert -600 < time.time() - profile[9][0] / 1e9 < 3600
    mappings = {fields_of(mapping)[1][0] for mapping in profile[3]}
    functions = {f[1][0]: strings[f[2][0]] for f in map(fields_of, profile[5])}
    names = {}
    for location in map(fields_of, profile[4]):
        assert set(location[2]) <= mappings
        names[location[1][0]] = functions[fields_of(location[4][0])[1][0]]
    assert 0 not in mappings | functions.keys() | names.keys()
    weights = Counter()
    for sample in map(fields_of, profile[2]):
        stack = [names[number] for number in numbers_in(sample[1])]
        (value,) = numbers_in(sample[2])
        assert len(stack) <= 1000
        weights[stack[0]] += value
    return weights, profile[9][0], profile[10][0]


def check_push(receiver, request):
    """Like the server, it drops a profile whose labels and millisecond it has had before."""
    found, size = [], 0
    for series in request["series"]:
        labels = {label["name"]: label["value"] for label in series["labels"]}
        assert len(labels) == len(series["labels"]) <= 30
        assert labels["__name__"] == "process_cpu" and labels["service_name"]
        for name, value in labels.items():
            assert re.fullmatch(r"[A-Za-z_][\w.]*", name) and len(value.encode()) <= 2048
            size += len(name) + len(value.encode())
        for sample in series["samples"]:
            uuid.UUID(sample["ID"])
            plain = gzip.decompress(base64.b64decode(sample["rawProfile"], validate=True))
            size += len(plain)
            found.append((labels, *check_profile(plain)))
    assert size <= 2_000_000
    for labels, weights, date_ns, duration_ns in found:
        key = frozenset(labels.items()), date_ns // 10**6
        if key not in receiver.profiles:
            receiver.profiles[key] = date_ns, duration_ns, weights
            receiver.accepted.append((labels, weights))


def check_traces(receiver, request):
    spans = [span for resource in request["resourceSpans"] for scope in resource["scopeSpans"]
             for span in scope["spans"]]
    for span in spans:
        assert re.fullmatch("[0-9a-f]{32}/[0-9a-f]{16}", f"{span['traceId']}/{span['spanId']}")
        assert span["startTimeUnixNano"].isdigit() and isinstance(span["kind"], int)
    receiver.accepted += spans


class Handler(BaseHTTPRequestHandler):
    CHECKS = {"/push.v1.PusherService/Push": check_push, "/v1/traces": check_traces}

    def do_POST(self):
        receiver = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        receiver.requests.append((time.monotonic(), self.headers, body))
        answer = (receiver.script.pop(0) if receiver.script else ACCEPT) or self.accept(body)
        if answer == HANG:
            receiver.is_closing.wait()
            return
        status, headers, text = answer
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def accept(self, body):
        try:
            assert self.headers["Content-Type"] == "application/json"
            assert len(body) <= 4 << 20
            self.CHECKS[self.path](self.server, json.loads(body.decode()))
        except (AssertionError, LookupError, ValueError) as fault:
            return 400, {}, repr(fault)
        return 200, {}, "{}"

    def log_message(self, *arguments):
        pass


class Receiver(ThreadingHTTPServer):
    """It gives the answers in `script` first. Until it is started, it refuses connections."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests, self.accepted = [], [], []
        self.profiles = {}
        self.is_closing = threading.Event()
        self.thread = threading.Thread(target=self.serve_forever, args=[0.02])

    def start(self, *script, certificate=None):
        self.script = list(script)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http", "https")
        self.server_activate()
        self.thread.start()

    def server_close(self):
        self.is_closing.set()
        if self.thread.is_alive():
            self.shutdown()
        super().server_close()
