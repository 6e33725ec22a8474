"""Free text in an .ann file, where a line break, a tab or a space would end its field.

Each stands as its sign from Unicode's Control Pictures: a line feed as ␊, and a tab as ␉.
"""

_SIGNS = {control: chr(0x2400 + ord(control)) for control in "\t\n\v\f\r\x1c\x1d\x1e"}
_SIGNS["\x85"] = "␤"
_EMPTY = "␀"
_TO_SIGNS = str.maketrans(_SIGNS | {"\u2028": "␊", "\u2029": "␊"})
_FROM_SIGNS = str.maketrans(
    {sign: character for character, sign in _SIGNS.items()} | {"␠": " ", _EMPTY: ""}
)


def as_field(text: str) -> str:
    """Return a note or a link's name with signs for its line breaks and tabs."""
    return text.translate(_TO_SIGNS)


def as_word(text: str) -> str:
    """Return a link's id or an attribute's value as one word, which is never empty."""
    return (
        "".join("␠" if character.isspace() else character for character in as_field(text)) or _EMPTY
    )


def restored(field: str) -> str:
    """Return the text that `as_field` or `as_word` was given."""
    return field.translate(_FROM_SIGNS)
