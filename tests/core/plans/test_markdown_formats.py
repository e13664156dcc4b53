import random
import re

import pytest

from laneherd.core.checks.plan_rules import plan_rules
from laneherd.core.checks.rules import Versions
from laneherd.core.errors import Invalid
from laneherd.core.plans.board import read_board
from laneherd.core.plans.board_draft import board_markdown, derive_rows
from laneherd.core.plans.plan_merge import align
from laneherd.core.plans.plan_summary import read_as, warnings_of
from laneherd.core.plans.plan_work import board_name, plan_work
from laneherd.core.plans.reading import read_plan
from laneherd.core.plans.ticks_only import edits, with_ticks_of
from support.markdown_plans import CHECKLIST, KIRO, OPENSPEC, STEPS, SUPERPOWERS

HEADINGS, OWN = "Task or Step headings", "Phase headings"
SAMPLES = [OPENSPEC, KIRO, SUPERPOWERS, STEPS, CHECKLIST]
samples = pytest.mark.parametrize("text", SAMPLES, ids=["openspec", "kiro", "superpowers", "steps", "checklist"])
BOX = "- [ ] a\n"


def seen(text):
    plan = read_plan(text, "tasks.md")
    assert not plan.problems
    return plan.format.name, " ".join(f"{phase.number}={phase.done}/{phase.total}" for phase in plan.phases)


def identity(text):
    plan = read_plan(text, "tasks.md")
    return plan.format.name, [phase.number for phase in plan.phases]


