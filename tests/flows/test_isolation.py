"""The commands run on the very tree that lands, all of it, and on nothing from elsewhere."""

import pytest

from support.project import plan_text
from support.pythons import SHOP, Venv

pytestmark = pytest.mark.anyio

TEST = "test:\n\t@runner 'import shop; assert shop.price() == 1, \"wrong price\"'\n"
PRICE = "runner 'import shop; print(shop.price(), end=\"\")'"


@pytest.fixture
def venv(project):
    project.commit(SHOP | {"PLAN.md": plan_text(1), "Makefile": TEST, ".gitignore": ".*\n!.gitignore\nlog\n*.pyc\n"})
    project.configure(commands={})
    venv = Venv(project.root / ".venv").install(project.root)
    project.env.update(venv.activated(project.env))
    return venv


async def test_with_the_owners_editable_install_a_lane_that_breaks_a_function_is_sent_back(herd, project, venv):
    project.script(
        f"""
        build(); write('src/shop/__init__.py', f'def price():\\n    return {{"22" if turn == 1 else "1  # again"}}\\n')
        open('{project.root}/log', 'a').write('agent ' + sh({PRICE!r}).stdout + '\\n')
        """
    )
    await herd.start()
    assert "return 1  # again" in project.on_main("src/shop/__init__.py") and "wrong price" in project.prompts()[1]
    assert project.log()[0] == "agent 22"


async def test_the_test_merge_of_a_branch_runs_on_that_branchs_code(herd, project, venv):
    project.git("switch", "--quiet", "--create", "dearer")
    project.commit({"src/shop/__init__.py": "def price():\n    return 22\n"})
    project.git("switch", "--quiet", "main")
    await herd.merge("dearer")
    assert "return 1" in project.on_main("src/shop/__init__.py") and "wrong price" in herd.inbox[0].text
