import gzip
import struct

import pytest

from pal.errors import PalError
from pal.formats.vectors import read_vectors

WORDS = ["sö".encode()[:-1], b"s", "läke".encode()]


@pytest.mark.parametrize("layout", ["binary", "text", "glove"])
@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_a_word_cut_in_mid_character_loads_and_is_taken_for_no_other(tmp_path, layout, suffix):
    def numbers(n):
        return struct.pack("<2f", n, 0.5) if layout == "binary" else b"%d 0.5" % n

    content = b"".join(word + b" " + numbers(n) + b"\n" for n, word in enumerate(WORDS))
    content = content if layout == "glove" else b"3 2\n" + content
    (path := tmp_path / f"v{suffix}").write_bytes(gzip.compress(content) if suffix else content)
    rows, vectors = read_vectors(path, gensim_format=False)
    assert vectors[[rows["s"], rows["läke"]]].tolist() == [[1, 0.5], [2, 0.5]]


@pytest.mark.parametrize("gensim_format", [False, True])
def test_a_fasttext_model_loads_or_is_named_as_one(tmp_path, gensim_format):
    from gensim.models.fasttext import FastText, save_facebook_model

    model = FastText([["took", "läke"]] * 3, vector_size=4, min_count=1, bucket=20, workers=1)
    save_facebook_model(model, str(path := tmp_path / "v.bin"))
    rows, vectors = read_vectors(path, gensim_format)
    assert vectors[rows["läke"]] == pytest.approx(model.wv["läke"])
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(PalError, match=r"fastText's binary format.*\.vec file"):
        read_vectors(path, gensim_format)
