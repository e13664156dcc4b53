"""Profiles: how an agent is started."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema, model_validator

from ..documents.fields import Duration, Format, Word
from .mcp_servers import McpServers

OwnKind = Literal["claude", "codex", "opencode", "acp", "command"]
HerdrKind = Literal[
    "pi", "gemini", "cursor", "devin", "agy", "cline", "omp", "mastracode", "copilot", "kimi", "kiro", "droid", "amp",
    "grok", "hermes", "kilo", "qodercli", "qwen", "maki",
]  # fmt: skip
TerminalName = Literal["headless", "tmux", "herdr"]
BUILT_IN: tuple[OwnKind | HerdrKind, ...] = ("claude", "codex", "opencode", "gemini", "pi")
"""Each is also a profile."""
READ_ONLY = ("read-only", "plan")
"""The permission modes in which an agent does not write."""


def _commas(value: Any) -> Any:
    """Front matter often has `Read, Bash(git diff, git log)` for a list."""
    if isinstance(value, str):
        return [part.strip() for part in re.findall(r"(?:[^,(]|\([^)]*\)?)+", value) if part.strip()]
    return value


def _share(value: Any) -> float:
    found = re.fullmatch(r"([0-9]{1,2}(?:\.[0-9]{1,3})?) ?%", value) if isinstance(value, str) else None
    if not found:
        raise ValueError("write it as a percentage below 100, like 20%")
    return round(float(found[1]) / 100, 5)


Names = Annotated[tuple[Word, ...], BeforeValidator(_commas)]
Share = Annotated[
    float,
    BeforeValidator(_share),
    PlainSerializer(lambda value: f"{value * 100:g}%"),
    WithJsonSchema({"type": "string", "pattern": "%$"}),
]


class Permissions(Format):
    mode: str | None = Field(default=None, description="The permission mode, in the agent's own words")
    allow: Names = Field(default=(), description="Rules for what it may do unasked, such as `Bash(npm run build)`")
    deny: Names = Field(default=(), description="Rules that override every allow rule")
    deny_after: Duration | None = Field(default=None, gt=0, description="Deny what nobody has answered for this long")


class Profile(Format):
    kind: OwnKind | HerdrKind = Field(
        description="`claude`, `codex`, `opencode`, `gemini`, `pi`, `acp`, `command`, or a kind that herdr knows"
    )
    description: str | None = Field(default=None, description="A note for people")
    command: tuple[Word, ...] = Field(
        default=(), description="The program, as a list; for `acp` and `command`, with its arguments"
    )
    args: tuple[Word, ...] = Field(default=(), description="Further arguments for the program")
    terminal: TerminalName = Field(default="headless", description="Where it runs")
    model: Word | None = Field(default=None, description="The model, in the agent's own words")
    effort: Word | None = Field(default=None, description="The reasoning effort, in the agent's own words")
    system_prompt: str | None = Field(default=None, description="Added to the agent's system prompt")
    tools: Names | None = Field(default=None, description="Its only tools, by Claude Code's names")
    deny_tools: Names = Field(default=(), description="Tools to take away")
    skills: Names = Field(default=(), description="Skills to add to the system prompt, by name or path")
    mcp_servers: McpServers = Field(default={}, description="Further MCP servers, by name")
    permissions: Permissions = Field(default=Permissions(), description="What it may do unasked")
    wake: bool = Field(default=False, description="Let it ask for wake-ups")
    fallback: Names = Field(default=(), description="Profiles that take over, in order, at a usage limit or an outage")
    escalate: Word | None = Field(default=None, description="The profile that takes over after two failed repairs")
    reserve: Share | None = Field(default=None, description="The share of a subscription to keep back, such as `20%`")

    @model_validator(mode="after")
    def _can_start(self) -> Self:
        if self.kind == "command" and not self.command:
            raise ValueError('a command agent needs "command", such as [python3, agent.py]')
        if self.kind == "acp" and not self.command:
            raise ValueError('an acp agent needs "command", such as [opencode, acp]')
        if self.adapter == "herdr" and self.terminal != "herdr":
            raise ValueError(f'the kind {self.kind} runs only with "terminal: herdr"')
        return self

    @property
    def adapter(self) -> str:
        """The module of `adapters/agents` that runs it. In herdr, a kind that herdr knows is left to herdr,
        unless the profile names the program."""
        is_herdrs = self.terminal == "herdr" and not self.command
        is_ours = self.kind in get_args(OwnKind) or (self.kind in BUILT_IN and not is_herdrs)
        return self.kind if is_ours else "herdr"

    @property
    def program(self) -> list[str]:
        return list(self.command or [self.kind])

    def first_set(self, *names: str) -> str | None:
        """The first of these settings, such as `tools` or `permissions.mode`, that is not at its default."""
        given = self.model_dump(exclude_defaults=True)
        given |= {f"permissions.{name}": value for name, value in given.get("permissions", {}).items()}
        return next((name for name in names if name in given), None)

    @property
    def is_a_model(self) -> bool:
        """A `command` may be any script, which could not review."""
        return self.kind != "command"
