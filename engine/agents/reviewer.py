"""One reviewer's judgement: a fresh agent, in a checkout of its own that is thrown away."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...adapters.git.runner import Git
from ...adapters.git.worktrees import OwnWorktree
from ...adapters.process.disk import matching
from ...adapters.project.prompts import PROMPTS
from ...adapters.system.home import Home
from ...core.agents.routing import Choice
from ...core.checks.flags import flag_lines
from ...core.checks.reviews import ANSWER, BUILT_IN, MAX_DIFF, ReviewFinding, Routed, excerpt, findings_in, task_in
from ...core.config.check_section import Reviewer
from ...core.hashes import short_hash
from ...core.merge.approval_policy import reviewers_for
from ...core.pipelines.outcomes import Failed, Waiting, failed
from ...core.text import listed, quoted, slug
from ...journal import agents
from ...journal.closing_words import shown_words
from ...journal.db.conditions import under
from ...journal.db.transaction import Transaction
from ...journal.records.agents import AgentRecord
from ..steps.call import Call
from ..steps.lane import Lane
from .hand_over import note_task
from .prompt import PromptArgs, answer
from .sessions import choice_for, session_for
from .takeover import tidy_agents
from .turns import Conversation


@dataclass(frozen=True)
class Submission:
    fork: str
    head: str
    diff: str


def reviewers_of(call: Call) -> Sequence[Reviewer]:
    """The routes for this run. The plan reviewer has the profile of the model that has done the work."""
    if not isinstance(call, Lane):
        return call.config.check.routes
    with call.read() as tx:
        builders = [agent.choice for agent in tx.agents.all(lane=call.work.lane or 0, run=call.run.id) if agent.choice]
    # The first profile has its own fallbacks, and may be back by now.
    model = next((each for choice in builders for each in (choice.first, choice) if each.profile.is_a_model), None)
    into = call.board.target is not None
    routes = reviewers_for(call.config, into_integration_branch=into, by_a_model=model is not None)
    own = call.config.check.routes
    return [each if each in own else each.model_copy(update={"profile": model and model.name}) for each in routes]


async def judge(call: Lane, reviewer: Routed, submission: Submission) -> list[ReviewFinding]:
    """`call` is the reviewer's own. Whatever goes wrong here is for a person, since the lane's agent cannot mend it."""
    choice = choice_for(call, reviewer.profile, reviewer.model, None, ())
    name, text = f"review-{slug(reviewer.name)}", _prompt(call, reviewer, submission)
    try:
        data = await ask_fresh_agent(call, choice, name, submission.head, text, ANSWER)
    except Failed as error:
        await dismiss_agents(call)
        why = f'The reviewer "{reviewer.name}" has given no verdict. {error.failure.message}'
        raise failed("review", why, "ask" if error.failure.remedy == "ask" else "person") from None
    await dismiss_agents(call)
    return findings_in(reviewer.name, data)


async def ask_fresh_agent(call: Lane, choice: Choice, name: str, commit: str, text: str, shape: dict[str, Any]) -> Any:
    """Its answer as JSON of that shape. It works in a checkout of `commit` that is the call's own."""
    choice = choice.model_copy(update={"profile": choice.profile.model_copy(update={"wake": False})})
    if (agent := session_for(call, choice, call.key, name, await _own_copy(call, commit))) is None:
        raise Waiting(f"waits for the agent {name}, which is busy with another step")
    note_task(talk := Conversation(call, agent.id, choice), text)
    return (await answer(talk, PromptArgs(prompt=text, schema=shape)))[1]


async def diff_between(git: Git, fork: str, head: str) -> str:
    options = ("-p", "-M", "--full-index", "--ignore-submodules=none")
    diff = await git.run("-c", "core.quotePath=false", "diff-tree", *options, fork, head)
    return diff.stdout.decode(errors="backslashreplace")


def agents_of(tx: Transaction, call: Lane) -> list[AgentRecord]:
    return tx.agents.all(run=call.run.id, id=under(f"{call.run.id}/{call.key}"))


async def dismiss_agents(call: Lane) -> None:
    with call.write() as tx:
        for agent in (own := agents_of(tx, call)):
            agents.close(tx, agent, "its review has ended")
    for agent in own:
        await tidy_agents(call.services, id=agent.id)


async def discard_copy(call: Lane) -> None:
    await _copy_of(call).discard()


async def discard_reviews(home: Home, git: Git, run: str) -> None:
    """Reviewers are told to change nothing, so there is nothing to lose."""
    for path in matching(_copies(home, run), "*"):
        await OwnWorktree(git, path).discard()
    shutil.rmtree(_copies(home, run), ignore_errors=True)


async def _own_copy(call: Lane, head: str) -> Path:
    copy = _copy_of(call)
    if not (call.recall("checked-out") and copy.exists):
        await copy.discard()
        await copy.create(head)
        call.note("checked-out", True)
    return copy.path


def _copy_of(call: Lane) -> OwnWorktree:
    return call.worktree_at(_copies(call.services.home, call.run.id) / short_hash(call.key))


def _copies(home: Home, run: str) -> Path:
    return home.directory("reviews") / run


def _prompt(call: Lane, reviewer: Routed, submission: Submission) -> str:
    work, shown = call.work, excerpt(submission.diff, set(reviewer.files))
    with call.read() as tx:
        words = [quoted(text) for _, text in shown_words(tx, call.run.id)]
    return PROMPTS.get_template("review.md").render(
        reviewer=reviewer,
        built_in=reviewer.name in BUILT_IN,
        work=work.definition,
        task=quoted(task_in(work.brief), MAX_DIFF),
        words=words,
        flags=work.flags and quoted(flag_lines(work.flags), MAX_DIFF),
        files=listed(reviewer.files, 200),
        left_out=listed(shown.left_out, 200),
        binary=listed(shown.binary, 200),
        diff=quoted(shown.diff, MAX_DIFF),
        fork=submission.fork[:12],
        head=submission.head[:12],
    )
