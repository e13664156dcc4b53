import json
import subprocess

import pytest

from laneherd.adapters.project.checkout import Checkout
from laneherd.core.checks.detection import detect_commands
from laneherd.core.setup.guessed_commands import guess_commands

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
        ({"go.mod": "", "Cargo.lock": ""}, {"test": "go test ./... && cargo test --locked"}),
        (UV | {"Makefile": "install:\r\ntest: x\r\n"}, {"install": "uv sync --locked", "test": "make test"}),
        ({"GNUmakefile": "lint test: venv\n"}, {"lint": "make lint", "test": "make test"}),
        ({"Makefile": ".PHONY: test\ntest := 1\nlint ::= 2\n# typecheck:\n\techo test:\ntest-real:"}, {}),
    ],
)
def test_commands_follow_from_the_repositorys_files(files, commands):
    assert detect_commands(files.__contains__, lambda name: files.get(name, "")) == commands


def workspace(test="jest", **more):
    return {"package.json": json.dumps({"workspaces": ["p/*"], "scripts": {"test": test}, **more})}


CARGO = {"Cargo.toml": "[package]\nname = 'a'\n[workspace]\nmembers = ['b']"}
PNPM = {"package.json": '{"scripts": {"test": "jest"}}', "pnpm-workspace.yaml": "packages: [p/*]"}
MEMBERS = "dev = ['pytest']\n[tool.uv.workspace]\nmembers = ['my p/*']\n"
NPM_ALL = "npm run test --workspaces --if-present"


@pytest.mark.parametrize(
    ("files", "test"),
    [
        (CARGO | {"Cargo.lock": ""}, "cargo test --locked --workspace"),
        (CARGO, "cargo test --workspace"),
        ({"go.work": ""}, "go test $(go list -m -f '{{.Path}}/...')"),
        (workspace() | {"package-lock.json": ""}, f"npm run test && {NPM_ALL}"),
        (workspace(), f"npm run test && {NPM_ALL}"),
        (workspace("turbo run test"), "npm run test"),
        (workspace("turbo run test --filter=web"), f"npm run test && {NPM_ALL}"),
        (workspace() | {"yarn.lock": ""}, f"yarn run test && {NPM_ALL}"),
        (workspace(packageManager="yarn@4.1.0") | {"yarn.lock": ""}, "yarn workspaces foreach --all run test"),
        (workspace() | {"bun.lock": ""}, "bun run test && bun run --filter '*' --if-present test"),
        (PNPM | {"pnpm-lock.yaml": ""}, "pnpm run test && pnpm -r --if-present run test"),
        (PNPM, "pnpm run test && pnpm -r --if-present run test"),
        ({"pyproject.toml": MEMBERS, "uv.lock": ""}, "uv run --all-packages pytest"),
        ({"pyproject.toml": MEMBERS}, "uv run --all-packages pytest"),
    ],
)
def test_a_detected_or_guessed_command_covers_the_whole_workspace(files, test):
    def read(name):
        return files.get(name, "")

    assert (detect_commands(files.__contains__, read) | guess_commands(files, read))["test"] == test


@pytest.mark.parametrize(("member", "code"), [(0, 0), (5, 0), (1, 1)])
def test_where_the_root_names_its_tests_each_member_of_a_uv_workspace_gets_a_run(tmp_path, member, code):
    files = {"pyproject.toml": MEMBERS, "uv.lock": "", "pytest.ini": "testpaths = tests"}
    for name, status in {".": 0, "my p/a": member, "my p/b": 0}.items():
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / name / "pyproject.toml").write_text(str(status))
    test = detect_commands(files.__contains__, lambda name: files.get(name, ""))["test"]
    assert (
        subprocess.run(["sh", "-c", f"uv() {{ return $(cat pyproject.toml); }}; {test}"], cwd=tmp_path).returncode
        == code
    )


@pytest.mark.parametrize(
    ("tool", "files"),
    [
        ("npm", workspace() | {"package-lock.json": ""}),
        ("pnpm", PNPM | {"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages:\n  # ours\n  - a\n  - 'p/**'\n"}),
        ("pnpm", PNPM | {"pnpm-lock.yaml": "", "pnpm-workspace.yaml": '"packages":\r\n- &all "p/*"\r\n'}),
    ],
)
def test_a_member_with_the_test_script_of_npm_init_does_not_fail_the_whole_workspace(project, tool, files):
    script = 'echo "Error: no test specified" && exit 1'
    project.write(files | {"p/a/package.json": json.dumps({"scripts": {"test": script}})})
    assert detect_commands(files.__contains__, Checkout(project.root, {}).skim)["test"] == f"{tool} run test"
