import pytest

from laneherd.core.agents.availability import ProfileCandidate, after_trouble, expiring, who_takes
from laneherd.core.agents.escalation import repair_has_failed
from laneherd.core.agents.profile import Profile
from laneherd.core.agents.provider import UsageWindow
from laneherd.core.agents.stand_ins import lost_mode, stand_ins_of, standing_in
from laneherd.core.config.model import Agents
from laneherd.core.pipelines.outcomes import Failure
from laneherd.core.pipelines.pipeline import Step


def met(cause, times=1, reset=None):
    setback, now = None, 1000
    for _ in range(times):
        setback = after_trouble(setback, cause, "", reset, now, now + 1)
        now = setback.until
    return setback


def test_an_outage_backs_off_lasts_from_its_third_failure_and_asks_after_half_an_hour():
    setbacks = [met("outage", times) for times in range(1, 12)]
    assert [each.until - each.latest for each in setbacks[:6]] == [10, 20, 60, 120, 300, 300]
    assert [each.is_passing for each in setbacks[:3]] == [True, True, False]
    assert [each.needs_a_person for each in setbacks[-2:]] == [False, True]


def test_failures_of_processes_that_ran_together_count_once_and_an_old_outage_is_forgotten():
    first = met("outage", 2)
    assert after_trouble(first, "outage", "", None, first.latest - 1, first.latest + 5) == first
    assert after_trouble(first, "outage", "", None, 90_000, 90_001).failures == 1
    assert after_trouble(met("login"), "login", "", None, 90_000, 90_001).since == met("login").since


@pytest.mark.parametrize(
    ("first", "second", "taker"),
    [
        (None, None, "a"),
        (met("outage", 2), None, None),
        (met("outage", 3), None, "b"),
        (met("limit"), None, "b"),
        (met("credit"), None, "b"),
        (met("limit"), met("login"), None),
    ],
)
def test_the_first_profile_that_can_work_takes_the_turn(first, second, taker):
    assert who_takes([ProfileCandidate("a", first), ProfileCandidate("b", second)], True, 1001).profile == taker


def test_a_turn_waits_for_the_earliest_profile():
    candidates = [ProfileCandidate("a", met("limit", reset=9000)), ProfileCandidate("b", met("limit", reset=5000))]
    assert (who_takes(candidates, True, 1001).until, who_takes(candidates, True, 5000).profile) == (5000, "b")


def test_a_reserve_holds_only_new_work_until_the_reset_and_binds_a_fallback_on_the_same_subscription():
    windows = (UsageWindow(0.3, 9000), UsageWindow(0.81, 5000))
    first, same = ProfileCandidate("a", None, "mine", 0.2, windows), ProfileCandidate("b", None, "mine", 0, windows)
    assert who_takes([first, same], True, 1000).until == 5000
    assert who_takes([first, same, ProfileCandidate("c")], True, 1000).profile == "c"
    assert [who_takes([first], *when).profile for when in [(False, 1000), (True, 5000)]] == ["a", "a"]
    assert who_takes([ProfileCandidate("a", None, "", 0.2, (UsageWindow(0.8, 5000),))], True, 1000).profile == "a"


def test_no_reading_holds_for_ever():
    assert [each.reset for each in expiring([UsageWindow(1, None), UsageWindow(1, 1e12)], 0)] == [3600, 8 * 86400]


@pytest.mark.parametrize("given", [20, "20", "0.2", "100%", "-5%"])
def test_a_reserve_is_a_percentage(given):
    with pytest.raises(ValueError, match="like 20%"):
        Profile(kind="claude", reserve=given)
    assert Profile.model_validate(Profile(kind="claude", reserve="7%").model_dump(mode="json")).reserve == 0.07


def test_stand_ins_are_followed_through_chains_and_cycles():
    keys = {"a": {"fallback": "b, d"}, "b": {"fallback": ["a", "c"], "escalate": "e"}, "e": {"fallback": ["f"]}}
    agents = Agents(profiles={name: {"kind": "claude", **keys.get(name, {})} for name in "abcdef"})
    assert sorted(stand_ins_of(agents, agents.profile("a"), "a")) == list("bcdef")


def test_a_stand_in_keeps_what_the_first_profile_forbids_and_has_its_own_model():
    permissions = {"mode": "plan", "deny": ["Bash(rm *)"], "allow": ["Bash(ls)"]}
    first = Profile(kind="claude", model="opus", effort="max", tools=["Read", "Grep"], permissions=permissions)
    other = standing_in(first, Profile(kind="codex", tools=["Read", "Bash"], deny_tools=["WebFetch"]))
    assert (other.model, other.effort, other.tools, other.deny_tools) == (None, None, ("Read",), ("WebFetch",))
    assert other.permissions.model_dump(exclude_defaults=True) == {"mode": "read-only", "deny": ("Bash(rm *)",)}
    careful = Profile(kind="claude", permissions={"mode": "dontAsk"})
    assert standing_in(careful, Profile(kind="claude", permissions={"mode": "auto"})).permissions.mode == "dontAsk"
    assert lost_mode(careful, Profile(kind="codex")) == "dontAsk"


@pytest.mark.parametrize(
    ("before", "after", "has_failed"),
    [
        ("lane.verify checks", "lane.verify checks", True),
        ("pr.wait checks", "pr.wait checks", True),
        ("merge.wait conflict", "lane.verify conflict", True),
        ("lane.verify checks", "pr.wait checks", False),
        ("pr.wait feedback", "lane.verify checks", False),
        ("pr.wait conflict", "pr.wait conflict", False),
        ("merge.wait checks", "merge.wait checks", False),
    ],
)
def test_a_repair_has_failed_if_the_work_gets_no_further_by_its_own_fault(before, after, has_failed):
    ship = Step(steps=[Step(uses=name) for name in ("lane.verify", "pr.wait", "merge.wait")])
    failures = [Failure(step=each.split()[0], kind=each.split()[1], message="") for each in (before, after)]
    assert repair_has_failed(ship, *failures) == has_failed
