"""Telling markup that no reader has recognised from prose."""

import json
import re
from contextlib import suppress

from pal.errors import PalError, quote
from pal.formats.readers import i2b2_concepts, xml_files
from pal.formats.readers.input_file import CSV_SUFFIXES, InputFile

_ELEMENT = re.compile(r"<([^\W\d][\w:.-]*)(?:\s[^<>]*)?>(?=(?P<words>[^<]*)(?:<[^/][^<]*)?</\1>)")
_HEADER = re.compile(r'[\w"]+(?:[,;\t][\w"]+)+')
_LITERAL = re.compile(
    r"""\A\s*(?:```json\s*[\[{]|(?:\w+ *= *)?\[\s*[\[({]\s*["'][^\n]*["'] *[,:])"""
)
_BRAT_LINE = re.compile(r"T\d+\t\S+ \d+ \d+[\t;]")


def is_xml(file: InputFile) -> bool:
    return bool(file.first_line) and (
        file.suffix in xml_files.SUFFIXES or file.first_line.lstrip().startswith("<?xml")
    )


def refuse(file: InputFile) -> None:
    if fault := _unknown(file):
        raise PalError(
            f"{file.path} {fault}. Convert it to BRAT or to JSON lines. To take every character "
            "of it for text, add --read-as text."
        )


def _unknown(file: InputFile) -> str:
    """Say what structure a file has, which is about to be read as words. Empty if it has none."""
    if is_xml(file):
        root = xml_files.root_name(file)
        return f"is XML of a kind that PAL does not read{f', with the root <{root}>' * bool(root)}"
    if file.is_json or file.suffix in CSV_SUFFIXES:
        return ""
    first = file.first_line.strip()
    if i2b2_concepts.CONCEPT.fullmatch(first) or _BRAT_LINE.match(first):
        return f"has annotations of another file, such as {quote(first)}"
    if is_json(file):
        return "is JSON of a kind that PAL does not read"
    if file.suffix != ".md" and _LITERAL.match("\n".join(file.head)):
        return "starts like a list in Python, or JSON in an LLM's reply"
    if _HEADER.fullmatch(first) and "text" in re.findall(r"\w+", first.casefold()):
        return "starts like a table, but is not named .csv or .tsv"
    tags, others = tags_in("\n".join(file.head) * (file.suffix != ".md"))
    is_one_element = first.startswith("<") and file.head[-1].rstrip().endswith(">")
    if others and (is_one_element or not file.options.ignore_labels):
        return markup(others[0])
    if tags:  # as prose from the web or from a journal often has
        remedy = "Add --read-as html to leave them out."
        file.tally.add("Kept as text: the tags in {}", "file", str(file.path), remedy)
    return ""


def tags_in(text: str) -> tuple[list[re.Match[str]], list[re.Match[str]]]:
    """Return the opening tags of a text's elements, and those of them that are not HTML's."""
    if "</" not in text:
        return [], []
    from lxml.html.defs import tags as of_html

    tags = list(_ELEMENT.finditer(text))
    return tags, [tag for tag in tags if tag[1].lower() not in of_html]


def markup(tag: re.Match[str]) -> str:
    return f"has markup in its text, such as {quote(tag[0])}, which PAL does not read"


def is_json(file: InputFile) -> bool:
    """Whether a file is JSON with no rows. A line such as [1] is more likely a note's number."""
    if file.first_line.lstrip().startswith(("[", "{")):
        for content in (file.first_line, file.stream.whole()):
            with suppress(ValueError, RecursionError):
                return any(not isinstance(item, int) for item in json.loads(content))
    return False
