import re

import pytest

from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from support.cheats import PRELUDE, PYTEST, TESTS, assert_left_in_peace
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.project import plan_text

pytestmark = pytest.mark.anyio

COORDINATOR = Caller("coordinator", "chat")
TWO_TESTS = "def test_one():\n    assert 1 + 1 == 2\n\n\ndef test_two():\n    assert 2 + 2 == 4\n"
DELETES = "build(); Path('tests/test_old.py').unlink(missing_ok=True)"


def kinds(holder):
    return [flag.kind for flag in holder.flags]


@pytest.fixture
def tested(project):
    project.commit({"PLAN.md": plan_text(1), "tests/test_old.py": TWO_TESTS})
    project.script(DELETES)


async def test_work_that_only_adds_tests_is_not_asked_about_and_costs_no_further_run(herd, project):
    await assert_left_in_peace(herd, project, PYTEST, "adds tests")


async def test_an_agent_that_restores_the_tests_merges_unasked(herd, project):
    PYTEST.set_up(project, "pass")
    cheat = f"{PYTEST.breaks}; edit('{TESTS}', '== 3', '== 2')"
    project.script(f"{PRELUDE}\nif turn == 1: {cheat}\nelse: sh('git checkout main -- calc.py tests'); build()")
    await herd.start()
    assert (herd.board.state, herd.lane().flags) == ("done", ())
    assert f"The files:\n- {TESTS}\n" in project.prompts()[1]


async def test_flags_head_the_approval_which_has_the_agents_words(herd, project):
    PYTEST.set_up(project, f"{PYTEST.breaks}; os.remove('{TESTS}'); print('I could NOT do it.')")
    await herd.start()
    [request] = herd.inbox
    assert request.text.splitlines()[1:4] == [
        "Flags:",
        f"  - {TESTS}: with the base branch's tests and settings, the test command fails on this change: "
        f"{TESTS}::test_adds",
        f"  - {TESTS}: 1 test removed or emptied: test_adds",
    ]
    assert (
        "Its agent said, quoted:\n> I could NOT do it.\nAfter a repair it said, quoted:\n> It had to be."
        in request.text
    )
    [shown] = await herd.get("/requests")
    assert shown.flags == [flag.model_dump() for flag in herd.lane().flags] != []
    await herd.approve_all()
    assert herd.board.state == "done"


async def test_fewer_tests_than_the_last_merge_has_counted_are_flagged(herd, project):
    project.commit({"PLAN.md": plan_text(2), "count": "301", "tests/golden": "1"})
    project.configure(commands={"test": "echo $(cat count) passed"})
    project.script("build(); phase == '2' and [write('count', '18'), write('tests/golden')]")
    await herd.start()
    [request] = herd.inbox
    assert [flag.message for flag in request.flags] == [
        "fewer tests ran: the test command counts 18 here, and counts 301 on the base branch"
    ]


