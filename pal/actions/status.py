"""Where a project stands, from its files and records alone."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pal.actions.corrections import compare
from pal.errors import counted
from pal.evaluation.stopping import Advice, Check, advise, agreement
from pal.project import ids
from pal.project.contents import Contents
from pal.project.events import Imported
from pal.project.labelled import Labelled
from pal.project.monitoring import read_checks
from pal.project.overlap import Overlap
from pal.project.register import DROPPED, HELD
from pal.text.sentences import Sentence, count_tokens

_ANSWERS_IN_GROUP = 50


def preannotation_edits(contents: Contents) -> list[dict[str, Any]]:
    """What became of the pre-annotations in each batch, and in runs of corrections on the page."""
    ledger = contents.ledger
    purposes = {batch.name: batch.purpose for batch in ledger.batches.values()}
    rows: dict[str, dict[str, Any]] = {
        part.name: {"name": part.name, "time": event.time, **part.edits}
        for event in ledger.in_force(Imported)
        for part in event.parts
        if part.edits and purposes.get(part.name) == "training"
    }
    answers = [
        answer
        for answer in ledger.answers.values()
        if answer.status == "labelled" and answer.suggested is not None
    ]
    for start in range(0, len(answers), _ANSWERS_IN_GROUP):
        some = answers[start : start + _ANSWERS_IN_GROUP]
        edits = compare(
            [Sentence(a.tokens, a.suggested or ()) for a in some],
            [Sentence(a.tokens, a.spans) for a in some],
        )
        name = f"page, corrections {start + 1} to {start + len(some)}"
        rows[name] = {"name": name, "time": some[-1].time, **edits}
    for row in rows.values():
        suggested = row["kept"] + row["changed"] + row["removed"]
        row["kept_share"] = row["kept"] / suggested if suggested else None
    return sorted(rows.values(), key=lambda row: row["time"])


def _trend(checks: list[Check]) -> list[dict[str, Any]]:
    scores = (agreement(checks[: number + 1]) for number in range(len(checks)))
    return [
        {
            "tokens": check.tokens,
            "uncertainty": check.uncertainty,
            "agreement": score.f1 if score and score.gold + score.predicted else None,
            "uncertain_words": check.uncertain_words,
        }
        for check, score in zip(checks, scores, strict=True)
    ]


def _size(labelled: Labelled, types: Sequence[str]) -> dict[str, Any]:
    chunks = labelled.chunks
    holding = Counter([t for s in labelled.sentences for t in {span.type for span in s.spans}])
    return {
        "sentences": len(labelled.sentences),
        "tokens": count_tokens(labelled.sentences),
        "types": {type_: {"chunks": chunks[type_], "sentences": holding[type_]} for type_ in types},
    }


def team_counts(contents: Contents) -> dict[str, int]:
    """Of labelled sentences."""
    doubled = [case for case in contents.cases.values() if len(case.versions) > 1]
    differing = (case for case in doubled if len({own.marks for own in case.versions}) > 1)
    return {
        "doubled": len(doubled),
        "awaiting_second": len(Overlap(contents)),
        "disputed": len(contents.disputes),
        "with_majority": sum(case.majority is not None for case in contents.disputes.values()),
        "settled": sum(not case.is_open and bool(case.judgement.settles) for case in differing),
    }


def _advice(contents: Contents, checks: Sequence[Check]) -> Advice:
    if any(batch.purpose == "audit" for batch in contents.ledger.open_batches):
        return Advice(False, "the audit's sample is still to be finished")
    advice = _on_new_text(contents, checks)
    if advice.stop and (count := len(Overlap(contents)) + len(contents.disputes)):
        left = counted(count, "sentence awaits", "sentences await")
        return Advice(False, f"{left} a second annotator or an adjudicator", advice.agreement)
    return advice


def _on_new_text(contents: Contents, checks: Sequence[Check]) -> Advice:
    ledger, pool = contents.ledger, contents.pool.corpus
    if ledger.open_batches or len(contents.left):
        return advise(checks, contents.labelled.chunks)
    state = "has only repeats of answered or skipped sentences" if len(pool) else "is empty"
    # Labels that came in ready-made say nothing of whether the work is done.
    is_worked = ledger.answers or any(not batch.is_undone for batch in ledger.batches.values())
    if contents.labelled.sentences and not is_worked:
        state += ", no text has been annotated here"
    is_done = bool(contents.labelled.sentences and is_worked)
    return Advice(is_done, f"the pool {state}, and pal add brings in more text")


def _audit(contents: Contents) -> dict[str, Any] | None:
    if not any(batch.purpose == "audit" for batch in contents.ledger.batches.values()):
        return None  # and need not wait for scipy
    from pal.actions.audit.state import latest_audit
    from pal.actions.audit.summary import summarise

    return summarise(audit) if (audit := latest_audit(contents)) else None


def status(contents: Contents) -> dict[str, Any]:
    project, ledger, register = contents.project, contents.ledger, contents.register
    copies = project.pool_copies()
    pool, library = contents.pool.corpus, contents.library
    checks = read_checks(contents)
    return {
        "labelled": _size(contents.labelled, project.settings.types),
        "evaluation": _size(contents.evaluation, project.settings.types),
        "pool": {"sentences": len(pool), "tokens": len(pool.ids)},
        "in_batches": len(ledger.out),
        "held_out": register.count(HELD) + len(contents.held.sentences),
        "skipped": len(ledger.skipped),
        "flagged": len({id_ for id_, _ in ledger.flags if ids.is_bare(id_) or library.has(id_)}),
        "marked_phrases": sum(len(own.marks) for own in ledger.unread_phrases),
        **team_counts(contents),
        "deleted": register.count(DROPPED),
        "documents": len(contents.library.records),
        "pool_copies": {"files": len(copies), "bytes": sum(path.stat().st_size for path in copies)},
        "open_batches": [
            {
                "name": batch.name,
                "purpose": batch.purpose,
                "sentences": len(ledger.remaining(batch)),
            }
            for batch in ledger.open_batches
        ],
        "preannotations": preannotation_edits(contents),
        "trend": _trend(checks),
        "advice": vars(_advice(contents, checks)),
        "audit": _audit(contents),
        "notes": project.notes,
    }
