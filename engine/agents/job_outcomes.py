"""An agent that ends its turn before its long jobs waits for them, and is then told how they ended."""

from ...core.pipelines.outcomes import Waiting
from ...core.text import quoted
from ...journal import agents, long_jobs
from ...journal.db.transaction import Transaction
from ...journal.records.agents import LongJobRecord
from .job_process import JobProcess
from .turns import Conversation


def outstanding_jobs(talk: Conversation, turn: str) -> str:
    """Its next prompt, as soon as one has ended or a message has come. Empty if it has heard the end of all."""
    call = talk.call

    def retold(job: LongJobRecord) -> str:
        process = JobProcess(call.services.home, job)
        told = f"Your {long_jobs.outcome(job, process.stopper)}."
        if job.ended is None:
            return f"{told} End your turn to wait for it."
        output = process.end_of_output()
        return f"{told} The end of its output, quoted:\n{quoted(output)}" if output.strip() else told

    def collect(tx: Transaction) -> str:
        jobs = tx.long_jobs.all(run=call.run.id, step=call.key, delivered=False)
        ended = [job for job in jobs if job.ended is not None]
        if jobs and not ended and not agents.waiting_messages(tx, talk.agent):
            raise Waiting(f"waits for {' and '.join(map(long_jobs.standing, jobs))}")
        for job in ended:
            tx.long_jobs.update(job.id, delivered=True)
        return "\n\n".join([*map(retold, jobs), *["Go on with your work."] * bool(ended)])

    return call.remember(f"{turn}/jobs", collect)
