import re

import pytest

from pal.errors import PalError
from pal.learning.features import patterns
from pal.learning.features.patterns import Patterns
from pal.project.folders import locate
from pal.text.corpus import Corpus
from pal.text.segmentation import segment
from tests.helpers import add_settings, make_project, sentence
from tests.tools import latest_batch


def found(expression, text, language="en"):
    placed = segment(text, language)
    tagged = Patterns({"x": [expression]}).tag(Corpus.of(line.tokens for line in placed))
    pairs = zip(placed, tagged, strict=True)
    return [text[slice(*line.extent(span))] for line, tags in pairs for span in tags.spans]


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (r"\d{2}/\d{2}/\d{4}", "Seen on 12/03/2020, and on 01/02/2021."),
        (r"\d{4}-\d\d-\d\d", "From 2020-03-12 (not 12)."),
        (r"\(\d{3}\) \d{3}-\d{4}", "Call (555) 123-4567 now."),
        (r"[A-Z][a-z]+ \d{1,2}, \d{4}", "Born March 3, 1999 in Lund."),
        (r"\d{1,2} de \w+ de \d{4}", "El 3 de marzo de 2020 llegó."),
        (r"(?<=NHC: )\d+", "NHC: 123456 and bed 7"),
        (r"\d+ ?mg\b", "Take 5mg or 10 mg."),
        (r"[\w.]+@[\w.]+\w", "Write to a.b@example.org today."),
        (r"#\d+", "See #12"),
        (r"\d+,\d+ ?%", "Up 1,5% today"),
        (r"\d\d:\d\d", "At 10:30 sharp"),
        (r"(?i)^dr\b", "Dr Who met the dr"),
        (r"\d+年\d+月", "他于2020年3月入院。"),
    ],
)
def test_a_pattern_finds_in_tokens_what_it_finds_in_the_text(expression, text):
    assert found(expression, text) == re.findall(expression, text) != []


def test_a_match_must_be_whole_tokens_of_one_sentence():
    assert found(r"\d{4}", "Numbers 123456, 12 34 and 2020") == ["2020"]
    assert found(r"\d+(\s\d+)*", "Ward 1 2\n\n3 beds") == ["1 2", "3"]
    assert found(r"\d*", "No 5") == ["5"]


def test_a_pattern_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS_FOR_SENTENCE", 0.05)
    with pytest.raises(PalError, match="pattern for x takes over"):
        found(r"(a|aa)+$", "a" * 60 + "b")


def test_they_pre_annotate_the_seed_set_and_a_useless_one_is_named(tmp_path, pal):
    pool = [("Took", "X", "-", "12", "today"), ("Took", "nothing", "today")]
    settings = r"import re; patterns = {'drug': [re.compile(r'x-\d+', re.I), r'y\d']}"
    out = pal("select", make_project(tmp_path, [], pool, settings)).out
    assert sentence("Took [drug X - 12] today") in latest_batch(tmp_path).sentences
    assert (r"'y\\d' for drug matches no" in out, "x-" in out) == (True, False)


def test_the_labels_teach_a_model_to_trust_one(tmp_path, pal):
    labelled = [sentence(f"about [drug {n}] .") for n in (2468, 1350, 9072, 5114, 3336)]
    labelled += [sentence(f"about {n} .") for n in (2461, 1353, 9075, 5117, 3339)]
    pool = [("about", "7778", "."), ("about", "7771", ".")]
    pal("select", make_project(tmp_path, labelled, pool, r"patterns = {'drug': r'\d+[02468]'}"))
    assert {s.tokens[1]: bool(s.spans) for s in latest_batch(tmp_path).sentences} == {
        "7778": True,
        "7771": False,
    }


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("{'drug': '(a'}", "'\\(a' for drug is not a regular expression"),
        ("{'drug': '\\bmg'}", "Put r before its quotes"),
        ("{'date': 'a'}", "patterns names 'date'"),
        ("['a']", "a regular expression or a list of them for each type"),
    ],
)
def test_a_wrong_one_is_explained(project, value, cause):
    add_settings(project, f"patterns = {value}")
    with pytest.raises(PalError, match=cause):
        locate(str(project))


def test_they_follow_a_type_that_is_renamed_or_merged(project, pal):
    add_settings(project, r"patterns = {'drug': r'\w+zole', 'disorder': [r'\w+itis']}")
    pal("types", project, "--rename", "drug", "medicine")
    pal("types", project, "--merge", "disorder", "medicine")
    assert locate(str(project)).settings.patterns == {"medicine": (r"\w+zole", r"\w+itis")}
