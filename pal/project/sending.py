"""Writing a batch for an annotation tool."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pal.formats.columns.labelled import write_columns
from pal.formats.standoff.stamps import is_unedited
from pal.formats.standoff.tools import TOOLS
from pal.project.batches import Purpose, as_json
from pal.project.history import Change
from pal.text.sentences import Sentence, count_chunks


@dataclass(frozen=True)
class Sent:
    stamp: str
    tool: str
    sentences: list[Sentence]
    files: list[Path]


def stage_batch(
    change: Change, stamp: str, purpose: Purpose, tool: str, sentences: Sequence[Sentence]
) -> Sent:
    project, settings = change.project, change.project.settings
    types = list(dict.fromkeys([*settings.types, *sorted(count_chunks(sentences))]))
    columns = project.column_file(project.tolabel_dir, f"tolabel_{stamp}")
    files = {columns: write_columns(sentences, settings.style)}
    for name, content in TOOLS[tool].write(sentences, types, stamp).items():
        files[project.tolabel_dir / name] = content
    for path, content in files.items():
        change.write(path, content)
    for name, content in TOOLS[tool].configuration(types).items():
        path = project.tolabel_dir / name
        present = path.read_bytes() if path.exists() else None
        if present is None or (is_unedited(present) and present != content.encode()):
            change.transaction.write(path, content)
    details: dict[str, Any] = {"stamp": stamp, "purpose": purpose, "tool": tool}
    change.record.details |= details | {"types": settings.types, "sentences": as_json(sentences)}
    return Sent(stamp, tool, list(sentences), list(files))
