"""Finding labelled sentences that deserve a second look, and sending them out for one."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from pal.annotation.facts import facts_of
from pal.annotation.layers import short_name
from pal.annotation.patching import patched
from pal.annotation.records import Annotation
from pal.annotation.restricting import without_confidences
from pal.annotation.schema import Schema
from pal.errors import PalError, counted
from pal.evaluation.assessment import in_context
from pal.evaluation.layers.mistakes import find_layer_suspects
from pal.evaluation.layers.trials import labels_for, with_layers
from pal.evaluation.mistakes import find_suspects
from pal.formats.tools import TOOLS
from pal.learning.layers.describer import Described, Describer
from pal.learning.models.model import Model
from pal.learning.models.training import Trainer
from pal.learning.selection.layer_doubts import by_worth
from pal.project import events
from pal.project.access import changing, snapshot
from pal.project.contents import Contents
from pal.project.events import Judgement, Offer, Slot
from pal.project.folders import Project
from pal.project.labelled import Labelled, require_chunks
from pal.project.opinions import details_key
from pal.project.overlap import Overlap
from pal.project.view import CorpusView
from pal.text.sentences import Sentence, Span, Tokens
from pal.workflow.batches.reviews import as_shown, busy_slots, review_offer
from pal.workflow.batches.send import Dispatch, stage_batch
from pal.workflow.training.layers import examples_in, examples_of, layer_trainer, train_describer
from pal.workflow.training.resources import load_trainer, train_model


@dataclass(frozen=True)
class Finding:
    path: Path
    line: int
    score: float | None
    reason: str
    contexts: tuple[str, str]  # as labelled, and as suggested
    judgement: Judgement
    shown: Sentence  # what a review starts from
    proposed: Sentence  # with the suggestion taken
    stretch: tuple[int, int]  # the tokens in question
    annotation: Annotation | None = None  # what a review starts from, if a layer has guesses
    layer: str = ""  # of a likely mistake that is not in a chunk


@dataclass(frozen=True)
class Listing:
    found: int
    findings: list[Finding]  # the first of them
    sent: Dispatch | None

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"file": str(one.path), "line": one.line, "score": one.score, "reason": one.reason}
            | dict(zip(("labelled", "suggested"), one.contexts, strict=True))
            | ({"layer": one.layer} if one.layer else {})
            for one in self.findings
        ]

    def as_json(self) -> dict[str, Any]:
        files = self.sent.files if self.sent else []
        return {"found": self.found, "findings": self.rows(), "batch": files}


def check(
    project: Project,
    new_layers: bool = False,
    new_types: bool = False,
    limit: int | None = None,
    as_batch: bool = False,
    tool: str = "brat",
) -> Listing:
    """List the likely mistakes, or else the sentences that lack a layer or a type."""
    contents, shows = snapshot(project), TOOLS[tool].shows
    if new_layers:
        findings = older_than_layers(contents, shows)
    elif new_types:
        findings = older_than_types(contents)
    else:
        findings = likely_mistakes(contents, shows)
    first = findings[: limit or (100 if new_types or new_layers else 20)]
    return Listing(
        len(findings), first, send_for_review(project, first, tool) if as_batch else None
    )


def likely_mistakes(
    contents: Contents, shows: Callable[[str], bool] = lambda layer: False
) -> list[Finding]:
    """Return the likely mistakes in chunks, and in the layers that the corrector's tool `shows`.

    What a review has confirmed is not raised again.
    """
    labelled, waiting, findings = contents.labelled, busy_slots(contents), []
    require_chunks(contents.project, labelled)
    trainer = load_trainer(contents.project, contents.texts)
    schema = contents.view.schema.only(shows)
    folds = list(trainer.folds(labelled.sentences)) if schema else []
    for suspect in find_suspects(trainer, labelled.sentences, folds):
        difference = suspect.difference
        label = labelled.judgements[difference.number]
        if label.source not in ("review", "adjudication") and label.slot not in waiting:
            place = labelled.line_of(difference.number, difference.start)
            reason = "; ".join(suspect.reasons)
            stretch = Span(difference.start, difference.end, "")
            rest = (span for span in label.spans if not span.overlaps(stretch))
            sentences = label.sentence, label.sentence.with_spans([*rest, *difference.second.spans])
            findings.append(
                Finding(
                    *place,
                    suspect.score,
                    reason,
                    difference.contexts(),
                    label,
                    *sentences,
                    stretch[:2],
                )
            )
    if schema:
        findings += _in_layers(contents, schema, trainer, folds, waiting)
    return sorted(findings, key=lambda finding: -(finding.score or 0))


def _in_layers(
    contents: Contents,
    schema: Schema,
    trainer: Trainer,
    folds: Sequence[tuple[Model, list[int]]],
    waiting: set[Slot],
) -> Iterator[Finding]:
    """Yield likely mistakes in the layers. Their review starts from the labels, as for chunks."""
    labelled, layers = contents.labelled, layer_trainer(contents.project, schema)
    labels = labels_for(layers, trainer.types, examples := examples_in(contents, labelled))
    reviewed = _layers_reviewed(contents)
    suspects = find_layer_suspects(labels, with_layers(folds, trainer, layers, examples))
    for (number, stretch, layer, _, said, suggested), score, reasons in suspects:
        label = labelled.judgements[number]
        is_confirmed = label.source == "review" and layer in reviewed[label.slot]
        if not (is_confirmed or label.source == "adjudication" or label.slot in waiting):
            yield Finding(
                *labelled.line_of(number, stretch[0]),
                score,
                "; ".join(reasons),
                (f"{said}, in: {in_context(label.sentence, *stretch)}", suggested),
                label,
                label.sentence,
                label.sentence,
                stretch,
                layer=layer,
            )


def _layers_reviewed(contents: Contents) -> dict[Slot, set[str]]:
    """Return the layers whose labels a review has shown. One that first gave them is no check."""
    reviewed: dict[Slot, set[str]] = defaultdict(set)
    for batch in (batch for batch in contents.ledger.batches.values() if not batch.is_undone):
        for offer in (o for o in batch.offers if batch.is_imported or o.id in batch.answers):
            for slot in offer.revises:
                reviewed[slot].update(offer.shown.layers if offer.shown else ())
    for answer in (answer for answer in contents.ledger.answers.values() if not answer.batch):
        for label in (label for label in answer.judgements if label.source == "review"):
            reviewed[label.slot].update(label.layers)
    return reviewed


def older_than_types(contents: Contents) -> list[Finding]:
    """Return the sentences that lack an added type, first those where the model finds it.

    Test sentences get no suggestions, which would tilt their labels towards the model.
    """
    waiting, findings = busy_slots(contents), []
    for part in (contents.labelled, contents.evaluation):
        older = {
            number: unknown
            for number, label in enumerate(part.judgements)
            if label.slot not in waiting and (unknown := contents.listed.unknown(label.types))
        }
        guesses = [Sentence(part.sentences[number].tokens) for number in older]
        if older and part is contents.labelled and part.chunks:
            guesses = train_model(contents).tag(guess.tokens for guess in guesses)
        for (number, unknown), guess in zip(older.items(), guesses, strict=True):
            before = (label := part.judgements[number]).sentence
            shown = before.plus(guess.only(unknown).spans)
            reason = f"labelled before {', '.join(sorted(unknown))} was added"
            contexts = in_context(before, 0, len(before)), in_context(shown, 0, len(shown))
            place, whole = part.line_of(number), (0, len(shown))
            findings.append(Finding(*place, None, reason, contexts, label, shown, shown, whole))
    return sorted(findings, key=lambda finding: finding.shown.spans == finding.judgement.spans)


def older_than_layers(
    contents: Contents,
    shows: Callable[[str], bool] = lambda layer: True,
    describer: Callable[[], Describer] | None = None,
) -> list[Finding]:
    """Return the sentences with mentions that nobody has checked in a layer of the schema.

    Those that would teach most for their length come first, with the model's guesses. Test
    sentences get none, and are spread evenly among them.
    """
    schema = contents.view.schema.only(shows)
    describer = describer or cache(partial(train_describer, contents, schema=schema))
    checked = _unchecked_in(contents, contents.labelled, schema, describer)
    tested = _unchecked_in(contents, contents.evaluation, schema, None)
    places = [(n + 0.5) / len(part) for part in (checked, tested) for n in range(len(part))]
    merged = [
        finding
        for _, finding in sorted(zip(places, checked + tested, strict=True), key=itemgetter(0))
    ]
    return merged + _unchecked_in(contents, contents.view.held, schema, describer)


def _unchecked_in(
    contents: Contents, part: Labelled, schema: Schema, describer: Callable[[], Describer] | None
) -> list[Finding]:
    waiting = busy_slots(contents)
    settings = contents.project.settings
    wanted = set(schema.layers)
    lacking = {
        number: sorted(layers)
        for number, label in enumerate(part.judgements)
        if label.slot not in waiting and (layers := contents.view.lacking(label) & wanted)
    }
    examples = examples_of(contents, ((part.judgements[n], part.sentences[n]) for n in lacking))
    guesses = [Described(example.annotation, 0.0) for example in examples]
    if examples and describer:
        guesses = describer().complete(examples, settings.types)
    findings = []
    for number, example, (annotation, doubt) in zip(lacking, examples, guesses, strict=True):
        label, said = part.judgements[number], set(facts_of(example.annotation))
        new = "; ".join(f.in_words(label.tokens) for f in facts_of(annotation) if f not in said)
        sentence, labelled = label.sentence, in_context(label.sentence, 0, len(label.tokens))
        findings.append(
            Finding(
                *part.line_of(number),
                doubt or None,
                f"not checked for {', '.join(map(short_name, lacking[number]))}",
                (labelled, new or labelled),
                label,
                sentence,
                sentence,
                (0, len(sentence)),
                annotation,
            )
        )
    doubts = np.array([guess.doubt for guess in guesses])
    rng = np.random.default_rng(settings.random_seed)
    return [findings[n] for n in by_worth(examples, doubts, rng)]


def _on_unasked_layers(
    view: CorpusView, labels: Iterable[Judgement], shown: Collection[str]
) -> Iterator[str]:
    """Warn of unchecked layers that a review's tool shows, as they will count as checked."""
    gaps = {label.tokens: gap for label in labels if (gap := view.lacking(label) & set(shown))}
    if gaps:
        names = ", ".join(map(short_name, sorted(set().union(*gaps.values()))))
        yield (
            f"Nobody has checked {counted(len(gaps), 'sentence')} of this batch for {names}. "
            "Once it is imported they count as checked, so annotate that too."
        )


