"""inbox and the commands that decide a request, and ask and show-owner, which make one."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from typer import Argument, Option, confirm, prompt

from ....core.errors import Refusal
from ....core.inbox.reports import with_effect
from ..caller import caller_environment
from ..client import LONGEST_POLL, Client, EngineDown, EngineSlow
from ..options import Everywhere, Relay
from ..output import AS_JSON, Data, request_text, say, say_aside, show

Id = Annotated[str, Argument(metavar="ID", help="A request's number, from laneherd inbox.")]
Wait = Annotated[
    float | None, Option(metavar="SECONDS", min=0, envvar="LANEHERD_ASK_WAIT", help="Give up waiting after this long.")
]


def inbox(client: Client, everywhere: Everywhere = False) -> None:
    """List the requests that wait for a decision, and the notices."""
    requests = client.get_here("/requests", everywhere)
    show(requests, "\n\n".join(map(request_text, requests)) or "Nothing waits for a decision.")


def approve(
    client: Client,
    ids: Annotated[list[str], Argument(metavar="ID", help="A request's number, from laneherd inbox.")],
    always: Annotated[
        bool, Option("--always", help="For a permission: allow it from now on, by a rule in the config.")
    ] = False,
    relay: Relay = None,
) -> None:
    """Approve a merge, or another request in the inbox."""
    decided: list[Data] = []
    refused: list[Refusal] = []
    for id in dict.fromkeys(ids):
        try:
            decided.append(decide(client, id, "always" if always else "approve", relay=relay))
        except Refusal as refusal:
            refused.append(refusal)
    if decided:
        show(decided, "\n".join(map(_told, decided)))
    if refused:
        raise Refusal("\n".join(dict.fromkeys(refusal.cause for refusal in refused)), refused[0].next)


def reject(
    client: Client,
    id: Id,
    reason: Annotated[str, Option(metavar="TEXT", help="What is wrong; the agent is told.")],
    relay: Relay = None,
) -> None:
    """Send work back for repair, or deny what an agent asks to do."""
    decided = decide(client, id, "reject", reason, relay)
    show(decided, _told(decided))


def answer(
    client: Client,
    id: Id,
    text: Annotated[
        list[str], Argument(metavar="TEXT", help="The answer. For a failure: one of its options, then any hint.")
    ],
    relay: Relay = None,
) -> None:
    """Answer an agent's question, or say what to do about a failure."""
    decided = decide(client, id, "answer", " ".join(text), relay)
    show(decided, _told(decided))


def ack(
    client: Client,
    id: Id,
    reason: Annotated[str, Option(metavar="TEXT", help="Why it is left alone.")],
    relay: Relay = None,
) -> None:
    """Put a notice aside: it leaves the inbox, and is not brought up again."""
    decided = decide(client, id, "ack", reason, relay)
    show(decided, f"Notice {decided['id']} is put aside.")


def ask(
    question: Annotated[str, Argument(metavar="QUESTION", help="What the owner is asked.")],
    options: Annotated[str, Option(metavar='"A | B"', help="Answers to suggest.")] = "",
    wait: Wait = None,
) -> None:
    """From inside a lane: put a question to the owner, and print the answer."""
    if (client := Client()).caller.kind != "lane":
        raise Refusal("only an agent inside a lane can ask", "see what has been asked: laneherd inbox")
    _put(client, question, options, wait)


def show_owner(
    client: Client,
    text: Annotated[str, Argument(metavar="TEXT", help="What to look at, and what is to be decided.")],
    attach: Annotated[
        list[str] | None,
        Option(metavar="FILE-OR-URL", help="A PNG, JPEG, GIF or WebP image, or a link. Can be repeated."),
    ] = None,
    choices: Annotated[str, Option(metavar='"A | B"', help="Answers to offer; by default approve and reject.")] = "",
    wait: Wait = None,
) -> None:
    """From a lane or as a coordinator: put a design or a screenshot before the owner, and print their decision."""
    _put(client, text, choices, wait, shown={"directory": str(Path.cwd()), "attachments": attach or []})


