"""`laneherd check`: what has changed in the caller's worktree, judged as a lane's work is."""

import os
import signal
import sys
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import get_args

from ...adapters.git.changes import Changes, fork_of
from ...adapters.git.runner import Git
from ...adapters.process.foreground import run_check
from ...adapters.process.isolation import environment_in, require_own_code
from ...adapters.project.checkout import Checkout
from ...adapters.project.rules import apply_rules, tree_at
from ...core.checks.commands import Command, for_a_check, install_for, untested_packages
from ...core.checks.reviews import Routed, routed
from ...core.checks.rules import Rule, State, located
from ...core.config.model import Config
from ...core.errors import Problem, Refusal
from ...core.text import counted, listed, one_line
from .current_checkout import require_checkout
from .event_loop import run_async
from .output import say, show
from .progress import progress

_NOT_FOUND = 127


@dataclass(frozen=True)
class CheckContext:
    config: Config
    base: str
    changes: Changes
    env: Mapping[str, str]
    rules: Sequence[Rule] = ()
    commands: Sequence[Command] = ()


@dataclass(frozen=True)
class Result:
    name: str
    state: State
    command: str | None = None
    exit_code: int | None = None
    seconds: float | None = None
    numbers: str = ""
    output: str = ""
    problems: Sequence[Problem] = ()
    warnings: Sequence[Problem] = ()


def check_here(fast: bool, base: str | None, as_json: bool) -> bool:
    """False if something has failed. Each result is printed as it comes."""

    def tell(text: str) -> None:
        if not as_json:
            say(text)

    with progress() as stage:
        stage("Reading what has changed")
        survey = run_async(_survey(require_checkout(), base))
    files, reviewers = survey.changes.paths, routed(survey.config.check.reviewers, survey.changes.paths)
    packages = sorted({command.package for command in survey.commands if command.package})
    since = f"since {survey.base} ({survey.changes.fork[:8]})"
    tell(f"{counted(len(files), 'file')} changed {since}" if files else f"Nothing has changed {since}.")
    results = [Result(rule.name, rule.state, problems=rule.faults, warnings=rule.warnings) for rule in survey.rules]
    for result in results:
        tell(_result_text(result))
    for number, command in enumerate(survey.commands, 1):
        with progress() as stage:
            stage(f"{command.name} ({number} of {len(survey.commands)}): {command.line}")
            results.append(_run(command, survey, fast))
        tell(_result_text(results[-1]))
    if files and not survey.commands:
        tell("No lint, typecheck or test command applies to these files; laneherd config shows what is set.")
    counts = {state: sum(result.state == state for result in results) for state in get_args(State)}
    data = {
        "base": survey.base,
        "fork": survey.changes.fork,
        "files": files,
        "packages": packages,
        "checks": [*map(asdict, results)],
        "reviewers": [reviewer.model_dump() for reviewer in reviewers],
        "counts": counts,
    }
    closing = ", ".join(f"{counts[state]} {state}" for state in ("passed", "failed", "warned", "skipped"))
    show(data, "\n".join([*([_reviewers_text(reviewers)] if files else []), closing]), as_json)
    return not counts["failed"]


async def _survey(checkout: Checkout, base: str | None) -> CheckContext:
    config, git = checkout.config(), Git(Path.cwd(), os.environ)
    git = git.at(Path(await git.text("rev-parse", "--show-toplevel")))
    name, fork = await _fork(checkout, config, git, base)
    changes = await Changes.so_far(git, fork)
    if not changes.paths:
        return CheckContext(config, name, changes, {})
    tree = tree_at(git.cwd, config.check)
    rules = await apply_rules(checkout, config, changes)
    plans = [path for rule in rules for path in rule.plans]
    if (untested := untested_packages(config, tree, [path for path in changes.paths if path not in plans])).warnings:
        rules.append(untested)
    if git.cwd != checkout.root:
        require_own_code(checkout.root, os.environ, config.commands.install)
    env = environment_in(git.cwd, checkout.root, os.environ, config.lanes.env)
    return CheckContext(config, name, changes, env, rules, for_a_check(config, tree, changes.paths, plans))


async def _fork(checkout: Checkout, config: Config, git: Git, wanted: str | None) -> tuple[str, str]:
    """What the base is called, and where HEAD has left it."""
    if wanted is not None:
        if wanted.startswith("-") or not (commit := await git.resolve(f"{wanted}^{{commit}}")):
            raise Refusal(f'there is no commit "{one_line(wanted, 80)}"', "name a branch or a commit with --base")
        return wanted, await fork_of(git, [commit])
    if not await git.resolve("HEAD"):
        return "the empty tree", await git.text("hash-object", "-t", "tree", "--stdin")
    base = await checkout.base_branch(config)
    own, origin = await git.tip(base), await git.resolve(f"refs/remotes/origin/{base}")
    if origin and await git.current_branch() == base:
        return f"origin/{base}", await fork_of(git, [origin])
    # Either may be behind the other.
    return base, await fork_of(git, [own, origin or own])


def _run(command: Command, survey: CheckContext, fast: bool) -> Result:
    if fast and command.is_slow:
        return Result(command.name, "skipped", command.line)
    # The command has a session of its own, and so does not get the signals that end us.
    ending = (signal.SIGTERM, signal.SIGHUP)
    usual = [signal.signal(each, lambda number, _: sys.exit(128 + number)) for each in ending]
    try:
        limit = survey.config.lanes.command_timeout
        ran = run_check(command.name, command.line, survey.changes.git.cwd, survey.env, limit)
    finally:
        for each, handler in zip(ending, usual, strict=True):
            signal.signal(each, handler)
    state, output = "passed" if ran.green else "failed", ran.output
    tree = tree_at(survey.changes.git.cwd, survey.config.check)
    if ran.exit_code == _NOT_FOUND and (install := install_for(survey.config, tree, command)):
        output = f"{output.rstrip()}\nA program is missing, and check installs nothing. First run: {one_line(install)}"
    return Result(ran.name, state, ran.command, ran.exit_code, round(ran.seconds, 2), ran.numbers, output)


def _result_text(result: Result) -> str:
    facts = [one_line(result.command or "", 80), result.numbers]
    facts += [f"exit code {result.exit_code}"] * bool(result.exit_code)
    facts += [f"{result.seconds:.1f} s" if result.seconds is not None else "--fast" * (result.state == "skipped")]
    head = f"{result.state:8} {one_line(result.name)}" + f"  ({', '.join(filter(None, facts))})" * any(facts)
    details = [*map(located, result.problems), *(f"warning: {located(each)}" for each in result.warnings)]
    return "\n".join(filter(None, [head, textwrap.indent(listed(details) or result.output.strip("\n"), " " * 9)]))


def _reviewers_text(reviewers: Sequence[Routed]) -> str:
    lines = [
        f"  {each.name}: {counted(len(each.files), 'file')}" + f" ({one_line(each.why)})" * bool(each.why)
        for each in reviewers
    ]
    return "\n".join(["Reviewers:", *lines]) if lines else "Reviewers: none"
