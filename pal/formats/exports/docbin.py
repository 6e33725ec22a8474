"""Writing a corpus as spaCy's DocBin, with a file for each standing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from itertools import groupby
from typing import Any

from pal.errors import PalError
from pal.formats.exports.sentences import path_for
from pal.formats.exports.texts import Entry, Files, Standing, Target, Text, whole
from pal.text.placed import Placed

_Pair = tuple[Entry, Placed]


def write_docbin(texts: Iterable[Text], target: Target) -> Files:
    if not find_spec("spacy"):
        raise PalError("That format needs spaCy. In PAL's folder, run: pip install '.[spacy]'")
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    vocabulary, attributes = Vocab(), ["ORTH", "SENT_START", "ENT_IOB", "ENT_TYPE"]
    bins: dict[Standing, Any] = defaultdict(lambda: DocBin(attributes, store_user_data=True))
    for text in texts:
        content, pairs = text.laid_out()
        for run in _runs(text, pairs):
            doc = _doc(vocabulary, content if text.text is not None else None, run)
            doc.user_data["document"] = text.name
            bins[run[0][0].standing].add(doc)
    for standing, docbin in bins.items():
        yield path_for(target, standing), docbin.to_bytes()


def _runs(text: Text, pairs: Sequence[_Pair]) -> Iterator[list[_Pair]]:
    """Yield runs of sentences with the same standing. Those that came as tokens stand alone."""
    for (standing, _), run in groupby(pairs, lambda pair: (pair[0].standing, pair[0].is_repeat)):
        if standing != "unchecked":
            yield from [list(run)] if text.text is not None else ([pair] for pair in run)


def _doc(vocabulary: Any, text: str | None, run: Sequence[_Pair]) -> Any:
    """Return a Doc with the text's own spacing. As in spaCy, any blank but one space is a token."""
    from spacy.tokens import Doc

    words: list[str] = []
    spaces: list[bool] = []
    starts: list[bool] = []
    tags: list[str | None] = []
    free = offset = whole(run[0][1])[0]
    for entry, placed in run:
        sentence = entry.sentence
        outside = None if sentence.unknown else "O"  # None tells spaCy that nobody knows
        of_tokens: list[str | None] = [outside] * len(sentence)
        for start, end, type_ in sentence.spans:
            of_tokens[start:end] = [f"B-{type_}", *[f"I-{type_}"] * (end - start - 1)]
        for number, (token, (start, end), tag) in enumerate(
            zip(sentence.tokens, placed.extents, of_tokens, strict=True)
        ):
            gap = " " * bool(number) if text is None else text[free:start]
            if words and gap.startswith(" "):
                spaces[-1], gap = True, gap[1:]
            inner = tag if tag and tag.startswith("I-") else outside
            for word, its_tag in ((gap, inner), (token if text is None else text[start:end], tag)):
                if word:
                    starts.append(not words or (number == 0 and word is not gap))
                    words.append(word)
                    spaces.append(False)
                    tags.append(its_tag)
            free = max(free, end)
    doc = Doc(vocabulary, words, spaces, sent_starts=starts, ents=tags)
    doc.user_data |= {
        "start": None if text is None else offset,
        "checked": run[0][0].by_person,
        "standing": run[0][0].standing,
        "repeated": run[0][0].is_repeat,
        "confidences": [round(float(c), 4) for entry, _ in run for c in entry.confidences],
    }
    return doc
