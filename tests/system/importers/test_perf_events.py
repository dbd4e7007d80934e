"""How the events of a real perf.data add up, and that its clock's origin does not matter."""

import struct

import pytest
from figures import check_figures, figures_of, total
from harness import need


def perf_record(shell, *flags):
    need("perf")
    shell.call("perf", "record", "-qN", "-o", "perf.data", *flags, "--",
               "sh", "-c", "workload burn 200; true")
    return shell.directory / "perf.data"


@pytest.mark.parametrize("names, add_up", [(("cpu_core/cycles/", "cpu_atom/cycles/"), True),
                                           (("cpu-clock", "task-clock"), False)])
def test_events_add_up_only_if_they_are_of_different_cores(sampler, names, add_up):
    # No hybrid CPU is at hand, so two clocks are given the names that its events have.
    stand_ins = ["first".ljust(len(names[0]), "_"), "second".ljust(len(names[1]), "_")]
    path = perf_record(sampler, *(f"-ecpu-clock/name={name}/u" for name in stand_ins))
    data = path.read_bytes()
    for stand_in, name in zip(stand_ins, names):
        data = data.replace(stand_in.encode(), name.encode())
    path.write_bytes(data)
    report = check_figures(sampler.report("perf.data"))
    counts = [event["samples"] for event in report["profile"]["events"]]
    assert min(counts) > 0
    assert total(report["cgroups"], "samples") == (sum(counts) if add_up else max(counts))


def test_shifting_the_clock_of_perf_data_changes_nothing(sampler):
    sample, first_of_perfs_own = 9, 64
    path = perf_record(sampler, "-e", "cpu-clock:u")
    before, data = sampler.report("perf.data"), bytearray(path.read_bytes())
    at, data_size = struct.unpack_from("<2Q", data, 40)
    end = at + data_size
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        # In a sample the time follows the address and the ids; other records end with it.
        place = at + (24 if kind == sample else size - 8)
        (time,) = struct.unpack_from("<Q", data, place)
        if kind < first_of_perfs_own and time:
            struct.pack_into("<Q", data, place, time + 10**15)
        at += size
    assert data != path.read_bytes()
    path.write_bytes(data)
    assert before["profile"]["samples"] and figures_of(before) == figures_of(
        sampler.report("perf.data"))
