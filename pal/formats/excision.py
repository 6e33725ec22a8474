"""Cutting sentences out of the files that PAL writes, and leaving all else as it is."""

import json
from collections.abc import Callable
from pathlib import Path

from pal.formats.columns.labelled import read_columns
from pal.formats.columns.pool import read_pool
from pal.formats.files import read_exact, read_text
from pal.formats.standoff import editing, tasks
from pal.text.sentences import Tokens
from pal.text.tags import TagStyle

Unwanted = Callable[[Tokens], bool]


def from_columns(path: Path, style: TagStyle, unwanted: Unwanted) -> dict[Path, str]:
    """Return the new content of each file that changes, as the other functions here do."""
    file = read_columns(path, style)
    numbers = [n for n, sentence in enumerate(file.sentences) if unwanted(sentence.tokens)]
    return {path: file.edited(dict.fromkeys(numbers), style).decode()} if numbers else {}


def from_pool(path: Path, unwanted: Unwanted) -> dict[Path, str]:
    file = read_pool(path)
    positions = [n for n, tokens in enumerate(file.corpus) if unwanted(tokens)]
    return {path: b"".join(file.edited(positions)).decode()} if positions else {}


def from_tasks(path: Path, unwanted: Unwanted) -> dict[Path, str]:
    """Cut the unwanted tasks out of a batch for Label Studio or doccano."""
    is_list, text = path.suffix == ".json", read_text(path)
    with tasks.expecting(str(path), "a batch"):
        rows = (
            tasks.parse_json(text, path)
            if is_list
            else [r for _, r in tasks.json_lines(text, path)]
        )
        kept = [row for row in rows if not unwanted((row.get("data", row)["text"],))]
    if len(kept) == len(rows):
        return {}
    as_list = json.dumps(kept, ensure_ascii=False, indent=1) + "\n"
    return {path: as_list if is_list else tasks.write_json_lines(kept)}


def from_brat(txt: Path, unwanted: Unwanted) -> dict[Path, str]:
    """Cut out the unwanted lines and their marks. The other marks move with their characters."""
    lines = editing.lines_of(read_exact(txt))
    cut = [bool(line.strip()) and unwanted((line.strip("\r\n\ufeff"),)) for line in lines]
    if not any(cut):
        return {}
    files = {txt: "".join(line for line, goes in zip(lines, cut, strict=True) if not goes)}
    if (ann := txt.with_suffix(".ann")).exists():
        files[ann] = editing.without_lines(read_text(ann), lines, cut)
    return files
