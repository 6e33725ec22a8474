"""Writing documents with their identifiers masked. Nothing else about them is written."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from pal import progress
from pal.errors import PalError, listed
from pal.formats.corpora import Entry, Files, Text
from pal.formats.exports.names import free_name
from pal.formats.tables.figures import write_figures
from pal.project import ids
from pal.project.contents import Contents
from pal.project.events import Ref
from pal.project.predictions import Predictions
from pal.text.corpus import Corpus
from pal.text.masking import Ground, Mask, StandIns, redacted, settle
from pal.text.mentions import Mentions, ordinary_words
from pal.text.placed import Placed, counted_positions
from pal.text.sentences import Sentence
from pal.workflow.output.gathering import gather
from pal.workflow.output.predicting import ProjectPredictor, with_predictions

UNREAD = "UNREAD"  # stands for text that is not as anyone, or any model, has seen it


@dataclass
class Tally:
    checked: int = 0  # documents
    predicted: int = 0
    left_out: int = 0
    renamed: int = 0  # since an identifier is in their ids
    masks: Counter[str] = field(default_factory=Counter)


class Masked(NamedTuple):
    number: int  # among all the project's documents, from 1
    name: str
    text: str
    masks: list[Mask]
    is_checked: bool
    keeps_name: bool = False  # in its file's name


def chosen_types(contents: Contents, names: Sequence[str], predictions: bool) -> list[str]:
    """Return the named types as the project spells them."""
    labels = (*contents.ledger.standing.values(), *contents.ledger.drafts.values())
    spelling = {type_.casefold(): type_ for label in labels for type_ in label.marked_types}
    chosen = [contents.listed.listed(name) or spelling.get(name.casefold(), "") for name in names]
    if unknown := [name for name, type_ in zip(names, chosen, strict=True) if not type_]:
        known = listed(contents.project.settings.types, 100)
        raise PalError(f"The project has no type {listed(unknown)}. Its types are {known}.")
    if predictions and (unlisted := [t for t in chosen if t not in contents.listed.types]):
        raise PalError(f"No model can find {listed(unlisted)}, since minority_classes lacks it.")
    return chosen


class Redactor:
    """Masks the `types` or, with none, all that is marked, even in types that are not listed."""

    def __init__(
        self, contents: Contents, types: Collection[str] = (), keep_names: bool = False
    ) -> None:
        self.contents = contents
        self.tally = Tally()
        self._ids: dict[str, str] = {}  # of the documents written, by the names of their files
        self._keep_names = keep_names
        self._chosen = {type_.casefold() for type_ in types}
        self._required = self._chosen or {type_.casefold() for type_ in contents.listed.types}

    def __contains__(self, type_: object) -> bool:
        """Whether chunks of this type are masked."""
        return not self._chosen or str(type_).casefold() in self._chosen

    def groups(
        self, predictions: bool, audited: Predictions | None = None
    ) -> Iterator[list[Masked]]:
        """Yield the documents to write, with all their masks, group by group."""
        contents = self.contents
        texts: Iterable[Text] = map(self._less_unfinished, gather(contents.view))
        if predictions:
            predictor = ProjectPredictor(
                contents, audited, suspects=True, calibrated=False, with_layers=False
            )
            texts = with_predictions(texts, predictor, contents, disputes=False)
        groups: dict[str | int, list[Masked]] = defaultdict(list)
        for number, text in enumerate(texts, 1):
            progress.report(f"Masking document {number:,}")
            is_checked = all(entry.by_person for entry in text.entries)
            masked = Masked(number, text.name, *self._masks(text), is_checked)
            groups[text.group or number].append(masked)
        parts = contents.view.parts
        ordinary = ordinary_words((j.sentence for part in parts for j in part.judgements), self)
        for group in groups.values():
            if predictions:
                wanted = _with_mentions(group, ordinary)
            else:
                wanted = [document for document in group if document.is_checked]
            self.tally.left_out += len(group) - len(wanted)
            if wanted:
                yield list(_with_names(wanted, group, ordinary)) if self._keep_names else wanted

    def files(self, groups: Iterable[list[Masked]], folder: Path, stand_ins: bool) -> Files:
        """Return the files in the order of their numbers, so that their times hide the groups."""
        used, tally = Counter[str](), self.tally
        texts: dict[int, tuple[Path, str]] = {}
        for group in groups:
            settled = [settle(document.text, document.masks) for document in group]
            names = StandIns(chain.from_iterable(settled)) if stand_ins else None
            for document, masks in zip(group, settled, strict=True):
                tally.checked += document.is_checked
                tally.predicted += not document.is_checked
                tally.renamed += self._keep_names and not document.keeps_name
                tally.masks.update(mask.type for mask, _ in masks)
                stem = document.name if document.keeps_name else f"{document.number:06}"
                path = folder / f"{free_name(stem, used, '. ')}.txt"
                self._ids[path.name] = document.name
                texts[document.number] = path, redacted(document.text, masks, names)
        return (texts[number] for number in sorted(texts))

    def key(self) -> str:
        """Return a CSV table of the files that `files` has given, each with its document's id."""
        return write_figures([{"file": name, "id": id_} for name, id_ in sorted(self._ids.items())])

    def _less_unfinished(self, text: Text) -> Text:
        """Mark as unchecked each sentence that was not read for every type to be masked."""

        def checked(entry: Entry) -> Entry:
            labels = self.contents.ledger.labels(entry.id) if entry.by_person else ()
            if all(self._required <= set(map(str.casefold, label.types)) for label in labels):
                return entry
            return replace(entry, sentence=Sentence(entry.sentence.tokens), standing="unchecked")

        return replace(text, entries=list(map(checked, text.entries)))

    def _masks(self, text: Text) -> tuple[str, list[Mask]]:
        content, pairs = text.laid_out()
        masks = [mask for pair in pairs for mask in self._in_sentence(*pair)]
        masks = [
            mask._replace(end=min(mask.end, len(content))) for mask in masks if mask.type in self
        ]
        if text.text is not None:
            masks += _unread(content, [placed for _, placed in pairs])
        return content, masks

    def _in_sentence(self, entry: Entry, placed: Placed) -> Iterator[Mask]:
        ground = Ground.MARKED if entry.by_person or entry.is_repeat else Ground.LIKELY
        for spans, why in ((entry.sentence.spans, ground), (entry.suspects, Ground.POSSIBLE)):
            yield from (Mask(*placed.extent(span), span.type, why) for span in spans)
        refs = [Ref(entry.id, placed.tokens)]
        if entry.is_repeat:  # its copies may differ, or have more than chunks
            refs += self.contents.repeats.copies(int(Corpus.of([placed.tokens]).fingerprints[0]))
        drafts = (
            {(*run, m.type) for m in entry.drafts.mentions for run in m.runs}
            if entry.drafts
            else set()
        )
        if marks := sorted(drafts.union(*map(self.contents.view.marked_in, refs))):
            at = counted_positions([placed])
            yield from (Mask(at[a], at[b - 1] + 1, type_, Ground.MARKED) for a, b, type_ in marks)


