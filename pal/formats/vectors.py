"""Word vector files, read by gensim: word2vec, GloVe, fastText, and gensim's own."""

from pathlib import Path

from pal.errors import PalError
from pal.text.corpus import Array

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")


def read_vectors(path: Path, gensim_format: bool) -> tuple[dict[str, int], Array]:
    """Each word's row, and the rows."""
    from gensim.models import KeyedVectors
    from gensim.models.fasttext import load_facebook_vectors
    from gensim.utils import SaveLoad

    expected = "gensim's own format" if gensim_format else "word2vec format"
    remedy = "Check model_path and gensim_format in settings.py."
    try:
        if _is_fasttext(path):
            expected = "fastText's binary format"
            remedy = "Set model_path in settings.py to the model's .vec file instead."
            vectors = load_facebook_vectors(str(path))
        elif gensim_format:
            loaded = SaveLoad.load(str(path))
            vectors = getattr(loaded, "wv", loaded)
        else:
            binary, no_header = _layout(path)
            # word2vec cuts long words at a byte. Left out, the broken end could leave a real word.
            vectors = KeyedVectors.load_word2vec_format(
                path, binary=binary, no_header=no_header, unicode_errors="replace"
            )
        return vectors.key_to_index, vectors.vectors
    except Exception as error:  # gensim raises whatever its parser or unpickler runs into
        raise PalError(
            f"{path} cannot be read as vectors in {expected} ({error}). {remedy}"
        ) from error


def _is_fasttext(path: Path) -> bool:
    import smart_open

    with smart_open.open(path, "rb") as file:
        return bool(file.read(len(_FASTTEXT_MAGIC)) == _FASTTEXT_MAGIC)


def _layout(path: Path) -> tuple[bool, bool]:
    """Whether the numbers are binary, and whether the line with the sizes is missing."""
    import smart_open

    with smart_open.open(path, "rb") as file:
        sizes, first = file.readline(100_000).split(), file.readline(100_000).split()
    if len(sizes) != 2 or not all(size.isdigit() for size in sizes):
        return False, True
    try:
        return len([float(number) for number in first[1:]]) != int(sizes[1]), False
    except ValueError:
        return True, False
