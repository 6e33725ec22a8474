"""What a PDF's page draws, and which of its text a viewer shows.

A word is read if it leaves a mark on the page, or stands for one in a picture, as OCR's words do.
Rendering takes far longer than reading, so only text that may be hidden is put to that test.
"""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import numpy as np

from pal.formats.pdf.calls import Handle, function, handle_of, returned, written
from pal.formats.pdf.layer import Layer
from pal.formats.pdf.pieces import WIDE_LETTERS

_TEXT, _PATH, _PICTURE, _SHADING, _FORM = range(1, 6)  # PDFium's kinds of object
_INVISIBLE, _CLIPPING = 3, 7  # render modes
_OUTWARD = np.array([-1, -1, 1, 1])
_WORD = rf"[^\W{WIDE_LETTERS}]+|\S"
_NOT_LATIN = re.compile(r"[^\W\0-\u036f]")
_SCANNED_SHARE = 0.5  # of a page's area
_FEWEST_SCANNED_LINES = 3  # in a smaller picture, which may also be pasted over a name
_THIN, _LETTER = 2.5, 12  # points
_ALIKE, _FAINTEST = 32, 8  # differences of colour, out of 255
AT_A_TIME = 100  # texts are compared with all the shapes, of which a map has very many
_LEAST_INK = 0.1  # of a character's box
_PIXELS_IN_POINT, _MOST_PIXELS, _MOST_RENDERINGS = 2, 3_000, 4


