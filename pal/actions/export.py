"""Gathering a project's sentences for export, each back in the document that it came from."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple, get_args

import numpy as np

from pal import progress
from pal.actions.extras import Extras
from pal.formats import inputs
from pal.formats.corpora import Entry, Standing, Text
from pal.project import ids
from pal.project.cases import rival_labels
from pal.project.contents import Contents
from pal.project.documents import Document
from pal.project.events import FROM_POOL, Judgement, Ref
from pal.project.labelled import Labelled
from pal.project.library import text_numbers
from pal.text import segmentation
from pal.text.placed import Extent, Placed
from pal.text.sentences import Sentence

_SENTENCES_IN_TEXT = 200  # where PAL has to make documents up; BRAT is slow with long ones


class _Checked(NamedTuple):
    ref: Ref
    entry: Entry
    origin: tuple[str, str]  # its file, and a name for its document there


def gather(
    contents: Contents, unchecked: bool = True, annotator: str | None = None
) -> Iterator[Text]:
    """Every document, and then the sentences of none. Without `unchecked`, those with labels.

    The labels are the settled ones, or else one annotator's own.
    """
    library, register = contents.library, contents.register
    checked, strays = _checked(contents, annotator), set[str]()
    extras = Extras(contents, annotator)
    recut = defaultdict(list)  # an annotator may have joined sentences that the corpus has apart
    for id_, own in checked.items() if annotator is not None else ():
        if id_ not in contents.ledger.labelled:
            recut[ids.stem(id_)].append(own.ref)
    texts = text_numbers(register.starts)
    with_labels = {ids.stem(id_) for id_ in checked}
    for document in library.documents(None if unchecked else with_labels):
        rows = range(*np.searchsorted(texts, library.numbers[document.key] + np.arange(2)))
        refs = list(map(register.ref, rows))
        if own_cuts := recut.get(document.key):
            refs = [
                r
                for r in refs
                if r.id in checked or not any(ids.overlap(r.id, o.id) for o in own_cuts)
            ]
            refs = sorted([*refs, *own_cuts], key=lambda ref: ids.stretch(ref.id))
        entries = dict(_entries(document, refs, checked, strays))
        if document.loose:
            parts = _made_up(document.name, entries.items(), extras)
            yield from (replace(part, original=document.original) for part in parts)
        else:
            held = bool(register.held[rows.start : rows.stop].any())
            facts = document.fields, document.group, held
            text = Text(document.name, document.text, list(entries.values()), *facts)
            yield extras.onto(replace(text, original=document.original), list(entries))
    files: dict[tuple[str, str], list[tuple[str, Entry]]] = defaultdict(list)
    for id_, (_, entry, file) in checked.items():
        if id_ in strays or not library.has(id_):
            files[file].append((id_, entry))
    for (_, name), loose in files.items():
        yield from _made_up(name, loose, extras)
    if unchecked:
        yield from _made_up("pool", zip(repeat(""), _unplaced(contents, checked)))


def _checked(contents: Contents, annotator: str | None) -> dict[str, _Checked]:
    """The labelled sentences by id, with all their labels. One in dispute is not gold."""
    found, tested = {}, set(contents.tested)
    parts: dict[Standing, Labelled] = {
        "checked": contents.labelled,
        "held_out": contents.held,
        "test": contents.evaluation,
    }
    for standing, part in parts.items():
        for label, (shelf, number) in zip(part.judgements, part.shelved, strict=True):
            is_copy = standing == "checked" and label.tokens in tested
            marks, stem = shelf.file.documents, shelf.file.path.stem
            name = f"{stem}_{marks[number]}" if marks else stem
            for own in versions_of(contents, label, annotator):
                unknown = contents.listed.unknown(own.types)
                whole = replace(contents.listed.respell(own.sentence), unknown=unknown)
                entry = Entry(whole, "held_out" if is_copy else standing, id=own.id)
                found[own.id] = _Checked(own, entry, (shelf.name, name))
    return found


def versions_of(contents: Contents, label: Judgement, annotator: str | None) -> list[Judgement]:
    """What an export has in place of a label."""
    if annotator is None:
        return [] if label.id in contents.disputes else [label]
    if label.annotator == annotator and not label.settles:
        return [label]
    others = (*contents.ledger.opinions.on(label.id), *rival_labels(label, contents.ledger))
    return [own for own in others if own.annotator == annotator]


def _entries(
    document: Document,
    refs: list[Ref],
    checked: dict[str, _Checked],
    strays: set[str],
) -> Iterator[tuple[str, Entry]]:
    """By id. A labelled sentence that cannot be placed goes to `strays`, to be exported apart."""
    positions = segmentation.positions(document.text or "")
    free = 0
    for ref in refs:
        ref, entry, _ = checked.get(ref.id) or (ref, _unchecked(ref), "")
        start, end = ids.stretch(ref.id)
        stretches = ref.stretches()
        is_empty = (stretches[a][0] >= stretches[b - 1][1] for a, b, _ in entry.sentence.spans)
        if start < free or (positions and any(is_empty)):
            strays.add(ref.id)  # two clones cut it differently, or a hand typed in a chunk
            continue
        free = end
        if positions:
            extents = tuple(_extent(positions, *stretch) for stretch in stretches)
            entry = replace(entry, placed=Placed(ref.tokens, extents))
        yield ref.id, entry


def _extent(positions: list[int], start: int, end: int) -> Extent:
    """A token that a hand has typed in covers nothing of the text."""
    if start < end:
        return positions[start], positions[end - 1] + 1
    at = positions[start] if start < len(positions) else positions[-1] + 1
    return at, at


def _unchecked(ref: Ref) -> Entry:
    return Entry(Sentence(ref.tokens), "unchecked", id=ref.id)


def set_aside(contents: Contents) -> list[Ref]:
    """The sentences of no document that are out in a batch, or skipped."""
    aside = (*contents.ledger.waiting(*FROM_POOL), *contents.ledger.skipped)
    return list({ref.id: ref for ref in aside if not contents.library.has(ref.id)}.values())


def _unplaced(contents: Contents, checked: Container[str]) -> Iterator[Entry]:
    ledger, pool = contents.ledger, contents.pool
    for tokens in map(pool.corpus.__getitem__, pool.bare):
        yield Entry(Sentence(tokens), "unchecked")
    yield from map(_unchecked, set_aside(contents))
    for id_ in ledger.labelled:
        if id_ not in checked and not contents.library.has(id_):
            yield _unchecked(ledger.labels(id_)[0])


def _made_up(
    name: str, entries: Iterable[tuple[str, Entry]], extras: Extras | None = None
) -> Iterator[Text]:
    """Texts of a handy size, from entries with their ids."""
    ties: Iterable[bool] = repeat(False)
    if extras:
        entries = list(entries)
        ties = extras.ties(entries)
    for number, some in enumerate(_handy(entries, ties), 1):
        own = [entry for _, entry in some]
        text = Text(name if number == 1 else f"{name}_{number}", None, own, continues=number > 1)
        yield extras.onto(text, [id_ for id_, _ in some]) if extras else text


def _handy(
    entries: Iterable[tuple[str, Entry]], ties: Iterable[bool]
) -> Iterator[list[tuple[str, Entry]]]:
    """Runs of entries. None ends at an entry that is tied to the next."""
    some = []
    for entry, is_tied in zip(entries, ties, strict=False):
        some.append(entry)
        if len(some) >= _SENTENCES_IN_TEXT and not is_tied:
            yield some
            some = []
    if some:
        yield some


def tally(texts: Iterable[Text], counts: Counter[str]) -> Iterator[Text]:
    """Counts sentences by standing, and predicted chunks, as the texts go by."""
    for text in texts:
        counts.update(entry.standing for entry in text.entries)
        counts["repeated"] += sum(entry.is_repeat for entry in text.entries)
        counts["extras"] += len(text.relations) + sum(
            len(m.fragments) > 1
            or bool(m.details)
            or (*m.fragments[0], m.type) not in text.replaced
            for m in text.extras
        )
        counts["predicted chunks"] += sum(len(entry.confidences) for entry in text.entries)
        progress.report(f"Writing sentence {sum(counts[own] for own in get_args(Standing)):,}")
        yield text


def only_unchecked(texts: Iterable[Text], whole_documents: bool) -> Iterator[Text]:
    """What is left to tag. With `whole_documents`, checked sentences stay in for their context."""
    for text in texts:
        entries = [entry for entry in text.entries if entry.standing == "unchecked"]
        if entries:
            yield (
                text if whole_documents else replace(text, entries=entries, extras=(), relations=())
            )


def from_inputs(documents: Iterable[inputs.Document]) -> Iterator[Text]:
    """New text to tag."""
    for document in documents:
        source = document.source
        if source.text is None:
            entries = [Entry(Sentence(own.tokens), "unchecked") for own in document.sentences]
        else:
            placed = segmentation.place(source.text, document.tokens)
            entries = [Entry(Sentence(own.tokens), "unchecked", own) for own in placed]
        if source.loose:
            yield from _made_up(source.name, zip(repeat(""), entries))
        else:
            yield Text(source.name, source.text, entries, source.fields, source.group)
