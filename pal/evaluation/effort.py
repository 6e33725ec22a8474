"""What an answer costs on the annotation page, for someone who uses only the keyboard."""

from collections import Counter

from pal.learning.selection.alternatives import Question
from pal.text.sentences import Sentence

MODES = ("choose", "correct", "plain")


def editing(shown: Sentence, wanted: Sentence, cursor: int = 0) -> tuple[int, int]:
    """Count the key presses and span edits that turn one tagging into another, and save it.

    Going from left to right, a chunk is marked by moving to it with the arrow keys, extending the
    selection and pressing its type's key, which replaces whatever it overlaps. Any other wrong
    chunk is removed by moving to it and pressing Backspace.
    """
    new = set(wanted.spans) - set(shown.spans)
    wrong = {s for s in set(shown.spans) - set(wanted.spans) if not any(map(s.overlaps, new))}
    keys = 1
    for span in sorted(new | wrong):
        target = span.start if span in new else min(max(cursor, span.start), span.end - 1)
        keys += abs(target - cursor) + (span.end - span.start if span in new else 1)
        cursor = span.end - 1 if span in new else target
    return keys, len(new | wrong)


def choosing(question: Question, wanted: Sentence) -> tuple[int, int]:
    """Count a choice's keys and edits. After "neither", the cursor is where the taggings differ."""
    if wanted in (question.best, question.second):
        return 1, 0
    keys, edits = editing(question.agreed, wanted, question.disputed[0])
    return keys + 1, edits


def tally(effort: Counter[str], mode: str, cost: tuple[int, int]) -> None:
    effort[f"keys_{mode}"] += cost[0]
    effort[f"edits_{mode}"] += cost[1]