class Drawing:
    """The objects of one page in the order of drawing. A box is left, bottom, right and top."""

    def __init__(self, page: Any, number: int) -> None:
        self._page, self._number, self._edges = page, number, np.array(page.get_bbox())
        objects, *columns = zip(*_runs(handle_of(page), None), strict=True)
        self._objects = [each for run in objects for each in run]
        self._boxes, self._kinds, self._is_in_form = map(np.concatenate, columns)
        self._pictures = np.flatnonzero(self._kinds == _PICTURE)
        self._paths = np.flatnonzero(self._kinds == _PATH)
        self._sides = self._boxes[:, 2:] - self._boxes[:, :2]
        self._is_thick = np.minimum(*self._sides.T) > _THIN
        self._is_kept = np.ones(len(self._objects), bool)
        self._covers = np.zeros(len(self._objects), bool)  # whether each lies on some text
        self._ink: dict[int | None, Any] = {}  # what shows of each covered text, if it paints
        self._area, self._scale = self._edges, 1.0  # of the renderings
        self.count, self.has_pictures = len(self._objects), bool(len(self._pictures))
        self.is_recognised = self.hides_text = False

    @cached_property
    def scan_start(self) -> int:
        """The last place from which on pictures fill most of the page, or -1 if they never do."""
        areas = _area(self._boxes[self._pictures])[::-1].cumsum()[::-1]
        return int(self._pictures[areas >= _SCANNED_SHARE * _area(self._edges)].max(initial=-1))

    def texts(self) -> list[Handle]:
        """Return the text objects that show, from the shortest to the longest."""
        places = np.flatnonzero((self._kinds == _TEXT) & self._is_kept)
        return self._at(places[self._sides[places].sum(1).argsort()])

    def in_forms(self) -> set[int | None]:
        return {each.value for each in compress(self._objects, self._is_in_form)}

    def rules(self) -> Any:
        """Return the boxes of the straight lines, such as a table has."""
        return self._boxes[self._paths[~self._is_thick[self._paths]]]

    def has_tick_boxes(self) -> bool:
        """Whether there is a small empty square, as Word draws on a form."""
        if not len(self._paths):
            return False
        widths, heights = self._sides[self._paths].T
        squares = self._at(self._paths[(abs(widths - heights) < 0.5) & (abs(widths - 11) < 5)])
        is_empty = written("FPDFPath_GetDrawMode", squares)[:, 0] == 0
        return 5 in compress(returned("FPDFPath_CountSegments", squares), is_empty)

    def remove_hidden(self, annotations: list[Any]) -> None:
        """Take out each text object of which nothing shows. Annotations may cover it."""
        if not len(places := np.flatnonzero(self._kinds == _TEXT)):
            return
        texts, boxes = self._at(places), self._boxes[places]
        # A text has no height if neither the file nor this computer has its font.
        is_flat = boxes[:, 1] >= boxes[:, 3]
        boxes[is_flat, 2:] += _LETTER / 2
        colours = written("FPDFPageObj_GetFillColor", texts)
        modes = np.array(returned("FPDFTextObj_GetTextRenderMode", texts))
        is_unpainted = (modes == _INVISIBLE) | (modes == _CLIPPING)
        scans = self._scans(places, boxes, is_unpainted | (colours[:, 3] == 0))
        is_recognised = scans >= 0
        depths = np.where(is_recognised, scans, places)
        is_covered, is_faint = self._surroundings(depths, boxes, colours)
        if annotations:
            is_covered[_overlaps(boxes, np.array(annotations))[0]] = True
        is_inside = self._is_inside(places, texts, boxes)
        is_shown = is_inside & (is_recognised | ~is_unpainted)
        is_doubtful = is_covered | is_faint | self._may_not_paint(places, texts)
        is_blind = is_recognised | is_flat  # rendering does not show these in any case
        is_doubtful = is_shown & np.where(is_blind, is_covered, is_doubtful)
        if is_doubtful.any() and min(self._edges[2:] - self._edges[:2]) > _THIN:
            self._frame(boxes[is_doubtful])
            self._ink = {text.value: None for text in compress(texts, is_doubtful & is_blind)}
            tried = np.flatnonzero(is_doubtful & ~is_blind)
            for number, is_seen, ink in self._inks(tried, places, boxes) if len(tried) else ():
                is_shown[number] = is_seen
                if is_seen and is_covered[number]:
                    self._ink[texts[number].value] = ink
        if not is_inside.all():  # a line that runs over an edge is read whole
            lines = _line_numbers(boxes)
            is_shown |= ~(is_inside | is_unpainted) & np.isin(lines, lines[is_shown])
        is_stencil = (modes == _CLIPPING) & (self._kinds[scans] != _PICTURE)
        self.is_recognised = bool((is_recognised & ~is_stencil).any())
        self._is_kept[places] = is_shown = is_shown | is_flat
        if not is_shown.all():
            self.hides_text = True
            self._switch(self._is_kept)
            for text in compress(texts, ~is_shown):  # moved, or PDFium drops a copy that shows
                function("FPDFPageObj_Transform")(text, *map(ctypes.c_double, (1, 0, 0, 1, 1e6, 0)))

    def _at(self, places: Any) -> list[Handle]:
        return [self._objects[place] for place in places.tolist()]

    def _scans(self, places: Any, boxes: Any, is_unpainted: Any) -> Any:
        """Return the place of the picture or drawn letter that each text stands for, or else -1."""
        scans, images = np.full(len(places), -1), self._pictures
        if is_unpainted.any() and self.scan_start < 0:
            is_curved = np.array(returned("FPDFPath_CountSegments", self._objects)) > 5
            is_drawn = (self._sides.max(1) < _LETTER) | self._is_in_form  # which may have a mask
            images = np.flatnonzero(is_curved | (self._kinds > np.where(is_drawn, _TEXT, _PATH)))
        if len(images):
            text, image = _overlaps(boxes, self._boxes[images])
            is_under = places[text] < images[image]
            is_read = is_unpainted[text] | (is_under & (places[text] < self.scan_start))
            for number in np.unique(image[is_under & ~is_read]).tolist():
                are_its = is_under & (image == number)
                is_read[are_its] |= self._is_scan_of(images[number], boxes[text[are_its]])
            np.maximum.at(scans, text[is_read], images[image[is_read]])
        return scans

    def _is_scan_of(self, picture: int, boxes: Any) -> bool:
        """Whether a picture's ink lies just where some lines of text do, so that it hides none."""
        lines = np.count_nonzero(np.diff(np.sort(boxes[:, 1])) > _LETTER / 2) + 1
        if self._kinds[picture] != _PICTURE or lines < _FEWEST_SCANNED_LINES:
            return False
        self._frame(self._boxes[[picture]])
        shades = self._rendered(np.arange(self.count) == picture)[..., :3].mean(2)
        (area,) = self._pixels(self._boxes[[picture]])
        if not shades[area].size:
            return False
        ink, is_on_text = np.zeros((2, *shades.shape), bool)
        ink[area] = abs(shades[area] - np.median(shades[area])) > 2 * _ALIKE
        for pixels in (texts := self._pixels(boxes + _THIN * _OUTWARD)):
            is_on_text[pixels] = True
        are_inked = [_LEAST_INK / 3 < ink[p].mean() < 0.5 for p in texts if ink[p].size] or [False]
        stray = (ink & ~is_on_text).sum() / max((~is_on_text[area]).sum(), 1)
        return bool(np.mean(are_inked) > 0.9 and stray < ink[is_on_text].mean() / 3)

    def _surroundings(self, places: Any, boxes: Any, colours: Any) -> tuple[Any, Any]:
        """Whether each lies under something or on its own colour, and whether white on no panel."""
        is_covered, is_light = np.zeros(len(places), bool), colours[:, :3].min(1) > 255 - _ALIKE
        if not len(others := np.flatnonzero((self._kinds != _TEXT) & self._is_thick)):
            return is_covered, is_light
        objects, is_path = self._at(others), self._kinds[others] == _PATH
        fills = written("FPDFPageObj_GetFillColor", objects)
        is_filled = written("FPDFPath_GetDrawMode", objects)[:, 0] > 0
        is_panel = is_filled & (np.array(returned("FPDFPath_CountSegments", objects)) <= 5)
        is_broad = written("FPDFPageObj_GetStrokeWidth", objects)[:, 0] > _THIN
        solid = np.flatnonzero(~is_path | is_filled | is_broad)
        text, other = _overlaps(boxes, self._boxes[others[solid]])
        is_over = places[text] < others[other := solid[other]]
        is_alike = is_path[other] & (abs(colours[text, :3] - fills[other, :3]).max(1) < _ALIKE)
        self._covers[others[other[is_over]]] = True
        is_covered[text[is_over | (is_alike & ~is_light[text])]] = True
        is_light[text] &= is_alike | ~is_panel[other] | (fills[other, 3] < 255)  # the last counts
        return is_covered, is_light

    def _is_inside(self, places: Any, texts: list[Handle], boxes: Any) -> Any:
        """Whether some of each lies within the page's edges, and those of its clipping paths."""
        is_inside = _meet(boxes, self._edges)
        clips = returned("FPDFPageObj_GetClipPath", texts)
        if max(counts := returned("FPDFClipPath_CountPaths", clips)) > 0:
            counts = np.array(counts).clip(0) * ~self._is_in_form[places]  # those are rendered
            paths = [(clips[n], k) for n, count in enumerate(counts.tolist()) for k in range(count)]
            starts = [function("FPDFClipPath_GetPathSegment")(*path, 0).value for path in paths]
            known = {s: _box_of(*path) for s, path in dict(zip(starts, paths, strict=True)).items()}
            owners = np.repeat(np.arange(len(texts)), counts)
            windows = np.array([known[start] for start in starts]).reshape(-1, 4)
            is_inside[owners[~_meet(boxes[owners], windows)]] = False
        return is_inside

    def _may_not_paint(self, places: Any, texts: list[Handle]) -> Any:
        """Whether each is transparent or may be in a hidden layer. A form's layer is not known."""
        signs = [returned("FPDFPageObj_HasTransparency", texts), self._is_in_form[places]]
        if any(marks := returned("FPDFPageObj_CountMarks", texts)):
            signs.append(list(map(_is_in_layer, texts, marks)))
        return np.array(signs).any(0)

    def _frame(self, boxes: Any) -> None:
        """Render only the part of the page that holds the boxes."""
        edges = self._edges
        self._scale = min(_PIXELS_IN_POINT, _MOST_PIXELS / max(edges[2:] - edges[:2]))
        spare = np.r_[boxes[:, :2].min(0) - edges[:2], edges[2:] - boxes[:, 2:].max(0)]
        spare = np.clip(spare - _LETTER, 0, np.tile(edges[2:] - edges[:2], 2) * 0.49)
        self._area = edges - np.floor(spare * self._scale) / self._scale * _OUTWARD

    def _switch(self, are_on: Any) -> None:
        list(map(function("FPDFPageObj_SetIsActive"), self._objects, are_on.tolist()))

    def _rendered(self, are_on: Any, paper: int = 255) -> Any:
        self._switch(are_on)
        view = self._scale, -self._page.get_rotation() % 360, abs(self._area - self._edges).tolist()
        bitmap = self._page.render(*view, fill_color=(paper, paper, paper, 255), prefer_bgrx=True)
        self._switch(self._is_kept)
        return bitmap.to_numpy()

    def _inks(self, numbers: Any, places: Any, boxes: Any) -> Iterator[tuple[int, bool, Any]]:
        """Compare the page with and without some texts. Those that overlap are tried apart."""
        without, boxes = self._rendered(self._kinds != _TEXT), boxes[numbers]
        wholes, turns = self._pixels(boxes), np.zeros(len(numbers), int)
        taken = np.zeros((_MOST_RENDERINGS, *without.shape[:2]), bool)
        for number, middle in enumerate(self._pixels((2 * boxes + boxes[:, [2, 3, 0, 1]]) / 3)):
            turns[number] = taken[:, middle[0], middle[1]].any((1, 2)).argmin()
            taken[turns[number]][wholes[number]] = True
        for turn in set(turns.tolist()):
            are_on, tried = self._kinds != _TEXT, numbers[turns == turn]
            are_on[places[tried]] = True
            ink = _differs(without, self._rendered(are_on))
            for number, pixels in zip(tried, compress(wholes, turns == turn), strict=True):
                yield number, ink[pixels].any(), ink

    @cached_property
    def _uncovered(self) -> Any:
        """The pixels at which the paper shows through all that lies on text."""
        return _differs(self._rendered(self._covers), self._rendered(self._covers, 0))

    def _pixels(self, boxes: Any) -> list[tuple[slice, slice]]:
        """Return where each box lies in the renderings."""
        left, _, _, top = self._area
        scaled = (boxes - [left, top, left, top]) * self._scale * [1, -1, 1, -1] + [0, 1, 1, 0]
        edges = np.clip(np.nan_to_num(scaled), 0, 2 * _MOST_PIXELS).astype(int).tolist()
        return [(slice(top, bottom), slice(left, right)) for left, bottom, right, top in edges]

    def _hidden_without_font(self, layer: Layer) -> set[int | None]:
        """Return the hidden texts whose font is missing, as tried on a copy with other letters."""
        places = np.flatnonzero((self._kinds == _TEXT) & (self._sides[:, 1] <= 0))
        letters = _NOT_LATIN.finditer(layer.text) if len(places) else ()
        counts = Counter(each.value for each in layer.owners(letter.start() for letter in letters))
        if not len(places := places[[each.value in counts for each in self._at(places)]]):
            return set()
        page, values = self._page.pdf[self._number], [each.value for each in self._at(places)]
        for text, value in zip(Drawing(page, self._number)._at(places), values, strict=True):
            codes = (ctypes.c_uint32 * counts[value])(*b"M" * counts[value])
            function("FPDFText_SetCharcodes")(text, codes, ctypes.c_size_t(len(codes)))
        (copy := Drawing(page, self._number)).remove_hidden([])
        return set(compress(values, ~copy._is_kept[places]))

    def shown(self, layer: Layer) -> str:
        """Return the text of the layer, with spaces for each word that is mostly covered."""
        fontless = set() if layer.text.isascii() else self._hidden_without_font(layer)
        if not (self._ink or fontless):
            return layer.text
        text, owners = layer.text, layer.owners(range(len(layer.text)))
        places = [n for n, owner in enumerate(owners) if owner.value in self._ink and text[n] > " "]
        boxes = layer.boxes(places)
        is_hidden = [owner.value in fontless for owner in owners]
        for place, pixels in zip(places, self._pixels(boxes), strict=True):
            ink = self._ink[owners[place].value]
            if ink is None or _is_blank(ink[pixels]):
                is_drawn = ink is not None and _has_glyph(owners[place], text[place])
                is_hidden[place] |= is_drawn or _is_blank(self._uncovered[pixels])

        def seen(word: re.Match[str]) -> str:
            is_seen = 2 * sum(is_hidden[word.start() : word.end()]) <= len(word[0])
            return word[0] if is_seen else " " * len(word[0])

        kept = re.sub(_WORD, seen, text) if any(is_hidden) else text
        self.hides_text |= kept != text
        return kept


