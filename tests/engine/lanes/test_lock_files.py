"""Writing a lock file again loses nobody's upgrade in silence."""

import pytest

from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401

pytestmark = pytest.mark.anyio


async def test_an_upgrade_that_is_only_in_the_lock_file_goes_back_to_the_agent_after_a_conflict(hub, herd, project):
    hub.configure(lanes={"lock_files": {"deps.lock": "touch deps.lock"}})
    project.commit({"deps.lock": "spade 1\n"})
    project.git("push", "--quiet", "origin", "main")
    project.script("build()\nwrite('deps.lock', open('deps.lock').read().replace('spade 1', 'spade 2'))")
    await herd.start()
    hub.push({"deps.lock": "rake 1\nspade 1\n"})
    await herd.poll()
    await hub.finish()
    assert hub.on_origin("deps.lock") == "rake 1\nspade 2"
    assert "deps.lock" in project.prompts()[1]


@pytest.mark.parametrize(("spade", "turns"), [("1.0", 1), ("1.1", 2)])
async def test_an_upgrade_beside_a_manifests_change_goes_back_too_and_that_change_alone_does_not(
    hub, herd, project, spade, turns
):
    lock = "{ grep -v ^hash deps.lock; cat *.deps; } | sort -u > new; echo hash $(cksum < new) | cat new - > deps.lock"
    hub.configure(lanes={"lock_files": {"deps.lock": f"{lock}; rm new"}})
    project.commit({"deps.lock": "spade 1.0\nhash 0\n"})
    project.git("push", "--quiet", "origin", "main")
    project.script(f"""
        build(); write('lane.deps', 'hoe 3.0\\n')
        write('deps.lock', open('deps.lock').read().replace('spade 1.0', 'spade {spade}')); sh('{lock}; rm new')
    """)
    await herd.start()
    hub.push({"deps.lock": "rake 2.0\nspade 1.0\nhash 1\n"})
    await herd.poll()
    await hub.finish()
    assert hub.on_origin("deps.lock").startswith(f"hoe 3.0\nrake 2.0\nspade {spade}\n")
    assert len(project.prompts()) == turns
