"""The paragraphs and table rows of pages that have tags."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise

from pal.formats.pdf.pieces import (
    MARKER,
    SAME_ROW,
    SPACE,
    WIDE_GAP,
    Cell,
    Piece,
    Row,
    extent_of,
    stacks_of,
)
from pal.formats.pdf.tags import Tag, TreePath, after

_UNNAMED = ("NonStruct", "Div")  # as a browser tags the cells of a table that has no border
_TALLEST_CELL = 40  # lines
_PAGE_HEIGHT = 1e5  # more than any page has


def tagged_rows(
    pages: Sequence[Sequence[Piece]], laid_out: Callable[[list[Piece]], list[Piece]]
) -> Iterator[Row]:
    """Yield the cells of each row, and the lines between tables as a row of one cell.

    `laid_out` gives the lines of some pieces that have no tags.
    """
    pieces = sorted(_all_tagged(pages, laid_out), key=_path)
    # A program for page layout may tag its frames in any order, but pages are read in theirs.
    in_order = sorted(_rows(pieces, 0), key=lambda row: min(cell[0].page for cell in row))
    for is_plain, rows in groupby(in_order, lambda row: not row[1:]):
        if is_plain:
            yield [_lines([piece for (cell,) in rows for piece in cell])]
        else:
            yield from (list(map(_lines, row)) for row in rows)


def _path(piece: Piece) -> TreePath:
    return piece.tags[0].path


def _all_tagged(
    pages: Sequence[Sequence[Piece]], laid_out: Callable[[list[Piece]], list[Piece]]
) -> Iterator[Piece]:
    """Yield the pieces. Those with no tags get a place after the paragraph or row above them."""
    last = Tag((-1,))  # of the pages so far
    earlier: dict[TreePath, list[str]] = {}
    for page in pages:
        tagged = [piece for piece in page if piece.tags]
        texts = defaultdict[TreePath, list[str]](list)
        for piece in tagged:
            texts[_path(piece)[:-1]].append(piece.text)
        # A browser draws a table's headings again on each page, under the same tags.
        yield from (p for p in tagged if texts[leaf := _path(p)[:-1]] != earlier.get(leaf))
        earlier = {leaf: texts[leaf] for leaf in _leaves_above_last_row(tagged)}
        loose = stacks_of([piece for piece in page if not piece.tags])
        for above, stacks in groupby(loose, partial(_tag_above, tagged, last)):
            run = [piece for stack in stacks for piece in stack]
            tag = Tag((*after(_whole(above)), -1))
            yield from (line._replace(tags=(tag, tag)) for line in laid_out(run))
        last = max(piece.tags[0] for piece in tagged)


def _leaves_above_last_row(page: list[Piece]) -> set[TreePath]:
    """Return the elements in a page's rows, but for its last row, which may go on overleaf."""
    in_rows = [piece.tags[0] for piece in page if "TR" in piece.tags[0].kinds]
    last_row = max(map(_whole, in_rows), default=())
    return {tag.path[:-1] for tag in in_rows if _whole(tag) < last_row}


def _tag_above(tagged: list[Piece], default: Tag, lines: list[Piece]) -> Tag:
    """Return the last tag above some lines: in their column, unless they are under all the text."""
    piece = lines[0]
    above = [each for each in tagged if each.y > piece.y]
    over = [each for each in above if each.left < piece.right and piece.left < each.right]
    near = over if over and len(above) < len(tagged) else above
    return max([each.tags[0] for each in near], default=default)


def _whole(tag: Tag) -> TreePath:
    """Return the path of the row or paragraph that the tag is in."""
    if "TR" in tag.kinds:
        return tag.path[: tag.kinds.index("TR") + 1]
    return tag.holder if tag.holder[1:] else tag.run or tag.path


def _rows(pieces: list[Piece], depth: int) -> Iterator[Row]:
    """Yield the rows within the element that the first `depth` numbers of the paths name."""
    tag = pieces[0].tags[0]
    if tag.path == _path(pieces[-1]) or (tag.is_in_paragraph and len(tag.block) == depth):
        yield [pieces]
        return
    children = [list(group) for _, group in groupby(pieces, lambda piece: _path(piece)[depth])]
    if tag.kinds[depth - 1 : depth] == ("TR",) and not _hold_table(pieces, depth):
        # Excel may tag the cells in another order, and print a wide row on several pages.
        is_cut = any(cell[0].page < cell[-1].page for cell in children)
        yield sorted(children, key=lambda cell: (0 if is_cut else cell[0].page, extent_of(cell)))
        return
    row: Row = []
    for child in [*children, []]:
        if row and not (child and _is_beside(row, child, depth)):
            if _are_cells(row):
                yield row
            else:
                yield from (inner for each in row for inner in _rows(each, depth + 1))
            row = []
        row.append(child)


def _hold_table(pieces: list[Piece], depth: int) -> bool:
    return any("TR" in piece.tags[0].kinds[depth:] for piece in pieces)


def _levels(cells: Row) -> tuple[float, float]:
    """Return how far down in the document some cells begin and end."""
    lines = [piece for cell in cells for piece in cell]
    levels = [piece.page * _PAGE_HEIGHT - piece.y for piece in lines]
    return min(levels), max(levels) + SAME_ROW * lines[0].size


def _is_beside(row: Row, cell: Cell, depth: int) -> bool:
    """Whether an element stands to the right of its siblings, as a cell does."""
    for each in row[-1], cell:
        is_unnamed = "".join(each[0].tags[0].kinds[depth : depth + 1]) in _UNNAMED
        if not is_unnamed or len(each) > _TALLEST_CELL or _hold_table(each, depth):
            return False
    if extent_of(cell)[0] < extent_of(row[-1])[1] - SPACE * cell[0].size:
        return False
    (top, bottom), (start, end) = _levels(row), _levels([cell])
    return start < bottom and top < end


def _are_cells(row: Row) -> bool:
    """Whether elements that stand side by side are more than the words of one line."""
    gaps = [(cell[0].left - before[-1].right) / cell[0].size for before, cell in pairwise(row)]
    ends = ((cell[0], cell[-1]) for cell in row)
    is_tall = any(top.y - foot.y > top.size or top.page < foot.page for top, foot in ends)
    return bool(gaps) and (is_tall or min(gaps) > WIDE_GAP)


def _lines(pieces: list[Piece]) -> list[Piece]:
    """Join the pieces that follow each other on one printed line."""
    lines = pieces[:1]
    for piece in pieces[1:]:
        line = lines[-1]
        gap = (piece.left - line.right) / (size := max(line.size, piece.size))
        is_level = line.page == piece.page and abs(line.y - piece.y) < SAME_ROW * size
        is_level &= line.turn == piece.turn and "row" not in (line.role, piece.role)
        if not (is_level and gap > -SAME_ROW):
            lines.append(piece)
            continue
        is_wide = gap > WIDE_GAP and not MARKER.fullmatch(line.text)
        text = line.text + ("\t" if is_wide else " " * (gap > SPACE)) + piece.text
        longer = max(line, piece, key=lambda each: len(each.text))
        tags = line.tags[0], piece.tags[1]
        lines[-1] = longer._replace(text=text, left=line.left, right=piece.right, tags=tags)
    return lines
