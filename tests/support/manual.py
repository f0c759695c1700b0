"""The manual's pages, read as a Markdown viewer reads them."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).parents[2]
PAGES = sorted(
    str(path.relative_to(CHECKOUT))
    for path in (*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md"))
)
# What a fragment of a scenario may take for granted.
SCENARIO = """
images: {brake-2: {hardware: brake, release: 2, size: 1 KiB}}
fleet: [{name: sedan, ecus: [{hardware: brake, primary: true}]}]
"""


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((CHECKOUT / page).read_text("utf-8"))


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks():
    return [
        Block(page, token.map[0] + 1, token.info, token.content)
        for page in PAGES
        for token in _tokens(page)
        if token.type in ("fence", "code_block")
    ]


def whole_scenario(block):
    data = yaml.safe_load(block.text)
    fields = {"steps": data} if isinstance(data, list) else data
    return yaml.safe_dump(yaml.safe_load(SCENARIO) | fields)


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    return [url for t in _inline(page) if (url := t.attrGet("href") or t.attrGet("src"))]


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens, seen = _tokens(page), Counter()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(child.content for child in tokens[index + 1].children)
            slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1
