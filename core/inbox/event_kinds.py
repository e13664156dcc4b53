"""The kinds of event that laneherd has."""

from difflib import get_close_matches
from fnmatch import filter as matching

from ..documents.model_errors import suggestion

GROUPS = {
    "request.approval! request.question! request.permission! request.failure!": "A request waits in the inbox",
    "request.reminder! request.escalated!": "A request is still open, or was handed to the owner",
    "decision.approved! decision.rejected! decision.answered! decision.acknowledged decision.withdrawn": (
        "A request was settled; routine unless a coordinator has shown it to the owner"
    ),
    "delegation.granted! delegation.revoked": "A coordinator got or lost the right to approve",
    "settings.accepted": "The owner accepted an edit of the rules",
    "board.started board.stopped board.done! board.failed!": "A board began or ended",
    "board.built!": "All is built, and the integration branch has yet to land",
    "board.invalid!": "A board's files have an error",
    "board.dropped board.redo board.rebuilt": "Work was taken out, or is built again",
    "night.assumed night.denied": "A night settled a question or denied a permission",
    "lane.started lane.done lane.failed!": "A lane began or ended its work",
    "lane.repair": "Work went back to its agent",
    "lane.parked! run.parked!": "Work cannot go on; routine if it waits for a provider or a request",
    "lane.progress lane.quiet!": "An agent reported progress, or has not for long",
    "lane.unchanged": "The work changed nothing",
    "lane.widened": "A lane may write further paths",
    "lane.added lane.removed": "A worktree appeared or went",
    "lane.moved": "A lane moved to another host",
    "worktree.kept worktree.leftovers": "A worktree or its stray files were kept",
    "worktree.stash": "A stash changed during an agent's turn",
    "worktree.teardown_failed": "`commands.teardown` failed",
    "checkout.behind!": "Your checkout cannot be fast-forwarded",
    "pr.published pr.merged": "Work was handed in, or merged",
    "pr.updated pr.rebuilt pr.moved!": "A branch took in its base, was rebuilt, or got another target",
    "pr.undone! pr.restored": "Merged work left the base branch, or came back",
    "pr.checks_failed! pr.checks_passed! pr.conflict!": "A pull request's state changed; routine if a lane has it",
    "pr.closed!": "A pull request was closed; routine unless a lane has it",
    "pr.feedback! pr.untrusted": "A trusted or an untrusted account commented",
    "pr.waiting!": "A pull request waits for people",
    "ci.rerun ci.flaky": "A check is rerun, or passed its second try",
    "hold.placed hold.cleared hold.passed": "Merges were held or released, or a fix passed the hold",
    "forge.unreachable! forge.back!": "The forge stopped or resumed answering",
    "preview.new! preview.ready preview.failed!": "A preview appeared, and answered or did not",
    "deploy.passed deploy.failed! deploy.cancelled deploy.unreadable!": "A deploy ended, or cannot be read",
    "smoke.passed smoke.failed!": "A smoke test ended",
    "agent.finished!": "A turn ended; routine unless you spawned the agent",
    "agent.silent! agent.blocked!": "An agent shows no sign of life, or waits at a dialog",
    "agent.resumed agent.handed_over": "An agent was restarted, or moved to a fresh session",
    "agent.taken_over agent.handed_back": "A person stepped in, or left",
    "agent.found agent.gone": "An agent that was started by hand appeared in a pane, or left",
    "agent.wrong_model! agent.unpriced": "Another model answered, or a turn's cost is unknown",
    "agent.fallback agent.escalated agent.not_escalated": "Another profile took over, or could not",
    "profile.limited profile.outage! profile.logged_out! profile.no_credit! profile.back": (
        "A provider stopped or resumed serving; routine unless a fallback took over"
    ),
    "context.warn! context.alert!": "A context is filling up; routine unless it is a coordinator's",
    "message.delivered message.undelivered!": "A message reached its agent, or never did",
    "sandbox.blocked!": "The sandbox stopped something; routine unless a step or check failed",
    "dev.port_taken! dev.exited": "A dev server cannot start, or ended",
    "job.started job.stalled! job.succeeded! job.failed! job.lost! job.stopped": (
        "A job's state changed; its end is routine if a step waits for it"
    ),
    "run.completed run.failed! run.cancelled run.finally_failed!": "A run ended, or its `finally` failed",
    "run.paused run.resumed run.retried run.skipped": "A run obeyed an order",
    "queue.paused! queue.resumed": "The queue of prompts was paused or resumed; a pause after a failure wakes",
    "run.report!": "A pipeline's `report` step ran",
    "trigger.invalid! trigger.skipped trigger.stopped!": "A trigger is faulty, overlaps a run, or chains too deep",
    "wake.cancelled wake.stopped!": "A wake-up was cancelled or refused",
    "ticket.launched ticket.released ticket.cancelled!": "A ticket was started, given back or cancelled",
    "ticket.unreachable! ticket.unwritten!": "The tracker cannot be read, or refused a status",
    "source.new! source.changed! source.more!": "A source has news, or more than one report shows",
    "source.failed! source.back": "A source stopped or resumed working",
    "notify.message digest.ready": "A message or a digest goes to chat",
    "notify.paused! notify.resumed notify.refused!": "A channel failed, recovered, or refused one message",
    "engine.restarted engine.gave_up!": "The engine was restarted, or crashed too often",
    "server.restarted server.refused!": "Prefect's server was restarted, or cannot keep a schedule",
    "host.lost! host.back host.scheduling": "A host went silent, returned, or took over the scheduling",
}
"""Kinds that belong together, with what they mean. A `!` tells the manual's reader that one can wake `watch`."""
KINDS = frozenset(kind.removesuffix("!") for kinds in GROUPS for kind in kinds.split())


def misspelt(pattern: str) -> str | None:
    """A suggestion. A kind that is like none of ours may be another package's, and passes."""
    if matching(KINDS, pattern):
        return None
    family = pattern.partition(".")[0]
    near = [kind for kind in KINDS if kind.startswith(f"{family}.")] or get_close_matches(pattern, KINDS, cutoff=0.85)
    return suggestion(pattern, near) or None
