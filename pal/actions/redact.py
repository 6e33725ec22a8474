"""Writing a project's redacted text. The result and the errors may be shared, so quote no text."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pal.errors import REMOVED, PalError
from pal.project.access import snapshot
from pal.project.folders import Project
from pal.workflow.audit.state import latest_audit
from pal.workflow.audit.summary import Masking, Summary, summarise
from pal.workflow.output.files import check_output, write_output
from pal.workflow.output.redacting import Redactor, Tally, chosen_types
from pal.workflow.training.teaching import uses_pupil


@dataclass(frozen=True)
class Redaction:
    output: Path
    key: Path | None
    tally: Tally
    masking: Masking | None  # what the audit says is left, if it has measured that
    summary: str  # the same in words, or why there is no figure
    cautions: list[str]
    unlearnt: list[str]  # wanted types that the model cannot find


@contextmanager
def _unquoted(what: str, command: str) -> Iterator[None]:
    try:
        yield
    except PalError:
        raise PalError(
            f"Nothing was written, as {what}. The cause may quote the text, so it is left out "
            f"here. To see it, run: {command}"
        ) from None


def redact(
    project: Project,
    output: Path | None = None,
    type_names: Sequence[str] = (),
    predictions: bool = False,
    retrain: bool = False,
    stand_ins: bool = False,
    key: Path | None = None,
    keep_names: bool = False,
    overwrite: bool = False,
    command_line: Callable[[str], str] = "pal {}".format,
) -> Redaction:
    """Write the masked documents. `command_line` spells a command out for a message."""
    if retrain and not predictions:
        raise PalError("--retrain goes with --predictions.")
    output = output or project.root / "export" / "redacted"
    check_output(project, output, overwrite)
    if key:
        _check_key(project, key, output, overwrite)
    with _unquoted("the project cannot be read", command_line("status")):
        contents = snapshot(project)
    unquoted = f"{REMOVED}, by an edit of the files: details or relations. The ledger has them."
    project.notes[:] = [unquoted if note.startswith(REMOVED) else note for note in project.notes]
    types = chosen_types(contents, type_names, predictions)
    if predictions and not contents.labelled.chunks:
        raise PalError(
            "Nothing was written: there is no labelled mention for a model to learn from."
        )
    with _unquoted("the text cannot be tagged", command_line("tag")):
        audit = latest_audit(contents) if predictions and not retrain else None
        redactor = Redactor(contents, types, keep_names)
        groups = list(redactor.groups(predictions, audit.predictions if audit else None))
    if not groups:
        raise PalError(
            "Nothing was written: no document is fully checked. --predictions writes the others, "
            "with a model's masks."
        )
    pieces = redactor.files(groups, output, stand_ins)
    write_output(pieces, output, overwrite, project, names_files=False)
    if key:
        write_output([(key, redactor.key())], key, overwrite, project)
    if not redactor.tally.predicted:
        left = (
            "What the annotators have overlooked is still readable. No figure for it was measured."
        )
        return Redaction(output, key, redactor.tally, None, left, [], [])
    facts = summarise(audit, types) if audit else None
    masking, cautions = (facts.masking, list(facts.cautions)) if facts else (None, [])
    if audit.is_of_pupil if audit else uses_pupil(contents):
        cautions.append("The predictions are those of a taught model, as use_taught_model has it.")
    unlearnt = [t for t in types or project.settings.types if not contents.labelled.chunks[t]]
    return Redaction(output, key, redactor.tally, masking, _what_is_left(facts), cautions, unlearnt)


def _check_key(project: Project, key: Path, output: Path, overwrite: bool) -> None:
    if key.resolve().is_relative_to(output.resolve()):
        raise PalError(f"The key would be shared with the texts. Choose a --key outside {output}.")
    if key.is_dir() or output.resolve().is_relative_to(key.resolve()):
        raise PalError(f"{key} is a folder. Name a file with --key.")
    check_output(project, key, overwrite, "--key")


def _what_is_left(facts: Summary | None) -> str:
    if facts and facts.masking:
        return f"By the audit, this leaves {facts.masking.in_words()}."
    remedy = "pal audit --draw 300 measures it."
    why = facts.summary if facts and facts.state != "done" else "" if facts else remedy
    return f"Some identifiers may be left, and no figure for that was measured. {why}".rstrip()
