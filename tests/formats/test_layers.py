"""Spans that are more than a chunk, and relations, in the formats that can hold them."""

import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal.annotation.layers import Usage
from pal.annotation.records import Annotation, Details, Link, Relation
from pal.annotation.schema import Schema
from pal.formats.corpora import FORMATS, Text
from pal.formats.standoff import brat_config
from pal.formats.standoff.brat_signs import restored
from pal.formats.standoff.marks import Mark
from tests.formats.test_corpora import document, rows, written
from tests.helpers import sentence
from tests.tools import write_standoff

ODD_NAMES = [
    *("<unk>", "<ANY>", "<X>=y", "!", "!x", "[entities]", "#x", "a|b", "|", "---", "a,b", "a:b"),
    *("SPAN_DEFAULT", "ENTITY-NESTING", "constructor", "__proto__", "药", "7", "a_b", "drug"),
    *("a&b", 'a"b', "a\x01b"),
]
DETAILS = Details(
    (("negated", True), ("level", "high")), (Link("MESH", "D1", "Amox"),), ("see\tthe\nchart",)
)


def mark(id_, type_, *fragments, details=None):
    return Mark("", type_, fragments, "", id_, details or Details())


def relation(id_, type_, *arguments, **options):
    return Relation(
        id_, type_, tuple(tuple(argument.split(":")) for argument in arguments), **options
    )


RICH = document(
    "a",
    "checked",
    "checked",
    mentions=[
        mark("x", "drug", (5, 9), details=DETAILS),
        mark("", "act", (12, 16), (0, 4)),
        mark("T1", "Intake", (0, 4)),
        mark("z", "phrase", (5, 16)),
        mark("unnamed", "part", (5, 7)),
    ],
    relations=[
        relation("r", "before", "Arg1:e", "Arg2:z", details=Details(notes=("sure?",))),
        relation("e", "Intake", ":T1", "Theme:x", "Theme2:z", kind="event"),
        relation("q", "same", ":x", ":z", kind="equivalence"),
    ],
)
RICH.entries[0] = replace(RICH.entries[0], annotation=Annotation())  # its chunk is among those


def sections(content):
    """A configuration file's lines by section. BRAT takes <anything> else for a macro."""
    lines = [line for line in content.split("\n") if line and line[0] != "#"]
    known = {"<ANY>", "<ENTITY>", "<EVENT>", "<OVERLAP>", "<OVL-TYPE>", "<REL-TYPE>", "<URL>"}
    found = {}
    for line in lines:
        if match := re.fullmatch(r"\[(\w+)\]", line):
            found[match[1]] = entries = {}
        else:
            name, rest = re.fullmatch(r"([A-Za-z0-9_-]+|<OVERLAP>)(?:[ \t](.*))?", line).groups("")
            assert name.strip("-") and name not in entries
            assert set(re.findall("<.*?>", rest)) <= (set() if "labels" in found else known)
            entries[name] = rest
    return found


def opened(files, name="a"):
    """The lines of an .ann file by id, once they have passed the checks that BRAT makes."""
    text, declared = files[f"x/{name}.txt"], sections(files["x/annotation.conf"])
    sections(files["x/visual.conf"])
    assert not set(declared["entities"]) & set(declared["events"])
    event_roles = re.findall(r"(\S+)\*:", " ".join(declared["events"].values()))
    assert not set(event_roles) & set(declared["relations"])
    split = [line.split("\t", 2) for line in files[f"x/{name}.ann"].splitlines()]
    lines = {id_: (data.split(" "), *tail) for id_, data, *tail in split}
    assert len(lines) == len(split)
    triggers = {words[0].split(":")[1] for id_, (words, *_) in lines.items() if id_[0] == "E"}
    for id_, (words, *tail) in lines.items():
        if id_[0] == "T":
            assert words[0] in declared["entities"] | declared["events"]
            numbers = list(map(int, re.split("[ ;]", " ".join(words[1:]))))
            assert numbers == sorted(numbers) and numbers[-1] <= len(text.rstrip())
            pairs = zip(numbers[::2], numbers[1::2], strict=True)
            assert tail == [" ".join(text[a:b] for a, b in pairs)]
        elif id_[0] == "R":
            roles, ids = zip(*(word.split(":") for word in words[1:]), strict=True)
            assert len(set(roles)) == 2 and set(ids) <= set(lines)
            assert set(re.findall(r"(\S+):<ANY>", declared["relations"][words[0]])) == set(roles)
        elif id_[0] == "E":
            (type_, trigger), *arguments = (word.split(":") for word in words)
            assert lines[trigger][0][0] == type_
            for role, to in arguments:
                assert to in lines and role.rstrip("0123456789") + "*:" in declared["events"][type_]
        elif id_ == "*":
            assert "symmetric-transitive" in declared["relations"][words[0]]
        else:
            assert words[1] in lines and words[1] not in triggers
            assert id_[0] == "#" or words[1][0] in "TE"
            assert id_[0] != "A" or words[0] in declared["attributes"]
            sources = sections(files["x/tools.conf"])["normalization"]
            assert id_[0] != "N" or words[2].split(":")[0] in sources
    return lines


