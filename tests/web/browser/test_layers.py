"""Seeing and editing every layer, by keyboard, mouse and touch."""

import pytest

from tests.browsers import eventually, middle
from tests.helpers import add_settings
from tests.layered import EVERYTHING, LAYERS, TEXT, but, corpus, layered_study, note
from tests.study import Study
from tests.ward import facts, row, vocabulary, ward, without

# Its keys: 1 finding, 2 drug, 3 anatomy, 4 negated, 5 and 6 route, 7 causes, 8 treats
SCHEMA = ["--nested", "--attribute=negated:finding", "--attribute=route=oral,iv:drug"]
SCHEMA += ["--relation=causes:drug:finding", "--relation=treats:drug:finding"]
WANTED = but(EVERYTHING, "ICD") | {"chest pain: ICD chest-pain"}


@pytest.fixture
def unread(pal, tmp_path):
    (tmp_path / "note.txt").write_text(TEXT)
    flags = *SCHEMA, f"--vocabulary=finding={vocabulary(tmp_path / 'icd.tsv')}"
    return Study.of(pal, tmp_path, tmp_path / "note.txt", *flags, types="finding,drug,anatomy")


def test_every_layer_by_keyboard_outlives_a_reload(unread, serve, any_page):
    page = any_page
    page.open_document(serve(unread.root, "document"))
    page.press("Home", "ArrowRight", "ArrowRight", "3", "ArrowRight", "Shift+ArrowLeft", "1", "4")
    assert page.said("#text") == ["chest pain | finding | negated | code?", "chest | anatomy"]
    page.press("Shift+c", "1")
    page.see("#text .code", "chest pain")
    page.press("Shift+n")
    page.type("asked twice")
    page.press("Escape", "Shift+n", "Enter", "ArrowRight", "ArrowRight", "2", "7")
    assert page.texts(".hint") == ["1"]
    page.press("1", *["ArrowRight"] * 4, "2", "6", "5", "8", "1")
    said = page.said("#text")
    assert said[2:] == [
        "aspirin | drug | causes → 1",
        "zinc | drug | route: oral | treats → “chest pain”",
    ]
    page.reload()
    eventually(lambda: page.said("#text"), said)
    page.see("#save-seen", "Save 2 seen")
    page.press("Shift+Enter", then="2 answered")
    assert corpus(unread) == WANTED
    assert (unread.documents()["note"]["unchecked_layers"], page.said("#text")) == ([], said)


def test_every_layer_by_mouse_at_the_selection(unread, serve, any_page):
    page = any_page
    page.open_document(serve(unread.root, "document"))
    page.drag("chest", "pain", "#text")
    for label in ("finding", "negated", "Code"):
        page.click("#near button", label)
    page.click("#code-search")
    page.type("chest p")
    page.see("#codes", "2chest pain")  # it was first in the list that this one replaces
    page.click("#codes button", "chest pain")
    page.click("#near button", "Note")
    page.type("asked twice")
    page.click("#save-written")
    for word, labels in [("aspirin", ["drug", "causes"]), ("zinc", ["drug", "oral", "treats"])]:
        page.click_word(word, "#text")
        for label in labels:
            page.click("#near button", label)
        page.click_word("pain", "#text")
        page.press("Escape")
    page.see("#save-seen", "Save 2 seen")
    page.mouse([middle(page.word("chest", "#text"), share) for share in (0.05, 0.95)])
    page.click("#near button", "anatomy")
    page.click("#save-seen")
    page.press(then="2 answered")
    assert corpus(unread) == WANTED
    page.click("#text .label", "drug")
    page.click("#near button", "Remove: aspirin causes chest pain")
    page.press("Enter")
    page.see("#notice", "causes from 'aspirin'")
    assert corpus(unread) == but(WANTED, "causes")


def test_the_code_dialog_picks_nothing_from_an_old_list(unread, serve, page):
    page.open_document(serve(unread.root, "document"))
    page.press("Home", "ArrowRight", "ArrowRight", "Shift+ArrowRight", "1", "Shift+c")
    page.see("#codes", "chest pain")
    page.page.route("**/api/desk", lambda route: route.abort())
    page.press("/")
    page.type("rash")
    page.press("Enter")
    page.see("#codes-state", "not answering")
    assert page.said("#text") == ["chest pain | finding | code?"]
    page.page.unroute("**/api/desk")
    page.see("#codes", "rash")


def test_a_finger_nests_describes_and_relates(unread, serve, new_page):
    page = new_page(size=(400, 800), has_touch=True, is_mobile=True)
    page.open_document(serve(unread.root, "document"))
    words = {"chest", "pain", "aspirin"}
    steps = "chest pain finding negated chest anatomy aspirin drug causes pain"
    for step in steps.split():
        box = page.word(step, "#text") if step in words else page.box("#near button", step)
        page.page.touchscreen.tap(*middle(box))
        page.page.wait_for_timeout(60)
    assert page.said("#text") == [
        "chest pain | finding | negated | code? | 1",
        "chest | anatomy",
        "aspirin | drug | causes → 1",
    ]


