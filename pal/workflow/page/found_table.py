"""What a search finds, as the table of mentions. It has only what the viewer's `Lines` show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from msgspec import structs

from pal.annotation import records
from pal.annotation.layers import Usage
from pal.errors import PalError
from pal.formats.corpora import Entry, Standing, Target, Text
from pal.formats.exports.mention_table import MentionTable
from pal.formats.exports.mentions import described, on_text
from pal.formats.tables.csv_writing import csv_lines
from pal.project import ids
from pal.project.library import Identity
from pal.text.sentences import Sentence
from pal.workflow.output.placing import placed_in
from pal.workflow.output.tables import for_table
from pal.workflow.page.book import AnswerBook
from pal.workflow.page.lines import Line
from pal.workflow.page.search import Mention, Query, fitting_documents, search

MOST_FOUND = 20_000  # since everyone else waits while the table is made
_Wanted = dict[str, list[records.Mention]]  # by sentence. A phrase that is not marked has no type.


def found_as_csv(book: AnswerBook, query: Query) -> str:
    hits = list(islice(search(book.lines, query), MOST_FOUND + 1))
    if len(hits) > MOST_FOUND:
        raise PalError(
            f"That is more than {MOST_FOUND:,} mentions, so narrow the search. For all of them, "
            "use: pal export --format mentions"
        )
    with_hits = list(_texts(book, hits, query))
    texts, view = [text for text, _ in with_hits], book.contents.view
    # The view's usage is that of when the project was last read.
    usage = Usage.of(e.annotation for text in texts for e in text.entries if e.annotation)
    fields, has_groups = (n for t in texts for n in t.fields), any(t.group for t in texts)
    target = for_table(Target(Path(), "checked", ()), view, [view.usage, usage], fields, has_groups)
    table = MentionTable(target)
    rows = chain.from_iterable(table.rows_of(text, only) for text, only in with_hits)
    return "".join(csv_lines(table.columns, rows))


def _texts(book: AnswerBook, hits: list[Mention], query: Query) -> Iterator[tuple[Text, set[int]]]:
    """Yield each document, and then each sentence of none, as `_with_found` returns it."""
    library, wanted = book.lines.library, _Wanted()
    by_text: dict[str, dict[str, Line]] = defaultdict(dict)
    for hit in hits:
        phrase = records.Mention("", ((hit.start, hit.end),))
        wanted.setdefault(hit.line.id, []).extend(hit.marked or [phrase])
        by_text["" if hit.line.row is None else ids.stem(hit.line.id)][hit.line.id] = hit.line
    documents = [identity for identity in library.records if identity[1] in by_text]
    if book.viewer.is_confined:  # the page has only the first of the documents that share a text
        documents = [i for i in documents if i == library.first_document(i[1])]
    else:
        documents = list(fitting_documents(library, documents, query))
    for identity in documents:
        text = _document(book, identity, list(by_text[identity[1]].values()), wanted)
        yield _with_found(text, wanted)
    for line in by_text[""].values():
        yield _with_found(Text("", None, [_entry(book, line, wanted)]), wanted)


def _document(book: AnswerBook, identity: Identity, shown: Sequence[Line], wanted: _Wanted) -> Text:
    """Return a document with the `shown` lines, or with all if layout or relations need them."""
    lines, document = book.lines, book.lines.library.document(identity)
    if document.text is None or any(m.id for line in shown for m in wanted[line.id]):
        shown = list(map(lines.at, lines.rows(document.key)))
    in_order = sorted(shown, key=lambda line: ids.stretch(line.id))
    entries = placed_in(document, ((n.ref, _entry(book, n, wanted)) for n in in_order), set())
    facts = document.fields, document.group
    return Text(document.name, document.text, list(entries), *facts, original=document.original)


def _entry(book: AnswerBook, line: Line, wanted: _Wanted) -> Entry:
    said = book.lines.annotation(line)
    phrases = (mention for mention in wanted.get(line.id, ()) if not mention.type)
    said = structs.replace(said, mentions=(*said.mentions, *phrases))
    entry = Entry(Sentence(line.ref.tokens), _standing(book, line), id=line.id)
    # As drafts, the mentions of an unchecked sentence get no confidence.
    if not entry.by_person:
        return replace(entry, drafts=said)
    return replace(entry, annotation=said, layers=said.layers)


def _standing(book: AnswerBook, line: Line) -> Standing:
    """Return a line's standing. Whoever sees only their own version learns of no dispute."""
    is_viewers = book.viewer.is_confined or line.is_second
    if line.state != "labelled" or (line.id in book.disputes and not is_viewers):
        return "unchecked"
    paths = (book.contents.filing.paths.get(label.slot) for label in book.ledger.labels(line.id))
    if any(path and path.parent == book.project.evaluation_dir for path in paths):
        return "test"
    return "held_out" if line.is_held else "checked"


def _with_found(text: Text, wanted: _Wanted) -> tuple[Text, set[int]]:
    """Return the text as a writer takes it, with the numbers that the found mentions have there."""
    text = described(text)
    content, pairs = text.laid_out()
    places = set()
    for entry, placed in pairs:
        for mention in wanted.get(entry.id, ()):
            (mark,), _ = on_text(content, [(records.Annotation((mention,)), placed, None)])
            # Only its start is known, if it goes on in the next sentence.
            places.add((mark.type, min(mark.fragments)[0] if mention.is_part else mark.fragments))
    numbers = (
        number
        for number, mark in enumerate(text.mentions)
        if (mark.type, mark.fragments) in places or (mark.type, min(mark.fragments)[0]) in places
    )
    return text.as_it_came(), set(numbers)
