"""PDFium's functions, each called for many things in a loop that runs in C.

The wrappers of pypdfium2 convert every argument, which takes longer than most of the calls.
"""

import ctypes
from collections import deque
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np

_AT_ONCE = 2_000
# What each function writes: a kind of number, how many, and through how many pointers
_WRITTEN: dict[str, tuple[Any, int, int]] = {
    "FPDFText_GetCharOrigin": (ctypes.c_double, 2, 2),
    "FPDFText_GetCharBox": (ctypes.c_double, 4, 4),
    "FPDFText_GetLooseCharBox": (ctypes.c_float, 4, 1),
    "FPDFText_GetMatrix": (ctypes.c_float, 6, 1),
    "FPDFPageObj_GetBounds": (ctypes.c_float, 4, 4),
    "FPDFPageObj_GetFillColor": (ctypes.c_int, 4, 4),
    "FPDFPageObj_GetMatrix": (ctypes.c_float, 6, 1),
    "FPDFPageObj_GetStrokeWidth": (ctypes.c_float, 1, 1),
    "FPDFPath_GetDrawMode": (ctypes.c_int, 2, 2),
    "FPDFPathSegment_GetPoint": (ctypes.c_float, 2, 2),
}

# Once a block this large has been freed, glibc no longer gives each page's memory back to the
# system, from which it would take a tenth of the time to get it again.
np.empty(2**24, np.uint8)


class Handle(ctypes.c_void_p):
    """A pointer to something of PDFium's. As a subclass, ctypes does not turn it into an int."""


@cache
def function(name: str) -> Any:
    from pypdfium2 import raw

    wrapped = getattr(raw, name)
    gives = Handle if hasattr(wrapped.restype, "contents") else wrapped.restype
    bare = ctypes.cast(wrapped, ctypes.PYFUNCTYPE(gives))
    bare.argtypes = None  # type: ignore[assignment]
    return bare


@cache
def _room(name: str) -> tuple[Any, list[list[Any]]]:
    """Return an array for what a function writes, and each argument's pointers into it."""
    kind, count, arguments = _WRITTEN[name]
    numbers, step = (kind * (count * _AT_ONCE))(), ctypes.sizeof(kind) * count // arguments
    pointers = [ctypes.byref(numbers, step * n) for n in range(arguments * _AT_ONCE)]
    rows = np.frombuffer(memoryview(numbers), kind).reshape(-1, count)
    return rows, [pointers[n::arguments] for n in range(arguments)]


def handle_of(wrapper: Any) -> Handle:
    return ctypes.cast(wrapper.raw, Handle)


def returned(name: str, things: Iterable[Any], *owner: Handle | int) -> list[Any]:
    """Call a function for each thing, or each number within an owner, and return the results."""
    return list(map(function(name), *map(repeat, owner), things))


def written(name: str, things: Sequence[Any], *owner: Handle) -> Any:
    """Call a function for each thing, and return the numbers that it writes, a row for each."""
    rows, pointers = _room(name)
    results = np.empty((len(things), rows.shape[1]))
    for start in range(0, len(things), _AT_ONCE):
        block = things[start : start + _AT_ONCE]
        rows[: len(block)] = 0  # where a call fails
        deque(map(function(name), *map(repeat, owner), block, *pointers), 0)
        results[start : start + len(block)] = rows[: len(block)]
    return results