def test_a_relation_to_a_neighbour_and_an_edge_that_moves(pal, tmp_path, serve, any_page):
    study, page = layered_study(pal, tmp_path), any_page
    page.open(serve(study.root, waits=False))
    page.press("/")
    page.type("zinc")
    page.press("Enter")
    page.click(".result button", "Open")
    page.box("#editor .focus .chunk")
    page.settle()
    page.press("j", "Shift+ArrowRight")
    page.click("#details button", "causes")
    page.press("1", "Enter")
    page.box(".result")
    eventually(
        lambda: corpus(study), but(EVERYTHING | {"zinc causes chest pain"}, zinc="zinc today")
    )


def test_quick_questions_take_one_key_each(pal, tmp_path, serve, any_page):
    gold = next(row(n, 1) for n in range(99) if "caused" in row(n, 1)["text"])
    flags = f"--vocabulary=finding={vocabulary(tmp_path / 'icd.tsv')}", *SCHEMA[3:]
    flags += "--attribute=negated:finding", "--attribute=severity=mild,severe:finding"
    study = ward(pal, tmp_path, [without(gold, "attributes", "links", "relations")], (), *flags)
    page = any_page
    page.open(serve(study.root, "quick"))
    page.see("#prompt", "negated?")
    page.press("1", "u", "0")
    page.reload()
    page.see("#prompt", "Which severity")
    page.settle()
    page.press("n", "j", "Backspace", "Escape", "Escape", "s")
    page.see("#prompt", "No more questions for now")
    page.press("u")
    page.see("#prompt", "Which severity")
    page.settle()
    page.press("2")
    page.see("#asking", gold["spans"][1]["links"][0]["name"])
    page.press("1")
    page.see("#prompt", "related?")
    page.press("1")
    page.see("#prompt", "No question is left")
    assert page.text("#progress") == "0 answered, 1 revised"
    assert facts(document := study.documents()[gold["id"]]) == facts(gold)
    assert document["unchecked_layers"] == []


def test_find_filters_by_a_layer_and_sets_a_value_on_many(pal, tmp_path, serve, any_page):
    study, page = layered_study(pal, tmp_path), any_page
    page.open(serve(study.root, waits=False))
    page.press("/")
    page.select("#search-layer", "attribute:negated")
    page.press("Enter")
    page.see(".result", "code ICD:R07")
    page.click(".result input")
    page.select("#unset", "attribute:negated")
    page.see("#results-summary", "Nothing was found")  # or the next clicks may meet the old results
    assert corpus(study) == but(EVERYTHING, "negated")
    page.select("#search-test", "lacks")
    page.click("#search button.primary")
    page.click(".group h3 label")
    page.click("#details button", "negated")
    page.see("#results-summary", "Nothing was found")
    assert corpus(study) == EVERYTHING
    page.select("#search-test", "has")
    page.click("#search button.primary")
    page.click(".result input")
    page.press("Backspace")
    page.see("#notice", "negated on 'chest pain'")
    assert corpus(study) == but(EVERYTHING, "chest pain")


def test_the_choice_is_between_whole_annotations(pal, tmp_path, serve, any_page):
    study, page = ward(pal, tmp_path, list(map(row, range(30))), [row(40, 1)]), any_page
    add_settings(study.root, "model_type = 'NonStructuredLogisticRegression'")
    page.open(serve(study.root))
    cards = [page.said(f".alternative:{place}-child") for place in ("first", "last")]
    assert cards[0] != cards[1]
    assert page.texts(".alternative .disputed")
    assert page.texts(".alternative .chip.code")
    page.press("2", then="1 answered")
    page.press("b")
    assert page.said() == cards[1]


def test_adjudication_shows_every_difference_and_undo_is_a_choice_again(
    pal, tmp_path, serve, any_page
):
    study, page = layered_study(pal, tmp_path), any_page
    other = note(tmp_path / "two", "negated", "causes")
    study("import", "--annotated", other, "--annotator=two", f"--checked-for={LAYERS}")
    page.open(serve(study.root, "adjudicate", waits=False))
    for _ in range(2):
        page.see("#alternatives", "None of those details")
        cards = [" ".join(page.said(f".alternative:{n}-child")) for n in ("first", "last")]
        (right,) = (n for n, card in enumerate(cards) if "negated" in card and "causes → 1" in card)
        page.press(str(1 + right), then="1 answered")
        assert (study.json("status")["disputed"], corpus(study)) == (0, EVERYTHING)
        page.press("u", then="0 answered")
        assert page.text("#prompt") == "Which version is right?"
    page.press("n", "End", "1")
    said = page.said("#editor")
    page.press("Enter", then="1 answered")
    page.press("u", then="0 answered")
    assert page.said("#editor") == said


def test_a_version_that_runs_into_the_next_sentence_is_shown_whole(pal, tmp_path, serve, page):
    flat = "chest", "negated", "oral", "code", "note", "causes", "treats"
    study = Study.of(pal, tmp_path, note(tmp_path / "in", *flat), types="finding,drug")
    other = note(tmp_path / "two", *flat, aspirin="T3\tdrug 32 44\taspirin. She")
    study("import", "--annotated", other, "--annotator=two")
    page.open(serve(study.root, "adjudicate", waits=False))
    page.box(".alternative")
    assert "She | drug" in page.said(".alternative")
    assert page.texts(".alternative .token").count("today") == 2
