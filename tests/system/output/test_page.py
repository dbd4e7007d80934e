"""Drives the HTML page in headless Chromium, with real clicks and keys."""

import random
import re
import shutil
import subprocess
from json import dumps

import acrn_traces
import pytest
from built_jobs import Job
from harness import BUILD, MS, wait_until
from recording_format import VMS_START, WAIT_STACK, Frame

from bench.browser import Browser

HOSTILE = "</script><img src=x onerror=alert(1)><!--"
# As in web/timeline.js and web/surface.js.
GUTTER, ROW = 92, 19


def small_build(only_samples=False):
    """make runs cc for 600 ms in the span "compile", and then ld, which fails, for 400 ms."""
    job = Job("make all", only_samples=only_samples)
    cc = job.root.fork("cc -O2 a.c", took=0.2)
    cc.name = "thread"
    with cc.span("compile", host="builder"):
        cc.run_in(["main", "parse"], 200).run_in(["main", "optimise"], 400)
    ld = job.root.wait(cc.exit()).fork("ld a.o", took=3)
    ld.name = "thread"
    job.root.wait(ld.run_in(["main", "link"], 400).exit(1))
    return job.encode()


class Page:
    def __init__(self, browser, shell):
        self.browser = browser
        self.shell = shell
        self.path = shell.directory / "page.html"

    def open(self, recording=None):
        if recording:
            (self.shell.directory / "longpole.data").write_bytes(recording)
        self.shell.call("longpole", "report", "--html", self.path)
        self.browser.open(self.path)

    def each(self, selector, expression):
        return self.browser.evaluate(
            f"[...document.querySelectorAll({dumps(selector)})].map(e => {expression})")

    def text(self, selector):
        return "\n".join(self.each(selector, "e.innerText"))

    def sections(self):
        return self.each("section", "e.id")

    def point(self, selector, across=0.5, down=None, left=0):
        """`across` is a part of the element's width past `left`, and `down` is in pixels."""
        box = self.each(selector, "(e.scrollIntoView({block: 'center'}), "
                        "e.getBoundingClientRect().toJSON())")[0]
        return {"x": box["x"] + left + across * (box["width"] - left),
                "y": box["y"] + (down or box["height"] / 2)}

    def mouse(self, kind, point, **more):
        self.browser.call("Input.dispatchMouseEvent", type=kind, **point, **more)

    def drag(self, start, end):
        self.mouse("mousePressed", start, button="left", clickCount=1)
        if end != start:
            self.mouse("mouseMoved", end, button="left", buttons=1)
        self.mouse("mouseReleased", end, button="left", clickCount=1)
        self.browser.settle()

    def click(self, *where):
        point = self.point(*where)
        self.drag(point, point)

    def push(self, section, label):
        self.each(f"{section} button", f"e.toggleAttribute('data-it', e.innerText == '{label}')")
        self.click(f"{section} [data-it]")

    def press(self, *keys):
        for key in keys:
            self.browser.call("Input.dispatchKeyEvent", type="keyDown", key=key,
                              text=key if len(key) == 1 else "")
        self.browser.settle()

    def search(self, text):
        self.press("/")
        self.browser.call("Input.insertText", text=text)
        self.browser.settle()

    def on_timeline(self, across, row=None):
        """Rows count from the first below the critical path; without one, it is the axis."""
        return "#timeline canvas", across, 10 if row is None else 115 + row * ROW, GUTTER

    def column(self, index):
        return self.each(f"#tables td:nth-child({index})", "e.textContent")

    def pixels(self, section):
        return self.each(f"{section} canvas", "e.toDataURL()")

    def check_quiet(self):
        troubles = "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"
        events = self.browser.events
        assert [event for event in events if event["method"] in troubles] == []
        assert {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"} <= {self.path.as_uri()}


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def page(browser, anywhere):
    """Whatever a test does, the page logs no error and asks for no other file."""
    page = Page(browser, anywhere)
    yield page
    page.check_quiet()


@pytest.fixture
def build(page):
    page.open(small_build())
    return page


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


def test_a_real_job_opens_on_the_answer(page):
    report = page.shell.record_script("sleep 0.3; exit 4", status=4)
    page.open()
    assert page.text("h1") == "sh -c 'sleep 0.3; exit 4'"
    assert page.text(".headline .bad") == "exit 4"
    assert page.sections()[:3] == ["path", "findings", "timeline"]
    assert "counters" not in page.sections() and "merged" not in page.sections()
    assert page.each("#findings p", "e.textContent") == [
        finding["message"].replace("`", "") for finding in report["findings"]]
    assert len(page.each("#gaps li", "1")) == len(report["gaps"])
    page.push("#path", "sleep 0.3")
    assert page.text("#details h3") == "sleep 0.3"


def test_the_timeline_zooms_and_pans(build):
    assert build.text("#view") == "0 to 1.00 s"
    whole = build.pixels("#timeline")
    build.push("#timeline", "+")
    assert build.text("#view") == "250 ms to 750 ms"
    assert build.pixels("#timeline") != whole
    build.drag(*(build.point(*build.on_timeline(across, 1)) for across in (0.1, 0.9)))
    assert build.text("#view") == "0 to 500 ms"
    build.press("0")
    assert build.pixels("#timeline") == whole
    build.mouse("mouseWheel", build.point(*build.on_timeline(0, 1)), deltaX=0, deltaY=-25,
                modifiers=2)
    wait_until(lambda: re.fullmatch(r"0 to 70\d ms", build.text("#view")))


def test_a_click_leads_to_details_and_a_flame_graph(build):
    assert build.text("#scope") == "1,000 samples of the whole job"
    build.click(*build.on_timeline(0.3, 2))
    assert build.text("#details code") == "cc -O2 a.c"
    assert "CPU\n600 ms" in build.text("#details dl")
    assert "Peak RSS\n?" in build.text("#details dl")
    build.push("#details", "Flame graph")
    assert build.text("#scope") == "600 samples of cc a.c and all below it"
    assert build.text("#hottest td").split() == ["optimise", "67%", "parse", "33%"]
    build.click("#flame canvas", 0.9, 3.5 * ROW)
    assert build.text("#frame").startswith("parse · 200 samples: 33%")
    build.press("Escape", "ArrowDown", "ArrowDown", "ArrowDown")
    assert build.text("#frame").startswith("optimise")


def test_the_flame_graph_follows_a_span_or_a_range(build):
    build.click(*build.on_timeline(0.3, 0))
    assert build.text("#scope") == "600 samples of compile and all below it"
    build.push("#flame", "Whole job")
    build.drag(*(build.point(*build.on_timeline(across)) for across in (0.65, 0.95)))
    assert build.text("#hottest td").split() == ["link", "100%"]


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


def test_a_job_with_spans_has_no_stages(build):
    assert "stages" not in build.sections() and build.shell.report()["stages"] == []


def test_keys_select_and_follow_the_path(build):
    build.each("#timeline canvas", "e.focus()")
    seen = []
    for key in "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "p", "n":
        build.press(key)
        seen.append(build.text("#details h3"))
    assert seen == ["compile", "make all", "cc a.c", "ld a.o", "compile", "ld a.o"]
    assert "exit 1" in build.text("#details")
    build.press("Enter")
    assert build.text("#view") == "560 ms to 1.000 s"


def test_search_reaches_every_section(build):
    build.search("-o2")
    assert build.text("#matches") == "1 match in the timeline"
    build.press("Enter")
    assert build.text("#details h3") == "cc a.c"
    build.push("#tables", "Processes")
    assert build.column(1) == ["cc a.c"]
    build.search("parse")
    assert build.text("#scope").endswith("33% under a match")


def test_tables_sort(build):
    assert build.column(1) == ["cc", "ld", "make"]
    build.push("#tables", "CPU")
    assert build.column(1) == ["make", "ld", "cc"]
    build.push("#tables", "command")
    assert build.column(1) == ["cc", "ld", "make"]
    assert len(build.each("#forks .bin", "1")) == 2


def test_the_theme_follows_the_system_and_the_button(build):
    light = build.pixels("#timeline")
    build.browser.call("Emulation.setEmulatedMedia",
                       features=[{"name": "prefers-color-scheme", "value": "dark"}])
    build.open()
    assert build.pixels("#timeline") != light
    build.click("#theme")
    assert build.pixels("#timeline") == light
    build.browser.call("Emulation.setEmulatedMedia", features=[])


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


def test_the_policy_stops_markup_and_requests_anyway(build):
    with pytest.raises(RuntimeError, match="TrustedHTML"):
        build.browser.evaluate("document.body.innerHTML = '<b>'")
    assert build.browser.evaluate("fetch('data:,').then(() => 'fetched', () => 'refused')") \
        == "refused"
    build.open()


def test_counts_alone_get_charts_with_gaps(page):
    page.open(b"".join(b"%d.000000000,%s,,%s,1000,100.00,,\n" % (second, value, event)
                       for second, faults in enumerate([b"100", b"<not counted>", b"300"], 1)
                       for value, event in ((faults, b"faults"), (b"<not supported>", b"cycles"))))
    assert page.sections()[:2] == ["counters", "tables"]
    assert page.text("figcaption").split() == ["faults", "peak", "300/s"]
    page.mouse("mouseMoved", page.point("figure"))
    wait_until(lambda: page.text("#tip").startswith("not counted"))


def test_many_intervals_are_merged_without_changing_the_rate(page):
    page.open(b"".join(b"%d.000000000,100,,faults,1000,100.00,,\n" % second
                       for second in range(1, 30_001)))
    assert "every 2 intervals are merged" in page.text("#merged")
    assert "of its 30,000 rows" in page.text("#merged")
    assert page.text("figcaption").endswith("peak 100/s")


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


def test_many_processes_are_merged(page):
    page.open(subprocess.check_output([BUILD / "tests/write_recording"], input=b"300\n" * 100_000))
    assert page.path.stat().st_size < 10e6
    assert "Of 100,001 processes, 88,001 of the shorter" in page.text("#merged")
    assert "has 200,000 segments" in page.text("#merged")
    page.click(*page.on_timeline(0.9, 1))
    assert re.fullmatch(r"\d+ processes", page.text("#details h3"))


def test_a_deep_chain_with_long_arguments(page):
    job = Job("deep")
    chain = [job.root]
    for level in range(2, 10_001):
        chain.append(chain[-1].run(0.001).fork(["sh", f"level-{level}.", "x" * 500]))
    job.root.run(10)
    page.open(job.encode())
    page.search("level-10000.")
    page.press("Enter")
    assert "Pid\n10000" in page.text("#details")
    assert page.each("#timeline .surface", "e.scrollTop")[0] > 9900 * ROW
    assert "command lines are cut after" in page.text("#merged")


def test_many_spans_and_samples_are_merged_and_still_add_up(page):
    job = Job("busy", seen="wakers")
    busy = job.root.run_in(["hot"], 400_000)
    stacks = [["cold"]]
    chooser = random.Random(1)
    for number in range(25_000):
        stacks.append([*chooser.choice(stacks), f"f{number}"])
        step = busy.begin("step")
        busy.run_in(stacks[-1], 4).end(step)
    page.open(job.encode())
    assert page.path.stat().st_size < 10e6
    for words in "Of 25,000 spans", "(rare calls)", "The 500,000 samples are merged":
        assert words in page.text("#merged")
    page.click("#flame canvas", 0.9, 2.5 * ROW)
    assert page.text("#frame").startswith("cold · 100,000 samples: 20%")


def on_cpu_row(across, row):
    """Below the axis, and to the right of the names of CPUs and their owners."""
    return "#timeline canvas", across, 33 + row * ROW, 176


def test_each_cpu_has_a_row_for_each_owner(page):
    page.open(b"".join(acrn_traces.turns(("vm0", 5 * MS), ("vm10", 3 * MS), ("idle", 2 * MS))
                       + acrn_traces.turns(("idle", 9 * MS), ("vm0", MS), cpu=1)))
    assert page.sections() == ["owners", "timeline", "tables", "gaps"]
    assert page.each("#owners td:nth-child(3)", "e.textContent") == ["30.00%", "15.00%", "55.00%"]
    assert page.column(1) == ["vm0", "vm10", "idle", "vm0", "idle"]
    for across, row, owner, cpu in (0.6, 1, "vm10", 0), (0.95, 3, "vm0", 1):
        page.click(*on_cpu_row(across, row))
        assert page.text("#details h3") == owner and f"CPU\n{cpu}" in page.text("#details dl")
    unsearched = page.pixels("#timeline")
    page.search("vm10")
    assert page.pixels("#timeline") != unsearched and page.column(1) == ["vm10"]


def test_turns_past_the_limit_are_added_up(page):
    page.open(b"".join(acrn_traces.turns(*[("vm1", 3000), ("vm2", 1000)] * 100_000)))
    assert "200,000 turns" in page.text("#merged") and page.path.stat().st_size < 1 << 20
    page.click(*on_cpu_row(0.5, 0))
    share = re.search(r"([\d.]+)% of this stretch", page.text("#details dl"))[1]
    assert page.text("#details h3") == "vm1" and float(share) == pytest.approx(75, abs=1)
