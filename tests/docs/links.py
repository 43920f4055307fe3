#!/usr/bin/env python3
"""Checks that each relative link and anchor of the manual resolves, and that an index lists each page.

  links.py [FOLDER]    the folder that holds README.md and docs/; the checkout unless given
"""
import re
import sys
from collections import Counter
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"#+ +(.*\S)")
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: *(\S+)")


def prose(page):
    """The page's lines, with those of code blocks blank."""
    return FENCED.sub(lambda block: "\n" * block[0].count("\n"), page.read_text()).splitlines()


def anchors_of(headings):
    """Those that GitHub gives to the headings of one page."""
    seen = Counter()
    for heading in headings:
        slug = re.sub(r"[^\w\- ]", "", re.sub(r"\]\([^)]*\)", "", heading).lower()).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


@lru_cache(maxsize=None)
def anchors(page):
    return list(anchors_of(heading[1] for heading in map(HEADING.match, prose(page)) if heading))


def links(page):
    """The line, file and anchor of each relative link."""
    for number, line in enumerate(prose(page), 1):
        for link in LINK.finditer(re.sub(r"`[^`]*`", "", line)):
            path, _, anchor = unquote(link[1] or link[2]).partition("#")
            if not re.match(r"\w+:", path):
                yield number, (page.parent / path).resolve() if path else page, anchor


@lru_cache(maxsize=None)
def listed_in(index):
    return {file for _, file, _ in links(index)}


def pages_of(root):
    return sorted([*root.glob("docs/*.md"), *root.glob("docs/reference/*.md")])


def faults(root):
    pages = pages_of(root)
    for page in [root / "README.md", *pages]:
        for number, file, anchor in links(page):
            if not file.exists():
                yield f"{page.relative_to(root)}:{number}: there is no {file.name}"
            elif anchor and file.suffix == ".md" and anchor not in anchors(file):
                yield f"{page.relative_to(root)}:{number}: {file.name} has no heading #{anchor}"
    for page in pages:
        index = root / ("docs/operators.md" if page.parent.name == "reference" else "docs/README.md")
        if page != index and page not in listed_in(index):
            yield f"{index.relative_to(root)}: {page.name} is not listed"


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve() if sys.argv[1:] else Path(__file__).resolve().parents[2]
    sys.exit("\n".join(faults(folder)) or None)
