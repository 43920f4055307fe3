"""Reads `///` comments. An operator's has prose, an example that ends in `// expected`, and rows."""
import re
from dataclasses import dataclass, field
from pathlib import Path

from . import Fault

BLOCK = re.compile(r"(?:^ *///(?!<).*\n)+", re.MULTILINE)
ROW = re.compile(r"(Emits|Backpressures|Completes|Cancels|Holds|Pekko|Rx) {2,}(\S.*)")


@dataclass
class Comment:
    path: Path
    line: int
    last_line: int
    prose: str = ""
    code: str = ""
    code_line: int = 0
    expected: str = ""
    rows: dict = field(default_factory=dict)

    @property
    def place(self):
        return f"{self.path}:{self.line}"

    def names(self, row):
        """The names in the row Pekko or Rx."""
        return [name.strip() for name in re.findall(r"(?:[^,(]|\([^)]*\))+", self.rows.get(row, ""))]


def parse(path, start, lines):
    comment = Comment(path, start, start + len(lines) - 1)
    if not any(ROW.match(line) for line in lines):
        comment.prose = "\n".join(lines).strip()
        return comment

    prose, example, row = [], [], None
    for number, line in enumerate(lines, start):
        if match := ROW.match(line):
            row = match[1]
            comment.rows[row] = match[2]
        elif row and line.startswith(" "):
            comment.rows[row] += " " + line.strip()
        elif line.startswith("    "):
            comment.code_line = comment.code_line or number
            example.append(line[4:])
        else:
            row = None
            prose.append(line)
    comment.prose = re.sub(r"\n{3,}", "\n\n", "\n".join(prose).strip())

    match = re.fullmatch(r"(.*?\S)\s+// (.*)", "\n".join(example), re.DOTALL)
    for present, part in ((match, "an example that ends in `// expected`"), ("Holds" in comment.rows, "a Holds row"),
                          (comment.prose, "a summary")):
        if not present:
            raise Fault(f"{comment.place}: the comment needs {part}")
    comment.code, comment.expected = match[1], re.sub(r"\n *(// )?", " ", match[2]).strip()
    return comment


class CommentedFile:
    def __init__(self, path):
        text = path.read_text("utf-8")
        self.lines = text.splitlines()
        self.comments = [parse(path, text.count("\n", 0, block.start()) + 1,
                               [re.sub(r"^ */// ?", "", line) for line in block[0].splitlines()])
                         for block in BLOCK.finditer(text)]
        self.path = path

    def comment_of(self, line):
        """The comment on the declaration whose name is in `line`. It has no prose if there is none."""
        if beside := re.search(r"///< *(.*)", self.lines[line - 1]):
            return Comment(self.path, line, line, beside[1])
        ending_at = {comment.last_line: comment for comment in self.comments}
        for above in range(line - 1, 0, -1):
            if above in ending_at:
                return ending_at[above]
            code = self.lines[above - 1].partition("//")[0].rstrip()
            if not self.lines[above - 1].strip() or (code.endswith((";", "{", "}", ",", ":")) and
                                                     not re.match(r" *(template|requires)\b", code)
                                                     and not self.is_in_template_head(above)):
                break
        return Comment(self.path, line, line)

    def is_in_template_head(self, line):
        """Whether `line` goes on with the parameters of a template that began further up."""
        head = re.split(r"[;{}]|\n\n", "\n".join(self.lines[max(line - 6, 0):line]))[-1]
        return "template <" in head and head.count("<") > head.count(">")
