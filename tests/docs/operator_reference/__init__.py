"""The parts of reference.py. From the headers to the pages:

  comments       reads a `///` comment: its prose, its example and its rows
  declarations   asks Doxygen what the headers declare
  signatures     writes a declaration as a user reads it
  topics         says on which page each header's names go, from topics.ini
  entries        gathers the declarations and the recipes into the entries of each page
  examples       writes the examples as C++
  example_types  asks the compiler for the types in each example, and keeps them in types.json
  markdown       writes tables and links
  entry_text     writes one entry as Markdown
  pages          writes the pages of topics and the indexes
"""
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
LIB = ROOT / "lib"


class Fault(Exception):
    """Something that the author of a comment or a topic must put right."""
