"""Writes the pages of the topics, the index, and the table of Pekko's and Rx's names."""
import re
from itertools import groupby

import links

from . import markdown
from .entries import OPERATORS, SECTIONS
from .entry_text import EntryWriter

INDEX = "operators.md"
ALPHABETICAL = "reference/alphabetical.md"
FOREIGN = "reference/pekko-and-rx.md"
MADE_BY = "<!-- tests/docs/reference.py makes this page from the headers, docs/recipes/ and its topics.ini. -->"

INTRODUCTION = """# Operator reference

These pages give each operator's signature, options, types and contract, with an example. Look an operator up by its
topic below, [by its name](reference/alphabetical.md), or [by its name in Pekko or Rx](reference/pekko-and-rx.md)."""

GUIDE = """## Reading an entry

**The signature** is the header's, as it reads after `using namespace penstock`. Most operators have a last parameter,
`Where where`, which records the caller's line for error messages. Leave it out, as these pages do. A `Count` is any
integer that is not negative. A `Duration` is a `std::chrono` duration, such as `100ms`. A concept that has no entry is
the library's own, and a program does not name it.

**The example** is compiled and run by the tests, with `rt` a `testkit::VirtualRuntime`. Its comment is what it gives:
the elements of a source, or the result of a whole stream. `[1 2]` is a range, and `(1,2)` is a pair.

**The options** are the fields of a struct. Name those that you want, in the order of the table:
`flow::throttle(10, 1s, {.burst = 5})`.

**The rows** are the operator's contract:

| Row | Says |
|---|---|
| Types | for a signature that says `auto`, what the operator takes, emits and materializes in the example |
| Emits | what the operator sends downstream, and when |
| Backpressures | when it makes upstream wait |
| Completes | when it ends the stream |
| Cancels | when it stops upstream |
| Holds | what bounds its memory |
| Pekko, Rx | its names in those libraries. Akka Streams has Pekko's names. |

The *materialized value* is what `run` returns for an operator, such as a sink's `Future`. The row Types leaves it out
if the operator has none. The compiler checks that row.

A *recipe* stands for an operator of Pekko or Rx that takes a short expression here."""


def page_of(topic):
    return f"reference/{topic.name}.md"


def title_of(topic):
    return f"Reference: {topic.title}"


def joined(*paragraphs):
    return "\n\n".join(filter(None, [MADE_BY, *paragraphs])) + "\n"


def summary_of(entry):
    """The first sentence of an overload that does not lean on another, if there is one."""
    sentences = [markdown.first_sentence(comment.prose) for comment in entry.comments if comment.prose]
    return min(sentences, key=lambda each: bool(re.match(r"As `|The same", each)), default="")


class Pages:
    def __init__(self, reference, types):
        self.topics = reference.topics
        self.entries = sorted(reference.entries, key=lambda each: (SECTIONS.index(each.section), each.name.lower()))
        self.writer = EntryWriter(reference, types, lambda entry, topic: self.link(entry, page_of(topic)))
        self.anchors = {}
        for topic in self.topics:
            outline = [title_of(topic)]
            for section, entries in self.sections(topic):
                outline += [section, *entries]
            anchors = links.anchors_of(getattr(each, "name", each) for each in outline)
            self.anchors.update(zip(outline, anchors))

    def sections(self, topic):
        own = (entry for entry in self.entries if entry.topic is topic)
        return [(section, list(entries)) for section, entries in groupby(own, lambda entry: entry.section)]

    def link(self, entry, source, text=None):
        return markdown.link(text or f"`{entry.name}`", page_of(entry.topic), self.anchors[entry], source)

    def topic_page(self, topic):
        page, sections = page_of(topic), self.sections(topic)
        rows = [(self.link(entry, page), summary_of(entry)) for entry in dict(sections).get(OPERATORS, [])]
        others = [f"{section}: {', '.join(self.link(entry, page) for entry in entries)}."
                  for section, entries in sections if section != OPERATORS]
        return joined(f"# {title_of(topic)}", topic.opening, markdown.table(["Name", "What it does"], rows), *others,
                      f"[Reading an entry](../{INDEX}#reading-an-entry) explains the signatures, examples and rows.",
                      *(text for section, entries in sections
                        for text in (f"## {section}", *map(self.writer.text, entries))))

    def index(self):
        rows = [(markdown.link(topic.title, page_of(topic), "", INDEX), topic.holds) for topic in self.topics]
        return joined(INTRODUCTION, "## Topics", markdown.table(["Topic", "Holds"], rows), GUIDE)

    def alphabetical(self):
        def word(entry):
            return entry.name.rpartition("::")[2].lower()

        named = sorted((each for each in self.entries if not each.recipe), key=lambda each: (word(each), each.name))
        return joined("# Names from A to Z", "Every name of the reference, in the order of its last part.",
                      *(f"## {letter.upper()}\n\n" + ",\n".join(self.link(entry, ALPHABETICAL) for entry in entries)
                        for letter, entries in groupby(named, lambda entry: word(entry)[0])))

    def foreign_names(self, library):
        rows = {(name, self.link(entry, FOREIGN, entry.recipe and "a recipe"), comment.rows["Holds"])
                for entry in self.entries for comment in entry.comments for name in comment.names(library)}
        return markdown.table([library, "Penstock", "Holds"], sorted(rows, key=lambda row: (row[0].lower(), row)))

    def foreign(self):
        return joined("# Names in Pekko and Rx",
                      "These tables give Penstock's name for each operator of [Pekko and Akka Streams](#pekko) and of "
                      "[Rx](#rx).\nThe last column says what bounds its memory.",
                      "## Pekko", self.foreign_names("Pekko"), "## Rx", self.foreign_names("Rx"))

    def all(self):
        """The text of each page, by its path in docs/."""
        return {INDEX: self.index(), ALPHABETICAL: self.alphabetical(), FOREIGN: self.foreign(),
                **{page_of(topic): self.topic_page(topic) for topic in self.topics}}
