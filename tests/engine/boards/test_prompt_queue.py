import textwrap

import pytest

from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.core.scheduling.budget import Budget
from laneherd.engine.boards.started import started_boards
from laneherd.engine.history.pruning import prune
from laneherd.engine.lanes.base_moves import notice_base_moves
from laneherd.journal import prompt_queue
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401

pytestmark = pytest.mark.anyio

BUILDS = """
    asked = prompt.partition("quoted:\\n\\n> ")[2].split("\\n")[0]
    seen = " ".join(sorted(file.stem for file in Path().glob("*.txt")))
    asked.startswith("slow") and hold()
    asked.startswith("bad") and not (stage / "mended").exists() and sys.exit(1)
    asked and write(f"{asked}.txt", seen)
    print(f"Built {asked}.")
    """
"""An entry that lands writes a file of its name, with the names of those that it has seen."""


async def queue(herd, prompt, slot=None, **settings):
    return await herd.post("/queue/add", prompt=prompt, slot=slot, **settings)


async def order(herd, verb, id, **more):
    return await herd.post("/queue/order", verb=verb, id=id, **more)


async def pause(herd, paused=True):
    await herd.post("/queue/pause", paused=paused)


async def states(herd):
    return " ".join(entry.state for entry in sorted(await herd.get("/queue"), key=lambda entry: entry.id))


async def test_the_queue_recipe_keeps_slots_apart_and_takes_changes_while_it_runs(herd, project):
    project.script("prompt == 'slow' and hold(); prompt == 'bad' and sys.exit(1); write(prompt)")
    for prompt in ("slow", "second", "dropped", "third"):
        await queue(herd, prompt, "a")
    await herd.launch("queue", until=project.prompts)
    await order(herd, "remove", 3)
    await order(herd, "move", 4, position=1)
    await queue(herd, "bad", "b")
    await queue(herd, "last", "b", barrier=True)
    await herd.run(until=lambda: herd.events("run.report"))
    with pytest.raises(Refusal, match="entry 1 is running"):
        await order(herd, "remove", 1)
    project.release()
    await herd.run()
    assert (project.prompts(), herd.job.state) == (["slow", "bad", "third", "second", "last"], "completed")
    assert [entry.state for entry in await herd.get("/queue")] == ["done", "done", "done", "failed", "done"]
    a, b, _ = project.branches()
    assert [project.git("diff", "--name-only", "main", branch).split() for branch in (a, b)] == [
        ["second", "slow", "third"],
        ["last"],
    ]
    await herd.launch("queue")
    assert (len(project.prompts()), len(herd.events(wakes=True))) == (5, 1)


@pytest.mark.parametrize(("hurried", "first"), [(False, "done"), (True, "failed")])
async def test_a_cancelled_queue_tells_what_was_done_and_keeps_what_had_not_begun(herd, project, hurried, first):
    project.script("hold(); write(prompt)")
    for prompt in ("one", "two"):
        await queue(herd, prompt)
    await herd.launch("queue", until=project.prompts)
    await herd.order("cancel", now=hurried, until=None if hurried else lambda: True)
    project.release()
    await herd.run()
    entries = await herd.get("/queue")
    assert [entry.state for entry in entries] == [first, "pending"]
    assert hurried or entries[0].result.startswith(project.branches()[0])


async def test_entries_that_a_budget_held_back_wait_for_the_next_night(herd, project):
    project.script("write(prompt)")
    for slot in "abc":
        await queue(herd, slot, slot)
    await herd.launch("queue", budget=Budget(turns=1))
    await herd.decide(herd.inbox[0], "reject", "enough")
    assert sorted(entry.state for entry in await herd.get("/queue")) == ["done", "pending", "pending"]
    await herd.launch("queue")
    assert sorted(project.prompts()) == ["a", "b", "c"]


