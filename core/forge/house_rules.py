"""Branch names, commit messages and pull requests, from the templates in the config."""

import re
from collections.abc import Sequence
from typing import Any, cast

from ..config.forge_sections import PullRequests
from ..errors import Refusal
from ..pipelines.expressions import BadExpression, Scope, holds, render, render_text
from ..plans.plan import Plan
from ..scheduling.work import Work
from ..text import listed, one_line, plain, slug
from .pulls import Description

MAX_TITLE = 250
MAX_DESCRIPTION = 60_000
MAX_BRANCH = 200
# What git check-ref-format refuses, and what would read as an option.
_NO_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]+|\.\.+|@\{|\.lock(?=/|$)")


def facts_of(work: Work, plan: Plan | None, board: str, base: str, message: str) -> dict[str, Any]:
    """What a template sees. `message` is the commit message that laneherd would write."""
    tasks = [task.text for task in plan.tasks_of(work.phases)] if plan else []
    described = work.model_dump(mode="json", include={"title", "plan", "phases", "labels", "ticket"})
    more = {
        "slug": slug(work.title.partition(" ")[2] if work.ticket else work.title) or "work",
        "plan_title": plan.title if plan else work.title,
        "tasks": listed(tasks),
        "message": message,
    }
    return {
        "work": described | more,
        "lane": {"name": work.lane or "plan", "base": base, "board": board},
        "template": "",
    }


def branch_name(template: str, facts: Scope) -> str:
    """What git would refuse in it becomes a dash. It carries the key of a ticket, whatever the template says."""
    text = _text("lanes.branch", template, facts)[:MAX_BRANCH]
    if (key := facts.get("work", {}).get("ticket")) and slug(key, MAX_BRANCH) not in slug(text, MAX_BRANCH):
        text += f"-{facts['lane']['name']}"
    parts = _NO_REF.sub("-", text).split("/")
    name = "/".join(filter(None, (part.strip(".-").removesuffix(".lock") for part in parts)))
    if name in ("", "HEAD", "@") or name.startswith("refs/"):
        raise _fault("lanes.branch", f'"{name}" cannot be a branch')
    return name


def commit_text(template: str, facts: Scope) -> str:
    return _text("lanes.commit", template, facts)


def describe(rules: PullRequests, facts: Scope, message: str, template: str) -> Description:
    """By default, the commit message above the repository's own template."""
    scope = {**facts, "template": plain(template).strip()}
    subject, _, rest = message.partition("\n")
    usual = "\n\n".join(filter(None, [rest.strip(), scope["template"]]))
    try:
        return Description(
            title=one_line(_text("pull_request.title", rules.title, scope) if rules.title else subject, MAX_TITLE),
            body=(usual if rules.body is None else plain(render_text(rules.body, scope)).strip())[:MAX_DESCRIPTION],
            draft=holds(rules.draft, scope),
            labels=_names(rules.labels, scope),
            reviewers=tuple(name.removeprefix("@") for name in _names(rules.reviewers, scope)),
        )
    except BadExpression as error:
        raise _fault("pull_request", str(error)) from None


def _text(key: str, template: str, facts: Scope) -> str:
    try:
        text = plain(render_text(template, facts)).strip()
    except BadExpression as error:
        raise _fault(key, str(error)) from None
    if not text:
        raise _fault(key, "it comes out empty")
    return text


def _names(templates: Sequence[str], scope: Scope) -> tuple[str, ...]:
    """A template that is one expression may give a list, or nothing."""
    values: list[Any] = render(templates, scope)
    flat = [item for value in values for item in (cast(list[Any], value) if isinstance(value, list) else [value])]
    return tuple(dict.fromkeys(filter(None, (one_line(str(item)) for item in flat if item))))


def _fault(key: str, cause: str) -> Refusal:
    return Refusal(f"{key} in the config cannot be filled in: {cause}", "correct that template")
