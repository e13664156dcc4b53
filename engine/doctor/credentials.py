"""The secrets and the forge's token. The engine examines them when it runs, so that stored values stay there."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from ...adapters.forges.remote import Remote
from ...adapters.forges.selection import NoToken, find_site, host_for, usual_token
from ...adapters.http.api import Declined, Unreachable
from ...adapters.process.trial_run import try_program
from ...adapters.project.checkout import Checkout
from ...adapters.project.files import yaml_files
from ...adapters.system.home import Home
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.pipelines.expressions import secrets_in
from ...core.setup.findings import Finding, error, ok, warning
from ...core.sources.source_file import Filled
from ...core.text import counted, plain
from ...sources.files import project_sources
from ..steps.loading import load_definition
from ..tickets.backlogs import load_tracker_board

LookUp = Callable[[str], Awaitable[str | None]]

_PUSH_LIMIT = 30


async def credentials(checkout: Checkout, stored: LookUp | None) -> list[Finding]:
    """Without `stored`, a home whose engine has ever run may have secrets that cannot be seen."""
    unseen = stored is None and Home.of(checkout.env).endpoints() is not None
    config = checkout.config()
    needed = _needed(checkout, config)
    values = {name: (checkout.env.get(name) or (stored and await stored(name)) or "").strip() for name in needed}
    found: list[Finding] = []
    for name in (name for name, value in values.items() if not value):
        text, fix = f"{needed[name]} needs {name}, which is not", f"export {name}, or run: laneherd secret set {name}"
        if unseen:
            fix = f"if it is stored, laneherd up lets it be seen; else {fix}"
            found.append(warning("secrets", f"{text} exported", fix))
        else:
            found.append(error("secrets", f"{text} set", fix))
    if needed and not found:
        found.append(ok("secrets", f"{counted(len(needed), 'secret')} set: {', '.join(needed)}"))
    if not (named := secrets_in(config.forge.token)) or values[named[0]]:
        try:
            found.append(await _forge(checkout, config, values[named[0]] if named else None))
        except NoToken as lack:
            found.append(error("forge", lack.lack, lack.remedy))
        except Refusal as refusal:
            found.append(Finding.refused("forge", refusal))
    return found


def _needed(checkout: Checkout, config: Config) -> dict[str, str]:
    """Each with a file that names it. A file with an error has a finding of its own."""
    named = {"the config": config.model_copy(update={"shared": None}).secrets}
    named |= {s.file: list(s.read.secrets) for s in project_sources(checkout).values() if isinstance(s.read, Filled)}
    for file in yaml_files(checkout.pipelines):
        with suppress(Refusal):
            named[checkout.name_of(file)] = list(load_definition(checkout, str(file)).definition.secrets)
    for file in yaml_files(checkout.boards):
        with suppress(Refusal):
            named[checkout.name_of(file)] = list(load_tracker_board(checkout, checkout.name_of(file)).secrets)
    return {secret: file for file, secrets in named.items() for secret in secrets}


async def _forge(checkout: Checkout, config: Config, token: str | None) -> Finding:
    site = await find_site(checkout.git, config.forge)
    if site is None:
        return ok("forge", "local: work is merged on this machine, and nothing is pushed")
    token, where = token or (await usual_token(site, checkout.env)).strip(), f"{site.url}/{site.repo}"
    try:
        await host_for(site, token, time.time).read({}, [])
    except (Unreachable, Declined) as fault:
        return error("forge", f"{where}: {fault.cause}", "check the address, and that the token is valid for it")
    env = {**Remote.of(checkout.git, site, token, Path()).git.env, "GIT_TERMINAL_PROMPT": "0"}
    argv = ["git", "push", "--dry-run", "--no-verify", "--force", "origin", "HEAD:refs/heads/laneherd/doctor"]
    if fault := (await try_program(argv, checkout.root, env, _PUSH_LIMIT, [token])).fault:
        fix = "give the token write access, or use an SSH key that needs no passphrase"
        return error("forge", plain(f"a dry run of a push to {where} {fault}"), fix)
    return ok("forge", f"{where} takes the token, and would take a push")
