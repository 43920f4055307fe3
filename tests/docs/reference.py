#!/usr/bin/env python3
"""Makes the operator reference from the headers in lib/penstock and the recipes in docs/recipes. It runs Doxygen.

  reference.py                      asks GCC for the types in the examples, and rewrites the pages
  reference.py pages                only rewrites the pages, which is enough if no example has changed
  reference.py check                fails if a page is out of date
  reference.py missing CATALOGUE    fails if a tier A or B name of the catalogue has no row
  reference.py examples FILE...     writes the comments' examples as C++, spread over two or more files
"""
import sys
from pathlib import Path

sys.dont_write_bytecode = True

from operator_reference import ROOT, Fault, entries, example_types, examples
from operator_reference.pages import Pages

DOCS = ROOT / "docs"


def differences(reference):
    """The text that each page should have and has not; None for a page that should not be there."""
    types = example_types.read()
    example_types.check_each_has_types(reference.examples, types)
    wanted = {DOCS / name: text for name, text in Pages(reference, types).all().items()}
    return {page: wanted.get(page) for page in {*wanted, *DOCS.glob("reference/*.md")}
            if not page.exists() or page.read_text("utf-8") != wanted.get(page)}


def write_pages(reference):
    (DOCS / "reference").mkdir(exist_ok=True)
    for page, text in differences(reference).items():
        if text is None:
            page.unlink()
        else:
            page.write_text(text, "utf-8")


def write_all(reference):
    example_types.ask_compiler(reference.examples)
    write_pages(reference)


def check(reference):
    if stale := sorted(str(page.relative_to(ROOT)) for page in differences(reference)):
        raise Fault(f"out of date: {' '.join(stale)}; run tests/docs/reference.py")


def missing(reference, catalogue):
    """Each line of the catalogue is `group name tier`."""
    claimed = {(row, name) for example in reference.examples for row in ("Pekko", "Rx")
               for name in example.comment.names(row)}
    lines = [line.split() for line in Path(catalogue).read_text().splitlines() if line.strip() and line[0] != "#"]
    if names := [name for group, name, tier, *_ in lines
                 if tier in "AB" and ("Rx" if group == "rx" else "Pekko", name) not in claimed]:
        raise Fault("the reference has no row for: " + " ".join(names))


def write_examples(reference, *files):
    examples.write(reference.examples, example_types.as_assertions(example_types.read()), list(map(Path, files)))


def main(command="", *arguments):
    commands = {"": write_all, "pages": write_pages, "check": check, "missing": missing, "examples": write_examples}
    if command not in commands:
        sys.exit(__doc__)
    try:
        commands[command](entries.read(), *arguments)
    except Fault as fault:
        sys.exit(str(fault))


if __name__ == "__main__":
    main(*sys.argv[1:])
