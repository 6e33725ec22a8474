"""How much there is: in the settled corpus, and by each annotator."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from pal.actions.page.history import History
from pal.project import ids
from pal.project.annotators import UNNAMED
from pal.project.contents import Contents
from pal.project.events import Answer
from pal.project.labelled import Labelled
from pal.project.ledger import Ledger
from pal.text.sentences import count_chunks, count_tokens

Row = dict[str, Any]


def corpus_rows(contents: Contents) -> list[Row]:
    """What is checked and not in dispute, as an export has it."""
    parts = {"training": [contents.labelled, contents.held], "test_set": [contents.evaluation]}
    parts["all"] = [*parts["training"], *parts["test_set"]]
    sizes = {name: dict(_sizes(contents, own)) for name, own in parts.items()}
    return [
        {"figure": row} | {name: own[row] for name, own in sizes.items()} for row in sizes["all"]
    ]


def _sizes(contents: Contents, parts: Sequence[Labelled]) -> Iterator[tuple[str, int]]:
    pairs = (pair for own in parts for pair in zip(own.judgements, own.sentences, strict=True))
    settled = {label.id: sentence for label, sentence in pairs if label.id not in contents.disputes}
    keys, heads = set(map(ids.stem, settled)), contents.library.texts
    if documents := [head.key for _, head in heads if not head.loose]:
        yield "Documents, whole or in part", len(keys.intersection(documents))
    chunks = count_chunks(settled.values())
    yield "Sentences", len(settled)
    yield "Tokens", count_tokens(settled.values())
    yield "Chunks", chunks.total()
    for type_ in contents.project.settings.types:
        yield f"Chunks: {type_}", chunks[type_]
    if contents.cases:
        cases = [case for id_, case in contents.cases.items() if id_ in settled]
        yield "Sentences with two or more annotators", sum(len(c.versions) > 1 for c in cases)
        yield "Sentences adjudicated or corrected", sum(bool(c.judgement.settles) for c in cases)


def annotator_rows(contents: Contents) -> list[Row]:
    """Each one's own versions, also those that have been overruled. Only the page keeps time."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    types = contents.listed.types
    for part in contents.all_labelled:
        for label, sentence in zip(part.judgements, part.sentences, strict=True):
            if not (case := contents.cases.get(label.id)):
                own = {label.annotator: len(sentence.spans)}
            else:
                own = {
                    version.annotator: sum(m.start >= 0 and m.type in types for m in version.marks)
                    for version in case.versions
                }
            for name, chunks in own.items():
                counts[name].update(sentences=1, tokens=len(sentence), chunks=chunks)
            if label.settles:
                counts[label.annotator]["adjudicated"] += 1
    seconds: dict[str, float] = defaultdict(float)
    for answer in contents.ledger.in_force(Answer):
        seconds[answer.annotator] += answer.seconds
    return [
        {"annotator": name or UNNAMED}
        | {key: counts[name][key] for key in ("sentences", "tokens", "chunks", "adjudicated")}
        | {"minutes": seconds[name] / 60 or None}
        for name in sorted({*counts, *seconds})
    ]


def answer_rows(ledger: Ledger) -> list[Row]:
    """Each sentence counts once for each of its annotators. A revision adds only its time."""
    counts: dict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    minutes: dict[tuple[str, str], float] = defaultdict(float)
    for answer, state in History(ledger).credited():
        counts[answer.annotator, answer.mode].update([state, answer.choice])
        times[answer.annotator, answer.mode].append(answer.seconds)
    for answer in ledger.in_force(Answer):
        batch = ledger.batches.get(answer.batch or "")
        mode = "revise" if batch and batch.purpose == "review" else answer.mode
        if answer.seconds:
            minutes[answer.annotator, mode] += answer.seconds / 60
    rows = []
    for name, mode in sorted({*counts, *minutes}):
        own, seconds = counts[name, mode], times[name, mode]
        choices = {"choose": ("first", "second", "neither"), "adjudicate": ("neither",)}.get(
            mode, ()
        )
        rows.append(
            {"annotator": name, "mode": mode}
            | {"answers": own["labelled"] if seconds else None}
            | {"skipped": own["skipped"] if seconds else None}
            | {key: own[key] if key in choices else None for key in ("first", "second", "neither")}
            | {
                "median_seconds": median(seconds) if seconds else None,
                "minutes": minutes[name, mode],
            }
        )
    return rows
