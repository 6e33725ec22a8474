"""Gathering a project's sentences for export, each back in the document that it came from."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, repeat
from typing import NamedTuple

import numpy as np

from pal.annotation.records import Annotation
from pal.formats import inputs
from pal.formats.corpora import Entry, Text
from pal.project import ids
from pal.project.cases import respelt
from pal.project.events import Ref
from pal.project.library import text_numbers
from pal.project.view import CorpusView, Row
from pal.text import segmentation
from pal.text.sentences import Sentence, Span
from pal.workflow.output.placing import placed_in

_SENTENCES_IN_TEXT = 200  # where PAL has to make documents up; BRAT is slow with long ones


class _Checked(NamedTuple):
    ref: Ref
    entry: Entry
    row: Row


def gather(
    view: CorpusView, unchecked: bool = True, annotator: str | None = None, lazily: bool = False
) -> Iterator[Text]:
    """Yield every document, and then the sentences of none. Without `unchecked`, those with labels.

    The labels are the settled ones, or else one annotator's own. `lazily` is as in `placed_in`.
    """
    library, register = view.library, view.register
    checked, strays = dict(_checked(view, annotator)), set[str]()
    recut = defaultdict(list)  # an annotator may have joined sentences that the corpus has apart
    for id_ in checked.keys() - view.rows.keys():
        recut[ids.stem(id_)].append(checked[id_].ref)
    texts = text_numbers(register.starts)
    with_labels = {ids.stem(id_) for id_ in checked}
    for document in library.documents(None if unchecked else with_labels):
        rows = range(*np.searchsorted(texts, library.numbers[document.key] + np.arange(2)))
        refs = list(map(register.ref, rows))
        if other_cuts := recut.get(document.key):
            places = ids.Places(ref.id for ref in other_cuts)
            refs = [ref for ref in refs if ref.id in checked or not places.overlapping(ref.id)]
            refs = sorted([*refs, *other_cuts], key=lambda ref: ids.stretch(ref.id))
        pairs = (checked.get(ref.id) or (ref, _unchecked(ref, view, annotator)) for ref in refs)
        entries = list(placed_in(document, (pair[:2] for pair in pairs), strays, lazily))
        if document.loose:
            parts = _made_up(document.name, entries)
            yield from (replace(part, original=document.original) for part in parts)
        else:
            held = bool(register.held[rows.start : rows.stop].any())
            facts = document.fields, document.group, held
            yield Text(document.name, document.text, entries, *facts, original=document.original)
    files: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for id_, (_, entry, row) in checked.items():
        if id_ in strays or not library.has(id_):
            marks, stem = row.labelled_file.columns.documents, row.labelled_file.columns.path.stem
            files[row.labelled_file.name, f"{stem}_{marks[row.number]}" if marks else stem].append(
                entry
            )
    for (_, name), entries in files.items():
        yield from _made_up(name, entries)
    if unchecked:
        yield from _made_up("pool", _unplaced(view, checked))


def _checked(view: CorpusView, annotator: str | None) -> Iterator[tuple[str, _Checked]]:
    """Yield the labelled sentences with all their labels, listed or not, and their ids."""
    listed, coverages = view.listed, cache(frozenset[str])
    for row in view.gold if annotator is None else view.rows.values():
        for label in [row.label] if annotator is None else view.version_by(annotator, row.label):
            annotation, layers = None, coverages(label.layers)
            if annotator is None and label.id in view.cases:
                settled = view.annotation(label)
                annotation, layers = None if settled.is_flat else settled, settled.layers
            elif label.mentions:
                annotation = Annotation(label.mentions, label.relations, layers)
                if not listed.types.issuperset(label.marked_types):
                    annotation = respelt(annotation, listed.spelt)
            spans = tuple([Span(a, b, listed.spelt(type_)) for a, b, type_ in label.spans])
            sentence = Sentence(label.tokens, spans, listed.unknown(label.types))
            entry = Entry(sentence, row.split, id=label.id, annotation=annotation, layers=layers)
            yield label.id, _Checked(label, entry, row)


def _unchecked(ref: Ref, view: CorpusView | None = None, annotator: str | None = None) -> Entry:
    """Make an unchecked entry. Given the view, it has people's marks in the unread sentence."""
    is_unread = view and (annotator is not None or ref.id not in view.rows)
    drafts = view.drafts(ref, annotator) if view and is_unread else None
    return Entry(Sentence(ref.tokens), "unchecked", id=ref.id, drafts=drafts)


def _unplaced(view: CorpusView, checked: Container[str]) -> Iterator[Entry]:
    for tokens in map(view.pool.corpus.__getitem__, view.pool.bare):
        yield Entry(Sentence(tokens), "unchecked")
    yield from map(_unchecked, view.set_aside)
    for id_, row in view.rows.items():
        if id_ not in checked and not view.library.has(id_):
            yield _unchecked(row.label)


def _made_up(name: str, entries: Iterable[Entry]) -> Iterator[Text]:
    """Yield texts of a handy size. None ends inside a mention or a relation."""
    ties = _ties(entries) if isinstance(entries, Sequence) else repeat(False)
    run, number = [], 1
    for entry, is_tied in zip(entries, ties, strict=False):
        run.append(entry)
        if len(run) >= _SENTENCES_IN_TEXT and not is_tied:
            yield Text(name if number == 1 else f"{name}_{number}", None, run, continues=number > 1)
            run, number = [], number + 1
    if run:
        yield Text(name if number == 1 else f"{name}_{number}", None, run, continues=number > 1)


def _ties(entries: Sequence[Entry]) -> Iterator[bool]:
    """Yield for each sentence whether a mention or a relation reaches past its end."""
    reach = [0] * len(entries)
    described = [(n, e.annotation) for n, e in enumerate(entries) if e.annotation]
    homes = {
        id_: number for number, annotation in reversed(described) for id_ in annotation.by_id()
    }
    for number, annotation in described:
        rests = (mention.id for mention in annotation.mentions if mention.is_rest)
        for id_ in (*annotation.outside_ends, *rests):
            first, last = sorted((number, homes.get(id_, number)))
            reach[first] = max(reach[first], last)
    return (last > number for number, last in enumerate(accumulate(reach, max)))


def from_inputs(documents: Iterable[inputs.Prepared]) -> Iterator[Text]:
    """Turn new documents into texts to tag."""
    for document in documents:
        source = document.source
        if source.text is None:
            entries = [
                Entry(Sentence(sentence.tokens), "unchecked") for sentence in document.sentences
            ]
        else:
            placed = segmentation.place(source.text, document.tokens)
            entries = [
                Entry(Sentence(sentence.tokens), "unchecked", sentence) for sentence in placed
            ]
        if source.loose:
            yield from _made_up(source.name, entries)
        else:
            yield Text(source.name, source.text, entries, source.fields, source.group)
