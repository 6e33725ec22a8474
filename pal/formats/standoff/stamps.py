"""A first line that shows whether anyone has edited a configuration file that PAL wrote."""

import zlib

_STAMP = "Written by PAL ({:08x}). Once you edit this file, PAL leaves it alone."


def stamped(body: str, comment: str = "# {}") -> str:
    return comment.format(_STAMP.format(zlib.crc32(body.encode()))) + "\n" + body


def is_unedited(content: bytes) -> bool:
    first_line, _, body = content.partition(b"\n")
    return _STAMP.format(zlib.crc32(body)).encode() in first_line
