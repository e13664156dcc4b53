import pytest

from support.project import plan_text

pytestmark = pytest.mark.anyio


def on_night(project):
    return project.git("show", "night:PLAN.md") + "\n"


async def save(herd, how, text, mark):
    how({"PLAN.md": text})
    await herd.tick(until=lambda: mark in on_night(herd.project) or herd.inbox)
    assert herd.inbox == []


@pytest.mark.parametrize("how", ["write", "commit"])
async def test_a_night_ends_although_phases_were_appended_after_others_had_merged(herd, project, how):
    project.commit({"PLAN.md": plan_text(2)})
    project.script("phase in '23' and hold(phase); build()")
    await herd.start(into="night", until=lambda: project.prompts("2"))
    for last in (3, 4):
        await save(herd, getattr(project, how), plan_text(last), f"bed {last}")
        project.release(str(last - 1))
        await herd.run(until=lambda last=last: project.prompts(str(last)))
    await herd.run()
    assert (herd.board.state, herd.board.merged, on_night(project)) == (
        "unmerged",
        4,
        plan_text(4).replace("[ ]", "[x]"),
    )
    assert ["the branch night" in request.text for request in herd.inbox] == [True]
    if how == "write":
        await herd.decide(herd.inbox[0])
        assert (herd.inbox, project.git("status", "--short"), project.on_main("bed4/soil.txt")) == ([], "", "made")


@pytest.mark.parametrize("is_staged", [False, True])
async def test_a_plan_that_was_never_committed_is_not_in_the_way_of_its_night_unless_it_is_edited(
    herd, project, is_staged
):
    project.write({"PLAN.md": plan_text(1)})
    if is_staged:
        project.git("add", "PLAN.md")
    await herd.start(night=True)
    project.write({"PLAN.md": (edited := plan_text(1) + "A thought.\n")})
    await herd.decide(herd.inbox[0])
    assert [each.topic for each in herd.inbox] == ["checkout"] and (project.root / "PLAN.md").read_text() == edited
    project.write({"PLAN.md": plan_text(1), ".git/refs/heads/main.lock": ""})
    before = project.git("status", "--short")
    await herd.decide(herd.inbox[0], "answer", "retry")
    project.git("reset", "--quiet", "--", "bed1")
    assert (project.root / "PLAN.md").read_text() == plan_text(1) and before in project.git("status", "--short")
    (project.root / ".git/refs/heads/main.lock").unlink()
    await herd.decide(herd.inbox[0], "answer", "retry")
    assert (herd.inbox, project.git("status", "--short")) == ([], "") and "[x]" in project.on_main("PLAN.md")


async def test_a_phase_that_was_appended_can_be_reworded_after_it_has_landed(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("hold(); build()")
    await herd.start(into="night", until=project.prompts)
    for title in ("Pond", "Lake", "Bed 2"):
        await save(herd, project.write, plan_text(2).replace("Bed 2", title), title)
    project.release()
    await herd.run()
    assert (herd.board.state, on_night(project)) == ("unmerged", plan_text(2).replace("[ ]", "[x]"))
    assert len(project.git("for-each-ref", "refs/laneherd/edits").splitlines()) <= 2


async def test_a_plan_that_conflicts_is_in_the_inbox_with_a_command_that_leads_out(herd, project):
    project.commit({"PLAN.md": plan_text(2)})
    project.script("phase == '2' and hold(); build()")
    await herd.start(into="night", until=lambda: project.prompts("2"))
    project.write({"PLAN.md": plan_text(2).replace("Dig bed 1", "Rake bed 1")})
    project.release()
    await herd.tick()
    [notice] = herd.inbox
    assert (herd.board.state, notice.kind, "PLAN.md in your checkout" in herd.board.reason) == (
        "running",
        "notice",
        True,
    )
    project.git(*notice.text.partition("run git ")[2].partition(",")[0].split())
    await herd.tick()
    assert (herd.board.state, [request.topic for request in herd.inbox]) == ("unmerged", ["merge"])


async def test_a_board_that_is_stopped_leaves_no_notice_of_its_problem(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    project.configure(approval="sometimes")
    await herd.tick()
    assert [request.kind for request in herd.inbox] == ["approval", "notice"]
    herd.stop()
    await herd.run()
    assert [request.kind for request in herd.inbox] == ["approval"]


async def test_a_board_that_cannot_be_read_has_one_notice_until_it_can(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    for text in (plan_text(1, "1 | 7 | |"), plan_text(1, "1 | 8 | |")):
        project.write({"PLAN.md": text})
        await herd.tick()
        await herd.tick()
        [notice] = [request for request in herd.inbox if request.kind == "notice"]
        assert "Next: " in notice.text
    project.write({"PLAN.md": plan_text(1)})
    await herd.tick()
    assert ([request.kind for request in herd.inbox], len(herd.events("board.invalid"))) == (["approval"], 2)
