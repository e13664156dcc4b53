"""Claude Code's hook in a pane: reports to the spool, and on a permission request waits for our verdict.

It is also the status line, which alone is told the cost and the subscription's windows.

A script, without site packages. Claude Code waits for it before each use of a tool, so it imports little.
"""

# ruff: noqa: PTH110, PTH123

import fcntl
import json
import os
import signal
import sys
import time
import zlib
from contextlib import suppress

WHEREABOUTS = "whereabouts"
"""A file that tells the relay where the session's log is, and which process writes it."""
VERDICTS = "verdicts"
"""A directory with a file for each request that is settled. It is empty for one that was settled in the pane."""

_PASSED_ON = ("prompt_id", "agent_id", "context_window", "tool_name", "tool_use_id", "last_assistant_message")


def _spool(event: object) -> None:
    # Without a reader, a blocking open would never return.
    descriptor = os.open(os.environ["LANEHERD_SPOOL"], os.O_WRONLY | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    with open(descriptor, "wb") as pipe:
        fcntl.flock(pipe, fcntl.LOCK_EX)
        # The first line break ends whatever a killed writer has left.
        pipe.write(b"\n" + json.dumps(event).encode() + b"\n")


def _await_verdict(path: str) -> str:
    claude, dismissed = os.getppid(), list[int]()
    signal.signal(signal.SIGTERM, lambda number, frame: dismissed.append(number))
    # A hook has a session of its own, so nothing else ends it when Claude Code is killed.
    while not dismissed and os.getppid() == claude != 1:
        if os.path.exists(path):
            with open(path, encoding="utf-8") as verdict:
                return verdict.read()
        time.sleep(0.1)
    return ""


def main(directory: str) -> None:
    given = json.loads(raw := sys.stdin.buffer.read())
    if "hook_event_name" not in given:
        _spool({"metered": time.time(), "cost": given.get("cost"), "windows": given.get("rate_limits")})
        # For the user's own status line.
        sys.stdout.buffer.write(raw)
        return None
    name = given["hook_event_name"]
    # On a full disk the event still has to go out, and the next hook writes the same.
    with suppress(OSError), open(f"{directory}/{WHEREABOUTS}", "r+b", buffering=0) as file:
        # In place and in one piece, since in the sandbox its directory is read-only.
        whereabouts = [given["transcript_path"], os.environ.get("CLAUDE_PID") or os.getppid()]
        file.write(json.dumps(whereabouts).encode().ljust(4096))
    event = {"hook": name, "time": time.time(), **{key: given[key] for key in _PASSED_ON if key in given}}
    if "tool_input" in given:
        # A permission request does not name its call, so it is recognised by this.
        event["checksum"] = zlib.crc32(json.dumps(given["tool_input"], sort_keys=True).encode())
    if name == "Stop":
        event["background"] = [task.get("type") for task in given.get("background_tasks", ())]
    if name != "PermissionRequest":
        return _spool(event)
    request = os.urandom(8).hex()
    _spool({**event, "request": request, "input": given["tool_input"]})
    if verdict := _await_verdict(f"{directory}/{VERDICTS}/{request}"):
        decision = json.loads(verdict)
        if given["tool_name"] == "ExitPlanMode" and decision["behavior"] == "allow":
            # A tool that exists to ask the user ignores a bare yes.
            decision["updatedInput"] = given["tool_input"]
        print(json.dumps({"hookSpecificOutput": {"hookEventName": name, "decision": decision}}))
    return _spool({"closed": request, "time": time.time()})


if __name__ == "__main__":
    main(sys.argv[1])
