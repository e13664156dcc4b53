"""No pointer lands whose target a fresh clone would lack."""

import pytest

from laneherd.core.errors import Refusal
from support.project import plan_text

pytestmark = pytest.mark.anyio

SCAFFOLD = "write('web/index.html'); sh('cd web && git init -q && git add . && git commit -qm Scaffold')"


def modes(project):
    return {line.split("\t")[1]: line.split()[0] for line in project.git("ls-tree", "-r", "main").splitlines()}


async def test_a_scaffolders_repository_lands_as_files_and_its_history_is_set_aside(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script(f"build(); {SCAFFOLD}; sh('git add -A && git commit -m mine'); write('api/x'); sh('git init api')")
    await herd.start()
    assert {"web/index.html", "api/x"} <= modes(project).keys()
    assert (herd.board.state, len(project.prompts()), project.worktrees()) == ("done", 1, [])
    [aside] = (herd.services.home.path / "leftovers").glob("*/web.git")
    assert project.git("--git-dir", aside, "log", "--format=%s") == "Scaffold"
    assert any(str(aside) in event.text for event in herd.events("worktree.leftovers"))


async def test_a_pipeline_without_verify_lands_no_link_to_an_ignored_file(herd, project):
    project.commit({"PLAN.md": plan_text(1), ".gitignore": ".laneherd/\n.env\n"})
    project.pipeline("""
        steps:
          - uses: worktree.open
          - steps:
              - {uses: agent.prompt, with: {prompt: Dig}}
              - uses: pr.publish
              - uses: merge.wait
            retry: {max: 1}
    """)
    project.script("""
        build(); write('.env')
        sh('ln -sf .env link' if turn == 1 else 'ln -sf README.md link'); sh('git add -A && git commit -m mine')
    """)
    await herd.start()
    assert project.on_main("link") == "README.md"


async def test_a_submodule_moves_only_to_a_commit_that_its_repository_has(herd, project, tmp_path):
    library = tmp_path / "library"
    project.git("clone", "--quiet", ".", library)
    project.env["GIT_ALLOW_PROTOCOL"] = "file"
    project.git("submodule", "add", library, "library")
    project.commit({"PLAN.md": plan_text(1)})
    project.script("""
        build()
        sh('git -C library ' + ('commit --allow-empty -m fix' if turn == 1 else 'push origin HEAD:refs/heads/fix'))
    """)
    await herd.start()
    assert project.git("rev-parse", "main:library") == project.git("rev-parse", "fix", cwd=library)
    assert "library" in project.prompts()[1]


async def test_a_named_branch_with_a_bare_gitlink_is_not_merged(herd, project):
    project.git("switch", "--quiet", "--create", "site")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},web")
    project.git("commit", "--quiet", "--message=Add the site")
    project.git("switch", "--quiet", "main")
    view = await herd.merge("site", dry_run=True)
    assert [item.name for item in view.checklist if item.passed is False] == ["whole in a fresh clone"]
    with pytest.raises(Refusal, match=r"\.gitmodules"):
        await herd.merge("site")
    assert project.merges() == []


async def test_the_gate_refuses_a_link_whose_target_has_left_the_base_branch_meanwhile(herd, project):
    project.commit({"PLAN.md": plan_text(1), "target": "x"})
    project.configure(approval="merge")
    project.script("build(); sh('ln -s target link' if turn == 1 else 'rm link')")
    await herd.start()
    project.git("rm", "--quiet", "target")
    project.git("commit", "--quiet", "--message=By hand")
    await herd.approve_all()
    assert (herd.board.state, "link" in modes(project)) == ("done", False)
