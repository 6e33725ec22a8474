"""Taking a text that comes in another Unicode form for the one that the project has."""

from msgspec.structs import replace

from pal.formats.sources import Source
from pal.project.documents import content_key
from pal.project.library import Library
from pal.text.forms import composed
from pal.text.segmentation import RUN
from pal.text.sentences import as_text


class Spellings:
    """How the project spells each text, name and group. The first spelling that comes stays."""

    def __init__(self, library: Library | None = None) -> None:
        self._library = library
        heads = [head for _, head in library.heads] if library else []
        self._keys = {head.key for head in heads}
        self._stored = {head.composed_key: head.key for head in heads if head.composed_key}
        self._new: dict[str, str] = {}  # the texts that are not in NFC, by their key in NFC
        names = (name for head in reversed(heads) for name in (head.name, head.group))
        self._names = {composed(name): name for name in names if not name.isascii()}

    def as_stored(self, source: Source) -> Source:
        """Return the source in the project's spelling, and keep any other as its `original`."""
        if not (source.name + source.group).isascii():
            name, group = (
                self._names.setdefault(composed(name), name) for name in (source.name, source.group)
            )
            source = replace(source, name=name, group=group)
        is_raw = source.text is not None
        content = source.text or as_text(sentence.tokens for sentence in source.sentences)
        if content.isascii() or (key := content_key(content, is_raw)) in self._keys:
            return source
        normal = composed(content)
        normal_key = key if normal == content else content_key(normal, is_raw)
        if not (stored := normal if normal_key in self._keys else self._unusual(normal_key)):
            self._keys.add(key)
            if normal_key != key:
                self._new[normal_key] = content
            return source
        if is_raw:  # it keeps its own spacing
            words = iter(RUN.findall(stored))
            stored = RUN.sub(lambda _: next(words), content)
        return replace(source.respelt(stored), original=content)

    def _unusual(self, normal_key: str) -> str:
        """Return the project's text with this key in NFC, if it has one in another form."""
        if self._library and normal_key in self._stored:
            return self._library.text(self._stored[normal_key]).content
        return self._new.get(normal_key, "")
