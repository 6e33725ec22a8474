"""Pre-annotating documents, in a process of its own so that it waits for no training."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from pal.annotation.records import Annotation
from pal.annotation.schema import Schema
from pal.learning.features.first_pass import FirstPass
from pal.learning.layers.suggested import first_guesses
from pal.learning.passages import Passages, ShortForms
from pal.project.access import preview
from pal.project.folders import Project
from pal.text.corpus import Corpus
from pal.text.sentences import Tokens
from pal.web.doubts import Suggestion, tag_with_doubts
from pal.web.jobs import Job
from pal.web.supply import Retrainer, Supply, latest_model, new_worker
from pal.workflow.training.resources import first_pass


class Suggester:
    """A model is large, so it is fetched from the process that trains only when it is needed."""

    def __init__(self, retrainer: Retrainer) -> None:
        self.retrainer = retrainer
        self.tagging: Job[dict[Tokens, Suggestion]] = Job(new_worker())
        self._fetching: Job[bytes] = Job(retrainer.worker)
        self._supply: Supply | None = None  # whose model was asked for last
        self._unsent: bytes | None = None  # a model for the process; empty for a first pass
        self._can_tag = False
        self._known: dict[Tokens, Suggestion] = {}

    @property
    def is_busy(self) -> bool:
        """Whether more suggestions are on their way."""
        is_awaited = self._fetching.busy or self.retrainer.busy
        return self.tagging.busy or (is_awaited and not self._can_tag)

    @property
    def failure(self) -> str:
        return self.tagging.failure or self._fetching.failure

    def suggest(
        self, sentences: Sequence[Tokens], short_forms: ShortForms
    ) -> dict[Tokens, Suggestion]:
        """Return the suggestions that are ready, and begin the others if anything can tag them."""
        project, supply = self.retrainer.project, self.retrainer.supply
        was_tagging = self.tagging.busy
        self._known |= self.tagging.result() or {}
        if was_tagging and not self.tagging.busy and self.tagging.failure:
            self._can_tag = False  # until there is another model
        if model := self._fetching.result():
            self._unsent, self._can_tag, self._known = model, True, {}
        missing = [tokens for tokens in dict.fromkeys(sentences) if tokens not in self._known]
        if missing and supply is not self._supply and not self._fetching.busy:
            self._supply = supply
            if supply.trained_on:
                self._fetching.start(latest_model, project)
            elif supply.suggested:
                self._unsent, self._can_tag, self._known = b"", True, {}
        if missing and self._can_tag and not self.tagging.busy:
            self.tagging.start(_suggest, project, self._unsent, missing, short_forms)
            self._unsent = None
        return {tokens: self._known[tokens] for tokens in sentences if tokens in self._known}

    def guess(self, tokens: Tokens) -> Annotation | None:
        """Return what any model of this run has made of a sentence, if that is at hand."""
        known = self._known.get(tokens)
        return known.annotation if known else self.retrainer.supply.guesses.get(tokens)


_taggers: dict[Path, Callable[[Passages], list[Suggestion]]] = {}  # in the process that tags


def _suggest(
    project: Project, model: bytes | None, sentences: list[Tokens], short_forms: ShortForms
) -> dict[Tokens, Suggestion]:
    """Pre-annotate sentences of one document. If `model` is None, the last tagger is reused."""
    if model:
        _taggers[project.root] = partial(tag_with_doubts, pickle.loads(model))
    elif model is not None:
        contents = preview(project)
        _taggers[project.root] = partial(_first_pass, first_pass(contents), contents.view.schema)
    passages = Passages(Corpus.of(sentences), np.zeros(len(sentences), int), {0: short_forms})
    return dict(zip(sentences, _taggers[project.root](passages), strict=True))


def _first_pass(hints: FirstPass | None, schema: Schema, passages: Passages) -> list[Suggestion]:
    sentences, layered = first_guesses(hints, passages.corpus, schema)
    return [Suggestion(layered.get(s.tokens) or Annotation.of_sentence(s), []) for s in sentences]
