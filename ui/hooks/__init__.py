"""What `laneherd hook NAME` runs. Claude Code waits for each, so each loads only what it needs."""

import json
import os
import sys
from importlib import import_module

HOOKS = {
    "session-start": ("session", "on_session_start"),
    "stop": ("session", "on_stop"),
    "watch-guard": ("guards", "guard_watch"),
    "git-guard": ("guards", "guard_git"),
    "status-line": ("status_line", "status_line"),
}
MAX_BYTES = 10_000_000


def run_hook(name: str) -> None:
    """Whatever goes wrong, it prints no answer and returns, so the agent goes on."""
    module, function = HOOKS[name]
    event: object = None
    try:
        event = json.loads(sys.stdin.buffer.read(MAX_BYTES))
        if "LANEHERD_TOKEN" in os.environ and name != "status-line":
            return
        if "LANEHERD_PLUGIN" in os.environ and import_module(".plugin", __name__).is_in_settings(name):
            return
        if answer := getattr(import_module(f".{module}", __name__), function)(event):
            line = answer if isinstance(answer, str) else json.dumps(answer)
            sys.stdout.buffer.write(f"{line}\n".encode())
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        if not isinstance(event, dict):
            cause = "it needs Claude Code's event, a JSON object, on standard input"
        elif isinstance(error, KeyError):
            cause = f"the event has no {error}"
        print(f"laneherd hook {name} did nothing: {cause}", file=sys.stderr)
