from pal.learning.features.feature_sets import Resources
from pal.learning.features.lexicons import Lexicons
from pal.learning.models.training import Trainer
from pal.text.corpus import Corpus
from tests.helpers import TYPES, sentence


def test_terms_match_whatever_their_case_and_tokens_but_never_across_sentences():
    terms = {
        "disorder": ["pain", "Back pain", "non-Hodgkin's lymphoma"],
        "drug": ["阿司匹林", "pain x"],
    }
    expected = [
        sentence("[disorder BACK pain] and back"),
        sentence("[disorder pain] , not painful"),
        sentence("[disorder non - hodgkin ’s lymphoma] or [disorder non-Hodgkin's lymphoma]"),
        sentence("服 [drug 阿 司 匹 林] [drug 阿司 匹林]"),
    ]
    assert Lexicons(terms).tag(Corpus.of(s.tokens for s in expected)) == expected


def test_a_list_reaches_unseen_terms_but_does_not_override_the_labels():
    drugs, others = (
        ["abc", "def", "ghi", "jkl", "mno", "pqr"],
        ["ade", "dgh", "gkl", "jno", "mqs", "pbc"],
    )
    labelled = [sentence(f"on [drug {word}] now") for word in drugs]
    labelled += [sentence(f"on {word} now") for word in [*others, *others, "water", "water"]]
    lexicons = Lexicons({"drug": [*drugs, "stu", "water"]})
    model = Trainer(TYPES, resources=Resources(lexicons=lexicons)).train(labelled)
    expected = [sentence("on [drug stu] now"), sentence("on vwx now"), sentence("on water now")]
    assert model.tag(s.tokens for s in expected) == expected
