"""ZIP archives that a user brings, among which are Word and Excel files."""

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import IO, Any, NamedTuple

from zlib_ng import zlib_ng

from pal import limits
from pal.errors import PalError
from pal.formats.xml_parsing import Element, parse

_ENCRYPTED = 0x1  # among a member's flags
# zipfile raises each of these for some kind of damage.
_FAULTS: Any = (
    zipfile.BadZipFile,
    zlib.error,
    zlib_ng.error,
    NotImplementedError,
    EOFError,
    OSError,
    UnicodeError,
)


@contextmanager
def opened_archive(path: Path, inner: bytes | None = None) -> Iterator[zipfile.ZipFile]:
    """Open an archive, unless it is encrypted or too large. Damage found later is named too.

    The sizes that the archive declares are enough to judge by, since `zipfile` reads no further.
    `inner` is an archive that was inside that of the path, to be opened in its place.
    """
    try:
        with zipfile.ZipFile(path if inner is None else BytesIO(inner)) as archive:
            size = 0
            for member in archive.infolist():
                size += member.file_size
                if member.flag_bits & _ENCRYPTED:
                    raise encrypted(path)
            is_small = size <= limits.unpacked_bytes(0)  # whatever the file's own size
            packed = 0 if is_small else len(inner) if inner else path.stat().st_size
            if size > (most := limits.unpacked_bytes(packed)):
                raise PalError(
                    f"{path} unpacks to {size:,} bytes, and an archive of its size may unpack to "
                    f"at most {most:,}. Split it, or save what it holds as plain files."
                )
            yield archive
    except _FAULTS as error:
        raise PalError(f"{path} cannot be unpacked: {str(error) or 'it is cut short'}.") from None


def opened_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """Open a member with zlib-ng, which unpacks twice as quickly. `zipfile` still checks it.

    The attribute is private. A Python that lacks it would unpack with its own zlib.
    """
    member = archive.open(name)
    if archive.getinfo(name).compress_type == zipfile.ZIP_DEFLATED:
        vars(member)["_decompressor"] = zlib_ng.decompressobj(-zlib.MAX_WBITS)
    return member


def member_bytes(archive: zipfile.ZipFile, name: str) -> bytes:
    """A whole member. `ZipFile.read` would unpack past the declared size before cutting it."""
    with opened_member(archive, name) as member:
        return member.read(archive.getinfo(name).file_size + 1)


def xml_member(archive: zipfile.ZipFile, name: str) -> Element:
    return parse(member_bytes(archive, name), name)


@dataclass(frozen=True)
class Member:
    """A key for caches, since the files of one program or template share most of their parts."""

    archive: zipfile.ZipFile = field(compare=False)
    name: str
    checksum: tuple[int, int, int]

    @classmethod
    def of(cls, archive: zipfile.ZipFile, name: str) -> "Member":
        entry = archive.getinfo(name)
        return cls(archive, name, (entry.CRC, entry.file_size, entry.compress_size))


class Link(NamedTuple):
    id: str
    kind: str
    part: str


def linked_parts(archive: zipfile.ZipFile, part: str) -> tuple[Link, ...]:
    """What a part of a Word or Excel file refers to, since parts have no fixed names."""
    folder, slash, name = part.rpartition("/")
    listing = f"{folder}{slash}_rels/{name}.rels"
    return _links(Member.of(archive, listing), folder) if listing in archive.NameToInfo else ()


@lru_cache(maxsize=16)
def _links(listing: Member, folder: str) -> tuple[Link, ...]:
    return tuple(
        Link(
            link.get("Id", ""),
            link.get("Type", "").rpartition("/")[2],
            posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/"),
        )
        for link in xml_member(listing.archive, listing.name)
    )


def main_part(archive: zipfile.ZipFile) -> str:
    """Raise ValueError unless there is just one."""
    (part,) = (link.part for link in linked_parts(archive, "") if link.kind == "officeDocument")
    return part


def encrypted(path: Path) -> PalError:
    return PalError(f"{path} is encrypted. Open it, and save a copy that has no password.")
