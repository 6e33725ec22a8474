"""Work that another process does while the page goes on. Nothing here waits for it."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import Any, Generic, TypeVar

from pal.errors import PalError

T = TypeVar("T")


class Worker:
    """A process that starts when it is first needed, and again if it has died."""

    def __init__(self, start: Callable[[], Executor]) -> None:
        self._start = start
        self._executor = start()

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        try:
            return self._executor.submit(function, *arguments)
        except BrokenExecutor:
            self._executor = self._start()
            return self._executor.submit(function, *arguments)

    def stop(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)


class Job(Generic[T]):
    """One kind of work, of which one piece runs at a time."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.failure = ""  # of the latest to finish
        self._running: Future[T] | None = None

    @property
    def busy(self) -> bool:
        return self._running is not None

    def start(self, function: Callable[..., T], *arguments: Any) -> None:
        self._running = self.worker.submit(function, *arguments)

    def result(self) -> T | None:
        """Return the result once, when the work has finished well, and else None."""
        if not (running := self._running) or not running.done():
            return None
        error, self._running = running.exception(), None
        self.failure = _describe(error) if error else ""
        return None if error else running.result()


def _describe(error: BaseException) -> str:
    if isinstance(error, BrokenExecutor):
        return "its process was stopped, perhaps for lack of memory."
    return str(error) if isinstance(error, PalError) else f"{type(error).__name__}: {error}"
