"""Adds what `run --remote` records to the story of a playbook.

    job, db = remote_playbook(seen), Host("db1")
    job.play("db1", Task("Migrate", db.runs(lambda sh: sh.call("psql", 300))))

A command's story is told as a job's is, by its first process, which is a shell.
"""

import recording_format as kinds
from built_jobs import Job, ns
from built_playbooks import Playbook

CAPTURE_REMOTE = 1 << 8


def mark_as_remote(job):
    time_ns, kind, track, values, text = job.records[0]
    job.records[0] = time_ns, kind, track, (*values[:3], values[3] | CAPTURE_REMOTE,
                                            *values[4:]), text
    return job


def remote_playbook(seen="readings", **facts):
    return mark_as_remote(Playbook(seen, **facts))


def records_of(recording):
    return kinds.zstd(recording.encode(), "-d")


class Host:
    """A call takes `there` to reach it and `back` to return. Its clock is `ahead` of ours."""

    def __init__(self, name, there=10, back=10, ahead=3_600_000):
        self.name, self.there, self.back, self.ahead = name, there, back, ahead

    def command(self, story, start_ns):
        job = Job("/bin/sh", "readings", first_pid=100)
        time_ns, kind, track, values, text = job.records[0]
        job.records[0] = time_ns, kind, track, (0, start_ns + ns(self.ahead), *values[2:]), text
        story(job.root)
        return job

    def runs(self, story, **delays):
        there, back = delays.get("there", self.there), delays.get("back", self.back)

        def work(worker):
            command = self.command(story, worker.now_ns + ns(there))
            records = records_of(command)
            self.answers(records, there + command.root.now_ns / kinds.MS + back)(worker)
        return work

    def answers(self, records, ms):
        """A call of this length brings these records back."""
        def work(worker):
            worker.wait(worker.fork(f"ssh {self.name}").block(ms, "network").exit())
            worker.add(kinds.REMOTE_COMMAND, worker.span_number, 0, ns(ms),
                       text=kinds.as_bytes((self.name,)) + records)
        return work

    def is_not_recorded(self, reason):
        text = "remote_unrecorded", reason, self.name
        return lambda worker: worker.add(kinds.GAP, 1, text=text)
