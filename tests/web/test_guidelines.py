import pytest

from pal.errors import PalError
from pal.project.folders import locate
from pal.web.guidelines import read_guidelines


def read(project, content):
    (project / "guidelines.md").write_bytes(content)
    return read_guidelines(locate(str(project)))


@pytest.mark.parametrize(
    "text",
    [
        "drug: a *medicine*",
        "drug: a medicine\ndisorder: an illness",
        "- **Drug** — a medicine\n- drugs: no",
        "## `drug`\n\na\nmedicine",
        "## 2.1 Drug:\n\na medicine",
        "-\u00a0drug:\u00a0a medicine",
        "### drug: a medicine",
        "|Type|Covers|\n|-|-|\n|drug|a medicine|",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_types_line_is_found(project, text, encoding):
    assert (
        read(project, text.replace("\n", "\r\n").encode(encoding))["lines"]["drug"] == "a medicine"
    )


def test_a_name_is_found_however_its_accents_are_stored(project):
    (project / "settings.py").write_bytes('minority_classes = ["B-läk", "I-läk"]'.encode())
    assert read(project, "La\u0308k: medicin".encode())["lines"] == {"läk": "medicin"}


def test_rules_keep_their_numbers(project):
    first, _, second = read(project, b"1. one\n\nAn example.\n\n2. two")["tree"]
    assert (first, second) == (["ol", 1, ["li", "one"]], ["ol", 2, ["li", "two"]])


def test_markup_links_and_images_stay_text(project):
    text = b"<b>x</b> [a](http://example.org) ![picture](http://example.org/a.png)"
    ((tag, *parts),) = read(project, text)["tree"]
    assert (tag, "".join(parts)) == ("p", "<b>x</b> a (http://example.org) picture")


@pytest.mark.parametrize(
    ("content", "why"),
    [(b"l\xe4k", "not UTF-8"), ("a".encode("utf-16"), "not UTF-8"), (b"a" * 1_000_001, "1 MB")],
    ids=["latin", "wide", "large"],
)
def test_a_file_that_cannot_be_shown_is_named(project, content, why):
    with pytest.raises(PalError, match=why):
        read(project, content)
