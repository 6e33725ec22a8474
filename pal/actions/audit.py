"""Drawing an audit's sample, and keeping the predictions that it is about."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import get_args

import numpy as np
from msgspec.structs import replace

from pal import progress
from pal.errors import Overtaken, PalError, counted
from pal.evaluation.bounds import chances_of, draw
from pal.formats.tools import TOOLS
from pal.project import events
from pal.project.access import read_contents, state_of
from pal.project.change import Change
from pal.project.contents import Contents
from pal.project.events import Draw, Offer, Unit
from pal.project.folders import Project
from pal.project.opinions import details_key
from pal.project.predictions import Layers, Predictions
from pal.project.store import lock
from pal.text.corpus import Array, scramble
from pal.workflow.audit.late import late_sentences
from pal.workflow.audit.predicting import Unlabelled, predict_all
from pal.workflow.audit.state import Audit, latest_audit, looks
from pal.workflow.audit.summary import Summary, summarise
from pal.workflow.batches.reviews import as_shown, busy_slots, review_offer
from pal.workflow.batches.send import Dispatch, stage_batch
from pal.workflow.counts.census import Census
from pal.workflow.counts.whole import Units, require_documents
from pal.workflow.output.redacting import chosen_types
from pal.workflow.training.method import method_of
from pal.workflow.training.teaching import uses_pupil

_NOTHING = "There is nothing to audit: every sentence is checked, or repeats one."


@dataclass(frozen=True)
class Drawn:
    sent: Dispatch | None  # the unread sentences of the sample
    review: Dispatch | None  # its labelled ones, which are unchecked for a layer
    unread: int  # sentences that it stands for
    late: int  # likewise, of the labelled ones and their repeats
    earlier: int  # the size of the sample that it adds to, in its unit
    look: int
    has_layers: bool
    unit: Unit = "sentence"
    units: int = 0  # the documents or groups that were drawn
    all_units: int = 0  # that they stand for


def audit_result(
    contents: Contents,
    types: Sequence[str] = (),
    target: float | None = None,
    command: str = "pal audit --draw 300",
) -> Summary:
    """Sum up the latest audit. A redaction would mask `types`, or all. `command` is how to draw."""
    if not (audit := latest_audit(contents)):
        raise PalError(
            f"There is no audit yet. Draw a sample, annotate it, and ask again: {command}"
        )
    summary = summarise(audit, chosen_types(contents, types, True), target)
    contents.project.notes.extend(contents.view.notes)
    return summary


def draw_sample(
    project: Project,
    size: int,
    tool: str = "brat",
    retrain: bool = False,
    unit: Unit = "sentence",
    grouped: bool = True,
) -> Drawn:
    """Draw a random sample for the audit, as a batch.

    The draw adds to the latest sample of that unit, unless there has been other work since or
    `retrain` is set. If `grouped`, a document that has a group comes with all of it.
    """
    with lock.selecting(project):
        with lock.locked(project):
            contents, state = read_contents(project), state_of(project)
        audit = latest_audit(contents)
        if audit and audit.waiting and not audit.lapse:
            raise PalError(
                f"The audit's sample has {counted(audit.waiting, 'sentence')} left to do, in "
                f"{audit.open_batches}. Finish it before you draw again."
            )
        census = None if unit == "sentence" else Census(contents)
        unit = _whole_unit(census, unit, grouped) if census else unit
        can_grow = audit and audit.can_grow and audit.draw.unit == unit
        earlier = audit if can_grow and not retrain else None
        if not (len(contents.repeats.unread[0]) or late_sentences(contents, contents.view.schema)):
            raise PalError(_NOTHING)
        unlabelled = Unlabelled(contents)
        if not earlier or (predictions := earlier.predictions) is None:
            predictions = predict_all(contents, unlabelled, TOOLS[tool].shows)
        units = Units(census, predictions, unit) if census else None
        if units and not earlier:
            predictions = units.weighted()
        with lock.locked(project):
            if state_of(project) != state:
                raise Overtaken("The project changed while the model was training. Run this again.")
            return _send(contents, unlabelled, predictions, earlier, size, tool, unit, units)


def _whole_unit(census: Census, unit: Unit, grouped: bool) -> Unit:
    if unit not in get_args(Unit):
        raise PalError(f"An audit draws by {', '.join(get_args(Unit))}, and not by {unit!r}.")
    if unit == "group" and not any(census.groups):
        raise PalError("No document has a group. Draw with --unit document.")
    require_documents(census)
    return "group" if unit == "group" or (grouped and any(census.groups)) else "document"


def _stable_uniforms(fingerprints: Array, seed: int, look: int) -> Array:
    """Return a fixed number for each sentence, so that an undone sample is drawn again the same."""
    salt = np.random.default_rng([seed, look]).integers(2**63, dtype=np.uint64)
    uniforms: Array = (scramble(fingerprints ^ salt) >> np.uint64(11)) / 2.0**53
    return uniforms


def _send(
    contents: Contents,
    unlabelled: Unlabelled,
    predictions: Predictions,
    earlier: Audit | None,
    size: int,
    tool: str,
    unit: Unit,
    units: Units | None,
) -> Drawn:
    progress.report("Writing the batch")
    project, layers, first_late = contents.project, predictions.layers, len(predictions)
    look, seed = looks(contents.ledger) + 1, project.settings.random_seed
    weights, uniform = predictions.every("weights"), partial(_stable_uniforms, seed=seed, look=look)
    shows_all = layers and all(map(TOOLS[tool].shows, layers.schema.layers))
    review_tool = tool if shows_all else "brat"
    reviews = dict(_reviews(contents, layers, first_late, review_tool)) if layers else {}
    able = weights * np.isin(np.arange(len(weights)), list(reviews))
    able[:first_late] = weights[:first_late] * (earlier.unread > 0 if earlier else 1)
    able[[*earlier.rows, *(first_late + earlier.late_rows)] if earlier else []] = 0
    if units:
        before = earlier.units if earlier else []
        rows, clusters, drawn, time, refs = units.take(
            predictions.units, before, able > 0, uniform, size
        )
        taken = [position for position in contents.pool.positions(refs) if position is not None]
    else:
        fingerprints = predictions.every("fingerprints")
        rows, time = draw(able, uniform(fingerprints), size)
        rows = np.random.default_rng([seed, look]).permutation(np.sort(rows))
        clusters, drawn = np.full(len(rows), -1), rows[:0]
        positions = unlabelled.positions(fingerprints[rows[rows < first_late]]).tolist()
        refs = unlabelled.refs(positions)
        taken = [position for position in positions if position < len(contents.pool.corpus)]
    if not len(rows):
        raise PalError(_why_none(contents, predictions, tool))
    if earlier and time is not None:
        time += earlier.draw.time or 0
    blank = (Offer(ref.id, ref.tokens, ref.edges) for ref in refs)
    facts = zip(
        rows.tolist(), chances_of(weights[rows], time).tolist(), clusters.tolist(), strict=True
    )
    every = [
        replace(reviews.get(row) or next(blank), chance=chance, cluster=cluster)
        for row, chance, cluster in facts
    ]
    offers = tuple(offer for offer in every if not offer.revises)
    labelled = tuple(offer for offer in every if offer.revises)
    whole = Draw(time, earlier.batches[-1].stamp if earlier else "", "", unit, (*drawn.tolist(),))
    if not earlier:
        project.notes.extend(_not_drawn_from(predictions))
    unread = int(contents.repeats.unread[1].sum())
    late = sum(a.copies for a in late_sentences(contents, layers.schema).values()) if layers else 0
    sent = review = None
    if offers:
        record = replace(whole, half="first") if labelled else whole
        sent = _record(contents, predictions, record, tool, offers, taken)
    if labelled:
        record = replace(whole, adds_to=sent.stamp, half="second") if sent else whole
        now = read_contents(project) if sent else contents
        review = _record(now, predictions, record, review_tool, labelled)
    sizes = unread, late, earlier.unit_count if earlier else 0
    return Drawn(sent, review, *sizes, look, bool(layers), unit, len(drawn), len(predictions.units))


def _reviews(
    contents: Contents, layers: Layers, first_row: int, tool: str
) -> Iterator[tuple[int, Offer]]:
    """Yield the row of each labelled sentence that can go out, with an offer without guesses."""
    busy = busy_slots(contents)
    for key, alike in late_sentences(contents, layers.schema).items():
        if (row := layers.late.row(key)) >= 0 and alike.can_go_out(busy):
            label = alike.labels[0]
            details = details_key(label.annotation)
            copies = (
                c
                for c in alike.labels
                if (c.spans, details_key(c.annotation)) == (label.spans, details)
            )
            shown = as_shown(contents.view.annotation(label), TOOLS[tool].shows)
            yield first_row + row, replace(review_offer(label, label.spans, copies, shown), row=row)


def _record(
    contents: Contents,
    predictions: Predictions,
    record: Draw,
    tool: str,
    offers: tuple[Offer, ...],
    taken: Collection[int] = (),
) -> Dispatch:
    change = Change(contents)
    sent = stage_batch(change, tool, offers)
    if not record.adds_to:
        change.write(contents.project.audit_path(sent.stamp), predictions.to_bytes())
    skips = ((offer.id, "") for offer in offers if not offer.revises)
    event = events.Sent(
        stamp=sent.stamp,
        purpose="review" if offers[0].revises else "audit",
        offers=offers,
        shown_layers=sent.layers,
        draw=record,
        method=method_of(contents.project.settings, is_taught=uses_pupil(contents)),
        withdrawn=tuple(slot for slot in skips if slot in contents.ledger.standing),
    )
    change.record(event, taken)
    return sent


def _not_drawn_from(predictions: Predictions) -> Iterator[str]:
    if out := int(predictions.copies[predictions.weights == 0].sum()):
        yield (
            f"Out in other batches, and so not drawn from: {counted(out, 'sentence')}. Until they "
            "are labelled, the audit takes the worst of them."
        )
    late = predictions.layers and predictions.layers.late
    if late and (out := int(late.copies[late.weights == 0].sum())):
        yield (
            f"Not drawn from: {counted(out, 'labelled sentence')} with guesses, under review, "
            "awaiting a second annotator, or lacking a layer that this tool cannot show. Until "
            "they are checked, the audit takes the worst of their guesses."
        )


def _why_none(contents: Contents, predictions: Predictions, tool: str) -> str:
    layers = predictions.layers
    if len(contents.repeats.unread[0]) or not layers:
        return "Every unread sentence is in a batch or in the audit's sample already."
    if not len(layers.late.copies):
        return (
            f"{_NOTHING} No model guesses a layer until some sentences are checked for it. "
            "Begin with: pal check --new-layers --batch"
        )
    if not any(
        map(TOOLS[tool].shows, compress(layers.schema.layers, map(any, layers.late.is_open.T)))
    ):
        return f"Only layers are left to audit, which {TOOLS[tool].title} cannot show. Use BRAT."
    return (
        "Every sentence with guesses is in a batch or in the audit's sample already, or awaits "
        "an adjudicator or a second annotator."
    )
