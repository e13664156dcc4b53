from dataclasses import replace

import pytest

from laneherd.core.checks.result import Check
from laneherd.core.merge.gate import Candidate, Hold, Pass, merge_verdict

GREEN = Check(name="test", command="make test", exit_code=0, seconds=1)
READY = Candidate("abc", "abc", None, (), ["test"], [GREEN], needs_approval=True, approved=True)


def test_green_work_passes_when_approved_or_needing_no_approval():
    assert merge_verdict(READY) == merge_verdict(replace(READY, needs_approval=False, approved=False)) == Pass()


def test_a_hold_comes_before_everything():
    assert merge_verdict(replace(READY, hold="stopped", conflicts=["a"])) == Hold("stopped")


@pytest.mark.parametrize(
    ("facts", "kind", "remedy", "words"),
    [
        ({"branch_head": "def"}, "moved", "again", "moved since abc"),
        ({"branch_head": None}, "moved", "again", "moved since abc"),
        ({"conflicts": ["a.py"]}, "conflict", "repair", "- a.py"),
        ({"checks": [GREEN.model_copy(update={"exit_code": -9})]}, "checks", "repair", "exit code -9"),
        ({"checks": []}, "checks", "again", "test did not run"),
        ({"approved": False}, "approval", "again", "abc is not approved"),
    ],
)
def test_one_bad_fact_refuses_the_merge(facts, kind, remedy, words):
    failure = merge_verdict(replace(READY, **facts))
    assert (failure.kind, failure.remedy) == (kind, remedy)
    assert words in failure.message
