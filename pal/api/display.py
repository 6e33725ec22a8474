"""Texts with their marks as HTML for a notebook. Styles are inline, since viewers drop others."""

from collections import defaultdict
from collections.abc import Sequence
from html import escape
from itertools import pairwise
from zlib import crc32

from pal.api.marks import Mention, Relation
from pal.text.placed import Extent

# The classes keep Jupyter from typesetting what lies between two dollar signs.
_TEXT = (
    '<div class="tex2jax_ignore mathjax_ignore" dir="auto" '
    'style="white-space:pre-wrap;line-height:2.2">{}</div>'
)
_LABEL = '<sub style="font:600 0.7em sans-serif;margin-left:0.3em;user-select:none">{}</sub>'
_UNREAD = '<span style="opacity:0.65;font-style:italic" title="unread">{}</span>'


def text_html(
    text: str,
    mentions: Sequence[Mention],
    relations: Sequence[Relation],
    unread: Sequence[Extent],
    title: str = "",
) -> str:
    """Render a text and its marks. A prediction has a dashed edge, and unread text is italic."""
    phrases = {mention.id: mention.text for mention in mentions}
    lines = [f"<b>{escape(title)}</b>"] if title else []
    lines.append(_marked_up(text, mentions, unread))
    for relation in relations:
        first, *others = (phrases.get(end, end) for end in relation.ends)
        words = f"{relation.type}: {first} → {', '.join(others)}{_guess(relation)}"
        lines.append(f"<small>{escape(words)}</small>")
    return _TEXT.format("<br>".join(lines))


def list_html(title: str, items: Sequence[str], left_out: int) -> str:
    rows = "".join(f"<li>{item}</li>" for item in items)
    more = f"and {left_out:,} more" if left_out else ""
    return f'<b>{escape(title)}</b><ol start="0">{rows}</ol>{more}'


def _marked_up(text: str, mentions: Sequence[Mention], unread: Sequence[Extent]) -> str:
    """Wrap mentions in <mark>. Of two that cross, the later is cut at the first's end."""
    starting: dict[int, list[tuple[int, Mention]]] = defaultdict(list)
    edges = {0, len(text), *(edge for stretch in unread for edge in stretch)}
    for mention in mentions:
        for start, end in mention.fragments:
            if start < end:
                starting[start].append((end, mention))
                edges |= {start, end}
    unread_ends, unread_until = dict(unread), 0
    html: list[str] = []
    opened: list[tuple[int, Mention]] = []
    cut: list[tuple[int, Mention]] = []
    for start, end in pairwise(sorted(edges)):
        for entry in sorted([*cut, *starting.get(start, ())], key=lambda entry: -entry[0]):
            opened.append(entry)
            html.append(_opening(entry[1]))
        unread_until = unread_ends.get(start, unread_until)
        piece, cut = escape(text[start:end]), []
        html.append(_UNREAD.format(piece) if start < unread_until else piece)
        while any(until == end for until, _ in opened):
            until, mention = opened.pop()
            if until > end:
                cut.append((until, mention))
            html.append(_LABEL.format(escape(_label(mention))) * (end == mention.end) + "</mark>")
    return "".join(html)


def _opening(mention: Mention) -> str:
    hue, edge = crc32(mention.type.encode()) % 360, "dashed" if mention.predicted else "solid"
    return (
        f'<mark title="{escape(" | ".join([_label(mention), *mention.notes]))}" '
        f'style="color:inherit;background:hsla({hue},80%,60%,0.25);padding:0.1em 0.2em;'
        f'border:1px {edge} hsl({hue},60%,45%);border-radius:0.3em">'
    )


def _label(mention: Mention) -> str:
    values = (
        name if value is True else f"{name}={value}"
        for name, value in mention.attributes.items()
        if value is not False
    )
    return ", ".join([mention.type, *values, *mention.codes]) + _guess(mention)


def _guess(item: Mention | Relation) -> str:
    if item.predicted:
        return " (predicted)"
    return " (details predicted)" if isinstance(item, Mention) and item.guessed else ""
