"""Has a fresh agent answer the questions of a lane that the plan or the code already settles."""

from dataclasses import dataclass, fields

from ...adapters.git.stacking import with_plan
from ...adapters.project.prompts import PROMPTS
from ...core.checks.reviews import task_in
from ...core.errors import Refusal
from ...core.inbox.vetting import ANSWER, MOST_ANSWERS, MOST_QUESTIONS, ROUTE, TIME_LIMIT, VETTER, Claim, claim_in
from ...core.pipelines.outcomes import Interrupted, Waiting
from ...core.text import listed, quoted
from ...journal import vetting
from ...journal.plan_decisions import decided_for
from ...journal.records.inbox import RequestRecord
from ..steps.lane import Lane
from .consultation import Consultation, NoAnswer, consult, consultation_in, end_consultation


@dataclass(kw_only=True)
class _Vetter(Consultation):
    question: int

    def heed(self, *, in_flight: bool = False) -> None:
        super().heed(in_flight=in_flight)
        with self.read() as tx:
            if not vetting.is_being_vetted(tx, tx.requests.get(self.question)):
                raise Interrupted("skip", "its answer is no longer wanted", self.key)


async def vet_questions(lane: Lane) -> None:
    """Those of this step. Afterwards each is answered or passed on."""
    with lane.read() as tx:
        asked = vetting.put_for_vetting(tx, lane.run.id)
    for id in (id for id, step in asked.items() if step == lane.key and not lane.recall(f"vetted/{id}")):
        inner = consultation_in(lane, VETTER, str(id))
        call = _Vetter(**{each.name: getattr(inner, each.name) for each in fields(inner)}, question=id)
        try:
            why = await _vet(call, sum(other < id for other in asked))
        except (Waiting, Interrupted) as stop:
            # The owner can answer meanwhile. An order that is meant for the whole step reaches that next.
            why = f"it could not go on: {stop.reason}"
        except Refusal as refusal:
            why = refusal.cause
        with lane.write() as tx:
            vetting.pass_on(tx, id, why or "")
        await end_consultation(call)
        lane.note(f"vetted/{id}", True)


async def _vet(call: _Vetter, earlier: int) -> str | None:
    """Records its answer, or says why there is none."""
    call.heed()
    with call.read() as tx:
        request, decided = tx.requests.get(call.question), decided_for(tx, call.board, call.work.definition.plan)
    if why := _why_unvetted(call, request, earlier):
        return why
    git, work = call.checkout.git, call.work
    if not (base := call.recall("base")):
        call.note("base", base := await with_plan(git, await call.base_tip(), call.pending_plan, work.definition.plan))
    prompt = PROMPTS.get_template("vet.md").render(
        work=work.definition,
        task=quoted(task_in(work.brief), None),
        decided=decided and quoted("\n".join(decided), None),
        question=quoted("\n".join([request.text, listed(request.options)]), None),
    )
    answer = await consult(call, base, prompt, ANSWER, TIME_LIMIT)
    claim = answer.cause if isinstance(answer, NoAnswer) else claim_in(answer)
    if isinstance(claim, str):
        return claim
    if (line := claim.line_in(await git.file(base, claim.file))) is None:
        return f"the passage that it cites is not in {claim.file} on {call.board.base}"
    if await _is_the_lanes_own(call, claim):
        return f"the passage that it cites in {claim.file} was written by the lane that asks"
    with call.write() as tx:
        vetting.record_answer(tx, request.id, claim.cited(line), base)
    return None


def _why_unvetted(call: Lane, request: RequestRecord, earlier: int) -> str | None:
    with call.read() as tx:
        answered = tx.requests.all(work=call.work.id, route=ROUTE)
    if any(each.text == request.text for each in answered):
        return "an agent's answer has not settled it"
    if len(answered) >= MOST_ANSWERS or earlier >= MOST_QUESTIONS:
        return f"one piece of work gets at most {MOST_ANSWERS} answers from it, to its first {MOST_QUESTIONS} questions"
    if (wish := call.work.sorting) and wish.hints:
        return "your hint for this work goes before the plan"
    return None


async def _is_the_lanes_own(call: Lane, claim: Claim) -> bool:
    """An integration branch has the lane's earlier work, which the owner has yet to see."""
    if call.board.target is None:
        return False
    with call.read() as tx:
        merged = tx.works.all(board=call.board.id, state="merged")
    for work in (work for work in merged if work.definition.lane == call.work.definition.lane and work.merged_as):
        before, after = [await call.checkout.git.file(f"{work.merged_as}{end}", claim.file) for end in ("^", "")]
        if work.lane and claim.line_in(after) and not claim.line_in(before):
            return True
    return False
