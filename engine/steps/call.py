"""What a step may use while it runs: its own part of the journal, the inbox, and the orders that the run has got."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, TypeVar, Unpack

from ...adapters.project.checkout import Checkout
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...core.inbox.callers import RequestKind
from ...core.pipelines.expressions import Scope
from ...core.pipelines.outcomes import Interrupted, Waiting, abandoned
from ...core.pipelines.pipeline import Definition
from ...core.reasons import Reason
from ...journal import budgets, hosts, nights, runs
from ...journal.db.transaction import Transaction
from ...journal.events import about_run, described_event, emit
from ...journal.leases import Lease
from ...journal.records.inbox import RequestRecord
from ...journal.records.runs import Activity, RunRecord
from ...journal.requests import RequestDetails
from ..services import Services

T = TypeVar("T")

LOOK_AGAIN = 60

Template = tuple[str, Callable[[], Scope]]
"""Text with its expressions still in it, and what they see."""


@dataclass(frozen=True)
class Timer:
    deadline: float
    key: str
    since: float
    """Any sleep from then on puts the deadline off."""


@dataclass(frozen=True)
class Setting:
    """What a step inherits from the steps around it."""

    env: Mapping[str, Template] = field(default_factory=dict[str, Template])
    hint: str = ""
    """What the person said who asked for this try."""
    slot: str = ""
    """Which agent session it uses."""
    slot_name: str = ""
    """What people call that, if they have named it."""
    labels: tuple[tuple[str, str], ...] = ()
    """What `skip` can call it and the steps around it, with their keys."""
    timer: Timer | None = None
    closing: bool = False
    """It is part of a `finally`, which no budget holds back."""
    cancels: int = 0
    """How many of the run's cancels came before that `finally`."""
    idempotent: bool = False
    sandbox: bool = True


