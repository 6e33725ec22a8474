"""Changing a type in the text of settings.py, with everything else left as it is.

The file is Python, so an edit is only known to be right once its result has been loaded. Edits
are tried from the least obtrusive on, and the first that gives the intended settings is taken.
"""

import ast
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import product
from pathlib import Path

from pal.errors import PalError
from pal.formats.files import read_exact
from pal.formats.standoff.brat_config import COVERS
from pal.project.settings import layers
from pal.project.settings.loading import settings_from
from pal.project.settings.values import BY_TYPE, ByType, Settings, fault_in, items_of, normalise

_Edit = Callable[[str], str]


def with_type_changed(path: Path, settings: Settings, old: str, new: str | None) -> str:
    """Return the file's text with type `old` renamed to `new`, merged into it, or dropped.

    `new` is None to drop it. If `old` is not listed, the text is returned as it is.
    """
    if new is not None:
        _check_name(settings, old, new)
    text = read_exact(path)
    if old == new or old not in settings.types:
        return text
    labels = _changed_labels(settings, old, new)
    classes = tuple(filter(None, (labels.get(tag, tag) for tag in settings.minority_classes)))
    if not classes:
        raise PalError(f"{old} is the project's only type, so it cannot be dropped.")
    changed = {name: _changed(getattr(settings, name), old, new) for name in BY_TYPE}
    intended = replace(settings, minority_classes=classes, **changed)  # type: ignore[arg-type]
    class_edits: list[_Edit] = [
        partial(_edit_labels, labels=labels),
        partial(_append, line=f"minority_classes = {_literal(classes)}"),
    ]
    others = (_edits(name, getattr(settings, name), old, new) for name in BY_TYPE)
    return _edited(path, settings, intended, {old: new or ""}, [class_edits, *others])


def with_layer_changed(path: Path, settings: Settings, old: str, new: str | None) -> str:
    """Return the file's text with an attribute or a relation type renamed, merged or dropped."""
    return _edited(path, settings, settings, {old: new or ""}, [])


def _edited(
    path: Path,
    settings: Settings,
    intended: Settings,
    names: Mapping[str, str],
    ways: list[list[_Edit]],
) -> str:
    """Return the first text that has the intended settings, with the `names` in its schema too.

    `ways` has the edits that may serve for each setting.
    """
    values = layers.as_settings(layers.renamed(settings.declared, names))
    for name, entries in values.items():
        # A setting that names no types follows them by itself.
        alone = replace(intended, **dict.fromkeys(set(values) - {name}))  # type: ignore[arg-type]
        if layers.as_settings(alone.declared)[name] != entries:
            intended, value = (
                replace(intended, **{name: normalise(entries)}),
                layers.as_source(entries),
            )
            ways.append(
                [
                    partial(_assign, name=name, value=value),
                    partial(_append, line=f"{name} = {value}"),
                ]
            )
    text = read_exact(path)
    source = text.removeprefix("\ufeff")
    for edits in product(*ways):
        with suppress(PalError, SyntaxError):
            edited = reduce(lambda code, edit: edit(code), edits, source)
            if settings_from(edited, path)[0] == intended:
                return text.removesuffix(source) + edited
    raise PalError(
        f"{', '.join(names)} cannot be changed in {path}. Write minority_classes, lexicons and "
        "patterns as plain lists there, and try again."
    )


def _assign(source: str, name: str, value: str) -> str:
    """Replace what is last assigned to a name."""
    code = _Code(source)
    assigned = list(code.assigned(name))
    return code.replaced(assigned[-1], value) if assigned else source


def _edits(name: str, before: ByType | None, old: str, new: str | None) -> list[_Edit]:
    """Return the ways to change a type in the setting with this name, the neatest first."""
    edits: list[_Edit] = [partial(_edit_dictionary, name=name, old=old, new=new)]
    if before and (after := _changed(before, old, new)) is not None:
        for value in (_by_reference(name, before, after), _literal(after)):
            edits.append(partial(_append, line=f"{name} = {value}"))
    return edits


def _check_name(settings: Settings, old: str, new: str) -> None:
    twins = [
        listed for listed in settings.types if listed != old and listed.casefold() == new.casefold()
    ]
    if fault_in("minority_classes", (new,)):
        fault = "a type is one word, with no spaces"
    elif new in COVERS or settings.style.parse(new)[0] == "O":
        fault = "PAL uses that name for text that is outside any mention"
    elif twins and new not in twins:
        fault = f"it differs from the type {twins[0]} only in case"
    else:
        return
    raise PalError(f"{new!r} cannot be the name of a type: {fault}.")


def _changed_labels(settings: Settings, old: str, new: str | None) -> dict[str, str | None]:
    """Return what each label of the old type becomes, or None if it goes."""
    goes = new is None or new in settings.types
    return {
        label: None if goes else f"{label.removesuffix(old)}{new}"
        for label in settings.minority_classes
        if settings.style.parse(label)[1] == old
    }


