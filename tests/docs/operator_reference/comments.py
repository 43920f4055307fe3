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


def code_of(line):
    return line.partition("//")[0].rstrip()


class CommentedFile:
    def __init__(self, path):
        text = path.read_text("utf-8")
        self.path, self.lines = path, text.splitlines()
        self.comments = [parse(path, text.count("\n", 0, block.start()) + 1,
                               [re.sub(r"^ */// ?", "", line) for line in block[0].splitlines()])
                         for block in BLOCK.finditer(text)]
        self.ending_at = {comment.last_line: comment for comment in self.comments}

    def comment_of(self, line, is_field):
        """The comment on the declaration whose name is in `line`. It has no prose if there is none."""
        return self.comment_above(line) or Comment(self.path, line, line, self.words_beside(line) if is_field else "")

    def comment_above(self, line):
        """Only the declaration's own first lines, such as `template <...>`, may lie between."""
        for above in range(line - 1, 0, -1):
            text = self.lines[above - 1]
            if above in self.ending_at:
                return self.ending_at[above]
            ends_another = code_of(text).endswith((";", "{", "}", ":")) or re.search(r"///<|^ *\w+,$", text)
            if not text.strip() or (ends_another and not re.match(r" *requires\b", text)):
                break
        return None

    def words_beside(self, line):
        """Those of a `///<` at the end of a field, which may be wrapped."""
        for text in self.lines[line - 1:line + 2]:
            if "///<" in text or code_of(text).endswith((";", ",")):
                return text.partition("///<")[2].strip()
        return ""
