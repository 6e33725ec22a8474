"""Agreement in a project, on the annotators' own versions: adjudication changes none of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pal.actions.status import team_counts
from pal.errors import counted
from pal.evaluation import reliability
from pal.evaluation.bootstrap import FEWEST_UNITS
from pal.evaluation.reliability import Figure, Item, Reading, pairs_of
from pal.project import ids
from pal.project.annotators import UNNAMED
from pal.project.cases import Case, Version
from pal.project.contents import Contents
from pal.project.events import Event, Voice

Facts = dict[str, Any]

PROMPTS = ("unmarked", "one pre-annotated", "both pre-annotated")
_PERIODS = 10
_CHUNKS_IN_PERIOD = 100  # of both sides together; with fewer, a trend is mostly chance


class _Compared(NamedTuple):
    item: Item
    prompted: frozenset[str]  # those who began from a pre-annotation
    has_document: bool
    is_from_elsewhere: bool  # no batch or page has had it
    is_test: bool
    is_selected: bool  # by a model, and so not typical
    event: Event  # that gave it its second version


def agreement(contents: Contents) -> Facts:
    compared = list(_compared(contents))
    items = [own.item for own in compared]
    pairs, by_name = pairs_of(items), defaultdict(list)
    for pair in pairs:
        for name in pair.names:
            by_name[name].append(pair)
    rows = [
        {"annotators": names, **_scores(own), **_named("kappa", reliability.cohens_kappa(own))}
        for names, own in _by_pair(pairs).items()
    ]
    parts = {
        name: [own.item for own in compared if own.is_test == is_test]
        for name, is_test in (("training", False), ("test set", True))
    }
    prompts = _by_prompt(compared)
    types = sorted({*contents.project.settings.types, *(t for own in pairs for t in own.matches)})
    found, overall = reliability.disagreements(pairs), _figures(items)

    def of_subsets(subsets: dict[str, list[Item]]) -> Facts:
        return {n: overall if own == items else _figures(own) for n, own in subsets.items() if own}

    return {
        **overall,
        "sentences": len(items),
        "pairs": rows,
        "annotators": {name: _scores(own) for name, own in sorted(by_name.items())},
        "types": {
            type_: _scores([own for own in pairs if type_ in own.types], type_)
            | {"missed": found.missed[type_], "other_edges": found.edges[type_]}
            for type_ in types
        },
        "parts": of_subsets(parts),
        "preannotation": of_subsets(prompts),
        "confusions": [{"types": two, "count": n} for two, n in found.confused.most_common()],
        "trend": _trend(compared),
        **team_counts(contents),
        "caveats": list(_caveats(compared, prompts, len(rows))),
    }


def _named(name: str, figure: Figure) -> Facts:
    return {name: figure.value, f"{name}_interval": figure.interval}


def _scores(pairs: Sequence[Item], type_: str | None = None) -> Facts:
    """A sentence counts once for each pair that has it."""
    chunks, exact, overlapping = reliability.chunk_f1(pairs, type_)
    figures = _named("f1", exact) | _named("overlapping_f1", overlapping)
    return figures | {"comparisons": len(pairs), "chunks": chunks}


def _figures(items: Sequence[Item]) -> Facts:
    pairs = pairs_of(items)
    alpha = reliability.krippendorffs_alpha(items)
    return _scores(pairs) | _named("kappa", _kappa(pairs)) | _named("alpha", alpha)


def _by_pair(pairs: Sequence[Item]) -> dict[tuple[str, ...], list[Item]]:
    found = defaultdict(list)
    for pair in pairs:
        found[pair.names].append(pair)
    return dict(sorted(found.items()))


def _kappa(pairs: Sequence[Item]) -> Figure:
    """It is of two annotators, so that of more is a mean."""
    groups = list(_by_pair(pairs).values())
    if len(groups) == 1:
        return reliability.cohens_kappa(pairs)
    kappas = ((reliability.cohens_kappa(own).value, len(own)) for own in groups)
    known = [(value, weight) for value, weight in kappas if value is not None]
    total = sum(weight for _, weight in known)
    return Figure(sum(value * weight for value, weight in known) / total if total else None)


def _by_prompt(compared: Sequence[_Compared]) -> dict[str, list[Item]]:
    found: list[list[Item]] = [[] for _ in PROMPTS]
    for item, prompted, *_ in compared:
        for subset, is_prompted in ((found[0], False), (found[2], True)):
            alike = tuple(
                own for own in item.readings if (own.annotator in prompted) == is_prompted
            )
            if len(alike) > 1:
                subset.append(item if alike == item.readings else replace(item, readings=alike))
        found[1] += (pair for pair in item.pairs if len(prompted.intersection(pair.names)) == 1)
    return dict(zip(PROMPTS, found, strict=True))


def _compared(contents: Contents) -> Iterator[_Compared]:
    ledger, first = contents.ledger, dict[Voice | str, Event]()
    for event in ledger.in_force(Event):
        for own in (*event.judgements, *event.opinions):
            first.setdefault(own.voice, event)
            if own.key:
                first.setdefault(own.key, event)
    chosen = {o.id for b in ledger.batches.values() if b.sent.model for o in b.offers}
    chosen.update(
        a.sentence for a in ledger.answers.values() if a.mode != "document" and not a.batch
    )

    # Labels that were migrated or typed in do not say what they began from.
    batches = (b for b in ledger.batches.values() if b.purpose == "training")
    offers = [o for b in batches if any(o.spans for o in b.offers) for o in b.offers]
    shown = {(offer.id, "") for offer in offers if offer.plan != "twice"}
    answers = ledger.answers.values()
    shown.update((a.sentence, a.annotator) for a in answers if a.mode in ("choose", "correct"))
    seen = {o.id for b in ledger.batches.values() for o in b.offers if not o.revises}
    seen.update(answer.subject for answer in answers if answer.mode not in ("revise", "adjudicate"))

    def recorded(case: Case, version: Version) -> Event:
        keys: list[Voice | str] = [(case.judgement.id, version.annotator), *version.keys]
        return next(filter(None, map(first.get, keys)), ledger.events[-1])

    for part in contents.all_labelled:
        for sentence, label in zip(part.sentences, part.judgements, strict=True):
            if (case := contents.cases.get(label.id)) and len(case.versions) > 1:
                readings = tuple(_reading(own, contents.listed.types) for own in case.versions)
                prompted = (
                    own.annotator or UNNAMED
                    for own in case.versions
                    if own.prompted or (label.id, own.annotator) in shown
                )
                events = sorted((recorded(case, own) for own in case.versions), key=_order)
                item = Item(sentence.group or label.id, _first_edges(contents, case), readings)
                is_test = part is contents.evaluation
                yield _Compared(
                    item,
                    frozenset(prompted),
                    bool(sentence.group),
                    label.id not in seen,
                    is_test,
                    label.id in chosen and not is_test,
                    events[1],
                )


def _reading(version: Version, types: frozenset[str]) -> Reading:
    """As in training and scores, a type that the settings do not list is left out."""
    return Reading(
        version.annotator or UNNAMED, version.marks, version.types & types, version.unread
    )


def _first_edges(contents: Contents, case: Case) -> tuple[int, ...]:
    """Of the tokens of an annotator's own version, since an adjudicator may have cut others."""
    label = case.judgement
    own = (j for j in contents.ledger.opinions.on(label.id) if j.id == label.id)
    same = (j for j in own if ids.characters(j.tokens) == ids.characters(label.tokens))
    return tuple(next(same, label).offsets())


