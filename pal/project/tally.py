"""Counting the checked corpus as an export writes it: a shared text once for each document."""

from collections import Counter
from collections.abc import Collection, Iterable
from operator import attrgetter

from msgspec import Struct

from pal.annotation.census import Census
from pal.annotation.facts import values_in
from pal.annotation.layers import reported, short_name
from pal.annotation.records import Annotation, Details, Relation, whole
from pal.errors import counted
from pal.project import ids
from pal.project.events import Judgement
from pal.project.view import CorpusView, Row


class Tally(Struct):
    """Mentions are of every type and at any depth. One with gaps counts once."""

    sentences: int
    tokens: int
    mentions: dict[str, int]  # by type
    nested: int  # those of them that no one chunk stands for
    attributes: dict[str, int]  # the mentions that have each, other than as false
    coded: int  # mentions
    relations: dict[str, int]  # by type
    loose_relations: int  # others, which no export has, since an end is not in the checked corpus
    unchecked: dict[str, int]  # by layer, the sentences that are not wholly checked for it

    def in_words(self) -> str:
        nested = f" ({self.nested:,} nested or with gaps)" * bool(self.nested)
        sizes = [counted(sum(self.mentions.values()), "mention") + nested]
        sizes += (f"{count:,} with {name}" for name, count in self.attributes.items())
        sizes += [f"{self.coded:,} with a code"] * bool(self.coded)
        sizes += [counted(sum(self.relations.values()), "relation")] * bool(self.relations)
        return ", ".join(sizes)

    def unchecked_in_words(self) -> str:
        return ", ".join(
            f"{short_name(layer)} in {count:,}" for layer, count in self.unchecked.items()
        )


def tally(view: CorpusView, rows: Iterable[Row]) -> Tally:
    """Count some rows. A relation counts with its first sentence, if all its ends are checked."""
    labels = [row.label for row in rows for _ in range(view.times(row.label.id))]
    cases = view.cases
    plain = [label for label in labels if not (label.mentions or label.id in cases)]
    said = [
        view.annotation(j) if j.id in cases else j for j in labels if j.mentions or j.id in cases
    ]
    kinds, relation_kinds = view.census(labels)
    kept = relations = [relation for sentence in said for relation in sentence.relations]
    # Most relations stay within their sentence, and then there is no need to look further.
    if any(kind.is_rest for kind in kinds) or not all(kind.is_within for kind in relation_kinds):
        present = _Present(view)
        rests = (m for sentence in said for m in sentence.mentions if m.is_rest)
        headless = Annotation(tuple(m for m in rests if (m.id, m.type) not in present.begun))
        kinds = Counter({kind: count for kind, count in kinds.items() if not kind.is_rest})
        kinds += Census.of([headless]).mentions
        kept = [relation for relation in relations if relation in present.relations]
    by_type, attributes = Counter[str](), Counter[str]()
    for type_, count in Counter([span.type for label in plain for span in label.spans]).items():
        by_type[view.listed.spelt(type_)] += count
    for kind, count in kinds.items():
        by_type[view.listed.spelt(kind.type)] += count
        values = values_in(Details(kind.attributes))
        attributes.update({short_name(layer): count for layer, _ in values})
    coverage = _coverage if any(kind.unchecked for kind in kinds) else attrgetter("layers")
    coverages = Counter([*(label.layers for label in plain), *map(coverage, said)])
    gaps = {
        layer: sum(count for layers, count in coverages.items() if layer not in layers)
        for layer in reported(view.usage.layers)
    }
    return Tally(
        len(labels),
        sum([len(label.tokens) for label in labels]),
        dict(sorted(by_type.items())),
        sum(count for kind, count in kinds.items() if kind.is_nested),
        dict(sorted(attributes.items())),
        sum(count for kind, count in kinds.items() if kind.sources),
        dict(sorted(Counter([relation.type for relation in kept]).items())),
        len(relations) - len(kept),
        {layer: count for layer, count in gaps.items() if count},
    )


def _coverage(said: Annotation | Judgement) -> Collection[str]:
    """Return the layers that all of a sentence's mentions are checked for."""
    unchecked = [layer for mention in said.mentions for layer in mention.unchecked]
    return frozenset(said.layers).difference(unchecked) if unchecked else said.layers


class _Present:
    """The mentions and relations of the checked corpus that an export has in one text."""

    def __init__(self, view: CorpusView) -> None:
        self.begun: set[tuple[str, str]] = set()
        mentions: dict[str, set[str]] = {}
        relations: dict[str, list[Relation]] = {}
        for row in (row for row in view.gold if not view.is_flat(row.label)):
            annotation, text = view.annotation(row.label), _text_of(row)
            self.begun.update((m.id, m.type) for m in annotation.mentions if not m.is_rest)
            mentions.setdefault(text, set()).update(
                i for m in annotation.mentions for i in (m.id, *m.aliases)
            )
            relations.setdefault(text, []).extend(annotation.relations)
        for id_, draft in view.ledger.drafts.items():
            if id_ not in view.rows:
                mentions.setdefault(ids.stem(id_), set()).update(draft.annotation.by_id())
        self.relations = {r for text in relations for r in whole(relations[text], mentions[text])}


def _text_of(row: Row) -> str:
    return row.labelled_file.name if ids.is_bare(row.label.id) else ids.stem(row.label.id)
