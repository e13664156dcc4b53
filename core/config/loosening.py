"""Which edits of the settings tighten what guards a merge, and which may loosen it and so wait for the owner.

Settings are compared as JSON. A key that `_STRICTER` and `_FREE` do not name may loosen with any change.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, cast

from pydantic import BaseModel

from ..hashes import short_hash
from ..pipelines.pipeline import Definition, Pipeline, Step
from ..text import one_line
from .check_section import OwnCheck
from .model import Config

Json = dict[str, Any]
Key = tuple[str, ...]
Stricter = Callable[[Any, Any], Any]
"""From the accepted value and the edited one, the value that has what is strict in either."""

_FREE = (
    *(
        "base_branch",
        "forge",
        "dashboard",
        "screenshots",
        "notify",
        "webhooks",
        "shared",
        "history",
        "commands.dev",
        "check.generated",
        "check.format_paths",
        "merge.method",
        "merge.batch",
    ),
    *(f"lanes.{key}" for key in ("max", "stack", "max_commands", "command_timeout", "report_within")),
    *(f"lanes.{key}" for key in ("branch", "commit", "sign", "conventions")),
    *(f"pull_request.{key}" for key in ("title", "body", "labels", "reviewers")),
    *("watch.every", "watch.previews", "watch.feedback.report"),
    *(
        f"agents.{key}"
        for key in ("context", "kill_switch", "max_depth", "max_parallel", "silent_after", "quiet_after")
    ),
    *(f"agents.profiles.*.{key}" for key in ("description", "model", "effort", "wake", "permissions.deny_after")),
    "agents.profiles.*.reserve",
)
_UNSHOWN = ("lanes.env", "check.published.terms")
"""A request also goes to chat."""
_ADDS_A_GUARD = ("lane.verify", "lane.review", "lane.approve", "ask.approval", "plan.approve", "pr.wait")


def _in_order(*levels: Any) -> Stricter:
    """The loosest comes first. A tuple holds values that are equally strict."""

    def rank(value: Any) -> int | None:
        return next(
            (n for n, level in enumerate(levels) if value in (level if type(level) is tuple else [level])), None
        )

    def stricter(old: Any, new: Any) -> Any:
        before, after = rank(old), rank(new)
        return new if before is not None and after is not None and after >= before else old

    return stricter


def _once_set(old: Any, new: Any) -> Any:
    return new if old is None else old


def _both(old: Any, new: Any) -> Any:
    return old if old is None or new is None else [*new, *(each for each in old if each not in new)]


def _common(old: Any, new: Any) -> Any:
    return [each for each in new if each in old]


def _scope(old: Any, new: Any) -> Any:
    """Of paths, where none stand for all."""
    return _both(old, new) if old and new else []


def _tools(old: Any, new: Any) -> Any:
    return _once_set(old, new) if old is None or new is None else _common(old, new)


def _network(old: Any, new: Any) -> Any:
    if old == "open" or new == "open":
        return new if old == "open" else old
    return _common(old, new)


def _required(old: Any, new: Any) -> Any:
    if old == "none" or new == "none":
        return new if old == "none" else old
    return _both(old, new)


def _entry(old: Json, new: Json | None) -> Json:
    """A check, a reviewer or an acceptance command, which may come to cover more paths."""
    if new is None or {**old, "paths": []} != {**new, "paths": []}:
        return old
    return {**old, "paths": _scope(old["paths"], new["paths"])}


def _entries(old: list[Json], new: list[Json]) -> list[Json]:
    left, kept = list(new), list[Json]()
    for entry in old:
        same = next((each for each in left if {**each, "paths": []} == {**entry, "paths": []}), None)
        left = [each for each in left if each is not same]
        kept.append(_entry(entry, same))
    kept += [each for each in left if all(each["name"] != entry["name"] for entry in old)]
    return new if len(kept) == len(new) and all(each in new for each in kept) else kept


def _reviewers(old: list[Json] | None, new: list[Json] | None) -> list[Json] | None:
    """Unless they are `[]` or route it, the plan reviewer judges all work that no person approves."""

    def has_plan(routes: list[Json] | None) -> bool:
        own = [route for route in routes or () if route["name"] == "plan"]
        return any(not (route["paths"] or route["profile"]) for route in own) if own else routes != []

    if (has_plan(old) and not has_plan(new)) or (old and new is None):
        return old
    return None if new is None else _entries(old or [], new)


def _acceptance(old: Json, new: Json) -> Json:
    return new | {name: _entry(rule, new.get(name)) for name, rule in old.items() if rule["run"]}


def _remaining(old: Json, new: Json) -> Json:
    return {name: value for name, value in old.items() if name in new}


_STRICTER: dict[str, Stricter] = {
    "approval": _in_order("never", "merge", "publish"),
    "always_ask": _both,
    "ask_when": _both,
    "vet_questions": _in_order(True, False),
    "commands.*": _once_set,
    "check.lint_files": _once_set,
    "check.lint_paths": _scope,
    "check.checks": _entries,
    "check.reviewers": _reviewers,
    "check.allow": _common,
    "check.build_output": _both,
    "check.published.paths": _both,
    "check.published.terms": _both,
    "check.*.exclude": _common,
    "check.plans.review_gates": _in_order(False, None, True),
    "merge.by": _in_order("queue", "person"),
    "merge.behind": _in_order("ignore", "test", None, "update"),
    "merge.title": _once_set,
    "merge.acceptance": _acceptance,
    "merge.required_checks": _required,
    "pull_request.draft": lambda old, new: new if old is False or new is True else old,
    "ci.*": _common,
    "watch.settle": lambda old, new: max(old, new, key=lambda duration: float(duration.removesuffix("s"))),
    "watch.feedback.ignore": _common,
    "watch.deploy.workflow": _once_set,
    "watch.deploy.environments": _both,
    "watch.deploy.smoke": lambda old, new: new | {target: command for target, command in old.items() if command},
    "sandbox.enabled": _in_order(False, True),
    "sandbox.write": _common,
    "sandbox.read": _common,
    "sandbox.hide": _both,
    "sandbox.network": _network,
    "agents.allow": _common,
    "agents.profiles.*.fallback": _common,
    "agents.profiles.*.escalate": lambda old, new: new and old,
    "agents.profiles.*.mcp_servers": _remaining,
    "agents.profiles.*.tools": _tools,
    "agents.profiles.*.deny_tools": _both,
    "agents.profiles.*.permissions.allow": _common,
    "agents.profiles.*.permissions.deny": _both,
    "agents.profiles.*.permissions.mode": _in_order(
        ("bypassPermissions", "danger-full-access"),
        "auto",
        (None, "acceptEdits", "workspace-write"),
        ("default", "dontAsk"),
        ("plan", "read-only"),
    ),
}


@dataclass(frozen=True)
class Accepted:
    settings: Json
    """`config` has the guarded part of the config, and `pipelines` the definitions that carry work, by name."""
    hosted: bool


@dataclass(frozen=True)
class Loosening:
    key: Key
    kept: Any
    wanted: Any

    def __str__(self) -> str:
        name = ".".join(self.key)
        if self.key[0] == "pipelines":
            return f"the pipeline {self.key[1]} {'has been edited' if self.kept else 'is new'}"
        if self.key[-1] == "mcp_servers":
            edited = [server for server, value in self.wanted.items() if value != self.kept.get(server)]
            return f"{name}: new or edited: {', '.join(edited)}"
        if name in _UNSHOWN:
            return f"{name} has been edited"
        kept, wanted = (one_line(json.dumps(value, ensure_ascii=False), 1000) for value in (self.kept, self.wanted))
        return f"{name}: from {kept} to {wanted}"


def guarded_part(config: Config) -> Json:
    """All of the config that is not free to change."""
    data = config.model_dump(mode="json", by_alias=True)
    if data["merge"]["required_checks"] == []:
        data["merge"]["required_checks"] = "none"
    return _without_free(data, ())


def stricter_config(accepted: Json, edited: Json, hosted: bool) -> Json:
    """Both are guarded parts."""
    # What an earlier release has accepted lacks these keys.
    accepted = {"vet_questions": False} | accepted | {"agents": {"judge": None} | accepted["agents"]}
    kept = cast(Json, _stricter(accepted, edited, ()))
    # A first command ends the rule that work which nothing checks always asks.
    if kept["approval"] == "never" and _is_checked(kept, hosted) and not _is_checked(accepted, hosted):
        kept["approval"] = "merge"
    return kept


def loosenings(kept: Json, edited: Json, key: Key = ()) -> Iterator[Loosening]:
    for name, value in kept.items():
        inner = (*key, name)
        wanted: Any = edited.get(name)
        if _is_section(inner, value, wanted):
            yield from loosenings(value, wanted, inner)
        elif value != wanted:
            yield Loosening(inner, value, wanted)


def restrained(config: Config, withheld: Sequence[Loosening]) -> Config:
    """`config` without these edits. An edited command may as well be stricter, so it runs beside the accepted one."""
    data, beside = guarded_part(config), list[OwnCheck]()
    sections = {each.key[0] for each in withheld}
    whole = {name: value for name, value in config.model_dump(mode="json", by_alias=True).items() if name in sections}
    if "merge" in whole:
        whole["merge"]["required_checks"] = data["merge"]["required_checks"]
    for each in withheld:
        section = whole
        for name in each.key[:-1]:
            section = section.setdefault(name, {})
        section[each.key[-1]] = each.kept
        beside += _edited_commands(each)
    read = Config.model_validate(whole)
    config = config.model_copy(update={name: _updated(getattr(config, name), getattr(read, name)) for name in whole})
    return config.model_copy(
        update={"check": config.check.model_copy(update={"checks": (*config.check.checks, *beside)})}
    )


def rules_digest(config: Config) -> str:
    """Of what judges work in its lane, and that the gate cannot apply again by itself."""
    return short_hash(
        config.check.model_dump_json(include={"reviewers", "allow", "build_output", "published", "plans"})
    )


def is_as_strict(settings: Json, name: str, edited: Json) -> bool:
    """Whether a pipeline has every step that was accepted, and has gained only commands, checks and approvals.

    A new one is compared with the lanes' own."""
    pipelines = settings["pipelines"]
    accepted = pipelines.get(name) or pipelines.get(settings["config"]["lanes"]["pipeline"])
    if accepted is None or accepted == edited:
        return accepted is not None
    before, after = Definition.model_validate(accepted), Definition.model_validate(edited)
    called = ((each, after.called.get(name)) for name, each in before.called.items())
    return all(new and _extends(old, new) for old, new in [(before.pipeline, after.pipeline), *called])