@pytest.mark.parametrize(
    ("text", "name", "counts"),
    [
        (OPENSPEC, "OpenSpec", "1=0/1 2=1/2"),
        ("# 7. Tasks\n## 2) A\n- [ ] 2.1 a\n### More\n- [ ] b\n## 5) B\n- 5.1 c\n", "OpenSpec", "2=0/2 5=0/0"),
        ("## 1. A\n- [ ] 1.1 a\n## Later\n### Phase 1: Ideas\n### Phase 2: More\n", "OpenSpec", "1=0/1"),
        (KIRO, "Kiro", "1=0/1 2=2/3"),
        (KIRO.replace("]*", r"]\*"), "Kiro", "1=0/1 2=2/3"),
        ("- [ ] **1. A**\n  - [ ] 1. nested\n- [ ] loose\n- [ ] 4. B\n", "Kiro", "1=0/3 4=0/1"),
        ("- [x] 1. A\n## Phase 1 complete\n- [ ] 2.1 b\n- [ ] 2.2 c\n", "Kiro", "1=1/1 2=0/2"),
        ("- [ ] 1. A\n- [ ]* 1.1 b\n- [ ] 1.1.1 c\n- [ ] 1.2 d\n", "Kiro", "1=0/2"),
        ("- [ ] 1. A\n- [ ] 2. B\n## Notes\n### Task 2: Why\n", "Kiro", "1=0/1 2=0/1"),
        ("- [x] 1. A\n- [ ] 1. A\n- [ ] 2. B\n", "Kiro", "1=1/2 2=0/1"),
        ("## Phase 1: A\n- [ ] 1. a\n- [ ]* 1.1 b\n## Phase 2: B\n- [x]* 2. c\n", OWN, "1=0/1 2=1/1"),
        (SUPERPOWERS, "superpowers", "1=1/2 2=0/1"),
        (STEPS, HEADINGS, "1=0/0 2=0/0"),
        (f"## Chunk 1: A\n### Task 1: a\n{BOX}## Chunk 2: B\n### Task 2a: b\n", HEADINGS, "1=0/1 2a=0/0"),
        (f"## Chunk 1: A\n### Task 1: a\n{BOX}## Chunk 2: B\n### Task 1: b\n", HEADINGS, "1.1=0/1 2.1=0/0"),
        (f"# Task 9: Title\n## Step 1\n{BOX}## ✅ Step 2. B\n## Step 2 notes\n", HEADINGS, "1=0/1 2=0/0"),
        ("## Task 1: A\n- [ ] 1. a\n### Step 1: x\n## Task 2: B\n- [ ] 1. b\n", HEADINGS, "1=0/1 2=0/1"),
        (f"## Overview\n### Phase 1: All\n## Task 1: A\n{BOX}", HEADINGS, "1=0/1"),
        ("## Step 1：甲\n## Step 2：乙\n", HEADINGS, "1=0/0 2=0/0"),
        (
            "## ✅ Step 1: A\n## [x] Step 2: B\n## Step 3: Mark done\n## ✅ Step 4: C\n",
            HEADINGS,
            "1=1/1 2=1/1 3=0/0 4=0/0",
        ),
        (f"## Step 1: A ✅\n{BOX}## Step 2: B ✅\n## Step 3: C (done)\n", HEADINGS, "1=0/1 2=1/1 3=1/1"),
        (CHECKLIST, "a checklist", "first-bed=0/1 second-bed=1/2"),
        (f"{BOX}{BOX}", "a checklist", "list=0/2"),
        (f"{BOX}## 2. B\n{BOX}### Tests\n{BOX}## Tests\n{BOX}", "a checklist", "list=0/1 2=0/1 tests=0/1 tests-2=0/1"),
        ("## A\n- [ ] 1. a\n## B\n- [ ] 1. b\n", "a checklist", "a=0/1 b=0/1"),
        (f"## A\n{BOX}## Phase 2: Ideas\n", "a checklist", "a=0/1"),
        ("## Phase 1: A\n- [ ] 1. a\n- [ ] 2. b\n", OWN, "1=0/2"),
        (f"## Phase 1: A\n### Task 1: a\n{BOX}### Task 2: b\n{BOX}", OWN, "1=0/2"),
        ("## 1. Phase 1: A\n- [ ] 1.1 a\n", OWN, "1=0/1"),
        (f"## Before\n- [ ] 1. a\n- [ ] 2. b\n## Phase 1: A\n{BOX}{BOX}", OWN, "1=0/2"),
        (f"## Phase 1: A\n## Phase 2: B\n## Release\n### Step 1: Tag\n## Criteria\n{BOX}", OWN, "1=0/0 2=0/0"),
        (f"| Phase | Writes |\n|-|-|\n| 1 | `a/` |\n\n{SUPERPOWERS}", OWN, "1=1/3"),
        (f"## Phase 1: A\n```\n```js\n```\n{BOX}", OWN, "1=0/1"),
    ],
)
def test_the_content_says_what_a_phase_is(text, name, counts):
    assert seen(text) == (name, counts)


@samples
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
        lambda text: text.replace("\n  -", "\n\t-"),
        lambda text: text.replace("\n  -", "\n    -").replace("- ", "* ").replace("[x]", "[X]"),
    ],
)
def test_the_way_a_file_is_saved_changes_nothing(text, saved):
    assert seen(saved(text)) == seen(text)


@samples
@pytest.mark.parametrize(
    "edited",
    [
        lambda text: re.sub(r"\[[ -]\]", "[x]", text),
        lambda text: re.sub(r"(?m)^(#+ .*bed)$", r"\1 ✅", text),
        lambda text: re.sub(r"(Dig bed .*\n)", r"\1  - [x] Weed it\n", text),
        lambda text: f"{text}\n## Phase 1 complete\n\nAll is dug.\n",
    ],
)
def test_progress_changes_neither_the_format_nor_the_phases(text, edited):
    assert identity(edited(text)) == identity(text)


@samples
@pytest.mark.parametrize("part", [r"(?m)^.+$", r"\[ \]"])
def test_a_plan_that_was_saved_with_a_terminals_colours_reads_like_the_plain_one(text, part):
    assert read_plan(re.sub(part, "\x1b[32m\\g<0>\x1b[0m", text), "tasks.md") == read_plan(text, "tasks.md")


