"""Has a change judged against the rules of `ask_when`, and finds the verdict on a change."""

from ...adapters.project.prompts import PROMPTS
from ...core.hashes import short_hash
from ...core.merge.approval_policy import RuleState
from ...core.merge.ask_when import Ruling, answer_shape, ruling_in, still_holds, unjudged, why_unjudgeable
from ...core.text import quoted, some
from ...journal.recap import recap_with
from ...journal.records.inbox import RequestRecord
from ...journal.rulings import record_ruling, ruling_of, rulings_on
from ..agents.consultation import NoAnswer, consult, consultation_in
from ..agents.reviewer import diff_between
from ..steps.lane import Lane
from .approved_diff import has_shown

JUDGE = "judge"
TIME_LIMIT = 900


async def rule_state(lane: Lane, head: str) -> RuleState:
    if not _has_rules(lane):
        return "clear"
    if _why_its_work_asks(lane):
        return "asks"
    if (verdict := await _verdict_on(lane, head)) is None:
        return "unjudged"
    return "asks" if verdict.escalation else "clear"


async def why_rules_ask(lane: Lane, head: str) -> str | None:
    if not _has_rules(lane):
        return None
    if why := _why_its_work_asks(lane):
        return why
    verdict = await _verdict_on(lane, head)
    return verdict and verdict.escalation


def _why_its_work_asks(lane: Lane) -> str | None:
    """An integration branch has what the rules have said of its work."""
    if lane.work.outside != "integration":
        return None
    with lane.read() as tx:
        recap = recap_with(tx, lane.run.work)
    titles = [each.title for each in recap.in_order if each.ruling and each.ruling.asks] if recap else []
    return f"A rule of ask_when asks about {some(titles)}." if titles else None


async def judge_by_rules(lane: Lane, head: str) -> None:
    """Afterwards there is a verdict on this change under the present rules, whatever has gone wrong."""
    rules, git, fork = lane.config.ask_when, lane.checkout.git, await lane.fork(head)
    name, diff = short_hash(repr((fork, head, rules))), await diff_between(git, fork, head)
    if cause := why_unjudgeable(diff):
        ruling = unjudged(cause)
    else:
        ruling = await _ask(lane, name, head, diff)
    with lane.write() as tx:
        record_ruling(tx, lane.run, f"{lane.run.id}/ask_when/{name}", JUDGE, rules, fork, head, ruling)


async def _ask(lane: Lane, name: str, head: str, diff: str) -> Ruling:
    rules, call = lane.config.ask_when, consultation_in(lane, JUDGE, name)
    if not call.recall("base"):
        await lane.take_seat()
        # An agent obeys the instructions and settings in its directory, so that has nothing that is not merged.
        call.note("base", await lane.checkout.git.tip(lane.final_base_ref))
    # Removing an escape sequence would hide the code inside it.
    shown = quoted(diff.replace("\x1b", "␛"), None)
    prompt = PROMPTS.get_template("ask-when.md").render(rules=rules, head=head[:12], diff=shown)
    answer = await consult(call, call.recall("base"), prompt, answer_shape(head), TIME_LIMIT)
    lane.doing("waiting", "its change has been judged")
    return unjudged(answer.cause) if isinstance(answer, NoAnswer) else ruling_in(answer, rules)


def _has_rules(lane: Lane) -> bool:
    """A plan's own commit is the owner's writing."""
    return bool(lane.config.ask_when) and not lane.work.is_plan


async def _verdict_on(lane: Lane, head: str) -> RequestRecord | None:
    """As an approval does, it outlasts a rebase that leaves the change as it is."""
    with lane.read() as tx:
        verdicts = rulings_on(tx, lane.run, head)
    for verdict in reversed(verdicts):
        holds = still_holds(ruling_of(verdict), verdict.options, lane.config.ask_when)
        if holds and await has_shown(lane, verdict, head):
            return verdict
    return None
