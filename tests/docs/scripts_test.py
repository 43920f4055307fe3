"""Shows that links.py and includes.py accept what is sound, and name each kind of fault."""
import tempfile
import unittest
from pathlib import Path

import includes
import links


class Links(unittest.TestCase):
    def faults(self, readme, index="[a](a.md)", more=None):
        pages = {"README.md": readme, "docs/README.md": index, "docs/a.md": "# A `b::c`\n## D\n## D\n```\n# E\n```\n"}
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder).resolve()
            (root / "docs/reference").mkdir(parents=True)
            for name, text in {**pages, **(more or {})}.items():
                (root / name).write_text(text)
            return list(links.faults(root))

    def test_accepts_sound_links_and_passes_over_code(self):
        self.assertEqual([], self.faults("# T\n[1](docs/a.md#a-bc) [2](docs/a.md#d-1) [3](#t) [4](https://a.example)\n"
                                         "`[&](int x)`\n```cpp\n[](auto x) {}\n```\n"))

    def test_names_a_missing_file_heading_or_index_line(self):
        self.assertEqual(["README.md:2: there is no b.png"], self.faults("\n![b](docs/b.png)"))
        self.assertEqual(["README.md:1: a.md has no heading #e"], self.faults("[`e`](docs/a.md#e)"))
        self.assertEqual(["docs/README.md: a.md is not listed"], self.faults("", index=""))

    def test_wants_a_page_of_the_reference_in_its_own_index(self):
        pages = {"docs/operators.md": "[b](reference/b.md)", "docs/reference/b.md": "", "docs/reference/c.md": ""}
        self.assertEqual(["docs/operators.md: c.md is not listed"],
                         self.faults("", "[a](a.md) [o](operators.md)", pages))


class Includes(unittest.TestCase):
    library = includes.read_library(Path(__file__).resolve().parents[2])

    def lacks(self, code):
        return list(self.library.lacks("#include <penstock/penstock.hpp>\n" + code))

    def test_names_the_header_of_each_kind_of_name(self):
        for code, header in [("auto f = file::read(path);", "io/file.hpp"),
                             ("penstock::testkit::VirtualRuntime rt;", "testkit/virtual_runtime.hpp"),
                             ("f(source::signals());", "io/signals.hpp"),
                             ("catch (const FramingError& e) {}", "format/framing_error.hpp"),
                             ("out << to_mermaid(diagram);", "inspect/diagram.hpp")]:
            with self.subTest(code):
                self.assertEqual([f"penstock/{header}"], self.lacks(code))
                self.assertEqual([], self.lacks(f"#include <penstock/{header}>\n{code}"))

    def test_passes_over_own_names_members_and_text(self):
        self.assertEqual([], self.lacks('struct Tally {}; auto show = f; show(1); a.read(); b->read("file::read");'))


if __name__ == "__main__":
    unittest.main()
