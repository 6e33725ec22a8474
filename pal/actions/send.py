"""Writing a batch for an annotation tool."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pal.formats.columns.labelled import write_columns
from pal.formats.standoff.batch_signs import signed_ann, signed_columns
from pal.formats.standoff.brat import write_notes
from pal.formats.standoff.stamps import is_unedited
from pal.formats.standoff.tools import TOOLS
from pal.project.change import Change
from pal.project.events import Offer
from pal.text.sentences import Sentence, count_chunks


@dataclass(frozen=True)
class Dispatch:
    stamp: str
    tool: str
    sentences: list[Sentence]
    files: list[Path]


def stage_batch(
    change: Change, tool: str, offers: Sequence[Offer], notes: Sequence[str] = ()
) -> Dispatch:
    """`notes` are for BRAT, one for each span in turn."""
    project, settings = change.project, change.project.settings
    stamp = project.new_stamp(change.contents.ledger.batches)
    sentences = [offer.sentence for offer in offers]
    types = list(dict.fromkeys([*settings.types, *sorted(count_chunks(sentences))]))
    columns = project.column_file(project.tolabel_dir, f"tolabel_{stamp}")
    files = {columns: signed_columns(write_columns(sentences, settings.style))}
    for name, content in TOOLS[tool].write(sentences, types, stamp).items():
        is_ann = name.endswith(".ann")
        files[project.tolabel_dir / name] = (
            signed_ann(content) + write_notes(notes) if is_ann else content
        )
    for path, content in files.items():
        change.write(path, content)
    stage_configuration(change, types, tool)
    return Dispatch(stamp, tool, sentences, list(files))


def stage_configuration(change: Change, types: Sequence[str], tool: str | None = None) -> None:
    """Renew the tools' files that nobody has edited, and write those that `tool` lacks."""
    for name, own in TOOLS.items():
        for file, content in own.configuration(types).items():
            path = change.project.tolabel_dir / file
            if not path.exists():
                if name == tool:
                    change.put(path, content.encode())
            elif is_unedited(present := path.read_bytes()) and present != content.encode():
                if tool is None:
                    change.write(path, content)
                elif name == tool:
                    change.put(path, content.encode())
