import re

import pytest

from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.core.recap.model import Recap
from laneherd.engine.history.pruning import prune
from support.browser import HOSTILE, signed_in_browser  # noqa: F401
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.project import board_text, plan_text
from support.tasks import goal_files

pytestmark = pytest.mark.anyio
COUNTING = "! test -e weeds && echo $(ls -d bed* README.md | wc -l) passed"
NIGHT = f"""
if os.environ.get("LANEHERD_REVIEWER"):
    found = {{"severity": "blocking" if Path("bed2/key").exists() else "minor", "file": "bed2", "text": "Loose."}}
    print(json.dumps({{"findings": [found] * (phase == "2")}}))
elif phase == "1":
    hold(); build(); print("Dug.", {HOSTILE!r})
elif phase == "2" and turn == 1:
    print("Clay or sand?")
elif phase == "2":
    build(); sh("rm bed2/key") if "Loose" in prompt else write("bed2/key"); print("Assumption: clay")
else:
    build(); write("weeds"); print("Weeds everywhere.")
"""


async def recap_of(herd, **query):
    answer = await herd.get("/recap", **query)
    recap = Recap.model_validate(answer["recap"])
    return recap, {each.name: each for each in recap.work}, answer["text"]


async def test_a_night_is_told_while_it_runs_when_it_asks_once_it_has_landed_and_once_pruned(browser, herd, project):
    table = "1 | | bed1/\n2 | | bed2/\n3 | 1 | bed3/, weeds\n4 | 3 | bed4/"
    project.commit({"PLAN.md": plan_text(4, table), "board.md": board_text(*((f"l{n}", n, "") for n in range(1, 5)))})
    project.configure(commands={"test": COUNTING}, check={"reviewers": [{"name": "plan"}]})
    project.script(NIGHT)
    with pytest.raises(Refusal, match="no board has been started"):
        await recap_of(herd)
    await herd.start("board.md", night=True, until=lambda: herd.events("lane.done"))
    recap, work, _ = await recap_of(herd)
    assert ([each.state for each in recap.work], recap.final) == (["merged", "working", "waiting", "waiting"], None)
    with pytest.raises(Refusal, match="look at other lanes"):
        await herd.get("/recap", Caller("lane", work["P1"].run))
    project.release()
    await herd.run()

    [request], (recap, work, text) = herd.inbox, await recap_of(herd)
    assert [each.state for each in recap.work] == ["merged", "merged", "set aside", "left out"]
    assert (list(work), [each.name for each in recap.in_order]) == (["P2", "P1", "P3", "P4"], ["P2", "P1"])
    assert work["P2"].look == ["1 assumption", "2 repairs", "1 minor finding"]
    assert [(each.question, each.chosen) for each in work["P2"].assumptions] == [("Clay or sand?", "clay")]
    assert [(each.severity, each.stands) for each in work["P2"].findings] == [("minor", True), ("blocking", False)]
    assert work["P3"].repairs[0].cause == work["P3"].reason == "The test command failed with exit code 1."
    assert [(t.before, t.after) for name in ("P2", "P1") for t in work[name].tests] == [(1, 2), (2, 3)]
    changed = project.git("diff", "--name-only", work["P1"].commits.start, work["P1"].commits.end)
    assert changed.split() == ["PLAN.md", "bed1/soil.txt"]
    assert dict(work["P1"].size) == {"files": 2, "added": 2, "removed": 1}
    assert (work["P3"].size.files, work["P3"].next, work["P4"].seconds) == (3, "laneherd start board", None)
    assert work["P1"].spending.tokens is None and recap.next == f"laneherd approve {request.id}"
    assert (section := text.split("\n\n")[1]).startswith("Needs a look") and section in request.text

    page = await browser.page(path := f"/board/boards/{herd.board_id}/recap")
    assert page.count("script") == 1 and not any("javascript" in link for link in page.links)
    assert f"/board/requests/{request.id}?work={work['P2'].id}" in page.links
    assert sum(link.endswith("/overturn") for link in page.links) == 1 and "Weeds everywhere." in page.text

    await herd.decide(request)
    assert "is merged into main" in (await recap_of(herd, board="board.md"))[2]
    assert not any("?work=" in link for link in (await browser.page(path)).links)
    herd.ahead += 91 * 86400
    await prune(herd.services, pause=0)
    _, old, text = await recap_of(herd)
    assert (old["P2"].assumptions, old["P2"].size) == (work["P2"].assumptions, work["P2"].size)
    assert (old["P2"].repairs, old["P2"].findings, old["P2"].message) == (None, None, "")
    assert "repairs unknown" in text


