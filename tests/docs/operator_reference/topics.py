"""Reads topics.ini, which says on which page the names of each header go."""
import configparser
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

FILE = Path(__file__).with_name("topics.ini")


@dataclass
class Topic:
    name: str  # of its page, and of its file of recipes
    title: str
    holds: str
    opening: str
    headers: list


def read():
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(FILE, "utf-8")
    return [Topic(name, part["title"], " ".join(part["holds"].split()), part["opening"], part["headers"].split())
            for name, part in parser.items() if name != parser.default_section]


def topic_of(header, topics):
    """The topic with the longest pattern that fits, or None."""
    fits = [(len(pattern), topic) for topic in topics for pattern in topic.headers
            if fnmatchcase(header, f"{pattern}.hpp")]
    return max(fits, key=lambda fit: fit[0], default=(0, None))[1]
