"""Chunk F1, calibration and speed of a taught model, beside an untaught one."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
from quality import ENCODER, settings
from suggestions import NER, as_source, by_bert

from common import ALL, Data, arguments, load, print_heading, print_row
from pal.evaluation.layers.scores import calibration_error
from pal.learning import archive
from pal.learning.layers.describer import Describer
from pal.learning.models.model import Model
from pal.learning.models.training import Trainer
from pal.learning.teaching.course import Course
from pal.tagger import Tagger
from pal.text.corpus import Corpus
from pal.text.scores import score
from pal.text.sentences import Sentence, count_tokens

MEASURES = ("F1", "Calibration error, %", "1,000 tokens a second")


def pupil(data: Data, teacher: Trainer, labelled: Sequence[Sentence]) -> Model:
    """It is taught on the rest of train.tsv, less any copy of a test sentence."""
    known = {sentence.tokens for sentence in (*labelled, *data.test)}
    text = Corpus.of(dict.fromkeys(s.tokens for s in data.train if s.tokens not in known))
    return Course(teacher, labelled, text, [""] * len(text)).pupil(calibrated=True).model


def figures(model: Model, test: Sequence[Sentence]) -> Iterator[float]:
    """The model is saved and read again. Its speed is the best of three runs, in CPU time."""
    tagger = Tagger(*archive.from_file(Tagger(Describer(model), "en").to_bytes()))
    seconds = []
    for _ in range(3):
        start = time.process_time()
        found = tagger.tag_tokens(sentence.tokens for sentence in test)
        seconds.append(time.process_time() - start)
    tagged = tagger.describer.model.tag(sentence.tokens for sentence in test)
    yield 100 * score(test, tagged).f1
    pairs = zip(test, found, strict=True)
    judged = [(m.confidence, m[:3] in gold.spans) for gold, mentions in pairs for m in mentions]
    yield 100 * (calibration_error(judged) or 0)
    yield count_tokens(test) / min(seconds) / 1000


def compare(data: Data, teacher: Trainer, size: int, seeds: int) -> np.ndarray:
    """Return the mean of each measure, for the untaught model and for the taught one."""
    plain, runs = teacher.with_resources(encoder=None, suggestions=()), []
    for labelled in (data.sample(size, seed) for seed in range(1, seeds + 1)):
        models = plain.train_calibrated(labelled), pupil(data, teacher, labelled)
        runs.append([list(figures(model, data.test)) for model in models])
    return np.mean(runs, axis=0).T


def print_results(columns: Sequence[np.ndarray]) -> None:
    for measure, of_measure in zip(MEASURES, np.stack(columns, axis=2), strict=True):
        for model, cells in zip(("untaught", "taught"), of_measure.tolist(), strict=True):
            print_row(f"{measure}, {model}", *cells)


def main() -> None:
    options = arguments(__doc__, ["suggestions", "encoder"]).parse_args()
    if "suggestions" in options.parts:
        data = load(options.corpora, "wikigold")
        source = as_source(data, by_bert(options.corpora, [*data.train, *data.test]))
        teacher = data.trainer().with_resources(suggestions=[source])
        print_heading(f"50 sentences, and the suggestions of {NER}", data.name)
        print_results([compare(data, teacher, 50, options.seeds)])
    if "encoder" in options.parts:
        print_heading("200 sentences, and an encoder", *ALL, "Mean")
        results = [
            compare(data, data.trainer(**settings(ENCODER, data.name)), 200, options.seeds)
            for data in (load(options.corpora, name) for name in ALL)
        ]
        print_results([*results, np.mean(results, axis=0)])


if __name__ == "__main__":
    main()