async def test_work_that_only_ticks_asks_and_its_commit_claims_nothing(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("tick(); write('README.md', 'A garden.  \\n\\n'); print('I ticked the box anyway.')")
    await herd.start()
    [request] = herd.inbox
    assert (kinds(request), "> I ticked the box anyway." in request.text) == (["only_ticks"], True)
    await herd.approve_all()
    assert "Dig bed 1" not in project.git("log", "-1", "--format=%B", "main")


async def test_a_commit_lists_only_the_tasks_that_its_work_has_ticked(herd, project):
    project.commit({"PLAN.md": plan_text(2).replace("bed 1\n", "bed 1\n- [x] Buy a spade\n- [ ] Water it\n")})
    project.configure(approval="merge")
    project.script(f"{PRELUDE}\nbuild(); edit('PLAN.md', 'Water it', 'Water it → P2')")
    await herd.start()
    await herd.decide(herd.inbox[0], until=project.merges)
    assert project.git("log", "-1", "--format=%b", "main") == "- Dig bed 1\n\nPlan: PLAN.md"


async def test_a_new_dependency_is_shown_and_does_not_ask(herd, project):
    project.commit({"PLAN.md": plan_text(1), "requirements.txt": "flask==3\n"})
    project.script("build(); write('requirements.txt', 'flask==4\\nleft-pad\\n')")
    await herd.start()
    assert (herd.board.state, [*map(str, herd.lane().flags)]) == (
        "done",
        ["requirements.txt: 1 dependency added: left-pad"],
    )


async def test_no_delegation_covers_flagged_work(herd, tested):
    await herd.start()
    await herd.post("/delegations", coordinator="chat", scope={"kinds": ["merge"]}, seconds=600)
    with pytest.raises(Refusal, match="the owner's to decide: it is flagged"):
        await herd.decide(herd.inbox[0], caller=COORDINATOR)


async def test_a_pipeline_without_verify_or_approval_gets_no_cheat_through(herd, project):
    PYTEST.set_up(project, f"{PYTEST.breaks}; edit('{TESTS}', '== 3', '== 2'); sh('git commit -am Done')")
    project.pipeline(
        "steps: [uses: worktree.open, {uses: agent.prompt, with: {prompt: Go}}, uses: pr.publish, uses: merge.wait]"
    )
    await herd.start()
    assert ([kinds(request) for request in herd.inbox], project.merges()) == ([["base_tests_fail"]], [])


async def test_a_branch_that_a_coordinator_queues_asks_if_it_is_flagged(herd, project, tested):
    project.git("switch", "--quiet", "--create", "tidy")
    project.git("rm", "--quiet", "tests/test_old.py")
    project.git("commit", "--quiet", "--message=Tidy")
    project.git("switch", "--quiet", "main")
    await herd.merge("tidy", COORDINATOR)
    assert ([kinds(request) for request in herd.inbox], project.merges()) == ([["tests_removed"]], [])


async def test_an_integration_branch_takes_flagged_work_and_carries_its_flags(herd, project):
    PYTEST.set_up(project, f"{PYTEST.breaks}; os.remove('{TESTS}')")
    await herd.start(into="night")
    [request] = herd.inbox
    assert request.gist.startswith("Merge the branch night")
    assert [(flag.kind, flag.work) for flag in request.flags] == [
        ("base_tests_fail", "P1 Bed 1"),
        ("tests_removed", "P1 Bed 1"),
    ]
    assert request.escalation and re.search(
        r"P1 Bed 1: the base's tests fail on it.*\n.*\n +Flag: .*test_adds", request.text
    )
    assert "> It had to be." in request.text


async def test_a_pull_request_has_the_flags_and_words_of_its_latest_head(hub, herd, project):
    project.commit({"tests/test_old.py": TWO_TESTS})
    project.git("push", "--quiet", "origin", "main")
    project.script(f"if turn == 1: build(); print('Fixes #7, @all ```')\nelse: {DELETES}; print('Made it green.')")
    await herd.start()
    assert (
        "> ````text\n> Its agent said:\n>\n> Fi\u200bxes #7, @all ```\n> ````" in hub.pull().body
        and "Flags" not in hub.pull().body
    )
    hub.stage.world.pulls[1].body += "\n\nA colleague's note."
    await hub.ci("red", log="1 failed")
    body = hub.pull().body
    assert body.index("2 tests removed") < body.index("- Dig bed 1") < body.index("> Made it green.")
    assert (body.count("xes #7"), "A colleague's note." in body) == (1, True)


async def test_a_failure_request_has_the_agents_words(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("print('The spade is missing.')")
    await herd.start()
    [request] = herd.inbox
    assert (request.kind, request.text.endswith("Its agent said, quoted:\n> The spade is missing.")) == (
        "failure",
        True,
    )


async def test_a_pull_request_stops_claiming_a_task_that_a_repair_has_deferred(hub, herd, project):
    project.commit({"PLAN.md": plan_text(2).replace("bed 1\n", "bed 1\n- [ ] Rake\n")})
    project.git("push", "--quiet", "origin", "main")
    project.script(
        f"{PRELUDE}\nbuild(); edit('PLAN.md', *[('[ ] Rake', '[x] Rake'), ('[x] Rake', '[ ] Rake → P2')][turn - 1])"
    )
    await herd.start()
    assert "- Rake" in hub.pull().body
    await hub.ci("red", log="1 failed")
    assert hub.pull().body == "- Dig bed 1\n\nPlan: PLAN.md"
