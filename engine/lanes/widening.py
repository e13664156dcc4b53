"""Changes outside the Writes set. One decision allows them, for that piece of work."""

from collections.abc import Sequence

from ...core.checks.widening import allows, mentions
from ...core.inbox import night
from ...core.merge.gate import moved
from ...core.pipelines.outcomes import Failed
from ...core.scheduling.writes import outside
from ...core.text import listed, one_line, quoted
from ...journal import runs
from ...journal.closing_words import quoted_words
from ..steps.call import waiting_for
from ..steps.lane import Lane

_MAX_PATHS = 200


def writes_fault(lane: Lane, changed: Sequence[str], head: str, *, may_ask: bool) -> str | None:
    """What the agent has to hear of them. If it has asked for them, or has kept them once told, the owner decides."""
    row = lane.work.definition
    if not (strays := outside([path for path in changed if path != row.plan], row.writes)):
        return None
    with lane.read() as tx:
        decided = tx.requests.all(work=lane.run.work, topic="writes", state=("approved", "rejected"))
        answered = tx.requests.all(work=lane.run.work, topic=("ask", "dialog", "step"), state="answered")
    # What a night has denied, the owner may still allow.
    decided = [each for each in decided if each.route != night.ROUTE or each.run == lane.run.id]
    approved = {path for each in decided if each.state == "approved" for path in each.paths}
    refused = {path for each in decided if each.state == "rejected" for path in each.paths}
    owners = [each for each in answered if each.kind == "question" and (each.decided_by == "owner" or each.relay)]
    agreed = [path for path in strays if any(allows(each.text, each.answer, path) for each in owners)]
    agreed = [path for path in agreed if path not in refused]
    if agreed:
        lane.tell("widened", "lane.widened", f"it may write {one_line(', '.join(agreed))}, as an answer has allowed")
    if not (strays := [path for path in strays if path not in approved and path not in agreed]):
        return None
    fault = f"These changes are outside the paths that you may write ({', '.join(row.writes)})"
    if refusal := next((each for each in decided if each.state == "rejected" and {*each.paths} & {*strays}), None):
        undo = "Undo them" if refusal.route == night.ROUTE else "The owner wants them undone"
        return f"{fault}:\n{listed(strays)}\n{undo}. The reason, quoted:\n{quoted(refusal.answer, None)}"
    with lane.write() as tx:
        told = [runs.remember(tx, lane.run.id, f"stray/{path}", lambda: lane.key) for path in strays[:_MAX_PATHS]]
    was_asked = all(any(each.answer != "retry" and mentions(each.text, path) for each in answered) for path in strays)
    if not (may_ask and len(strays) <= _MAX_PATHS and (was_asked or lane.key not in told)):
        advice = "Undo them. If your work needs them, keep them and say why, and the owner is asked"
        return f"{fault}. {advice}:\n{listed(strays)}"
    with lane.read() as tx:
        words = quoted_words(tx, lane.run.id)[-1:]
    question = f"Let {row.title} also write {one_line(', '.join(strays), 100)}?"
    own = f"Its Writes set is {one_line(', '.join(row.writes))}, and it has changed:"
    text = "\n".join([question, own, listed(strays, _MAX_PATHS), *words])
    lane.doing("waiting", "waits for an approval")
    request = lane.request("writes", "approval", "writes", text, head=head, paths=strays)
    raise waiting_for(request) if request.state == "open" else Failed(moved(head))
