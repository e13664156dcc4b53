"""The keys of a source, and of a recipe."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..documents.fields import IN_ANY_CASE, Duration, EnvName, Format, Names, Word, at_least
from ..pipelines.inputs import Input
from ..text import one_line
from ..webhooks.signatures import Sender

MAX_REPORT_ON = 10


def source_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,59}", name):
        raise ValueError(f'"{one_line(name, 60)}" is no name: use up to 60 letters, digits, ".", "_" and "-"')
    return name


def _argv(value: object) -> object:
    if isinstance(value, str):
        raise ValueError('"command" runs without a shell: write it as a list, [program, argument]')
    return value


def _within_a_year(seconds: float) -> float:
    if seconds > 365 * 86400:
        raise ValueError("that is too long: the most is 365d")
    return seconds


def _field_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f'"{one_line(name, 60)}" is no name for a field: use a letter, then letters, digits and "_"')
    return name


class Auth(Format):
    bearer: Word | None = None
    username: Word | None = None
    password: Word | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.bearer is None) == (self.username is None) or (self.bearer and self.password):
            raise ValueError('"auth" has either "bearer", or "username" and "password"')
        return self


class Paging(Format):
    by: Literal["token", "cursor", "offset", "page", "link"]
    param: str | None = Field(default=None, description="The parameter, key or variable that asks for a page")
    next: str | None = Field(default=None, description="An expression: the next page's token, cursor or URL")
    more: str | None = Field(default=None, description="An expression: whether there is a next page")
    total: str | None = Field(default=None, description="An expression: how many entries there are")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        marked = self.by in ("token", "cursor")
        needed = [] if self.by == "link" else ["param", "next"] if marked else ["param"]
        allowed = {"by", "more", *needed, "next" if marked or self.by == "link" else "total"}
        if missing := [key for key in needed if not getattr(self, key)]:
            raise ValueError(f'paging by {self.by} needs "{missing[0]}"')
        if needless := sorted(self.model_fields_set - allowed):
            raise ValueError(f'paging by {self.by} has no "{needless[0]}"')
        return self


class Graphql(Format):
    query: str
    variables: dict[str, Any] = {}


class Detail(Format):
    """A further request for one entry. `map` sees its reply as `detail`."""

    condition: str | None = Field(default=None, alias="if")
    url: str
    query: dict[str, Word] = {}


class Http(Format):
    url: str
    method: Annotated[Literal["GET", "POST"], IN_ANY_CASE] | None = None
    headers: dict[str, Word] = {}
    query: dict[str, Word | tuple[Word, ...]] = {}
    auth: Auth | None = None
    body: dict[str, Any] | None = Field(default=None, alias="json")
    graphql: Graphql | None = None
    paging: Paging | None = None
    error: str | None = Field(default=None, description="An expression: what is wrong, whatever the status says")
    transient: str | None = Field(default=None, description="An expression: whether to ask again")
    check: str | None = Field(default=None, description="A URL that has to answer before the list is believed")
    detail: Detail | None = None

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if self.body is not None and self.graphql:
            raise ValueError('"http" takes "json" or "graphql", not both')
        if self.method == "GET" and (self.body is not None or self.graphql):
            raise ValueError("a GET has no body")
        if not self.url.lower().startswith(("http://", "https://", "${{")):
            raise ValueError('"url" begins with http:// or https://')
        return self


class Source(Format):
    name: Annotated[Word, AfterValidator(source_name)] | None = Field(default=None, description="Else the file's")
    description: str | None = None
    recipe: str | None = None
    given: dict[str, Any] = Field(default={}, alias="with")
    http: Http | None = None
    command: Annotated[tuple[Word, ...], Field(min_length=1), BeforeValidator(_argv)] | None = None
    env: dict[EnvName, Word] = {}
    timeout: Annotated[Duration, at_least("1s")] | None = Field(default=None, description="30s, or 10m for http")
    items: str = Field(default="@", description="An expression: the list in the reply")
    fields: dict[Annotated[str, AfterValidator(_field_name)], str] = Field(default={}, alias="map")
    every: Annotated[Duration, at_least("10s"), AfterValidator(_within_a_year)] = 300
    webhook: Sender | None = Field(default=None, description="Whose webhooks have it read at once")
    report_on: Names = Field(default=(), max_length=MAX_REPORT_ON)
    ignore_authors: Names = ()
    report_limit: int = Field(default=5, ge=1, le=500)
    lane: Word | None = None
    trust: Names = Field(default=(), description='"all", or authors')

    @property
    def trusts_all(self) -> bool:
        return "all" in self.trust


class RecipeInput(Input):
    secret: EnvName | None = None
    """It takes a secret, whose usual name this is."""
    plain: bool = False
    """It may be written out too."""
    address: bool = False
    scope: bool = False
    """With another value the same ids are other entries, as with another `address`."""
    ask: bool = False
    """`source add` asks for it, though it has a default."""


class Recipe(Source):
    inputs: dict[str, RecipeInput] = {}