@pytest.mark.parametrize("form", FORMATS)
def test_a_format_says_whether_it_holds_layers_and_else_writes_the_chunks(form):
    plain = document("a", "checked", "checked")
    rich, flat = (written(form, [text], layers=["codes"]) for text in (RICH, plain))
    assert (rich != flat) == FORMATS[form].holds_layers


def test_a_document_row_has_every_span_and_relation():
    (row,) = rows([replace(RICH, fields={"spans": 3})])
    assert row["label"] == [
        *([0, 4, "Intake"], [0, 4, "act"], [5, 7, "part"], [5, 9, "drug"], [5, 16, "phrase"]),
        *([12, 16, "act"], [17, 21, "drug"]),
    ]
    assert row["spans"] == [
        {
            "id": "x",
            "type": "drug",
            "fragments": [[5, 9]],
            "attributes": {"negated": True, "level": "high"},
            "links": [{"source": "MESH", "id": "D1", "name": "Amox"}],
            "notes": ["see\tthe\nchart"],
        },
        {"id": "T2", "type": "act", "fragments": [[0, 4], [12, 16]]},
        {"id": "T1", "type": "Intake", "fragments": [[0, 4]]},
        {"id": "z", "type": "phrase", "fragments": [[5, 16]]},
    ]
    assert [relation["kind"] for relation in row["relations"]] == [
        "relation",
        "event",
        "equivalence",
    ]
    assert row["relations"][0] == {
        "id": "r",
        "type": "before",
        "kind": "relation",
        "arguments": [["Arg1", "e"], ["Arg2", "z"]],
        "notes": ["sure?"],
    }
    assert row["spans_field"] == 3


def test_an_ann_file_has_every_span_and_relation():
    files = written("brat", [RICH])
    opened(files)
    assert files["x/a.ann"].splitlines() == [
        "T1\tdrug 17 21\tAmox",
        "T2\tdrug 5 9\tAmox",
        "A1\tnegated T2",
        "A2\tlevel T2 high",
        "N1\tReference T2 MESH:D1\tAmox",
        "#1\tAnnotatorNotes T2\tsee␉the␊chart",
        "T3\tact 0 4;12 16\tTook Took",
        "T4\tIntake 0 4\tTook",
        "T5\tphrase 5 11;12 16\tAmox . Took",
        "T6\tpart 5 7\tAm",
        "R1\tbefore Arg1:E1 Arg2:T5",
        "#2\tAnnotatorNotes R1\tsure?",
        "E1\tIntake:T4 Theme:T2 Theme2:T5",
        "*\tsame T2 T5",
    ]
    declared = sections(files["x/annotation.conf"])
    assert declared["attributes"]["level"] == "Arg:<ANY>, Value:high"
    assert "<OVERLAP>" in declared["relations"]


def test_what_brat_would_refuse_is_written_another_way():
    relations = [
        relation("e", "drug", ":x", "1:z", kind="event", details=DETAILS),
        relation("f", "Other", ":z", kind="event"),
        relation("r", "near", "to:x", "to:z", "to:T1", details=DETAILS),
        relation("s", "near", "from:x", "to:z"),
        relation("q", "same", ":x", ":z", kind="equivalence", details=Details(notes=("kept",))),
    ]
    files = written("brat", [replace(RICH, relations=relations)])
    assert sum(id_[0] == "R" for id_ in opened(files)) == 4
    for part in ("Attribute R1\tlevel high", "Reference R1\tMESH:D1 Amox", "R3\tkept"):
        assert part in files["x/a.ann"]


def test_a_type_that_is_named_like_one_of_the_covers_is_not_taken_for_it():
    mention = mark("", "Unchecked", (0, 4), details=Details((("Predicted", True),)))
    files = written("brat", [document("a", "checked", mentions=[mention])])
    assert not {words[0] for words, *_ in opened(files).values()} & {"Unchecked", "Predicted"}


@pytest.mark.parametrize("name", ["hidden_notes", "NUL", "com1"])
def test_a_document_gets_a_name_that_brat_lists_and_windows_allows(name):
    assert f"x/_{name}.txt" in written("brat", [document(name, "checked")])


