"""The table of gap kinds, against the two places that have to spell its names out."""
import re
from pathlib import Path

ROOT = Path(__file__).parents[3]
TABLE = (ROOT / "src/model/gap_kinds.def").read_text()
RUNTIMES = re.findall(r"^RUNTIME\(\w+, (\w+)", (ROOT / "src/model/runtimes.def").read_text(), re.M)
KINDS = re.findall(r'^GAP\(\w+, "(\w+)"', TABLE, re.M) + [
    runtime + suffix for runtime in RUNTIMES for suffix in re.findall(r'#id "(\w+)"', TABLE)]


def test_the_docs_list_exactly_the_kinds_of_gap():
    page = (ROOT / "docs/reference/report.md").read_text()
    section = page.partition("\n## Gaps\n")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"^\| `(\w+)` \|", section, re.M)) == sorted(KINDS)


def test_the_notes_of_the_library_are_kinds_of_gap():
    code = "".join(path.read_text() for path in (ROOT / "src/counters").rglob("*.c"))
    notes = re.findall(r'(?:note\(\s*[\w>-]+,|\bkind =)\s*"(\w+)"', code)
    assert len(notes) > 10 and set(notes) <= set(KINDS)
