"""The configuration files that let BRAT open a folder with the project's types on its menu."""

import re
import string
import zlib
from collections.abc import Sequence

from pal.formats.standoff.stamps import stamped

# In an export, the types of the spans that cover sentences which are not training data.
UNCHECKED = "Unchecked"  # nobody has annotated it
TEST = "TestSentence"  # not "Test", which is a common type of chunk in clinical text
HELD_OUT = "HeldOutSentence"
COVERS = (UNCHECKED, TEST, HELD_OUT)
_COLOURS = ("#ffd27f", "#9ad0f5", "#a8e0b8", "#f3b0cf", "#f5ef8f", "#c9b8f0", "#f7b199", "#cccccc")


def _spellings(type_: str) -> tuple[str, str]:
    """BRAT's own rendering of a name, and one that is unique too."""
    plain = re.sub("[^A-Za-z0-9_-]", "_", type_)
    return plain, f"{plain}_{zlib.crc32(type_.encode()):08x}"


def brat_names(types: Sequence[str]) -> dict[str, str]:
    """A name for each type that BRAT accepts: ASCII letters, digits, _ and - only."""
    plains = [_spellings(type_)[0] for type_ in types]
    return {
        type_: plain
        if plain.strip("_-") and (plain == type_ or plains.count(plain) == 1)
        else _spellings(type_)[1]
        for type_, plain in zip(types, plains, strict=True)
    }


def types_by_brat_name(types: Sequence[str]) -> dict[str, str]:
    unique = {_spellings(type_)[1]: type_ for type_ in types}
    return unique | {name: type_ for type_, name in brat_names(types).items()}


def _shortcut_keys(types: Sequence[str]) -> dict[str, str]:
    """Each type's first letter that is still free, or else any free key."""
    keys = string.ascii_uppercase
    chosen: dict[str, str] = {}
    for type_ in types:
        free = [key for key in type_.upper() + keys if key in keys and key not in chosen.values()]
        if free:
            chosen[type_] = free[0]
    return chosen


def configuration(types: Sequence[str], for_export: bool = False) -> dict[str, str]:
    """The content of each file, by its name. An export has the covering types too."""
    names = brat_names(types)
    drawing = [
        f"{name}\tbgColor:{_COLOURS[number % len(_COLOURS)]}"
        for number, name in enumerate(names.values())
    ]
    labels = [f"{name} | {type_.replace('|', '/')}" for type_, name in names.items()]
    files = {
        "annotation.conf": [
            "[entities]",
            *names.values(),
            "[relations]",
            "[events]",
            "[attributes]",
        ],
        "visual.conf": ["[labels]", *labels, "[drawing]", *drawing],
        "tools.conf": ["[options]", "Sentences\tsplitter:newline", "Validation\tvalidate:all"],
        "kb_shortcuts.conf": [f"{key}\t{names[t]}" for t, key in _shortcut_keys(types).items()],
    }
    if for_export:
        files["annotation.conf"][1:1] = COVERS
        files["annotation.conf"].append("Predicted\tArg:<ENTITY>")
        files["tools.conf"] = [
            "[options]",
            "Sentences\tsplitter:regex",
            "Validation\tvalidate:none",
        ]
    return {name: stamped("\n".join(lines) + "\n") for name, lines in files.items()}
