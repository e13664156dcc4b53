"""The order of the examinations, and those of laneherd's own engine and files."""

import os
from collections.abc import Callable
from contextlib import suppress

from ...adapters.system.release import release
from ...adapters.system.shared_config import read_shared
from ...core.errors import Refusal
from ...core.setup.findings import Finding, error, ok, warning
from ...core.text import counted
from ..cli.caller import arrival
from ..cli.client import Client, EngineDown, NotUnderstood
from ..cli.current_checkout import require_checkout
from ..cli.event_loop import run_async
from ..cli.validation import check_files
from . import kit, programs, repository
from .credentials import credentials
from .sharing import sharing


def examine(deep: bool, stage: Callable[[str], None]) -> list[Finding]:
    """What cannot be looked at because of an earlier error is left out."""
    client, found = Client(), list[Finding]()
    engine, usable = _engine(client)
    try:
        checkout = require_checkout()
    except Refusal as refusal:
        return [Finding.refused("git", refusal), engine]
    stage("Reading the project's files")
    files = _files()
    try:
        config = checkout.config()
    except Refusal as refusal:
        return [*(files if files[0].level == "error" else [Finding.refused("files", refusal)]), engine]

    async def look() -> None:
        try:
            base = await checkout.base_branch(config)
            found.append(ok("git", f"{await checkout.git.text('version')}; the base branch is {base}"))
        except Refusal as refusal:
            base = None
            found.append(Finding.refused("git", refusal))
        found.extend([*files, await repository.commands(checkout, config)])
        stage("Asking the agents for their versions")
        found.extend([finding async for finding in programs.agents(checkout, config)])
        stage("Trying the secrets and the forge")
        found.extend(servers := sharing(config.shared, checkout.env) if config.shared else [])
        if usable and all(each.level != "error" for each in servers):
            found.extend(map(Finding.model_validate, client.post("/doctor/credentials", arrival(checkout.root))))
        else:
            found.extend(await credentials(checkout, _nothing_stored, unseen=client.home.endpoints() is not None))
        if base:
            stage("Looking at how commits are signed")
            found.append(await repository.signing(checkout, config, base, deep))
        if base and deep:
            found.extend(await repository.rehearsal(checkout, config, base, stage))

    run_async(look())
    return [*found, engine, *kit.skills(checkout), *kit.hooks(checkout)]


async def _nothing_stored(name: str) -> None:
    return None


def _engine(client: Client) -> tuple[Finding, bool]:
    """Also whether it runs this very code."""
    ours = release()
    try:
        theirs = client.get("/release")["release"]
    except EngineDown:
        return ok("engine", f"not running; start, run and plan new will start {ours}"), False
    except NotUnderstood:
        theirs = "an earlier version"
    # A section with an error is a finding about the files.
    with suppress(Refusal):
        shared, running = read_shared(os.environ), client.home.endpoints()
        if running and running.shared_server != (shared.prefect_url if shared else None):
            return error("engine", "it was started under another shared section", "laneherd down && laneherd up"), False
    if theirs == ours:
        return ok("engine", f"running {ours}"), True
    return error("engine", f"it runs {theirs}, and this is {ours}", "laneherd down && laneherd up"), False


def _files() -> list[Finding]:
    try:
        checked, problems, warnings = check_files([], None)
    except Refusal as refusal:
        return [Finding.refused("files", refusal)]
    fix = "correct that, then run: laneherd validate"
    found = [error("files", str(p), fix) for p in problems]
    found += [warning("files", str(p), fix) for p in warnings]
    return found or [ok("files", f"{counted(len(checked), 'file')} checked")]
