"""Matching the labelled files to the ledger, and saying as judgements what a hand has changed."""

from collections import defaultdict, deque
from collections.abc import (
    Callable,
    Container,
    Hashable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from dataclasses import dataclass
from itertools import groupby

from msgspec.structs import replace

from pal.project import ids
from pal.project.cases import rival_labels
from pal.project.claims import Claims
from pal.project.events import Edited, Judgement, Ref, Slot, VersionKey
from pal.project.labelled_files import LabelledFile
from pal.project.ledger import Ledger
from pal.project.library import Library
from pal.project.opinions import looked_for
from pal.project.pool import Pool
from pal.project.reconcile.realign import left_over, realign
from pal.project.reconcile.versions import carried, inheriting, rejoined
from pal.project.register import Register
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence

_MOST_TRIED = 2_500  # pairs of a lost sentence and a new line; a hand makes far fewer
_MOST_ALL_EDITED = 4  # sentences; a longer file with none that is known is new, not renamed


@dataclass(eq=False, slots=True)
class _Line:
    """A sentence in a file, and what it has turned out to be."""

    labelled_file: LabelledFile
    sentence: Sentence
    judgement: Judgement | None = None
    sources: Sequence[Judgement] = ()  # what it was made from, if it has no place in a document
    neighbours: Sequence[Judgement] = ()  # that stood there, if they were too many to compare
    pieces: Sequence[Judgement] = ()  # what it was made from in its document


def reconcile_labels(
    labelled_files: Sequence[LabelledFile],
    ledger: Ledger,
    library: Library,
    pool: Corpus,
    types: tuple[str, ...],
) -> Edited:
    """Fill in each file's slots, and return the event that the ledger needs for them to hold."""
    expected: dict[str, list[Judgement]] = defaultdict(list)
    for judgement in ledger.standing.values():
        expected[judgement.file].append(judgement)
    expected.pop("", None)
    lines: list[_Line] = []
    for labelled_file in labelled_files:
        filed, sentences = expected.get(labelled_file.name, []), labelled_file.columns.sentences
        is_same = [(j.tokens, j.spans) for j in filed] == [(s.tokens, s.spans) for s in sentences]
        if is_same and ledger.types.issuperset(types):
            labelled_file.slots = [
                judgement.slot for judgement in expected.pop(labelled_file.name, [])
            ]
        else:
            lines += [_Line(labelled_file, sentence) for sentence in sentences]
    lost = _match(lines, [judgement for filed in expected.values() for judgement in filed])
    returning = [j for j in ledger.withdrawn.values() if j.file and not ledger.is_judged(j.id)]
    if lines:
        _pair(lines, _folded(ledger), _whole_key)
    recut = _restore(lines, lost, returning, types)
    recut |= _realign(lines, [j for j in lost if j.id not in recut], expected, library)
    _match(lines, list({judgement.id: judgement for judgement in returning}.values()))
    present = [line.judgement for line in lines if line.judgement] if recut else []
    parts = left_over([j for j in lost if j.id in recut], present)
    rest = _match(lines, [_judgement(part, old.file, old.types) for old, part in parts])
    if new := [line for line in lines if not line.judgement]:
        _claim(new, Pool(pool, Register(library, ledger)), types)
    judgements = {judgement.slot: judgement for judgement in _revise(lines, ledger, types)}
    opinions, retracted = list[Judgement](), dict[VersionKey, None]()
    for line in lines if ledger.opinions else ():
        sources = [j for j in line.sources if ids.is_bare(j.id)]
        if line.judgement and (
            old := [opinion for j in sources for opinion in ledger.opinions.on(j.id)]
        ):
            slot = line.judgement.slot
            judgements[slot], versions = carried(judgements[slot], sources, ledger.opinions, types)
            opinions += versions
            retracted |= dict.fromkeys(opinion.version_key for opinion in old)
    kept = {line.judgement.slot for line in lines if line.judgement}
    withdrawn = [judgement for judgement in lost if judgement.slot not in kept]
    staying = {id_ for id_, _ in kept}
    opinions += _second_labels(withdrawn, ledger)
    return Edited(
        judgements=tuple(judgements.values()),
        opinions=tuple(opinions),
        retracted=tuple(retracted),
        withdrawn=tuple(judgement.slot for judgement in withdrawn),
        recut=tuple(sorted(recut - staying)),
        pooled=tuple(judgement.ref for judgement in rest),
        dropped=tuple(j.id for j in withdrawn if _is_deleted(j, ledger) and j.id not in staying),
    )


def _second_labels(withdrawn: list[Judgement], ledger: Ledger) -> Iterator[Judgement]:
    """Yield as opinions the withdrawn labels whose sentence keeps another clone's.

    The clone that folded the two may have committed its files without its record of that.
    """
    gone = {judgement.slot for judgement in withdrawn}
    for id_ in sorted({id_ for id_, _ in gone if len(ledger.labels(id_)) > 1}):
        if staying := next((j for j in ledger.labels(id_) if j.slot not in gone), None):
            yield from (rival for rival in rival_labels(staying, ledger) if rival.slot in gone)


def _folded(ledger: Ledger) -> dict[Slot, Judgement]:
    """Return the labels that left the files to become opinions, as a commit may lack the files."""
    return {
        slot: judgement
        for slot, judgement in ledger.withdrawn.items()
        if slot not in ledger.standing
        and judgement.id in ledger.labelled
        and any(opinion.slot == slot for opinion in ledger.opinions.on(judgement.id))
    }


def _is_deleted(judgement: Judgement, ledger: Ledger) -> bool:
    """Whether a sentence goes with its label: it is in no document, and has no second label."""
    return ids.is_bare(judgement.id) and len(ledger.labels(judgement.id)) == 1


def _restore(
    lines: list[_Line], lost: list[Judgement], returning: list[Judgement], types: tuple[str, ...]
) -> set[str]:
    """Take new lines for the sentences that lost ones were once cut from. Returns the ids recut."""
    new = [line for line in lines if not line.judgement]
    tokens, by_text = {line.sentence.tokens for line in new}, defaultdict(list)
    for piece in (piece for piece in lost if not ids.is_bare(piece.id)):
        by_text[ids.stem(piece.id)].append(piece)
    pieces = {
        old: cut
        for old in returning
        if old.tokens in tokens
        and (cut := [j for j in by_text[ids.stem(old.id)] if ids.overlap(j.id, old.id)])
    }
    _match(new, list({old.id: old for old in pieces}.values()))
    recut = set()
    for line in new:
        if old := line.judgement:
            line.judgement = rejoined(old, pieces[old], types)
            recut |= {piece.id for piece in pieces[old]}
    return recut


def _match(lines: list[_Line], judgements: list[Judgement]) -> list[Judgement]:
    """Pair lines with judgements of the same tokens, surest first. Returns those left over."""
    left = {judgement.slot: judgement for judgement in judgements}
    _pair_in_order(lines, left)
    _pair(lines, left, _whole_key)
    _pair(lines, left, lambda file, said: (said.tokens, said.spans))
    _pair(lines, left, lambda file, said: (file, said.tokens))
    _pair(lines, left, lambda file, said: said.tokens)
    return list(left.values())


def _whole_key(file: str, labelled: Judgement | Sentence) -> Hashable:
    return file, labelled.tokens, labelled.spans


def _pair_in_order(lines: list[_Line], left: dict[Slot, Judgement]) -> None:
    """Pair the copies of a sentence in order, where their file has as many as before."""
    before: dict[Hashable, list[Judgement]] = defaultdict(list)
    for judgement in left.values():
        before[judgement.file, judgement.tokens].append(judgement)
    now: dict[Hashable, list[_Line]] = defaultdict(list)
    for line in lines if left else ():
        if not line.judgement:
            now[line.labelled_file.name, line.sentence.tokens].append(line)
    for key, copies in now.items():
        if len(copies) == len(before.get(key, ())):
            for line, judgement in zip(copies, before[key], strict=True):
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
        if not line.judgement and (
            candidates := waiting.get(key(line.labelled_file.name, line.sentence))
        ):
            line.judgement = left.pop(candidates.popleft().slot)


def _realign(
    lines: list[_Line],
    lost: list[Judgement],
    files: Mapping[str, list[Judgement]],
    library: Library,
) -> set[str]:
    """Take new lines for the lost sentences that they were made from. Returns the ids recut."""
    left = {judgement.slot: judgement for judgement in lost}
    recut: set[str] = set()

    def fit(old: list[Judgement], run: list[_Line]) -> None:
        old = [judgement for judgement in old if judgement.slot in left]
        new = [line for line in run if not line.judgement]
        refs = realign(library, old, [line.sentence.tokens for line in new]) if old and new else []
        pieces = [(line, ref) for line, ref in zip(new, refs, strict=False) if ref]
        by_text = defaultdict(list)
        for judgement in old:
            by_text[ids.stem(judgement.id)].append(judgement)
        for line, ref in pieces:
            sources = [j for j in by_text[ids.stem(ref.id)] if ids.overlap(j.id, ref.id)]
            line.judgement = _judgement(ref, sources[0].file, looked_for(sources))
            line.pieces = sources
            for judgement in sources:
                left.pop(judgement.slot, None)
                recut.add(judgement.id)

    gaps = _gaps(files.values(), left)
    runs = list(_runs(lines, files)) if lost else []
    # The ledger does not follow the order of a file that has been rearranged or recut before.
    # So where it is cheap, lost neighbours in the document are tried too, and then the whole file.
    few = _neighbours(lost) if len(lost) ** 2 <= _MOST_TRIED else []
    around = {judgement.slot: neighbours for neighbours in few for judgement in neighbours}
    for after, _, run in runs:
        there = (j for old in gaps.get(after, ()) for j in around.get(old.slot, [old]))
        fit(list({judgement.slot: judgement for judgement in there}.values()), run)
    for after, origins, run in runs:
        new = [line for line in run if not line.judgement]
        if len(new) * len(left) > _MOST_TRIED:
            # Too many to compare, so each stands for all that were there.
            kinds = list({judgement.types: judgement for judgement in gaps.get(after, ())}.values())
            for line in new:
                line.neighbours = kinds
        elif new:
            old = [judgement for judgement in left.values() if judgement.file in origins]
            for neighbours in _neighbours(old):
                fit(neighbours, new)
            for line in new:
                line.sources = [j for j in old if j.slot in left and _is_made_from(line, j)]
    return recut


def _gaps(
    files: Iterable[list[Judgement]], lost: Container[Slot]
) -> dict[Hashable, list[Judgement]]:
    """Return the lost judgements by what stood before them: a slot, or the start of a file."""
    gaps = defaultdict(list)
    for filed in files:
        after: Hashable = filed[0].file
        for judgement in filed:
            if judgement.slot in lost:
                gaps[after].append(judgement)
            else:
                after = judgement.slot
    return gaps


def _runs(
    lines: list[_Line], files: Mapping[str, list[Judgement]]
) -> Iterator[tuple[Hashable, set[str], list[_Line]]]:
    """Yield each run of new lines, with what stands before it and its file's former names."""
    gone = files.keys() - {line.labelled_file.name for line in lines}
    by_letters = {_letters(files[name]): name for name in sorted(gone)}
    for labelled_file, group in groupby(lines, lambda line: line.labelled_file):
        in_file = list(group)
        names = [line.judgement.file for line in in_file if line.judgement]
        origins = {labelled_file.name, *names}
        if not names and labelled_file.name not in files:
            if by_letters and (name := by_letters.get(_letters(labelled_file.columns.sentences))):
                origins.add(name)
            elif len(in_file) <= _MOST_ALL_EDITED:
                origins = set(files)
        after: Hashable = (
            labelled_file.name if labelled_file.name in files or not names else names[0]
        )
        for judgement, run in groupby(in_file, lambda line: line.judgement):
            if judgement:
                after = judgement.slot
            else:
                yield after, origins, list(run)


def _letters(sentences: Iterable[Judgement | Sentence]) -> str:
    """Return what is the same in two files of one text, however it is cut and ordered."""
    return "".join(sorted("".join(ids.characters(sentence.tokens) for sentence in sentences)))


def _neighbours(judgements: list[Judgement]) -> list[list[Judgement]]:
    """Return the judgements of documents' sentences, in runs that follow each other there."""
    runs: list[list[Judgement]] = []
    placed = (judgement for judgement in judgements if not ids.is_bare(judgement.id))
    for judgement in sorted(placed, key=lambda j: (ids.stem(j.id), ids.stretch(j.id))):
        if not runs or not ids.adjoins(runs[-1][-1].id, judgement.id):
            runs.append([])
        runs[-1].append(judgement)
    return runs


def _is_made_from(line: _Line, old: Judgement) -> bool:
    """Whether they share half of the shorter one's tokens."""
    one, other = set(line.sentence.tokens), set(old.tokens)
    return 2 * len(one & other) >= min(len(one), len(other))


def _claim(new: list[_Line], pool: Pool, types: tuple[str, ...]) -> None:
    """Give ids to lines that are new to the ledger."""
    sentences = [line.sentence.tokens for line in new]
    batches = pool.register.ledger.open_batches
    sent_with = {offer.id: batch.sent.types for batch in batches for offer in batch.offers}
    in_file = _types_by_file(new)
    by_file = {
        labelled_file: tuple(dict.fromkeys([*types, *marked]))
        for labelled_file, marked in in_file.items()
    }
    refs = Claims(pool, sentences).take(sentences)
    for line, ref in zip(new, refs, strict=True):
        if earlier := line.sources or line.neighbours:
            line.judgement = _judgement(ref, earlier[0].file, looked_for(earlier))
        else:
            checked = sent_with.get(ref.id, by_file[line.labelled_file])
            line.judgement = _judgement(ref, line.labelled_file.name, checked)


def _judgement(ref: Ref, file: str, types: tuple[str, ...]) -> Judgement:
    return Judgement(ref.id, ref.tokens, ref.edges, file, (), types, "hand")


def _types_by_file(lines: list[_Line]) -> dict[LabelledFile, list[str]]:
    labelled_files = dict.fromkeys(line.labelled_file for line in lines)
    return {
        labelled_file: sorted(
            {span.type for sentence in labelled_file.columns.sentences for span in sentence.spans}
        )
        for labelled_file in labelled_files
    }


def _revise(lines: list[_Line], ledger: Ledger, types: tuple[str, ...]) -> list[Judgement]:
    """Return the judgements that differ from the ledger's, and fill in the files' slots.

    A file that has chunks of a type when the settings first list it was annotated for that type.
    """
    added = {type_.casefold() for type_ in types if type_ not in ledger.types}
    in_file = _types_by_file(lines) if added else {}
    annotated_for = {
        s: [t for t in marked if t.casefold() in added] for s, marked in in_file.items()
    }
    revised = []
    for line in lines:
        assert line.judgement
        new, spans = line.judgement, line.sentence.spans
        marked = annotated_for.get(line.labelled_file, [])
        if new.spans != spans:
            had = {span.type for old in (*line.pieces, *line.sources) for span in old.spans}
            marked = marked + [s.type for s in spans if s not in new.spans and s.type not in had]
            new = replace(new.with_only(line.sentence), source="hand", annotator="")
        # What stands in the same place is inherited as the event is recorded, but these are not.
        earlier = line.sources or [line.judgement] * (line.judgement.slot not in ledger.standing)
        if new is not line.judgement or line.sources:
            new = inheriting(new, earlier, types)
        if more := [type_ for type_ in marked if type_ not in new.types]:
            new = replace(new, types=tuple(dict.fromkeys([*new.types, *more])))
        line.labelled_file.slots.append(new.slot)
        if ledger.standing.get(new.slot) != new:
            revised.append(new)
    return revised
