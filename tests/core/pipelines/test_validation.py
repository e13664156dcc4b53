from types import SimpleNamespace
from typing import Any, Literal

import pytest
from pydantic import BaseModel, Field

from laneherd.core.documents.fields import Duration, Format
from laneherd.core.documents.yaml_file import read_yaml
from laneherd.core.errors import Invalid
from laneherd.core.pipelines.calls import read_definition
from laneherd.core.pipelines.step_signatures import Vocabulary


class Arguments(Format):
    text: str
    count: int = 1
    pause: Duration | None = None
    token: str | None = None
    body: Literal["none"] | list[int] | dict[str, int] = "none"


class Result(BaseModel):
    stdout: str
    parsed: Any = Field(serialization_alias="json")


SAY = SimpleNamespace(arguments=Arguments, result=Result, secret={"token"}, needs_lane=False)
VOCABULARY = Vocabulary({"say": SAY, "push": SimpleNamespace(**vars(SAY) | {"needs_lane": True})}, SAY)
A, LOOP = "{id: a, run: x}", "repeat: {until: true, max: 2}"


def problems(text):
    try:
        read_definition(read_yaml(text, "f"), None, VOCABULARY)
    except Invalid as invalid:
        return [f"{problem.line}: {problem.message}" for problem in invalid.problems]
    return []


def reads(expression, more=""):
    return f'{{run: [x, "${{{{ {expression} }}}}"], {more}}}'


def group(*steps, more=""):
    return f"{{steps: [{', '.join(steps)}], {more}}}"


def parallel(*steps):
    return group(*steps, more="parallel: true")


