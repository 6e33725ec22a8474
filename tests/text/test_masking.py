import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal.text.masking import Ground, Mask, Mentions, StandIns, ordinary_words, redacted, settle
from tests.helpers import sentence

MARKED, LIKELY, POSSIBLE = Ground


def mask(text, phrase, type_="NAME", ground=MARKED):
    return Mask(text.index(phrase), text.index(phrase) + len(phrase), type_, ground)


def elsewhere(phrase, text, ground=MARKED, ordinary=("will", "the", "of")):
    mentions = Mentions(ordinary)
    mentions.learn(phrase, [mask(phrase, phrase, ground=ground)])
    return redacted(text, settle(text, list(mentions.find(text))))


@given(st.text("ab \n", max_size=20), st.data())
def test_all_that_any_mask_covers_goes_and_all_else_stays(text, data):
    edge = st.integers(0, len(text))
    rows = st.tuples(edge, edge, st.sampled_from("XY"), st.sampled_from(Ground))
    masks = [Mask(*sorted(row[:2]), *row[2:]) for row in data.draw(st.lists(rows, max_size=5))]
    kept = [c for n, c in enumerate(text) if not any(m.start <= n < m.end for m in masks)]
    assert re.findall("[ab]", redacted(text, settle(text, masks))) == [c for c in kept if c in "ab"]


def test_the_surest_and_outermost_mask_gives_the_type_and_neighbours_stay_apart():
    text = "Dr Ann Lee Bo at Lee Clinic\nOslo."
    masks = [mask(text, "Ann Lee"), mask(text, "Bo"), mask(text, "Lee Clinic", "PLACE")]
    masks += [Mask(17, 20, "NAME", MARKED), mask(text, "Dr Ann Lee Bo", ground=POSSIBLE)]
    masks.append(mask(text, "Clinic\nOslo", "PLACE", POSSIBLE))
    assert redacted(text, settle(text, masks)) == "[NAME] [NAME] at [PLACE]\n[PLACE]."


@pytest.mark.parametrize(
    ("phrase", "text", "expected"),
    [
        ("José Pérez", "JOSE\nPEREZ, pérez's, Perezoso", "[NAME], [NAME]'s, Perezoso"),
        ("Will Smith", "Will Smith will come, smith_2", "[NAME] will come, [NAME]_2"),
        ("12/03/1961", "12-03-1961: 12 mg since 1961", "[NAME]: 12 mg since [NAME]"),
        ("王小明", "患者王小明今天", "患者[NAME]今天"),
        ("Li", "Li and Lisa", "[NAME] and Lisa"),
        ("M", "5 m", "5 m"),
    ],
)
def test_other_mentions_are_found_however_they_are_written(phrase, text, expected):
    assert elsewhere(phrase, text) == expected


def test_an_ordinary_word_is_sought_alone_only_if_a_person_has_marked_it():
    assert [elsewhere("Will", "Will", ground) for ground in Ground] == ["[NAME]", "Will", "Will"]
    assert elsewhere("of Quill", "of the Quill", POSSIBLE) == "of the [NAME]"


def test_words_are_ordinary_if_annotators_mostly_leave_them_unmarked():
    texts = ["[NAME Will] will , will", "[NAME Lee] [NAME Lee] Lee Lee once", "[DRUG zole] zole"]
    assert ordinary_words(map(sentence, texts), {"NAME"}) == {"will", "zole"}


def test_a_stand_in_is_the_same_throughout_a_group():
    one, two = "Ann met Bo in Bo.", "Dr BO met ann and Cy."
    masks = [mask(one, "Ann"), mask(one, "Bo"), Mask(14, 16, "TOWN", MARKED)]
    guesses = [mask(two, "BO", ground=LIKELY), mask(two, "Dr BO", ground=POSSIBLE)]
    guesses += [mask(two, "ann", "TOWN", LIKELY), mask(two, "Cy")]
    settled = settle(one, masks), settle(two, guesses)
    stand_ins = StandIns([*settled[0], *settled[1]])
    assert redacted(one, settled[0], stand_ins) == "[NAME-1] met [NAME-2] in [TOWN-1]."
    assert redacted(two, settled[1], stand_ins) == "[NAME-2] met [NAME-1] and [NAME-3]."
