"""Fingers, other keyboards, small windows and assistive technology."""

from functools import partial

import pytest

from tests.browsers import TOOLS, eventually, middle, require
from tests.helpers import annotate_notes, clinic, make_project, read_folder, sentence
from tests.study import DATA, Study, notes
from tests.ward import row, vocabulary, ward, without

WANTED = sentence("She took [drug folic acid] for [disorder back pain] .")
TYPES = [f"RATHER_LONG_NAME_OF_TYPE_{number}" for number in range(15)]

IN_VIEW = """(selector) => [...document.querySelectorAll(selector)].map((node) => {
  const box = node.getClientRects()[0];
  const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  return node.contains(top);
})"""


def with_types(root, types, pool):
    make_project(root, labelled=[], pool=pool)
    labels = [f"{prefix}-{type_}" for type_ in types for prefix in "BI"]
    (root / "settings.py").write_text(f"minority_classes = {labels}")
    return root


def test_a_finger_taps_and_drags(tmp_path, serve, new_page):
    page = new_page(size=(400, 700), has_touch=True, is_mobile=True)
    page.open(serve(make_project(tmp_path, labelled=[], pool=[WANTED.tokens]), "plain"))
    tap = page.page.touchscreen.tap
    for word in ("folic", "acid"):
        tap(*middle(page.word(word)))
    tap(*middle(page.box("#types button", "drug")))
    session = page.page.context.new_cdp_session(page.page)
    (x, y), (last, _) = (middle(page.word(word)) for word in ("back", "pain"))
    for kind, at in [("Start", [x]), ("Move", [(x + last) / 2]), ("Move", [last]), ("End", [])]:
        points = [{"x": x, "y": y} for x in at]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    eventually(lambda: page.texts(".token.selected"), ["back", "pain"])
    tap(*middle(page.box("#types button", "disorder")))
    eventually(lambda: len(page.chunks()), 2)
    tap(*middle(page.box("#save")))
    page.press(then="1 answered")
    assert read_folder(tmp_path) == [WANTED]


def test_a_russian_keyboard_has_the_same_keys(tmp_path, serve, page):
    page.open(serve(with_types(tmp_path, TYPES, [WANTED.tokens]), "plain"))
    session = page.page.context.new_cdp_session(page.page)

    def strike(key, code, shift=False):
        event = {"key": key, "code": code, "modifiers": 8 * shift}
        for kind in ("keyDown", "keyUp"):
            session.send("Input.dispatchKeyEvent", {"type": kind, **event})
        page.page.wait_for_timeout(220)
        page.settle()

    page.press("Home")
    for key, chunks in [(("й", "KeyQ"), 1), (("г", "KeyU"), 0), (("Г", "KeyU", True), 1)]:
        strike(*key)
        assert page.chunks() == [("She", TYPES[10])] * chunks
    strike("ы", "KeyS")
    page.press(then="0 answered, 1 skipped")
    strike(".", "Slash")
    assert page.text("#find-title") == "Find"


def test_a_small_window_keeps_the_cursor_and_all_types_in_view(tmp_path, serve, new_page):
    page = new_page(size=(400, 700))
    long = tuple(f"word{number}" for number in range(150))
    page.open(serve(with_types(tmp_path, TYPES, [long]), "plain"))
    assert page.run(IN_VIEW, "#editor .token")[0]
    for key in ["End", "1", *["ArrowUp"] * 12, "Home"]:
        page.press(key)
        assert page.run(IN_VIEW, ".token.selected, #save") == [True] * 2
    assert page.run(IN_VIEW, "#types button") == [True] * 15
    colours = "() => [...types.children].map((button) => getComputedStyle(button).borderColor)"
    assert len(set(page.run(colours))) == 15
    assert page.run("() => document.documentElement.scrollWidth") == 400


def test_a_window_that_shrinks_keeps_the_place_and_has_room_for_mentions(
    pal, tmp_path, serve, page
):
    study = Study.of(pal, tmp_path, notes(1, 40), types=",".join(TYPES))
    page.open(serve(study.root, "plain"))
    for keys, scope in [(["Space", "Space"], "#editor"), (["Shift+D"], "#text")]:
        page.page.set_viewport_size({"width": 1280, "height": 760})
        page.press(*keys)
        page.box(f"{scope} .token")
        page.press("End")
        page.page.set_viewport_size({"width": 400, "height": 700})
        eventually(lambda scope=scope: page.run(IN_VIEW, f"{scope} .token.selected"), [True])
    page.press("/")
    page.box(".result")
    assert page.texts("#types button") == []
    page.click(".result input")
    assert page.run(IN_VIEW, "#types button") == [True] * 15


