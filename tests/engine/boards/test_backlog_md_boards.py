import pytest

from laneherd.journal.records.boards import OFF_THE_BOARD
from support.backlog_md import finished, task, task_file, task_text
from support.engine import Engine

pytestmark = pytest.mark.anyio
CONFIG = {"backlog/config.yml": 'project_name: "Garden"\nstatuses: ["Offen", "In Arbeit", "Fertig"]\n'}
BUILD = 'write(f"bed{phase}/soil.txt"); print("All done")\n'


def files(project):
    found = (project.root / "backlog").rglob("*.*")
    return {file.relative_to(project.root).as_posix(): file.read_bytes().decode() for file in found}


def built(project, branch="main"):
    return [name[8:] for name in project.git("ls-tree", "--name-only", branch).split() if name.startswith("bed")]


async def test_uncommitted_tasks_run_to_merged_and_their_files_differ_only_in_their_marks(herd, project):
    to_do = task(1, "Offen", after=["task-02"]) | task(2, "Offen")
    to_do[task_file(2)] = "\ufeff" + to_do[task_file(2)].replace("\n", "\r\n")
    project.write(before := CONFIG | to_do | task(3, "In Arbeit") | task(4, "Fertig"))
    project.script(BUILD)
    await herd.start("backlog", proof=False)
    assert (herd.board.state, herd.board.name) == ("done", "backlog")
    assert herd.announcement.read == [
        "read as Backlog.md: 4 tasks: 2 to build, 1 done, 1 left out",
        'left out, since the status is "In Arbeit" and not "Offen": TASK-3',
    ]
    assert project.merges() == ["Add the plan: Garden", "Garden: TASK-2 Bed 2", "Garden: TASK-1 Bed 1"]
    assert files(project) == before | {name: finished(text, "Offen", "Fertig") for name, text in to_do.items()}
    assert project.git("status", "--porcelain").count("??") == 2 == len(project.git("status", "-s").splitlines())
    assert "- Bed 1 is dug\n- The spade is clean" in project.git("log", "-1", "--format=%b")
    [brief] = project.prompts("TASK-2")
    assert all(part in brief for part in ("Roses go in bed 2.", "#1 Bed 2 is dug", "#1 The spade is clean"))


async def test_work_changes_neither_its_criteria_nor_another_task_nor_the_config(herd, project):
    project.commit(before := CONFIG | task(1, "Offen") | task(2, "In Arbeit"))
    cheats = {task_file(2): finished(before[task_file(2)], "In Arbeit", "Fertig"), "backlog/config.yml": ""}
    cheats |= task(9, "Offen") | {task_file(1): before[task_file(1)].replace("Bed 1 is dug", "Nothing")}
    project.script(f"""
    if turn == 1:
        [write(*each) for each in {cheats!r}.items()]
    else:
        sh("git checkout main -- backlog/config.yml backlog/tasks/task-2*; rm backlog/tasks/task-9*")
    {BUILD}""")
    await herd.start(task_file(1), proof=False)
    _, repair = project.prompts()
    assert all(name in repair for name in (task_file(2), task_file(9), "backlog/config.yml"))
    assert files(project) == before | {task_file(1): finished(before[task_file(1)], "Offen", "Fertig")}


async def test_a_night_marks_its_tasks_on_its_own_branch_until_that_is_approved(herd, project):
    project.commit(task(1))
    project.write(before := task(1) | task(2, after=["task-1"]))
    project.script(BUILD)
    await herd.start("backlog/tasks", night=True, into="night", proof=False)
    assert (built(project, "night"), built(project), files(project)) == (["1", "2"], [], before)
    # The night has committed the same task.
    project.commit(before)
    await herd.approve_all()
    assert (built(project), len(project.prompts())) == (["1", "2"], 2)
    assert files(project) == {name: finished(text) for name, text in before.items()}


async def test_a_checkout_that_is_behind_does_not_bring_back_what_the_base_branch_has_completed(herd, project):
    project.commit(task(1) | task(2))
    project.git("branch", "old")
    project.git("rm", "--quiet", task_file(1))
    project.commit(task(1, "Done", folder="completed") | task(2, "In Progress") | task(3, after=["task-1"]))
    project.git("switch", "--quiet", "old")
    project.script(BUILD)
    await herd.start("backlog", base="main", proof=False)
    assert (built(project), project.merges()) == (["3"], ["Backlog: TASK-3 Bed 3"])


async def test_a_dependency_that_is_moved_to_completed_meanwhile_is_not_taken_for_undone(herd, project):
    project.commit(task(1, "Done") | task(2, after=["task-1"]))
    project.configure(approval="merge")
    project.script(BUILD)
    await herd.start("backlog", proof=False)
    project.git("rm", "--quiet", task_file(1))
    project.commit(task(1, "Done", folder="completed"))
    await herd.approve_all()
    assert (built(project), herd.events("pr.undone")) == (["2"], [])


