"""What the HTML page shows for each kind of input, in a real browser."""

import re
from json import dumps

import acrn_traces
import pytest
from built_jobs import Job
from built_playbooks import Task
from built_remote import Host, remote_playbook
from harness import MS, wait_until
from page import ROW, small_build
from recording_format import VMS_START, WAIT_STACK, Frame

HOSTILE = "</script><img src=x onerror=alert(1)><!--"


def test_a_job_that_is_mixed_with_virtual_machines_is_refused(anywhere):
    job = Job("make")
    job.add(0, VMS_START, 0, 0)
    job.save(anywhere)
    assert "damaged" in anywhere.call("longpole", "report", "--html", "a.html", status=1).stderr


def test_a_wait_has_its_reason_and_its_stack(page):
    job = Job("docker build", seen="wakers")
    stack = job.root.stack("main", Frame(HOSTILE, kind="python"))
    job.add(200 * MS, WAIT_STACK, job.root.tid, -1, stack, -1, True, 0)
    job.root.run(100).block(800, "outside", waker="dockerd").run(100)
    page.open(job.encode())
    assert page.each("#waits tbody td", "e.innerText.trim()") == [
        "docker build", "800 ms", "1", "outside: dockerd", f"{HOSTILE} ‹ main"]
    page.click("#waits summary")
    assert page.each("#waits li", "e.innerText") == [HOSTILE, "main"]
    page.push("#waits", "docker build")
    assert "800 ms, outside: dockerd" in page.text("#details")


def test_a_hung_job_shows_who_holds_up_whom(page):
    job = Job("sh", seen="readings")
    one, two, client = (job.root.fork(name) for name in ("one", "two", "psql"))
    client.run(500).will_stand_in(["main", "migrate"], after=80)
    for thread, call, on, peer in [
            (one.run(100), "flock", job.object("file", HOSTILE), two),
            (two.run(200), "flock", job.object("file", "/w/a"), one),
            (client, "read", job.object("tcp", "127.0.0.1:5432"), "postgres"),
            (job.root, "wait", None, None)]:
        thread.find_peer(on, peer, after_ns=60 * MS)
        thread.wait_in(call, 3000, on, probed=False)
    page.open(job.cut_at(2000).encode())
    assert page.text("#pending h2") == "Still waiting"
    assert page.each("#pending tbody tr", "[...e.cells].map(cell => cell.innerText.trim())") == [
        ["one", "2", "1.90 s", f"the lock on {HOSTILE}\nheld up by two, in a cycle", "–"],
        ["two", "3", "1.80 s", "the lock on /w/a\nheld up by one, in a cycle", "–"],
        ["sh", "1", "2.00 s", "a child\nlikely held up by psql", "–"],
        ["psql", "4", "1.50 s", "data from 127.0.0.1:5432\nheld up by postgres, outside the job",
         "migrate ‹ main"]]
    page.push("#pending", "sh")
    assert page.text("#details h3") == "sh"


def test_a_real_job_opens_on_the_answer(page):
    report = page.shell.record_script("sleep 0.3; exit 4", status=4)
    page.open()
    assert page.text("h1") == "sh -c 'sleep 0.3; exit 4'"
    assert page.text(".headline .bad") == "exit 4"
    assert page.sections()[:4] == ["path", "findings", "waits", "timeline"]
    assert "counters" not in page.sections() and "merged" not in page.sections()
    assert page.each("#findings p", "e.textContent") == [
        finding["message"].replace("`", "") for finding in report["findings"]]
    assert page.each("#findings b", "e.firstChild.textContent") == [
        "costs" if finding["saving_ns"] is None else "saves about"
        for finding in report["findings"]]
    assert len(page.each("#gaps li", "1")) == len(report["gaps"])
    page.push("#path", "sleep 0.3")
    assert page.text("#details h3") == "sleep 0.3"


