import json
import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator

from laneherd.adapters.project.files import BUILT_IN_PIPELINES
from laneherd.core.documents.yaml_file import read_yaml
from laneherd.engine.projects.schemas import config_schema, pipeline_schema, source_schema, tracker_schema
from laneherd.engine.steps.catalog import known_steps
from laneherd.ui.cli.commands.catalog import eject
from support.engine import Engine

SCHEMAS = {
    "pipeline": pipeline_schema(known_steps()),
    "config": config_schema(),
    "source": source_schema(),
    "tracker": tracker_schema(),
}


@pytest.fixture
def laneherd(project, tmp_path):
    """With no engine."""
    return lambda *args, **how: Engine(tmp_path / "home", project.env).run(*args, cwd=project.root, **how)


def test_schema_prints_one_schema_or_all(laneherd):
    assert json.loads(laneherd("schema", "--json").stdout) == SCHEMAS
    assert json.loads(laneherd("schema", "config").stdout) == SCHEMAS["config"]
    for schema in SCHEMAS.values():
        Draft202012Validator.check_schema(schema)


@pytest.mark.parametrize(
    ("format", "text", "valid"),
    [
        ("pipeline", "steps: [{run: [sleep, 1], timeout: 1h30m, env: {A: true}}]\nbudget: {tokens: 500k}", True),
        ("pipeline", "steps: [{uses: agent.prompt, with: {prompt: x, fresh: '${{ lane.last }}'}}]", True),
        ("pipeline", "steps: [{uses: lane.approve, with: {at: '${{ inputs.stage }}'}}]", True),
        ("pipeline", "steps: [{uses: agent.prompt, with: {prompt: x, fresh: maybe}}]", False),
        ("pipeline", "steps: [{uses: agent.prompt, with: {prompt: x, frsh: true}}]", False),
        ("pipeline", "steps: [{uses: agent.prompt}]", False),
        ("pipeline", "steps: [{uses: agent.promt}]", False),
        ("pipeline", "steps: [{steps: [{run: x, retries: 1}]}]", False),
        ("pipeline", "steps: [{run: x, timeout: 30}]", False),
        ("pipeline", "steps: [{run: x, steps: []}]", False),
        ("config", "watch: {every: 2m}\nlanes:\nagents: {profiles: {claude: {model: opus}}}", True),
        ("config", "watch: {every: 60}", False),
        ("config", "lanes: {mx: 2}", False),
    ],
)
def test_the_schema_takes_what_people_write_and_no_misspelling(format, text, valid):
    assert Draft202012Validator(SCHEMAS[format]).is_valid(read_yaml(text, "f").data) == valid


def test_steps_lists_every_step_and_describes_one(laneherd):
    listed = {step["name"]: step for step in json.loads(laneherd("steps", "--json").stdout)}
    assert set(listed) == {"run", *known_steps()}
    assert "json" in [value["name"] for value in listed["run"]["yields"]]
    assert "`publish`" in laneherd("steps", "lane.approve").stdout
    assert 'did you mean "pr.publish"' in laneherd("steps", "pr.publsh", code=1).stderr


def test_eject_copies_a_built_in_and_never_overwrites(laneherd, project):
    copy = project.root / ".laneherd/pipelines/lane.yaml"
    assert "trigger" not in laneherd("eject", "lane").stdout
    assert copy.read_bytes() == (BUILT_IN_PIPELINES / "lane.yaml").read_bytes()
    copy.write_text("ours")
    assert "exists already" in laneherd("eject", "lane", code=1).stderr and copy.read_text() == "ours"
    copy.rename(copy.with_suffix(".yml"))
    assert "lane.yml exists already" in laneherd("eject", "lane", code=1).stderr
    assert 'did you mean "lane"' in laneherd("eject", "lame", code=1).stderr


def test_eject_says_when_the_copy_has_triggers(project, tmp_path, monkeypatch, capsys):
    (tmp_path / "timed.yaml").write_text("triggers: [interval: 1h]\nsteps: [run: x]")
    monkeypatch.setattr("laneherd.adapters.project.checkout.BUILT_IN_PIPELINES", tmp_path)
    monkeypatch.chdir(project.root)
    eject("timed")
    assert "triggers (interval) will now fire" in capsys.readouterr().out


def test_describing_the_steps_loads_no_prefect():
    code = "import sys, laneherd.ui.cli.step_reference; print('prefect' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
