"""What every learner in LEARNERS does, whatever its layer."""

import pytest

from pal.annotation.facts import facts_of
from pal.annotation.restricting import restricted, without_confidences
from pal.learning import archive
from pal.learning.layers.learners import LEARNERS
from pal.learning.passages import Passages
from pal.project.access import snapshot
from pal.project.folders import locate
from pal.text.corpus import Corpus
from pal.workflow.training.layers import train_describer, training_examples
from tests.ward import row, ward

LAYERS = {
    "nested": "nested",
    "attributes": "attribute:",
    "codes": "codes",
    "relations": "relation:",
}


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_fills_in_its_layer_alone_and_is_saved_whole(pal, tmp_path, name):
    def is_its(layer):
        return layer.startswith(LAYERS[name])

    contents = snapshot(locate(str(ward(pal, tmp_path, list(map(row, range(15)))).root)))
    schema = contents.view.schema.only(is_its)
    describer, examples = train_describer(contents, schema=schema), training_examples(contents)
    types = contents.project.settings.types
    assert describer.layers == set(schema.layers) != set()
    assert [said.annotation for said in describer.complete(examples, types)] == [
        e.annotation for e in examples
    ]

    blank = [e._replace(annotation=restricted(e.annotation, lambda _: False)) for e in examples]
    guessed = [without_confidences(said.annotation) for said in describer.complete(blank, types)]
    wanted = [restricted(example.annotation, is_its) for example in examples]
    assert list(map(_said, guessed)) == list(map(_said, wanted))

    loaded, _ = archive.from_file(archive.to_bytes(describer, "en"))
    sentences = [example.sentence.tokens for example in examples] + [
        ("?",),
        ("zinc", "for", "fever") * 300,
    ]
    before, after = (d.predict(Passages.apart(Corpus.of(sentences))) for d in (describer, loaded))
    assert [_said(guess.annotation) for guess in before] == [
        _said(guess.annotation) for guess in after
    ]
    assert describer.predict(Passages.apart(Corpus.of([]))) == []


def _said(annotation):
    return set(facts_of(annotation))