async def test_what_a_failed_entry_left_is_not_committed_as_the_next_one_s(herd, project):
    project.script("write(prompt); sys.exit(prompt == 'bad')")
    for prompt in ("bad", "good"):
        await queue(herd, prompt)
    await herd.launch("queue")
    log = project.git("log", "--format=%s", "--name-only", f"main..{project.branches()[0]}")
    assert log.split() == ["good", "good", "Unfinished:", "bad", "bad"]


async def test_a_slot_that_another_run_holds_is_named(herd, project):
    project.script("sys.exit(75)")
    await queue(herd, "one")
    await herd.launch("queue")
    await herd.order("archive")
    holder = herd.run_id
    await queue(herd, "two")
    await herd.launch("queue")
    assert str(herd.job.reason) == f"waits for a slot of the queue, held by run {holder}"


async def test_each_entry_has_its_own_model_effort_and_session(herd, project):
    project.configure(profile={"kind": "claude", "model": "usual"})
    project.script("write(prompt, ' '.join(sys.argv))")
    await queue(herd, "one", model="large", effort="high")
    await queue(herd, "two")
    await queue(herd, "three", fresh=True)
    await herd.launch("queue")
    one, two = (project.git("show", f"{project.branches()[0]}:{name}").replace("=", " ") for name in ("one", "two"))
    assert "--model large" in one and "--effort high" in one and "--model usual" in two and "--effort" not in two
    assert sorted(project.sessions()) == [["one", "two"], ["three"]]


@pytest.mark.parametrize("land", [False, True])
async def test_what_could_not_run_is_refused_when_it_is_added(herd, project, monkeypatch, land):
    project.configure(profile={"kind": "gemini"})
    await queue(herd, "other kind", "taken", land=not land)
    monkeypatch.setattr(prompt_queue, "MAX_QUEUED", 2)
    for settings, cause in [
        ({"effort": "high"}, 'cannot enforce "effort"'),
        ({"profile": "nobody"}, "nobody"),
        ({"prompt": " \n\x1b[0m"}, "the prompt is empty"),
        ({"slot": "taken"}, "neither entry would see the other's changes"),
    ]:
        with pytest.raises(Refusal, match=cause):
            await queue(herd, **{"prompt": "Dig", "land": land} | settings)
    await queue(herd, "Dig", land=land)
    with pytest.raises(Refusal, match="which is the limit"):
        await queue(herd, "Dig", land=land)
    assert await states(herd) == "pending pending"


async def test_a_lane_can_neither_read_nor_change_the_queue(herd, project):
    project.script("hold()")
    for prompt in ("one", "two"):
        await queue(herd, prompt)
    await herd.launch("queue", until=project.prompts)
    lane = Caller("lane", herd.run_id)
    for path, body in [("add", {"prompt": "x"}), ("order", {"id": 2, "verb": "skip"}), ("pause", {"paused": True})]:
        with pytest.raises(Refusal, match="change the queue"):
            await herd.post(f"/queue/{path}", lane, **body)
    with pytest.raises(Refusal, match="use the queue"):
        await herd.get("/queue", lane)
    project.release()
    await herd.run()
    assert project.prompts() == ["one", "two"]


async def test_an_entry_runs_once_with_two_runs_a_crash_a_limit_and_late_orders(herd, project):
    project.script("prompt == 'a' and hold(); turn == 2 and sys.exit(75)")
    for prompt in "abcd":
        await queue(herd, prompt, stop_on_failure=True)
    await herd.launch("queue", until=project.prompts)
    await herd.launch("queue", until=lambda: herd.job.state == "waiting")
    for verb in ("skip", "up", "move", "retry"):
        with pytest.raises(Refusal, match="entry 1 is running"):
            await order(herd, verb, 1)
    await order(herd, "skip", 2)
    await order(herd, "down", 3)
    await herd.crash()
    project.release()
    await herd.run()
    assert await states(herd) == "done skipped pending running"
    await order(herd, "retry", 2)
    await herd.later(86400)
    assert (project.prompts(), await states(herd)) == (["a", "d", "d", "b", "c"], "done done done done")


