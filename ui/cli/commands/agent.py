"""agent and its subcommands, and context."""

import os
import re
import sys
import textwrap
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from ....core.errors import Refusal
from ....core.text import one_line
from ..caller import caller_environment
from ..client import Client
from ..options import Budget, Until, limits
from ..output import AS_JSON, Data, agent_text, say_aside, show, table

agent = Typer(help="Spawn agents, and look at or step in on any agent.")

Name = Annotated[str, Argument(metavar="NAME", help="From laneherd agent list. A lane's agent has the lane's name.")]
Wait = Annotated[bool, Option("--wait", help="Wait for the end of its turn, and print its message.")]


@agent.command()
def spawn(
    client: Client,
    prompt: Annotated[str, Argument(metavar="PROMPT", help="What the agent is told; - reads standard input.")],
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="By default its profile's name with a number.")
    ] = None,
    profile: Annotated[
        str | None, Option(metavar="NAME", help="By default agents.default, or the calling lane's.")
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Overrides the profile's model.")] = None,
    effort: Annotated[str | None, Option(metavar="LEVEL", help="Overrides the profile's effort.")] = None,
    labels: Annotated[
        list[str] | None,
        Option("--label", metavar="LABEL", help="A label that picks the profile, through agents.routes."),
    ] = None,
    worktree: Annotated[
        bool, Option("--worktree", help="Work in a new worktree and branch, from the current commit.")
    ] = False,
    fork: Annotated[bool, Option("--fork", help="Begin with a copy of the calling agent's session.")] = False,
    fork_of: Annotated[str | None, Option(metavar="NAME", help="Begin with a copy of that agent's session.")] = None,
    wait: Wait = False,
    budget: Budget = None,
    until: Until = None,
) -> None:
    """Start an agent on a prompt, in this directory unless it gets a worktree. Its result goes to watch."""
    from ....adapters.agents import own_session

    if name and not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise BadParameter("a name has up to 40 of a-z, 0-9, - and _", param_hint="--name")
    asked: Data = {"prompt": _text(prompt), "name": name, "profile": profile, "model": model, "effort": effort}
    asked |= {"labels": labels or [], "worktree": worktree, "fork": fork, "fork_of": fork_of, **limits(budget, until)}
    own = own_session(os.environ) if fork else None
    if client.caller.kind != "lane":
        client.bring_up()
    spawned = client.post_with_env("/agents", **asked, own_session=own and own[:2])
    for warning in spawned["warnings"]:
        say_aside(warning)
    told = f"Spawned {spawned['name']}."
    if wait:
        say_aside(told)
        _show_result(_follow(client, spawned["name"], run=spawned["run"]))
    else:
        show(spawned, f"{told} Next: laneherd agent result {spawned['name']} --wait")


@agent.command()
def result(client: Client, name: Name, wait: Wait = False) -> None:
    """Print the final message of an agent's latest turn."""
    _show_result(_follow(client, name) if wait else client.get_here("/agent", name=name))


@agent.command()
def message(
    client: Client,
    name: Name,
    text: Annotated[str, Argument(metavar="TEXT", help="What the agent is told; - reads standard input.")],
    interrupt: Annotated[
        bool, Option("--interrupt", help="End its current turn, so that it gets the message now.")
    ] = False,
    wait: Wait = False,
) -> None:
    """Send an agent a message as its next prompt."""
    ordered = client.post_here("/agent", verb="message", name=name, text=_text(text), interrupt=interrupt)
    if ordered["delivery"] == "undelivered":
        raise Refusal(f"{name} did not take the message: {ordered['error']}", f"laneherd agent logs {name}")
    if wait:
        _show_result(_follow(client, name, message=ordered["message_id"]))
    else:
        queued = f"Queued for the next turn of {name}. watch tells when it is delivered."
        show(ordered, f"Delivered to {name}." if ordered["delivery"] == "delivered" else queued)


@agent.command()
def interrupt(client: Client, name: Name) -> None:
    """End an agent's turn, and keep its session. It waits for a message, or for resume."""
    ordered = client.post_here("/agent", verb="interrupt", name=name)
    show(ordered, f'{name} is interrupted. Next: laneherd agent message {name} "…", or resume {name}')


@agent.command()
def resume(
    client: Client,
    name: Name,
    text: Annotated[str | None, Argument(metavar="TEXT", help="A message to go on with.")] = None,
) -> None:
    """Continue an interrupted, stopped, parked or failed agent, or hand one back to its pipeline."""
    show(client.post_here("/agent", verb="resume", name=name, text=_text(text) if text else ""), f"{name} goes on.")


