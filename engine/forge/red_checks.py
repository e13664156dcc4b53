"""`laneherd ci why`: which checks of a pull request or a lane are red, and what their logs say."""

from pydantic import BaseModel

from ...adapters.forges.host import Host
from ...core.errors import Refusal
from ...core.forge.ci_logs import Diagnosis, diagnose
from ...core.forge.flakes import Ci, Match, match
from ...core.forge.pulls import CheckRun
from ...core.inbox.callers import Caller
from ...core.text import one_line
from ..lanes.reruns import MAX_CHECKS, Place, log_of, match_of_command, rerun_of
from ..services import Services
from ..steps.forge_access import connect
from .pull_names import pull_named


class RedCheck(BaseModel):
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
    drafts: tuple[str, ...]
    """Patterns for `ci.flakes`. A lane gets none, and neither does a fork's check."""
    rerun: str | None = None
    """The state of this head's."""


class CheckReport(BaseModel):
    number: int | None = None
    lane: str | None = None
    branch: str = ""
    head: str | None = None
    from_fork: bool = False
    red: list[RedCheck] = []
    pending: list[str] = []
    passed: list[str] = []


async def explain_checks(services: Services, caller: Caller, project: str, name: str) -> CheckReport:
    with services.journal.read() as tx:
        named = pull_named(tx, project, name)
        if caller.kind == "lane" and not (named.work and named.work.id == tx.runs.get(caller.name).work):
            raise Refusal("a lane may ask only about its own work", 'laneherd ci why "$(git branch --show-current)"')
    if not (named.work or named.number):
        raise Refusal(f'laneherd has run no commands on "{one_line(name, 80)}"', "name a lane from laneherd status")
    ci, work, report = services.checkout(project).config().ci, named.work, CheckReport(number=named.number)
    if work:
        report.lane, report.branch, report.head = work.definition.lane or None, work.branch or "", work.head
    if named.number:
        host = (await connect(services, project)).host
        pull = await host.pull(named.number)
        report.branch, report.head, report.from_fork = one_line(pull.branch), pull.head, pull.from_fork
        report.pending = [one_line(check.name) for check in pull.checks if check.result == "pending"]
        report.passed = [one_line(check.name) for check in pull.checks if check.result == "green"]
        red = [check for check in pull.checks if check.result == "red"]
        report.red = [await _of_forge(host, ci, check, index < MAX_CHECKS) for index, check in enumerate(red)]
    for check in work.red if work else ():
        found = check.diagnosis or diagnose(check.output)
        report.red.append(_red(check.name, "command", check.command, "", found, match_of_command(ci, check)))
    with services.journal.read() as tx:
        for each in report.red:
            head = report.head if each.place == "forge" else work and work.red[0].commit
            rerun = work and rerun_of(tx, str(work.run), each.place, str(head), each.name)
            each.name, each.rerun = one_line(each.name), rerun.state if rerun else None
            if caller.kind == "lane" or report.from_fork:
                each.drafts = ()
    return report


async def _of_forge(host: Host, ci: Ci, check: CheckRun, with_log: bool) -> RedCheck:
    if not with_log:
        unread = Match(False, f"only {MAX_CHECKS} logs are read")
        return _red(check.name, "forge", "", check.url, Diagnosis(), unread)
    log = await log_of(host, check)
    found = diagnose(log.text)
    unjudged = f"CI could not run it: {check.outage}" if check.outage else "it was cancelled or never ran"
    matched = match(ci, check.name, log.step, found) if check.judged else Match(False, unjudged)
    return _red(check.name, "forge", log.step, check.url, found, matched)


def _red(name: str, place: Place, step: str, url: str, found: Diagnosis, matched: Match) -> RedCheck:
    return RedCheck(
        name=name, place=place, step=one_line(step), url=one_line(url, 1000), tools=found.tools, tests=found.tests,
        other_failures=found.others, excerpt=found.excerpt, declared=matched.declared, reason=matched.reason,
        drafts=matched.drafts,
    )  # fmt: skip
