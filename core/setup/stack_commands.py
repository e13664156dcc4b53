"""The usual commands of each stack but Python."""

import re
import shlex

from ..checks.detection import NODE_LOCKS, go_commands, locked_node_commands, script_commands
from ..checks.workspaces import cargo_test, is_berry, json_object, node_script, package_scripts
from .own_commands import RepositoryFiles

_WITHOUT_LOCK = {
    "npm": "npm install --no-package-lock",
    "pnpm": "pnpm install --no-lockfile",
    "yarn": "yarn install --no-lockfile",
    "bun": "bun install --no-save",
}
_TYPE_SCRIPTS = ("type-check", "check-types", "check:types", "types:check", "lint:types", "test:types")


def go(repository: RepositoryFiles) -> dict[str, str]:
    found = go_commands(repository.has)
    return found and found | _given(lint=repository.plain_run("go vet"))


def cargo(repository: RepositoryFiles) -> dict[str, str]:
    if not repository.has("Cargo.toml", "Cargo.lock"):
        return {}
    is_pinned = re.search(
        r"\d\.\d|nightly-\d", repository.read("rust-toolchain.toml") or repository.read("rust-toolchain")
    )
    # Each release of clippy has new rules, and rustfmt's settings may be ones that only a nightly knows.
    is_plain = not repository.has("rustfmt.toml", ".rustfmt.toml")
    lines = [
        repository.plain_run("cargo fmt(?=.* --check)") if is_pinned or is_plain else None,
        repository.plain_run("cargo clippy") if is_pinned else None,
    ]
    test = cargo_test(repository.read, *(["--locked"] if repository.has("Cargo.lock") else []))
    return _given(lint=" && ".join(filter(None, lines)), test=test)


def node(repository: RepositoryFiles) -> dict[str, str]:
    if repository.has(*NODE_LOCKS):
        found = locked_node_commands(repository.has, repository.read)
    elif repository.has("package.json"):
        found = _unlocked_node(repository)
    else:
        return {}
    tool, scripts = found["install"].split()[0], package_scripts(repository.read("package.json"))
    if name := next((name for name in _TYPE_SCRIPTS if name in scripts), None):
        found.setdefault("typecheck", node_script(tool, name, str(scripts[name]), repository.read))
    if tool == "bun" and repository.named(r".*[._](test|spec)\.[jt]sx?"):
        found.setdefault("test", "bun test")
    # Else it runs only the tests of uncommitted files, and then watches them.
    if re.search(r"\b(?:react-scripts|craco) test\b", str(scripts.get("test"))):
        found["test"] = f"CI=true {found['test']}"
    return found


def _unlocked_node(repository: RepositoryFiles) -> dict[str, str]:
    read = repository.read
    if is_berry(read):
        return {"install": "yarn install --no-immutable"} | script_commands("yarn", read)
    named = re.search(r'"packageManager"\s*:\s*"(pnpm|yarn|bun)@', read("package.json"))
    tool = named[1] if named else "pnpm" if read("pnpm-workspace.yaml") else "npm"
    install = "npm ci" if tool == "npm" and repository.has("npm-shrinkwrap.json") else _WITHOUT_LOCK[tool]
    return {"install": " && ".join([install, *_hidden(repository, "node_modules")])} | script_commands(tool, read)


def jvm(repository: RepositoryFiles) -> dict[str, str]:
    """`check` and `verify` add the linters that the build has, but also whatever else it has bound to them."""
    has_gradle = repository.has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
    prefers_gradle = has_gradle and repository.runs("gradlew?") and not repository.runs("mvnw?")
    if repository.has("pom.xml") and not prefers_gradle:
        goal = "verify" if repository.runs(r"mvnw?(?!.*[sS]kip|.* -P)(?: \S+)* verify") else "test"
        maven = "./mvnw" if repository.has("mvnw") else "mvn"
        return _given(install=" && ".join(_hidden(repository, "target")), test=f"{maven} -B {goal}")
    if has_gradle:
        task = "check" if repository.runs(r"gradlew?(?!.* -x )(?: \S+)* (?:check|build)") else "test"
        gradle = "./gradlew" if repository.has("gradlew") else "gradle"
        # A daemon would outlive the lane.
        return _given(install=" && ".join(_hidden(repository, "build", ".gradle")), test=f"{gradle} --no-daemon {task}")
    return {}


