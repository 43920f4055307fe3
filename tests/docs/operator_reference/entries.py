"""Gathers declarations and recipes into entries, and the entries into topics."""
import re
from collections import Counter
from dataclasses import dataclass, field, replace

from . import ROOT, Fault, declarations, topics
from .comments import Comment, CommentedFile

RECIPE_FOLDER = ROOT / "docs/recipes"
SECTIONS = OPERATORS, TYPES, RECIPES = "Operators and classes", "Types", "Recipes"


@dataclass
class Example:
    name: str
    comment: Comment
    signature: str = ""
    key: str = ""  # the header, the name and which overload: it outlasts an edit of the header


@dataclass(eq=False)
class Entry:
    """What stands under one heading: all the overloads of a name, a type, or a recipe."""
    section: str
    name: str
    topic: topics.Topic
    declarations: list = field(default_factory=list)
    recipe: Comment = None

    @property
    def comments(self):
        return [self.recipe] if self.recipe else [each.comment for each in self.declarations]


@dataclass
class Reference:
    topics: list
    entries: list
    types: dict  # every public class, enum, alias and concept, by name
    examples: list

    def type_named(self, word, scope):
        """The type that `word` means in a declaration named `scope`, or None."""
        parts = scope.split("::")
        names = ("::".join([*parts[:length], word]) for length in range(len(parts), -1, -1))
        return next((self.types[name] for name in names if name in self.types), None)

    def types_in(self, code, scope):
        words = dict.fromkeys(re.findall(r"(?<![\w:])(?:\w+::)*[A-Z]\w+", code))
        return list(filter(None, (self.type_named(word, scope) for word in words)))

    def options_of(self, declaration):
        """The structs of options that a function takes. An alias has the fields of what it stands for."""
        taken = self.types_in(" ".join(declaration.parameter_types), declaration.name)
        return [replace(each, fields=self.type_named(each.type, each.name).fields) if each.kind == "alias" else each
                for each in taken if each.name.endswith("Options")]


def is_described(declaration):
    """Functions need a comment to be listed; types are of use without one."""
    return bool(declaration.comment.prose) or declaration.kind != "function"


def stands_alone(method):
    """Whether a member function gets a heading of its own: an operator does, and so does a static factory."""
    is_constructor = method.name.split("::")[-2] == method.short_name
    return is_described(method) and not is_constructor and bool(
        method.comment.rows or "Where" in method.parameter_types or
        re.search(r"^(static |Source<|Flow<|Sink<)", method.signature, re.MULTILINE))


def entries_of(topic, found):
    by_name = {}
    for outer in found:
        acts = outer.kind == "function" or any(map(is_described, outer.methods)) or outer.comment.rows
        section = OPERATORS if acts else TYPES
        alone = {each.name for each in outer.methods if stands_alone(each)}
        for each in (outer, *(method for method in outer.methods if method.name in alone)):
            by_name.setdefault(each.name, Entry(section, each.name, topic)).declarations.append(each)
        outer.methods = [each for each in outer.methods if each.name not in alone]
    return [entry for entry in by_name.values() if any(map(is_described, entry.declarations))]


def recipes_of(topic):
    file = RECIPE_FOLDER / f"{topic.name}.txt"
    return [Entry(RECIPES, ", ".join(comment.names("Pekko") or comment.names("Rx")), topic, recipe=comment)
            for comment in (CommentedFile(file).comments if file.exists() else [])]


def examples_of(entries):
    examples, seen = [], Counter()
    for entry in entries:
        if entry.recipe:
            examples.append(Example(entry.name, entry.recipe))
        for each in entry.declarations:
            if each.comment.rows:
                key = f"{each.header} {each.name}"
                seen[key] += 1
                examples.append(Example(each.name, each.comment, each.signature, f"{key} {seen[key]}"))
    return examples


def gather(found, all_topics):
    homes = {each.header: topics.topic_of(each.header, all_topics) for each in found}
    homeless = {each.header for each in found for inner in (each, *each.methods)
                if inner.comment.rows and not homes[each.header]}
    if homeless:
        raise Fault(f"{topics.FILE}: no topic has the header {', '.join(sorted(homeless))}")

    entries = [entry for topic in all_topics for entry in
               entries_of(topic, [each for each in found if homes[each.header] is topic]) + recipes_of(topic)]
    types = {each.name: each for each in found if each.kind in ("class", "enum", "alias", "concept")}
    reference = Reference(all_topics, entries, types, examples_of(entries))

    # A struct of options is shown by each function that takes it, and needs no entry of its own.
    shown = {options.name for entry in entries for outer in entry.declarations for each in (outer, *outer.methods)
             for options in reference.options_of(each)}
    reference.entries = [entry for entry in entries if entry.name not in shown]
    return reference


def read():
    all_topics = topics.read()
    for file in RECIPE_FOLDER.glob("*.txt"):
        if file.stem not in [topic.name for topic in all_topics]:
            raise Fault(f"{file}: there is no topic {file.stem}")
    return gather(declarations.read(), all_topics)
