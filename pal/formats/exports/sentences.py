"""Writing a corpus sentence by sentence: CoNLL, and two kinds of JSON lines."""

import re
from collections.abc import Callable, Iterable
from itertools import repeat
from pathlib import Path
from typing import Any

from pal.formats.columns.boundaries import DOCUMENT_MARK, GUESS_MARK
from pal.formats.columns.labelled import write_columns
from pal.formats.exports.json_fields import rounded
from pal.formats.exports.texts import Entry, Files, Standing, Target, Text
from pal.formats.exports.token_mentions import layer_fields
from pal.formats.standoff import tasks
from pal.text.placed import Placed
from pal.text.sentences import Sentence
from pal.text.tags import TagStyle

_SPACE = re.compile(r"\s")


def sibling(output: Path, standing: Standing) -> Path:
    """Name the file beside `output` for this standing, so that none is mistaken for another."""
    return output.with_suffix(f".{standing}{output.suffix}")


def path_for(target: Target, standing: Standing) -> Path:
    return target.output if standing == target.main else sibling(target.output, standing)


def write_conll(texts: Iterable[Text], target: Target) -> Files:
    begun: set[Standing] = set()  # the files that have a sentence of the current document
    for text in texts:
        if not text.continues:
            begun.clear()
        for entry in text.entries:
            if entry.standing != "unchecked":
                path = path_for(target, entry.standing)
                if target.boundaries and entry.standing not in begun:
                    begun.add(entry.standing)
                    yield path, f"{DOCUMENT_MARK}\tO\n\n"
                lines = write_columns([_without_spaces(entry.sentence)], TagStyle())
                yield path, lines if entry.by_person else lines.replace("\t", f"\t{GUESS_MARK}\t")


def _without_spaces(sentence: Sentence) -> Sentence:
    """Replace white space in tokens and types, since most readers of CoNLL cut a line there."""
    if not _SPACE.search("".join([*sentence.tokens, *(span.type for span in sentence.spans)])):
        return sentence
    spans = (span._replace(type=_SPACE.sub("_", span.type)) for span in sentence.spans)
    return Sentence(tuple(_SPACE.sub("_", token) for token in sentence.tokens), tuple(spans))


def write_huggingface(texts: Iterable[Text], target: Target) -> Files:
    return _json_lines(texts, target, _flat_row)


def write_sentences(texts: Iterable[Text], target: Target) -> Files:
    return _json_lines(texts, target, _row_with_chunks, bool(target.layers))


def _json_lines(
    texts: Iterable[Text],
    target: Target,
    row_of: Callable[[Text, Entry], dict[str, Any]],
    has_layers: bool = False,
) -> Files:
    for text in texts:
        layers = layer_fields(text, target) if has_layers else repeat(dict[str, Any]())
        for entry, fields in zip(text.entries, layers, strict=False):
            if entry.standing != "unchecked":
                row = row_of(text, entry) | fields
                yield path_for(target, entry.standing), tasks.write_json_lines([row])


def _row(text: Text, entry: Entry) -> dict[str, Any]:
    sentence = entry.sentence
    return {
        "tokens": sentence.tokens,
        "ner_tags": TagStyle().tags(sentence),
        "checked": entry.by_person,
        "repeated": entry.is_repeat,
        "unchecked_types": sorted(sentence.unknown),
        "document": text.name if entry.placed else None,
        "offsets": entry.placed.extents if entry.placed else None,
    }


def _row_with_chunks(text: Text, entry: Entry) -> dict[str, Any]:
    sentence = entry.sentence
    confidences = entry.confidences if entry.standing == "predicted" else [1] * len(sentence.spans)
    chunks = [
        {**span._asdict(), "text": sentence.phrase(span), "confidence": rounded(confidence)}
        for span, confidence in zip(sentence.spans, confidences, strict=True)
    ]
    return _row(text, entry) | {"chunks": chunks}


def _flat_row(text: Text, entry: Entry) -> dict[str, Any]:
    """Return a row with no null and no empty list.

    `datasets` takes the types of all splits from the start of the first, so each row must show all.
    """
    sentence = entry.sentence
    confidences = [1.0] * len(sentence)
    for (start, end, _), confidence in zip(sentence.spans, entry.confidences, strict=False):
        confidences[start:end] = [rounded(confidence)] * (end - start)
    return _row(text, entry) | {
        "unchecked_types": " ".join(sorted(sentence.unknown)),
        "document": text.name if entry.placed else "",
        "offsets": (entry.placed or Placed.in_line(sentence.tokens)).extents,
        "confidences": confidences,
    }
