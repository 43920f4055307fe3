"""Asks Doxygen what the public headers declare. The comments are read from the headers, where they are Markdown."""
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from . import LIB, ROOT, Fault, signatures
from .comments import Comment, CommentedFile
from .signatures import text_of

SETTINGS = """
@INCLUDE           = docs/api/Doxyfile
INPUT              = {headers}
EXCLUDE_SYMBOLS    =
STRIP_FROM_PATH    = "{library}"
GENERATE_HTML      = NO
GENERATE_XML       = YES
XML_PROGRAMLISTING = NO
MARKDOWN_SUPPORT   = NO
AUTOLINK_SUPPORT   = NO
WARN_AS_ERROR      = NO
WARN_LOGFILE       = /dev/null
"""


@dataclass
class Declaration:
    kind: str  # function, class, enum, alias, concept, variable or enumerator
    name: str  # as after `using namespace penstock`
    header: str  # such as flow/take.hpp
    line: int
    comment: Comment
    signature: str = ""
    type: str = ""  # of a variable or an alias
    default: str = ""
    parameter_types: list = field(default_factory=list)
    fields: list = field(default_factory=list)  # or enumerators
    methods: list = field(default_factory=list)

    @property
    def short_name(self):
        return self.name.rpartition("::")[2]


def run_doxygen(library, headers):
    """The XML of each namespace, class and concept."""
    settings = SETTINGS.format(headers=" ".join(f'"{header}"' for header in headers), library=library)
    with tempfile.TemporaryDirectory() as folder:
        try:
            subprocess.run(["doxygen", "-"], input=settings, text=True, check=True, cwd=ROOT,
                           env={**os.environ, "PENSTOCK_BUILD_DIR": folder})
        except FileNotFoundError:
            raise Fault("the reference is made with Doxygen: install the package doxygen") from None
        return [ElementTree.parse(file).find("compounddef") for kind in ("namespace", "class", "struct", "concept")
                for file in sorted(Path(folder).glob(f"xml/{kind}penstock*.xml"))]


class Reader:
    def __init__(self, library):
        self.files = {str(path.relative_to(library)): CommentedFile(path) for path in sorted(library.glob("**/*.hpp"))
                      if "detail" not in path.relative_to(library).parts}
        self.compounds = run_doxygen(library, [file.path for file in self.files.values()])
        self.variables = {f"{node.findtext('compoundname')}::{each.findtext('name')}": each
                          for node in self.compounds for each in node.iterfind("*/memberdef[@kind='variable']")}

    def default_of(self, name):
        """One that is borrowed, such as `PollOptions{}.backoff`, is looked up, even in a namespace `detail`."""
        node, scopes = self.variables[name], name.split("::")
        borrowed = re.sub(r"^= ?", "", text_of(node.find("initializer"))).replace("{}.", "::")
        lenders = ("::".join([*scopes[:length], borrowed]) for length in range(len(scopes) - 2, 0, -1))
        lender = next((each for each in lenders if each in self.variables and "::priority::" not in each), None)
        return self.default_of(lender) if lender else signatures.default_of(node)

    def declaration(self, kind, name, node, **details):
        place = node.find("location")
        header, line = place.get("declfile", place.get("file")), int(place.get("declline", place.get("line")))
        if kind == "class" and place.get("bodyfile"):  # not where it is only announced
            header, line = place.get("bodyfile"), int(place.get("bodystart"))
        comment = self.files[header].comment_of(line, is_field=kind == "variable")
        return Declaration(kind, name[len("penstock::"):], header, line, comment, **details)

    def member(self, scope, node):
        """None for what users do not call."""
        kind, name = node.get("kind"), f"{scope}::{text_of(node.find('name'))}"
        if node.get("prot") != "public":
            return None
        if kind == "function" and not signatures.is_internal(node):
            return self.declaration(kind, name, node, signature=signatures.of_function(name, node),
                                    parameter_types=[text_of(each.find("type")) for each in node.findall("param")])
        if kind == "variable" and not ("detail::" in text_of(node.find("type")) and scope.split("::")[-1][0].isupper()):
            return self.declaration(kind, name, node, signature=signatures.of_variable(name, node),
                                    type=signatures.type_of(node), default=self.default_of(name))
        if kind == "typedef":
            return self.declaration("alias", name, node, signature=signatures.of_alias(name, node),
                                    type=signatures.type_of(node))
        if kind == "enum":
            found = self.declaration(kind, name, node)
            found.fields = [self.enumerator(found, value) for value in node.findall("enumvalue")]
            return found
        return None

    def enumerator(self, enum, node):
        """Doxygen gives it no line, so it is looked for from the enum on."""
        name, file = text_of(node.find("name")), self.files[enum.header]
        line = next((number for number, text in enumerate(file.lines[enum.line:], enum.line + 1)
                     if text.replace(",", " ").split()[:1] == [name]), None)
        is_alone = line and "}" not in "".join(text.partition("//")[0] for text in file.lines[enum.line - 1:line])
        comment = file.comment_of(line, is_field=True) if is_alone else Comment(file.path, enum.line, enum.line)
        return Declaration("enumerator", name, enum.header, enum.line, comment)

    def compound(self, node):
        kind, name = node.get("kind"), text_of(node.find("compoundname"))
        if "detail" in name.split("::") or node.get("prot", "public") != "public" or "<" in name:
            return []
        members = sorted(filter(None, (self.member(name, each) for each in node.iter("memberdef"))),
                         key=lambda each: (each.header, each.line))
        if kind == "namespace":
            return members
        if kind == "concept":
            return [self.declaration(kind, name, node, signature=signatures.of_concept(name, node))]
        return [self.declaration("class", name, node, signature=signatures.of_class(name, node),
                                 fields=[each for each in members if each.kind == "variable"],
                                 methods=[each for each in members if each.kind == "function"]),
                *(each for each in members if each.kind == "enum")]


def read(library=LIB / "penstock"):
    """Every public name in a namespace, in the order of the headers."""
    reader = Reader(library)
    found = [each for node in reader.compounds for each in reader.compound(node)]
    placed = {each.comment.place for outer in found for each in (outer, *outer.methods)}
    lost = [comment.place for file in reader.files.values() for comment in file.comments
            if comment.rows and comment.place not in placed]
    if lost:
        raise Fault("\n".join(f"{place}: Doxygen finds no public declaration under this comment" for place in lost))
    return sorted(found, key=lambda each: (each.header, each.line))
