"""Says which old runs are still needed. Whatever it cannot tell stays."""

from dataclasses import dataclass, field

from ...core.scheduling.work import PhaseRef
from ...journal.db.transaction import Transaction
from ...journal.integration_branches import is_integration_branch
from ...journal.records.agents import AgentRecord
from ...journal.records.boards import UNMERGED, BoardRecord, WorkRecord
from ...journal.records.runs import RunRecord
from ..lanes.agent_worktrees import claims_of


@dataclass
class StillNeeded:
    """It remembers what it has read, so each transaction takes a new one."""

    tx: Transaction
    before: float
    _latest: dict[tuple[str, str], RunRecord] = field(default_factory=dict[tuple[str, str], RunRecord])
    _needed: dict[str, set[PhaseRef]] = field(default_factory=dict[str, set[PhaseRef]])

    def can_go(self, run: RunRecord) -> bool:
        tx = self.tx
        if run.pruned or run.untidy or run.ended is None or run.ended >= self.before:
            return False
        if (
            tx.requests.values("id", run=run.id, state="open")
            or tx.long_jobs.values("id", run=run.id)
            or tx.merges.values("id", run=run.id, state="withdrawn", enqueued=True)
            or tx.boards.values("id", proof=run.id, state=("running", "stopped", "failed"))
            or self._is_needed_by_an_agent(run)
            # Their work may still be merged, or be tried again.
            or tx.queued.values("id", run=run.id, land=True, state=("running", "landing", "failed"))
        ):
            return False
        if run.work:
            return self._is_over(tx.works.get(run.work))
        return run.state != "failed" or not self._may_be_retried(run)

    def _is_needed_by_an_agent(self, run: RunRecord) -> bool:
        """An agent's latest run goes after its others, and after those of the agents that it has spawned."""
        tx, spawned = self.tx, self.tx.agents.all(parent=run.id)
        own = [*tx.agents.all(run=run.id), *tx.agents.all(id=run.agent or "")]
        if any(map(self._is_in_use, [*own, *spawned])):
            return True
        waited_for = tuple(agent.id for agent in [*spawned, *(each for each in own if each.run == run.id)])
        return any(id != run.id and not pruned for id, pruned in tx.runs.values("id pruned", agent=waited_for))

    def _is_in_use(self, agent: AgentRecord) -> bool:
        return agent.closed is None or agent.closed >= self.before or agent.untidy

    def _may_be_retried(self, run: RunRecord) -> bool:
        """A failed run outside any board, unless it was put away or the same has been run since."""
        if claims_of(self.tx, run) and not run.agent:
            return True
        if run.archived or run.agent:
            return False
        if (key := (run.project, run.pipeline)) not in self._latest:
            [self._latest[key]] = self.tx.runs.newest(1, order="started", project=run.project, pipeline=run.pipeline)
        latest = self._latest[key]
        return latest.id == run.id or run.event is not None or latest.inputs != run.inputs

    def _is_over(self, work: WorkRecord) -> bool:
        """Whatever the rest of its board does, since some boards never end."""
        tx, board = self.tx, self.tx.boards.get(work.board)
        # Its ticket has yet to be told.
        if tx.claims.values("id", id=work.id, held=True):
            return False
        if work.is_plan and work.state == "removed" and not work.has_landed:
            # A later commit of the plan has taken its place.
            return True
        merged, branch = tx.runs.get(work.run).ended, work.merged_into or board.base
        if not (work.has_landed and merged and self._has_reached_the_base(board, branch, merged)):
            return False
        # The briefs of what builds on it quote its agent.
        return work.definition.builds.isdisjoint(self._prerequisites(board.project))

    def _prerequisites(self, project: str) -> set[PhaseRef]:
        """Of the work that is not merged, on any board."""
        if project not in self._needed:
            boards = tuple(id for (id,) in self.tx.boards.values("id", project=project))
            left = self.tx.works.all(board=boards, state=UNMERGED)
            self._needed[project] = {need for work in left for need in work.definition.needs}
        return self._needed[project]

    def _has_reached_the_base(self, board: BoardRecord, branch: str, merged: float) -> bool:
        """Whether that is a base branch, or an integration branch that has landed since."""
        tx, project = self.tx, board.project
        if not is_integration_branch(tx, project, branch):
            # A board that has gone on to another branch has left no word of what the former was.
            return branch == board.base or bool(
                tx.boards.values("id", project=project, target=branch)
                or tx.boards.values("id", project=project, base=branch)
            )
        boards = tuple(id for (id,) in tx.boards.values("id", project=project))
        landings = tx.works.all(board=boards, outside="integration", branch=branch, state="merged")
        return any((tx.runs.get(each.run).ended or 0) >= merged for each in landings if each.run)
