"""Word vector files, read by gensim: word2vec binary or text, GloVe text, and gensim's own."""

from pathlib import Path

from pal.errors import PalError
from pal.text.corpus import Array


def read_vectors(path: Path, gensim_format: bool) -> tuple[dict[str, int], Array]:
    """Each word's row, and the rows."""
    from gensim.models import KeyedVectors
    from gensim.utils import SaveLoad

    try:
        if gensim_format:
            loaded = SaveLoad.load(str(path))
            vectors = getattr(loaded, "wv", loaded)
        else:
            binary, no_header = _layout(path)
            vectors = KeyedVectors.load_word2vec_format(path, binary=binary, no_header=no_header)
        return vectors.key_to_index, vectors.vectors
    except Exception as error:  # gensim raises whatever its parser or unpickler runs into
        expected = "gensim's own format" if gensim_format else "word2vec format"
        raise PalError(
            f"{path} cannot be read as vectors in {expected} ({error}). Check model_path and "
            "gensim_format in settings.py."
        ) from error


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
