"""Why there is no sentence to show, and what to do next."""

import numpy as np

from pal.errors import counted
from pal.project.events import FROM_POOL
from pal.project.ledger import Batch
from pal.project.library import text_numbers
from pal.project.pool import among
from pal.project.register import HELD
from pal.text.corpus import Corpus
from pal.web.views import View
from pal.workflow.page.book import AnswerBook

_REVISE = "Back goes through your earlier answers, and Find reaches every label."


def sentences_left(book: AnswerBook) -> int:
    """Count what the batch waits for, or else `Contents.left` as if it were read afresh."""
    if book.stamp:
        return len(book.open_ids())
    ledger = book.ledger
    known = [tokens for tokens, count in book.judged.items() if count > 0]
    known += (offer.tokens for offer in ledger.waiting(*FROM_POOL))
    back = []  # the pool's file has yet to follow the latest answers
    for line in filter(None, map(book.lines.find, ledger.unsettled())):
        if ledger.is_judged(line.id) and (uncut := book.lines.as_first_cut(line.id)):
            known.append(uncut.tokens)
        elif book.lines.is_in_pool(line.ref):
            back.append(line.ref.tokens)
    pool, positions = book.contents.pool, book.share.of_pool(book.contents)
    name, numbers = book.viewer.name, book.lines.library.numbers
    keys = (key for key, owners in ledger.owners.items() if owners and name not in owners)
    if taken := [numbers[key] for key in keys if key in numbers]:
        rows = pool.rows[positions]
        is_taken = (rows >= 0) & np.isin(text_numbers(book.lines.register.starts[rows]), taken)
        positions = positions[~is_taken]
    prints = pool.corpus.fingerprints[positions]
    pooled = np.append(prints, Corpus.of(back).fingerprints)
    return len(np.unique(pooled[~among(pooled, Corpus.of(known).fingerprints)]))


def ending(book: AnswerBook, left: int, held: int, is_training: bool) -> View:
    """Say why no sentence is shown. `held` of those that are `left` are open in other tabs."""
    if left > held and is_training:
        return _ending("Finding more sentences…", "The model is looking through the pool.")
    if left and held:
        why = f"{counted(held, 'sentence is', 'sentences are')} open in other tabs."
        steps = ["One comes here as soon as its tab is closed, or you can take it now."]
        return _ending("The rest is being annotated", why, *steps) | {"can_take": True}
    if left:
        return _ending(
            "No sentence could be prepared",
            f"The pool still has {counted(left, 'sentence')}.",
            "Run pal status, which names any fault in the project's files.",
        )
    if book.batch:
        return _after_batch(book, book.batch)
    return _ending("No sentence is left to annotate", *_why_empty(book), _REVISE)


def _after_batch(book: AnswerBook, batch: Batch) -> View:
    steps, is_lead = [_REVISE], not book.viewer.is_confined
    if due := sum(offer.id in book.overlap for offer in batch.offers):
        title = "Your part of this batch is done"
        why = f"A second annotator is still to read {counted(due, 'sentence')} of it."
    else:
        title, why = "This batch is finished", "Its answers are saved. There is nothing to import."
        steps += ["Overview has the audit's figures."] * bool(batch.sent.draw and is_lead)
    steps += [] if is_lead else ["More work appears here when the lead goes on."]
    return _ending(title, why, *steps) | {"can_go_on": is_lead}


def while_drawing() -> View:
    return _ending("An audit is being drawn…", "Its first sentence appears here.")


def after_questions(count: int) -> View:
    """Say why there is no quick question, although `count` sentences have some."""
    if not count:
        return _ending("No question is left", "Every mention is checked in every layer.", _REVISE)
    why = f"Still open: {counted(count, 'sentence')}."
    where = "They are left for later, in another tab, or out in a batch."
    return _ending("No more questions for now", why, where) | {"can_take": True}


def after_disputes(book: AnswerBook) -> View:
    """Say why an adjudicator has nothing to settle."""
    steps = ["Back goes through your decisions.", "pal export writes the settled corpus."]
    if book.overlap:
        awaited = counted(len(book.overlap), "sentence")
        steps.append(f"A second annotator is awaited for {awaited}. Disagreements appear here.")
    if not book.disputes:
        return _ending("No disagreement is open", "Every version agrees, or is settled.", *steps)
    why = f"Still open: {counted(len(book.disputes), 'sentence')}."
    where = "They are left for later, in another tab, or out in a batch."
    return _ending("No more to adjudicate for now", why, where, *steps) | {"can_take": True}


def _why_empty(book: AnswerBook) -> list[str]:
    contents, ledger = book.contents, book.ledger
    answered = filter(None, map(book.lines.find, ledger.unsettled()))
    gone = [
        book.lines.as_first_cut(sentence.id) or sentence.ref
        for sentence in answered
        if ledger.is_judged(sentence.id)
    ]
    pooled = contents.pool.corpus.fingerprints
    stale = int(among(Corpus.of(ref.tokens for ref in gone).fingerprints, pooled).sum())
    why, steps = "The pool is empty.", ["Text that pal add brings in appears here."]
    if (repeats := len(pooled) - stale) > 0:
        why = (
            f"The pool has only {counted(repeats, 'repeat')} of sentences that are answered, "
            "skipped or in a batch."
        )
        if book.share.names:
            why = "What is left in the pool is for the other clones, or has been answered."
    if book.overlap:
        steps.append(f"A second annotator is awaited for {counted(len(book.overlap), 'sentence')}.")
    if book.disputes and not book.viewer.is_confined:
        steps.append(f"The mode Adjudicate has {counted(len(book.disputes), 'disagreement')}.")
    out = sum(len(ledger.remaining(batch)) for batch in ledger.open_batches)
    if out and not book.viewer.is_confined:
        steps.append(f"Open batches have {counted(out, 'sentence')}. Overview lists them.")
    if any(owners and book.viewer.name not in owners for owners in ledger.owners.values()):
        why = "What is left in the pool is in documents that are assigned to others, or answered."
    if contents.register.count(HELD):
        steps.append("The test set's documents have unread text, which Documents opens.")
    if ledger.skipped:
        steps.append(f"Look again at the {counted(len(ledger.skipped), 'skipped sentence')}.")
    return [
        why,
        *steps,
        "Measure the model with pal evaluate, or write the corpus with pal export.",
    ]


def _ending(title: str, why: str, *steps: str) -> View:
    return {"title": title, "why": why, "steps": steps, "can_take": False}