def ruby(repository: RepositoryFiles) -> dict[str, str]:
    if not repository.has("Gemfile"):
        return {}
    gems = "\n".join(map(repository.read, ["Gemfile", "Gemfile.lock", "*.gemspec"]))

    def uses(gem: str, tool: str, *settings: str) -> bool:
        is_installed = re.search(rf"""["' ]{gem}(?:-[\w-]+)?(?:["']| \()""", gems) is not None
        return is_installed and repository.means_to_pass(tool, repository.has(*settings))

    is_rails, tests = repository.has("bin/rails") and repository.has("config/application.rb"), list[str]()
    if repository.named(r"spec/.*_spec\.rb"):
        tests.append("bundle exec rspec" if "rspec" in gems else "bundle exec rake")
    if repository.named(r"test/(.*_test|(.*/)?test_(?!helper).*)\.rb") and repository.has("bin/rails", "Rakefile"):
        tests.append("bin/rails test" if repository.has("bin/rails") else "bundle exec rake test")
    if tests and is_rails and repository.has("db/schema.rb", "db/structure.sql"):
        tests.insert(0, "RAILS_ENV=test bin/rails db:test:prepare")
    linters = {"rubocop": ("rubocop", ".rubocop.yml"), "standardrb": ("standard", ".standard.yml")}
    lint = next((tool for tool, (gem, file) in linters.items() if uses(gem, tool, file)), None)
    checks = _given(
        lint=lint and f"bundle exec {lint}",
        typecheck="bundle exec srb tc" if uses("sorbet", "srb", "sorbet/config") else None,
        test=" && ".join(tests),
    )
    # A Gemfile may be there only for the docs, or for a release tool.
    return {"install": "bundle install"} | checks if checks or is_rails else {}


def dotnet(repository: RepositoryFiles) -> dict[str, str]:
    projects = repository.named(r".*\.(cs|fs|vb)proj")
    solutions = repository.named(r"[^/]+\.slnx?") or repository.named(r"src/[^/]+\.slnx?")
    tests = [file for file in projects if re.search(r"(?i)Test\.Sdk|xunit|nunit|mstest|tunit", repository.read(file))]
    # With several at the root, dotnet refuses to choose. The others are usually parts of the one with the plain name.
    files = [min(solutions, key=len)] if solutions else tests or [file for file in projects if "/" not in file]
    verb = "test" if tests or "Test.Sdk" in repository.read("*/Directory.Build.props") else "build"
    return _given(
        install=" && ".join(shlex.join(["dotnet", "restore", file]) for file in files),
        test=" && ".join(shlex.join(["dotnet", verb, file]) for file in files),
    )


def php(repository: RepositoryFiles) -> dict[str, str]:
    text = repository.read("composer.json")
    scripts, required = package_scripts(text), str(json_object(text).get("require-dev"))

    def script(*names: str) -> str | None:
        # Composer ends a script after five minutes.
        return next((f"composer run-script --timeout=0 {name}" for name in names if name in scripts), None)

    def tool(name: str, *settings: str, arguments: str = "") -> str | None:
        is_used = name in required and repository.means_to_pass(name, repository.has(*settings))
        return f"vendor/bin/{name}{arguments}" if is_used else None

    suites = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
    checks = _given(
        lint=script("lint", "cs-check", "phpcs"),
        typecheck=script("phpstan", "analyse", "analyze", "psalm")
        or tool("phpstan", "phpstan.neon", "phpstan.neon.dist", "phpstan.dist.neon", arguments=" analyse")
        or tool("psalm", "psalm.xml", "psalm.xml.dist"),
        test=script("test", "tests") or tool("pest", *suites) or tool("phpunit", *suites),
    )
    install = " && ".join(["composer install --no-interaction", *_hidden(repository, "vendor")])
    return {"install": install} | checks if checks else {}


def elixir(repository: RepositoryFiles) -> dict[str, str]:
    if not repository.has("mix.exs"):
        return {}
    lines = [repository.plain_run("mix format --check-formatted")]
    if ":credo" in repository.read("mix.exs") and repository.means_to_pass("mix credo", repository.has(".credo.exs")):
        lines.append(repository.plain_run("mix credo") or "mix credo")
    return _given(install="mix deps.get", lint=" && ".join(filter(None, lines)), test="mix test")


def _hidden(repository: RepositoryFiles, *directories: str) -> list[str]:
    """Commands that make git ignore those which the project does not commit."""
    unused = [name for name in directories if not repository.named(f"{re.escape(name)}/.*")]
    return [f"mkdir -p {name} && {line}" for name in unused for line in repository.hiding(name)]


def _given(**commands: str | None) -> dict[str, str]:
    return {name: line for name, line in commands.items() if line}


STACKS = (go, cargo, node, jvm, ruby, dotnet, php, elixir)
