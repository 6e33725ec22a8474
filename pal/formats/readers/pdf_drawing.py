"""What a PDF's page draws, and which of its text a viewer shows.

A word is read if it leaves a mark on the page, or stands for one in a picture, as OCR's words do.
Rendering takes far longer than reading, so only text that may be hidden is put to that test.
"""

import ctypes
import re
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from pal.formats.readers.pdf_calls import Handle, handle_of, returned, written
from pal.formats.readers.pdf_lines import WIDE_LETTERS

_TEXT, _PATH, _PICTURE, _SHADING, _FORM = range(1, 6)  # PDFium's kinds of object
_UNPAINTED = {3, 7}  # render modes
_OUTWARD = np.array([-1, -1, 1, 1])
_WORD = rf"[^\W{WIDE_LETTERS}]+|\S"
_SCANNED_SHARE = 0.5  # of a page's area
_THIN = 2.5  # points
_ALIKE, _FAINTEST = 32, 8  # differences of colour, out of 255
AT_A_TIME = 100  # texts are compared with all the shapes, of which a map has very many
_LEAST_INK = 0.1  # of a character's box
_PIXELS_IN_POINT, _MOST_PIXELS, _MOST_RENDERINGS = 2, 3_000, 4


class Drawing:
    """The objects of one page in the order of drawing. A box is left, bottom, right and top."""

    def __init__(self, page: Any) -> None:
        self._page, self._edges = page, np.array(page.get_bbox())
        handle = handle_of(page)
        (self.count,) = returned("FPDFPage_CountObjects", [handle])
        self._objects = returned("FPDFPage_GetObject", range(self.count), handle)
        self._boxes = written("FPDFPageObj_GetBounds", self._objects)
        self._forms: list[Handle | None] = [None] * self.count  # that hold them
        kinds = returned("FPDFPageObj_GetType", self._objects)
        self._kinds = np.array(self._open_forms() if _FORM in kinds else kinds)
        self._pictures = np.flatnonzero(self._kinds == _PICTURE)
        self._ink: dict[int | None, Any] = {}  # the pixels that show each doubtful object
        self._area, self._scale = self._edges, 1.0  # of the renderings
        self.has_pictures = bool(len(self._pictures))
        self.is_recognised = self.hides_text = False

    def _open_forms(self) -> list[int]:
        """Put the objects of each form in its place, and return the kinds of all."""
        opened = [*_opened(self._objects, self._boxes, None)]
        self._objects = [each for each, _, _ in opened]
        self._boxes = np.array([box for _, box, _ in opened]).reshape(-1, 4)
        self._forms = [form for _, _, form in opened]
        return returned("FPDFPageObj_GetType", self._objects)

    def is_scan(self) -> bool:
        return self.has_pictures and bool(self._shares().sum() >= _SCANNED_SHARE)

    def _shares(self) -> Any:
        """How much of the page each picture covers."""
        return _area(self._boxes[self._pictures]) / max(_area(self._edges), 1)

    def rules(self) -> Any:
        """The boxes of the straight lines, such as a table has."""
        paths = self._boxes[self._kinds == _PATH]
        return paths[~_is_thick(paths)] if len(paths) else paths

    def has_tick_boxes(self) -> bool:
        """Whether there is a small empty square, as Word draws on a form."""
        if not len(paths := np.flatnonzero(self._kinds == _PATH)):
            return False
        sides = self._boxes[paths, 2:] - self._boxes[paths, :2]
        is_square = (abs(sides[:, 0] - sides[:, 1]) < 0.5) & (abs(sides[:, 0] - 11) < 5)
        squares = self._at(paths[is_square])
        is_empty = written("FPDFPath_GetDrawMode", squares)[:, 0] == 0
        return 5 in compress(returned("FPDFPath_CountSegments", squares), is_empty)

    def remove_hidden(self, annotations: list[Any]) -> None:
        """Take out each text object of which nothing shows. Annotations may cover it."""
        boxes = self._boxes
        places = np.flatnonzero((self._kinds == _TEXT) & (boxes[:, 1] < boxes[:, 3]))
        texts, boxes = self._at(places), boxes[places]
        colours = written("FPDFPageObj_GetFillColor", texts)
        modes = returned("FPDFTextObj_GetTextRenderMode", texts)
        is_doubtful = self._is_covered(places, colours, annotations)
        is_doubtful |= ((boxes - self._edges) * _OUTWARD > 0).any(1)
        is_recognised = np.zeros(len(places), bool)
        if self.has_pictures:
            text, picture = _overlaps(boxes, self._boxes[self._pictures])
            is_unpainted = np.isin(modes, [*_UNPAINTED]) | (colours[:, 3] == 0)
            is_recognised[text[is_unpainted[text]]] = True
            is_under = np.zeros(len(places), bool)
            is_under[text[places[text] < self._pictures[picture]]] = True
            shares_from = np.r_[self._shares()[::-1].cumsum()[::-1], 0]
            is_recognised |= is_under & (
                shares_from[self._pictures.searchsorted(places)] >= _SCANNED_SHARE
            )
            is_doubtful |= is_under & ~is_recognised
            self.is_recognised = bool(is_recognised.any())
        is_doubtful |= ~is_recognised & self._may_not_paint(places, texts, modes, colours)
        if is_doubtful.any() and min(self._edges[2:] - self._edges[:2]) > _THIN:
            self._render(places[is_doubtful], is_recognised[is_doubtful])

    def _at(self, places: Any) -> list[Handle]:
        return [self._objects[place] for place in places.tolist()]

    def _may_not_paint(self, places: Any, texts: list[Handle], modes: Any, colours: Any) -> Any:
        """Whether each is white, unfilled, transparent or clipped, or may be in a hidden layer."""
        clips = returned("FPDFClipPath_CountPaths", returned("FPDFPageObj_GetClipPath", texts))
        signs = [modes, clips, returned("FPDFPageObj_HasTransparency", texts)]
        if any(marks := returned("FPDFPageObj_CountMarks", texts)):
            signs.append(list(map(_is_in_layer, texts, marks)))
        if any(self._forms):  # PDFium does not tell a form's layer
            signs.append([bool(self._forms[place]) for place in places.tolist()])
        return (np.array(signs) > 0).any(0) | (colours[:, :3].min(1) > 255 - _ALIKE)

    def _is_covered(self, places: Any, colours: Any, annotations: list[Any]) -> Any:
        """Whether each lies under a shape or an annotation, or on a shape of its colour."""
        is_covered = np.zeros(len(places), bool)
        if annotations:
            is_covered[_overlaps(self._boxes[places], np.array(annotations))[0]] = True
        if len(shapes := np.flatnonzero((self._kinds == _PATH) | (self._kinds == _SHADING))):
            shapes = shapes[_is_thick(self._boxes[shapes])]
            objects = self._at(shapes)
            is_solid = written("FPDFPath_GetDrawMode", objects)[:, 0] > 0
            is_solid |= written("FPDFPageObj_GetStrokeWidth", objects)[:, 0] > _THIN
            shapes = shapes[is_solid | (self._kinds[shapes] == _SHADING)]
            fills = written("FPDFPageObj_GetFillColor", self._at(shapes))
            text, shape = _overlaps(self._boxes[places], self._boxes[shapes])
            is_alike = abs(colours[text, :3] - fills[shape, :3]).max(1) < _ALIKE
            is_covered[text[is_alike | (places[text] < shapes[shape])]] = True
        return is_covered

    def _render(self, places: Any, is_recognised: Any) -> None:
        """Compare the page with and without the texts. Those that overlap are tried apart."""
        from pypdfium2 import raw

        def switch(some: Any, is_on: bool) -> None:
            for each in self._at(some):
                raw.FPDFPageObj_SetIsActive(ctypes.cast(each, raw.FPDF_PAGEOBJECT), is_on)

        boxes, edges = self._boxes[places], self._edges
        self._scale = min(_PIXELS_IN_POINT, _MOST_PIXELS / max(edges[2:] - edges[:2]))
        spare = np.r_[boxes[:, :2].min(0) - edges[:2], edges[2:] - boxes[:, 2:].max(0)]
        spare = np.clip(spare - 4, 0, np.tile(edges[2:] - edges[:2], 2) * 0.49)
        spare = np.floor(spare * self._scale) / self._scale
        self._area = edges + spare * -_OUTWARD
        upright = -self._page.get_rotation() % 360

        def rendered() -> Any:
            bitmap = self._page.render(self._scale, upright, spare.tolist(), prefer_bgrx=True)
            return bitmap.to_numpy()

        switch(places, False)
        without = rendered()
        turns = np.zeros(len(places), int)
        taken = np.zeros((_MOST_RENDERINGS, *without.shape[:2]), bool)
        middles = (2 * boxes + boxes[:, [2, 3, 0, 1]]) / 3
        for number, (whole, middle) in enumerate(
            zip(*map(self._pixels, (boxes, middles)), strict=True)
        ):
            turns[number] = taken[:, middle[0], middle[1]].any((1, 2)).argmin()
            taken[turns[number]][whole] = True
        turns[is_recognised] = -1
        for turn in set(turns.tolist()):
            some = places[turns == turn]
            switch(some, True)
            # A recognised word paints nothing, but the picture's word has edges.
            ink = _differs(without, np.roll(without, 1, 1) if turn < 0 else rendered())
            switch(some, False)
            self._ink |= {each.value: ink for each in self._at(some)}
        switch(places, True)
        for place, pixels in zip(places.tolist(), self._pixels(boxes), strict=True):
            if not self._ink[self._objects[place].value][pixels].any():
                self._remove(place)

    def _remove(self, place: int) -> None:
        owner = self._forms[place]
        name = "FPDFFormObj_RemoveObject" if owner else "FPDFPage_RemoveObject"
        if all(returned(name, [self._objects[place]], owner or handle_of(self._page))):
            self._ink.pop(self._objects[place].value, None)
            returned("FPDFPageObj_Destroy", [self._objects[place]])
        self.hides_text = True

    def _pixels(self, boxes: Any) -> list[tuple[slice, slice]]:
        """Where each box lies in the renderings."""
        left, _, _, top = self._area
        scaled = (boxes - [left, top, left, top]) * self._scale * [1, -1, 1, -1] + [0, 1, 1, 0]
        edges = np.clip(np.nan_to_num(scaled), 0, 2 * _MOST_PIXELS).astype(int).tolist()
        return [np.s_[top:bottom, left:right] for left, bottom, right, top in edges]

    def shown(self, text: str, layer: Handle) -> str:
        """The text of the layer, with spaces for each word of which most letters do not show."""
        if not self._ink:
            return text
        owners = returned("FPDFText_GetTextObject", range(len(text)), layer)
        places = [place for place, owner in enumerate(owners) if owner.value in self._ink]
        boxes = written("FPDFText_GetCharBox", places, layer)[:, [0, 2, 1, 3]]
        is_hidden = [False] * len(text)
        for place, pixels in compress(
            zip(places, self._pixels(boxes), strict=True), _area(boxes) > 0.1
        ):
            ink = self._ink[owners[place].value][pixels]
            is_hidden[place] = np.count_nonzero(ink) <= _LEAST_INK * ink.size

        def seen(word: re.Match[str]) -> str:
            is_seen = 2 * sum(is_hidden[word.start() : word.end()]) <= len(word[0])
            return word[0] if is_seen else " " * len(word[0])

        kept = re.sub(_WORD, seen, text)
        self.hides_text |= kept != text
        return kept