async def test_a_pause_lets_the_turn_end_and_outlasts_the_run(herd, project):
    project.script("hold()")
    for prompt in ("one", "two"):
        await queue(herd, prompt)
    await herd.launch("queue", until=project.prompts)
    await pause(herd)
    project.release()
    await herd.run()
    await herd.order("cancel")
    await herd.launch("queue")
    assert (await states(herd), str(herd.job.reason)) == ("done pending", prompt_queue.PAUSED)
    await pause(herd, False)
    await herd.run()
    assert (project.prompts(), herd.job.state) == (["one", "two"], "completed")


@pytest.mark.parametrize("whose", ["entry", "run"])
async def test_a_failure_that_stops_the_queue_says_so_until_it_is_resumed(herd, project, whose):
    project.script("sys.exit(turn == 1)")
    await queue(herd, "one", stop_on_failure=whose == "entry")
    await queue(herd, "two")
    await herd.launch("queue", stop_on_failure=whose == "run")
    assert await states(herd) == "failed pending" and "since entry 1 has failed" in herd.inbox[0].text
    await order(herd, "retry", 1)
    await pause(herd, False)
    await herd.run()
    assert (project.prompts(), herd.inbox, herd.job.state) == (["one", "one", "two"], [], "completed")


async def test_entries_that_land_are_checked_and_repaired_and_see_what_has_landed(herd, project):
    project.configure(commands={"test": "test -f mended -o ! -f two.txt && echo 3 passed"})
    project.script(BUILDS + "asked or write('mended')\n    write('by', os.environ.get('LANEHERD_EFFORT', ''))")
    await queue(herd, "one", land=True)
    await queue(herd, "two", land=True, effort="high")
    await herd.launch("queue")
    assert (project.merges(), project.on_main("two.txt"), project.on_main("by")) == (["one", "two"], "one", "high")
    assert "Built one." in project.prompts()[1] and len(herd.events("lane.repair")) == 1
    assert (await states(herd), herd.job.state, project.worktrees()) == ("done done", "completed", [])
    assert [(board.name, board.state) for board in (await herd.get("/boards")).boards] == [("queue", "done")]


async def test_an_entry_that_waits_for_its_approval_holds_up_only_a_barrier(herd, project):
    project.configure(approval="merge")
    project.script(BUILDS)
    for prompt in ("one", "bad", "two"):
        await queue(herd, prompt, land=True)
    await queue(herd, "last", "other", land=True, barrier=True)
    await herd.launch("queue")
    assert (await states(herd), project.merges()) == ("landing failed landing pending", [])
    assert str(herd.job.reason) == "entry 4 is a barrier, and waits for the merge of entry 1, 3"
    assert "# Not in your worktree" in project.prompts()[2] and "- bad\n" in project.prompts()[2]
    for verb in ("retry", "remove"):
        with pytest.raises(Refusal, match="waits for request"):
            await order(herd, verb, 2)
    await herd.restart()
    while approvals := [request for request in herd.inbox if request.kind == "approval"]:
        await herd.decide(approvals[0])
    assert (project.merges(), await states(herd)) == (["one", "two", "last"], "done failed done done")
    assert [project.on_main(name) for name in ("two.txt", "last.txt")] == ["one", "one two"]
    assert herd.job.state == "completed"


async def test_an_entry_keeps_its_work_when_the_one_below_is_given_up(herd, project):
    project.configure(approval="merge")
    project.script(BUILDS)
    for prompt in ("one", "two"):
        await queue(herd, prompt, land=True)
    await herd.launch("queue")
    assert (herd.job.state, len(herd.inbox)) == ("completed", 2)
    await herd.order("cancel", run="land-1")
    await herd.approve_all()
    assert (project.merges(), len(project.prompts()), await states(herd)) == (["two"], 2, "failed done")
    assert project.git("ls-tree", "--name-only", "main", "one.txt", "two.txt") == "two.txt"


