"""Tables, blocks of code, and links between the pages."""
import os
import re


def table(head, rows):
    def line(cells):
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"
    return "\n".join([line(head), "|" + "---|" * len(head), *map(line, rows)])


def code(text):
    """Not `cpp`, which marks a whole program for the tests of the manual."""
    return f"```c++\n{text}\n```"


def first_sentence(prose):
    return re.split(r"(?<=\.)\s+(?=[A-Z`])|\n\n", prose.strip())[0]


def link(text, page, anchor, source):
    """From the page `source` to `page`. Both are paths in docs/."""
    path = "" if page == source else os.path.relpath(page, os.path.dirname(source) or ".")
    return f"[{text}]({path}{'#' * bool(anchor)}{anchor})"
