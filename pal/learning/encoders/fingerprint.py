"""Telling pretrained models apart by the content of their files, wherever those lie."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from xxhash import xxh3_128

from pal.formats.files import byte_blocks
from pal.learning.encoders import folder as layout


@dataclass(frozen=True)
class Fingerprint:
    """The digest of each file that a model's vectors depend on, by the file's name."""

    digests: dict[str, str]

    @classmethod
    def of(cls, folder: Path, weights: bool = True) -> "Fingerprint":
        files = layout.files_in(folder)
        names = layout.model_files(files) if weights else layout.tokenizer_files(files)
        return cls({name: _digest(folder / name) for name in names})

    @property
    def key(self) -> str:
        """One digest for all the files."""
        return xxh3_128(ascii(sorted(self.digests.items())).encode()).hexdigest()

    def mismatch(self, folder: Path) -> str | None:
        """Say how the folder's model differs, if it does. The weights are read last."""
        try:
            names = layout.model_files(layout.files_in(folder))
            optional = layout.REPEATED_IN_TOKENIZER if layout.TOKENIZER in self.digests else ()
            for name in names:
                if name not in self.digests and name not in optional:
                    return f"it has {name}, which the encoder did not have"
            for name in self.digests:
                if name not in names and name not in optional:
                    return f"it has no {name}"
            for name in names:
                if name in self.digests and _digest(folder / name) != self.digests[name]:
                    return f"its {name} differs"
        except OSError as error:
            return f"it cannot be read ({error.strerror})"
        return None


def _digest(path: Path) -> str:
    """Return a file's digest. A process reads the file only once, unless it changes."""
    facts = path.stat()
    # A copy may keep the size and the time of modification, but not the time of change.
    version = facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
    return _read_digest(path, version)


@lru_cache(maxsize=1_024)
def _read_digest(path: Path, version: tuple[int, ...]) -> str:
    """Hash a file against mix-ups, not forgery, so with XXH3: ten times SHA-256's speed."""
    digest = xxh3_128()
    for block in byte_blocks(path):
        digest.update(block)
    return digest.hexdigest()