async def test_a_limit_parks_a_landing_entry_and_an_approval_before_publishing_holds_up_no_other(herd, project):
    project.configure(approval="publish")
    project.script("turn == 1 and sys.exit(75)\n" + textwrap.dedent(BUILDS))
    for prompt in ("one", "two"):
        await queue(herd, prompt, land=True, stop_on_failure=True)
    await herd.launch("queue")
    assert (await states(herd), (await herd.get("/queue"))[0].is_parked) == ("running pending", True)
    await herd.later(86400)
    assert await states(herd) == "landing landing" and "# Not in your worktree" in project.prompts()[-1]


async def test_a_landing_entry_s_failure_stops_the_queue_and_a_retry_goes_on_with_its_branch(herd, project):
    project.script("turn == 1 and (write('half.txt'), sys.exit(1)); write(f'{turn}.txt')")
    await queue(herd, "one", land=True, stop_on_failure=True)
    await queue(herd, "two", land=True)
    await herd.launch("queue")
    assert await states(herd) == "failed pending"
    await herd.decide(herd.inbox[0], "answer", "abandon")
    await order(herd, "remove", 2)
    await order(herd, "retry", 1)
    await pause(herd, False)
    await herd.run()
    await herd.launch("queue")
    assert (project.merges(), project.on_main("half.txt"), await states(herd)) == (["one"], "made", "done")


@pytest.mark.parametrize("meanwhile", [False, True])
async def test_an_entry_builds_on_one_that_is_tried_again_after_its_board_has_ended(herd, project, meanwhile):
    project.configure(approval="merge")
    project.script(BUILDS.replace('not (stage / "mended").exists()', "turn == 1"))
    await queue(herd, "bad", land=True)
    await herd.launch("queue")
    await herd.decide(herd.inbox[0], "answer", "abandon")
    if meanwhile:
        await queue(herd, "other", "other", land=True)
        await herd.launch("queue")
    await queue(herd, "two", land=True)
    await order(herd, "retry", 1)
    await herd.launch("queue")
    assert project.git("show", f"{next(b for b in project.branches() if b.endswith('two'))}:two.txt") == "bad"
    assert len((await herd.get("/boards")).boards) == 1 + meanwhile


async def test_an_entry_that_is_reverted_by_hand_fails_and_the_next_is_told(herd, project):
    project.configure(commands={"test": "echo 3 passed"})
    project.script(BUILDS)
    await queue(herd, "one", land=True)
    await herd.launch("queue")
    for state in ("failed", "done", "failed"):
        project.git("revert", "--no-edit", "HEAD")
        await notice_base_moves(herd.services, herd.record.id)
        await herd.run()
        assert (await states(herd), (await herd.get("/boards")).boards[0].state) == (state, "done")
    assert "laneherd queue retry 1" in herd.inbox[0].text
    assert [work.next for work in (await herd.get("/recap"))["recap"].work] == ["laneherd queue retry 1"]
    await queue(herd, "two", land=True, barrier=True)
    await herd.launch("queue")
    assert "# Not in your worktree" in project.prompts()[1]
    await order(herd, "retry", 1)
    await herd.launch("queue")
    assert (await states(herd), project.on_main("one.txt"), herd.inbox) == ("done done", "two", [])


async def test_a_failure_also_stops_an_entry_that_only_waits_for_a_free_lane(herd, project):
    project.configure(lanes={"max": 1})
    project.script(BUILDS)
    for prompt in ("bad", "two"):
        await queue(herd, prompt, prompt, land=True)
    await herd.launch("queue", stop_on_failure=True)
    assert (len(project.prompts()), (await herd.get("/queue"))[1].result) == (1, prompt_queue.PAUSED)


