"""Every layer of the schema is learnt, selected for and pre-annotated."""

import random

import pytest

import pal as library
from pal.project.settings.loading import load_settings
from tests import ward as data
from tests.helpers import add_settings, json_lines, latest
from tests.ward import facts, predicted, row, ward, without, write

LABELLED, UNREAD = list(map(row, range(25))), list(map(row, range(100, 105)))
NEW = "We gave zinc for knee pain on day 3. Patient denies fever on day 4."


def share_right(documents, gold):
    said, wanted = ({(d["id"], f) for d in side for f in facts(d)} for side in (documents, gold))
    return len(said & wanted) / len(said | wanted)


def settings(study):
    return load_settings(study.root / "settings.py")[0]


@pytest.fixture
def study(pal, tmp_path):
    return ward(pal, tmp_path, LABELLED, UNREAD)


def test_init_writes_the_schema_of_its_files(study, tmp_path):
    written = settings(study)
    assert (written.nested, written.vocabularies) == (True, {"finding": str(tmp_path / "icd.tsv")})
    assert written.attributes == {
        "negated": ("finding",),
        "severity": {"types": ("finding",), "values": ("severe",)},
    }
    assert written.relations["treats"] == {"from": ("drug",), "to": ("finding",), "directed": True}


def test_a_flat_project_meets_none_of_it(pal, tmp_path):
    flat = [document | {"spans": [], "relations": []} for document in map(row, range(2))]
    flat = [d | {"label": [s for s in d["label"] if s[2] == "drug"]} for d in flat]
    text = (ward(pal, tmp_path, flat, (), "--language=en").root / "settings.py").read_text()
    assert not [word for word in ("nested", "attributes", "relations", "vocab") if word in text]


def test_options_declare_layers_that_no_file_has(pal, tmp_path):
    flags = ["--attribute=stage=early,late:finding", "--relation=with:drug:drug:undirected"]
    schema = settings(ward(pal, tmp_path, LABELLED[:2], (), "--no-nested", *flags)).declared
    assert (schema.nested, schema.attributes[-1].values) == (False, ("early", "late"))
    assert [r.name for r in schema.relations if not r.is_directed] == ["with"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("attributes = ['negated']", "attributes must be a dictionary"),
        ("attributes = {'negated': ['illness']}", "attributes['negated'] names 'illness'"),
        ("attributes = {'a': {'value': ['x']}}", "attributes['a'] has 'value'"),
        ("attributes = {'a': {'values': [1, 2]}}", "must be a list of different texts"),
        ("attributes = {'a b': ['drug']}", "with no spaces"),
        ("relations = {'treats': ['drug', 'finding']}", "must name the types at its ends"),
        ("relations = {'t': {'from': [], 'to': ['drug']}}", "relations['t'] names no type"),
        ("vocabularies = {'finding': ['a', 'b']}", "the path of one table"),
        ("vocabularies = {'finding': 'missing.tsv'}", "missing.tsv, but there is no such file"),
        ("nested = 'yes'", "nested must be True or False"),
    ],
)
def test_a_bad_schema_is_refused_by_name(pal, tmp_path, line, message):
    study = ward(pal, tmp_path, LABELLED[:2], UNREAD[:1])
    add_settings(study.root, line)
    assert message in study("select", fails=True)


def test_predictions_have_every_layer_and_leave_the_checked_as_it_is(study):
    documents = predicted(study)
    assert share_right([documents[d["id"]] for d in LABELLED], LABELLED) == 1
    assert share_right([documents[d["id"]] for d in UNREAD], UNREAD) > 0.95
    assert not any(document["unchecked_layers"] for document in documents.values())


def test_a_saved_model_predicts_what_the_project_does_and_spells_no_word(study, tmp_path):
    study("tag", "--save-model")
    path = study.root / "saved_model/model.npz"
    from_project = predicted(study, "tag")
    (tmp_path / "icd.tsv").unlink()
    saved = predicted(study, "tag", "--model", path, "--text", tmp_path / "pool.jsonl")
    assert share_right(saved.values(), from_project.values()) == 1
    assert not [word for word in (b"denies", b"aspirin", b"gave") if word in path.read_bytes()]

    drug, finding, part, denied = library.load(path).tag(NEW)
    assert [tuple(chunk)[2:4] for chunk in (finding, part)] == [
        ("finding", "knee pain"),
        ("anatomy", "knee"),
    ]
    assert (part.is_inner, finding.attributes, denied.attributes) == (True, {}, {"negated": True})
    assert [(r.type, r.target) for r in drug.relations] == [("treats", finding)]
    assert (finding.code[:2], len(finding.candidates)) == (("ICD", "knee-pain"), 5)
    assert 0.5 < denied.confidences["attribute:negated"] <= 1


