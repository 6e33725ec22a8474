"""The manual's links lead somewhere, and its commands are the program's."""

import re
import shlex

import pytest

from pal.cli import build_parser
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, source):
    name, _, anchor = link.partition("#")
    target = source.parent / name if name else source
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)(?!`)", prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_every_page_that_the_code_names_exists():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("pal/**/*.py"))
    links = set(re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", source))
    assert links and [link for link in links if not leads_somewhere(link, PAGES[0])] == []


def test_the_readme_lists_every_page():
    readme = prose(PAGES[0])
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []


def test_every_example_command_parses():
    blocks = (block for page in PAGES for block in BLOCK.findall(page.read_text("utf-8")))
    script = "".join(text for language, text in blocks if language == "sh").replace("\\\n", "")
    parser = build_parser()
    for line in re.findall(r"(?m)^pal (.*)", script):
        arguments = shlex.split(line, comments=True)
        assert parser.parse_args(arguments).run.__module__.rstrip("_") == f"pal.cli.{arguments[0]}"
