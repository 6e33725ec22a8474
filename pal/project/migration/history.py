"""Format 1's history and log as events, with a judgement for each sentence in the files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from msgspec.structs import asdict, replace

from pal.project import events, ids
from pal.project.events import Event, Judgement, Offer, Written
from pal.project.folders import Project
from pal.project.labelled_files import LabelledFile
from pal.project.library import Library
from pal.project.migration import format1
from pal.project.migration.identities import Identities
from pal.project.store import records
from pal.text.corpus import Corpus
from pal.text.sentences import Tokens, count_chunks


class Conversion:
    """Each sentence in the files is given to the event that put it there, or else to the first."""

    def __init__(
        self,
        project: Project,
        old: format1.Stored,
        labelled_files: Sequence[LabelledFile],
        skipped: Sequence[Tokens],
        pool: Corpus,
        overlay: records.Overlay,
        texts: dict[str, str],
    ) -> None:
        self.project, self.old, self.overlay = project, old, overlay
        self.types = tuple(old.labelled_before or project.settings.types)
        self.before = {type_: set(keys) for type_, keys in (old.labelled_before or {}).items()}
        self.rounds = {r.details.stamp: r for r in old.history if r.kind == "round"}
        imports = (r for r in old.history if r.kind == "import" and not r.undone)
        self.imported = {
            document.name: document for record in imports for document in record.details.documents
        }
        log = [answer for log in old.logs.values() for answer in log]
        latest = {answer.id: answer for answer in log}.values()
        self.answers = [a for a in latest if a.status in ("labelled", "skipped")]
        self.on_page = {(answer.batch, answer.tokens): answer for answer in self.answers}
        waiting = {stamp: self._waiting(record) for stamp, record in self.rounds.items()}
        away = [
            s.tokens for labelled_file in labelled_files for s in labelled_file.columns.sentences
        ] + list(skipped)
        away += [tokens for run in waiting.values() for tokens in run]
        mentioned = [tokens for r in self.rounds.values() for tokens, _ in r.details.sentences]
        mentioned += [answer.tokens for answer in log]
        self.ids = Identities(Library(project, overlay), pool, old.moves, away, mentioned)
        self.files: dict[str, list[Judgement]] = {}
        for labelled_file in sorted(
            labelled_files, key=lambda labelled_file: labelled_file.name not in texts
        ):
            self.files[labelled_file.name] = list(
                self._judge(labelled_file, texts.get(labelled_file.name))
            )
        self.files[""] = [Judgement(self.ids.take(tokens).id, tokens) for tokens in skipped]
        self.copies: dict[Tokens, list[Judgement]] = defaultdict(list)
        for judgement in (judgement for run in self.files.values() for judgement in run):
            self.copies[judgement.tokens].append(judgement)
        self.out = {(s, t): self.ids.take(t) for s, run in waiting.items() for t in run}
        self.offers = {
            (stamp, offer.tokens): offer
            for stamp, record in self.rounds.items()
            for offer in self._offers(record)
        }

    def _is_done_by_hand(self, stamp: str) -> bool:
        project, names = self.project, (f"brat_tolabel_{stamp}", f"tolabel_{stamp}")
        has_file = any(project.column_file(project.labelled_dir, name).exists() for name in names)
        return has_file and names[0] not in self.imported

    def _waiting(self, record: format1.Record) -> list[Tokens]:
        """Return the sentences that a round has taken from the pool and is still waiting for."""
        stamp = record.details.stamp
        is_closed = f"brat_tolabel_{stamp}" in self.imported or self._is_done_by_hand(stamp)
        if is_closed or record.undone or record.details.purpose == "review":
            return []
        return [t for t, _ in record.details.sentences if (stamp, t) not in self.on_page]

    def _judge(self, labelled_file: LabelledFile, text: str | None) -> Iterator[Judgement]:
        """Yield a file's judgements. Format 1 recorded which types they lack, but not in tests."""
        marked = count_chunks(labelled_file.columns.sentences)
        in_file = tuple(dict.fromkeys([*self.types, *sorted(marked)]))
        stamps = {
            answer.tokens: answer.batch
            for answer in self.answers
            if answer.file == labelled_file.name
        }
        named = next((stamp for stamp in self.rounds if stamp in labelled_file.name), None)
        for sentence in labelled_file.columns.sentences:
            key = format1.sentence_key(sentence.tokens)
            marked_types = {s.type for s in sentence.spans}
            lacking = {type_ for type_, keys in self.before.items() if key in keys} - marked_types
            if labelled_file.is_test:
                sent = self.rounds.get(stamps.get(sentence.tokens, named) or "")
                first = [type_ for type_ in self.types if not self.before.get(type_)]
                lacking = set(self.types) - {*(sent.details.types if sent else first), *marked}
            types = tuple(type_ for type_ in in_file if type_ not in lacking)
            id_ = self.ids.take(sentence.tokens, text).id
            yield Judgement(id_, sentence.tokens, (), labelled_file.name, sentence.spans, types)

    def _offers(self, record: format1.Record) -> Iterator[Offer]:
        stamp, before = record.details.stamp, dict(record.details.before)
        part = self.imported.get(f"brat_tolabel_{stamp}")
        for tokens, spans in record.details.sentences:
            copies = [copy for copy in self.copies[tokens] if copy.file]
            if tokens in before:
                copies = [copy for copy in copies if copy.spans == before[tokens]] or copies[:1]
            elif answer := self.on_page.get((stamp, tokens)):
                copies = self._answered(answer)
            elif record.undone or (stamp, tokens) in self.out or (part and tokens in part.returned):
                copies = []
            else:
                copies = [copy for copy in copies if stamp in copy.file] or copies
            ref = self.out.get((stamp, tokens)) or next(iter(copies), self.ids.mention(tokens))
            is_revision = tokens in before or self._is_done_by_hand(stamp)
            revises = tuple(copy.slot for copy in copies if is_revision)
            yield Offer(ref.id, tokens, (), spans, revises, before.get(tokens, ()))

    def _answered(self, answer: format1.Answer) -> list[Judgement]:
        """Return the judgement that a standing answer made, if it is still there."""
        copies = [
            copy for copy in self.copies[answer.tokens] if bool(copy.file) == bool(answer.file)
        ]
        return ([copy for copy in copies if copy.file == answer.file] or copies)[:1]

    def _reviewed(self, stamp: str, tokens: Tokens) -> list[Judgement]:
        slots, types = self.offers[stamp, tokens].revises, self.rounds[stamp].details.types
        copies = self.copies[tokens]
        for number, judgement in enumerate(copies):
            if judgement.slot in slots:
                looked_for = tuple(dict.fromkeys([*judgement.types, *types]))
                copies[number] = replace(judgement, types=looked_for, source="review")
        return [judgement for judgement in copies if judgement.slot in slots]

    def in_order(self) -> Iterator[tuple[Path | None, Event]]:
        """Yield the events in order, each with its log if it is from the page."""
        history = [event for record in self.old.history for event in self._from_history(record)]
        answers = [
            (log, self._answer(a)) for log, answers in self.old.logs.items() for a in answers
        ]
        later = (*history, *(answer for _, answer in answers))
        given = {j.slot for event in later for j in event.judgements if j.source != "review"}
        rest = (j for run in self.files.values() for j in run if j.slot not in given)
        time = self.old.history[0].time if self.old.history else ""
        yield None, events.Edited(time=time, types=self.types, judgements=tuple(rest))
        yield from ((None, event) for event in history)
        yield from answers

    def _from_history(self, record: format1.Record) -> Iterator[Event]:
        details, files = record.details, {}
        for name, digest in record.written.items():
            if content := self.overlay.get(self.project.root / name):
                digest = sha256(content).hexdigest()
            files[name] = Written(digest, record.older.get(name, ""))
        event: Event
        if record.kind == "round":
            event = events.Sent(
                stamp=details.stamp,
                purpose=details.purpose,
                offers=tuple(self.offers[details.stamp, t] for t, _ in details.sentences),
                model=details.model,
                types=details.types,
                done=self._is_done_by_hand(details.stamp),
                left_pool=tuple(position for position, _ in record.taken),
                left_bare=tuple(
                    (position, tokens)
                    for position, tokens in record.taken
                    if ids.is_bare(self.offers[details.stamp, tokens].id)
                ),
            )
        elif record.undone:
            return
        elif record.kind == "import":
            event = self._import(details.documents)
        else:
            judgements = tuple(label for name in files for label in self.files.get(name, ()))
            pooled = Corpus.of(record.added).fingerprints.astype("<u8").tobytes()
            event = events.Added(judgements=judgements, pooled=pooled)
        yield replace(event, time=record.time, files=files)
        if record.undone:
            yield events.Undone(time=record.time, target="")

    def _import(self, documents: Sequence[format1.ImportedDocument]) -> events.Imported:
        parts, judgements, sources = [], [], {}
        for document in documents:
            stamp = document.name.removeprefix("brat_tolabel_")
            batch = stamp if stamp != document.name else None
            parts.append(
                events.Part(
                    document.name,
                    batch,
                    document.target,
                    document.digest,
                    document.text_digest,
                    document.edits,
                )
            )
            sources[document.source] = records.digest_of(self.project.root / document.source) or ""
            judgements += [replace(j, source="import") for j in self.files.get(document.target, ())]
            for tokens in document.reviewed:
                judgements += (
                    self._reviewed(stamp, tokens) if (stamp, tokens) in self.offers else []
                )
        return events.Imported(parts=tuple(parts), judgements=tuple(judgements), sources=sources)

    def _answer(self, old: format1.Answer) -> events.Answer:
        offer, made = self.offers.get((old.batch or "", old.tokens)), []
        stands = self.on_page.get((old.batch, old.tokens))
        answered = self._answered(stands) if stands else []
        if old is stands and offer and self.rounds[old.batch or ""].details.purpose == "review":
            made = self._reviewed(old.batch or "", old.tokens) if old.file else []
        elif old is stands:
            made = [replace(judgement, source="page") for judgement in answered]
        fields = {name: value for name, value in asdict(old).items() if name != "file"}
        return events.Answer(
            **fields,
            sentence=(offer or next(iter(answered), self.ids.mention(old.tokens))).id,
            judgements=tuple(replace(judgement, annotator=old.annotator) for judgement in made),
        )
