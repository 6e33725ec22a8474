"""Taking back an export that someone has corrected. Only what they changed is recorded."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace as changed
from functools import cached_property

from msgspec.structs import replace

from pal.annotation.facts import facts_of
from pal.annotation.layers import reported
from pal.annotation.patching import patched
from pal.annotation.records import Annotation
from pal.errors import NOT_TAKEN, counted, listed, quote
from pal.formats.exports.names import safe_name
from pal.project import events, ids
from pal.project.cases import respelt
from pal.project.claims import Claims
from pal.project.contents import Contents
from pal.project.events import Event, Judgement, Ref, Slot
from pal.project.opinions import looked_for, redrafted, statement
from pal.project.recutting import annotation_on
from pal.workflow.corrections.marks import Correction, Item


class Reimport:
    """What stands in the way of a sentence goes into its correction's findings."""

    def __init__(self, contents: Contents, annotator: str, replacing: bool) -> None:
        self._contents, self._view, self._ledger = contents, contents.view, contents.ledger
        self._annotator, self._replacing, project = annotator, replacing, contents.project
        stem = f"corrected_{project.new_stamp()}"
        folders = project.labelled_dir, project.evaluation_dir
        self._files = [project.relative(project.column_file(folder, stem)) for folder in folders]
        self._tested = {offer.id for offer in self._ledger.waiting("evaluation")}
        self.judgements: dict[Slot, Judgement] = {}
        self.withdrawn: list[Slot] = []
        self.recut: list[str] = []
        self.drafts: list[Judgement] = []
        self._outdated: list[str] = []
        self._newly_disputed: set[str] = set()  # since the export that is being taken
        self._wanted: set[str] = set()  # the file's ids that relations name, and the project lacks

    @property
    def corrected(self) -> int:
        """How many of its judgements revise a label."""
        return sum(file not in self._files for _, file in self.judgements)

    def is_our_export(self, correction: Correction) -> bool:
        """Whether it says that it is this project's export, or else looks like one."""
        if correction.exported_at:
            return self._ledger.since(correction.exported_at) is not None
        return correction.has_marked_stretches

    def placed(self, correction: Correction) -> Correction | None:
        """Return the correction with each sentence's id, if most of them are the project's.

        An export lays out sentences that came as tokens in texts of its own making.
        """
        if all(item.ref for item in correction.items):
            return correction
        name, lines = safe_name(correction.name), [i for i in correction.items if not i.ref]
        copies = {
            id(item): self._copies.get(ids.characters(item.sentence.tokens), []) for item in lines
        }
        claims = Claims(self._contents.pool, (item.sentence.tokens for item in lines))
        if 2 * sum(bool(copies[id(i)] or claims.has(i.sentence.tokens)) for i in lines) <= len(
            lines
        ):
            return None
        refs: dict[int, Ref] = {}
        for is_exact in (True, False):  # of copies, those that have not changed are taken first
            for item in (item for item in lines if id(item) not in refs and item.is_checked):
                fitting = [
                    c for c in copies[id(item)] if not is_exact or self._is_same(item.said, c[1])
                ]
                if copy := min(fitting, key=lambda c: not name.startswith(c[0]), default=None):
                    copies[id(item)].remove(copy)
                    refs[id(item)] = Ref(copy[1].id, item.sentence.tokens)
        for item in (item for item in lines if id(item) not in refs):
            if item.is_checked or (item.annotation.mentions and claims.has(item.sentence.tokens)):
                refs[id(item)] = claims.take([item.sentence.tokens], from_pool=True)[0]
        items = [item._replace(ref=item.ref or refs.get(id(item))) for item in correction.items]
        return changed(correction, items=items)

    @cached_property
    def _copies(self) -> dict[str, list[tuple[str, Judgement]]]:
        """The labels that came as tokens, by their characters, each with its text's name."""
        library, copies = self._contents.library, defaultdict(list)
        for label, _, labelled_file, _ in self._view.rows.values():
            if not library.is_raw(label.id):
                has_document = library.has(label.id)
                name = (
                    library.first_document(ids.stem(label.id))[0]
                    if has_document
                    else labelled_file.columns.path.stem
                )
                copies[ids.characters(label.tokens)].append((safe_name(name), label))
        return copies

    def take(self, correction: Correction) -> None:
        exported_at, then = 0, tuple[str, ...]()
        for number, event in enumerate(self._ledger.events if correction.exported_at else ()):
            if event.key == correction.exported_at:
                # After a merge, some of the events before it are ones that the export did not see.
                exported_at, then = event.number * (event.saw == number), event.types
        since = self._ledger.since(correction.exported_at or "") or ()
        seconded = {opinion.id for event in since for opinion in event.opinions}
        disputes = self._view.disputes.keys()
        self._newly_disputed = disputes & seconded if correction.exported_at else set(disputes)
        for change in since:
            then = change.coverage(then) if isinstance(change, events.Retyped) else then
        sentences = [
            (item, self._as_judgement(item, item.ref)) for item in correction.items if item.ref
        ]
        # A relation into a sentence that stays as it is must use the project's ids there.
        known = {a: b for _, new in sentences if new.mentions for a, b in self._known_ids(new)}
        self._wanted = {
            end for _, new in sentences for end in new.annotation.outside_ends
        } - known.keys()
        for item, new in sentences:
            if ends := new.annotation.outside_ends:
                new = new.saying(
                    new.annotation.pointing({end: known.get(end, end) for end in ends})
                )
            rows = self._present(new)
            labels = [label for id_ in rows for label in self._ledger.labels(id_)]
            if not item.is_checked:
                self._keep_draft(new, labels)
            elif rows:
                types = then or (() if labels else self._contents.project.settings.types)
                new = replace(
                    new, types=tuple(type_ for type_ in types if type_ not in item.unknown)
                )
                self._take_checked(correction, new, rows, labels, exported_at)

    @staticmethod
    def _as_judgement(item: Item, ref: Ref) -> Judgement:
        return Judgement(ref.id, item.sentence.tokens, spans=item.sentence.spans).saying(
            item.annotation
        )

    def _known_ids(self, new: Judgement) -> Iterator[tuple[str, str]]:
        """Yield each id of the file with the id that the same mention or relation has here."""
        labels = self._ledger.labels(new.id) or [new]
        for label, old in zip(labels, self._said_in(new.id), strict=False):
            said = annotation_on(label, [new]) if new is not label else new.as_drafted()
            known, items = old.by_id(), patched(said, old).by_id()
            yield from ((id_, item.id) for id_, item in items.items() if item.id in known)

    def _present(self, ref: Ref) -> list[str]:
        register = self._contents.register
        return (
            list(map(register.id_of, register.overlapping(ref.id)))
            if register.library.has(ref.id)
            else [ref.id]
        )

    def _keep_draft(self, new: Judgement, labels: list[Judgement]) -> None:
        if not labels and (draft := redrafted(new, self._view.drafts(new) or Annotation())):
            self.drafts.append(replace(draft, annotator=self._annotator))

    def _is_same(self, said: Annotation, label: Judgement) -> bool:
        """Whether an annotation changes nothing in a label of the same sentence."""
        is_gold = self._ledger.standing.get(label.slot) == label
        old = self._view.annotation(label) if is_gold else label.annotation
        new = patched(respelt(said, self._view.listed.spelt), old)
        return Counter(facts_of(new, self._identity, with_notes=True)) == Counter(
            facts_of(old, self._identity, with_notes=True)
        )

    def _identity(self, id_: str) -> str:
        """Return the first id of whatever has this one in the corpus."""
        for home in self._ledger.mention_index.homes(id_):
            for annotation in self._said_in(home):
                if item := annotation.by_id().get(id_):
                    return item.id
        return id_

    def _with_left_out(self, said: Annotation, label: Judgement) -> Annotation:
        """Add the label's relations that no export has, as an end is in dispute or unmarked."""
        old = self._view.annotation(label)
        absent = {end for end in old.outside_ends if not self._is_exported(end)}
        if not absent:
            return said
        items = patched(said, old).by_id()
        ours = {item.id: id_ for id_, item in items.items() if id_ in said.by_id()}
        left_out = tuple(relation for relation in old.relations if absent & set(relation.ends))
        ends = {id_: ours.get(item.id, id_) for id_, item in items.items()}
        kept = Annotation((), left_out).pointing(ends).relations
        return replace(said, relations=(*said.relations, *kept))

    def _is_exported(self, id_: str) -> bool:
        homes = (h for h in self._ledger.mention_index.homes(id_) if h not in self._view.disputes)
        return any(
            id_ in annotation.by_id() for home in homes for annotation in self._said_in(home)
        )

    def _said_in(self, id_: str) -> list[Annotation]:
        """Return what the corpus has for a sentence or, if nobody has checked it, its draft."""
        draft = self._ledger.drafts.get(id_)
        labels = [self._view.annotation(label) for label in self._ledger.labels(id_)]
        return labels or ([draft.as_drafted()] if draft else [])

    def _changes_nothing(self, said: Annotation, types: Sequence[str], label: Judgement) -> bool:
        if label.id in self._view.disputes or not self._wanted.isdisjoint(said.by_id()):
            return False
        old, used = self._view.annotation(label), self._view.usage.layers
        is_checked_alike = set(types) <= set(label.types) and _checked(
            patched(said, old), used
        ) == _checked(old, used)
        return is_checked_alike and self._is_same(said, label)

    def _take_checked(
        self,
        correction: Correction,
        new: Judgement,
        rows: list[str],
        labels: list[Judgement],
        exported_at: int,
    ) -> None:
        said = new.annotation
        if is_in_place := [label.id for label in labels] == [new.id]:
            said = self._with_left_out(annotation_on(labels[0], [new]), labels[0])
            if self._changes_nothing(said, new.types, labels[0]):
                return
        text = quote(" ".join(new.tokens))
        source = self._contents.project.relative(correction.source)
        writers = [self._ledger.writers[label.slot] for label in labels]
        writers = [writer for writer in writers if source not in writer.sources]
        is_newer = any(writer.number > exported_at for writer in writers)
        if not (self._replacing or self._newly_disputed.isdisjoint(rows)):
            is_newer = True
            if is_in_place and statement(new) == statement(labels[0]):
                return  # it is as it was exported, by someone who knew of no dispute
        if (is_newer or not labels) and not self._replacing:
            earlier = list(self._earlier(new.id, labels))
            if any(self._is_same(annotation_on(old, [new]), old) for old in earlier):
                self._outdated.append(text)
                return
            if is_newer and (exported_at or earlier or not self._newly_disputed.isdisjoint(rows)):
                when = "since the export" if exported_at else "and perhaps since the export"
                problem = f"has changed here too {when} (--replace takes the file's)"
                correction.findings.conflict(
                    f"{correction.source}: {text} {problem}", "left out here"
                )
                return
        judgement = self._judgement(new, said, labels, is_in_place)
        if (twin := self.judgements.setdefault(judgement.slot, judgement)) is not judgement:
            if statement(twin) != statement(judgement):
                problem = "is corrected differently in a document with the same text"
                correction.findings.conflict(
                    f"{correction.source}: {text} {problem}", "left out here"
                )
            return
        self.withdrawn += [label.slot for label in labels if label.slot != judgement.slot]
        self.withdrawn += [(id_, "") for id_ in rows if (id_, "") in self._ledger.standing]
        self.recut += [id_ for id_ in rows if id_ != new.id]

    def _judgement(
        self, new: Judgement, said: Annotation, labels: list[Judgement], is_in_place: bool
    ) -> Judgement:
        marked = (mention.type for mention in said.mentions)
        types = tuple(dict.fromkeys([*looked_for(labels), *new.types, *marked]))
        disputes = filter(None, (self._view.disputes.get(label.id) for label in labels))
        settles = tuple(key for case in disputes for key in case.keys)
        if is_in_place:
            new = labels[0].saying(said, self._view.listed.types)
        return replace(
            new,
            file=labels[0].file if labels else self._files[new.id in self._tested],
            types=types,
            source="adjudication" if settles else "review" if labels else "import",
            annotator=self._annotator,
            settles=settles,
        )

    def _earlier(self, id_: str, labels: Sequence[Judgement]) -> Iterator[Judgement]:
        """Yield the sentence's former labels, under today's names."""
        past = (self._ledger.renamings.as_today(*made) for made in self._history.get(id_, ()))
        return (old for old in past if old not in labels)

    @cached_property
    def _history(self) -> dict[str, list[tuple[Judgement, Event]]]:
        history = defaultdict(list)
        for event in self._ledger.in_force(Event):
            for label in (label for label in event.judgements if label.file):
                history[label.id].append((label, event))
        return history

    def notes(self) -> Iterator[str]:
        if self._outdated:
            yield (
                f"{NOT_TAKEN}, since the file has an earlier version: "
                f"{counted(len(self._outdated), 'sentence')} ({listed(self._outdated, 3)}). "
                "--replace takes the file's."
            )
        if self.drafts:
            yield (
                "Marked, but still under an Unchecked span: "
                f"{counted(len(self.drafts), 'sentence')}. Their marks are kept, and "
                "become labels once you delete that span and import again."
            )


def _checked(annotation: Annotation, used: set[str]) -> object:
    """Return the layers that an annotation is checked for, as far as an export tells."""
    unchecked = {
        (m.place, layer) for m in annotation.mentions for layer in m.unchecked if layer in used
    }
    return reported(annotation.layers & used), unchecked
