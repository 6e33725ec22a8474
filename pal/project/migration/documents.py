"""Format 1's documents. Of a column file it kept only a digest, so its tokens have to be found."""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256

from pal.project import documents
from pal.project.documents import Document
from pal.project.migration import format1
from pal.text.sentences import Tokens, as_text


def convert_documents(
    old: Sequence[format1.Document],
    added: Sequence[Tokens],
    files: Mapping[str, list[Tokens]],
    latest: Mapping[str, format1.Document],
) -> Iterator[tuple[Document, str | None]]:
    """Yield each document with the labelled file that its annotations went to.

    `added` is what the same addition put in the pool, and `files` has each labelled file's
    sentences. A text that came again with annotations is cut as it was then, as in `latest`.
    """
    cursor = 0
    for record in old:
        if record.text is not None:
            for tokens in record.sentences():
                cursor += cursor < len(added) and added[cursor] == tokens
            again = latest.get(record.digest, record)
            if again.text and documents.text_key(again.text) == documents.text_key(record.text):
                record = again
            yield (
                documents.document(record.name, record.text, as_text(record.sentences())),
                record.labelled_file,
            )
            continue
        if record.labelled_file:
            sentences = files.get(record.labelled_file, [])
        else:
            sentences = _run_with_digest(added, cursor, record.digest)
            cursor += len(sentences)
        if sentences:  # or else they stay in the project as sentences of no document
            yield (
                documents.document(record.name, None, as_text(sentences), loose=True),
                record.labelled_file,
            )


def _run_with_digest(sentences: Sequence[Tokens], start: int, wanted: str) -> list[Tokens]:
    digest = sha256()
    for end in range(start, len(sentences)):
        digest.update("".join(sentences[end]).encode())
        if digest.hexdigest() == wanted:
            return list(sentences[start : end + 1])
    return []
