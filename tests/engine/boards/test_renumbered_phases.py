import pytest

from laneherd.core.plans import reading
from support.project import board_text

pytestmark = pytest.mark.anyio

JOBS = {
    "dig": "Turn the soil over",
    "sow": "Put seeds in rows",
    "lime": "Spread some chalk",
    "reap": "Cut what is ripe",
}
# It does what its brief holds, whatever number that has.
AGENT = f"""
plan = Path(os.environ["LANEHERD_PLAN"])
for name, job in {JOBS}.items():
    if job in prompt and prompt.startswith("You are"):
        name == "sow" and hold()
        with open(name, "a") as file:
            file.write("made")
        plan.write_text(plan.read_text().replace("[ ] " + job, "[x] " + job))
"""


def steps(*names, box=""):
    return "".join(f"## Step {number}: {name}\n\n{box}{JOBS[name]}\n\n" for number, name in enumerate(names, 1))


def built(project):
    """For each turn, the jobs that it was given."""
    return ["+".join(name for name, job in JOBS.items() if job in prompt) for prompt in project.prompts()]


async def test_a_step_that_takes_the_number_of_a_merged_one_is_built_and_no_other_again(herd, project):
    box = "- [ ] "
    project.commit({"PLAN.md": steps("dig", "sow", box=box)})
    project.script(AGENT)
    await herd.start(proof=False, until=lambda: project.prompts("2"))
    edited = steps("lime", "dig", "sow", box=box).replace(f"[ ] {JOBS['dig']}", f"[x] {JOBS['dig']}")
    project.commit({"PLAN.md": edited})
    project.release()
    await herd.run()
    assert (built(project), herd.board.state, herd.board.merged) == (["dig", "sow", "lime"], "done", 3)
    assert "[ ]" not in project.on_main("PLAN.md")


async def test_a_merged_step_without_boxes_is_known_to_any_board_until_it_is_replaced(herd, project):
    project.commit({"PLAN.md": steps("dig")})
    project.script(AGENT)
    await herd.start(proof=False)
    noted = steps("dig").replace(": dig", ": dig (done)") + "It took all day, and the spade broke at last.\n"
    project.commit({"PLAN.md": noted, "board.md": board_text(("a", "P1", ""))})
    for path in ("PLAN.md", "board.md"):
        await herd.start(path, proof=False)
        assert [row.done for row in herd.announcement.rows] == [True] and built(project) == ["dig"]
    project.commit({"PLAN.md": steps("reap").replace(": reap", ": dig")})
    await herd.start(proof=False)
    assert built(project) == ["dig", "reap"]


@pytest.mark.parametrize("title", ["Leeks", "Beans"])
async def test_the_next_plan_in_the_same_file_has_its_own_steps_built_but_a_new_title_alone_builds_nothing(
    herd, project, title
):
    project.commit({"PLAN.md": "# Beans\n\n" + steps("dig", "reap")})
    project.script(AGENT)
    await herd.start(proof=False)
    project.commit({"PLAN.md": "# Runner beans\n\n" + steps("dig", "reap")})
    await herd.start(proof=False)
    assert built(project) == ["dig", "reap"]
    project.commit({"PLAN.md": f"# {title}\n\n" + steps("lime", "reap").replace("chalk", "chalk on the sour beds")})
    await herd.start(proof=False)
    assert built(project) == ["dig", "reap", "lime", "reap"]


async def test_a_merged_step_is_not_built_again_when_all_that_follows_it_is_rewritten(herd, project):
    project.commit({"PLAN.md": "# Beans\n\n" + steps("dig", "lime", "sow"), "board.md": board_text(("a", "P1", ""))})
    project.script(AGENT)
    await herd.start("board.md", proof=False)
    project.commit({"PLAN.md": "# Beans\n\n" + steps("dig", "reap") + "Store it in the shed until the frost.\n"})
    await herd.start(proof=False)
    assert built(project) == ["dig", "reap"]


@pytest.mark.parametrize("into", [None, "night"])
async def test_a_merged_step_is_dropped_by_the_number_that_it_has_now(herd, project, into):
    project.commit({"PLAN.md": steps("dig", "reap", box="- [ ] ")})
    project.script(AGENT)
    await herd.start(proof=False, into=into)
    project.git("switch", branch := into or "main")
    project.commit({"PLAN.md": steps("lime", "dig", "reap", box="- [x] ")})
    await herd.start(proof=False)
    await herd.post("/work/sort", names=["P3"])
    await herd.run()
    assert JOBS.keys() & project.git("ls-tree", "--name-only", branch).split() == {"dig"}
    assert project.git("show", f"{branch}:PLAN.md").count("[ ]") == 1
    assert f"[ ] {JOBS['reap']}" in project.git("show", f"{branch}:PLAN.md")


async def test_a_board_that_began_with_phase_headings_goes_on_with_the_tasks_that_are_left(herd, project, monkeypatch):
    tasks = steps("dig", "lime", "sow", "reap").replace("## Step", "### Task")
    tasks = tasks.replace("### Task 3", "## Phase 2: Spring\n### Task 3").replace(
        "### Task 4", "## Phase 3\n### Task 4"
    )
    project.commit({"PLAN.md": f"Use superpowers:executing-plans.\n\n## Phase 1: Winter\n{tasks}"})
    project.script(AGENT)
    with monkeypatch.context() as before:
        before.setattr(reading, "FORMATS", ())
        before.setattr("laneherd.engine.boards.plan_board.set_fingerprints", lambda *_: None)
        before.setattr("laneherd.engine.boards.built_phases.set_fingerprints", lambda *_: None)
        await herd.start(proof=False, until=lambda: project.prompts("2"))
    reading.read_plan.cache_clear()
    project.release()
    await herd.run()
    assert (built(project), herd.board.state, herd.board.merged) == (["dig+lime", "sow", "reap"], "done", 4)


async def test_a_step_that_gets_another_number_while_it_is_built_is_not_begun_in_a_second_lane(herd, project):
    project.commit({"PLAN.md": steps("sow"), "board.md": board_text(("a", "P1", ""))})
    project.script(AGENT)
    await herd.start("board.md", proof=False, until=project.prompts)
    project.commit({"PLAN.md": steps("dig", "sow"), "board.md": board_text(("a", "P1", ""), ("b", "P2", ""))})
    await herd.tick(until=lambda: herd.board.total == 2)
    project.release()
    await herd.run()
    assert (built(project), herd.board.state) == (["sow", "dig"], "done")
