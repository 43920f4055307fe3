"""Copies the manual into a folder from which MkDocs builds the site.

  stage.py API FOLDER     API is the API reference that Doxygen has made

The manual is written in GitHub's Markdown, and links to files of the checkout. The copies are in MkDocs's Markdown,
and each such file gets a page. The navigation is that of docs/README.md.
"""
import json
import os
import re
import shutil
import sys
from itertools import zip_longest
from pathlib import Path

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent
ROOT = DOCS.parent
sys.path.append(str(ROOT / "tests/docs"))

import links

CODE_OR_LINK = re.compile(r"`[^`]*`|\]\((?![a-z]+:)([^)#\s]+)")
LIST_OR_TABLE = re.compile(r"([-*]|\d+\.) |\|")
LANGUAGES = {".cpp": "cpp", ".hpp": "cpp", ".ino": "cpp", ".service": "ini", ".cmake": "cmake"}


def place_of(file):
    """Where a file of the checkout is among the site's pages."""
    if DOCS in file.parents:
        return file.relative_to(DOCS)
    if file == ROOT / "README.md":
        return Path("overview.md")
    return Path(f"checkout/{file.relative_to(ROOT)}.md")


def listing(file):
    """The page of a file or a folder that is not part of the manual."""
    files = sorted(each for each in file.rglob("*") if each.is_file()) if file.is_dir() else [file]
    return "\n".join(f"{'##' if file.is_dir() else '#'} {each.relative_to(ROOT)}\n\n"
                     f"````{LANGUAGES.get(each.suffix, 'text')}\n{each.read_text('utf-8')}````\n" for each in files)


def converted(page, linked):
    """The page in MkDocs's Markdown. Adds the files that it links to to `linked`."""
    def relink(found):
        if not found[1]:
            return found[0]
        file = (page.parent / found[1]).resolve()
        linked.add(file)
        return "](" + os.path.relpath(place_of(file), place_of(page).parent)

    anchors, lines, is_in_paragraph = iter(links.anchors(page)), [], False
    for line, prose in zip_longest(page.read_text("utf-8").splitlines(), links.prose(page), fillvalue=""):
        if prose:
            line = CODE_OR_LINK.sub(relink, line)
        if links.HEADING.match(prose):
            line += f" {{#{next(anchors)}}}"
        if prose.startswith("|"):  # here a bar in code needs no backslash, and would keep one
            line = re.sub(r"`[^`]*`", lambda code: code[0].replace("\\|", "|"), line)
        if is_in_paragraph and LIST_OR_TABLE.match(prose):  # here neither can interrupt a paragraph
            lines.append("")
        is_in_paragraph = bool(prose) and not LIST_OR_TABLE.match(prose) and (is_in_paragraph or not prose[0].isspace())
        lines.append(line)
    return "\n".join(lines) + "\n"


def title_of(page):
    heading = next(filter(None, map(links.HEADING.match, links.prose(page))))
    return heading[1].replace("Reference: ", "")


def reference_pages():
    index = DOCS / "operators.md"
    pages = dict.fromkeys(file for _, file, _ in links.links(index) if file.parent == DOCS / "reference")
    return [{"Index": index.name}, *({title_of(page): str(place_of(page))} for page in pages)]


def navigation():
    """A section for each heading of the index, with the links in the first column of its table."""
    sections = [{"Overview": "overview.md"}, {"Contents": "README.md"}]
    for line in links.prose(DOCS / "README.md"):
        if line.startswith("## "):
            sections.append({line[3:]: (items := [])})
        elif line.startswith("|"):
            for title, path in re.findall(r"\[([^\]]+)\]\(([^)#]+)", line.split("|")[1]):
                place = str(place_of((DOCS / path).resolve()))
                items.append({title.replace("`", ""): reference_pages() if place == "operators.md" else place})
    return [section for section in sections if all(section.values())] + [{"API reference": "api/index.html"}]


def main(api, folder):
    def write(file, content):
        copy = folder / "pages" / place_of(file)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)

    shutil.copytree(api, folder / "pages/api")
    shutil.copytree(HERE / "theme", folder / "theme")
    pages, linked = [ROOT / "README.md", *links.pages_of(ROOT)], set()
    for page in pages:
        write(page, converted(page, linked).encode())
    for file in linked.difference(pages):
        if file.exists():  # if not, MkDocs names the page that links to it
            write(file, file.read_bytes() if DOCS in file.parents else listing(file).encode())
    (folder / "mkdocs.yml").write_text(f"{(HERE / 'mkdocs.yml').read_text()}\nnav: {json.dumps(navigation())}\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
