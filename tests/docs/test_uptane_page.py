"""docs/uptane.md backs each rule with tests, so each test that it names must exist."""

import re
from pathlib import Path

TESTS = Path(__file__).parents[1]
PAGE = (TESTS.parent / "docs" / "uptane.md").read_text()
NAMED = re.compile(r"`(test_\w+)`")


def test_every_test_that_the_page_names_exists():
    sources = (path.read_text() for path in TESTS.rglob("test_*.py"))
    defined = {name for text in sources for name in re.findall(r"(?m)^def (test_\w+)\(", text)}
    assert set(NAMED.findall(PAGE)) - defined == set()


def test_every_rule_on_the_page_names_a_test():
    rows = re.findall(r"(?m)^\| (?!Rule \|).*", PAGE.partition("## Departures")[0])
    assert rows
    assert [row for row in rows if not NAMED.search(row)] == []
