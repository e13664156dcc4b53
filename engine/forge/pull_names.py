"""What people mean by `PR`: a number, a link, a lane or a branch."""

import re
from dataclasses import dataclass

from ...core.errors import Refusal
from ...core.forge.pulls import Site
from ...core.text import one_line
from ...journal.db.transaction import Transaction
from ...journal.records.boards import WorkRecord


@dataclass(frozen=True)
class PullName:
    work: WorkRecord | None = None
    """The latest that laneherd has for it."""
    number: int | None = None
    """Set on a hosted forge, unless the work has yet to be published."""
    branch: str | None = None
    """Of one that is not known yet, on the local forge. It may not exist."""


def pull_named(tx: Transaction, project: str, text: str) -> PullName:
    site, text = tx.watches.get(project).site, text.strip()
    if site and (number := _number(text, site)):
        record = tx.pulls.find(project=project, number=number)
        return PullName(tx.works.find(id=record.work or 0) if record else None, number)
    boards = tuple(board.id for board in tx.boards.all(project=project, hosted=site is not None))
    works = [work for work in tx.works.all(board=boards) if work.branch and work.state != "removed"]
    found = [work for work in works if work.branch == text] or [
        w for w in works if w.lane and w.definition.lane == text
    ]
    if len(live := [work for work in found if work.state == "started"]) > 1:
        raise Refusal(f'several boards have a lane "{text}"', f"name its branch, such as {live[0].branch}")
    if work := next(iter(live or reversed(found)), None):
        record = tx.pulls.find(work=work.id)
        return PullName(work, record.number if record else None)
    if any(work.definition.lane == text for work in tx.works.all(board=boards, state="waiting")):
        raise Refusal(f"the lane {text} has not begun its work", "laneherd status says what it waits for")
    if site is None:
        return PullName(branch=text)
    for record in tx.pulls.all(project=project, state="open"):
        if record.shown.branch == text and not record.shown.from_fork:
            return PullName(number=record.number)
    raise Refusal(f'"{one_line(text, 80)}" is no lane and no pull request that is known', "give its number or its link")


def _number(text: str, site: Site) -> int | None:
    if "://" not in text:
        return int(found[1]) if (found := re.fullmatch(r"#?([1-9][0-9]{0,8})", text)) else None
    home = f"{site.url}/{site.repo}"
    if found := re.match(rf"{re.escape(home)}/pulls?/([1-9][0-9]{{0,8}})(?![0-9])", text, re.IGNORECASE):
        return int(found[1])
    raise Refusal(f"that link is to no pull request of {home}", "run it in that repository's checkout")
