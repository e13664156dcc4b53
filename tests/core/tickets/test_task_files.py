import pytest

from laneherd.core.errors import Invalid
from laneherd.core.tickets.task_fields import with_field, with_list_item, with_note
from laneherd.core.tickets.task_files import GoalBudget, allowance, read_goal, read_layout, read_task
from laneherd.core.tickets.task_graph import Planning
from support.tasks import task_text

HEAD = "---\nid: 010\ntitle: Login: reset link\nstatus: open\ntrack: web\n"
CLEAN = HEAD + "depends: [A-1, 007]\n---\nstatus: open\n"
SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": "\ufeff" + CLEAN,
    "block list": CLEAN.replace(" [A-1, 007]", "\n  - A-1  # first\n  # between\n- '007'"),
    "quotes": CLEAN.replace("A-1, 007", "\"A-1\",'007',").replace("Login: reset link", '"Login: reset link"'),
    "comments": CLEAN.replace("open\ntrack", "open   # since May\n# why\n\ntrack").replace("007]", "007] # both"),
    "spaces": CLEAN.replace("---\n", "---  \n").replace("status: open\nt", "status:\topen \nt"),
    "no last newline": CLEAN.rstrip(),
}


def planning(*texts, scope=()):
    tasks = [read_task(text, f"tasks/{text.split()[2]}.md") for text in texts]
    goal = read_goal(f"---\nstate: approved\nstream: S1\nscope: [{', '.join(scope)}]\n---\n", "g", "g")
    return Planning({task.id: task for task in tasks}, {"g": goal}, {})


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_task_reads_alike_however_it_is_saved_and_an_edit_changes_one_word(text):
    task = read_task(text, "tasks/010.md")
    assert task == read_task(CLEAN, "tasks/010.md")
    assert (task.id, task.title, task.depends) == ("010", "Login: reset link", ("A-1", "007"))
    assert with_field(text, "f", "status", "review") == text.replace("open", "review", 1)
    more = with_note(with_list_item(with_field(text, "f", "owner", "S: 1"), "f", "depends", "B"), "Progress", "- Dug")
    assert (read_task(more, "010.md").owner, read_task(more, "010.md").depends) == ("S: 1", ("A-1", "007", "B"))
    assert more.count("\r") in (0, more.count("\n"))


def test_a_note_goes_to_the_end_of_its_section_once():
    text = "```\n## Progress\n```\n## Progress notes\n\n- One\n\n## Links\n"
    noted = with_note(text, "Progress", "- Two")
    assert with_note(noted, "Progress", "- Two") == noted == text.replace("One\n", "One\n- Two\n")


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("id: 010", "id: 10", 2, "is not the name of the file"),
        ("status: open\nt", "status: Opne\nt", 4, 'did you mean "open"'),
        ("track: web", "track:", 5, '"track" is missing'),
        ("track: web", "track: web\nstatus: done", 6, "duplicate key"),
        ("link\n", "link\n  and more\n", 4, "a value stays on one line"),
        ("007]\n---", "007]", 7, "duplicate key"),
        ("---\nid", "id", 1, "begins with front matter"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, line, message):
    with pytest.raises(Invalid) as caught:
        read_task(CLEAN.replace(old, new), "tasks/010.md")
    assert [(each.line, message in each.message) for each in caught.value.problems] == [(line, True)]


def test_next_ranks_by_what_is_unlocked_and_then_naturally_and_leaves_out_other_streams():
    statuses = {"R": "review", "X": "dropped", "B": "blocked", "Q": "decision"}
    found = planning(
        *(task_text(id, status=status) for id, status in statuses.items()),
        *(task_text(id, needs) for id, needs in {"T-10": [], "T-9": ["R"], "U": [], "V": ["U", "R"]}.items()),
        task_text("W", ["T-9", "T-10"]),
        task_text("Y", ["X"]),
        task_text("Z", owner="S2"),
        scope=["Z", "Y", "W", "V", "T-10", "T-9", "U", "Q", "B"],
    )
    ready, waiting = found.next([found.goals["g"]], "S1")
    assert [(task.id, found.unlocks(task)) for task in ready] == [("U", 1), ("T-9", 0), ("T-10", 0)]
    assert ([task.id for task in waiting], found.problems) == (["B", "Q"], [])
    assert [each.message for each in found.warnings] == ["X is dropped, and so never satisfies it; remove it"]


def test_a_chain_5000_deep_works_and_a_cycle_is_spelled_out():
    chain = [task_text(f"T-{n}", [f"T-{n + 1}"] * (n < 5000)) for n in range(1, 5001)]
    found = planning(*chain, scope=[f"T-{n}" for n in range(1, 5001)])
    assert (found.problems, [task.id for task in found.next([found.goals["g"]], None)[0]]) == ([], ["T-5000"])
    [cycle] = planning(*chain[:-1], task_text("T-5000", ["T-4999"])).problems
    assert "T-4999 waits for T-5000, which waits for T-4999" in cycle.message


@pytest.mark.parametrize(
    ("budget", "meant"),
    [("", ()), ("4h", (14400,)), ("2 runs", (None, 2)), ("1h 30min or 1 Run", (5400, 1)), ("1.5 hours", (5400,))],
)
def test_a_budget_is_a_time_or_runs(budget, meant):
    assert allowance(read_goal(f"---\nstate: draft\nbudget: {budget}\n---", "g", "g")) == GoalBudget(*meant)


@pytest.mark.parametrize("budget", ["4", "2 months", "1,5h", "$20", "-1h"])
def test_a_budget_that_cannot_be_kept_is_refused(budget):
    with pytest.raises(Invalid, match="cannot be kept"):
        allowance(read_goal(f"---\nstate: draft\nbudget: {budget}\n---", "g", "g"))


def test_the_settings_name_directories_inside_the_root():
    assert read_layout('{"tasksDir": "./work/", "goalSuffix": ".md", "port": 1}').task_file("A") == "work/A.md"
    with pytest.raises(Invalid, match="inside the planning root"):
        read_layout('{"goalsDir": "../plans"}')
