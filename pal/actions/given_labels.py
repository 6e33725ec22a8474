"""The annotations that come with added documents."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import structs

from pal.actions import layers
from pal.actions.extras import describe
from pal.actions.intake import Intake
from pal.errors import counted, listed
from pal.formats import inputs
from pal.project import events, ids
from pal.project.annotators import as_known
from pal.project.contents import Contents
from pal.project.documents import laid_end_to_end
from pal.project.events import Hold, Judgement, Layer, Ref
from pal.project.index import Head
from pal.project.opinions import as_opinion
from pal.project.store import records
from pal.text.placed import Extent
from pal.text.sentences import from_text


class GivenLabels:
    """Turns the annotations that come with documents into an event."""

    def __init__(self, contents: Contents, stem: str, intake: Intake, annotator: str) -> None:
        self._annotator = annotator
        names = {given.source.annotator for given in intake.annotated} - {""}
        # One user's number in an export says no more than no name does.
        self._names = {n: as_known(n, contents.ledger.annotators) for n in names if len(names) > 1}
        self._first: dict[str, str] = {}  # who has labelled each text in this addition
        self._versions: dict[tuple[str, str], list[Judgement]] = defaultdict(list)
        for opinion in contents.ledger.opinions if self._names else ():
            self._versions[ids.stem(opinion.id), opinion.annotator].append(opinion)
        self.opinions: list[Judgement] = []
        self.project = project = contents.project
        self.training_file = project.relative(project.column_file(project.labelled_dir, stem))
        self.test_file = project.relative(project.column_file(project.evaluation_dir, stem))
        self.judgements: list[Judgement] = []
        self.layers: dict[str, Layer] = {}
        self.holds: dict[Hold, None] = {}
        self._sources: dict[Path, None] = {}
        self._clashing: list[str] = []
        self._layers: dict[str, dict[str, Layer]] = defaultdict(dict)  # by text, and by name
        for layer in contents.ledger.layers.values() if intake.annotated else ():
            for key, part in layers.by_text(layer).items():
                self._layers[key][layer.name] = part
        self._by_text: dict[str, list[Judgement]] = defaultdict(list)
        for judgement in contents.ledger.standing.values():
            if judgement.file and not ids.is_bare(judgement.id):
                self._by_text[ids.stem(judgement.id)].append(judgement)
        self._types: dict[Path, set[str]] = defaultdict(set)
        for given in intake.annotated:  # a folder, like a file, was annotated for the types it has
            self._types[given.source.path.parent].update(given.types)

    def take(self, given: inputs.Document, head: Head) -> bool:
        """Take the checked sentences that overlap nothing labelled, and say if anything was new.

        Where the file has several annotators' versions of a text, the later ones become opinions.
        """
        name = self._names.get(given.source.annotator, self._annotator)
        refs, earlier = laid_end_to_end(head.key, from_text(given.tokens)), self._by_text[head.key]
        labelled = _coverage(earlier, ids.stretch(refs[-1].id)[1])
        types = tuple(
            dict.fromkeys(
                [*self.project.settings.types, *sorted(self._types[given.source.path.parent])]
            )
        )
        new, again = list[Judgement](), dict[int, Judgement]()
        for number in sorted(given.checked):
            ref, file = refs[number], self.test_file if number in given.test else self.training_file
            unknown = given.unknown.get(number)
            checked_for = (
                tuple(type_ for type_ in types if type_ not in unknown) if unknown else types
            )
            spans = given.spans.get(number, ())
            judgement = Judgement(ref.id, ref.tokens, (), file, spans, checked_for, "file", name)
            if labelled.find(1, *ids.stretch(ref.id)) < 0:
                new.append(judgement)
            else:
                again[number] = judgement
        versions = self._versions[head.key, name]
        if again and not versions and self._first.get(head.key, name) != name:
            self._take_version(given, head, refs, list(again.values()))
            return True
        covered = _coverage(list(again.values()), len(labelled))
        standing = {mark for mark in _marks(versions or earlier) if covered[mark[0][0]]}
        if is_clash := set(_marks(list(again.values()))) != standing:
            self._clashing.append(head.name)
        left_out = again if is_clash else {}
        has_extras = not versions and self._take_extras(given, head, refs, left_out, new)
        if new:
            self._first[head.key] = name
        if len(apart := given.test | given.held_out) < len(refs):
            self.holds |= {Hold(head.key, ids.stretch(refs[n].id)): None for n in sorted(apart)}
        if new or has_extras:
            self._sources[given.source.path] = None
        earlier += new
        self.judgements += new
        return bool(new) or has_extras

    def _take_version(
        self, given: inputs.Document, head: Head, refs: list[Ref], judgements: list[Judgement]
    ) -> None:
        name = judgements[0].annotator
        self._versions[head.key, name] = list(map(as_opinion, judgements))
        self.opinions += self._versions[head.key, name]
        if given.extras:
            details = tuple(given.extras), tuple(given.source.relations)
            sentences, numbers = tuple(ref.id for ref in refs), tuple(range(len(refs)))
            layer = Layer(f"{head.key} {name}", sentences, *details, name, numbers)
            self.layers[layer.name] = layer

    def _take_extras(
        self,
        given: inputs.Document,
        head: Head,
        refs: list[Ref],
        left_out: dict[int, Judgement],
        labelled: list[Judgement],
    ) -> bool:
        """Add the given extras to the text's. In newly `labelled` text they replace the old."""
        extras = tuple(extra for extra in given.extras if extra.pieces[0].sentence not in left_out)
        parts = self._layers[head.key]
        if not (extras or (head.key in parts and labelled)):
            return False
        new = Layer(head.key, tuple(ref.id for ref in refs), extras, tuple(given.source.relations))
        result, before = new, list(parts.values())
        if before:
            old = parts.get(head.key, Layer(head.key, (), ()))
            fresh = {offset for label in labelled for offset in range(*ids.stretch(label.id))}
            others = [layer for layer in before if layer is not old]
            result = layers.merged(old, new, fresh, others)
            if not left_out and layers.says_more(new, [result, *others]):
                self._clashing.append(head.name)
            if not (labelled or layers.says_more(result, before)):
                return False
        if not before:
            result = structs.replace(
                result, annotator=self._names.get(given.source.annotator, self._annotator)
            )
        self.layers[head.key] = parts[head.key] = result
        return True

    def event(self) -> events.Added:
        relative = self.project.relative
        return events.Added(
            judgements=tuple(self.judgements),
            opinions=tuple(self.opinions),
            layers=tuple(self.layers.values()),
            holds=tuple(self.holds),
            sources={relative(path): records.digest_of(path) or "" for path in self._sources},
        )

    def report(self) -> None:
        self.project.notes.extend(describe(self.layers.values()))
        if self.opinions:
            self.project.notes.append(
                f"Kept beside another's version: {counted(len(self.opinions), 'sentence')}. "
                "What they dispute is not gold until it is settled. See: pal agreement"
            )
        if self._clashing:
            self.project.notes.append(
                f"Some labels of {listed(self._clashing)} are left out: the project has that text "
                "labelled differently, and keeps its own. For a second annotator's version, use: "
                "pal import --annotator NAME"
            )


def _coverage(judgements: Sequence[Judgement], length: int) -> bytearray:
    """For each character of a text, whether one of these sentences has it."""
    covered = bytearray(length)
    for start, end in (ids.stretch(judgement.id) for judgement in judgements):
        covered[start:end] = b"\1" * (end - start)
    return covered


def _marks(judgements: Sequence[Judgement]) -> Iterator[tuple[Extent, str]]:
    for judgement in judgements:
        stretches = judgement.stretches() if judgement.spans else ()
        for start, end, type_ in judgement.spans:
            yield (stretches[start][0], stretches[end - 1][1]), type_
