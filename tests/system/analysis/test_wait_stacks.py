"""Which stack a group of waits gets, on built recordings."""

from built_jobs import Job, each_way, without_wakers


def stacks_of(report):
    return {wait["object"]: wait["stack"] for wait in report["waits"] if wait["object"]}


@without_wakers
def test_a_few_stacks_stand_for_many_short_waits(anywhere, seen):
    job = Job("client", seen)
    server = job.object("tcp", "127.0.0.1:6379")
    job.root.will_stand_in(["main", "log_in"], after=20).wait_in("read", 40, server)
    job.root.repeat("read", 500, 0.4, 0.1, server)
    # Without switch records, this falls where the last of a batch is taken to have been work.
    job.root.will_stand_in(["main", "get_one"], after=12.3).repeat("read", 500, 0.4, 0.1, server)
    assert stacks_of(job.report(anywhere)) == {"127.0.0.1:6379": ["get_one", "main"]}


@without_wakers
def test_each_wait_keeps_its_own_stack(anywhere, seen):
    job = Job("client", seen)
    job.root.will_stand_in(["first"], after=100).wait_in("read", 300, job.object("tcp", "a:1"))
    job.root.run(10).wait_in("read", 300, job.object("tcp", "b:1")).run(10)
    job.root.will_stand_in(["third"], after=100).wait_in("read", 300, job.object("tcp", "c:1"))
    assert stacks_of(job.report(anywhere)) == {"a:1": ["first"], "b:1": None, "c:1": ["third"]}


@each_way
def test_a_stack_of_a_thread_off_the_path_is_not_used(anywhere, seen):
    job = Job("sh", seen)
    job.root.fork("idler").will_stand_in(["idle"], after=100).sleep(900)
    job.root.sleep(500)
    assert [wait["stack"] for wait in job.report(anywhere)["waits"]] == [None]
