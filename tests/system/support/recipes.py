"""The code blocks of the docs, so that what is tested is what is shown."""

import re

from .run import ROOT


def recipe(heading, word="", page="recipes.md"):
    """The one block under that heading which has the word."""
    sections = (ROOT / "docs" / page).read_text().split("\n## ")
    (section,) = (text for text in sections if text.startswith(f"{heading}\n"))
    blocks = re.findall(r"^```\w+\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
    (block,) = (text for text in blocks if word in text)
    return block
