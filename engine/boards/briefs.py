"""What an agent is told of its work, and what the templates of the house rules see of it."""

from typing import Any

from ...adapters.backlogs.protocol import Background
from ...adapters.project.checkout import Checkout
from ...adapters.project.prompts import PROMPTS
from ...core.checks.work_rules import commit_message, ticket_message
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.forge.house_rules import facts_of
from ...core.plans.plan import Plan
from ...core.scheduling.work import Work
from ...core.text import beginning, one_line, quoted
from ...core.tickets.ticket import Ticket
from ...journal.records.boards import BoardRecord

MAX_TEXT = 100_000


def _beginning(text: str, limit: int = MAX_TEXT) -> str:
    return quoted(beginning(text, limit), 2 * limit)


def plan_brief(work: Work, plan: Plan, config: Config, port: int) -> str:
    return _render("brief.md", work, config, port, plan=plan, phases=filter(None, map(plan.phase, work.phases)))


def ticket_brief(work: Work, ticket: Ticket, background: Background, checkout: Checkout, port: int) -> str:
    config = checkout.config()
    facts = {"ticket": ticket, "background": background, "conventions": conventions(checkout, config)}
    return _render("ticket.md", work, config, port, **facts, quoted=_beginning, one_line=one_line)


def conventions(checkout: Checkout, config: Config) -> str:
    """Unless the config names a file, .laneherd/conventions.md if there is one."""
    text = checkout.read(config.lanes.conventions or ".laneherd/conventions.md")
    if text is None and config.lanes.conventions:
        raise Refusal(f"there is no file {config.lanes.conventions}", "correct lanes.conventions in the config")
    return (text or "").strip()


def plan_facts(work: Work, plan: Plan, board: BoardRecord) -> dict[str, Any]:
    return facts_of(work, plan, board.name, board.base, commit_message(work, plan))


def ticket_facts(work: Work, board: BoardRecord) -> dict[str, Any]:
    return facts_of(work, None, board.name, board.base, ticket_message(work))


def _render(name: str, work: Work, config: Config, port: int, **facts: Any) -> str:
    commands = config.commands
    usual = {"work": work, "checks": list(commands.checks.values()), "dev": commands.dev, "port": port}
    return PROMPTS.get_template(name).render(**usual, **facts)
