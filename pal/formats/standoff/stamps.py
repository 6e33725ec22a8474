"""A first line that shows whether anyone has edited a configuration file that PAL wrote."""

import zlib

_STAMP = "Written by PAL ({:08x}). Once you edit this file, PAL leaves it alone."


def stamped(body: str, comment: str = "# {}") -> str:
    return comment.format(_STAMP.format(zlib.crc32(body.encode()))) + "\n" + body


def is_unedited(content: bytes) -> bool:
    """Whether the file is as PAL wrote it, or is git's merge of two such, with two stamps."""
    first_line, _, body = content.partition(b"\n")
    is_merged = content.count(_STAMP.partition("(")[0].encode() + b"(") > 1
    return is_merged or _STAMP.format(zlib.crc32(body)).encode() in first_line
