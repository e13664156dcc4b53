"""What the kinds' dialogs share: questions with options, and replies as notes in the child's directory."""

import json
from dataclasses import asdict

from pydantic import AliasChoices, BaseModel, Field

from ..process.children import Child
from .protocol import Dialog, Reply

REFUSED = "The owner refused this."
_DETAIL_CHARACTERS = 2000


class _Option(BaseModel):
    label: str
    description: str = ""


class Question(BaseModel):
    question: str
    options: list[_Option] = []
    several: bool = Field(default=False, validation_alias=AliasChoices("multiSelect", "multiple"))

    def dialog(self, id: str) -> Dialog:
        meanings = [f"{option.label}: {option.description}" for option in self.options if option.description]
        text = "\n".join([self.question, *meanings, *(["Name one or several, with commas."] if self.several else [])])
        return Dialog(id, "question", text, tuple(option.label for option in self.options))


def keep_reply(child: Child, dialog: str, reply: Reply) -> None:
    child.keep(f"reply {dialog}", json.dumps(asdict(reply)).encode())


def kept_reply(child: Child, dialog: str) -> Reply | None:
    kept = child.kept(f"reply {dialog}")
    return Reply(**json.loads(kept)) if kept else None


def shortened(text: str) -> str:
    """For a detail of a dialog."""
    hidden = len(text) - _DETAIL_CHARACTERS
    return f"{text[:_DETAIL_CHARACTERS]}… and {hidden} more characters" if hidden > 0 else text
