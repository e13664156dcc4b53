import asyncio
import json
import time
from contextlib import asynccontextmanager

import pytest

from laneherd.ui.cli.client import Client
from laneherd.ui.terminal.app import PlansApp
from laneherd.ui.terminal.frames import Feed
from support.browser import HOSTILE
from support.demo import start_demo
from support.engine import eventually
from support.project import plan_text

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def as_the_owner(engine, monkeypatch):
    monkeypatch.setenv("LANEHERD_HOME", str(engine.home.path))
    for name in ("LANEHERD_TOKEN", "LANEHERD_COORDINATOR"):
        monkeypatch.delenv(name, raising=False)


@asynccontextmanager
async def watching(root):
    feed = Feed(Client(), root, None, None)
    async with PlansApp(feed, await feed.first()).run_test(size=(80, 50), notifications=True) as pilot:
        yield pilot


def screen(pilot):
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())


async def shown(pilot, words):
    """Its row."""
    deadline = time.monotonic() + 120
    while words not in screen(pilot):
        assert time.monotonic() < deadline, screen(pilot)
        await pilot.pause(0.1)
    return next(row for row, line in enumerate(screen(pilot).splitlines()) if words in line)


async def select(pilot, words):
    await shown(pilot, words)
    async with asyncio.timeout(60):
        while words not in pilot.app.selected.text.plain:
            await pilot.press("down")


async def test_the_pilot_takes_the_demo_to_an_approval_and_a_merge(engine, tmp_path):
    demo = await asyncio.to_thread(start_demo, engine, tmp_path)
    async with watching(demo.root) as pilot:
        await select(pilot, "Merge P1")
        await pilot.press("d")
        await shown(pilot, "+def ")
        await pilot.press("escape", "y")
        await shown(pilot, "Enter approves request")
        await pilot.press("escape")
        assert demo.merges() == []
        await pilot.press("y", "enter")
        await shown(pilot, "1 of 4 merged")
    assert len(demo.merges()) == 1
    engine.run("stop", cwd=demo.root)


async def test_keys_and_the_mouse_fold_open_reject_and_answer_and_markup_stays_text(engine, project, monkeypatch):
    opened = []
    monkeypatch.setattr(PlansApp, "open_url", lambda self, url: opened.append(url))
    links = "# Garden\n\n[Design](https://example.com/d) [Evil](javascript:alert(1))\n"
    project.commit({"PLAN.md": plan_text(1).replace("# Garden\n", links).replace("Bed 1", "[red]Bed[/red] [/]")})
    project.configure(approval="merge")
    project.script("build(); write('bed1/soil.txt', f'[bold]turn {turn}')")
    question = {"text": HOSTILE, "options": ["Clay", "[b]Loam"]}
    project.pipeline(f"steps: [{{uses: ask.question, with: {json.dumps(question)}}}]", "soil")
    engine.run("start", "PLAN.md", cwd=project.root)
    async with watching(project.root) as pilot:
        await select(pilot, "Merge P1 [red]Bed[/red] [/]")
        await pilot.press("r", *"Deeper", "enter")
        await asyncio.to_thread(eventually, lambda: len(project.prompts()) == 2)
        assert "> Deeper" in project.prompts()[1]
        await shown(pilot, f"approval {(await asyncio.to_thread(engine.request, project))['id']}:")
        await select(pilot, "ticked, not merged")
        await pilot.press("right")
        assert "Dig bed 1" not in screen(pilot)
        await pilot.press("a")
        await shown(pilot, "✓ Dig bed 1")
        await pilot.click(offset=(8, await shown(pilot, "links:")))
        await pilot.click(offset=(8, await shown(pilot, "↗ Design")))
        assert (opened, "Evil" in screen(pilot)) == (["https://example.com/d"], False)
        await pilot.press("question_mark")
        await shown(pilot, "attach to the agent")
        await pilot.press("escape")

        await asyncio.to_thread(engine.run, "run", "soil", cwd=project.root)
        await select(pilot, "<script>alert(1)</script> [red]x[/red]")
        await pilot.press("e")
        await shown(pilot, "2. [b]Loam")
        await pilot.press("2", "enter")
        await shown(pilot, "1 thing waits")
    assert [each["answer"] for each in engine.json("decisions", cwd=project.root) if each["kind"] == "question"] == [
        "[b]Loam"
    ]
    engine.run("stop", cwd=project.root)


async def test_a_key_does_not_land_on_the_request_that_takes_the_place_of_a_settled_one(engine, project):
    for name in ("first", "second"):
        project.pipeline(f"steps: [{{uses: ask.approval, with: {{text: The {name}}}}}]", name)
        engine.run("run", name, cwd=project.root)
        engine.job(project, name, "waiting")
    async with watching(project.root) as pilot:
        await select(pilot, "The first")
        await asyncio.to_thread(engine.run, "approve", pilot.app.selected.request.id, cwd=project.root)
        await shown(pilot, "1 thing waits")
        await pilot.press("y")
        await shown(pilot, "has replaced")
        await pilot.press("n", "y", "enter")
        await shown(pilot, "Nothing waits")


async def test_an_approval_stops_once_when_the_head_has_moved_since_the_diff_was_read(engine, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    engine.run("start", "PLAN.md", cwd=project.root)
    async with watching(project.root) as pilot:
        await select(pilot, "Merge P1")
        await pilot.press("d")
        await shown(pilot, "+made")
        first = pilot.app.selected.request
        project.commit({"bed1/weed.txt": "late"}, project.worktrees()[0])
        await asyncio.to_thread(engine.run, "approve", first.id, cwd=project.root, code=1)
        await pilot.press("escape")
        await select(pilot, project.git("rev-parse", "HEAD", cwd=project.worktrees()[0])[:8])
        await pilot.press("y")
        await shown(pilot, "has replaced")
        assert "Enter approves" not in screen(pilot)
    engine.run("stop", cwd=project.root)
