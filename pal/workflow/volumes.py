"""How much there is: in the settled corpus, and by each annotator."""

from collections import Counter, defaultdict
from statistics import median
from typing import Any

from pal.annotation.layers import short_name
from pal.project import ids
from pal.project.annotators import UNNAMED
from pal.project.contents import Contents
from pal.project.events import Answer
from pal.project.ledger import Ledger
from pal.project.tally import tally
from pal.project.view import CorpusView
from pal.workflow.page.history import History

Row = dict[str, Any]


def as_text(value: float | str | None) -> str:
    """Return a cell of these rows as the report and the page show it."""
    if value is None or isinstance(value, str):
        return value or "–"
    return f"{value:,.1f}" if isinstance(value, float) else f"{value:,}"


def corpus_rows(view: CorpusView) -> list[Row]:
    """Return what is checked and not in dispute, as an export has it. The parts add up to all."""
    splits = {"training": "checked", "test_set": "test", "held_out": "held_out"}
    parts = {
        name: [row for row in view.gold if row.split == split] for name, split in splits.items()
    }
    parts["all"], counted = view.gold, set[str]()
    documents = {head.key for _, head in view.library.texts if not head.loose}
    overall, columns = tally(view, view.gold), {}
    for name, rows in parts.items():
        sizes, figures = overall if name == "all" else tally(view, rows), dict[str, int]()
        if documents:  # each counts in the first of the parts that has a sentence of it
            keys = documents.intersection(ids.stem(row.label.id) for row in rows)
            figures["Documents, whole or in part"] = sum(
                map(view.times, keys if name == "all" else keys - counted)
            )
            counted |= keys
        figures |= {
            "Sentences": sizes.sentences,
            "Tokens": sizes.tokens,
            "Mentions": sum(sizes.mentions.values()),
        }
        types = dict.fromkeys([*view.project.settings.types, *overall.mentions])
        figures |= {f"Mentions: {type_}": sizes.mentions.get(type_, 0) for type_ in types}
        figures |= {"Mentions that are nested or have gaps": sizes.nested} if overall.nested else {}
        figures |= {
            f"Mentions with {name}": sizes.attributes.get(name, 0) for name in overall.attributes
        }
        figures |= {"Mentions with a code": sizes.coded} if overall.coded else {}
        figures |= {
            f"Relations: {type_}": sizes.relations.get(type_, 0) for type_ in overall.relations
        }
        for layer in overall.unchecked:
            figures[f"Sentences not checked for {short_name(layer)}"] = sizes.unchecked.get(
                layer, 0
            )
        if view.cases:
            cases = [
                (case, view.times(r.label.id)) for r in rows if (case := view.cases.get(r.label.id))
            ]
            figures["Sentences with two or more annotators"] = sum(
                n for c, n in cases if c.is_doubled
            )
            figures["Sentences adjudicated or corrected"] = sum(
                n for c, n in cases if c.judgement.settles
            )
        columns[name] = figures
    return [
        {"figure": figure} | {name: columns[name][figure] for name in parts}
        for figure in columns["all"]
    ]


def annotator_rows(contents: Contents) -> list[Row]:
    """Count each one's own versions, also the overruled ones. Only the page keeps time."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    view, person = contents.view, contents.ledger.people.as_stated
    for label, *_ in view.rows.values():
        chunks = {person(label.annotator): label.spans}
        if case := view.cases.get(label.id):
            latest_last = sorted(case.versions, key=lambda version: version.number)
            chunks = {person(v.annotator): v.annotation.chunks for v in latest_last}
        for name, marks in chunks.items():
            count = sum(start >= 0 and bool(view.listed.listed(type_)) for start, _, type_ in marks)
            counts[name].update(sentences=1, tokens=len(label.tokens), chunks=count)
        if label.settles:
            counts[person(label.annotator)]["adjudicated"] += 1
    seconds: dict[str, float] = defaultdict(float)
    for answer in contents.ledger.in_force(Answer):
        seconds[person(answer.annotator)] += answer.seconds
    return [
        {"annotator": name or UNNAMED}
        | {key: counts[name][key] for key in ("sentences", "tokens", "chunks", "adjudicated")}
        | {"minutes": seconds[name] / 60 or None}
        for name in sorted({*counts, *seconds})
    ]


def answer_rows(
    ledger: Ledger, history: History | None = None, annotator: str | None = None
) -> list[Row]:
    """Return rows that count a sentence once for each annotator. A revision adds only its time."""
    counts: dict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    minutes: dict[tuple[str, str], float] = defaultdict(float)
    for answer, state in (history or History(ledger)).credited():
        counts[answer.annotator, answer.mode].update([state, answer.choice])
        times[answer.annotator, answer.mode].append(answer.seconds)
    for answer in ledger.in_force(Answer):
        batch = ledger.batches.get(answer.batch or "")
        mode = "revise" if batch and batch.purpose == "review" else answer.mode
        if answer.seconds:
            minutes[answer.annotator, mode] += answer.seconds / 60
    rows = []
    for name, mode in sorted(key for key in {*counts, *minutes} if annotator in (None, key[0])):
        tallied, seconds = counts[name, mode], times[name, mode]
        choices = {"choose": ("first", "second", "neither"), "adjudicate": ("neither",)}.get(
            mode, ()
        )
        rows.append(
            {"annotator": name, "mode": mode}
            | {"answers": tallied["labelled"] if seconds else None}
            | {"skipped": tallied["skipped"] if seconds else None}
            | {
                key: tallied[key] if key in choices else None
                for key in ("first", "second", "neither")
            }
            | {
                "median_seconds": median(seconds) if seconds else None,
                "minutes": minutes[name, mode],
            }
        )
    return rows