def test_a_short_form_is_coded_as_its_document_defines_it(pal, tmp_path):
    text = "She has atrial fibrillation (AF).\nPatient reports AF on day 1.\n"
    short = row(0) | {"id": "af", "text": text, "spans": [], "relations": [], "checked": [[34, 62]]}
    study = ward(pal, tmp_path, LABELLED[:8])
    study("add", write(tmp_path / "af.jsonl", [short | {"label": [[50, 52, "finding"]]}]))
    assert ((50, 52, "finding"), "code", "AF1") in facts(predicted(study)["af"])


def test_codes_are_learnt_from_labels_alone_where_there_is_no_vocabulary(pal, tmp_path):
    study = ward(pal, tmp_path, LABELLED, UNREAD, "--language=en")
    assert settings(study).vocabularies == {"finding": None}
    taught, documents = {fact[1:] for d in LABELLED for fact in facts(d)}, predicted(study)
    codes = [(d["id"], fact) for d in UNREAD for fact in facts(d) if fact[1] == "code"]
    missed = [fact for id_, fact in codes if fact not in facts(documents[id_])]
    assert len(missed) < len(codes) / 5
    assert not [fact for fact in missed if fact[1:] in taught]


def test_a_batch_is_pre_annotated_and_comes_back_in_every_layer(study):
    add_settings(study.root, "nr_of_samples = 20")
    study("select")
    study("import", "--annotated", latest(study.root))
    documents = study.documents()
    assert share_right([documents[d["id"]] for d in UNREAD], UNREAD) > 0.95


def test_a_round_takes_the_sentence_whose_attribute_is_in_doubt(pal, tmp_path):
    sure = [f"Patient reports fever on day {n}." for n in range(1, 9)]
    unsure = "Patient denies reports fever on day 3."
    pool = [row(0) | {"id": f"p{n}", "text": text} for n, text in enumerate([*sure, unsure])]
    study = ward(pal, tmp_path, LABELLED, pool)
    add_settings(study.root, "nr_of_samples = 1")
    study("select")
    assert "denies reports" in latest(study.root).with_suffix(".txt").read_text()


class TestALateLayer:
    @pytest.fixture
    def study(self, pal, tmp_path):
        study = ward(pal, tmp_path, [without(document, "attributes") for document in LABELLED])
        add_settings(study.root, "attributes = {'negated': ['finding']}")
        return study

    @staticmethod
    def review(study, size):
        study("check", "--new-layers", "--batch", "--limit", size)
        ann = latest(study.root)
        text, lines = ann.with_suffix(".txt").read_text(), ann.read_text().splitlines()
        lines = [line for line in lines if not line.startswith("A")]
        for id_, type_, start, *_ in (line.split() for line in list(lines) if line[0] == "T"):
            if type_ == "finding" and text[: int(start)].endswith(("denies ", "No ")):
                lines.append(f"A{len(lines)}\tnegated {id_}")
        ann.write_text("\n".join(lines) + "\n")
        assert "Removed" not in study("import", "--annotated", ann)

    def test_is_not_guessed_before_anyone_has_checked_it(self, study):
        documents = predicted(study).values()
        assert all(d["unchecked_layers"] for d in documents)
        assert not any("attributes" in span for d in documents for span in d["spans"])

    def test_is_guessed_in_the_rest_once_some_is_reviewed(self, study):
        self.review(study, 30)
        assert study.json("check", "--new-layers")["found"] == 70
        gold = [d | {"spans": [_only_negation(span) for span in d["spans"]]} for d in LABELLED]
        assert share_right(predicted(study).values(), gold) == 1
        assert share_right(study.documents().values(), gold) < 0.97
        assert "suggested: negated on" in study("check", "--new-layers")

    def test_is_finished_when_nothing_is_left_to_review(self, study):
        self.review(study, 100)
        assert study.json("check", "--new-layers")["found"] == 0


