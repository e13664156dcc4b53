"""The config format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, cast, get_args

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, ValidationError, field_validator

from ..agents.context_fill import ContextSettings
from ..agents.permission_rules import valid_rule
from ..agents.profile import BUILT_IN, HerdrKind, Profile
from ..documents.fields import Duration, EnvName, Format, Shell, Word
from ..documents.model_errors import Place, suggestion
from ..documents.patterns import Patterns
from ..documents.secret_fields import WithSecrets
from ..documents.yaml_file import Document
from ..errors import Invalid, Problem, Refusal
from ..forge.flakes import Ci
from ..inbox.channels import MAX_CHANNELS, Channel, distinct
from ..pipelines.expressions import secrets_in
from ..scheduling.work import Work
from .check_section import CheckSettings, terms_in
from .forge_sections import ForgeSettings, MergeSettings, PullRequests, Watch
from .history_section import History
from .sandbox_section import SandboxSettings
from .screenshots_section import ScreenshotSettings
from .shared_section import Shared
from .templates import Template
from .webhooks_section import Webhooks

Policy = Literal["merge", "publish", "never"]
MAX_RULES = 30
MAX_RULE = 1000


def _inside_the_repository(pattern: str) -> str:
    if pattern.startswith("~") or ".." in pattern.split("/"):
        raise ValueError(f'"{pattern}" is outside the repository')
    return pattern.removeprefix("./")


def _rule(text: str) -> str:
    if not 0 < len(rule := " ".join(text.split())) <= MAX_RULE:
        raise ValueError(f"a rule has 1 to {MAX_RULE} characters")
    return rule


def _as_a_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Rules = Annotated[
    tuple[Annotated[str, AfterValidator(_rule)], ...],
    Field(max_length=MAX_RULES),
    BeforeValidator(_as_a_list),
    AfterValidator(lambda rules: tuple(dict.fromkeys(rules))),
]


class Commands(Format):
    install: Shell = Field(default=None, description="Runs in every new worktree and test merge")
    lint: Shell = Field(default=None, description="The linter, which must exit with 0")
    typecheck: Shell = Field(default=None, description="The type checker, which must exit with 0")
    test: Shell = Field(default=None, description="The tests, which must exit with 0")
    dev: Shell = Field(default=None, description="Starts a lane's dev server")
    format: Shell = Field(default=None, description="Formats the changed files before each commit")
    teardown: Shell = Field(default=None, description="Undoes `install` before a worktree is removed")

    @property
    def install_and_checks(self) -> dict[str, str]:
        return self.named("install") | self.checks

    @property
    def checks(self) -> dict[str, str]:
        """Those that judge work, the quickest first."""
        return self.named("lint", "typecheck", "test")

    def named(self, *names: str) -> dict[str, str]:
        return {name: command for name in names if (command := getattr(self, name))}


class Lanes(Format):
    max: int = Field(default=4, ge=1, le=1000, description="Lanes at work at once in the project")
    stack: int = Field(default=0, ge=0, le=100, description="On how many unmerged pieces new work may start")
    max_commands: int = Field(default=2, ge=1, le=1000, description="Installs and test runs at once on each host")
    command_timeout: Duration = Field(default=3600, gt=0, description="A command that takes longer fails")
    copied: tuple[Annotated[str, AfterValidator(_inside_the_repository)], ...] = Field(
        default=(),
        alias="copy",
        description="Gitignore patterns of untracked files to copy into worktrees; else `.worktreeinclude`",
    )
    env: dict[EnvName, WithSecrets] = Field(default={}, description="Variables for agents and commands")
    branch: Template = Field(
        default="laneherd/${{ lane.name }}-${{ work.slug }}", description="Template for branch names"
    )
    commit: Template = Field(default="${{ work.message }}", description="Template for commit messages")
    sign: bool = Field(default=True, description="`false` turns commit signing off in lanes")
    lock_files: dict[str, Shell] = Field(
        default={}, description="By lock file, the command that rewrites it after a conflict"
    )
    pipeline: Word = Field(default="lane", description="The pipeline that lanes run")
    pipelines: dict[str, Word] = Field(
        default={}, description="Other pipelines by label; a key `a, b` needs both labels"
    )
    conventions: Annotated[str, AfterValidator(_inside_the_repository)] | None = Field(
        default=None, description="A file added to every brief; else `.laneherd/conventions.md`"
    )
    report_within: Duration = Field(
        default=2700, gt=0, description="A lane that reports nothing for this long counts as quiet"
    )

    def pipeline_for(self, work: Work) -> str:
        by_label = {"plan-first": "plan-first"} | {label.casefold(): name for label, name in self.pipelines.items()}
        labels = [label.casefold() for label in work.labels]
        several = [key for key in by_label if "," in key and all(each.strip() in labels for each in key.split(","))]
        return work.pipeline or next(filter(None, map(by_label.get, [*several, *labels])), self.pipeline)


class Route(Format):
    label: Word = Field(description="The work's label")
    model: Word | None = Field(default=None, description="The model for such work")
    profile: Word | None = Field(default=None, description="The profile for such work")


class Agents(Format):
    default: str = Field(default="claude", description="The profile that work gets")
    judge: Word | None = Field(
        default=None, description="The profile for `ask_when` and `vet_questions`; else the work's own"
    )
    profiles: dict[str, Profile] = Field(
        default={}, validate_default=True, description="Ways to start an agent, by name"
    )
    routes: tuple[Route, ...] = Field(default=(), description="Profiles and models by label; the first match wins")
    allow: tuple[Annotated[str, AfterValidator(valid_rule)], ...] = Field(
        default=(), description="Permission rules for every agent; the project's add to yours"
    )
    context: ContextSettings = Field(default=ContextSettings(), description="When a full context is reported")
    kill_switch: bool = Field(default=False, description="`true` refuses every spawn")
    max_depth: int = Field(default=2, ge=1, le=10, description="How deep agents may spawn agents; a lane has depth 1")
    max_parallel: int = Field(default=3, ge=1, le=100, description="Spawned agents at once at each depth")
    silent_after: Duration = Field(
        default=900, gt=0, description="An agent without a sign of life for this long is reported"
    )
    quiet_after: Duration = Field(
        default=900, gt=0, description="A pane that you took over is handed back after this idle time"
    )
    _faulty: dict[str, Invalid] = PrivateAttr(default={})
    """A profile's file that cannot be read stops only the work that asks for it."""

    @field_validator("profiles")
    @classmethod
    def _with_built_ins(cls, profiles: dict[str, Profile]) -> dict[str, Profile]:
        return {**{kind: Profile(kind=kind) for kind in BUILT_IN}, **profiles}

    def with_files(self, files: Mapping[str, Profile | Invalid]) -> Self:
        sound = {name: file for name, file in files.items() if isinstance(file, Profile)}
        agents = self.model_copy(update={"profiles": {**self.profiles, **sound}})
        agents._faulty = {name: file for name, file in files.items() if isinstance(file, Invalid)}
        return agents

    @property
    def names(self) -> list[str]:
        """Also of the profiles whose files are faulty."""
        return list(self.profiles | self._faulty)

    def profile(self, name: str | None = None) -> Profile:
        name = name or self.default
        if name in self._faulty:
            raise self._faulty[name]
        if name not in self.profiles:
            raise Refusal(
                f'there is no profile "{name}"{suggestion(name, self.profiles)}',
                "define it under agents.profiles in .laneherd/config.yaml, or in .laneherd/agents/",
            )
        return self.profiles[name]


