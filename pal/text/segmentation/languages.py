"""What differs between languages: sentencex's abbreviations, and what it lacks."""

from dataclasses import dataclass

import sentencex


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# It gives any other language the rules of a related one, or of English, and does not say so.
_IN_SENTENCEX = _words(
    "am ar bg bn ca da de el en es fi fr gu hi hy it ja kk kn ml mr my nl pa pl pt ru sk ta te uk"
)
_WITHOUT_ABBREVIATIONS = _words("ko zh")

# Names bring these with them into text of any language.
_TITLES = _words("Dr Mr Mrs Ms Prof")
_IN_NAMES = _TITLES | _words("Co Corp Inc Jr Ltd Mt St")


@dataclass(frozen=True)
class Language:
    code: str
    leading: frozenset[str] = frozenset()  # abbreviations that lead up to something, as Dr. does
    trailing: frozenset[str] = frozenset()  # those that may end a sentence, as etc. does
    openers: frozenset[str] = frozenset()  # words that begin a sentence rather than a surname
    asks_sentencex: bool = True
    stops: str = ""  # besides Unicode's sentence terminals
    spaced_quote: str = ""  # closes a quotation although a space comes before it
    elides: bool = False  # l'eau is two tokens
    inflects_with_colon: bool = False  # USA:s is one token
    suffix: str = ""  # a pattern for the endings that are tokens of their own

    def abbreviates(self, word: str) -> bool:
        """Whether a full stop after the word can be part of it."""
        return (
            word in _IN_NAMES
            or word.lower() in self.leading
            or word.lower() in self.trailing
            or self._sentencex_goes_on(word, "Name")
        )

    def goes_on(self, word: str, following: str) -> bool:
        """Whether a sentence goes on past the word and a full stop, when a capital follows."""
        if word in _TITLES or word.lower() in self.leading:
            return True
        if (word in _IN_NAMES and self.code != "en") or self._is_initial(word):
            return following not in self.openers
        return word.lower() not in self.trailing and self._sentencex_goes_on(word, following)

    def _is_initial(self, word: str) -> bool:
        return bool(self.openers) and word.isupper() and all(len(x) == 1 for x in word.split("."))

    def _sentencex_goes_on(self, word: str, following: str) -> bool:
        # Shown whole texts, it would let a stray bracket or quote swallow the sentences after it.
        if not self.asks_sentencex:
            return False
        sample = f"a {word}. {following} a".encode(errors="replace").decode()  # no lone surrogate
        return len(sentencex.segment(self.code, sample)) == 1


_KOREAN_PARTICLES = (
    "은|는|이|가|을|를|의|와|과|도|만|"
    "(?:에서|에게|한테|께서|에|으로|로|부터|까지|보다|처럼)[는도의]?"
)

_LANGUAGES = (
    Language("ca", elides=True),
    Language("el", stops=";\u037e"),
    Language("en", trailing=_words("approx"), suffix="['’]s"),
    Language(
        "es",
        leading=_words("apdo av avd avda carr col cra crta ctra dpto edf edif pza pº sta sto urb"),
        openers=_words("Al Ante Con Durante El En Es La Las Los No Por Se Sin Su Tras Un Una"),
    ),
    Language("fi", inflects_with_colon=True),
    Language(
        "fr",
        leading=_words("mgr mlle mme pr ste"),
        openers=_words("Au Ce Cette Dans Elle Elles En Il Ils Je La Les Mais Nous On Pour Un Une"),
        spaced_quote="»",
        elides=True,
    ),
    Language("hi", leading=_words("डॉ डा प्रो श्री पं स्व कु")),
    Language("hy", stops=":"),
    Language("it", elides=True),
    Language("ko", suffix=rf"(?<=\p{{Hangul}}{{2}})(?:{_KOREAN_PARTICLES})"),
    Language("my", stops="၏"),
    Language(
        "sv",
        leading=_words(
            "alt ang avd bl.a ca d.v.s doc dr dvs enl ev ex exkl f.d fig fr.o.m inkl jfr kap kl "
            "leg nr p.g.a pga prof resp s.k sid ssk t.ex t.o.m tel ung"
        ),
        trailing=_words("etc forts kr mdr milj mkr osv pat st tabl"),
        openers=_words(
            "Att De Den Det Detta Du Då Där Efter En Ett För Han Hon I Jag Man Men Nu När Och Om "
            "På Sedan Så Under Vi Vid"
        ),
        asks_sentencex=False,  # it would use English's list, which has Swedish words in it
        inflects_with_colon=True,
    ),
    Language("tr", suffix=r"['’]\p{Ll}+"),
)


def language_of(code: str) -> Language:
    """Find the language with this code, whatever its case, region or script: pt_BR is pt."""
    base = code.replace("_", "-").partition("-")[0].lower()
    return next((known for known in _LANGUAGES if known.code == base), Language(base))


def has_rules(language: str) -> bool:
    """Whether the language's sentences are split by its own abbreviations, or need none."""
    known = language_of(language)
    return known.code in _IN_SENTENCEX | _WITHOUT_ABBREVIATIONS or bool(known.leading)
