"""What an agent that has ended its turn still waits for, and the prompt that then tells it the outcome.

That is an answer to its question, an agent that it has spawned, or a long job that it has started.
"""

from functools import partial

from ...core.pipelines.outcomes import Waiting
from ...core.reasons import Reason
from ...core.text import quoted
from ...journal import agents, long_jobs, nights
from ...journal.db.transaction import Transaction
from ...journal.records.agents import AgentRecord, LongJobRecord
from ...journal.records.inbox import RequestRecord
from ..steps.call import LOOK_AGAIN, waiting_for
from .dialogs import own_keys
from .job_process import JobProcess
from .turns import Conversation

_RESULT_CHARACTERS = 20_000
_GO_ON = "Go on with your work."


def follow_up(talk: Conversation, turn: str) -> str:
    """Its next prompt. Empty if nothing is outstanding."""
    answers = talk.call.remember(f"{turn}/answers", partial(_answers, talk))
    return answers or _results(talk, turn) or talk.call.remember(f"{turn}/jobs", partial(_outcomes, talk))


def _answers(talk: Conversation, tx: Transaction) -> str:
    """What `laneherd ask` did not live to print."""
    call = talk.call
    nights.note_choices(tx, call.run.id, tx.agents.get(talk.agent).message or "")
    asked = tx.requests.all(
        key=own_keys(call), topic="ask", delivered=False, state=("open", "answered", "approved", "rejected")
    )
    if unanswered := [request for request in asked if request.state == "open"]:
        raise waiting_for(unanswered[0])
    for request in asked:
        tx.requests.update(request.id, delivered=True)
    return "\n\n".join([*map(_answer_text, asked), _GO_ON]) if asked else ""


def _answer_text(request: RequestRecord) -> str:
    if request.state == "approved":
        return f"You showed the owner: {request.text}\nThey approved it."
    declined = "The question was declined" if request.kind == "question" else "The owner asks for changes"
    outcome = "The answer" if request.state == "answered" else declined
    return f"You asked: {request.text}\n{outcome}: {request.answer}"


def _results(talk: Conversation, turn: str) -> str:
    """Of the agents that it has spawned, if they were at work when this turn ended."""
    call = talk.call

    def at_work(tx: Transaction) -> list[AgentRecord]:
        return [child for child in tx.agents.all(spawner=talk.agent, closed=None) if agents.is_at_work(tx, child)]

    def collect(tx: Transaction) -> str:
        if busy := at_work(tx):
            raise Waiting(f"waits for {busy[0].name}, which it has spawned", held=True, until=tx.now + LOOK_AGAIN)
        return "\n\n".join([*(_result_text(tx, child) for child in tx.agents.all(id=tuple(awaited))), _GO_ON])

    awaited = call.remember(f"{turn}/awaited", lambda tx: [child.id for child in at_work(tx)])
    return call.remember(f"{turn}/results", collect) if awaited else ""


def _result_text(tx: Transaction, child: AgentRecord) -> str:
    if (run := tx.runs.get(child.run)).state == "completed":
        return f"{child.name} has finished. Its message, quoted:\n{quoted(child.message or '', _RESULT_CHARACTERS)}"
    return f"{child.name} has not finished. The reason, quoted:\n{quoted(str(run.reason))}"


def _outcomes(talk: Conversation, tx: Transaction) -> str:
    """Of its long jobs, as soon as one has ended or a message has come."""
    jobs = tx.long_jobs.all(run=talk.call.run.id, step=talk.call.key, delivered=False)
    ended = [job for job in jobs if job.ended is not None]
    if jobs and not ended and not agents.waiting_messages(tx, talk.agent):
        raise Waiting(Reason.of("jobs", *map(long_jobs.called, jobs)))
    for job in ended:
        tx.long_jobs.update(job.id, delivered=True)
    told = [_outcome_text(job, JobProcess(talk.call.services.home, job)) for job in jobs]
    return "\n\n".join([*told, _GO_ON] if ended else told)


def _outcome_text(job: LongJobRecord, process: JobProcess) -> str:
    told = f"Your {long_jobs.outcome(job, process.stopper)}."
    if job.ended is None:
        return f"{told} End your turn to wait for it."
    output = process.end_of_output()
    return f"{told} The end of its output, quoted:\n{quoted(output)}" if output.strip() else told
