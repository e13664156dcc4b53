"""Claude Code's requests to use a tool, as dialogs, and the replies as its verdicts."""

import json
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel

from ...process.children import Child
from ..protocol import Dialog, Reply
from ..questions import REFUSED, Question, kept_reply, shortened
from .settings import INSIDE_THE_SANDBOX

_SUBJECTS = ("command", "file_path", "notebook_path", "url")
"""The arguments that say what a tool acts on. They are never shortened."""
_EDITORS = ("Edit", "MultiEdit", "NotebookEdit", "Write")
UNASKED = "unasked"
"""The note of a turn that needs no permission for what stays inside its sandbox. It names the tools about which
the user has rules to ask."""


class ToolRequest(BaseModel):
    tool_name: str
    input: dict[str, Any]
    decision_reason: str | None = None
    decision_reason_type: str | None = None

    def dialogs(self, request_id: str) -> list[Dialog]:
        questions = [asked.dialog(f"{request_id}.{number}") for number, asked in enumerate(self._questions(), 1)]
        return questions or [self._permission(request_id)]

    def settle(self, request_id: str, child: Child) -> dict[str, Any] | list[Dialog]:
        """Its verdict if the replies are in. Else, the dialogs that it still waits for."""
        if self._needs_nobody(child):
            return {"behavior": "allow"}
        replies = {dialog: kept_reply(child, dialog.id) for dialog in self.dialogs(request_id)}
        return self._verdict(list(replies.values())) or [dialog for dialog, reply in replies.items() if not reply]

    def _needs_nobody(self, child: Child) -> bool:
        """Whatever is allowed, it asks about files such as those under .claude. A rule of the user's to ask stands."""
        if (ruled := child.kept(UNASKED)) is None or self.tool_name not in INSIDE_THE_SANDBOX:
            return False
        if self.decision_reason_type:
            return self.decision_reason_type != "rule"
        # A pane's hook is not told why it is asked.
        return ("Edit" if self.tool_name in _EDITORS else self.tool_name) not in ruled.decode().split()

    def _permission(self, request_id: str) -> Dialog:
        tool = "Edit" if self.tool_name in _EDITORS else self.tool_name
        subject = next((str(self.input[name]) for name in _SUBJECTS if name in self.input), "")
        # An MCP tool can mean anything by the same argument names.
        plain = tool in ("Bash", "WebFetch") or (tool in ("Edit", "Read") and PurePath(subject).is_absolute())
        return Dialog(request_id, "permission", self._description(), tool=tool, subject=subject if plain else "")

    def _verdict(self, replies: Sequence[Reply | None]) -> dict[str, Any] | None:
        """From the reply to each of its dialogs. None while one that matters is missing."""
        given = [reply for reply in replies if reply]
        if refusal := next((reply for reply in given if not reply.granted), None):
            return {"behavior": "deny", "message": refusal.text or REFUSED}
        if len(given) < len(replies):
            return None
        if questions := self._questions():
            answers = {asked.question: reply.text for asked, reply in zip(questions, given, strict=True)}
            return {"behavior": "allow", "updatedInput": {**self.input, "answers": answers}}
        # Our copy of the input has its secrets masked, so it must not replace the real one.
        return {"behavior": "allow"}

    def _questions(self) -> list[Question]:
        if self.tool_name != "AskUserQuestion":
            return []
        return [Question.model_validate(asked) for asked in self.input["questions"]]

    def _description(self) -> str:
        subject = next((name for name in _SUBJECTS if name in self.input), None)
        lines = [f"{self.tool_name}: {self.input[subject]}" if subject else self.tool_name]
        others = {name: json.dumps(value, ensure_ascii=False) for name, value in self.input.items() if name != subject}
        lines += [f"{name}: {shortened(text)}" for name, text in others.items()]
        return "\n".join([*lines, *([f"({self.decision_reason})"] if self.decision_reason else [])])