@dataclass
class Call:
    services: Services
    lease: Lease | None
    """None for a look at the step from outside its run."""
    run: RunRecord
    definition: Definition
    key: str
    setting: Setting = Setting()
    scope: Callable[[], Scope] = dict
    reviewer: str = ""
    """The name of the reviewer that it is for, whose turns leave the work as it was verified."""
    is_unattended: ClassVar[bool] = False
    """Whatever its agent asks is declined at once."""

    @cached_property
    def checkout(self) -> Checkout:
        return self.services.checkout(self.run.project)

    @cached_property
    def config(self) -> Config:
        try:
            return self.checkout.config()
        except Refusal as refusal:
            raise self.park(f"the config cannot be read: {refusal.cause}") from None

    @property
    def directory(self) -> Path:
        """Where its programs run."""
        return self.checkout.root

    @property
    def now(self) -> float:
        return self.services.journal.clock()

    def awake_since(self, moment: float) -> float:
        """The seconds that have passed, less those that the machine has slept."""
        return self.now - moment - self.services.sleep_log.since(moment)

    def deadline_of(self, timer: Timer) -> float:
        return timer.deadline + self.services.sleep_log.since(timer.since)

    def read(self) -> AbstractContextManager[Transaction]:
        return self.services.journal.read()

    def write(self) -> AbstractContextManager[Transaction]:
        return self.services.journal.write(self.lease)

    def remember(self, name: str, find_out: Callable[[Transaction], T]) -> T:
        """The same value every time that this step is entered. What `find_out` writes commits with it."""
        with self.write() as tx:
            return runs.remember(tx, self.run.id, f"{self.key}#{name}", lambda: find_out(tx))

    def recall(self, name: str) -> Any:
        """None if nothing is remembered."""
        return self.recall_of_run(f"{self.key}#{name}")

    def note(self, name: str, value: object) -> None:
        """Like `remember`, for a value that moves on."""
        self.note_for_run(f"{self.key}#{name}", value)

    def recall_of_run(self, name: str) -> Any:
        with self.read() as tx:
            memo = tx.memos.find(run=self.run.id, key=name)
        return memo and memo.value

    def note_for_run(self, name: str, value: object) -> None:
        """For every step of the run to see."""
        with self.write() as tx:
            runs.note(tx, self.run.id, name, value)

    def tell(self, name: str, kind: str, text: str, *, wakes: bool = False, data: Any = None) -> None:
        """Emit an event, once for this step and name."""
        self.remember(name, lambda tx: emit(tx, about_run(tx, self.run), kind, text, wakes=wakes, data=data))

    def doing(self, activity: Activity, reason: str) -> None:
        with self.write() as tx:
            runs.set_activity(tx, self.run.id, activity, reason)

    def park(self, reason: str, until: float | None = None) -> Waiting:
        """For what no agent can put right. Unless it ends by itself at `until`, the owner is woken."""
        kind, text = ("lane.parked", reason) if self.run.work else ("run.parked", f"{self.run.name}: {reason}")
        self.tell(f"parked/{short_hash(reason)}", kind, text, wakes=until is None)
        return Waiting(reason, parked=True, until=until or self.now + LOOK_AGAIN)

    def request(
        self, name: str, kind: RequestKind, topic: str, text: str, cause: str = "", **more: Unpack[RequestDetails]
    ) -> RequestRecord:
        with self.write() as tx:
            request = nights.put_request(
                tx, self.run, f"{self.run.id}/{self.key}#{name}", kind, topic, text, cause, **more
            )
        if nights.has_set_aside(request):
            raise abandoned(request.answer)
        return request

    def heed(self, *, in_flight: bool = False) -> None:
        """Raise if the step must not go on. What is in flight finishes, unless the order was for now."""
        with self.read() as tx:
            run = tx.runs.get(self.run.id)
            clone = None if in_flight else hosts.clone_here(tx, run.project)
            cancel = run.cancels > self.setting.cancels and tx.memos.find(run=run.id, key=f"cancel/{run.cancels}")
        for label, key in self.setting.labels:
            if label in run.skips:
                raise Interrupted("skip", "skipped", key)
        if cancel and (run.hurried or not in_flight):
            raise Interrupted("cancelled", cancel.value)
        if (timer := self.setting.timer) and self.now >= self.deadline_of(timer):
            raise Interrupted("timeout", "timed out", timer.key)
        if run.paused and (run.hurried or not in_flight):
            raise Waiting(Reason.of("paused"), held=True)
        if run.revision != self.run.revision and not in_flight:
            raise Waiting("takes up its edited pipeline", held=True)
        if clone and not Path(clone.root).is_dir():
            raise self.park(f"{clone.root} is gone; if the repository has moved, run laneherd status where it is now")

    def mind_budget(self, *, for_a_turn: bool = False, once: str = "") -> None:
        """Wait while a budget is spent, or at night give up. With `once`, a turn is charged once under that name."""
        with self.read() as tx:
            own = (self.run.id, budgets.of_board(self.run.board))
            unlimited = not (self.run.agent or any(tx.budgets.find(id=id) for id in own))
        if unlimited or (once and self.recall(once)):
            return
        with self.write() as tx:
            payers = {} if self.setting.closing else budgets.payers(tx, self.run)
            if nights.night_of(tx, self.run):
                # Work that was built in time gets its checks and its review.
                timeless = bool(self.reviewer) or not for_a_turn
                ends = (budgets.why_spent(tx, id, for_a_turn=for_a_turn, timeless=timeless) for id in payers)
                if why := next(filter(None, ends), None):
                    raise abandoned(why)
                payers = {}
            spent = (budgets.exhaustion(tx, about, name, for_a_turn=for_a_turn) for about, name in payers.values())
            request = next(filter(None, spent), None)
            if once and not request:
                runs.remember(tx, self.run.id, f"{self.key}#{once}", lambda: True)
                budgets.charge(tx, self.run, turns=1)
        if request:
            raise waiting_for(request)

    def facts(self) -> dict[str, Any]:
        """What expressions see beside the pipeline's own names."""
        with self.read() as tx:
            event = tx.events.find(seq=self.run.event)
            described = event and described_event(tx, event)
        return {"config": self.config.model_dump(mode="json", by_alias=True), "event": described}

    def variables(self) -> dict[str, str]:
        """What a child learns about its place."""
        return {"LANEHERD_RUN": self.run.id, "LANEHERD_STEP": self.key}

    async def take_seat(self) -> None:
        """Before an agent's turn. Only lanes have a limit."""


def waiting_for(request: RequestRecord) -> Waiting:
    return Waiting(f"waits for request {request.id}", held=True)