async def test_each_phase_of_one_agent_has_its_own_cost_and_the_board_at_work_is_chosen(herd, project):
    project.commit({"PLAN.md": plan_text(2), **goal_files({1: []})})
    project.configure(profile={"kind": "claude"})
    await herd.start()
    recap, work, _ = await recap_of(herd)
    assert 0 < work["P2"].spending.tokens == recap.spending.tokens - work["P1"].spending.tokens < recap.spending.tokens
    project.configure(approval="merge")
    await herd.post("/tickets/launch", id="T-1")
    await herd.run()
    _, work, _ = await recap_of(herd)
    assert (work["T-1"].state, work["T-1"].look, work["T-1"].message) == ("blocked", ["waits for you"], "Dug T-1.")
    assert list((await recap_of(herd, board="plan"))[1]) == ["P1", "P2"]


async def test_the_final_pull_request_has_the_recap_of_its_latest_night_and_nothing_private(hub, herd, project):
    key = "ghp_" + "EZopZDMWeildfoFzyH0KnWyQ5Yy3vy0Y2SU6"
    hub.configure(check={"reviewers": [], "published": {"paths": "docs/", "terms": ["Initech"]}})
    project.script(f"build(); print('Fixes #7 for Initech in', Path.cwd() / 'bed1', 'with {key}')")
    await herd.start(night=True)
    await hub.finish(until=lambda: len(hub.stage.pulls()) == 2)
    body = hub.pull(2).body
    assert "**1 of 1 row built." in body and re.search(r"### P1 Bed 1\n\n[0-9a-f]{12} · \+2 −1 in 2 files", body)
    assert all("> Fi\u200bxes #7 for *** in bed1 with ***" in hub.pull(number).body for number in (1, 2))

    project.write({"PLAN.md": project.git("show", "main:PLAN.md") + "\n## Phase 2: Bed 2\n- [ ] Dig bed 2\n"})
    project.script("sys.exit('out of spades')")
    await herd.start(night=True)
    await hub.finish(until=lambda: "1 of 2 rows built: 1 set aside" in hub.pull(2).body)
    assert "out of spades" in hub.pull(2).body and hub.pull(2).body.count("### P1 Bed 1") == 1
    await herd.through(herd.post("/work/sort", names=["P2"]))
    await hub.finish(until=lambda: "1 of 2 rows built: 1 dropped" in hub.pull(2).body)

    head = hub.push({"requirements.txt": "left-pad\n"}, herd.board.base)
    await hub.finish(until=lambda: f" at {head[:12]}." in hub.pull(2).body)
    assert "added: left-pad" in hub.pull(2).body and f"**Commit:** {head[:8]} By hand" in hub.pull(2).body


