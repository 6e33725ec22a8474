"""The reader of web pages beside a browser, on random pages with random stylesheets."""

import os
import re
from itertools import count
from random import Random

from tests.formats.readers.reading import read

PAGES = int(os.environ.get("PAL_RANDOM_PAGES", "150"))
# The reader takes no page to be blank.
SHOWN = "style='display: block !important; visibility: visible !important'"
WORD = re.compile("w[0-9]+")
TAGS = ["div", "span", "p", "b", "em", "section"]
PARTS = [".a", ".b", ".C", "#i", "[title]", "[title^=t]", ":first-child", ":nth-child(2n)"]
PARTS += [":not(.a)", ":is(.b, #i)", ":where(.a)", ":has(> .b)", ":last-of-type", ":lang(sv)"]
PARTS += [":hover", ":not(:target)", ":nth-child(1 of .a)", ":only-child", ":-moz-focusring"]
DECLARATIONS = [f"display:{v}" for v in ("none", "block", "inline", " NONE", "flex", "odd")]
DECLARATIONS += [f"display:{v}" for v in ("contents", "inherit", "unset", "revert", "list-item")]
DECLARATIONS += [f"visibility:{v}" for v in ("hidden", "visible", "collapse", "inherit", "initial")]
DECLARATIONS += ["color:red", "/* display:none */", "position:absolute", "*display:none"]
AROUND = ["@media print", "@media screen", "@media not print", "@media (max-width: 40em)"]
AROUND += ["@media only screen and (min-width:700px), print", "@media (600px < width <= 2000px)"]
AROUND += ["@supports (display: grid)", "@supports not (display: grid)", "@layer x", "@layer y.z"]
AROUND += ["@layer y", "@layer", "div", ".a", "@keyframes k"]


def declarations(draw):
    chosen = draw.sample(DECLARATIONS, draw.randint(1, 2))
    return ";".join(each + " !important" * (draw.random() < 0.2) for each in chosen)


def selector(draw):
    compounds = (draw.choice([*TAGS, *[""] * 6]) + draw.choice(PARTS) for _ in range(2))
    last, *others = list(compounds)[: draw.randint(1, 2)]
    return "".join(other + draw.choice([" ", ">", " + ", "~", ", "]) for other in others) + last


def rule(draw):
    if draw.random() < 0.35:
        return f"{draw.choice(AROUND)} {{ {rule(draw)} }}"
    return f"{selector(draw)} {{ {declarations(draw)} }}"


def elements(draw, words, depth):
    markup = ""
    for _ in range(draw.randint(1, 3)):
        attributes = ["class=a", "class='b C'", "class=c", "id=i", "title=tip", "lang=sv-FI"]
        attributes += ["lang=en", "hidden", f"style='{declarations(draw)}'"]
        tag, chosen = draw.choice(TAGS), " ".join(draw.sample(attributes, draw.randint(0, 2)))
        inside = elements(draw, words, depth - 1) if depth else ""
        markup += f"<{tag} {chosen}>{next(words)}{inside}{f'</{tag}>' * (draw.random() < 0.9)}"
    return markup + next(words)


def test_a_page_has_the_words_that_a_browser_shows(chromium, tmp_path):
    with chromium.new_page(viewport={"width": 1_280, "height": 800}) as browser:
        for seed in range(PAGES):
            draw = Random(seed)
            rules = " ".join(rule(draw) for _ in range(draw.randint(1, 8)))
            body = elements(draw, (f"w{n}" + draw.choice(["", " "]) for n in count()), 2)
            page = "<!doctype html>" * (seed % 2)
            page += f"<html {SHOWN}><style>{rules}</style><body {SHOWN}>{body}"
            if has_plain_gaps := seed % 3 == 0:  # innerText has gaps of its own for these two
                page = (
                    page.replace("visibility", "color")
                    .replace("<p ", "<ul ")
                    .replace("/p>", "/ul>")
                )
            browser.set_content(page)
            result = read(tmp_path, "a.html", page)
            text, shown = "".join(s.text for s in result.sources), browser.inner_text("body")
            assert WORD.findall(text) == WORD.findall(shown), page
            assert ("hidden text" in result.notes) == (text.count("w") < len(WORD.findall(body)))
            if has_plain_gaps:
                assert text.split() == shown.split(), page
