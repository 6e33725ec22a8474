"""The fonts that draw a symbol in a letter's place, so that µg is stored as mg."""

SYMBOL_FONTS = {
    "Symbol": dict(
        zip(
            "abcdefghiklmnpqrstuwxyzDFGLPQSWY£¥¬\xad®¯°±³´·¸¹»",
            "αβχδεφγηικλμνπθρστυωξψζΔΦΓΛΠΘΣΩΨ≤∞←↑→↓°±≥×•÷≠≈",
            strict=True,
        )
    )
    | {same: same for same in " \xa0\t\n0123456789!#%&()+,-./:;<=>?[]"},
    "Wingdings": dict(zip(" o¨ýþûü§ßàáâ", " ☐☐☒☑✗✓▪←→↑↓", strict=True)),
}
_SYMBOL_RANGE = 0xF000  # Word may add this to such a character's number


def symbols(text: str, font: str) -> str:
    """What a font of symbols draws for the text."""
    known = SYMBOL_FONTS.get(font, {})
    places = (ord(each) & ~_SYMBOL_RANGE if each >= "\uf000" else ord(each) for each in text)
    return "".join(
        known.get(chr(place), "\ufffd") if place < 256 else character
        for place, character in zip(places, text, strict=True)
    )
