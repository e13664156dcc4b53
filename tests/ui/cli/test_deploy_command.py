import json

import pytest
import yaml
from typer.testing import CliRunner

from laneherd.core.errors import Refusal
from laneherd.ui.cli.app import app


@pytest.fixture
def export(project, monkeypatch):
    monkeypatch.chdir(project.root)
    for name, value in (project.env | {"API_KEY": "hunter2"}).items():
        monkeypatch.setenv(name, value)
    project.write({".git/laneherd-id": "3f2a00000000\n"})
    project.pipeline("steps: [{run: make, env: {KEY: '${{ secrets.API_KEY }}'}}]", "Night build")
    return lambda *args: CliRunner().invoke(app, ["deploy", *args], catch_exceptions=False)


def test_sources_and_pipelines_without_lane_steps_are_exported(project, export):
    project.source(
        command=["cat", "tickets.json"], map={"id": "id", "updated_at": "title", "title": "title"}, every="2m"
    )
    project.pipeline("steps: [{uses: worktree.open}]")
    told = json.loads(export("--export", "--json", "--pool", "far", "--root", "/srv/garden").stdout)
    assert told["deployments"] == ["stock-source/garden-3f2a.tickets", "stock-pipeline/garden-3f2a.night-build"]
    assert told["left_out"] == [{"name": "lane", "reason": "worktree.open needs a lane"}]
    text = (project.root / "prefect.yaml").read_text()
    source, pipeline = yaml.safe_load(text)["deployments"]
    assert (source["schedules"], pipeline["schedules"]) == ([{"interval": 120}], [])
    assert pipeline["parameters"] == {"project": "3f2a00000000", "root": "/srv/garden", "pipeline": "Night build"}
    assert pipeline["work_pool"] == {"name": "far"} and "hunter2" not in text


def test_only_its_own_unedited_file_is_replaced(project, export):
    assert "is created" in export("--export").stdout
    assert "is updated" in export("--export", "--pool", "far").stdout
    file = project.root / "prefect.yaml"
    for own in (file.read_text().replace("far", "near"), file.read_text() + "name: mine\n", "name: mine\n", ""):
        file.write_text(own)
        with pytest.raises(Refusal, match="is left alone"):
            export("--export")
        assert file.read_text() == own
    assert "stock.yaml is created" in export("--export", "--out", "deploy/stock.yaml").stdout


@pytest.mark.parametrize("args", [[], ["--export", "--pool", "laneherd"], ["--export", "--root", "here"]])
def test_wrong_usage(export, args):
    assert export(*args).exit_code == 2


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda project: (project.root / ".git/laneherd-id").unlink(), "does not know this project"),
        (lambda project: (project.root / ".laneherd/pipelines/Night build.yaml").unlink(), "has no source"),
        (lambda project: project.source(comand=["x"]), "comand"),
        (lambda project: project.pipeline("steps: [{run: make}]", "{{ a }}"), "as a template"),
    ],
)
def test_a_refusal_writes_nothing(project, export, spoil, cause):
    spoil(project)
    with pytest.raises(Refusal, match=cause):
        export("--export")
    assert not (project.root / "prefect.yaml").exists()


def test_with_a_shared_journal_the_project_has_its_id_there(project, export, tmp_path, monkeypatch):
    shared = {"prefect_url": "http://prefect", "journal_url": "postgresql://db/herd"}
    project.write({"laneherd/config.yaml": json.dumps({"shared": shared})}, tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    project.write({".git/laneherd-shared-id": "77bb00000000\n"})
    export("--export")
    [pipeline] = yaml.safe_load((project.root / "prefect.yaml").read_text())["deployments"]
    assert pipeline["parameters"]["project"] == "77bb00000000"
