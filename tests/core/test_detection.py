import pytest

from laneherd.core.detection import detect_commands

NPM = {"package-lock.json": "", "package.json": '{"scripts": {"lint": "eslint", "test": "echo no test specified"}}'}
UV = {"uv.lock": "", "pyproject.toml": 'dev = ["pytest>=8"]'}


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({}, {}),
        ({"go.mod": ""}, {"test": "go test ./..."}),
        (NPM, {"install": "npm ci", "lint": "npm run lint"}),
        (NPM | {"package.json": "{broken"}, {"install": "npm ci"}),
        (NPM | {"package.json": "[" * 100_000}, {"install": "npm ci"}),
        (UV, {"install": "uv sync --locked", "test": "uv run pytest"}),
        (NPM | UV, {"install": "npm ci && uv sync --locked", "lint": "npm run lint", "test": "uv run pytest"}),
        (UV | {"Makefile": "install:\r\ntest: x\r\n"}, {"install": "uv sync --locked", "test": "make test"}),
        ({"GNUmakefile": "lint test: venv\n"}, {"lint": "make lint", "test": "make test"}),
        ({"Makefile": ".PHONY: test\ntest := 1\nlint ::= 2\n# typecheck:\n\techo test:\ntest-real:"}, {}),
    ],
)
def test_commands_follow_from_the_repositorys_files(files, commands):
    assert detect_commands(files.__contains__, lambda name: files.get(name, "")) == commands
