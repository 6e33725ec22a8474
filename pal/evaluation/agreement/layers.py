"""Agreement on attributes, codes and relations. What either has not checked is left out."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from pal.annotation.facts import MENTION, Fact, facts_of
from pal.annotation.layers import ATTRIBUTE, CODES, NESTED, RELATION, short_name
from pal.annotation.matching import paired
from pal.annotation.records import Mention, Place
from pal.evaluation.agreement.items import Item, Reading, is_counted
from pal.evaluation.agreement.reliability import (
    Category,
    Ratings,
    cohens_kappa,
    krippendorffs_alpha,
    shares,
)
from pal.evaluation.agreement.results import Layers, RelationAgreement, ValueAgreement


class _Site(NamedTuple):
    """A mention's place, in the sentence where it begins."""

    item: Item
    place: Place


class _Said(NamedTuple):
    """The facts of a version. A subject is a site, or a relation's type with its arguments."""

    mentions: dict[Hashable, Fact]
    relations: dict[Hashable, Fact]
    values: dict[tuple[Hashable, str], list[Fact]]  # by subject and layer

    def category(self, subject: Hashable, layer: str) -> Category:
        return tuple(sorted({str(fact.value) for fact in self.values.get((subject, layer), ())}))


class LayerComparison:
    """Compares items all at once, since a relation may reach from one into another."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._items = [item for item in items if any(r.annotation.layers for r in item.readings)]
        self._sites = {
            (item.text, annotator, id_): _Site(item, mention.place)
            for item in self._items
            for reading in item.readings
            for annotator in (reading.annotator, None)
            for id_, mention in reading.annotation.by_id().items()
            if isinstance(mention, Mention) and is_counted(mention)
        }
        self._said = {
            item: {reading.annotator: self._read(item, reading) for reading in item.readings}
            for item in self._items
        }
        self._blind_spots = cache(_blind_spots)

    def _read(self, item: Item, reading: Reading) -> _Said:
        def locate(id_: str) -> Hashable:
            """Find a relation's end, which may go by its mention's id in another version."""
            anyones = self._sites.get((item.text, None, id_), id_)
            return self._sites.get((item.text, reading.annotator, id_), anyones)

        def identify(mention: Mention) -> Hashable:
            return _Site(item, mention.place) if is_counted(mention) else locate(mention.id)

        said = _Said({}, {}, defaultdict(list))
        for fact in facts_of(reading.annotation, locate, identify):
            if fact.layer.startswith(RELATION):
                said.relations[fact.subject] = fact
            elif fact.layer != MENTION:
                said.values[fact.subject, fact.layer].append(fact)
            elif is_counted(fact.about[0]):
                said.mentions[fact.subject] = fact
        return said

    def _pairs(self) -> Iterator[tuple[Item, Item, _Said, _Said]]:
        for item, said in self._said.items():
            yield from ((item, p, said[p.names[0]], said[p.names[1]]) for p in item.pairs)

    def figures(self) -> Layers:
        covered = {layer for i in self._items for r in i.readings for layer in r.annotation.layers}
        valued = {
            (layer, subject not in said.relations)
            for versions in self._said.values()
            for said in versions.values()
            for subject, layer in said.values
        }
        of_relations = sorted(layer for layer, is_on_mention in valued if not is_on_mention)
        of_mentions = {
            layer: self._values(layer, of_mentions=True)
            for layer in sorted(covered)
            if layer == CODES or layer.startswith(ATTRIBUTE)
            if (layer, True) in valued or layer not in of_relations
        }
        codes, outcomes = of_mentions.pop(CODES, None), self._relation_outcomes()
        layers = sorted({layer for counts in outcomes.values() for layer, _ in counts})
        return Layers(
            {short_name(layer): figures for layer, figures in of_mentions.items()},
            codes,
            _relation_figures(outcomes, layers) if layers else None,
            {short_name(layer): _relation_figures(outcomes, [layer]) for layer in layers},
            {short_name(layer): self._values(layer, of_mentions=False) for layer in of_relations},
        )

    def differences(self) -> Iterator[tuple[Item, str, list[list[Fact]]]]:
        """Yield each difference that chunks do not show, with its layer and each side's facts."""
        for item, pair, one, other in self._pairs():
            for subject, fact in (one.mentions | other.mentions).items():
                is_compared = NESTED in pair.layers and pair.is_known(fact.about[0].place)
                sides = [[fact] * (subject in said.mentions) for said in (one, other)]
                if is_compared and not (all(sides) or fact.is_flat):
                    yield item, NESTED, sides
            for subject, fact in (one.relations | other.relations).items():
                sides = [[fact] * (subject in said.relations) for said in (one, other)]
                if not all(sides) and self._is_checked(pair, fact):
                    yield item, fact.layer, sides
            for subject, layer in one.values | other.values:
                a, b = (self._category(item, reading, subject, layer) for reading in pair.readings)
                if a is not None and b is not None and a != b:
                    yield item, layer, [s.values.get((subject, layer), []) for s in (one, other)]

    # Attributes and codes

    def _category(
        self, item: Item, reading: Reading, subject: Hashable, layer: str
    ) -> Category | None:
        """Return a version's values, or None if it lacks the subject or has not checked it."""
        said = self._said[item][reading.annotator]
        fact = said.mentions.get(subject) or said.relations.get(subject)
        if not fact or layer not in reading.annotation.layers:
            return None
        if any(layer in m.unchecked or m.type not in reading.types for m in fact.about):
            return None
        return said.category(subject, layer)

    def _values(self, layer: str, of_mentions: bool) -> ValueAgreement:
        def subjects(said: _Said) -> dict[Hashable, Fact]:
            return said.mentions if of_mentions else said.relations

        def rated(item: Item, versions: Item) -> Ratings:
            had = Counter(s for name in versions.names for s in subjects(self._said[item][name]))
            rows = Counter(
                tuple(self._category(item, r, subject, layer) for r in versions.readings)
                for subject, count in had.items()
                if count > 1
            )
            known = [row for row in rows.elements() if len(row) - row.count(None) > 1]
            return Ratings(item.unit, versions.names, rows, any(map(any, known)), len(known))

        by_pair = {pair: rated(item, pair) for item, pair, *_ in self._pairs()}
        by_item = [by_pair.get(item) or rated(item, item) for item in self._items]
        pairs = list(by_pair.values())
        rows = [row for pair in pairs for row in pair.rows.elements()]
        compared = [row for row in rows if None not in row]
        (agreeing,) = shares(
            (p.unit, (p.weight, sum(n for (a, b), n in p.rows.items() if a == b and a is not None)))
            for p in pairs
        )
        return ValueAgreement(
            **agreeing.named("agreeing"),
            **cohens_kappa(pairs).named("kappa"),
            **krippendorffs_alpha(by_item).named("alpha"),
            compared=len(compared),
            with_value=sum(map(any, compared)),
            differing=sum(a != b for a, b in compared),
            left_out=len(rows) - len(compared),
        )

    # Relations

    def _is_checked(self, pair: Item, relation: Fact) -> bool:
        """Whether both of a pair have looked for such a relation at each of its ends."""
        for site in _ends(relation.subject):
            there = site and next((p for p in site.item.pairs if p.names == pair.names), None)
            if not (site and there and relation.layer in there.layers):
                return False
            blind = self._blind_spots(there).get(site.place, set())
            if not there.is_known(site.place) or blind & {relation.layer, NESTED}:
                return False
        return relation.layer in pair.layers

    def _relation_outcomes(self) -> dict[Hashable, Counter[tuple[str, str]]]:
        """Count the relations of both sides in each unit, by layer and by what became of them."""
        outcomes: dict[Hashable, Counter[tuple[str, str]]] = defaultdict(Counter)
        for _, pair, one, other in self._pairs():
            counts = outcomes[pair.unit]
            for subject, fact in (*one.relations.items(), *other.relations.items()):
                versions = ((s, name) for s in _ends(subject) if s for name in pair.names)
                if not self._is_checked(pair, fact):
                    outcome = "left out"
                elif subject in one.relations and subject in other.relations:
                    outcome = "same"
                elif all(site in self._said[site.item][name].mentions for site, name in versions):
                    outcome = "denied"
                else:
                    outcome = "without an end"
                counts[fact.layer, outcome] += 1
        return outcomes


