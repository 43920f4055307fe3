"""Checks a built site: each link leads to a file and an anchor, and no page loads anything from another host.

  check.py SITE

MkDocs checks only that the page of a link exists. Doxygen checks its own links.
"""
import re
import sys
from functools import lru_cache
from html import unescape
from pathlib import Path
from urllib.parse import unquote, urlsplit

ADDRESS = re.compile(r'<(\w+)\b[^<>]*?\s(?:href|src)="([^"]*)"')
STYLE_ADDRESS = re.compile(r"""(?:url\(|@import +)["']?((?:https?:)?//[^"')]*)""")


@lru_cache(maxsize=None)
def anchors(page):
    return set(re.findall(r'\sid="([^"]*)"', page.read_text("utf-8")))


def faults(site):
    for style in site.rglob("*.css"):
        yield from (f"{style}: loads {address}" for address in STYLE_ADDRESS.findall(style.read_text("utf-8")))
    for page in site.rglob("*.html"):
        has_links_to_check = site / "api" not in page.parents and page.name != "404.html"
        for tag, address in set(ADDRESS.findall(page.read_text("utf-8"))):
            parts = urlsplit(unescape(address))
            if parts.netloc and tag != "a":
                yield f"{page}: loads {address}"
            elif has_links_to_check and not parts.scheme:
                file = resolved(page.parent, unquote(parts.path)) if parts.path else page
                if not file or (parts.fragment and unquote(parts.fragment) not in anchors(file)):
                    yield f"{page}: {address} leads nowhere"


@lru_cache(maxsize=None)
def resolved(folder, path):
    """None if there is no such file."""
    file = (folder / path).resolve()
    return file if file.exists() else None


if __name__ == "__main__":
    sys.exit("\n".join(sorted(faults(Path(sys.argv[1]).resolve()))) or None)
