import ast
import inspect
import string
from pathlib import Path
from typing import get_args

import pytest

from laneherd.core import reasons
from laneherd.core.pipelines.outcomes import Waiting, all_waiting
from laneherd.core.reasons import Code, Reason

ROOT = Path(__file__).parents[2]
LAYERS = ("ui", "deployments", "flows", "tasks", "engine", "sources", "adapters", "journal", "core")


def nodes():
    for file in (file for layer in LAYERS for file in (ROOT / layer).rglob("*.py")):
        if b"eason" in (source := file.read_bytes()):
            yield from ((file.name, node) for node in ast.walk(ast.parse(source)))


def job(id, progress=None):
    return Reason.of("job", id=id, name="sh", progress=progress)


def test_every_code_is_used_and_always_with_the_data_that_its_sentence_needs():
    used = {"text"}
    for _, call in nodes():
        if isinstance(call, ast.Call) and ast.unparse(call.func) == "Reason.of":
            code, given = call.args[0].value, {keyword.arg for keyword in call.keywords}
            sentence = reasons._SENTENCES[code]
            if inspect.isfunction(sentence):
                inspect.signature(sentence).bind(*call.args[1:], **dict.fromkeys(given))
            else:
                assert {field for _, field, *_ in string.Formatter().parse(sentence.__self__) if field} <= given, code
            used.add(code)
    assert used == set(get_args(Code)) == reasons._SENTENCES.keys()


def test_no_stored_reason_is_compared_or_searched_as_a_sentence():
    stored = {f"{name}.reason" for name in ("work", "run", "entry", "held", "agent")}
    sentences = {f"str({each})" for each in stored}
    found = [
        (name, ast.unparse(node))
        for name, node in nodes()
        if (isinstance(node, ast.Attribute) and ast.unparse(node.value) in sentences)
        or (
            isinstance(node, ast.Compare) and {*map(ast.unparse, [node.left, *node.comparators])} & (sentences | stored)
        )
    ]
    assert found == []


@pytest.mark.parametrize("reason", [Reason(), Reason.given("{0} %s"), Reason.of("jobs", job(1, [2, 3]), job(2))])
def test_a_reason_comes_back_from_its_json(reason):
    assert Reason.model_validate_json(reason.model_dump_json()) == reason


def test_text_is_shown_as_it_is_and_has_no_code_whatever_it_says():
    said = Reason.given(str(Reason.of("paused")) + " {text}")
    assert (str(said), said.has("paused")) == ("paused; laneherd resume goes on {text}", False)
    assert (bool(said), bool(Reason()), bool(Reason.of("paused"))) == (True, False, True)


def test_half_a_surrogate_pair_is_replaced():
    assert str(Reason.given("a\udc80b")).encode() == "a\ufffdb".encode()


def test_steps_that_wait_side_by_side_keep_their_codes():
    waits = [Waiting("one"), Waiting(Reason.of("paused")), Waiting("one"), Waiting("two"), Waiting("3"), Waiting("4")]
    reason = all_waiting(waits).reason
    assert (str(reason), reason.has("paused")) == ("one; paused; laneherd resume goes on; two; and 2 more", True)
    assert all_waiting([waits[1], waits[1]]).reason == Reason.of("paused")


def test_a_jobs_progress_is_renewed_in_its_own_part_alone():
    reason = all_waiting([Waiting("saw job 1 (sh)"), Waiting(Reason.of("jobs", job(1), job(11)))]).reason
    assert str(reason.replacing(job(1, [1, 2]), id=1)) == "saw job 1 (sh); waits for job 1 (sh) at 1/2 and job 11 (sh)"
