"""Turning corrected documents into judgements, checked against each sentence's present state."""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from msgspec.structs import replace

from pal.actions import layers
from pal.actions.corrections import Correction, Item
from pal.actions.holders import Holders
from pal.errors import counted, listed, quote
from pal.formats.inputs import unlearnt
from pal.project import events, ids
from pal.project.claims import Claims
from pal.project.contents import Contents
from pal.project.events import Hold, Judgement, Layer, Offer, Plan, Purpose, Ref, Slot, Voice
from pal.project.ledger import Ledger
from pal.project.opinions import as_opinion, marks_on
from pal.text.sentences import Sentence, count_chunks


def revised(
    ledger: Ledger, offer: Offer, sentence: Sentence, types: Sequence[str], annotator: str = ""
) -> list[Judgement]:
    """Each labelled copy that an offer stands for, as a review has left it."""
    return [
        replace(
            own,
            tokens=sentence.tokens,
            spans=sentence.spans,
            types=tuple(dict.fromkeys([*own.types, *types])),
            source="adjudication" if offer.settles else "review",
            annotator=annotator,
            settles=(*own.settles, *offer.settles),
        )
        for slot in offer.revises
        if (own := ledger.standing.get(slot))
        and (own.tokens == offer.tokens or (own.source == "review" and not own.edges))
    ]


def _is_from_file_of(judgement: Judgement, correction: Correction) -> bool:
    """Whether it is the same person's own version, and so one that a newer file may replace."""
    is_theirs = judgement.annotator == correction.annotator and not judgement.settles
    return is_theirs and judgement.source in ("file", "import")


