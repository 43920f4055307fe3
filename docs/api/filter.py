"""Copies the public headers, with their comments as Doxygen needs them.

  filter.py LIBRARY COPIES

An indented example becomes a block of code. Aligned rows, such as an operator's Emits and Holds, become a
table. A function in a namespace gets a row that names its header, which Doxygen shows only for a class.
"""
import re
import sys
from itertools import groupby
from pathlib import Path

COMMENT = re.compile(r"(?:^ *///.*\n)+", re.MULTILINE)
ROW = re.compile(r"([A-Z]\w+) {2,}(\S.*)")
CLASS = re.compile(r"(?:template .*\n)?(?: .*\n)*(?:class|struct|concept) ")
# Doxygen cannot place a specialization of a standard template, and no user names one.
SPECIALIZATION = re.compile(r"^template .*\nstruct std::(?:.*|.*\n(?: .*\n|\n)*)};\n", re.MULTILINE)


def convert(lines, header):
    prose, rows, in_row = [], [], False
    for line in lines:
        if row := ROW.fullmatch(line):
            rows.append([row[1], row[2]])
        elif in_row and line.startswith(" "):
            rows[-1][1] += " " + line.strip()
            continue
        else:
            prose.append(line)
        in_row = bool(row)
    if header:
        rows.append(["Header", f"`<{header}>`"])

    for is_example, group in groupby(prose, lambda line: line.startswith("    ")):
        yield from ["@code{.cpp}", *(line[4:] for line in group), "@endcode"] if is_example else group
    if rows:
        yield from ["", '<table class="contract">', *(f"<tr><th>{name}<td> {text}" for name, text in rows), "</table>"]


def filtered(text, header):
    def replace(comment):
        needs_header = comment[0].startswith("///") and not CLASS.match(comment.string, comment.end())
        lines = [re.sub(r"^ */// ?", "", line) for line in comment[0].splitlines()]
        return "".join(f"/// {line}\n" for line in convert(lines, header if needs_header else None))

    return COMMENT.sub(replace, SPECIALIZATION.sub("", text))


def main(library, copies):
    for path in library.glob("penstock/**/*.hpp"):
        header = path.relative_to(library)
        if "detail" not in header.parts:
            (copies / header).parent.mkdir(parents=True, exist_ok=True)
            (copies / header).write_text(filtered(path.read_text("utf-8"), header), "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
