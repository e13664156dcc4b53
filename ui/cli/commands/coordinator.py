"""watch, skill, handover and hook: the commands of a coordinator's chat."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from zlib import crc32

from typer import Argument, BadParameter, Exit, Option

from ....adapters.system.coordinators import Coordinators
from ....adapters.system.crash_loop import KIND, CrashLoop
from ....core.coordinator.guards import USUAL_HEARTBEAT
from ....core.errors import Refusal
from ....core.inbox.callers import refuse_lanes
from ....core.text import one_line
from ....core.times import timestamp
from ...hooks import HOOKS, run_hook
from ...hooks.chat import has_handed_over, register_chat
from ..client import LONGEST_POLL, Client, EngineDown, EngineGaveUp, EngineRestarting
from ..current_checkout import checkout_here
from ..output import AS_JSON, Data, event_text, say, say_aside, show, status_text, table
from .agent import tell_own_context

_MAX_NOTE = 100_000


def watch(
    client: Client,
    stream: Annotated[
        bool, Option("--stream", help="Keep printing reports, instead of exiting after the first.")
    ] = False,
    everything: Annotated[bool, Option("--all", help="Wake for routine events too.")] = False,
    heartbeat: Annotated[
        float, Option(metavar="MINUTES", min=0, help="Report anyway after this long without news; 0 for never.")
    ] = USUAL_HEARTBEAT,
    board: Annotated[str | None, Option(metavar="PATH", help="Only this board.")] = None,
) -> None:
    """Wait for what needs a decision, and print it with all that has happened since the last report."""
    told: set[CrashLoop] = set()

    def tell(outage: EngineGaveUp) -> None:
        """No engine could make an event of it."""
        if outage.loop not in told:
            told.add(outage.loop)
            event = _own_event(KIND, f"{outage.loop.text}\nNext: {outage.next}", outage.loop.time)
            say(json.dumps(event) if AS_JSON.get() else event_text(event))

    def wake(outage: EngineGaveUp) -> None:
        tell(outage)
        if not stream:
            raise Exit

    try:
        with suppress(EngineRestarting):
            client.get("/ready")
    except EngineGaveUp as outage:
        tell(outage)
        # It fails, as without any engine, or a loop around it would spin.
        if not stream:
            raise EngineDown from None
    client.on_crash_loop = wake
    register_chat(client.coordinator)
    if sys.stderr.isatty():
        say_aside("Waiting for news; Ctrl-C ends this. What was reported before and is still open: laneherd inbox")
    with Coordinators(client.home).watching(Path.cwd()), suppress(_HandedOver):
        _report(client, board, stream, everything, heartbeat)
        return
    say_aside("This chat has handed over, so its watch ends.")


class _HandedOver(Exception):
    """What this watch printed from now on, the next chat would never see."""


def _report(client: Client, board: str | None, stream: bool, everything: bool, heartbeat: float) -> None:
    line = json.dumps if AS_JSON.get() else event_text
    while True:
        events, beat = _next_report(client, board, everything, heartbeat * 60 or float("inf"))
        for event in events:
            say(line(event))
        status = client.through_outages(client.get_here, "/boards")
        if beat:
            say(line(_heartbeat(status)))
        if not AS_JSON.get():
            _end_with_status(client, status_text(status) or "nothing is under way here", whole=beat)
        # Only what was printed counts as read.
        client.through_outages(client.post, "/reports/acknowledge", [event["seq"] for event in events])
        if not stream:
            return


def _next_report(client: Client, board: str | None, everything: bool, quiet: float) -> tuple[list[Data], bool]:
    """Its events, and whether it is a heartbeat."""
    deadline = time.monotonic() + quiet
    while True:
        left = max(0, deadline - time.monotonic())
        client.through_outages(_tell_context, client)
        asked = {"board": board, "everything": everything or not left, "seconds": min(left, LONGEST_POLL)}
        events = client.through_outages(client.post_here, "/reports", **asked)
        if has_handed_over():
            raise _HandedOver
        if events or not left:
            return events, not left


def _end_with_status(client: Client, text: str, whole: bool) -> None:
    digest = crc32(text.encode(errors="replace")) >> 1
    unchanged = client.through_outages(client.post_here, "/reports/status", digest=digest, printed=False)
    say("status: unchanged" if unchanged and not whole else f"status:\n{text}")
    if not unchanged:
        client.through_outages(client.post_here, "/reports/status", digest=digest, printed=True)


def _tell_context(client: Client) -> None:
    try:
        tell_own_context(client)
    except EngineDown:
        raise
    except Refusal:
        # A config with an error is reported through this very command.
        return


def _heartbeat(status: Data) -> Data:
    text = "; ".join(f"{b['name']} {b['state']}, {b['merged']} of {b['total']} merged" for b in status["boards"])
    text = f"heartbeat {time.strftime('%H:%M:%S')} · " + (text or f"{len(status['runs'])} runs under way")
    return _own_event("heartbeat", text, time.time())


def _own_event(kind: str, text: str, when: float) -> Data:
    """One that is not in the journal."""
    of_nothing = dict.fromkeys(("board", "lane", "run", "data"))
    return {"seq": None, "time": timestamp(when), "kind": kind, **of_nothing, "text": text}


def _names() -> list[str]:
    from ....adapters.project.kit.skill_texts import NAMES

    return [*NAMES]


def skill(
    name: Annotated[
        str | None, Argument(metavar="NAME", autocompletion=_names, help="The skill; without it, list them.")
    ] = None,
) -> None:
    """Print a skill's instructions with your supplements, or list the skills."""
    from ....adapters.project.kit.skill_texts import NAMES, built_in, supplemented
    from ....adapters.system.shared_config import users_folder

    if name is None:
        skills = [*map(built_in, NAMES)]
        rows = [[each.name, each.description.partition(". ")[0]] for each in skills]
        listing = [{"name": each.name, "description": each.description} for each in skills]
        show(listing, f"{table(rows, indent='')}\nNext: laneherd skill NAME")
        return
    found = built_in(name)
    checkout = checkout_here()
    text, paths = supplemented(found, checkout.config_folders if checkout else [users_folder(os.environ)])
    show({"name": found.name, "description": found.description, "text": text, "supplements": paths}, text)


