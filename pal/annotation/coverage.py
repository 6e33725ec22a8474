"""Which layers the files of one command count as checked for."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence

from msgspec.structs import replace

from pal.annotation.layers import named, reported, short_name
from pal.annotation.records import Annotation
from pal.errors import listed


class Coverage:
    """A file is checked for a layer if it has or declares any of it, or the user says so."""

    def __init__(
        self,
        files: Iterable[tuple[Hashable, set[str]]],
        stated: Sequence[str],
        known: Collection[str],
    ) -> None:
        """Take each document's file with its layers, the user's word, and the project's layers."""
        self._by_file: dict[Hashable, set[str]] = defaultdict(set)
        for file, layers in files:
            self._by_file[file] |= layers
        self._known = set(known)
        self.stated = frozenset(
            named(name, self._known.union(*self._by_file.values())) for name in stated
        )

    def of(self, file: Hashable, unknown: Iterable[str] = ()) -> frozenset[str]:
        """Return a sentence's layers. Its file may say that some are `unknown` there."""
        return self.stated.union(self._by_file[file].difference(unknown))

    def applied(self, annotation: Annotation, layers: frozenset[str]) -> Annotation:
        """Return the annotation with this coverage. What the user stated holds for all of it."""
        mentions = annotation.mentions
        if self.stated and any(mention.unchecked for mention in mentions):
            mentions = tuple(
                replace(
                    m, unchecked=tuple(layer for layer in m.unchecked if layer not in self.stated)
                )
                for m in mentions
            )
        return Annotation(mentions, annotation.relations, layers)

    def notes(self, covered: Iterable[Collection[str]]) -> list[str]:
        """Say which of the project's layers some new labels, with these coverages, lack."""
        lacking = {layer for layers in set(covered) for layer in self._known.difference(layers)}
        if not (names := list(map(short_name, reported(lacking)))):
            return []
        return [
            f"Not checked for {listed(names)}: where a file neither has nor declares a layer, that "
            f"counts as unchecked. If someone did look, add --checked-for {','.join(names[:10])}"
        ]
