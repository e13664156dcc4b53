"""The owner's stash survives, and is never a lane's work."""

import shutil

import pytest

from support.project import board_text, plan_text

pytestmark = pytest.mark.anyio

GIT = shutil.which("git")


@pytest.fixture
def stashes(project):
    """Returns what `git stash list` shows, once the owner has two."""
    project.commit({"PLAN.md": plan_text(2, "1 | | |\n2 | | |"), "notes": "old\n"})
    for name in ("older", "newer"):
        project.write({"notes": f"the {name} secret\n", f"{name}.txt": "private\n"})
        project.git("stash", "push", "--include-untracked", f"--message={name}")
    project.commit({"board.md": board_text(("a", "1", ""))})
    return listing(project)


def listing(project):
    return project.git("stash", "list", "--format=%H %gs").splitlines()


def saved(project):
    return project.git("for-each-ref", "--format=%(objectname)", "refs/laneherd/stashes").split()


async def test_an_agent_has_a_stash_of_its_own(herd, project, stashes):
    project.script("""
        build(); sh('git add -A && git commit -m mine; git stash; git stash pop; git stash clear')
        write('bed1/soil.txt', 'deeper'); sh('git stash')
        write('bed1/seen', sh('cat bed1/soil.txt; git show stash@{0}:bed1/soil.txt').stdout)
        sh('cd bed1 && git -C .. stash pop')
    """)
    await herd.start("board.md")
    assert (listing(project), project.on_main("notes"), len(project.prompts())) == (stashes, "old", 1)
    assert (project.on_main("bed1/soil.txt"), project.on_main("bed1/seen")) == ("deeper", "made\ndeeper")
    assert (saved(project), project.worktrees()) == ([], [])


async def test_a_stash_that_the_agent_leaves_keeps_its_worktree(herd, project, stashes):
    project.script("write('idea'); sh('git stash -u'); build()")
    await herd.start("board.md")
    assert (listing(project), "stash" in herd.lane("a").reason) == (stashes, True)


@pytest.mark.parametrize(
    ("command", "turns"),
    [
        (f"{GIT} stash pop", 2),
        (f"{GIT} stash drop stash@{{1}}", 1),
        (f"{GIT} stash clear", 1),
        (f"{GIT} stash apply 1; rm older.txt", 2),
        (f"env -u GIT_TRACE2 {GIT} stash pop", 2),
    ],
)
async def test_what_another_git_takes_is_put_back_in_order_and_never_lands(herd, project, stashes, command, turns):
    project.script(f"sh({command!r} if turn == 1 else 'git checkout main notes; rm newer.txt'); build()")
    await herd.start("board.md")
    assert (listing(project), project.on_main("notes"), len(project.prompts())) == (stashes, "old", turns)


async def test_the_stash_is_put_back_after_a_crash_in_the_middle_of_the_turn(herd, project, stashes):
    project.script(f"sh('{GIT} stash clear'); write(stage / 'cleared'); hold(); build()")
    await herd.start("board.md", until=(project.stage / "cleared").exists)
    await herd.crash()
    project.release()
    await herd.restart()
    assert (listing(project), herd.board.state) == (stashes, "done")


async def test_what_the_owner_does_to_the_stash_during_a_turn_is_left_alone(herd, project, stashes):
    project.script("hold(); build()")
    await herd.start("board.md", until=project.prompts)
    project.git("stash", "drop", "stash@{1}")
    project.git("stash", "pop")
    project.git("stash", "push", "--include-untracked", "--message=again")
    wanted = listing(project)
    project.release()
    await herd.run()
    assert (listing(project), len(project.prompts())) == (wanted, 1)
    # Nobody can tell that from a drop by a library in the lane, so there is a copy.
    assert stashes[1].split()[0] in saved(project)


async def test_a_whole_stash_in_the_work_is_for_the_owner_to_decide(herd, project, stashes):
    project.script("build(); write('notes', 'the newer secret\\n'); write('newer.txt', 'private\\n')")
    await herd.start("board.md")
    [request] = herd.inbox
    assert (project.merges(), "newer" in request.text) == ([], True)
    project.git("stash", "drop")
    await herd.decide(request, "answer", "retry")
    assert project.on_main("newer.txt") == "private"
