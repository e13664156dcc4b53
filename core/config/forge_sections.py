"""The parts of the config that are about the forge: where it is, its house rules, and what is watched."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator

from ..documents.fields import Duration, Format, Names, Shell, Word, at_least, one_or_more
from ..documents.patterns import Patterns, matching
from ..documents.secret_fields import OneSecret
from ..pipelines.expressions import bare
from .templates import Template, checked


def _address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query:
        raise ValueError("write the forge's address like https://git.example.com")
    if parts.username or parts.password:
        raise ValueError('the address holds a credential; put that under "token"')
    return re.sub(r"/api/v[13]$", "", url.rstrip("/"))


def _repository(name: str) -> str:
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name, re.ASCII):
        raise ValueError("write the repository like acme/shop")
    return name.removesuffix(".git")


def _pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"it is no regular expression: {error}") from None
    return pattern


def _condition(value: Any) -> bool | str:
    if isinstance(value, str) and "${{" in value:
        return checked(f"${{{{ {bare(value)} }}}}")
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValueError:
        raise ValueError("write true or false, or an expression in ${{ }}") from None


def _command(value: Any) -> Any:
    return {"run": value} if isinstance(value, str | bool | None) else value


def _switch(value: Any) -> Any:
    return {"report": value} if isinstance(value, bool) else value


def _none(value: Any) -> Any:
    if value == [] or isinstance(value, bool):
        raise ValueError('list the checks, write "none" for a repository without CI, or leave the key out')
    return () if value == "none" else one_or_more(value)


Method = Literal["squash", "merge", "rebase"]
Templates = Annotated[tuple[Template, ...], BeforeValidator(one_or_more)]


class ForgeSettings(Format):
    kind: Literal["local", "github", "gitea", "forgejo"] | None = Field(default=None, description="The kind of forge")
    url: Annotated[str, AfterValidator(_address)] | None = Field(default=None, description="Its web address")
    repo: Annotated[str, AfterValidator(_repository)] | None = Field(
        default=None, description="The repository, such as `acme/shop`; chooses between a fork and its upstream"
    )
    token: OneSecret | None = Field(
        default=None, description="A secret with the token; else the forge's usual variable"
    )


class PullRequests(Format):
    title: Template | None = Field(default=None, description="Template for the title; else the commit's subject")
    body: Template | None = Field(
        default=None, description="Template for the body; else the commit's body and the repository's template"
    )
    draft: Annotated[Any, AfterValidator(_condition)] = Field(
        default=False,
        json_schema_extra={"type": ["boolean", "string"]},
        description="Open as a draft; may be an expression",
    )
    labels: Templates = Field(default=(), description="Templates for labels")
    reviewers: Templates = Field(default=(), description="Templates for the people and teams to ask")


class Acceptance(Format):
    run: Shell = Field(description="The command")
    paths: Patterns = Field(default=(), description="Run it only if one of these changed")


class MergeSettings(Format):
    by: Literal["queue", "person"] = Field(default="queue", description="Who merges")
    behind: Literal["test", "update", "ignore"] | None = Field(
        default=None, description="What to do when the base has moved on; else `test`, or `update` without commands"
    )
    batch: int = Field(default=8, ge=1, le=100, description="How many pieces are tested together")
    title: Annotated[str, AfterValidator(_pattern)] | None = Field(
        default=None, description="A regular expression that titles must match, or `conventional`"
    )
    acceptance: dict[Word, Annotated[Acceptance, BeforeValidator(_command)]] = Field(
        default={}, description="Named commands that run on the test merge after the checks"
    )
    required_checks: Annotated[tuple[Word, ...] | None, BeforeValidator(_none)] = Field(
        default=None, description="CI checks that must pass, or `none`; else all that report"
    )
    """None for all that report, and at least one. Empty for a repository without CI."""
    method: Method | None = Field(default=None, description="How a hosted forge merges; else the first that it allows")


class Feedback(Format):
    report: bool = Field(default=True, description="Report review feedback as events")
    ignore: Names = Field(default=(), description="Accounts whose comments are neither reported nor repaired")
    trust: Names = Field(default=(), description="Accounts to trust beside those with write access")


class Previews(Format):
    deployments: bool = Field(default=False, description="Take previews from GitHub's deployments")
    authors: Names = Field(default=(), description="Accounts whose comments link a preview")
    url_pattern: Annotated[str, AfterValidator(_pattern)] | None = Field(
        default=None, description="A regular expression for the URL in such a comment; else its first link"
    )
    timeout: Duration = Field(default=600, gt=0, description="How long a preview's URL is probed")

    @property
    def are_watched(self) -> bool:
        return self.deployments or bool(self.authors)


class Deploy(Format):
    workflow: Word | None = Field(default=None, description="The workflow file that deploys the base branch")
    environments: Names = Field(default=(), description="The deploy targets; else those that `smoke` names")
    smoke: dict[Word, Shell] = Field(default={}, description="By target, a command to run after its deploy")

    @model_validator(mode="after")
    def _known_targets(self) -> Self:
        if self.environments and (strays := set(self.smoke) - set(self.environments)):
            raise ValueError(f'"smoke" names {", ".join(sorted(strays))}, and "environments" does not')
        return self

    @property
    def targets(self) -> tuple[str, ...]:
        return self.environments or tuple(self.smoke)


class Watch(Format):
    every: Annotated[Duration, at_least("10s")] = Field(
        default=60, description="How often the forge is read; at least `10s`"
    )
    settle: Duration = Field(default=30, description="How long a lane waits for further comments and checks")
    feedback: Annotated[Feedback, BeforeValidator(_switch)] = Field(
        default=Feedback(), description="Whose reviews and comments count"
    )
    previews: Previews = Field(default=Previews(), description="Previews of pull requests")
    deploy: Deploy = Field(default=Deploy(), description="Deploys and smoke tests")


def acceptance_commands(rules: Mapping[str, Acceptance], changed: Sequence[str]) -> dict[str, str]:
    wanted = {name: rule for name, rule in rules.items() if not rule.paths or matching(changed, rule.paths)}
    return {f"acceptance {name}": rule.run for name, rule in wanted.items() if rule.run}
