"""Writing a corpus as a BRAT collection.

A span covers each sentence that is not training data. Documents with test or held-out sentences
go in subfolders, which BRAT shows as collections that share the configuration above them.
"""

from collections import Counter
from collections.abc import Iterable

from pal.formats.exports.brat_ann import Ann
from pal.formats.exports.names import free_name
from pal.formats.exports.texts import Files, Target, Text, whole
from pal.formats.standoff.brat_config import HELD_OUT, TEST, UNCHECKED, Export, Scheme

SUBFOLDERS = ("test", "mixed", "held_out")
_COVERS = {"test": TEST, "held_out": HELD_OUT, "predicted": UNCHECKED, "unchecked": UNCHECKED}
_REPEATED = "repeated: it has the labels of a checked copy"


def write_brat(texts: Iterable[Text], target: Target) -> Files:
    scheme = Scheme(target.types, Export(target.layers, target.exported_at, target.annotator))
    used: Counter[str] = Counter()
    for text in texts:
        folder = target.output / _subfolder(text)
        name = free_name(text.name, used)
        content, ann = _standoff(text, scheme, target)
        yield folder / f"{name}.txt", content
        yield folder / f"{name}.ann", ann
    for name, content in scheme.files().items():
        yield target.output / name, content


def _subfolder(text: Text) -> str:
    if (split := text.split) in ("test", "mixed"):
        return split
    return "held_out" if any(entry.standing == "held_out" for entry in text.entries) else ""


def _standoff(text: Text, scheme: Scheme, target: Target) -> tuple[str, str]:
    """Return the content of the .txt and of the .ann file."""
    content, pairs = text.laid_out()
    ann = Ann(content, scheme, frozenset().union(*(entry.guessed for entry in text.entries)))
    for chunk in text.chunks(pairs):
        ann.add_chunk(chunk)
    ann.add_mentions(text.mentions, text.relations)
    # With no predicted chunk to show that a model has read the document, the covers say so.
    has_guesses = any(entry.confidences for entry in text.entries)
    all_held = text.held and text.split == "test"
    over_guesses = []
    for entry, placed in pairs:
        covers = []
        if entry.standing in _COVERS:
            note = _REPEATED if entry.is_repeat else ""
            is_guess = entry.standing == "predicted" and not has_guesses
            id_ = ann.add_cover(_COVERS[entry.standing], whole(placed), note, is_guess)
            covers += [id_] * (entry.standing == "predicted")
        types, layers = sorted(entry.sentence.unknown), target.unknown_layers(entry)
        if entry.guessed or layers or (types and entry.by_person):
            id_ = ann.add_unknown(whole(placed), types, layers)
            covers += [id_] * bool(entry.guessed)
        over_guesses += [(id_, whole(placed), entry.guessed) for id_ in covers if target.layers]
        if all_held and not entry.by_person:
            ann.add_cover(HELD_OUT, whole(placed))
    ann.add_summaries(over_guesses)
    return content, "".join(ann.lines)
