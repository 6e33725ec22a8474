"""Matching the labelled files to the ledger, and saying as judgements what a hand has changed."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from pal.project import ids
from pal.project.claims import Claims
from pal.project.events import Edited, Judgement, Ref, Slot
from pal.project.ledger import Ledger
from pal.project.library import Library
from pal.project.pool import Pool
from pal.project.reconcile.realign import realign
from pal.project.register import Register
from pal.project.shelves import Shelf
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence


@dataclass(eq=False, slots=True)
class _Line:
    """A sentence in a file, and what it has turned out to be."""

    shelf: Shelf
    sentence: Sentence
    judgement: Judgement | None = None
    types: tuple[str, ...] | None = None  # of the sentences that it has taken the place of


def reconcile_labels(
    shelves: Sequence[Shelf], ledger: Ledger, library: Library, pool: Corpus, types: tuple[str, ...]
) -> Edited:
    """Fills in each shelf's slots. They hold once the ledger has the event that is returned."""
    expected: dict[str, list[Judgement]] = defaultdict(list)
    for judgement in ledger.standing.values():
        expected[judgement.file].append(judgement)
    expected.pop("", None)
    lines: list[_Line] = []
    for shelf in shelves:
        own, sentences = expected.get(shelf.name, []), shelf.file.sentences
        is_same = [(j.tokens, j.spans) for j in own] == [(s.tokens, s.spans) for s in sentences]
        if is_same and ledger.types.issuperset(types):
            shelf.slots = [judgement.slot for judgement in expected.pop(shelf.name, [])]
        else:
            lines += [_Line(shelf, sentence) for sentence in sentences]
    lost = _match(lines, [judgement for own in expected.values() for judgement in own])
    returning = [j for j in ledger.withdrawn.values() if j.file and not ledger.is_judged(j.id)]
    recut = _realign(lines, lost, expected.values(), library)
    _match(lines, list({judgement.id: judgement for judgement in returning}.values()))
    if new := [line for line in lines if not line.judgement]:
        _claim(new, Pool(pool, Register(library, ledger)), types)
    judgements = _revise(lines, ledger, types)
    kept = {line.judgement.slot for line in lines if line.judgement}
    withdrawn = [judgement for judgement in lost if judgement.slot not in kept]
    present = {id_ for id_, _ in kept}
    return Edited(
        judgements=tuple(judgements),
        withdrawn=tuple(judgement.slot for judgement in withdrawn),
        recut=tuple(sorted(recut - present)),
        dropped=tuple(j.id for j in withdrawn if _is_deleted(j, ledger) and j.id not in present),
    )


def _is_deleted(judgement: Judgement, ledger: Ledger) -> bool:
    """A document's sentence goes back to the pool instead, and a second opinion just goes."""
    return ids.is_bare(judgement.id) and ledger.labelled[judgement.id] == 1


def _match(lines: list[_Line], judgements: list[Judgement]) -> list[Judgement]:
    """Pair lines with judgements of the same tokens, surest first. Returns those left over."""
    left = {judgement.slot: judgement for judgement in judgements}
    _pair_in_order(lines, left)
    _pair(lines, left, lambda file, own: (file, own.tokens, own.spans))
    _pair(lines, left, lambda file, own: (own.tokens, own.spans))
    _pair(lines, left, lambda file, own: (file, own.tokens))
    _pair(lines, left, lambda file, own: own.tokens)
    return list(left.values())


def _pair_in_order(lines: list[_Line], left: dict[Slot, Judgement]) -> None:
    """Copies of a sentence in a file that has as many as before keep their order."""
    before: dict[Hashable, list[Judgement]] = defaultdict(list)
    for judgement in left.values():
        before[judgement.file, judgement.tokens].append(judgement)
    now: dict[Hashable, list[_Line]] = defaultdict(list)
    for line in lines if left else ():
        if not line.judgement:
            now[line.shelf.name, line.sentence.tokens].append(line)
    for key, own in now.items():
        if len(own) == len(before.get(key, ())):
            for line, judgement in zip(own, before[key], strict=True):
                line.judgement = left.pop(judgement.slot)