def _relation_figures(
    outcomes: dict[Hashable, Counter[tuple[str, str]]], layers: Sequence[str]
) -> RelationAgreement:
    def count(*wanted: str) -> list[int]:
        keys = [(layer, outcome) for layer in layers for outcome in wanted]
        return [sum(counts[key] for key in keys) for counts in outcomes.values()]

    same, shared = count("same"), count("same", "denied")
    every = count("same", "denied", "without an end")
    return RelationAgreement(
        **shares(enumerate(zip(every, same, strict=True)))[0].named("f1"),
        **shares(enumerate(zip(shared, same, strict=True)))[0].named("shared_f1"),
        relations=sum(every),
        shared_relations=sum(shared),
        differing=sum(every) - sum(same),
        left_out=sum(count("left out")),
    )


def _ends(subject: Hashable) -> Iterator[_Site | None]:
    """Yield a relation's mentions, also through other relations, and None for any not compared."""
    if isinstance(subject, tuple) and not isinstance(subject, _Site):
        for _, argument in subject[1]:
            yield from _ends(argument)
    else:
        yield subject if isinstance(subject, _Site) else None


def _blind_spots(pair: Item) -> dict[Place, set[str]]:
    """Return the layers that either has not checked for a mention, or for its counterpart."""
    spots: dict[Place, set[str]] = defaultdict(set)
    one, other = (reading.annotation.mentions for reading in pair.readings)
    for mention in (*one, *other):
        is_unseen = mention.is_nested and NESTED not in pair.layers
        spots[mention.place].update(mention.unchecked, [NESTED] * is_unseen)
    for a, b in paired(one, other).items():
        spots[one[a].place].update(other[b].unchecked)
        spots[other[b].place].update(one[a].unchecked)
    return spots
