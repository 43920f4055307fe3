#!/usr/bin/env python3
"""Checks that each relative link and anchor of the manual resolves, and that its index lists each page.

  links.py [FOLDER]    the folder that holds README.md and docs/; the checkout unless given
"""
import re
import sys
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: *(\S+)")


def prose(page):
    """The page's lines, with those of code blocks blank."""
    return FENCED.sub(lambda block: "\n" * block[0].count("\n"), page.read_text()).splitlines()


@lru_cache(maxsize=None)
def anchors(page):
    """Those that GitHub gives to the page's headings."""
    slugs, found = [], set()
    for line in prose(page):
        if heading := re.match(r"#+ +(.*\S)", line):
            words = re.sub(r"\]\([^)]*\)", "", heading[1])
            slug = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
            found.add(f"{slug}-{slugs.count(slug)}" if slug in slugs else slug)
            slugs.append(slug)
    return found


def links(page):
    """The line, file and anchor of each relative link."""
    for number, line in enumerate(prose(page), 1):
        for link in LINK.finditer(re.sub(r"`[^`]*`", "", line)):
            path, _, anchor = unquote(link[1] or link[2]).partition("#")
            if not re.match(r"\w+:", path):
                yield number, (page.parent / path).resolve() if path else page, anchor


def faults(root):
    pages = sorted(root.glob("docs/*.md"))
    for page in [root / "README.md", *pages]:
        for number, file, anchor in links(page):
            if not file.exists():
                yield f"{page.relative_to(root)}:{number}: there is no {file.name}"
            elif anchor and file.suffix == ".md" and anchor not in anchors(file):
                yield f"{page.relative_to(root)}:{number}: {file.name} has no heading #{anchor}"
    index = root / "docs/README.md"
    listed = {index} | {file for _, file, _ in links(index)}
    yield from (f"docs/README.md: {page.name} is not listed" for page in pages if page not in listed)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve() if sys.argv[1:] else Path(__file__).resolve().parents[2]
    sys.exit("\n".join(faults(folder)) or None)
