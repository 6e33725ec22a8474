"""The cache of trained models saves the training, and changes no result."""

import random
import shutil

import pytest

from pal.learning.models import lbfgs
from tests.git import clone, merge
from tests.helpers import add_settings
from tests.study import Study
from tests.ward import predicted, row, vocabulary, ward, without, write

LABELLED, UNREAD = list(map(row, range(9))), list(map(row, range(100, 105)))


@pytest.fixture
def shared_models():
    """Each project here trains its own."""


@pytest.fixture
def study(pal, tmp_path):
    return ward(pal, tmp_path, LABELLED, UNREAD)


@pytest.fixture
def trainings(monkeypatch):
    """The names of the modules whose losses have been minimised."""
    modules, descend = [], lbfgs._descend

    def counted(function, point):
        modules.append(getattr(function, "func", function).__module__.rpartition(".")[2])
        return descend(function, point)

    monkeypatch.setattr(lbfgs, "_descend", counted)
    return modules


def suggest(study, *numbers):
    rows = [without(row(number), "links") for number in numbers]
    study("add", "--suggestions", write(study.root.parent / "other.jsonl", rows))


@pytest.mark.parametrize("settings", ["", "use_cross_validation = True"])
def test_a_command_trains_nothing_the_second_time(pal, tmp_path, trainings, settings):
    flags = ["--no-nested"] if settings else []  # which would only take time
    study = ward(pal, tmp_path, LABELLED[:6], UNREAD, *flags)
    add_settings(study.root, settings)
    suggest(study, *range(4), 100)
    for command in (["select"], ["evaluate"], ["tag", "--save-model", "--overwrite"], ["check"]):
        study(*command)
        trainings.clear()
        study(*command)
        assert set(trainings) <= {"calibration"}, command  # a few figures, fitted to predictions


def test_one_set_of_folds_serves_every_command(study, trainings):
    suggest(study, *range(4), 100)
    study("evaluate")
    assert trainings.count("crf") == 3
    for command in (["select"], ["check"], ["tag", "--save-model"], ["audit", "--draw=5"]):
        study(*command)
    assert trainings.count("crf") == 4


def test_remove_takes_the_models_with_it(study):
    study("evaluate")
    before = set(study.root.glob(".pal/cache/models/*"))
    study("remove", "n1", "--yes")
    assert before and before.isdisjoint(study.root.glob(".pal/cache/models/*"))


def test_a_classifier_from_the_settings_is_trained_each_time(study):
    setting = "from sklearn.linear_model import RidgeClassifier\nmodel_type = RidgeClassifier({})"
    scores = []
    for alpha in (1, 1e6):
        add_settings(study.root, setting.format(alpha))
        scores.append(study.json("evaluate")["overall"]["f1"])
    assert scores[0] > scores[1]


def add(study, name, *rows):
    study("add", write(study.root.parent / f"{name}.jsonl", rows))


def setting(line):
    return lambda study: add_settings(study.root, line)


def lexicon(terms):
    def step(study):
        (study.root / "terms.txt").write_text(terms)
        add_settings(study.root, "lexicons = {'drug': 'terms.txt'}")

    return step


def rename_a_code(study):
    path = vocabulary(study.root.parent / "icd.tsv")
    path.write_text(path.read_text().replace("\tfever", "\tpyrexia"))


def undo_a_detail(study):
    """The two documents have the same chunks."""
    add(study, "bare", without(row(40), "attributes", "links"))
    results(study)
    study("undo")
    add(study, "whole", row(40))


def merge_a_clone(study):
    add(other := clone(study, "other"), "theirs", row(50))
    merge(study, other)


STEPS = [
    lambda study: study.edit("labelled/*.csv", "\tB-drug", "\tO"),
    lambda study: add(study, "more", row(30), row(31)),
    lambda study: study("types", "--rename", "negated", "absent"),
    lambda study: suggest(study, *range(5), 100),
    lambda study: suggest(study, *range(3, 9), 101),
    lambda study: study("remove", "n2", "--yes"),
    *(undo_a_detail, merge_a_clone, rename_a_code, lexicon("zinc\n"), lexicon("zinc\nday\n")),
    *map(setting, ["c_value = 5", "random_seed = 2", "number_of_previous_words = 0"]),
    *map(setting, ["nr_of_cross_validation_splits = 2", "min_df_current = 2"]),
    setting("patterns = {'drug': ['.*in'], 'finding': ['ra.*']}"),
    setting("patterns = {'finding': ['ra.*'], 'drug': ['.*in']}"),
]


def results(study):
    study("tag", "--save-model", "--overwrite")
    figures = study.json("evaluate")
    figures.pop("notes", None)
    return figures, predicted(study), (study.root / "saved_model/model.npz").read_bytes()


@pytest.mark.slow
def test_results_are_the_same_with_the_cache_and_without_it(study, tmp_path):
    results(study)
    for number, step in enumerate(random.Random(0).sample(STEPS, len(STEPS))):
        step(study)
        with_cache = results(study)
        copy = shutil.copytree(study.root, tmp_path / f"copy{number}")
        shutil.rmtree(copy / ".pal/cache")
        (copy / ".pal/cache").write_text("a file in its place, so that nothing can be kept")
        assert results(Study(study.pal, copy)) == with_cache, number


def test_teaching_follows_the_layers_that_are_suggested(study, trainings):
    """Both sources have the same chunks."""
    for keys in (["links"], ["links", "attributes"]):
        rows = [without(row(number), *keys) for number in (*range(4), *range(100, 105))]
        study("add", "--suggestions", write(study.root.parent / "other.jsonl", rows))
        for is_new in (True, False):
            trainings.clear()
            study("tag", "--save-model", "--distil", "--overwrite")
            assert ("classifier" in trainings) == is_new
        study("undo")
