import pytest

from laneherd.adapters.project.checkout import Checkout
from laneherd.core.errors import Refusal
from laneherd.engine.doctor.programs import agents
from laneherd.engine.projects.validation import check_files
from support.project import plan_text

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("kind", ["claude", "codex", "opencode"])
async def test_a_mode_that_the_agent_lacks_is_named_by_validate_doctor_and_start(herd, project, monkeypatch, kind):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(profile={"kind": kind, "permissions": {"mode": "bypass"}})
    monkeypatch.chdir(project.root)
    _, [problem], _ = await check_files([], None, project.env)
    checkout = Checkout(project.root, project.env)
    finding = await anext(agents(checkout, checkout.config()))
    assert ("permissions.mode" in problem.message, finding.level, finding.text) == (True, "error", problem.message)
    with pytest.raises(Refusal, match=r"permissions\.mode"):
        await herd.start()


async def test_validate_names_an_unknown_fallback_also_in_a_profile_s_file(project, monkeypatch):
    project.configure(profile={"escalate": "claud"})
    project.write({".laneherd/agents/scout.md": "---\nfallback: codx, opencode\n---\nLook around.\n"})
    monkeypatch.chdir(project.root)
    _, [in_its_file, in_the_config], _ = await check_files([], None, project.env)
    assert (in_its_file.file, 'did you mean "codex"' in in_its_file.message) == (".laneherd/agents/scout.md", True)
    assert 'did you mean "claude"' in in_the_config.message
