"""The configuration files that let BRAT open a folder with the project's types on its menu."""

import json
import re
import string
import zlib
from collections.abc import Collection, Sequence
from itertools import chain, count

from pal.formats.standoff.stamps import stamped

# In an export, the types of the spans that cover sentences which are not training data.
UNCHECKED = "Unchecked"  # nobody has annotated it
TEST = "TestSentence"  # not "Test", which is a common type of chunk in clinical text
HELD_OUT = "HeldOutSentence"
COVERS = (UNCHECKED, TEST, HELD_OUT)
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
_JSON_STRING = r'"(?:[ !#-\[\]-~]|\\["\\bfnrt]|\\u[0-9a-f]{4})*"'


def _spellings(type_: str) -> tuple[str, str]:
    """BRAT's own rendering of a name, and one that is unique too."""
    plain = re.sub("[^A-Za-z0-9_-]", "_", type_)
    return plain, f"{plain}_{zlib.crc32(type_.encode()):08x}"


def _is_usable(plain: str) -> bool:
    return bool(plain.strip("_-")) and not _RESERVED.fullmatch(plain)


def brat_names(types: Sequence[str]) -> dict[str, str]:
    """A name for each type that BRAT accepts: ASCII letters, digits, _ and - only."""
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
    """Each type's first letter that is still free, or else any free key."""
    keys = string.ascii_uppercase
    chosen: dict[str, str] = {}
    for type_ in types:
        free = [key for key in type_.upper() + keys if key in keys and key not in chosen.values()]
        if free:
            chosen[type_] = free[0]
    return chosen


def configuration(types: Sequence[str]) -> dict[str, str]:
    """The content of each file for a batch, by its name."""
    return Scheme(types).files()


class Scheme:
    """What a collection uses, by BRAT's names for it. It grows as documents are written."""

    def __init__(self, types: Sequence[str], for_export: bool = False) -> None:
        self._types, self._for_export = types, for_export
        own = {*COVERS, PREDICTED} if for_export else set()
        self._names = {type_: name for type_, name in brat_names(types).items() if name not in own}
        self._taken = own
        self._originals = {name: type_ for type_, name in self._names.items()}
        self._role_names: dict[str, str] = {}
        self._roles: set[str] = set()  # of events, less their numbers
        self._relation_names: dict[tuple[str, frozenset[str]], str] = {}
        self.spans = dict.fromkeys(map(self.name, types))
        self.events: dict[str, set[str]] = {}  # the roles of each
        self._relations: dict[str, tuple[str, ...]] = {}  # the roles of each
        self.attributes: dict[str, set[str]] = {}  # the values of each
        self.sources: set[str] = set()

    def name(self, original: str) -> str:
        """BRAT's name for a type, role, attribute or source of links. No other gets the same."""
        if original not in self._names:
            self._names[original] = self._new_name(original)
        return self._names[original]

    def relation(self, type_: str, *roles: str) -> str:
        """The name of a relation with two roles, or of an equivalence, which has none.

        BRAT cannot draw a type that has several sets of roles, so each set gets a name.
        """
        if (key := (type_, frozenset(roles))) not in self._relation_names:
            name = self.name(type_)
            name = self._new_name(type_) if name in self._relations or name in self._roles else name
            self._relation_names[key], self._relations[name] = name, roles
        return self._relation_names[key]

    def role(self, event: str, role: str) -> str:
        """The name of a role in the event with this name. It may not be that of a relation."""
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
        name = next(own for own in names if own not in self._taken and own not in self._originals)
        self._originals[name] = original
        return name

    def files(self) -> dict[str, str]:
        """The content of each file, by its name."""
        labels = [f"{name} | {_label(own) or name}" for name, own in self._originals.items()]
        drawing = [
            f"{name}\tbgColor:{_COLOURS[number % len(_COLOURS)]}"
            for number, name in enumerate(self.spans)
        ]
        keys = _shortcut_keys(self._types)
        files = {
            "annotation.conf": self._annotation(),
            "visual.conf": ["[labels]", *labels, "[drawing]", *drawing],
            "tools.conf": self._tools(),
            "kb_shortcuts.conf": [f"{key}\t{self.name(type_)}" for type_, key in keys.items()],
        }
        return {name: stamped("\n".join(lines) + "\n") for name, lines in files.items()}

    def _annotation(self) -> list[str]:
        entities = [name for name in self.spans if name not in self.events]
        if not self._for_export:
            return ["[entities]", *entities, "[relations]", "[events]", "[attributes]"]
        return [
            *(
                f"{_RENAMED}{name} {json.dumps(own)}"
                for name, own in self._originals.items()
                if name != own
            ),
            "[entities]",
            *COVERS,
            *entities,
            "[relations]",
            "<OVERLAP>\tArg1:<ANY>, Arg2:<ANY>, <OVL-TYPE>:<ANY>",
            *(
                f"{name}\t{', '.join(f'{role}:<ANY>' for role in roles) or _EQUIVALENCE}"
                for name, roles in self._relations.items()
            ),
            "[events]",
            *(
                f"{name}\t{', '.join(f'{role}*:<ANY>' for role in sorted(roles))}".rstrip()
                for name, roles in self.events.items()
            ),
            "[attributes]",
            f"{PREDICTED}\tArg:<ENTITY>|<EVENT>",
            *(f"{name}\tArg:<ANY>{_values(own)}" for name, own in self.attributes.items()),
        ]

    def _tools(self) -> list[str]:
        if not self._for_export:
            return ["[options]", "Sentences\tsplitter:newline", "Validation\tvalidate:all"]
        options = ["[options]", "Sentences\tsplitter:regex", "Validation\tvalidate:none"]
        # BRAT insists on an address for each source, and PAL knows of none.
        sources = [f"{name}\t<URL>:about:blank" for name in sorted(self.sources)]
        return [*options, "[normalization]", *sources]


def _label(name: str) -> str:
    """A name as BRAT is to show it, with look-alikes for the signs that it reserves."""
    shown = "".join(own if own.isprintable() else " " for own in name.translate(_LOOK_ALIKES))
    label = " ".join(shown.split())
    return label + "\u2060" if _RESERVED.fullmatch(label) else label  # its page looks labels up too


def _values(values: Collection[str]) -> str:
    """The part of an attribute's line that lists its values: those that the line can hold."""
    listed = sorted(v for v in values if re.fullmatch(r"[^\s,|<>]+", v))
    return f", Value:{'|'.join(listed)}" if listed else ""


def original_names(configuration: str) -> dict[str, str]:
    """From an export's annotation.conf, each name that PAL had to change and what it stands for."""
    pairs = re.findall(rf"^{_RENAMED}(\S+) ({_JSON_STRING})\s*$", configuration, re.MULTILINE)
    return {name: json.loads(original) for name, original in pairs}