def _only_negation(span):
    return span | {
        "attributes": {k: v for k, v in span.get("attributes", {}).items() if k == "negated"}
    }


@pytest.mark.parametrize(
    ("change", "layers", "types"),
    [
        ("--rename finding sign", "negated severity codes causes treats", ("sign",)),
        ("--merge finding drug", "negated severity codes causes treats", ("drug",)),
        ("--drop drug", "negated severity codes", ("finding",)),
        ("--rename negated absent", "severity absent codes causes treats", ("finding",)),
        ("--merge causes treats", "negated severity codes treats", ("finding",)),
        ("--drop severity", "negated codes causes treats", ("finding",)),
    ],
)
def test_a_change_of_types_reaches_the_schema(pal, tmp_path, change, layers, types):
    study = ward(pal, tmp_path, LABELLED[:4], UNREAD[:1])
    before = settings(study)
    study("types", *change.split())
    schema = settings(study).declared
    assert [layer.split(":")[-1] for layer in schema.layers[1:]] == layers.split()
    assert schema.attributes[0].types == schema.coded_types == types
    study("undo")
    assert settings(study) == before


def test_the_vocabulary_is_indexed_once(study, monkeypatch, tmp_path):
    study("select")
    with monkeypatch.context() as patch:
        patch.setattr("pal.project.store.index_cache.read_terminology", None)
        study("select")
    data.vocabulary(tmp_path / "icd.tsv").write_text("id\tname\nICD:X\t\n")
    assert "line 2" in study("tag", "--save-model", fails=True)


@pytest.mark.slow
def test_spacy_gets_every_layer(study):
    spacy = pytest.importorskip("spacy")
    study("tag", "--save-model")
    nlp = spacy.blank("en")
    nlp.add_pipe("pal", config={"model": str(study.root / "saved_model/model.npz")})
    doc = spacy.tokens.Doc(nlp.vocab).from_bytes(nlp(NEW).to_bytes())
    drug, finding, part, denied = doc.spans["pal"]
    assert [entity.text for entity in doc.ents] == ["zinc", "knee pain", "fever"]
    assert (part.text, denied._.attributes, finding._.code["id"]) == (
        "knee",
        {"negated": True},
        "knee-pain",
    )
    assert [(r["type"], r["target"]) for r in drug._.relations] == [("treats", 1)]


@pytest.mark.slow
def test_a_cluster_predicts_the_same(study):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, processes=False, dashboard_address=None, protocol="tcp", host="127.0.0.1"
    ) as cluster:
        there = predicted(study, "tag", "--scheduler", cluster.scheduler_address)
    assert there == predicted(study, "tag")


def test_formats_with_layers_and_without_have_the_same_chunks(pal, tmp_path):
    """A model of nested mentions chooses the chunks anew."""
    rng, rows = random.Random(0), list(map(row, range(30)))
    for document in rows[6:]:  # words that the model has not seen leave it room for doubt
        words = (word[::-1] if rng.random() < 0.4 else word for word in document["text"].split(" "))
        document["text"] = " ".join(words)
    study = ward(pal, tmp_path, rows[:6], [{"text": r["text"]} for r in rows[6:]], "--nested")
    outputs = {}
    for form in ("sentences", "huggingface"):
        study("export", "--predictions", "--format", form, "--output", tmp_path / f"{form}.jsonl")
        outputs[form] = json_lines(tmp_path / f"{form}.predicted.jsonl")
    layered, flat = ([line["ner_tags"] for line in lines] for lines in outputs.values())
    assert layered == flat


@pytest.mark.parametrize("dropped", [{"checked"}, {"split"}, {"checked", "split"}])
def test_an_export_keeps_its_layers_when_a_script_has_dropped_other_keys(pal, tmp_path, dropped):
    rows = [{key: whole[key] for key in whole.keys() - dropped} for whole in LABELLED[:3]]
    exported = ward(pal, tmp_path, rows).documents().values()
    assert list(map(facts, exported)) == list(map(facts, LABELLED[:3]))
