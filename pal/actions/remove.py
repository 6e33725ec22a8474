"""Withdrawing documents from a project, as when consent is withdrawn."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pal.errors import PalError, counted, listed, quote
from pal.formats.readers.rows import as_name
from pal.project import ids
from pal.project.access import changing, read_contents
from pal.project.change import Change
from pal.project.folders import Project
from pal.project.library import Identity, Library
from pal.project.store.lock import asking, serving
from pal.project.withdrawal import Withdrawal
from pal.text.forms import composed
from pal.text.sentences import Tokens
from pal.workflow.batches.menus import menus
from pal.workflow.batches.send import stage_configuration

_SOUGHT = 100  # sentences, the longest, that other files are searched for
_SHORTEST_SOUGHT = 12  # characters; a shorter sentence may stand anywhere by chance
_BETWEEN_TOKENS = re.compile(rb'\t\S+(?=\r?\n)|", "')  # a column of labels, or a JSON list's commas
_LARGEST_SEARCHED = 500_000_000  # bytes


@dataclass(frozen=True)
class Removal:
    names: list[str]
    sentences: int
    labelled: int
    twins: list[str]  # other documents with the very same text, which therefore stays
    traces: list[Path]  # files that still hold some of the text

    def in_words(self) -> str:
        return (
            f"{counted(len(self.names), 'document')} ({listed(self.names)}) with "
            f"{counted(self.sentences, 'sentence')}, {self.labelled:,} of them labelled"
        )

    def warning(self) -> str:
        return f"This would erase {self.in_words()}. It cannot be undone."


def remove(project: Project, names: Sequence[str], confirmed: bool) -> Removal:
    """Erase the named documents or groups or, unless `confirmed`, only say what would go."""
    stop = "Stop pal annotate first: its page and its model hold text."
    wait = "Stop pal suggest first, or it may go on sending their text. It resumes later."
    with serving(project, stop), asking(project, wait), changing(project) as change:
        contents = change.contents
        undone = sorted(project.undone_dir.glob(f"*/{project.documents_dir.name}/*.jsonl"))
        library, wanted = Library(project, {}, undone), set(map(composed, names))
        identities, groups = _named(library, wanted)
        withdrawal = Withdrawal(contents, library, identities)
        removal = Removal(
            [name for name, _ in identities],
            len(withdrawal.sentences),
            sum(ids.stem(id_) in withdrawal.texts for id_ in contents.ledger.labelled),
            [
                name
                for name, key in withdrawal.staying
                if withdrawal.keys.intersection(library.twins(key))
            ],
            [],
        )
        if confirmed:
            only = withdrawal.carry_out(change, groups)
            _renew_configuration(project)
            removal.traces.extend(_traces(project, only, removal.names))
    return removal


def _renew_configuration(project: Project) -> None:
    """Rewrite the tools' menus, whose attribute values may be text from a removed document."""
    change = Change(read_contents(project))
    view = change.contents.view
    stage_configuration(change, project.settings.types, view.usage, menus(view), keep_older=False)
    change.transaction.commit()


def _named(library: Library, names: set[str]) -> tuple[list[Identity], set[str]]:
    """Return the documents that the names stand for, and those of the names that are groups'."""
    identities, groups, unknown = [], set[str](), set(names)
    for identity, parts in library.records.items():
        named = names & {composed(head.group) for _, head in parts if head.group}
        if named - {composed(library.group_of(identity))}:
            # A former group counts if another column gives the groups now, and not if it was wrong.
            document = library.document(identity)
            named &= {
                composed(as_name(value)) for value in (document.group, *document.fields.values())
            }
        if named or composed(identity[0]) in names:
            identities.append(identity)
            groups |= named
            unknown -= {*named, composed(identity[0])}
    if unknown:
        raise PalError(
            f"Nothing was removed: there is no document or group named "
            f"{', '.join(map(quote, sorted(unknown)))}. A document is named by its file, less the "
            "suffix, or by its row's id."
        )
    return identities, groups


def _traces(project: Project, sentences: list[Tokens], names: list[str]) -> Iterator[Path]:
    """Yield the files below the project's folder with one of these sentences, less white space.

    A table that is none of the project's own counts too if a cell is one of the names.
    """
    texts = sorted({"".join(" ".join(tokens).split()) for tokens in sentences}, key=len)[-_SOUGHT:]
    texts = [text for text in texts if len(text) >= _SHORTEST_SOUGHT]
    escaped = (
        json.dumps(text, ensure_ascii=only)[1:-1] for text in texts for only in (True, False)
    )
    sought = {text.encode() for text in (*texts, *escaped)}
    cells, own_paths = {n.encode() for n in names if not n.isdecimal()}, set(project.own_paths)
    for path in sorted(project.root.rglob("*")):
        if ".git" in path.parts or not path.is_file() or path.stat().st_size > _LARGEST_SEARCHED:
            continue
        content = _BETWEEN_TOKENS.sub(b"", data := path.read_bytes()).translate(None, b" \t\r\n")
        is_table = path.suffix in (".csv", ".tsv") and own_paths.isdisjoint([path, *path.parents])
        if any(text in content for text in sought) or (
            is_table and not cells.isdisjoint(re.split(rb'[,;\t"\r\n]', data))
        ):
            yield path