async def test_a_removed_entry_is_not_pruned_while_a_paused_run_waits_for_it(herd, project):
    project.script("hold(); sys.exit(1)")
    await queue(herd, "one", land=True)
    await herd.launch("queue", until=project.prompts)
    await herd.order("pause", until=lambda: herd.job.state == "paused")
    project.release()
    await herd.run()
    await herd.decide(herd.inbox[0], "answer", "abandon")
    await order(herd, "remove", 1)
    await prune(herd.services, 0)
    await herd.order("resume")
    assert herd.job.state == "completed"


async def test_the_run_s_budget_holds_back_its_lanes(herd, project):
    project.configure(commands={"test": "test ! -f broken && echo 3 passed"})
    project.script("write('broken', str(turn))")
    for prompt in ("one", "two"):
        await queue(herd, prompt, land=True)
    await herd.launch("queue", budget=Budget(turns=1))
    assert (len(project.prompts()), [request.topic for request in herd.inbox]) == (1, ["budget"])
    await herd.decide(herd.inbox[0])
    await herd.decide(herd.inbox[0], "reject", "enough")
    assert (len(project.prompts()), await states(herd), herd.inbox) == (2, "failed pending", [])
    assert [board.state for board in (await herd.get("/boards")).boards] == ["done"]


async def test_a_landing_entry_whose_agent_had_not_begun_stays_queued(herd, project):
    project.configure(lanes={"max": 1})
    project.script(BUILDS)
    for prompt in ("slow", "two"):
        await queue(herd, prompt, prompt, land=True)
    await herd.launch("queue", until=lambda: project.prompts() and len(herd.events("lane.started")) == 1)
    await herd.order("cancel", now=True)
    assert await states(herd) == "failed pending"
    await herd.launch("queue")
    assert (project.merges(), len(project.prompts())) == (["two"], 2)


async def test_an_edit_that_loosens_the_gate_waits_for_the_owner_between_two_entries_too(herd, project):
    project.configure(approval="merge")
    project.script(BUILDS)
    for prompt in ("one", "two"):
        await queue(herd, prompt, land=True, barrier=True)
    await herd.launch("queue")
    project.configure(approval="never")
    await herd.decide(herd.inbox[0])
    assert (project.merges(), sorted(request.topic for request in herd.inbox)) == (["one"], ["merge", "settings"])


async def test_stop_holds_the_queue_s_board_until_the_queue_is_resumed(herd, project):
    project.configure(approval="merge")
    project.script(BUILDS)
    await queue(herd, "one", land=True)
    await herd.launch("queue")
    assert await herd.post("/boards/stop") == ["queue"]
    await herd.approve_all()
    assert started_boards(herd.services.home, herd.record.id) == []
    assert project.merges() == [] and "laneherd queue resume" in (await herd.get("/queue"))[0].result
    with pytest.raises(Refusal, match="has no file to start"):
        await herd.start("queue")
    await queue(herd, "two", land=True)
    await queue(herd, "plain")
    await herd.launch("queue", agents=1)
    assert await states(herd) == "landing pending done" and "laneherd queue resume" in str(herd.job.reason)
    await pause(herd, False)
    await herd.run()
    assert (project.merges(), await states(herd)) == (["one"], "done landing done")


async def test_on_a_forge_entries_are_pull_requests_and_a_lost_token_holds_up_only_them(hub, herd, project):
    hub.configure(approval="merge")
    project.script(BUILDS)
    for prompt in ("one", "two", "plain"):
        await queue(herd, prompt, land=prompt != "plain")
    token = project.env.pop("FORGE_KEY")
    await herd.launch("queue")
    assert (await states(herd), herd.job.state) == ("pending pending done", "parked")
    project.env["FORGE_KEY"] = token
    await herd.up()
    await herd.later(61)
    await hub.finish(lambda: len(herd.inbox) == 2)
    assert (hub.pull(2).base, herd.job.state) == (hub.pull(1).branch, "completed")
    await herd.approve_all()
    await hub.finish(lambda: herd.events("board.done"))
    assert (hub.on_origin("two.txt"), await states(herd)) == ("one", "done done done")
