"""Writing a corpus as a BRAT collection.

A span covers each sentence that is not training data. Documents with test or held-out sentences
go in subfolders, which BRAT shows as collections that share the configuration above them.
"""

import re
from collections import Counter
from collections.abc import Iterable

from pal.formats.exports.brat_ann import Ann
from pal.formats.exports.texts import Files, Target, Text, whole
from pal.formats.standoff.brat_config import HELD_OUT, TEST, UNCHECKED, Scheme

_COVERS = {"test": TEST, "held_out": HELD_OUT, "predicted": UNCHECKED, "unchecked": UNCHECKED}
_BYTES_IN_NAME = 200  # file systems allow 255, and a number and a suffix may follow
# BRAT does not list the first, and Windows takes the others for devices.
_UNUSABLE = re.compile(r"hidden_.*|(?i:con|prn|aux|nul|com\d|lpt\d)")


def write_brat(texts: Iterable[Text], target: Target) -> Files:
    scheme = Scheme(target.types, for_export=True)
    used: Counter[str] = Counter()
    for text in texts:
        folder = target.output / _subfolder(text)
        name = _free_name(text.name, used)
        content, ann = _standoff(text, scheme)
        yield folder / f"{name}.txt", content
        yield folder / f"{name}.ann", ann
    for name, content in scheme.files().items():
        yield target.output / name, content


def _subfolder(text: Text) -> str:
    if (split := text.split) in ("test", "mixed"):
        return split
    return "held_out" if any(entry.standing == "held_out" for entry in text.entries) else ""


def _free_name(wanted: str, used: Counter[str]) -> str:
    """A file name that no earlier document has, in any case. `used` counts the tries of each."""
    safe = re.sub(r"[^\w-]", "_", wanted)[:100].encode()[:_BYTES_IN_NAME].decode(errors="ignore")
    stem = name = f"_{safe}" if _UNUSABLE.fullmatch(safe) else safe or "document"
    while name.casefold() in used:
        used[stem.casefold()] += 1
        name = f"{stem}_{used[stem.casefold()]}"
    used[name.casefold()] = 1
    return name


def _standoff(text: Text, scheme: Scheme) -> tuple[str, str]:
    """The content of the .txt and of the .ann file."""
    content, pairs = text.laid_out()
    ann = Ann(content, scheme)
    for chunk in text.chunks(pairs):
        ann.add_chunk(chunk)
    ann.add_extras(text.extras, text.whole_relations())
    all_held = text.held and text.split == "test"
    for entry, placed in pairs:
        if entry.standing in _COVERS:
            ann.add_cover(_COVERS[entry.standing], whole(placed))
        if all_held and not entry.by_person:
            ann.add_cover(HELD_OUT, whole(placed))
    return content, "".join(ann.lines)