def _pair(
    lines: list[_Line],
    left: dict[Slot, Judgement],
    key: Callable[[str, Judgement | Sentence], Hashable],
) -> None:
    waiting: dict[Hashable, deque[Judgement]] = defaultdict(deque)
    for judgement in left.values():
        waiting[key(judgement.file, judgement)].append(judgement)
    for line in lines if left else ():
        if not line.judgement and (own := waiting.get(key(line.shelf.name, line.sentence))):
            line.judgement = left.pop(own.popleft().slot)


def _realign(
    lines: list[_Line], lost: list[Judgement], files: Iterable[list[Judgement]], library: Library
) -> set[str]:
    """Take new lines for the lost sentences that stood in their place. Returns the ids recut."""
    if not lost:
        return set()
    lost_slots = {judgement.slot for judgement in lost}
    gaps: dict[Hashable, list[Judgement]] = defaultdict(list)  # by what stands before them
    for own in files:
        after: Hashable = own[0].file
        for judgement in own:
            if judgement.slot in lost_slots:
                gaps[after].append(judgement)
            else:
                after = judgement.slot
    fillings: dict[Hashable, list[_Line]] = defaultdict(list)
    for number, line in enumerate(lines):
        if not number or line.shelf is not lines[number - 1].shelf:
            after = line.shelf.name
        if line.judgement:
            after = line.judgement.slot
        elif after in gaps:
            fillings[after].append(line)
    recut = set()
    for after, new in fillings.items():
        old = gaps[after]
        looked_for = tuple(t for t in old[0].types if all(t in other.types for other in old))
        refs = realign(library, old, [line.sentence.tokens for line in new])
        for line, ref in zip(new, refs, strict=True):
            line.types = looked_for
            if ref:
                line.judgement = _judgement(ref, old[0].file, looked_for)
        if any(refs):
            recut |= {judgement.id for judgement in old if not ids.is_bare(judgement.id)}
    return recut


def _claim(new: list[_Line], pool: Pool, types: tuple[str, ...]) -> None:
    """Give ids to lines that are new to the ledger."""
    sentences = [line.sentence.tokens for line in new]
    batches = pool.register.ledger.open_batches
    sent_with = {offer.id: batch.sent.types for batch in batches for offer in batch.offers}
    in_file = _types_by_shelf(new)
    looked_for = {shelf: tuple(dict.fromkeys([*types, *own])) for shelf, own in in_file.items()}
    refs = Claims(pool, sentences).take(sentences)
    for line, ref in zip(new, refs, strict=True):
        own = sent_with.get(ref.id, looked_for[line.shelf]) if line.types is None else line.types
        line.judgement = _judgement(ref, line.shelf.name, own)


def _judgement(ref: Ref, file: str, types: tuple[str, ...]) -> Judgement:
    return Judgement(ref.id, ref.tokens, ref.edges, file, (), types, "hand")


def _types_by_shelf(lines: list[_Line]) -> dict[Shelf, list[str]]:
    shelves = dict.fromkeys(line.shelf for line in lines)
    return {
        shelf: sorted({span.type for sentence in shelf.file.sentences for span in sentence.spans})
        for shelf in shelves
    }


def _revise(lines: list[_Line], ledger: Ledger, types: tuple[str, ...]) -> list[Judgement]:
    """The judgements that differ from the ledger's. It also fills in the shelves' slots.

    A file that has chunks of a type when the settings first list it was annotated for that type.
    """
    added = {type_.casefold() for type_ in types if type_ not in ledger.types}
    in_file = _types_by_shelf(lines) if added else {}
    annotated_for = {s: [t for t in own if t.casefold() in added] for s, own in in_file.items()}
    revised = []
    for line in lines:
        assert line.judgement
        new, spans = line.judgement, line.sentence.spans
        marked = annotated_for.get(line.shelf, [])
        if new.spans != spans:
            marked = marked + [span.type for span in spans if span not in new.spans]
            new = replace(new, spans=spans, source="hand", annotator="")
        if more := [type_ for type_ in marked if type_ not in new.types]:
            new = replace(new, types=tuple(dict.fromkeys([*new.types, *more])))
        line.shelf.slots.append(new.slot)
        if ledger.standing.get(new.slot) != new:
            revised.append(new)
    return revised