def _extends(old: Pipeline, new: Pipeline) -> bool:
    return old.inputs == new.inputs and _has_all(old.steps, new.steps) and _has_all(old.closing, new.closing)


def _has_all(old: Sequence[Step], new: Sequence[Step]) -> bool:
    left = list(old)
    for step in new:
        if left and left[0].digest == step.digest and all(map(_has_all, _inside(left[0]), _inside(step))):
            del left[0]
        elif not (step.run or step.uses in _ADDS_A_GUARD) or step.sandbox is False or any(_inside(step)):
            return False
    return not left


def _inside(step: Step) -> tuple[Sequence[Step], Sequence[Step]]:
    return step.steps or (), step.retry.repair if step.retry else ()


def _stricter(old: Any, new: Any, key: Key) -> Any:
    if key == ("agents", "profiles"):
        # A new profile begins with no more than a built-in one may do.
        old = {name: _plain_profile(profile) for name, profile in new.items()} | old
        # What an earlier release has accepted lacks the key.
        old = {name: {"mcp_servers": {}} | profile for name, profile in old.items()}
    if _is_section(key, old, new):
        return new | {name: _stricter(value, new.get(name), (*key, name)) for name, value in old.items()}
    if old == new:
        return old
    return next((stricter(old, new) for pattern, stricter in _STRICTER.items() if _fits(key, pattern)), old)


