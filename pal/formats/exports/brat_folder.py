"""Writing a corpus as a BRAT collection.

A span covers each sentence that is not training data. Documents with test or held-out sentences
go in subfolders, which BRAT shows as collections that share the configuration above them.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from pal.formats.exports.texts import Files, Target, Text, whole
from pal.formats.standoff import brat, brat_config
from pal.formats.standoff.brat_config import HELD_OUT, TEST, UNCHECKED
from pal.text.placed import Extent

_COVERS = {"test": TEST, "held_out": HELD_OUT, "predicted": UNCHECKED, "unchecked": UNCHECKED}
_BYTES_IN_NAME = 200  # file systems allow 255, and a number and a suffix may follow


def write_brat(texts: Iterable[Text], target: Target) -> Files:
    names = brat_config.brat_names(target.types)
    used: Counter[str] = Counter()
    for text in texts:
        folder = target.output / _subfolder(text)
        name = _free_name(text.name, used)
        content, ann = _standoff(text, names)
        yield folder / f"{name}.txt", content
        yield folder / f"{name}.ann", ann
    for name, content in brat_config.configuration(target.types, for_export=True).items():
        yield target.output / name, content


def _subfolder(text: Text) -> str:
    if (split := text.split) in ("test", "mixed"):
        return split
    return "held_out" if any(entry.standing == "held_out" for entry in text.entries) else ""


def _free_name(wanted: str, used: Counter[str]) -> str:
    """A file name that no earlier document has, in any case. `used` counts the tries of each."""
    safe = re.sub(r"[^\w-]", "_", wanted)[:100].encode()[:_BYTES_IN_NAME].decode(errors="ignore")
    stem = name = safe or "document"
    while name.casefold() in used:
        used[stem.casefold()] += 1
        name = f"{stem}_{used[stem.casefold()]}"
    used[name.casefold()] = 1
    return name


def _standoff(text: Text, names: Mapping[str, str]) -> tuple[str, str]:
    """The content of the .txt and of the .ann file."""
    content, pairs = text.laid_out()
    all_held = text.held and text.split == "test"
    chunks: list[tuple[str, Extent]] = []
    notes = []
    for entry, placed in pairs:
        for number, confidence in enumerate(entry.confidences, len(chunks) + 1):
            notes.append(f"A{number}\tPredicted T{number}\n")
            notes.append(f"#{number}\tAnnotatorNotes T{number}\tconfidence {confidence:.2f}\n")
        chunks += [(span.type, placed.extent(span)) for span in entry.sentence.spans]
        if entry.standing in _COVERS:
            chunks.append((_COVERS[entry.standing], whole(placed)))
        if all_held and not entry.by_person:
            chunks.append((HELD_OUT, whole(placed)))
    return content, brat.write_ann(content, chunks, names) + "".join(notes)
