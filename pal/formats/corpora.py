"""The formats that a corpus leaves PAL in. To add one, add a line to FORMATS."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pal.formats.columns.labelled import write_columns
from pal.formats.standoff import brat, brat_config, tasks
from pal.text.placed import Extent, Placed
from pal.text.sentences import Sentence
from pal.text.tags import TagStyle

# A test sentence is checked too, but was never trained on.
Standing = Literal["checked", "test", "predicted", "unchecked"]
Files = Iterator[tuple[Path, str]]  # pieces of content; those for one path follow each other up


@dataclass(frozen=True)
class Entry:
    sentence: Sentence
    standing: Standing
    placed: Placed | None = None  # in its document's text
    confidences: Sequence[float] = ()  # of a prediction's chunks


@dataclass(frozen=True)
class Text:
    """A document or, if `text` is None, sentences that came as tokens."""

    name: str
    text: str | None
    entries: list[Entry]


def _by_standing(output: Path, standing: Standing, main: Standing) -> Path:
    """Each standing gets a file of its own, so that none can be mistaken for another."""
    return output if standing == main else output.with_suffix(f".{standing}{output.suffix}")


def _conll(texts: Iterable[Text], output: Path, main: Standing, types: Sequence[str]) -> Files:
    for entry in (entry for text in texts for entry in text.entries):
        if entry.standing != "unchecked":
            yield (
                _by_standing(output, entry.standing, main),
                write_columns([entry.sentence], TagStyle()),
            )


def _json_lines(texts: Iterable[Text], output: Path, main: Standing, types: Sequence[str]) -> Files:
    for text in texts:
        for entry in text.entries:
            if entry.standing != "unchecked":
                yield (
                    _by_standing(output, entry.standing, main),
                    tasks.write_json_lines([_row(text, entry)]),
                )


def _row(text: Text, entry: Entry) -> dict[str, Any]:
    sentence = entry.sentence
    row: dict[str, Any] = {
        "tokens": sentence.tokens,
        "ner_tags": TagStyle().tags(sentence),
        "checked": entry.standing != "predicted",
        "document": text.name if entry.placed else None,
        "offsets": entry.placed.extents if entry.placed else None,
    }
    if entry.standing == "predicted":
        row["chunks"] = [
            {**span._asdict(), "text": sentence.phrase(span), "confidence": round(confidence, 4)}
            for span, confidence in zip(sentence.spans, entry.confidences, strict=True)
        ]
    return row


def _brat(texts: Iterable[Text], output: Path, main: Standing, types: Sequence[str]) -> Files:
    """An Unchecked span covers each sentence that nobody has annotated, predicted or not."""
    names, used = brat_config.brat_names(types), set[str]()
    for text in texts:
        content, placed = _laid_out(text)
        chunks, notes = list[tuple[str, Extent]](), ""
        for entry, own in zip(text.entries, placed, strict=True):
            for span, confidence in zip(entry.sentence.spans, entry.confidences, strict=False):
                number = len(chunks) + 1 + entry.sentence.spans.index(span)
                notes += f"A{number}\tPredicted T{number}\n"
                notes += f"#{number}\tAnnotatorNotes T{number}\tconfidence {confidence:.2f}\n"
            chunks += [(span.type, own.extent(span)) for span in entry.sentence.spans]
            if entry.standing in ("predicted", "unchecked"):
                chunks.append((brat_config.UNCHECKED, (own.extents[0][0], own.extents[-1][1])))
        stem = name = re.sub(r"[^\w-]", "_", text.name)[:100] or "document"
        while name.casefold() in used:
            name = f"{stem}_{len(used)}_{len(name)}"
        used.add(name.casefold())
        yield output / f"{name}.txt", content
        yield output / f"{name}.ann", brat.write_ann(content, chunks, names) + notes
    for name, content in brat_config.configuration(types, for_export=True).items():
        yield output / name, content


def _laid_out(text: Text) -> tuple[str, list[Placed]]:
    if text.text is not None:
        return text.text, [entry.placed for entry in text.entries if entry.placed]
    return brat.lay_out([entry.sentence for entry in text.entries])


class Format(NamedTuple):
    suffix: str  # none for a folder
    # From texts, the output path, the standing that goes to that very path, and the types.
    write: Callable[[Iterable[Text], Path, Standing, Sequence[str]], Files]


FORMATS = {
    "conll": Format(".conll", _conll),
    "huggingface": Format(".jsonl", _json_lines),
    "brat": Format("", _brat),
}
