"""From what each annotator has marked in a text to the sources that a reader yields."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from msgspec.structs import replace

from pal.annotation.records import Relation
from pal.formats.readers import offsets
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import connected
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark

_SHARE_IN_VERSIONS = 0.2  # of the marks, that have an edge in common with another person's


def annotated(
    file: InputFile,
    source: Source,
    marks: Sequence[Mark],
    relations: Sequence[Relation] = (),
    unit: str = offsets.CODE_POINTS,
    is_read: bool = False,
) -> Source:
    """Return a text with its marks. `is_read` says that it is checked even if it has none."""
    text = source.text or ""
    if file.options.ignore_labels or not (marks or text.strip()):
        return source
    placed = offsets.verified(file, marks, text, file.options.offsets or unit)
    return replace(
        source,
        marks=placed,
        relations=connected(file, f"{source.name} in {file.path}", placed, list(relations)),
        checked=file.is_checked(is_read or bool(marks), "document", source.name),
    )


def by_author(file: InputFile, source: Source, authors: dict[str, str]) -> list[Source]:
    """Split a text whose marks, by their ids, are by several people.

    The tool lets them work on one copy. So they have versions only if they have often marked the
    same words, which shows in marks that start or end together.
    """
    marks: dict[str, list[Mark]] = defaultdict(list)
    for mark in source.marks:
        marks[authors[mark.id]].append(mark)
    if len(marks) < 2:
        return [replace(source, annotator=next(iter(marks or authors.values()), ""))]
    makers: dict[tuple[int, int], set[str]] = defaultdict(set)
    edges = {m.id: [(0, m.fragments[0][0]), (1, m.fragments[-1][1])] for m in source.marks}
    for id_, both in edges.items():
        for edge in both:
            makers[edge].add(authors[id_])
    shared = sum(any(len(makers[edge]) > 1 for edge in both) for both in edges.values())
    if shared < _SHARE_IN_VERSIONS * len(edges):
        heading = "Taken as joint work, since several people have marked different words in {}"
        file.tally.add(heading, "document", source.name)
        return [replace(source, annotator=max(marks, key=lambda name: len(marks[name])))]
    relations: dict[str, list[Relation]] = defaultdict(list)
    for relation in source.relations:
        relations[authors[relation.ends[0]]].append(relation)
    return [
        replace(
            source,
            annotator=name,
            marks=made,
            relations=connected(file, source.name, made, relations[name]),
        )
        for name, made in marks.items()
    ]


def each_or_last(file: InputFile, versions: Sequence[Source]) -> Sequence[Source]:
    """Return every annotator's version of a text if that is wanted, and else one in all."""
    versions = [version for version in versions if version.checked] or versions[:1]
    if file.options.each_annotator or len(versions) < 2:
        return versions
    if any(_summary(version) != _summary(versions[0]) for version in versions[1:]):
        problem = (
            f"{file.path}: {versions[0].name} has {len(versions)} annotations that differ, which "
            "pal import would keep as each annotator's version"
        )
        file.options.findings.conflict(problem, "the last taken")
    return versions[-1:]


def _summary(source: Source) -> Counter[object]:
    places = {mark.id: (mark.type, mark.fragments) for mark in source.marks}
    marks = ((mark.type, mark.fragments, mark.details) for mark in source.marks)
    relations = ((r.type, r.details, *map(places.get, r.ends)) for r in source.relations)
    return Counter(chain(marks, relations))


def of_folder_if_alone(sources: Iterable[Source]) -> Iterator[Source]:
    """Give a file's only document its folder, whose other files share its scheme."""
    rest = iter(sources)
    first = list(islice(rest, 2))
    yield from [replace(first[0], folder=first[0].path.parent)] if len(first) == 1 else first
    yield from rest