class Judge:
    """What stands in the way of a judgement goes into its correction's findings."""

    def __init__(self, contents: Contents, replacing: bool, purpose: Purpose | None) -> None:
        self.contents = contents
        self.project = contents.project
        self.ledger = contents.ledger
        self.replacing = replacing
        self.purpose = purpose
        self.judgements: list[Judgement] = []
        self.withdrawn: list[Slot] = []
        self.opinions: list[Judgement] = []
        self.retracted: list[Voice] = []
        # By a correction's name, the numbers of the items that have become opinions
        self.beside: dict[str, list[int]] = defaultdict(list)
        self.recut: list[str] = []
        self.layers: list[Layer] = []
        self.holds: dict[Hold, None] = {}
        self._by_file: dict[str, list[Judgement]] = defaultdict(list)
        for judgement in self.ledger.standing.values():
            self._by_file[judgement.file].append(judgement)
        self._holders = Holders(contents)
        self._voiced = {opinion.voice for opinion in self.ledger.opinions}

    def judge_all(
        self, corrections: Sequence[Correction]
    ) -> Iterator[tuple[Correction, Path, list[Item]]]:
        """Each with its labelled file, and those of its sentences that are taken."""
        unknown = [item for own in corrections for item in own.items if not item.ref]
        claims = Claims(
            self.contents.pool, (t for i in unknown for t in (i.sentence.tokens, *i.was))
        )
        for correction in corrections:
            if correction.batch and correction.batch.purpose == "review":
                target, taken = self.project.labelled_dir, self._review(correction)
            else:
                target = self._target(correction)
                taken = self._file(correction, target, claims)
            self._keep_extras(correction, taken)
            yield correction, target, [item for item in correction.items if item.number in taken]

    def _keep_extras(self, correction: Correction, taken: dict[int, str]) -> None:
        extras = tuple(e for e in correction.extras if all(p.sentence in taken for p in e.pieces))
        if extras or correction.name in self.ledger.layers:
            sentences = tuple(taken.get(n, "") for n in range(max(taken, default=-1) + 1))
            whose = correction.annotator, tuple(self.beside[correction.name])
            layer = Layer(correction.name, sentences, extras, tuple(correction.relations), *whose)
            self.layers.append(layer)
            if across := layers.by_text(layer).get(layers.ACROSS):
                names = listed([e.type for e in across.extras] + [r.type for r in across.relations])
                correction.findings.notes.append(
                    f"{correction.source}: no export can hold a relation, or a span as a whole, "
                    f"that joins lines from different documents ({names})."
                )

    def _target(self, correction: Correction) -> Path:
        project, batch = self.project, correction.batch
        if part := self.ledger.parts.get(correction.name):
            return project.root / part.target
        if first := self.ledger.parts.get(correction.version_of):
            return project.column_file((project.root / first.target).parent, correction.name)
        purpose = batch.purpose if batch and batch.purpose != "unknown" else self.purpose
        if batch and not purpose:
            correction.findings.problems.append(
                f"{correction.source} has lost its record, and may be a test set. Restore the "
                "record, or add --purpose training or --purpose evaluation."
            )
        folder = project.evaluation_dir if purpose == "evaluation" else project.labelled_dir
        return project.column_file(folder, correction.name)

    def _review(self, correction: Correction) -> dict[int, str]:
        """Like `_file`, it gives the id of each item that is taken."""
        assert correction.batch
        problems, types = correction.findings.problems, correction.batch.sent.types
        items, name = self._less_covered(correction), correction.annotator
        for _, sentence, _, offers, _ in items:
            text = quote(" ".join(sentence.tokens))
            if not offers or not (new := revised(self.ledger, offers[0], sentence, types, name)):
                problems.append(f"{text} is not in the labelled data.")
                continue
            before = Sentence(offers[0].tokens, offers[0].before)
            for judgement in new:
                present = self.ledger.standing[judgement.slot].sentence
                if present in (before, sentence) or self.replacing:
                    self.judgements.append(judgement)
                elif sentence != before or correction.batch.sent.cover:
                    problems.append(
                        f"{self.contents.filing.paths[judgement.slot]}: {text} has changed since "
                        "the review went out. --replace takes the review's version."
                    )
        return {item.number: item.offers[0].id for item in items if item.offers}

    def _less_covered(self, correction: Correction) -> list[Item]:
        """A disagreement that still has its cover has not been decided."""
        if not (cover := correction.batch and correction.batch.sent.cover):
            return correction.items
        covered = {p.sentence for e in correction.extras if e.type == cover for p in e.pieces}
        covered |= {i.number for i in correction.items if cover in count_chunks([i.sentence])}
        if covered:
            correction.findings.notes.append(
                f"{correction.source}: left open, as a {cover} span is still there: "
                f"{counted(len(covered), 'sentence')}."
            )
        return [item for item in correction.items if item.number not in covered]

    def _file(self, correction: Correction, target: Path, claims: Claims) -> dict[int, str]:
        """A newer correction takes the place of all that an earlier one put in the file."""
        batch, file = correction.batch, self.project.relative(target)
        earlier = list(self._by_file[file])
        for offer in batch.offers if batch and not correction.version_of else ():
            slots = (slot for slot in offer.revises if slot[1] != file)
            earlier += filter(None, map(self.ledger.standing.get, slots))
        own_opinions = [opinion for opinion in self.ledger.opinions if opinion.file == file]
        refs = list(self._refs(correction, [*earlier, *own_opinions], claims))
        if self.replacing and correction.is_own_version:
            elsewhere = (j for ref in refs for j in self._holders.of(ref.id) if j.file != file)
            earlier += dict.fromkeys(j for j in elsewhere if _is_from_file_of(j, correction))
        files = dict(judgement.slot for judgement in earlier)
        made: dict[Slot, Judgement] = {}
        taken, places, shared = {}, _Places(files), set[str]()
        for item, new in self._judgements(correction, refs, file):
            replaced = [] if new.id in files else places.overlapping(new.id)
            if holders := self._others_work(correction, item, new):
                shared.update(holder.id for holder in holders)
                if self._is_only_version(correction, new, holders):
                    self._opine(new)
                    self.beside[correction.name].append(item.number)
                    taken[item.number] = new.id
            elif new.id in files or replaced or self._is_free(correction, item, new):
                new = replace(new, file=files.get(new.id, file))
                made[new.slot], taken[item.number] = new, new.id
                cut = (*replaced, *(offer.id for offer in item.offers))
                self.recut += [id_ for id_ in cut if id_ != new.id]
        # What others have annotated too stays in the files, even if this version leaves it out.
        left_out = (j.id for j in earlier if j.slot not in made and j.id not in self.recut)
        replaceable = {correction.annotator}
        if any(id_ in self.ledger.dropped for id_, _ in made):
            replaceable.add("")  # a hand has rewritten a bare sentence, and it would stand twice
        shared.update(id_ for id_ in left_out if self.ledger.authors(id_) - replaceable)
        earlier = [judgement for judgement in earlier if judgement.id not in shared]
        self._guard_later_corrections(correction, earlier, made)
        self._holders.add(made.values())
        self.judgements += made.values()
        self.withdrawn += [judgement.slot for judgement in earlier if judgement.slot not in made]
        self.withdrawn += [(id_, "") for id_, _ in made if (id_, "") in self.ledger.standing]
        present = set(taken.values())
        self.retracted += [own.voice for own in own_opinions if own.id not in present]
        if target.parent == self.project.evaluation_dir and (
            not batch or batch.purpose == "unknown"
        ):
            units = (self.contents.library.unit(ids.stem(i)) for i, _ in made if not ids.is_bare(i))
            self.holds |= dict.fromkeys(map(Hold, filter(None, units)))
        return taken

    def _judgements(
        self, correction: Correction, refs: Iterable[Ref], file: str
    ) -> Iterator[tuple[Item, Judgement]]:
        batch = correction.batch
        marked = [*count_chunks(correction.sentences), *(extra.type for extra in correction.extras)]
        listed_types = batch.sent.types if batch else self.project.settings.types
        types = dict.fromkeys([*listed_types, *marked])
        unknown = unlearnt(correction.extras, self.project.settings.types)
        # Where a model was asked and marked nothing, that is a suggestion too.
        is_marked = bool(batch and any(offer.spans for offer in batch.offers))
        for item, ref in zip(correction.items, refs, strict=True):
            plans = {offer.plan for offer in item.offers}
            plan: Plan = "twice" if "twice" in plans else "once" if "once" in plans else ""
            is_blank = plan == "twice" and not self.project.settings.overlap_preannotation
            judgement = Judgement(
                ref.id,
                ref.tokens,
                ref.edges,
                file,
                item.sentence.spans,
                tuple(type_ for type_ in types if type_ not in unknown.get(item.number, ())),
                "import",
                correction.annotator,
                prompted=bool(item.suggested.spans) or (is_marked and not is_blank),
                plan=plan,
            )
            yield item, judgement

    def _others_work(self, correction: Correction, item: Item, new: Judgement) -> list[Judgement]:
        """The labels that a judgement is to stand beside, and not replace."""
        holders, name = self._holders.of(new.id), correction.annotator
        if any(own.file != new.file for own in holders):
            is_second = any(offer.is_second for offer in item.offers)
            is_second |= bool(self.ledger.opinions.get(new.voice))
            is_theirs = any(own.annotator != name or own.settles for own in holders)
            return holders if is_theirs and (correction.is_own_version or is_second) else []
        is_shared = bool(self.ledger.authors(new.id) - {name})
        return holders if is_shared and any(own.settles for own in holders) else []

    def _is_only_version(
        self, correction: Correction, new: Judgement, holders: list[Judgement]
    ) -> bool:
        """Whether its annotator has no different one from elsewhere, such as the page."""
        versions = (*self.ledger.opinions.on(new.id), *(j for j in holders if not j.settles))
        for old in versions:
            is_replaced = self.replacing and _is_from_file_of(old, correction)
            if old.annotator == new.annotator and old.file != new.file and not is_replaced:
                if marks_on(new, old) != marks_on(new, new):
                    text = quote(" ".join(new.tokens))
                    problem = f"{correction.source}: {new.annotator} has labelled {text} already"
                    correction.findings.conflict(problem, "left out here")
                return False
        return True

    def _opine(self, new: Judgement) -> None:
        """One that says the same as before keeps its key, so that what is settled stays so."""
        old = self.ledger.opinions.get(new.voice)
        self._voiced.add(new.voice)
        is_same = old and marks_on(new, old) == marks_on(new, new)
        self.opinions.append(replace(new, key=old.key) if old and is_same else as_opinion(new))

    def _refs(
        self, correction: Correction, earlier: list[Judgement], claims: Claims
    ) -> Iterator[Ref]:
        """A sentence from no round is one that this file had, another's, in the pool, or new."""
        known: dict[str, deque[Judgement]] = defaultdict(deque)
        named = {item.ref.id for item in correction.items if item.ref}
        others = []
        if correction.is_own_version:
            texts = [item.sentence.tokens for item in correction.items if not item.ref]
            others = self._holders.with_texts(texts, correction.annotator, self._voiced)
        for judgement in {own.id: own for own in (*earlier, *others)}.values():
            if judgement.id not in named:
                known[ids.characters(judgement.tokens)].append(judgement)
        for item in correction.items:
            tokens = item.sentence.tokens
            if item.ref:
                yield item.ref
            elif copies := known[ids.characters(tokens)]:
                old = copies.popleft()
                yield old.ref if old.tokens == tokens else Ref(old.id, tokens)
            else:
                was = item.was[0] if len(item.was) == 1 and claims.has(item.was[0]) else tokens
                ref = claims.take([was], from_pool=True)[0]
                yield ref if was == tokens else Ref(ref.id, tokens)

    def _is_free(self, correction: Correction, item: Item, ref: Ref) -> bool:
        """Whether nobody else has labelled the sentence, or been given it since it came back."""
        batch, own = correction.batch, [offer.id for offer in item.offers]
        if any(map(self.ledger.is_recut, own)):
            problem, is_taken = "has been split or joined since", True
        elif batch and not batch.is_closed and not any(offer.is_second for offer in item.offers):
            return True  # though another clone may have labelled it too
        elif batch and not batch.is_closed:
            problem = f"was sent out for a second annotator, but {correction.annotator} was first"
            is_taken = self.contents.register.is_labelled(ref.id)
        elif batch:
            problem = "went back to the pool, and has been handed out again"
            is_taken = any(self.ledger.state(id_) in ("out", "labelled") for id_ in own)
        else:
            is_own = any(_is_from_file_of(j, correction) for j in self._holders.of(ref.id))
            remedy = (
                "--replace takes this"
                if is_own and correction.is_own_version
                else "--annotator NAME keeps both"
            )
            problem = f"is labelled already ({remedy})"
            is_taken = self.contents.register.is_labelled(ref.id)
        if is_taken:
            text = quote(" ".join(ref.tokens))
            correction.findings.conflict(f"{correction.source}: {text} {problem}", "left out here")
        return not is_taken

    def _guard_later_corrections(
        self, correction: Correction, earlier: list[Judgement], made: dict[Slot, Judgement]
    ) -> None:
        """A hand or a review may have corrected what the earlier import wrote."""
        if correction.name not in self.ledger.parts:
            return
        slots, imported = {old.slot for old in earlier}, dict[Slot, Sentence]()
        for event in self.ledger.in_force(events.Event):
            if isinstance(event, events.Retyped):
                imported = {
                    s: own.with_spans(event.spans(own.spans)) for s, own in imported.items()
                }
            elif isinstance(event, events.Imported):
                own = (j for j in event.judgements if j.source == "import" and j.slot in slots)
                imported.update((judgement.slot, judgement.sentence) for judgement in own)
        for old in earlier:
            is_changed = old.source != "import" and old.sentence != imported.get(old.slot)
            if is_changed and (old.slot not in made or made[old.slot].sentence != old.sentence):
                path = self.contents.filing.paths[old.slot]
                problem = f"{path} has been corrected since it was imported"
                correction.findings.conflict(problem, "replaced all the same")
                return


class _Places:
    """Sentences of documents, in the order of their texts."""

    def __init__(self, sentence_ids: Iterable[str]) -> None:
        placed = [id_ for id_ in sentence_ids if not ids.is_bare(id_)]
        self._ids = sorted(placed, key=lambda id_: self._edge(id_, 0))
        self._starts = [self._edge(id_, 0) for id_ in self._ids]
        self._reach = list(accumulate((self._edge(id_, 1) for id_ in self._ids), max))

    @staticmethod
    def _edge(id_: str, side: int) -> tuple[str, int]:
        return ids.stem(id_), ids.stretch(id_)[side]

    def overlapping(self, id_: str) -> list[str]:
        if ids.is_bare(id_):
            return []
        first = bisect_right(self._reach, self._edge(id_, 0))
        near = self._ids[first : bisect_left(self._starts, self._edge(id_, 1))]
        return [own for own in near if ids.overlap(own, id_)]
