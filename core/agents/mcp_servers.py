"""The MCP servers of a profile, written as in Claude Code's files. A profile is journaled, so it holds no secret."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self, cast
from urllib.parse import parse_qsl

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from ..documents.fields import EnvName, Format, Word
from ..sandbox.variables import looks_secret

MAX_SERVERS = 50
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}", re.ASCII)
"""`${NAME}` or `${NAME:-default}`."""

_Name = Annotated[Word, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
_OAuthKey = Literal["clientId", "callbackPort", "authServerMetadataUrl", "scopes"]


class McpServer(Format):
    """With neither a command nor a URL, it stands for the server of that name in Claude Code's own settings."""

    type: Literal["stdio", "http", "streamable-http", "sse"] | None = Field(default=None, description="The transport")
    command: Word | None = Field(default=None, description="A local server's program")
    args: tuple[Word, ...] = Field(default=(), description="Its arguments")
    env: dict[EnvName, Word] = Field(default={}, description="Its variables; `${NAME}` reads one of yours")
    url: str | None = Field(default=None, description="A remote server's address")
    headers: dict[_Name, Word] = Field(default={}, description="Its headers; `${NAME}` reads a variable")
    timeout: int | None = Field(default=None, gt=0, description="Milliseconds for a tool call (Claude Code only)")
    oauth: dict[_OAuthKey, str | int] = Field(default={}, description="Sign-in settings (Claude Code only)")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        is_local = self.command or self.args or self.env or self.type == "stdio"
        is_remote = self.url or self.headers or self.oauth or self.type not in (None, "stdio")
        if (is_local and (is_remote or not self.command)) or (is_remote and not self.url):
            raise ValueError('a server has either "command" with args and env, or "url" with headers')
        if self.url and not self.url.startswith(("http://", "https://", "${")):
            raise ValueError('"url" has to begin with http:// or https://')
        if any("${" in VARIABLE.sub("", text) for text in (*self.public, *self.private.values())):
            raise ValueError("write a variable as ${NAME} or ${NAME:-default}")
        return self

    @property
    def is_only_named(self) -> bool:
        return not (self.command or self.url)

    @property
    def transport(self) -> Literal["stdio", "http", "sse"]:
        return "stdio" if self.command else "sse" if self.type == "sse" else "http"

    @property
    def public(self) -> list[str]:
        """What process lists and error messages show."""
        return [*filter(None, [self.command, self.url]), *self.args]

    @property
    def private(self) -> dict[str, str]:
        return self.env or self.headers

    def expanded(self, env: Mapping[str, str]) -> Self:
        """With the values of its variables. KeyError names one that is not set."""
        filled = {
            "command": self.command and expand(self.command, env),
            "args": tuple(expand(argument, env) for argument in self.args),
            "env": {name: expand(value, env) for name, value in self.env.items()},
            "url": self.url and expand(self.url, env),
            "headers": {name: expand(value, env) for name, value in self.headers.items()},
        }
        return self.model_copy(update=filled)


def expand(text: str, env: Mapping[str, str]) -> str:
    return VARIABLE.sub(lambda found: env[found[1]] if found[2] is None else env.get(found[1]) or found[2], text)


def server_of(tool: str) -> str | None:
    """Of a tool or a rule such as `mcp__db__query` or `mcp__db`."""
    found = re.fullmatch(r"mcp__([\w-]+?)(?:__[\w.*-]+)?", tool)
    return found[1] if found else None


def holds_a_secret(name: str, value: str) -> bool:
    """`name` is that of a variable, a header or an option."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name)
    is_path = value.startswith(("/", "./", "~/"))
    return bool(value) and not is_path and looks_secret(re.sub(r"(?i)authorization|cookie", "TOKEN", name), value)


def named_parts(server: McpServer) -> Iterator[tuple[str, str]]:
    """Each value in its command line or URL, after the name of its option or parameter, if it has one."""
    yield from (("", text) for text in server.public)
    yield from parse_qsl((server.url or "").partition("?")[2])
    for argument, following in zip(server.args, (*server.args[1:], ""), strict=False):
        if found := re.fullmatch(r"([\w-]+)=(.*)", argument):
            yield found[1], found[2]
        elif re.fullmatch(r"--[\w-]*(key|token|secret|password)", argument) and not following.startswith("-"):
            yield argument, following


def _without_secrets(server: McpServer) -> McpServer:
    for name, text in server.private.items():
        written = [found[2] or "" for found in VARIABLE.finditer(text)] or [text]
        if any(holds_a_secret(name, each) for each in written):
            raise ValueError(f"{name} looks like a secret; export it as a variable, and write ${{NAME}} here")
    if any(holds_a_secret(name, text) for name, text in named_parts(server) if not VARIABLE.search(text)):
        raise ValueError('its command line or URL seems to hold a secret; pass that in "env" or "headers", as ${NAME}')
    return server


def _by_name(value: Any) -> Any:
    """A subagent's file lists them, each as a name or as a name with its definition."""
    if isinstance(value, str):
        value = [name.strip() for name in value.split(",") if name.strip()]
    servers: dict[Any, Any] = {}
    for entry in cast(list[Any], value if isinstance(value, list) else [value]):
        if not isinstance(entry, str | dict):
            raise ValueError("give each server as its name, or as its name with a command or a url below it")
        for name, server in cast(dict[Any, Any], {entry: None} if isinstance(entry, str) else entry).items():
            if name in servers:
                raise ValueError(f'the server "{name}" is given twice')
            servers[name] = {} if server is None else server
    return servers


_Mapped = dict[str, McpServer | None]
McpServers = Annotated[
    dict[_Name, Annotated[McpServer, AfterValidator(_without_secrets)]],
    Field(max_length=MAX_SERVERS),
    BeforeValidator(_by_name, json_schema_input_type=str | _Mapped | list[str | _Mapped]),
]
