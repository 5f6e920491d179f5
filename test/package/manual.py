"""The manual's pages and their blocks of code."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "benchmarks/README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- given: ([^\n]*) -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    page: Path
    line: int
    given: str  # what a comment above the block declares for it
    code: str


def blocks(page, language):
    text = (ROOT / page).read_text("utf-8")
    return [Block(ROOT / page, text.count("\n", 0, found.start(3)) + 1, found[1] or "", found[3])
            for found in BLOCK.finditer(text) if found[2] == language]


def code_with(page, language, words=""):
    """The first such block that has the `words`."""
    return next(block.code for block in blocks(page, language) if words in block.code)
