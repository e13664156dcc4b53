"""The dashboard on a real Gitea's pull request, built by the real Claude Code."""

import re
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from laneherd.core.scheduling.spending import dollars
from support.agents.claude import claude_environment
from support.agents.model_server import ModelServer, Use
from support.browser import signed_in_browser  # noqa: F401
from support.forges.gitea import GiteaServer
from support.forges.hosted import hub_on_the_stage  # noqa: F401

pytestmark = pytest.mark.anyio


@pytest.fixture
def stage(tmp_path_factory):
    with GiteaServer(tmp_path_factory.mktemp("gitea")) as server:
        yield server.stage()


@pytest.fixture
def preview(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with ThreadingHTTPServer(("127.0.0.1", 0), lambda *how: SimpleHTTPRequestHandler(*how, directory=folder)) as site:
        Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}/"
        site.shutdown()


def gardener(talk):
    plan = f"{talk.worktree}/PLAN.md"
    script = [
        Use("Write", file_path=f"{talk.worktree}/bed1/soil.txt", content="loam\n"),
        Use("Read", file_path=plan),
        Use("Edit", file_path=plan, old_string="[ ] Dig bed 1", new_string="[x] Dig bed 1"),
        "The bed is **dug**.",
    ]
    return script[len(talk.results)]


async def test_the_pages_show_checks_a_preview_tokens_and_cost(hub, browser, herd, project, stage, preview, tmp_path):
    async def pages():
        return [await browser.page(path) for path in ("/board", "/board/boards/1", "/board/boards/1/lane?name=plan")]

    with ModelServer(gardener) as model:
        project.env |= claude_environment(tmp_path / "user", model.url) | {"EMAIL": "owner@example.com"}
        hub.configure(agents={}, approval="merge", watch={"previews": {"authors": ["reviewer"]}})
        await herd.start()
    stage.check(hub.head(), "unit tests", "green")
    stage.check(hub.head(), "browser tests", "pending")
    await hub.until(lambda: herd.lane().pull_request.checks == "pending")
    stage.comment(1, "reviewer", f"Preview: {preview}")
    await hub.until(lambda: herd.events("preview.ready"))

    overview, board, lane = await pages()
    for page in (overview, board, lane):
        assert "#1 checks pending Preview" in page.text
        assert {preview, herd.lane().pull_request.url} <= set(page.links)
    assert ("unit tests green" in lane.text, "browser tests pending" in lane.text) == (True, True)
    assert re.search(r"Write bed1/soil.txt Read PLAN.md Edit PLAN.md The bed is dug \.", lane.text)
    spent = herd.board.spending
    assert min(spent.tokens, spent.cost) > 0
    for page in (board, lane):
        assert f"Tokens {spent.tokens:,} Cost {dollars(spent.cost)}" in page.text

    stage.check(hub.head(), "browser tests", "green")
    await hub.until(lambda: herd.inbox)
    assert all("#1 checks passed Preview" in page.text for page in await pages())
    request = await browser.page(f"/board/requests/{herd.inbox[0].id}")
    assert ("browser tests" in request.text, preview in request.links) == (True, True)
