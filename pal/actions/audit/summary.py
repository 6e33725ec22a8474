"""Where the corpus stands, as figures and in words."""

from collections.abc import Collection
from math import ceil, floor
from typing import Any

import numpy as np

from pal.actions.audit.counting import Findings, of_masks
from pal.actions.audit.state import Audit, looks
from pal.errors import counted, listed
from pal.evaluation.bounds import Evidence, Figure, risk_of
from pal.evaluation.targets import Unread, plan_for

ASSUMPTION = (
    "The annotator is right, both in the sample and in all else that is checked, and a repeated "
    "sentence has the chunks of its checked copy."
)
_BEHIND = (
    "The audited predictions are outdated by {} labelled since, which they have not learnt from. "
    "The audit's figures still hold for them. pal audit --draw audits a new model, and export "
    "--retrain uses one unmeasured."
)


def summarise(
    audit: Audit, masked: Collection[str] = (), target: float | None = None
) -> dict[str, Any]:
    """The figures are null while they would not be about what is exported.

    `masked` are the types of a redaction, by default all.
    """
    contents = audit.contents
    facts: dict[str, Any] = {
        "state": "outdated" if audit.lapse else "unfinished" if audit.waiting else "done",
        "outdated": audit.lapse or None,
        **dict.fromkeys(("recall", "precision", "types", "masking", "target")),
        "confidence": 0.95,
        "assumes": ASSUMPTION,
        "drawn": audit.batches[0].sent.time,
        "batches": [batch.name for batch in audit.batches],
        "look": looks(contents.ledger),
        "sample": {"sentences": len(audit.offers), "waiting": audit.waiting},
        "corpus": {
            "checked": sum(map(audit.census.times, contents.ledger.labelled)),
            "repeated": sum(audit.census.repeated.values()),
            "predicted": int(audit.census.unread[1].sum()),
        },
        "labelled_since": audit.labelled_since,
        "cautions": [],
    }
    if audit.labelled_since and not audit.lapse:
        facts["cautions"].append(_BEHIND.format(counted(audit.labelled_since, "sentence")))
    if facts["state"] == "done":
        _measure(audit, facts, masked, target)
    return facts | {"summary": _in_words(facts)}


def _measure(
    audit: Audit, facts: dict[str, Any], masked: Collection[str], target: float | None
) -> None:
    contents, types, look = audit.contents, audit.contents.project.settings.types, facts["look"]
    findings, risk = Findings(audit), risk_of(look)
    unknown = frozenset().union(
        *{sentence.unknown for part in contents.all_labelled for sentence in part.sentences}
    )
    facts["cautions"] += _cautions(audit, findings, unknown)
    facts["types"] = {t: _figures(findings.evidence([t]), risk) for t in types if t not in unknown}
    if unknown.isdisjoint(masked := [type_ for type_ in types if type_ in (masked or types)]):
        evidence = findings.evidence(masked, of_masks)
        if own := evidence.recall(risk):
            left = {"estimate": 1 - own.estimate, "high": 1 - own.low}
            facts["masking"] = {"types": masked, "left": left, "missed": evidence.errors().missed}
    if not unknown:
        facts |= _figures(evidence := findings.evidence(types), risk)
        if target and facts["recall"]:
            is_met = facts["recall"]["low"] >= target
            plan = (0, 0, 0) if is_met else _plan(findings, evidence, target, look)
            sizes = dict(zip(("sentences", "tokens", "sample"), plan, strict=True))
            facts["target"] = {"recall": target, "reached": is_met, **sizes}


def _figures(evidence: Evidence, risk: float) -> dict[str, Any]:
    def plain(figure: Figure | None) -> dict[str, float] | None:
        return {name: float(own) for name, own in figure._asdict().items()} if figure else None

    return {
        "recall": plain(evidence.recall(risk)),
        "precision": plain(evidence.precision(risk)),
        "chunks": evidence.chunks,
        "missed": float(evidence.errors().missed),
    }