def test_one_source_in_several_folders_is_one_frame(page):
    job = Job("python3")
    for file in "/tmp-1/ping.py", "/tmp-2/ping.py", "/tmp-2/copy.py":
        job.root.run_in([Frame("main", file)], 10)
    page.open(job.encode())
    page.click("#flame canvas", 0.1, 2.5 * ROW)
    assert re.fullmatch(r"main · 20 samples.* ping\.py", page.text("#frame"))


def test_a_name_that_the_kernel_cut_is_given_whole(page):
    job = Job("ansible-playbook")
    assert job.root.run_in(["main"], 10).name == "ansible-playboo"
    page.open(job.encode())
    page.click("#flame canvas", 0.1, 1.5 * ROW)
    assert page.text("#frame").startswith("ansible-playbook · 10 samples")


def test_the_text_gives_a_long_file_name_whole_where_it_fits(anywhere):
    name = "a_module_with_a_rather_long_file_name.py"
    job = Job("python3")
    job.root.run_in([Frame("main", f"/src/{name}", "python")], 30)
    job.save(anywhere)
    assert re.search(rf"\n  main  {name} +100% +100%\n", anywhere.call("longpole", "report").stdout)


def test_a_busy_machine_is_pointed_out(page):
    job = Job("gzip")
    job.root.run(100).queue(800).run(100)
    page.open(job.encode())
    assert "80% of this was queueing" in page.text("#path footer")


def staged_build():
    """configure for 600 ms; and then, in a `sh -c` and another folder, make for 1.4 s."""
    job = Job("sh ci.sh")
    script = job.root.chdir("/src")
    script.wait(script.fork("sh ./configure").call("cc conftest.c", 500).run(100).exit())
    line = script.fork("sh -c 'cd lib && make all'")
    line.wait(line.fork("make all").chdir("/src/<b>lib").call("cc a.c", 1300).run(100).exit())
    script.wait(line.exit())
    return job.encode()


def test_stages_are_the_same_in_every_output(page):
    page.open(staged_build())
    assert page.each("#stages tbody td", "e.textContent") == [
        "configure", "600 ms", "30%", "", "2", "make all (in <b>lib)", "1.40 s", "70%", "", "3"]
    assert page.each("#stages .meter span", "[e.style.marginLeft, e.style.width]") == [
        ["0%", "30%"], ["30%", "70%"]]
    page.click("#stages tr:last-child button")
    assert page.text("#details h3") == "make all"

    columns = "process", "label", "folder", "start_ns", "end_ns", "critical_ns", "process_count"
    rows = [(1, "configure", None, 0, 600 * MS, 600 * MS, 2),
            (4, "make all", "<b>lib", 600 * MS, 2000 * MS, 1400 * MS, 3)]
    assert page.shell.report()["stages"] == [dict(zip(columns, row)) for row in rows]
    assert page.shell.call("longpole", "report", "--csv", "stages").stdout.splitlines() == [
        ",".join("" if cell is None else str(cell) for cell in row) for row in (columns, *rows)]
    assert re.search(r"\n  make all \(in <b>lib\) +1.40 s +70% +3\n",
                     page.shell.call("longpole", "report").stdout)


def test_a_job_with_spans_has_no_stages(page):
    page.open(small_build())
    assert "stages" not in page.sections() and page.shell.report()["stages"] == []


def test_hostile_names_stay_text(page):
    job = Job([HOSTILE])
    shell = job.root.exec(["sh", HOSTILE, "\udcff\x1b\u2028"])
    shell.name = HOSTILE
    job.gap("kind", HOSTILE)
    for _ in range(49):  # texts past a table's first rows take another route
        number = shell.begin(HOSTILE, host=HOSTILE)
        shell.run_in([], 1).end(number)
    page.open(job.encode())
    page.search(HOSTILE)
    assert page.text("#matches") == "50 matches in the timeline"
    page.press("Enter")
    page.mouse("mouseMoved", page.point("#flame canvas", 0.5, 1.5 * ROW))
    wait_until(lambda: HOSTILE in page.text("#tip"))
    for selector in "h1", "#details code", "#gaps", "#hottest":
        assert HOSTILE in page.text(selector)
    assert page.each("img", "1") == []


