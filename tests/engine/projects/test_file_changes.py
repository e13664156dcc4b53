import pytest

from laneherd.engine.projects.file_changes import FileChanges
from support.project import plan_text


@pytest.mark.anyio
async def test_an_edited_plan_and_a_commit_to_waiting_work_each_wake_the_board(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    files = FileChanges(herd.services)

    def wakes():
        files.look()
        files.look_at_branches()
        with herd.journal.write() as tx:
            [board] = tx.boards.all()
            tx.boards.update(board.id, due=False)
        return board.due

    wakes()
    assert not wakes()
    project.write({"PLAN.md": plan_text(2)})
    assert (wakes(), wakes()) == (True, False)
    project.commit({"more.txt": "by hand\n"}, cwd=project.worktrees()[0])
    assert (wakes(), wakes()) == (True, False)
