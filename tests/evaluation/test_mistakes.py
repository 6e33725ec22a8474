from dataclasses import replace

from pal.evaluation.mistakes import find_suspects
from pal.learning.models.training import Trainer
from pal.learning.options import Options
from tests.helpers import TYPES, clinic, sentence

TRAINER = Trainer(TYPES, Options(nr_of_cross_validation_splits=3))
DATA = clinic(120)


def before_disorders(one):
    return replace(one.only(["drug"]), unknown=frozenset(["disorder"]))


def test_a_type_is_neither_suggested_nor_counted_as_absent_where_it_is_unknown():
    labelled = [*map(before_disorders, DATA[:80]), *DATA[80:]]
    assert find_suspects(TRAINER, labelled) == []
    assert find_suspects(TRAINER, [replace(s, unknown=frozenset()) for s in labelled])


def test_a_known_type_is_still_suggested_there():
    labelled = [*map(before_disorders, DATA[:80]), *DATA[80:]]
    number = next(n for n, one in enumerate(labelled) if len(one.spans) == 1)
    overlooked = labelled[number].spans
    labelled[number] = labelled[number].with_spans(())
    found = find_suspects(TRAINER, labelled)[0].difference
    assert (found.number, found.second.spans) == (number, overlooked)


def test_a_phrase_is_counted_only_where_someone_looked_for_its_type():
    old = [before_disorders(sentence(f"old {n} had gout")) for n in range(9)]
    new = [sentence(f"new {n} had [disorder gout]") for n in range(3)]
    (suspect,) = find_suspects(TRAINER, [*old, *new, sentence("he had gout")])
    assert suspect.difference.number == 12
    assert suspect.reasons[-1].endswith("is marked as disorder in 3 of 4 places")


def test_a_type_that_was_split_from_another_is_not_disputed():
    unknown = frozenset(["disorder"])
    old = [replace(sentence(f"old {n} had [drug gout]"), unknown=unknown) for n in range(9)]
    new = [sentence(f"new {n} had [disorder gout]") for n in range(3)]
    reasons = [r for suspect in find_suspects(TRAINER, old + new) for r in suspect.reasons]
    assert not any("places" in reason for reason in reasons)
