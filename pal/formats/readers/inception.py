"""What INCEpTION's formats have in common: its layers, and the folders of a project's export."""

import re
from collections.abc import Collection
from pathlib import PurePath

from pal.annotation.records import Details, Link
from pal.formats.readers.features import CODE_NAMES
from pal.formats.readers.id_columns import folded
from pal.formats.readers.span_lists import type_name

# These layers describe every word, and would bury the spans that someone has marked.
GRAMMAR = re.compile(r".*\.dkpro\.core\.api\.(?:lexmorph|segmentation|syntax)\.")
_TYPE_FEATURES = ("value", "label", "type", "tag", "category")
# A name such as eventType is left out, as it tells one kind of the layer's type from another.
_LIKE_TYPE = re.compile(
    r"(?:entity|ent|ner?|span|mention|concept|annotation|semantic|rel|relation)?"
    r"(?:(?:type|label|tag|value)s?|category|class|kind)|entity|relation|ner"
)


def short(layer: str) -> str:
    return layer.rpartition(".")[2]


def is_in_project(path: PurePath) -> bool:
    """Whether a path lies as in annotation/DOCUMENT.txt/USER.xmi."""
    return path.parent.parent.name in ("annotation", "curation") and bool(path.parent.suffix)


def described(
    layer: str,
    values: dict[str, str],
    features: Collection[str] | None,
    types: Collection[str],
    is_chain: bool = False,
) -> tuple[str, Details]:
    """Return a type and details. The type is the main feature's value, or else the layer's name.

    `features` are all that the layer has, in a format that always lists them. In one that may
    come without its type system, only names count, so that the types do not depend on that.
    """
    links = [name for name, value in values.items() if folded(name) in CODE_NAMES or "://" in value]
    is_time = "TIMEX" in layer.upper()  # whose value is a date
    labels = [n for n in values if not (n in links or is_chain or (is_time and n == "value"))]
    main = (
        [name for name in labels if type_name(values[name]) in types]
        or [name for name in labels if name.casefold() in _TYPE_FEATURES]
        or [
            name
            for name in labels
            if (
                {*features} <= {name, "identifier"}
                if features
                else _LIKE_TYPE.fullmatch(folded(name))
            )
            and values[name] not in ("true", "false")
        ]
    )
    others = ((name, value) for name, value in values.items() if name not in (*main[:1], *links))
    attributes = tuple((name, value == "true" or value) for name, value in others)
    details = Details(attributes, tuple(Link("", values[name]) for name in links))
    return (type_name(values[main[0]]) if main else "") or short(layer), details
