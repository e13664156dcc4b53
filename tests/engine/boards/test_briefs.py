import pytest

from support.project import plan_text

pytestmark = pytest.mark.anyio

SECOND = """Keep it **two spades** deep.

### Why
```
## Not a heading
```
- [ ] Dig bed 2

## Notes for later
Not for the agent.
"""


async def test_a_brief_has_the_phases_whole_text_the_conventions_and_what_was_handed_back(herd, project):
    plan = plan_text(2).replace("- [ ] Dig bed 2\n", SECOND).replace("bed 1\n", "bed 1\n- [ ] Rake → P2\n")
    project.commit({"PLAN.md": plan, "AGENTS.md": "Ours."})
    project.write({".laneherd/conventions.md": "Beds run north."})
    project.script("build(); print('The hose is in the shed.')")
    await herd.start(until=lambda: project.prompts("2"))
    first, second = project.prompts()[:2]
    assert SECOND.partition("\n## Notes")[0] in second and "Not for the agent" not in second
    assert "from elsewhere in the plan:\n\n- [ ] Rake → P2\n" in second
    assert "P1 Bed 1:\n> The hose is in the shed.\n" in second and "handed back" not in first
    assert "Beds run north.\n\nAlso follow AGENTS.md.\n" in second and "# Done means" in second
