import pytest

from laneherd.core.errors import Refusal
from laneherd.ui.cli.commands.sorting import _text
from support.project import plan_text

pytestmark = pytest.mark.anyio


async def test_a_drop_names_only_what_it_does_not_know_and_the_revert_that_can_be_called_off(herd, project):
    project.commit({"PLAN.md": plan_text(2, "1 | | \n2 | | ")})
    project.script("build()")
    await herd.start(proof=False)
    project.configure(approval="merge")
    await herd.start(proof=False)
    with pytest.raises(Refusal, match=r'lane is named "use json" or "P1,P2"'):
        await herd.post("/work/sort", names=["P1", "use json", "P1,P2"], again=True)
    with pytest.raises(Refusal, match="no work waits on an integration branch"):
        await herd.post("/work/sort", everything=True)

    await herd.post("/work/sort", names=["P1"])
    second = await herd.post("/work/sort", names=["P2"])
    assert "To keep it after all: laneherd drop revert-2\n" in _text(second, "Dropping")
    await herd.post("/work/sort", names=["revert-2"])
    await herd.run()
    await herd.decide(herd.inbox[0])
    assert [name[:4] for name in project.git("ls-tree", "--name-only", "main").split() if "bed" in name] == ["bed2"]


async def test_what_a_night_has_left_out_is_not_under_way_while_other_work_is_redone(herd, project):
    project.commit({"PLAN.md": plan_text(3, "1 | | \n2 | | \n3 | 2 | ")})
    project.script("build() if phase == '1' else exit(1)")
    await herd.start(night=True, proof=False)
    await herd.post("/work/sort", names=["P1"], again=True)
    recap = (await herd.get("/recap")).recap
    assert herd.board.state == "running"
    assert {each.name: each.state for each in recap.work if each.name != "P1"} == {"P2": "set aside", "P3": "left out"}
