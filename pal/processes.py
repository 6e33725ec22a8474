"""Other processes and threads that work for this one."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import lru_cache
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType
from typing import Any, TypeVar

A = TypeVar("A")
T = TypeVar("T")
_STARTING = threading.Lock()


def in_threads(work: Callable[[A], T], jobs: Iterable[A], count: int) -> Iterator[T]:
    """Map `work` over the jobs in threads. Only one job waits, so few results wait in memory."""
    if count < 2:
        yield from map(work, jobs)
        return
    running: deque[Future[T]] = deque()
    threads = ThreadPoolExecutor(count)
    try:
        for job in jobs:
            running.append(threads.submit(copy_context().run, work, job))
            if len(running) > count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        threads.shutdown(cancel_futures=True)


def on_one_thread() -> AbstractContextManager[object]:
    """Keep BLAS and OpenMP to one thread, so that results are the same on any number of cores."""
    limit: AbstractContextManager[object] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limit


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Find the libraries that have threads. That is slow, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _Worker(SpawnProcess):
    """A process that does not import the main script, which may be a user's and have no guard."""

    def start(self) -> None:
        with _STARTING:
            main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = main


class _Context(SpawnContext):
    Process = _Worker


def start_processes(count: int, gives_way: bool = False) -> Executor:
    """Start workers that leave Ctrl+C to this process, end with it, and may give way to it."""
    return ProcessPoolExecutor(count, _Context(), _begin, (gives_way, gc.get_threshold()))


def _begin(gives_way: bool, threshold: tuple[int, int, int]) -> None:
    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    gc.set_threshold(*threshold)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if gives_way and hasattr(os, "nice"):
        os.nice(10)
    threading.Thread(target=follow_parent, daemon=True).start()