def test_validate_and_plan_show_take_the_directory_or_a_task(project, tmp_path):
    def laneherd(*args, **how):
        return Engine(tmp_path / "home", project.env).run(*args, cwd=project.root, **how)

    project.write(task(1) | task(2, after=["task-1"]))
    assert "read as Backlog.md: 2 tasks: 2 to build, 0 done" in laneherd("validate", "backlog").stdout
    assert "TASK-2  Bed 2  0/2  after TASK-1" in laneherd("plan", "show", "backlog/tasks").stdout
    assert "TASK-2 waits for TASK-1 (To Do)" in laneherd("plan", "show", task_file(2), code=1).stderr


async def start_and_edit(herd, project, edit, **how):
    """The owner edits while the agent of TASK-1 works. TASK-2 depends on that."""
    project.commit(task(1) | task(2, after=["task-1"]))
    project.script(f"hold()\n{BUILD}")
    await herd.start("backlog", until=project.prompts, proof=False, **how)
    edit()
    await herd.tick(until=lambda: not any(job.flow == "board" for job in herd.due()))
    project.release()
    await herd.run()


async def test_a_criterion_that_is_added_meanwhile_goes_to_the_agent_before_its_task_is_done(herd, project):
    text = task_text(1).replace("<!-- AC:END", "- [ ] #2 It is watered\n<!-- AC:END")
    await start_and_edit(herd, project, lambda: project.commit({task_file(1): text}))
    _, repair = project.prompts("TASK-1")
    assert "- TASK-1: It is watered\nRead" in repair
    assert files(project)[task_file(1)] == finished(text).replace("[ ] #2", "[x] #2")


async def test_a_task_that_is_set_in_progress_while_it_is_built_stays_on_the_board(herd, project):
    await start_and_edit(herd, project, lambda: project.write(task(1, "In Progress")))
    [request] = herd.inbox
    assert request.text.startswith("Commit the plan")
    await herd.decide(request)
    assert files(project) == {
        task_file(1): finished(task_text(1)),
        task_file(2): finished(task_text(2, after=["task-1"])),
    }
    assert (built(project), len(project.prompts())) == (["1", "2"], 2)


async def test_a_task_that_is_renamed_while_it_is_built_is_there_once_and_built_once(herd, project):
    renamed = "backlog/tasks/task-1 - Roses.md"
    text = task_text(1).replace("title: Bed 1", "title: Roses")
    await start_and_edit(
        herd, project, lambda: (project.write({renamed: text}), (project.root / task_file(1)).unlink())
    )
    await herd.approve_all()
    assert (files(project).keys(), files(project)[renamed]) == ({renamed, task_file(2)}, finished(text))
    assert (built(project), len(project.prompts()), project.git("status", "-s")) == (["1", "2"], 2, "")


async def test_a_task_that_is_done_on_the_base_branch_is_not_built_again_under_another_name(herd, project):
    project.commit(task(1) | task(2, after=["task-1"]))
    project.git("branch", "old")
    project.commit(task(1, "Done"))
    project.git("switch", "--quiet", "old")
    project.git("mv", task_file(1), "backlog/tasks/task-1 - Roses.md")
    project.script(BUILD)
    await herd.start("backlog", base="main", proof=False)
    assert project.merges() == ["Backlog: TASK-2 Bed 2"]


async def test_a_parent_with_nothing_left_to_build_does_not_hold_up_the_night(herd, project):
    project.commit(before := task(1) | task("1.1", more="parent_task_id: TASK-1\n") | task(2, after=["task-1"]))
    project.configure(lanes={"stack": 2})
    project.script(f'if phase == "TASK-1":\n    print("No change needed: it is all there")\n    sys.exit()\n{BUILD}')
    await herd.start("backlog", night=True, into="night", proof=False)
    [request] = herd.inbox
    assert "nothing has changed but this plan" in request.text
    await herd.decide(request)
    assert (built(project), len(project.prompts())) == (["1.1", "2"], 3)
    assert files(project) == {name: finished(text) for name, text in before.items()}


async def test_a_task_that_is_archived_while_it_is_built_stays_off_the_nights_branch(herd, project):
    project.commit(task(1) | task(2))
    project.script(f"phase == 'TASK-1' and hold()\n{BUILD}")
    await herd.start("backlog/tasks", night=True, into="night", proof=False, until=lambda: project.prompts("TASK-1"))
    (archive := project.root / "backlog/archive/tasks").mkdir(parents=True)
    (project.root / task_file(1)).rename(archive / task_file(1).rpartition("/")[2])
    with herd.journal.read() as tx:
        id = next(work.id for work in tx.works.all() if work.definition.phases == ("TASK-1",))

    def is_noticed():
        with herd.journal.read() as tx:
            return tx.works.get(id).position == OFF_THE_BOARD

    await herd.tick(until=is_noticed)
    project.release()
    await herd.run()
    [request] = herd.inbox
    assert (built(project, "night"), "TASK-1" in request.text) == (["2"], False)
    assert "set aside" in herd.events("lane.failed")[0].text
