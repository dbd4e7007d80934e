"""Drives the HTML page in headless Chromium, with real clicks and keys."""

from json import dumps

from built_jobs import Job

# As in web/timeline/timeline.js and web/surface.js.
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

    def on_cpu_row(self, across, row):
        """Below the axis, and to the right of the names of CPUs and their owners."""
        return "#timeline canvas", across, 33 + row * ROW, 176

    def column(self, index):
        return self.each(f"#tables td:nth-child({index})", "e.textContent")

    def pixels(self, section):
        return self.each(f"{section} canvas", "e.toDataURL()")

    def check_quiet(self):
        problems = "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"
        events = self.browser.events
        assert [event for event in events if event["method"] in problems] == []
        assert {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"} <= {self.path.as_uri()}
