"""Where a project stands, from its files and records alone."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict

from pal.errors import counted
from pal.evaluation.layers.settling import LayerLabels
from pal.evaluation.stopping import (
    Advice,
    Check,
    advise,
    agreement,
    layer_agreement,
    unlabelled_layers,
)
from pal.project import ids
from pal.project.contents import Contents
from pal.project.events import Imported
from pal.project.labelled import Labelled
from pal.project.ledger import Ledger
from pal.project.monitoring import layer_labels, read_checks
from pal.project.overlap import Overlap, TeamCounts, team_counts
from pal.project.register import DROPPED, HELD
from pal.project.tally import Tally, tally
from pal.text.sentences import Sentence, count_tokens
from pal.workflow.corrections.marks import compare

if TYPE_CHECKING:
    from pal.workflow.audit.summary import Summary

_ANSWERS_IN_GROUP = 50


class TypeSize(Struct):
    chunks: int
    sentences: int  # that have any


class Size(Struct):
    """The size of a model's training or test set: each sentence once, with its chunks."""

    sentences: int
    tokens: int
    types: dict[str, TypeSize]


class Edits(Struct):
    """What became of the pre-annotations of a batch, or of a run of corrections on the page."""

    name: str
    time: str
    kept: int
    changed: int
    removed: int
    added: int
    kept_share: float | None = None

    def __post_init__(self) -> None:
        if suggested := self.kept + self.changed + self.removed:
            self.kept_share = self.kept / suggested


class ModelState(Struct):
    tokens: int
    uncertainty: float
    agreement: float | None  # with an earlier model
    uncertain_words: list[str]


class OpenBatch(Struct):
    name: str
    purpose: str
    sentences: int


class LayerState(Struct):
    labelled: int  # in the training data: the mentions that are checked in it, or its relations
    agreement: float | None  # of its latest model with an earlier one


class Status(TeamCounts):
    labelled: Size
    evaluation: Size
    corpus: Tally  # as an export has it
    pool: dict[str, int]
    in_batches: int
    held_out: int
    skipped: int
    flagged: int
    marked_phrases: int
    deleted: int
    documents: int
    pool_copies: dict[str, int]
    open_batches: list[OpenBatch]
    preannotations: list[Edits]
    trend: list[ModelState]
    advice: Advice
    audit: "Summary | None"
    layers: dict[str, LayerState] | UnsetType = UNSET  # if any are learnt
    awaiting_layers: int | UnsetType = UNSET  # sentences in no dispute that are unchecked for one


def _edits(ledger: Ledger) -> list[Edits]:
    purposes = {batch.name: batch.purpose for batch in ledger.batches.values()}
    rows = {
        part.name: Edits(part.name, event.time, **part.edits)
        for event in ledger.in_force(Imported)
        for part in event.parts
        if part.edits and purposes.get(part.name) == "training"
    }
    answers = [
        a for a in ledger.answers.values() if a.status == "labelled" and a.suggested is not None
    ]
    for start in range(0, len(answers), _ANSWERS_IN_GROUP):
        run = answers[start : start + _ANSWERS_IN_GROUP]
        edits = compare(
            [Sentence(a.tokens, a.suggested or ()) for a in run],
            [Sentence(a.tokens, a.spans) for a in run],
        )
        name = f"page, corrections {start + 1} to {start + len(run)}"
        rows[name] = Edits(name, run[-1].time, **edits)
    return sorted(rows.values(), key=lambda row: row.time)


def _trend(checks: list[Check]) -> Iterator[ModelState]:
    checks = list({check.tokens: check for check in checks}.values())
    for number, check in enumerate(checks, 1):
        score = agreement(checks[:number])
        f1 = score.f1 if score and score.gold + score.predicted else None
        yield ModelState(check.tokens, check.uncertainty, f1, check.uncertain_words)


def _size(labelled: Labelled, types: Sequence[str]) -> Size:
    holding = Counter([t for s in labelled.sentences for t in {span.type for span in s.spans}])
    sizes = {type_: TypeSize(labelled.chunks[type_], holding[type_]) for type_ in types}
    return Size(len(labelled.sentences), count_tokens(labelled.sentences), sizes)