def test_a_section_that_is_added_to_a_checklist_renames_no_other():
    assert identity(CHECKLIST.replace("## First", f"## Urgent\n{BOX}## First"))[1][1:] == identity(CHECKLIST)[1]


@samples
def test_one_lane_takes_the_phases_in_order_and_may_write_anywhere(text):
    first, second = read_board(text, "specs/beds/tasks.md", lambda _: None).work
    assert first.lane == second.lane == "beds" and set(second.needs) == first.builds and not first.writes


@samples
def test_a_derived_board_has_the_same_work(text):
    plan = read_plan(text, "tasks.md")
    board = read_board(board_markdown(plan, derive_rows(plan), "board.md"), "board.md", lambda _: text)
    assert [work.key for work in board.work] == [work.key for work in plan_work(plan)]


def test_ticks_on_neighbouring_lines_merge():
    text = "\ufeff- [ ] 1. A\r\n- [ ]* 1.1 B\r\n- [-] 2. C"
    ours, theirs = text.replace("[ ]", "[x]"), text.replace("[-]", "[x]")
    assert set(align(text, ours, theirs)) == {ours.replace("[-]", "[x]")}


def test_optional_tasks_hold_nothing_up_and_one_at_the_top_is_left_out():
    plan = read_plan(KIRO.replace("[-]", "[x]"), "tasks.md")
    assert plan.phase("2").ticked and len(plan.phase("2").optional) == 2
    assert read_as([plan]) == ["read as Kiro: 2 phases, 1 done; 4 tasks, 3 done; 2 optional tasks"]
    [warning] = warnings_of([plan])
    assert str(warning) == "tasks.md:15: task 3 is optional, and is not built unless its star goes"


@pytest.mark.parametrize(
    ("text", "unread"),
    [
        *((text, ()) for text in SAMPLES),
        (f"{BOX}## Phase 1: A\n{BOX}## Tests\n- [x] b\n{BOX}## Task 4: C\n", (1, 6, 7)),
        (f"## 1. A\n- [ ] 1.1 a\n## Later\n{BOX}", (4,)),
        (f"- [ ] 1. a\n- [ ] 2. b\n## Later\n{BOX}", (4,)),
        (f"## Task 1: A\n{BOX}## Task B2: B\n{BOX}", (3, 4)),
        (f"## A\n{BOX}-[ ] b\n- [?] c\n\n[ ] d\n\n## B\n\n    {BOX}\n```\n{BOX}```\n", (3, 4, 6, 10)),
        ("## Task 1: A\n## Task 2 Sow\n## Tasks 3-4: B\n## Step 5: C\n## Final task\n## Task 1 notes\n", (2, 3, 4, 5)),
        (f"## Task 1: A\n```sh\n## Task 2: B\n{BOX}```sh\n```\n## Task 3: C\n", (3, 4)),
        ("## Task 1: A\n```\n## Task 2: B\n```\ndig\n```\n", (3,)),
        ("## Task 1: A\n```\n## Task 2: B\n```sh\n```\n## Task 3: C\n```\n", (3,)),
        (f"---\n## A\n{BOX}\n---\n## B\n{BOX}", (3,)),
    ],
)
def test_open_tasks_that_count_in_no_phase_are_noted(text, unread):
    assert read_plan(text, "tasks.md").unread == unread


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# A\n## B\n- b\n", "tasks.md:1: no phases found: the file has 2 headings, none like"),
        ("[ ] a\n[ ] b\n", "tasks.md:1: no phases found, and Markdown sees no box in lines 1–2"),
        ("## Task 1: A\n## Task 1: B\n", "tasks.md:2: the number 1 is used already at line 1"),
        ("- [ ]* 1. A\n", "tasks.md:1: every task is optional"),
        (f"## Task 1: A\n```\n## Task 2: B\n{BOX}", "tasks.md:2: this code block is never closed"),
        ("".join(f"- [ ] {n}. a\n" for n in range(2001)), "tasks.md:2001: a plan may have 2,000 phases"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refusal_says_what_was_found(text, expected):
    [problem] = read_plan(text, "tasks.md").problems
    assert str(problem).startswith(expected)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("beds/proposal.md", "the tasks for this document are in beds/tasks.md"),
        ("pond/proposal.md", "plan new --from pond/proposal.md"),
        ("beds/notes.md", "plan new --from beds/notes.md"),
        ("package.json", 'no list "userStories"'),
    ],
)
def test_a_file_that_is_no_plan_is_refused_with_commands_that_name_the_right_one(path, expected):
    with pytest.raises(Invalid, match=expected) as refused:
        read_board("{}", path, {"beds/tasks.md": OPENSPEC}.get)
    assert refused.value.next.endswith(f"laneherd validate {path}")


