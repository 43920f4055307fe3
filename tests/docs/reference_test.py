"""Shows what the reference makes of a small library, and that it names each kind of fault."""
import tempfile
import unittest
from pathlib import Path

from operator_reference import Fault, declarations, entries, example_types, examples, topics
from operator_reference.pages import Pages

HEADER = """
namespace penstock::detail {
struct Limits {
  int most = 64;
};
}

namespace penstock::flow {

enum class Edge {
  keep,  ///< passes it on
  /// Leaves it out.
  drop,
};

struct ChopOptions {
  int most =
      detail::Limits{}.most;  ///< in one piece
  /// What becomes of
  /// the rest.
  Edge edge = Edge::keep;
  std::optional<Duration> wait{};
};

/// Chops elements up. It is quick.
///
///     source::single(4) | flow::chop(half)   // 2 2
///
/// Holds          one piece
/// Pekko          slice
template <std::invocable<int> F = std::identity>
  requires(sizeof(F) > 0)
auto chop(const F& f, ChopOptions options = {.most = 2},
          Where where = Where::current()) { return 0; }

}
"""
TOPIC = topics.Topic("cutting", "Cutting", "chopping", "These cut.", ["flow/*"])


def reference_of(header, all_topics=(TOPIC,)):
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder).resolve()
        (library / "flow").mkdir()
        (library / "flow/chop.hpp").write_text(header)
        return entries.gather(declarations.read(library), all_topics)


class Entry(unittest.TestCase):
    reference = reference_of(HEADER)
    types = {"flow/chop.hpp flow::chop 1": {"takes": "int", "emits": "Edge", "materializes": "NotUsed"}}
    pages = Pages(reference, types).all()

    def test_gives_the_signature_the_types_and_the_options(self):
        for text in ["| [`flow::chop`](#flowchop) | Chops elements up. |",
                     "template <std::invocable<int> F = std::identity>\n  requires (sizeof(F) > 0)\n"
                     "auto flow::chop(const F& f, ChopOptions options = {.most = 2});",
                     "- **Types** takes `int` and emits `Edge` in the example\n- **Holds** one piece",
                     "| `most` | `int` | `64` | in one piece |\n"
                     "| `edge` | `Edge` | `Edge::keep` | What becomes of the rest. |\n"
                     "| `wait` | `std::optional<Duration>` | none |  |",
                     "See also [`flow::Edge`](#flowedge).",
                     "| `keep` | passes it on |\n| `drop` | Leaves it out. |"]:
            self.assertIn(text, self.pages["reference/cutting.md"])
        self.assertNotIn("Limits", self.pages["reference/cutting.md"])

    def test_is_in_the_indexes(self):
        self.assertIn("[`flow::chop`](cutting.md#flowchop)", self.pages["reference/alphabetical.md"])
        self.assertIn("| slice | [`flow::chop`](cutting.md#flowchop) | one piece |",
                      self.pages["reference/pekko-and-rx.md"])

    def test_has_its_call_wrapped_for_the_compiler(self):
        self.assertEqual("source::single(4) | piped<T>(flow::chop(half))",
                         examples.with_types(self.reference.examples[0], "T"))

    def test_must_have_its_types(self):
        example_types.check_each_has_types(self.reference.examples, self.types)
        with self.assertRaisesRegex(Fault, "out of date for flow/chop.hpp flow::chop 1"):
            example_types.check_each_has_types(self.reference.examples, {})


class Faults(unittest.TestCase):
    def test_names_what_a_comment_lacks(self):
        with self.assertRaisesRegex(Fault, "chop.hpp:25: the comment needs a Holds row"):
            reference_of(HEADER.replace("Holds", "Emits"))

    def test_names_a_comment_that_is_cut_off_from_its_operator(self):
        with self.assertRaisesRegex(Fault, "chop.hpp:25: Doxygen finds no public declaration"):
            reference_of(HEADER.replace("slice\n", "slice\n\n"))

    def test_names_a_header_that_has_no_topic(self):
        with self.assertRaisesRegex(Fault, "no topic has the header flow/chop.hpp"):
            reference_of(HEADER, [])


class Names(unittest.TestCase):
    def test_are_spelt_as_users_write_them(self):
        for name, spelt in [
            ("std::vector<std::__cxx11::basic_string<char>, std::allocator<std::__cxx11::basic_string<char> > >",
             "std::vector<std::string>"),
            ("penstock::Blueprint<penstock::detail::Erased<void, long int, penstock::NotUsed> >",
             "Source<std::int64_t>"),
            ("penstock::Future<penstock::detail::Hidden>", example_types.UNNAMED),
        ]:
            self.assertEqual(spelt, example_types.spelt(name))


if __name__ == "__main__":
    unittest.main()
