"""The figures of agreement, beside other libraries'."""

import random
from itertools import combinations

import krippendorff
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from seqeval.metrics import classification_report, f1_score
from sklearn.metrics import cohen_kappa_score

from pal.evaluation import reliability
from pal.evaluation.reliability import Figure, Item, Reading, pairs_of
from pal.text.sentences import Sentence, Span
from tests.helpers import STYLE, TYPES, clinic


def item(unit, width, *versions, types=TYPES):
    """Each token is one character."""
    readings = (
        Reading(f"r{n}", tuple(Span(*mark) for mark in marks), frozenset(types))
        for n, marks in enumerate(versions)
    )
    return Item(unit, tuple(range(width + 1)), tuple(readings))


def slip(sentence, rng):
    spans = []
    for start, end, type_ in sentence.spans:
        roll = rng.random()
        if roll > 0.1:
            end += 0.1 < roll < 0.25 and end < len(sentence)
            spans.append(Span(start, end, rng.choice(TYPES) if roll > 0.8 else type_))
    return Sentence(sentence.tokens, tuple(spans))


def team(seed, people, size=60):
    rng = random.Random(seed)
    return [[slip(own, rng) for own in clinic(size, seed)] for _ in range(people)]


def items_of(versions):
    rows = enumerate(zip(*versions, strict=True))
    return [item(n, len(row[0]), *(s.spans for s in row if s)) for n, row in rows]


def tags(version):
    return [STYLE.tags(own) for own in version]


@pytest.mark.parametrize("seed", range(3))
def test_two_annotators_have_seqevals_f1_and_scikit_learns_kappa(seed):
    one, other = map(tags, versions := team(seed, 2))
    pairs = pairs_of(items_of(versions))
    assert reliability.chunk_f1(pairs).exact.value == pytest.approx(f1_score(one, other))
    for type_ in TYPES:
        expected = classification_report(one, other, output_dict=True)[type_]["f1-score"]
        assert reliability.chunk_f1(pairs, type_).exact.value == pytest.approx(expected)
    expected = cohen_kappa_score(np.concatenate(one), np.concatenate(other))
    assert reliability.cohens_kappa(pairs).value == pytest.approx(expected)


def test_the_f1_of_three_is_pooled_over_their_pairs():
    sides = list(zip(*combinations(map(tags, versions := team(0, 3)), 2), strict=True))
    expected = f1_score(*([row for own in side for row in own] for side in sides))
    assert reliability.chunk_f1(pairs_of(items_of(versions))).exact.value == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_alpha_is_the_krippendorff_packages_also_where_some_have_not_annotated(seed):
    rng, full = random.Random(seed), team(seed, 4)
    versions = [*full[:2], *([s if rng.random() < 0.5 else None for s in own] for own in full[2:])]
    numbers = {tag: n for n, tag in enumerate({t for own in full for r in tags(own) for t in r})}
    table = [
        [
            numbers[tag] if sentence else np.nan
            for sentence, model in zip(own, full[0], strict=True)
            for tag in STYLE.tags(sentence or model)
        ]
        for own in versions
    ]
    expected = krippendorff.alpha(table, level_of_measurement="nominal")
    assert reliability.krippendorffs_alpha(items_of(versions)).value == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(40))
def test_overlapping_chunks_are_matched_one_to_one_and_as_many_as_can_be(seed):
    rng = random.Random(seed)
    cuts = [sorted(rng.sample(range(21), 8)) for _ in "ab"]
    one, other = ([Span(c[n], c[n + 1], "drug") for n in range(0, 8, 2)] for c in cuts)
    touching = np.array([[a.overlaps(b) for b in other] for a in one])
    most = touching[linear_sum_assignment(touching, maximize=True)].sum()
    assert reliability.chunk_f1([item(0, 20, one, other)]).overlapping.value == most / 4


@pytest.mark.slow
def test_an_interval_holds_the_true_figure_about_as_often_as_it_says():
    """Annotators differ more in some documents, so sentences are not independent."""
    rng, held = random.Random(0), 0
    mark = [(0, 1, "drug")]
    for _ in range(60):
        chances = [rng.choice([0.5, 0.9]) for _ in range(20)]
        pairs = [
            item(unit, 2, mark, mark if rng.random() < chance else [(1, 2, "drug")])
            for unit, chance in enumerate(chances)
            for _ in range(20)
        ]
        low, high = reliability.chunk_f1(pairs).exact.interval
        held += low <= 0.7 <= high
    assert held >= 54


def test_there_is_no_figure_without_chunks_and_no_interval_without_variation():
    empty = [item(n, 3, [], []) for n in range(9)]
    assert reliability.chunk_f1(empty).exact == reliability.cohens_kappa(empty) == Figure()
    assert reliability.krippendorffs_alpha(empty) == reliability.chunk_f1([]).exact == Figure()
    same = [item(n, 3, [(0, 1, "drug")], [(0, 1, "drug")]) for n in range(9)]
    assert reliability.chunk_f1(same).exact == Figure(1.0, None)


def test_a_type_or_a_stretch_that_one_has_not_read_is_no_disagreement():
    marks = Span(0, 1, "drug"), Span(2, 3, "disorder"), Span(5, 6, "drug")
    whole = Reading("a", marks, frozenset(TYPES))
    part = Reading("b", marks[:1], frozenset({"drug"}), unread=((4, 7),))
    pairs = [Item(0, tuple(range(8)), (whole, part))]
    assert reliability.chunk_f1(pairs)[:2] == (2, Figure(1.0))
    assert reliability.cohens_kappa(pairs).value == 1


def test_a_chunk_across_a_sentence_break_counts_once():
    ends = item(0, 4, [(3, 6, "drug")], [(3, 6, "drug")])
    begins = item(0, 4, [(-1, 2, "drug"), (3, 4, "drug")], [(-1, 2, "drug")])
    assert reliability.chunk_f1([ends, begins])[:2] == (3, Figure(pytest.approx(2 / 3)))


def test_disagreements_are_told_apart():
    one = [(0, 1, "drug"), (2, 4, "drug"), (5, 6, "disorder"), (7, 8, "drug")]
    other = [(0, 1, "disorder"), (2, 3, "drug"), (7, 8, "drug")]
    found = reliability.disagreements([item(0, 9, one, other)])
    assert found == ({("disorder", "drug"): 1}, {"drug": 1}, {"disorder": 1})
