import pytest

from laneherd.adapters.project.files import BUILT_IN_PIPELINES
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.web import Site

pytestmark = pytest.mark.anyio

LANE = (BUILT_IN_PIPELINES / "lane.yaml").read_text()
WITH_DEPLOY = LANE.replace(
    "  - uses: worktree.close", "  - {uses: deploy.wait, on_error: ask}\n  - uses: worktree.close"
)
WITH_PREVIEW = LANE.replace("      - uses: pr.wait\n", "      - uses: pr.wait\n      - uses: preview.wait\n")
SMOKE = 'echo "$LANEHERD_TARGET $LANEHERD_COMMIT $KEY" >> log; echo "with $KEY"; test ! -e broken'
DEPLOY = {"workflow": "deploy.yml", "environments": ["stage", "production"], "smoke": {"production": SMOKE}}


@pytest.fixture
def site():
    with Site() as site:
        yield site


async def merged(hub, herd):
    await herd.start()
    await hub.ci()
    assert hub.pull().state == "merged"
    return hub.tip()


async def test_a_preview_is_told_once_for_each_head_and_gates_the_merge_until_it_answers(hub, herd, project, site):
    hub.configure(watch={"previews": {"deployments": True, "timeout": "1m"}})
    project.pipeline(WITH_PREVIEW)
    project.script("build()\nwrite('bed1/turn', str(turn))")
    await herd.start()
    first = hub.head()
    hub.stage.preview(first, "preview", f"{site.url}/404")
    hub.stage.check(first, "test", "green")
    await herd.poll(until=lambda: site.asked and herd.lane().reason == "waits for its preview")
    await herd.later(30, until=lambda: len(site.asked) > 1)
    assert (hub.pull().state, herd.inbox) == ("open", [])
    await herd.later(40)
    assert [request.kind for request in herd.inbox] == ["notice", "failure"]
    assert "it answers 404" in herd.inbox[1].text
    await herd.decide(herd.inbox[1], "answer", "retry and change something")
    hub.stage.preview(hub.head(), "production", f"{site.url}/500")
    hub.stage.preview(second := hub.head(), "preview", f"{site.url}/200")
    await hub.finish()
    assert [line.split("\n")[0] for line in hub.lines("preview")] == [
        f"=== preview #1 (plan) {site.url}/404 · {first[:7]}",
        f"=== preview failed #1 (plan) {site.url}/404 · {first[:7]}",
        f"=== preview #1 (plan) {site.url}/200 · {second[:7]}",
        f"=== preview ready #1 (plan) {site.url}/200 · {second[:7]}",
    ]
    assert ({authorization for _, _, authorization in site.asked}, herd.inbox) == ({None}, [])


async def test_only_a_listed_authors_link_is_a_preview_and_is_ever_fetched(hub, herd, site):
    hub.configure(watch={"previews": {"authors": ["pages[bot]"], "url_pattern": r"Preview: (\S+)"}})
    await herd.start()
    hub.stage.comment(1, "stranger", f"Preview: {site.url}/201")
    comment = hub.stage.comment(1, "pages[bot]", f"Logs: {site.url}/202\nPreview: {site.url}/200")
    await herd.poll()
    hub.stage.edit(comment, f"Preview: {site.url}/203")
    await herd.poll()
    assert ([path for _, path, _ in site.asked], herd.events("pr.feedback")) == (["/200"], [])
    assert herd.lane().pull_request.preview == f"{site.url}/200"


async def test_a_lane_waits_for_every_deploy_and_its_smoke_test(hub, herd, project):
    project.env["SMOKE_KEY"] = "s3cret"
    hub.configure(watch={"deploy": DEPLOY}, lanes={"env": {"KEY": "${{ secrets.SMOKE_KEY }}"}})
    hub.stage.deploy(hub.tip(), "production", "red")
    project.pipeline(WITH_DEPLOY)
    commit = await merged(hub, herd)
    hub.stage.deploy(commit, "stage", "green")
    hub.stage.deploy(commit, "production", "pending")
    await herd.poll()
    assert (herd.lane().reason, project.log()) == (
        f"merged as {commit[:8]}, and waits for the deploy to production",
        [],
    )
    hub.stage.deploy(commit, "production", "green")
    await herd.poll()
    await herd.poll()
    assert (herd.board.state, project.log()) == ("done", [f"production {commit} s3cret"])
    assert [line.split("\n")[0] for line in hub.lines("deploy", "smoke")] == [
        f"=== deploy passed stage (push, #1) · {commit[:7]}",
        f"=== deploy passed production (push, #1) · {commit[:7]}",
        f"=== smoke passed production (push, #1) · {commit[:7]}",
    ]


async def test_a_failed_deploy_asks_a_person_and_a_later_one_that_holds_the_merge_counts(hub, herd, project):
    hub.configure(watch={"deploy": {"workflow": "deploy.yml"}})
    project.pipeline(WITH_DEPLOY)
    hub.stage.deploy(await merged(hub, herd), "", "red")
    await herd.poll()
    assert ([request.kind for request in herd.inbox], len(project.prompts())) == (["notice", "failure"], 1)
    await herd.decide(herd.inbox[1], "answer", "retry")
    assert herd.lane().reason.endswith("waits for the deploy")
    hub.stage.deploy(hub.push({"fix": "fix"}), "", "green")
    await herd.poll()
    assert (herd.board.state, herd.inbox) == ("done", [])


async def test_without_deploy_runs_the_smoke_test_follows_each_merge_and_can_be_tried_again(herd, project):
    project.env["SMOKE_KEY"] = "s3cret"
    lanes = {"env": {"KEY": "${{ secrets.SMOKE_KEY }}"}}
    project.configure(watch={"deploy": {"smoke": {"live": SMOKE}}}, lanes=lanes)
    project.pipeline(WITH_DEPLOY)
    project.commit({"PLAN.md": "# G\n## Phase 1: Bed\n- [ ] Dig bed 1\n"})
    project.write({"broken": ""})
    await herd.start()
    assert "failed with exit code 1. Its output, quoted:\n> with ***" in herd.events("smoke.failed", wakes=True)[0].text
    (project.root / "broken").unlink()
    await herd.decide(herd.inbox[1], "answer", "retry")
    assert (herd.board.state, herd.inbox, len(project.log())) == ("done", [], 2)


async def test_a_smoke_test_outlives_the_engine_and_runs_once(herd, project):
    waits = f"echo ran >> log; while [ ! -e {project.stage}/go ]; do sleep 0.05; done"
    project.configure(watch={"deploy": {"smoke": {"live": waits}}})
    project.commit({"PLAN.md": "# G\n## Phase 1: Bed\n- [ ] Dig bed 1\n"})
    await herd.start(until=lambda: project.log() and herd.board.state == "done")
    await herd.crash()
    project.release()
    await herd.run()
    assert (project.log(), len(herd.events("smoke.passed"))) == (["ran"], 1)


async def test_a_workflow_that_does_not_exist_is_told_once_and_stops_nothing_else(hub, herd):
    hub.configure(watch={"deploy": {"workflow": "typo.yml"}})
    await herd.start()
    await hub.finish()
    assert (len(herd.events("deploy.unreadable")), herd.events("forge.unreachable")) == (1, [])
