"""Who is calling, and what they may decide."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from ..errors import Refusal
from ..text import one_line

RequestKind = Literal["approval", "question", "permission", "failure", "notice"]
Verb = Literal["approve", "always", "reject", "answer", "ack"]
Verdict = Literal["approved", "rejected", "answered", "acknowledged"]
Route = Literal[
    "command", "prefect", "dashboard", "merge", "demo", "pane", "rule", "timeout", "night", "relay", "delegation",
    "ask_when", "vetting",
]  # fmt: skip

ROUTES: tuple[str, ...] = get_args(Route)
FAILURE_ANSWERS = ("retry", "skip", "abandon")
ALWAYS = "always"
"""The answer of a permission that is allowed from now on."""
UNNAMED = "unnamed"
"""The name of a coordinator that has given none."""
_YES = ("allow", "approve", "yes")
_NO = ("deny", "reject", "no")


@dataclass(frozen=True)
class Caller:
    kind: Literal["owner", "coordinator", "lane"]
    name: str = ""
    """A coordinator's name, or the id of a lane's run."""
    sign: str = field(default="", compare=False)
    """How the command line knows that it runs in a lane, in words."""
    worktree: str | None = None
    """Of a lane's program that runs in the sandbox, the one that it is confined to."""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}".strip()


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    text: str
    by: Caller | str
    """A string names what decided where nobody did, such as a setting."""
    relay: str | None = None
    route: str = "command"
    delegation: int | None = None


@dataclass(frozen=True)
class Authority:
    """What a coordinator may do about a request on its own."""

    escalation: str | None = None
    """Why it is the owner's alone."""
    delegation: int | None = None
    """One that covers it."""
    objection: str = ""
    """Why none does."""


def refuse_lanes(caller: Caller, action: str) -> None:
    if caller.kind == "lane":
        why = f" ({caller.sign})" if caller.sign else ""
        raise Refusal(f"a lane may not {action}{why}", 'put it to the owner: laneherd ask "…"')


def decide(
    id: str,
    kind: RequestKind,
    verb: Verb,
    text: str,
    caller: Caller,
    relay: str | None,
    route: str = "command",
    authority: Authority | None = None,
    options: Sequence[str] = FAILURE_ANSWERS,
) -> Decision:
    """What the caller's words mean for this kind of request, if they are the caller's to say.

    A failure takes only its `options`.
    """
    refuse_lanes(caller, "decide a request")
    text = text.strip()
    if verb in ("reject", "answer", "ack") and not text:
        raise Refusal(f"the {'answer' if verb == 'answer' else 'reason'} is empty", "say it in a few words")
    if verb in ("approve", "always") and text:
        raise Refusal("an approval carries no words, so yours would be lost", "leave them out, or reject it with them")
    verdict, text = _meaning(id, kind, verb, text, options)
    if route == "demo":
        return Decision(verdict, text, "the demo", route=route)
    if caller.kind == "owner":
        return Decision(verdict, text, caller, route=route)
    if relay and relay.strip():
        return Decision(verdict, text, caller, relay.strip(), "relay" if route == "command" else route)
    authority, ask = authority or Authority(), 'ask the owner, then run it again with --relay "what they said"'
    if authority.escalation:
        raise Refusal(f"request {id} is the owner's to decide: {one_line(authority.escalation)}", ask)
    if verdict != "approved":
        return Decision(verdict, text, caller, route=route)
    if text == ALWAYS:
        raise Refusal("a coordinator allows something always only with the owner's words, whatever is delegated", ask)
    if authority.delegation is None:
        why = f", and {authority.objection}" if authority.objection else ""
        raise Refusal(
            f"a coordinator approves only with the owner's words or under a delegation{why}",
            ask,
        )
    return Decision(verdict, text, caller, None, "delegation" if route == "command" else route, authority.delegation)


def split_answer(text: str) -> tuple[str, str]:
    """The first word, and what follows it."""
    word, *rest = text.split(None, 1) or [""]
    return word.lower().rstrip(":,.;"), "".join(rest)


def _begins_with(text: str, option: str) -> bool:
    said, wanted = ([split_answer(word)[0] for word in each.split()] for each in (text, option))
    return said[: len(wanted)] == wanted


def _meaning(id: str, kind: RequestKind, verb: Verb, text: str, options: Sequence[str]) -> tuple[Verdict, str]:
    word, rest = split_answer(text)
    if kind == "notice":
        if verb == "ack":
            return "acknowledged", text
        raise Refusal(f"{id} is a notice, which takes no decision", f'put it aside: laneherd ack {id} --reason "why"')
    if verb == "ack":
        raise Refusal(f"request {id} is no notice: work waits for its decision", "laneherd inbox says how to give that")
    if kind == "failure":
        if verb == "answer" and any(_begins_with(text, option) for option in options):
            return "answered", text
        either = " or ".join(filter(None, [", ".join(options[:-1]), *options[-1:]]))
        raise Refusal(
            f"request {id} is a failure, which is answered with {either}", "laneherd inbox says what each does"
        )
    if verb == "reject":
        return "rejected", text
    if kind == "question":
        if verb == "answer":
            return "answered", text
        raise Refusal(f"request {id} is a question", f'laneherd answer {id} "your answer"')
    if verb == ALWAYS or (word == ALWAYS and not rest):
        if kind == "permission":
            return "approved", ALWAYS
        raise Refusal(f"request {id} is no permission, so it cannot be allowed always", f"laneherd approve {id}")
    # "yes, but rename it first" is no approval.
    if verb == "approve" or (word in _YES and not rest):
        return "approved", ""
    if word in _NO:
        return "rejected", rest or "No reason was given."
    raise Refusal(f"request {id} takes a yes or a no", f'laneherd approve {id}, or laneherd reject {id} --reason "why"')
