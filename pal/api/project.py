"""A project, with a method for each command. One that needs scipy imports its action itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pal.actions.add import Addition, add_text
from pal.actions.export import Export, export, exported_documents, mention_records
from pal.actions.import_ import Import, import_annotated
from pal.actions.init import create_project
from pal.actions.remove import Removal, remove
from pal.actions.retype import Retyping, retype
from pal.actions.status import Status, status
from pal.actions.undo import Undoing, undo
from pal.api.arguments import (
    FilePath,
    Names,
    ReadOptions,
    Texts,
    Tool,
    names_in,
    one_of,
    path_of,
    positive,
    reading_of,
)
from pal.api.running import running
from pal.api.texts import HANDED_IN, Batch, Document, Marked, sources_of
from pal.errors import PalError
from pal.formats.corpora import FORMATS
from pal.formats.readers.memory import SourceReader
from pal.formats.standoff.marks import Findings
from pal.formats.tools import TOOLS
from pal.project import folders
from pal.project.access import snapshot
from pal.project.settings.values import valid_language
from pal.project.store import lock
from pal.text.tags import TagStyle
from pal.workflow.batches.reading import just_sent, open_batches

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from pal.actions.add_suggestions import Taken
    from pal.actions.check import Listing
    from pal.actions.redact import Redaction
    from pal.actions.report import WrittenReport
    from pal.actions.suggest import Asking
    from pal.evaluation.agreement.results import ProjectAgreement
    from pal.tagger import Tagger
    from pal.workflow.audit.summary import Summary
    from pal.workflow.counts.results import Counts
    from pal.workflow.distilling import Distilled
    from pal.workflow.scoring import Evaluation


class Project:
    """A project's folder. Each call reads it anew, so commands and the page may work in it too.

    A mistake raises `pal.PalError`. `notes` has what the latest call's command would have noted.
    """

    def __init__(self, path: FilePath) -> None:
        self.root, self.notes = Path(fspath(path)), list[str]()
        with self._opened() as project:
            self.root = project.root.resolve()

    def __repr__(self) -> str:
        return f"<PAL project in {self.root}>"

    @contextmanager
    def _opened(self) -> Iterator[folders.Project]:
        self.notes = notes = list[str]()
        with running(notes):
            project = lock.open_project(str(self.root), Path())
            try:
                yield project
            finally:
                notes += project.notes

    @classmethod
    def create(
        cls,
        path: FilePath,
        types: Names = (),
        text: Texts = (),
        *,
        language: str = "en",
        encoder: str | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Project:
        """Make a project, as `pal init` does. Declare any further layers in settings.py."""
        with running(notes := list[str]()):
            reader, paths = reading_of(text, TagStyle(), names_in(types), reading)
            how = valid_language(language), encoder
            made, _ = create_project(Path(path).expanduser(), reader, paths, *how)
            notes += made.notes
        project = cls(made.root)
        project.notes = notes
        return project

    def add(
        self,
        text: Texts,
        *,
        test: bool = False,
        annotator: str | None = None,
        again: Names = (),
        language: str | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Addition:
        """Add files, folders, a data frame, or a dict for each document, as `pal add` does."""
        with self._opened() as project:
            settings = project.settings
            reader, paths = reading_of(text, settings.style, settings.types, reading)
            if not paths:
                raise PalError("There is no text to add.")
            language = valid_language(language or settings.language)
            return add_text(project, reader, paths, language, test, annotator, names_in(again))

    def add_suggestions(
        self,
        tagged: Texts,
        source: str,
        *,
        map: dict[str, str] | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Taken | None:
        """Keep another tagger's output, never as labels, as `pal add --suggestions` does."""
        from pal.actions.add_suggestions import add_suggestions

        with self._opened() as project:
            settings = project.settings
            reader, paths = reading_of(tagged, settings.style, settings.types, reading)
            if not (paths and source.strip() and source.isprintable()):
                raise PalError("Give some suggestions, and a name on one line for their source.")
            how = settings.language, source.strip(), map or {}
            taken, _ = add_suggestions(project, reader, paths, *how)
            return next(iter(taken), None)

    def suggest(
        self,
        llm: str,
        model: str,
        *,
        sentences: int | None = None,
        source: str | None = None,
        examples: int = 5,
        prompt: FilePath | None = None,
        allow_remote: bool = False,
        parallel: int = 4,
        timeout: float = 120,
    ) -> Asking:
        """Ask an LLM and keep its replies as suggestions, as `pal suggest` does."""
        from pal.actions.suggest import Request, ask

        with self._opened() as project:
            budget = sentences if sentences is None else positive("sentences", sentences)
            what = budget, source, max(examples, 0), path_of(prompt)
            how = allow_remote is True, positive("parallel", parallel), timeout
            return ask(project, llm, Request(model, *what, *how), lambda plan, server: None)

    def select(
        self,
        *,
        evaluation: int = 0,
        preannotation: bool = True,
        annotator: str | None = None,
        format: Tool = "brat",
        scheduler: str | None = None,
    ) -> Batch:
        """Make a batch, as `pal select` does, or a test set of `evaluation` sentences."""
        from pal.actions.select import run_round

        with self._opened() as project:
            size = positive("evaluation", evaluation) if evaluation else 0
            how = preannotation, one_of("format", format, TOOLS), size, scheduler, annotator
            sent = run_round(project, *how).sent
            return Batch(self.root, just_sent(sent, "evaluation" if size else "training"))

    def batches(self) -> list[Batch]:
        """Return the batches that are out, oldest first, with what is left to do in each."""
        with self._opened() as project:
            return [Batch(self.root, batch) for batch in open_batches(snapshot(project))]

    def hand_in(
        self,
        marked: Marked | Iterable[Marked] | FilePath,
        *,
        annotator: str | None = None,
        replace: bool = False,
        partial: bool = False,
        purpose: Literal["training", "evaluation"] | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Import:
        """Take marked sentences or documents, or a file or a folder, as `pal import` does.

        All of it is taken, or nothing. With `partial`, a batch may lack some of its sentences.
        """
        if not isinstance(marked, str | PathLike):
            marked = [marked] if isinstance(marked, Marked | Document) else list(marked)
        with self._opened() as project:
            style, types = project.settings.style, project.settings.types
            if purpose:
                one_of("purpose", purpose, ("training", "evaluation"))
            reader, _ = reading_of((), style, types, reading)
            if isinstance(marked, list):
                given, path = sources_of(marked, self.root, partial), HANDED_IN
                findings, layers = Findings(reader.findings.resolve), reader.checked_for
                reader = SourceReader(style, types, findings, checked_for=layers, given=given)
            else:
                path = Path(marked).expanduser()
            return import_annotated(project, reader, path, replace, purpose, annotator)

    def status(self) -> Status:
        with self._opened() as project:
            return status(snapshot(project))

    def evaluate(self) -> Evaluation:
        """Score the model, as `pal evaluate` does. The result's `caveats` say on what."""
        from pal.actions.evaluate import evaluate

        with self._opened() as project:
            return evaluate(project)

    def check(
        self,
        *,
        new_layers: bool = False,
        new_types: bool = False,
        limit: int | None = None,
        batch: bool = False,
    ) -> Listing:
        """Find likely mistakes, as `pal check` does. `batch` adds a review to `batches()`."""
        from pal.actions.check import check

        with self._opened() as project:
            if new_layers and new_types:
                raise PalError("Check for new layers or for new types, and not both at once.")
            limit = None if limit is None else positive("limit", limit)
            return check(project, new_layers, new_types, limit, batch)

    def agreement(self) -> ProjectAgreement:
        from pal.actions.agreement import agreement

        with self._opened() as project:
            return agreement(snapshot(project))

    def draw(
        self,
        size: int,
        *,
        unit: Literal["sentence", "document", "group"] = "sentence",
        ungrouped: bool = False,
        retrain: bool = False,
        format: Tool = "brat",
    ) -> Batch:
        """Draw a sample, as `pal audit --draw` does. Hand it all in before `audit` or `count`."""
        from pal.actions.audit import draw_sample

        with self._opened() as project:
            size, tool = positive("size", size), one_of("format", format, TOOLS)
            drawn = draw_sample(project, size, tool, retrain, unit, not ungrouped)
            parts = [just_sent(drawn.sent, "audit")] if drawn.sent else []
            parts += [just_sent(drawn.review, "review")] if drawn.review else []
            return Batch(self.root, *parts)

    def audit(self, *, target: float | None = None, types: Names = ()) -> Summary:
        """Judge the predictions by the sample that `draw` gave, as `pal audit` does."""
        from pal.actions.audit import audit_result

        with self._opened() as project:
            if target is not None and not 0 < target <= 1:
                raise PalError(f"target must be a share such as 0.95, and not {target!r}.")
            summary = audit_result(snapshot(project), names_in(types), target, "project.draw(300)")
            project.notes.extend(summary.cautions)
            return summary

    def count(
        self,
        by: str | None = None,
        *,
        where: Names = (),
        types: Names = (),
        compare: Sequence[object] = (),
        share: Literal["documents", "groups"] | None = None,
        width: float | None = None,
        output: FilePath | None = None,
        plot: FilePath | None = None,
        overwrite: bool = False,
    ) -> Counts:
        """Count mentions, as `pal count` does. The result has `records()` and `plot()`."""
        from pal.actions.count import check_outputs, count, write_counts

        with self._opened() as project:
            pair = [compare] if isinstance(compare, str) else list(map(str, compare))
            check_outputs(project, *(outputs := (path_of(output), path_of(plot), overwrite)))
            asked = by, names_in(where), names_in(types), pair, share, width
            write_counts(counts := count(snapshot(project), *asked), project, *outputs)
            project.notes.extend(counts.cautions)
            return counts

    def mentions(
        self, *, predictions: bool = False, retrain: bool = False, annotator: str | None = None
    ) -> list[dict[str, Any]]:
        """Return the rows of `pal export --format mentions`, with None for an empty cell."""
        with self._opened() as project:
            return list(mention_records(project, predictions, retrain, annotator))

    def documents(
        self, *, predictions: bool = False, retrain: bool = False, annotator: str | None = None
    ) -> list[Document]:
        """Return the lines of `pal export --format documents`."""
        with self._opened() as project:
            exported = exported_documents(project, predictions, retrain, annotator)
            return [Document(self.root, document) for document in exported]

    def export(
        self,
        format: str = "conll",
        output: FilePath | None = None,
        *,
        predictions: bool = False,
        retrain: bool = False,
        annotator: str | None = None,
        boundaries: bool = False,
        verbatim: bool = False,
        overwrite: bool = False,
    ) -> Export:
        """Write the corpus, as `pal export` does. For the format redacted, call `redact`."""
        with self._opened() as project:
            how = overwrite, predictions, retrain, annotator, boundaries, verbatim
            return export(project, one_of("format", format, FORMATS), path_of(output), *how)

    def redact(
        self,
        output: FilePath | None = None,
        *,
        types: Names = (),
        predictions: bool = False,
        retrain: bool = False,
        stand_ins: bool = False,
        key: FilePath | None = None,
        keep_names: bool = False,
        overwrite: bool = False,
    ) -> Redaction:
        """Write the redacted export. Read the result's `summary` before you share the files."""
        from pal.actions.redact import redact

        with self._opened() as project:
            how = predictions, retrain, stand_ins, path_of(key), keep_names, overwrite
            return redact(project, path_of(output), names_in(types), *how)

    def model(self) -> Tagger:
        """Train the model that `pal tag` uses. It tags any text, as one from `pal.load` does."""
        from pal.actions.tag import train_tagger

        with self._opened() as project:
            return train_tagger(snapshot(project))

    def save_model(self, path: FilePath | None = None, *, overwrite: bool = False) -> Path:
        """Train a model and save it, as `pal tag --save-model` does."""
        from pal.actions.tag import model_path, save_model, train_tagger

        with self._opened() as project:
            target = model_path(project, path_of(path), overwrite)
            tagger = train_tagger(snapshot(project), to_save=True)
            save_model(tagger, target, overwrite, project, project.notes)
            return target

    def distil(self, path: FilePath | None = None, *, overwrite: bool = False) -> Distilled:
        """Teach a fast model and save it, as `pal tag --save-model --distil` does."""
        from pal.actions.tag import model_path, save_model
        from pal.workflow.distilling import distil

        with self._opened() as project:
            target = model_path(project, path_of(path), overwrite)
            taught = distil(snapshot(project))
            save_model(taught.tagger, target, overwrite, project, project.notes)
            return taught

    def report(
        self, output: FilePath | None = None, *, figures: FilePath | None = None
    ) -> WrittenReport:
        from pal.actions.report import write_report

        with self._opened() as project:
            return write_report(project, path_of(output), path_of(figures))

    def undo(self) -> Undoing:
        with self._opened() as project:
            return undo(project)

    def rename_type(self, old: str, new: str, *, merge: bool = False) -> Retyping:
        """Rename a type or merge it into another, as `pal types` does."""
        with self._opened() as project:
            if not new:
                raise PalError(f"Give {old} a new name. To unmark it everywhere, use drop_type.")
            return retype(project, old, new, merge)

    def drop_type(self, name: str) -> Retyping:
        with self._opened() as project:
            return retype(project, name, None, False)

    def remove(self, names: Names, *, yes: bool = False) -> Removal:
        """Erase documents or groups for good, as `pal remove` does. The call needs `yes`."""
        with self._opened() as project:
            removal = remove(project, names_in(names), yes)
            if not yes:
                raise PalError(f"{removal.warning()} To go on, add yes=True.")
            return removal
