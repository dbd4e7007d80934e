"""Evidence, gathered outside longpole, that the machine kept a test from running.

Run as a program, this is the heartbeat of one CPU.
"""

import os
import select
import subprocess
import sys
import time

BEAT_S = 0.01
# Less than these is the background of a quiet machine, and no planted timing is that tight.
LEAST_PAUSE_S = 0.02
LEAST_TAKEN_S = 0.1
LEAST_TAKEN_SHARE = 0.05  # of the time of all CPUs
SPIN = "import time\nwhile time.process_time() < 1: pass"
TICK_S = 1 / os.sysconf("SC_CLK_TCK")


def read(path):
    with open(path) as file:
        return file.read()


def beat(cpu):
    """Prints the longest time for which the CPU ran nothing, when standard input ends."""
    def clock():
        """It stands still in the run queue, where the test's own load may be the cause."""
        return time.monotonic() - int(os.pread(schedstat, 99, 0).split()[1]) / 1e9

    schedstat = os.open("/proc/self/schedstat", os.O_RDONLY)
    os.sched_setaffinity(0, {cpu})
    longest, last, has_ended = 0, clock(), False
    print(flush=True)
    while not has_ended:
        has_ended = select.select([sys.stdin], [], [], BEAT_S)[0]
        before, last = last, clock()
        longest = max(longest, last - before - BEAT_S)
    print(longest)


def cpu_of_tree(pid):
    """The CPU time of a process and of its descendants, living or reaped."""
    try:
        ticks = read(f"/proc/{pid}/stat").rpartition(")")[2].split()[11:15]
        children = [child for thread in os.listdir(f"/proc/{pid}/task")
                    for child in read(f"/proc/{pid}/task/{thread}/children").split()]
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return sum(map(int, ticks)) * TICK_S + sum(map(cpu_of_tree, children))


class StallWatch:
    """Watches for a CPU that stops, as a hypervisor's may, and for other programs' load."""

    def __init__(self):
        self.cpus = os.sched_getaffinity(0)
        self.heartbeats = [subprocess.Popen([sys.executable, "-IS", __file__, str(cpu)],
                                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
                           for cpu in self.cpus]
        for heartbeat in self.heartbeats:
            heartbeat.stdout.readline()
        self.start, self.available_at_start = time.monotonic(), self.available()

    def available(self):
        """The time that the tests used or could have. Idle time is exact; busy time is sampled."""
        rows = {name: row for name, *row in map(str.split, read("/proc/stat").splitlines())}
        idle = sum(int(ticks) for cpu in self.cpus for ticks in rows[f"cpu{cpu}"][3:5])
        return idle * TICK_S + cpu_of_tree(os.getpid())

    def capacity(self):
        return (time.monotonic() - self.start) * len(self.cpus)

    def taken(self):
        """The CPU time that has gone to other programs, or to other guests."""
        return self.capacity() - (self.available() - self.available_at_start)

    def stop(self):
        """Describes the stall, if there was one."""
        capacity, taken = self.capacity(), self.taken()
        pause = max(float(heartbeat.communicate()[0]) for heartbeat in self.heartbeats)
        if pause >= LEAST_PAUSE_S:
            return f"a CPU stopped for {pause * 1000:.0f} ms"
        if taken >= max(LEAST_TAKEN_S, LEAST_TAKEN_SHARE * capacity):
            return f"others took {taken / capacity:.0%} of the CPUs"
        return None


def await_calm(deadline):
    """A busy host can stall its guests for minutes, and that shows only while they want to run."""
    while time.monotonic() < deadline:
        watch = StallWatch()
        for spinner in [subprocess.Popen([sys.executable, "-ISc", SPIN]) for _ in watch.cpus]:
            spinner.wait()
        if not watch.stop():
            return


if __name__ == "__main__":
    beat(int(sys.argv[1]))
