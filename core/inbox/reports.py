"""How an event reads in a report, and when a request is brought up again."""

from collections.abc import Mapping, Sequence

from ..text import one_line, plain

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
    "source": "source ",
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


def request_details(attachments: Sequence[str], options: Sequence[str], escalation: str | None = None) -> list[str]:
    """The lines under its text."""
    lines = [f"Attached: {each}" for each in attachments]
    if options:
        lines.append(f"Options: {' | '.join(options)}")
    if escalation:
        lines.append(f"For the owner: {escalation}")
    return lines


def with_effect(option: str, effects: Mapping[str, str]) -> str:
    return f"{option}: {effects[option]}" if effects.get(option) else option


def how_to_decide(id: str, kind: str, effects: Mapping[str, str]) -> str:
    """`effects` has each of a failure's answers."""
    explained = [f"  {with_effect(option, effects)}" for option in effects if effects[option]]
    return {
        "question": f'laneherd answer {id} "…"',
        "notice": f'it clears when its cause is gone, or with laneherd ack {id} --reason "…"',
        "failure": "\n".join([f"laneherd answer {id} {'|'.join(effects)}", *explained]),
    }.get(kind, f'laneherd approve {id}, or laneherd reject {id} --reason "…"')


def forge_name(kind: str | None) -> str:
    return "gh" if kind == "github" else "forge"


def reminders_past(age: float) -> int:
    return sum(age >= after for after in REMINDERS)
