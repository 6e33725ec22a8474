"""Column files as they are published: a token on each line, with or without labels.

A project's own files are read by `read_columns`. This tells it how to split the lines of others.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import median

import regex

from pal.errors import quote
from pal.formats.columns.boundaries import document_ids
from pal.formats.columns.labelled import read_columns, split_fields
from pal.formats.readers import tokens
from pal.formats.readers.column_dialect import SPACE, Dialect, content_of, find_dialect
from pal.formats.readers.input_file import COLUMN_SUFFIXES, CSV_SUFFIXES, InputFile
from pal.formats.readers.tag_columns import REMARK, cut_chunk
from pal.formats.sources import Source
from pal.text.sentences import Sentence

# With no spaces to go by, a line of Chinese or Japanese shows by its length or its punctuation.
_SEVERAL_WORDS = re.compile(r"\s|.[,;].|.[，。！？、]|[\u3040-\u309f\u4e00-\u9fff]{7}")
# Scripts with no spaces between words: Han, kana, Thai, Lao, Khmer, Myanmar, Tibetan and others
_UNSPACED = regex.compile(
    r"(?=\p{L})[\p{lb=ID}\p{lb=SA}\p{Tibetan}\p{Javanese}\p{Balinese}\p{Buginese}]"
)
_STOP = regex.compile(r"[\p{Terminal_Punctuation}།]")
_ONE_LETTER = regex.compile(r"\X")
_NOT_FOR_TRAINING = {
    "test": "test sentences, so it was read as such",
    "held_out": "held-out sentences, so it was read as such",
}


def recognises(file: InputFile) -> bool:
    if file.is_json or (file.suffix in CSV_SUFFIXES and file.options.column):
        return False
    if file.suffix in COLUMN_SUFFIXES:
        return True
    headings = [heading.strip(' "') for heading in re.split("[,;|]", file.first_line.casefold())]
    is_table = file.suffix in CSV_SUFFIXES and len(headings) > 1 and "text" in headings
    return find_dialect(file) is not None or (not is_table and _has_bare_tokens(file))


def _has_bare_tokens(file: InputFile) -> bool:
    """Whether it has many short lines with no spaces, in groups longer than paragraphs."""
    content = content_of(file)
    lines = [line.strip() for line in content if line.strip()]
    if len(lines) < 4 or median(map(len, lines)) >= 10:
        return False
    single = sum(not _SEVERAL_WORDS.search(line) for line in lines)
    groups = len(re.findall(r"\S[^\S\n]*\n\s*\n", "\n".join(content) + "\n")) + 1
    if len(lines) < 2 * groups or single <= 0.9 * len(lines):
        return False
    is_unspaced = 4 * sum(bool(_UNSPACED.search(line)) for line in lines) > len(lines)
    if not is_unspaced or file.suffix in CSV_SUFFIXES or _is_cut_into_tokens(lines):
        return True
    heading = "Read as running text, although each line may be a token, {}"
    if not any(map(_STOP.search, lines)):
        file.tally.add(heading, "file", str(file.path), "If it is, add --read-as columns.")
    return False


def _is_cut_into_tokens(lines: list[str]) -> bool:
    """Whether lines with no spaces are tokens, as single letters or lone stops would show."""
    if sum(bool(_ONE_LETTER.fullmatch(line)) for line in lines) > 0.8 * len(lines):
        return True
    alone = sum(bool(_STOP.fullmatch(line)) for line in lines)
    return alone > sum(len(line) > 1 and bool(_STOP.match(line[-1])) for line in lines)


def read(file: InputFile) -> Iterator[Source]:
    """Read the documents, and set apart those whose file is named as PAL's test exports are."""
    file = tokens.with_guesses_settled(file)
    dialect, standing = find_dialect(file), tokens.standing_by_name(file)
    is_gold = not (file.options.ignore_labels or file.options.suggestions)
    if dialect is None or not is_gold or standing not in _NOT_FOR_TRAINING:
        yield from _sources(file, dialect)
        return
    file.note(
        f"PAL gives such a name to {_NOT_FOR_TRAINING[standing]}. If it is training data, take "
        f".{standing} out of its name."
    )
    options = replace(file.options, empty_is_checked=True)
    for source in _sources(
        InputFile(file.path, file.name, options, file.tally, file.stream), dialect
    ):
        yield tokens.set_apart(source, standing)


def _sources(file: InputFile, dialect: Dialect | None) -> Iterator[Source]:
    options = file.options
    if dialect is None or (options.ignore_labels and _suits_the_pool(file, dialect)):
        tokens.refuse_inline_tags(file)
        from pal.formats.columns.pool import read_pool  # which would slow the reading of a table

        pool = read_pool(file.path, file.stream.open)
        if not options.ignore_labels and len(split_fields(_middle_line(file))) > 1:
            file.note("no column has tags such as O and B-type, so only its tokens were read.")
        layers, numbers = [list(map(Sentence, pool.corpus))], pool.documents.tolist()
    else:
        chosen = dialect.is_layered or dialect.columns == [0]
        readings = [
            read_columns(
                file.path,
                options.style,
                options.types,
                partial(dialect.split, column),
                file.stream.open,
            )
            for column in (dialect.columns if chosen else [None])
        ]
        layers, numbers = [reading.sentences for reading in readings], readings[0].documents
        if len(dialect.columns) > len(readings) and not options.ignore_labels:
            file.note(
                f"several columns hold tags, and column {readings[0].label_column + 1} was read."
            )
        if not options.ignore_labels and (cut := cut_chunk(file)):
            line = quote(cut[0].splitlines()[-1].decode(errors="replace"))
            file.note(
                f"an empty line cuts a mention in two, first before {line}. If no sentence ends "
                "there, delete it."
            )
        if len({len(layer) for layer in layers}) > 1:
            raise file.stream.error(1, "the columns of tags do not have the same header.")
    ids = document_ids(file.path, file.stream.open) if numbers else {}
    parts: dict[int, tokens.Part] = {}
    for number, *taggings in zip(numbers or [0] * len(layers[0]), *layers, strict=True):
        part = parts.get(number) or parts.setdefault(number, tokens.Part(ids.get(number, "")))
        if len(taggings) == 1 and SPACE not in taggings[0].tokens and not options.ignore_labels:
            part.sentences.append(taggings[0])
        else:
            spans = [] if options.ignore_labels else [span for s in taggings for span in s.spans]
            part.add(
                str(file.path), [word.replace(SPACE, "") for word in taggings[0].tokens], spans
            )
    kind = "labelled column file"
    yield from tokens.sources_of(file, list(parts.values()), kind, bool(numbers), bool(dialect))


def _middle_line(file: InputFile) -> str:
    lines = [line for line in content_of(file) if line.strip()] or [""]
    return lines[len(lines) // 2]


def _suits_the_pool(file: InputFile, dialect: Dialect) -> bool:
    """Whether the pool's reader finds the tokens. It is quicker, and minds no damaged label."""
    odd = any(REMARK.match(line) or line.startswith(" \t") for line in content_of(file))
    return dialect.columns != [0] and not odd and not dialect.title