async def test_what_people_do_to_the_branch_shows_at_once(herd, project):
    rows = board_text(("a", 1, ""), ("a", 2, ""))
    project.commit({"PLAN.md": plan_text(2, "1 | | \n2 | | "), "board.md": rows})
    project.configure(commands={"test": COUNTING})
    await herd.start("board.md", night=True, into="night")
    project.commit({"fence.txt": "main"})
    project.git("switch", "--quiet", "night")
    project.git("merge", "--quiet", "--no-edit", "main")
    project.commit({"gate.txt": "mine\n"})
    project.git("switch", "--quiet", "main")
    recap, _, _ = await recap_of(herd)
    assert [(each.id, each.size.added) for each in recap.other_commits] == [(project.git("rev-parse", "night"), 1)]
    await herd.run()
    assert [each.head for each in herd.inbox] == [recap.head] and "1 other commit" in herd.inbox[0].text

    await herd.post("/work/sort", names=["P1"])
    await herd.run()
    assert "tests 2 → 3 when first merged" in herd.inbox[0].text
    project.git("merge", "--quiet", "--ff-only", "night")
    recap, _, _ = await recap_of(herd)
    assert recap.final.merged and [each.subject for each in recap.other_commits] == ["By hand"]


async def test_work_that_has_landed_in_a_batch_is_told_with_the_counts_of_its_own_test_merge(herd, project):
    project.commit({"PLAN.md": plan_text(3), "board.md": board_text(*((f"l{n}", n, "") for n in (1, 2, 3)))})
    project.configure(commands={"test": COUNTING})
    await herd.hold(reason="until all are queued")
    await herd.start("board.md")
    await herd.hold(clear=True)
    _, work, text = await recap_of(herd)
    counts = [(t.before, t.after, t.in_its_lane) for name in ("P1", "P2", "P3") for t in work[name].tests]
    assert counts == [(1, 2, False), (1, 2, True), (1, 2, True)]
    assert "tests 1 → 2 in its lane" in text


async def test_a_recap_covers_its_own_night_whoever_uses_the_branch_before_or_after(herd, project):
    project.commit({"PLAN.md": plan_text(1), "POND.md": "# Pond\n\n## Phase 7: Bed 7\n- [ ] Dig bed 7\n"})
    project.configure(profile={"kind": "claude"})
    for plan in ("PLAN.md", "POND.md"):
        await herd.start(plan, night=True, into="night", proof=False)
        await herd.approve_all()
    project.commit({"PLAN.md": project.on_main("PLAN.md") + "\n## Phase 2: Bed 2\n- [ ] Dig bed 2\n"})
    await herd.start(night=True, into="night", proof=False)
    assert "1 of 1 row built. Used: 1,000 tokens" in herd.inbox[0].text and "recap plan\n" in herd.inbox[0].text
    recap, work, _ = await recap_of(herd, board="POND.md")
    assert (list(work), recap.final.merged, recap.other_commits) == (["P7"], True, [])


async def test_two_boards_that_share_a_branch_share_its_recap(herd, project):
    project.commit({"PLAN.md": plan_text(1), "POND.md": "# Pond\n\n## Phase 7: Bed 7\n- [ ] Dig bed 7\n"})
    project.configure(profile={"kind": "claude"})
    for plan in ("PLAN.md", "POND.md"):
        await herd.start(plan, into="shared", proof=False)
    [request] = herd.inbox
    assert "2 of 2 rows built. Used: 2,000 tokens" in request.text and "P1 Bed 1 (board plan)" in request.text
    assert "- Garden: P1 Bed 1\n  - Pond: P7 Bed 7" in request.text


async def test_work_that_is_ticked_by_hand_is_not_told_as_merged_and_a_rejection_is_not_quoted(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    project.script("build(); turn > 1 and sys.exit(1)")
    await herd.start(proof=False)
    await herd.decide(herd.inbox[0], "reject", "Between us: no.")
    await herd.decide(herd.inbox[0], "answer", "abandon")
    project.commit({"PLAN.md": plan_text(1).replace("[ ]", "[x]")})
    await herd.start(proof=False)
    _, work, text = await recap_of(herd)
    assert (work["P1"].state, work["P1"].repairs[0].cause) == ("ticked", "Changes were requested.")
    assert "P1 Bed 1: ticked on main" in text