@pytest.mark.parametrize(
    ("top", "path", "title"),
    [
        ("", "changes/beds/tasks.md", "beds"),
        ("# Implementation Plan", "specs/beds/tasks.md", "beds"),
        ("# Raised beds", "specs/beds/tasks.md", "Raised beds"),
        ("", "docs/tasks.md", "tasks"),
    ],
)
def test_a_plan_with_no_title_of_its_own_goes_by_its_folder(top, path, title):
    assert read_plan(f"{top}\n## 1. Dig\n- [ ] 1.1 Dig\n## 2. Sow\n- [ ] 2.1 Sow\n", path).title == title


def test_no_damage_makes_reading_raise():
    rng = random.Random(1)
    pieces = [*"#[]`*.:\n\r012²٣\\", "Task ", "\n## Step 2", "\n- [ ] ", "\n- [ ]* 3. ", "\n```", "\n## 2. ", "\n#\n"]
    for text in SAMPLES * 100:
        for _ in range(rng.randint(1, 8)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.randint(0, 3) :]
        plan = read_plan(text, "tasks.md")
        assert plan.problems or read_board(text, "tasks.md", lambda _: None).work


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (".kiro/specs/beds/tasks.md", "beds"),
        (".taskmaster/tasks/tasks.json", "taskmaster"),
        ("garden/plan/tasks.md", "garden"),
        ("tasks.md", "tasks"),
    ],
)
def test_a_board_is_named_after_the_nearest_name_that_says_something(path, name):
    assert board_name(path) == name


@pytest.mark.parametrize(("path", "failures"), [("docs/plans/beds.md", {"plans": 1}), ("README.md", {})])
def test_check_reads_another_tools_plan_only_in_its_place_and_asks_for_no_gate(path, failures):
    text = "## Task 1: A\n- [ ] a → P2 first\n## Task 1: B\n"
    rules = plan_rules({path: Versions(None, (text,))}, lambda _: None, review_gates=True)
    assert {rule.name: len(rule.faults) for rule in rules} == failures


def test_only_the_ticks_are_taken_from_a_file_that_was_saved_anew():
    original = "\ufeff* [-] a\r\n* [X] b\r\n* [ ] `[]` c\r\n* [ ] d\r\n```\r\n- [ ] e\r\n```"
    edited = "- [x] a ✅\n- [x] b\n- [x] `[]` c\n- [ ]* d\n\n```\n- [x] e\n```\n"
    assert with_ticks_of(original, edited) == original.replace("[-]", "[x]").replace("[ ] `", "[x] `")


def test_other_edits_are_named_unless_a_version_has_them():
    edited = "- [x] a, nearly\n- [ ] c\n"
    assert with_ticks_of("- [ ] a\n- [ ] c\n", edited) is None
    assert edits(["- [ ] a\n- [ ] c\n"], edited) == [
        "line 1 is new or changed: - [x] a, nearly",
        "this line is gone: - [ ] a",
    ]
    assert edits(["- [ ] c\n- [ ] a, nearly\n"], edited)
    assert not edits(["- [ ] a\n- [ ] c\n", "- [ ] a, nearly\n"], edited)
