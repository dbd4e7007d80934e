"""Adds readings of the machine and of resources to a job of built_jobs.py. Times are in ms."""

import recording_format as kinds
from built_jobs import ns
from recording_format import UNKNOWN

MIB = 2**20


def machine(job, online=2, allowed=2, busy=0, stolen=0, idle=0, available=8192 * MIB, swapped=0,
            stall=0):
    job.add(0, kinds.MACHINE, 0, online, allowed, ns(busy), ns(stolen), ns(idle), available,
            swapped, ns(stall), True)


def resources(process, system=0, preemptions=0, rss=UNKNOWN, threads=1, cpus=UNKNOWN, nice=0,
              pool=""):
    return process.add(kinds.RESOURCES, ns(system), 0, preemptions, rss, 0, threads, cpus,
                       nice + 20, text=pool)


def io(process, reads=0, read_bytes=0, writes=0, written_bytes=0):
    return process.add(kinds.IO, reads, writes, read_bytes, written_bytes, 0, 0)


def exit_with_faults(process, minor=0, major=0, peak=UNKNOWN):
    """For a job's first process, whose reaping then gives no faults of its own."""
    process.add(kinds.USAGE, UNKNOWN, minor, major, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, peak)
    process.exit()
    return process.job.add(process.now_ns, kinds.REAP, 0, process.track, 0,
                           process.whole_cpu_ns(), minor, major)


def finding(report, kind):
    """Its saving in ms and its message, or None."""
    if kind not in report.kinds("findings"):
        return None
    row = report.row("findings", kind)
    return row["saving_ns"] and round(row["saving_ns"] / kinds.MS), row["message"]
