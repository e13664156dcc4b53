"""An entry of the merge queue while the queue looks at it, and recording what has become of it."""

import shutil
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from ...adapters.forges.protocol import Enqueued, Merged, Obstructed
from ...adapters.http.api import Unreachable
from ...core.errors import Refusal
from ...core.merge.gate import Hold
from ...core.pipelines.outcomes import Failure, Interrupted, Waiting
from ...core.reasons import Reason
from ...core.text import one_line, plain
from ...journal import merges
from ...journal.db.errors import JournalError
from ...journal.db.transaction import Transaction
from ...journal.events import about_run
from ...journal.records.merges import MergeRecord
from ...journal.requests import raise_request, withdraw
from ...journal.runs import give_up_turn
from ..lanes.checkout_pool import discard_test_merge
from ..runs.step_call import as_failure
from ..steps.lane import Lane
from ..steps.programs import stop_children
from . import forge_queue
from .gate import hold_on

Outcome = Merged | Enqueued | Obstructed | Hold | Failure


class Superseded(Waiting):
    """Nobody needs the result of this test any more. As with a pause, what has been stopped counts for nothing."""


@dataclass(kw_only=True)
class Piece(Lane):
    entry: MergeRecord
    log: Callable[[str], None]
    is_superseded: Callable[[], bool] | None = None
    """While it is under test."""
    goes_alone: bool = False
    """It has turned out that a batch cannot judge it."""
    base_moves: int = 0

    def heed(self, *, in_flight: bool = False) -> None:
        super().heed(in_flight=in_flight)
        if self.is_superseded and self.is_superseded():
            raise Superseded("its batch has changed")

    def hold(self) -> Reason | str | None:
        # As a write, so that a host that no longer merges is stopped before the forge hears of it.
        with self.write() as tx:
            if tx.merges.get(self.entry.id).state != "queued":
                return "it has left the queue"
            if tx.requests.find(run=self.run.id, topic="checkout", state="answered", delivered=False):
                return "its lane has an answer to read"
            return hold_on(tx, self.entry.work)

    def confirm(self) -> None:
        """This host may have slept since the gate, while others went on."""
        if hold := self.hold():
            raise Waiting(hold)

    def has_old_config(self) -> bool:
        """It has been edited since this round read it, so a test may have run other commands than now apply."""
        try:
            return self.checkout.config() != self.config
        except Refusal:
            return True

    async def end_test(self) -> None:
        await stop_children(self)
        await discard_test_merge(self)

    async def settle(self, outcome: Outcome) -> None:
        if self.run.host != self.services.journal.here:
            # The run cleans up only on its own host.
            await self.end_test()
            shutil.rmtree(self.services.home.directory("children") / self.run.id, ignore_errors=True)
        with self.write() as tx:
            self.record_outcome(tx, outcome)

    def record_outcome(self, tx: Transaction, outcome: Outcome, tested: merges.Tested | None = None) -> None:
        self.base_moves = 0
        self.log(f"{self.run.name}: {_record(tx, self, tx.merges.get(self.entry.id), outcome, tested)}")

    @asynccontextmanager
    async def settling_errors(self, *, is_shared: bool = False) -> AsyncGenerator[None]:
        """An error ends the block, and is this piece's outcome. In what it shares with others, it is tried alone."""
        try:
            yield
        except Superseded:
            await discard_test_merge(self)
        except (Waiting, Interrupted) as waiting:
            await self.settle(Hold(waiting.reason))
        except Unreachable as outage:
            await self.settle(Hold(Reason.of("forge_down", cause=outage.cause)))
        except JournalError:
            raise
        except Exception as error:
            failure = as_failure(error)
            if is_shared:
                self.goes_alone = True
            else:
                await self.settle(failure)


def _record(tx: Transaction, lane: Lane, entry: MergeRecord, outcome: Outcome, tested: merges.Tested | None) -> str:
    if isinstance(outcome, Merged):
        merges.land(tx, entry.work, outcome.commit, found=False, tested=tested)
        give_up_turn(tx, entry.run)
        return f"merged as {outcome.commit[:8]}"
    if entry.state != "queued":
        if entry.enqueued and not isinstance(outcome, Enqueued):
            forge_queue.record_left_behind(tx, lane, entry)
        return "left the queue"
    if isinstance(outcome, Enqueued):
        outcome = forge_queue.record_enqueued(tx, entry)
    if isinstance(outcome, Obstructed):
        _ask_to_clear(tx, lane, entry, outcome.reason)
    else:
        withdraw(tx, "something else comes first", run=entry.run, topic="checkout")
    if isinstance(outcome, Failure):
        merges.refuse(tx, entry, outcome)
        return f"refused: {one_line(outcome.message)}"
    merges.hold(tx, entry, outcome.reason)
    give_up_turn(tx, entry.run)
    return f"held: {one_line(str(outcome.reason))}"


def _ask_to_clear(tx: Transaction, lane: Lane, entry: MergeRecord, obstacle: str) -> None:
    way_out = "Commit, move or stash what is yours."
    if tx.works.get(entry.work).outside == "integration":
        way_out = "Move or stash what is yours. An edit of the plan that you commit would conflict with its ticks."
    text = plain(
        f"{lane.run.name} is ready to merge, but your checkout is in the way.\n{obstacle}\n"
        f"{way_out} The merge is tried again by itself, or at once if you answer retry."
    )
    earlier = tx.requests.all(run=entry.run, topic="checkout")
    if not (earlier and earlier[-1].state == "open" and earlier[-1].text == text):
        withdraw(tx, "something else is in the way now", run=entry.run, topic="checkout")
        key = f"{entry.run}/checkout/{len(earlier)}"
        raise_request(tx, about_run(tx, lane.run), key, "failure", "checkout", text, options=("retry", "abandon"))