def _plain_profile(profile: Json) -> Json:
    permissions = profile["permissions"] | {"mode": None, "allow": []}
    return profile | {"args": [], "fallback": [], "escalate": None, "mcp_servers": {}, "permissions": permissions}


def _is_section(key: Key, *values: Any) -> bool:
    is_one_value = ".".join(key) in (*_STRICTER, "lanes.env", "lanes.lock_files", "lanes.pipelines")
    is_one_value = is_one_value or _fits(key, "agents.profiles.*.mcp_servers")
    return not is_one_value and all(isinstance(value, dict) for value in values)


def _fits(key: Key, pattern: str) -> bool:
    parts = pattern.split(".")
    return len(key) == len(parts) and all(map(fnmatchcase, key, parts))


def _without_free(data: Mapping[str, Any], key: Key) -> Json:
    return {
        name: _without_free(value, (*key, name)) if _is_section((*key, name), value) else value
        for name, value in data.items()
        if not _is_free((*key, name))
    }


@lru_cache(maxsize=4096)
def _is_free(key: Key) -> bool:
    """Every step reads the config, and so asks this of each key."""
    return any(_fits(key, pattern) for pattern in _FREE)


def _is_checked(guarded: Json, hosted: bool) -> bool:
    return Config.model_validate({name: guarded[name] for name in ("commands", "merge")}).is_checked(hosted)


def _edited_commands(each: Loosening) -> list[OwnCheck]:
    wanted: list[Json] = []
    if each.key[0] == "commands" and each.key[1] in ("lint", "typecheck", "test") and each.wanted:
        wanted = [{"name": each.key[1], "run": each.wanted}]
    elif each.key == ("check", "checks"):
        wanted = [check for check in each.wanted if all(check["run"] != kept["run"] for kept in each.kept)]
    return [OwnCheck.model_validate(check | {"name": f"{check['name'][:80]} as edited"}) for check in wanted]


def _updated(before: Any, after: Any) -> Any:
    """A copy keeps what a section holds beside its keys, such as the profiles that cannot be read."""
    return before.model_copy(update=dict(after)) if isinstance(before, BaseModel) else after
