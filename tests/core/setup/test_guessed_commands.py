import pytest

from laneherd.core.setup.guessed_commands import guess_commands

IGNORING = {".gitignore": "node_modules/\r\n.venv\r\n__pycache__/\r\n"}
NODE = {"package.json": '{"scripts": {"test": "vitest"}}'}
PIP = "python3 -m venv .venv && .venv/bin/pip install -q "
PYTEST = ".venv/bin/python -m pytest"


def guess(files):
    return guess_commands(files, lambda name: files.get(name, ""))


@pytest.mark.parametrize(
    ("files", "install", "test"),
    [
        ({}, None, None),
        ({"tool.py": "", "pyproject.toml": "[tool.ruff]"}, None, None),
        (NODE, "npm install --no-package-lock", "npm run test"),
        (NODE | {"package-lock.json": ""}, None, None),
        (NODE | {"tools/test_x.py": ""}, "npm install --no-package-lock", "npm run test"),
        (NODE | {"Makefile": "test:"}, "npm install --no-package-lock", None),
        ({"package.json": '{"packageManager": "pnpm@9.0.0"}'}, "pnpm install --no-lockfile", None),
        ({"package.json": '{"packageManager": "yarn@4.0.0"}'}, "yarn install --no-immutable", None),
        ({"Cargo.toml": ""}, None, "cargo test"),
        ({"Cargo.toml": "", "Cargo.lock": ""}, None, None),
        ({"test_a.py": "", "pyproject.toml": "[broken"}, PIP + "pytest", PYTEST),
        ({"requirements.txt": "flask"}, PIP + "-r requirements.txt", None),
        ({"requirements/dev.txt": "pytest"}, PIP + "-r requirements/dev.txt pytest", PYTEST),
        ({"requirements.txt": "pytest", "Makefile": "test:"}, None, None),
        ({"requirements.txt": "pytest", "uv.lock": ""}, None, None),
        ({"requirements.txt": "", "manage.py": ""}, PIP + "-r requirements.txt", ".venv/bin/python manage.py test"),
        ({"setup.py": "", "tests/a_test.py": ""}, PIP + "-e . pytest", PYTEST),
        (
            {"pyproject.toml": "[build-system]\n[project.optional-dependencies]\ntest = ['pytest']\ndocs = []"},
            PIP + "-e '.[test]' pytest",
            PYTEST,
        ),
        ({"pyproject.toml": "[project]\ndependencies = ['six>=1', 'pytest']"}, PIP + "'six>=1' pytest", PYTEST),
        (
            {"pyproject.toml": "[dependency-groups]\ndev = ['pytest']"},
            "python3 -m venv .venv --upgrade-deps && .venv/bin/pip install -q --group dev pytest",
            PYTEST,
        ),
        ({"pyproject.toml": "[tool.poetry.dependencies]\npytest = '*'"}, "poetry install", "poetry run pytest"),
        ({"api/pyproject.toml": "", "api/tests/test_a.py": "", "web/package.json": ""}, None, None),
        ({"pytest.ini": "", "api/requirements.txt": "", "api/test_a.py": ""}, None, None),
        ({"requirements.txt": "ruff", "api/setup.py": "", "api/test_a.py": ""}, PIP + "-r requirements.txt", None),
        ({"tests/requirements.txt": "", "tests/test_a.py": ""}, PIP + "-r tests/requirements.txt pytest", PYTEST),
        ({"package-lock.json": "", "test_a.py": ""}, f"npm ci && {PIP}pytest", PYTEST),
    ],
)
def test_only_what_no_lock_file_says_is_guessed(files, install, test):
    assert guess(IGNORING | files) == {name: line for name, line in {"install": install, "test": test}.items() if line}


def test_what_git_does_not_ignore_is_kept_out_of_a_lanes_commit():
    assert guess(NODE)["install"].endswith("echo '*' > node_modules/.gitignore")
    python = guess({"test_a.py": ""})
    assert "echo '*' > .venv/.gitignore" in python["install"] and " -B " in python["test"]
