"""The `check` section of the config."""

from pydantic import Field

from .fields import Format, Shell, Word
from .forge_config import Patterns


class OwnCheck(Format):
    name: Word
    run: Word
    paths: Patterns = Field(default=(), description="It runs when one of these changed; with none, always")


class Reviewer(Format):
    name: Word
    paths: Patterns = ()
    why: str = ""
    profile: Word | None = None


class Generated(Format):
    paths: Patterns
    by: Word


class Published(Format):
    paths: Patterns = ()
    exclude: Patterns = ()
    terms: tuple[Word, ...] = ()


class Checking(Format):
    lint_files: Shell = None
    checks: tuple[OwnCheck, ...] = ()
    reviewers: tuple[Reviewer, ...] = ()
    generated: tuple[Generated, ...] = ()
    build_output: Patterns | None = None
    published: Published = Published()
