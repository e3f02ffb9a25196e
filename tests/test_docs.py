import re
from pathlib import Path

import pytest

from scripts import list_keys

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(DOCS.rglob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the project."""
    found = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_the_projects_paths_exist(page):
    for target, anchor in links(page):
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{target}#{anchor}"
    for path in re.findall(r"`((?:cslm|rescoring|tests|scripts)/[\w./]+)`", page.read_text()):
        assert (ROOT / path).exists(), path


def test_the_pages_that_the_code_names_exist():
    sources = [path for folder in ("cslm", "rescoring", "scripts") for path in (ROOT / folder).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {index, *(target for target, _ in links(index))}
    assert [page for page in DOCS.rglob("*.md") if page not in listed] == []


def test_the_list_of_keys_is_current():
    assert list_keys.PAGE.read_text() == list_keys.page(), "run `python -m scripts.list_keys`"


def test_a_keys_row_has_each_default_and_meaning_with_its_commands():
    rows = {line.split("`")[1]: line for line in list_keys.page().splitlines() if line.startswith("| `")}
    assert rows["cascade"].startswith("| `cascade` | `false`; `null` in rerank | ")
    assert re.findall(r"\(\*(.*?)\*\)", rows["cascade"]) == ["run", "rerank"]
    assert "| required |" in rows["test.nbest"] and "all commands" in rows["seed"]
    assert r"\<unk>" in rows["unknown_mass"]