def _order(event: Event) -> tuple[str, int]:
    return event.time, event.number


def _trend(compared: list[_Compared]) -> list[Facts]:
    """In runs of about equal size, by when a sentence got its second version."""
    by_event: dict[tuple[str, int], list[Item]] = defaultdict(list)  # so an import stays whole
    for own in compared:
        by_event[_order(own.event)] += own.item.pairs
    sizes = {
        when: sum(counts[0] for pair in pairs for counts in pair.matches.values())
        for when, pairs in by_event.items()
    }
    left = sum(sizes.values())
    least = max(_CHUNKS_IN_PERIOD, left / _PERIODS)
    runs: list[list[tuple[str, int]]] = [[]]
    size = 0
    for when in sorted(by_event):
        if size >= least and left >= least / 2:
            runs.append([])
            size = 0
        runs[-1].append(when)
        size, left = size + sizes[when], left - sizes[when]
    return [
        {"from": run[0][0], "to": run[-1][0], **_scores([p for own in run for p in by_event[own]])}
        for run in runs
        if run
    ]


def _caveats(
    compared: list[_Compared], prompts: dict[str, list[Item]], pairs: int
) -> Iterator[str]:
    unmarked, *prompted = prompts.values()
    if any(prompted):
        advice = "Report the unmarked figure" if unmarked else "Say so where you report it"
        yield (
            "Some annotators began from a pre-annotation, which raises agreement, above all where "
            f"both did. {advice}."
        )
    if count := sum(own.is_from_elsewhere for own in compared):
        yield (
            f"PAL did not hand out {counted(count, 'sentence')}, and counts them as unmarked. If "
            "they were pre-annotated, say so where you report agreement."
        )
    if count := sum(own.is_selected for own in compared):
        yield (
            f"PAL selected {count:,} of the {counted(len(compared), 'sentence')}. Those are harder "
            "than average, so agreement on ordinary text is likely to be higher."
        )
    if pairs > 1:
        yield "F1 is pooled over all pairs. Kappa is their mean, weighted by shared sentences."
    if any(not own.has_document for own in compared):
        yield (
            "Sentences whose documents are not known are resampled singly, which makes the "
            "intervals too narrow if they share documents."
        )
    if compared and len({own.item.unit for own in compared}) < FEWEST_UNITS:
        yield f"An interval needs chunks in {FEWEST_UNITS} documents, or sentences that have none."
