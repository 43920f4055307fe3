"""The types that each operator takes, emits and materializes in its example.

Where a signature says `auto`, only the compiler knows them. `ask_compiler` has GCC name them, and types.json keeps its
answers. Every build of the examples asserts those answers, with whatever compiler and target it has.

On a 64-bit target GCC has one name for `std::size_t` and `std::uint64_t`, and one for `std::int64_t` and `long`. A new
answer has the first of each pair. If a 32-bit build refuses that, write the second in types.json; it stays there.
"""
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from . import LIB, Fault, examples

FILE = Path(__file__).with_name("types.json")
ROLES = ("takes", "emits", "materializes", "returns")
UNNAMED = "Unnamed"
ANSWER = re.compile(rb"docs::answer\(\) \[with int Number = (\d+); Found = Types<([^\0]*)>\]\0")

# From GCC's names to those that users write, in this order.
SPELLINGS = [
    (r"\bpenstock::|__cxx11::|_V2::|__exception_ptr::|\s+(?=>)", ""),
    (r"\blong unsigned int\b", "std::size_t"),
    (r"\blong int\b", "std::int64_t"),
    (r"std::basic_(string|string_view)<char>", r"std::\1"),
    (r"std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>", "Duration"),
    (r"std::chrono::time_point<std::chrono::steady_clock, Duration>", "TimePoint"),
]
# A template's default arguments, which GCC prints for some types and not for others.
DEFAULT_ARGUMENT = re.compile(r"std::(allocator|char_traits|less)<")


def arguments(text):
    """Splits at the commas that are in no brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "<(") - (character in ">)")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def with_aliases(name):
    """Gives each blueprint in `name` the alias that it has."""
    outer = re.fullmatch(r"([^<]*)<(.*)>([^>]*)", name)
    if not outer:
        return name
    inner = [with_aliases(each) for each in arguments(outer[2])]
    if outer[1].startswith("std::"):
        inner = [each for each in inner if not DEFAULT_ARGUMENT.match(each)]
    if outer[1] == "detail::FeedPart":
        return f"Substream<{inner[0]}>"
    if outer[1] == "detail::Erased":
        alias = ("Flow", "Source", "Sink", "Runnable")[(inner[0] == "void") + 2 * (inner[1] == "void")]
        return f"{alias}<{', '.join(each for each in inner if each not in ('void', 'NotUsed'))}>"
    if outer[1] == "Blueprint" and not inner[0].startswith("detail::"):
        return inner[0]
    return f"{outer[1]}<{', '.join(inner)}>{outer[3]}"


def spelt(name):
    def respelt(text):
        for pattern, replacement in SPELLINGS:
            text = re.sub(pattern, replacement, text)
        return text

    name = respelt(with_aliases(respelt(name)))
    return UNNAMED if re.search(r"detail::|lambda", name) else name


def as_on_64_bits(name):
    return re.sub(r"(?<!long )\blong\b(?! (long|double))", "std::int64_t", name.replace("std::uint64_t", "std::size_t"))


def is_asked(example):
    return bool(re.search(r"^auto ", example.signature, re.MULTILINE) and examples.call_in(example))


def answers_to(asked):
    functions = (f"inline void example_{number}([[maybe_unused]] testkit::VirtualRuntime& rt) {{"
                 f"{examples.line_mark(example)}instantiate({examples.with_types(example, f'Question<{number}>')}); }}\n"
                 for number, example in enumerate(asked))
    with tempfile.TemporaryDirectory() as folder:
        source, compiled = Path(folder, "types.cpp"), Path(folder, "types.o")
        source.write_text(examples.unit(examples.FOREIGN_HEADERS + examples.headers_of(asked), functions), "utf-8")
        if subprocess.run([os.environ.get("CXX", "g++"), "-std=c++20", "-w", f"-I{LIB}", f"-I{FILE.parents[1]}",
                           "-c", source, "-o", compiled], check=False).returncode:
            raise Fault("an example does not compile")
        return {int(number): found.decode() for number, found in ANSWER.findall(compiled.read_bytes())}


def ask_compiler(all_examples):
    """Rewrites types.json."""
    asked, before, now = list(filter(is_asked, all_examples)), read(), {}
    answers = answers_to(asked)
    for number, example in enumerate(asked):
        if number not in answers:
            raise Fault(f"{example.comment.place}: the compiler has not named this example's types; is CXX a GCC?")
        types = {role: spelt(name) for role, name in zip(ROLES, arguments(answers[number])) if name != "void"}
        if set(types.values()) == {UNNAMED}:
            print(f"{example.comment.place}: the entry has no types; put the operator straight after a source and a |")
        old = before.get(example.key, {})
        if types == {role: as_on_64_bits(name) for role, name in old.items()}:
            types = old
        now[example.key] = types
    lines = (f"  {json.dumps(key)}: {json.dumps(types)}" for key, types in sorted(now.items()))
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def read():
    return json.loads(FILE.read_text())


def check_each_has_types(all_examples, types):
    if differing := {each.key for each in all_examples if is_asked(each)} ^ set(types):
        raise Fault(f"{FILE.name} is out of date for {', '.join(sorted(differing))}: run tests/docs/reference.py")


def as_assertions(types):
    """For each example, the `Types<...>` of example_types.hpp."""
    return {key: f"Types<{', '.join(each.get(role, 'void') for role in ROLES)}>" for key, each in types.items()}
