import pytest

from laneherd.core.config.model import Config
from laneherd.core.merge.approval_policy import ApprovalFacts, why_ask


def ground(stage="merge", config=None, hosted=False, **facts):
    settings = Config.model_validate({"approval": "never", "commands": {"test": "true"}} | (config or {}))
    return why_ask(settings, stage, ApprovalFacts(hosted, **facts))


@pytest.mark.parametrize(
    ("policy", "publish", "merge"), [("publish", "policy", "policy"), ("merge", None, "policy"), ("never", None, None)]
)
def test_the_policy_says_at_which_stages_to_ask(policy, publish, merge):
    assert [ground(stage, {"approval": policy}) for stage in ("publish", "merge")] == [publish, merge]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({"config": {"merge": {"by": "person"}}}, "merge.by"),
        ({"is_integration_branch": True}, "integration branch"),
        ({"is_edited_plan": True}, "edited plan"),
        ({"config": {"commands": {}}}, "unchecked"),
        ({"config": {"commands": {}, "merge": {"required_checks": "none"}}, "hosted": True}, "unchecked"),
        ({"is_in_doubt": True}, "doubt"),
        ({"changed": [".laneherd/config.yaml"]}, "path"),
        ({"config": {"always_ask": "db/"}, "changed": ["db/schema.sql"]}, "path"),
    ],
)
def test_some_merges_ask_whatever_the_policy_says_unless_they_go_into_an_integration_branch(case, expected):
    assert (ground(**case), ground("publish", **case)) == (expected, None)
    assert ground(**case, into_integration_branch=True) is None


def test_a_forge_s_checks_count_as_checking():
    assert ground(config={"commands": {}}, hosted=True, changed=["db/schema.sql"]) is None