def _opened(
    objects: list[Handle], boxes: Any, form: Handle | None
) -> Iterator[tuple[Handle, Any, Handle | None]]:
    """Yield the objects, or for a form those in it, each with its box and its form."""
    kinds = returned("FPDFPageObj_GetType", objects)
    for each, box, kind in zip(objects, boxes, kinds, strict=True):
        if kind != _FORM:
            yield each, box, form
            continue
        (count,) = returned("FPDFFormObj_CountObjects", [each])
        inner = returned("FPDFFormObj_GetObject", range(count), each)
        if found := [*_opened(inner, written("FPDFPageObj_GetBounds", inner), each)]:
            members, extents, forms = zip(*found, strict=True)
            matrix = written("FPDFPageObj_GetMatrix", [each]).reshape(3, 2)
            corners = (
                np.array(extents)[:, [[0, 1], [0, 3], [2, 1], [2, 3]]] @ matrix[:2] + matrix[2]
            )
            yield from zip(members, np.c_[corners.min(1), corners.max(1)], forms, strict=True)


def _is_in_layer(text: Handle, marks: int) -> bool:
    from pypdfium2 import raw

    name, length = (ctypes.c_ushort * 3)(), ctypes.c_ulong()
    for mark in returned("FPDFPageObj_GetMark", range(marks), text):
        raw.FPDFPageObjMark_GetName(ctypes.cast(mark, raw.FPDF_PAGEOBJECTMARK), name, 6, length)
        if bytes(name) == "OC\0".encode("utf-16-le"):
            return True
    return False


def _area(boxes: Any) -> Any:
    return (boxes[..., 2:] - boxes[..., :2]).prod(-1)


def _is_thick(boxes: Any) -> Any:
    return (boxes[:, 2:] - boxes[:, :2]).min(1) > _THIN


def _overlaps(boxes: Any, others: Any) -> Any:
    """The numbers of the boxes, and of the others that they overlap by more than a point."""
    found, other = [np.empty((0, 2), int)], (others - _OUTWARD).T
    for start in range(0, len(boxes), AT_A_TIME):
        left, bottom, right, top = boxes[start : start + AT_A_TIME].T[:, :, None]
        meet = (left < other[2]) & (other[0] < right) & (bottom < other[3]) & (other[1] < top)
        found.append(np.argwhere(meet) + np.array([start, 0]))
    return np.concatenate(found).T


def _differs(picture: Any, other: Any) -> Any:
    channels = np.maximum(picture, other) - np.minimum(picture, other) > _FAINTEST
    return channels.view(np.uint32)[..., 0] > 0