@agent.command()
def stop(
    client: Client,
    name: Annotated[str | None, Argument(metavar="NAME", help="From laneherd agent list.")] = None,
    everyone: Annotated[bool, Option("--all", help="Every agent of this project.")] = False,
) -> None:
    """End a spawned agent, or pause the run of any other. Work and sessions are kept."""
    if (name is None) != everyone:
        raise BadParameter("give a name, or --all")
    stopped = [client.post_here("/agent", verb="stop", name=name)] if name else client.post_here("/agents/stop")
    told = f"Stopped {', '.join(each['name'] for each in stopped)}. laneherd agent resume {name or 'NAME'} goes on."
    show(stopped, told if stopped else "No agent is at work here.")


@agent.command("list")
def show_agents(
    client: Client, everything: Annotated[bool, Option("--all", help="Also list recently closed agents.")] = False
) -> None:
    """List this project's agents."""
    found = client.get_here("/agents", everything=everything)
    rows = [[a["name"], a["state"], agent_text(a), one_line(a["error"] or a["reason"], 100)] for a in found]
    show(found, table(rows, "") or 'There is no agent here.\nNext: laneherd agent spawn "…"')


@agent.command()
def logs(
    client: Client,
    name: Name,
    turns: Annotated[int, Option(metavar="N", min=1, help="How many of the latest turns.")] = 3,
) -> None:
    """Show an agent's prompts, messages and tool calls."""
    found = client.get_here("/agent/logs", name=name, turns=turns)
    parts = [part for turn in found for part in (textwrap.indent(turn["prompt"], "> ", bool), *turn["lines"]) if part]
    show(found, "\n\n".join(parts) or f"{name} has had no turn.")


@agent.command()
def attach(client: Client, name: Name) -> None:
    """Go to an agent's pane. A headless agent is interrupted, opened here, and handed back when you leave."""
    from ..attach import attach_to

    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refusal("attaching needs a terminal", f"laneherd agent logs {name}")
    attach_to(client, name)


def context(
    client: Client,
    name: Annotated[
        str | None, Argument(metavar="NAME", help="An agent or a lane; by default the calling agent, or all.")
    ] = None,
) -> None:
    """Show how full an agent's context is."""
    if name is None and (own := tell_own_context(client)):
        show(own, _context_text(own))
        return
    found = client.get_here("/context", name=name, own=caller_environment().get("LANEHERD_AGENT"))
    if found and (name or client.caller.kind == "lane"):
        [reading] = found.values()
        show(reading, _context_text(reading))
    else:
        rows = [[name, _context_text(reading)] for name, reading in found.items()]
        show(found, table(rows, "") or "There is no agent here.")


def tell_own_context(client: Client) -> Data | None:
    """None unless the caller is an agent that laneherd did not start, which is how a coordinator is known."""
    from ....adapters.agents import own_session

    if client.caller.kind == "lane" or not (own := own_session(os.environ)):
        return None
    kind, session, vitals = own
    if vitals.fill is None:
        return None
    return client.post_here("/context", kind=kind, session=session, **vars(vitals.fill))


def _text(given: str) -> str:
    text = (sys.stdin.read() if given == "-" else given).strip()
    if not text:
        raise BadParameter("the text is empty")
    return text


def _follow(client: Client, name: str, **prompt: object) -> Data:
    states = client.poll_state("/agent", name=name, **prompt)
    while True:
        seen, has_changed = next(states)
        if _is_at_rest(seen):
            return seen
        if has_changed and seen["reason"]:
            say_aside(f"{seen['state']}: {seen['reason']}")


def _is_at_rest(seen: Data) -> bool:
    return seen["state"] == "gone" or (seen["state"] == "idle" and not seen["reason"])


def _show_result(seen: Data) -> None:
    name, ready = seen["name"], _is_at_rest(seen) and not seen["error"] and seen["message"] is not None
    if AS_JSON.get() or ready:
        show(seen, seen["message"] or "")
    if seen["error"]:
        raise Refusal(f"{name}: {seen['error']}", f"laneherd agent resume {name} tries again, with the same settings")
    if not ready:
        state = ": ".join(filter(None, [seen["state"], seen["reason"]]))
        next = f"resume {name}" if seen["resumable"] else f"result {name} --wait"
        raise Refusal(f"{name} has no result yet, and is {state}", f"laneherd agent {next}")
    if seen["branch"] and not AS_JSON.get():
        say_aside(f"Its work is on the branch {seen['branch']}.")


def _context_text(reading: Data | None) -> str:
    if reading is None:
        return "unknown"
    return f"{reading['share']:.0%} ({reading['tokens']:,} of {reading['window']:,} tokens), {reading['level']}"
