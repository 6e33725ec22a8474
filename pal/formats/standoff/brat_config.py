"""The configuration files that let BRAT open a folder with the project's types on its menu."""

import json
import re
import string
import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import chain, count
from typing import NamedTuple

import msgspec

from pal.annotation.layers import ATTRIBUTE, CODES, NESTED, RELATION, Usage
from pal.annotation.schema import Schema
from pal.formats.standoff.brat_signs import as_word
from pal.formats.standoff.stamps import stamped

# In an export, the types of the spans that cover sentences which are not training data.
UNCHECKED = "Unchecked"  # nobody has annotated it
TEST = "TestSentence"  # not "Test", which is a common type of chunk in clinical text
HELD_OUT = "HeldOutSentence"
PARTLY_CHECKED = "PartlyChecked"  # its comment says for what it is not
COVERS = (UNCHECKED, TEST, HELD_OUT, PARTLY_CHECKED)
NOT_CHECKED_FOR = "NotCheckedFor"  # the kind of a comment that lists layers and types
TYPE = "type:"  # before a type in that list
CANDIDATE = "Candidate"  # the kind of a comment that lists a code for a mention
PLAIN_NOTE = "Note"  # the kind of a note in which PAL is to look for no code or confidence
PREDICTED = "Predicted"  # in an export, the attribute of a chunk that the model found
_COLOURS = ("#ffd27f", "#9ad0f5", "#a8e0b8", "#f3b0cf", "#f5ef8f", "#c9b8f0", "#f7b199", "#cccccc")
# Names that mean something to BRAT's configuration, and those that every JavaScript object has.
_RESERVED = re.compile(
    "ENTITY-NESTING|(SPAN|ARC|ATTRIBUTE)_DEFAULT|__[A-Za-z]+__|constructor|hasOwnProperty"
    "|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf"
)
_LOOK_ALIKES = str.maketrans('<>|!&"', "‹›/ǃ＆”")
_EQUIVALENCE = "Arg1:<ANY>, Arg2:<ANY>, <REL-TYPE>:symmetric-transitive"
_RENAMED = "# Renamed: "
_EXPORT = "# Export: "
_OVERLAP = "<OVERLAP>\tArg1:<ANY>, Arg2:<ANY>, <OVL-TYPE>:<ANY>"
_JSON_STRING = r'"(?:[ !#-\[\]-~]|\\["\\bfnrt]|\\u[0-9a-f]{4})*"'


def _spellings(type_: str) -> tuple[str, str]:
    """Return bRAT's own rendering of a name, and one that is unique too."""
    plain = re.sub("[^A-Za-z0-9_-]", "_", type_)
    return plain, f"{plain}_{zlib.crc32(type_.encode()):08x}"


def _is_usable(plain: str) -> bool:
    return bool(plain.strip("_-")) and not _RESERVED.fullmatch(plain)


def brat_names(types: Sequence[str]) -> dict[str, str]:
    """Return a name for each type that BRAT accepts: ASCII letters, digits, _ and - only."""
    plains = [_spellings(type_)[0] for type_ in types]
    return {
        type_: plain
        if _is_usable(plain) and (plain == type_ or plains.count(plain) == 1)
        else _spellings(type_)[1]
        for type_, plain in zip(types, plains, strict=True)
    }


def types_by_brat_name(types: Sequence[str]) -> dict[str, str]:
    unique = {_spellings(type_)[1]: type_ for type_ in types}
    return unique | {name: type_ for type_, name in brat_names(types).items()}


def _shortcut_keys(types: Sequence[str]) -> dict[str, str]:
    """Return a key for each type: its first letter that is still free, or else any free key."""
    keys = string.ascii_uppercase
    chosen: dict[str, str] = {}
    for type_ in types:
        free = [key for key in type_.upper() + keys if key in keys and key not in chosen.values()]
        if free:
            chosen[type_] = free[0]
    return chosen


def configuration(types: Sequence[str], usage: Usage, schema: Schema) -> dict[str, str]:
    """Return the content of each file for a batch, by its name."""
    return Scheme(types).declare(usage, schema).files()


class Export(msgspec.Struct, frozen=True):
    """What an export's annotation.conf says about it, for when it comes back corrected."""

    layers: Sequence[str] = ()
    exported_at: str = ""
    annotator: str = ""


