import ast
import subprocess
import sys
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["ui", "deployments", "flows", "tasks", "engine", "sources", "adapters", "journal", "core"]
ENGINE = [
    *(
        "doctor",
        "setup",
        "history",
        "hosts",
        "boards",
        "projects",
        "webhooks",
        "sources",
        "inbox",
        "merge",
        "tickets",
        "runs",
    ),
    *("forge", "agents", "lanes", "steps"),
]
PURE = {
    *("__future__", "bisect", "collections", "contextlib", "dataclasses", "difflib", "enum", "functools", "graphlib"),
    *("hashlib", "heapq", "html", "itertools", "json", "math", "posixpath", "re", "string", "textwrap", "typing"),
    *("unicodedata", "urllib.parse", "zlib", "pathlib.PurePosixPath", "laneherd.core"),
    *("shlex", "types", "datetime", "fnmatch", "zoneinfo", "tzlocal", "cronsim", "jsonschema", "referencing"),
    *("jmespath", "markdown_it", "mdit_py_plugins", "pathspec", "pydantic", "pydantic_core", "tomllib", "yaml"),
    *("plistlib", "hmac", "binascii", "ipaddress", "tomli_w"),
}


def package_of(file):
    return ".".join(["laneherd", *file.parent.relative_to(ROOT).parts])


def imports(layer):
    """Each file with each dotted name that it imports, also inside functions."""
    for file in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((file.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package_of(file))
                yield from ((file.name, f"{module}.{alias.name}") for alias in node.names)


def within(name, packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_only_down(layer):
    above = [f"laneherd.{name}" for name in LAYERS[: LAYERS.index(layer)]]
    assert [(file, name) for file, name in imports(layer) if within(name, above)] == []


@pytest.mark.parametrize("package", ENGINE)
def test_the_packages_of_the_engine_import_only_down(package):
    assert {file.parent.name for file in ROOT.glob("engine/*/__init__.py")} == set(ENGINE)
    above = [f"laneherd.engine.{name}" for name in ENGINE[: ENGINE.index(package)]]
    assert [(file, name) for file, name in imports(f"engine/{package}") if within(name, above)] == []


def test_only_the_journal_knows_its_database():
    libraries = ("sqlalchemy", "alembic", "sqlite3", "psycopg")
    inner = [f"laneherd.journal.db.{name}" for name in ("postgres", "postgres_types", "rows", "sqlite", "store")]
    outside = [layer for layer in LAYERS if layer != "journal"]
    found = {file for layer in outside for file, name in imports(layer) if within(name, [*libraries, *inner])}
    # That one works on Prefect's database.
    assert found == {"server_app.py"}
    files = [*ROOT.glob("journal/*.py"), *(file for layer in outside for file in (ROOT / layer).rglob("*.py"))]
    assert [file.name for file in files if "tx.connection" in file.read_text()] == []


def test_core_imports_nothing_that_does_io():
    found = list(imports("core"))
    assert ("gate.py", "laneherd.core.checks.result.Check") in found
    assert [(file, name) for file, name in found if not within(name, PURE)] == []


def test_the_command_line_and_the_steps_load_no_prefect():
    code = (
        "import sys, typer.main, laneherd.ui.cli.app, laneherd.engine.doctor.examination;"
        "import laneherd.engine.steps.catalog;"
        "dict(typer.main.get_command(laneherd.ui.cli.app.app).commands); print('prefect' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize("command", ["status", "ask Why?", "approve 1", "watch", "hold", "agent list", "--help"])
def test_a_command_that_only_calls_the_engine_loads_no_slow_library(command, tmp_path):
    argv = [sys.executable, "-X", "importtime", "-P", "-m", "laneherd", *command.split()]
    done = subprocess.run(argv, env={"LANEHERD_HOME": str(tmp_path)}, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "laneherd.ui.cli.client" in loaded and not loaded & {"httpx", "sqlalchemy", "yaml", "rich", "asyncio"}


def test_every_source_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    tops = {file.parent.name for file in ROOT.glob("*/__init__.py")} - {"recipes"}
    assert tops <= set(LAYERS)
    packages = {package_of(file) for layer in LAYERS for file in (ROOT / layer).rglob("*.py")}
    assert set(listed) == {"laneherd", "laneherd.recipes", *packages}


def calls(layer):
    """Each file with each call in it."""
    for file in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Call):
                yield str(file.relative_to(ROOT)), node


def test_ui_writes_nothing_to_the_journal():
    """Only a transaction from `Journal.write` commits."""

    def writers(layer):
        return {file for file, call in calls(layer) if ast.unparse(call.func).lower().endswith("journal.write")}

    assert "engine/inbox/decide.py" in writers("engine")
    assert writers("ui") == set()


def test_one_module_opens_requests_and_changes_their_state():
    def is_a_move(call):
        name, keywords = ast.unparse(call.func), {keyword.arg for keyword in call.keywords}
        opens = name.endswith(("tx.requests.add", "tx.requests.put"))
        return opens or (name.endswith("tx.requests.update") and keywords & {"state", "decided_by", None})

    assert {file for layer in LAYERS for file, call in calls(layer) if is_a_move(call)} == {"journal/requests.py"}
