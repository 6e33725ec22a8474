"""Superscripts and subscripts as plain text."""

import re

# Figures and signs, and letters that stand alone. "nd" and "st" read well as they are.
_SUPERSCRIPT = re.compile(r"(?:[-+−–=,.() 0-9*†‡§]|[a-pr-z](?![a-z]))+")
_FIGURES = str.maketrans("0123456789+-−–‐‑", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁻⁻")
_RAISED = _FIGURES | str.maketrans("=()abcdefghijklmnoprstuvwxyz", "⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ")
_RINGS = ("◦", "∘", "○")  # which, once raised, stand for a degree sign
LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_EDGE = "\ufdd0"  # no character: it marks a script until `settled` sees what stands beside it
_POWER = "\ufdef"  # the same, for letters that cannot be raised
# Of ordinals in some languages, and of a trade mark
_ENDINGS = "st|nd|rd|th|ers?|[èe]?res?|i?[èe]mes?|n?de|s?te|[dmnrtv][ao]|[aeo]s|tm"
_EXPONENT = re.compile(rf"(?i)(?!(?:{_ENDINGS})\b)[-−+(]?[^\W\d_ºª]")
_AFTER_NUMBER = re.compile(rf"(?<=[0-9)]){_POWER}")
_JOINING_NUMBERS = re.compile(rf"(?<=[0-9]){_EDGE}[0-9]+{_EDGE}|{_EDGE}[0-9]+{_EDGE}(?=[0-9])")
_NOTE_AFTER_WORD = re.compile(rf"(?<=[^\W\d]{{3}}){_EDGE}(?=[ᵃᵇᶜᵈᵉᶠᵍ])")


def raised(text: str) -> str:
    """A superscript as plain text, in which 10⁹ must not become 109."""
    if text.strip() in _RINGS:
        return text.replace(text.strip(), "°")
    if not _SUPERSCRIPT.fullmatch(text):
        if text.lstrip().startswith("["):
            return text
        return _POWER * bool(_EXPONENT.match(text)) + text.translate(_FIGURES)
    return _EDGE * text[0].isalpha() + text.translate(_RAISED)


def lowered(text: str) -> str:
    """A subscript as people type it, as in CO2, unless that would join two numbers."""
    return re.sub("[0-9]+", rf"{_EDGE}\g<0>{_EDGE}", text)


def settled(text: str) -> str:
    """The text once its superscripts and subscripts are seen beside their neighbours."""
    if _POWER in text:
        text = _AFTER_NUMBER.sub("^", text).replace(_POWER, "")
    if _EDGE not in text:
        return text
    text = _JOINING_NUMBERS.sub(lambda figure: figure[0].translate(LOWERED), text)
    return _NOTE_AFTER_WORD.sub(" ", text).replace(_EDGE, "")


BY_ALIGNMENT = {"superscript": raised, "subscript": lowered}  # as Word and Excel name them
