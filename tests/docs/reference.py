#!/usr/bin/env python3
"""Makes the operator reference from the comments in lib/penstock and docs/recipes.

  reference.py                      rewrites docs/operators.md
  reference.py check                fails if that page is out of date
  reference.py missing CATALOGUE    fails if a tier A or B name of the catalogue has no row
  reference.py examples FILE...     writes the comments' examples as C++, spread over two or more files
"""
import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIB = ROOT / "lib"
PAGE = ROOT / "docs/operators.md"
FIRST_FOLDERS = ["source", "flow", "sink", "graph"]
ROW = re.compile(r"(Emits|Backpressures|Completes|Cancels|Holds|Pekko|Rx) {2,}(\S.*)")
FOREIGN = re.compile(r"\b(caf|boost)::")

INTRODUCTION = """# Operator reference

`tests/docs/reference.py` makes this page from the comments in the headers and from `docs/recipes/`.
Edit those, then run it.

Each example is compiled and run as a test, with `rt` a `testkit::VirtualRuntime`. Its comment is what
it gives: the elements of a source, or the result of a whole stream. `[1 2]` is a range, and `(1,2)` a
pair. A recipe is a name from another library that takes one expression here.
"""


@dataclass
class Entry:
    path: Path
    line: int
    name: str = ""
    summary: list = field(default_factory=list)
    code: str = ""
    code_line: int = 0
    expected: str = ""
    rows: dict = field(default_factory=dict)
    anchor: str = ""

    @property
    def is_recipe(self):
        return self.path.suffix == ".txt"

    @property
    def folder(self):
        return "recipes" if self.is_recipe else self.path.relative_to(LIB).parts[1]

    def names(self, row):
        return [name.strip() for name in re.findall(r"(?:[^,(]|\([^)]*\))+", self.rows.get(row, ""))]


def parse(path, start, lines, faults):
    """The entry in one comment, or None if the comment is not an operator's."""
    if not any(ROW.match(line) for line in lines):
        return None
    entry, example, row = Entry(path, start), [], None
    for number, line in enumerate(lines, start):
        if match := ROW.match(line):
            row = match[1]
            entry.rows[row] = match[2]
        elif row and line.startswith(" "):
            entry.rows[row] += " " + line.strip()
        elif line.startswith("    "):
            entry.code_line = entry.code_line or number
            example.append(line[4:])
        else:
            row = None
            entry.summary.append(line)
    match = re.fullmatch(r"(.*?\S)\s+// (.*)", "\n".join(example), re.DOTALL)
    if match:
        entry.code, entry.expected = match[1], re.sub(r"\n *(// )?", " ", match[2]).strip()
    for wrong, lack in ((not match, "an example that ends in `// expected`"),
                        ("Holds" not in entry.rows, "a Holds row"), (not any(entry.summary), "a summary")):
        if wrong:
            faults.append(f"{path.relative_to(ROOT)}:{start}: the comment needs {lack}")
    return entry


def declared_name(before, after, is_member):
    """The name, as a user writes it, of what is declared at the start of `after`."""
    scopes = []
    for opened, closed in re.findall(r"^namespace ([\w:]+) \{|^(\}  // namespace)", before, re.MULTILINE):
        scopes = scopes[:-1] if closed else scopes + [opened]
    scopes = [scope for scope in "::".join(scopes).split("::") if scope != "penstock"]
    if is_member:
        scopes += re.findall(r"^(?:class|struct) (\w+)", before, re.MULTILINE)[-1:]
    head = re.sub(r"\brequires\s*(?:\(|\{[^}]*\})|\bdecltype\(|\bsizeof\.*\(", "", after[:1000])
    while re.search(r"<[^<>]*>", head):
        head = re.sub(r"<[^<>]*>", "", head)
    found = re.search(r"\b(?:class|struct|using) (\w+)|(operator\W+?|\w+)\(|(\w+);", head)
    return "::".join(scopes + [found[1] or found[2] or found[3]])


def read_entries():
    entries, faults = [], []
    for path in sorted(LIB.glob("penstock/**/*.hpp")) + sorted(ROOT.glob("docs/recipes/*.txt")):
        text = path.read_text()
        for block in re.finditer(r"(?:^ *///.*\n)+", text, re.MULTILINE):
            lines = [re.sub(r"^ */// ?", "", line) for line in block[0].splitlines()]
            before, after = text[:block.start()], text[block.end():]
            entry = parse(path, before.count("\n") + 1, lines, faults)
            if not entry:
                continue
            if entry.is_recipe:
                entry.name = ", ".join(entry.names("Pekko") or entry.names("Rx"))
            else:
                entry.name = declared_name(before, after, block[0].startswith(" "))
            entries.append(entry)
    if faults:
        sys.exit("\n".join(faults))
    folders = FIRST_FOLDERS + sorted({e.folder for e in entries} - {*FIRST_FOLDERS, "recipes"}) + ["recipes"]
    entries.sort(key=lambda e: (folders.index(e.folder), e.name.lower()))
    taken = []
    for entry in entries:  # the anchors that GitHub gives to headings
        slug = re.sub(r"[^\w\- ]", "", entry.name.lower()).replace(" ", "-")
        entry.anchor = f"{slug}-{taken.count(slug)}" if slug in taken else slug
        taken.append(slug)
    return entries


