"""Every setting, its default and its allowed values. docs/settings.md describes each."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

from msgspec.structs import replace

from pal import limits
from pal.annotation.layers import NESTED
from pal.annotation.schema import Schema
from pal.errors import PalError
from pal.learning.options import ModelName, Options, StrategyName
from pal.learning.own_code import OwnCode
from pal.project.settings import layers
from pal.text.tags import TagStyle

ByType = dict[str, str | tuple[str, ...]]
BY_TYPE = ("lexicons", "patterns")  # the settings that are of this kind


def items_of(value: str | tuple[str, ...]) -> tuple[str, ...]:
    return value if isinstance(value, tuple) else (value,)


@dataclass(frozen=True)
class Settings(Options):
    minority_classes: tuple[str, ...] = ()
    nr_of_samples: int = 5
    language: str = "en"
    pool_copies_to_keep: int | Literal["all"] = "all"

    nested: bool | None = None  # None: if the project has any
    attributes: layers.Declared = None
    vocabularies: layers.Declared = None
    relations: layers.Declared = None

    overlap: float = 0.0
    overlap_unit: Literal["sentence", "document"] = "sentence"
    overlap_test_set: bool = False
    overlap_preannotation: bool = False
    annotators_apart: tuple[str, ...] = ()
    annotator_names: dict[str, str] | None = None

    current_word_vocabulary: str | Literal[False] | None = False
    context_word_vocabulary: str | Literal[False] | None = False
    model_path: str | Literal[False] | None = None
    semantic_vector_length: int | None = None
    gensim_format: bool = False
    encoder: str | Literal[False] | None = None
    encoder_runtime: Literal["torch"] | None = None
    tokens_to_teach: int = 300_000
    use_taught_model: bool = False
    lexicons: ByType | None = None
    patterns: ByType | None = None

    write_process_monitoring: bool = False
    process_monitoring_dir: str = "process_monitoring"
    labelled_data_dir: str = "labelled"
    unlabelled_data_dir: str = "unlabelled"
    unlabelled_data_file: str = "unlabelled.csv"
    tolabel_data_dir: str = "tolabel"
    data_file_extension: str = ".csv"
    evaluation_output_dir: str = "evaluation"
    separate_evaluation_data_dir: str = "separate_evaluation_data"
    saved_model_dir: str = "saved_model"

    beginning_prefix: str = "B-"
    inside_prefix: str = "I-"
    outside_class: str = "O"

    # Accepted for the sake of the original PAL's projects, and without effect.
    separate_evaluation_output_dir: str = "separate_evaluation"
    save_model: bool = True
    negative_category: str = "no"

    @cached_property
    def style(self) -> TagStyle:
        return TagStyle(self.beginning_prefix, self.inside_prefix, self.outside_class)

    @cached_property
    def types(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.style.parse(label)[1] for label in self.minority_classes))

    @cached_property
    def declared(self) -> Schema:
        """The schema as far as the settings alone decide it."""
        schema = layers.schema_of(self.types, self.attributes, self.vocabularies, self.relations)
        return replace(schema, nested=bool(self.nested))

    @property
    def learnt_layers(self) -> set[str]:
        """The layers that are learnt, once the project has any of them."""
        return {*self.declared.layers, *[NESTED] * (self.nested is None)}


LANGUAGE = re.compile("[a-z]{2,3}([-_][A-Za-z0-9]+)*")
NAMES = tuple(field.name for field in fields(Settings))


class _Rule(NamedTuple):
    allowed: str
    accepts: Callable[[Any], bool]


def _whole(least: int, most: float = math.inf) -> _Rule:
    allowed = f"from {least} up" if most == math.inf else f"from {least} to {most}"
    return _Rule(f"a whole number {allowed}", lambda v: type(v) is int and least <= v <= most)


def _one_of(names: tuple[str, ...]) -> _Rule:
    return _Rule("one of " + ", ".join(f'"{name}"' for name in names), lambda v: v in names)


def _or(rule: _Rule, other: object) -> _Rule:
    return _Rule(f"{rule.allowed}, or {other!r}", lambda v: v == other or rule.accepts(v))


def _or_own(rule: _Rule, code: str) -> _Rule:
    return _Rule(
        f"{rule.allowed}, or {code}",
        lambda v: isinstance(v, OwnCode) or (isinstance(v, str) and rule.accepts(v)),
    )


def _is_word(value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and value.split() == [value]


def _by_type(allowed: str, accepts: Callable[[Any], bool]) -> _Rule:
    def accepts_all(value: object) -> bool:
        if not isinstance(value, dict):
            return value is None
        return all(accepts(item) for inner in value.values() for item in items_of(inner))

    return _Rule(allowed, accepts_all)


_SWITCH = _Rule("True or False", lambda v: isinstance(v, int) and v in (0, 1))
_WORD = _Rule("text in quotes, with no spaces", _is_word)
_NAME = _Rule(
    "a name or path in quotes", lambda v: isinstance(v, str) and v.isprintable() and v != ""
)
_PATH = _Rule("a path in quotes, or False", lambda v: v in (None, False, "") or _NAME.accepts(v))
_CUT_OFF = _Rule(
    "a whole number of occurrences, or a share from 0.0 to 1.0",
    lambda v: (type(v) is int and v >= 0) or (type(v) is float and 0 <= v <= 1),
)
_RULES = {
    "minority_classes": _Rule(
        'a list of labels with no spaces in them, such as ["B-drug", "I-drug"]',
        lambda v: isinstance(v, tuple) and len(v) > 0 and all(map(_is_word, v)),
    ),
    "model_type": _or_own(_one_of(get_args(ModelName)), "a scikit-learn classifier"),
    "selection_strategy": _or_own(_one_of(get_args(StrategyName)), "a function"),
    "c_value": _Rule("a number above 0", lambda v: type(v) in (int, float) and 0 < v < math.inf),
    "nr_of_samples": _whole(1),
    "pool_copies_to_keep": _or(_whole(0), "all"),
    "target_neither_share": _Rule(
        "a share between 0 and 1, such as 0.2", lambda v: type(v) is float and 0 < v < 1
    ),
    "overlap": _Rule(
        "a share from 0 to 1, such as 0.2", lambda v: type(v) in (int, float) and 0 <= v <= 1
    ),
    "overlap_unit": _one_of(("sentence", "document")),
    "annotators_apart": _Rule(
        'a list of different names, such as ["first", "second"]',
        lambda v: (
            isinstance(v, tuple)
            and all(isinstance(name, str) and name.strip() for name in v)
            and len({name.strip().casefold() for name in v}) == len(v)
        ),
    ),
    "annotator_names": _Rule(
        'a dictionary of names, such as {"user 1": "first"}',
        lambda v: v is None or (isinstance(v, dict) and all(map(_NAME.accepts, (*v, *v.values())))),
    ),
    "language": _Rule(
        'a language code such as "en" or "sv"',
        lambda v: _is_word(v) and bool(LANGUAGE.fullmatch(v)),
    ),
    "encoder_shortlist": _whole(1),
    "tokens_to_teach": _whole(1),
    "encoder": _Rule("a Hugging Face name or a folder in quotes, or None", _PATH.accepts),
    "encoder_runtime": _or(_one_of(("torch",)), None),
    "lexicons": _by_type(
        'a path or a list of paths for each type, as in {"drug": "drugs.txt"}', _NAME.accepts
    ),
    "patterns": _by_type(
        'a regular expression or a list of them for each type, as in {"year": r"\\d{4}"}',
        lambda v: isinstance(v, str) and v != "",
    ),
    "nested": _or(_SWITCH, None),
    **{
        name: _Rule(f"a dictionary, as in {example}", lambda v: v is None or isinstance(v, dict))
        for name, example in layers.EXAMPLES.items()
    },
    "nr_of_cross_validation_splits": _whole(2),
    "max_iterations": _whole(1),
    "random_seed": _whole(0, 2**32 - 1),
    "maximum_samples_to_search_among": _or(_whole(1), "all"),
    "semantic_vector_length": _or(_whole(0), None),
    **dict.fromkeys(
        ["number_of_previous_words", "number_of_following_words"],
        _or(_whole(0, limits.WORDS_IN_WINDOW), None),
    ),
    **dict.fromkeys(
        ["min_df_current", "min_df_context", "max_df_current", "max_df_context"], _CUT_OFF
    ),
    **dict.fromkeys(["current_word_vocabulary", "context_word_vocabulary", "model_path"], _PATH),
    **dict.fromkeys(
        ["beginning_prefix", "inside_prefix", "outside_class", "data_file_extension"], _WORD
    ),
}


def normalise(value: Any) -> Any:
    """Turn paths and compiled patterns into text, and collections into tuples."""
    if isinstance(value, re.Pattern) and isinstance(value.pattern, str):
        flags = "".join(name for name in "AISX" if value.flags & getattr(re, name)).lower()
        return f"(?{flags}){value.pattern}" if flags else value.pattern
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, set | frozenset):
        return tuple(sorted(value, key=str))
    if isinstance(value, dict):
        return {key: normalise(item) for key, item in value.items()}
    return tuple(map(normalise, value)) if isinstance(value, list | tuple) else value


def fault_in(name: str, value: Any) -> str:
    """Return what is wrong with one value, if anything."""
    rule = _RULES.get(name) or (_SWITCH if isinstance(getattr(Settings, name), bool) else _NAME)
    shown = list(value) if isinstance(value, tuple) else value
    return "" if rule.accepts(value) else f"{name} must be {rule.allowed}, not {shown!r}."


def _fault_in_pattern(expression: str) -> str:
    import regex

    if re.search("[\0-\x08]", expression):  # what \b and \1 become
        return 'has a control character. Put r before its quotes, as in r"\\b"'
    try:
        regex.compile(expression)
    except (regex.error, ValueError, KeyError, RecursionError, OverflowError) as error:
        return f"is not a regular expression: {error}"
    return ""


def faults_between(settings: Settings) -> list[str]:
    """Return what is wrong with values that are each of the right kind."""
    faults = []
    prefixes = (settings.beginning_prefix, settings.inside_prefix)
    if prefixes[0].startswith(prefixes[1]) or prefixes[1].startswith(prefixes[0]):
        faults.append(
            "beginning_prefix and inside_prefix must differ, and neither start the other."
        )
    for label in settings.minority_classes:
        if not label.startswith(prefixes) or label in prefixes:
            faults.append(
                f"minority_classes must hold labels that start with {prefixes[0]!r} or "
                f"{prefixes[1]!r}, as in {[prefix + 'drug' for prefix in prefixes]}, not {label!r}."
            )
    if len(settings.types) > limits.TYPES:
        faults.append(f"minority_classes may hold at most {limits.TYPES} types.")
    for name in BY_TYPE:
        for type_ in set(getattr(settings, name) or ()) - set(settings.types):
            faults.append(f"{name} names {type_!r}, but the types are {', '.join(settings.types)}.")
    for name in layers.NAMES:
        faults += layers.faults_in(name, getattr(settings, name), settings.types)
    for type_, expressions in (settings.patterns or {}).items():
        for expression in items_of(expressions):
            if fault := _fault_in_pattern(expression):
                faults.append(f"The pattern {expression!r} for {type_} {fault}.")
    folders = [
        f"{kind}_data_dir" for kind in ("labelled", "unlabelled", "tolabel", "separate_evaluation")
    ]
    places = [os.path.normpath(getattr(settings, name)) for name in folders]
    if clashing := [n for n, place in zip(folders, places, strict=True) if places.count(place) > 1]:
        faults.append(f"{' and '.join(clashing)} must be different folders.")
    if settings.own_classifier and (settings.use_cross_validation or settings.c_value != 1):
        faults.append(
            f"c_value and use_cross_validation have no effect on {settings.model_name}. Remove "
            "them, and give the classifier its own parameters, or wrap it in GridSearchCV."
        )
    if settings.use_taught_model and settings.model_type != "ChainCRF":
        faults.append('use_taught_model needs model_type = "ChainCRF".')
    uses_vectors = settings.whether_to_use_word2vec or settings.whether_to_use_clustering
    if uses_vectors and not settings.model_path:
        faults.append("model_path must name a vector file when word2vec or clustering is on.")
    return faults


def valid_language(language: str) -> str:
    if fault := fault_in("language", language):
        raise PalError(fault)
    return language
