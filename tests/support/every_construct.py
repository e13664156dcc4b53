"""A pipeline that uses each construct, and what it must have done however often it was disturbed."""

import json
from pathlib import Path

OUTPUTS = {"each": ["a", "b"], "rounds": 2, "called": "hello", "rest": ["blue", 201, 1, "timeout"]}


def set_up(project):
    project.pipeline(Path(__file__).with_suffix(".yaml").read_text(), "all")
    project.pipeline(
        "outputs: {said: '${{ steps.a.stdout }}'}\nsteps: [{id: a, run: echo hello | tee -a log}]", "called"
    )
    project.script("""print('{"n": 1}')""")


def assert_each_effect_once(project, site, outputs, kinds):
    """`kinds` are those of the run's events."""
    assert outputs == OUTPUTS
    assert sorted(project.log()[:2]) == ["each a", "each b"]
    assert project.log()[2:] == ["round", "round", "try", "repair", "try", "hello", "closed"]
    assert (len(site.asked), len(project.prompts())) == (1, 1)
    assert kinds == [
        "request.question",
        "decision.answered",
        "run.report",
        "request.approval",
        "decision.approved",
        "agent.finished",
        "run.completed",
    ]


def assert_it_ended_well(engine, project, site):
    outputs = engine.job(project, "all", "completed")["outputs"]
    kinds = []
    while "run.completed" not in kinds:
        report = engine.run("watch", "--all", "--json", cwd=project.root).stdout
        kinds += [json.loads(line)["kind"] for line in report.splitlines()]
    assert_each_effect_once(project, site, outputs, kinds)
