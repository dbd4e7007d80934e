"""What clicks, keys and searches do in the HTML page."""

import re

import pytest
from harness import wait_until
from page import ROW, small_build


@pytest.fixture
def build(page):
    page.open(small_build())
    return page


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
