"""Turning corrected documents into judgements, checked against each sentence's present state."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from pal.actions.corrections import Correction
from pal.errors import quote
from pal.formats.standoff.marks import Marked
from pal.project import documents, events, ids
from pal.project.claims import Claims
from pal.project.contents import Contents
from pal.project.events import Hold, Judgement, Offer, Purpose, Ref, Slot
from pal.project.ledger import Ledger
from pal.text.placed import Placed
from pal.text.segmentation import segment
from pal.text.sentences import Sentence, Span, Tokens, count_chunks


def revised(
    ledger: Ledger, offer: Offer, spans: tuple[Span, ...], types: Sequence[str], annotator: str = ""
) -> list[Judgement]:
    """Each labelled copy that an offer stands for, with the spans that a review has given it."""
    return [
        replace(
            own,
            spans=spans,
            types=tuple(dict.fromkeys([*own.types, *types])),
            source="review",
            annotator=annotator,
        )
        for slot in offer.revises
        if (own := ledger.standing.get(slot)) and own.tokens == offer.tokens
    ]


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
        self.holds: dict[Hold, None] = {}
        self._by_file: dict[str, list[Judgement]] = defaultdict(list)
        for judgement in self.ledger.standing.values():
            self._by_file[judgement.file].append(judgement)

    def cut(self, document: Marked, lines: list[Placed]) -> list[Placed]:
        """Raw text that the project has is cut as `pal add` cuts it, so that it is recognised."""
        text, language = document.text, self.project.settings.language
        if documents.text_key(text) in self.contents.library.numbers:
            keep = [extent for mark in document.marks for extent in mark.fragments]
            return segment(
                text, language, keep + [g for m in document.marks for g in m.bridges(text)]
            )
        sentences = segment(text, language)
        claims = Claims(self.contents.pool, (own.tokens for own in (*lines, *sentences)))
        within: dict[int, list[Placed]] = defaultdict(list)
        ends, number = [line.extents[-1][1] for line in lines], 0
        for sentence in sentences:
            while number < len(lines) - 1 and ends[number] <= sentence.extents[0][0]:
                number += 1
            within[number].append(sentence)
        placed = []
        for number, line in enumerate(lines):
            own = within[number]
            is_whole = "".join(t for s in own for t in s.tokens) == "".join(line.tokens)
            is_known = is_whole and any(claims.has(sentence.tokens) for sentence in own)
            placed += own if is_known and not claims.has(line.tokens) else [line]
        return placed

    def judge_all(
        self, corrections: Sequence[Correction]
    ) -> Iterator[tuple[Correction, Path, list[Sentence]]]:
        """Each with its labelled file, and those of its sentences that are taken."""
        claims = Claims(self.contents.pool, (s.tokens for c in corrections for s in c.sentences))
        for correction in corrections:
            batch = correction.batch
            if batch and batch.purpose == "review":
                yield correction, self.project.labelled_dir, self._review(correction)
            else:
                target = self._target(correction)
                yield correction, target, self._file(correction, target, claims)

    def _target(self, correction: Correction) -> Path:
        project, batch = self.project, correction.batch
        if part := self.ledger.parts.get(correction.name):
            return project.root / part.target
        purpose = batch.purpose if batch and batch.purpose != "unknown" else self.purpose
        if batch and not purpose:
            correction.findings.problems.append(
                f"{correction.source} has lost its record, and may be a test set. Restore the "
                "record, or add --purpose training or --purpose evaluation."
            )
        folder = project.evaluation_dir if purpose == "evaluation" else project.labelled_dir
        return project.column_file(folder, correction.name)

    def _review(self, correction: Correction) -> list[Sentence]:
        assert correction.batch
        offers = {offer.tokens: offer for offer in correction.batch.offers}
        problems, types = correction.findings.problems, correction.batch.sent.types
        for sentence in correction.sentences:
            text, offer = quote(" ".join(sentence.tokens)), offers.get(sentence.tokens)
            new = revised(self.ledger, offer, sentence.spans, types) if offer else []
            if not offer or not new:
                problems.append(f"{text} is not in the labelled data.")
                continue
            for judgement in new:
                present = self.ledger.standing[judgement.slot].spans
                if present in (offer.before, sentence.spans) or self.replacing:
                    self.judgements.append(judgement)
                elif sentence.spans != offer.before:
                    problems.append(
                        f"{self.contents.filing.paths[judgement.slot]}: {text} has changed since "
                        "the review went out. --replace takes the review's version."
                    )
        return correction.sentences

    def _file(self, correction: Correction, target: Path, claims: Claims) -> list[Sentence]:
        """A newer correction takes the place of all that an earlier one put in the file."""
        batch, file = correction.batch, self.project.relative(target)
        earlier = list(self._by_file[file])
        for offer in batch.offers if batch else ():
            slots = (slot for slot in offer.revises if slot[1] != file)
            earlier += filter(None, map(self.ledger.standing.get, slots))
        types = batch.sent.types if batch else self.project.settings.types
        types = tuple(dict.fromkeys([*types, *count_chunks(correction.sentences)]))
        slots_of = {judgement.id: judgement.slot for judgement in earlier}
        made = {}
        refs = self._refs(correction, earlier, claims)
        for ref, sentence in zip(refs, correction.sentences, strict=True):
            if ref.id in slots_of or self._is_free(correction, ref):
                own = slots_of.get(ref.id, (ref.id, file))[1]
                made[ref.id, own] = Judgement(
                    ref.id, ref.tokens, ref.edges, own, sentence.spans, types, "import"
                )
        self._guard_later_corrections(correction, earlier, made)
        self.judgements += made.values()
        self.withdrawn += [judgement.slot for judgement in earlier if judgement.slot not in made]
        self.withdrawn += [(id_, "") for id_, _ in made if (id_, "") in self.ledger.standing]
        if target.parent == self.project.evaluation_dir and not (batch and batch.sent.holds):
            units = (self.contents.library.unit(ids.stem(i)) for i, _ in made if not ids.is_bare(i))
            is_new = not batch or batch.purpose == "unknown"
            self.holds |= dict.fromkeys(Hold(unit) for unit in units if unit and is_new)
        return [judgement.sentence for judgement in made.values()]

    def _refs(self, correction: Correction, earlier: list[Judgement], claims: Claims) -> list[Ref]:
        key = documents.text_key(correction.text)
        if not correction.batch and key in self.contents.library.numbers:
            return documents.laid_end_to_end(key, (s.tokens for s in correction.sentences))
        known: dict[Tokens, deque[Ref]] = defaultdict(deque)
        offers = correction.batch.offers if correction.batch else ()
        for ref in {ref.id: ref for ref in (*earlier, *offers)}.values():
            known[ref.tokens].append(ref)
        return [
            known[s.tokens].popleft() if known[s.tokens] else claims.take([s.tokens], True)[0]
            for s in correction.sentences
        ]

    def _is_free(self, correction: Correction, ref: Ref) -> bool:
        """Whether nobody else has labelled the sentence, or been given it since it came back."""
        batch, state = correction.batch, self.ledger.state(ref.id)
        is_own = bool(batch and any(offer.id == ref.id for offer in batch.offers))
        if is_own and self.ledger.is_recut(ref.id):
            problem, is_taken = "has been split or joined since", True
        elif batch and not batch.is_closed:
            return True  # though another clone may have labelled it too
        elif batch:
            problem = "went back to the pool, and has been handed out again"
            is_taken = is_own and state in ("out", "labelled")
        else:
            problem, is_taken = "is labelled already", self.contents.register.is_labelled(ref.id)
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
