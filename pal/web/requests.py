"""Everything that the browser can ask. Marks count a sentence's characters, less spaces."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from pal.annotation.records import Link
from pal.errors import PalError
from pal.project.annotators import clean
from pal.workflow.page.marks import Mark

Short = Annotated[str, Meta(max_length=100)]
Seconds = Annotated[float, Meta(ge=0, le=1e7)]
Limit = Annotated[int, Meta(ge=1, le=1_000_000)]


class Held(Struct, frozen=True):
    """The task that a tab is showing, by which a restarted server takes it up again."""

    ticket: Short
    sentence: Short
    mode: Short
    basis: Short = ""  # in adjudication, a digest of the versions


class Passage(Struct, frozen=True):
    """A sentence, or several that marks cross. Marks count from the start of the first."""

    lines: Annotated[list[tuple[Short, Short]], Meta(min_length=1)]  # each id, and its version
    marks: list[Mark] | None  # None skips it
    suggested: list[Mark] | None = None
    layers: list[str] | None = None  # that the page has offered; None if the marks are only chunks
    was_unread: bool = False  # when the annotator began, so that it can stand beside another's


class Request(
    Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="action", tag=str.lower
):
    tab: Short
    annotator: Short
    mode: Short
    held: Held | None = None
    step: Short = ""  # unique, so that a request which is sent again takes effect once
    reading: Short = ""  # the key of the document that the tab has open
    is_left_over: bool = False  # from a tab that is gone, and so wants no next task


class Status(Request, frozen=True, kw_only=True):
    """A request for only the figures that every reply has."""


class Undo(Request, frozen=True, kw_only=True):
    is_redo: bool = False
    show: bool = True  # the sentence that it concerns, as the tab's task


# One sentence at a time


class Look(Request, frozen=True, kw_only=True):
    """The tab's task."""


class Resume(Request, frozen=True, kw_only=True):
    """Leave an opened sentence, or one that has been answered elsewhere."""


class Switch(Request, frozen=True, kw_only=True):
    """The mode has changed."""


class Leave(Request, frozen=True, kw_only=True):
    """The tab is closing."""


class Take(Request, frozen=True, kw_only=True):
    """A sentence that another tab is holding, since there are no others."""


class Back(Request, frozen=True, kw_only=True):
    pass


class Forward(Request, frozen=True, kw_only=True):
    pass


class Open(Request, frozen=True, kw_only=True):
    sentence: Short
    is_second_look: bool = False


class Answer(Request, frozen=True, kw_only=True):
    passage: Passage
    neighbours: tuple[Passage, ...] = ()  # labelled sentences to which it has a new relation
    pick: int | None = None  # which of the alternatives, as shown
    seconds: Seconds = 0.0


class Majority(Request, frozen=True, kw_only=True):
    """Settle every disagreement that has one."""


# Documents


class Documents(Request, frozen=True, kw_only=True):
    name: str = ""
    unfinished: bool = False
    limit: Limit = 100


class Document(Request, frozen=True, kw_only=True):
    key: Short
    since: int = -1  # the version of the project that the tab has
    around: int | None = None  # of a long one, the offset to show; by default, the first unread


class Next(Request, frozen=True, kw_only=True):
    """A document to go on with: one of the annotator's, or else a free one."""


class Assign(Request, frozen=True, kw_only=True):
    keys: list[Short]
    owners: Annotated[list[Short], Meta(max_length=20)]


class Suggest(Request, frozen=True, kw_only=True):
    sentences: Annotated[list[Short], Meta(max_length=500)]


class Save(Request, frozen=True, kw_only=True):
    passages: list[Passage]
    seconds: Seconds = 0.0
    is_second_look: bool = False


# Finding and fixing


class Search(Request, frozen=True, kw_only=True):
    phrase: Annotated[str, Meta(max_length=300)] = ""
    type: str = ""
    document: str = ""
    inside: bool = False
    layer: str = ""
    test: Literal["has", "lacks", "unchecked"] = "has"
    value: str = ""
    field: str = ""
    field_value: str = ""
    limit: Limit = 500
    download: bool = False  # all that is found, as the table of mentions


Places = list[tuple[Short, Short, int, int]]  # a sentence's id and version, a start and an end


class Fix(Request, frozen=True, kw_only=True):
    mentions: Places
    type: str  # empty to unmark them


class Describe(Request, frozen=True, kw_only=True):
    """Give mentions a value in a layer."""

    mentions: Places
    layer: str
    value: str | bool | list[Link]  # false for none


class Filters(Request, frozen=True, kw_only=True):
    """The layers and the documents' fields that a search can name."""


class Codes(Request, frozen=True, kw_only=True):
    """The best codes for a mention, or for what has been typed."""

    type: str
    phrase: Annotated[str, Meta(max_length=1_000)]
    is_typed: bool = False
    sentence: Short = ""
    extent: tuple[int, int] = (0, 0)


class Flags(Request, frozen=True, kw_only=True):
    all_notes: bool = False  # also those on sentences that await their second annotator


class Flag(Request, frozen=True, kw_only=True):
    sentence: Short
    note: Annotated[str, Meta(max_length=2_000)] = ""
    clears: Short | None = None  # the annotator whose flag goes


class Check(Request, frozen=True, kw_only=True):
    again: bool = False
    limit: Limit = 100


# Running the study


class Overview(Request, frozen=True, kw_only=True):
    pass


class Start(Request, frozen=True, kw_only=True):
    """Make a batch, and have everyone work through it."""

    kind: Literal["test", "audit", "mistakes", "types", "layers"]
    size: Annotated[int, Meta(ge=1, le=100_000)]


class WorkOn(Request, frozen=True, kw_only=True):
    batch: Short  # its stamp; empty for the pool


_ANY: Any = Status
for _kind in Request.__subclasses__():
    _ANY |= _kind


def read_request(body: bytes) -> Request:
    try:
        request: Request = msgspec.json.decode(body, type=_ANY)
    except ValueError as error:
        raise PalError(f"The request is not one that the page sends: {error}.") from None
    return replace(request, annotator=clean(request.annotator))
