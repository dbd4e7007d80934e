"""Reads the .cpuprofile that `node --cpu-prof` writes."""

import json
from collections import Counter
from collections.abc import Iterator


def stacks(text: str) -> Iterator[tuple[list[str], float]]:
    profile = json.loads(text)
    names = {node["id"]: node["callFrame"]["functionName"] for node in profile["nodes"]}
    callers = {child: node["id"] for node in profile["nodes"] for child in node.get("children", ())}
    for node, count in Counter(profile["samples"]).items():
        functions = []
        while node in callers:
            functions.append(names[node])
            node = callers[node]
        yield functions, count
