import numpy as np
import pytest

from pal.learning.features.design import Design
from pal.learning.features.feature_sets import Resources, crf_features
from pal.learning.models.crf import Objective
from pal.learning.options import Options
from pal.learning.states import States
from pal.text.corpus import Corpus
from tests.helpers import TYPES, clinic


def test_the_gradient_matches_finite_differences():
    labelled, states = clinic(6), States(TYPES, "BIES")
    corpus = Corpus.of(s.tokens for s in labelled)
    design = Design(crf_features(corpus, Options(), Resources()), corpus)
    objective = Objective(design, states.encode(labelled), states, c=0.5, dtype=np.float64)
    rng = np.random.default_rng(0)
    point = rng.normal(size=objective.size) / 5
    gradient = objective(point)[1]
    for index in [*range(0, 81, 4), *rng.choice(objective.size, 60)]:
        step = 1e-5 * (np.arange(objective.size) == index)
        slope = (objective(point + step)[0] - objective(point - step)[0]) / 2e-5
        assert gradient[index] == pytest.approx(slope, abs=1e-5)
