"""Where the parts of a big pool are worked on: here, or on a Dask cluster."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

from pal import progress
from pal.errors import PalError
from pal.learning.passages import Passages
from pal.text.corpus import Corpus

T = TypeVar("T")
Text = TypeVar("Text", Corpus, Passages)

TOKENS_IN_TASK = 1_000_000
SECONDS_TO_CONNECT = 10.0
_FEWEST_TASKS = 16  # so that a short list for an encoder is shared out too


class Workers(Protocol):
    def __call__(self, work: Callable[[Text], T], text: Text) -> Iterator[T]:
        """Yield the results of `work` on successive parts of the text."""


def _parts(text: Text) -> Iterator[Text]:
    """Yield the text in parts, each with only its own words, so that it is small."""
    passages = text if isinstance(text, Passages) else Passages.apart(text)
    tokens = min(TOKENS_IN_TASK, len(passages.corpus.ids) // _FEWEST_TASKS + 1)
    for number, part in enumerate(parts := passages.parts(tokens, TOKENS_IN_TASK)):
        progress.report("Working through the pool", number, len(parts))
        yield part if isinstance(text, Passages) else part.corpus


def here(work: Callable[[Text], T], text: Text) -> Iterator[T]:
    yield work(text)


class _Parcel:
    """Keeps Dask from looking inside an argument for tasks of its own."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unpack(parcel: _Parcel) -> Any:
    return parcel.content


def _run(work: Callable[[Any], T], parcel: _Parcel) -> T:
    return work(parcel.content)


def _on_cluster(client: Any, work: Callable[[Text], T], text: Text) -> Iterator[T]:
    """Yield `work`'s result on each part. All goes as tasks, so that lost ones can be redone."""
    shared = client.submit(_unpack, _Parcel(work), pure=False)
    waiting: deque[Any] = deque()
    for part in _parts(text):
        waiting.append(client.submit(_run, shared, _Parcel(part), pure=False))
        if len(waiting) > 2 * max(sum(client.nthreads().values()), 1):
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


@contextmanager
def workers_at(scheduler: str | None) -> Iterator[Workers]:
    if scheduler is None:
        yield here
        return
    try:
        import distributed
    except ModuleNotFoundError:
        raise PalError(
            "--scheduler needs Dask. In PAL's folder, run: pip install '.[dask]'"
        ) from None
    try:
        client = distributed.Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise PalError(f"There is no Dask scheduler at {scheduler}: {error}") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client.wait_for_workers(1, timeout=60)
            yield partial(_on_cluster, client)
        except (distributed.KilledWorker, CancelledError, TimeoutError, ImportError) as error:
            raise PalError(
                f"The Dask cluster at {scheduler} could not do the work: {error}"
            ) from None
