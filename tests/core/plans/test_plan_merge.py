import random
import subprocess

import pytest

from laneherd.core.plans.decision_rows import DecisionRow, with_answers
from laneherd.core.plans.plan_merge import align

LAST = "| Cents | Exact |\n"
PLAN = f"""# Invoicing

## Phase 1: Ledger
- [ ] Table
- [ ] Rules
- [x] Spike
- [ ] Reviewed

## Phase 2: Import
- [ ] Parser
- [ ] Reviewed

```
- [ ] Sample
- [ ] Second sample
```

## Decisions

| Decision | Why |
|---|---|
| Euro | Home |
{LAST}"""


@pytest.fixture
def merge(tmp_path):
    """The merged text, or None for a conflict."""

    def run(ancestor, ours, theirs):
        for name, text in zip(("ancestor", "ours", "theirs"), align(ancestor, ours, theirs), strict=True):
            (tmp_path / name).write_bytes(text.encode())
        command = ["git", "merge-file", "-p", "ours", "ancestor", "theirs"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        assert result.stderr == b""
        return None if result.returncode else result.stdout.decode()

    return run


def edited(*edits):
    text = PLAN
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    return text


def tick(task, mark="x"):
    return f"[ ] {task}", f"[{mark}] {task}"


def decide(*rows):
    return LAST, LAST + "".join(f"| {row} | Because |\n" for row in rows)


UNTICK = ("[x] Spike", "[ ] Spike")
REWORD = ("Rules", "Posting rules")
ADD = ("Table\n", "Table\n- [ ] Index\n")
NOTE = ("[ ] Table", "[x] Table (two of them)")
RENUMBER = ("## Phase 2: Import\n", "## Phase 2: Audit\n- [ ] Reviewed\n\n## Phase 3: Import\n")
SECOND_GATE = ("Parser\n- [ ]", "Parser\n- [x]")
SAVED = {
    "lf": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no final newline": str.rstrip,
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("ours", "theirs", "merged"),
    [
        ([tick("Table")], [tick("Rules")], [tick("Table"), tick("Rules")]),
        ([tick("Table", "X")], [tick("Table")], [tick("Table", "X")]),
        ([tick("Rules")], [UNTICK], [tick("Rules"), UNTICK]),
        ([("[x] Spike", "[X] Spike")], [UNTICK], [UNTICK]),
        ([tick("Table")], [REWORD], [tick("Table"), REWORD]),
        ([ADD], [tick("Table"), tick("Rules")], [ADD, tick("Table"), tick("Rules")]),
        ([("- [ ] Rules\n", "")], [tick("Table")], [("- [ ] Rules\n", ""), tick("Table")]),
        ([NOTE], [tick("Table"), tick("Rules")], [NOTE, tick("Rules")]),
        ([RENUMBER], [SECOND_GATE], [RENUMBER, SECOND_GATE]),
        ([decide("A")], [decide("B")], [decide("A", "B")]),
        ([decide("A", "B")], [decide("B", "C")], [decide("A", "B", "C")]),
        ([decide("A"), ("Home", "Law")], [decide("B")], [decide("A", "B"), ("Home", "Law")]),
        ([("Exact", "No floats")], [decide("B")], [decide("B"), ("Exact", "No floats")]),
    ],
)
def test_ticks_and_new_decisions_merge_cleanly(merge, saved, ours, theirs, merged):
    save = SAVED[saved]
    assert merge(save(PLAN), save(edited(*ours)), save(edited(*theirs))) == save(edited(*merged))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (REWORD, ("Rules", "Booking rules")),
        (REWORD, tick("Rules")),
        (("- [ ] Rules\n", ""), tick("Rules")),
        (("Exact", "No floats"), ("Exact", "Rounding")),
        ((LAST, "| Mills | Finer |\n"), (LAST, "| Floats | Simple |\n")),
        (tick("Sample"), tick("Second sample")),
    ],
)
def test_a_real_conflict_stays_a_conflict(merge, ours, theirs):
    assert merge(PLAN, edited(ours), edited(theirs)) is None


@pytest.mark.parametrize(
    "text", [PLAN, "", "\ufeffa\r\nb\rc\x0b\u2028\n- [ ] d", PLAN.replace("Home |\n", "Home |\r\n")]
)
def test_versions_with_nothing_to_settle_keep_every_byte(text):
    assert align(text, text, text) == (text, text, text)


def test_a_plan_that_both_sides_added_is_left_to_git():
    ours = edited(tick("Table"))
    assert align("", ours, PLAN) == ("", ours, PLAN)


def test_any_ticks_and_decisions_on_both_sides_are_all_kept(merge):
    rng = random.Random(3)

    def plan(ticks, rows):
        boxes = [f"- [{'x' if done else ' '}] Task {index % 2}\n" for index, done in enumerate(ticks)]
        table = "## Entscheidungen\n| Was |\n|-|\n" + "".join(f"| {row} |\n" for row in rows)
        return "".join([table, "\n## Phase 1\n", *boxes[:5], "## Phase 2\n", *boxes[5:]])

    for _ in range(100):
        old, left, right = ([rng.random() < 0.5 for _ in range(10)] for _ in range(3))
        kept, ours, theirs = (rng.sample(rows, rng.randint(0, 3)) for rows in ("xyz", "abcd", "abcd"))
        ticks = [a if a != o else b for o, a, b in zip(old, left, right, strict=True)]
        expected = plan(ticks, dict.fromkeys(kept + ours + theirs))
        assert merge(plan(old, kept), plan(left, kept + ours), plan(right, kept + theirs)) == expected


BARE = "# Garden\n\n## Phase 1: Beds\n- [ ] Dig\n- [ ] Rake\n"
SOIL, DEPTH = (
    DecisionRow(1, "Soil?", "Sand", "Owner", "2030-01-31"),
    DecisionRow(2, "Depth?", "Two", "Owner", "2030-01-31"),
)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("plan", [BARE, BARE.replace("## P", "## Entscheidungen\n\n- Beete\n\n## P"), PLAN])
def test_two_lanes_that_both_write_answers_merge_also_where_there_was_no_table(merge, saved, plan):
    save = SAVED[saved]
    ours, theirs = (save(plan.replace(*tick(task))) for task in ("Dig", "Rake"))
    both = save(plan.replace(*tick("Dig")).replace(*tick("Rake")))
    merged = merge(save(plan), with_answers(ours, [SOIL]), with_answers(theirs, [DEPTH]))
    assert merged == with_answers(both, [SOIL, DEPTH])


def test_an_added_table_merges_with_a_task_that_is_added_just_above_it(merge):
    longer = BARE + "- [ ] Water\n"
    assert merge(BARE, with_answers(BARE, [SOIL]), longer) == with_answers(longer, [SOIL])


def test_a_table_that_an_agent_adds_elsewhere_is_no_conflict_with_the_added_one(merge):
    own = BARE.replace("## P", "## Decisions\n\n| Decision | Why |\n|---|---|\n| Peat | Cheap |\n\n## P")
    merged = merge(BARE, own, with_answers(BARE, [SOIL]))
    assert "Peat" in merged and "Sand" in merged
