"""The page of one run, most of which a lane's page has too."""

from asyncio import to_thread
from collections import Counter
from typing import Any

from ...core.errors import Refusal
from ...core.inbox.request_sections import for_the_owner
from ...core.text import one_line
from ...engine.services import Services
from ...journal import events
from ...journal.db.transaction import Transaction
from ...journal.orders import can_be_retried
from ...journal.records.runs import RunRecord
from ...journal.runs import definition_of
from ...journal.skipping import needed_by_name
from ..views.runs import RunView
from ..views.status import EventView
from .conversations import conversations
from .rendering import render

MAX_ITEMS = 200


async def run_page(services: Services, ui_url: str, id: str) -> str:
    with services.journal.read() as tx:
        if (run := tx.runs.find(id=id)) is None:
            raise Refusal(f'there is no run "{one_line(id, 60)}"', "laneherd runs --all")
        values = run_values(tx, run, ui_url) | {
            "requests": tx.requests.all(run=id, state="open"),
            "board": tx.boards.find(id=run.board or 0),
            "lane": events.about_run(tx, run).lane,
            "can_be_retried": can_be_retried(tx, run),
        }
        agents = tx.agents.all(run=id)
    return await to_thread(render, "run", conversations=await conversations(services, agents), **values)


def run_values(tx: Transaction, run: RunRecord, ui_url: str) -> dict[str, object]:
    steps = tx.steps.all(run=run.id, is_leaf=True)
    said = [(s.ended, s.label, s.result.get("message")) for s in steps if s.state == "succeeded" and s.ended]
    # An order to skip takes every step of that name.
    defined = [] if run.pruned else list(definition_of(tx, run.id).steps())
    uses = Counter(label for step in defined for label in set(step.labels))
    named = {s.label: s.labels[-1] for s in defined if s.labels and uses[s.labels[-1]] == 1}
    current = {each.label for each in [*steps[-1:], *(s for s in steps if s.state == "started")]}
    named = {label: name for label, name in named.items() if label in current and name not in run.skips}
    return {
        "run": RunView.of(tx, run, ui_url, with_steps=True),
        "is_paused": run.paused,
        "skippable": {label: name for label, name in named.items() if not needed_by_name(tx, run, name)},
        "causes": {step.key: _cause(step.result) for step in steps if step.state == "failed"},
        "took": {step.key: step.ended - step.started for step in steps if step.ended},
        "said": [each for each in said if isinstance(each[2], str) and each[2].strip()][-MAX_ITEMS:],
        "events": [
            (EventView.of(tx, event), event, None) for event in tx.events.newest(MAX_ITEMS, board=run.board, run=run.id)
        ],
    }


def _cause(failure: dict[str, Any]) -> str:
    """Without what it tells an agent to do. What it quotes stays as it is."""
    lines = failure["message"].removesuffix(failure.get("instruction", "")).split("\n")
    return "\n".join(line if line.startswith(">") else for_the_owner(line) for line in lines)
