#!/usr/bin/env python3
"""Checks that each program of the manual includes the Penstock headers that declare the names it uses.

The programs are compiled as one unit, where each has the includes of all. Compiling each alone would
take minutes, so this compares names instead. It cannot see a missing overload of a name that another,
included header declares too, nor a missing standard header.
"""
import re
import sys
from collections import defaultdict
from pathlib import Path

PROGRAM = re.compile(r"^ *```cpp *\n(.*?)```", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r'^#include *[<"](penstock/[^>"]+)', re.MULTILINE)
NOT_CODE = re.compile(r"""R"(\w*)\((?s:.*?)\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|/\*.*?\*/|//.*|^ *#.*""",
                      re.MULTILINE)
# A type; an alias or a concept; a constant, or a function whose parameters have become an @.
DECLARATION = re.compile(r"\b(?:class|struct|enum)(?: class)? (\w+)[^@]*\{$|\b(?:using|concept) (\w+) ="
                         r"|\b(?!requires\b|decltype\b|operator\b|static_assert\b)(\w+)(?:@| *[={])")
USE = re.compile(r"(?<![\w.:])(?<!->)(?:penstock::)?((?:\w+::)*[A-Za-z_]\w*)( *\()?")
OWN_NAME = re.compile(r"(?:\b(?!(?:return|co_\w+|const|static|throw|else|public|new)\b)\w+|(?<![-> ])>)[&*]* +(\w+)\b(?!::)"
                      r"|auto&? \[([^\]]*)\]")


def collapse(brackets, mark, text):
    """Puts `mark` in place of each pair of the two brackets and what is between them."""
    opening, closing = map(re.escape, brackets)
    count = 1
    while count:
        text, count = re.subn(f"{opening}[^{opening}{closing}]*{closing}", mark, text)
    return text


def declared_names(header):
    """What a header declares in namespaces, spelt as after `using namespace penstock`."""
    scopes = []  # a namespace's name, or None for any other block
    for statement in re.findall(r"[^{};]*[{};]", collapse("()", "@", NOT_CODE.sub("", header))):
        namespace = re.search(r"\bnamespace ([\w:]+) \{$", statement)
        if not namespace and scopes and None not in scopes:
            if found := DECLARATION.search(collapse("<>", "", " ".join(statement.split()))):
                name = "::".join([*scopes, next(filter(None, found.groups()))])
                if name.startswith("penstock::") and "::detail::" not in name:
                    yield name[len("penstock::"):]
        if statement.endswith("{"):
            scopes.append(namespace[1] if namespace else None)
        elif statement.endswith("}"):
            scopes.pop()


class Library:
    def __init__(self, headers):
        """`headers` maps a name such as penstock/flow/take.hpp to its text."""
        self.includes = {name: INCLUDE.findall(text) for name, text in headers.items()}
        self.homes = defaultdict(set)
        self.call_homes = defaultdict(set)  # a call finds a function by its arguments, too
        for header, text in headers.items():
            for name in declared_names(text):
                self.homes[name].add(header)
                self.call_homes[name.split("::")[-1]].add(header)

    def reached_from(self, program):
        reached, pending = set(), INCLUDE.findall(program)
        while pending:
            if (header := pending.pop()) not in reached:
                reached.add(header)
                pending += self.includes.get(header, [])
        return reached

    def lacks(self, program):
        """Maps each header that the program should include to a name that needs it."""
        reached, code, lacking = self.reached_from(program), NOT_CODE.sub("", program), {}
        own = set(re.findall(r"\w+", " ".join(map(" ".join, OWN_NAME.findall(code)))))
        for used, called in USE.findall(code):
            parts = used.split("::")
            if used in own:
                continue
            for name in ("::".join(parts[:length + 1]) for length in range(len(parts))):
                homes = (self.call_homes if called and len(parts) == 1 else self.homes).get(name)
                if homes and not homes & reached:
                    lacking.setdefault(min(homes), name)
        return lacking


def read_library(root):
    return Library({str(path.relative_to(root / "lib")): path.read_text() for path in root.glob("lib/**/*.hpp")})


def faults(root):
    library = read_library(root)
    for page in [root / "README.md", *sorted(root.glob("docs/*.md"))]:
        text = page.read_text()
        for program in PROGRAM.finditer(text):
            line = text.count("\n", 0, program.start(1)) + 1
            for header, name in library.lacks(program[1]).items():
                yield f"{page.relative_to(root)}:{line}: {name} needs #include <{header}>"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parents[2])) or None)
