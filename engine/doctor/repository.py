"""The repository: its files, its commands, and whether a commit can be made with nobody there."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp

from ...adapters.git.worktrees import OwnWorktree
from ...adapters.process.environment import credentials_in, for_children, for_git
from ...adapters.process.isolation import environment_in, require_own_code
from ...adapters.process.trial_run import Tried, try_program
from ...adapters.project.checkout import Checkout
from ...adapters.sandbox.confinement import Confinement
from ...adapters.sandbox.probe import Unavailable, working_sandbox
from ...adapters.system.home import Home
from ...core.checks.packages import KINDS
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.pipelines.expressions import render_text, secrets_in
from ...core.setup.findings import Finding, error, ok, warning
from ...core.text import one_line
from ..setup.detection import packages_in

SIGNING_LIMIT = 10
_UNSIGNED = "set lanes.sign: false, or sign with a key that needs nobody"


async def commands(checkout: Checkout, config: Config) -> Finding:
    try:
        require_own_code(checkout.root, checkout.env, config.commands.install)
    except Refusal as refusal:
        return Finding.refused("commands", refusal, "error")
    if checks := config.commands.checks:
        return ok("commands", "; ".join(f"{name}: {line}" for name, line in checks.items()))
    if config.check.checks:
        return ok("commands", "those under check in the config")
    if checked := [each.directory for each in await packages_in(checkout, config) if each.commands.keys() & KINDS]:
        return ok("commands", f"those of the packages {one_line(', '.join(checked), 100)}")
    text = "no test, lint or typecheck command is set or detected, so nothing here checks an agent's work"
    return warning("commands", text, "laneherd init guesses one; else set commands.test")


async def signing(checkout: Checkout, config: Config, base: str, deep: bool) -> Finding:
    git, env = checkout.git, for_git(checkout.env)

    async def setting(*key: str) -> str:
        return await git.text("config", *key, ok=(0, 1))

    if not await git.signs_commits() or not config.lanes.sign:
        return ok("signing", "lanes' commits are not signed")
    format = await setting("gpg.format") or "openpgp"
    own_program = await setting(f"gpg.{format}.program") or (
        await setting("gpg.program") if format == "openpgp" else ""
    )
    key = await setting("--type=path", "user.signingKey")
    if format == "ssh" and key and not own_program:
        opening = ["ssh-keygen", "-y", "-P", "", "-f", key.removesuffix(".pub")]
        if not (await try_program(opening, checkout.root, env, SIGNING_LIMIT)).fault:
            return ok("signing", "commits are signed with an SSH key that has no passphrase")
    signer = Path(own_program).name or {"ssh": "an SSH key", "x509": "gpgsm"}.get(format, "gpg")
    if not deep:
        text = f"commits are signed by {signer}, which may wait for a passphrase or a touch"
        return warning("signing", text, f"try it with laneherd doctor --deep; if it waits, {_UNSIGNED}")
    # No ref points at this commit, so git collects it.
    argv = ["git", "commit-tree", "-S", "-m", "A trial of signing", f"{await git.tip(base)}^{{tree}}"]
    tried = await try_program(argv, checkout.root, for_git((await git.as_author()).env), SIGNING_LIMIT)
    if tried.fault:
        return error("signing", f"signing a commit {tried.fault}", _UNSIGNED)
    return ok("signing", f"{signer} signed a commit; a passphrase that is only cached can still run out overnight")


async def rehearsal(checkout: Checkout, config: Config, base: str, stage: Callable[[str], None]) -> list[Finding]:
    """The install and then the checks, in a worktree that is made and furnished as a lane's is."""
    if not (lines := config.commands.install_and_checks):
        return []
    secrets = {name: checkout.env.get(name, "") for name in secrets_in(config.lanes.env)}
    if missing := [name for name, value in secrets.items() if not value]:
        return [warning("install", f"no command was tried, since lanes.env needs {missing[0]}", f"export {missing[0]}")]
    masked = [*secrets.values(), *credentials_in(checkout.env, checkout.secrets(config))]
    own = {name: render_text(text, {}, secrets.__getitem__) for name, text in config.lanes.env.items()}
    env = for_children(checkout.env, checkout.secrets(config))
    scratch, found = Path(mkdtemp(prefix="laneherd-doctor-")), list[Finding]()
    confinement = _confinement(checkout, config, path := scratch.resolve() / scratch.name, own)
    env = (confinement.inheritable(env) if confinement else env) | own
    worktree = OwnWorktree(checkout.git, path, lambda: confinement)

    async def run(line: str) -> Tried:
        stage(f"In a fresh worktree: {line}")
        argv, its = ["sh", "-c", f"exec 2>&1\n{line}"], environment_in(path, checkout.root, env, own)
        limit, confine = config.lanes.command_timeout, confinement and confinement.around
        return await try_program(argv, path, its, limit, masked, confine)

    try:
        await worktree.create(await checkout.git.tip(base))
        await worktree.furnish(config.lanes.copied)
        for name, line in lines.items():
            tried = await run(line)
            found.append(_verdict(name, tried, base, confinement.obstacles_in(tried.output) if confinement else []))
            if found[-1].level == "error":
                break
        if (line := config.commands.teardown) and (fault := (await run(line)).fault):
            found.append(warning("teardown", f"in a fresh worktree of {base}, it {fault}", "correct commands.teardown"))
    finally:
        await worktree.discard()
        shutil.rmtree(scratch, ignore_errors=True)
    return found


def _confinement(checkout: Checkout, config: Config, worktree: Path, given: dict[str, str]) -> Confinement | None:
    if not config.sandbox.enabled or isinstance(sandbox := working_sandbox(checkout.env), Unavailable):
        return None
    home, project = Home.of(checkout.env), checkout.stored_id() or "doctor"
    return Confinement(sandbox, config.sandbox, worktree, checkout.root, checkout.env, home, project, given)


def _verdict(name: str, tried: Tried, base: str, obstacles: list[str]) -> Finding:
    """A red check is only a warning, since the plan may be there to mend it."""
    if not tried.fault:
        return ok(name, f"it passes in a fresh worktree of {base}, in {tried.seconds:.0f} s")
    text = f"in a fresh worktree of {base}, it {tried.fault}"
    if obstacles:
        return (error if name == "install" else warning)(name, text, " ".join(obstacles))
    needs = "a file that it needs must be committed, or be in lanes.copy"
    if name == "install":
        return error(name, text, f"correct commands.install; {needs}")
    return warning(name, text, f"mend that or correct commands.{name}, or each lane is sent to repair it; {needs}")
