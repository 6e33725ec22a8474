"""A predicted annotation's closest rival: the same, but for the decision that was least sure.

A rival may add as well as take away, so that it does not show which of the two is the model's.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pal.annotation.records import Annotation, Details, Link, Mention, Relation, without_loose_ends
from pal.annotation.schema import Attribute, RelationType
from pal.learning.layers import attributes, relations
from pal.learning.layers.advice import number_of
from pal.learning.layers.describer import Describer
from pal.learning.layers.examples import Example, Marked
from pal.learning.layers.learners import Attributes, Codes, Nesting, Relations
from pal.learning.layers.nested.model import WORTH_SUGGESTING
from pal.learning.layers.shared import Shared
from pal.learning.models.model import Model
from pal.text.corpus import Array
from pal.text.placed import token_edges


class Rival(NamedTuple):
    closeness: float  # from 0 to 1, where the decision could have gone either way
    sentence: int
    make: Callable[[Annotation], Annotation]


def closest_rivals(describer: Describer, examples: Sequence[Example]) -> dict[int, Rival]:
    """Return the closest rival of each example that has any. Examples hold the predictions."""
    marked, model = Marked.of(examples, describer.model.states.types), describer.model
    rivals: list[Rival] = []
    for layer in describer.trained if len(marked.mentions) else ():
        match layer:
            case Nesting():
                rivals += _of_nesting(layer, marked, model)
            case Attributes():
                rivals += _of_attributes(layer, marked, model)
            case Codes():
                rivals += _of_codes(layer, marked)
            case Relations():
                rivals += _of_relations(layer, marked, model)
    return {rival.sentence: rival for rival in sorted(rivals, key=lambda rival: rival.closeness)}


def _closeness(one: Array, other: Array) -> Array:
    ratios: Array = np.minimum(one, other) / np.maximum(np.maximum(one, other), 1e-12)
    return ratios


def _closest_cells(
    chances: Array, threshold: float, sentences: Array
) -> Iterator[tuple[float, int, int]]:
    """Yield how near each sentence's closest yes or no was, with its row and column."""
    closeness = _closeness(chances / threshold, (1 - chances) / (1 - threshold))
    columns, highest = closeness.argmax(axis=1), closeness.max(axis=1)
    order = np.argsort(-highest, kind="stable")
    for row in order[np.unique(sentences[order], return_index=True)[1]].tolist():
        if highest[row] > 0:
            yield float(highest[row]), row, int(columns[row])


def _changed(number: int, change: Callable[[Details], Details], old: Annotation) -> Annotation:
    mentions = list(old.mentions)
    mentions[number] = replace(mentions[number], details=change(mentions[number].details))
    return replace(old, mentions=tuple(mentions))


def _of_attributes(layer: Attributes, marked: Marked, model: Model) -> Iterator[Rival]:
    each = attributes.attribute_chances(layer.models, marked.mentions, Shared.of(model))
    for attribute, chances in zip((m.attribute for m in layer.models), each, strict=True):
        chances[:, 0] *= attributes.THRESHOLD / (1 - attributes.THRESHOLD)
        for n in np.flatnonzero(marked.mentions.is_of(attribute.types)).tolist():
            decided = number_of(attribute, marked.records[n])
            other = int(np.where(np.arange(chances.shape[1]) == decided, -1, chances[n]).argmax())
            yield Rival(
                float(_closeness(chances[n, decided], chances[n, other])),
                int(marked.mentions.sentences[n]),
                partial(_changed, marked.numbers[n], partial(_with_value, attribute, other)),
            )


def _with_value(attribute: Attribute, number: int, old: Details) -> Details:
    values: Sequence[str | bool] = attribute.values or [True]
    kept = [pair for pair in old.attributes if pair[0] != attribute.name]
    added = [(attribute.name, values[number - 1])] if number else []
    return replace(old, attributes=(*kept, *added))


def _of_codes(layer: Codes, marked: Marked) -> Iterator[Rival]:
    """Yield each mention's second code. "None" is no rival, as the right one may be unlisted."""
    for n in np.flatnonzero(marked.mentions.is_of(layer.types)).tolist():
        guess, links = marked.records[n].guess, marked.records[n].details.links
        others = [pair for pair in guess.candidates if pair[0] not in links] if guess else []
        if guess and others and links:
            (link, chance), decided = others[0], dict(guess.candidates).get(links[0], 0.0)
            yield Rival(
                float(_closeness(np.array(chance), np.array(decided))),
                int(marked.mentions.sentences[n]),
                partial(_changed, marked.numbers[n], partial(_with_code, link)),
            )


def _with_code(link: Link, old: Details) -> Details:
    return replace(old, links=(link,))


def _of_relations(layer: Relations, marked: Marked, model: Model) -> Iterator[Rival]:
    pairs = layer.model.chances(marked.mentions, Shared.of(model))
    sentences = marked.mentions.sentences[pairs.first]
    for closeness, row, kind in _closest_cells(pairs.chances, relations.THRESHOLD, sentences):
        ends = marked.numbers[pairs.first[row]], marked.numbers[pairs.second[row]]
        toggle = partial(_toggled_relation, layer.model.types[kind], ends)
        yield Rival(closeness, int(sentences[row]), toggle)


def _toggled_relation(type_: RelationType, ends: tuple[int, int], old: Annotation) -> Annotation:
    mentions = [replace(m, id=m.id or f"#{number}") for number, m in enumerate(old.mentions)]
    new = Relation(
        "#R", type_.name, tuple(zip(type_.roles, (mentions[n].id for n in ends), strict=True))
    )
    kept = [r for r in old.relations if (r.type, r.arguments) != (new.type, new.arguments)]
    return Annotation(
        tuple(mentions), (*kept, *[new] * (len(kept) == len(old.relations))), old.layers
    )


def _of_nesting(layer: Nesting, marked: Marked, model: Model) -> Iterator[Rival]:
    chunks = marked.mentions.pick(np.array([not record.is_inner for record in marked.records]))
    for runs, odds, _ in layer.model.score(model.features, chunks):
        sentences, chances = chunks.sentences[runs.regions], layer.model.in_given(odds)
        for closeness, row, kind in _closest_cells(chances, WORTH_SUGGESTING, sentences):
            sentence = int(sentences[row])
            edges, first = token_edges(chunks.corpus[sentence]), chunks.corpus.starts[sentence]
            extent = edges[runs.starts[row] - first], edges[runs.ends[row] - first]
            inner = Mention(layer.model.types[kind], (extent,), is_inner=True)
            yield Rival(closeness, sentence, partial(_toggled_mention, inner))


def _toggled_mention(inner: Mention, old: Annotation) -> Annotation:
    same = [mention for mention in old.mentions if mention.place == inner.place]
    mentions = [mention for mention in old.mentions if mention not in same] + [inner] * (not same)
    kept = without_loose_ends(old.relations, {mention.id for mention in same})
    return Annotation(tuple(mentions), kept, old.layers)
