"""The table of gap kinds, against the two places that have to spell its names out."""
import re
from pathlib import Path

ROOT = Path(__file__).parents[3]
KINDS = re.findall(r'^GAP\(\w+, "(\w+)"', (ROOT / "src/model/gap_kinds.def").read_text(), re.M)


def test_the_docs_list_exactly_the_kinds_of_gap():
    page = (ROOT / "docs/reference/report.md").read_text()
    section = page.partition("\n## Gaps\n")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"^\| `(\w+)` \|", section, re.M)) == sorted(KINDS)


def test_the_notes_of_the_library_are_kinds_of_gap():
    code = "".join(path.read_text() for path in (ROOT / "src/counters").rglob("*.c"))
    notes = re.findall(r'(?:note\(\s*[\w>-]+,|\bkind =)\s*"(\w+)"', code)
    assert len(notes) > 10 and set(notes) <= set(KINDS)
