"""Loading a project's settings.py, which is Python, as the original PAL's files are."""

import ast
import difflib
import importlib
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from pal.errors import PalError, error_at, error_list
from pal.formats.files import read_text, refuse_conflict_marker
from pal.learning.options import ModelName
from pal.project.settings.own_methods import own_methods
from pal.project.settings.values import NAMES, Settings, fault_in, faults_between, normalise

_IMPORTING = threading.RLock()  # sys.path and sys.modules are shared by every thread


def load_settings(path: Path) -> tuple[Settings, list[str]]:
    """Return the settings, and the names in the file that have no effect."""
    return settings_from(read_text(path), path)


def settings_from(source: str, path: Path) -> tuple[Settings, list[str]]:
    """Return what `load_settings` would if the file at `path` had this text."""
    for number, line in enumerate(source.splitlines(), 1):
        refuse_conflict_marker(line, path, number)
    values, tree = _run(source, path)
    values = values | own_methods(values, tree, path)  # its functions keep the original
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    used = {node.id for node in names if isinstance(node.ctx, ast.Load)}  # as helpers
    functions = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
    misnamed = {name for name in functions if _near_miss(name) == "selection_strategy"}
    known = {name: normalise(value) for name, value in values.items() if name in NAMES}
    faults = [fault for name, value in known.items() if (fault := fault_in(name, value))]
    unknown = [
        name
        for name, value in values.items()
        if not (name in NAMES or name in used or name in get_args(ModelName))
        and not (name.startswith("_") or isinstance(value, ModuleType))
        and (name in misnamed or not callable(value))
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


def _run(source: str, path: Path) -> tuple[dict[str, Any], ast.Module]:
    """Return the names that the file defines, and its syntax tree."""
    values: dict[str, Any] = {"__file__": str(path), "__name__": "settings"}
    try:
        tree = ast.parse(source, str(path))
        with _IMPORTING, _imports_from(path.parent.absolute()):
            exec(compile(tree, str(path), "exec"), values)
    except SyntaxError as error:
        where = Path(error.filename or path)
        refuse_conflict_marker(error.text or "", where, error.lineno or 1)  # in a helper
        raise error_at(where, error.lineno or 1, f"not valid Python ({error.msg}).") from None
    except PalError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f.lineno for f in reversed(frames) if f.filename == str(path)), 1) or 1
        hint = " Text needs quotes around it." if isinstance(error, NameError) else ""
        if hint and re.search(rf"\b{getattr(error, 'name', '')}\(", source):
            hint = " Import it first."
        raise error_at(path, line, f"{type(error).__name__}: {error}.{hint}") from None
    return values, tree


@contextmanager
def _imports_from(folder: Path) -> Iterator[None]:
    """Let the file import its neighbours, and model names from `classify_and_select`.

    The neighbours are imported afresh and then forgotten, since another project may have modules
    with the same names, and these may be edited. They leave no bytecode.
    """
    stand_in = ModuleType("classify_and_select")
    vars(stand_in).update({name: name for name in get_args(ModelName)})
    places = [folder, Path.cwd()]
    search_path = list(sys.path)
    wrote_no_bytecode = sys.dont_write_bytecode
    shadowed = _take_modules({stand_in.__name__, *_neighbours(folder)})
    before = set(sys.modules)
    sys.modules[stand_in.__name__] = stand_in
    sys.path[:] = [str(folder), *search_path, str(Path.cwd())]
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.modules.pop(stand_in.__name__, None)
        _take_modules({name for name in set(sys.modules) - before if _lies_in(name, places)})
        sys.modules.update(shadowed)
        sys.path[:] = search_path
        sys.dont_write_bytecode = wrote_no_bytecode


def _neighbours(folder: Path) -> set[str]:
    """Return the modules and packages in the folder, less those whose names Python or PAL needs."""
    names = {path.stem for path in folder.glob("*.py")}
    names |= {path.parent.name for path in folder.glob("*/__init__.py")}
    return names - sys.stdlib_module_names - {"pal", "__main__"}


def _lies_in(name: str, folders: list[Path]) -> bool:
    """Whether this is a top-level module or package that was found right in one of the folders."""
    spec = None if "." in name else getattr(sys.modules.get(name), "__spec__", None)
    places = (spec.submodule_search_locations or [spec.origin]) if spec else []
    return any(Path(place).parent in folders for place in places if place)


def _take_modules(names: set[str]) -> dict[str, ModuleType]:
    """Remove these modules and their submodules from `sys.modules`, and return them."""
    if not names & sys.modules.keys():  # as is usual, and far quicker to tell
        return {}
    taken = [name for name in list(sys.modules) if name.partition(".")[0] in names]
    return {name: sys.modules.pop(name) for name in taken}
