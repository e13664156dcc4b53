import json

import psutil
import pytest

from laneherd.core.errors import Refusal
from support.contents import files_holding
from support.engine import eventually
from support.web import Site

pytestmark = pytest.mark.anyio

UNTIL = "until test -e {0}; do sleep 0.02; done"


async def test_inputs_are_typed_and_arrive_at_a_command_as_typed(herd, project):
    odd = 'it\'s "q" `id` $(touch hacked) ${{ secrets.X }} ${{ inputs.n }}\nsecond — 行\n'
    pipeline = """
        inputs: {text: {}, n: {type: integer, default: 2}, tags: {type: array}}
        outputs:
          argument: ${{ steps.a.stdout }}
          variable: ${{ steps.b.stdout }}
          rest: ["${{ inputs.n }}", "${{ inputs.tags[1] }}"]
        steps:
          - {id: a, run: [printf, "%s.", "${{ inputs.text }}"]}
          - {id: b, run: printf %s. "$T", env: {T: "${{ inputs.text }}"}}
        """
    await herd.launch(pipeline, text=odd, tags='["x", "y"]')
    assert herd.job.outputs == {"argument": odd + ".", "variable": odd + ".", "rest": [2, "y"]}
    for given, cause in [({}, '"tags" is missing'), ({"tags": "x"}, "type array"), ({"tag": "[]"}, 'mean "tags"')]:
        with pytest.raises(Refusal, match=cause):
            await herd.launch(pipeline, text="", **given)


async def test_for_each_runs_side_by_side_within_its_limit_and_yields_in_item_order(herd, project):
    await herd.launch(
        f"""
        outputs: {{seen: "${{{{ steps.each.results[*].stdout }}}}", all: "${{{{ length(steps.each.results) }}}}"}}
        steps:
          - id: each
            for_each: [a, skip, b, c]
            if: item != 'skip'
            parallel: 2
            env: {{I: "${{{{ item }}}}"}}
            run: echo +$I >> log; test $I != a || {UNTIL.format("c")}; echo -$I >> log; touch $I; echo $I
        """
    )
    assert herd.job.outputs == {"seen": ["a", "b", "c"], "all": 4}
    assert [line for line in project.log() if line != "+a"] == ["+b", "-b", "+c", "-c", "-a"]


async def test_a_slot_keeps_its_order_and_a_barrier_waits_for_all_before_it(herd, project):
    await herd.launch(
        f"""
        steps:
          - parallel: true
            steps:
              - {{slot: x, run: "{UNTIL.format("y")}; echo x1 >> log"}}
              - {{slot: x, run: echo x2 >> log}}
              - {{slot: y, run: echo y1 >> log; touch y}}
              - {{barrier: true, run: "{UNTIL.format("z")}; echo barrier >> log"}}
              - {{slot: z, run: echo z1 >> log; touch z}}
        """
    )
    assert project.log() == ["y1", "x1", "x2", "z1", "barrier"]


async def test_when_a_branch_fails_no_further_one_starts_and_those_running_finish(herd, project):
    await herd.launch(
        f"""
        steps:
          - parallel: 2
            steps:
              - run: "{UNTIL.format("failed")}; sleep 0.5; echo slow >> log"
              - {{name: bad, run: touch failed; test -e mended}}
              - run: echo third >> log
        finally:
          - {{run: echo "$W" >> log, env: {{W: "finally ${{{{ failure.step || 'fine' }}}}"}}}}
        """
    )
    assert (herd.job.state, project.log()) == ("failed", ["slow", "finally bad"])
    project.write({"mended": ""})
    await herd.order("retry")
    assert (herd.job.state, project.log()) == ("completed", ["slow", "finally bad", "third", "finally fine"])


async def test_a_branch_goes_on_after_its_answer_while_another_still_works(herd, project):
    await herd.launch(
        f"""
        steps:
          - parallel: true
            steps:
              - run: "{UNTIL.format("blue")}"
              - steps:
                  - {{id: q, uses: ask.question, with: {{text: Colour?, options: [red, blue]}}}}
                  - run: [touch, "${{{{ steps.q.answer }}}}"]
        """,
        until=lambda: herd.inbox,
    )
    assert (herd.job.state, herd.inbox[0].options) == ("running", ("red", "blue"))
    await herd.decide(herd.inbox[0], "answer", "blue")
    assert herd.job.state == "completed"


