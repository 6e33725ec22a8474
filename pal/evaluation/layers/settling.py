"""What the stopping advice needs of each layer: its labels, and how successive models agree."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pal.annotation.census import Census
from pal.annotation.facts import values_in
from pal.annotation.layers import NESTED, RELATION, short_name
from pal.annotation.records import Annotation, Details, Mention
from pal.evaluation.layers.answers import Questionnaire
from pal.text.placed import token_edges, tokens_at
from pal.text.scores import Score, total
from pal.text.sentences import Tokens

Statement = tuple[str, ...]  # a mention or a relation's ends, as "start end type", and a value


class LayerLabels(NamedTuple):
    size: int  # the mentions that are checked in it, or its relations
    examples: dict[str, int]  # of each value of an attribute, or of a relation, by name


@dataclass(frozen=True)
class LayerCheck:
    """What one model said of the probe in one layer."""

    size: int  # of the labels that it was trained on
    statements: dict[str, list[Statement]]  # by fingerprint, of the sentences that have any


def count_labels(
    questionnaire: Questionnaire, census: Census, spelt: Callable[[str], str]
) -> dict[str, LayerLabels]:
    """Count each layer's labels. `spelt` gives a type as the questionnaire has it."""
    schema, sizes, values = questionnaire.schema, Counter[str](), Counter[tuple[str, object]]()
    for relation, count in census.relations.items():
        if (layer := RELATION + relation.type) in relation.layers:
            sizes[layer] += count * (len(relation.roles) == 2 and relation.is_within)
    for mention, count in census.mentions.items():
        type_ = spelt(mention.type)
        if mention.runs != 1 or mention.is_part or type_ not in questionnaire.types:
            continue
        asked = schema.asked_in([type_]).intersection(mention.layers).difference(mention.unchecked)
        checked = {layer for layer in asked if not layer.startswith(RELATION)}
        sizes.update(dict.fromkeys(checked, count))
        said = values_in(Details(mention.attributes))
        values.update({pair: count for pair in said if pair[0] in checked})
    examples = {r.layer: {r.name: sizes[r.layer]} for r in schema.relations}
    for attribute in schema.attributes:
        given = {str(v): n for (layer, v), n in values.items() if layer == attribute.layer}
        counts = {f"{attribute.name}={value}": given.get(value, 0) for value in attribute.values}
        examples[attribute.layer] = counts or {attribute.name: sum(given.values())}
    return {layer: LayerLabels(sizes[layer], examples.get(layer, {})) for layer in schema.layers}


def layer_checks(
    questionnaire: Questionnaire,
    sizes: Mapping[str, int],
    guesses: Iterable[tuple[str, Tokens, Annotation]],
) -> dict[str, LayerCheck]:
    """Return a check for each layer in `sizes`. Each guess comes with its sentence's key."""
    checks = {layer: LayerCheck(size, {}) for layer, size in sizes.items()}
    for key, tokens, annotation in guesses:
        edges = token_edges(tokens)
        for question, answer in questionnaire.answers(annotation).items():
            if question.layer in checks and (
                question.layer != NESTED or answer.mentions[0].is_inner
            ):
                by_place = {mention.place: _name(mention, edges) for mention in answer.mentions}
                names = [by_place[place] for place in question.places]
                for value in answer.values:
                    checks[question.layer].statements.setdefault(key, []).append((*names, value))
    return checks


def _name(mention: Mention, edges: Sequence[int]) -> str:
    start, end = tokens_at(edges, mention.extent)
    return f"{start} {end} {mention.type}"


def between(old: LayerCheck, new: LayerCheck, shared: Mapping[str, set[str] | None]) -> Score:
    """Compare two models on some sentences, each with the mentions to go by, or None for all."""

    def said(check: LayerCheck, key: str) -> set[Statement]:
        statements, mentions = check.statements.get(key, ()), shared[key]
        return {s for s in statements if mentions is None or mentions.issuperset(s[:-1])}

    pairs = [(said(old, key), said(new, key)) for key in shared]
    return total(Score(len(before & after), len(after), len(before)) for before, after in pairs)


def names_of(layers: Iterable[str]) -> str:
    return ", ".join(map(short_name, layers))
