import textwrap

import psutil
import pytest

from laneherd.core.errors import Invalid
from support.project import plan_text

pytestmark = pytest.mark.anyio


@pytest.fixture
def lane(herd, project):
    """Runs steps as the lane pipeline. With no worktree they run in the project's root."""
    project.commit({"PLAN.md": plan_text(1)})

    async def run(steps, until=None):
        project.pipeline("steps:\n" + textwrap.dedent(steps))
        await herd.start(until=until, proof=False)

    return run


async def test_outputs_flow_into_conditions_arguments_and_env_as_text(lane, project):
    await lane(
        r"""
        - id: facts
          run: [printf, "%s", '{"n": 0, "odd": "$(touch hacked) `x` \u0024{{ config }}"}']
        - {if: steps.facts.json.n, run: echo zero is true >> log}
        - {if: "${{ steps.facts.exit_code != `0` }}", run: echo never >> log}
        - env: {ODD: "${{ steps.facts.json.odd }}"}
          steps:
            - {id: inner, run: 'printf "%s\n" "$ODD" | tee -a log'}
        - run: [sh, -c, 'printf "%s\n" "$0" >> log', "${{ work.title }}: ${{ steps.inner.stdout }}"]
        """
    )
    odd = "$(touch hacked) `x` ${{ config }}"
    assert project.log() == ["zero is true", odd, f"P1 Bed 1: {odd}"]


async def test_retry_repairs_with_the_failure_and_continue_goes_on(lane, project):
    await lane(
        """
        - steps:
            - {id: check, run: echo try >> log; echo why; exit 4}
          retry:
            max: 2
            repair:
              - env: {SEEN: "${{ failure.step }} ${{ failure.kind }} ${{ steps.check.stdout }}"}
                run: echo "$SEEN" >> log
          on_error: continue
        - run: [sh, -c, "echo $0 >> log", "${{ steps.check.exit_code }}"]
        """
    )
    assert project.log() == ["try", "check command why", "try", "check command why", "try", "4"]


async def test_a_delay_is_kept_in_the_journal_and_a_resumed_run_repeats_no_step(lane, herd, project):
    await lane(
        """
        - run: echo same >> log
        - run: echo same >> log
        - {name: flaky, run: test -e ok, retry: {max: 1, delay: 2h}}
        - run: echo end >> log
        """
    )
    project.write({"ok": ""})
    herd.ahead = 7100
    await herd.run()
    assert project.log() == ["same", "same"]
    herd.ahead = 7300
    await herd.run()
    assert project.log() == ["same", "same", "end"]
    assert herd.performed == [*["run: echo same >> log"] * 2, "flaky", "flaky", "run: echo end >> log"]


async def test_a_condition_is_judged_once_and_a_run_keeps_its_definition(lane, herd, project):
    await lane(
        """
        - if: config.lanes.max == `4`
          steps: [{run: exit 1, on_error: ask}, run: echo inside >> log]
        """
    )
    project.configure(lanes={"max": 1})
    project.pipeline("steps: [run: echo edited >> log]")
    await herd.decide(herd.inbox[0], "answer", "skip")
    assert project.log() == ["inside"]


async def test_null_inside_text_is_an_error_that_names_the_expression(lane, herd):
    await lane("- run: [echo, 'model ${{ work.model }}']")
    assert "work.model is null inside text" in herd.inbox[0].text


async def test_a_command_outlives_the_engine_and_is_found_again(lane, herd, project):
    await lane(
        "- run: echo once >> log; until test -e ok; do sleep 0.05; done\n- run: echo end >> log",
        (project.root / "log").exists,
    )
    await herd.crash()
    project.write({"ok": ""})
    await herd.run()
    assert project.log() == ["once", "end"]


@pytest.mark.parametrize(("idempotent", "asks"), [("false", 1), ("true", 0)])
async def test_after_a_reboot_only_an_idempotent_command_repeats_by_itself(lane, herd, project, idempotent, asks):
    step = f"- {{run: 'echo $$ >> log; test -e ok || exec sleep 100', idempotent: {idempotent}, retry: {{max: 3}}}}"
    await lane(step, lambda: (project.root / "log").exists() and project.log())
    await herd.crash()
    program = psutil.Process(int(project.log()[0]))
    for process in (program.parent(), program):
        process.kill()
    project.write({"ok": ""})
    await herd.run()
    asked = [request for request in herd.inbox if "without a merge" not in request.text]
    assert (len(asked), len(project.log())) == (asks, 2 - asks)


async def test_a_secret_reaches_only_the_step_that_names_it_and_no_file_of_ours(lane, herd, project):
    project.env |= {"GITHUB_TOKEN": "forge-canary", "PREFECT_API_URL": "elsewhere", "PLAIN": "plain"}
    await lane(
        """
        - env: {URL: "https://${{ secrets.KEY }}@host"}
          run: echo $URL >> log; echo $URL; echo $URL | cut -d/ -f3 | cut -d@ -f1 >&2; exit 1
          on_error: continue
        - run: echo "$PLAIN/$KEY/$GITHUB_TOKEN/$PREFECT_API_URL" >> log; exit 1
        """
    )
    assert (herd.lane().state, "secret KEY is not set" in herd.lane().reason) == ("parked", True)
    project.env["KEY"] = "secret-canary"
    await herd.start()
    assert project.log() == ["https://secret-canary@host", "plain///"]
    stored = [file for file in herd.services.home.path.rglob("*") if file.is_file()]
    assert len(stored) > 5 and not [file for file in stored if b"canary" in file.read_bytes()]


async def test_a_broken_config_parks_the_work_until_it_is_mended(lane, herd, project):
    await lane("- {run: exit 1, on_error: ask}\n- run: echo end >> log")
    project.write({".laneherd/config.yaml": "lanes: {maxx: 1}"})
    await herd.decide(herd.inbox[0], "answer", "skip")
    assert (herd.lane().state, 'did you mean "max"' in herd.lane().reason) == ("parked", True)
    project.configure()
    herd.ahead = 61
    await herd.run()
    assert project.log() == ["end"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("- uses: agent.promt", 'lane.yaml:2: unknown step "agent.promt"; did you mean "agent.prompt"?'),
        ("- run: x\n  retries: 3", 'lane.yaml:3: unknown key "retries"; did you mean "retry"?'),
        (
            "- run: echo ${{ work.title }}",
            'lane.yaml:2: an expression inside a shell string is refused; pass the value in "env"',
        ),
        ("- run: [bash, -ec, 'echo ${{ work.title }}']", "lane.yaml:2: an expression inside a shell string"),
        ("- uses: agent.prompt", 'lane.yaml:2: "prompt" is missing'),
        ("- uses: lane.approve\n  with: {at: night}", "lane.yaml:3: \"at\" should be 'publish' or 'merge'"),
        ("- run: [echo, '${{ secrets.KEY }}']", "lane.yaml:2: a secret is written exactly as"),
        ("- run: x\n  if: wrk.title", 'lane.yaml:3: unknown name "wrk"; did you mean "work"?'),
        ("- name: nothing", "lane.yaml:2: a step has exactly one of"),
    ],
)
async def test_a_bad_pipeline_is_refused_before_anything_starts(lane, herd, step, message):
    with pytest.raises(Invalid) as refusal:
        await lane(step)
    assert message in refusal.value.cause
    assert herd.events() == []
