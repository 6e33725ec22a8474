import random
import re
import string
import time
import unicodedata

import pytest

from pal.text.folding import words_of
from pal.text.masking import Ground, Mask, redacted, settle
from pal.text.mentions import Mentions, ordinary_words
from tests.helpers import sentence

MARKED, LIKELY, POSSIBLE = Ground
ORDINARY = {"will", "young", "the", "of", "a", "by", "seen", "today", "annual", "brat", "nurse"}
BREAKS = [
    *(hyphen + end for hyphen in "-\u2010\u2011\u2013\xad\xac" for end in ("\n", "\r\n", " \n\t")),
    *"\xad\u200b\u200c\u200d\u2060\ufeff\u034f\ufe0f\u202c\u3164-",
]


def elsewhere(phrase, text, ground=MARKED):
    mentions = Mentions(ORDINARY)
    mentions.learn(phrase, [Mask(0, len(phrase), "NAME", ground)])
    return redacted(text, settle(text, list(mentions.find(text))))


@pytest.mark.parametrize(
    ("phrase", "text", "expected"),
    [
        ("José Pérez", "JOSE\nPEREZ, pérez's, Pe\u0301rez’", "[NAME], [NAME]'s, [NAME]’"),
        ("Will Smith", "Will Smith will come, smith_2", "[NAME] will come, [NAME]_2"),
        ("Will Young", "Young, Will; the young", "[NAME]; the young"),
        ("Søren Łaska", "LASKAS, Soren", "[NAME], [NAME]"),
        ("Ines Bratt", "Ｂｒａｔｔ, 𝐁𝐫𝐚𝐭𝐭, Ⓑratt, B R A T T", "[NAME], [NAME], [NAME], [NAME]"),
        ("Ines Bratt", "scanInesBratt04.png", "scan[NAME]04.png"),
        ("Ines Bratt", "ibratt@example.org, brattines", "[NAME]@example.org, [NAME]"),
        ("Ines Bratt", "a Bratt, a Br4tt, Brаtt", "a [NAME], a [NAME], [NAME]"),
        ("Ines Bratt", "seen by Ines Brat", "seen by [NAME]"),
        ("Ines Holm-\nqvist", "Holmkvist", "[NAME]"),
        ("Holmqvist", "H o l m k v i s t, a olmqvist", "[NAME], a [NAME]"),
        ("InesBratt", "Bratt", "[NAME]"),
        ("O'Dea", "ODea, Oʼdea", "[NAME], [NAME]"),
        ("Ann Lee", "alee, leeann, nurselee, Lea", "[NAME], [NAME], [NAME], [NAME]"),
        ("Bo Ng", "Ng, N\xadg, ngbo", "[NAME], [NAME], [NAME]"),
        ("12/03/1961", "12-03-1961: 12 mg since 1961", "[NAME]: 12 mg since [NAME]"),
        ("555 0142 77", "55 50 14 27 7; 0046555014277", "[NAME]; [NAME]"),
        ("+46 555 014 277", "555014277, ５５５-０１４２７７, ٥٥٥٠١٤٢٧٧", "[NAME], [NAME], [NAME]"),
        ("8841207", "8841270", "[NAME]"),
        ("王小明", "患者王小明今天，王小\n明，王晓明", "患者[NAME]今天，[NAME]，[NAME]"),
        ("ヤマダ", "はﾔﾏﾀﾞさん、ヤマタ\u3099さん", "は[NAME]さん、[NAME]さん"),
        ("สมชาย", "คุณสม\u200bชายมา", "คุณ[NAME]มา"),
        ("김민수", "김민수는 왔다", "[NAME] 왔다"),
        ("محمد", "مُحَمَّد، محـمد، لمحمد", "[NAME]، [NAME]، [NAME]"),
    ],
)
def test_other_mentions_are_found_however_they_are_written(phrase, text, expected):
    assert elsewhere(phrase, text) == expected


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("M", "5 m"),
        ("Li", "Lisa, l i"),
        ("Ann Lee", "annual planning, and sleep"),
        ("Bratt", "the brat, Brass, zebra ttl"),
        ("12", "1.2, 1-2, 120, 13"),
        ("1961", "219614, 1962"),
        ("王明", "王医生说明"),
    ],
)
def test_a_likeness_by_chance_is_left(phrase, text):
    assert elsewhere(phrase, text) == text


def test_an_ordinary_word_is_sought_alone_only_if_a_person_has_marked_it():
    assert [elsewhere("Will", "Will", ground) for ground in Ground] == ["[NAME]", "Will", "Will"]
    assert elsewhere("of Quill", "of the Quill", POSSIBLE) == "of the [NAME]"


def test_a_mere_suspect_is_found_when_broken_but_not_when_glued_or_misspelt():
    assert elsewhere("Quill", "Qu-\nill, quills, Quell", POSSIBLE) == "[NAME], quills, Quell"


def test_words_are_ordinary_if_annotators_mostly_leave_them_unmarked():
    texts = ["[NAME Will] will , will", "[NAME Lee] [NAME Lee] Lee Lee once", "[DRUG zole] zole"]
    assert ordinary_words(map(sentence, texts), {"NAME"}) == {"will", "zole"}


def any_name(chance, shortest=4):
    letters = chance.choices(string.ascii_lowercase + "éöñ", k=chance.randint(shortest, 12))
    return "".join(letters).title()


def misspelt(chance, name):
    at, new = chance.randrange(len(name) - 1), chance.choice(string.ascii_lowercase)
    left, this, right = name[:at], name[at], name[at + 1 :]
    middle = chance.choice([new + right, right, new + this + right, right[0] + this + right[1:]])
    return left + middle


def glued(chance, name):
    return chance.choice(["dr", "x", "seenby", ""]) + name.lower() + chance.choice(["s", "report"])


def disguised(chance, name):
    """The name, perhaps misspelt or glued, then broken, and in another case or Unicode form."""
    name = chance.choice([misspelt, glued, lambda _, name: name])(chance, name)
    for at in sorted(chance.sample(range(1, len(name)), chance.randint(0, 2)), reverse=True):
        name = name[:at] + chance.choice(BREAKS) + name[at:]
    wide = {ord(letter): ord(letter) + 0xFEE0 for letter in string.ascii_letters}
    forms = name, name.upper(), name.translate(wide), unicodedata.normalize("NFD", name)
    return chance.choice(forms)


def test_no_disguise_of_a_name_leaves_it_readable():
    chance = random.Random(0)
    for _ in range(3000):
        first, last = any_name(chance), any_name(chance)
        mention = disguised(chance, last)
        masked = elsewhere(f"{first} {last}", f"1: {mention}; 2")
        # A break may part the name from what was glued to it, or from a letter that was added.
        remains = "1(dr|s|se|see|seen|seenb|seenby|.)?(name)+(report|eport|port|ort|rt|.)?2"
        assert re.fullmatch(remains, "".join(words_of(masked))), (last, mention, masked)


def test_the_time_of_a_search_hardly_grows_with_the_number_of_names():
    chance = random.Random(0)
    text = " ".join(f"Clinic {any_name(chance, 2)}" for _ in range(3000))

    def seconds(count):
        mentions = Mentions(())
        for _ in range(count):
            name = f"Clinic {any_name(chance)}"
            mentions.learn(name, [Mask(0, len(name), "NAME", MARKED)])
        began = time.process_time()
        assert sum(1 for _ in mentions.find(text)) >= 3000
        return time.process_time() - began

    assert seconds(5000) < 10 * seconds(50)
