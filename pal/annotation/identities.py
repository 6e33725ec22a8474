"""The ids of mentions and relations. A stored one is a file's own, made unique by a digest."""

from hashlib import blake2b
from itertools import count

import msgspec
from msgspec.structs import replace

from pal.annotation.records import Annotation, Relation

_SIGN = "@"
NO_NAME = "#"  # begins the id of a mention that its file gave none


def scope_of(annotation: Annotation, context: str) -> str:
    """Return an ending for a file's ids. It follows from the content, so every clone agrees."""
    digest = blake2b(msgspec.json.encode([ascii(context), annotation]), digest_size=6)
    return _SIGN + digest.hexdigest()


def scoped(annotation: Annotation, scope: str) -> Annotation:
    """Make a file's ids unique."""
    return Annotation(
        tuple([replace(m, id=m.id + scope) if m.id else m for m in annotation.mentions]),
        tuple(_scoped_relation(relation, scope) for relation in annotation.relations),
    )


def _scoped_relation(old: Relation, scope: str) -> Relation:
    """Return a relation with scoped ids. It keeps the default objects, which a record omits."""
    new = Relation(
        old.id + scope, old.type, tuple((role, to + scope) for role, to in old.arguments)
    )
    is_plain = old.kind == new.kind and not old.details
    return new if is_plain else replace(new, kind=old.kind, details=old.details)


class Names:
    """Gives each stored id the name that it came with, or else one that is free in its text."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._numbers = count(1)

    def __call__(self, id_: str, letter: str) -> str:
        name = id_.rpartition(_SIGN)[0]
        while id_ and (name in self._taken or name[:1] in ("", NO_NAME)):
            name = f"{letter}{next(self._numbers)}"
        self._taken.add(name)
        return name
