"""Differences that a merge of two types or layers would hide.

Whoever has looked for only one of the two counts as not having looked for the merged one. Yet
where such people differed before the merge, they still do.
"""

from collections import defaultdict
from collections.abc import Iterable

from pal.annotation.facts import MENTION, Fact, facts_of
from pal.project import ids
from pal.project.events import Judgement, Retyped
from pal.project.recutting import annotation_on


class Contests:
    def __init__(self) -> None:
        self._changes: list[Retyped] = []
        # The versions as they were before each merge, by text and by the merge's key
        self._unmerged: dict[str, dict[str, list[Judgement]]] = defaultdict(dict)

    def add(self, change: Retyped, versions: Iterable[Judgement]) -> None:
        """Take note of the versions that a change is about to be made to."""
        if all(change.key != known.key for known in self._changes):
            self._changes.append(change)
        for version in versions if len(change.needs) > 1 else ():
            self._unmerged[ids.text_of(version.id)].setdefault(change.key, []).append(version)

    def on(self, sentence: Judgement) -> dict[str, set[str]]:
        """Return each contested type or layer, with the annotators who have had no say in it."""
        contested: dict[str, set[str]] = {}
        unmerged = self._unmerged.get(ids.text_of(sentence.id), {})
        for change in self._changes if unmerged else ():
            names = change.names
            contested = {names.get(name, name): blind for name, blind in contested.items()}
            versions = [
                version
                for version in unmerged.get(change.key, ())
                if ids.is_bare(version.id) or ids.overlap(version.id, sentence.id)
            ]
            for part in change.needs if len(versions) > 1 else ():
                seeing = [j for j in versions if part in (*j.types, *j.layers)]
                if change.new and _differ_in(part, seeing, sentence):
                    blind = {j.annotator for j in versions} - {j.annotator for j in seeing}
                    contested[change.new] = contested.get(change.new, blind) & blind
        return {name: blind for name, blind in contested.items() if name}


def _differ_in(name: str, versions: list[Judgement], sentence: Judgement) -> bool:
    """Whether versions differ in a layer, or in a type's mentions or the details all checked."""

    def counts(fact: Fact) -> bool:
        is_of_type = any(mention.type.casefold() == name.casefold() for mention in fact.about)
        is_shared = fact.layer == MENTION or all(fact.layer in j.layers for j in versions)
        return fact.layer == name or (is_of_type and is_shared)

    annotations = (annotation_on(sentence, [version], clip=False) for version in versions)
    return len({frozenset(filter(counts, facts_of(said))) for said in annotations}) > 1
