"""The size and speed of the HTML report of a huge job, in headless Chromium."""

import shutil
import subprocess
import time

from bench.browser import Browser
from bench.pairs import estimate, reading
from bench.shell import Shell
from bench.table import Row, Rows, Skip

PROCESSES = 100_000

# The milliseconds from each frame to the next, while the view moves to and fro.
PAN = """(async () => {
    const canvas = document.querySelector("#timeline canvas");
    const press = key => canvas.dispatchEvent(new KeyboardEvent("keydown", {key}));
    const times = [];
    canvas.scrollIntoView();
    press("+");
    for (let frame = 0; frame <= 100; frame++) {
        press(frame % 2 ? "a" : "d");
        await new Promise(requestAnimationFrame);
        times.push(performance.now());
    }
    return times.slice(1).map((time, i) => time - times[i]);
})()"""


def page(shell: Shell, rounds: int) -> Rows:
    if not shutil.which("chromium"):
        raise Skip("chromium is not installed")
    with open(shell.home / "longpole.data", "wb") as recording:
        subprocess.run([shell.build / "tests/write_recording"], input=b"300\n" * PROCESSES,
                       stdout=recording, check=True)
    path = shell.home / "page.html"
    shell.time(["longpole", "report", "--html", path.name])
    loads, frames = [], []
    browser = Browser()
    try:
        for _ in range(rounds):
            began = time.perf_counter()
            browser.open(path)
            loads.append(time.perf_counter() - began)
            frames.append(sorted(browser.evaluate(PAN))[94])
    finally:
        browser.close()
    yield Row(f"{PROCESSES:,} processes: size, MB", reading(path.stat().st_size / 1e6), 10)
    yield Row("until usable, s", estimate(loads), 2)
    yield Row("p95 frame in a pan, ms", estimate(frames), 1000 / 30)