def test_any_type_gives_a_batch_a_configuration_that_brat_can_read():
    files = brat_config.configuration(ODD_NAMES, Usage(), Schema())
    names = list(sections(files["annotation.conf"])["entities"])
    labels = sections(files["visual.conf"])["labels"]
    assert all(re.fullmatch(r'\| [^|!&"\x01]+', labels[name]) for name in names)
    assert not {"SPAN_DEFAULT", "ENTITY-NESTING", "constructor", "__proto__"} & set(names)
    assert "| constructor" not in labels.values()
    assert [brat_config.types_by_brat_name(ODD_NAMES)[name] for name in names] == ODD_NAMES
    assert write_standoff([sentence("[<unk> a]")], ODD_NAMES)[1] == f"T1\t{names[0]} 0 1\ta\n"


NAMES = st.sampled_from([*ODD_NAMES, "a b", "a\nb", "", "Unchecked", "Predicted"])
FREE_TEXT = st.text("a:|<,\\😀 \t\n\r\x85\f", max_size=4)
ANY_DETAILS = st.builds(
    Details,
    st.dictionaries(NAMES, st.just(True) | FREE_TEXT, max_size=2).map(lambda d: tuple(d.items())),
    st.lists(st.builds(Link, NAMES, FREE_TEXT, FREE_TEXT), max_size=2).map(tuple),
    st.lists(FREE_TEXT, max_size=2).map(tuple),
)


@st.composite
def annotated(draw):
    content = draw(st.text("ab😀 \t\n\r\u2028", min_size=3, max_size=12)) + "."
    marks = []
    for number in range(draw(st.integers(1, 4))):
        cuts = sorted(draw(st.sets(st.integers(0, len(content)), min_size=2, max_size=4)))
        fragments = zip(cuts[::2], cuts[1::2], strict=False)
        marks.append(mark(f"s{number}", draw(NAMES), *fragments, details=draw(ANY_DETAILS)))
    argument = st.tuples(NAMES, st.sampled_from([mention.id for mention in marks]))
    kinds = st.sampled_from(["relation", "event"])
    parts = st.tuples(NAMES, st.tuples(argument, argument), kinds, ANY_DETAILS)
    relations = [
        Relation(f"r{n}", *fields) for n, fields in enumerate(draw(st.lists(parts, max_size=3)))
    ]
    return Text("a", content, [], mentions=marks, relations=relations)


@given(annotated())
def test_any_mentions_come_back_from_a_document_row(text):
    def details(fields):
        links = tuple(Link(**link) for link in fields.get("links", ()))
        return Details(
            tuple(fields.get("attributes", {}).items()), links, tuple(fields.get("notes", ()))
        )

    (row,) = rows([text])
    assert row["label"] == sorted([*part, m.type] for m in text.mentions for part in m.fragments)
    spans = [
        mark(s["id"], s["type"], *map(tuple, s["fragments"]), details=details(s))
        for s in row["spans"]
    ]
    assert all(mention in text.mentions for mention in spans)
    assert not any(m.details or m.fragments[1:] for m in text.mentions if m not in spans)
    assert text.relations == [
        Relation(r["id"], r["type"], tuple(map(tuple, r["arguments"])), r["kind"], details(r))
        for r in row["relations"]
    ]
    assert {id_ for r in text.relations for _, id_ in r.arguments} <= {
        mention.id for mention in spans
    }


@given(annotated())
def test_any_mentions_pass_the_checks_of_brat_and_come_back(text):
    def characters(fragments):
        inside = {at for start, end in fragments for at in range(int(start), int(end))}
        return {at for at in inside if text.text[at] not in "\n\r\u2028"}

    def about(id_, kind):
        return [
            line
            for id_of_line, line in lines.items()
            if id_of_line[0] == kind and line[0][1] == id_
        ]

    files = written("brat", [text])
    lines, renamed = opened(files), brat_config.declared_in(files["x/annotation.conf"]).names
    for number, mention in enumerate(text.mentions, 1):
        (name, *numbers), _ = lines[id_ := f"T{number}"]
        assert renamed.get(name, name) == mention.type
        fragments = re.findall(r"(\d+) (\d+)", " ".join(numbers))
        assert characters(fragments) == characters(mention.fragments)
        attributes = [
            (renamed.get(name, name), restored(*value) if value else True)
            for ((name, _, *value),) in about(id_, "A")
        ]
        entries = [(*words[2].split(":", 1), name) for words, name in about(id_, "N")]
        links = [Link(renamed.get(a, a), restored(b), restored(c)) for a, b, c in entries]
        notes = [restored(note) for _, note in about(id_, "#")]
        assert Details(tuple(attributes), tuple(links), tuple(notes)) == mention.details
    names = [words[0].split(":")[0] for id_, (words, *_) in lines.items() if id_[0] in "RE"]
    assert [renamed.get(name, name) for name in names] == [
        relation.type for relation in text.relations
    ]
