from itertools import product

from pal.text.typos import TypoIndex

LETTERS = "abc"


def typos_of(word):
    cuts = [(word[:n], word[n:]) for n in range(len(word) + 1)]
    typos = {left + new + right[n:] for left, right in cuts for new in LETTERS for n in (0, 1)}
    typos |= {left + right[1:] for left, right in cuts}
    typos |= {left + right[1::-1] + right[2:] for left, right in cuts}
    return typos - {word}


def test_just_the_strings_that_are_one_typo_from_a_spelling_are_found():
    strings = ["".join(letters) for n in range(1, 7) for letters in product(LETTERS, repeat=n)]
    for spelling in (string for string in strings if 3 <= len(string) <= 5):
        index = TypoIndex()
        index.add(spelling)
        hits = {typed for typed in strings if any(index.search(typed, [0, len(typed)]))}
        assert hits == typos_of(spelling)


def test_a_stretch_runs_from_one_edge_to_another():
    index = TypoIndex()
    index.add("bratt")
    assert list(index.search("seebrettxbrett", [0, 3, 5, 8, 14])) == [(3, 8, "bratt")]
