"""The API's route for `ci why`."""

from pathlib import Path
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Query
from pydantic import BaseModel

from ...adapters.forges.host import Host
from ...core.checks.result import Check
from ...core.errors import Refusal
from ...core.forge.ci_logs import Diagnosis, diagnose
from ...core.forge.flakes import Ci, Match, match
from ...core.forge.pulls import CheckRun
from ...core.inbox.callers import Caller
from ...core.text import one_line
from ...engine.forge.pull_names import PullName, pull_named
from ...engine.lanes.reruns import MAX_CHECKS, Place, log_of, match_of_command, rerun_of
from ...engine.projects.registry import only_project, project_ids_at
from ...engine.services import Services
from ...engine.steps.forge_access import connect
from .access import Calling, Engine

router = APIRouter()


class RedView(BaseModel):
    name: str
    place: Place
    step: str
    url: str
    tools: tuple[str, ...]
    tests: tuple[str, ...]
    other_failures: int
    excerpt: str
    declared: bool
    reason: str
    rerun: Literal["asked", "started", "refused"] | None = None
    """Of this head."""

    @classmethod
    def of(cls, name: str, place: Place, step: str, url: str, found: Diagnosis, matched: Match) -> Self:
        return cls(
            name=name,
            place=place,
            step=one_line(step),
            url=one_line(url, 1000),
            tools=found.tools,
            tests=found.tests,
            other_failures=found.others,
            excerpt=found.excerpt,
            declared=matched.declared,
            reason=matched.reason,
        )


class WhyView(BaseModel):
    number: int | None = None
    lane: str | None = None
    branch: str = ""
    head: str | None = None
    from_fork: bool = False
    red: list[RedView] = []
    pending: list[str] = []
    passed: list[str] = []


@router.get("/ci/why")
async def why(
    directory: Path, name: Annotated[str, Query(min_length=1, max_length=500)], caller: Calling, services: Engine
) -> WhyView:
    project, named = await _asked_about(services, caller, directory, name)
    ci, work, view = services.checkout(project).config().ci, named.work, WhyView(number=named.number)
    if work:
        view.lane, view.branch, view.head = work.definition.lane or None, work.branch or "", work.head
    if named.number:
        host = (await connect(services, project)).host
        pull = await host.pull(named.number)
        view.branch, view.head, view.from_fork = one_line(pull.branch), pull.head, pull.from_fork
        view.pending = [one_line(check.name) for check in pull.checks if check.result == "pending"]
        view.passed = [one_line(check.name) for check in pull.checks if check.result == "green"]
        red = [check for check in pull.checks if check.result == "red"]
        view.red = [await _of_forge(host, ci, check, index < MAX_CHECKS) for index, check in enumerate(red)]
    view.red += [_of_command(ci, check) for check in work.red] if work else []
    with services.journal.read() as tx:
        for each in view.red:
            head = view.head if each.place == "forge" else work and work.red[0].commit
            rerun = work and rerun_of(tx, str(work.run), each.place, str(head), each.name)
            each.name, each.rerun = one_line(each.name), rerun.state if rerun else None
    return view


async def _asked_about(services: Services, caller: Caller, directory: Path, name: str) -> tuple[str, PullName]:
    with services.journal.read() as tx:
        own = tx.runs.get(caller.name) if caller.kind == "lane" else None
    projects = [own.project] if own else await project_ids_at(services, directory)
    project = only_project(projects)
    with services.journal.read() as tx:
        named = pull_named(tx, project, name)
    if own and not (named.work and named.work.id == own.work):
        raise Refusal("a lane may ask only about its own work", 'laneherd ci why "$(git branch --show-current)"')
    if not (named.work or named.number):
        raise Refusal(f'laneherd has run no commands on "{one_line(name, 80)}"', "name a lane from laneherd status")
    return project, named


async def _of_forge(host: Host, ci: Ci, check: CheckRun, with_log: bool) -> RedView:
    if not with_log:
        unread = Match(False, f"only {MAX_CHECKS} logs are read")
        return RedView.of(check.name, "forge", "", check.url, Diagnosis(), unread)
    log = await log_of(host, check)
    found = diagnose(log.text)
    matched = match(ci, check.name, log.step, found) if check.judged else Match(False, "it was cancelled or never ran")
    return RedView.of(check.name, "forge", log.step, check.url, found, matched)


def _of_command(ci: Ci, check: Check) -> RedView:
    found = check.diagnosis or diagnose(check.output)
    return RedView.of(check.name, "command", check.command, "", found, match_of_command(ci, check))
