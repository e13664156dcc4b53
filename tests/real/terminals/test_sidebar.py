"""A board in herdr, against the fake."""

from pathlib import Path

import pytest

from laneherd.engine.agents.sidebar import Sidebar
from support.agents.herdr import FakeHerdr
from support.project import plan_text

pytestmark = pytest.mark.anyio


@pytest.fixture
def herdr(project, tmp_path):
    with FakeHerdr(tmp_path / "herdr", project.env) as herdr:
        project.env = herdr.env | {"HERDR_ENV": "1"}
        project.commit({"PLAN.md": plan_text(1)})
        yield herdr


def told(herd):
    return [(event.kind, event.wakes) for event in herd.events() if event.kind.startswith("agent.")]


async def test_a_lane_has_its_progress_as_its_title_and_its_pane_ends_with_it(herdr, herd, project):
    project.configure(profile={"terminal": "herdr"})
    project.script("hold('first'); build(); write(stage / 'built'); hold()")
    sidebar = Sidebar(herd.services)
    await herd.start(until=project.prompts)
    await sidebar.look()
    assert list(herdr.titles().values()) == ["plan P1 · 0/1"]
    project.release("first")
    await herd.wait_for((project.stage / "built").exists)
    await sidebar.look()
    assert list(herdr.titles().values()) == ["plan P1 · 1/1"]
    project.release()
    await herd.wait_for(lambda: herd.board.state == "done" and not herdr.titles())
    assert told(herd) == [("agent.finished", False)]


async def test_an_agent_started_by_hand_in_a_lane_is_reported_once_for_each_change(herdr, herd, project):
    project.script("hold(); build()")
    sidebar = Sidebar(herd.services)
    await herd.start(until=project.prompts)
    herdr.plant("claude", project.root, "blocked")
    pane = herdr.plant("codex", Path(herd.lane().worktree), "working")
    for change in (herdr.go_down, herdr.come_up, "blocked", "unknown", "blocked", "working", "done"):
        herdr.set_state(pane, change) if isinstance(change, str) else change()
        await sidebar.look()
        await sidebar.look()
    assert (herd.agent("plan-codex").state, herd.agent("plan-codex").lane) == ("idle", "plan")
    herdr.go_down()
    await sidebar.look()
    assert told(herd) == [("agent.found", False), ("agent.blocked", True), ("agent.finished", False)]
    herdr.come_up()
    herdr.remove(pane)
    await sidebar.look()
    assert (told(herd)[3:], herd.agent("plan-codex").state) == ([("agent.gone", False)], "gone")
