"""What an agent is told of its work, and what the templates of the house rules see of it."""

from collections.abc import Sequence
from typing import Any

from ...adapters.backlogs.protocol import MAX_NOTES, Background
from ...adapters.project.boards import BoardSnapshot
from ...adapters.project.checkout import Checkout
from ...adapters.project.prompts import PROMPTS
from ...core.checks.work_rules import commit_message, ticket_message
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.forge.house_rules import facts_of
from ...core.plans.documents import MAX_DOCUMENTS
from ...core.plans.plan import Phase, Plan
from ...core.plans.plan_tasks import PlanTask
from ...core.scheduling.work import Work
from ...core.text import beginning, ends_of, listed, one_line, quoted
from ...core.tickets.ticket import Ticket
from ...journal.closing_words import hand_back_note
from ...journal.db.transaction import Transaction
from ...journal.records.boards import BoardRecord

MAX_TEXT = 100_000
_MAX_PHASE = 30_000
_MAX_NOTE = 2000
_GUIDES = ("AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md")


def _beginning(text: str, limit: int = MAX_TEXT) -> str:
    return quoted(beginning(text, limit), 2 * limit)


def plan_brief(
    work: Work, plan: Plan, documents: str, handed_back: dict[str, str], decided: Sequence[str],
    checkout: Checkout, config: Config, port: int,
) -> str:  # fmt: skip
    phases = [(phase, *_text_of(phase)) for number in work.phases if (phase := plan.phase(number))]
    facts = {"phases": phases, "documents": documents, "handed_back": handed_back}
    return _render("brief.md", work, checkout, config, port, plan=plan, decided="\n".join(decided), **facts)


def documents_text(seen: BoardSnapshot, plan: str) -> str:
    """Empty for a plan that has none."""
    texts = seen.quoted.get(plan, {}).items()
    quotes = [f"{one_line(path)}, which is not in the repository:\n{quoted(text, None)}" for path, text in texts]
    return "\n\n".join(filter(None, [listed(seen.documents.get(plan, ()), MAX_DOCUMENTS), *quotes]))


def handed_back_to(tx: Transaction, board: BoardRecord, work: Work) -> dict[str, str]:
    """The closing words of the agents of its direct prerequisites, by their work."""
    plans = {need.plan for need in work.needs}
    boards = tuple(each.id for each in tx.boards.all(project=board.project) if not plans.isdisjoint(each.files))
    before = [
        each for each in tx.works.all(board=boards, state="merged") if not each.definition.builds.isdisjoint(work.needs)
    ]
    notes = {each.definition.title: hand_back_note(tx, each.run) for each in before[-MAX_NOTES:] if each.run}
    return {title: ends_of(note, _MAX_NOTE) for title, note in notes.items() if note}


def _text_of(phase: Phase) -> tuple[str, list[PlanTask]]:
    """With the tasks that stand elsewhere, such as those deferred to it."""
    last = phase.line + 1 + phase.text.count("\n", 0, _MAX_PHASE)
    others = [task for task in phase.tasks if not phase.line <= task.line <= last]
    return beginning(phase.text, _MAX_PHASE).strip(), others


def ticket_brief(work: Work, ticket: Ticket, background: Background, checkout: Checkout, port: int) -> str:
    return _render("ticket.md", work, checkout, checkout.config(), port, ticket=ticket, background=background)


def errand_brief(work: Work, checkout: Checkout, config: Config, port: int, **facts: Any) -> str:
    return _render("errand.md", work, checkout, config, port, **facts)


def entry_brief(work: Work, checkout: Checkout, config: Config, port: int, **facts: Any) -> str:
    return _render("entry.md", work, checkout, config, port, **facts)


def conventions(checkout: Checkout, config: Config) -> str:
    """Unless the config names a file, .laneherd/conventions.md if there is one."""
    text = checkout.read(config.lanes.conventions or ".laneherd/conventions.md")
    if text is None and config.lanes.conventions:
        raise Refusal(f"there is no file {config.lanes.conventions}", "correct lanes.conventions in the config")
    return (text or "").strip()


def plan_facts(work: Work, plan: Plan, board: BoardRecord) -> dict[str, Any]:
    tasks = [task.text for task in plan.tasks_of(work.phases)]
    return facts_of(work, plan, board.name, board.base, commit_message(work, plan.title, tasks))


def ticket_facts(work: Work, board: BoardRecord) -> dict[str, Any]:
    return facts_of(work, None, board.name, board.base, ticket_message(work))


def _render(name: str, work: Work, checkout: Checkout, config: Config, port: int, **facts: Any) -> str:
    commands = config.commands
    usual = {"work": work, "checks": list(commands.checks.values()), "dev": commands.dev, "port": port}
    guides = [guide for guide in _GUIDES if (checkout.root / guide).is_file()]
    facts |= {"conventions": conventions(checkout, config), "guides": guides}
    return PROMPTS.get_template(name).render(**usual, **facts, quoted=_beginning, one_line=one_line)
