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
        ({"yarn.lock": ""}, {"install": "yarn install --frozen-lockfile"}),
        (
            {"yarn.lock": "", "package.json": '{"packageManager": "yarn@1.22.0"}'},
            {"install": "yarn install --frozen-lockfile"},
        ),
        (
            {"yarn.lock": "", "package.json": '{"packageManager": "yarn@4.1.0"}'},
            {"install": "yarn install --immutable"},
        ),
        ({"yarn.lock": "", ".yarnrc.yml": ""}, {"install": "yarn install --immutable"}),
        ({"pnpm-lock.yaml": ""}, {"install": "pnpm install --frozen-lockfile"}),
        ({"bun.lock": ""}, {"install": "bun install --frozen-lockfile"}),
        ({"Cargo.lock": ""}, {"test": "cargo test --locked"}),
        (
            {"poetry.lock": "", "pyproject.toml": "\npytest = '*'"},
            {"install": "poetry install", "test": "poetry run pytest"},
        ),
        ({"package.json": NPM["package.json"], "requirements.txt": "pytest", "Cargo.toml": ""}, {}),
        (UV, {"install": "uv sync --locked", "test": "uv run pytest"}),
        (NPM | UV, {"install": "npm ci && uv sync --locked", "lint": "npm run lint", "test": "uv run pytest"}),
        (UV | {"Makefile": "install:\r\ntest: x\r\n"}, {"install": "uv sync --locked", "test": "make test"}),
        ({"GNUmakefile": "lint test: venv\n"}, {"lint": "make lint", "test": "make test"}),
        ({"Makefile": ".PHONY: test\ntest := 1\nlint ::= 2\n# typecheck:\n\techo test:\ntest-real:"}, {}),
    ],
)
def test_commands_follow_from_the_repositorys_files(files, commands):
    assert detect_commands(files.__contains__, lambda name: files.get(name, "")) == commands
