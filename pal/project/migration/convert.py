"""From format 1 to the ledger. The column files and the batches are not touched.

Nothing here is random, so two clones that migrate the same project write the same files.
"""

from collections.abc import Sequence
from hashlib import sha256

from msgspec.structs import asdict, replace

from pal.evaluation.stopping import Check
from pal.project import events, monitoring
from pal.project.folders import Project
from pal.project.labelled_files import LabelledFile, parse_labelled_files, read_labelled_files
from pal.project.ledger import event_path
from pal.project.migration import format1
from pal.project.migration.documents import convert_documents
from pal.project.migration.history import Conversion
from pal.project.store import records
from pal.project.store.git import git_files
from pal.text.corpus import Corpus
from pal.text.sentences import Tokens

_FORMAT = 2  # later ones only add to it, and a clone that 2.0.0 migrates must get the same files


def migrate(project: Project, skipped: Sequence[Tokens], pool: Corpus) -> records.Overlay:
    """Return the files to write and delete, which are none if the project is up to date."""
    if not (old := format1.read(project)):
        return {}
    overlay: records.Overlay = dict.fromkeys([*old.paths, *old.undone])
    overlay |= {project.root / name: content for name, content in git_files(project).items()}
    if (shown := project.state_dir / "page/shown.json").exists():
        overlay[shown] = None
    for check in old.checks:
        kept = monitoring.Kept(_FORMAT, Check(*list(asdict(check).values())[1:]))
        content = records.encode(kept)
        overlay[monitoring.check_path(project, check.tokens, _key(content)[:8])] = content
    labelled_files = parse_labelled_files(project, read_labelled_files(project), ())
    texts = _documents(project, old, labelled_files, overlay)
    converted = Conversion(project, old, labelled_files, skipped, pool, overlay, texts).in_order()
    key = ""
    for number, (log, event) in enumerate(converted, 1):
        if isinstance(event, events.Undone):  # it follows the round that it undoes
            event = replace(event, target=key)
        event = replace(event, format=_FORMAT, number=number, saw=number - 1)
        event = replace(event, key=(key := _key(records.encode(event))))
        path = log or event_path(project, event)
        overlay[path] = (overlay.get(path) or b"") + records.encode(event)
    project.notes.append("The project's records are brought up to date.")
    return overlay


def _key(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]


def _documents(
    project: Project,
    old: format1.Stored,
    labelled_files: Sequence[LabelledFile],
    overlay: records.Overlay,
) -> dict[str, str]:
    """Add the documents to the overlay, undone ones too. Return each labelled file's text."""
    files = {
        labelled_file.name: [s.tokens for s in labelled_file.columns.sentences]
        for labelled_file in labelled_files
    }
    added = {f"{record.number:05}": record.added for record in old.history}
    latest = {
        document.digest: document for documents in old.documents.values() for document in documents
    }
    sources = {path: (path, document) for path, document in old.documents.items()}
    texts: dict[str, str] = {}
    for path in old.undone:
        folder = project.undone_dir / path.parent.name
        if path.suffix == ".jsonl" and format1.is_format_1(path):
            documents = list(records.read_lines(path, format1.Document))
            sources[path] = folder / project.documents_dir.name / path.name, documents
        else:
            overlay[folder / path.name] = path.read_bytes()
    for path, documents in sources.values():
        new = list(convert_documents(documents, added.get(path.stem[:5], []), files, latest))
        overlay[path] = b"".join(records.encode(replace(d, format=_FORMAT)) for d, _ in new)
        texts |= {file: document.key for document, file in new if file}
    return texts