async def test_waiting_is_no_failure_and_a_rejection_fails_with_its_reason(herd, project):
    await herd.launch("steps: [{uses: ask.approval, with: {text: Ship?}}]\nfinally: [run: echo closed >> log]")
    assert (herd.job.state, project.log()) == ("waiting", [])
    await herd.decide(herd.inbox[0], "reject", "too soon")
    assert (herd.job.state, str(herd.job.reason), project.log()) == (
        "failed",
        'the step "ask.approval" failed: too soon',
        ["closed"],
    )


@pytest.mark.parametrize(("rounds", "state"), [(3, "completed"), (2, "failed")])
async def test_repeat_pauses_between_rounds_and_fails_at_its_max(herd, project, rounds, state):
    await herd.launch(
        f"""
        steps:
          - id: count
            run: echo x >> log; wc -l < log
            repeat: {{until: "steps.count.json == `3`", max: {rounds}, every: 1h}}
        """
    )
    for expected in range(1, rounds):
        assert (herd.job.state, len(project.log())) == ("waiting", expected)
        await herd.later(3601)
    assert (herd.job.state, len(project.log())) == (state, rounds)


async def test_a_timeout_is_per_try_ends_the_program_and_passes_the_handlers_inside_it(herd, project):
    await herd.launch(
        """
        steps:
          - id: group
            timeout: 10m
            retry: {max: 1}
            on_error: continue
            steps:
              - {run: echo $$ >> log; exec sleep 100, on_error: continue}
              - run: echo never >> log
        outputs: {why: "${{ steps.group.error.kind }}"}
        """,
        until=project.log,
    )
    await herd.later(601, until=lambda: len(project.log()) == 2)
    await herd.later(601)
    assert (herd.job.outputs, len(project.log())) == ({"why": "timeout"}, 2)
    assert not any(map(psutil.pid_exists, map(int, project.log())))


async def test_a_timeout_leaves_out_a_request_but_not_a_wait(herd):
    await herd.launch(
        """
        steps:
          - timeout: 10m
            steps:
              - {uses: ask.approval, with: {text: Go?}}
              - {uses: wait, with: {for: 5m}}
              - {uses: wait, with: {for: 1h}}
        """
    )
    await herd.later(86400)
    await herd.approve_all()
    await herd.later(301)
    assert herd.job.state == "waiting"
    await herd.later(301)
    assert (herd.job.state, "did not end within 600 s" in str(herd.job.reason)) == ("failed", True)


async def test_a_program_that_ended_while_the_engine_was_down_has_not_timed_out(herd, project):
    await herd.launch(f"steps:\n- {{timeout: 1m, run: 'echo $$ >> log; {UNTIL.format('go')}'}}", until=project.log)
    await herd.crash()
    project.write({"go": ""})
    eventually(lambda: list(herd.services.home.path.glob("children/*/*/exit*")))
    await herd.later(3600)
    assert herd.job.state == "completed"


async def test_a_called_pipeline_has_its_own_inputs_outputs_and_finally(herd, project):
    inner = "inputs: {who: {}}\noutputs: {hi: '${{ steps.a.stdout }}'}\nfinally: [run: echo closed >> log]\n"
    project.pipeline(inner + "steps: [{id: a, run: 'echo $G $W', env: {W: '${{ inputs.who }}'}}]", "greet")
    await herd.launch(
        """
        outputs: {all: "${{ steps.a.results[*].outputs.hi }}"}
        steps:
          - id: a
            for_each: [Ann, Bo]
            env: {G: "Hello (${{ item }})"}
            uses: pipeline.call
            with: {pipeline: greet, inputs: {who: "${{ item }}"}}
        """
    )
    assert (herd.job.outputs, project.log()) == ({"all": ["Hello (Ann) Ann", "Hello (Bo) Bo"]}, ["closed"] * 2)


