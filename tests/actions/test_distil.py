"""pal tag --distil, and the commands that let a taught model stand in for an encoder's."""

import shutil

import pytest

import pal as library
from pal.learning.models import crf
from pal.learning.teaching import course
from pal.project.access import snapshot
from pal.project.folders import locate
from pal.text.sentences import count_chunks
from pal.workflow.training.teaching import project_course
from tests import ward
from tests.actions.test_add_suggestions import write_rows
from tests.encoders import make_model
from tests.helpers import add_settings, everywhere, prose, sentence, write_notes
from tests.study import DATA, Study, notes
from tests.tools import latest_batch

NOTES = notes(30)
LABELLED, TESTED = (dict(list(NOTES.items())[a:b]) for a, b in ((0, 6), (6, 12)))
UNREAD = dict(list(NOTES.items())[12:])
ODD = {f"odd{n}": [sentence(f"He drank [drug kava] at {n} .")] for n in range(12)}
SAVE = ("--save-model", "--distil", "--overwrite")


@pytest.fixture
def study(pal, tmp_path):
    study = Study.of(pal, tmp_path, write_rows(tmp_path / "labels.jsonl", LABELLED))
    study("add", write_notes(tmp_path / "unread", UNREAD))
    return study


@pytest.fixture
def encoded(study, tmp_path):
    return with_encoder(study, tmp_path)


def with_encoder(study, tmp_path):
    add_settings(study.root, f"encoder = {str(make_model(tmp_path / 'tiny'))!r}")
    return study


def saved(study):
    return study.root / "saved_model/model.npz"


def taught_on(study):
    contents = snapshot(locate(str(study.root)))
    return list(project_course(contents, contents.view.schema).text)


def texts(*parts):
    return {each.tokens for part in parts for note in part.values() for each in note}


def test_a_saved_model_learns_what_only_the_suggestions_say(study, tmp_path):
    def found():
        model = library.load(saved(study))
        return [m.text for m in model.tag("He drank kava at 99.")]

    study("add", write_notes(tmp_path / "odd", ODD))
    study("add", "--suggestions", write_rows(tmp_path / "llm.jsonl", LABELLED | ODD))
    study("tag", "--save-model")
    assert found() == []
    before = everywhere(study.root), study.documents()
    said = study("tag", *SAVE)
    assert found() == ["kava"]
    assert "12 unread sentences" in said and "There is no test set" in said
    assert (everywhere(study.root), study.documents()) == before


def test_it_needs_no_encoder_and_is_scored_as_evaluate_scores(encoded, tmp_path):
    encoded("add", "--test", write_rows(tmp_path / "test.jsonl", TESTED))
    taught = encoded.json("tag", *SAVE)["taught"]
    assert (taught["sentences"], taught["test_sentences"]) == (72, 24)
    assert taught["teacher"]["overall"] == encoded.json("evaluate")["overall"]
    assert taught["pupil"]["overall"]["f1_interval"][0] > 0.7
    assert "taught model" in encoded("tag", *SAVE)
    assert library.open(encoded.root).distil(overwrite=True).as_json()["tokens"] == taught["tokens"]
    shutil.rmtree(tmp_path / "tiny")
    gold = [each for note in TESTED.values() for each in note]
    found = library.load(saved(encoded)).tag_tokens(each.tokens for each in gold)
    right = sum(m[:3] in g.spans for g, some in zip(gold, found, strict=True) for m in some)
    assert right == taught["pupil"]["overall"]["correct"]


def test_it_says_what_it_lacks(study, tmp_path):
    assert "no encoder and no suggestions" in study("tag", *SAVE, fails=True)
    study("add", "--suggestions", write_rows(tmp_path / "llm.jsonl", LABELLED))
    assert "no suggestions for any unread text" in study("tag", *SAVE, fails=True)
    assert "Leave out --model" in study("tag", *SAVE, "--model=a.npz", fails=True)
    add_settings(study.root, "model_type = 'NonStructuredLogisticRegression'")
    assert "Only a CRF" in study("tag", *SAVE, fails=True)
    assert not saved(study).exists()


def test_the_test_sets_documents_their_groups_and_copies_are_kept_out(encoded, tmp_path):
    first, second, third, free = DATA[300:304]

    def add(name, sentences, patient, *flags, **more):
        row = {"id": name, "text": " ".join(map(prose, sentences)), "patient": patient, **more}
        encoded("add", ward.write(tmp_path / f"{name}.jsonl", [row]), "--group=patient", *flags)

    add("later", [second, third], "A")
    add("copies", [first, second, free], "B")
    assert {first.tokens, second.tokens, third.tokens} < set(taught_on(encoded))
    add("tested", [first], "A", "--test", label=[[0, 3, "drug"]])
    assert set(taught_on(encoded)) == texts(UNREAD) | {free.tokens}