def _changed(before: ByType | None, old: str, new: str | None) -> ByType | None:
    if not before or old not in before:
        return before
    if new is not None and new not in before:
        return {new if type_ == old else type_: value for type_, value in before.items()}
    changed = {type_: value for type_, value in before.items() if type_ != old}
    if new is not None:
        changed[new] = tuple(dict.fromkeys(items_of(before[new]) + items_of(before[old])))
    return changed


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _by_reference(name: str, before: ByType, after: ByType) -> str:
    """Write `after` in terms of the file's `name`, so that computed paths stay computed."""
    source = {}
    for type_, paths in before.items():
        for number, path in enumerate(items_of(paths)):
            index = "" if isinstance(paths, str) else f"[{number}]"
            source[path] = f"{name}[{_literal(type_)}]{index}"
    items = []
    for type_, paths in after.items():
        value = ", ".join(source[path] for path in items_of(paths))
        items.append(f"{_literal(type_)}: {value if isinstance(paths, str) else f'[{value}]'}")
    return f"{{{', '.join(items)}}}"


def _append(source: str, line: str) -> str:
    line_end = match[0] if (match := re.search("\r\n|\r|\n", source)) else "\n"
    return source + ("" if source.endswith(("\n", "\r")) else line_end) + line + line_end


def _edit_labels(source: str, labels: dict[str, str | None]) -> str:
    """Change the labels that are written out in what is assigned to minority_classes."""
    code = _Code(source)
    for value in code.assigned("minority_classes"):
        for node in ast.walk(value):
            if not isinstance(node, ast.List | ast.Tuple | ast.Set):
                continue
            for item in node.elts:
                if (label := _string(item)) in labels:
                    needs_comma = isinstance(node, ast.Tuple) and len(node.elts) == 2
                    edited = (
                        code.with_string(item, changed)
                        if (changed := labels[label])
                        else code.without(item, item, needs_comma)
                    )
                    return _edit_labels(edited, labels)
    return source


def _edit_dictionary(source: str, name: str, old: str, new: str | None) -> str:
    """Change the old type's entry in a dictionary that is written out as `name`."""
    code = _Code(source)
    for node in code.assigned(name):
        if not isinstance(node, ast.Dict):
            continue
        pairs = zip(node.keys, node.values, strict=True)
        entries = {_string(key): (key, value) for key, value in pairs if key}
        if old not in entries:
            continue
        if new is None:
            return code.without(*entries[old])
        if new not in entries:
            return code.with_string(entries[old][0], new)
        values = [entries[new][1], entries[old][1]]
        items = (code.text_of(item) for value in values for item in _items(value))
        merged = code.replaced(entries[new][1], f"[{', '.join(dict.fromkeys(items))}]")
        return _edit_dictionary(merged, name, old, None)
    return source


def _string(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _items(node: ast.expr) -> Sequence[ast.expr]:
    return node.elts if isinstance(node, ast.List | ast.Tuple) else [node]


@dataclass(frozen=True)
class _Code:
    """Python source, and the source with one of its expressions changed."""

    source: str

    def assigned(self, name: str) -> Iterator[ast.expr]:
        """Yield what is assigned or added to this name."""
        for node in ast.walk(ast.parse(self.source)):
            if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) and node.value:
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                if any(isinstance(target, ast.Name) and target.id == name for target in targets):
                    yield node.value

    def _offset(self, line: int, column: int) -> int:
        """Return a position in characters, from the parser's line and its column in bytes."""
        lines = self.source.encode().splitlines(keepends=True)
        return len((b"".join(lines[: line - 1]) + lines[line - 1][:column]).decode())

    def _start(self, node: ast.expr) -> int:
        return self._offset(node.lineno, node.col_offset)

    def _end(self, node: ast.expr) -> int:
        return self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)

    def text_of(self, node: ast.expr) -> str:
        return self.source[self._start(node) : self._end(node)]

    def replaced(self, node: ast.expr, text: str) -> str:
        return self.source[: self._start(node)] + text + self.source[self._end(node) :]

    def with_string(self, node: ast.expr, value: str) -> str:
        """Return the source with another string at this node, in the same kind of quotes."""
        single = self.text_of(node).endswith("'")
        return self.replaced(node, repr(value) if single else _literal(value))

    def without(self, first: ast.expr, last: ast.expr, needs_comma: bool = False) -> str:
        """Return the source less an item and its comma, and less its line if that is then empty."""
        before = self.source[: self._start(first)]
        after = self.source[self._end(last) :]
        if comma := re.match(r"[ \t]*,[ \t]*", after):
            after = after[comma.end() :]
        elif not needs_comma:
            before = re.sub(r",[ \t]*\Z", "", before)
        if line_end := re.match(r"[ \t]*(?:\r\n|\r|\n)", after):
            before = before.rstrip(" \t")
            if before.endswith(("\n", "\r")):
                after = after[line_end.end() :]
        elif after.startswith(")"):
            before = before.rstrip(" ")
        return before + after