class Scheme:
    """What a collection uses, by BRAT's names for it. It grows as documents are written."""

    def __init__(self, types: Sequence[str], export: Export | None = None) -> None:
        self._types, self._export = types, export
        self._may_overlap = bool(export)
        reserved = {*COVERS, PREDICTED} if export else set()
        self._names = {
            type_: name for type_, name in brat_names(types).items() if name not in reserved
        }
        self._taken = reserved
        self._originals = {name: type_ for type_, name in self._names.items()}
        self._role_names: dict[str, str] = {}
        self._roles: set[str] = set()  # of events, less their numbers
        self._relation_names: dict[tuple[str, frozenset[str]], str] = {}
        self.spans = dict.fromkeys(map(self.name, types))
        self.events: dict[str, set[str]] = {}  # the roles of each
        self._relations: dict[str, tuple[str, ...]] = {}  # the roles of each
        self.attributes: dict[str, set[str]] = {}  # the values of each
        self.sources: set[str] = set()
        self._bearers: dict[str, list[str]] = defaultdict(list)  # of each attribute in the schema
        self._ends: dict[str, list[str]] = defaultdict(list)  # the rules of each such relation

    def declare(self, usage: Usage, schema: Schema) -> "Scheme":
        """Put a project's layers on BRAT's menus, and return the scheme."""
        self._may_overlap = NESTED in usage.layers
        for attribute, values in sorted(usage.attributes.items()):
            words = {as_word(value) for value in values if isinstance(value, str)}
            self.attributes[self.name(attribute)] = words
        for type_, roles in sorted(usage.roles.items()):
            for first, second in sorted(roles):
                self.binary_relation(type_, first, second)
        self.sources.update(map(self.name, sorted(usage.sources)))
        for declared in schema.attributes:
            self._bearers[self.name(declared.name)] += declared.types
        for relation in schema.relations:
            name, a, b = self.binary_relation(relation.name, *relation.roles)
            first, second = self._any_of(relation.sources), self._any_of(relation.targets)
            if relation.is_directed:
                self._ends[name].append(f"{a}:{first}, {b}:{second}")
            else:
                for x, y in dict.fromkeys([(first, second), (second, first)]):
                    self._ends[name].append(f"{a}:{x}, {b}:{y}, <REL-TYPE>:symmetric")
        return self

    def _any_of(self, types: Sequence[str]) -> str:
        names = (self.name(type_) for type_ in dict.fromkeys(types) if type_ in self._types)
        return "|".join(names) or "<ANY>"

    @property
    def has_layers(self) -> bool:
        """Whether the scheme is of an export that has more than chunks."""
        return bool(self._export and self._export.layers)

    def binary_relation(self, type_: str, first: str, second: str) -> tuple[str, str, str]:
        """Return the names of a relation and of its two roles, which BRAT needs to differ."""
        roles = first or "Arg1", second or "Arg2"
        if roles[0] == roles[1]:
            roles = f"{roles[0]}1", f"{roles[1]}2"
        a, b = map(self.name, roles)
        return self.relation(type_, a, b), a, b

    def name(self, original: str) -> str:
        """Return a unique BRAT name for a type, role, attribute or source of links."""
        if original not in self._names:
            self._names[original] = self._new_name(original)
        return self._names[original]

    def relation(self, type_: str, *roles: str) -> str:
        """Return the name of a relation with two roles, or of an equivalence, which has none.

        BRAT cannot draw a type that has several sets of roles, so each set gets a name.
        """
        if (key := (type_, frozenset(roles))) not in self._relation_names:
            name = self.name(type_)
            name = self._new_name(type_) if name in self._relations or name in self._roles else name
            self._relation_names[key], self._relations[name] = name, roles
        return self._relation_names[key]

    def role(self, event: str, role: str) -> str:
        """Return the name of a role in the named event. It may not be that of a relation."""
        if role not in self._role_names:
            name = self.name(role)
            is_free = name.rstrip(string.digits) not in self._relations
            self._role_names[role] = name if is_free else self._new_name(role)
        self._roles.add(stem := self._role_names[role].rstrip(string.digits))
        self.events[event].add(stem)
        return self._role_names[role]

    def _new_name(self, original: str) -> str:
        plain, unique = _spellings(original or "unnamed")
        names = chain([plain] * _is_usable(plain), [unique], (f"{unique}-{n}" for n in count(2)))
        name = next(
            candidate
            for candidate in names
            if candidate not in self._taken and candidate not in self._originals
        )
        self._originals[name] = original
        return name

    def files(self) -> dict[str, str]:
        """Return the content of each file, by its name."""
        labels = [
            f"{name} | {_label(original) or name}" for name, original in self._originals.items()
        ]
        drawing = [
            f"{name}\tbgColor:{_COLOURS[number % len(_COLOURS)]}"
            for number, name in enumerate(self.spans)
        ]
        # Unless a flag has a glyph, nothing shows which spans have it.
        flags = [name for name, values in self.attributes.items() if not values]
        flags += [PREDICTED] * self.has_layers
        drawing += [f"{name}\tglyph:[{name}]" for name in flags if name not in self.spans]
        keys = _shortcut_keys(self._types)
        files = {
            "annotation.conf": self._annotation(),
            "visual.conf": ["[labels]", *labels, "[drawing]", *drawing],
            "tools.conf": self._tools(),
            "kb_shortcuts.conf": [f"{key}\t{self.name(type_)}" for type_, key in keys.items()],
        }
        return {name: stamped("\n".join(lines) + "\n") for name, lines in files.items()}

    def _annotation(self) -> list[str]:
        is_flat = not (self._export or self._may_overlap or self._relations or self.attributes)
        renamed = () if is_flat and not self.sources else self._originals.items()
        return [
            *([_EXPORT + msgspec.json.encode(self._export).decode()] if self._export else []),
            *(f"{_RENAMED}{name} {json.dumps(old)}" for name, old in renamed if name != old),
            "[entities]",
            *(COVERS if self._export else ()),
            *(name for name in self.spans if name not in self.events),
            "[relations]",
            *[_OVERLAP] * self._may_overlap,
            *(
                f"{name}\t{rule}"
                for name, roles in self._relations.items()
                for rule in self._ends[name]
                or [", ".join(f"{role}:<ANY>" for role in roles) or _EQUIVALENCE]
            ),
            "[events]",
            *(
                f"{name}\t{', '.join(f'{role}*:<ANY>' for role in sorted(roles))}".rstrip()
                for name, roles in self.events.items()
            ),
            "[attributes]",
            *[f"{PREDICTED}\tArg:<ENTITY>|<EVENT>"] * bool(self._export),
            *(
                f"{name}\tArg:{self._any_of(self._bearers[name])}{_values(values)}"
                for name, values in self.attributes.items()
            ),
        ]

    def _tools(self) -> list[str]:
        splitter, checks = ("regex", "none") if self._export else ("newline", "all")
        options = ["[options]", f"Sentences\tsplitter:{splitter}", f"Validation\tvalidate:{checks}"]
        # BRAT insists on an address for each source, and PAL knows of none.
        sources = [f"{name}\t<URL>:about:blank" for name in sorted(self.sources)]
        return [*options, "[normalization]", *sources] if self._export or sources else options


