"""Telling markup that no reader has recognised from prose."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from pal.errors import PalError, quote
from pal.formats.readers import i2b2_concepts, xml_files
from pal.formats.readers.input_file import CSV_SUFFIXES, InputFile
from pal.formats.sources import Source

_ELEMENT = re.compile(r"<([^\W\d][\w:.-]*)(?:\s[^<>]*)?>(?=(?P<words>[^<]*)(?:<[^/][^<]*)?</\1>)")
_FORMATTING = re.compile(  # of newer HTML, journals' XML and Outlook
    r"(?i)mark|main|picture|italic|bold|underline|sc|inf|xref|ext-link|(?:o|mml|st1):.*"
)
# Rasa's [zinc](drug) and [zinc]{"entity": "drug"}. A link's address has a dot, a slash or a scheme.
_BRACKETED = re.compile(
    r'\[[^\[\]\n]+](?:\((?!mailto:|tel:)[^\W\d][\w-]+(?::[^()/\n]*)?\)|\[?\{[^{}]*"entity"[^{}]*})'
)
_NAME = re.compile(r"""(?:^<|]\(|[=:] ?["'])([\w-]+)""")  # what either kind gives as a type
_CHARACTERS_PER_TAG = 2_000  # in a text with fewer tags, they are strays
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`")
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
    is_one_element = first.startswith("<") and file.head[-1].rstrip().endswith(">")
    if is_one_element and file.suffix != ".md" and (tags := tags_in("\n".join(file.head))[1]):
        return _has(tags[0])
    return ""


def tags_in(text: str) -> tuple[list[re.Match[str]], list[re.Match[str]]]:
    """Return the opening tags of a text's elements, and those that do not just format it."""
    if "</" not in text:
        return [], []
    from lxml.html.defs import tags as of_html

    tags = list(_ELEMENT.finditer(text))
    return tags, [t for t in tags if not (t[1].lower() in of_html or _FORMATTING.fullmatch(t[1]))]


def _has(markup: re.Match[str]) -> str:
    return f"has markup in its text, such as {quote(markup[0])}, which PAL does not read"


def watched(file: InputFile, sources: Iterable[Source], remedy: str) -> Iterator[Source]:
    """Yield raw texts. Refuse markup that is plainly annotation, and name any other.

    It is annotation if it names one of the types, or if most texts have tags of their own.
    """
    is_markdown, is_wary = file.suffix == ".md", not file.options.ignore_labels
    types, is_auto = {type_.casefold() for type_ in file.options.types}, file.options.form == "auto"
    count, first, tagged = 0, None, list[re.Match[str]]()
    for source in sources:
        count, text = count + 1, source.text or ""
        if is_auto and (  # a single character is found several times as quickly
            ("<" in text and "</" in text)
            or ("]" in text and "](" in text)
            or ('"' in text and '"entity"' in text)
        ):
            text = _CODE.sub("", text) if is_markdown else text
            (tags, others), brackets = tags_in(text), list(_BRACKETED.finditer(text))
            for markup in (*others, *brackets) * is_wary:
                if not types.isdisjoint(_NAME.findall(markup[0].casefold())):
                    raise PalError(f"{file.path} {_has(markup)}. {remedy}")
            first = first or next(chain(others, brackets, tags), None)
            tagged += others[:1] * (len(others) * _CHARACTERS_PER_TAG > len(text))
        yield source
    if is_wary and not is_markdown and 2 * len(tagged) > count:
        raise PalError(f"{file.path} {_has(tagged[0])}. {remedy}")
    if first:  # as prose from the web or from a journal often has
        advice = "Add --read-as html to leave them out." * (
            source.kind == "text" and first[0][0] == "<"
        )
        example = f"{file.path} ({quote(first[0])})"
        file.tally.add("Kept as text: the tags in {}", "file", example, advice)


def is_json(file: InputFile) -> bool:
    """Whether a file is JSON with no rows. A line such as [1] is more likely a note's number."""
    if file.first_line.lstrip().startswith(("[", "{")):
        for content in (file.first_line, file.stream.whole()):
            with suppress(ValueError, RecursionError):
                return any(not isinstance(item, int) for item in json.loads(content))
    return False
