"""The `check` section of the config."""

from typing import Annotated, Any, cast

from pydantic import AfterValidator, AliasPath, BaseModel, BeforeValidator, Field, model_validator

from ..documents.fields import Format, Shell, Word
from ..documents.patterns import Patterns
from ..documents.yaml_file import Document
from ..text import one_line

MAX_CHECKS = 100
MAX_ROUTES = 100
MAX_TERMS = 1000
_MAX_NAME = 100


def _name(name: str) -> str:
    if not 0 < len(name.strip()) <= _MAX_NAME:
        raise ValueError(f"a name has 1 to {_MAX_NAME} characters")
    return one_line(name)


def _given(command: str | None) -> str:
    if not command:
        raise ValueError("a check needs a command")
    return command


def _term(term: str) -> str:
    if not term.strip():
        raise ValueError("an empty term would be found in every line")
    return term.strip()


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) and "," not in value else value


def _some(patterns: tuple[str, ...]) -> tuple[str, ...]:
    if not patterns:
        raise ValueError("name at least one path")
    return patterns


Name = Annotated[Word, AfterValidator(_name)]
Terms = Annotated[
    tuple[Annotated[Word, AfterValidator(_term)], ...], Field(max_length=MAX_TERMS), BeforeValidator(_listed)
]


class OwnCheck(Format):
    name: Name = Field(description="Its name in reports")
    run: Annotated[Shell, AfterValidator(_given)] = Field(description="A shell command, run at the repository's root")
    paths: Patterns = Field(default=(), description="Run it only if one of these changed")


def _distinct(checks: tuple[OwnCheck, ...]) -> tuple[OwnCheck, ...]:
    names = [check.name for check in checks]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'two checks are named "{twice[0]}"')
    return checks


class Reviewer(Format):
    name: Name = Field(description="`plan`, `design`, `security`, `operations`, or your own")
    paths: Patterns = Field(default=(), description="Review only if one of these changed")
    why: str = Field(default="", description="What to look for")
    profile: Word | None = Field(default=None, description="Its profile; else the work's")
    model: Word | None = Field(default=None, description="Its model; else the work's")


class Generated(Format):
    paths: Annotated[Patterns, AfterValidator(_some)] = Field(description="The files")
    by: Word = Field(description="The generator to name")


class PublishedFiles(Format):
    paths: Patterns = Field(default=(), description="Files that strangers get to read")
    exclude: Patterns = Field(default=(), description="Exceptions to those paths")
    terms: Terms = Field(default=(), description="Words that must not appear there; the project's add to yours")


class Packages(Format):
    exclude: Patterns = Field(default=(), description="Directories that are not packages, despite a manifest")

    @model_validator(mode="before")
    @classmethod
    def _without_the_switch(cls, given: Any) -> Any:
        if isinstance(given, dict) and "in_lanes" in given:
            raise ValueError("lanes always run the commands of packages; delete in_lanes")
        return cast(Any, given)


class Plans(Format):
    paths: Patterns = Field(default=(), description="The plans and boards; else all Markdown that reads as one")
    review_gates: bool | None = Field(
        default=None, description="Whether new phases need a review gate; else only where their plan has one"
    )


class CheckSettings(Format):
    lint_files: Shell = Field(default=None, description="A linter that takes the changed files as arguments")
    lint_paths: Patterns = Field(default=(), description="Which files `lint_files` gets")
    checks: Annotated[tuple[OwnCheck, ...], AfterValidator(_distinct)] = Field(
        default=(), max_length=MAX_CHECKS, description="Further checks"
    )
    reviewers: Annotated[tuple[Reviewer, ...], Field(max_length=MAX_ROUTES)] | None = Field(
        default=None,
        description="Agents that review work. Where no person approves, `plan` reviews too, unless this is `[]`",
    )
    allow: Patterns = Field(default=(), description="Files that may hold secrets, be environment files or exceed 10 MB")
    format_paths: Patterns = Field(default=(), description="Which files `commands.format` gets")
    generated: tuple[Generated, ...] = Field(default=(), description="Generated files, whose changes give a warning")
    build_output: Patterns | None = Field(default=None, description="Paths never to commit; replaces the usual list")
    published: PublishedFiles = Field(
        default=PublishedFiles(), description="Keeps private terms out of published files"
    )
    packages: Packages = Field(default=Packages(), description="The packages of a monorepo")
    plans: Plans = Field(default=Plans(), description="How plans are checked")

    @property
    def routes(self) -> tuple[Reviewer, ...]:
        return self.reviewers or ()

    @property
    def wants_a_second_opinion(self) -> bool:
        """Whether the plan reviewer joins the routes where no person looks."""
        return self.reviewers != () and all(route.name != "plan" for route in self.routes)


class _OnlyTerms(BaseModel):
    terms: Terms | None = Field(default=None, validation_alias=AliasPath("check", "published", "terms"))


def terms_in(config: Document) -> tuple[str, ...]:
    return config.read(_OnlyTerms).terms or ()
