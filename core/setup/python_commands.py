"""The commands of a Python project, in an environment of the worktree's own."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from ..checks.detection import make_commands, makefile, uv_commands
from ..checks.workspaces import toml_table, uv_members, uv_pytest
from .own_commands import RepositoryFiles

ACTIVATE = ". .venv/bin/activate"
_FOR_TESTS = ("dev", "test", "tests", "testing")
_REQUIREMENTS = (
    "requirements.txt",
    *(name.format(x) for x in _FOR_TESTS for name in ("requirements-{}.txt", "requirements_{}.txt")),
    *(name.format(x) for x in _FOR_TESTS for name in ("{}-requirements.txt", "requirements/{}.txt")),
    *(f"{x}/requirements.txt" for x in _FOR_TESTS),
)
_MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", "Pipfile")
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_SETTINGS = {
    "ruff": ("ruff.toml", ".ruff.toml"),
    "flake8": (".flake8",),
    "black": (),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "pyright": ("pyrightconfig.json",),
}
_TOX = {"lint": ("lint", "flake8", "ruff", "style", "pep8"), "typecheck": ("typing", "type", "types", "mypy")}
_CALLS_PYTHON = re.compile(
    r"(?m)^(?:\t[@-]*(?:\w+=\S* )*|\w+ *[:?]?= *)(?:\.venv/bin/)?"
    r"(?:python3?|pytest|py\.test|coverage|tox|ruff|flake8|mypy|pyright)\b"
)
_PYTEST = "pytest(-.+)?"
"""Its plugins bring it along."""


@dataclass(frozen=True)
class _List:
    """Of requirements."""

    kind: str
    """main, extra, group, file, or the tool whose own table it is"""
    name: str
    requirements: Sequence[Any]

    def has(self, tool: str) -> bool:
        return any(re.match(rf"(?i)\s*{tool}(?![\w.-])", each) for each in self.requirements if isinstance(each, str))


def python_commands(repository: RepositoryFiles, is_alone: bool) -> dict[str, str]:
    """`is_alone` says that no other language of the root has tests."""
    tool, lists = toml_table(repository.read("pyproject.toml"), "tool"), list(_lists(repository))
    uv = toml_table(repository.read("pyproject.toml"), "tool", "uv")
    if repository.has("uv.lock"):
        return _uv(repository, lists)
    if repository.has("poetry.lock") or ("poetry" in tool and _names_pytest(repository)):
        return _poetry(repository, lists)
    if repository.has("pdm.lock") or any(each.kind == "pdm" for each in lists):
        return _pdm(repository, lists)
    if uv.keys() & {"workspace", "sources", "dev-dependencies"}:
        return _uv(repository, lists)
    if repository.has("Pipfile"):
        install = "pipenv sync --dev" if repository.has("Pipfile.lock") else "pipenv install --dev --skip-lock"
        return {"install": install} | _checks(repository, [each for each in lists if each.kind == "pipenv"], "pipenv")
    # A few scripts beside another language's code are no project.
    has_tests = repository.has("manage.py") or _tests(repository.files)[0]
    if not (is_alone or (has_tests and repository.has(*_MANIFESTS))):
        return {}
    return _pip(repository, [each for each in lists if each.kind in ("main", "extra", "group", "file")])


def _uv(repository: RepositoryFiles, lists: Sequence[_List]) -> dict[str, str]:
    lists = [each for each in lists if each.kind in ("main", "extra", "group")]
    groups = toml_table(repository.read("pyproject.toml"), "tool", "uv").get("default-groups", ["dev"])
    usual = [each for each in lists if each.kind == "group" and (groups == "all" or each.name in _items(groups))]
    found = uv_commands(repository.read, *(["--locked"] if repository.has("uv.lock") else []))
    options = [word for each in _further(repository, lists, usual) for word in (f"--{each.kind}", each.name)]
    checks = _checks(repository, lists, "uv")
    if "test" not in checks | found and _tests(repository.files)[0]:
        checks["test"] = "uv run --with pytest pytest"
    elif uv_members(repository.read) and checks.get("test") == "uv run pytest":
        checks["test"] = uv_pytest(repository.read)
    return found | checks | {"install": f"{found['install']} {shlex.join(options)}".strip()}


def _poetry(repository: RepositoryFiles, lists: Sequence[_List]) -> dict[str, str]:
    lists = [each for each in lists if each.kind in ("main", "extra", "group", "poetry")]
    pyproject = repository.read("pyproject.toml")
    groups = [each for each in lists if each.kind in ("group", "poetry")]
    usual = [each for each in groups if not toml_table(pyproject, "tool", "poetry", "group", each.name).get("optional")]
    further = _further(repository, lists, usual)
    options = [word for each in further for word in ("--extras" if each.kind == "extra" else "--with", each.name)]
    return {"install": shlex.join(["poetry", "install", *options])} | _checks(repository, lists, "poetry")


def _pdm(repository: RepositoryFiles, lists: Sequence[_List]) -> dict[str, str]:
    lists = [each for each in lists if each.kind in ("main", "extra", "group", "pdm")]
    further = _further(repository, lists, [each for each in lists if each.kind != "extra"])
    options = [word for each in further for word in ("--group", each.name)]
    install = shlex.join(["pdm", "install", "--frozen-lockfile", *options])
    return {"install": install} | _checks(repository, lists, "pdm")


def _pip(repository: RepositoryFiles, lists: Sequence[_List]) -> dict[str, str]:
    # Where the project lists nothing, its Makefile counts on what the owner has installed.
    serves_make = _make_needs_an_environment(repository) and repository.has(*_MANIFESTS, *_REQUIREMENTS)
    if "test" in make_commands(repository.read) and not serves_make:
        return {}
    chosen = [each for each in lists if each.name in (*_FOR_TESTS, *_REQUIREMENTS)]
    chosen += _further(repository, lists, chosen)
    files, groups, extras = ([each.name for each in chosen if each.kind == kind] for kind in ("file", "group", "extra"))
    # With one hash, pip wants them for everything that the same command installs.
    hashed = [name for name in files if "--hash=" in repository.read(name)]
    wanted = [word for name in files if name not in hashed for word in ("-r", name)] + _own_package(repository, extras)
    wanted += [word for name in groups for word in ("--group", name)]
    runner, lines = _runner(repository, lists, installs_something=bool(wanted or hashed))
    checks = {kind: f"{ACTIVATE} && {line}" for kind, line in lines.items()} | _checks(repository, lists, None)
    installs = [*(["-r", name] for name in hashed), *filter(None, [wanted + runner])]
    is_project = toml_table(repository.read("pyproject.toml"), "project") or repository.has("setup.py")
    if not (installs and (is_project or checks or files)):
        return {}
    # The pip that comes with Python may be too old for --group.
    steps = ["python3 -m venv .venv --upgrade-deps" if groups else "python3 -m venv .venv", *repository.hiding(".venv")]
    steps += [shlex.join([".venv/bin/pip", "install", "-q", *words]) for words in installs]
    return {"install": " && ".join(steps)} | checks


def _runner(
    repository: RepositoryFiles, lists: Sequence[_List], installs_something: bool
) -> tuple[list[str], dict[str, str]]:
    """What pip has to add to run the tests, and the commands of that."""
    python = "python" if repository.ignores("x/__pycache__/x.pyc") else "python -B"
    tox, is_named = _tox_environments(repository), _names_pytest(repository)
    # Only tox knows what the tests need.
    if tox is not None and not (any(each.has(_PYTEST) for each in lists) or "pytest" in makefile(repository.read)):
        names = {kind: next((name for name in usual if name in tox), None) for kind, usual in _TOX.items()}
        return ["tox"], {kind: f"tox -e {name}" for kind, name in (names | {"test": "py"}).items() if name}
    if repository.has("manage.py") and not is_named:
        return [], {"test": f"{python} manage.py test"}
    own, of_packages = _tests(repository.files)
    # A package's tests need its dependencies, and only what the root installs could bring those.
    if (is_named or own) and (installs_something or not of_packages):
        return ["pytest"], {"test": f"{python} -m pytest"}
    return [], {}


def _checks(repository: RepositoryFiles, lists: Sequence[_List], manager: str | None) -> dict[str, str]:
    """Without a manager, the tests are left to the caller, unless the Makefile has them."""
    found: dict[str, list[str]] = {}
    for kind, _, line in _linters(repository, lists):
        found.setdefault(kind, []).append(line)
    if manager and any(each.has(_PYTEST) for each in lists):
        found["test"] = ["pytest"]
    elif manager and repository.has("manage.py"):
        found["test"] = ["python manage.py test"]
    if _make_needs_an_environment(repository):
        found |= {kind: [line] for kind, line in make_commands(repository.read).items()}
    if manager:
        return {kind: " && ".join(f"{manager} run {line}" for line in lines) for kind, lines in found.items()}
    return {kind: " && ".join([ACTIVATE, *lines]) for kind, lines in found.items()}


def _linters(repository: RepositoryFiles, lists: Sequence[_List]) -> Iterator[tuple[str, str, str]]:
    """The kind, the tool and its command. One that the project does not install has no version that it passes."""
    pyproject = repository.read("pyproject.toml")
    sections = f"{repository.read('setup.cfg')}\n{repository.read('tox.ini')}"

    def is_used(tool: str) -> bool:
        has_settings = repository.has(*_SETTINGS[tool]) or tool in toml_table(pyproject, "tool")
        is_meant = repository.means_to_pass(tool, has_settings or f"[{tool}]" in sections)
        return is_meant and any(each.has(tool) for each in lists)

    if is_used("ruff"):
        # A project that runs only the formatter has not promised to pass the rules.
        if repository.runs("ruff(?! format)") or not repository.runs("ruff"):
            # With `fix = true` in its settings, it would mend the files and pass.
            line = repository.plain_run("ruff check") or "ruff check ."
            yield "lint", "ruff", line if "--no-fix" in line else line.replace("check", "check --no-fix", 1)
        if line := repository.plain_run("ruff format(?=.* --(?:check|diff))"):
            yield "lint", "ruff", line
    elif is_used("flake8"):
        yield "lint", "flake8", f"{repository.plain_run('flake8') or 'flake8'} --extend-exclude .venv"
    if is_used("black") and (line := repository.plain_run("black(?=.* --check)")):
        yield "lint", "black", line
    if is_used("mypy"):
        yield "typecheck", "mypy", repository.plain_run("mypy") or shlex.join(["mypy", *_mypy_paths(repository)])
    elif is_used("pyright"):
        yield "typecheck", "pyright", repository.plain_run("pyright") or "pyright"


def _mypy_paths(repository: RepositoryFiles) -> list[str]:
    """None where its settings have them. Tests and scripts are often left untyped."""
    ini = "\n".join(map(repository.read, [*_SETTINGS["mypy"], "setup.cfg"])).partition("[mypy]")[2].partition("\n[")[0]
    keys = {*toml_table(repository.read("pyproject.toml"), "tool", "mypy"), *re.findall(r"(?m)^\w+", ini)}
    if keys & {"files", "packages", "modules"}:
        return []
    if repository.named(r"src/.*\.py"):
        return ["src"]
    packages = repository.named(r"(?!(?:tests?|docs|examples|benchmarks|scripts)/)\w+/__init__\.py")
    return [file.partition("/")[0] for file in packages] or ["."]


def _further(repository: RepositoryFiles, lists: Sequence[_List], usual: Sequence[_List]) -> list[_List]:
    """Those that have to be installed beside the usual ones, for the tools that the checks run."""
    further: list[_List] = []
    usual = [*usual, *(each for each in lists if each.kind == "main")]
    for tool in (_PYTEST, *(tool for _, tool, _ in _linters(repository, lists))):
        if not any(each.has(tool) for each in (*usual, *further)):
            further += sorted((each for each in lists if each.has(tool)), key=lambda x: x.name not in _FOR_TESTS)[:1]
    return further


def _lists(repository: RepositoryFiles) -> Iterator[_List]:
    pyproject = repository.read("pyproject.toml")
    yield _List("main", "", _items(toml_table(pyproject, "project").get("dependencies")))
    yield _List("main", "", _items(toml_table(pyproject, "tool", "uv").get("dev-dependencies")))
    for kind, place in (
        ("group", ("dependency-groups",)),
        ("extra", ("project", "optional-dependencies")),
        ("pdm", ("tool", "pdm", "dev-dependencies")),
    ):
        yield from (_List(kind, name, _items(each)) for name, each in toml_table(pyproject, *place).items())
    for table in ("dependencies", "dev-dependencies"):
        yield _List("poetry", "", [*toml_table(pyproject, "tool", "poetry", table)])
    for name in toml_table(pyproject, "tool", "poetry", "group"):
        yield _List("poetry", name, [*toml_table(pyproject, "tool", "poetry", "group", name, "dependencies")])
    for table in ("packages", "dev-packages"):
        yield _List("pipenv", "", [*toml_table(repository.read("Pipfile"), table)])
    extras = repository.read("setup.cfg").partition("[options.extras_require]")[2].partition("\n[")[0]
    for name, lines in re.findall(r"(?m)^([\w-]+) *=(.*(?:\n[ \t].*)*)", extras):
        yield _List("extra", name, lines.splitlines())
    extras = repository.read("setup.py").partition("extras_require")[2].partition("}")[0]
    for name, items in re.findall(r"""["']([\w-]+)["']\s*:([^:]*)(?=["'][\w-]+["']\s*:|\Z)""", extras):
        yield _List("extra", name, re.split(r"""["']""", items))
    files = [
        *filter(repository.has, _REQUIREMENTS),
        *repository.named(r"([\w-]*requirements[\w-]*|requirements/[\w-]+)\.txt"),
    ]
    yield from (_List("file", name, repository.read(name).splitlines()) for name in dict.fromkeys(files))


