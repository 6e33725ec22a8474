from dataclasses import replace
from functools import partial
from itertools import groupby

import pytest

from pal.learning.models.splits import fold_numbers
from pal.learning.models.training import Trainer
from pal.learning.options import Options
from tests.helpers import TYPES, clinic

DATA = clinic(40)
TRAINER = Trainer(TYPES, Options(nr_of_cross_validation_splits=4))
folds_of = partial(fold_numbers, options=TRAINER.options)


def grouped(sentences, group):
    return [replace(sentence, group=group) for sentence in sentences]


@pytest.fixture
def splits(monkeypatch):
    """Gives each fold's training sentences in place of its model."""
    monkeypatch.setattr(Trainer, "train", lambda self, labelled: labelled)
    return lambda labelled: list(TRAINER.folds(labelled))


def test_copies_of_an_ungrouped_sentence_stay_together(splits):
    assert sorted(held_out for _, held_out in splits(DATA[:3] * 2)) == [[0, 3], [1, 4], [2, 5]]


def test_shared_boilerplate_is_not_trained_on_and_does_not_join_its_documents(splits):
    labelled = [
        s for n in range(8) for s in grouped([DATA[0], *DATA[3 * n + 1 : 3 * n + 4]], f"note {n}")
    ]
    labelled.append(DATA[0])
    folds, numbers = splits(labelled), folds_of(labelled)
    assert len(folds) == 4
    assert sorted(n for _, held_out in folds for n in held_out) == list(range(len(labelled)))
    for fold, (training, held_out) in enumerate(folds):
        assert {numbers[n] for n in held_out} == {fold}
        groups = {labelled[n].group for n in held_out} - {""}
        assert len(groups) == 2
        assert training == [s for s in labelled if s.group not in groups and s != DATA[0]]


def test_there_are_no_more_folds_than_groups():
    numbers = folds_of(grouped(DATA[:5], "a") + grouped(DATA[5:7], "b"))
    assert numbers in ([0] * 5 + [1] * 2, [1] * 5 + [0] * 2)


@pytest.mark.parametrize(("size", "stretches"), [(40, [10] * 4), (3, [1] * 3), (1, [1])])
def test_a_single_document_is_cut_into_stretches(size, stretches):
    numbers = folds_of(grouped(DATA[:size], "book"))
    assert [len(list(run)) for _, run in groupby(numbers)] == stretches
    assert set(numbers) == set(range(len(stretches)))


def test_a_few_loose_sentences_do_not_keep_a_single_document_whole():
    assert len(set(folds_of(grouped(DATA[:30], "book") + DATA[30:])[:30])) == 4


def test_two_documents_with_the_same_text_are_not_scored_on_what_was_learnt_from_it():
    predicted = TRAINER.cross_validate(grouped(DATA[:5], "a") + grouped(DATA[:5], "b"))
    assert not any(sentence.spans for sentence in predicted)