def _runs(owner: Handle, matrix: Any) -> Iterator[tuple[list[Handle], Any, Any, Any]]:
    """Yield runs of objects, their boxes and kinds, and whether in a form, which has a matrix."""
    is_form = matrix is not None
    name = "FPDFFormObj" if is_form else "FPDFPage"
    objects = returned(f"{name}_GetObject", range(function(f"{name}_CountObjects")(owner)), owner)
    boxes = written("FPDFPageObj_GetBounds", objects)
    kinds = np.array(returned("FPDFPageObj_GetType", objects), int)
    is_in_form = np.full(len(objects), is_form)
    if is_form:
        corners = boxes[:, [[0, 1], [0, 3], [2, 1], [2, 3]]] @ matrix[:2] + matrix[2]
        boxes = np.hstack([corners.min(1), corners.max(1)])
    for form, end in pairwise([-1, *np.flatnonzero(kinds == _FORM).tolist(), len(objects)]):
        if form >= 0:
            inner = written("FPDFPageObj_GetMatrix", [objects[form]]).reshape(3, 2)
            inner = inner @ matrix[:2] + [[0], [0], [1]] * matrix[2] if is_form else inner
            yield from _runs(objects[form], inner)
        run = slice(form + 1, end)
        yield objects[run], boxes[run], kinds[run], is_in_form[run]


