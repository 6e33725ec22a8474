import re

from hypothesis import given
from hypothesis import strategies as st

from pal.text.masking import Ground, Mask, StandIns, redacted, settle

MARKED, LIKELY, POSSIBLE = Ground


def mask(text, phrase, type_="NAME", ground=MARKED):
    return Mask(text.index(phrase), text.index(phrase) + len(phrase), type_, ground)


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


def test_a_stand_in_is_the_same_throughout_a_group():
    one, two = "Ann met Bo in Bo.", "Dr BO met ann and Cy."
    masks = [mask(one, "Ann"), mask(one, "Bo"), Mask(14, 16, "TOWN", MARKED)]
    guesses = [mask(two, "BO", ground=LIKELY), mask(two, "Dr BO", ground=POSSIBLE)]
    guesses += [mask(two, "ann", "TOWN", LIKELY), mask(two, "Cy")]
    settled = settle(one, masks), settle(two, guesses)
    stand_ins = StandIns([*settled[0], *settled[1]])
    assert redacted(one, settled[0], stand_ins) == "[NAME-1] met [NAME-2] in [TOWN-1]."
    assert redacted(two, settled[1], stand_ins) == "[NAME-2] met [NAME-1] and [NAME-3]."


def test_a_stand_in_is_the_same_however_a_name_is_broken_but_dates_stay_apart():
    phrases = "Ines Bratt", "InesBratt", "Ines Br\xadatt", "1/12/2020", "11/2/2020", "1-12-2020"
    text = ", ".join(phrases)
    settled = settle(text, [mask(text, phrase, "X") for phrase in phrases])
    assert redacted(text, settled, StandIns(settled)) == "[X-1], [X-1], [X-1], [X-2], [X-3], [X-2]"
