"""How an event reads in a report, and when a request is brought up again."""

from .text import one_line, plain

REMINDERS = (10 * 60, 30 * 60, 70 * 60)
# The watcher's events name themselves, in the words that coordinators know from jackherd.
_HEADLINES = {
    "pr.checks_failed": "checks failed #",
    "pr.checks_passed": "checks passed #",
    "pr.conflict": "conflict #",
    "pr.merged": "merged #",
    "pr.closed": "closed #",
    "pr.feedback": "feedback #",
    "pr.untrusted": "feedback #",
    "preview": "preview ",
    "deploy": "deploy ",
    "smoke": "smoke ",
    "forge": "",
    "lane.added": "lane added ",
    "lane.removed": "lane removed ",
    "heartbeat": "heartbeat ",
}


def event_lines(kind: str, lane: str | None, text: str) -> str:
    """Only the first line starts at the margin, so no text can pass for another event."""
    first, *rest = plain(text).split("\n")
    rest = [f"> {line.strip()}" if line.lstrip().startswith("===") else line for line in rest]
    opening = _HEADLINES.get(kind, _HEADLINES.get(kind.partition(".")[0]))
    if opening is not None and first.startswith(opening):
        return "\n".join([f"=== {first}", *(f"  {line}".rstrip() for line in rest)])
    subject = one_line(f"{kind} {lane or ''}")
    return "\n".join([f"=== {subject}: {first}", *(f"    {line}".rstrip() for line in rest)])


def forge_name(kind: str | None) -> str:
    return "gh" if kind == "github" else "forge"


def reminders_past(age: float) -> int:
    return sum(age >= after for after in REMINDERS)