def _items(found: Any) -> list[Any]:
    return cast(list[Any], found) if isinstance(found, list) else []


def _names_pytest(repository: RepositoryFiles) -> bool:
    settings = "\n".join(map(repository.read, ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", *_REQUIREMENTS]))
    return repository.has("pytest.ini") or re.search(r"\bpytest\b", settings) is not None


def _make_needs_an_environment(repository: RepositoryFiles) -> bool:
    """It calls Python's tools, and makes no environment for them."""
    text = makefile(repository.read)
    return bool(_CALLS_PYTHON.search(text)) and not re.search(r"-m venv|uv venv|virtualenv", text)


def _tox_environments(repository: RepositoryFiles) -> Collection[str] | None:
    """None unless tox has commands for the tests."""
    ini = repository.read("tox.ini")
    if re.search(r"(?m)^commands *=", ini.partition("[testenv]")[2].partition("\n[")[0]):
        return re.findall(r"(?m)^\[testenv:([\w-]+)\]", ini)
    toml = toml_table(repository.read("tox.toml")) or toml_table(repository.read("pyproject.toml"), "tool", "tox")
    base, named = toml.get("env_run_base"), toml.get("env")
    if isinstance(base, dict) and "commands" in base:
        return cast(dict[str, Any], named) if isinstance(named, dict) else ()
    return None


def _tests(files: Collection[str]) -> tuple[bool, bool]:
    """Whether the root has some, and whether a folder with a manifest of its own has."""
    nested = (file.rpartition("/") for file in files if "/" in file and file not in _REQUIREMENTS)
    homes = tuple(f"{home}/" for home, _, name in nested if name in _MANIFESTS)
    inside = {file.startswith(homes) for file in files if _TEST_FILE.search(file)}
    return False in inside, True in inside


def _own_package(repository: RepositoryFiles, extras: Sequence[str]) -> list[str]:
    pyproject = repository.read("pyproject.toml")
    project = toml_table(pyproject, "project")
    is_built = repository.has("setup.py") or "build-system" in toml_table(pyproject)
    if is_built or (project and repository.named(r"src/.*\.py")):
        return ["-e", f".[{','.join(extras)}]" if extras else "."]
    # An application, which setuptools refuses to build as soon as it has two folders.
    optional = toml_table(pyproject, "project", "optional-dependencies")
    lists = [project.get("dependencies"), *map(optional.get, extras)]
    return [str(each) for some in lists for each in _items(some) if each != "pytest"]