def _unread(text: str, placed: Iterable[Placed]) -> Iterator[Mask]:
    """Yield masks for the text that no token matches, as after a hand edit of a column file."""
    free = 0
    tokens = (
        pair for sentence in placed for pair in zip(sentence.tokens, sentence.extents, strict=True)
    )
    for token, (start, end) in (*tokens, ("", (len(text), len(text)))):
        if text[start:end] == token or _bare(text[start:end]) == ids.characters([token]):
            if start > free and _bare(text[free:start]):
                yield Mask(free, start, UNREAD, Ground.POSSIBLE)
            free = max(free, end)


def _bare(text: str) -> str:
    return "".join(text.replace("\ufeff", "").replace("\u200b", "").split())


def _with_mentions(group: Sequence[Masked], ordinary: Collection[str]) -> list[Masked]:
    """Mask other mentions of the group's identifiers, except in fully checked documents."""
    mentions = Mentions(ordinary)
    for document in () if all(document.is_checked for document in group) else group:
        mentions.learn(document.text, (mask for mask in document.masks if mask.type != UNREAD))
    return [
        document
        if document.is_checked
        else document._replace(masks=[*document.masks, *mentions.find(document.text)])
        for document in group
    ]


def _with_names(
    wanted: Iterable[Masked], group: Iterable[Masked], ordinary: Collection[str]
) -> Iterator[Masked]:
    """Yield the wanted documents. Each keeps its name unless that mentions an identifier."""
    identifiers = Mentions(ordinary)
    for document in group:
        identifiers.learn(document.text, (m for m in document.masks if m.ground != Ground.POSSIBLE))
    for document in wanted:
        yield document._replace(keeps_name=not identifiers.may_be_in(document.name))