def send_for_review(project: Project, findings: Sequence[Finding], tool: str) -> Dispatch:
    """Write a review batch. Its sentences stay in the labelled data, where an import corrects them.

    A text goes out once, and stands for all its copies that are labelled just the same.
    """
    with changing(project) as change:
        view, awaited = change.contents.view, Overlap(change.contents)

        def likeness(label: Judgement) -> Hashable:
            annotation, is_test = view.annotation(label), view.rows[label.id].split == "test"
            inner = [mention.type for mention in annotation.mentions if mention.is_inner]
            return (
                label.spans,
                is_test,
                details_key(label.annotation),
                details_key(annotation),
                *inner,
            )

        copies: dict[Tokens, list[Judgement]] = defaultdict(list)
        for row in (row for row in view.gold if row.label.id not in awaited):
            copies[row.label.tokens].append(row.label)
        offers: dict[Tokens, Offer] = {}
        annotations = []
        for finding in findings:
            label = finding.judgement
            if label.tokens not in offers and label in copies[label.tokens]:
                alike = [c for c in copies[label.tokens] if likeness(c) == likeness(label)]
                shown = finding.annotation or patched(
                    Annotation.of_sentence(finding.shown), view.annotation(label)
                )
                annotations.append(
                    as_shown(shown, TOOLS[tool].shows) or Annotation.of_sentence(finding.shown)
                )
                recorded = as_shown(without_confidences(shown), TOOLS[tool].shows)
                offers[label.tokens] = review_offer(label, finding.shown.spans, alike, recorded)
        if not offers:
            raise PalError("There is nothing to review, so no batch was written.")
        sent = stage_batch(change, tool, listed := tuple(offers.values()), annotations)
        unasked = (f.judgement for f in findings if not f.annotation)
        project.notes.extend(_on_unasked_layers(view, unasked, sent.layers))
        change.record(
            events.Sent(stamp=sent.stamp, purpose="review", offers=listed, shown_layers=sent.layers)
        )
    return sent
