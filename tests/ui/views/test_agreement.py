"""`status`, the timeline, the dashboard, the figures and the digest say the same of a piece of work."""

import pytest

from laneherd.engine.inbox.digests import Gatherer
from laneherd.ui.views.figures import figures
from laneherd.ui.views.timeline import timeline
from laneherd.ui.web.details import board_page
from support.project import plan_text

pytestmark = pytest.mark.anyio

MERGED = {"status": "done", "timeline": "done", "graph": "done", "figures": 1, "digest": ["merged"]}
MERGES = """
    steps:
      - uses: worktree.open
      - {uses: agent.prompt, with: {prompt: "${{ work.brief }}"}}
      - uses: lane.verify
      - uses: pr.publish
      - uses: merge.wait
    """


def sections(herd):
    with herd.journal.read() as tx:
        return Gatherer(tx, herd.record.id, None).sections(0)


def said(herd):
    """Of the only row. On the timeline, that is its latest run."""
    with herd.journal.read() as tx:
        [stretches] = timeline(tx, herd.board_id).lanes.values()
        _, week = figures(tx, (herd.record.id,))
    page, digest = board_page(herd.services, "", herd.board_id), sections(herd)
    return {
        "status": herd.lane().state,
        "timeline": [each.state for each in stretches if each.title == "P1 Bed 1"][-1],
        "graph": next(state for state in ("done", "failed", "waiting") if f"{state} · plan" in page),
        "figures": week.merged,
        "digest": [part for part in ("merged", "failed") if getattr(digest, part)],
    }


@pytest.fixture(autouse=True)
def one_phase(project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure()


async def test_reverted_work_is_merged_nowhere_until_it_is_put_back(herd, project):
    await herd.start()
    assert said(herd) == MERGED
    project.git("revert", "--no-edit", "HEAD")
    await herd.tick()
    assert said(herd) == {"status": "failed", "timeline": "failed", "graph": "failed", "figures": 0, "digest": []}
    project.git("reset", "--hard", "HEAD^")
    await herd.tick()
    assert said(herd) == MERGED


async def test_reverted_work_that_is_built_anew_is_merged_once(herd, project):
    await herd.start()
    project.git("revert", "--no-edit", "HEAD")
    await herd.tick()
    await herd.start()
    assert (said(herd), len(sections(herd).merged)) == (MERGED, 1)


async def test_merged_work_whose_run_then_fails_is_merged_everywhere(herd, project):
    project.pipeline(f"{MERGES}  - {{run: exit 1, on_error: stop}}\n")
    await herd.start()
    assert 'the step "run: exit 1" failed' in sections(herd).waiting[0].text
    await herd.decide(herd.inbox[0], "answer", "abandon")
    assert said(herd) == MERGED
    assert "P1 Bed 1 is merged, but its run ended early" in herd.events("lane.failed")[0].text


async def test_failed_work_that_is_merged_at_another_try_has_failed_nowhere(herd, project):
    project.pipeline("steps: [{run: exit 1, on_error: stop}]\n")
    await herd.start()
    await herd.decide(herd.inbox[0], "answer", "abandon")
    failed = {"status": "failed", "timeline": "failed", "graph": "failed", "figures": 0, "digest": []}
    assert said(herd) == failed
    project.pipeline(MERGES)
    await herd.start()
    assert said(herd) == MERGED


async def test_the_digest_says_what_status_says_of_a_merge_that_is_held(herd):
    await herd.hold(reason="release day")
    await herd.start()
    [running] = sections(herd).running
    assert running.text == f"P1 Bed 1: {herd.lane().reason}" == "P1 Bed 1: merges are on hold 1: release day"