def test_the_policy_stops_markup_and_requests_anyway(page):
    page.open(small_build())
    with pytest.raises(RuntimeError, match="TrustedHTML"):
        page.browser.evaluate("document.body.innerHTML = '<b>'")
    assert page.browser.evaluate("fetch('data:,').then(() => 'fetched', () => 'refused')") \
        == "refused"
    page.open()


def test_counts_alone_get_charts_with_gaps(page):
    page.open(b"".join(b"%d.000000000,%s,,%s,1000,100.00,,\n" % (second, value, event)
                       for second, faults in enumerate([b"100", b"<not counted>", b"300"], 1)
                       for value, event in ((faults, b"faults"), (b"<not supported>", b"cycles"))))
    assert page.sections()[:2] == ["counters", "tables"]
    assert page.text("figcaption").split() == ["faults", "peak", "300/s"]
    page.mouse("mouseMoved", page.point("figure"))
    wait_until(lambda: page.text("#tip").startswith("not counted"))


def test_samples_alone_have_no_path(page):
    page.open(small_build(only_samples=1))
    assert page.sections()[:2] == ["flame", "timeline"]
    assert "CPU" not in page.text(".headline")


def test_a_trace_has_a_lane_for_each_thread(page):
    events = [{"ph": "M", "pid": 1, "tid": 7, "name": "thread_name", "args": {"name": "parser"}},
              *({"ph": "X", "pid": 1, "tid": 7 + i % 2, "ts": 10 * i, "dur": 19, "name": "read"}
                for i in range(60_000))]
    page.open(dumps(events).encode())
    assert "60,000" in page.text(".headline")
    assert "Of 60,000 spans" in page.text("#merged")
    assert page.column(1) == ["read"]
    page.push("#path", "read")
    assert re.search(r"Thread\n(parser 7|thread 8) of", page.text("#details"))
    assert page.each("#timeline canvas", "e.clientHeight")[0] <= 60 + 4 * ROW


def test_a_summary_does_not_pass_for_a_thread(page):
    page.open(dumps([{"ph": "X", "tid": 1, "ts": 0, "dur": 9, "name": "Parse"},
                     {"ph": "X", "tid": 2, "ts": 0, "dur": 9, "name": "Total Parse",
                      "args": {"avg ms": 0}}]).encode())
    page.push("#tables", "Spans")
    page.push("#tables", "Total Parse")
    assert "slice, summary" in page.text("#details") and "Thread" not in page.text("#details")


def test_a_cut_recording_says_so(page):
    page.open(small_build()[:20])
    assert page.text(".headline .bad") == "incomplete"


def test_each_cpu_has_a_row_for_each_owner(page):
    page.open(b"".join(acrn_traces.turns(("vm0", 5 * MS), ("vm10", 3 * MS), ("idle", 2 * MS))
                       + acrn_traces.turns(("idle", 9 * MS), ("vm0", MS), cpu=1)))
    assert page.sections() == ["owners", "timeline", "tables", "gaps"]
    assert page.each("#owners td:nth-child(3)", "e.textContent") == ["30.00%", "15.00%", "55.00%"]
    assert page.column(1) == ["vm0", "vm10", "idle", "vm0", "idle"]
    for across, row, owner, cpu in (0.6, 1, "vm10", 0), (0.95, 3, "vm0", 1):
        page.click(*page.on_cpu_row(across, row))
        assert page.text("#details h3") == owner and f"CPU\n{cpu}" in page.text("#details dl")
    unsearched = page.pixels("#timeline")
    page.search("vm10")
    assert page.pixels("#timeline") != unsearched and page.column(1) == ["vm10"]


def test_a_remote_process_has_its_host(page):
    command = Host("db1").runs(lambda sh: sh.wait(sh.fork("psql").run(50).sleep(2000).exit()))
    page.open(remote_playbook().play("db1", Task("Migrate", command)).encode())
    assert "CPU on hosts" in page.text("#summary")
    assert "Migrate (db1) › psql" in page.text("#path")
    page.push("#waits", "psql")
    assert "db1" in page.each("#details dd", "e.innerText")
