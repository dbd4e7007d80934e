"""The links in the documentation, and the paths that it and the source name."""
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[3]
FOLDERS = ["ansible", "bench", "docs", "examples", "include", "packaging", "scripts", "src",
           "tests", "web"]
FILES = [*ROOT.glob("*.md"), ROOT / "Makefile", ROOT / "CMakeLists.txt",
         *(path for folder in FOLDERS for path in (ROOT / folder).rglob("*")
           if path.is_file() and path.suffix not in (".data", ".png", ".pyc"))]
PAGES = [path for path in FILES if path.suffix == ".md"]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """Each relative link, as its file and its anchor."""
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        yield Path(os.path.normpath(page.parent / name)) if name else page, anchor


def anchors(page):
    """As GitHub makes them."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def exists(path):
    """An example has NAME or * where any name may stand."""
    return any(ROOT.glob(re.sub(r"NAME.*", "*", path).rstrip("/.")))


def test_every_link_resolves():
    assert [f"{page.relative_to(ROOT)}: {file.name}#{anchor}"
            for page in PAGES for file, anchor in links(page)
            if not file.exists() or (anchor and anchor not in anchors(file))] == []


def test_every_page_is_in_the_index():
    index = ROOT / "docs/README.md"
    pages = set((ROOT / "docs").rglob("*.md")) - {index}
    assert len(pages) > 30
    assert pages - {file for file, _ in links(index)} == set()


def test_every_path_in_a_page_exists():
    path = rf"(?<![\w/.$-])(?:{'|'.join(FOLDERS)})/[\w/.*-]+"
    assert [f"{page.relative_to(ROOT)}: {name}" for page in PAGES
            for name in re.findall(path, page.read_text()) if not exists(name)] == []


def test_every_path_in_a_comment_exists():
    comment = r'/\*\s.*?\*/|""".*?"""|(?:^|\s)(?:#|//) [^\n]*'
    path = r"(?<![\w/.$-])(?:docs|src|tests)/[\w/.*-]+"
    assert [f"{file.relative_to(ROOT)}: {name}" for file in FILES
            for text in re.findall(comment, file.read_text(errors="replace"), re.S)
            for name in re.findall(path, text) if not exists(name)] == []


def test_the_examples_for_contributors_compile():
    examples = re.findall(r"^```c\n(.*?)^```", (ROOT / "CONTRIBUTING.md").read_text(), re.M | re.S)
    assert len(examples) == 5
    for example in examples:
        # The runtime's line in its list would define FRAME_TOY.
        subprocess.run(["gcc", "-fsyntax-only", "-Wall", "-Werror", "-D_GNU_SOURCE", "-Isrc",
                        "-Iinclude", "-DFRAME_TOY=FRAME_NATIVE", "-xc", "-"],
                       input=example, text=True, cwd=ROOT, check=True)