def _box_of(clip: Handle, path: int) -> list[float]:
    count = function("FPDFClipPath_CountPathSegments")(clip, path)
    segments = returned("FPDFClipPath_GetPathSegment", range(count), clip, path)
    xs, ys = written("FPDFPathSegment_GetPoint", segments).T.tolist()
    return [min(xs, default=0), min(ys, default=0), max(xs, default=0), max(ys, default=0)]


def _is_in_layer(text: Handle, marks: int) -> bool:
    name, length = (ctypes.c_ushort * 3)(), ctypes.byref(ctypes.c_ulong())
    for mark in returned("FPDFPageObj_GetMark", range(marks), text):
        function("FPDFPageObjMark_GetName")(mark, name, ctypes.c_ulong(6), length)
        if bytes(name) == "OC\0".encode("utf-16-le"):
            return True
    return False


def _has_glyph(text: Handle, character: str) -> bool:
    font = function("FPDFTextObj_GetFont")(text)
    return bool(function("FPDFFont_GetGlyphPath")(font, ord(character), ctypes.c_float(1)))


def _is_blank(ink: Any) -> bool:
    """Whether a character's box has less ink than a part of its area, or a hairline across it."""
    return bool(np.count_nonzero(ink) < min(_LEAST_INK * ink.size, sum(ink.shape)))