def catalogue_lines(path):
    return [line.split() for line in path.read_text().splitlines() if line.strip() and line[0] != "#"]


def without_entry(lines, entries):
    """Those `group name` lines whose name no comment claims."""
    claimed = {row: {name for entry in entries for name in entry.names(row)} for row in ("Pekko", "Rx")}
    return [(group, name) for group, name, *_ in lines if name not in claimed["Rx" if group == "rx" else "Pekko"]]


def table(head, rows):
    def line(cells):
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
    return "\n".join([line(head), "|" + "---|" * len(head), *map(line, rows)]) + "\n"


def page(entries):
    index = []
    for entry in entries:
        ours = f"[{'recipe' if entry.is_recipe else f'`{entry.name}`'}](#{entry.anchor})"
        pairs = [(name, entry.rows.get("Rx", "")) for name in entry.names("Pekko")]
        pairs = pairs or [("", name) for name in entry.names("Rx")] or [("", "")]
        index += [(pekko, rx, ours, entry.rows["Holds"]) for pekko, rx in pairs]
    index.sort(key=lambda row: (not row[0], not row[1] and not row[0], (row[0] or row[1]).lower(), row[2]))

    parts = [INTRODUCTION, "## Index\n", table(["Pekko", "Rx", "Penstock", "Holds"], index)]
    folder = None
    for entry in entries:
        if entry.folder != folder:
            folder = entry.folder
            parts.append("## Recipes\n" if entry.is_recipe else f"## In `penstock/{folder}/`\n")
        summary = re.sub(r"\n{3,}", "\n\n", "\n".join(entry.summary).strip())
        rows = dict(entry.rows)
        if not entry.is_recipe:
            rows["Header"] = f"`<{entry.path.relative_to(LIB)}>`"
        parts += [f"### `{entry.name}`\n", summary + "\n", f"```c++\n{entry.code}\n// {entry.expected}\n```\n",
                  "".join(f"- **{row}** {text}\n" for row, text in rows.items())]
    return "\n".join(parts)


def write_unit(file, headers, entries):
    text = '#include "example.hpp"\n' + "".join(f"#include <{header}>\n" for header in headers)
    text += "namespace docs {\nnamespace {\n"
    for serial, entry in enumerate(entries):
        place = json.dumps(f"{entry.path.relative_to(ROOT)}:{entry.code_line}")
        expected = json.dumps(entry.expected, ensure_ascii=False)
        text += (f"const Example example_{serial}{{{place}, {expected}, [](testkit::VirtualRuntime& rt) {{\n"
                 f'#line {entry.code_line} "{entry.path}"\nreturn shown(rt, {entry.code}); }}}};\n')
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text + "}\n}\n")


def write_examples(entries, files):
    """The last file gets those of interop/ and remote/, so that only it pays for their headers."""
    def headers_of(some):
        return sorted({str(entry.path.relative_to(LIB)) for entry in some if not entry.is_recipe})

    plain = [entry for entry in entries if entry.folder not in ("interop", "remote") and not FOREIGN.search(entry.code)]
    share = -(-len(plain) // (len(files) - 1))
    for number, file in enumerate(files[:-1]):
        write_unit(file, headers_of(plain), plain[number * share:(number + 1) * share])
    write_unit(files[-1], ["boost/asio.hpp", "caf/all.hpp", *headers_of(entries)],
               [entry for entry in entries if entry not in plain])


def main(command="write", *arguments):
    entries = read_entries()
    if command == "write":
        PAGE.write_text(page(entries))
    elif command == "check":
        if PAGE.read_text() != page(entries):
            sys.exit("docs/operators.md is out of date: run tests/docs/reference.py")
    elif command == "missing":
        wanted = [line for line in catalogue_lines(Path(arguments[0])) if line[2] in "AB"]
        if missing := [name for _, name in without_entry(wanted, entries)]:
            sys.exit("the reference has no row for: " + " ".join(missing))
    elif command == "examples":
        write_examples(entries, [Path(argument) for argument in arguments])
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
