"""What the agent of a `redo` is told beside its brief."""

from ...core.inbox import night, vetting
from ...core.text import ends_of, listed, one_line, quoted
from ...journal.closing_words import closing_words
from ...journal.db.transaction import Transaction
from ...journal.records.boards import WorkRecord

_MAX_WORDS = 3000


def about_the_redo(tx: Transaction, work: WorkRecord) -> str:
    """Empty for a first attempt without a hint."""
    if not (wish := work.sorting):
        return ""
    parts = [f"The owner's hint, which binds you, quoted:\n{quoted(hint, None)}" for hint in wish.hints]
    # A fix has its first hint in its brief.
    parts = parts[work.definition.errand == "fix" :]
    if len(parts) > 1:
        parts.append("Where hints disagree, the later one counts.")
    if (earlier := tx.works.find(id=wish.earlier or 0)) and earlier.run:
        parts += _earlier_attempt(tx, earlier, earlier.run, is_kept=earlier.id == work.id)
    return "\n\n".join(["\n\n# The owner wants this built again", *parts]) if parts else ""


def _earlier_attempt(tx: Transaction, earlier: WorkRecord, run: str, is_kept: bool) -> list[str]:
    """`is_kept` when the new attempt goes on with the same branch."""
    how = "was merged, and has been taken out" if earlier.merged_as else f"ended so: {tx.runs.get(run).reason}"
    parts = [f"The earlier attempt {one_line(how, 600)}."]
    if earlier.sorting and earlier.sorting.causes:
        parts.append("What it built on has been built again, and may differ now.")
    if is_kept:
        parts.append("Your branch has what it wrote.")
    elif earlier.branch:
        parts.append(f"You start without its changes, which are kept on the branch {earlier.branch}.")
    if words := "\n\n".join(closing_words(tx, run)):
        parts.append(f"Its agent said, quoted:\n{quoted(ends_of(words, _MAX_WORDS))}")
    assumed = [each for each in tx.requests.all(run=run) if each.is_assumption]
    if lines := [f"{one_line(each.text, 300)} → {each.chosen or 'not said'}" for each in assumed]:
        parts.append(f"It had assumed:\n{listed(lines, width=900)}")
    answered = tx.requests.all(work=earlier.id, kind="question", topic=("ask", "dialog"), state="answered")
    # The vetter's answer would pass for the owner's here, and may be what the hint overturns.
    answered = [each for each in answered if each.route not in (night.ROUTE, vetting.ROUTE)]
    if lines := [f"{one_line(each.text, 300)} → {one_line(each.answer, 500)}" for each in answered]:
        parts.append(f"It had been answered:\n{listed(lines, width=900)}")
    return parts
