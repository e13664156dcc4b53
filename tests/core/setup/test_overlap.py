import json

import pytest

from laneherd.core.setup.overlap import without_repeats
from laneherd.core.setup.own_commands import RepositoryFiles

NPM = {"lint": "npm run lint", "typecheck": "npm run typecheck", "test": "npm run test"}
MAKE = {"lint": "make lint", "test": "make test"}
LINT = "lint:\n\truff check src\n"


def left(commands, files):
    return without_repeats(commands, RepositoryFiles(files, lambda name: files.get(name, "")))


def scripts(**own):
    return {"package.json": json.dumps({"scripts": {"lint": "eslint .", "typecheck": "tsc", "test": "jest"} | own})}


@pytest.mark.parametrize(
    ("commands", "files", "off"),
    [
        (NPM, scripts(test="pnpm lint && jest"), ["lint"]),
        (NPM, scripts(test="eslint . && jest"), ["lint"]),
        (NPM, scripts(pretest="npm run -s lint"), ["lint"]),
        (NPM, scripts(test="run-s lint typecheck unit", unit="jest"), ["lint", "typecheck"]),
        (NPM, scripts(test="pnpm run /^test:/", **{"test:types": "tsc"}), ["typecheck"]),
        (NPM, scripts(test="run-p 'test:*'", **{"test:lint": "eslint ."}), ["lint"]),
        (NPM, scripts(lint="eslint . && tsc"), ["typecheck"]),
        (NPM, scripts(test="npm run lint && npm test", lint="cd web && eslint ."), ["lint"]),
        (NPM | {"test": "./ci.sh"}, scripts() | {"ci.sh": "set -eu\nnpm run lint\nnpm test\n"}, ["lint"]),
        (MAKE, {"Makefile": LINT + "test: lint\n\tcd src; pytest"}, ["lint"]),
        (MAKE, {"Makefile": LINT + "test:\n\t@$(MAKE) lint\n\tpytest"}, ["lint"]),
        (MAKE | {"lint": "uv run ruff check --no-fix ."}, {"Makefile": LINT + "test: lint"}, ["lint"]),
        (
            MAKE | {"typecheck": ". .venv/bin/activate && mypy"},
            {"Makefile": "lint:\n\tpython -m mypy ."},
            ["typecheck"],
        ),
    ],
)
def test_a_check_that_another_runs_is_turned_off(commands, files, off):
    assert left(commands, files) == dict.fromkeys(off)


@pytest.mark.parametrize(
    ("commands", "files"),
    [
        (NPM, scripts()),
        (NPM, scripts(test="npm run lint || true && jest")),
        (NPM, scripts(test="npm run lint && echo; jest")),
        (NPM, scripts(test="cd web && npm run lint")),
        (NPM, scripts(test="npm run lint --workspaces")),
        (NPM, scripts(test="eslint src && jest")),
        (NPM, scripts(test="eslint . && jest", lint="eslint . && prettier -c .")),
        (NPM | {"test": "yarn run test"}, scripts(pretest="yarn lint")),
        (NPM | {"test": "./ci.sh"}, scripts() | {"ci.sh": "npm run lint\nnpm test\n"}),
        (MAKE, {"Makefile": LINT + "test:\n\t-$(MAKE) lint\n\tpytest"}),
        (MAKE, {"Makefile": LINT + "ifdef CI\ntest: lint\nendif\ntest:\n\tpytest"}),
        (MAKE | {"lint": "ruff format --check ."}, {"Makefile": "test:\n\truff format ."}),
        (MAKE | {"lint": "ruff check ."}, {"Makefile": "test:\n\t-.venv/bin/ruff check ."}),
        ({"lint": "composer run-script lint", "test": "composer run-script test"}, {}),
    ],
)
def test_a_check_stays_unless_its_failure_is_sure_to_fail_the_other(commands, files):
    assert left(commands, files) == {}


def test_the_part_of_a_check_that_nothing_else_runs_stays():
    commands = NPM | {"lint": "npm run lint && uv run ruff check ."}
    assert left(commands, scripts(test="npm run lint && jest")) == {"lint": "uv run ruff check ."}
