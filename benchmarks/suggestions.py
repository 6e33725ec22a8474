"""Chunk F1 with another tagger's suggestions, beside that tagger and the model alone."""

import json
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path
from statistics import mean

import numpy as np

from common import SCRATCH, Data, arguments, load, print_heading, print_row
from pal.evaluation.curves import score_model
from pal.learning.features.suggestions import Suggestions
from pal.text import characters
from pal.text.corpus import Corpus
from pal.text.scores import score
from pal.text.sentences import Sentence, count_chunks
from pal.text.tags import TagStyle

SIZES = (10, 50, 200)
NER = "dslim/bert-base-NER"


def by_bert(corpora: Path, sentences: Sequence[Sentence]) -> list[Sentence]:
    """A token takes the tag of its first word piece."""
    if not (kept := SCRATCH / f"bert-tags-{len(sentences)}.json").exists():
        import torch
        import transformers

        tokenizer = transformers.AutoTokenizer.from_pretrained(NER)
        model = transformers.AutoModelForTokenClassification.from_pretrained(NER).eval()
        every = []
        for sentence in sentences:
            pieces = tokenizer(list(sentence.tokens), is_split_into_words=True, return_tensors="pt")
            with torch.inference_mode():
                numbers = model(**pieces).logits[0].argmax(dim=-1).tolist()
            first = dict(zip(pieces.word_ids()[::-1], numbers[::-1], strict=True))
            every.append([model.config.id2label[first.get(n, 0)] for n in range(len(sentence))])
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(every))
    pairs = zip(sentences, json.loads(kept.read_text()), strict=True)
    return [sentence.with_spans(TagStyle().spans(tags)) for sentence, tags in pairs]


def by_other_corpus(corpora: Path, sentences: Sequence[Sentence]) -> list[Sentence]:
    """It knows diseases, and no chemicals."""
    other = load(corpora, "ncbi-disease")
    return other.trainer().train(other.train).tag(sentence.tokens for sentence in sentences)


def shuffled(tagged: Sequence[Sentence]) -> list[Sentence]:
    """Each sentence with the chunks of another, as far as they fit."""
    others = (tagged[number] for number in np.random.default_rng(0).permutation(len(tagged)))
    return [
        sentence.with_spans(span for span in other.spans if span.end <= len(sentence))
        for sentence, other in zip(tagged, others, strict=True)
    ]


def as_source(data: Data, tagged: Sequence[Sentence]) -> Suggestions:
    hashes = characters.measure(Corpus.of(sentence.tokens for sentence in tagged))[0].tolist()
    chunks = {}
    for key, sentence in zip(hashes, tagged, strict=True):
        edges = [0, *accumulate(len(characters.characters([t])) for t in sentence.tokens)]
        chunks[key] = [(edges[start], edges[end], type_) for start, end, type_ in sentence.spans]
    return Suggestions.of("source", chunks, {type_: type_ for type_ in count_chunks(data.train)})


SOURCES: dict[str, tuple[str, Callable[[Path, Sequence[Sentence]], list[Sentence]]]] = {
    "wikigold": (NER, by_bert),
    "bc5cdr": ("a model of ncbi-disease", by_other_corpus),
}


def main() -> None:
    options = arguments(__doc__).parse_args()
    seeds = range(1, options.seeds + 1)
    print_heading("Corpus", "Tagger", *(f"{size} sentences" for size in SIZES))
    for name, (title, tag) in SOURCES.items():
        data = load(options.corpora, name)
        tagged = tag(options.corpora, [*data.train, *data.test])
        alone = 100 * score(data.test, tagged[len(data.train) :]).f1
        print_row(name, f"The source: {title}", *[alone] * len(SIZES))
        for system, sources in {
            "The model": [],
            "The model with the suggestions": [as_source(data, tagged)],
            "The model with them shuffled": [as_source(data, shuffled(tagged))],
        }.items():
            trainer = data.trainer().with_resources(suggestions=sources)
            runs = ([trainer.train(data.sample(size, seed)) for seed in seeds] for size in SIZES)
            scores = (100 * mean(score_model(m, data.test).f1 for m in models) for models in runs)
            print_row(name, system, *scores)


if __name__ == "__main__":
    main()
