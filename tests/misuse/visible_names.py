#!/usr/bin/env python3
"""Fails if `using namespace penstock` shows a name that the manual does not present.

Such a name goes into the manual, or into the namespace `detail`. The headers are read as text: the formatter
starts each declaration of a namespace in the first column.
"""
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NOT_FOR_USERS = {"architecture.md", "changelog.md", "contributing.md"}
NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\])\'|^#(?:\\\n|[^\n])*', re.S | re.M)
DECLARATION = re.compile(
    r"(?:class|struct|enum class|enum|union|using|concept) (?:\[\[.*?\]\] )?(\w+)(?![\w:<])"  # a type
    r"|(?!template|static_assert)[\w\[][^=(\n]*?(?<![\w:])(?!operator|decltype)(\w+)(?:\(| =|;|\{)")


def visible_names(header):
    """The names that a header declares directly in the namespace `penstock`."""
    names, scopes = set(), []  # for each open brace, the namespaces that it opens, or None
    for line in NOT_CODE.sub("", header).splitlines():
        around = None if None in scopes else [name for scope in scopes for name in scope]
        if namespace := re.match(r"(?:inline )?namespace ([\w:]+) \{", line):
            scopes.append(namespace[1].split("::"))
            path = around + scopes[-1]
            names.update(path[1:2] if path[0] == "penstock" else [])
            line = line[namespace.end():]
        elif around == ["penstock"] and (declared := DECLARATION.match(line)):
            names.add(declared[1] or declared[2])
        for brace in re.findall(r"[{}]", line):
            scopes = scopes + [None] if brace == "{" else scopes[:-1]
    return names


def presented_names():
    """The words that the manual writes as code."""
    pages = [ROOT / "README.md", *(page for page in ROOT.glob("docs/**/*.md") if page.name not in NOT_FOR_USERS)]
    code = (span for page in pages for span in re.findall(r"```.*?```|`[^`\n]+`", page.read_text(), re.S))
    return set(re.findall(r"\w+", " ".join(code)))


def main():
    sample = "namespace penstock {\nstruct A {\n  int b;\n};\nnamespace c {\nint d();\n}\ninline void e() {}\n}\n"
    if visible_names(sample) != {"A", "c", "e"}:
        sys.exit("the names of a header are not read right")
    presented = presented_names()
    faults = [f"{header.relative_to(ROOT)}: the manual does not present penstock::{name}"
              for header in sorted(ROOT.glob("lib/penstock/**/*.hpp"))
              for name in sorted(visible_names(header.read_text()) - presented - {"detail"})]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
