"""The largest input that PAL accepts. Past these, a file is almost surely in another format."""

TOKENS_IN_SENTENCE = 5_000
CHARACTERS_IN_TOKEN = 2_000
CHARACTERS_IN_LINE = 20_000  # of a column file
BYTES_IN_DOCUMENT = 50_000_000  # of raw text, or of a BRAT file
BYTES_IN_ARCHIVE = 2_000_000_000  # unpacked
TIMES_PACKED = 100  # real files shrink to a tenth or so
TRIALS_OF_SELECTORS = 50_000_000  # on the elements of a web page
TRIALS_PER_ELEMENT = 500  # if that comes to more
TYPES = 100
WORDS_IN_WINDOW = 20  # on each side of the current word

LONG_SENTENCE = (
    f"the sentence that starts here has more than {TOKENS_IN_SENTENCE:,} tokens. "
    "End each sentence with an empty line."
)
LONG_TOKEN = (
    f"a token may have at most {CHARACTERS_IN_TOKEN:,} characters. Put one token on each line."
)
LONG_LINE = (
    f"a line may have at most {CHARACTERS_IN_LINE:,} characters. Put one token on each line."
)

# Reading a project makes millions of objects and no cycles. Looking for some after every 700, as
# Python does, takes a third of the time.
OBJECTS_BETWEEN_COLLECTIONS = 10_000_000


def unpacked_bytes(packed: int) -> int:
    """The most that an archive of this size may unpack to."""
    return min(max(TIMES_PACKED * packed, BYTES_IN_DOCUMENT), BYTES_IN_ARCHIVE)
