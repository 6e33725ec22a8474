"""Writing a corpus sentence by sentence: CoNLL, and JSON lines for Hugging Face."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pal.formats.columns.boundaries import DOCUMENT_MARK
from pal.formats.columns.labelled import write_columns
from pal.formats.exports.texts import Entry, Files, Standing, Target, Text
from pal.formats.standoff import tasks
from pal.text.tags import TagStyle


def sibling(output: Path, standing: Standing) -> Path:
    """The file beside `output` for this standing, so that none can be mistaken for another."""
    return output.with_suffix(f".{standing}{output.suffix}")


def _path(target: Target, standing: Standing) -> Path:
    return target.output if standing == target.main else sibling(target.output, standing)


def write_conll(texts: Iterable[Text], target: Target) -> Files:
    begun: set[Standing] = set()  # the files that have a sentence of the current document
    for text in texts:
        if not text.continues:
            begun.clear()
        for entry in text.entries:
            if entry.standing != "unchecked":
                path = _path(target, entry.standing)
                if target.boundaries and entry.standing not in begun:
                    begun.add(entry.standing)
                    yield path, f"{DOCUMENT_MARK}\tO\n\n"
                yield path, write_columns([entry.sentence], TagStyle())


def write_huggingface(texts: Iterable[Text], target: Target) -> Files:
    for text in texts:
        for entry in text.entries:
            if entry.standing != "unchecked":
                yield _path(target, entry.standing), tasks.write_json_lines([_row(text, entry)])


def _row(text: Text, entry: Entry) -> dict[str, Any]:
    sentence = entry.sentence
    row: dict[str, Any] = {
        "tokens": sentence.tokens,
        "ner_tags": TagStyle().tags(sentence),
        "checked": entry.by_person,
        "unchecked_types": sorted(sentence.unknown),
        "document": text.name if entry.placed else None,
        "offsets": entry.placed.extents if entry.placed else None,
    }
    if entry.standing == "predicted":
        row["chunks"] = [
            {**span._asdict(), "text": sentence.phrase(span), "confidence": round(confidence, 4)}
            for span, confidence in zip(sentence.spans, entry.confidences, strict=True)
        ]
    return row
