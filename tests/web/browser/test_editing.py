"""Marking a sentence, and the gestures that must not lose a mark."""

import threading
import time

import pytest

from pal.text.sentences import Span
from pal.web import supply
from tests.browsers import eventually, middle
from tests.helpers import clinic, make_project, page_log, read_folder, sentence

TOKENS = ("She", "took", "folic", "acid", "for", "chronic", "back", "pain", ".")
OTHER = ("He", "took", "nothing", "at", "all", ".")


def bare(tmp_path, *pool):
    return make_project(tmp_path, labelled=[], pool=list(pool or [TOKENS]))


def test_choose_edit_reload_skip_undo_and_revise(project, serve, any_page):
    page = any_page
    page.open(serve(project))
    assert page.texts(".alternative .disputed")
    second = page.chunks(".alternative:last-child")
    assert second != page.chunks(".alternative:first-child")
    page.press("2", then="1 answered")
    (saved,) = read_folder(project)[:1]
    assert [(saved.phrase(span), span.type) for span in saved.spans] == second

    tokens = page.tokens
    page.press("n", "Home", "Shift+End", "Backspace", "Home", "Shift+ArrowRight", "2")
    page.reload()
    eventually(page.chunks, [(" ".join(tokens[:2]), "disorder")])
    page.settle()
    page.press("Enter", then="2 answered")
    assert (page_log(project)[1]["choice"], page_log(project)[1]["spans"]) == (
        "neither",
        [[0, 2, "disorder"]],
    )

    tokens = page.tokens
    page.press("s", then="2 answered, 1 skipped")
    page.press("u", then="2 answered")
    assert page.tokens == tokens
    page.click(".alternative", count=2)
    page.press(then="3 answered")
    page.press("b", "Home", "Shift+End", "1")
    assert page.text("#prompt") == "Your earlier answer 3 of 3"
    page.press("Enter")
    assert read_folder(project)[2].spans == (Span(0, len(tokens), "drug"),)


def test_undo_brings_the_marks_back_and_redo_saves_them_again(tmp_path, serve, any_page):
    page = any_page
    page.open(serve(bare(tmp_path, TOKENS, OTHER), "plain"))
    marked = []
    for count in (1, 2):
        page.press("Home", "Shift+ArrowRight", str(count))
        marked.append(page.chunks())
        page.press("Enter", then=f"{count} answered")
    saved = read_folder(tmp_path)
    for count in (1, 0):
        page.press("u", then=f"{count} answered")
        assert page.chunks() == marked[count]
    page.press("Control+Shift+z", then="1 answered")
    assert page.chunks() == marked[1]
    page.press("Shift+u", then="2 answered")
    assert read_folder(tmp_path) == saved
    page.press("Control+Shift+z", then="2 answered")
    page.see("#notice", "nothing to redo")


def test_a_chunk_is_retyped_and_widened_and_never_shrinks_by_accident(tmp_path, serve, any_page):
    page = any_page
    page.open(serve(bare(tmp_path), "plain"))
    page.drag("pain", "back")
    page.press("1", "2")
    assert page.chunks() == [("back pain", "disorder")]
    page.click_word("She")
    page.click_word("back")
    page.press("1")
    assert page.chunks() == [("back pain", "drug")]
    page.press("End", "ArrowLeft", "2")
    assert page.chunks() == [("back pain", "disorder")]
    page.press("Home", "j", "Shift+ArrowLeft", "2")
    assert page.chunks() == [("chronic back pain", "disorder")]
    page.press("u")
    assert page.chunks() == [("back pain", "disorder")]


def test_no_stray_marks(tmp_path, serve, any_page):
    page = any_page
    page.open(serve(bare(tmp_path), "plain"))
    page.click("#types button", "drug")
    page.see("#notice", "Select some words first")
    page.mouse([middle(page.box("#editor"), 0.95)], count=2)
    assert page.chunks() == []
    page.click_word("acid", count=2)
    page.press("2")
    page.click_word("She", count=2)
    assert page.chunks() == [("She", "disorder"), ("acid", "disorder")]
    page.press("1")
    time.sleep(0.5)
    page.click("#editor .label", "disorder", count=2)
    assert page.chunks() == [("She", "drug"), ("acid", "disorder")]


def test_a_key_that_bounces_acts_once(project, serve, page):
    page.open(serve(project))
    # Both come from one script, since a busy machine could hold the second up between two calls.
    twice = """async (key) => {
      for (const wait of [120, 0]) {
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        await new Promise((resolve) => setTimeout(resolve, wait));
      }
    }"""
    for keys, bounced, progress in [("", "1", 1), ("n", "Enter", 2), ("", "u", 1)]:
        page.press(*keys)
        page.run(twice, bounced)
        time.sleep(0.3)
        page.press(then=f"{progress} answered")
    assert len(page_log(project)) == 3


def test_going_back_shows_the_state_and_any_change_can_be_undone(tmp_path, serve, page):
    page.open(serve(bare(tmp_path, TOKENS, OTHER), "plain"))
    page.press("Home", "1", "Enter", "s", then="1 answered, 1 skipped")
    saved = read_folder(tmp_path)
    page.press("b")
    assert (page.text("#state-badge"), page.text("#save span")) == (
        "Skipped",
        "Save with no mentions",
    )
    page.press("Escape", "b", "b", then="1 answered, 1 skipped")
    assert page.text("#state-badge") == "Labelled"
    page.press("s", then="0 answered, 2 skipped")
    page.press("u", then="1 answered, 1 skipped")
    assert (read_folder(tmp_path), len(page.chunks())) == (saved, 1)


