"""spaCy's DocBin: documents with their entities, or with a group of spans."""

import zlib
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from pal import limits
from pal.annotation.records import Details, Link, Relation
from pal.errors import PalError
from pal.formats.readers import tokens
from pal.formats.readers.features import details_of
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import between
from pal.formats.readers.span_lists import type_name
from pal.formats.readers.versions import annotated, of_folder_if_alone
from pal.formats.sources import Source
from pal.formats.standoff.brat import lay_out
from pal.formats.standoff.marks import Mark
from pal.formats.standoff.tasks import checked_text
from pal.text.sentences import Span

_KIND = "spaCy document"
_USUAL_GROUP = "sc"
_EXPORTED = {"document", "checked", "confidences"}  # in the user data of PAL's own export
_EXTENSION = "._."  # begins the key of a custom attribute, which goes on with its name and place


def recognises(file: InputFile) -> bool:
    return file.suffix == ".spacy" and file.path.stat().st_size > 0


def read(file: InputFile) -> Iterator[Source]:
    docs = _docs(file)
    if docs and all(doc.user_data.keys() >= _EXPORTED for doc in docs):
        return _exported(file, docs)
    groups = {key for doc in docs for key, group in doc.spans.items() if len(group)}
    has_entities = any(doc.ents for doc in docs)
    group = min(groups) if len(groups) == 1 and not has_entities else _USUAL_GROUP
    if others := sorted(groups - {group}):
        file.note(f"the span groups {', '.join(others)} are not read. Name one {_USUAL_GROUP!r}.")
    return of_folder_if_alone(
        _source(file, doc, number, group if group in groups else "", has_entities)
        for number, doc in enumerate(docs, 1)
    )


def _docs(file: InputFile) -> list[Any]:
    data = file.path.read_bytes()
    try:
        size, most, unpacker = 0, limits.unpacked_bytes(len(data)), zlib.decompressobj()
        for at in range(0, len(data), 10_000):
            if (size := size + len(unpacker.decompress(data[at : at + 10_000]))) > most:
                raise PalError(f"{file.path} unpacks to over {most:,} bytes. Split it.")
        if not find_spec("spacy"):
            raise PalError(f"{file.path} needs spaCy. In PAL's folder, run: pip install '.[spacy]'")
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab

        return list(DocBin().from_bytes(data).get_docs(Vocab()))
    except (zlib.error, ValueError, LookupError, TypeError):
        raise PalError(f"{file.path} is not a DocBin that spaCy can read.") from None


def _source(file: InputFile, doc: Any, number: int, group: str, has_entities: bool) -> Source:
    where, name = f"{file.path}, document {number}", f"{file.name}_{number}"
    fields = {k: v for k, v in doc.user_data.items() if isinstance(k, str) and _is_plain(v)}
    fields |= {"cats": doc.cats} if doc.cats else {}
    text = checked_text(doc.text, where)
    source = Source(name, _KIND, file.path, text, fields=fields, table=file.name)
    spans = {(s.start, s.end, s.label_): s for s in (*doc.spans.get(group, ()), *doc.ents)}
    values: dict[tuple[int, int], list[tuple[str, Any]]] = {}
    extents = {(span.start_char, span.end_char) for span in spans.values()}
    relations: list[Relation] = []
    for key, value in doc.user_data.items():
        is_custom = isinstance(key, tuple) and key[0] == _EXTENSION
        if is_custom and key[2:4] in extents and _is_plain(value):
            values.setdefault(key[2:4], []).append((key[1], value))
        elif is_custom and key[1] == "rel" and isinstance(value, dict):
            relations = list(_relations(value, {place[0]: n for n, place in enumerate(spans)}))
        elif value and key not in fields:
            file.note(f"the user data {key[1] if is_custom else key!r} is not read.")
    marks = []
    for id_, span in enumerate(spans.values()):
        extent = span.start_char, span.end_char
        links = Details(links=(Link("", span.kb_id_),) * (span.kb_id_ not in ("", "NIL")))
        details = details_of(values.get(extent, ())).plus(links)
        type_ = type_name(span.label_) or group
        marks.append(Mark(where, type_, (extent,), "", f"T{id_}", details))
    # spaCy tells a word outside any entity from one of which nobody knows.
    is_read = group in doc.spans or (has_entities and doc.has_annotation("ENT_IOB"))
    source = annotated(file, source, marks, relations, is_read=is_read)
    if source.checked and not group and doc.has_annotation("ENT_IOB"):
        unknown = [(t.idx, t.idx + len(t)) for t in doc if not (t.ent_iob or t.is_space)]
        if unknown and not _takes_partial(file, name):
            return replace(source, unchecked=unknown, has_stray_guesses=True)
    return source


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _relations(scores: dict[Any, Any], ids: dict[int, int]) -> Iterator[Relation]:
    """Yield relations as spaCy's tutorial stores them: by the first tokens of two entities."""
    pairs = (pair for pair in scores.items() if isinstance(pair[1], dict) and len(pair[0]) == 2)
    related = ((ends, type_) for ends, types in pairs for type_ in types if types[type_] == 1)
    for number, (ends, type_) in enumerate(related, 1):
        yield between(f"R{number}", type_, f"T{ids.get(ends[0])}", f"T{ids.get(ends[1])}")


def _takes_partial(file: InputFile, name: str) -> bool:
    if is_taken := file.options.guesses_are_checked or file.options.suggestions:
        return is_taken
    heading = "Taken as not yet annotated: the sentences with words that have no tag, in {}"
    file.tally.add(heading, "document", name, "Add --checked if nothing is missing there.")
    return False


def _exported(file: InputFile, docs: list[Any]) -> Iterator[Source]:
    """Read PAL's own export as tokens, like a column file, since it has only parts of documents."""

    def alike(doc: Any) -> tuple[str, bool, str]:
        standing = doc.user_data.get("standing", tokens.standing_by_name(file))
        return doc.user_data["document"], doc.user_data["checked"], standing

    for (name, is_checked, standing), run in groupby(docs, alike):
        is_taken = is_checked or file.takes_guesses("document", name)
        is_taken = is_taken and not file.options.ignore_labels
        part, partial = tokens.Part(name), []
        for sentence in (sentence for doc in run for sentence in doc.sents):
            at, before = sentence.start, len(part.sentences)
            spans = (Span(e.start - at, e.end - at, e.label_) for e in sentence.ents if is_taken)
            part.add(str(file.path), [token.text for token in sentence], list(spans))
            if len(part.sentences) > before and not all(token.ent_iob for token in sentence):
                partial.append(before)
        source = tokens.source_of(file, part, "file of tagged sentences", is_taken, False)
        if partial and is_taken and not _takes_partial(file, name):
            placed = lay_out(part.sentences)[1]
            unchecked = [(placed[n].extents[0][0], placed[n].extents[-1][1]) for n in partial]
            source = replace(source, unchecked=unchecked)
        yield tokens.set_apart(source, standing)
