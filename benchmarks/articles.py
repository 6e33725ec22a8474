"""How many of the sentences in publishers' XML are read right from the PDFs of the same articles.

The folder has NAME.pdf and NAME.xml (JATS) for each article, as Europe PMC gives them. Sentences
of the abstract and body count, unless they are short or have a formula. Only their Latin letters
are compared, with the spaces and hyphens between those, since the two files differ in their
citations and signs. A few sentences differ in their words too, and are right for no reader.
  right:   in one paragraph, with each word as in the XML
  spelt:   in one paragraph, but with a space or hyphen too many or too few
  broken:  with a paragraph's or cell's end in it
  other:   with other letters, or with other text in the middle
"""

import re
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

import pypdfium2
from lxml import etree

from common import arguments, print_heading, print_row
from pal.errors import PalError
from pal.formats.readers.registry import Reader
from pal.formats.standoff.marks import Findings
from pal.text.tags import TagStyle

OUTCOMES, FEWEST_LETTERS = ("right", "spelt", "broken", "other"), 40
PRINTED = "//article/body//p | //article/front//abstract[not(@abstract-type)]//p"
APART = (
    "//fig | //table-wrap | //p/list | //supplementary-material | //*[contains(name(), 'formula')]"
)
LETTER, HYPHENS = re.compile("[A-Za-z]"), str.maketrans("‐‑–—−", "-----", "\xad\u200b")


def plain(text: str) -> str:
    return normalize("NFKC", text).translate(HYPHENS)


def sentences_of(path: Path) -> Iterator[str]:
    tree = etree.parse(path, etree.XMLParser(recover=True, resolve_entities=False))
    for element in tree.xpath(APART):
        element.clear(keep_tail=True)
        element.text = "\x7f"
    for paragraph in tree.xpath(PRINTED):
        text = " ".join(plain("".join(paragraph.itertext())).split())
        for sentence in re.split(r"(?<=[a-z\])]\.) (?=[A-Z][a-z])", text):
            if (
                "\x7f" not in sentence.strip("\x7f ")
                and len(LETTER.findall(sentence)) >= FEWEST_LETTERS
            ):
                yield sentence


def outcomes(sentences: list[str], text: str) -> Iterator[str]:
    places = [letter.start() for letter in LETTER.finditer(text)]
    letters = "".join(text[place] for place in places).lower()
    for sentence in sentences:
        wanted = "".join(LETTER.findall(sentence)).lower()
        if (start := letters.find(wanted)) < 0:
            yield "other"
            continue
        found = text[places[start] : places[start + len(wanted) - 1] + 1]
        gaps = zip(LETTER.split(sentence)[1:-1], LETTER.split(found)[1:-1], strict=True)
        is_spelt = any(a != b and not (a + b).strip(" -") for a, b in gaps)
        yield "broken" if re.search("[\n\t]", found) else "spelt" if is_spelt else "right"


def by_pal(path: Path) -> str:
    try:
        return "".join(s.text or "" for s in Reader(TagStyle(), (), Findings()).sources([path]))
    except PalError:
        return ""


def by_pdfium(path: Path) -> str:
    """Its lines and pages are all joined, so that no sentence is broken and no paragraph kept."""
    pages = (page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path))
    return " ".join(" ".join(pages).replace("\ufffe", "").split())


def main() -> None:
    paths = sorted(arguments(__doc__).parse_args().corpora.glob("*.pdf"))
    articles = {path: list(sentences_of(path.with_suffix(".xml"))) for path in paths}
    print_heading("Reader", "Articles", "Sentences", *(f"{o}, %" for o in OUTCOMES), "CPU seconds")
    for name, read in ("PAL", by_pal), ("pypdfium2", by_pdfium):
        start, counts = time.process_time(), Counter[str]()
        texts = list(map(read, articles))
        seconds = time.process_time() - start
        for sentences, text in zip(articles.values(), texts, strict=True):
            counts.update(outcomes(sentences, plain(text)))
        shares = (f"{100 * counts[each] / counts.total():.1f}" for each in OUTCOMES)
        print_row(name, len(articles), f"{counts.total():,}", *shares, f"{seconds:.1f}")


if __name__ == "__main__":
    main()