async def test_http_sends_secrets_that_it_stores_nowhere_and_fails_on_a_bad_status(herd, project):
    project.env["KEY"] = "secret-canary"
    with Site() as site:
        await herd.launch(
            f"""
            outputs: {{sent: "${{{{ steps.a.json.body }}}}", status: "${{{{ steps.b.status }}}}"}}
            steps:
              - id: a
                uses: http
                with:
                  url: {site.url}/200
                  headers: {{authorization: "Bearer ${{{{ secrets.KEY }}}}"}}
                  json: {{n: "${{{{ config.lanes.max }}}}"}}
              - {{id: b, uses: http, with: {{url: "{site.url}/503?k=${{{{ secrets.KEY }}}}"}}, on_error: continue}}
              - {{uses: http, with: {{url: {site.url}/hang-up, method: post}}, retry: {{max: 3}}}}
            """
        )
        assert [request.kind for request in herd.inbox] == ["failure"]
        assert files_holding("canary", herd.services.home.path) == []
        await herd.decide(herd.inbox[0], "answer", "skip")
    assert site.asked == [
        ("POST", "/200", "Bearer secret-canary"),
        ("GET", "/503?k=secret-canary", None),
        ("POST", "/hang-up", None),
    ]
    assert (json.loads(herd.job.outputs["sent"]), herd.job.outputs["status"]) == ({"n": 4}, 503)


@pytest.mark.parametrize(("second", "outputs"), [('Here:\n```json\n{"n": 2}\n```', {"n": 2}), ("no", {})])
async def test_a_schema_gets_one_corrective_prompt(herd, project, second, outputs):
    project.script(f'print(\'{{"n": "two"}}\' if turn == 1 else {second!r})')
    await herd.launch(
        """
        outputs: {n: "${{ steps.a.data.n }}"}
        steps:
          - {id: a, uses: agent.prompt, with: {prompt: Count, schema: {properties: {n: {type: integer}}}}}
        """
    )
    first, correction = project.prompts()
    assert "JSON Schema" in first and "$.n: 'two' is not of type 'integer'" in correction
    assert (herd.job.outputs, herd.job.state) == (outputs, "completed" if outputs else "failed")


async def test_parallel_agents_each_have_a_worktree_and_their_work_stays_on_a_branch(herd, project):
    project.script("prompt != 'idle' and write('made.txt', prompt)")
    await herd.launch(
        """
        outputs: {branches: "${{ steps.a.results[*].branch }}"}
        steps:
          - id: a
            for_each: [x, y, idle]
            parallel: true
            uses: agent.prompt
            with: {prompt: "${{ item }}", worktree: true}
          - {run: test -e made.txt, cwd: "${{ steps.a.results[0].worktree }}"}
        """
    )
    x, y, _ = herd.job.outputs["branches"]
    assert [project.git("show", f"{branch}:made.txt") for branch in (x, y)] == ["x", "y"]
    assert (set(project.branches()), project.worktrees(), project.git("status", "-s")) == ({x, y, "main"}, [], "")


async def test_a_slot_inside_a_parallel_loop_is_each_item_s_own(herd, project):
    project.script("write(prompt)")
    turn = "{id: w, slot: api, uses: agent.prompt, with: {prompt: '${{ item }}', worktree: true}}"
    await herd.launch(f"steps:\n- {{for_each: [x, y], parallel: true, steps: [{{parallel: true, steps: [{turn}]}}]}}")
    assert sorted(project.git("diff", "--name-only", "main", b) for b in project.branches()[:-1]) == ["x", "y"]


async def test_each_ref_gets_a_worktree_of_its_own(herd, project):
    for branch in "xy":
        project.git("switch", "--create", branch, "main")
        project.commit({"which": branch})
    project.git("switch", "main")
    project.script("print(open('which').read())")
    await herd.launch(
        """
        outputs: {seen: "${{ [steps.each.results[*].message, steps.more.message] }}"}
        steps:
          - {id: each, for_each: [x, y], uses: agent.prompt, with: {prompt: Look, worktree: true, ref: "${{ item }}"}}
          - {id: more, uses: agent.prompt, with: {prompt: Again, worktree: true}}
        """
    )
    assert herd.job.outputs == {"seen": [["x", "y"], "y"]}
