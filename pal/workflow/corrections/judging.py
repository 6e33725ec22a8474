"""Turning corrected documents into judgements, checked against each sentence's present state."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace as replace_fields
from itertools import starmap
from pathlib import Path

from msgspec.structs import replace

from pal.errors import counted, listed, quote
from pal.project import events, ids
from pal.project.claims import Claims
from pal.project.contents import Contents
from pal.project.events import Hold, Judgement, Plan, Purpose, Ref, Slot, VersionKey
from pal.project.opinions import as_opinion, say_the_same
from pal.workflow.corrections.holders import Holders
from pal.workflow.corrections.marks import Correction, Item
from pal.workflow.corrections.reviews import judge_review


def _is_from_file_of(judgement: Judgement, correction: Correction) -> bool:
    """Whether it is the same person's version from another file, which a newer one may replace.

    A login name does not show that. Text that was added with no name may be anyone's.
    """
    if judgement.settles or judgement.source not in ("file", "import"):
        return False
    if correction.is_own_version:
        return judgement.annotator == correction.annotator
    names = "", correction.annotator * correction.is_named
    return judgement.source == "file" and judgement.annotator in names and not correction.batch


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
        self.retracted: list[VersionKey] = []
        self.beside = Counter[str]()  # by a correction's name, the items that have become opinions
        self.known = Counter[str]()  # likewise, those that the project has just as they are
        self.recut: list[str] = []
        self.holds: dict[Hold, None] = {}
        self._by_file: dict[str, list[Judgement]] = defaultdict(list)
        for judgement in self.ledger.standing.values():
            self._by_file[judgement.file].append(judgement)
        self._holders = Holders(contents)
        self._version_keys = {opinion.version_key for opinion in self.ledger.opinions}

    def judge_all(
        self, corrections: Sequence[Correction]
    ) -> Iterator[tuple[Correction, Path, list[Item]]]:
        """Yield each correction with its labelled file, and the sentences that are taken."""
        unknown = [item for correction in corrections for item in correction.items if not item.ref]
        # Where one person's files share a sentence, it is that of the file which has its id.
        names = {c.annotator for c in corrections if not all(item.ref for item in c.items)}
        placed = {i.ref.id for c in corrections if c.annotator in names for i in c.items if i.ref}
        texts = (tokens for item in unknown for tokens in (item.sentence.tokens, *item.was))
        claims = Claims(self.contents.pool, texts, placed)
        self._name_the_unnamed(corrections)
        for correction in corrections:
            if correction.batch and correction.batch.purpose == "review":
                judgements, taken = judge_review(self.contents, correction, self.replacing)
                self.judgements += judgements
                target = self.project.labelled_dir
            else:
                target = self._target(correction)
                taken = self._file(correction, target, claims)
            _point_out_strays(correction)
            if count := self.known[correction.name]:
                whose = f" by {correction.annotator}" * correction.is_own_version
                known = f"{counted(count, 'sentence')}{whose}"
                correction.findings.notes.append(f"{correction.source}: known already: {known}.")
            yield correction, target, taken

    def _name_the_unnamed(self, corrections: Sequence[Correction]) -> None:
        """Give labels that came with no name to the user of a team's export who made them.

        They are known by being just that person's version, in every sentence that both have.
        """
        pairs: dict[str, list[tuple[Judgement, Judgement]]] = defaultdict(list)
        users = [c for c in corrections if c.is_own_version and not (c.is_brat or c.batch)]
        for correction in users if len({c.annotator for c in users}) > 1 else ():
            placed = replace_fields(
                correction, items=[item for item in correction.items if item.ref]
            )
            refs = filter(None, (item.ref for item in placed.items))
            for _, new in self._judgements(placed, refs, "", []):
                pairs[new.annotator] += (
                    (new, old)
                    for old in self._holders.of(new.id)
                    if old.source == "file" and not (old.annotator or old.settles)
                )
        for name, met in sorted(pairs.items(), key=lambda pair: -len(pair[1])):
            unclaimed = (old for _, old in met if self._holders.of(old.id) == [old])
            labels = {replace(old, annotator=name): None for old in unclaimed}
            is_new = not any(name in self.ledger.authors(label.id) for label in labels)
            if is_new and any(j.spans for j in labels) and all(starmap(say_the_same, met)):
                self.judgements += labels
                self._holders.add(labels)
                self.project.notes.append(
                    f"Taken as the work of {name}, whose version is just the same: "
                    f"{counted(len(labels), 'sentence')} that came with no name."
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

    def _file(self, correction: Correction, target: Path, claims: Claims) -> list[Item]:
        """Judge a correction that takes the place of all that an earlier one put in its file."""
        batch, file = correction.batch, self.project.relative(target)
        earlier = list(self._by_file[file])
        for offer in batch.offers if batch and not correction.version_of else ():
            slots = (slot for slot in offer.revises if slot[1] != file)
            earlier += filter(None, map(self.ledger.standing.get, slots))
        beside = [opinion for opinion in self.ledger.opinions if opinion.file == file]
        refs = list(self._refs(correction, [*earlier, *beside], claims))
        if self.replacing:
            elsewhere = (j for ref in refs for j in self._holders.of(ref.id) if j.file != file)
            earlier += dict.fromkeys(j for j in elsewhere if _is_from_file_of(j, correction))
        files = dict(judgement.slot for judgement in earlier)
        made: dict[Slot, Judgement] = {}
        taken, places, shared = list[tuple[str, Item]](), ids.Places(files), set[str]()
        # A merge gives another name to the second of two versions by one login.
        names = {opinion.id: opinion.annotator for opinion in beside if opinion.source == "import"}
        for item, new in self._judgements(correction, refs, file, [*earlier, *beside]):
            if new.id in names and all(j.file != file for j in self._holders.of(new.id)):
                new = replace(new, annotator=names[new.id])
            replaced = [] if new.id in files else places.overlapping(new.id)
            if holders := self._others_work(correction, item, new):
                shared.update(holder.id for holder in holders)
                if self._is_only_version(correction, new, holders):
                    self._record_second_version(new)
                    self.beside[correction.name] += 1
                    taken.append((new.id, item))
            elif new.id in files or replaced or self._is_free(correction, item, new):
                new = replace(new, file=files.get(new.id, file))
                made[new.slot] = new
                taken.append((new.id, item))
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
        present = {id_ for id_, _ in taken}
        self.retracted += [opinion.version_key for opinion in beside if opinion.id not in present]
        if target.parent == self.project.evaluation_dir and (
            not batch or batch.purpose == "unknown"
        ):
            units = (self.contents.library.unit(ids.stem(i)) for i, _ in made if not ids.is_bare(i))
            self.holds |= dict.fromkeys(map(Hold, filter(None, units)))
        return [item for _, item in taken]

    def _judgements(
        self, correction: Correction, refs: Iterable[Ref], file: str, earlier: list[Judgement]
    ) -> Iterator[tuple[Item, Judgement]]:
        batch = correction.batch
        listed_types = batch.sent.types if batch else self.project.settings.types
        types = dict.fromkeys([*listed_types, *correction.types])
        # A newer file may have lost the last value of a layer, and still be checked for it.
        part = self.ledger.parts.get(correction.name)
        imported = (j for j in earlier if j.source in ("import", "file"))
        had = {layer for layers in {j.layers for j in imported} for layer in layers}
        if not correction.is_brat:
            had.intersection_update(part.layers if part and part.kind == correction.kind else ())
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
                tuple(type_ for type_ in types if type_ not in item.unknown),
                "import",
                correction.annotator,
                prompted=bool(item.suggested.spans) or (is_marked and not is_blank),
                plan=plan,
            )
            layers = item.annotation.layers | had.difference(item.unknown_layers)
            yield item, judgement.saying(replace(item.annotation, layers=layers))

    def _others_work(self, correction: Correction, item: Item, new: Judgement) -> list[Judgement]:
        """Return the labels that a judgement is to stand beside, and not replace."""
        holders, name = self._holders.of(new.id), new.annotator
        if any(holder.file != new.file for holder in holders):
            is_second = any(offer.is_second for offer in item.offers)
            is_second |= bool(self.ledger.opinions.get(new.version_key))
            is_theirs = any(holder.annotator != name or holder.settles for holder in holders)
            return holders if is_theirs and (correction.is_own_version or is_second) else []
        is_shared = bool(self.ledger.authors(new.id) - {name})
        return holders if is_shared and any(holder.settles for holder in holders) else []

    def _is_only_version(
        self, correction: Correction, new: Judgement, holders: list[Judgement]
    ) -> bool:
        """Whether its annotator has no different one from elsewhere, such as the page."""
        versions = (*self.ledger.opinions.on(new.id), *(j for j in holders if not j.settles))
        for old in versions:
            is_replaceable = _is_from_file_of(old, correction)
            is_replaced = self.replacing and is_replaceable
            if old.annotator == new.annotator and old.file != new.file and not is_replaced:
                if say_the_same(new, old):
                    self.known[correction.name] += 1
                else:
                    text = quote(" ".join(new.tokens))
                    problem = f"{correction.source}: {new.annotator} has labelled {text} already"
                    remedy = " (--replace takes this)" * is_replaceable
                    correction.findings.conflict(problem + remedy, "left out here")
                return False
        return True

    def _record_second_version(self, new: Judgement) -> None:
        """Record a second version. If it says the same it keeps its key, and so stays settled."""
        old = self.ledger.opinions.get(new.version_key)
        self._version_keys.add(new.version_key)
        is_same = old and say_the_same(new, old)
        self.opinions.append(replace(new, key=old.key) if old and is_same else as_opinion(new))

    def _refs(
        self, correction: Correction, earlier: list[Judgement], claims: Claims
    ) -> Iterator[Ref]:
        """Identify each item: by its id, or as this file's, another's, the pool's, or new."""
        known: dict[str, deque[Judgement]] = defaultdict(deque)
        named = {item.ref.id for item in correction.items if item.ref}
        others = []
        if correction.is_own_version:
            texts = [item.sentence.tokens for item in correction.items if not item.ref]
            others = self._holders.with_texts(texts, correction.annotator, self._version_keys)
        for judgement in {label.id: label for label in (*earlier, *others)}.values():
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

    def _is_free(self, correction: Correction, item: Item, new: Judgement) -> bool:
        """Whether nobody else has labelled the sentence, or been given it since it came back."""
        batch, offered = correction.batch, [offer.id for offer in item.offers]
        if any(map(self.ledger.is_recut, offered)):
            problem, is_taken = "has been split or joined since", True
        elif batch and not batch.is_closed and not any(offer.is_second for offer in item.offers):
            return True  # though another clone may have labelled it too
        elif batch and not batch.is_closed:
            problem = (
                f"was sent out for a second annotator, but {correction.annotator} was first "
                "(--annotator NAME says that this is someone else)"
            )
            is_taken = self.contents.register.is_labelled(new.id)
        elif batch:
            problem = "went back to the pool, and has been handed out again"
            is_taken = any(self.ledger.state(id_) in ("out", "labelled") for id_ in offered)
        else:
            versions = (*self._holders.of(new.id), *self.ledger.opinions.on(new.id))
            theirs = [version for version in versions if _is_from_file_of(version, correction)]
            if any(say_the_same(new, version) for version in theirs):
                self.known[correction.name] += 1
                return False
            remedy = (
                "--replace takes this"
                if theirs and correction.is_own_version
                else "--annotator NAME keeps both, and --replace alone corrects it"
            )
            problem = f"is labelled already ({remedy})"
            is_taken = self.contents.register.is_labelled(new.id)
        if is_taken:
            text = quote(" ".join(new.tokens))
            correction.findings.conflict(f"{correction.source}: {text} {problem}", "left out here")
        return not is_taken

    def _guard_later_corrections(
        self, correction: Correction, earlier: list[Judgement], made: dict[Slot, Judgement]
    ) -> None:
        """Report a conflict if a hand or a review has corrected what the earlier import wrote."""
        if correction.name not in self.ledger.parts:
            return
        slots = {old.slot for old in earlier}
        imported = {
            label.slot: self.ledger.renamings.as_today(label, event)
            for event in self.ledger.in_force(events.Imported)
            for label in event.judgements
            if label.source == "import" and label.slot in slots
        }
        for old in earlier:
            if old.source == "import" or _is_from_file_of(old, correction):
                continue
            known = filter(None, (imported.get(old.slot), made.get(old.slot)))
            if not any(j.tokens == old.tokens and say_the_same(j, old) for j in known):
                path = self.contents.filing.paths[old.slot]
                problem = f"{path} has been corrected since it was imported"
                correction.findings.conflict(problem, "replaced all the same")
                return


def _point_out_strays(correction: Correction) -> None:
    """Add a note on what joins lines of a batch from different documents, as no export can."""
    items = [item for item in correction.items if item.ref and item.annotation.mentions]
    texts = [
        "" if ids.is_bare(item.ref.id) else ids.stem(item.ref.id) for item in items if item.ref
    ]
    homes, strays = dict[str, str](), []
    for item, text in zip(items, texts, strict=True):
        said = item.annotation
        strays += [m.type for m in said.mentions if m.id and homes.setdefault(m.id, text) != text]
    for item, text in zip(items, texts, strict=True):
        relations = item.annotation.relations
        strays += [r.type for r in relations if any(homes.get(end, text) != text for end in r.ends)]
    if strays and correction.batch:
        correction.findings.notes.append(
            f"{correction.source}: no export can hold a relation, or a span as a whole, that joins "
            f"lines from different documents ({listed(strays)})."
        )
