"""Saving answers from the annotation page. Each is one transaction on a few small files."""

from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from pal.errors import PalError, quote
from pal.formats.columns.labelled import ColumnFile, read_columns, write_columns
from pal.formats.columns.pool import guard_first_line, write_pool
from pal.formats.files import read_exact
from pal.project import pending
from pal.project.answers import Answer, read_log
from pal.project.batches import Batch
from pal.project.contents import read_skipped
from pal.project.folders import Project
from pal.project.history import relative
from pal.project.labelled import read_labelled
from pal.project.reviewing import Places
from pal.project.store.transaction import Transaction
from pal.text.sentences import Sentence, Tokens

EVENTS_IN_FILE = 200  # then a new labelled file and log are begun, so that saving stays quick


class AnswerBook:
    """The page must be locked while an answer is saved."""

    def __init__(self, project: Project, batch: Batch | None = None) -> None:
        self.project, self.batch = project, batch
        self.log = read_log(project)
        self.latest = {answer.id: answer for answer in self.log}
        self._under_review: dict[Tokens, tuple[Path, Sentence]] = {}
        if batch and batch.purpose == "review":
            places = Places(read_labelled(project).files)
            for sentence in batch.before_review:
                file, number = next(iter(places.of(sentence)), (None, 0))
                if file is None or (
                    file.sentences[number] != sentence and sentence.tokens not in batch.answers
                ):
                    text = quote(" ".join(sentence.tokens))
                    raise PalError(
                        f"{text} has changed in the labelled data since {batch.name} was written."
                    )
                self._under_review[sentence.tokens] = file.path, sentence
        self._name = ""
        self._lines: list[str] = []

    def level_of(self, annotator: str) -> float:
        """Where this annotator left off. A newcomer starts with the hardest sentences."""
        return next((a.level for a in reversed(self.log) if a.annotator == annotator), 0.0)

    def as_it_stands(self, answer: Answer) -> Sentence:
        """From the labelled file, which someone may have corrected since."""
        if not answer.file:
            return reviewed[1] if (reviewed := self._reviewed(answer)) else Sentence(answer.tokens)
        file, place = self._find(self.project.root / answer.file, answer.sentence)
        return file.sentences[place]

    def save(self, answer: Answer) -> None:
        """Move the sentence from where its last answer put it to where this one does."""
        if not self._name or len(self._lines) >= EVENTS_IN_FILE:
            self._name, self._lines = self._new_name(), []
        transaction, old = Transaction(pending.page_dir(self.project)), self.latest.get(answer.id)
        if answer.status != "superseded":
            answer = self._relabel(transaction, old, answer)
            was_skipped, is_skipped = (
                bool(old and old.status == "skipped"),
                answer.status == "skipped",
            )
            if was_skipped != is_skipped and not self._reviewed(answer):
                self._set_aside(transaction, answer.tokens, is_skipped)
            if answer.batch is None and answer.holds != bool(old and old.holds):
                pending.note_move(self.project, transaction, answer.tokens, leaves=answer.holds)
        lines = [*self._lines, answer.as_line()]
        transaction.write(self.project.log_dir / f"{self._name}.jsonl", "".join(lines))
        try:
            transaction.commit()
        except PalError:
            if not transaction.committed:  # if it is, the next lock puts its files in place
                raise
        self._lines, self.latest[answer.id] = lines, answer
        self.log.append(answer)

    def _new_name(self) -> str:
        """Later than every earlier log, even if the clock has been set back."""
        names = [path.stem for path in self.project.log_dir.glob("page_*.jsonl")]
        moment, form = datetime.now().replace(microsecond=0), "page_%Y%m%d_%H%M%S"
        if names and max(names) >= moment.strftime(form):
            moment = datetime.strptime(max(names)[:20], form) + timedelta(seconds=1)
        return moment.strftime(form)

    def _reviewed(self, answer: Answer) -> tuple[Path, Sentence] | None:
        """For a sentence that was labelled before its batch: its file, and how it was labelled."""
        return self._under_review.get(answer.tokens) if answer.batch else None

    def _relabel(self, transaction: Transaction, old: Answer | None, answer: Answer) -> Answer:
        new = answer.sentence if answer.status == "labelled" else None
        if reviewed := self._reviewed(answer):
            path, before = reviewed
            if new or (old and old.file):
                self._rewrite(
                    transaction, path, old.sentence if old and old.file else before, new or before
                )
        elif old and old.file:
            self._rewrite(transaction, path := self.project.root / old.file, old.sentence, new)
        elif new:
            folder = (
                self.batch.destination(self.project) if self.batch else self.project.labelled_dir
            )
            path = self.project.column_file(folder, self._name)
            text = read_exact(path).rstrip("\r\n") + "\n\n" if path.exists() else ""
            transaction.write(
                path, text.lstrip("\n") + write_columns([new], self.project.settings.style)
            )
        return replace(answer, file=relative(self.project, path) if new else None)

    def _find(self, path: Path, expected: Sentence) -> tuple[ColumnFile, int]:
        if path.exists():
            file = read_columns(path, self.project.settings.style, self.project.settings.types)
            if places := Places([file]).of(expected):
                return places[0]
        raise PalError(f"That sentence is no longer in {path}, so it cannot be changed here.")

    def _rewrite(
        self, transaction: Transaction, path: Path, old: Sentence, new: Sentence | None
    ) -> None:
        file, place = self._find(path, old)
        transaction.write(path, file.edited({place: new}, self.project.settings.style))

    def _set_aside(self, transaction: Transaction, tokens: Tokens, skipped: bool) -> None:
        path, sentences = self.project.skipped_path, read_skipped(self.project)
        if skipped:
            sentences.append(tokens)
        elif tokens in sentences:
            sentences.remove(tokens)
        else:
            raise PalError(f"That sentence is no longer in {path}, so it cannot be changed here.")
        transaction.write(path, guard_first_line([write_pool(sentences)]))
