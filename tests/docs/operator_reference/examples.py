"""Writes the examples of the comments as C++."""
import json
import re

from . import LIB, ROOT

FOREIGN = re.compile(r"\b(caf|boost)::")
FOREIGN_HEADERS = ["boost/asio.hpp", "caf/all.hpp"]


def end_of_brackets(code, start, brackets):
    depth = 0
    for at, character in enumerate(code[start:], start):
        depth += (character == brackets[0]) - (character == brackets[1])
        if depth == 0:
            return at + 1
    return len(code)


def call_in(example):
    """Where the example first calls its operator, as a start and an end; None if it does not."""
    owner, _, method = example.name.rpartition("::")
    is_method = owner.rpartition("::")[2][:1].isupper()
    callee = rf"[\w<>]+(?:\{{[^}}]*\}})?\.{method}" if is_method else re.escape(example.name)
    found = re.search(rf"(?<![\w:.]){callee}(?=[<(])", example.comment.code)
    if not found:
        return None
    end = found.end()
    if example.comment.code[end] == "<":
        end = end_of_brackets(example.comment.code, end, "<>")
    return found.start(), end_of_brackets(example.comment.code, end, "()")


def with_types(example, types):
    """The example's code, with its operator's call wrapped as example_types.hpp describes."""
    code, (start, end) = example.comment.code, call_in(example)
    is_piped = code[:start].rstrip().endswith("|") and not code[end:].lstrip().startswith(".")
    return f"{code[:start]}{'piped' if is_piped else 'made'}<{types}>({code[start:end]}){code[end:]}"


def headers_of(examples):
    return sorted({str(each.comment.path.relative_to(LIB)) for each in examples if each.comment.path.suffix == ".hpp"})


def unit(headers, definitions):
    return ('#include "example.hpp"\n#include "example_types.hpp"\n' +
            "".join(f"#include <{header}>\n" for header in headers) + f"namespace docs {{\n{''.join(definitions)}}}\n")


def line_mark(example):
    return f'\n#line {example.comment.code_line} "{example.comment.path}"\n'


def registration(number, example, types):
    comment = example.comment
    place = json.dumps(f"{comment.path.relative_to(ROOT)}:{comment.code_line}")
    code = with_types(example, types[example.key]) if example.key in types and call_in(example) else comment.code
    return (f"static const Example example_{number}{{{place}, {json.dumps(comment.expected, ensure_ascii=False)}, "
            f"[](testkit::VirtualRuntime& rt) {{{line_mark(example)}return shown(rt, {code}); }}}};\n")


def write(examples, types, files):
    """The last file gets those of interop/ and remote/, so that only it pays for their headers.

    `types` maps an example's key to the `Types<...>` that the compiler is to check.
    """
    def is_plain(example):
        folder = example.comment.path.parent.name
        return folder not in ("interop", "remote") and not FOREIGN.search(example.comment.code)

    plain = sorted(filter(is_plain, examples), key=lambda each: (each.comment.path, each.comment.line))
    share = -(-len(plain) // (len(files) - 1))
    units = [(headers_of(plain), plain[number * share:(number + 1) * share]) for number in range(len(files) - 1)]
    units.append((FOREIGN_HEADERS + headers_of(examples), [each for each in examples if not is_plain(each)]))
    for file, (headers, some) in zip(files, units):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(unit(headers, (registration(*each, types) for each in enumerate(some))), "utf-8")
