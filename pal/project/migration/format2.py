"""Reading format 2's layers into the judgements that they were about.

It happens in memory whenever the ledger is read. So no crash can leave it half done, and the
records of a clone that still runs 2.0.0 can be merged in at any time.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from pal.annotation.moving import joined, with_unchecked
from pal.annotation.patching import as_one, without_repeats
from pal.annotation.records import Annotation, Mention, Place
from pal.project import events, ids
from pal.project.annotators import UNNAMED
from pal.project.events import Event, Judgement, Ref, Slot
from pal.project.old_layers import OldLayer
from pal.project.recutting import carried


class _Part(NamedTuple):
    """What one layer says about one sentence."""

    ref: Ref
    annotation: Annotation
    annotator: str
    is_opinion: bool
    file: str  # that the labels which came with it went to, if that is known
    is_complete: bool = False  # it has the plain chunks too, so any other came later


def upgraded(history: Sequence[Event]) -> Sequence[Event]:
    """Return the events, which must be in order, with their layers as mentions and relations."""
    if not any(event.old_layers for event in history):
        return history
    undone = {event.target for event in history if isinstance(event, events.Undone)}
    reader = _Reader()
    return [
        reader.take(e) if e.key not in undone and (e.format < 3 or e.old_layers) else e
        for e in history
    ]


class _Reader:
    def __init__(self) -> None:
        self._parts: dict[str, dict[str, _Part]] = defaultdict(dict)  # by sentence, and by layer
        self._sentences: dict[str, list[str]] = {}  # by layer
        self._labels: dict[str, dict[Slot, Judgement]] = defaultdict(dict)  # as format 2 has them
        self._places = ids.Places()
        self._covered: dict[Hashable, set[str]] = defaultdict(set)  # by collection

    def take(self, event: Event) -> Event:
        if isinstance(event, events.Retyped):
            for parts in self._parts.values():
                parts |= {
                    n: p._replace(annotation=event.annotation(p.annotation))
                    for n, p in parts.items()
                }
            for labels in self._labels.values():
                labels |= {slot: event.judgement(label) for slot, label in labels.items()}
        for slot in event.withdrawn:
            self._labels[slot[0]].pop(slot, None)
        for label in (label for label in event.judgements if label.file):
            self._labels[label.id][label.slot] = label
            self._places.add(label.id)
        labels, drafts = {label.slot: label for label in event.judgements}, []
        for id_ in self._take_layers(event):
            labels |= (standing := self._labels_on(id_))
            if not standing and (
                said := [p for p in self._parts[id_].values() if not p.is_opinion]
            ):
                marked = joined([part.annotation for part in said])
                draft = Judgement(id_, (), source="draft", annotator=said[0].annotator)
                drafts.append(replace(draft, mentions=marked.mentions, relations=marked.relations))
        return replace(
            event,
            judgements=tuple(self._described(j, False) if j.file else j for j in labels.values()),
            opinions=tuple(self._described(opinion, True) for opinion in event.opinions),
            drafts=tuple(draft for draft in drafts if draft.mentions),
        )

    def _labels_on(self, id_: str) -> dict[Slot, Judgement]:
        near = self._places.overlapping(id_)
        return {slot: label for other in near for slot, label in self._labels[other].items()}

    def _take_layers(self, event: Event) -> Iterable[str]:
        """Return the sentences whose annotations the event's layers may have changed."""
        layers = [(layer, layer.annotations()) for layer in event.old_layers]
        covers = {layer.name: layer.covers(annotations) for layer, annotations in layers}
        for collection, members in _by_collection(event):
            shared = self._covered[collection]
            shared.update(*(covers.get(layer.name, ()) for layer in members))
            for layer in members if shared else ():
                layers += [(layer, {})] * (layer.name not in covers)
                covers[layer.name] = frozenset(shared)
        touched: dict[str, None] = {}
        files = (
            {p.name: p.target for p in event.parts} if isinstance(event, events.Imported) else {}
        )
        for layer, annotations in layers:
            for id_ in self._sentences.get(layer.name, ()):
                self._parts[id_].pop(layer.name, None)
                touched[id_] = None
            self._sentences[layer.name] = list(filter(None, layer.sentences))
            opinions = set(layer.opinions)
            for number, id_ in ((n, id_) for n, id_ in enumerate(layer.sentences) if id_):
                self._places.add(id_)
                is_read = number in opinions or self._labels_on(id_)
                said = replace(
                    annotations.get(number, Annotation()),
                    layers=covers[layer.name] if is_read else frozenset(),
                )
                if twin := self._parts[id_].get(layer.name):  # a text that was added twice
                    said = joined([twin.annotation, said])
                self._parts[id_][layer.name] = _Part(
                    Ref(id_, ()),
                    said,
                    layer.annotator,
                    number in opinions,
                    files.get(layer.name, ""),
                )
                touched[id_] = None
        return touched

    def _is_about(self, part: _Part, judgement: Judgement, is_opinion: bool) -> bool:
        """Whether a part belongs to a judgement. Of two labels, each has its own file's parts."""
        if is_opinion:  # which may be the second of them, under a numbered name
            is_second = judgement.annotator.startswith(f"{part.annotator or UNNAMED} (")
            return part.annotator == judgement.annotator or (
                is_second and part.file == judgement.file
            )
        is_anothers = (judgement.id, part.file) in self._labels[judgement.id]
        return not part.is_opinion and (part.file == judgement.file or not is_anothers)

    def _described(self, judgement: Judgement, is_opinion: bool) -> Judgement:
        parts = {
            (id_, name): part
            for id_ in self._places.overlapping(judgement.id)
            for name, part in self._parts[id_].items()
            if self._is_about(part, judgement, is_opinion)
        }
        moved = {key: carried(part.annotation, part.ref, judgement) for key, part in parts.items()}
        for (id_, name), part in parts.items():
            if id_ == judgement.id and not part.is_complete:
                complete = _on_chunks(judgement, [moved[id_, name]], False)
                self._parts[id_][name] = _Part(
                    judgement.ref, complete, *part[2:5], is_complete=True
                )
        is_later = all(part.is_complete for part in parts.values())
        return (
            judgement.saying(_on_chunks(judgement, list(moved.values()), is_later))
            if parts
            else judgement
        )