def test_so_are_drawn_test_documents_an_audits_sample_and_removed_ones(encoded):
    encoded("select", "--evaluation", 4)
    drawn = set(latest_batch(encoded.root).texts)
    held = {name: note for name, note in UNREAD.items() if drawn & {s.tokens for s in note}}
    gone = next(name for name in UNREAD if name not in held)
    encoded("remove", gone, "--yes")
    encoded("audit", "--draw", 5)
    sample = set(latest_batch(encoded.root).texts)
    assert set(taught_on(encoded)) == texts(UNREAD) - texts(held, {gone: UNREAD[gone]}) - sample


def test_a_limit_takes_suggested_text_first_and_then_stays_with_its_choice(encoded, tmp_path):
    add_settings(encoded.root, "tokens_to_teach = 300")
    few = dict(list(UNREAD.items())[:2])
    encoded("add", "--suggestions", write_rows(tmp_path / "llm.jsonl", few))
    before = set(taught_on(encoded))
    assert texts(few) < before and 300 <= sum(map(len, before)) < 315
    encoded("select")
    assert before - set(latest_batch(encoded.root).texts) <= set(taught_on(encoded))


def test_no_fold_is_taught_its_labels_or_the_rest_of_its_documents(pal, tmp_path, monkeypatch):
    study = with_encoder(Study.of(pal, tmp_path, NOTES), tmp_path)
    study.round()
    study.round()
    lessons, teach = [], course.teach_chunks

    def watched(plain, teacher, labelled, text, key):
        lessons.append((teacher, labelled, set(text)))
        return teach(plain, teacher, labelled, text, key)

    monkeypatch.setattr(course, "teach_chunks", watched)
    study("tag", *SAVE)
    (_, every, whole), *folds = lessons
    assert sum(len(every) - len(rest) for _, rest, _ in folds) == len(every)
    for teacher, rest, text in folds:
        held = {s.tokens for s in every} - {s.tokens for s in rest}
        theirs = {name: note for name, note in NOTES.items() if held & texts({name: note})}
        assert teacher.chunks == count_chunks(rest)
        assert text == whole - texts(theirs)


@pytest.mark.slow
def test_every_layer_is_taught_once_and_alike_without_the_cache(pal, tmp_path, monkeypatch):
    rows = [ward.row(number) for number in range(50)]
    study = with_encoder(ward.ward(pal, tmp_path, rows[:20], rows[20:40]), tmp_path)
    study("add", "--test", ward.write(tmp_path / "test.jsonl", rows[40:]))
    layers = study.json("tag", *SAVE)["taught"]["pupil"]["layers"]
    assert len(layers) == 7
    for scores in (layer["end_to_end"] for layer in layers.values()):
        assert next(iter(scores.values()))["f1"] > 0.85
    first = saved(study).read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(crf, "fit", None)
        patch.setattr(course.Course, "_guessed", None)
        study("tag", *SAVE)
    assert saved(study).read_bytes() == first
    shutil.rmtree(study.root / ".pal/cache")
    study("tag", *SAVE)
    assert saved(study).read_bytes() == first
    shutil.rmtree(tmp_path / "tiny")
    pain, knee = library.load(saved(study)).tag("Patient denies knee pain on day 900.")
    assert (pain.attributes, pain.code.id, knee.is_inner) == ({"negated": True}, "knee-pain", True)


def test_it_stands_in_only_if_asked_and_the_pool_is_too_large(encoded):
    export = "export", "--predictions", "--overwrite"
    add_settings(encoded.root, "tokens_to_teach = 300")
    assert "too large" not in encoded(*export)
    add_settings(encoded.root, "use_taught_model = True")
    assert "too large to encode, so predictions" in encoded(*export)
    add_settings(encoded.root, "tokens_to_teach = 3_000")
    assert "too large" not in encoded(*export)


def test_standing_in_encodes_no_more_and_is_in_the_methods(encoded, tmp_path, monkeypatch):
    from pal.learning.features import encoder

    seen, encode = set(), encoder.encode
    monkeypatch.setattr(encoder, "encode", lambda m, new: seen.update(new) or encode(m, new))
    add_settings(encoded.root, "tokens_to_teach = 200\nuse_taught_model = True")
    allowed = set(taught_on(encoded)) | texts(LABELLED)
    assert "too large to encode, so predictions" in encoded("audit", "--draw", 10)
    assert "those of a taught model" in encoded("export", "--predictions")
    assert seen == allowed
    encoded.take_back()
    add_settings(encoded.root, "encoder_shortlist = 16")
    assert "so the shortlist" in encoded("select")
    encoded.take_back()
    add_settings(encoded.root, "use_taught_model = False")
    paragraph = library.open(encoded.root).report().methods
    assert "on a shortlist by a model without the encoder, distilled" in paragraph
    assert "predictions of a conditional random field without an encoder, distilled" in paragraph


def test_a_redaction_says_that_a_taught_model_made_it(encoded):
    add_settings(encoded.root, "use_taught_model = True\ntokens_to_teach = 100")
    assert "those of a taught model" in encoded("export", "--format=redacted", "--predictions")


def test_a_model_in_the_way_is_named_with_its_option(study):
    study("tag", "--save-model")
    assert "another file for --save-model" in study("tag", "--save-model", fails=True)
