"""What `laneherd queue` and its page do to the queue of prompts. The step `queue.next` works it off."""

import asyncio
from typing import Literal

from pydantic import BaseModel, Field, field_validator

from ...adapters.process.isolation import require_own_code
from ...core.agents.routing import choose
from ...core.errors import Refusal
from ...core.text import one_line, plain
from ...journal import hosts, prompt_queue
from ...journal.db.transaction import Transaction
from ...journal.due import wake_parked
from ...journal.records.runs import LIVE, EntryState, QueuedRecord
from ..forge.selection import forge_for_start
from ..services import Services
from ..steps.launch import choices_of, require_agents
from .briefs import conventions
from .queue_board import facts_for, row_for
from .start_work import rules_for, try_house_rules

MAX_PROMPT = 100_000

Verb = Literal["move", "up", "down", "skip", "retry", "remove"]
_TAKES: dict[Verb, tuple[EntryState, ...]] = {
    "move": ("pending",),
    "up": ("pending",),
    "down": ("pending",),
    "skip": ("pending",),
    "retry": ("skipped", "failed"),
    "remove": ("pending", "skipped", "failed"),
}


class NewEntry(BaseModel):
    prompt: str = Field(max_length=MAX_PROMPT)
    slot: str | None = Field(default=None, pattern=r"^[\w.-]{1,40}$")
    profile: str | None = Field(default=None, max_length=200)
    model: str | None = Field(default=None, max_length=200)
    effort: str | None = Field(default=None, max_length=40)
    fresh: bool = False
    barrier: bool = False
    land: bool = False
    stop_on_failure: bool = False

    @field_validator("slot", "profile", "model", "effort", mode="before")
    @classmethod
    def _empty_is_left_out(cls, given: object) -> object:
        return one_line(given, 1000) or None if isinstance(given, str) else given


class EntryOrder(BaseModel):
    id: int = Field(gt=-(2**31), lt=2**31)
    verb: Verb
    position: int = Field(default=1, ge=1)
    """For `move`. It counts those that are pending."""


async def add_entry(services: Services, project: str, asked: NewEntry) -> QueuedRecord:
    """What would keep it from running is refused now, and not found out in the night."""
    if not (prompt := plain(asked.prompt).strip()):
        raise Refusal("the prompt is empty", "write one")
    settings = dict(asked) | {"prompt": prompt, "slot": asked.slot or ("land" if asked.land else "main")}
    entry = QueuedRecord.model_validate(settings | {"project": project, "position": 0})
    checkout = services.checkout(project)
    if entry.land:
        await _require_fit_to_land(services, entry)
    else:
        require_agents(checkout, [choose(checkout.config().agents, None, entry.profile, entry.model, entry.effort)])
    with services.journal.write() as tx:
        return prompt_queue.add(tx, entry)


async def _require_fit_to_land(services: Services, entry: QueuedRecord) -> None:
    checkout, row = services.checkout(entry.project), row_for(entry)
    config = checkout.config()
    with services.journal.read() as tx:
        hosts.require_scheduler(tx, entry.project)
    require_agents(checkout, choices_of(rules_for(checkout, config, [row]).pipeline(row).definition, config, [row]))
    conventions(checkout, config)
    await asyncio.to_thread(require_own_code, checkout.root, checkout.env, config.commands.install)
    site = await forge_for_start(services, entry.project, base := await checkout.base_branch(config))
    try_house_rules(config, [facts_for(row, "queue", base)], site is not None)


def order_entry(services: Services, projects: tuple[str, ...], order: EntryOrder) -> None:
    """In one transaction with the look at its state, so an entry either starts or takes the order."""
    with services.journal.write() as tx:
        entry = tx.queued.find(id=order.id, project=projects)
        if entry is None or entry.state not in _TAKES[order.verb]:
            cause = f"entry {order.id} is {entry.state}" if entry else f"the queue has no entry {order.id}"
            raise Refusal(cause, "laneherd queue list")
        match order.verb:
            case "move":
                prompt_queue.move(tx, entry, order.position)
            case "up" | "down":
                pending = [each.id for each in prompt_queue.open_entries(tx, entry.project) if each.state == "pending"]
                prompt_queue.move(tx, entry, max(1, pending.index(entry.id) + (0 if order.verb == "up" else 2)))
            case "skip":
                prompt_queue.skip(tx, entry)
            case "remove":
                _require_its_lane_ended(tx, entry)
                prompt_queue.remove(tx, entry)
            case "retry":
                _require_its_lane_ended(tx, entry)
                prompt_queue.queue_again(tx, entry)


def _require_its_lane_ended(tx: Transaction, entry: QueuedRecord) -> None:
    work = prompt_queue.work_of(tx, entry) if entry.state == "failed" else None
    if not (work and tx.runs.find(id=work.run or "", state=LIVE)):
        return
    if request := tx.requests.find(work=work.id, state="open"):
        cause = f"the lane of entry {entry.id} waits for request {request.id}"
        raise Refusal(cause, f"laneherd answer {request.id} retry|abandon")
    raise Refusal(f"the lane of entry {entry.id} has not ended yet", "laneherd status")


def pause_queue(services: Services, project: str, paused: bool, by: str) -> None:
    """Resuming also continues a board of the queue that `laneherd stop` has stopped."""
    with services.journal.write() as tx:
        for board in () if paused else tx.boards.all(project=project, kind="queue", state="stopped"):
            tx.boards.update(board.id, state="running", round=board.round + 1)
            wake_parked(tx, project)
        prompt_queue.set_paused(tx, project, paused, by)