def handover(
    client: Client,
    note: Annotated[str, Argument(metavar="NOTE", help="What the next chat must know; - reads standard input.")] = "",
) -> None:
    """Write a coordinator's note, with the state of the board, for a fresh chat."""
    from ...hooks.session import hand_over

    refuse_lanes(client.caller, "hand over for a coordinator")
    note = sys.stdin.buffer.read(4 * _MAX_NOTE + 4).decode("utf-8-sig", "replace") if note == "-" else note
    if len(note) > _MAX_NOTE:
        raise BadParameter(f"it is longer than {_MAX_NOTE:,} characters", param_hint="NOTE")
    file, directory = hand_over(note, client.coordinator)
    prompt = f"Take over as laneherd's coordinator. The note is in {file}"
    watched = Coordinators(client.home).is_watched(directory)
    told = [
        f"Wrote {file}",
        f"Next: open a fresh chat in {directory} (in Claude Code: /clear), and tell it:\n  {prompt}",
    ]
    if watched:
        told.insert(1, "A watch still runs. If it is this chat's, end it.")
    show({"file": str(file), "prompt": prompt, "watched": watched}, "\n".join(told))


def hook(
    name: Annotated[str, Argument(metavar="NAME", help=f"One of {', '.join(HOOKS)}.", autocompletion=lambda: [*HOOKS])],
) -> None:
    """Run one of a coordinator's hooks. Claude Code calls this, with the event as JSON on standard input."""
    if name not in HOOKS:
        # Claude Code takes the exit code of wrong usage for a veto.
        raise Refusal(f'there is no hook "{one_line(name, 60)}"', f"name one of {', '.join(HOOKS)}")
    if sys.stdin.isatty():
        raise Refusal("a hook reads its event from standard input", "have Claude Code call it: laneherd init --hooks")
    run_hook(name)
