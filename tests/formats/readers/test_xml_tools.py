"""BioC, i2b2, eHOST, UIMA and TEI."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal.annotation.records import Details, Link
from pal.errors import PalError
from pal.formats.readers.registry import Reader
from pal.formats.standoff.marks import Findings
from tests.formats.readers import writers
from tests.formats.readers.office_files import zipped
from tests.formats.readers.reading import WORDS, lines, phrases, read, read_all, related, spans
from tests.formats.readers.writers import bioc_annotation, knowtator, structure, xml
from tests.helpers import STYLE

TEXT = "Left and right arm pain after aspirin."


def read_folder(folder, files, **options):
    read_all(folder, files, ignore_labels=True)
    reader = Reader(STYLE, (), Findings(), each_annotator=True, **options)
    return list(reader.sources([folder])), "\n".join(reader.findings.notes)


@pytest.mark.parametrize(
    ("stated", "counted"),
    [(7, 7), (6, 6), (900, 900), (12, 7)],
    ids=["one", "none", "far", "wrong"],
)
def test_bioc_has_passages_codes_gaps_and_relations(tmp_path, stated, counted):
    def at(start, end):
        return counted + start, counted + end

    pain = bioc_annotation("a", "Sign", "Left ... pain", at(15, 23), at(0, 4), note="Sure?")
    drug = bioc_annotation("b", "Drug", "aspirin", at(30, 37), identifier="MESH:D1,D2", dose="low")
    title = bioc_annotation("b", "Sign", "Cough", (0, 5), identifier="-")
    nodes = [{"refid": "b", "role": "cause"}, {"refid": "a", "role": "effect"}]
    passages = [
        {"offset": 0, "text": "Cough.", "annotations": [title]},
        {"offset": stated, "sentences": [{"offset": stated, "text": TEXT, "annotations": [pain]}]},
    ]
    passages[1] |= {
        "annotations": [drug],
        "relations": [{"infons": {"type": "Causes"}, "nodes": nodes}],
    }
    concepts = [{"infons": {"entity1": "D1", "entity2": "D3"}, "nodes": []}]
    document = {"id": 7, "infons": {"year": "1999"}, "passages": passages, "relations": concepts}
    source = read(tmp_path, "a.json", lines({"PubTator3": [document]})).only
    assert (source.name, re.split("\n+", source.text)) == ("7", ["Cough.", TEXT])
    assert {mark.text: mark.details for mark in source.marks} == {
        "Cough": Details(),
        "aspirin": Details((("dose", "low"),), (Link("MESH", "D1"), Link("", "D2"))),
        "Left arm pain": Details(notes=("Sure?",)),
    }
    assert related(source) == [("Causes", "aspirin", "Left arm pain")]
    assert source.fields == {"year": "1999", "concept_relations": [concepts[0]["infons"]]}


def test_i2b2_xml_has_attributes_links_and_tags_for_the_whole_text(tmp_path):
    tags = [
        xml("EVENT", id="E0", spans="0~4,15~23", TYPE="PROBLEM", polarity="POS", comment="Old"),
        xml("MEDICATION", xml("MEDICATION", id="M0", start=30, end=37, text="aspirin"), id="D0"),
        xml("TLINK", id="L0", fromID="E0", toID="M0", type="AFTER"),
    ]
    source = read(tmp_path, "a.xml", xml("root", xml("TEXT", TEXT), xml("TAGS", *tags))).only
    assert phrases(source) == [("PROBLEM", "Left arm pain"), ("MEDICATION", "aspirin")]
    assert source.marks[0].details == Details((("polarity", "POS"),), notes=("Old",))
    assert related(source) == [("AFTER", "Left arm pain", "aspirin")]
    assert source.fields == {"document_annotations": [{"tag": "MEDICATION"}]}


def test_i2b2_offsets_may_count_the_line_ends_that_a_parser_drops(tmp_path):
    tag = xml("NAME", start=9, end=12, text="Åsa")
    content = xml("root", xml("TEXT", "Seen:\r\n\r\nÅsa."), xml("TAGS", tag))
    assert phrases(read(tmp_path, "a.xml", content).only) == [("NAME", "Åsa")]


COUGH, PILLS = 'c="a cough" 3:1 3:2', 'c="pills" 3:4 3:4'
CONCEPTS = {
    "txt": "Course :\r\n\r\nHad  A cough after pills .\r\n",
    "con": f'{COUGH}||t="problem"\n{PILLS}||t="treatment"\n',
    "ast": f'{COUGH}||t="problem"||a="present"\n',
    "rel": f'{PILLS}||r="TrCP"||{COUGH}\n',
}


@pytest.mark.parametrize("is_apart", [False, True])
def test_concept_files_are_one_document_whichever_is_named(tmp_path, is_apart):
    files = {
        f"{suffix.replace('con', 'concept')}/" * is_apart + f"r.{suffix}": content
        for suffix, content in CONCEPTS.items()
    }
    (whole,), notes = read_folder(tmp_path, files)
    assert not notes
    for source in (whole, *(read(tmp_path, name, files[name]).only for name in files)):
        assert related(source) == [("TrCP", "pills", "A cough")]
        assert source.marks[0].details.attributes == (("assertion", "present"),)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('c="a cough" 3:0 3:1||t="x"', "not match"),
        ('c="a" 9:0 9:0||t="x"', "no such"),
        ("a", "form"),
    ],
)
def test_a_concept_that_does_not_fit_is_refused(tmp_path, line, message):
    with pytest.raises(PalError, match=f"r.con, line 1: .*{message}"):
        read_all(tmp_path, {"r.txt": CONCEPTS["txt"], "r.con": line})


def ehost(*annotations, folder=""):
    saved = xml("annotations", *annotations, textSource="a.txt")
    return {f"{folder}corpus/a.txt": TEXT, f"{folder}saved/a.txt.knowtator.xml": saved}


def test_ehost_has_slots_comments_and_gaps(tmp_path):
    def slot(kind, id_, name, value):
        parts = xml("mentionSlot", id=name), xml(f"{kind}SlotMentionValue", value=value)
        return xml(f"{kind}SlotMention", *parts, id=id_)

    files = ehost(
        knowtator("p", "Sign", [(15, 23), (0, 4)], "s1", "s2", "s3", comment="Old"),
        knowtator("d", "Drug", [(30, 37)], quoted="aspirin"),
        slot("string", "s1", "Status", "Past"),
        slot("string", "s2", "CUI", "C1"),
        slot("complex", "s3", "Due to", "d"),
    )
    (source,), notes = read_folder(tmp_path, files | {"config/projectschema.xml": "<eHOST/>"})
    assert (source.name, source.annotator) == ("a", "Ann") and "projectschema.xml" in notes
    assert source.marks[0].details == Details((("Status", "Past"),), (Link("", "C1"),), ("Old",))
    assert related(source) == [("Due_to", "Left arm pain", "aspirin")]


def test_people_have_versions_only_if_they_mark_the_same_words(tmp_path):
    first = knowtator(1, "Drug", [(30, 37)])
    files = ehost(first, knowtator(2, "Sign", [(30, 37)], annotator="Bo"))
    versions = read_all(tmp_path, files, each_annotator=True).sources
    assert [(v.annotator, v.marks[0].type) for v in versions] == [("Ann", "Drug"), ("Bo", "Sign")]
    assert (
        "2 annotations that differ" in read_all(tmp_path, files, problems=True).findings.problems[0]
    )
    joint = read_all(tmp_path, ehost(first, knowtator(2, "Sign", [(19, 23)], annotator="Bo")))
    assert len(joint.only.marks) == 2 and "joint work" in joint.notes


def cas(type_="drug"):
    def span(name, id_, begin, end, **features):
        return structure(f"custom:{name}", id_, sofa=1, begin=begin, end=end, **features)

    return writers.xmi(
        TEXT,
        span("Token", 2, 0, 4),
        span("Sign", 3, 19, 23, negated="true", entityID="C1", site="6"),
        span("Sign", 4, 15, 18),
        span("Named", 5, 30, 37, value=type_),
        structure("custom:SignSiteLink", 6, role="in", target=4),
        span("Relation", 7, 19, 23, Governor=5, Dependent=3, label="causes"),
        span("Meta", 8, 0, 0, ward="B"),
        span("CoreferenceLink", 9, 0, 4, next=10),
        span("CoreferenceLink", 10, 9, 14),
        structure("custom:CoreferenceChain", 11, sofa=1, first=9),
        structure("custom:Other", 12, score=3),
    )


def test_uima_has_relations_slots_chains_and_metadata(tmp_path):
    result = read(tmp_path, "a.xmi", cas())
    source = result.only
    assert phrases(source)[2:] == [("Sign", "arm"), ("Sign", "pain"), ("drug", "aspirin")]
    assert source.marks[3].details == Details((("negated", True),), (Link("", "C1"),))
    assert related(source) == [
        ("in", "pain", "arm"),
        ("causes", "aspirin", "pain"),
        ("CoreferenceLink", "Left", "right"),
    ]
    assert source.fields == {"Meta.ward": "B"} and "Not read: Other" in result.notes


@pytest.mark.parametrize(
    ("name", "types", "expected"),
    [
        ("entityType", (), "left"),
        ("kind", (), "left"),
        ("side", ("left",), "left"),
        ("side", (), "Sign"),
        ("signType", (), "Sign"),
    ],
)
def test_a_lone_feature_gives_one_type_with_or_without_a_type_system(
    tmp_path, name, types, expected
):
    content = writers.xmi(
        TEXT, structure("custom:Sign", 2, sofa=1, begin=0, end=4, **{name: "left"})
    )
    features = xml("features", xml("featureDescription", xml("name", name)))
    system = xml("types", xml("typeDescription", xml("name", "webanno.custom.Sign"), features))
    files = {"a.xmi": content, "TypeSystem.xml": system}
    for saved in ({"a.xmi": content}, {"b.zip": zipped(files)}, files):
        (mark,) = read_all(tmp_path, saved, types).only.marks
        assert mark.type == expected
        assert mark.details.attributes == ((name, "left"),) * (expected == "Sign")


def test_a_project_of_inception_has_a_version_for_each_annotator(tmp_path):
    users = {"INITIAL_CAS": "guess", "ann": "drug", "bo": "pill"}
    files = {f"annotation/n.txt/{user}.xmi": cas(type_) for user, type_ in users.items()}
    inner = {name.replace(".xmi", ".zip"): zipped({"x.xmi": files[name]}) for name in files}
    for sources in (
        read_folder(tmp_path, files)[0],
        read(tmp_path, "a.zip", zipped(files)).sources,
        read(tmp_path, "a.zip", zipped(inner)).sources,
    ):
        said = [(source.name, source.annotator, source.marks[-1].type) for source in sources]
        assert said == [("n", "ann", "drug"), ("n", "bo", "pill")]
    upload = read(tmp_path, "annotation/m.txt/INITIAL_CAS.xmi", cas())
    assert not upload.only.checked and "Not taken as labels" in upload.notes


def test_tokenised_tei_has_spaces_around_its_names(tmp_path):
    body = "<p><w>Saw</w><persName><w>Bo</w><w>Ek</w></persName><w>today</w><pc>.</pc></p>"
    source = read_all(tmp_path, writers.tei(body)).only
    assert (source.text, phrases(source)) == ("Saw Bo Ek today.", [("persName", "Bo Ek")])


def test_tei_is_read_as_an_edition_shows_it(tmp_path):
    body = """<head>To <persName xml:id="a" ref="#p1 #p2" sex="F"><forename>Åsa</forename>
        Berg</persName></head><fw>2</fw>
      <p>We <del>ran</del> <choice><sic>wnet</sic><corr>went</corr></choice> to <name type="place"
        xml:id="b" next="#c">Upper</name> and Lower <name type="place" xml:id="c">Hol<lb
        break="no"/>
        wick</name>,<note>See <title>Maps</title>.</note><!-- check --> then<lb/>home.</p>
      <listRelation><relation name="visits" active="#a" passive="#b"/></listRelation>"""
    result = read_all(tmp_path, writers.tei(body))
    source = result.only
    assert (
        source.text == "To Åsa Berg\n\nWe went to Upper and Lower Holwick, then home.\n\nSee Maps."
    )
    assert phrases(source) == [
        ("persName", "Åsa Berg"),
        ("forename", "Åsa"),
        ("place", "Upper Holwick"),
    ]
    assert source.marks[0].details == Details((("sex", "F"),), (Link("", "#p1"), Link("", "#p2")))
    assert related(source) == [("visits", "Åsa Berg", "Upper Holwick")]
    assert all(f"<{name}>" in result.notes for name in ("del", "fw", "sic", "title"))


@given(
    st.lists(st.tuples(st.sampled_from(WORDS), st.booleans(), st.sampled_from(["", " ", "\n  "])))
)
def test_a_mention_in_tei_has_its_words_and_no_blanks(tmp_path, pieces):
    body = "".join(
        f"<{name}>{gap}{writers.words(word)}{gap}</{name}> "
        for word, is_marked, gap in pieces
        for name in ["term" if is_marked else "hi"]
    )
    source = read_all(tmp_path, writers.tei(f"<p>So {body}</p>")).only
    assert source.text == " ".join(["So", *(word for word, _, _ in pieces)])
    assert phrases(source) == [("term", word) for word, is_marked, _ in pieces if is_marked]


@pytest.mark.parametrize("encoding", ["utf-16", "iso-8859-1"])
def test_xml_has_the_encoding_that_it_declares(tmp_path, encoding):
    content = f'<?xml version="1.0" encoding="{encoding}"?>' + writers.tei("Åsa")["a.xml"]
    for options in ({}, {"encoding": encoding}):
        assert read(tmp_path, "a.xml", content.encode(encoding), **options).only.text == "Åsa"


@pytest.mark.parametrize("form", ["brat", "webanno", "bioc", "i2b2", "ehost", "uima"])
def test_a_file_with_one_document_is_checked_for_the_layers_of_its_folder(tmp_path, form):
    source = read_all(tmp_path, writers.OF_SPANS[form][0](TEXT, [(0, 4, "drug")])).only
    assert source.collection == source.path.parent


def test_tei_joins_no_numbers_or_words_that_the_page_keeps_apart(tmp_path):
    words = '10<hi rend="sup">9</hi> 1<gap/>5 a<space/>b<fs>NOUN</fs> <name>Ann</name><include/>'
    result = read(tmp_path, "a.xml", f"<TEI><text><p>{words}</p></text></TEI>")
    assert (result.only.text, phrases(result.only)) == ("10⁹ 1…5 a b Ann", [("name", "Ann")])
    assert "<include>" in result.notes


def test_i2b2_may_quote_in_another_case_and_with_a_bare_ampersand(tmp_path):
    tags = '<T start="0" end="3" text="H&P"/><T start="4" end="7" text="a&amp;e"/>'
    content = f"<root><TEXT><![CDATA[H&P A&E]]></TEXT><TAGS>{tags}</TAGS></root>"
    assert phrases(read(tmp_path, "a.xml", content).only) == [("T", "H&P"), ("T", "A&E")]


def test_a_text_of_ehost_has_the_same_name_before_it_is_annotated(tmp_path):
    files = ehost(knowtator(1, "Drug", [(30, 37)]), folder="ann/") | {"ann/corpus/b.txt": "Calm."}
    assert [source.name for source in read_folder(tmp_path, files)[0]] == ["a", "b"]


def test_each_of_a_span_s_several_labels_in_uima_is_a_type(tmp_path):
    structures = [
        {"%ID": 1, "%TYPE": "uima.cas.Sofa", "sofaID": "_InitialView", "sofaString": TEXT},
        {"%ID": 2, "%TYPE": "uima.cas.StringArray", "%ELEMENTS": ["drug", "pain killer"]},
        {"%ID": 3, "%TYPE": "custom.Span", "@sofa": 1, "begin": 30, "end": 37, "@label": 2},
    ]
    source = read(tmp_path, "a.json", lines({"%FEATURE_STRUCTURES": structures})).only
    assert phrases(source) == [("drug", "aspirin"), ("pain_killer", "aspirin")]


def test_a_backup_of_inception_with_no_cas_is_refused_as_such(tmp_path):
    files = {"exportedproject1.json": '{"name": "a"}'}
    for name, content in (*files.items(), ("a.zip", zipped(files))):
        with pytest.raises(PalError, match=r"INCEpTION.*folder annotation"):
            read(tmp_path, name, content)


def test_tei_parts_a_record_s_fields_and_names_tags_on_words(tmp_path):
    body = '<person><persName>Ann</persName><sex>f</sex></person><p><w ner="B-LOC">Rome</w></p>'
    result = read(tmp_path, "a.xml", f"<TEI><text>{body}</text></TEI>")
    assert result.only.text == "Ann f\n\nRome" and "'ner' of <w> looks like" in result.notes


def infons(*pairs):
    return [xml("infon", value, key=key) for key, value in pairs]


def in_bioc(*sentences):
    passage = xml("passage", xml("offset", "0"), *sentences)
    return xml("collection", xml("document", xml("id", "d"), passage))


def zinc(id_, offset, *pairs):
    place = xml("location", offset=offset, length=4)
    return xml("annotation", *infons(*pairs), place, xml("text", "Zinc"), id=id_)


@pytest.mark.parametrize("counted", [0, 12], ids=["from the sentence", "from the document"])
def test_inception_s_bioc_has_its_labels_as_types(tmp_path, counted):
    dkpro = "de.tudarmstadt.ukp.dkpro.core.api"
    first = zinc(1, 0, ("type", f"{dkpro}.ner.type.NamedEntity"), ("value", "drug"))
    grammar = zinc(3, 0, ("type", f"{dkpro}.lexmorph.type.pos.POS"), ("PosValue", "NN"))
    second = zinc(2, counted, ("type", "custom.Span"), ("values", "metal"), ("values", "salt"))
    ends = xml("node", refid=1, role="source"), xml("node", refid=2, role="target")
    link = xml("relation", *infons(("type", "custom.Relation"), ("label", "is")), *ends)
    content = in_bioc(
        xml("sentence", xml("offset", "0"), xml("text", "Zinc helps."), first, grammar),
        xml("sentence", xml("offset", "12"), xml("text", "Zinc hurts."), second, link),
    )
    result = read(tmp_path, "a.xml", content)
    assert spans(result.only) == [(0, 4, "drug"), (12, 16, "metal"), (12, 16, "salt")]
    assert related(result.only) == [("is", "Zinc", "Zinc")] and "POS is not read" in result.notes
    assert not any(mark.details for mark in result.only.marks)


@pytest.mark.parametrize(
    ("pairs", "attributes"),
    [
        ([("Category", "drug")], ()),
        ([("category", "oral"), ("type", "drug")], (("category", "oral"),)),
        ([("type", "drug"), ("form", "pill"), ("form", "gel")], (("form", "pill, gel"),)),
    ],
)
def test_bioc_s_category_is_the_type_for_want_of_another(tmp_path, pairs, attributes):
    (mark,) = read(tmp_path, "a.xml", in_bioc(xml("text", "Zinc"), zinc(1, 0, *pairs))).only.marks
    assert (mark.type, mark.details.attributes) == ("drug", attributes)


def test_an_adjudication_in_ehost_is_named(tmp_path):
    copy = knowtator(2, "Sign", [(0, 4)]).replace("annotation>", "adjudicating>")
    result = read_all(tmp_path, ehost(knowtator(1, "Drug", [(30, 37)]), copy))
    assert phrases(result.only) == [("Drug", "aspirin")] and "the adjudication in" in result.notes


def test_medtator_s_elements_are_types_and_its_links_have_one_direction(tmp_path):
    drug, sign = {"drugID": "D0", "drugText": "aspirin"}, {"signID": "S0", "signText": "pain"}
    tags = [xml("Drug", id="D0", spans="30~37"), xml("Sign", id="S0", spans="19~23", type="NA")]
    tags += [xml("Causes", id="L0", **drug, **sign), xml("Treats", id="L1", **sign, **drug)]
    content = xml("Task", xml("TEXT", TEXT), xml("TAGS", *tags), xml("META"))
    result = read(tmp_path, "a.xml", content)
    assert related(result.only) == [("Causes", "aspirin", "pain"), ("Treats", "aspirin", "pain")]
    assert phrases(result.only) == [("Drug", "aspirin"), ("Sign", "pain")]
    assert not (result.notes or any(relation.details for relation in result.only.relations))


def test_i2b2_s_events_have_their_type_in_an_attribute(tmp_path):
    tags = xml("TAGS", xml("EVENT", start=19, end=23, type="PROBLEM"))
    source = read(tmp_path, "a.xml", xml("root", xml("TEXT", TEXT), tags)).only
    assert phrases(source) == [("PROBLEM", "pain")]


def test_a_tei_corpus_s_standoff_annotation_is_named(tmp_path):
    standoff = '<standOff><spanGrp><span target="#w"/></spanGrp></standOff>'
    content = f'<teiCorpus>{standoff}<TEI><text><w xml:id="w">Rome</w></text></TEI></teiCorpus>'
    assert "what <spanGrp> holds" in read(tmp_path, "a.xml", content).notes