def _advice(
    contents: Contents, checks: Sequence[Check], layers: Mapping[str, LayerLabels], awaiting: int
) -> Advice:
    if any(batch.sent.draw for batch in contents.ledger.open_batches):
        return Advice(False, "the audit's sample is still to be finished")
    advice = _on_new_text(contents, checks, layers, awaiting)
    if advice.stop and (count := len(Overlap(contents)) + len(contents.view.disputes)):
        left = counted(count, "sentence awaits", "sentences await")
        return Advice(False, f"{left} a second annotator or an adjudicator", advice.agreement)
    return advice


def _on_new_text(
    contents: Contents, checks: Sequence[Check], layers: Mapping[str, LayerLabels], awaiting: int
) -> Advice:
    ledger, pool = contents.ledger, contents.pool.corpus
    if ledger.open_batches or len(contents.left):
        examples = Counter(contents.labelled.chunks)
        if contents.view.schema.nested:  # a type may stand only inside others
            kinds = contents.view.census(contents.labelled.judgements).mentions
            for kind, count in kinds.items():
                examples[kind.type] += count * kind.is_inner
        return advise(checks, examples, layers)
    if awaiting:
        return Advice(False, f"{counted(awaiting, 'sentence awaits', 'sentences await')} a layer")
    if contents.labelled.sentences and (reason := unlabelled_layers(layers)):
        return Advice(False, f"{reason}, and pal add brings in more text")
    state = "has only repeats of answered or skipped sentences" if len(pool) else "is empty"
    # Labels that came in ready-made say nothing of whether the work is done.
    is_worked = ledger.answers or any(not batch.is_undone for batch in ledger.batches.values())
    if contents.labelled.sentences and not is_worked:
        state += ", no text has been annotated here"
    is_done = bool(contents.labelled.sentences and is_worked)
    return Advice(is_done, f"the pool {state}, and pal add brings in more text")


def _audit(contents: Contents) -> "Summary | None":
    if not any(batch.sent.draw for batch in contents.ledger.batches.values()):
        return None  # and need not wait for scipy
    from pal.workflow.audit.state import latest_audit
    from pal.workflow.audit.summary import summarise

    return summarise(audit) if (audit := latest_audit(contents)) else None


def status(contents: Contents) -> Status:
    project = contents.project
    ledger = contents.ledger
    register = contents.register
    view = contents.view
    pool, library = contents.pool.corpus, contents.library
    copies, checks = project.pool_copies(), read_checks(contents)
    layers = layer_labels(contents)
    awaiting = sum(bool(view.lacking(row.label)) for row in view.gold) if layers else 0
    states = {
        layer: LayerState(labels.size, layer_agreement(checks, layer, labels.size))
        for layer, labels in layers.items()
    }
    return Status(
        **asdict(team_counts(contents)),
        labelled=_size(contents.labelled, project.settings.types),
        evaluation=_size(contents.evaluation, project.settings.types),
        corpus=tally(view, view.gold),
        pool={"sentences": len(pool), "tokens": len(pool.ids)},
        in_batches=len(ledger.out),
        held_out=register.count(HELD) + len(view.held.sentences),
        skipped=len(ledger.skipped),
        flagged=len({id_ for id_, _ in ledger.flags if ids.is_bare(id_) or library.has(id_)}),
        marked_phrases=sum(len(phrases.marks) for phrases in ledger.unread_phrases),
        deleted=register.count(DROPPED),
        documents=len(library.records),
        pool_copies={"files": len(copies), "bytes": sum(path.stat().st_size for path in copies)},
        open_batches=[
            OpenBatch(b.name, b.purpose, len(ledger.remaining(b))) for b in ledger.open_batches
        ],
        preannotations=_edits(ledger),
        trend=list(_trend(checks)),
        advice=_advice(contents, checks, layers, awaiting),
        audit=_audit(contents),
        layers=states or UNSET,
        awaiting_layers=awaiting if layers else UNSET,
    )
