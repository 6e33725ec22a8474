"""Finding labelled sentences that deserve a second look, and sending them out for one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pal.errors import PalError
from pal.evaluation.assessment import in_context
from pal.evaluation.mistakes import find_suspects
from pal.project.batches import as_json, new_stamp
from pal.project.contents import Contents
from pal.project.history import Change, read_history
from pal.project.labelled import require_chunks
from pal.project.locking import locked
from pal.project.resources import load_trainer
from pal.project.sending import Sent, stage_batch
from pal.text.sentences import Sentence


@dataclass(frozen=True)
class Finding:
    path: Path
    line: int
    score: float | None
    reason: str
    contexts: tuple[str, str]  # as labelled, and as suggested
    before: Sentence  # with every label that its file has
    shown: Sentence  # what a review starts from


def likely_mistakes(contents: Contents) -> list[Finding]:
    """Sentences that a review has confirmed are not raised again."""
    require_chunks(contents.project, contents.labelled)
    trainer = load_trainer(contents.project, contents.texts)
    places, whole = contents.labelled.places, contents.labelled.with_all_labels
    settled = set(contents.in_batches("review")).union(
        *(batch.reviewed for batch in contents.batches)
    )
    findings = []
    for suspect in find_suspects(
        trainer, trainer.fill_in(contents.labelled.sentences, contents.unreviewed)
    ):
        found = suspect.difference
        (path, line), sentence = places[found.number], whole[found.number]
        types = {span.type for span in found.first.spans + found.second.spans}
        is_guess = any(found.number in contents.unreviewed.get(type_, ()) for type_ in types)
        if sentence.tokens not in settled and not is_guess:
            reason = "; ".join(suspect.reasons)
            findings.append(
                Finding(
                    path,
                    line + found.start,
                    suspect.score,
                    reason,
                    found.contexts(),
                    sentence,
                    sentence,
                )
            )
    return findings


def older_than_types(contents: Contents) -> list[Finding]:
    """Those where the model finds an added type come first, with its chunks suggested."""
    if not contents.unreviewed:
        return []
    labelled, waiting = contents.labelled, set(contents.in_batches("review"))
    filled = load_trainer(contents.project, contents.texts).fill_in(
        labelled.sentences, contents.unreviewed
    )
    places, whole, findings = labelled.places, labelled.with_all_labels, []
    for number in sorted(set().union(*contents.unreviewed.values())):
        before = whole[number]
        shown = before.plus(filled[number].spans)
        types = ", ".join(type_ for type_, own in contents.unreviewed.items() if number in own)
        contexts = in_context(before, 0, len(before)), in_context(shown, 0, len(shown))
        if before.tokens not in waiting:
            findings.append(
                Finding(
                    *places[number],
                    None,
                    f"labelled before {types} was added",
                    contexts,
                    before,
                    shown,
                )
            )
    return sorted(findings, key=lambda finding: finding.shown == finding.before)


def send_for_review(contents: Contents, findings: Sequence[Finding], tool: str) -> Sent:
    """The sentences stay in the labelled data. Importing the batch corrects them there."""
    if not findings:
        raise PalError("There is nothing to review, so no batch was written.")
    distinct = {finding.before.tokens: finding for finding in reversed(findings)}
    chosen = [finding for finding in findings if distinct[finding.before.tokens] is finding]
    with locked(project := contents.project):
        history = read_history(project)
        change, stamp = Change(project, history, "round"), new_stamp(project, history)
        sent = stage_batch(change, stamp, "review", tool, [finding.shown for finding in chosen])
        change.commit(before=as_json([finding.before for finding in chosen]))
    return sent
