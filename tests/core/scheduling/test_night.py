import pytest

from laneherd.core.inbox.night import choices_in
from laneherd.core.scheduling.night import Pause, has_stalled, out_of_reach
from laneherd.core.scheduling.work import PhaseRef, Work

HOUR = 3600


def work(number, lane, *needs, plan="a.md", stated=True):
    refs = tuple(PhaseRef(plan, str(need)) for need in needs)
    return Work(
        key=str(number),
        lane=lane,
        title=f"P{number}",
        plan=plan,
        phases=(str(number),),
        needs=refs,
        states_needs=stated,
    )


def test_a_row_passes_one_that_is_given_up_only_if_its_plan_says_that_it_does_not_need_it():
    rows = [work(1, "x"), work(2, "x"), work(3, "x", plan="b.md"), work(4, "y", 1), work(5, "y", stated=False)]
    assert out_of_reach(rows, {"1": "hopeless"}, set()) == {
        "1": "hopeless",
        "3": "it follows P1 in its lane",
        "4": "it needs P1",
        "5": "it follows P4 in its lane",
    }


def test_a_prerequisite_that_no_row_builds_is_waited_for_only_while_it_may_come():
    rows = [work(2, "x", 1)]
    assert "no row of this board builds" in out_of_reach(rows, {}, set())["2"]
    assert out_of_reach(rows, {}, None) == out_of_reach(rows, {}, {PhaseRef("a.md", "1")}) == {}


@pytest.mark.parametrize(
    ("pauses", "now", "until", "stalled"),
    [
        ([Pause("person")], HOUR - 1, None, False),
        ([Pause("person")], HOUR, None, True),
        ([Pause("person")], 60, 60, True),
        ([Pause("person"), Pause("time", 5 * HOUR)], 4 * HOUR, None, False),
        ([Pause("time", 5 * HOUR)], 60, 4 * HOUR, True),
        ([Pause("time", 100 * HOUR)], 60, None, True),
        ([Pause("time", 11 * HOUR)], 10 * HOUR, 12 * HOUR, False),
        ([Pause("landing")], 2 * HOUR, HOUR, False),
        ([Pause("landing")], 8 * HOUR, None, True),
    ],
)
def test_a_night_waits_for_what_can_still_come_before_its_end(pauses, now, until, stalled):
    assert has_stalled(pauses, now, 0, until) == stalled


@pytest.mark.parametrize(
    ("message", "made", "chosen"),
    [
        ("Done.\nAssumption 7: clay\n- **Assumption #8**: `sand`", [7, 8], {7: "clay", 8: "`sand`"}),
        ("assumption – clay", [7], {7: "clay"}),
        ("Dug.\n\nAssumed: clay", [7], {7: "clay"}),
        ("Assumption: clay", [7, 8], {}),
        ("Assumption 9: clay\nMy assumption: none", [7], {}),
    ],
)
def test_a_choice_goes_to_the_assumption_that_it_names(message, made, chosen):
    assert choices_in(message, made) == chosen