def _plan(findings: Findings, evidence: Evidence, target: float, look: int) -> tuple[int, int, int]:
    audit, stored = findings.audit, findings.predictions

    def part(rows: Any, copies: Any) -> Unread:
        return Unread(stored.doubts[rows].astype(float), stored.lengths[rows], copies[rows])

    left = part(np.flatnonzero(audit.unread), audit.unread)
    earlier = len(audit.offers) * audit.can_grow
    return plan_for(
        target, evidence, part(audit.rows, stored.copies), left, risk_of(look + 1), earlier
    )


def _cautions(audit: Audit, findings: Findings, unknown: Collection[str]) -> list[str]:
    answers, found = findings.answers, []
    worst = "The figures take the worst of"
    if skipped := answers.readings.count(None) - len(answers.blank):
        found.append(
            f"{worst} {counted(skipped, 'sentence')} of the sample, skipped or left out. To "
            "mend that, label them under Find on the annotation page, or import the whole batch "
            "with --replace."
        )
    if answers.blank:
        found.append(
            f"{worst} {counted(len(answers.blank), 'sentence')} of the sample that came back with "
            "no mark, one after the other, where the model is sure of many chunks. If the file "
            "was half done, finish it and import it with --replace."
        )
    if out := int(audit.unread[findings.unreachable].sum()):
        found.append(
            f"{worst} {counted(out, 'sentence')} that other batches had out when the sample was "
            "drawn, until they are labelled."
        )
    if disputed := len(audit.contents.disputes):
        found.append(f"{worst} the versions of {counted(disputed, 'sentence')} in dispute.")
    if unknown:
        found.append(
            f"There is no figure for {listed(sorted(unknown))}, or for all types together, since "
            "some labelled sentences were not read for them. Review those with: pal check "
            "--new-types --batch"
        )
    return found


def at_least(share: float) -> str:
    """A bound is rounded to the safe side."""
    return f"{floor(1000 * share + 1e-9) / 1000:.1%}"


def at_most(share: float) -> str:
    return f"{ceil(1000 * share - 1e-9) / 1000:.1%}"


def _in_words(facts: dict[str, Any]) -> str:
    """The standing of the corpus with the audited predictions."""
    if facts["state"] == "outdated":
        return f"The audit is outdated, as {facts['outdated']}. pal audit --draw begins a new one."
    if facts["state"] == "unfinished":
        sample = facts["sample"]
        return (
            f"The audit is unfinished: {sample['waiting']:,} of its "
            f"{counted(sample['sentences'], 'sentence')} still to do, in {facts['batches'][-1]}."
        )
    figures = [
        f"{name} {own['estimate']:.1%} (at least {at_least(own['low'])})"
        for name in ("recall", "precision")
        if (own := facts[name])
    ]
    if not figures:
        return "The audit has no figure for the whole corpus."
    return f"Audited {' and '.join(figures)}, with 95% confidence, if the annotator is right."


def as_rows(facts: dict[str, Any]) -> list[dict[str, Any]]:
    """For each type and then for all, as far as there are figures."""
    named = [*(facts["types"] or {}).items(), *[("All types", facts)] * ("chunks" in facts)]
    return [
        {"type": name, "chunks": own["chunks"], "missed": own["missed"]}
        | {
            column: own[figure] and own[figure][key]
            for figure in ("recall", "precision")
            for column, key in ((figure, "estimate"), (f"{figure}_low", "low"))
        }
        for name, own in named
    ]


def as_table(facts: dict[str, Any]) -> list[list[str]]:
    table = [["Type", "Chunks", "Missed", "Recall", "At least", "Precision", "At least"]]
    for row in as_rows(facts):
        table.append([row["type"], f"{row['chunks']:,}", f"{round(row['missed']):,}"])
        for name in ("recall", "precision"):
            is_known = row[name] is not None
            table[-1] += [f"{row[name]:.1%}", at_least(row[f"{name}_low"])] if is_known else "--"
    return table


def masking_in_words(masking: dict[str, Any]) -> str:
    left = masking["left"]
    return (
        f"about {left['estimate']:.1%} of the identifiers ({round(masking['missed']):,}) not "
        f"wholly masked, and with 95% confidence at most {at_most(left['high'])}"
    )