def test_a_new_model_is_offered_and_a_drag_is_never_a_choice(tmp_path, serve, page):
    page.open(serve(bare(tmp_path, *(labelled.tokens for labelled in clinic(40)))))
    page.press("Home", "1", "Enter", then="1 answered")
    page.see("#offer", "There is a model now")
    page.press("Home", "2", "Enter", then="2 answered")
    assert page.text("#prompt") == "Mark the mentions"
    page.press("u", "m", then="1 answered")
    page.see("#notice", "begins with the next sentence")
    page.settle()
    page.press("Enter", then="2 answered")
    page.see("#prompt", "Which tagging is right?")
    page.settle()
    page.drag(page.tokens[0], page.tokens[2], ".alternative")
    page.see("#notice", "Nothing is chosen")
    assert (page.text("#prompt"), len(read_folder(tmp_path))) == ("Correct the mentions", 2)


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_model_that_comes_late_changes_the_keys_only_before_they_are_used(
    project, serve, page, monkeypatch, has_begun
):
    may_train, prepare = threading.Event(), supply._prepare
    monkeypatch.setattr(
        supply, "_prepare", lambda *arguments: may_train.wait(30) and prepare(*arguments)
    )
    page.open(serve(project, waits=False))
    if has_begun:
        page.press("Home", "1")
    may_train.set()
    if has_begun:
        page.see("#offer", "Choose between its taggings")
        page.press("Enter", then="1 answered")
        assert page.text("#prompt") == "Mark the mentions"
        page.press("m")
    page.see("#prompt", "Which tagging is right?")


def test_part_of_a_token_and_across_a_break_by_keyboard(study_of, serve, any_page):
    study, page = study_of({"a": "Took aspirintablets with vit. C helped a lot."}), any_page
    page.open(serve(study.root, "plain"))
    if page.tokens[0] != "Took":
        page.press("s", "b", "Escape")
    page.press("Home", "ArrowRight", *[","] * 7, "1", "End", "ArrowLeft", "Shift+ArrowRight")
    page.press("Shift+ArrowRight", "1")
    assert "joining sentences" in page.text("#save")
    page.press("Enter")
    page.see("#prompt", "No sentence is left")
    document = study.documents()["a"]
    assert [document["text"][a:b] for a, b, _ in document["label"]] == ["aspirin", "vit. C"]
    assert study.sizes() == {"labelled": 1}


def test_part_of_a_token_and_across_a_break_by_mouse(study_of, serve, any_page):
    study, page = study_of({"a": "Took aspirintablets with vit. C helped a lot."}), any_page
    page.open(serve(study.root, "document"))
    page.click(".document-row")
    page.see("#text", "Took")
    page.drag("vit", "C", "#text")
    page.click("#types button", "drug")
    page.click("#letters")
    box = page.word("aspirintablets", "#text")
    page.mouse([middle(box, 0.02), middle(box, 0.46)])
    page.click("#types button", "drug")
    assert page.chunks("#text")[0] == ("aspirin", "drug")
    page.settle()
    page.click("#save")
    page.see("#document-progress", "1 of 1 sentence done")
    document = study.documents()["a"]
    assert [document["text"][a:b] for a, b, _ in document["label"]] == ["aspirin", "vit. C"]


def test_any_script_displays_and_selects_and_markup_stays_text(tmp_path, serve, page):
    wanted = [
        sentence(
            "<script>window.ran=1</script> [drug <img/src=x/onerror=window.ran=1> 👩🏽‍⚕️] &amp;"
        ),
        sentence("他 服 [drug 阿 司] 匹 林"),
        sentence("تناول [drug حمض الفوليك] أمس"),
        sentence("long " * 60 + "[drug first " + "wrapped " * 30 + "last] end"),
    ]
    page.open(serve(bare(tmp_path, *(labelled.tokens for labelled in wanted)), "plain"))
    for number in range(1, 5):
        ((first, end, _),) = next(
            labelled.spans for labelled in wanted if labelled.tokens == page.tokens
        )
        page.drag(page.tokens[end - 1], page.tokens[first])
        page.click("#types button", "drug")
        assert page.run("() => document.documentElement.scrollWidth <= innerWidth && !window.ran")
        page.press("Enter", then=f"{number} answered")
    assert set(read_folder(tmp_path)) == set(wanted)


def test_arabic_that_begins_in_latin_runs_from_the_right(study_of, serve, any_page):
    text = "Ibuprofen هو دواء يستخدم لعلاج الصداع الشديد."
    study, page = study_of({"a": text}, "--language", "ar"), any_page
    page.open(serve(study.root, "plain"))
    page.press("Home", "Shift+ArrowLeft", "1", "End", "ArrowRight", "Shift+ArrowRight", "2")
    assert page.chunks() == [("Ibuprofen هو", "drug"), ("الصداع الشديد", "disorder")]
    places = [page.word(word)["x"] for word in page.tokens]
    assert places == sorted(places, reverse=True)
    pieces = """() => [...document.querySelectorAll("#editor .chunk")].map((chunk) => {
      const outer = chunk.getBoundingClientRect();
      return [...document.querySelectorAll("#editor .token")].filter((token) => {
        const box = token.getBoundingClientRect();
        return outer.left <= box.left && box.right <= outer.right;
      }).length;
    })"""
    assert page.run(pieces) == [2, 2]