def test_both_taggings_of_a_long_sentence_show_their_difference(tmp_path, serve, new_page):
    long = tuple(token for labelled in clinic(90)[75:] for token in labelled.tokens)
    page = new_page(size=(400, 700))
    page.open(serve(make_project(tmp_path, pool=[long])))
    for card in ("first", "last"):
        assert page.run(IN_VIEW, f".alternative:{card}-child .disputed")[0]
    assert page.run(IN_VIEW, "#neither") == [True]


def test_a_type_with_no_key_is_found_by_name(tmp_path, serve, page):
    types = [f"kind{number}" for number in range(40)]
    page.open(serve(with_types(tmp_path, types, [WANTED.tokens]), "plain"))
    page.press("Home", "Shift+T")
    page.type("39")
    page.press("Enter")
    assert page.chunks() == [("She", "kind39")]
    page.press("Enter", then="1 answered")


def check_with_axe(page, width, selector, text=""):
    axe = TOOLS / "node_modules/axe-core/axe.min.js"
    require("axe-core", axe.is_file())
    page.box(selector, text)
    page.run(axe.read_text(encoding="utf-8"))
    found = page.run("() => axe.run()")["violations"]
    serious = [violation for violation in found if violation["impact"] in ("serious", "critical")]
    assert [(violation["id"], violation["nodes"][0]["html"]) for violation in serious] == []
    assert page.run("() => document.documentElement.scrollWidth") == width


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_axe_finds_nothing_serious_with_layers(pal, tmp_path, serve, new_page, scheme, width):
    rows = [without(row(number), "attributes") | {"ward": "4B"} for number in range(6)]
    flags = (
        f"--vocabulary=finding={vocabulary(tmp_path / 'icd.tsv')}",
        "--attribute=negated:finding",
    )
    page = new_page(size=(width, 760), color_scheme=scheme)
    page.open(serve(ward(pal, tmp_path, rows, [row(9)], *flags).root, "quick"))
    check = partial(check_with_axe, page, width)
    check("#asking button")
    page.press("n")
    page.click("#editor .focus .label", "finding")
    check("#near button")
    for keys, selector in [
        (["Shift+C"], "#codes button"),
        (["Escape", "Shift+N"], "#written"),
        (["Escape", "Shift+D"], "#text .chip"),
        (["Shift+O"], "#sections table"),
    ]:
        page.press(*keys)
        check(selector)
    page.press("/")
    page.select("#search-layer", "codes")
    page.press("Enter")
    check(".result")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_axe_finds_nothing_serious_on_any_screen(pal, tmp_path, serve, new_page, scheme, width):
    study = Study.of(pal, tmp_path, notes(8), types=",".join(["drug", "disorder", *TYPES[:13]]))
    study("add", annotate_notes(tmp_path / "done", {"done": DATA[100:130]}))
    (study.root / "guidelines.md").write_text(
        "# Rules\n\n- drug: a medicine\n\n|a|b|\n|-|-|\n|c|d|"
    )
    page = new_page(size=(width, 760), color_scheme=scheme)

    check = partial(check_with_axe, page, width)
    page.open(serve(study.root))
    check(".alternative")
    for keys, selector in [
        (["n", "Home", "6"], "#editor .chunk"),
        (["Shift+F"], "#flagging"),
        (["Enter", "?"], "#type-lines"),
        (["Escape", "Enter", "Shift+D"], "#text .chunk"),
        (["Shift+L"], ".document-row"),
    ]:
        page.press(*keys)
        check(selector)
    page.press("/")
    page.type("pain")
    page.press("Enter")
    check(".result")
    page.click("#parts button", "Flagged")
    check(".result .flag")
    study("report", "--output", tmp_path / "report.html")
    page.visit((tmp_path / "report.html").as_uri())
    check("td", "choose")
