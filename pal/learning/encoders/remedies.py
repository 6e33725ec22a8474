"""The messages for an encoder that is not here, with the commands that bring it."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from pal.errors import PalError

INSTALL_EXTRA = "In PAL's folder, run: pip install '.[encoder]'"
USUAL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


class UnknownMarksError(PalError):
    """A model of format 1 or 2 has no record of whether its encoder saw where words start."""


def absent(
    name: str,
    is_folder: bool,
    files: Sequence[str],
    revision: str | None = None,
    mismatches: Mapping[Path, str] | None = None,
) -> PalError:
    """Make the error for a missing encoder. `mismatches` says why each namesake was refused."""
    lines = [f"This model needs the encoder {name}, which is not on this machine."]
    if mismatches:
        lines = [
            f"This model needs the encoder {name} as it was in training. What is here is another:",
            *(f"  {folder}: {cause}" for folder, cause in mismatches.items()),
        ]
    if is_folder:
        lines.append(
            "Put the folder that the model was trained with beside the model's file or in the "
            "folder that you run PAL in, or train the model again."
        )
        if revision:
            lines.append(
                f"That folder came from Hugging Face. If its name there is not {name}, put that "
                f"after `download`:\n  {_command(name, files, revision, '--local-dir', name)}"
            )
    else:
        # The client takes a file that it has for sound, so a damaged one must be forced out.
        is_damaged = any(folder.name == revision for folder in mismatches or ())
        command = _command(name, files, revision, *["--force-download"] * is_damaged)
        lines += [f"To download it, run:\n  {command}", how_to_carry(name, files, revision)]
    return PalError("\n".join(lines))


def ambiguous(name: str, files_by_revision: Mapping[str, Sequence[str]]) -> PalError:
    """Make the error for a model with no digests, where the cache has several revisions."""
    commands = (
        f"  {_command(name, files, revision, '--local-dir', name)}"
        for revision, files in files_by_revision.items()
    )
    heading = (
        f"This machine has several revisions of {name}, and this older model does not say which "
        "it was trained on. Run the right one of these commands, and then save the model again "
        "with pal tag --model OLD --save-model NEW. Or train it again."
    )
    return PalError("\n".join([heading, *commands]))


def how_to_carry(name: str, files: Sequence[str] = USUAL_FILES, revision: str | None = None) -> str:
    return (
        "If this machine has no network, run this on one that has:\n"
        f"  {_command(name, files, revision, '--local-dir', name)}\n"
        f"Then copy the folder {name.partition('/')[0]} into the folder that you run PAL in. "
        "See docs/encoders.md."
    )


def _command(name: str, files: Sequence[str], revision: str | None, *options: str) -> str:
    at_revision = ("--revision", revision) if revision else ()
    return shlex.join(("hf", "download", name, *files, *at_revision, *options))
