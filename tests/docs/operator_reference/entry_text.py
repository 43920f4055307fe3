"""Writes one entry as Markdown."""
import re
from itertools import compress, groupby
from textwrap import dedent

from . import markdown
from .example_types import UNNAMED

# Nearly every entry names a type of these, so the index explains them instead.
COMMON_HEADERS = ("core/blueprint.hpp", "core/count.hpp", "core/future.hpp", "core/values.hpp")


def prose_of(comment):
    """With indented lines as a block of code, and `docs/page.md` as a link."""
    prose = re.sub(r"\bdocs/([\w-]+\.md)", r"[\1](../\1)", comment.prose)
    return re.sub(r"(?m)(?:^    .*\n?)+", lambda block: markdown.code(dedent(block[0]).rstrip()) + "\n", prose).strip()


def example_of(comment):
    return markdown.code(f"{comment.code}\n// {comment.expected}") if comment.code else ""


def bullets(rows):
    return "\n".join(f"- **{row}** {text}" for row, text in rows.items() if text)


def sentence_of(types):
    said = [f"{role} `{name}`" for role, name in types.items() if name not in ("NotUsed", UNNAMED)]
    return said and " and ".join(filter(None, [", ".join(said[:-1]), said[-1]])) + " in the example"


def default_of(field):
    if field.default == "{}":
        return "none" if re.match(r"std::(optional|function|\w+_ptr)\b", field.type) else "`{}`"
    return field.default and f"`{field.type * field.default.startswith('{')}{field.default}`"


def fields_of(declaration, title):
    """A table, without the columns that would be empty."""
    rows = [(f"`{each.short_name}`", each.type and f"`{each.type}`", default_of(each), each.comment.prose)
            for each in declaration.fields]
    kept = [any(column) for column in zip(*rows)]
    return markdown.table(list(compress([title, "Type", "Default", "Meaning"], kept)),
                          [compress(row, kept) for row in rows])


def says_nothing(signature):
    return bool(re.fullmatch(r"((class|struct) [\w:]+;)?", signature))


def overloads(declarations):
    """Groups each commented declaration with the uncommented ones after it. One that is "As `another`" goes last."""
    groups = []
    for each in sorted(declarations, key=lambda each: each is declarations[0] and not each.comment.prose):
        if each.comment.prose or not groups:
            groups.append([])
        groups[-1].append(each)
    return sorted(groups, key=lambda group: group[0].comment.prose.startswith("As `"))


def members_of(declaration):
    """A class's constructors, and those of its other functions that have no entry of their own."""
    for prose, methods in groupby(declaration.methods, lambda each: prose_of(each.comment)):
        yield from (markdown.code("\n".join(each.signature for each in methods)), prose)


class EntryWriter:
    def __init__(self, reference, types, link):
        """`link(entry, from_topic)` gives a link to an entry."""
        self.reference, self.link = reference, link
        self.types_at = {each.comment.place: types[each.key] for each in reference.examples if each.key in types}
        self.entry_of = {entry.name: entry for entry in reference.entries if not entry.recipe}

    def options_in(self, entry):
        found = (options for outer in entry.declarations for each in (outer, *outer.methods)
                 for options in self.reference.options_of(each))
        return list({options.name: options for options in found}.values())

    def related(self, entry):
        """Links to the types that the entry names."""
        texts = []
        for each in (*entry.declarations, *self.options_in(entry)):
            texts += [(each.signature, each.name), *((field.type, each.name) for field in each.fields),
                      *((name, "") for name in self.types_at.get(each.comment.place, {}).values())]
        names = (found.name for text, scope in texts for found in self.reference.types_in(text, scope)
                 if found.header not in COMMON_HEADERS and found.name != entry.name)
        return ", ".join(self.link(self.entry_of[name], entry.topic) for name in dict.fromkeys(names)
                         if name in self.entry_of)

    def group(self, declarations):
        first = declarations[0]
        types = sentence_of(self.types_at.get(first.comment.place, {}))
        if not says_nothing(first.signature):
            yield markdown.code("\n\n".join(each.signature for each in declarations))
        yield from (prose_of(first.comment), example_of(first.comment), bullets({"Types": types, **first.comment.rows}))
        if first.fields:
            yield fields_of(first, "Value" if first.kind == "enum" else "Field")
        yield from members_of(first)

    def paragraphs(self, entry):
        yield f"### `{entry.name}`"
        if entry.recipe:
            yield from (prose_of(entry.recipe), example_of(entry.recipe), bullets(entry.recipe.rows))
            return
        for declarations in overloads(entry.declarations):
            yield from self.group(declarations)
        for options in self.options_in(entry):
            yield from (prose_of(options.comment), fields_of(options, f"`{options.short_name}`"))
        headers = ", ".join(dict.fromkeys(f"`<penstock/{each.header}>`" for each in entry.declarations))
        related = self.related(entry)
        yield f"Declared in {headers}." + (f" See also {related}." if related else "")

    def text(self, entry):
        return "\n\n".join(filter(None, self.paragraphs(entry)))
