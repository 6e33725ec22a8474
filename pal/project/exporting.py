"""Gathering a project's sentences for export, each back in the document that it came from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from pal import progress
from pal.formats.corpora import Entry, Standing, Text
from pal.formats.inputs import Document
from pal.learning.cluster import Workers, here
from pal.learning.models.model import Model
from pal.project.contents import Contents
from pal.project.documents import Stored, current_documents
from pal.project.history import relative
from pal.project.labelled import Labelled, ListedLabels
from pal.text.corpus import Corpus
from pal.text.placed import Placed
from pal.text.sentences import Sentence, Tokens

_SENTENCES_IN_TEXT = 200  # where PAL has to make documents up; BRAT is slow with long ones
_TOKENS_AT_ONCE = 500_000


def gather(contents: Contents, unchecked: bool = True) -> Iterator[Text]:
    """Every sentence of the project, once. Without `unchecked`, only texts with a checked one.

    Where documents share a sentence, its labelled copies go first to documents that came with
    annotations, and then to the others in the order they were added.
    """
    stock = _Stock(contents)
    documents = [
        stored for stored in current_documents(contents.project) if stored.text is not None
    ]
    annotated = {stored.digest: stock.fill(stored) for stored in documents if stored.labelled_file}
    in_documents: Counter[Tokens] = Counter()
    for stored in documents:
        text = annotated.get(stored.digest) or stock.fill(stored)
        rest = [entry.sentence.tokens for entry in text.entries if entry.standing == "unchecked"]
        if unchecked or len(rest) < len(text.entries):
            in_documents.update(rest)
            yield text
    for name, entries in stock.files.items():
        yield from _made_up(Path(name).stem, entries.values())
    if unchecked:
        yield from _made_up("pool", _unplaced(contents, in_documents))


class _Stock:
    """The labelled sentences that no document has claimed yet."""

    def __init__(self, contents: Contents) -> None:
        self.files: dict[str, dict[int, Entry]] = {}
        self._places: dict[Tokens, list[tuple[str, int]]] = defaultdict(list)
        spelling = ListedLabels(contents.project.settings)
        parts: dict[Standing, Labelled] = {
            "checked": contents.labelled,
            "test": contents.evaluation,
        }
        for standing, file in ((s, file) for s, part in parts.items() for file in part.files):
            own = self.files.setdefault(name := relative(contents.project, file.path), {})
            for number, sentence in enumerate(file.sentences):
                own[number] = Entry(spelling.respell(sentence), standing)
                self._places[sentence.tokens].append((name, number))

    def fill(self, document: Stored) -> Text:
        entries = []
        for placed in document.placed:
            entry = Entry(Sentence(placed.tokens), "unchecked")
            if places := self._places.get(placed.tokens):
                name, number = min(places, key=lambda place: place[0] != document.labelled_file)
                places.remove((name, number))
                entry = self.files[name].pop(number)
            entries.append(replace(entry, placed=placed))
        return Text(document.name, document.text, entries)


def _unplaced(contents: Contents, placed: Counter[Tokens]) -> Iterator[Entry]:
    waiting = contents.in_batches("training", "evaluation")
    for tokens in chain(contents.pool, waiting, contents.skipped):
        if placed[tokens] > 0:
            placed[tokens] -= 1
        else:
            yield Entry(Sentence(tokens), "unchecked")


def _made_up(name: str, entries: Iterable[Entry]) -> Iterator[Text]:
    rest, number = iter(entries), 1
    while some := list(islice(rest, _SENTENCES_IN_TEXT)):
        yield Text(name if number == 1 else f"{name}_{number}", None, some)
        number += 1


def with_predictions(
    texts: Iterable[Text], model: Model, workers: Workers = here
) -> Iterator[Text]:
    """The same texts, with the model's tagging for each unchecked sentence."""
    rest = iter(texts)
    while some := list(_up_to(rest, _TOKENS_AT_ONCE)):
        wanted = (
            e.sentence.tokens for text in some for e in text.entries if e.standing == "unchecked"
        )
        tagged = chain.from_iterable(workers(model.tag_with_confidence, Corpus.of(wanted)))
        for text in some:
            entries = list(text.entries)
            for number, entry in enumerate(entries):
                if entry.standing == "unchecked":
                    sentence, confidences = next(tagged)
                    entries[number] = Entry(sentence, "predicted", entry.placed, confidences)
            yield replace(text, entries=entries)


def _up_to(texts: Iterator[Text], tokens: int) -> Iterator[Text]:
    for text in texts:
        yield text
        if (tokens := tokens - sum(len(entry.sentence) for entry in text.entries)) <= 0:
            return


def tally(texts: Iterable[Text], counts: Counter[str]) -> Iterator[Text]:
    """Counts sentences by standing, and predicted chunks, as the texts go by."""
    for text in texts:
        counts.update(entry.standing for entry in text.entries)
        counts["predicted chunks"] += sum(len(entry.confidences) for entry in text.entries)
        progress.report(f"Writing sentence {counts.total() - counts['predicted chunks']:,}")
        yield text


def only_unchecked(texts: Iterable[Text], whole_documents: bool) -> Iterator[Text]:
    """What is left to tag. With `whole_documents`, checked sentences stay in for their context."""
    for text in texts:
        entries = [entry for entry in text.entries if entry.standing == "unchecked"]
        if entries:
            yield text if whole_documents else replace(text, entries=entries)


def from_inputs(documents: Iterable[Document]) -> Iterator[Text]:
    """New text to tag."""
    for document in documents:
        entries = [Entry(Sentence(sentence.tokens), "unchecked") for sentence in document.sentences]
        if document.text is None:
            yield from _made_up(document.name, entries)
        else:
            pairs = zip(entries, document.extents, strict=True)
            placed = [replace(e, placed=Placed(e.sentence.tokens, extents)) for e, extents in pairs]
            yield Text(document.name, document.text, placed)