@pytest.mark.parametrize(
    "steps",
    [
        [A, reads("[steps.a.stdout, steps.a.json.any.thing, steps.a.error.kind]")],
        [A, group(group(reads("steps.a.stdout")))],
        [group(group(A), more="id: g"), reads("[steps.a.stdout, steps.g.a.stdout, steps.g.error]")],
        [A, group(group("{id: b, run: x}", more="id: a"), reads("steps.a.b"))],
        [group(A), group(group("{id: b, run: x}", more="id: a")), reads("[steps.a.b, steps.a.stdout]")],
        [f"{{run: x, retry: {{max: 1, repair: [{A}]}}}}", reads("steps.a.stdout")],
        [parallel("{id: a, run: x, slot: s}", "{run: x}", reads("steps.a", "slot: s"))],
        [parallel("{id: a, run: x, slot: '${{ lane.name }}'}", reads("steps.a", "slot: s"))],
        [parallel("{id: a, run: x, slot: s}", reads("steps.a", "slot: '${{ lane.name }}'"))],
        [parallel(A, reads("steps.a", "id: b, barrier: true"), reads("steps.a"))],
        [parallel(A, "{run: x}"), reads("steps.a")],
        [group(A, reads("[steps.a, item.x]"), more="for_each: [1], parallel: 2, slot: '${{ item }}', if: item")],
        [group(A, more="id: g, for_each: work.phases"), reads("steps.g.results[?a.stdout == 'x'].a.json.y | [0]")],
        ["{id: a, run: x, for_each: [1], repeat: {until: steps.a.stdout == item, max: 2}}"],
        [group(reads("[steps.a.stdout, steps.g.a]"), A, more=f"id: g, {LOOP}")],
        [group(A, more=f"id: g, retry: {{max: 1, repair: [{reads('[failure.message, steps.g, steps.a]')}]}}")],
        [reads("[work.brief, lane.last, event.data.x, config.lanes.copy[0], config.agents.profiles.x.kind]")],
        [reads("sort_by(event.data.rows, &age)[-1:].{true: name, not: not} | merge(@[0], `{}`)")],
        ["{uses: say, with: {text: a, count: '${{ lane.port }}', pause: '${{ lane.port }}s', body: ['${{ `1` }}']}}"],
        ["{uses: say, with: {text: a, token: 'Bearer ${{ secrets.A }}'}, env: {B: '${{ secrets.B }}'}}"],
        ["{run: [sleep, 1], if: false}"],
    ],
)
def test_a_valid_pipeline_raises_no_alarm(steps):
    assert problems("steps:" + "".join(f"\n- {step}" for step in steps)) == []


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (["{run: x, retries: 1}"], 'unknown key "retries"; did you mean "retry"?'),
        (["{uses: sai}"], 'unknown step "sai"; did you mean "say"?'),
        (["{uses: say}"], '"text" is missing'),
        (["{uses: say, with: {text: a, cont: '${{ lane }}'}}"], 'unknown key "cont"; did you mean "count"?'),
        (["{uses: say, with: {text: ['${{ lane }}']}}"], '"text" must be text'),
        (["{uses: say, with: {text: '${{ lane }}', count: many}}"], '"count" must be a whole number'),
        (["{uses: say, with: {text: a, body: 3}}"], "\"body\" must be 'none' or a list or keys with values"),
        (["{uses: say, with: {text: a, body: [x]}}"], 'each entry of "body" must be a whole number'),
        (["{run: x, for_each: {a: b}}"], '"for_each" is an expression or a list'),
        (["{run: x, repeat: {until: lane.last}}"], "an unbounded loop"),
        ([A, A], 'the id "a" is used twice'),
        (["{run: 'echo ${{ lane.name }}'}"], 'pass the value in "env"'),
        (["{run: [x, '${{ lane']}"], "is not closed"),
        (["{run: x, if: '${{ lane.last }} && x'}"], "as one expression"),
        ([reads("lane.")], "bad expression"),
        ([reads("lenght(lane)")], 'did you mean "length"?'),
        ([reads("join(work.phases)")], "takes 2 arguments, and has 1"),
        ([reads(" || ".join(["@"] * 1900))], "nested too deeply"),
        ([reads("secrets.A")], "a secret is written exactly"),
        (["{uses: say, with: {text: '${{ secrets.A }}'}}"], "a secret is written exactly"),
        (["{run: x, env: {A: '${{ secrets.A || lane }}'}}"], "a secret is written exactly"),
        (["{run: x, slot: s}"], '"slot" goes on a step of a parallel group'),
        ([group("{run: x, barrier: true}", more="for_each: [1], parallel: true")], "applies to the items"),
        ([A, reads("steps.b")], 'no step with the id "b"'),
        ([A, reads("a.stdout")], "write steps.a"),
        ([A, reads("steps.a.stdot")], 'steps.a has no "stdot"; did you mean "stdout"?'),
        ([A, reads("steps.a.stdout.key")], "write steps.a.json.key"),
        ([reads("steps.a", "id: a")], '"a" has not run yet'),
        ([group(reads("steps.a"), A)], '"a" has not run yet'),
        ([group(group(A), reads("steps.a"), A)], '"a" has not run yet'),
        ([parallel(A, reads("steps.a"))], '"a" runs in parallel'),
        ([parallel("{id: a, run: x, slot: s}", reads("steps.a", "slot: t"))], '"a" runs in parallel'),
        ([parallel("{run: x, barrier: true}", A, reads("steps.a"))], '"a" runs in parallel'),
        ([group(A, more="id: g, for_each: [1]"), reads("steps.a")], 'read it from the "results" of "g"'),
        (["{id: a, run: x, for_each: [1]}", reads("steps.a.stdout")], 'steps.a has no "stdout"'),
        (["{id: a, run: x, for_each: [1]}", reads("steps.a.results.stdout")], "is a list"),
        (["{id: a, run: x, for_each: [1]}", reads("steps.a.results[*].stdot")], 'did you mean "stdout"?'),
        ([group("{id: a, run: x, repeat: {until: steps.a.stdot, max: 2}}", more=LOOP)], 'did you mean "stdout"?'),
        (["{run: x, for_each: item.all}"], '"item" exists only'),
        ([parallel("{run: x, for_each: [1], slot: '${{ item }}'}")], '"item" exists only'),
        ([reads("failure.message")], '"failure" exists only'),
        ([reads("inputs.x")], 'unknown input "x"'),
        ([reads("work.titel")], 'did you mean "title"?'),
        ([reads("lane.nam")], 'did you mean "name"?'),
        ([reads("event.knd")], 'did you mean "kind"?'),
        ([reads("config.commands.tests")], 'did you mean "test"?'),
    ],
)
def test_a_fault_gets_one_message_at_its_line(steps, message):
    [problem] = problems("steps:" + "".join(f"\n- {step}" for step in steps))
    assert problem.startswith(f"{len(steps) + 1}: ") and message in problem


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"finally: [{reads('[steps.a, failure.step]', 'id: z')}]\noutputs: {{o: '${{{{ steps.a }}}}'}}",
            [],
        ),
        ("outputs:\n  o: ${{ steps.a.nope }}", ['3: steps.a has no "nope"']),
        ("inputs: {n: {type: integer}}\ntriggers: [{event: x, filter: event.lane, with: {n: '${{ event.seq }}'}}]", []),
        ("inputs: {n: {}}\ntriggers: [{interval: 1h}]", ['3: the input "n" is missing']),
        ("inputs: {n: {type: integer}}\ntriggers: [{interval: 1h, with: {n: x}}]", ['3: the input "n" must be']),
        ("triggers: [{interval: 1h, with: {n: 1}}]", ['2: unknown input "n"']),
        ("triggers: [{event: x, filter: steps.a}]", ['2: a trigger sees only "event"']),
        ("finally: [{uses: push, with: {text: a}}]\ntriggers: [{event: x}]", ["3: a trigger starts a run outside"]),
        ("nme: x\nfinally:\n- uses: sai\n- {run: x, if: steps.b > 1}", ["2: unknown key", "4: unknown step", "5: bad"]),
    ],
)
def test_the_parts_around_the_steps_are_checked_too(text, expected):
    found = problems(f"steps: [{A}]\n{text}")
    assert len(found) == len(expected) and all(map(str.startswith, found, expected)), found


def test_a_flood_of_problems_is_cut_short():
    found = problems("steps:" + "\n- uses: sai" * 500)
    assert len(found) == 101 and "limit of 100 problems" in found[-1]
