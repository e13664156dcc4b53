"""`start` from the command line, while it proves the base branch."""

import signal

import pytest

from support.engine import eventually
from support.project import plan_text


@pytest.fixture
def project(project):
    project.commit({"PLAN.md": plan_text(1), "shed.py": "", ".gitignore": ".laneherd/\n.env\n"})
    project.write({".env": "KEY=1\n"})
    return project


def test_start_names_the_ignored_file_and_passes_once_it_is_copied(engine, project):
    commands = {"install": "true", "test": ". ./.env"}
    project.configure(commands=commands)
    refused = engine.run("start", cwd=project.root, code=1)
    assert "install: it passes in a fresh worktree of main" in refused.stdout
    assert ("lanes.copy: [.env]" in refused.stderr, project.prompts()) == (True, [])
    project.configure(commands=commands, lanes={"copy": [".env"]})
    started = engine.json("start", "--wait", cwd=project.root)
    assert ([each["topic"] for each in started["proof"]], started["state"]) == (["install", "test"], "done")


def test_a_user_who_leaves_meanwhile_gets_the_failure_as_a_request(engine, project):
    waits = f"touch {project.stage}/began; until test -e {project.stage}/go; do sleep 0.05; done; test -e bed1"
    project.configure(commands={"test": waits})
    # A shell has its background jobs ignore SIGINT. A child inherits that, but not a handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with engine.spawn("start", cwd=project.root) as start:
        eventually((project.stage / "began").exists)
        start.send_signal(signal.SIGINT)
        assert "Traceback" not in start.communicate()[1]
    project.release()
    assert ("--red-base" in engine.request(project, "failure")["text"], project.prompts()) == (True, [])
    engine.run("start", "--red-base", "--wait", cwd=project.root)


def test_validate_names_a_program_that_is_not_installed(engine, project):
    project.configure(commands={"install": "no-such-uv sync"})
    done = engine.run("validate", cwd=project.root)
    assert "commands.install cannot run: no-such-uv is not installed" in done.stdout + done.stderr
