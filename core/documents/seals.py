"""A last line by which a file that laneherd wrote shows whether anyone has edited it since."""

from typing import Literal

from ..hashes import short_hash

SealState = Literal["absent", "ours", "edited"]


def sealed(text: str, comment: str = "# {}") -> str:
    """`comment` is how the file's format writes one."""
    return text + comment.format(f"While this digest fits, laneherd may replace the file: {_digest(text)}") + "\n"


def seal_state_of(text: str | None) -> SealState:
    """A file that someone else wrote counts as edited."""
    if text is None:
        return "absent"
    body, _, seal = text.rstrip().rpartition("\n")
    return "ours" if _digest(body) in seal else "edited"


def _digest(text: str) -> str:
    return short_hash("\n".join(text.strip().splitlines()))
