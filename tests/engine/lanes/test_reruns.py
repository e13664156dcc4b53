"""Reruns of declared failures, and `ci why`, on a board."""

import pytest
import yaml

from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.ui.cli.commands.merge import why_text
from support.driver import OWNER
from support.forges.github import Fault
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.project import plan_text

pytestmark = pytest.mark.anyio

CI = {"flakes": [{"pattern": "^TestRain$", "note": "the weather"}], "setup_steps": ["install", "Set up *"]}
TURNS = "build()\nwrite('bed1/turn', str(turn))"


def failing(*tests):
    return "".join(f"--- FAIL: {test} (0.01s)\n    too wet\n" for test in tests) + "FAIL\tgarden\t0.1s\n"


def command(project, name, outputs):
    """It fails with the nth output on its nth run, if there is one."""
    for number, output in outputs.items():
        (project.stage / f"{name}{number}").write_text(output)
    return f"cd {project.stage}; echo >> {name}; ! cat {name}$(($(wc -l < {name}))) 2>/dev/null"


def runs_of(project, name):
    return len((project.stage / name).read_text())


def reruns(stage):
    return [each.reply.status for each in stage.requests if "/rerun" in each.name]


async def why(herd, name, caller=OWNER):
    return await herd.get("/ci/why", caller, name=name)


