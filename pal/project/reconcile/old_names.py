"""Giving today's names to the types in labelled files that are from before a change of types."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256

from pal.errors import counted, listed
from pal.project.events import Written
from pal.project.folders import Project
from pal.project.labelled_files import LabelledFile
from pal.project.ledger import Ledger
from pal.project.store import records
from pal.project.store.transaction import free_name
from pal.text.sentences import Sentence


def rename_in_files(
    project: Project,
    ledger: Ledger,
    labelled_files: Sequence[LabelledFile],
    overlay: records.Overlay,
) -> dict[str, Written]:
    """Rename in the files, put their new content in the overlay, and return what undo needs."""
    renamings, settings, files, count = ledger.renamings, project.settings, {}, 0
    if not renamings:
        return {}
    forms = dict(renamings.earlier_forms) if ledger.is_merged else {}
    for judgement in ledger.standing.values() if forms else ():
        forms.pop(judgement.sentence, None)
    names = (
        span.type
        for labelled_file in labelled_files
        for s in labelled_file.columns.sentences
        for span in s.spans
    )
    successors = renamings.successors(names, settings.types)

    def renamed(sentence: Sentence) -> Sentence:
        return sentence.with_spans(forms.get(sentence, sentence.spans)).retyped(successors)

    for labelled_file in labelled_files if forms or successors else ():
        file, sentences = labelled_file.columns, list(map(renamed, labelled_file.columns.sentences))
        if edits := {n: new for n, new in enumerate(sentences) if new != file.sentences[n]}:
            kept = free_name(project.replaced_path(file.path, records.digest_of(file.path)))
            overlay[kept] = file.path.read_bytes()
            overlay[file.path] = content = file.edited(edits, settings.style)
            labelled_file.columns, count = replace(file, sentences=sentences), count + len(edits)
            files[labelled_file.name] = Written(sha256(content).hexdigest(), project.relative(kept))
    if files:
        project.notes.append(
            f"Changed as pal types has changed the rest: {counted(count, 'sentence')} in "
            f"{listed(list(files))}. The files as they were are in {project.replaced_dir}."
        )
    return files