def _put(client: Client, question: str, choices: str, wait: float | None, **asked: object) -> None:
    """Wait for the answer, and print it."""
    options = [choice.strip() for choice in choices.split("|") if choice.strip()]
    asked |= {"question": question.strip(), "options": options, "step": caller_environment().get("LANEHERD_STEP", "")}
    deadline = time.monotonic() + (float("inf") if wait is None else wait)

    def poll() -> Data:
        left = max(0, deadline - time.monotonic())
        return client.post("/questions", asked | {"seconds": min(left, LONGEST_POLL)})

    while (request := client.through_outages(poll))["state"] == "open" and time.monotonic() < deadline:
        asked["id"] = int(request["id"])
    show(request, _outcome(request))
    if request["state"] != "open":
        # Failing this, the agent hears the answer once more, as its next prompt.
        with suppress(EngineDown, EngineSlow):
            client.post(f"/questions/{request['id']}/delivered")


def decide(
    client: Client, id: str, verb: str, text: str = "", relay: str | None = None, route: str = "command"
) -> Data:
    return client.post(request_path(id), {"verb": verb, "text": text, "relay": relay, "route": route})


def ask_the_person(request: Data) -> tuple[str, str]:
    """The verb and the text of what they decide in the terminal."""
    if request["kind"] in ("question", "failure"):
        options: list[str] = request["options"]
        numbered = {} if any(map(str.isdigit, options)) else {str(n): each for n, each in enumerate(options, 1)}
        for number, option in numbered.items():
            say(f"  {number}. {with_effect(option, request['effects'])}")
        typed: str = prompt("Your answer, or a number" if numbered else "Your answer")
        return "answer", numbered.get(typed.strip(), typed)
    if confirm("Approve?", default=True if request["kind"] == "approval" else None):
        return "approve", ""
    return "reject", prompt("Why not")


def put_requests_of(client: Client, run: str) -> Callable[[], None]:
    """Shows each once, for a command that waits for the run. The owner at a terminal decides on the spot."""
    shown: set[str] = set()
    interactive = sys.stdin.isatty() and client.caller.kind == "owner" and not AS_JSON.get()

    def put() -> None:
        while new := [
            request
            for request in client.through_outages(client.get_here, "/requests")
            if request["run"] == run and request["id"] not in shown
        ]:
            shown.add((request := new[0])["id"])
            asks = interactive and request["kind"] != "notice"
            text = f"[{request['id']}] {request['kind']}: {request['text']}" if asks else request_text(request)
            say_aside(text)
            if asks:
                try:
                    decide(client, request["id"], *ask_the_person(request))
                except Refusal as refusal:
                    say_aside(refusal.cause)
                    shown.remove(request["id"])

    return put


def request_path(id: str) -> str:
    if not id.strip("./"):
        raise Refusal(f'there is no request "{id}"', "laneherd inbox")
    return f"/requests/{quote(id.replace('/', ' '))}"


def _outcome(request: Data) -> str:
    later = (
        "End your turn now: the answer will be your next message." if request["run"] else "laneherd watch will tell."
    )
    declined = "The owner asks for changes" if request["kind"] == "approval" else "The question was declined"
    return {
        "open": f"There is no answer yet. {later}",
        "answered": request["answer"],
        "approved": "The owner approved it.",
        "rejected": f"{declined}: {request['answer']}",
    }.get(request["state"], f"It was withdrawn: {request['answer']}")


def _told(request: Data) -> str:
    later = " The board is stopped, so it takes effect at the next laneherd start." if request["board_stopped"] else ""
    if request["run_paused"]:
        later += f" Its run is paused until: laneherd resume {request['run']}"
    always = request["state"] == "approved" and request["answer"] == "always"
    kept = f" {request['rule']} is now under agents.allow in the project's config." if always else ""
    followed = f" {request['followed']}" if request.get("followed") else ""
    return f"Request {request['id']} is {request['state']}.{kept}{followed}{later}"
