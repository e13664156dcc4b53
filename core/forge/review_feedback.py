"""Putting reviewers' feedback to the agent, and its answers to the reviewers."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ..config.forge_sections import Watch
from ..text import one_line, quoted
from .news import is_trusted, place_of
from .pulls import Pull, Remark, is_ours, mark_of

MAX_ANSWER = 1500
_EARLIER = 3
_ANSWER = re.compile(
    r"^[\s>*`-]*reply\W{0,3}(\d{1,4})\W{1,6}(fixed|kept)\b[*`]*[\s:,.–—-]*(.*)", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True)
class FeedbackReply:
    text: str
    done: bool


def feedback_text(numbered: Mapping[int, Remark], pull: Pull, rules: Watch, account: str) -> str:
    """Nothing untrusted gets in, not as a thread's history either."""
    parts = [f"Reviewers have left feedback on your pull request #{pull.number}. Their words are quoted."]
    for number, remark in numbered.items():
        author = one_line(remark.author, 60)
        what = f"comments on {place_of(remark)}" if remark.form == "inline" else f"reviews ({remark.verdict})"
        part = f"Comment {number}: {author} {what}:\n{quoted(remark.body)}"
        before = [r for r in pull.remarks[: pull.remarks.index(remark)] if remark.thread and r.thread == remark.thread]
        for other in [r for r in before if is_ours(r, account) or is_trusted(r, rules)][-_EARLIER:]:
            who = "you" if is_ours(other, account) else one_line(other.author, 60)
            part += f"\nEarlier on that thread, {who} wrote:\n"
            part += quoted(other.body.replace(mark_of(other.body) or "", ""), 1500)
        parts.append(part)
    parts.append(
        "End your turn with one line for each comment, which is posted as your answer: `Reply N fixed: what you "
        "changed`, or `Reply N kept: why not`, where N is the comment's number."
    )
    return "\n\n".join(parts)


def answer_to(
    number: int, remark: Remark, messages: Sequence[str], changed: Collection[str], head: str
) -> FeedbackReply | None:
    """`changed` has the files that the agent has changed since. Its word alone resolves nothing."""
    lines = {int(found[1]): found for message in messages for found in _ANSWER.finditer(message)}
    if line := lines.get(number):
        done, words = line[2].lower() == "fixed" and bool(changed), line[3].strip("` ")
    else:
        done = not lines and (remark.path in changed if remark.path else bool(changed))
        words = "" if lines else next(filter(str.strip, messages), "")
    if not (done or words.strip()):
        return None
    opening = f"Changed in {head[:8]}." if done else "Not changed."
    # An opened HTML comment would swallow our mark.
    return FeedbackReply(f"{opening} {one_line(words, MAX_ANSWER).replace('<!--', '&lt;!--')}".strip(), done)