def _origin(url: str) -> str:
    """As a browser names it."""
    found = re.fullmatch(r"(https?)://([a-z0-9.-]+)(:[0-9]{1,5})?/?", url.strip().lower())
    if not found:
        raise ValueError("write it like https://herd.example.com, with no path")
    return f"{found[1]}://{found[2]}{found[3] or ''}".removesuffix(":443" if found[1] == "https" else ":80")


class Dashboard(Format):
    url: Annotated[str, AfterValidator(_origin)] | None = Field(
        default=None, description="The address of your own tunnel to the dashboard"
    )


class Config(Format):
    base_branch: Word | None = Field(
        default=None,
        description="Where work lands; else origin's default branch, `main`, `master`, `trunk` or the current one",
    )
    commands: Commands = Field(default=Commands(), description="The project's shell commands")
    check: CheckSettings = Field(
        default=CheckSettings(), description="What a change is checked for, and who reviews it"
    )
    lanes: Lanes = Field(default=Lanes(), description="Worktrees, branches and the lanes' pipeline")
    approval: Policy = Field(default="merge", description="When you are asked")
    always_ask: Patterns = Field(default=(), description="Paths whose changes always need your approval")
    ask_when: Rules = Field(
        default=(), description="Rules in plain words for changes that need your approval; the project's add to yours"
    )
    vet_questions: bool = Field(
        default=False, description="An agent answers the questions that the plan or the code already settles"
    )
    screenshots: ScreenshotSettings = Field(
        default=ScreenshotSettings(), description="Pages that an approval shows before and after its change"
    )
    forge: ForgeSettings = Field(default=ForgeSettings(), description="Where pull requests go; detected from `origin`")
    pull_request: PullRequests = Field(default=PullRequests(), description="How pull requests are opened")
    merge: MergeSettings = Field(default=MergeSettings(), description="How work lands")
    ci: Ci = Field(default=Ci(), description="Failed CI checks that are rerun once")
    watch: Watch = Field(default=Watch(), description="What is read from the forge")
    webhooks: Webhooks = Field(
        default=Webhooks(), description="Who may have the forge, a board or a source read at once"
    )
    agents: Agents = Field(default=Agents(), description="Which agents run, and their limits")
    sandbox: SandboxSettings = Field(default=SandboxSettings(), description="What lanes can reach")
    dashboard: Dashboard = Field(default=Dashboard(), description="The dashboard")
    notify: Annotated[tuple[Channel, ...], AfterValidator(distinct)] = Field(
        default=(), max_length=MAX_CHANNELS, description="Chat channels and webhooks; the project's replace yours"
    )
    history: History = Field(default=History(), description="What is pruned; only in your own config")
    shared: Shared | None = Field(default=None, description="For several machines; only in your own config")

    @property
    def secrets(self) -> list[str]:
        own = secrets_in([self.lanes.env, self.forge.token, self.shared and dict(self.shared)])
        return [*own, *self.webhooks.secrets.values(), *(name for each in self.notify for name in each.secrets)]

    @property
    def behind(self) -> Literal["test", "update", "ignore"]:
        """What is done about a head that lacks commits of its base. Without commands, only CI can check the two."""
        return self.merge.behind or ("test" if self.commands.checks or self.merge.required_checks == () else "update")

    def is_checked(self, hosted: bool) -> bool:
        """Whether anything judges work before it merges."""
        return bool(self.commands.checks) or (hosted and self.merge.required_checks != ())


