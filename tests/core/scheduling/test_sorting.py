import pytest

from laneherd.core.errors import Refusal
from laneherd.core.scheduling.sorting import dependants, named, read_rejection
from laneherd.core.scheduling.work import PhaseRef, Work


def row(number, lane="docs", needs=(), plan="PLAN.md", states_needs=True):
    needs = tuple(PhaseRef(plan, need) for need in needs)
    key, title = f"{plan}:{number}", f"P{number} Bed"
    return Work(key=key, lane=lane, title=title, plan=plan, phases=(number,), needs=needs, states_needs=states_needs)


ROWS = [row("1"), row("2", "api", "1"), row("3", "api", "2"), row("4b")]
DOUBTFUL = (
    "Don't drop P1", "Do not\ndrop P1", "Drop P1's cache", "Remove docs", "Remove 2", "Drop P1 and P9", "Drop P1?",
    "Drop P1...", "Drop P1? Not sure", "Drop P1 if it is slow", "Drop all the prints", "Drop all. Keep P2.",
    "Remove P1 and P2 from the table in the README", "Revert P3: only the rename, keep the rest",
    "Revert P3. Only the rename.", "Drop P1\n\nor mend it", "Remove all\n\n2 comments on lines:\n\n`a.py:3`",
)  # fmt: skip
TICKET = Work(key="ticket:ENG-7", lane="eng-7", title="ENG-7 Rake", plan="", phases=(), ticket="ENG-7")


@pytest.mark.parametrize(
    ("name", "titles"),
    [
        *((name, ["P2 Bed"]) for name in ("P2", "p2", " 2", "Phase 2", "PLAN.md:P2", "P2 Bed")),
        ("P4B", ["P4b Bed"]), ("api", ["P2 Bed", "P3 Bed"]), ("eng-7", ["ENG-7 Rake"]), ("P9", []), ("", []),
    ],
)  # fmt: skip
def test_work_is_named_by_phase_ticket_or_lane(name, titles):
    assert [each.title for each in named([*ROWS, TICKET], name)] == titles


def test_a_phase_that_two_plans_have_needs_its_plan():
    rows = [row("1"), row("1", plan="docs/b.md")]
    with pytest.raises(Refusal, match="several plans"):
        named(rows, "P1")
    assert named(rows, "b.md:1") == rows[1:]


def test_a_lanes_order_counts_only_where_the_plan_says_nothing():
    assert {key: need.title for key, need in dependants(ROWS, {"PLAN.md:1"}).items()} == {
        "PLAN.md:2": "P1 Bed", "PLAN.md:3": "P2 Bed",
    }  # fmt: skip
    assert [*dependants([row(n, states_needs=False) for n in "123"], {"PLAN.md:2"})] == ["PLAN.md:3"]


@pytest.mark.parametrize(
    ("reason", "drops", "needs_an_agent"),
    [
        ("Drop P1", "1", False),
        ("please drop p1, P2 and phase 3.", "123", False),
        ("Drop P1.\r\nRevert P3!", "13", False),
        ("Drop P1\n\n1 comment on lines:\n\n`a.py:3` (new side)\nDrop P2", "1", True),
        *((text, "", True) for text in DOUBTFUL),
    ],
)
def test_a_rejection_drops_only_what_it_plainly_names(reason, drops, needs_an_agent):
    asked = read_rejection(ROWS, reason)
    assert ("".join(each.phases[0] for each in asked.drops), asked.needs_an_agent) == (drops, needs_an_agent)
    assert not asked.drops_all
