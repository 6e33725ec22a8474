"""One way to drive the page in Chromium, through Playwright, and in Firefox, through Selenium."""

import os
import shutil
import time

import pytest

from tests.helpers import ROOT

TOOLS = ROOT / ".tools"  # where `make browser-tools` puts geckodriver and axe-core
_WAYS = ("Left", "Right", "Up", "Down")
PATIENCE = 30  # seconds

_WORD = """([scope, word, number]) => {
  const found = [...document.querySelectorAll(`${scope} .token`)];
  const token = found.filter((node) => node.textContent === word)[number];
  token.scrollIntoView({ block: "nearest" });
  return token.getBoundingClientRect().toJSON();
}"""
_TEXTS = """(selector) => [...document.querySelectorAll(selector)]
  .filter((node) => node.checkVisibility()).map((node) => node.textContent.trim())"""
_CHUNKS = """(scope) => [...document.querySelectorAll(`${scope} .chunk`)].map((chunk) => {
  const label = chunk.querySelector(".label")?.textContent ?? "";
  return [chunk.textContent.slice(0, chunk.textContent.length - label.length), label];
})"""
_SAID = """(scope) => [...document.querySelectorAll(`${scope} :has(> .label)`)].map((chunk) => {
  const texts = (query) => [...chunk.querySelectorAll(query)].map((node) => node.textContent);
  return [texts(".token").join(" "), ...texts(":scope > :is(.label, .chip)")].join(" | ");
})"""
_SELECT = """([selector, value]) => {
  const node = Object.assign(document.querySelector(selector), { value });
  return node.value === value && node.dispatchEvent(new Event("change"));
}"""
_BOX = """([selector, text]) => {
  const node = [...document.querySelectorAll(selector)]
    .find((node) => node.checkVisibility() && node.textContent.includes(text));
  node?.scrollIntoView({ block: "nearest" });
  return node?.getBoundingClientRect().toJSON();
}"""


def require(what, found):
    """Skips the test if a tool is missing, or fails it where all tools should be there."""
    if not found:
        stop = pytest.fail if os.environ.get("PAL_REQUIRE_BROWSER") else pytest.skip
        stop(f"{what} is missing, so this part of the annotation page is not tested")
    return found


def program(*names):
    path = os.pathsep.join([str(TOOLS / "gecko/bin"), os.environ.get("PATH", "")])
    return require(names[0], next(filter(None, (shutil.which(n, path=path) for n in names)), None))


def eventually(read, wanted=True):
    """Waits until `read()` gives what is wanted or, by default, anything true."""
    end = time.monotonic() + PATIENCE
    while not ((found := read()) if wanted is True else (found := read()) == wanted):
        assert time.monotonic() < end, f"{found!r} never became {wanted!r}"
        time.sleep(0.02)
    return found


def middle(box, share=0.5):
    return box["x"] + share * box["width"], box["y"] + box["height"] / 2


class Page:
    """A subclass has `run`, `key`, `mouse`, `visit`, `reload` and `type`."""

    def open(self, address):
        self.visit(address)
        self.see("#progress", "answered")
        self.settle()

    def open_document(self, address, name=""):
        self.open(address)
        self.click(".document-row", name)
        self.box("#text .token")
        self.settle()

    def texts(self, selector):
        return self.run(_TEXTS, selector)

    def text(self, selector):
        return " ".join(self.texts(selector))

    def see(self, selector, part):
        eventually(lambda: part if part in (text := self.text(selector)) else text, part)

    def settle(self):
        """Waits until nothing is being saved, and the sentence may be answered."""
        eventually(lambda: self.run("() => !document.body.matches('.busy, .settling')"))

    def press(self, *keys, then=None):
        """At a person's pace, where that matters. `then` is the progress to wait for."""
        for key in keys:
            self.key(key)
            if key.lower().split("+")[-1] in ("u", "z", "b", "enter", "s", "escape"):
                time.sleep(0.2)
            self.settle()
        if then:
            eventually(lambda: self.text("#progress"), then)
            self.settle()

    def box(self, selector, text=""):
        return eventually(lambda: self.run(_BOX, [selector, text]))

    def word(self, word, scope="#editor", number=0):
        return self.run(_WORD, [scope, word, number])

    def click(self, selector, text="", count=1):
        self.mouse([middle(self.box(selector, text))], count=count)

    def click_word(self, word, scope="#editor", count=1):
        self.mouse([middle(self.word(word, scope))], count=count)

    def drag(self, first, last, scope="#editor"):
        self.mouse([middle(self.word(word, scope)) for word in (first, last)])

    def chunks(self, scope="#editor"):
        return [tuple(chunk) for chunk in self.run(_CHUNKS, scope)]

    def select(self, selector, value):
        self.box(selector)
        eventually(lambda: self.run(_SELECT, [selector, value]))

    def said(self, scope="#editor"):
        """Each mention's words, with its type and its signs."""
        return self.run(_SAID, scope)

    @property
    def tokens(self):
        return tuple(self.texts("#editor .focus .token, .alternative:first-child .token"))


class Chromium(Page):
    def __init__(self, page):
        self.page, self.errors = page, []
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.run, self.visit, self.reload = page.evaluate, page.goto, page.reload
        self.key, self.type = page.keyboard.press, page.keyboard.insert_text

    def mouse(self, points, count=1):
        mouse = self.page.mouse
        if len(points) == 1:
            return mouse.click(*points[0], click_count=count)
        mouse.move(*points[0])
        mouse.down()
        mouse.move(*points[1], steps=3)
        return mouse.up()


class Firefox(Page):
    def __init__(self, driver):
        self.driver, self.visit, self.reload = driver, driver.get, driver.refresh

    def _actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.driver, duration=10)

    def run(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})(arguments[0])", argument)

    def key(self, key):
        from selenium.webdriver import Keys

        names = {"Enter": "RETURN"} | {f"Arrow{way}": way.upper() for way in _WAYS}
        *held, last = (
            name if len(name) == 1 else getattr(Keys, names.get(name, name.upper()))
            for name in key.split("+")
        )
        actions = self._actions()
        for name in held:
            actions.key_down(name)
        actions.send_keys(last)
        for name in held:
            actions.key_up(name)
        actions.perform()

    def type(self, text):
        self._actions().send_keys(text).perform()

    def mouse(self, points, count=1):
        actions = self._actions().w3c_actions
        pointer, (first, *rest) = actions.pointer_action, ((round(x), round(y)) for x, y in points)
        pointer.move_to_location(*first)
        for _ in range(count):
            pointer.pointer_down()
            for point in rest:
                pointer.move_to_location(*point)
            pointer.pointer_up()
        actions.perform()
