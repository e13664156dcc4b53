import shutil

import pytest

from laneherd.engine.projects.registry import projects_at, register

pytestmark = pytest.mark.anyio


async def test_a_project_is_found_from_its_worktrees_but_not_from_a_copy_or_one_inside(herd, project, tmp_path):
    known = await register(herd.services, project.root, project.env)
    project.write({"beds/soil.txt": ""})
    project.git("worktree", "add", "--quiet", worktree := tmp_path / "worktree")
    copy = shutil.copytree(project.root, tmp_path / "copy")
    project.git("init", "--quiet", inner := project.root / "inner")
    for directory in (project.root, project.root / "beds", worktree, tmp_path, None):
        assert [each.id for each in await projects_at(herd.services, directory)] == [known.id]
    for directory in (copy, inner):
        assert await projects_at(herd.services, directory) == []
