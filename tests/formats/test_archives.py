"""Members are unpacked through a private attribute of `zipfile`, which any Python may change."""

from io import BytesIO
from unittest.mock import Mock
from zipfile import BadZipFile, ZipFile

import pytest

from pal.formats import archives
from tests.formats.readers.office_files import zipped

CONTENT = b"Seen. " * 1_000_000


@pytest.fixture
def sizes(monkeypatch):
    """The size of each piece that zlib-ng has unpacked."""
    sizes, real = [], archives.zlib_ng.decompressobj(-15)

    class Watched:
        def __getattr__(self, name):
            return getattr(real, name)

        def decompress(self, *arguments):
            sizes.append(len(piece := real.decompress(*arguments)))
            return piece

    monkeypatch.setattr(archives, "zlib_ng", Mock(decompressobj=lambda _: Watched()))
    return sizes


def test_a_member_is_unpacked_by_zlib_ng(sizes):
    assert archives.member_bytes(ZipFile(BytesIO(zipped({"a": CONTENT}))), "a") == CONTENT
    assert sum(sizes) == len(CONTENT)


def test_unpacking_stops_at_the_stated_size(sizes):
    archive = ZipFile(BytesIO(zipped({"a": CONTENT})))
    archive.getinfo("a").file_size = 10_000
    with pytest.raises(BadZipFile, match="CRC"):
        archives.member_bytes(archive, "a")
    assert 0 < sum(sizes) < 20_000
