"""Turn what the layers have said of a scene into annotations, in which each guess is marked."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np

from pal.annotation.records import Annotation, Details, Guess, Mention, Relation
from pal.learning.layers.scene import Scene, Tie, Value
from pal.text.corpus import starts_of


def with_guesses(
    scene: Scene, given: Sequence[Annotation], numbers: Sequence[int] = ()
) -> list[Annotation]:
    """Add the scene's guesses to `given`. `numbers` has each given mention's place there."""
    values: dict[int, list[Value]] = defaultdict(list)
    for value in chain.from_iterable(scene.values):
        values[value.mention].append(value)
    ties: dict[int, list[Tie]] = defaultdict(list)
    for tie in chain.from_iterable(scene.ties):
        ties[int(scene.mentions.sentences[tie.first])].append(tie)
    guessed = _as_records(scene)
    firsts, origins = scene.mentions.firsts.tolist(), scene.origins.tolist()
    annotations = list(given)
    for sentence in np.unique(scene.mentions.sentences).tolist():
        old = given[sentence]
        mentions, places = list(old.mentions), {}
        related = {end for tie in ties.get(sentence, ()) for end in tie[:2]}
        for number in range(firsts[sentence], firsts[sentence + 1]):
            if origins[number] < 0:
                places[number] = len(mentions)
                mentions.append(guessed[number])
            else:
                places[number] = numbers[origins[number]]
            if number in values or number in related:
                place = places[number]
                mentions[place] = with_values(mentions[place], values.get(number, ()), place)
        ids = {number: mentions[place].id for number, place in places.items()}
        relations = with_ties(old, ties.get(sentence, ()), ids)
        annotations[sentence] = Annotation(tuple(mentions), relations, old.layers)
    return annotations


def _as_records(scene: Scene) -> dict[int, Mention]:
    """Return the mentions that a model has found, by their numbers in the scene."""
    mentions, corpus = scene.mentions, scene.mentions.corpus
    widths = np.array([len(word) - word.count(" ") for word in corpus.words], np.int64)
    edges, firsts = starts_of(widths[corpus.ids]), corpus.starts[mentions.sentences]
    starts, ends = (edges[firsts + at] - edges[firsts] for at in (mentions.starts, mentions.ends))
    numbers = np.flatnonzero(scene.origins < 0)
    columns = (mentions.kinds, starts, ends, scene.is_chunk, scene.confidences)
    rows = zip(numbers.tolist(), *(column[numbers].tolist() for column in columns), strict=True)
    return {
        number: Mention(mentions.types[kind], ((a, b),), is_inner=not is_chunk, guess=Guess(chance))
        for number, kind, a, b, is_chunk, chance in rows
    }


def with_values(mention: Mention, values: Sequence[Value], place: int) -> Mention:
    attributes, links, candidates = mention.details.attributes, mention.details.links, ()
    for value in values:
        attributes, links = attributes + value.details.attributes, links + value.details.links
        candidates = value.candidates or candidates  # type: ignore[assignment]
    confidences = tuple([(value.layer, value.confidence) for value in values])
    guess = Guess(mention.guess.confidence if mention.guess else None, confidences, candidates)
    return Mention(
        mention.type,
        mention.fragments,
        mention.id or f"#{place}",
        Details(attributes, links, mention.details.notes),
        mention.is_inner,
        mention.unchecked,
        mention.aliases,
        mention.blanks,
        mention.is_rest,
        guess if confidences or mention.guess else None,
    )


def with_ties(old: Annotation, ties: Sequence[Tie], ids: dict[int, str]) -> tuple[Relation, ...]:
    """Return the old relations, and predicted ones between mentions with none of that type."""
    items = old.by_id() if ties and old.relations else {}
    taken = {(r.type, frozenset(items[e].id for e in r.ends if e in items)) for r in old.relations}
    guessed = (
        Relation(
            f"#R{number}",
            tie.type.name,
            ((tie.type.roles[0], ids[tie.first]), (tie.type.roles[1], ids[tie.second])),
            confidence=tie.confidence,
        )
        for number, tie in enumerate(ties)
        if (tie.type.name, frozenset((ids[tie.first], ids[tie.second]))) not in taken
    )
    return (*old.relations, *guessed)
