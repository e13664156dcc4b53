"""Comments on the lines of a diff, and the one text in which they reach an agent."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from ..errors import Refusal
from ..text import counted, one_line, plain

MAX_REVIEW = 100_000
"""Characters in all."""


class LineComment(BaseModel):
    path: str = Field(min_length=1, max_length=5000)
    side: Literal["old", "new"]
    line: int = Field(gt=0)
    code: str
    """That line, or the beginning of a very long one."""
    text: str
    commit: str = Field("", pattern="^[0-9a-f]{0,64}$")
    """Of the version that the line's number counts in. Empty for a worktree."""
    part: str = ""
    """The piece of work whose diff was open."""


def review_text(words: str, comments: Sequence[LineComment]) -> str:
    comments = sorted((each for each in comments if each.text.strip()), key=lambda each: (each.path, each.line))
    heading = f"{counted(len(comments), 'comment')} on lines:" if comments else ""
    text = "\n\n".join(filter(None, [words.strip(), heading, *map(_comment_text, comments)]))
    if len(text) > MAX_REVIEW:
        raise Refusal(f"your words and comments have {len(text):,} characters, of {MAX_REVIEW:,}", "shorten some")
    return plain(text)


def words_of(review: str) -> str:
    """What stands before its comments on lines."""
    return re.split(r"\n\n[\d,]+ comments? on lines:\n\n", review, maxsplit=1)[0]


def _comment_text(comment: LineComment) -> str:
    where = [f"{comment.side} side", comment.commit and f"at {comment.commit[:8]}", one_line(comment.part)]
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", comment.code)))
    place = f"`{one_line(comment.path, 5000)}:{comment.line}` ({', '.join(filter(None, where))})"
    return "\n".join([place, fence, comment.code, fence, comment.text.strip()])
