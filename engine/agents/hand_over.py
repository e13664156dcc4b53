"""An agent whose context is nearly full writes a note, and a fresh session goes on from it."""

from ...core.pipelines.outcomes import Failed
from ...journal import agents, runs
from ...journal.db.transaction import Transaction
from .turns import Conversation, SessionReplaced

ASK_FOR_A_NOTE = (
    "Your context is nearly full, so a fresh session will go on in this directory. It knows only what you write now. "
    "Change no file. Answer with a hand-over note: the task, what is done and what is left, each decision and answer "
    "with its reason, what you tried that failed, and the files that matter."
)


def note_task(talk: Conversation, prompt: str) -> str:
    """Returns the first prompt that the agent was given in this run, or since it was spawned."""
    run = talk.call.run
    with talk.call.write() as tx:
        return runs.remember(tx, run.lineage, f"task/{talk.agent}", lambda: prompt)


async def hand_over_if_full(talk: Conversation, turn: str, text: str) -> str:
    """What to say for `text`, after a hand-over if one is due."""
    call, record = talk.call, talk.record
    full = record.context is not None and record.context.level == "alert" and record.session is not None
    if not call.remember(f"{turn}/hands over", lambda _: full):
        return text
    try:
        note = await talk.say(f"{turn}/note", ASK_FOR_A_NOTE, is_for_the_session=True)
    except SessionReplaced:
        # The next one gets an account of the work instead.
        return text
    except Failed as error:
        # A context that has overflowed can write nothing any more.
        if error.failure.kind != "agent":
            raise
        note = ""

    def begin_anew(tx: Transaction) -> None:
        agent = tx.agents.update(talk.agent, session=None, forks=False, context=None)
        agents.tell(
            tx, agent, "agent.handed_over", f"goes on in a fresh session, {'with' if note else 'without'} a note"
        )

    call.remember(f"{turn}/handed over", begin_anew)
    # A spawned agent may have finished its first task long ago.
    task = "" if (task := note_task(talk, text)) in text or (note and call.run.agent) else task
    left = f"Its note:\n\n{note}" if note else "It left no note: see git status and git log for what it has done."
    began = " It began with the task above." if task else ""
    handed = f"# Hand-over\n\nYou take over from a session whose context was full.{began} {left}"
    return "\n\n".join(filter(None, [task, handed, f"# Now\n\n{text}".strip()]))
