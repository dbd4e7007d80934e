"""Runs playbooks under `run --remote`, and reads what they printed and left."""

import json
import re

REMOTE = "-q", "--remote"
RESULT = re.compile(r"^(?:ok|changed|fatal): \[(\w+)[^]\n]*\]:? ?(?:\S+! )?=> (\{.*\})$", re.M)


def results(done):
    """What `ansible-playbook -v` printed, as a list for each host."""
    by_host = {}
    for host, result in RESULT.findall(done.stdout):
        by_host.setdefault(host, []).append(json.loads(result))
    return by_host


def leftovers(hosts):
    return sorted(name for name, host in hosts.by_name.items() if any(host.home.glob(".longpole*")))


def recorded_hosts(report):
    return {process["host"] for process in report["processes"]} - {None}


def write_program(shell, name, script):
    path = shell.write(name, f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path
