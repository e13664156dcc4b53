"""The order of the examinations. What cannot be looked at because of an earlier error is left out."""

from collections.abc import Callable

from ...adapters.project.checkout import Checkout
from ...core.errors import Refusal
from ...core.setup.findings import Finding, error, ok, warning
from ...core.text import counted
from ..lanes.screenshots import screenshots_finding
from ..lanes.signing import signing
from ..projects.validation import check_files
from ..steps.sandbox import sandbox_finding
from . import kit, programs, repository
from .credentials import credentials
from .sharing import sharing


async def examine(
    checkout: Checkout,
    deep: bool,
    stage: Callable[[str], None],
    engine: Finding,
    ask_engine: Callable[[], list[Finding]] | None,
) -> list[Finding]:
    """`engine` is what the caller has found of that. `ask_engine` has it examine the credentials, if it can."""
    stage("Reading the project's files")
    files = await _files(checkout)
    try:
        config = checkout.config()
    except Refusal as refusal:
        return [*(files if files[0].level == "error" else [Finding.refused("files", refusal)]), engine]
    try:
        base = await checkout.base_branch(config)
        found = [ok("git", f"{await checkout.git.text('version')}; the base branch is {base}")]
    except Refusal as refusal:
        base, found = None, [Finding.refused("git", refusal)]
    found += [*files, await repository.commands(checkout, config), sandbox_finding(checkout, config)]
    found += filter(None, [await screenshots_finding(config, checkout.env)])
    stage("Asking the agents for their versions")
    found += [finding async for finding in programs.agents(checkout, config)]
    stage("Trying the secrets and the forge")
    found += (servers := sharing(config.shared, checkout.env) if config.shared else [])
    usable = all(each.level != "error" for each in servers)
    found += ask_engine() if ask_engine and usable else await credentials(checkout, None)
    if base:
        stage("Looking at how commits are signed")
        found.append(await signing(checkout, config, await checkout.git.tip(base), deep))
    if base and deep:
        found += await repository.rehearsal(checkout, config, base, stage)
    return [*found, engine, *kit.skills(checkout), *kit.hooks(checkout), *kit.plugins(checkout)]


async def _files(checkout: Checkout) -> list[Finding]:
    try:
        checked, problems, warnings = await check_files([], None, checkout.env, with_programs=False)
    except Refusal as refusal:
        return [Finding.refused("files", refusal)]
    fix = "correct that, then run: laneherd validate"
    found = [error("files", str(p), fix) for p in problems]
    found += [warning("files", str(p), fix) for p in warnings]
    return found or [ok("files", f"{counted(len(checked), 'file')} checked")]
