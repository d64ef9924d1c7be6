"""The manual's links lead somewhere, and the messages that it quotes exist."""

import re

import pytest
from harness import ROOT

pytestmark = pytest.mark.quick

PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def links_in(page):
    text = re.sub(r"`[^`\n]*`", "", prose_of(page))
    targets = re.findall(r'(?:\]\(|src=")([^)"\s]+)', text)
    return [each for each in targets if "://" not in each]


def anchors_in(page):
    """GitHub makes these of the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_and_anchor_resolves():
    links = [(page, link) for page in PAGES for link in links_in(page)]
    assert len(links) > len(PAGES)
    broken = []
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_in(target)):
            broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {ROOT / link.partition("#")[0] for link in links_in(ROOT / "README.md")}
    assert set((ROOT / "docs").glob("*.md")) - listed == set()


def test_the_messages_on_the_troubleshooting_page_are_the_programs():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.[ch]pp"))
    # A long message is written as several string literals.
    source = re.sub(r'"\s+"', "", source)
    tables = re.findall(
        r"(?m)^\| Message .*\n((?:\|.*\n)+)", prose_of(ROOT / "docs/troubleshooting.md")
    )
    first_cells = [row.split("|")[1] for each in tables for row in each.splitlines()]
    quoted = re.findall(r"`(.*?)`", " ".join(first_cells))
    assert quoted
    assert [message for message in quoted if message not in source] == []
