"""Other wordings of a commit message, for a repository whose hook refuses it."""

import textwrap
from collections.abc import Sequence

MAX_SUBJECTS = 5
_WIDTH = 72


def subject_of(message: str) -> str:
    return message.partition("\n")[0]


def with_subjects(message: str, subjects: Sequence[str]) -> list[str]:
    """The message under each subject, with no long line in its body."""
    lines = message.split("\n")[1:]
    body = [
        textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
        for line in lines
    ]
    return ["\n".join([subject, *body]) for subject in subjects]


def conventional(subject: str, kind: str) -> str:
    """As Conventional Commits have it, and as commitlint's usual rules demand: short, and no capital at first."""
    first, space, rest = subject.partition(" ")
    return textwrap.shorten(f"{kind}: {first.lower()}{space}{rest}", _WIDTH, placeholder="").rstrip(".,:;")
