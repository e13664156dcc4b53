"""OpenCode's requests for a permission or for answers, and how they read as dialogs."""

import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from ..protocol import Dialog, Reply
from ..questions import Question, shortened

OUTSIDE = "external_directory"
"""Asked ahead of the tool's own permission, when it reaches out of the worktree."""

_NAMES = {"bash": "Bash", "edit": "Edit", "webfetch": "WebFetch", "read": "Read"}


class _Call(BaseModel):
    id: str = Field(alias="callID")


class OpenCodeRequest(BaseModel):
    id: str
    session: str = Field(alias="sessionID")
    tool: _Call | None = None

    @property
    def call(self) -> str | None:
        return self.tool.id if self.tool else None


class _Metadata(BaseModel):
    command: str = ""
    directories: list[str] = []
    filepath: str = ""
    diff: str = ""
    url: str = ""


class Permission(OpenCodeRequest):
    permission: str
    patterns: list[str]
    metadata: _Metadata

    def paths(self, worktree: Path) -> list[Path]:
        names = [self.metadata.filepath] if self.permission == OUTSIDE else self.patterns
        return [Path(os.path.normpath(worktree / name)) for name in names if name]

    def dialog(self, tool: str, worktree: Path) -> Dialog:
        about = self.metadata
        subjects = {"bash": [about.command], "webfetch": [about.url]}.get(tool, [])
        if tool in ("edit", "read") or (self.permission == OUTSIDE and not subjects):
            subjects = [str(path) for path in self.paths(worktree)]
        name = _NAMES.get(tool, tool)
        lines = [f"{name}: {', '.join(subjects or self.patterns)}"]
        if self.permission == OUTSIDE:
            lines.append(f"(outside the worktree: {', '.join(self.patterns)})")
        if about.diff:
            lines.append(shortened(about.diff))
        subject = subjects[0] if len(subjects) == 1 and tool in _NAMES else ""
        return Dialog(self.id, "permission", "\n".join(lines), tool=name, subject=subject)


class Questions(OpenCodeRequest):
    questions: list[Question]

    def dialogs(self) -> list[Dialog]:
        return [asked.dialog(f"{self.id}.{number}") for number, asked in enumerate(self.questions, 1)]


def answers(replies: list[Reply | None]) -> dict[str, Any] | None:
    """None while a reply that matters is missing. A refusal is an answer too, since rejecting takes no reason."""
    refusal = next((reply for reply in replies if reply and not reply.granted), None)
    given = [reply or refusal for reply in replies]
    texts = [reply.text if reply.granted else f"(not answered) {reply.text}".strip() for reply in given if reply]
    return {"answers": [[text] for text in texts]} if len(texts) == len(replies) else None
