"""The real command, in a real browser."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from pal.text.sentences import Span
from tests.helpers import clinic, everywhere, make_project, page_log, pool_of, read, sentence

NAMES = ("chromium", "chromium-browser", "google-chrome")
BROWSER = next(filter(None, map(shutil.which, NAMES)), None)
pytestmark = pytest.mark.skipif(
    not BROWSER and not os.environ.get("PAL_REQUIRE_BROWSER"),
    reason="no Chromium on PATH, so the annotation page is not tested in a browser",
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=BROWSER, args=flags)


@pytest.fixture
def page(browser):
    expect.set_options(timeout=30_000)
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def start(page):
    servers = []

    def run(root, *flags):
        command = [sys.executable, "-m", "pal", "annotate", f"--project={root}", *flags]
        servers.append(server := subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        page.goto(next(line.strip() for line in server.stdout if "http://127.0.0.1:" in line))
        expect(page.locator("#progress")).to_contain_text("answered")
        return server

    yield run
    for server in servers:
        server.kill()
        server.communicate()


def press(page, *keys, then=None):
    for key in keys:
        page.keyboard.press(key)
    if then:
        expect(page.locator("#progress")).to_have_text(then)


def shown(page):
    return tuple(page.locator(".sentence:visible").first.locator(".token").all_text_contents())


def answers(root):
    return [s for path in sorted(root.glob("labelled/page_*.csv")) for s in read(path)]


def test_choose_edit_skip_undo_reload_kill_and_restart(project, page, start):
    before, server = everywhere(project), start(project)
    cards = page.locator(".alternative")
    assert cards.nth(0).inner_text()[1:] != cards.nth(1).inner_text()[1:]
    expect(cards.nth(0).locator(".disputed").first).to_be_visible()
    labels = cards.nth(1).locator(".label").all_text_contents()
    press(page, "2", then="1 answered")
    assert [span.type for span in answers(project)[0].spans] == labels

    tokens = shown(page)
    press(page, "n", "Home", "Shift+End", "Backspace", "Home", "Shift+ArrowRight", "2")
    page.reload()
    expect(page.locator("#editor .chunk")).to_have_text([" ".join(tokens[:2]) + "disorder"])
    press(page, "Enter", then="2 answered")
    assert (answers(project)[1].tokens, answers(project)[1].spans) == (
        tokens,
        (Span(0, 2, "disorder"),),
    )

    tokens = shown(page)
    press(page, "s", then="2 answered, 1 skipped")
    press(page, "u", then="2 answered")
    assert shown(page) == tokens
    cards.first.dblclick(delay=150)
    expect(page.locator("#progress")).to_have_text("3 answered")
    press(page, "s", then="3 answered, 1 skipped")

    server.kill()
    server.wait()
    press(page, "1")
    expect(page.locator("#error")).to_contain_text("not answering")
    server = start(project)
    expect(page.locator("#progress")).to_have_text("3 answered, 1 skipped")
    for number in (4, 3):
        press(page, "b")
        expect(page.locator("#prompt")).to_have_text(f"Your earlier answer {number} of 4")
    press(page, "Home", "Shift+End", "1", "Enter")
    expect(page.locator("#notice")).to_contain_text("is changed")
    assert answers(project)[2].spans == (Span(0, len(tokens), "drug"),)
    press(page, "1", then="4 answered, 1 skipped")
    server.terminate()
    assert server.wait() == 0
    assert (everywhere(project), len(pool_of(project))) == (before, 30)
    assert page_log(project)[1]["choice"] == "neither"


def test_a_model_appears_in_the_background(tmp_path, page, start):
    start(make_project(tmp_path, labelled=[], pool=[s.tokens for s in clinic(40)]))
    expect(page.locator("#prompt")).to_have_text("Mark the chunks")
    press(page, "1", "Enter", then="1 answered")
    expect(page.locator("#model")).to_have_text("Model trained on 1 sentence")
    press(page, "Enter", then="2 answered")
    expect(page.locator("#prompt")).to_have_text("Which tagging is right?")
    press(page, "m")
    expect(page.locator("#prompt")).to_have_text("Correct the chunks")


def drag(page, first, last):
    tokens = page.locator("#editor .token")
    tokens.nth(first).hover()
    page.mouse.down()
    tokens.nth(last).hover()
    page.mouse.up()


def test_any_script_displays_and_selects_and_markup_stays_text(tmp_path, page, start):
    wanted = [
        sentence(
            "<script>window.ran=1</script> [drug <img/src=x/onerror=window.ran=1> 👩🏽‍⚕️] &amp;"
        ),
        sentence("他 服 [drug 阿 司] 匹 林"),
        sentence("تناول [drug حمض الفوليك] أمس"),
        sentence("long " * 60 + "[drug " + "wrapped " * 30 + "] end"),
    ]
    start(make_project(tmp_path, pool=[s.tokens for s in wanted]), "--mode=plain")
    for number in range(1, 5):
        ((first, end, _),) = next(s.spans for s in wanted if s.tokens == shown(page))
        drag(page, end - 1, first)
        page.get_by_role("button", name=re.compile("drug")).click()
        if shown(page) == wanted[2].tokens:
            boxes = [token.bounding_box()["x"] for token in page.locator("#editor .token").all()]
            assert boxes == sorted(boxes, reverse=True)
            press(page, "u", "Home", "ArrowLeft", "Shift+ArrowLeft", "1")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth && !window.ran")
        page.locator("#save").click()
        expect(page.locator("#progress")).to_have_text(f"{number} answered")
    assert set(answers(tmp_path)) == set(wanted)
    expect(page.locator("#prompt")).to_have_text("No sentence is left to annotate.")
