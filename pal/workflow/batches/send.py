"""Writing a batch for an annotation tool."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pal.annotation.layers import CODES, RELATION, Usage
from pal.annotation.records import Annotation
from pal.annotation.schema import Schema
from pal.formats.columns.labelled import write_columns
from pal.formats.standoff.batch_signs import signed_columns
from pal.formats.standoff.stamps import is_unedited
from pal.formats.standoff.tasks import Outgoing
from pal.formats.tools import TOOLS
from pal.project.change import Change
from pal.project.events import Offer
from pal.project.library import Library
from pal.text.sentences import Sentence, count_chunks, count_tokens
from pal.workflow.batches.menus import menus


@dataclass(frozen=True)
class Dispatch:
    stamp: str
    tool: str
    sentences: list[Sentence] = field(repr=False)
    files: list[Path]
    layers: tuple[str, ...]  # that an annotator can set in the tool
    offers: Sequence[Offer] = field(repr=False)
    library: Library = field(repr=False)  # which knows their documents

    def as_json(self) -> dict[str, Any]:
        return {
            "batch": self.stamp,
            "sentences": len(self.sentences),
            "tokens": count_tokens(self.sentences),
            "chunks": count_chunks(self.sentences),
            "files": self.files,
        }


def stage_batch(
    change: Change, tool: str, offers: Sequence[Offer], annotations: Sequence[Annotation] = ()
) -> Dispatch:
    """Stage a batch's files. A tool with layers shows `annotations`, if the offers have less."""
    project, settings, usage = change.project, change.project.settings, change.contents.view.usage
    stamp = project.new_stamp(change.contents.ledger.batches)
    schema = menus(change.contents.view)
    sentences = [offer.sentence for offer in offers]
    annotations = annotations or [o.shown or Annotation.of_sentence(o.sentence) for o in offers]
    marked = {mention.type for annotation in annotations for mention in annotation.mentions}
    if tool == "brat":  # whose configuration the open batches share
        marked.update(filter(None, (b.sent.cover for b in change.contents.ledger.open_batches)))
    types = list(dict.fromkeys([*settings.types, *sorted(marked)]))
    columns = project.column_file(project.tolabel_dir, f"tolabel_{stamp}")
    files = {columns: signed_columns(write_columns(sentences, settings.style))}
    written = TOOLS[tool].write(Outgoing(sentences, types, stamp, annotations, usage, schema))
    files |= {project.tolabel_dir / name: content for name, content in written.items()}
    for path, content in files.items():
        change.write(path, content)
    stage_configuration(change, types, usage, schema, tool)
    layers = {layer for layer in usage.layers if layer != CODES and not layer.startswith(RELATION)}
    layers.update(RELATION + type_ for type_ in usage.roles)
    conf = project.tolabel_dir / "annotation.conf"
    if tool == "brat" and conf.exists() and not is_unedited(conf.read_bytes()):
        layers.clear()  # a configuration that someone has edited says for itself what it declares
    layers.update([CODES] if schema.vocabularies else ())
    if tool == "brat" and schema.vocabularies:
        project.notes.append(
            "A mention's code is in its Notes field: write 'code: ID', 'code: #2' for the second "
            "of the candidates that show when you point at it, or 'code: none'."
        )
    shown = tuple(sorted(filter(TOOLS[tool].shows, layers)))
    return Dispatch(stamp, tool, sentences, list(files), shown, offers, change.contents.library)


def stage_configuration(
    change: Change,
    types: Sequence[str],
    usage: Usage,
    schema: Schema,
    tool: str | None = None,
    keep_older: bool = True,
) -> None:
    """Renew the tools' files that nobody has edited, and write those that `tool` lacks."""
    for name in TOOLS:
        for file, content in TOOLS[name].configuration(types, usage, schema).items():
            path = change.project.tolabel_dir / file
            if not path.exists():
                if name == tool:
                    change.put(path, content.encode())
            elif is_unedited(present := path.read_bytes()) and present != content.encode():
                if tool is None and keep_older:
                    change.write(path, content)
                elif tool in (name, None):
                    change.put(path, content.encode())
