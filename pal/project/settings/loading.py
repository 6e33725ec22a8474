"""Loading a project's settings.py, which is Python, as the original PAL's files are."""

import ast
import difflib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from pal.errors import PalError, error_at, error_list
from pal.formats.files import read_text
from pal.learning.options import ModelName
from pal.project.settings.values import NAMES, Settings, fault_in, faults_between, normalise


def load_settings(path: Path) -> tuple[Settings, list[str]]:
    """The settings, and the names in the file that have no effect."""
    values, used = _run(path)
    known = {name: normalise(value) for name, value in values.items() if name in NAMES}
    faults = [fault for name, value in known.items() if (fault := fault_in(name, value))]
    unknown = [
        name
        for name, value in values.items()
        if not (name in NAMES or name in used or name in get_args(ModelName))
        and not (name.startswith("_") or callable(value) or isinstance(value, ModuleType))
    ]
    for name in unknown:
        if meant := _near_miss(name):
            faults.append(f"{name} is not a setting. Did you mean {meant}?")
    if "minority_classes" not in known:
        faults.append('minority_classes is missing. List the labels, as in ["B-drug", "I-drug"].')
    if faults := faults or faults_between(Settings(**known)):
        raise error_list(f"{path} needs correcting:", faults)
    return Settings(**known), unknown


def _near_miss(name: str) -> str | None:
    spellings = {real: real for real in NAMES}
    for real in NAMES:  # the original's names mix these styles, so people do too
        for short, long in (("nr_of_", "number_of_"), ("nr_of_", "n_"), ("whether_to_", "")):
            spellings.setdefault(real.replace(short, long), real)
            spellings.setdefault(real.replace(long, short) if long else real, real)
    spellings |= {"seed": "random_seed", "strategy": "selection_strategy", "model": "model_type"}
    close = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.8)
    return spellings[close[0]] if close else None


def _run(path: Path) -> tuple[dict[str, Any], set[str]]:
    """The names that the file defines, and those that it reads itself, as helpers."""
    values: dict[str, Any] = {"__file__": str(path), "__name__": "settings"}
    source = read_text(path)
    try:
        tree = ast.parse(source, str(path))
        with _imports_from(path.parent):
            exec(compile(tree, str(path), "exec"), values)
    except SyntaxError as error:
        where = Path(error.filename or path)
        raise error_at(where, error.lineno or 1, f"not valid Python ({error.msg}).") from None
    except PalError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f.lineno for f in reversed(frames) if f.filename == str(path)), 1) or 1
        hint = " Text needs quotes around it." if isinstance(error, NameError) else ""
        raise error_at(path, line, f"{type(error).__name__}: {error}.{hint}") from None
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    return values, {node.id for node in names if isinstance(node.ctx, ast.Load)}


@contextmanager
def _imports_from(folder: Path) -> Iterator[None]:
    """Let the file import its neighbours, and model names from `classify_and_select`."""
    stand_in = ModuleType("classify_and_select")
    vars(stand_in).update({name: name for name in get_args(ModelName)})
    search_path = list(sys.path)
    sys.modules[stand_in.__name__] = stand_in
    sys.path += [str(folder), str(Path.cwd())]
    try:
        yield
    finally:
        sys.path[:] = search_path
        del sys.modules[stand_in.__name__]