def _label(name: str) -> str:
    """Return a name as BRAT is to show it, with look-alikes for the signs that it reserves."""
    shown = "".join(
        character if character.isprintable() else " " for character in name.translate(_LOOK_ALIKES)
    )
    label = " ".join(shown.split())
    return label + "\u2060" if _RESERVED.fullmatch(label) else label  # its page looks labels up too


def _values(values: Collection[str]) -> str:
    """Write the part of an attribute's line that lists its values: those that it can hold."""
    listed = sorted(v for v in values if re.fullmatch(r"[^\s,|<>]+", v))
    return f", Value:{'|'.join(listed)}" if listed else ""


class Declared(NamedTuple):
    """What the configuration of a BRAT collection says about its documents."""

    names: dict[str, str]  # each that PAL had to change, and what it stands for
    layers: frozenset[str]
    export: Export | None


def declared_in(annotation_conf: str, tools_conf: str = "") -> Declared:
    pairs = re.findall(rf"^{_RENAMED}(\S+) ({_JSON_STRING})\s*$", annotation_conf, re.MULTILINE)
    names = {name: json.loads(original) for name, original in pairs}
    sections, export = _sections(annotation_conf), None
    if line := re.search(rf"^{_EXPORT}(.*)", annotation_conf, re.MULTILINE):
        with suppress(ValueError):
            export = msgspec.json.decode(line[1], type=Export)
    elif set(COVERS[:3]) <= set(sections["entities"]):
        export = Export()
    layers = {ATTRIBUTE + names.get(n, n) for n in sections["attributes"] if n != PREDICTED}
    for name in (*sections["relations"], *sections["events"]):
        is_nesting = name in ("<OVERLAP>", "ENTITY-NESTING")
        layers.add(NESTED if is_nesting else RELATION + names.get(name, name))
    if export:  # which allows any overlap for the sake of its covers, and has no database of codes
        layers = layers - {NESTED} | set(export.layers)
    elif _sections(tools_conf)["normalization"] and "<URL>:about:blank" not in tools_conf:
        layers.add(CODES)
    return Declared(names, frozenset(layers), export)


def _sections(configuration: str) -> dict[str, list[str]]:
    """Return the names that each section defines, less macros, rules and disabled headings."""
    sections: dict[str, list[str]] = defaultdict(list)
    names: list[str] = []
    for line in map(str.strip, configuration.splitlines()):
        if heading := re.fullmatch(r"\[(\w+)\]", line):
            names = sections[heading[1].replace("spans", "entities")]
        elif not re.match(r"$|[#!]|-+$|<\w[\w-]*>\s*=", line):
            names.append(line.split()[0])
    return sections