@dataclass(frozen=True)
class Layers:
    """The arguments of `read_config`, kept so that a value can be traced to one of them."""

    detected: Mapping[str, str]
    documents: Sequence[Document]
    profiles: Mapping[str, Profile | Invalid]
    bases: Mapping[str, Profile]
    profile_files: Mapping[str, str]

    def read(self) -> Config:
        return read_config(self.detected, self.documents, self.profiles, self.bases)


def read_config(
    detected: Mapping[str, str],
    documents: Sequence[Document],
    files: Mapping[str, Profile | Invalid] = {},
    bases: Mapping[str, Profile] = {},
) -> Config:
    """Each document goes over those before it, key by key, and all of them over the detected commands.

    The profiles from `files` replace those of the same name, and the documents go over those in `bases`.
    """
    below = {**{kind: Profile(kind=kind) for kind in BUILT_IN}, **bases}
    profiles = {name: profile.model_dump(mode="json", exclude_defaults=True) for name, profile in below.items()}
    for kind in set(BUILT_IN).intersection(get_args(HerdrKind)) - bases.keys():
        keys = {place[3] for each in documents for place in each.lines if place[:-1] == ("agents", "profiles", kind)}
        if "terminal" in keys and "kind" not in keys:
            # So the built-in profile is not left to herdr, where it would have no sandbox and no inbox.
            profiles[kind]["command"] = [kind]
    merged: dict[str, Any] = {"commands": dict(detected), "agents": {"profiles": profiles}}
    for document in documents:
        if type(document.data) not in (dict, type(None)):
            raise Invalid([document.problem((), "the file must be keys with values")])
        merged = _over(merged, cast(dict[str, Any] | None, document.data) or {})
    # The user's private terms count beside the project's, where any other list would be replaced.
    if terms := [term for document in documents for term in terms_in(document)]:
        merged = _over(merged, {"check": {"published": {"terms": terms}}})

    def holder(place: tuple[str | int, ...]) -> Document:
        """The last document that goes furthest towards `place`."""
        return max(reversed(documents), key=lambda d: sum(place[: n + 1] in d.lines for n in range(len(place))))

    problems = [problem for document in documents for problem in unknown_keys(document)]
    try:
        config = Config.model_validate(merged)
    except ValidationError as error:
        problems += [holder(fault["loc"]).explain(Config, [fault])[0] for fault in error.errors()]
        raise Invalid(problems) from None
    if problems:
        raise Invalid(problems)
    agents = config.agents.with_files(files)
    named: dict[Place, str | None] = {("agents", "default"): agents.default, ("agents", "judge"): agents.judge}
    named |= {("agents", "routes", index, "profile"): route.profile for index, route in enumerate(agents.routes)}
    for index, reviewer in enumerate(config.check.routes):
        if reviewer.profile not in agents.names:
            named["check", "reviewers", index, "profile"] = reviewer.profile
    for place, name in named.items():
        try:
            agents.profile(name)
        except Invalid:
            raise
        except Refusal as refusal:
            raise Invalid([holder(place).problem(place, refusal.cause)]) from None
    return config.model_copy(update={"agents": agents})


def unknown_keys(document: Document) -> list[Problem]:
    """Merging would hide those that have no value, or that a later document repeats."""
    try:
        Config.model_validate(document.data or {})
    except ValidationError as error:
        return document.explain(Config, [fault for fault in error.errors() if fault["type"] == "extra_forbidden"])
    return []


def _over(below: dict[str, Any], above: dict[str, Any], clears: bool = False) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        if isinstance(value, dict):
            inner: Any = below.get(key)
            inner = cast(dict[str, Any], inner) if isinstance(inner, dict) else {}
            keeps_null = key in ("commands", "lock_files", "smoke", "mcp_servers")
            merged[key] = _over(inner, cast(dict[str, Any], value), clears=keeps_null)
        elif key == "allow" and "profiles" in below and isinstance(value, list) and type(below.get(key)) is list:
            # Else a project's first always-allow rule would drop all of the user's.
            merged[key] = [*below[key], *value]
        elif key == "ask_when" and isinstance(value, str | list) and isinstance(below.get(key), str | list):
            merged[key] = [*_as_a_list(value), *_as_a_list(below[key])]
        # Elsewhere, a key with nothing after it is a section whose lines are all commented out.
        elif value is not None or clears:
            merged[key] = value
    return merged
