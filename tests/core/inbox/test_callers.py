import pytest

from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Authority, Caller, decide

OWNER, COORDINATOR = Caller("owner"), Caller("coordinator", "jack")


@pytest.mark.parametrize(
    ("kind", "verb", "text", "meaning"),
    [
        ("approval", "approve", "", ("approved", "")),
        ("approval", "reject", " too big\n", ("rejected", "too big")),
        ("permission", "answer", "Yes.", ("approved", "")),
        ("permission", "answer", "no, use make", ("rejected", "use make")),
        ("question", "answer", "no", ("answered", "no")),
        ("failure", "answer", "Retry: with care", ("answered", "Retry: with care")),
    ],
)
def test_the_owners_words_are_read_by_the_kind_of_request_and_a_lanes_never(kind, verb, text, meaning):
    decision = decide("7", kind, verb, text, OWNER, None)
    assert (decision.verdict, decision.text) == meaning
    with pytest.raises(Refusal, match="a lane may not"):
        decide("7", kind, verb, text, Caller("lane", "run"), "the owner agrees")


@pytest.mark.parametrize(
    ("kind", "verb", "text", "cause"),
    [
        ("approval", "answer", "yes, but rename it first", "takes a yes or a no"),
        ("approval", "approve", "but rename it first", "yours would be lost"),
        ("approval", "reject", " ", "reason is empty"),
        ("question", "approve", "", "is a question"),
        ("failure", "approve", "", "retry, skip or abandon"),
        ("failure", "answer", "again", "retry, skip or abandon"),
    ],
)
def test_words_that_do_not_fit_decide_nothing(kind, verb, text, cause):
    with pytest.raises(Refusal, match=cause):
        decide("7", kind, verb, text, OWNER, None)


@pytest.mark.parametrize(("kind", "verb", "text"), [("approval", "approve", ""), ("permission", "answer", "allow")])
def test_a_coordinator_approves_only_by_relay_however_it_is_spelled(kind, verb, text):
    for relay in (None, " "):
        with pytest.raises(Refusal, match="owner's words"):
            decide("7", kind, verb, text, COORDINATOR, relay)
    assert decide("7", kind, verb, text, COORDINATOR, "ship it").relay == "ship it"
    assert decide("7", kind, "reject", "red", COORDINATOR, None).verdict == "rejected"


@pytest.mark.parametrize(
    ("kind", "verb", "text"),
    [("approval", "approve", ""), ("approval", "reject", "no"), ("question", "answer", "A"), ("notice", "ack", "seen")],
)
def test_what_is_escalated_a_coordinator_settles_only_by_relay(kind, verb, text):
    authority = Authority(escalation="it costs money", delegation=3)
    with pytest.raises(Refusal, match="owner's to decide: it costs money"):
        decide("7", kind, verb, text, COORDINATOR, None, authority=authority)
    relayed = decide("7", kind, verb, text, COORDINATOR, "so be it", authority=authority)
    assert (relayed.route, relayed.delegation) == ("relay", None)


def test_a_delegation_allows_a_permission_once_and_never_always():
    once = decide("7", "permission", "approve", "", COORDINATOR, None, authority=Authority(delegation=3))
    assert (once.route, once.delegation) == ("delegation", 3)
    for verb, text in (("always", ""), ("answer", "Always")):
        with pytest.raises(Refusal, match="whatever is delegated"):
            decide("7", "permission", verb, text, COORDINATOR, None, authority=Authority(delegation=3))
