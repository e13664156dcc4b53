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
    name: Name
    run: Annotated[Shell, AfterValidator(_given)] = Field(description="A shell command, run at the repository's root")
    paths: Patterns = Field(default=(), description="It runs when one of these changed; with none, always")


def _distinct(checks: tuple[OwnCheck, ...]) -> tuple[OwnCheck, ...]:
    names = [check.name for check in checks]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'two checks are named "{twice[0]}"')
    return checks


class Reviewer(Format):
    name: Name = Field(description="plan, design, security or operations; any other looks for what `why` says")
    paths: Patterns = Field(default=(), description="It reviews when one of these changed; with none, always")
    why: str = Field(default="", description="What it should look for")
    profile: Word | None = Field(default=None, description="One of agents.profiles; the work's own if left out")
    model: Word | None = Field(default=None, description="Goes before the work's and the profile's")


class Generated(Format):
    paths: Annotated[Patterns, AfterValidator(_some)]
    by: Word = Field(description="The generator that writes them")


class PublishedFiles(Format):
    paths: Patterns = Field(default=(), description="The files that strangers get to read")
    exclude: Patterns = ()
    terms: Terms = Field(default=(), description="What must not stand in them; those in your own config are added")


class Packages(Format):
    exclude: Patterns = Field(default=(), description="Directories that are no packages, though they have a manifest")

    @model_validator(mode="before")
    @classmethod
    def _without_the_switch(cls, given: Any) -> Any:
        if isinstance(given, dict) and "in_lanes" in given:
            raise ValueError("lanes always run the commands of packages; delete in_lanes")
        return cast(Any, given)


class Plans(Format):
    paths: Patterns = Field(default=(), description="The plans and boards; with none, all Markdown that reads as one")
    review_gates: bool | None = Field(
        default=None, description="Whether a new phase needs one; if left out, where another phase of its plan has one"
    )


class CheckSettings(Format):
    lint_files: Shell = Field(default=None, description="A linter that gets the changed files as its arguments")
    lint_paths: Patterns = Field(default=(), description="Which of them it gets; with none, all")
    checks: Annotated[tuple[OwnCheck, ...], AfterValidator(_distinct)] = Field(default=(), max_length=MAX_CHECKS)
    reviewers: Annotated[tuple[Reviewer, ...], Field(max_length=MAX_ROUTES)] | None = Field(
        default=None, description="Where no person approves, plan reviews too, unless this is [] or routes it"
    )
    allow: Patterns = Field(default=(), description="They may be environment files, be over 10 MB, or hold secrets")
    format_paths: Patterns = Field(default=(), description="Which changed files commands.format gets")
    generated: tuple[Generated, ...] = Field(default=(), description="A change to these warns, and names the generator")
    build_output: Patterns | None = Field(default=None, description="Never to be committed; replaces the usual names")
    published: PublishedFiles = PublishedFiles()
    packages: Packages = Packages()
    plans: Plans = Plans()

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
