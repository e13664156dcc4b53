"""What a task or a ticket is told about its work."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from ..inbox.chat_text import harmless
from ..text import one_line, quoted

Stage = Literal["started", "published", "merged", "released", "cancelled"]
Phase = Literal["planning", "working", "blocked", "review", "stopped"]
LABEL = "laneherd:"
MAX_NOTE = 3000
_DOING: dict[Phase, str] = {
    "planning": "An agent is writing its plan.",
    "working": "An agent is working on it.",
    "blocked": "It waits for a person.",
    "review": "It is being checked and reviewed.",
    "stopped": "Its lane has stopped, and its work is kept.",
}


class Posting(BaseModel):
    """A state and no change, so that telling it twice or late does no harm."""

    model_config = ConfigDict(frozen=True)

    stage: Stage
    phase: Phase | None = None
    """None once the ticket is given back."""
    branch: str | None = None
    pull: str | None = None
    plan: str = ""
    note: str = ""
    """The agent's last report; after the merge, its hand-back note."""
    outcome: str = ""
    date: str = ""
    """Of the outcome."""

    @property
    def is_final(self) -> bool:
        return self.phase is None


def status_comment(posting: Posting, claim: str) -> str:
    parts = [_DOING[posting.phase] if posting.phase else posting.outcome]
    if posting.branch and posting.stage != "merged":
        parts.append(f"Branch: {posting.branch}")
    if posting.pull:
        parts.append(f"Pull request: {posting.pull}")
    notes = {"Plan": posting.plan, "Hand-back note" if posting.stage == "merged" else "Progress": posting.note}
    parts += [f"{title}:\n{quoted(_cut(text))}" for title, text in notes.items() if text]
    return harmless("\n\n".join([*parts, signature(claim)]))


def signature(claim: str = "") -> str:
    """The last line of a status comment, by which it is found again."""
    return f"laneherd status {claim[:12]}".strip()


def is_signed(text: str, claim: str = "") -> bool:
    return text.strip().rpartition("\n")[2].startswith(signature(claim))


def progress_note(posting: Posting) -> str:
    """For a task's file."""
    line = " ".join(filter(None, [f"- {posting.date}: {one_line(posting.outcome, 500)}", posting.pull]))
    note = quoted(_cut(posting.note)).split("\n") if posting.note and posting.stage == "merged" else []
    return "\n".join([line, *(f"  {each}" for each in note)])


def _cut(text: str) -> str:
    return text if len(text) <= MAX_NOTE else f"{text[:MAX_NOTE]}…"
