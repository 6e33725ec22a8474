"""Teaching the chain model, from its teacher's chance of every path through the unread text."""

from collections.abc import Sequence

import numpy as np

from pal.learning.features.design import Design
from pal.learning.features.feature_sets import crf_features
from pal.learning.models import crf
from pal.learning.models.fitted import Fitted
from pal.learning.models.model import Model
from pal.learning.models.training import Trainer
from pal.processes import on_one_thread
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence, count_chunks

# A teacher is surer than it should be, so its scores are divided by this. The pupil's are
# multiplied again, which gives its doubts the scale of any other CRF's. It was chosen on held-out
# training text of five corpora, where neither a greater weight for labels nor another C helped.
_TEMPERATURE = 1.5


def teach_chunks(
    plain: Trainer, teacher: Model, labelled: Sequence[Sentence], text: Corpus, key: str
) -> Model:
    """Return the pupil, which has the teacher's types. `key` is its weights' in the cache."""
    states, read = teacher.states, Corpus.of(sentence.tokens for sentence in labelled)
    corpus = read.plus(text)
    features = crf_features(corpus, plain.options, plain.resources)

    def fit() -> Fitted:
        gold, taught = states.encode(labelled), list[crf.TaughtBlock]()
        if len(text):
            paths, taught = _tagged(teacher, text, len(gold))
            gold = np.append(gold, paths)
        with on_one_thread():
            design, unknown = Design(features, corpus), states.unknown(labelled)
            weights, transitions = crf.fit(design, gold, states, plain.options, unknown, taught)
        return Fitted.of((weights * _TEMPERATURE).astype(np.float32), transitions * _TEMPERATURE)

    fitted = plain.cache.recall(key, Fitted, fit)
    return Model(
        features,
        states,
        fitted.weights().astype(np.float32),  # it has many, so this saves much of its file
        fitted.transitions,
        dict(count_chunks(labelled)),
        read.common_words(),
    )


def _tagged(teacher: Model, text: Corpus, first: int) -> tuple[Array, list[crf.TaughtBlock]]:
    """Return the best path, and the text in blocks whose tokens count from `first`."""
    results = teacher.scan(text, lambda _, lattice: (lattice.best_path, lattice.scores))
    path, scores = map(np.concatenate, zip(*results, strict=True))
    states, transitions = teacher.states, teacher.transitions / _TEMPERATURE
    with on_one_thread():
        return path, [
            crf.TaughtBlock(first + at, lengths, scores[at] / _TEMPERATURE, transitions, states)
            for at, lengths in crf.in_blocks(np.arange(len(text)), text.lengths, states)
        ]