async def test_a_set_up_step_and_a_flake_run_again_and_cost_no_repair(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    install = command(project, "install", {2: "error: connection reset"})
    project.configure(commands={"install": install, "test": command(project, "test", {1: failing("TestRain")})}, ci=CI)
    await herd.start(proof=False)
    assert (herd.board.state, len(project.prompts())) == ("done", 1)
    assert (runs_of(project, "install"), runs_of(project, "test")) == (3, 2)
    assert [(event.text, event.wakes) for event in herd.events("ci.rerun")] == [
        ('install runs again: "install" is a declared set-up step', False),
        ("test runs again: it matches the declared flake ^TestRain$ (the weather)", False),
    ]


async def test_a_command_is_rerun_once_for_a_head_through_a_crash_and_repairs(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(
        commands={"test": command(project, "test", dict.fromkeys(range(1, 5), failing("TestRain")))}, ci=CI
    )
    project.script("build()\nif turn == 3: write('bed1/drain')")
    await herd.start(until=lambda: herd.events("ci.rerun"), proof=False)
    await herd.crash()
    await herd.run()
    await herd.decide(herd.inbox[0], "answer", "retry")
    assert (herd.board.state, len(project.prompts()), runs_of(project, "test")) == ("done", 3, 5)
    assert len({event.data["head"] for event in herd.events("ci.rerun")}) == len(herd.events("ci.rerun")) == 2


async def test_an_unknown_failure_far_above_a_flake_is_repaired_and_ci_why_shows_it(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    output = failing("TestSoil") + "ok  \tgarden/more\t0.1s\n" * 1000 + failing("TestRain")
    project.configure(commands={"test": command(project, "test", {2: output, 3: output})}, ci=CI)
    project.script("build()\nif turn > 1: hold()")
    await herd.start(until=lambda: len(project.prompts()) == 2)
    assert ("> - TestSoil" in project.prompts()[1], runs_of(project, "test")) == (True, 3)
    [red] = (await why(herd, "plan")).red
    assert (red.name, red.tests, red.declared, red.rerun) == ("test", ["TestSoil", "TestRain"], False, None)
    with pytest.raises(Refusal, match="no commands"):
        await why(herd, "main")
    project.release()
    await herd.run()
    assert (await why(herd, "plan")).red == []


async def test_a_forges_check_is_rerun_once_for_each_head(hub, herd, project):
    hub.configure(ci=CI)
    project.script(TURNS)
    await herd.start()
    await hub.ci("red", log=failing("TestRain"))
    await herd.later(61)
    assert (reruns(hub.stage), len(project.prompts())) == ([201], 1)
    await hub.ci("red", log=failing("TestRain"))
    assert (reruns(hub.stage), len(project.prompts())) == ([201], 2)
    await hub.ci("red", step="Set up Go", log="error: 503")
    await hub.finish()
    assert (reruns(hub.stage), len(project.prompts()), len(herd.events("ci.rerun", wakes=False))) == ([201, 201], 2, 2)


async def test_a_rerun_that_is_cut_off_after_its_effect_is_not_asked_for_again(hub, herd, project):
    hub.configure(ci=CI)
    await herd.start()
    hub.stage.check(hub.head(), "test", "red", log=failing("TestRain"))
    hub.stage.inject(Fault.lost_answer(401), on="/rerun")
    await herd.poll()
    await herd.crash()
    await herd.later(61)
    assert (len(reruns(hub.stage)), len(herd.events("ci.rerun")), len(project.prompts())) == (1, 1, 1)
    assert "waits for the rerun" in herd.lane().reason


async def test_a_rerun_waits_for_its_workflow_and_takes_cancelled_jobs_along(hub, herd, project):
    hub.configure(ci=CI)
    await herd.start()
    hub.stage.check(hub.head(), "slow", "pending")
    await hub.ci("red", log=failing("TestRain"))
    await herd.later(601)
    assert set(reruns(hub.stage)) == {403}
    await hub.ci("CANCELLED", name="slow")
    assert [check.result for check in (await hub.stage.host().pull(1)).checks] == ["pending", "pending"]
    assert (len(project.prompts()), len(herd.events("ci.rerun"))) == (1, 1)


async def test_a_job_that_fails_unseen_beside_a_flake_is_not_rerun_with_it(hub, herd, project):
    hub.configure(ci=CI)
    project.script(TURNS)
    await herd.start()
    hub.stage.check(hub.head(), "slow", "pending")
    await hub.ci("red", log=failing("TestRain"))
    hub.stage.check(hub.head(), "slow", "red", log=failing("TestSoil"))
    await herd.later(601)
    await herd.poll()
    assert (reruns(hub.stage), herd.events("ci.rerun"), len(project.prompts())) == ([], [], 2)


@pytest.mark.parametrize(
    "answer", [Fault(403, {"message": "Forbidden"}), Fault(201, {})], ids=["refused", "never shown"]
)
async def test_a_rerun_that_does_not_happen_ends_in_a_repair(hub, herd, project, answer):
    hub.configure(ci=CI)
    project.script(TURNS)
    await herd.start()
    hub.stage.inject(answer, on="/rerun")
    await hub.ci("red", log=failing("TestRain"))
    assert len(project.prompts()) == (1 if answer.status == 201 else 2)
    await herd.later(601)
    assert (len(reruns(hub.stage)), len(project.prompts())) == (1, 2)


async def test_ci_why_drafts_a_flake_for_the_owner_and_not_for_the_lane(hub, herd):
    await herd.start()
    hub.stage.check(hub.head(), "test", "red", log=failing("TestSum/a+b"))
    drafted = why_text(await why(herd, "1")).partition("add this to the config:\n")[2]
    assert yaml.safe_load(drafted) == {"ci": {"flakes": [{"pattern": r"^TestSum/a\+b$"}]}}
    with herd.journal.read() as tx:
        [work] = tx.works.all()
    assert "flakes:" not in why_text(await why(herd, "1", Caller("lane", work.run)))


async def test_ci_why_reads_the_forge_anew_and_tells_a_lane_only_of_its_own_work(hub, herd):
    hub.configure(ci=CI)
    await hub.start_lanes("north", "south")
    with herd.journal.read() as tx:
        north, south = (tx.works.get(record.work) for record in tx.pulls.all())
        number = tx.pulls.find(work=north.id).number
    hub.stage.check(north.head, "test", "red", step="Run \x1b[2Jtests", log=failing("TestRain"))
    hub.stage.check(north.head, "lint", "green")
    found = await why(herd, f"#{number}", Caller("lane", north.run))
    assert why_text(found).split("\n") == [
        f"#{number} {north.branch} at {north.head[:8]}: 1 red, 1 passed",
        "",
        'test failed on the forge, at its step "Run tests"',
        f"  {found.red[0].url}",
        "  Failing tests (Go):",
        "  - TestRain",
        "  > --- FAIL: TestRain (0.01s)",
        "  >     too wet",
        "  Declared: it matches the declared flake ^TestRain$ (the weather).",
    ]
    for name in (str(number), north.branch, "99"):
        with pytest.raises(Refusal, match="its own work"):
            await why(herd, name, Caller("lane", south.run))
