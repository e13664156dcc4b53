import pytest

from support.project import plan_text

pytestmark = pytest.mark.anyio


async def test_ignored_files_that_an_agent_made_outlast_its_worktree(herd, project):
    project.commit({"PLAN.md": plan_text(1), ".gitignore": ".laneherd/\n.env\ndata/\nnode_modules/\ntarget/\n"})
    project.write({".env": "secret"})
    project.configure(commands={"install": "mkdir -p data; touch data/seed", "test": "true"}, lanes={"copy": [".env"]})
    project.script("build(); [write(name) for name in ('data/labels', 'node_modules/a/b', 'target/CACHEDIR.TAG')]")
    await herd.start()
    aside = herd.services.home.path / "leftovers"
    assert [file.parts[-2:] for file in aside.rglob("*") if file.is_file()] == [("data", "labels")]
    assert (project.worktrees(), len(herd.events("worktree.leftovers"))) == ([], 1)
