"""doccano: JSON lines, with offsets in UTF-16 units."""

from collections.abc import Sequence
from itertools import accumulate

from pal.formats.standoff import tasks
from pal.text.placed import Placed, as_line
from pal.text.sentences import Sentence


def write_batch(sentences: Sequence[Sentence], types: Sequence[str], stamp: str) -> dict[str, str]:
    rows = []
    for sentence in sentences:
        text, placed = as_line(sentence.tokens), Placed.in_line(sentence.tokens)
        units = list(accumulate((1 + (character > "\uffff") for character in text), initial=0))
        labels = [
            [*(units[at] for at in placed.extent(span)), span.type] for span in sentence.spans
        ]
        rows.append({"text": text, "label": labels, tasks.BATCH_FIELD: stamp})
    return {f"doccano_tolabel_{stamp}.jsonl": tasks.write_json_lines(rows)}
