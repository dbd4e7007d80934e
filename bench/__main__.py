"""python3 -m bench BUILD_DIRECTORY [--rounds-scale X] [CASE...]"""

import argparse
import tempfile
from pathlib import Path

from bench import overhead, size
from bench.acrn import acrn
from bench.agent import agent, agent_cycle, agent_python, agent_soak
from bench.cgroups import cgroups
from bench.files import files
from bench.page import page
from bench.remote import remote, remote_hosts
from bench.shell import Shell
from bench.stacks import dwarf, perf_data
from bench.table import print_case, print_head
from bench.time_traces import time_traces
from bench.traces import traces

# Each with its rounds.
CASES = {overhead.storm: 40, overhead.build: 40, overhead.playbook: 40, overhead.cheap_tasks: 40,
         overhead.switches: 10, overhead.calls: 20, overhead.start: 100, overhead.bpf_storm: 30,
         overhead.bpf_build: 12, overhead.bpf_switches: 15, overhead.bpf_pinned: 15,
         overhead.bpf_start: 15, dwarf: 8, perf_data: 6, traces: 6, acrn: 20, cgroups: 20,
         page: 10, agent: 6, agent_python: 6, agent_cycle: 1, agent_soak: 2000,
         size.size_usual: 12, size.size_processes: 6, size.size_steps: 3, size.size_samples: 6,
         size.size_chain: 1, size.size_threads: 6, size.size_argv: 6, files: 40,
         size.size_playbook: 3, remote: 3, remote_hosts: 500, time_traces: 1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds-scale", type=float, default=1)
    parser.add_argument("cases", nargs="*", help=", ".join(case.__name__ for case in CASES))
    options = parser.parse_intermixed_args()
    if set(options.cases) - {case.__name__ for case in CASES}:
        parser.error("there is no such case")
    print_head()
    for case, rounds in CASES.items():
        if not options.cases or case.__name__ in options.cases:
            with tempfile.TemporaryDirectory(prefix="longpole-bench-") as directory:
                print_case(case.__name__, case(Shell(options.build.resolve(), Path(directory)),
                                               max(1, round(rounds * options.rounds_scale))))


if __name__ == "__main__":
    main()
