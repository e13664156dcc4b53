"""One real program takes over from another, in a pane."""

import time

import pytest

from laneherd.ui.views.agents import turn_logs
from support.agents.model_server import ModelServer
from support.agents.vendors import garden, vendor_named
from support.driver import Driver
from support.project import plan_text


@pytest.mark.anyio
async def test_codex_finishes_what_claude_code_has_begun_before_its_limit(tmp_path):
    claude, codex = vendor_named("claude"), vendor_named("codex")

    def gardener(talk):
        if "# Hand-over" in "".join(talk.prompts):
            return "Dug" if talk.results else codex.shell("sh dig.sh")
        return limit if talk.results else claude.shell("touch rake.txt")

    with ModelServer(gardener) as server:
        project = garden(tmp_path, server, "tmux", ("claude", "codex"), approval="merge")
        limit = claude.limit(project.env, int(time.time()) + 7200)
        project.commit({"PLAN.md": plan_text(1)})
        config = project.root / ".laneherd/config.yaml"
        config.write_text(config.read_text().replace('"claude": {', '"claude": {"fallback": ["codex"], '))
        herd = Driver(project, tmp_path / "state")
        try:
            await herd.start(proof=False)
            assert "codex has the work, since claude has met a usage limit" in herd.lane().reason
            with herd.journal.read() as tx:
                [agent] = tx.agents.all()
            first, second = await turn_logs(herd.services, agent, 2)
            assert "rake.txt" in str(first.lines) and "Dug" in str(second.lines)
            assert first.prompt in second.prompt and "- ?? rake.txt" in second.prompt
            await herd.approve_all()
        finally:
            if herd.board.state != "done":
                await herd.order("cancel", run="plan", now=True)
    assert (project.on_main("bed1/soil.txt"), project.on_main("rake.txt")) == ("plan", "")
