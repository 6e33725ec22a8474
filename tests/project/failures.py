"""Making any one file operation fail, or the process die there."""

import errno
import os
import shutil
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest


class Killed(BaseException):
    """Like SIGKILL: no later operation has any effect."""


class _File:
    """Gets half of what is written onto the disk before it fails."""

    def __init__(self, file, check):
        self.file, self.check = file, check

    def __getattr__(self, name):
        return getattr(self.file, name)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.file.close()

    def write(self, data):
        self.file.write(data[: len(data) // 2])
        self.file.flush()
        self.check()
        self.file.write(data[len(data) // 2 :])

    def writelines(self, blocks):
        for block in blocks:
            self.write(block)


@contextmanager
def failing_at(number, kill):
    """Yields a list that holds the failure, once operation `number` has been reached."""
    numbers, raised = count(), []

    def check():
        if next(numbers) == number or (kill and raised):
            raised.append(Killed() if kill else OSError(errno.ENOSPC, "No space left on device"))
            raise raised[0]

    with before_each_operation(check):
        yield raised


@contextmanager
def before_each_operation(check):
    """Calls `check` before anything changes on disk, and in the middle of each write."""

    def guarded(function):
        def call(*arguments, **options):
            check()
            return function(*arguments, **options)

        return call

    def open_(path, mode="r", *arguments, **options):
        if mode.startswith("r") and "+" not in mode:
            return real_open(path, mode, *arguments, **options)
        check()
        return _File(real_open(path, mode, *arguments, **options), check)

    real_open = Path.open
    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename", "unlink", "mkdir"):
            patch.setattr(Path, name, guarded(getattr(Path, name)))
        patch.setattr(shutil, "copymode", guarded(shutil.copymode))
        patch.setattr(os, "fsync", guarded(lambda descriptor: None))
        patch.setattr(Path, "open", open_)
        yield
