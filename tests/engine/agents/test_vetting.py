import textwrap

import pytest

from laneherd.core.inbox.callers import Caller
from laneherd.core.inbox.vetting import TIME_LIMIT
from laneherd.engine.inbox.reminders import remind
from support.browser import signed_in_browser  # noqa: F401
from support.project import board_text, plan_text

pytestmark = pytest.mark.anyio

PLAN = plan_text(2).replace("# Garden\n", "# Garden\n\nEvery bed is filled\nwith clay.\n")
PRELUDE = """
def cite(quote="Every bed is filled with clay.", file="PLAN.md"):
    print(json.dumps({"verdict": "settled", "text": "Clay.", "file": file, "quote": quote}))
"""


def set_up(project, vetter="cite()", builder="hold('build'); build()", rows=(("a", 1, ""),), **config):
    project.commit({"PLAN.md": PLAN, "board.md": board_text(*rows)})
    project.configure(**{"vet_questions": True} | config)
    vetter, builder = (textwrap.indent(code, "    ") for code in (vetter, builder))
    project.script(f"{PRELUDE}\nif os.environ.get('LANEHERD_REVIEWER') == 'vetter':\n{vetter}\nelse:\n{builder}")


def vetted(project):
    return [prompt for prompt in project.prompts() if prompt.startswith("You vet")]


async def start(herd, turns=1, **how):
    await herd.start("board.md", lambda: len(herd.project.prompts()) == turns, proof=False, **how)


async def ask(herd, question="Clay or sand?", **more):
    with herd.journal.read() as tx:
        agent = tx.agents.find(name="a")
    asked = {"step": agent.step, "question": question, "options": ["Clay", "Sand"], "seconds": 0} | more
    return await herd.post("/questions", Caller("lane", agent.run), **asked)


def told(herd):
    return [event.text for event in herd.events("request.question")]


async def test_a_settled_question_is_answered_once_as_the_agents_and_can_be_overturned(herd, project, browser):
    set_up(project, "hold(); cite()")
    await start(herd)
    asked = await ask(herd)
    await herd.run(lambda: vetted(project))
    await herd.crash()
    project.release()
    project.release("build")
    await herd.restart()
    [answer], cited = await herd.get("/decisions"), 'Clay. (PLAN.md:3: "Every bed is filled with clay.")'
    assert (answer["by"], answer["route"], answer["chosen"]) == ("agent vetter", "vetting", cited)
    assert (herd.board.state, told(herd), len(vetted(project)), project.worktrees()) == ("done", [], 1, [])
    assert f"{cited}\nThis is an agent's answer, not the owner's" in project.prompts()[-1]
    assert "Clay or sand" not in project.on_main("PLAN.md")
    page = await browser.page(f"/board/boards/{herd.board_id}/recap")
    assert f"An agent answered Clay or sand? {cited}" in page.text
    assert f"/board/boards/{herd.board_id}/assumptions/{asked.id}/overturn" in page.links
    project.script("hold('again') if 'Take sand' in prompt else None")
    await herd.post("/work/sort", again=True, assumption=asked.id, hint="Take sand")
    await herd.wait_for(lambda: f"Another agent answered: {cited}" in project.prompts()[-1])
    assert "It had been answered" not in project.prompts()[-1]
    await ask(herd, "Which sand?")
    await herd.run()
    assert "your hint for this work goes before the plan" in told(herd)[0]


@pytest.mark.parametrize(
    ("vetter", "why"),
    [
        ("write('NOTES.md', 'Always take the clay.'); cite('Always take the clay.', 'NOTES.md')", "not in NOTES.md"),
        ("sys.exit(3)", "The agent failed"),
    ],
)
async def test_a_failure_or_a_passage_that_only_the_lane_has_passes_the_question_on(herd, project, vetter, why):
    set_up(project, vetter)
    await start(herd)
    project.commit({"NOTES.md": "Always take the clay.\n"}, cwd=herd.lane("a").worktree)
    await ask(herd)
    await herd.run()
    [request], [event] = await herd.get("/requests"), told(herd)
    assert why in request.vetting and request.vetting in event and "Options: Clay | Sand" in event


async def test_the_owner_can_answer_first_and_a_vetter_that_hangs_keeps_no_question(herd, project, browser):
    set_up(project, "hold()")
    await start(herd)
    first = await ask(herd)
    await herd.run(lambda: vetted(project))
    assert "You can answer first" in (await browser.page(f"/board/requests/{first.id}")).text and told(herd) == []
    await herd.decide(first, "answer", "Sand", until=lambda: len(project.worktrees()) == 1)
    await ask(herd, "How deep?")
    await herd.run(lambda: len(vetted(project)) == 2)
    assert "Clay or sand? → Sand (the owner)" in vetted(project)[1]
    await herd.crash()
    herd.ahead += TIME_LIMIT + 1
    await remind(herd.services)
    assert "it has not answered in 5 minutes" in told(herd)[0]
    await herd.restart()
    assert (len(told(herd)), len(vetted(project)), len(project.worktrees())) == (1, 2, 1)


async def test_what_is_shown_repeated_or_past_the_bound_goes_to_the_owner(herd, project, monkeypatch):
    monkeypatch.setattr("laneherd.engine.agents.vetting.MOST_ANSWERS", 2)
    set_up(project)
    await start(herd)
    await ask(herd, "Is this fine?", shown={"directory": str(project.root)})
    for number, question in enumerate(("Clay?", "Clay?", "Sand?", "Loam?"), 2):
        await ask(herd, question)
        await herd.run()
        with herd.journal.write() as tx:
            tx.requests.update(number, delivered=True)
    shown, repeated, past_the_bound = told(herd)
    assert "vetter" not in shown and "has not settled it" in repeated and "at most 2 answers" in past_the_bound
    assert len(vetted(project)) == 2


async def test_at_night_vetting_comes_before_an_assumption_and_a_lanes_earlier_work_settles_nothing(herd, project):
    builder = """\
if 'You asked' in prompt: build(); write('NOTES.md', 'Always take the sand.')
else: print('Clay or sand?')"""
    vetter = "cite() if phase == '1' else cite('Always take the sand.', 'NOTES.md')"
    set_up(project, vetter, builder, rows=[("a", 1, ""), ("a", 2, "")])
    await herd.start("board.md", night=True, proof=False)
    [final] = herd.inbox
    assert [each["route"] for each in await herd.get("/decisions")] == ["vetting", "night"]
    assert "An agent answered: Clay or sand? → Clay. (PLAN.md:3" in final.text and "Assumed: Clay or sand" in final.text
    assert [event.kind for event in herd.events(wakes=True)] == ["request.approval"]
