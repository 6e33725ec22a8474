"""Reading files that a test has made, and made-up documents to put in them."""

import json
from typing import NamedTuple

from hypothesis import strategies as st

from pal.formats.readers.registry import Reader
from pal.formats.standoff.marks import Findings
from pal.text.sentences import Sentence, Span
from tests.helpers import STYLE, TYPES


class Read(NamedTuple):
    sources: list
    findings: Findings

    @property
    def only(self):
        (source,) = self.sources
        return source

    @property
    def notes(self):
        return "\n".join(self.findings.notes)


def read_all(folder, files, types=TYPES, resolve=False, problems=False, **options):
    """Writes the files, and reads the first. There must be `problems` just if that says so."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    reader = Reader(STYLE, types, Findings(resolve), **options)
    sources = list(reader.sources([folder / next(iter(files))]))
    assert bool(reader.findings.problems) == problems, reader.findings.problems
    assert reader.bytes_read == reader.bytes_total
    return Read(sources, reader.findings)


def read(folder, name, content, **options):
    return read_all(folder, {name: content}, **options)


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def spans(source):
    return [(*extent, mark.type) for mark in source.marks for extent in mark.fragments]


def phrases(source):
    """The type and text of each chunk and mark, whether the source came as text or as tokens."""
    chunks = [
        (span.type, sentence.phrase(span))
        for sentence in source.sentences
        for span in sentence.spans
    ]
    return chunks + [(mark.type, mark.text) for mark in source.marks]


def related(source):
    """Each relation's type, and the texts of the spans that it joins."""
    texts = {mark.id: mark.text for mark in source.marks}
    return [(r.type, *(texts.get(id_, id_) for _, id_ in r.arguments)) for r in source.relations]


WORDS = [
    "took",
    "Åsa",
    "cafe\u0301",
    "😀",
    "👩‍🔬",
    "青禾",
    "हिन्दी",
    "2,5",
    '"',
    ",",
    "#",
    "O",
    "a|b",
    "_",
]
WORDS += ["x;y", "\\", "[1]", "*", "->", "NA", "it's", "."]


@st.composite
def documents(draw, gaps=(" ", " ", "\n", "\r\n", "\t", "\u00a0", "  ")):
    """A text, and at least one span on its words. They may nest, overlap and repeat."""
    words = ["Ask", *draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=8)), "now"]
    text, extents = "", []
    for word in words:
        text += draw(st.sampled_from(gaps)) if text else ""
        extents.append((len(text), len(text) + len(word)))
        text += word
    places = st.integers(0, len(words) - 1)
    chosen = draw(
        st.lists(st.tuples(places, places, st.sampled_from(TYPES)), min_size=1, max_size=4)
    )
    return text, [(extents[min(a, b)][0], extents[max(a, b)][1], type_) for a, b, type_ in chosen]


@st.composite
def tagged(draw):
    """Sentences with awkward tokens, of which the first has a chunk."""
    found = [Sentence(("She", "took", "it", "at", "six"), (Span(2, 3, "drug"),))]
    for words in draw(
        st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=5), max_size=3)
    ):
        chunks, at = [], 0
        while at < len(words):
            end = draw(st.integers(at + 1, len(words)))
            if type_ := draw(st.sampled_from([None, *TYPES])):
                chunks.append(Span(at, end, type_))
            at = end
        found.append(Sentence(tuple(words), tuple(chunks)))
    return [*found, Sentence(("No", "more", "."))]