def _line_numbers(boxes: Any) -> Any:
    """Return the same number for texts that are drawn one after another, side by side."""
    reach = (boxes[:, 3:] - boxes[:, 1:2]) * [-2, 0, 2, 0]
    return np.r_[0, ~_meet((boxes + reach)[:-1], boxes[1:])].cumsum()


def _area(boxes: Any) -> Any:
    return (boxes[..., 2:] - boxes[..., :2]).prod(-1)


def _meet(boxes: Any, others: Any) -> Any:
    (left, bottom, right, top), other = boxes.T, others.T
    return (left < other[2]) & (other[0] < right) & (bottom < other[3]) & (other[1] < top)


def _overlaps(boxes: Any, others: Any) -> Any:
    """Return the numbers of the boxes, and of the others that they overlap by more than a point."""
    pairs, others = [np.empty((0, 2), int)], others - _OUTWARD
    for start in range(0, len(boxes), AT_A_TIME):
        meet = _meet(boxes[None, start : start + AT_A_TIME], others)
        pairs.append(np.argwhere(meet) + np.array([start, 0]))
    return np.concatenate(pairs).T


def _differs(picture: Any, other: Any) -> Any:
    channels = np.maximum(picture, other) - np.minimum(picture, other) > _FAINTEST
    return channels.view(np.uint32)[..., 0] > 0
