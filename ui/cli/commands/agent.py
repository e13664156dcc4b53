"""agent and its subcommands."""

import os
import re
import sys
import textwrap
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from ....core.errors import Refusal
from ....core.text import one_line, plain
from ..caller import local_caller
from ..client import Client
from ..output import Data, agent_text, show, table
from .options import As, Budget, Json, Until, limits

agent = Typer(help="Spawn agents, and look at or step in on any agent.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME", help="From laneherd agent list. A lane's agent has the lane's name.")]
Wait = Annotated[bool, Option("--wait", help="Wait for the end of its turn, and print its message.")]


@agent.command()
def spawn(
    prompt: Annotated[str, Argument(metavar="PROMPT", help="With -, it is read from standard input.")],
    name: Annotated[str | None, Option("--name", metavar="NAME", help="Else its profile's, with a number.")] = None,
    profile: Annotated[str | None, Option(metavar="NAME", help="Else the default.")] = None,
    model: Annotated[str | None, Option(metavar="NAME")] = None,
    effort: Annotated[str | None, Option(metavar="LEVEL")] = None,
    labels: Annotated[list[str] | None, Option("--label", metavar="LABEL", help="For agents.routes.")] = None,
    worktree: Annotated[bool, Option("--worktree", help="Work on a branch of its own, from this commit.")] = False,
    fork: Annotated[bool, Option("--fork", help="Begin with a copy of the calling agent's session.")] = False,
    fork_of: Annotated[str | None, Option(metavar="NAME", help="Begin with a copy of that agent's session.")] = None,
    wait: Wait = False,
    budget: Budget = None,
    until: Until = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Start an agent on a prompt, in this directory unless it gets a worktree. Its result goes to watch."""
    from ....adapters.agents import own_session
    from ..lifecycle import arrival, bring_up

    if name and not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise BadParameter("a name has up to 40 of a-z, 0-9, - and _", param_hint="--name")
    asked: Data = {"prompt": _text(prompt), "name": name, "profile": profile, "model": model, "effort": effort}
    asked |= {"labels": labels or [], "worktree": worktree, "fork": fork, "fork_of": fork_of, **limits(budget, until)}
    own = own_session(os.environ) if fork else None
    client = Client(coordinator)
    if local_caller().kind != "lane":
        bring_up(client)
    spawned = client.post("/agents", arrival(Path.cwd()) | asked | {"own_session": own and own[:2]})
    told = f"Spawned {spawned['name']}."
    if wait:
        print(told, file=sys.stderr, flush=True)
        _show_result(_follow(client, spawned["name"], run=spawned["run"]), as_json)
    else:
        show(spawned, f"{told} Next: laneherd agent result {spawned['name']} --wait", as_json)


@agent.command()
def result(name: Name, wait: Wait = False, coordinator: As = None, as_json: Json = False) -> None:
    """Print the exact final message of its latest turn."""
    client = Client(coordinator)
    _show_result(_follow(client, name) if wait else client.get("/agent", directory=Path.cwd(), name=name), as_json)


@agent.command()
def message(
    name: Name,
    text: Annotated[str, Argument(metavar="TEXT", help="With -, it is read from standard input.")],
    interrupt: Annotated[bool, Option("--interrupt", help="End the turn that is under way for it.")] = False,
    wait: Wait = False,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Give it a message as its next prompt."""
    client = Client(coordinator)
    ordered = _order(client, "message", name, text=_text(text), interrupt=interrupt)
    if ordered["delivery"] == "undelivered":
        raise Refusal(f"{name} did not take the message: {ordered['error']}", f"laneherd agent logs {name}")
    if wait:
        _show_result(_follow(client, name, message=ordered["message_id"]), as_json)
    else:
        queued = f"Queued for the next turn of {name}. watch tells when it is delivered."
        show(ordered, f"Delivered to {name}." if ordered["delivery"] == "delivered" else queued, as_json)


@agent.command()
def interrupt(name: Name, coordinator: As = None, as_json: Json = False) -> None:
    """End its turn, and keep its session. It waits for a message, or for resume."""
    ordered = _order(Client(coordinator), "interrupt", name)
    show(ordered, f'{name} is interrupted. Next: laneherd agent message {name} "…", or resume {name}', as_json)


@agent.command()
def resume(
    name: Name,
    text: Annotated[str | None, Argument(metavar="TEXT", help="A message to go on with.")] = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Let one go on that is interrupted, stopped, parked or has failed, or hand one back to the pipeline."""
    show(_order(Client(coordinator), "resume", name, text=_text(text) if text else ""), f"{name} goes on.", as_json)


@agent.command()
def stop(
    name: Annotated[str | None, Argument(metavar="NAME")] = None,
    everyone: Annotated[bool, Option("--all", help="Every agent of this project.")] = False,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """End a spawned agent, or pause the run of any other. Work and sessions are kept."""
    if (name is None) != everyone:
        raise BadParameter("give a name, or --all")
    client = Client(coordinator)
    stopped = [_order(client, "stop", name)] if name else client.post("/agents/stop", {"directory": str(Path.cwd())})
    told = f"Stopped {', '.join(each['name'] for each in stopped)}. laneherd agent resume {name or 'NAME'} goes on."
    show(stopped, told if stopped else "No agent is at work here.", as_json)


@agent.command("list")
def show_agents(
    everything: Annotated[bool, Option("--all", help="Also the latest that are gone.")] = False,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """List this project's agents."""
    found = Client(coordinator).get("/agents", directory=Path.cwd(), everything=everything)
    rows = [[a["name"], a["state"], agent_text(a), one_line(a["error"] or a["reason"], 100)] for a in found]
    show(found, table(rows, "") or 'There is no agent here.\nNext: laneherd agent spawn "…"', as_json)


@agent.command()
def logs(
    name: Name,
    turns: Annotated[int, Option(metavar="N", min=1, help="How many of the latest turns.")] = 3,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Show what it was told, what it has said and which tools it has used."""
    found = Client(coordinator).get("/agent/logs", directory=Path.cwd(), name=name, turns=turns)
    parts = [part for turn in found for part in (textwrap.indent(turn["prompt"], "> ", bool), *turn["lines"]) if part]
    show(found, "\n\n".join(parts) or f"{name} has had no turn.", as_json)


@agent.command()
def attach(name: Name, coordinator: As = None) -> None:
    """Go to its pane. A headless one is interrupted, opened here, and handed back when you leave it."""
    from ..attach import attach_to

    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refusal("attaching needs a terminal", f"laneherd agent logs {name}")
    attach_to(Client(coordinator), name)


def _text(given: str) -> str:
    text = (sys.stdin.read() if given == "-" else given).strip()
    if not text:
        raise BadParameter("the text is empty")
    return text


def _order(client: Client, verb: str, name: str, **more: object) -> Data:
    return client.post("/agent", {"directory": str(Path.cwd()), "name": name, "verb": verb, **more})


def _follow(client: Client, name: str, **prompt: object) -> Data:
    told = ""
    while True:
        look = partial(client.get, "/agent", directory=Path.cwd(), name=name, unlike=told, **prompt)
        if _is_at_rest(seen := client.through_outages(look)):
            return seen
        if (line := f"{seen['state']}: {seen['reason']}") != told and seen["reason"]:
            print(plain(line), file=sys.stderr, flush=True)
        told = line


def _is_at_rest(seen: Data) -> bool:
    return seen["state"] == "gone" or (seen["state"] == "idle" and not seen["reason"])


def _show_result(seen: Data, as_json: bool) -> None:
    name, ready = seen["name"], _is_at_rest(seen) and not seen["error"] and seen["message"] is not None
    if as_json or ready:
        show(seen, seen["message"] or "", as_json)
    if seen["error"]:
        raise Refusal(f"{name}: {seen['error']}", f"laneherd agent resume {name} tries again, with the same settings")
    if not ready:
        state = ": ".join(filter(None, [seen["state"], seen["reason"]]))
        next = f"resume {name}" if seen.get("resumable") else f"result {name} --wait"
        raise Refusal(f"{name} has no result yet, and is {state}", f"laneherd agent {next}")
    if seen["branch"] and not as_json:
        print(f"Its work is on the branch {seen['branch']}.", file=sys.stderr)
