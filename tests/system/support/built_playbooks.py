"""Builds the recording of a playbook, which a small copy of Ansible's scheduler runs.

    job = Playbook(seen, startup=200)
    job.play("web db", Task("Migrate", sleeps(100), db=sleeps(3000)), forks=5)

As in built_jobs.py, nothing takes time unless the story says so. The controller polls, but it
notices a result at once.

The settings are Ansible's defaults over SSH, as the callback would send them. `settings` changes
some for a play or a task, as in `settings={"pipelining": 1}`, and None leaves one out. A play
with `settings=None` has none at all, as in an old recording.
"""

import recording_format as kinds
from built_jobs import MS, Job

NAP = 20
PLAY_SETTINGS = {"forks_from": "default", "gathering": "implicit", "gathering_from": "default",
                 "fact_cache": "memory", "fact_cache_from": "default"}
WORKER_SETTINGS = {"connection": "ssh", "become": 0, "pipelining": 0, "pipelining_from": "default",
                   "can_pipeline": 1, "multiplexing": 1, "ssh_args_from": "default"}


def given(settings):
    return {key: value for key, value in settings.items() if value is not None}


def works(ms):
    return lambda thread: thread.run(ms)


def runs(ms, command="crunch"):
    return lambda worker: worker.call(command, ms)


def sleeps(ms):
    return lambda worker: worker.wait(worker.fork(f"sleep {ms / 1000:g}").sleep(ms).exit())


def waits(ms):
    """For the far side, as ssh does. That is neither a sleep nor work, so it has no finding."""
    return lambda worker: worker.wait(worker.fork("ssh").block(ms, "network").exit())


def loop(count, work):
    def each_item(worker):
        for index in range(count):
            item = worker.begin(f"item {index + 1}", kind="item")
            work(worker)
            worker.end(item, status="ok")
    return each_item


def enter(worker, phase, activity=None, host=None, link=kinds.UNKNOWN, **flags):
    """What the callback says in a worker. The flags are those of SSH_FLAGS."""
    return worker.add(
        kinds.SSH_PHASE, worker.span_number, 0, kinds.SSH_PHASES.index(phase),
        kinds.SSH_ACTIVITIES.index(activity),
        sum(kinds.SSH_FLAGS[name] for name, is_on in flags.items() if is_on), link,
        text=(f"host={host}",) if host else b"")


def delays(ms, activity="retry_delay"):
    return lambda worker: enter(enter(worker, "execute", activity).sleep(ms), "prepare")


def in_turn(*works):
    return lambda worker: [work(worker) for work in works]


class Ssh:
    """The way to one host. Its methods give work for a Task, as in Task("A", web.module(100)).

    Each call takes `round_trip` more than its command. A login comes before the first call, or
    without `multiplexing` before each. `delegate` is the host's name, for other hosts' tasks.
    """

    def __init__(self, login=0, round_trip=10, multiplexing=True, pipelining=True, delegate=None):
        self.login, self.round_trip, self.delegate = login, round_trip, delegate
        self.multiplexing, self.pipelining = multiplexing, pipelining
        self.has_master = False

    def call(self, phase, ms=0, **flags):
        def work(worker):
            enter(worker, phase, "round_trip", self.delegate, has_master=self.has_master, **flags)
            ssh = worker.fork("sftp host" if phase == "transfer" else "ssh host")
            if not self.has_master:
                self.log_in(ssh)
            worker.wait(ssh.block(self.round_trip + ms, "network").exit())
            enter(worker, "prepare", host=self.delegate)
        return work

    def log_in(self, ssh):
        ssh.block(self.login, "network")
        if self.multiplexing:
            ssh.fork()  # the master, which outlives the job
            self.has_master = True
        else:
            ssh.add(kinds.SSH_PHASE)

    def module(self, ms, **flags):
        """All the calls that run one module."""
        if self.pipelining:
            return self.call("execute", ms, **flags)
        return in_turn(*(
            self.call(phase, ms * (phase == "execute"), for_module=phase != "execute", **flags)
            for phase in ("prepare", "prepare", "transfer", "prepare", "execute", "clean_up")))


class Task:
    """`work` is called with the worker. A keyword gives one host other work, or None to skip it.

    `prepare` is called with the controller before it starts the task on each host.
    """

    def __init__(self, name, work, module="command", throttle=None, prepare=None, settings=(),
                 **work_by_host):
        self.name, self.throttle, self.prepare = name, throttle, prepare
        self.work_on = lambda host: work_by_host.get(host, work)
        self.attributes = {"kind": "task", "module": module, "path": f"site.yml:{name}"}
        self.settings = {"throttle": throttle, **dict(settings)}
        if throttle:
            self.attributes["forks"] = throttle


class Playbook(Job):
    def __init__(self, seen="switches", startup=0, **facts):
        super().__init__("ansible-playbook site.yml", seen, **facts)
        self.controller = self.root
        (startup if callable(startup) else works(startup))(self.controller)
        self.playbook = self.controller.begin("site.yml", kind="playbook")
        self.controller.join(self.playbook)
        self.workers = {}  # those that have yet to be reaped, with their spans

    def play(self, hosts, *tasks, strategy="linear", forks=5, serial=None, settings=()):
        hosts = hosts.split()
        size, extra = serial or len(hosts), {"serial": 1} if serial else {}
        self.worker_settings = None
        if settings is not None:
            settings = {**PLAY_SETTINGS, **WORKER_SETTINGS, **dict(settings)}
            self.worker_settings = {key: settings.pop(key) for key in WORKER_SETTINGS}
            extra.update(given(settings))
        for first in range(0, len(hosts), size):
            play = self.controller.begin("all", kind="play", strategy=strategy, forks=forks,
                                         **extra)
            run_batch = self.run_in_lockstep if strategy == "linear" else self.run_freely
            run_batch(play, hosts[first:first + size], tasks, forks)
            self.poll_until(lambda: not self.workers)
            self.controller.end(play)
        return self

    def run_in_lockstep(self, play, hosts, tasks, forks):
        for task in tasks:
            self.poll_until(lambda: not self.workers)
            for host in filter(task.work_on, hosts):
                self.start_task(play, task, host, task.throttle or forks)

    def run_freely(self, play, hosts, tasks, forks):
        pending = [(task, host) for task in tasks for host in hosts if task.work_on(host)]
        latest = {}

        def ready():
            return [(task, host) for task, host in pending if latest.get(host) not in self.workers]

        while pending:
            self.poll_until(lambda: ready() and len(self.workers) < forks)
            task, host = ready()[0]
            pending.remove((task, host))
            latest[host] = self.start_task(play, task, host, forks)

    def start_task(self, play, task, host, forks):
        self.poll_until(lambda: len(self.workers) < forks)
        if task.prepare:
            task.prepare(self.controller)
        settings = given({**self.worker_settings, **task.settings}) if self.worker_settings else {}
        span = self.controller.begin(task.name, play, host=host, **task.attributes, **settings)
        worker = self.controller.fork().join(span)
        task.work_on(host)(worker)
        self.workers[worker.exit()] = span
        return worker

    def poll_until(self, condition):
        controller = self.controller
        while not condition():
            worker = min(self.workers, key=lambda worker: worker.now_ns)
            while controller.now_ns < worker.now_ns:
                controller.sleep(min(NAP, (worker.now_ns - controller.now_ns) / MS))
            controller.reap(worker).end(self.workers.pop(worker), status="ok")

    def encode(self):
        self.controller.end(self.playbook)
        return super().encode()