def _by_collection(event: Event) -> Iterator[tuple[Hashable, list[OldLayer]]]:
    """Yield each file or BRAT folder that is known to have brought some of an event's documents.

    All of them were checked for whatever any has. Those with only chunks get an empty layer.
    """
    paths = (PurePosixPath(ids.anonymous_path(path)) for path in event.sources)
    collections = frozenset(path.parent if path.suffix == ".ann" else path for path in paths)
    if isinstance(event, events.Added) and len(collections) == 1:
        rest = {label.id for label in event.judgements}.difference(
            *(layer.sentences for layer in event.old_layers)
        )
        yield event.key, [*event.old_layers, OldLayer(event.key, tuple(sorted(rest)), ())]
    elif isinstance(event, events.Imported) and not any(part.batch for part in event.parts):
        by_file: dict[str, list[Judgement]] = defaultdict(list)
        for label in (*event.judgements, *event.opinions):
            by_file[label.file].append(label)
        by_name = defaultdict(list)
        for part in event.parts:
            labels = by_file[part.target]
            opinions = tuple(number for number, label in enumerate(labels) if label.key)
            sentences = tuple(label.id for label in labels)
            by_name[part.annotator].append(
                OldLayer(part.name, sentences, (), (), part.annotator, opinions)
            )
        for layer in event.old_layers:  # a removal takes a document's part, and leaves this
            by_name[layer.annotator].append(layer)
        for name, members in by_name.items() if 0 < len(collections) <= len(by_name) else ():
            yield (name, collections) if len(event.sources) > 1 else (name, event.key), members


def _on_chunks(judgement: Judgement, parts: Sequence[Annotation], is_later: bool) -> Annotation:
    """Join parts to a judgement by format 2's rule: a mention stands while its chunks do."""
    free = {(start, end): type_ for start, end, type_ in judgement.annotation.chunks}
    chunks, layers = dict(free), frozenset[str]().union(*(part.layers for part in parts))
    mentions: list[Mention] = []
    earlier: dict[Place, int] = {}  # in other parts, where the same mention stands again
    for part in parts:
        numbers = dict(earlier)
        for mention in sorted(part.mentions, key=lambda mention: mention.is_inner):
            types = {chunks.get(run, "") for run in mention.runs}
            if not mention.is_inner and (len(types) != 1 or "" in types):
                continue
            mention = mention if mention.is_inner else replace(mention, type=types.pop())
            if (number := numbers.pop(mention.place, None)) is not None:
                mentions[number] = as_one(mentions[number], mention)
                continue
            is_shown = bool(mention.runs) and all(
                free.get(run) == mention.type for run in mention.runs
            )
            for run in mention.runs if is_shown else ():
                del free[run]
            earlier[mention.place] = len(mentions)
            mentions.append(replace(mention, is_inner=not is_shown))
    mentions += (
        with_unchecked(Mention(t, (run,)), layers if is_later else ()) for run, t in free.items()
    )
    relations = tuple(relation for part in parts for relation in part.relations)
    annotation = Annotation(tuple(sorted(mentions, key=lambda m: m.extent[0])), relations, layers)
    return (without_repeats(annotation) if len(parts) > 1 else annotation).less_loose_ends(*parts)
