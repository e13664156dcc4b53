"""inbox, approve, reject, answer, ack and ask."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from typer import Argument, Option, confirm, prompt

from ....core.errors import Refusal
from ....core.inbox.reports import with_effect
from ....core.text import plain
from ..caller import caller_environment, local_caller
from ..client import Client, EngineDown
from ..output import Data, request_text, show
from .options import As, Everywhere, Json, Relay

Id = Annotated[str, Argument(metavar="ID", help="From laneherd inbox.")]
Wait = Annotated[
    float | None, Option(metavar="SECONDS", min=0, envvar="LANEHERD_ASK_WAIT", help="Give up waiting after this long.")
]

_LONGEST_POLL = 30


def inbox(everywhere: Everywhere = False, coordinator: As = None, as_json: Json = False) -> None:
    """List the requests that wait for a decision, and the notices."""
    requests = Client(coordinator).get("/requests", directory=None if everywhere else Path.cwd())
    show(requests, "\n\n".join(map(request_text, requests)) or "Nothing waits for a decision.", as_json)


def approve(
    ids: Annotated[list[str], Argument(metavar="ID", help="From laneherd inbox.")],
    always: Annotated[bool, Option("--always", help="Add the permission's rule to the project's config.")] = False,
    relay: Relay = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Approve merges, pass gates, or allow what an agent asks to do."""
    client = Client(coordinator)
    decided: list[Data] = []
    refused: list[Refusal] = []
    for id in dict.fromkeys(ids):
        try:
            decided.append(decide(client, id, "always" if always else "approve", relay=relay))
        except Refusal as refusal:
            refused.append(refusal)
    if decided:
        show(decided, "\n".join(map(_told, decided)), as_json)
    if refused:
        raise Refusal("\n".join(dict.fromkeys(refusal.cause for refusal in refused)), refused[0].next)


def reject(
    id: Id,
    reason: Annotated[str, Option(metavar="TEXT", help="It goes to the agent.")],
    relay: Relay = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Send work back for repair, or deny what an agent asks to do."""
    decided = decide(Client(coordinator), id, "reject", reason, relay)
    show(decided, _told(decided), as_json)


def answer(
    id: Id,
    text: Annotated[list[str], Argument(metavar="TEXT", help="For a failure: one of its options, and perhaps a hint.")],
    relay: Relay = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Answer a question or a failure."""
    decided = decide(Client(coordinator), id, "answer", " ".join(text), relay)
    show(decided, _told(decided), as_json)


def ack(
    id: Id,
    reason: Annotated[str, Option(metavar="TEXT", help="Why it is left alone.")],
    relay: Relay = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Put a notice aside: it leaves the inbox, and is not brought up again."""
    decided = decide(Client(coordinator), id, "ack", reason, relay)
    show(decided, f"Notice {decided['id']} is put aside.", as_json)


def ask(
    question: Annotated[str, Argument(metavar="QUESTION")],
    options: Annotated[str, Option(metavar='"A | B"', help="The choices that you see.")] = "",
    wait: Wait = None,
    as_json: Json = False,
) -> None:
    """From inside a lane: put a question to the owner, and print the answer."""
    if local_caller().kind != "lane":
        raise Refusal("only an agent inside a lane can ask", "see what has been asked: laneherd inbox")
    put({"question": question.strip(), "options": choices_in(options)}, wait, None, as_json)


def choices_in(text: str) -> list[str]:
    return [choice.strip() for choice in text.split("|") if choice.strip()]


def put(asked: Data, wait: float | None, coordinator: str | None, as_json: bool) -> None:
    """Wait for the answer, and print it."""
    client = Client(coordinator)
    asked["step"] = caller_environment().get("LANEHERD_STEP", "")
    deadline = time.monotonic() + (float("inf") if wait is None else wait)

    def poll() -> Data:
        left = max(0, deadline - time.monotonic())
        return client.post("/questions", asked | {"seconds": min(left, _LONGEST_POLL)})

    while (request := client.through_outages(poll))["state"] == "open" and time.monotonic() < deadline:
        asked["id"] = int(request["id"])
    show(request, _outcome(request), as_json)
    if request["state"] != "open":
        # Failing this, the agent hears the answer once more, as its next prompt.
        with suppress(EngineDown):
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
            print(plain(f"  {number}. {with_effect(option, request.get('effects', {}))}"), flush=True)
        typed: str = prompt("Your answer, or a number" if numbered else "Your answer")
        return "answer", numbered.get(typed.strip(), typed)
    if confirm("Approve?", default=True if request["kind"] == "approval" else None):
        return "approve", ""
    return "reject", prompt("Why not")


def put_requests_of(client: Client, run: str, interactive: bool) -> Callable[[], None]:
    """Shows each once, for a command that waits for the run. The owner at a terminal decides on the spot."""
    shown: set[str] = set()

    def put() -> None:
        while new := [
            request
            for request in client.through_outages(partial(client.get, "/requests", directory=Path.cwd()))
            if request["run"] == run and request["id"] not in shown
        ]:
            shown.add((request := new[0])["id"])
            asks = interactive and sys.stdin.isatty() and client.is_owner and request["kind"] != "notice"
            text = f"[{request['id']}] {request['kind']}: {request['text']}" if asks else request_text(request)
            print(plain(text), file=sys.stderr, flush=True)
            if asks:
                try:
                    decide(client, request["id"], *ask_the_person(request))
                except Refusal as refusal:
                    print(plain(refusal.cause), file=sys.stderr)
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
    later += f" Its run is paused until: laneherd resume {request['run']}" * request["run_paused"]
    always = request["state"] == "approved" and request["answer"] == "always"
    kept = f" {request['rule']} is now under agents.allow in the project's config." if always else ""
    return f"Request {request['id']} is {request['state']}.{kept}{later}"
