"""What boards use, and the budgets that count it. As Claude Code, the scripted agent uses 1,000 tokens a turn."""

import pytest

from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.core.scheduling.budget import Budget
from laneherd.core.scheduling.spending import BoardSpending
from laneherd.ui.cli.output import board_text
from support.project import plan_text

pytestmark = pytest.mark.anyio

PROMPT = "{uses: agent.prompt, with: {prompt: Think}}"


async def test_a_boards_cost_budget_asks_and_its_totals_outlast_that_a_restart_and_a_new_start(herd, project):
    project.configure(profile={"kind": "claude"})
    project.commit({"PLAN.md": plan_text(1)})
    project.script("talk.cost = 1.5; turn > 1 and build()")
    await herd.start(budget=Budget(cost="$1"))
    assert "its budget of $1.00 is spent, with $1.50 used" in herd.inbox[0].text
    await herd.restart()
    await herd.approve_all()
    await herd.start()
    assert (herd.board.state, herd.board.spending) == ("done", BoardSpending(tokens=2000, cost=3))
    assert "\n  used: 2,000 tokens and $3.00\n" in board_text(herd.board.model_dump())
    assert "Used in all (1):\n- plan: 2,000 tokens and $3.00" in (await herd.post("/digest"))["text"]
    assert "used" not in (await herd.post("/digest", since=herd.journal.clock() + 1))["text"].lower()


async def test_a_spawned_agent_and_a_cancelled_turn_count_and_what_has_no_price_is_said(herd, project):
    project.configure(profile={"kind": "claude"})
    project.commit({"PLAN.md": plan_text(1)})
    project.script("prompt == 'help' or hold()")
    await herd.start(budget=Budget(cost=5), until=lambda: herd.board.lanes and project.sessions())
    caller = Caller("lane", herd.lane().rows[0].run)
    await herd.spawn("help", caller=caller, directory=herd.lane().worktree, until=lambda: herd.board.used)
    assert herd.board.used == "1,000 tokens; no cost is known for 1 turn of a"
    await herd.order("cancel", run="plan", now=True)
    await herd.wait_for(lambda: not herd.board.spending.uncounted)
    assert herd.board.spending == BoardSpending(tokens=2000, cost=None, unpriced={"a": 2})
    assert len(herd.events("agent.unpriced")) == 1


async def test_a_budget_that_cannot_count_an_agent_is_said_and_its_use_is_unknown(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("phase and build()")
    project.pipeline(f"budget: {{cost: 20}}\nsteps: [{PROMPT}]", "job")

    def warned(lines):
        return [line.split(" cannot hold back a, which")[0] for line in lines if line.startswith("warning")]

    tokens, cost = "warning: the budget's tokens=", "warning: the budget's cost="
    assert warned((await herd.post("/boards/announce", board="PLAN.md", budget={"cost": "2"})).runs) == [cost]
    assert warned((await herd.post("/boards/announce", board="PLAN.md", budget={"turns": "2"})).runs) == []
    assert warned((await herd.post("/runs", pipeline="job", inputs={}, budget={"tokens": "1k"})).warnings) == [
        tokens,
        cost,
    ]
    assert warned((await herd.post("/agents", prompt="Think", budget={"tokens": "1k"})).warnings) == [tokens]
    with pytest.raises(Refusal, match="not an amount of US dollars"):
        await herd.post("/runs", pipeline="job", inputs={}, budget={"cost": "20€"})
    await herd.start(proof=False)
    assert herd.board.spending == BoardSpending(tokens=None, cost=None, uncounted={"a": 1})
    assert herd.board.used == "1 turn of a (tokens and cost unknown)"


async def test_a_fallback_that_reports_no_cost_is_said_too(herd, project):
    project.configure(profile={"kind": "claude", "fallback": ["spare"]})
    project.write({".laneherd/agents/spare.md": "---\n" + project.profile_text(kind="codex") + "---"})
    project.commit({"PLAN.md": plan_text(1)})
    said = (await herd.post("/boards/announce", board="PLAN.md", budget={"cost": "5", "tokens": "1M"})).runs
    assert [line.partition(";")[0] for line in said if "budget" in line] == [
        "within a budget of 1,000,000 tokens, $5.00",
        "warning: the budget's cost= cannot hold back spare, which reports no cost",
    ]
