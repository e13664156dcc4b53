"""Opens a turn's thread, and says its prompt."""

import os
from pathlib import Path

from . import settings
from .records import CodexOrders, CodexProgress
from .rollout import latest_instructions
from .server import CodexServer
from .turn_state import Course


def start_turn(server: CodexServer, orders: CodexOrders, progress: CodexProgress) -> Course:
    ours = settings.instructions(orders.profile, orders.commands)
    users = server.call("config/read", cwd=str(orders.worktree))["config"].get("developer_instructions")
    wanted = settings.thread_settings(orders.profile, os.environ)
    wanted["developerInstructions"] = f"{users}\n\n{ours}" if users else ours
    if orders.session:
        method = "thread/fork" if orders.fork else "thread/resume"
        opened = server.call(method, threadId=orders.session, cwd=str(orders.worktree), excludeTurns=True, **wanted)
    else:
        # Given a `cwd` here, Codex would mark that project as trusted in the user's settings.
        opened = server.call("thread/start", **wanted)
    thread, log = opened["thread"]["id"], opened["thread"].get("path")
    # A session that goes on keeps the instructions that it began with, until it is compacted.
    if orders.session and not (log and latest_instructions(Path(log), settings.HEADING) == ours):
        message = {"type": "message", "role": "developer", "content": [{"type": "input_text", "text": ours}]}
        server.call("thread/inject_items", threadId=thread, items=[message])
    server.call("turn/start", threadId=thread, input=as_input(orders.prompt))
    return Course(thread, opened["model"], progress)


def as_input(text: str) -> list[dict[str, str]]:
    return [{"type": "text", "text": text}]
