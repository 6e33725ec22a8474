"""Other processes that work for this one."""

import gc
import multiprocessing
import os
import signal
import threading
from concurrent.futures import Executor, ProcessPoolExecutor


def start_processes(count: int, gives_way: bool = False) -> Executor:
    """They leave Ctrl+C to this process and do not outlive it. They can give way to it, too."""
    return ProcessPoolExecutor(
        count, multiprocessing.get_context("spawn"), _begin, (gives_way, gc.get_threshold())
    )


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
