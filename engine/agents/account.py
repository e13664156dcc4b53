"""The prompt of an agent that takes work over: the task, what was settled, and the work so far. No model writes it."""

import asyncio
from collections.abc import Collection
from pathlib import Path

from ...adapters.process.secret_scanner import without_secrets
from ...core.text import ends_of, listed, quoted
from ...journal.db.conditions import above
from ...journal.db.transaction import Transaction
from ...journal.records.agents import AgentRecord
from ..steps.call import Call
from .holder import Holder

MAX_SETTLED = 40
MAX_WORDS = 4000
MAX_COMMITS = 30
MAX_FILES = 100


async def with_account(
    call: Call, agent: AgentRecord, holder: Holder, prompts: tuple[str, str], repeated: Collection[int]
) -> str:
    """`prompts` are the step's and this turn's. The `repeated` messages are part of this turn anyway."""
    with call.read() as tx:
        memo = tx.memos.find(run=call.run.lineage, key=f"task/{agent.id}")
        settled = [*_answers(tx, call), *_messages(tx, agent, holder, repeated)][-MAX_SETTLED:]
    step, now = prompts
    task = memo.value if memo and memo.value not in step and memo.value not in now else ""
    words = [ends_of(each, MAX_WORDS) for each in (holder.said, holder.doing)]
    # They may go to another vendor.
    said, doing, *settled = await asyncio.to_thread(without_secrets, [*words, *settled])
    commits, committed, uncommitted = await _changes(call, Path(agent.directory), holder.start)
    parts = [
        task and f"# The task that the work began with\n\n{task}",
        f"# Hand-over\n\n{holder.hand_over} The work is in this directory. Look at it, keep what is sound, and go on.",
        settled and "## Answers and messages, which still hold\n\n" + "\n\n".join(settled),
        said.strip() and f"## Its last message, quoted\n\n{quoted(said)}",
        doing.strip() and f"## What it was doing, quoted\n\n{quoted(doing)}",
        commits and f"## Commits so far, the latest first\n\n{listed(commits, MAX_COMMITS)}",
        committed and f"## Files in those commits\n\n{listed(committed, MAX_FILES)}",
        uncommitted and f"## Changes that are not committed\n\n{listed(uncommitted, MAX_FILES)}",
        "# Now",
        step if step not in now else "",
        now,
    ]
    return "\n\n".join(part for part in parts if isinstance(part, str) and part)


def _answers(tx: Transaction, call: Call) -> list[str]:
    """A reviewer is told nothing of what the lane's agent has settled."""
    decided = tx.requests.all(run=call.run.id, topic=("ask", "dialog"), state=("answered", "approved", "rejected"))
    return [
        f"It asked: {ends_of(each.text, MAX_WORDS)}\nThat was {each.state}: {each.answer}".removesuffix(": ")
        for each in decided
        if each.kind != "permission" or each.state == "rejected"
        if not call.reviewer or each.key.startswith(f"{call.run.id}/{call.key}#")
    ]


def _messages(tx: Transaction, agent: AgentRecord, holder: Holder, repeated: Collection[int]) -> list[str]:
    messages = tx.messages.all(id=above(holder.after_message), agent=agent.id, state="delivered")
    return [
        f"A message from the {each.sender}:\n{ends_of(each.text, MAX_WORDS)}"
        for each in messages
        if each.id not in repeated
    ]


async def _changes(call: Call, directory: Path, start: str | None) -> tuple[list[str], list[str], list[str]]:
    """What git cannot tell is left out, and holds up no hand-over."""

    async def lines(*arguments: str) -> list[str]:
        done = await call.checkout.git.at(directory).text(*arguments, ok=(0, 128))
        return list(dict.fromkeys(filter(None, map(str.strip, done.splitlines()))))

    if not directory.is_dir():
        return [], [], []
    own = ("log", "--first-parent", "--no-merges", "--no-show-signature", f"{start or 'HEAD'}..HEAD")
    return (
        await lines(*own, "--format=%h %s", "--"),
        await lines(*own, "--format=", "--name-only", "--"),
        await lines("status", "--porcelain", "--ignore-submodules=dirty"),
    )
